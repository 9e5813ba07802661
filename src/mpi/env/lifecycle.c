/* Starting and ending MPI in the world model, and the level of thread support. */
#include "base/log.h"
#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "core/request.h"
#include "diag/profile.h"
#include "mpi/comm/attributes.h"
#include "mpi/common/arguments.h"
#include "tracker/protocol.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

/* Whatever sessions do. Atomic for MPI_Initialized and MPI_Finalized, which any thread may call at
 * any time. Their sequentially consistent loads pair with the stores in MPI_Init and MPI_Finalize.
 */
static _Atomic ruct_mpi_state world_state;

static int thread_level;
static pthread_t main_thread;

ruct_error ruct_mpi_fail_wrong_state(void)
{
    if (ruct_forked_is_child()) {
        return ruct_fail(RUCT_ERR_OTHER, "only the rank itself may call this, not its child");
    }
    return ruct_fail(RUCT_ERR_OTHER, "called %s",
                     world_state == RUCT_MPI_FINALIZED              ? "after MPI_Finalize"
                     : ruct_mpi_current_state == RUCT_MPI_FINALIZED ? "after MPI_Session_finalize"
                                                                    : "before MPI_Init");
}

static ruct_error init(int required, int *provided)
{
    RUCT_REQUIRE_POINTER(provided);
    if (world_state != RUCT_MPI_UNINITIALIZED) {
        return world_state == RUCT_MPI_INITIALIZED && !ruct_forked_is_child()
                   ? ruct_fail(RUCT_ERR_OTHER, "MPI has been initialised already")
                   : ruct_mpi_fail_wrong_state();
    }
    if (required != MPI_THREAD_SINGLE && required != MPI_THREAD_FUNNELED &&
        required != MPI_THREAD_SERIALIZED && required != MPI_THREAD_MULTIPLE) {
        ruct_error_record(0, "required is %d, which is no level of thread support", required);
        ruct_abi_diagnose_thread_level(required);
        return RUCT_ERR_ARG;
    }
    RUCT_TRY(ruct_runtime_retain(required, false));
    main_thread = pthread_self();
    *provided = thread_level = required;
    world_state = RUCT_MPI_INITIALIZED;
    return RUCT_OK;
}

int PMPI_Init(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    int provided;
    return RUCT_CALL_ANYTIME(init(MPI_THREAD_SINGLE, &provided));
}

int PMPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    (void)argc, (void)argv;
    return RUCT_CALL_ANYTIME(init(required, provided));
}

static ruct_error finalize(void)
{
    if (world_state != RUCT_MPI_INITIALIZED) {
        return ruct_mpi_fail_wrong_state();
    }
    RUCT_TRY(ruct_runtime_release(&ruct_world_freed_requests));
    world_state = RUCT_MPI_FINALIZED;
    return RUCT_OK;
}

/* Libraries clean up in delete callbacks, which may still communicate. If one fails and its error
 * is returned, this rank goes on to the end, since the others wait for it there. */
int PMPI_Finalize(void)
{
    if (ruct_mpi_current_state == RUCT_MPI_FORKED) {
        return MPI_SUCCESS;
    }
    ruct_mpi_failure failure;
    int of_callbacks =
        RUCT_CALL_DETAILED(MPI_COMM_NULL, &failure, ruct_delete_last_attributes(&failure));
    int code = RUCT_CALL(MPI_COMM_NULL, finalize());
    return code != MPI_SUCCESS ? code : of_callbacks;
}

/* In ULFM, MPI_Abort on MPI_COMM_SELF is how a rank gives up and lets the others go on. */
static _Noreturn void die_alone(int code, const char *reason)
{
    ruct_log_set_sink(NULL);
    ruct_log("rank %d on %s: %s, for this rank alone", ruct_job.rank, ruct_host_name(), reason);
    fflush(NULL);
    _exit(ruct_abort_exit_status(code));
}

/* Without the lock, which a thread that is stuck in the library might hold. */
int PMPI_Abort(MPI_Comm comm, int errorcode)
{
    char reason[64];
    snprintf(reason, sizeof reason, "MPI_Abort was called with code %d", errorcode);
    if (ruct_profiling()) {
        ruct_profile_note_abort();
    }
    if (comm == MPI_COMM_SELF && ruct_deaths.recovery) {
        die_alone(errorcode, reason);
    }
    ruct_bootstrap_abort(errorcode, reason);
}

/* These two take no lock, as another thread may be enabling it in MPI_Init_thread. */
static int output_flag(const char *function, int *flag, bool value)
{
    if (flag == NULL) {
        ruct_lock();
        return ruct_mpi_raise(function, MPI_COMM_NULL, ruct_check_pointer("flag", flag));
    }
    *flag = value;
    return MPI_SUCCESS;
}

int PMPI_Initialized(int *flag)
{
    return output_flag(__func__, flag, world_state != RUCT_MPI_UNINITIALIZED);
}

int PMPI_Finalized(int *flag)
{
    return output_flag(__func__, flag,
                       world_state == RUCT_MPI_FINALIZED ||
                           (world_state == RUCT_MPI_INITIALIZED && ruct_forked_is_child()));
}

/* Any thread may ask these two, at any level, so they stay out of the frame if they can. */
static int output_of_threads(const char *function, const char *name, int *place, int value)
{
    if (place != NULL && world_state == RUCT_MPI_INITIALIZED) {
        *place = value;
        return MPI_SUCCESS;
    }
    return ruct_mpi_leave(function, MPI_COMM_NULL,
                          ruct_mpi_enter(function) ? ruct_output_int(name, place, value)
                                                   : ruct_mpi_fail_wrong_state());
}

int PMPI_Query_thread(int *provided)
{
    int level = world_state == RUCT_MPI_INITIALIZED ? thread_level : ruct_runtime_thread_level();
    return output_of_threads(__func__, "provided", provided, level);
}

int PMPI_Is_thread_main(int *flag)
{
    return output_of_threads(__func__, "flag", flag,
                             pthread_equal(pthread_self(), main_thread) != 0);
}
