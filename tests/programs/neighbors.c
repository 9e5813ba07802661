/* neighbors CASE: topologies and neighbourhood collectives, where no other MPI is an oracle. */
#include "support/random.h"
#include "support/scenario.h"

#include <stdbool.h>

#define RANKS_MAX 8
#define EDGES 24
#define LONG_BLOCK 40000

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    EXPECT(memory != NULL);
    return memory;
}

static MPI_Comm make_line(int periodic)
{
    MPI_Comm line;
    MPI_Cart_create(WORLD, 1, &ranks, &periodic, 0, &line);
    return line;
}

/* Along an edge goes its number, `count` times. The weight of an edge is its number too. */
typedef struct {
    int degree;
    int ranks[EDGES];
    int numbers[EDGES];
    int counts[EDGES];
    MPI_Aint places[EDGES];
    MPI_Datatype types[EDGES];
    int *data;
} side;

/* Every other block has a gap after each int, through a type that is freed after the call. */
static void lay_out(side *s, int turn, bool fill)
{
    static const int lengths[] = {0, 1, 7, 900, LONG_BLOCK};
    s->data = allocate((size_t)s->degree * 2 * LONG_BLOCK, sizeof(int));
    for (int i = 0; i < s->degree; i++) {
        s->counts[i] = lengths[(s->numbers[i] + turn) % LENGTH(lengths)];
        s->places[i] = (MPI_Aint)sizeof(int) * i * 2 * LONG_BLOCK;
        MPI_Type_create_resized(MPI_INT, 0, (MPI_Aint)sizeof(int) * (1 + i % 2), &s->types[i]);
        MPI_Type_commit(&s->types[i]);
        for (int j = 0; fill && j < s->counts[i]; j++) {
            s->data[i * 2 * LONG_BLOCK + j * (1 + i % 2)] = s->numbers[i] + j;
        }
    }
}

static void spoil_arguments(side *s)
{
    for (int i = 0; i < s->degree; i++) {
        MPI_Type_free(&s->types[i]);
    }
    memset(s->counts, 0x7f, sizeof s->counts);
    memset(s->places, 0x7f, sizeof s->places);
}

