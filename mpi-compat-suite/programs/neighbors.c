/* Graph and distributed graph topologies, and each neighbourhood collective in each of its six
 * forms, on those and on a grid. */
#include "forms.h"

#define RANKS_MAX 8
#define DEGREE_MAX 8
#define COUNT 3
#define CAPACITY (DEGREE_MAX * (2 * COUNT + 1))

static int input[CAPACITY], output[CAPACITY];

/* Counts and displacements of the blocks that go out, or come in, in both widths. */
typedef struct {
    int counts[DEGREE_MAX], places[DEGREE_MAX];
} narrow_lists;
typedef struct {
    large_count counts[DEGREE_MAX];
    large_displacement places[DEGREE_MAX];
} wide_lists;

typedef struct {
    int degree;
    int ranks[DEGREE_MAX];
    narrow_lists narrow;
    wide_lists wide;
    MPI_Aint byte_places[DEGREE_MAX];
} side;

static side out, in;

/* A block's length follows from its sender, and some are empty. */
static int count_from(int rank)
{
    return (rank + 1) % 3 * COUNT;
}

/* Blocks lie backwards, with gaps. */
static void make_lists(side *s)
{
    for (int i = s->degree - 1, place = 0; i >= 0; i--) {
        int count =
            s->ranks[i] == MPI_PROC_NULL ? 1 : count_from(s == &in ? s->ranks[i] : world_rank);
        s->wide.counts[i] = s->narrow.counts[i] = count;
        s->wide.places[i] = s->narrow.places[i] = place;
        s->byte_places[i] = place * (MPI_Aint)sizeof(int);
        place += count + 1;
    }
}

static void refill(void)
{
    for (int i = 0; i < CAPACITY; i++) {
        input[i] = i + world_rank * 1000;
        output[i] = -i;
    }
}

/* The arguments may mention `send` and `receive`, which have the form's width. */
#define WITH_LISTS(width, ...)                                        \
    const width##_lists *send __attribute__((unused)) = &out.width;   \
    const width##_lists *receive __attribute__((unused)) = &in.width; \
    RUN_IN_FORM(form % WIDE, __VA_ARGS__, comm)

