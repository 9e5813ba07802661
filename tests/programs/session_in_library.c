/* Opens a session as a library would, so that the executable does not import MPI_Session_init.
 * With the argument "late" all ranks do so after MPI_Finalize, and otherwise rank 1 before it. */
#include "support/scenario.h"

#include <dlfcn.h>

static void use_session(void)
{
    int (*session_init)(MPI_Info, MPI_Errhandler, MPI_Session *);
    *(void **)&session_init = dlsym(RTLD_DEFAULT, "MPI_Session_init");
    EXPECT(session_init != NULL);
    MPI_Session session;
    session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Session_finalize(&session);
}

int main(int argc, char **argv)
{
    int late = argc > 1 && strcmp(argv[1], "late") == 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    if (rank == 1 && !late) {
        use_session();
    }
    MPI_Finalize();
    if (late) {
        use_session();
    }
    return 0;
}
