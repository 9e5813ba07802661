/* grace CASE: under ructrun --grace, the last rank dies. Each other rank checks what its calls then
 * return, goes on among the survivors, and prints "saved" once MPI_Finalize has returned.
 */
#include "support/marker_files.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#define LONG (1 << 20) /* Ints: many fragments, and far above any eager limit. */
#define BYTES (LONG * sizeof(int))

static int size, victim;
static MPI_Comm survivors, chain;
static int *in, *out;

static void require_at(int holds, const char *what, int line)
{
    if (!holds) {
        printf("rank %d, line %d: %s does not hold\n", rank, line, what);
        MPI_Abort(WORLD, 1);
    }
}

static int class_of(int code)
{
    int class;
    MPI_Error_class(code, &class);
    return class;
}

#define REQUIRE(condition) require_at((condition), #condition, __LINE__)
#define WORKS(call) REQUIRE((call) == MPI_SUCCESS)
#define FAILS(call) REQUIRE(class_of(call) == MPI_ERR_PROC_ABORTED)

/* The victim goes on once every survivor has come here. */
static void release_victim(void)
{
    WORKS(MPI_Barrier(survivors));
    if (rank == 0) {
        /* It may die of this before the call has returned. */
        int code = MPI_Send(NULL, 0, MPI_INT, victim, 9, WORLD);
        REQUIRE(code == MPI_SUCCESS || class_of(code) == MPI_ERR_PROC_ABORTED);
    } else if (rank == victim) {
        WORKS(MPI_Recv(NULL, 0, MPI_INT, 0, 9, WORLD, MPI_STATUS_IGNORE));
    }
}

static void die_after(int milliseconds)
{
    if (rank == victim) {
        usleep((useconds_t)milliseconds * 1000);
        raise(SIGKILL);
    }
}

/* For a call that need not wait, so the library must ask for the news. The tries are too few to
 * fill a buffer, or to reach the polls that come once in many calls. */
#define SOON_FAILS(call)                                                 \
    do {                                                                 \
        int code = MPI_SUCCESS;                                          \
        for (long ms = 300; code == MPI_SUCCESS && ms < 5000; ms *= 3) { \
            nap(ms);                                                     \
            code = (call);                                               \
        }                                                                \
        FAILS(code);                                                     \
    } while (0)

static void later_collectives(void)
{
    die_after(0);
    SOON_FAILS(MPI_Bcast(out, 1, MPI_INT, 0, WORLD));
    FAILS(MPI_Barrier(WORLD));
    FAILS(MPI_Allreduce(out, in, LONG, MPI_INT, MPI_SUM, WORLD));
    FAILS(MPI_Gather(out, 1, MPI_INT, in, 1, MPI_INT, 0, WORLD));
    FAILS(MPI_Neighbor_allgather(out, 1, MPI_INT, in, 1, MPI_INT, chain));
    MPI_Comm copy;
    FAILS(MPI_Comm_dup(WORLD, &copy));
    FAILS(MPI_Comm_split(WORLD, 0, 0, &copy));
}

