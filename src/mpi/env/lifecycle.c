/* Starting and ending MPI, and the level of thread support. */
#include "bootstrap/bootstrap.h"
#include "core/init.h"
#include "mpi/comm/attributes.h"
#include "mpi/common/arguments.h"
#include "mpi/info/info.h"

#include <pthread.h>
#include <stdio.h>

_Atomic ruct_mpi_state ruct_mpi_current_state;

static bool init_was_tried;
static int thread_level;
static pthread_t main_thread;

static ruct_error init(int required, int *provided)
{
    RUCT_REQUIRE_POINTER(provided);
    if (ruct_mpi_current_state != RUCT_MPI_UNINITIALIZED) {
        return ruct_mpi_current_state == RUCT_MPI_INITIALIZED
                   ? ruct_fail(RUCT_ERR_OTHER, "MPI has been initialised already")
                   : ruct_mpi_fail_wrong_state();
    }
    if (required != MPI_THREAD_SINGLE && required != MPI_THREAD_FUNNELED &&
        required != MPI_THREAD_SERIALIZED && required != MPI_THREAD_MULTIPLE) {
        ruct_error_record(0, "required is %d, which is no level of thread support", required);
        ruct_abi_diagnose_thread_level(required);
        return RUCT_ERR_ARG;
    }
    RUCT_TRY(ruct_check_one_library());
    if (init_was_tried) {
        return ruct_fail(RUCT_ERR_OTHER, "MPI failed to start, and cannot be started again");
    }
    init_was_tried = true;
    ruct_index_predefined_handles();
    RUCT_TRY(ruct_core_start());
    RUCT_TRY(ruct_fill_info_env(required));
    if (required == MPI_THREAD_MULTIPLE) {
        RUCT_TRY(ruct_lock_enable());
        ruct_lock(); /* The frame could not take it on entry, but releases it on exit. */
    }
    ruct_forked_install_handler();
    main_thread = pthread_self();
    *provided = thread_level = required;
    ruct_mpi_current_state = RUCT_MPI_INITIALIZED;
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
    RUCT_TRY(ruct_core_stop());
    ruct_mpi_current_state = RUCT_MPI_FINALIZED;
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

/* Without the lock, which a thread that is stuck in the library might hold. */
int PMPI_Abort(MPI_Comm comm, int errorcode)
{
    (void)comm;
    char reason[64];
    snprintf(reason, sizeof reason, "MPI_Abort was called with code %d", errorcode);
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
    return output_flag(__func__, flag, ruct_mpi_current_state != RUCT_MPI_UNINITIALIZED);
}

int PMPI_Finalized(int *flag)
{
    return output_flag(__func__, flag, ruct_mpi_current_state >= RUCT_MPI_FINALIZED);
}

int PMPI_Query_thread(int *provided)
{
    return RUCT_CALL(MPI_COMM_NULL, ruct_output_int("provided", provided, thread_level));
}

int PMPI_Is_thread_main(int *flag)
{
    return RUCT_CALL(
        MPI_COMM_NULL,
        ruct_output_int("flag", flag, pthread_equal(pthread_self(), main_thread) != 0));
}
