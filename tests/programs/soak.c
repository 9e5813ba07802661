/* soak SEED COUNT [grace]: that many mixed collectives, mostly short, with every result checked.
 *
 * Each rank prints its memory in KiB after a fifth of them and at the end. scripts/soak.py runs
 * this.
 *
 * With `grace`, a rank prints "ready PID" once it can take an error, and "survived PID" once it has
 * been told of a death and has finalized. Every communicator then holds all ranks: on one of
 * survivors alone, a rank that has run ahead would wait for those that have already left.
 */
#include "support/random.h"

#include <mpi.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    RANKS_MAX = 8,
    COUNT_MAX = 1 << 16,
    CALLS_PER_SPLIT = 1000,
};

typedef struct {
    MPI_Comm comm;
    int rank;
    int size;
    int root;
    int count; /* Of a block. */
    unsigned salt;
} call;

#define U MPI_UNSIGNED

static unsigned in[RANKS_MAX * COUNT_MAX], out[RANKS_MAX * COUNT_MAX];
static MPI_Comm comms[2];

static void go_on_if(int code)
{
    int class;
    if (code == MPI_SUCCESS) {
        return;
    }
    MPI_Error_class(code, &class);
    if (class != MPI_ERR_PROC_ABORTED || MPI_Finalize() != MPI_SUCCESS) {
        printf("wrong: error class %d\n", class);
        exit(3);
    }
    printf("survived %d\n", (int)getpid());
    exit(0);
}

/* Element i of rank r is (r + 1) (i + salt). */
static void fill(const call *c, int blocks)
{
    for (int i = 0; i < blocks * c->count; i++) {
        in[i] = (unsigned)(c->rank + 1) * ((unsigned)i + c->salt);
    }
}

/* A block of the output must be `weight` times rank 0's block `from`. */
static void expect(const call *c, int block, int weight, int from)
{
    for (int i = 0; i < c->count; i++) {
        if (out[block * c->count + i] !=
            (unsigned)weight * ((unsigned)(from * c->count + i) + c->salt)) {
            printf("wrong: call %u, rank %d of %d, element %d of %d\n", c->salt, c->rank, c->size,
                   i, c->count);
            MPI_Abort(MPI_COMM_WORLD, 3);
        }
    }
}

static int sum_to(int ranks)
{
    return ranks * (ranks + 1) / 2;
}

static void allreduce(const call *c)
{
    fill(c, 1);
    go_on_if(MPI_Allreduce(in, out, c->count, U, MPI_SUM, c->comm));
    expect(c, 0, sum_to(c->size), 0);
}

static void overlapped_allreduce(const call *c)
{
    MPI_Request request;
    fill(c, 1);
    go_on_if(MPI_Iallreduce(in, out, c->count, U, MPI_SUM, c->comm, &request));
    int code = MPI_Barrier(MPI_COMM_WORLD);
    go_on_if(MPI_Wait(&request, MPI_STATUS_IGNORE));
    go_on_if(code);
    expect(c, 0, sum_to(c->size), 0);
}

static void bcast(const call *c)
{
    fill(c, 1);
    go_on_if(MPI_Bcast(c->rank == c->root ? in : out, c->count, U, c->root, c->comm));
    if (c->rank != c->root) {
        expect(c, 0, c->root + 1, 0);
    }
}

static void reduce(const call *c)
{
    fill(c, 1);
    go_on_if(MPI_Reduce(in, out, c->count, U, MPI_SUM, c->root, c->comm));
    if (c->rank == c->root) {
        expect(c, 0, sum_to(c->size), 0);
    }
}

static void scan(const call *c)
{
    fill(c, 1);
    go_on_if(MPI_Scan(in, out, c->count, U, MPI_SUM, c->comm));
    expect(c, 0, sum_to(c->rank + 1), 0);
}

static void reduce_scatter(const call *c)
{
    fill(c, c->size);
    go_on_if(MPI_Reduce_scatter_block(in, out, c->count, U, MPI_SUM, c->comm));
    expect(c, 0, sum_to(c->size), c->rank);
}

