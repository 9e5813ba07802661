/* Runs a seeded sequence of collectives against a serial model: random_collectives SEED BATCHES
 * [crowded]. With the last, one rank has so many persistent requests that further ones take no
 * context.
 *
 * Every rank draws the same operations. What may differ between ranks does: the layouts, the order
 * in which communicators are served, and the arguments that do not matter.
 */
#include "support/collective_trial.h"

#define COMMS 4
#define BATCH 6
#define CROWD 1024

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
    static int next_kind;
    trial trials[BATCH];
    MPI_Request requests[BATCH];
    for (int i = 0; i < BATCH; i++) {
        draw(&trials[i], (kind)(next_kind++ % KIND_COUNT), comm, random_next(shared));
        trials[i].persistent = true;
        call(&trials[i], &requests[i]);
    }
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < BATCH; i++) {
            trials[i].op.seed++;
            fill(&trials[i].op);
        }
        for (int i = 0; i < BATCH; i++) {
            MPI_Start(&requests[(world_rank + pass + (world_rank % 2 ? i : BATCH - i)) % BATCH]);
        }
        MPI_Barrier(comm);
        MPI_Waitall(BATCH, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < BATCH; i++) {
            check(&trials[i].op);
        }
    }
    for (int i = 0; i < BATCH; i++) {
        MPI_Request_free(&requests[i]);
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
    if (argc < 3 || world_size > RANKS_MAX) {
        fprintf(stderr, "usage: %s SEED BATCHES [crowded], on at most %d ranks\n", argv[0],
                RANKS_MAX);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    random_source shared = {strtoull(argv[1], NULL, 10)};
    begin_trials();
    MPI_Comm comms[COMMS] = {MPI_COMM_WORLD};
    for (int i = 1; i < COMMS; i++) {
        comms[i] = MPI_COMM_NULL;
        replace_comm(&comms[i], &shared);
    }

    static MPI_Request crowd[CROWD];
    int crowd_size = argc > 3 && world_rank == world_size - 1 ? CROWD : 0;
    for (int i = 0; i < crowd_size; i++) {
        MPI_Barrier_init(MPI_COMM_SELF, MPI_INFO_NULL, &crowd[i]);
    }

    for (long batch = strtol(argv[2], NULL, 10); batch > 0; batch--) {
        run_batch(comms, &shared);
        if (batch % 8 == 0) {
            run_persistent(comms[random_below(&shared, COMMS)], &shared);
            replace_comm(&comms[1 + random_below(&shared, COMMS - 1)], &shared);
        }
    }

    for (int i = 0; i < crowd_size; i++) {
        MPI_Request_free(&crowd[i]);
    }
    for (int i = 1; i < COMMS; i++) {
        MPI_Comm_free(&comms[i]);
    }
    end_trials();
    return MPI_Finalize();
}