static void later_messages(void)
{
    static char attached[1024];
    int flag;
    MPI_Message message;
    MPI_Request request;
    for (int other = 0; other < victim; other++) {
        if (rank == other) {
            WORKS(MPI_Send(out, 1, MPI_INT, victim, 0, WORLD));
        } else if (rank == victim) {
            WORKS(MPI_Recv(in, 1, MPI_INT, other, 0, WORLD, MPI_STATUS_IGNORE));
        }
    }
    release_victim(); /* A first message may take long, while its connection is made. */
    die_after(0);
    SOON_FAILS(MPI_Send(out, 1, MPI_INT, victim, 0, WORLD));
    FAILS(MPI_Ssend(out, LONG, MPI_INT, victim, 0, WORLD));
    MPI_Buffer_attach(attached, sizeof attached);
    FAILS(MPI_Bsend(out, 1, MPI_INT, victim, 0, WORLD));
    FAILS(MPI_Recv(in, 1, MPI_INT, victim, 0, WORLD, MPI_STATUS_IGNORE));
    FAILS(MPI_Recv(in, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE));
    FAILS(MPI_Iprobe(victim, 0, WORLD, &flag, MPI_STATUS_IGNORE));
    FAILS(MPI_Mprobe(MPI_ANY_SOURCE, 0, WORLD, &message, MPI_STATUS_IGNORE));
    FAILS(MPI_Sendrecv(out, 1, MPI_INT, victim, 0, in, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE));
    WORKS(MPI_Isend(out, 1, MPI_INT, victim, 0, WORLD, &request));
    FAILS(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

static void pending_calls(void)
{
    die_after(100);
    if (rank == 0) {
        FAILS(MPI_Recv(in, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE));
    } else if (rank == 1) {
        FAILS(MPI_Send(out, LONG, MPI_INT, victim, 0, WORLD));
    } else {
        FAILS(MPI_Probe(victim, 0, WORLD, MPI_STATUS_IGNORE));
    }
}

/* Rank 0 is no neighbour of the victim, and waits for one that has given up. */
static void pending_neighbors(void)
{
    MPI_Request request;
    die_after(100);
    if (rank == 1) {
        FAILS(MPI_Probe(victim, 0, WORLD, MPI_STATUS_IGNORE));
        return;
    }
    WORKS(MPI_Ineighbor_alltoall(out, LONG / 4, MPI_INT, in, LONG / 4, MPI_INT, chain, &request));
    FAILS(MPI_Neighbor_allgather(out, 1, MPI_INT, in + LONG / 2, 1, MPI_INT, chain));
    FAILS(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

static void pending_requests(void)
{
    MPI_Request requests[6];
    MPI_Request between_survivors;
    int value;
    int done = 0;
    WORKS(MPI_Barrier_init(WORLD, MPI_INFO_NULL, &requests[0]));
    release_victim();
    die_after(100);
    MPI_Start(&requests[0]);
    MPI_Iallreduce(out, in, LONG / 2, MPI_INT, MPI_SUM, WORLD, &requests[1]);
    MPI_Ibarrier(WORLD, &requests[2]);
    MPI_Irecv(in + LONG / 2, LONG / 4, MPI_INT, victim, 0, WORLD, &requests[3]);
    MPI_Irecv(in + LONG - 1, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &requests[4]);
    MPI_Isend(out, LONG, MPI_INT, victim, 0, WORLD, &requests[5]);
    MPI_Irecv(&value, 1, MPI_INT, (rank + 1) % victim, 1, WORLD, &between_survivors);
    int code;
    while ((code = MPI_Test(&requests[1], &done, MPI_STATUS_IGNORE)) == MPI_SUCCESS && !done) {
    }
    FAILS(code);
    for (int i = 0; i < 6; i++) {
        REQUIRE(i == 1 ||
                class_of(MPI_Wait(&requests[i], MPI_STATUS_IGNORE)) == MPI_ERR_PROC_ABORTED);
    }
    MPI_Request_free(&requests[0]);
    WORKS(MPI_Send(&rank, 1, MPI_INT, (rank + victim - 1) % victim, 1, WORLD));
    WORKS(MPI_Wait(&between_survivors, MPI_STATUS_IGNORE));
    REQUIRE(value == (rank + 1) % victim);
}

/* One partitioned send has its partner, and the other never gets one. */
static void pending_partitions(void)
{
    MPI_Request requests[4];
    for (int i = 0; rank == victim && i < victim; i++) {
        MPI_Precv_init(in, 2, LONG / 2, MPI_INT, i, 0, WORLD, MPI_INFO_NULL, &requests[0]);
        MPI_Ssend(NULL, 0, MPI_INT, i, 1, WORLD);
    }
    if (rank != victim) {
        MPI_Psend_init(out, 2, LONG / 2, MPI_INT, victim, 0, WORLD, MPI_INFO_NULL, &requests[0]);
        MPI_Psend_init(out, 2, LONG / 2, MPI_INT, victim, 1, WORLD, MPI_INFO_NULL, &requests[1]);
        MPI_Precv_init(in, 2, LONG / 4, MPI_INT, victim, 0, WORLD, MPI_INFO_NULL, &requests[2]);
        WORKS(MPI_Recv(NULL, 0, MPI_INT, victim, 1, WORLD, MPI_STATUS_IGNORE));
    }
    die_after(100);
    WORKS(MPI_Startall(3, requests));
    WORKS(MPI_Pready_range(0, 1, requests[0]));
    WORKS(MPI_Pready_range(0, 1, requests[1]));
    MPI_Isendrecv(out, LONG, MPI_INT, victim, 2, in + LONG - 1, 1, MPI_INT, rank, 2, WORLD,
                  &requests[3]);
    for (int i = 0; i < 4; i++) {
        FAILS(MPI_Wait(&requests[i], MPI_STATUS_IGNORE));
    }
    WORKS(MPI_Start(&requests[2]));
    FAILS(MPI_Wait(&requests[2], MPI_STATUS_IGNORE));
    for (int i = 0; i < 3; i++) {
        MPI_Request_free(&requests[i]);
    }
}

/* The victim dies between two calls, and the others hear at different points of the next. */
static void long_sums(void)
{
    for (int round = 0;; round++) {
        if (round == 2) {
            die_after(20);
            usleep(rank == 1 ? 19000 : 0);
        }
        int code = MPI_Allreduce(out, in, LONG, MPI_INT, MPI_SUM, WORLD);
        if (code != MPI_SUCCESS) {
            FAILS(code);
            return;
        }
        REQUIRE(round < 2 && in[0] == size && in[LONG - 1] == size);
    }
}

/* Rank 0 abandons a receive in the middle of a live rank's message, whose rest comes afterwards. */
static void half_received(void)
{
    MPI_Request request;
    if (rank == 0) {
        int done;
        await_file("sent"); /* An answer that came during the MPI_Isend could fetch all of it. */
        WORKS(MPI_Probe(1, 0, WORLD, MPI_STATUS_IGNORE));
        WORKS(MPI_Irecv(in, LONG, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request));
        WORKS(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
        create("matched");
        FAILS(MPI_Wait(&request, MPI_STATUS_IGNORE));
        create("failed");
    } else if (rank == 1) {
        WORKS(MPI_Isend(out, LONG, MPI_INT, 0, 0, WORLD, &request));
        create("sent");
        await_file("failed"); /* Any call that polls could deliver the whole message. */
        WORKS(MPI_Wait(&request, MPI_STATUS_IGNORE));
    } else if (rank == victim) {
        await_file("matched");
    }
    die_after(0);
}

static void regroup(void)
{
    MPI_Group all;
    MPI_Group living;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_excl(all, 1, &victim, &living);
    MPI_Comm_free(&survivors);
    die_after(100);
    FAILS(MPI_Comm_create_group(WORLD, all, 0, &survivors));
    WORKS(MPI_Comm_create_group(WORLD, living, 1, &survivors));
    MPI_Group_free(&all);
    MPI_Group_free(&living);
}

static void before_finalize(void)
{
    die_after(100);
}

static void in_finalize(void)
{
    if (rank == victim) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50000}, NULL);
        MPI_Finalize();
    }
    int flag;
    SOON_FAILS(MPI_Iprobe(victim, 0, WORLD, &flag, MPI_STATUS_IGNORE));
}

static int *map_buffer(void)
{
    int *buffer = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(buffer != MAP_FAILED);
    for (int i = 0; i < LONG; i++) {
        buffer[i] = 1;
    }
    return buffer;
}

/* Any later touch of what the failed calls were given faults. */
static void go_on_without_victim(void)
{
    mprotect(in, BYTES, PROT_NONE);
    mprotect(out, BYTES, PROT_NONE);
    int *data = map_buffer();
    WORKS(MPI_Allreduce(MPI_IN_PLACE, data, LONG, MPI_INT, MPI_SUM, survivors));
    WORKS(MPI_Sendrecv_replace(data, LONG, MPI_INT, (rank + 1) % victim, 0, MPI_ANY_SOURCE, 0,
                               survivors, MPI_STATUS_IGNORE));
    REQUIRE(data[0] == victim && data[LONG - 1] == victim);
    WORKS(MPI_Comm_free(&survivors));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"later-collectives", later_collectives},
                 {"later-messages", later_messages},
                 {"pending-calls", pending_calls},
                 {"pending-neighbors", pending_neighbors},
                 {"pending-requests", pending_requests},
                 {"pending-partitions", pending_partitions},
                 {"long-sums", long_sums},
                 {"half-received", half_received},
                 {"regroup", regroup},
                 {"before-finalize", before_finalize},
                 {"in-finalize", in_finalize}};
    size_t chosen = 0;
    while (argc != 2 || strcmp(argv[1], cases[chosen].name) != 0) {
        if (++chosen == sizeof cases / sizeof cases[0]) {
            return 2;
        }
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    victim = size - 1;
    in = map_buffer();
    out = map_buffer();
    WORKS(MPI_Comm_split(WORLD, rank == victim, 0, &survivors));
    WORKS(MPI_Cart_create(WORLD, 1, &size, (int[]){0}, 0, &chain));
    /* The victim must not die while a survivor is still making the communicator. */
    release_victim();
    cases[chosen].run();
    go_on_without_victim();
    WORKS(MPI_Finalize());
    puts("saved");
    return 0;
}
