/* Does what its arguments say, in order, for the tests of ructrun and the tracker.
 *
 * A step is NAME or NAME=VALUE. With "R:" before it, only the process started as rank R takes it.
 */
#include <mpi.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int is(const char *step, const char *name)
{
    return strcspn(step, "=") == strlen(name) && strncmp(step, name, strlen(name)) == 0;
}

static void say_hello(void)
{
    int rank;
    int size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    printf("%d of %d\n", rank, size);
}

static int take(const char *step)
{
    const char *value = strchr(step, '=') != NULL ? strchr(step, '=') + 1 : "";
    int number = (int)strtol(value, NULL, 10);
    if (is(step, "init")) {
        MPI_Init(NULL, NULL);
    } else if (is(step, "finalize")) {
        MPI_Finalize();
    } else if (is(step, "barrier")) {
        MPI_Barrier(MPI_COMM_WORLD);
    } else if (is(step, "return")) {
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    } else if (is(step, "lost")) {
        MPI_Error_class(MPI_Barrier(MPI_COMM_WORLD), &number);
        return number == MPI_ERR_PROC_ABORTED;
    } else if (is(step, "agree")) {
        MPIX_Comm_agree(MPI_COMM_WORLD, &number);
    } else if (is(step, "shrink")) {
        MPI_Comm smaller;
        if (MPIX_Comm_shrink(MPI_COMM_WORLD, &smaller) == MPI_SUCCESS) {
            MPI_Comm_size(smaller, &number);
            printf("%d left\n", number);
            MPI_Comm_free(&smaller);
        }
    } else if (is(step, "abort-self")) {
        MPI_Abort(MPI_COMM_SELF, number);
    } else if (is(step, "kill-parent")) {
        kill(getppid(), SIGKILL);
        pause();
    } else if (is(step, "hello")) {
        say_hello();
    } else if (is(step, "print")) {
        puts(value);
    } else if (is(step, "abort")) {
        MPI_Abort(MPI_COMM_WORLD, number);
    } else if (is(step, "exit")) {
        fflush(NULL);
        _exit(number); /* A leak checker would fail an exit in the middle of MPI. */
    } else if (is(step, "raise")) {
        signal(number, SIG_DFL); /* A sanitizer would turn it into an exit. */
        raise(number);
    } else if (is(step, "milliseconds")) {
        usleep((useconds_t)number * 1000);
    } else if (is(step, "fork")) {
        while (number-- > 0 && fork() == 0) {
            pause();
        }
    } else if (is(step, "system")) {
        return system(value) == 0;
    } else {
        return 0;
    }
    return 1;
}

static long started_as(void)
{
    static const char *const variables[] = {"RUCT_RANK", "PMI_RANK", "PMIX_RANK", NULL};
    for (const char *const *name = variables; *name != NULL; name++) {
        const char *value = getenv(*name);
        if (value != NULL) {
            return strtol(value, NULL, 10);
        }
    }
    return 0;
}

int main(int argc, char **argv)
{
    long rank = started_as();
    for (int i = 1; i < argc; i++) {
        char *rest;
        long only = strtol(argv[i], &rest, 10);
        if (*rest == ':' ? only == rank && !take(rest + 1) : !take(argv[i])) {
            fprintf(stderr, "step %s failed\n", argv[i]);
            return 70;
        }
    }
    return 0;
}
