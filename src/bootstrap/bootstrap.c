#include "bootstrap/bootstrap.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/text.h"
#include "bootstrap/backend.h"
#include "bootstrap/deaths.h"
#include "bootstrap/host_id.h"
#include "bootstrap/network.h"
#include "bootstrap/rank_marker.h"
#include "bootstrap/streams.h"
#include "bootstrap/torch_job.h"
#include "tracker/protocol.h"

#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FAILURE_REPORT_WAIT_MS = 500,
    SECONDS_FOR_FIRST_ABORT = 5,
};

ruct_job_info ruct_job;

/* Launchers nest, and the inner one comes first. PMI-2 does not mistake an outer launcher's
 * variables for its own, since it looks for the socket too. */
static const ruct_bootstrap_backend *const launchers[] = {
    &ruct_bootstrap_tracker, &ruct_bootstrap_pmi2, &ruct_bootstrap_pmix};

/* NULL until this process has joined. The sequentially consistent store in ruct_bootstrap_init
 * publishes ruct_job, and pairs with the loads of a thread that aborts. */
static const ruct_bootstrap_backend *_Atomic chosen;

static int *mapped_hosts; /* ruct_job.host_of, unless the back end has its own. */

/* The first failure of the back end, which every later call returns. */
static struct {
    ruct_error error;
    char message[RUCT_ERROR_MESSAGE_MAX];
} failure;

/* NULL if no launcher that we serve has left its variables. */
static const ruct_bootstrap_backend *detect_launcher(void)
{
    if (ruct_torch_job_is_innermost()) {
        return &ruct_bootstrap_torch;
    }
    /* Only ructrun sets RUCT_APPNUM, and it hides outer launchers from its ranks. So any other
     * launcher that shows beside it was started inside ructrun's job. */
    bool nested = getenv(RUCT_ENV_APPNUM) != NULL &&
                  (ruct_bootstrap_pmi2.detect() >= 0 || ruct_bootstrap_pmix.detect() >= 0 ||
                   getenv(RUCT_ENV_INTEL_MPIEXEC) != NULL);
    for (size_t i = nested ? 1 : 0; i < RUCT_LENGTH(launchers); i++) {
        if (launchers[i]->detect() >= 0) {
            return launchers[i];
        }
    }
    /* Last, because scripts set RANK and WORLD_SIZE under every launcher. */
    return ruct_torch_job_is_announced() && !ruct_bootstrap_unsupported_mpi_launcher()
               ? &ruct_bootstrap_torch
               : NULL;
}

/* A rank's child never inherits the PMI socket, so one that has it is under a nested mpiexec. */
static bool is_child_of_rank(void)
{
    const ruct_bootstrap_backend *launcher = detect_launcher();
    return launcher != &ruct_bootstrap_pmi2 &&
           ruct_rank_marker_is_inherited(launcher == &ruct_bootstrap_torch ? RUCT_MARKER_TORCH
                                                                           : RUCT_MARKER_MPI);
}

static const ruct_bootstrap_backend *backend(void)
{
    const ruct_bootstrap_backend *found = chosen;
    if (found == NULL && !is_child_of_rank()) {
        found = detect_launcher();
    }
    return found != NULL ? found : &ruct_bootstrap_singleton;
}

int ruct_bootstrap_number(const char *variable, int fallback)
{
    const char *text = getenv(variable);
    long number;
    return text != NULL && ruct_text_to_long(text, 0, INT_MAX, &number) ? (int)number : fallback;
}

ruct_error ruct_bootstrap_set_job(long rank, long size, long appnum)
{
    if (size > RUCT_JOB_SIZE_MAX || rank < 0 || rank >= size) {
        return ruct_fail(RUCT_ERR_WORLD_SIZE,
                         "the launcher calls this rank %ld of %ld; a job has 1 to %d ranks", rank,
                         size, RUCT_JOB_SIZE_MAX);
    }
    ruct_job =
        (ruct_job_info){.rank = (int)rank, .size = (int)size, .appnum = (int)RUCT_MAX(appnum, 0)};
    return RUCT_OK;
}

