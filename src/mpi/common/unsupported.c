/* Calls of unsupported functions. Many libraries drop or reword the error, so each function also
 * names itself on stderr, whatever the error handler. */
#include "mpi/api/unsupported.h"

#include "base/log.h"
#include "bootstrap/bootstrap.h"
#include "mpi/common/arguments.h"

#include <dlfcn.h>

/* More than there are such functions. */
#define ANNOUNCED_MAX 512

static const char *way_round(const char *function)
{
    static const struct {
        const char *start;
        const char *advice;
    } ways[] = {
#define ONE_JOB "; start all the programs as one job, with ructrun -n 2 a : -n 2 b"
        {"MPI_Comm_spawn", "; start every rank with ructrun -n, and for mpi4py.futures run ructrun "
                           "-n N python -m mpi4py.futures script.py"},
        {"MPI_Comm_accept", ONE_JOB},
        {"MPI_Comm_connect", ONE_JOB},
        {"MPI_Comm_join", ONE_JOB},
        {"MPI_Open_port", ONE_JOB},
        {"MPI_Publish_name", ONE_JOB},
        {"MPI_Lookup_name", ONE_JOB},
        {"MPI_T_", "; ructinfo lists the settings, and RUCT_STATS=1 gives statistics"},
        {"MPI::", "; use the C functions"},
    };
    for (size_t i = 0; i < RUCT_LENGTH(ways); i++) {
        if (strncmp(function, ways[i].start, strlen(ways[i].start)) == 0) {
            return ways[i].advice;
        }
    }
    return "";
}

static bool is_first_call(const char *function)
{
    static const char *announced[ANNOUNCED_MAX];
    size_t i = 0;
    for (; i < ANNOUNCED_MAX - 1 && announced[i] != NULL; i++) {
        if (strcmp(announced[i], function) == 0) {
            return false;
        }
    }
    announced[i] = function;
    return true;
}

/* Where no launcher drops the repeats, one rank speaks for those that are bound to make the same
 * call: all of a communicator, or before MPI_Init most likely all of the job. */
static bool speaks_for_others(MPI_Comm handle)
{
    if (ruct_mpi_current_state == RUCT_MPI_UNINITIALIZED) {
        return ruct_bootstrap_rank() <= 0;
    }
    const ruct_comm *comm = ruct_find_comm(handle);
    return comm == NULL || comm->rank == 0;
}

void ruct_mpi_announce_unsupported(const char *function, MPI_Comm comm, const void *caller)
{
    /* Before the lock, since this takes the loader's, whose holder may be calling MPI. */
    Dl_info found;
    const char *file =
        dladdr(caller, &found) != 0 && found.dli_fname != NULL && found.dli_fname[0] != '\0'
            ? basename(found.dli_fname)
            : "the program";
    ruct_lock();
    if ((ruct_log_has_sink() || speaks_for_others(comm)) && is_first_call(function)) {
        ruct_log_once("%s calls %s, which ructmpi does not support%s", file, function,
                      way_round(function));
    }
    ruct_unlock();
}

int ruct_mpi_unsupported(const char *function, MPI_Comm comm, const void *caller)
{
    ruct_mpi_announce_unsupported(function, comm, caller);
    ruct_lock();
    return ruct_mpi_raise(
        function, comm == MPI_COMM_SELF ? MPI_COMM_NULL : comm,
        ruct_fail(RUCT_ERR_UNSUPPORTED,
                  "ructmpi does not support this function; ructinfo lists those that it does"));
}
