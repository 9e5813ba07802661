/* Each collective that takes data, in each of its six forms, in place and not, at two lengths. */
#include "forms.h"

#define RANKS_MAX 8

static int form, in_place, count, root;
static int *input, *output;
static size_t capacity;

/* Counts and displacements in both widths. Blocks lie backwards, with gaps. */
static struct {
    int counts[RANKS_MAX], places[RANKS_MAX], byte_places[RANKS_MAX];
} narrow;
static struct {
    large_count counts[RANKS_MAX];
    large_displacement places[RANKS_MAX], byte_places[RANKS_MAX];
} wide;
static MPI_Datatype types[RANKS_MAX];

/* Each pair of ranks has its own count, the same in both directions, and some have none. */
static void make_lists(int rank)
{
    for (int i = world_size - 1, place = 0; i >= 0; i--) {
        wide.counts[i] = narrow.counts[i] = (i + rank + 1) % 3 * count;
        wide.places[i] = narrow.places[i] = place;
        wide.byte_places[i] = narrow.byte_places[i] = place * (int)sizeof(int);
        types[i] = MPI_INT;
        place += narrow.counts[i] + 1;
    }
}

static void refill(void)
{
    for (size_t i = 0; i < capacity; i++) {
        input[i] = (int)i * 7 + world_rank * 1000;
        output[i] = (int)i * 3 - world_rank;
    }
}

