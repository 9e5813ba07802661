/* side_effects CHECK: looks for one effect of the library on the program's process, such as on its
 * signal handlers or its children, and prints what it finds. */
#include <mpi.h>

#include <fcntl.h>
#include <fenv.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    COUNT = 1 << 16
};

/* Uses every layer, whatever the settings choose. */
static void work(void)
{
    static double values[COUNT];
    int rank;
    int size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    values[COUNT - 1] = 1;
    MPI_Allreduce(MPI_IN_PLACE, values, COUNT, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Sendrecv_replace(values, COUNT, MPI_DOUBLE, (rank + 1) % size, 0, (rank + size - 1) % size,
                         0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (values[COUNT - 1] != size) {
        MPI_Abort(MPI_COMM_WORLD, 3);
    }
}

static void start_and_work(void)
{
    MPI_Init(NULL, NULL);
    work();
}

static void works(void)
{
    start_and_work();
    puts("worked");
}

static void on_signal(int number)
{
    (void)number;
}

/* The library reports crashes, but only of a kind that nothing else handles. */
static int may_be_taken(int number, const struct sigaction *before)
{
    return before->sa_handler == SIG_DFL &&
           (number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
            number == SIGABRT);
}

static void signals(void)
{
    static struct sigaction before[NSIG];
    signal(SIGFPE, on_signal);
    signal(SIGBUS, SIG_IGN);
    for (int number = 1; number < SIGSYS; number++) {
        sigaction(number, NULL, &before[number]);
    }
    start_and_work();
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    int changed = 0;
    for (int number = 1; number < SIGSYS; number++) {
        struct sigaction after;
        sigaction(number, NULL, &after);
        changed += (after.sa_handler != before[number].sa_handler &&
                    !may_be_taken(number, &before[number])) ||
                   sigismember(&blocked, number);
    }
    printf("%d changed\n", changed);
}

/* A thread of the library's that took the signal would die of it. */
static void blocked_signal(void)
{
    start_and_work();
    sigset_t set;
    int number = 0;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    sigprocmask(SIG_BLOCK, &set, NULL);
    kill(getpid(), SIGUSR1);
    sigwait(&set, &number);
    puts(number == SIGUSR1 ? "received" : "lost");
}

static void hangup(void)
{
    signal(SIGHUP, SIG_DFL);
    start_and_work();
    raise(SIGHUP);
}

static void traps(void)
{
    const int wanted = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;
    feenableexcept(wanted);
    int before = fegetexcept();
    start_and_work();
    puts(fegetexcept() == before && fetestexcept(wanted) == 0 ? "kept" : "changed");
}

static void forks(void)
{
    start_and_work();
    pid_t child = fork();
    if (child == 0) {
        execlp("sh", "sh", "-c", "exit 7", NULL);
        _exit(1);
    }
    int status = 0;
    waitpid(child, &status, 0);
    work();
    printf("child gave %d\n", WEXITSTATUS(status));
}

static MPI_Comm copy;

static void clean_up(void)
{
    MPI_Comm_free(&copy);
    MPI_Finalize();
}

static int status_of_child(void (*body)(void))
{
    pid_t child = fork();
    if (child == 0) {
        body();
        exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

static void ask_rank(void)
{
    int rank;
    int finalized;
    MPI_Comm_rank(copy, &rank);
    MPI_Finalized(&finalized);
    if (!finalized) {
        _exit(4);
    }
}

/* The child inherits the atexit handler, so it runs first there and later in the rank. */
static void child_exits(void)
{
    start_and_work();
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    atexit(clean_up);
    int status = status_of_child(ask_rank);
    MPI_Barrier(copy);
    work();
    printf("child gave %d\n", status);
    exit(0);
}

static void call_barrier(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

static void child_communicates(void)
{
    start_and_work();
    int status = status_of_child(call_barrier);
    work();
    printf("child gave %d\n", WEXITSTATUS(status));
}

static int count_ucx_variables(void)
{
    int count = 0;
    for (char **entry = environ; *entry != NULL; entry++) {
        count += strncmp(*entry, "UCX_", 4) == 0;
    }
    return count;
}

static void environment(void)
{
    start_and_work();
    printf("%d of UCX's variables\n", count_ucx_variables());
}

static void ports(void)
{
    start_and_work();
    int count = 0;
    for (int fd = 3; fd < 1024; fd++) {
        int domain;
        socklen_t size = sizeof domain;
        count += getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &size) == 0 &&
                 (domain == AF_INET || domain == AF_INET6);
    }
    puts(count == 0 ? "no network socket" : "a network socket");
}

static int is_mapped(const char *name)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    if (maps == NULL) {
        exit(5);
    }
    char line[4096];
    int found = 0;
    while (!found && fgets(line, sizeof line, maps) != NULL) {
        found = strstr(line, name) != NULL;
    }
    fclose(maps);
    return found;
}

static void mappings(void)
{
    start_and_work();
    printf("UCX %d, System V %d\n", is_mapped("/libuc"), is_mapped("/SYSV"));
}

/* Opening the streams again would replace any descriptor that the library kept in their place. */
static void closed_streams(void)
{
    int output = dup(STDOUT_FILENO);
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        close(fd);
    }
    MPI_Init(NULL, NULL);
    int taken = 0;
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        taken += fcntl(fd, F_GETFD) >= 0;
        dup2(output, fd);
    }
    work();
    printf("%d taken, UCX %d\n", taken, is_mapped("/libuc"));
}

/* A rank that sleeps gives its CPU up of its own accord; one that spins or yields does not. */
static void sleeps(void)
{
    start_and_work();
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    struct rusage before;
    struct rusage after;
    getrusage(RUSAGE_THREAD, &before);
    usleep(rank == 0 ? 400000 : 0);
    MPI_Barrier(MPI_COMM_WORLD);
    getrusage(RUSAGE_THREAD, &after);
    if (rank == 1) {
        puts(after.ru_nvcsw - before.ru_nvcsw > 2 ? "slept" : "spun");
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } checks[] = {{"signals", signals},
                  {"blocked-signal", blocked_signal},
                  {"hangup", hangup},
                  {"traps", traps},
                  {"fork", forks},
                  {"environment", environment},
                  {"ports", ports},
                  {"mappings", mappings},
                  {"closed-streams", closed_streams},
                  {"sleeps", sleeps},
                  {"works", works},
                  {"child-exits", child_exits},
                  {"child-communicates", child_communicates}};
    for (size_t i = 0; argc == 2 && i < sizeof checks / sizeof checks[0]; i++) {
        if (strcmp(argv[1], checks[i].name) == 0) {
            checks[i].run();
            return MPI_Finalize();
        }
    }
    return 2;
}
