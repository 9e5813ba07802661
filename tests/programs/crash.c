/* crash CASE: the last rank crashes in that way, while the others wait for it. */
#include <mpi.h>

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int *volatile nowhere = (int *)8;
static volatile int bottomless = 1;

__attribute__((noinline)) static void write_nowhere(void)
{
    *nowhere = 1;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
__attribute__((noinline)) static int recurse(const volatile char *outer)
{
    volatile char frame[256] = {outer[0]};
    return bottomless ? recurse(frame) + frame[1] : 0;
}

static void overflow(void)
{
    setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 20, 1 << 20});
    recurse("");
}

static void *crash_together(void *barrier)
{
    pthread_barrier_wait(barrier);
    write_nowhere();
    return NULL;
}

static void threads(void)
{
    static pthread_barrier_t barrier;
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 4);
    for (int i = 0; i < 3; i++) {
        pthread_create(&thread, NULL, crash_together, &barrier);
    }
    crash_together(&barrier);
}

static void redirect_stderr(int stalled)
{
    int ends[2];
    if (pipe2(ends, O_NONBLOCK) != 0) {
        exit(2);
    }
    while (stalled && write(ends[1], ends, sizeof ends) > 0) {
    }
    fcntl(ends[1], F_SETFL, 0);
    dup2(ends[1], STDERR_FILENO);
    if (!stalled) {
        close(ends[0]);
    }
}

static void full_stderr(void)
{
    redirect_stderr(1);
    write_nowhere();
}

static void closed_stderr(void)
{
    redirect_stderr(0);
    abort();
}

static void on_fault(int number)
{
    _exit(number + 30);
}

static void later_handler(void)
{
    signal(SIGSEGV, on_fault);
    write_nowhere();
}

static void child(void)
{
    int status = 0;
    if (fork() == 0) {
        write_nowhere();
    }
    wait(&status);
    _exit(WTERMSIG(status));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"segv", write_nowhere},
                 {"abort", abort},
                 {"overflow", overflow},
                 {"threads", threads},
                 {"full-stderr", full_stderr},
                 {"closed-stderr", closed_stderr},
                 {"earlier-handler", write_nowhere},
                 {"later-handler", later_handler},
                 {"child", child}};
    int rank;
    int size;
    if (argc == 2 && strcmp(argv[1], "earlier-handler") == 0) {
        signal(SIGSEGV, on_fault);
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (size_t i = 0; argc == 2 && rank == size - 1 && i < sizeof cases / sizeof cases[0]; i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
        }
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
