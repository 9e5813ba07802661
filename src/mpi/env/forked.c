#include "mpi/env/forked.h"

#include "bootstrap/bootstrap.h"
#include "diag/profile.h"
#include "mpi/common/binding.h"

#include <pthread.h>
#include <string.h>

static bool is_child;

bool ruct_forked_is_child(void)
{
    return is_child;
}

static void enter_child(void)
{
    is_child = true;
    ruct_profile_is_on = false; /* The trace is shared with the rank. */
    ruct_runtime_reset_guard();
    ruct_lock_reset();
    if (ruct_mpi_current_state == RUCT_MPI_INITIALIZED) {
        ruct_mpi_set_state(RUCT_MPI_FORKED);
    }
}

void ruct_forked_install_handler(void)
{
    pthread_atfork(NULL, NULL, enter_child);
}

static bool is_local(const char *name)
{
    static const char *const prefixes[] = {
        "Alloc_mem",    "Comm_compare",   "Comm_free",    "Comm_get_",
        "Comm_group",   "Comm_rank",      "Comm_size",    "Comm_set_errhandler",
        "Errhandler",   "Free_mem",       "Get_",         "Group_",
        "Op_",          "Is_thread_main", "Query_thread", "Comm_test_inter",
        "Comm_remote_", "Pack",           "Reduce_local", "Type_",
        "Unpack",
    };
    for (size_t i = 0; i < RUCT_LENGTH(prefixes); i++) {
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0) {
            return true;
        }
    }
    return false;
}

bool ruct_forked_may_call(const char *function)
{
    /* In a job of one rank every call is local. */
    return ruct_mpi_current_state == RUCT_MPI_FORKED &&
           (ruct_job.size == 1 || is_local(function + strlen("PMPI_")));
}
