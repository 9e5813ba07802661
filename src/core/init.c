#include "core/init.h"

#include "base/clock.h"
#include "base/crash.h"
#include "base/settings.h"
#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "coll/engine/mismatch_probe.h"
#include "coll/engine/task.h"
#include "core/bsend.h"
#include "core/comm.h"
#include "core/deadlock.h"
#include "core/finalize_check.h"
#include "core/ft/arbitration.h"
#include "core/p2p_request.h"
#include "core/profiling.h"
#include "core/survival.h"
#include "gpu/memory.h"
#include "gpu/pool.h"
#include "gpu/slots.h"
#include "gpu/visibility.h"
#include "progress/cpus.h"
#include "progress/helper.h"
#include "progress/progress.h"
#include "reduce/reduce.h"
#include "shm/join.h"
#include "ucx_transport/transport.h"

#include <stdlib.h>

#define SETTINGS_KEY "settings"
#define CPUS_KEY "cpus"
#define OVERSUBSCRIBED_KEY "oversub"

/* Until then, a failure is MPI_Init's to return. */
static bool started;
static bool idle; /* As the launcher has been told. */

/* For a failure in a lower layer that no call can return. */
static void end_job(const char *cause)
{
    ruct_bootstrap_abort(EXIT_FAILURE, cause);
}

/* No link notices a dead peer, so whatever this rank waits for might never come. */
static void poll_launcher(void)
{
    if (ruct_bootstrap_poll() != RUCT_OK && started) {
        ruct_bootstrap_abort(EXIT_FAILURE, ruct_error_message());
    }
}

/* News of a failed job ends a rank only once it waits in MPI: it may be saving its work. */
static ruct_poller launcher = {.on_readable = poll_launcher, .only_in_calls = true};

static void on_long_wait(const ruct_page_wait *wait)
{
    ruct_deadlock_review(wait);
    ruct_mismatch_probe_exchange(wait);
}

static ruct_error fence(void)
{
    int64_t deadline = started ? INT64_MAX : ruct_bootstrap_start_deadline();
    RUCT_TRY(ruct_bootstrap_fence_start());
    for (ruct_wait wait = ruct_wait_begin(RUCT_WAIT_FOR_DESCRIPTOR);
         !ruct_bootstrap_fence_ended();) {
        if (ruct_clock_now() >= deadline) {
            return ruct_fail(RUCT_ERR_START_TIMEOUT,
                             "start-up timed out: some rank did not get through MPI_Init within "
                             "RUCT_START_TIMEOUT");
        }
        ruct_wait_turn(&wait);
        RUCT_TRY(started ? RUCT_OK : ruct_bootstrap_poll());
    }
    return RUCT_OK;
}

static ruct_error get_exactly(int rank, const char *key, void *value, size_t size)
{
    size_t got;
    RUCT_TRY(ruct_bootstrap_get(rank, key, value, size, &got));
    return got == size
               ? RUCT_OK
               : ruct_fail(RUCT_ERR_VERSION, "rank %d runs another version of ructmpi", rank);
}

static bool is_on_this_host(int rank)
{
    return ruct_job.host_of[rank] == ruct_job.host_of[ruct_job.rank];
}

static int host_leader(void)
{
    int rank = 0;
    while (!is_on_this_host(rank)) {
        rank++;
    }
    return rank;
}