static void exchange_numbers(MPI_Comm graph, side *in, side *out, int turn)
{
    lay_out(in, turn, false);
    lay_out(out, turn, true);
    MPI_Request request = MPI_REQUEST_NULL;
#define ARGUMENTS                                                                                 \
    out->data, out->counts, out->places, out->types, in->data, in->counts, in->places, in->types, \
        graph
    if (turn % 3 == 0) {
        MPI_Neighbor_alltoallw(ARGUMENTS);
    } else if (turn % 3 == 1) {
        MPI_Ineighbor_alltoallw(ARGUMENTS, &request);
    } else {
        MPI_Neighbor_alltoallw_init(ARGUMENTS, MPI_INFO_NULL, &request);
    }
    spoil_arguments(in);
    spoil_arguments(out);
    if (turn % 3 == 2) {
        MPI_Start(&request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (turn % 3 == 2) {
        MPI_Request_free(&request);
    }
    side expected = *in;
    lay_out(&expected, turn, true);
    spoil_arguments(&expected);
    EXPECT(memcmp(in->data, expected.data, sizeof(int) * (size_t)in->degree * 2 * LONG_BLOCK) == 0);
    free(expected.data);
    free(in->data);
    free(out->data);
}

/* With repeated edges and loops, which any rank names. */
static void on_random_graph(int turn)
{
    int sources[EDGES], degrees[EDGES], destinations[EDGES], numbers[EDGES], named = 0;
    int ends[EDGES][2], indegree = 0, outdegree = 0;
    random_source shared = {(uint64_t)turn};
    for (int edge = 0; edge < EDGES; edge += 1 + turn % 4) {
        sources[named] = ends[edge][0] = (int)random_below(&shared, (uint64_t)ranks);
        destinations[named] = ends[edge][1] = (int)random_below(&shared, (uint64_t)ranks);
        degrees[named] = 1;
        numbers[named] = edge;
        named += (int)random_below(&shared, (uint64_t)ranks) == rank;
        outdegree += ends[edge][0] == rank;
        indegree += ends[edge][1] == rank;
    }
    MPI_Comm graph;
    side in, out;
    int weighted;
    MPI_Dist_graph_create(WORLD, named, sources, degrees, destinations,
                          named > 0 ? numbers : MPI_WEIGHTS_EMPTY, MPI_INFO_NULL, 1, &graph);
    MPI_Dist_graph_neighbors_count(graph, &in.degree, &out.degree, &weighted);
    EXPECT(in.degree == indegree && out.degree == outdegree && weighted);
    MPI_Dist_graph_neighbors(graph, EDGES, in.ranks, in.numbers, EDGES, out.ranks, out.numbers);
    for (int i = 0; i < in.degree; i++) {
        EXPECT(ends[in.numbers[i]][0] == in.ranks[i] && ends[in.numbers[i]][1] == rank);
    }
    for (int i = 0; i < out.degree; i++) {
        EXPECT(ends[out.numbers[i]][0] == rank && ends[out.numbers[i]][1] == out.ranks[i]);
    }
    exchange_numbers(graph, &in, &out, turn);
    MPI_Comm_free(&graph);
}

/* In the short dimensions both neighbours are one rank, and a block must still come in on the side
 * opposite to that on which it went out. There are more edges than fit on the library's stack. */
static void on_short_periodic_sides(void)
{
    enum {
        DIMS = 9
    };
    int dims[DIMS] = {0}, periods[DIMS], out[2 * DIMS], in[2 * DIMS];
    for (int i = 0; i < 2 * DIMS; i++) {
        periods[i / 2] = 1;
        out[i] = 100 * rank + i;
    }
    MPI_Comm grid;
    MPI_Dims_create(ranks, DIMS, dims);
    MPI_Cart_create(WORLD, DIMS, dims, periods, 0, &grid);
    MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, grid);
    for (int i = 0; i < 2 * DIMS; i += 2) {
        int below, above;
        MPI_Cart_shift(grid, i / 2, 1, &below, &above);
        EXPECT(in[i] == 100 * below + i + 1 && in[i + 1] == 100 * above + i);
    }
    MPI_Comm_free(&grid);
}

/* Each edge has a size of its own, and the ends of the line pass MPI_PROC_NULL and null pointers.
 */
static void with_unequal_sizes(void)
{
    int source = rank > 0 ? rank - 1 : MPI_PROC_NULL, destination = rank + 1, found;
    bool is_last = destination == ranks;
    int out[RANKS_MAX], in[RANKS_MAX] = {0};
    for (int i = 0; i < RANKS_MAX; i++) {
        out[i] = rank + 1;
    }
    MPI_Comm graph;
    MPI_Dist_graph_create_adjacent(WORLD, 1, &source, MPI_UNWEIGHTED, !is_last,
                                   is_last ? NULL : &destination, MPI_UNWEIGHTED, MPI_INFO_NULL, 0,
                                   &graph);
    MPI_Dist_graph_neighbors(graph, 1, &found, MPI_UNWEIGHTED, 0, NULL, MPI_UNWEIGHTED);
    EXPECT(found == source);
    MPI_Neighbor_allgather(is_last ? NULL : out, rank + 1, MPI_INT, in, rank, MPI_INT, graph);
    for (int i = 0; i < RANKS_MAX; i++) {
        EXPECT(in[i] == (i < rank ? rank : 0));
    }
    MPI_Comm_free(&graph);
}

/* The last rank stays away until rank 0, which is not its neighbour, has finished. Neither may the
 * barrier hold rank 0 up. */
static void without_distant_ranks(void)
{
    MPI_Comm line = make_line(0);
    MPI_Request barrier;
    int in[2] = {-1, -1};
    if (ranks > 2 && rank == ranks - 1) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Ibarrier(line, &barrier);
    MPI_Neighbor_allgather(&rank, 1, MPI_INT, in, 1, MPI_INT, line);
    EXPECT(in[0] == rank - 1 && in[1] == (rank + 1 < ranks ? rank + 1 : -1));
    if (ranks > 2 && rank == 0) {
        MPI_Send(NULL, 0, MPI_INT, ranks - 1, 0, WORLD);
    }
    MPI_Wait(&barrier, MPI_STATUS_IGNORE);
    MPI_Comm_free(&line);
}

/* Every rank starts them in an order of its own, after the communicator has been freed. */
static void many_persistent(void)
{
    enum {
        REQUESTS = 10000
    };
    static int in[REQUESTS][2], out[REQUESTS];
    static MPI_Request requests[REQUESTS];
    MPI_Comm ring = make_line(1);
    for (int i = 0; i < REQUESTS; i++) {
        MPI_Neighbor_allgather_init(&out[i], 1, MPI_INT, in[i], 1, MPI_INT, ring, MPI_INFO_NULL,
                                    &requests[i]);
    }
    MPI_Comm_free(&ring);
    for (int pass = 0; pass < 2; pass++) {
        for (int turn = 0; turn < REQUESTS; turn++) {
            int i = (rank * 1000 + (rank % 2 ? turn : REQUESTS - turn)) % REQUESTS;
            out[i] = (i + pass) * ranks + rank;
            MPI_Start(&requests[i]);
        }
        MPI_Waitall(REQUESTS, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < REQUESTS; i++) {
            EXPECT(in[i][0] == (i + pass) * ranks + (rank + ranks - 1) % ranks);
            EXPECT(in[i][1] == (i + pass) * ranks + (rank + 1) % ranks);
        }
    }
    for (int i = 0; i < REQUESTS; i++) {
        MPI_Request_free(&requests[i]);
    }
}

static void legal(void)
{
    EXPECT(ranks <= RANKS_MAX);
    for (int turn = 0; turn < 6; turn++) {
        on_random_graph(turn);
    }
    on_short_periodic_sides();
    with_unequal_sizes();
    without_distant_ranks();
    many_persistent();
}

static void report(int code)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    puts(text);
}

