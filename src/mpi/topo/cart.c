/* Cartesian topologies. */
#include "core/dims.h"
#include "mpi/topo/topo.h"

#include <stdlib.h>

static ruct_error check_array(const char *name, int ndims, const int *array)
{
    if (ndims < 0) {
        return ruct_fail(RUCT_ERR_DIMS, "ndims is %d, which is negative", ndims);
    }
    return ndims > 0 ? ruct_check_pointer(name, array) : RUCT_OK;
}

static ruct_error dims_create(int nnodes, int ndims, int *dims)
{
    RUCT_TRY(check_array("dims", ndims, dims));
    if (nnodes < 1) {
        return ruct_fail(RUCT_ERR_DIMS, "nnodes is %d, which is not positive", nnodes);
    }
    int rest = nnodes;
    int open = 0;
    for (int i = 0; i < ndims; i++) {
        if (dims[i] == 0) {
            open++;
        } else if (dims[i] < 0) {
            return ruct_fail(RUCT_ERR_DIMS, "dims[%d] is %d, which is negative", i, dims[i]);
        } else if (rest % dims[i] != 0) {
            return ruct_fail(RUCT_ERR_DIMS,
                             "nnodes is %d, which is no multiple of the product of the given dims",
                             nnodes);
        } else {
            rest /= dims[i];
        }
    }
    if (open == 0) {
        return rest == 1 ? RUCT_OK
                         : ruct_fail(RUCT_ERR_DIMS,
                                     "nnodes is %d, but the product of dims is %d and none is 0",
                                     nnodes, nnodes / rest);
    }
    int factors[RUCT_FACTORS_MAX];
    ruct_dims_balance(rest, RUCT_MIN(open, RUCT_FACTORS_MAX), factors);
    for (int i = 0, next = 0; i < ndims; i++) {
        if (dims[i] == 0) {
            dims[i] = next < RUCT_FACTORS_MAX ? factors[next++] : 1;
        }
    }
    return RUCT_OK;
}

int PMPI_Dims_create(int nnodes, int ndims, int dims[])
{
    return RUCT_CALL(MPI_COMM_NULL, dims_create(nnodes, ndims, dims));
}

/* Checks that the grid fits in the communicator, and says whether this rank is on it. */
static ruct_error check_grid(const ruct_comm *comm, int ndims, const int *dims, const int *periods,
                             bool *is_member)
{
    RUCT_TRY(check_array("dims", ndims, dims));
    RUCT_TRY(check_array("periods", ndims, periods));
    int64_t size = 1;
    for (int i = 0; i < ndims; i++) {
        if (dims[i] < 1) {
            return ruct_fail(RUCT_ERR_DIMS, "dims[%d] is %d, which is not positive", i, dims[i]);
        }
        size *= dims[i];
        if (size > comm->team.size) {
            return ruct_fail(RUCT_ERR_ARG,
                             "dims ask for at least %lld ranks, but the communicator has %d",
                             (long long)size, comm->team.size);
        }
    }
    *is_member = comm->team.rank < size;
    return RUCT_OK;
}

static ruct_error map(MPI_Comm handle, int ndims, const int *dims, const int *periods, int *newrank)
{
    ruct_comm *comm;
    bool is_member;
    RUCT_TRY(ruct_check_topology_parent(handle, &comm));
    RUCT_TRY(check_grid(comm, ndims, dims, periods, &is_member));
    return ruct_output_int("newrank", newrank, is_member ? comm->team.rank : MPI_UNDEFINED);
}

int PMPI_Cart_map(MPI_Comm comm, int ndims, const int dims[], const int periods[], int *newrank)
{
    return RUCT_CALL(comm, map(comm, ndims, dims, periods, newrank));
}

/* Takes ownership of `cart`, even if it fails. */
static ruct_error create_with_cart(ruct_comm *parent, int color, ruct_cart *cart, MPI_Comm *result)
{
    ruct_comm *made;
    ruct_error error = ruct_comm_split(parent, color, 0, &made);
    if (made != NULL) {
        error = ruct_topology_of_cart(cart, made->team.rank, &made->topology);
    } else {
        free(cart);
    }
    return ruct_output_topology_comm(error, made, result);
}

static ruct_error create(MPI_Comm comm_old, int ndims, const int *dims, const int *periods,
                         MPI_Comm *comm_cart)
{
    ruct_comm *parent;
    bool is_member;
    RUCT_TRY(ruct_check_topology_parent(comm_old, &parent));
    RUCT_REQUIRE_POINTER(comm_cart);
    *comm_cart = MPI_COMM_NULL;
    RUCT_TRY(check_grid(parent, ndims, dims, periods, &is_member));
    ruct_cart *cart;
    RUCT_TRY(ruct_cart_create(ndims, &cart));
    for (int i = 0; i < ndims; i++) {
        cart->dims[i] = (ruct_cart_dim){dims[i], periods[i] != 0};
    }
    return create_with_cart(parent, is_member ? 0 : RUCT_NO_COLOR, cart, comm_cart);
}

int PMPI_Cart_create(MPI_Comm comm_old, int ndims, const int dims[], const int periods[],
                     int reorder, MPI_Comm *comm_cart)
{
    (void)reorder;
    return RUCT_CALL(comm_old, create(comm_old, ndims, dims, periods, comm_cart));
}

static ruct_error check_cart(MPI_Comm handle, ruct_comm **comm)
{
    return ruct_check_topology(handle, RUCT_TOPOLOGY_CART, comm);
}

