/* Many threads in the library at once. */
#include "support/any_window.h"
#include "support/scenario.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

enum {
    THREADS = 4,
    ROUNDS = 60,
    MOST = 20000, /* Ints; enough for a rendezvous. */
};

static void run_threads(int count, void *(*work)(void *))
{
    pthread_t threads[2 * THREADS];
    for (intptr_t i = 0; i < count; i++) {
        EXPECT(pthread_create(&threads[i], NULL, work, (void *)i) == 0);
    }
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
    }
}

static int length_in(int round)
{
    return round % 7 == 0 ? MOST : 1 + round;
}

static void fill(int *values, int count, int seed)
{
    for (int i = 0; i < count; i++) {
        values[i] = seed + i;
    }
}

static void expect_filled(const int *values, const MPI_Status *status, int seed)
{
    int count;
    MPI_Get_count(status, MPI_INT, &count);
    EXPECT(count == length_in(seed));
    for (int i = 0; i < count; i++) {
        EXPECT(values[i] == seed + i);
    }
}

/* Even threads send, to every rank in turn and so to their own too; odd ones receive. */
static void *send_or_receive(void *argument)
{
    int tag = (int)(intptr_t)argument / 2;
    int values[MOST];
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request request;
        MPI_Status status;
        if ((intptr_t)argument % 2 == 0) {
            fill(values, length_in(round), round);
            (tag == 0   ? MPI_Send
             : tag == 1 ? MPI_Bsend
                        : MPI_Ssend)(values, length_in(round), MPI_INT, (rank + round) % ranks, tag,
                                     WORLD);
            continue;
        }
        int source = (rank + ranks - round % ranks) % ranks;
        if (round % 4 == 0) {
            MPI_Recv(values, MOST, MPI_INT, source, tag, WORLD, &status);
        } else {
            MPI_Irecv(values, MOST, MPI_INT, source, tag, WORLD, &request);
            for (int done = 0; round % 4 == 1 && !done;) {
                MPI_Request_get_status(request, &done, &status);
            }
            if (round % 4 == 2) {
                MPI_Waitany(1, &request, &(int){0}, &status);
            } else {
                MPI_Waitall(1, &request, &status);
            }
        }
        expect_filled(values, &status, round);
    }
    return NULL;
}

static void some_threads_receive_while_others_send(void)
{
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    run_threads(2 * THREADS, send_or_receive);
}

static atomic_int times_claimed[ROUNDS];

static void *mprobe_or_send(void *argument)
{
    int values[MOST];
    if (argument == NULL) {
        for (int round = 0; round < ROUNDS; round++) {
            fill(values, length_in(round), round);
            MPI_Send(values, length_in(round), MPI_INT, (rank + round) % ranks, round, WORLD);
        }
        return NULL;
    }
    for (int i = 0; i < ROUNDS / THREADS; i++) {
        MPI_Message message;
        MPI_Status status;
        MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, &status);
        int round = status.MPI_TAG;
        MPI_Mrecv(values, length_in(round), MPI_INT, &message, &status);
        expect_filled(values, &status, round);
        times_claimed[round]++;
    }
    return NULL;
}

static void each_message_is_claimed_by_one_thread(void)
{
    run_threads(1 + THREADS, mprobe_or_send);
    for (int round = 0; round < ROUNDS; round++) {
        EXPECT(times_claimed[round] == 1);
    }
}

static MPI_Comm comms[THREADS];