int64_t ruct_bootstrap_start_deadline(void)
{
    int seconds = ruct_settings.start_timeout;
    return seconds == 0 ? INT64_MAX : ruct_clock_now() + seconds * RUCT_SECOND;
}

ruct_error ruct_bootstrap_exchange(void)
{
    int64_t deadline = ruct_bootstrap_start_deadline();
    RUCT_TRY(ruct_bootstrap_fence_start());
    while (!ruct_bootstrap_fence_ended()) {
        struct pollfd launcher = {.fd = ruct_bootstrap_descriptor(), .events = POLLIN};
        if (poll(&launcher, 1, ruct_clock_timeout(deadline)) == 0) {
            return ruct_fail(RUCT_ERR_START_TIMEOUT,
                             "start-up timed out: some rank did not call MPI_Init within "
                             "RUCT_START_TIMEOUT");
        }
        RUCT_TRY(ruct_bootstrap_poll());
    }
    return RUCT_OK;
}

static ruct_error earlier_failure(void)
{
    return failure.error == RUCT_OK ? RUCT_OK : ruct_fail(failure.error, "%s", failure.message);
}

static ruct_error remember(ruct_error error)
{
    if (error != RUCT_OK && error != RUCT_ERR_NO_SUCH_KEY) {
        failure.error = error;
        snprintf(failure.message, sizeof failure.message, "%s", ruct_error_message());
    }
    return error;
}

ruct_error ruct_bootstrap_init(void)
{
    const ruct_bootstrap_backend *candidate = backend();
    if (candidate == &ruct_bootstrap_singleton && !is_child_of_rank()) {
        RUCT_TRY(ruct_bootstrap_refuse_unsupported_launcher());
    }
    bool joined;
    RUCT_TRY(candidate->init(&joined));
    if (!joined) {
        candidate = &ruct_bootstrap_singleton;
        RUCT_TRY(candidate->init(&joined));
    }
    chosen = candidate;
    if (candidate == &ruct_bootstrap_singleton) {
        ruct_job.can_idle = true;
        return RUCT_OK;
    }
    ruct_rank_marker_set(RUCT_MARKER_MPI);
    /* Under any launcher: a child that is given none of MPI's variables may still have these. */
    if (ruct_torch_job_is_announced()) {
        ruct_rank_marker_set(RUCT_MARKER_TORCH);
    }
    ruct_streams_flush_by_line();
    if (ruct_job.host_of == NULL) {
        RUCT_TRY(ruct_host_id_map_ranks(candidate, &mapped_hosts));
    }
    return ruct_job.host_count > 1 ? ruct_network_choose() : RUCT_OK;
}

int ruct_bootstrap_rank(void)
{
    return chosen != NULL ? ruct_job.rank : backend()->detect();
}

static ruct_error check_key(const char *key)
{
    if (strlen(key) >= RUCT_BOOTSTRAP_KEY_MAX) {
        return ruct_fail(RUCT_ERR_INTERN, "the bootstrap key \"%s\" is too long", key);
    }
    return RUCT_OK;
}

ruct_error ruct_bootstrap_put(const char *key, const void *value, size_t size)
{
    RUCT_TRY(earlier_failure());
    RUCT_TRY(check_key(key));
    if (size > RUCT_BOOTSTRAP_VALUE_MAX) {
        return ruct_fail(RUCT_ERR_INTERN, "\"%s\" has %zu bytes, and at most %d can be published",
                         key, size, RUCT_BOOTSTRAP_VALUE_MAX);
    }
    return remember(backend()->put(key, value, size));
}