/* The arguments may mention `lists`, which has the form's width. */
#define IN_FORM(name, nonblocking, ...)                                               \
    do {                                                                              \
        refill();                                                                     \
        if (form < WIDE) {                                                            \
            const __typeof__(narrow) *lists __attribute__((unused)) = &narrow;        \
            RUN_IN_FORM(form, MPI_##name, MPI_##nonblocking, INIT(name), __VA_ARGS__, \
                        MPI_COMM_WORLD);                                              \
        } else {                                                                      \
            const __typeof__(wide) *lists __attribute__((unused)) = &wide;            \
            RUN_IN_FORM(form - WIDE, LARGE(MPI_##name), LARGE(MPI_##nonblocking),     \
                        LARGE_INIT(name), __VA_ARGS__, MPI_COMM_WORLD);               \
        }                                                                             \
    } while (0)

static void show(const char *name, size_t ints)
{
    say("%s, form %d, in place %d, count %d: %08x", name, form, in_place, count,
        digest(output, ints * sizeof(int)));
}

/* For the calls that Open MPI 4 gets wrong in place, unless they are blocking. */
static void show_or_compare(const char *name, unsigned *blocking_result)
{
    if (!in_place || form % WIDE == BLOCKING) {
        show(name, capacity);
        *blocking_result = in_place ? digest(output, capacity * sizeof(int)) : *blocking_result;
    } else {
        CHECK(IS_PEER || digest(output, capacity * sizeof(int)) == *blocking_result);
    }
}

static void move_from_and_to_a_root(void)
{
    int at_root = in_place && world_rank == root;
    const void *from = at_root ? MPI_IN_PLACE : input;
    void *to = at_root ? MPI_IN_PLACE : output;
    make_lists(0);
    int own = narrow.counts[world_rank];

    IN_FORM(Bcast, Ibcast, output, count, MPI_INT, root);
    show("Bcast", capacity);
    IN_FORM(Gather, Igather, from, count, MPI_INT, output, count, MPI_INT, root);
    show("Gather", capacity);
    IN_FORM(Gatherv, Igatherv, from, own, MPI_INT, output, lists->counts, lists->places, MPI_INT,
            root);
    show("Gatherv", capacity);
    IN_FORM(Scatter, Iscatter, input, count, MPI_INT, to, count, MPI_INT, root);
    show("Scatter", capacity);
    IN_FORM(Scatterv, Iscatterv, input, lists->counts, lists->places, MPI_INT, to, own, MPI_INT,
            root);
    show("Scatterv", capacity);
    IN_FORM(Reduce, Ireduce, from, output, count, MPI_INT, MPI_SUM, root);
    show("Reduce", world_rank == root ? capacity : 0);
}

static void move_between_all(const void *from)
{
    make_lists(0);
    IN_FORM(Allgather, Iallgather, from, count, MPI_INT, output, count, MPI_INT);
    show("Allgather", capacity);
    IN_FORM(Allgatherv, Iallgatherv, from, narrow.counts[world_rank], MPI_INT, output,
            lists->counts, lists->places, MPI_INT);
    show("Allgatherv", capacity);

    static unsigned swapped;
    make_lists(world_rank);
    IN_FORM(Alltoall, Ialltoall, from, count, MPI_INT, output, count, MPI_INT);
    show("Alltoall", capacity);
    IN_FORM(Alltoallv, Ialltoallv, from, lists->counts, lists->places, MPI_INT, output,
            lists->counts, lists->places, MPI_INT);
    show_or_compare("Alltoallv", &swapped);
    IN_FORM(Alltoallw, Ialltoallw, from, lists->counts, lists->byte_places, types, output,
            lists->counts, lists->byte_places, types);
    show_or_compare("Alltoallw", &swapped);
}

static void reduce_among_all(const void *from)
{
    make_lists(0);
    IN_FORM(Allreduce, Iallreduce, from, output, count, MPI_INT, MPI_MAX);
    show("Allreduce", capacity);
    IN_FORM(Scan, Iscan, from, output, count, MPI_INT, MPI_SUM);
    show("Scan", capacity);

    /* The standard leaves open what the rest of these buffers holds. */
    IN_FORM(Exscan, Iexscan, from, output, count, MPI_INT, MPI_BXOR);
    show("Exscan", world_rank > 0 ? capacity : 0);
    IN_FORM(Reduce_scatter, Ireduce_scatter, from, output, lists->counts, MPI_INT, MPI_SUM);
    show("Reduce_scatter", (size_t)narrow.counts[world_rank]);
    IN_FORM(Reduce_scatter_block, Ireduce_scatter_block, from, output, count, MPI_INT, MPI_MIN);
    show("Reduce_scatter_block", (size_t)count);
}

static void repeat_persistent_ones(void)
{
    int value, sum, largest;
    MPI_Request requests[3];
    MUST(INIT(Allreduce)(&value, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL,
                         &requests[0]));
    MUST(LARGE_INIT(Allreduce)(&value, &largest, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, MPI_INFO_NULL,
                               &requests[1]));
    MUST(INIT(Barrier)(MPI_COMM_WORLD, MPI_INFO_NULL, &requests[2]));
    for (int pass = 0; pass < 3; pass++) {
        value = pass * world_rank;
        MUST(MPI_Startall(LENGTH(requests), requests));
        MUST(MPI_Waitall(LENGTH(requests), requests, MPI_STATUSES_IGNORE));
        CHECK(sum == pass * world_size * (world_size - 1) / 2);
        CHECK(largest == pass * (world_size - 1));
    }
    for (int i = 0; i < LENGTH(requests); i++) {
        MUST(MPI_Request_free(&requests[i]));
    }
}

/* The last rank enters only after rank 0 has seen the barrier pending. */
static void poll_a_barrier(void)
{
    int last = world_size - 1;
    int done = 0;
    MPI_Request request;
    if (last > 0 && world_rank == last) {
        MUST(MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    }
    MUST(MPI_Ibarrier(MPI_COMM_WORLD, &request));
    if (last > 0 && world_rank == 0) {
        MUST(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
        say("the barrier has ended early: %d", done);
        MUST(MPI_Send(NULL, 0, MPI_INT, last, 0, MPI_COMM_WORLD));
    }
    while (!done) {
        MUST(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
    }
}

int main(int argc, char **argv)
{
    compat_init(&argc, &argv);
    CHECK(world_size <= RANKS_MAX);
    for (count = 3; count <= 3000; count *= 1000) {
        capacity = (size_t)world_size * (size_t)(2 * count + 1);
        input = allocate(capacity, sizeof(int));
        output = allocate(capacity, sizeof(int));
        for (int turn = 0; turn < 2 * FORMS; turn++) {
            form = turn / 2;
            in_place = turn % 2;
            root = turn % world_size;
            move_from_and_to_a_root();
            move_between_all(in_place ? MPI_IN_PLACE : input);
            reduce_among_all(in_place ? MPI_IN_PLACE : input);
        }
        free(input);
        free(output);
    }
    self_checked("Alltoallv and Alltoallw in place, whose requests in Open MPI 4 differ from its "
                 "blocking forms");
    repeat_persistent_ones();
    poll_a_barrier();
    return MPI_Finalize();
}
