/* Runs a seeded sequence of collectives against a serial model: random_collectives SEED BATCHES.
 *
 * Every rank draws the same operations. What may differ between ranks does: the layouts, the order
 * in which communicators are served, and the arguments that do not matter.
 */
#include "support/collective_trial.h"

#define COMMS 4
#define BATCH 6

static int draw_count(random_source *source)
{
    /* Sizes on both sides of a cache line, of the algorithms' thresholds and of a chunk. */
    static const int bounds[] = {1, 4, 4, 20, 20, 40, 40, 600, 600, 3000, 3000, 20000, 90000};
    int bound = bounds[random_below(source, sizeof bounds / sizeof bounds[0])];
    return (int)random_below(source, (uint64_t)bound);
}

static void draw(trial *t, kind k, MPI_Comm comm, uint64_t seed)
{
    draw_of_count(t, k, comm, seed, draw_count(&(random_source){~seed}));
}

static int world_rank;

/* Starts each communicator's operations in order, but the communicators in an order of this rank's
 * own. A blocking call then runs while they are pending. */
static void run_batch(const MPI_Comm *comms, random_source *shared)
{
    trial trials[BATCH + 1];
    MPI_Request requests[BATCH];
    int started = 0;
    for (int i = 0; i <= BATCH; i++) {
        kind k = (kind)random_below(shared, KIND_COUNT);
        MPI_Comm comm = comms[random_below(shared, COMMS)];
        draw(&trials[i], k, comm, random_next(shared));
    }
    int blocking = 1 + (int)random_below(shared, BATCH);
    for (int turn = 0; turn < COMMS; turn++) {
        MPI_Comm comm = comms[(world_rank + (world_rank % 2 ? turn : COMMS - turn)) % COMMS];
        for (int i = blocking; i <= BATCH; i++) {
            if (trials[i].comm == comm) {
                call(&trials[i], &requests[started++]);
            }
        }
    }
    for (int i = 0; i < blocking; i++) {
        call(&trials[i], NULL);
        check(&trials[i].op);
    }
    MPI_Waitall(started, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i <= BATCH; i++) {
        conclude(&trials[i].op);
    }
}

/* On one communicator, started again and again, in an order of this rank's own. */
static void run_persistent(MPI_Comm comm, random_source *shared)
{
    enum {
        SUMS = 2,
        ALL
    };
    trial trials[SUMS];
    MPI_Request requests[ALL];
    for (int i = 0; i < SUMS; i++) {
        operation *op = &trials[i].op;
        draw(&trials[i], Allreduce, comm, random_next(shared));
        MPI_Allreduce_init(op->in_place ? MPI_IN_PLACE : op->send.words, op->receive.words,
                           op->count, type_of(op->send.layout), op->commutes ? MPI_SUM : compose_op,
                           comm, MPI_INFO_NULL, &requests[i]);
    }
    MPI_Barrier_init(comm, MPI_INFO_NULL, &requests[SUMS]);
    for (int pass = 0; pass < 3; pass++) {
        for (int i = 0; i < SUMS; i++) {
            trials[i].op.seed++;
            fill(&trials[i].op);
        }
        for (int i = 0; i < ALL; i++) {
            MPI_Start(&requests[(world_rank + pass + i) % ALL]);
        }
        MPI_Barrier(comm);
        MPI_Waitall(ALL, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < SUMS; i++) {
            check(&trials[i].op);
        }
    }
    for (int i = 0; i < ALL; i++) {
        MPI_Request_free(&requests[i]);
    }
    for (int i = 0; i < SUMS; i++) {
        conclude(&trials[i].op);
    }
}

static void replace_comm(MPI_Comm *comm, random_source *shared)
{
    uint64_t bits = hash(random_next(shared), world_rank, 0);
    uint64_t colours = 1 + random_below(shared, 2);
    if (*comm != MPI_COMM_NULL) {
        MPI_Comm_free(comm);
    }
    MPI_Comm_split(MPI_COMM_WORLD, (int)(bits % colours), (int)(bits >> 40), comm);
}

int main(int argc, char **argv)
{
    int world_size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    if (argc != 3 || world_size > RANKS_MAX) {
        fprintf(stderr, "usage: %s SEED BATCHES, on at most %d ranks\n", argv[0], RANKS_MAX);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    random_source shared = {strtoull(argv[1], NULL, 10)};
    begin_trials();
    MPI_Comm comms[COMMS] = {MPI_COMM_WORLD};
    for (int i = 1; i < COMMS; i++) {
        comms[i] = MPI_COMM_NULL;
        replace_comm(&comms[i], &shared);
    }

    for (long batch = strtol(argv[2], NULL, 10); batch > 0; batch--) {
        run_batch(comms, &shared);
        if (batch % 8 == 0) {
            run_persistent(comms[random_below(&shared, COMMS)], &shared);
            replace_comm(&comms[1 + random_below(&shared, COMMS - 1)], &shared);
        }
    }

    for (int i = 1; i < COMMS; i++) {
        MPI_Comm_free(&comms[i]);
    }
    end_trials();
    return MPI_Finalize();
}
