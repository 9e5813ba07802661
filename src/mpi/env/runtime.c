#include "mpi/env/runtime.h"

#include "base/binary.h"
#include "bootstrap/bootstrap.h"
#include "core/deadlock.h"
#include "core/init.h"
#include "core/request.h"
#include "mpi/common/arguments.h"
#include "mpi/info/info.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

static enum {
    CORE_NEW,
    CORE_FAILED,
    CORE_RUNNING,
    CORE_STOPPED,
} core;

static size_t users;
static bool stops_at_exit;
static bool is_exiting;
static bool has_had_session;
static int highest_level;

static const pthread_mutex_t fresh_guard = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_mutex_t guard = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void ruct_runtime_guard(void)
{
    pthread_mutex_lock(&guard);
}

int ruct_runtime_unguard(int code)
{
    pthread_mutex_unlock(&guard);
    return code;
}

void ruct_runtime_reset_guard(void)
{
    memcpy(&guard, &fresh_guard, sizeof guard);
}

const char *ruct_thread_level_name(int level)
{
    return level == MPI_THREAD_SINGLE       ? "MPI_THREAD_SINGLE"
           : level == MPI_THREAD_FUNNELED   ? "MPI_THREAD_FUNNELED"
           : level == MPI_THREAD_SERIALIZED ? "MPI_THREAD_SERIALIZED"
                                            : "MPI_THREAD_MULTIPLE";
}

int ruct_runtime_thread_level(void)
{
    return core == CORE_RUNNING ? highest_level : MPI_THREAD_MULTIPLE;
}

static ruct_error stop(void)
{
    RUCT_TRY(ruct_core_stop());
    core = CORE_STOPPED;
    return RUCT_OK;
}

/* A rank that exits with a failure does not wait for the others, which may be waiting for it in a
 * later session. Its launcher then ends the job. */
static void stop_at_exit(int status, void *unused)
{
    (void)unused;
    if (status != 0 || ruct_forked_is_child()) {
        return;
    }
    ruct_lock();
    ruct_stall_enter("exit after MPI_Session_finalize");
    is_exiting = true; /* A later exit handler may still end a session, and stops the core then. */
    if (users == 0 && core == CORE_RUNNING && stop() != RUCT_OK) {
        ruct_bootstrap_abort(EXIT_FAILURE, ruct_error_message());
    }
    ruct_stall_end_wait();
    ruct_unlock();
}

/* Call it once the core has started, so that the handler runs before those of the libraries that
 * the core loads. */
static ruct_error arrange_stop_at_exit(void)
{
    if (!stops_at_exit) {
        if (on_exit(stop_at_exit, NULL) != 0) {
            return ruct_fail_no_memory("an exit handler");
        }
        stops_at_exit = true;
    }
    return RUCT_OK;
}

/* Fortran's names for it differ in case and in their endings. */
static void look_for_session_init(const char *name, void *found)
{
    *(bool *)found |= strcasestr(name, "mpi_session_init") != NULL;
}

/* Libraries do not count, since bindings such as mpi4py import every function. */
static bool program_imports_session_init(void)
{
    bool found = false;
    ruct_binary_visit("/proc/self/exe", RUCT_BINARY_IMPORTS, look_for_session_init, &found);
    return found;
}

/* Open MPI's start has this effect, and Fortran plugins rely on it (mpi/fortran/sentinels.h). */
static void enter_global_scope(void)
{
#ifdef RUCT_ABI_IS_OPENMPI
    Dl_info self;
    if (dladdr(&core, &self) != 0) {
        dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
    }
#endif
}

static ruct_error start(int thread_level)
{
    if (core == CORE_FAILED) {
        return ruct_fail(RUCT_ERR_OTHER, "MPI failed to start, and cannot be started again");
    }
    if (core == CORE_STOPPED) {
        return ruct_fail(RUCT_ERR_OTHER, "this rank left its job in MPI_Finalize; to use a session "
                                         "after that call, open one before it");
    }
    RUCT_TRY(ruct_check_one_library());
    enter_global_scope();
    core = CORE_FAILED;
    ruct_index_predefined_handles();
    RUCT_TRY(ruct_core_start());
    RUCT_TRY(ruct_fill_info_env(thread_level));
    ruct_forked_install_handler();
    highest_level = thread_level;
    core = CORE_RUNNING;
    return RUCT_OK;
}

static void count_users(int change)
{
    users += (size_t)change;
    ruct_deadlock_expect_threads(highest_level == MPI_THREAD_MULTIPLE || users > 1);
}

ruct_error ruct_runtime_retain(int thread_level, bool for_session)
{
    if (ruct_forked_is_child()) {
        return ruct_mpi_fail_wrong_state();
    }
    RUCT_TRY(core == CORE_RUNNING ? ruct_core_resume() : start(thread_level));
    RUCT_TRY(for_session ? arrange_stop_at_exit() : RUCT_OK);
    has_had_session |= for_session;
    /* A session's level says nothing of the threads that use another. */
    if ((for_session || thread_level == MPI_THREAD_MULTIPLE) && !ruct_lock_is_mutex()) {
        RUCT_TRY(ruct_lock_enable());
        ruct_lock(); /* The frame could not take it on entry, but releases it on exit. */
    }
    highest_level = RUCT_MAX(highest_level, thread_level);
    count_users(1);
    ruct_mpi_set_state(RUCT_MPI_INITIALIZED);
    return RUCT_OK;
}

static ruct_error release_last_user(void)
{
    if (has_had_session) {
        return is_exiting ? stop() : ruct_core_idle();
    }
    if (!ruct_job.can_idle || !program_imports_session_init()) {
        return stop();
    }
    RUCT_TRY(arrange_stop_at_exit());
    return ruct_core_pause();
}

ruct_error ruct_runtime_release(const size_t *freed_requests)
{
    /* A core that stops deals with those requests itself, and cancels the receives among them. */
    if (users > 1 || (has_had_session && !is_exiting)) {
        ruct_await_freed_requests(freed_requests);
    }
    RUCT_TRY(users == 1 ? release_last_user() : RUCT_OK);
    count_users(-1);
    if (users == 0) {
        ruct_mpi_set_state(RUCT_MPI_FINALIZED);
    }
    return RUCT_OK;
}