#define IN_FORM(name, ...)                                                                       \
    do {                                                                                         \
        refill();                                                                                \
        if (form < WIDE) {                                                                       \
            WITH_LISTS(narrow, MPI_Neighbor_##name, MPI_Ineighbor_##name, INIT(Neighbor_##name), \
                       __VA_ARGS__);                                                             \
        } else {                                                                                 \
            WITH_LISTS(wide, LARGE(MPI_Neighbor_##name), LARGE(MPI_Ineighbor_##name),            \
                       LARGE_INIT(Neighbor_##name), __VA_ARGS__);                                \
        }                                                                                        \
        say("%s, " #name ", form %d: %08x", title, form, digest(output, sizeof output));         \
    } while (0)

static void exchange_in_form(const char *title, MPI_Comm comm, int form)
{
    MPI_Datatype types[DEGREE_MAX];
    for (int i = 0; i < DEGREE_MAX; i++) {
        types[i] = MPI_INT;
    }
    IN_FORM(allgather, input, COUNT, MPI_INT, output, COUNT, MPI_INT);
    IN_FORM(allgatherv, input, count_from(world_rank), MPI_INT, output, receive->counts,
            receive->places, MPI_INT);
    IN_FORM(alltoall, input, COUNT, MPI_INT, output, COUNT, MPI_INT);
    IN_FORM(alltoallv, input, send->counts, send->places, MPI_INT, output, receive->counts,
            receive->places, MPI_INT);
    IN_FORM(alltoallw, input, send->counts, out.byte_places, types, output, receive->counts,
            in.byte_places, types);
}

/* For a communicator whose neighbours are in `in` and `out`. A duplicate has the same topology. */
static void exchange_and_free(const char *title, MPI_Comm *comm)
{
    MPI_Comm copy;
    MUST(MPI_Comm_dup(*comm, &copy));
    MUST(MPI_Comm_free(comm));
    make_lists(&in);
    make_lists(&out);
    for (int form = 0; form < FORMS; form++) {
        exchange_in_form(title, copy, form);
    }
    MUST(MPI_Comm_free(&copy));
}

static void show_list(const char *title, const int *values, int count)
{
    for (int i = 0; i < count; i++) {
        say("%s[%d] is %d", title, i, values[i]);
    }
}

static void require_kind(MPI_Comm comm, int wanted)
{
    int kind;
    MUST(MPI_Topo_test(comm, &kind));
    CHECK(kind == wanted);
}

/* Only a side of three or more wraps around: on a shorter one, Open MPI 4's forms disagree. */
static void on_a_grid(void)
{
    int dims[2] = {0};
    MPI_Comm grid;
    MUST(MPI_Dims_create(world_size, 2, dims));
    MUST(MPI_Cart_create(MPI_COMM_WORLD, 2, dims, (int[]){dims[0] > 2, 0}, 0, &grid));
    in.degree = 4;
    MUST(MPI_Cart_shift(grid, 0, 1, &in.ranks[0], &in.ranks[1]));
    MUST(MPI_Cart_shift(grid, 1, 1, &in.ranks[2], &in.ranks[3]));
    out = in;
    exchange_and_free("grid", &grid);
}

/* A star around rank 0, without the last rank if there are several. */
static void on_a_graph(void)
{
    int nodes = world_size > 2 ? world_size - 1 : world_size;
    int index[RANKS_MAX], edges[2 * RANKS_MAX] = {0}, mapped;
    for (int node = 0; node < nodes; node++) {
        index[node] = nodes - 1 + node;
        edges[node] = nodes - 1 - node;
    }
    MPI_Comm graph;
    MUST(MPI_Graph_map(MPI_COMM_WORLD, nodes, index, edges, &mapped));
    CHECK(IS_PEER || mapped == (world_rank < nodes ? world_rank : MPI_UNDEFINED));
    MUST(MPI_Graph_create(MPI_COMM_WORLD, nodes, index, edges, 0, &graph));
    say("is in the graph: %d", graph != MPI_COMM_NULL);
    if (graph == MPI_COMM_NULL) {
        return;
    }
    require_kind(graph, MPI_GRAPH);
    int edge_count;
    memset(index, -1, sizeof index);
    memset(edges, -1, sizeof edges);
    MUST(MPI_Graphdims_get(graph, &nodes, &edge_count));
    MUST(MPI_Graph_get(graph, LENGTH(index), LENGTH(edges), index, edges));
    show_list("index", index, nodes);
    show_list("edges", edges, edge_count);
    MUST(MPI_Graph_neighbors_count(graph, world_rank, &in.degree));
    MUST(MPI_Graph_neighbors(graph, world_rank, DEGREE_MAX, in.ranks));
    show_list("neighbours", in.ranks, in.degree);
    out = in;
    exchange_and_free("graph", &graph);
}

/* Gives the sum of the weights of all this rank's edges. */
static int read_neighbors(MPI_Comm graph)
{
    int weighted, weights[2 * DEGREE_MAX] = {0}, sum = 0;
    require_kind(graph, MPI_DIST_GRAPH);
    MUST(MPI_Dist_graph_neighbors_count(graph, &in.degree, &out.degree, &weighted));
    say("%d sources, %d destinations, weighted %d", in.degree, out.degree, weighted);
    MUST(MPI_Dist_graph_neighbors(graph, in.degree, in.ranks, weights, out.degree, out.ranks,
                                  weights + DEGREE_MAX));
    for (int i = 0; weighted && i < LENGTH(weights); i++) {
        sum += weights[i];
    }
    return sum;
}

/* Each rank sends to every higher one, so the first has no sources and the last no destinations. */
static void on_an_adjacent_graph(void)
{
    int ranks[RANKS_MAX], weights[RANKS_MAX + 1] = {0};
    for (int i = 0; i < world_size; i++) {
        ranks[i] = world_size - 1 - i;
        weights[i] = ranks[i] + world_rank;
    }
    int higher = world_size - 1 - world_rank;
    MPI_Comm graph;
    MUST(MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, world_rank, ranks + higher + 1,
                                        weights + higher + 1, higher, ranks, weights, MPI_INFO_NULL,
                                        0, &graph));
    say("the weights add up to %d", read_neighbors(graph));
    show_list("sources", in.ranks, in.degree);
    show_list("destinations", out.ranks, out.degree);
    exchange_and_free("adjacent", &graph);
}

/* A ring, each of whose edges is named by a third rank. The order of several neighbours would be
 * the library's choice. */
static void on_a_distributed_graph(int weighted)
{
    int source = (world_rank + 1) % world_size;
    int destination = (world_rank + 2) % world_size;
    MPI_Comm graph;
    MUST(MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &source, (int[]){1}, &destination,
                               weighted ? &world_rank : MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &graph));
    say("the weights add up to %d", read_neighbors(graph));
    say("from %d, to %d", in.ranks[0], out.ranks[0]);
    exchange_and_free("ring", &graph);
}

int main(int argc, char **argv)
{
    compat_init(&argc, &argv);
    CHECK(world_size <= RANKS_MAX);
    self_checked("MPI_Graph_map, where Open MPI can map a rank that is left out");
    on_a_grid();
    on_a_graph();
    on_an_adjacent_graph();
    on_a_distributed_graph(0);
    on_a_distributed_graph(1);
    return MPI_Finalize();
}