static void *reduce(void *argument)
{
    int thread = (int)(intptr_t)argument;
    int values[MOST];
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm comm = comms[thread];
        if (round % 10 == 0) {
            MPI_Comm_dup(comms[thread], &comm);
        }
        fill(values, length_in(round), thread + rank);
        if (round % 3 == 0) {
            MPI_Request request;
            MPI_Iallreduce(MPI_IN_PLACE, values, length_in(round), MPI_INT, MPI_SUM, comm,
                           &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        } else {
            MPI_Allreduce(MPI_IN_PLACE, values, length_in(round), MPI_INT, MPI_SUM, comm);
        }
        for (int i = 0; i < length_in(round); i++) {
            EXPECT(values[i] == ranks * (thread + i) + ranks * (ranks - 1) / 2);
        }
        int seed = thread + rank;
        MPI_Bcast(&seed, 1, MPI_INT, round % ranks, comm);
        EXPECT(seed == thread + round % ranks);
        MPI_Barrier(comm);
        if (comm != comms[thread]) {
            MPI_Comm_free(&comm);
        }
    }
    return NULL;
}

static void collectives_run_at_once_on_different_communicators(void)
{
    for (int i = 0; i < THREADS; i++) {
        MPI_Comm_dup(WORLD, &comms[i]);
    }
    run_threads(THREADS, reduce);
    for (int i = 0; i < THREADS; i++) {
        MPI_Comm_free(&comms[i]);
    }
}

static MPI_Request doomed;

/* The last thread gives the others time to fall asleep, and then ends each one's wait. */
static void *sleep_or_wake(void *argument)
{
    MPI_Status status;
    MPI_Request request = doomed;
    int cancelled;
    switch ((intptr_t)argument) {
    case 0:
        MPI_Recv(NULL, 0, MPI_INT, (rank + ranks - 1) % ranks, 0, WORLD, &status);
        break;
    case 1:
        MPI_Probe(rank, 1, WORLD, &status);
        MPI_Recv(NULL, 0, MPI_INT, rank, 1, WORLD, &status);
        break;
    case 2:
        MPI_Wait(&request, &status);
        MPI_Test_cancelled(&status, &cancelled);
        EXPECT(cancelled);
        break;
    default:
        nap(20);
        MPI_Ssend(NULL, 0, MPI_INT, rank, 1, WORLD);
        nap(20);
        MPI_Cancel(&request);
        nap(20);
        MPI_Send(NULL, 0, MPI_INT, (rank + 1) % ranks, 0, WORLD);
    }
    return NULL;
}

static void other_threads_end_the_waits_of_sleeping_ones(void)
{
    MPI_Irecv(NULL, 0, MPI_INT, rank, 2, WORLD, &doomed);
    run_threads(4, sleep_or_wake);
}

static void *call_from_another_thread(void *argument)
{
    int is_main;
    int value = rank;
    MPI_Is_thread_main(&is_main);
    MPI_Sendrecv_replace(&value, 1, MPI_INT, (rank + 1) % ranks, 0, MPI_ANY_SOURCE, 0, WORLD,
                         MPI_STATUS_IGNORE);
    EXPECT(!is_main && (value + 1) % ranks == rank);
    return argument;
}

static void serialized_threads_take_turns(void)
{
    for (int i = 0; i < THREADS; i++) {
        run_threads(1, call_from_another_thread);
    }
}

static any_window counters;