static void gather(const call *c)
{
    fill(c, 1);
    go_on_if(MPI_Gather(in, c->count, U, out, c->count, U, c->root, c->comm));
    for (int i = 0; c->rank == c->root && i < c->size; i++) {
        expect(c, i, i + 1, 0);
    }
}

static void scatter(const call *c)
{
    fill(c, c->size);
    go_on_if(MPI_Scatter(in, c->count, U, out, c->count, U, c->root, c->comm));
    expect(c, 0, c->root + 1, c->rank);
}

static void allgather(const call *c)
{
    fill(c, 1);
    go_on_if(MPI_Allgather(in, c->count, U, out, c->count, U, c->comm));
    for (int i = 0; i < c->size; i++) {
        expect(c, i, i + 1, 0);
    }
}

static void alltoall(const call *c)
{
    fill(c, c->size);
    go_on_if(MPI_Alltoall(in, c->count, U, out, c->count, U, c->comm));
    for (int i = 0; i < c->size; i++) {
        expect(c, i, i + 1, c->rank);
    }
}

static void print_memory(const char *when, int rank)
{
    char text[128] = "";
    char *next = text;
    long kib[3]; /* Mapped, resident, and resident but shared. */
    FILE *file = fopen("/proc/self/statm", "r");
    if (file == NULL || fgets(text, sizeof text, file) == NULL) {
        exit(3);
    }
    fclose(file);
    for (int i = 0; i < 3; i++) {
        kib[i] = strtol(next, &next, 10) * (getpagesize() / 1024);
    }
    printf("%s %d private %ld\n%s %d mapped %ld\n", when, rank, kib[1] - kib[2], when, rank,
           kib[0]);
}

static void run_one(random_source *source, unsigned salt)
{
    static void (*const kinds[])(const call *) = {allreduce, overlapped_allreduce,
                                                  bcast,     reduce,
                                                  scan,      reduce_scatter,
                                                  gather,    scatter,
                                                  allgather, alltoall};
    uint64_t luck = random_below(source, 2000);
    uint64_t bound = luck == 0 ? COUNT_MAX : luck < 60 ? 1024 : 40;
    call c = {.comm = comms[random_below(source, 2)], .salt = salt};
    MPI_Comm_rank(c.comm, &c.rank);
    MPI_Comm_size(c.comm, &c.size);
    c.count = (int)random_below(source, bound);
    c.root = (int)(random_next(source) % (uint64_t)c.size);
    kinds[random_below(source, sizeof kinds / sizeof kinds[0])](&c);
}

int main(int argc, char **argv)
{
    int rank;
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (argc < 3 || argc > 4 || size > RANKS_MAX) {
        fprintf(stderr, "usage: %s SEED COUNT [grace], on at most %d ranks\n", argv[0], RANKS_MAX);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    bool grace = argc == 4;
    if (grace) {
        printf("ready %d\n", (int)getpid());
        fflush(stdout);
    }
    random_source source = {strtoull(argv[1], NULL, 10)};
    long count = strtol(argv[2], NULL, 10);
    for (size_t i = 0; i < sizeof in / sizeof in[0]; i++) {
        in[i] = out[i] = 1; /* So that their pages count from the start. */
    }
    comms[0] = MPI_COMM_WORLD;
    go_on_if(MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]));
    for (long done = 0; done < count; done++) {
        run_one(&source, (unsigned)done);
        if (done % CALLS_PER_SPLIT == 0) {
            int colors = 1 + (int)random_below(&source, size > 2 ? 2 : 1);
            MPI_Comm_free(&comms[1]);
            go_on_if(MPI_Comm_split(MPI_COMM_WORLD, rank % colors, -rank, &comms[1]));
        }
        if (done == count / 5) {
            print_memory("early", rank);
        }
    }
    print_memory("late", rank);
    MPI_Comm_free(&comms[1]);
    return MPI_Finalize();
}
