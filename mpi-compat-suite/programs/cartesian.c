/* Cartesian topologies. */
#include "compat.h"

enum {
    AXES = 3
};

static void show_dims(int nodes, int x, int y, int z)
{
    int dims[AXES] = {x, y, z};
    MUST(MPI_Dims_create(nodes, AXES, dims));
    say("%d nodes: %d x %d x %d", nodes, dims[0], dims[1], dims[2]);
}

static void show_axis(MPI_Comm comm, int axis, int length, int periodic, int *coords)
{
    const int distances[] = {0, 1, -1, 2, 11};
    for (int i = 0; i < LENGTH(distances); i++) {
        int source, destination;
        MUST(MPI_Cart_shift(comm, axis, distances[i], &source, &destination));
        say("  axis %d by %d: from %d to %d", axis, distances[i], portable_rank(source),
            portable_rank(destination));
    }
    int own = coords[axis], rank;
    coords[axis] = periodic ? own - 3 * length - 1 : length - 1;
    MUST(MPI_Cart_rank(comm, coords, &rank));
    say("  axis %d has length %d, periodic %d; here %d; rank %d is at %d", axis, length, !!periodic,
        own, rank, coords[axis]);
    coords[axis] = own;
}

static void show_and_free(const char *what, MPI_Comm *comm)
{
    if (*comm == MPI_COMM_NULL) {
        say("%s: left out", what);
        return;
    }
    int kind, count, rank, size, dims[AXES], periods[AXES], coords[AXES], again[AXES];
    int members = 1 << world_rank;
    MUST(MPI_Topo_test(*comm, &kind));
    CHECK(kind == MPI_CART);
    MUST(MPI_Cartdim_get(*comm, &count));
    MUST(MPI_Comm_rank(*comm, &rank));
    MUST(MPI_Comm_size(*comm, &size));
    MUST(MPI_Allreduce(MPI_IN_PLACE, &members, 1, MPI_INT, MPI_BOR, *comm));
    say("%s: rank %d of %d, members %x, %d axes", what, rank, size, members, count);

    MUST(MPI_Cart_get(*comm, AXES, dims, periods, coords));
    MUST(MPI_Cart_coords(*comm, rank, AXES, again));
    for (int axis = 0; axis < count; axis++) {
        CHECK(again[axis] == coords[axis]);
        show_axis(*comm, axis, dims[axis], periods[axis], coords);
    }
    MUST(MPI_Comm_free(comm));
}

static void show_grid_of(int nodes)
{
    int dims[AXES] = {0}, periods[AXES] = {1, 0, 1}, rank;
    MPI_Comm grid, other;
    MUST(MPI_Dims_create(nodes, AXES, dims));
    MUST(MPI_Cart_map(MPI_COMM_WORLD, AXES, dims, periods, &rank));
    CHECK(IS_PEER || rank == (world_rank < nodes ? world_rank : MPI_UNDEFINED));
    MUST(MPI_Cart_create(MPI_COMM_WORLD, AXES, dims, periods, 0, &grid));
    if (grid != MPI_COMM_NULL) {
        for (int kept = 1; kept < 1 << AXES; kept++) {
            MUST(MPI_Cart_sub(grid, (int[]){kept & 1, kept >> 1 & 1, kept >> 2}, &other));
            show_and_free("sub-grid", &other);
        }
        MUST(MPI_Comm_dup(grid, &other));
        show_and_free("duplicate", &other);

        int kind;
        MUST(MPI_Comm_split(grid, 0, 0, &other));
        MUST(MPI_Topo_test(other, &kind));
        say("a split has a topology: %d", kind != MPI_UNDEFINED);
        MUST(MPI_Comm_free(&other));
    }
    show_and_free("grid", &grid);
}

/* A grid of no dimensions is one point. */
static void check_points(void)
{
    MPI_Comm line, point;
    int count, size;
    MUST(MPI_Cart_create(MPI_COMM_WORLD, 1, &world_size, (int[]){0}, 0, &line));
    MUST(MPI_Cart_sub(line, (int[]){0}, &point));
    MUST(MPI_Cartdim_get(point, &count));
    MUST(MPI_Comm_size(point, &size));
    say("no axis kept: size %d, %d axes", size, count);
    MUST(MPI_Comm_free(&point));
    MUST(MPI_Comm_free(&line));

    MUST(MPI_Cart_create(MPI_COMM_WORLD, 0, NULL, NULL, 0, &point));
    show_and_free("point", &point);
}

int main(int argc, char **argv)
{
    compat_init(&argc, &argv);
    show_dims(1, 0, 0, 0);
    show_dims(7, 0, 0, 0);
    show_dims(24, 0, 0, 0);
    show_dims(24, 0, 2, 0);
    show_dims(24, 2, 3, 4);
    show_dims(1000, 0, 0, 0);

    int dims[2] = {0};
    MUST(MPI_Dims_create(72, 2, dims));
    CHECK(IS_PEER || (dims[0] == 9 && dims[1] == 8));
    self_checked("that MPI_Dims_create finds 9 x 8, where Open MPI gives 12 x 6");

    self_checked("MPI_Cart_map, where Open MPI can map a rank that is left out");
    show_grid_of(world_size);
    show_grid_of((3 * world_size + 1) / 4);
    check_points();
    MUST(MPI_Finalize());
    return 0;
}
