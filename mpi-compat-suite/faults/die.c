/* Rank 2 dies. */
#include "fault.h"

#include <signal.h>
#include <unistd.h>

static void killed(void)
{
    if (rank == 2) {
        raise(SIGKILL);
    }
}

static void asserts(void)
{
    if (rank == 2) {
        abort();
    }
}

static void exits(void)
{
    if (rank == 2) {
        _exit(0);
    }
}

static void aborts(void)
{
    if (rank == 2) {
        MPI_Abort(WORLD, 7);
    }
}

/* The others say whether their next collective has told them. */
static void outlived(void)
{
    int class;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    killed();
    MPI_Error_class(MPI_Barrier(WORLD), &class);
    puts(class != MPI_SUCCESS ? "told" : "not told");
}

int main(int argc, char **argv)
{
    static const fault_case cases[] = {CASE(killed), CASE(asserts), CASE(exits), CASE(aborts),
                                       CASE(outlived)};
    return fault_main(argc, argv, MPI_THREAD_SINGLE, cases, LENGTH(cases));
}