ruct_error ruct_bootstrap_get(int rank, const char *key, void *value, size_t capacity, size_t *size)
{
    const void *found;
    RUCT_TRY(earlier_failure());
    RUCT_TRY(check_key(key));
    RUCT_TRY(remember(backend()->get(rank, key, &found, size)));
    if (*size > capacity) {
        return ruct_fail(RUCT_ERR_INTERN, "rank %d's \"%s\" has %zu bytes, and only %zu fit", rank,
                         key, *size, capacity);
    }
    if (*size > 0) {
        memcpy(value, found, *size);
    }
    return RUCT_OK;
}

ruct_error ruct_bootstrap_fence_start(void)
{
    RUCT_TRY(earlier_failure());
    return remember(backend()->fence_start());
}

bool ruct_bootstrap_fence_ended(void)
{
    return backend()->fence_ended();
}

ruct_error ruct_bootstrap_poll(void)
{
    RUCT_TRY(earlier_failure());
    return remember(backend()->poll());
}

ruct_error ruct_bootstrap_await_news(void)
{
    RUCT_TRY(earlier_failure());
    if (ruct_job.host_count > 1) {
        poll(&(struct pollfd){.fd = ruct_bootstrap_descriptor(), .events = POLLIN}, 1,
             FAILURE_REPORT_WAIT_MS);
    }
    return ruct_bootstrap_poll();
}

int ruct_bootstrap_descriptor(void)
{
    return backend()->descriptor();
}

ruct_error ruct_bootstrap_set_idle(bool idle)
{
    RUCT_TRY(earlier_failure());
    return backend()->set_idle != NULL ? remember(backend()->set_idle(idle)) : RUCT_OK;
}

ruct_error ruct_bootstrap_begin_leaving(void)
{
    RUCT_TRY(earlier_failure());
    return backend()->begin_leaving != NULL ? remember(backend()->begin_leaving()) : RUCT_OK;
}

ruct_error ruct_bootstrap_report_blocked(int urgency, uint32_t balance, bool is_stuck)
{
    RUCT_TRY(earlier_failure());
    ruct_deaths.verdict = RUCT_VERDICT_PENDING;
    return remember(backend()->report_blocked(urgency, balance, is_stuck));
}

ruct_error ruct_bootstrap_finalize(void)
{
    ruct_error error = backend()->finalize();
    free(mapped_hosts);
    ruct_job.host_of = mapped_hosts = NULL;
    return error;
}

static bool knows_its_rank(const ruct_bootstrap_backend *launcher)
{
    if (chosen == NULL && launcher == &ruct_bootstrap_singleton) {
        return ruct_bootstrap_refuse_unsupported_launcher() == RUCT_OK;
    }
    return chosen != NULL || launcher != &ruct_bootstrap_tracker || getenv(RUCT_ENV_RANK) != NULL;
}

_Noreturn void ruct_bootstrap_abort(int code, const char *reason)
{
    /* Another thread may fail because the job is ending. The first has the cause and the code. */
    static atomic_flag begun = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&begun)) {
        sleep(SECONDS_FOR_FIRST_ABORT);
    }
    /* A copy, since `reason` may be the error message, which a failure below would replace. */
    char *copy = strdup(reason);
    reason = copy != NULL ? copy : reason;
    fflush(stdout);
    fflush(stderr);
    ruct_streams_flush_fortran();
    const ruct_bootstrap_backend *launcher = backend();
    if (launcher->report == NULL || !launcher->report(code, reason)) {
        ruct_log_set_sink(NULL);
        if (!knows_its_rank(launcher)) {
            ruct_log("a process on %s: %s", ruct_host_name(), reason);
        } else {
            ruct_log("rank %d on %s: %s", ruct_bootstrap_rank(), ruct_host_name(), reason);
        }
    }
    if (launcher->kill_job != NULL) {
        ruct_streams_await_reader();
        launcher->kill_job(ruct_abort_exit_status(code));
    }
    /* Last, because it waits for any thread that is blocked reading a stream. */
    fflush(NULL);
    _exit(ruct_abort_exit_status(code));
}