/* On one rank. */
static void bad_arguments(void)
{
    const int zero[] = {0}, one[] = {1}, minus[] = {-7}, counts[] = {1, -1}, places[] = {0, 1};
    int data[4] = {0}, value;
    MPI_Comm made;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm ring = make_line(1);
    report(MPI_Graph_create(WORLD, 2, places, zero, 0, &made));
    report(MPI_Graph_create(WORLD, 1, minus, zero, 0, &made));
    report(MPI_Graph_create(WORLD, 1, one, one, 0, &made));
    report(MPI_Graph_neighbors_count(ring, 0, &value));
    report(MPI_Dist_graph_neighbors_count(ring, &value, &value, &value));
    report(MPI_Dist_graph_create(WORLD, 1, zero, minus, zero, one, MPI_INFO_NULL, 0, &made));
    report(MPI_Dist_graph_create(WORLD, 1, zero, one, one, one, MPI_INFO_NULL, 0, &made));
    report(MPI_Dist_graph_create(WORLD, 1, zero, one, zero, minus, MPI_INFO_NULL, 0, &made));
    report(
        MPI_Dist_graph_create_adjacent(WORLD, 1, one, one, 0, NULL, one, MPI_INFO_NULL, 0, &made));
    report(MPI_Dist_graph_create_adjacent(WORLD, 1, zero, one, 1, zero, MPI_WEIGHTS_EMPTY,
                                          MPI_INFO_NULL, 0, &made));
    report(MPI_Neighbor_allgather(data, 1, MPI_INT, data + 2, 1, MPI_INT, WORLD));
    report(MPI_Neighbor_allgather(MPI_IN_PLACE, 1, MPI_INT, data, 1, MPI_INT, ring));
    report(MPI_Ineighbor_allgather(data, 1, MPI_INT, data + 2, 1, MPI_INT, ring, NULL));
    MPI_Request request;
    report(
        MPI_Ineighbor_allgatherv(one, 1, MPI_INT, data, counts, places, MPI_INT, ring, &request));
    report(MPI_Neighbor_allgather(places, 2, MPI_INT, data, 1, MPI_INT, ring));
    MPI_Comm_free(&ring);
}

/* The rest go wrong on rank 2 of four. */

static void gather_on_ring(int count)
{
    int out[2] = {0}, in[4];
    MPI_Neighbor_allgather(out, count, MPI_INT, in, 1, MPI_INT, make_line(1));
}

static void long_block(void)
{
    gather_on_ring(rank == 2 ? 2 : 1);
}

static void short_block(void)
{
    gather_on_ring(rank == 2 ? 0 : 1);
}

static void another_collective(void)
{
    int out[2] = {0}, in[2];
    (rank == 2 ? MPI_Neighbor_alltoall : MPI_Neighbor_allgather)(out, 1, MPI_INT, in, 1, MPI_INT,
                                                                 make_line(1));
}

static void absent_neighbor(void)
{
    int in[2];
    MPI_Comm line = make_line(0);
    nap(rank == 2 ? 100000 : 0);
    MPI_Neighbor_allgather(&rank, 1, MPI_INT, in, 1, MPI_INT, line);
    MPI_Neighbor_allgather(&rank, 1, MPI_INT, in, 1, MPI_INT, line);
}

int main(int argc, char **argv)
{
    static const scenario all[] = {
        SCENARIO(legal),       SCENARIO(bad_arguments),      SCENARIO(long_block),
        SCENARIO(short_block), SCENARIO(another_collective), SCENARIO(absent_neighbor)};
    scenario_run(argc > 1 ? argv[1] : NULL, MPI_THREAD_SINGLE, all, LENGTH(all));
    return 0;
}