/* Each rank may be bound to its own CPUs, so only their union says whether there are enough. */
static ruct_error publish_oversubscription(void)
{
    ruct_cpus all = {0};
    int ranks = 0;
    for (int rank = 0; rank < ruct_job.size; rank++) {
        if (is_on_this_host(rank)) {
            ruct_cpus cpus;
            RUCT_TRY(get_exactly(rank, CPUS_KEY, &cpus, sizeof cpus));
            ruct_cpus_add(&all, &cpus);
            ranks++;
        }
    }
    bool oversubscribed =
        ranks > ruct_cpus_count(&all) ||
        (ranks > 1 && ranks > ruct_cpus_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
    return ruct_bootstrap_put(OVERSUBSCRIBED_KEY, &oversubscribed, sizeof oversubscribed);
}

/* UCX's CUDA module initialises CUDA, and cannot be loaded later. One host has no need of it. */
static bool wants_cuda_in_ucx(void)
{
    return ruct_settings.gpu_link == RUCT_GPU_LINK_AUTO
               ? ruct_job.host_count > 1 && ruct_gpu_libraries_are_loaded()
               : ruct_settings.gpu_link == RUCT_GPU_LINK_UCX;
}

static ruct_error publish_phase(void)
{
    if (ruct_job.rank == 0) {
        ruct_settings_warn_unknown();
        RUCT_TRY(ruct_bootstrap_put(SETTINGS_KEY, &ruct_settings, sizeof ruct_settings));
    }
    RUCT_TRY(ruct_profiling_publish());
    ruct_cpus cpus;
    ruct_cpus_get_own(&cpus);
    RUCT_TRY(ruct_bootstrap_put(CPUS_KEY, &cpus, sizeof cpus));
    ruct_gpu_visibility_before_start();
    RUCT_TRY(ruct_ucx_publish(ruct_job.host_count > 1 || (ruct_job.size > 1 && !ruct_settings.shm),
                              (ruct_ucx_options){wants_cuda_in_ucx(), end_job}));
    return ruct_shm_publish();
}

static ruct_error exchange_phase(void)
{
    ruct_settings_values of_rank_0;
    RUCT_TRY(get_exactly(0, SETTINGS_KEY, &of_rank_0, sizeof of_rank_0));
    RUCT_TRY(ruct_settings_compare(&of_rank_0));
    ruct_settings.stats = of_rank_0.stats;
    ruct_settings.trace = of_rank_0.trace;
    if (ruct_job.rank == host_leader()) {
        RUCT_TRY(publish_oversubscription());
    }
    RUCT_TRY(ruct_ucx_exchange());
    return ruct_shm_join();
}

/* Only its receiver can cancel a send that went through UCX. */
static void keep_helper_for_ucx(void)
{
    if (ruct_ucx_is_started()) {
        ruct_helper_keep_on_call();
    }
}

static ruct_error finish_phase(void)
{
    bool oversubscribed;
    RUCT_TRY(
        get_exactly(host_leader(), OVERSUBSCRIBED_KEY, &oversubscribed, sizeof oversubscribed));
    ruct_progress_set_oversubscribed(oversubscribed);
    RUCT_TRY(ruct_ucx_finish_start());
    ruct_shm_finish_join();
    /* A host's ranks have all joined the arena or none has, so all come to the same answer. */
    if (ruct_job.size > 1 && ruct_job.host_count == 1 && ruct_settings.shm &&
        ruct_shm_rank_of(ruct_job.rank) < 0) {
        ruct_error error = ruct_ucx_start();
        if (error != RUCT_OK) {
            ruct_shm_log_failure();
            return error;
        }
        RUCT_TRY(fence());
    }
    ruct_shm_log_failure();
    ruct_gpu_visibility_after_start(ruct_job.rank);
    RUCT_TRY(ruct_msg_start(end_job));
    ruct_coll_init();
    ruct_survival_start();
    keep_helper_for_ucx();
    return ruct_comm_start_predefined();
}

ruct_error ruct_core_start(void)
{
    RUCT_TRY(ruct_settings_load());
    ruct_reduce_init();
    RUCT_TRY(ruct_bootstrap_init());
    ruct_arbitration_start();
    ruct_crash_watch(ruct_job.rank);
    RUCT_TRY(ruct_page_open(ruct_job.rank, ruct_job.size));
    launcher.fd = ruct_bootstrap_descriptor();
    ruct_progress_add(&launcher);

    RUCT_TRY(publish_phase());
    RUCT_TRY(fence());
    RUCT_TRY(exchange_phase());
    RUCT_TRY(fence());
    started = true;
    ruct_stall_start(ruct_job.rank, (ruct_stall_hooks){on_long_wait, ruct_bootstrap_abort});
    ruct_own_page->phase = RUCT_PHASE_RUNNING;
    RUCT_TRY(finish_phase());
    return ruct_profiling_start(fence);
}

static ruct_error set_idle(bool wanted)
{
    RUCT_TRY(wanted != idle ? ruct_bootstrap_set_idle(wanted) : RUCT_OK);
    idle = wanted;
    return RUCT_OK;
}

/* After this, no rank needs anything more of this one. */
static ruct_error take_leave(bool may_resume)
{
    ruct_profiling_begin_finalize();
    ruct_helper_stop();
    /* With UCX, only a rank that has paused can have left, and nothing waits for that one. */
    ruct_deaths_count_departures(!ruct_ucx_is_started());
    poll_launcher(); /* If the job has failed, a write to the launcher would not say why. */
    RUCT_TRY(set_idle(false));
    RUCT_TRY(ruct_finalize_check_publish());
    RUCT_TRY(ruct_bootstrap_begin_leaving()); /* Its sends may wait for ranks that are agreeing. */
    ruct_msg_begin_farewells();
    RUCT_TRY(ruct_p2p_finish_sends());
    /* Until every rank is here, one may still need this rank's endpoints: to answer a message
     * whose request has been freed, say. */
    RUCT_TRY(fence());
    ruct_msg_end_farewells();
    ruct_deaths_count_departures(false);
    ruct_finalize_check_verify();
    ruct_p2p_finish_receives();
    RUCT_TRY(ruct_profiling_finish(fence));
    ruct_ucx_disconnect();
    ruct_gpu_slots_close_imports();
    if (may_resume) {
        ruct_msg_keep_unexpected(); /* Another rank may resume before this one leaves the fence. */
    }
    return fence();
}

ruct_error ruct_core_pause(void)
{
    RUCT_TRY(take_leave(true));
    ruct_own_page->phase = RUCT_PHASE_FINISHED;
    return set_idle(true);
}

/* What a rank has written to the arena outlives it, but what lies in UCX or its GPU pool does not.
 */
ruct_error ruct_core_idle(void)
{
    bool may_hold_messages = ruct_ucx_is_started() || ruct_gpu_pool != NULL ||
                             ruct_msg_needs_polling() || ruct_bsend_copies > 0;
    return set_idle(ruct_job.can_idle && !may_hold_messages);
}

ruct_error ruct_core_resume(void)
{
    if (idle) {
        RUCT_TRY(set_idle(false));
        ruct_own_page->phase = RUCT_PHASE_RUNNING;
        keep_helper_for_ucx();
    }
    return RUCT_OK;
}

ruct_error ruct_core_stop(void)
{
    bool paused = ruct_own_page->phase == RUCT_PHASE_FINISHED;
    RUCT_TRY(paused ? RUCT_OK : take_leave(false));
    ruct_comm_stop_predefined();
    ruct_ucx_stop(ruct_gpu_contexts_are_alive());
    ruct_msg_stop();
    ruct_gpu_finalize();
    ruct_shm_leave();
    ruct_survival_stop();
    ruct_progress_remove(&launcher);
    ruct_own_page->phase = RUCT_PHASE_FINISHED;
    ruct_error error = ruct_bootstrap_finalize();
    return paused ? RUCT_OK : error; /* The job may have ended or failed since. */
}