static ruct_error sub(MPI_Comm handle, const int *remain_dims, MPI_Comm *newcomm)
{
    ruct_comm *parent;
    RUCT_TRY(check_cart(handle, &parent));
    const ruct_cart *whole = parent->topology->cart;
    RUCT_TRY(check_array("remain_dims", whole->ndims, remain_dims));
    RUCT_REQUIRE_POINTER(newcomm);
    ruct_cart *cart;
    RUCT_TRY(ruct_cart_copy(whole, remain_dims, &cart));
    return create_with_cart(parent, ruct_cart_subgrid(whole, remain_dims, parent->team.rank), cart,
                            newcomm);
}

int PMPI_Cart_sub(MPI_Comm comm, const int remain_dims[], MPI_Comm *newcomm)
{
    return RUCT_CALL(comm, sub(comm, remain_dims, newcomm));
}

static ruct_error cartdim_get(MPI_Comm handle, int *ndims)
{
    ruct_comm *comm;
    RUCT_TRY(check_cart(handle, &comm));
    return ruct_output_int("ndims", ndims, comm->topology->cart->ndims);
}

int PMPI_Cartdim_get(MPI_Comm comm, int *ndims)
{
    return RUCT_CALL(comm, cartdim_get(comm, ndims));
}

static ruct_error check_capacity(const char *name, const int *array, int maxdims,
                                 const ruct_cart *cart)
{
    if (maxdims < cart->ndims) {
        return ruct_fail(RUCT_ERR_ARG, "maxdims is %d, but the topology has %d dimensions", maxdims,
                         cart->ndims);
    }
    return check_array(name, cart->ndims, array);
}

static ruct_error get(MPI_Comm handle, int maxdims, int *dims, int *periods, int *coords)
{
    ruct_comm *comm;
    RUCT_TRY(check_cart(handle, &comm));
    const ruct_cart *cart = comm->topology->cart;
    RUCT_TRY(check_capacity("dims", dims, maxdims, cart));
    RUCT_TRY(check_capacity("periods", periods, maxdims, cart));
    RUCT_TRY(check_capacity("coords", coords, maxdims, cart));
    for (int i = 0; i < cart->ndims; i++) {
        dims[i] = cart->dims[i].length;
        periods[i] = cart->dims[i].periodic;
    }
    ruct_cart_coordinates(cart, comm->team.rank, coords);
    return RUCT_OK;
}

int PMPI_Cart_get(MPI_Comm comm, int maxdims, int dims[], int periods[], int coords[])
{
    return RUCT_CALL(comm, get(comm, maxdims, dims, periods, coords));
}

static ruct_error coords_of(MPI_Comm handle, int rank, int maxdims, int *coords)
{
    ruct_comm *comm;
    RUCT_TRY(check_cart(handle, &comm));
    if (rank < 0 || rank >= comm->team.size) {
        return ruct_fail(RUCT_ERR_RANK, "rank is %d, but the communicator's size is %d", rank,
                         comm->team.size);
    }
    RUCT_TRY(check_capacity("coords", coords, maxdims, comm->topology->cart));
    ruct_cart_coordinates(comm->topology->cart, rank, coords);
    return RUCT_OK;
}

int PMPI_Cart_coords(MPI_Comm comm, int rank, int maxdims, int coords[])
{
    return RUCT_CALL(comm, coords_of(comm, rank, maxdims, coords));
}

static ruct_error rank_of(MPI_Comm handle, const int *coords, int *result)
{
    ruct_comm *comm;
    RUCT_TRY(check_cart(handle, &comm));
    const ruct_cart *cart = comm->topology->cart;
    RUCT_TRY(check_array("coords", cart->ndims, coords));
    int rank = 0;
    for (int i = 0; i < cart->ndims; i++) {
        int coordinate = ruct_cart_wrap(cart->dims[i], coords[i]);
        if (coordinate == RUCT_CART_OUTSIDE) {
            return ruct_fail(RUCT_ERR_ARG,
                             "coords[%d] is %d, but that dimension has size %d and is not periodic",
                             i, coords[i], cart->dims[i].length);
        }
        rank = rank * cart->dims[i].length + coordinate;
    }
    return ruct_output_int("rank", result, rank);
}

int PMPI_Cart_rank(MPI_Comm comm, const int coords[], int *rank)
{
    return RUCT_CALL(comm, rank_of(comm, coords, rank));
}

static int neighbour(const ruct_comm *comm, int direction, int64_t distance)
{
    int rank = ruct_cart_shift(comm->topology->cart, comm->team.rank, direction, distance);
    return rank != RUCT_CART_OUTSIDE ? rank : MPI_PROC_NULL;
}

static ruct_error shift(MPI_Comm handle, int direction, int disp, int *rank_source, int *rank_dest)
{
    ruct_comm *comm;
    RUCT_TRY(check_cart(handle, &comm));
    if (direction < 0 || direction >= comm->topology->cart->ndims) {
        return ruct_fail(RUCT_ERR_DIMS, "direction is %d, but the topology has %d dimensions",
                         direction, comm->topology->cart->ndims);
    }
    RUCT_TRY(
        ruct_output_int("rank_source", rank_source, neighbour(comm, direction, -(int64_t)disp)));
    return ruct_output_int("rank_dest", rank_dest, neighbour(comm, direction, disp));
}

int PMPI_Cart_shift(MPI_Comm comm, int direction, int disp, int *rank_source, int *rank_dest)
{
    return RUCT_CALL(comm, shift(comm, direction, disp, rank_source, rank_dest));
}