/* Each thread adds to every rank's first word, and has the next word of each to itself. */
static void *count_in_a_window(void *argument)
{
    int one = 1, before, mine;
    for (int round = 0; round < ROUNDS; round++) {
        int target = round % ranks;
        MPI_Aint first = counters.start[target];
        MPI_Aint own = first + (1 + rank * THREADS + (intptr_t)argument) * (MPI_Aint)sizeof(int);
        MPI_Request request;
        MPI_Fetch_and_op(&one, &before, MPI_INT, target, first, MPI_SUM, counters.win);
        MPI_Put(&round, 1, MPI_INT, target, own, 1, MPI_INT, counters.win);
        EXPECT((round % 2 == 0 ? MPI_Win_flush(target, counters.win)
                               : MPI_Win_flush_all(counters.win)) == MPI_SUCCESS);
        MPI_Rget(&mine, 1, MPI_INT, target, own, 1, MPI_INT, counters.win, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        EXPECT(mine == round && before >= 0 && before < THREADS * ROUNDS);
    }
    return NULL;
}

static void threads_share_an_epoch(void)
{
    int bytes = (1 + ranks * THREADS) * (int)sizeof(int);
    for (window_flavour flavour = CREATED; flavour <= ALLOCATED; flavour++) {
        void *memory = calloc(1, (size_t)bytes);
        counters = window_open(flavour, memory, bytes);
        MPI_Win_lock_all(0, counters.win);
        run_threads(THREADS, count_in_a_window);
        MPI_Win_unlock_all(counters.win);
        MPI_Barrier(WORLD);
        EXPECT(*(int *)counters.own == THREADS * ROUNDS);
        window_close(&counters);
        free(memory);
    }
}

static MPI_Comm rings[THREADS];

static void *exchange_on_own_ring(void *argument)
{
    MPI_Comm ring = rings[(intptr_t)argument];
    int out[MOST], in[2 * MOST];
    for (int round = 0; round < ROUNDS; round++) {
        int count = length_in(round);
        MPI_Request request = MPI_REQUEST_NULL;
        fill(out, count, rank);
        if (round % 2 == 0) {
            MPI_Neighbor_allgather(out, count, MPI_INT, in, count, MPI_INT, ring);
        } else {
            MPI_Ineighbor_allgather(out, count, MPI_INT, in, count, MPI_INT, ring, &request);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        EXPECT(in[count - 1] == (rank + ranks - 1) % ranks + count - 1);
        EXPECT(in[count] == (rank + 1) % ranks);
    }
    return NULL;
}

static void threads_exchange_with_neighbors(void)
{
    for (int i = 0; i < THREADS; i++) {
        MPI_Cart_create(WORLD, 1, &ranks, (int[]){1}, 0, &rings[i]);
    }
    run_threads(THREADS, exchange_on_own_ring);
    for (int i = 0; i < THREADS; i++) {
        MPI_Comm_free(&rings[i]);
    }
}

static MPI_Comm halves[2], joined[2];

/* Thread i of each rank names member i as the leader, which is the first to go on. */
static void *join_halves(void *argument)
{
    int i = (int)(intptr_t)argument;
    nap(rank % 2 != i);
    MPI_Intercomm_create(halves[i], i, WORLD, (rank < 2 ? 2 : 0) + i, 7, &joined[i]);
    return NULL;
}

/* For four ranks. The calls differ in nothing but their leaders. */
static void join_the_same_groups_at_once(void)
{
    MPI_Comm_split(WORLD, rank / 2, 0, &halves[0]);
    MPI_Comm_dup(halves[0], &halves[1]);
    for (int round = 0; round < 20; round++) {
        int got[2];
        MPI_Request requests[2];
        run_threads(2, join_halves);
        for (int i = 0; i < 2; i++) {
            MPI_Irecv(&got[i], 1, MPI_INT, rank % 2, 0, joined[i], &requests[i]);
        }
        for (int i = 0; i < 2; i++) {
            MPI_Send(&i, 1, MPI_INT, rank % 2, 0, joined[i]);
        }
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        EXPECT(got[0] == 0 && got[1] == 1);
        MPI_Comm_free(&joined[0]);
        MPI_Comm_free(&joined[1]);
    }
}

int main(int argc, char **argv)
{
    static const scenario all[] = {
        SCENARIO(some_threads_receive_while_others_send),
        SCENARIO(each_message_is_claimed_by_one_thread),
        SCENARIO(collectives_run_at_once_on_different_communicators),
        SCENARIO(other_threads_end_the_waits_of_sleeping_ones),
        SCENARIO(threads_share_an_epoch),
        SCENARIO(threads_exchange_with_neighbors),
        SCENARIO(serialized_threads_take_turns),
        SCENARIO(join_the_same_groups_at_once),
    };
    const char *name = argv[argc - 1];
    int level = strstr(name, "serialized") != NULL ? MPI_THREAD_SERIALIZED : MPI_THREAD_MULTIPLE;
    scenario_run(name, level, all, LENGTH(all));
    return 0;
}
