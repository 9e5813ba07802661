/* Turns the arguments of any neighbourhood collective into the edges of an exchange. Each edge gets
 * a view of its block, so the program's arrays are not needed after the call. */
#include "core/neighbor_collective.h"
#include "mpi/coll/collectives.h"

/* A grid of up to eight dimensions needs no malloc. */
#define EDGES_ON_STACK 32

RUCT_INLINE int64_t entry(const void *list, bool wide, int index)
{
    return ruct_blocks_entry(&(ruct_blocks){.wide = wide}, list, index);
}

static const void *offset_by(const void *address, uintptr_t offset)
{
    return (const void *)((uintptr_t)address + offset);
}

/* `type` is that of all blocks, or NULL if each has its own. */
RUCT_INLINE ruct_error check_listed_block(const ruct_buffer_args *args, ruct_type *type, int block,
                                          ruct_data *view)
{
    MPI_Count count = entry(args->counts, args->wide, block);
    uintptr_t offset;
    if (type != NULL) {
        offset = (uintptr_t)entry(args->displacements, args->wide, block) * (uintptr_t)type->extent;
    } else {
        /* Here displacements are always MPI_Aint, and programs leave empty blocks' types null. */
        offset = (uintptr_t)entry(args->displacements, true, block);
        type = &ruct_predefined_types[RUCT_TYPE_BYTE];
        RUCT_TRY(count != 0 ? ruct_check_type(args->names.type, args->types[block], &type)
                            : RUCT_OK);
    }
    const void *address = offset_by(args->buffer, args->buffer != MPI_IN_PLACE ? offset : 0);
    return ruct_check_buffer_arguments(args->names, address, count, type, view);
}

/* The blocks of one of a call's two buffers. */
typedef struct {
    const ruct_buffer_args *args;
    const ruct_neighbors *neighbors;
    bool paired; /* For the receives on a grid. */
} side;

/* These two add an edge at `*end` for each block that is to travel. */

static ruct_error add_listed_edges(side blocks, bool typed, ruct_edge **end)
{
    const ruct_buffer_args *args = blocks.args;
    ruct_type *type = NULL;
    RUCT_TRY(ruct_check_pointer(args->names.count, args->counts));
    RUCT_TRY(ruct_check_pointer(args->displacements_name, args->displacements));
    RUCT_TRY(typed ? ruct_check_pointer(args->names.type, (const void *)args->types)
                   : ruct_check_type(args->names.type, args->type, &type));
    ruct_edge *edge = *end;
    for (int i = 0; i < blocks.neighbors->count; i++) {
        int block = ruct_neighbor_block(i, blocks.paired);
        edge->peer = blocks.neighbors->ranks[block];
        if (edge->peer == RUCT_NO_NEIGHBOR) {
            continue;
        }
        ruct_error error = check_listed_block(args, type, block, &edge->data);
        if (RUCT_UNLIKELY(error != RUCT_OK)) {
            return ruct_fail(error, "for neighbour %d, %s", block, ruct_error_message());
        }
        edge += ruct_call_block_is_sent(edge->data.bytes);
    }
    *end = edge;
    return RUCT_OK;
}

RUCT_INLINE ruct_error add_equal_edges(side blocks, ruct_edge **end)
{
    const ruct_buffer_args *args = blocks.args;
    ruct_type *type;
    ruct_data first;
    RUCT_TRY(ruct_check_type(args->names.type, args->type, &type));
    RUCT_TRY(ruct_check_buffer_arguments(args->names, args->buffer, args->count, type, &first));
    if (!ruct_call_block_is_sent(first.bytes)) {
        return RUCT_OK;
    }
    uintptr_t stride =
        args->form == RUCT_BLOCKS_EQUAL ? (uintptr_t)args->count * (uintptr_t)type->extent : 0;
    ruct_edge *edge = *end;
    ruct_neighbors neighbors = *blocks.neighbors;
    for (int i = 0; i < neighbors.count; i++) {
        int block = ruct_neighbor_block(i, blocks.paired);
        edge->peer = neighbors.ranks[block];
        ruct_data_assign(&edge->data, &first);
        edge->data.base = (char *)offset_by(first.base, (uintptr_t)block * stride);
        edge += edge->peer != RUCT_NO_NEIGHBOR;
    }
    *end = edge;
    return RUCT_OK;
}

/* The arguments for a side with no neighbours are not looked at: programs pass null pointers. */
RUCT_INLINE ruct_error add_edges(ruct_coll_kind kind, side blocks, ruct_edge **end)
{
    if (blocks.neighbors->count == 0) {
        return RUCT_OK;
    }
    return blocks.args->form == RUCT_BLOCKS_LISTED
               ? add_listed_edges(blocks, kind == RUCT_COLL_NEIGHBOR_ALLTOALLW, end)
               : add_equal_edges(blocks, end);
}

/* For an exchange that has room for an edge for each neighbour. */
static ruct_error fill_exchange(ruct_coll_kind kind, const ruct_buffer_args *send,
                                const ruct_buffer_args *receive, ruct_comm *comm,
                                ruct_exchange *exchange)
{
    const ruct_neighborhood *all = &comm->topology->neighbors;
    ruct_edge *end = exchange->edges;
    RUCT_TRY(add_edges(kind, (side){receive, &all->sources, all->paired}, &end));
    exchange->receives = (int)(end - exchange->edges);
    RUCT_TRY(add_edges(kind, (side){send, &all->destinations, false}, &end));
    exchange->count = (int)(end - exchange->edges);
    exchange->team = &comm->team;
    exchange->kind = kind;
    return RUCT_OK;
}

static ruct_error run(ruct_coll_kind kind, const ruct_buffer_args *send,
                      const ruct_buffer_args *receive, ruct_comm *comm, size_t edges)
{
    ruct_edge on_stack[EDGES_ON_STACK];
    ruct_edge *allocated = edges > EDGES_ON_STACK ? malloc(edges * sizeof *allocated) : NULL;
    ruct_exchange exchange;
    exchange.edges = edges > EDGES_ON_STACK ? allocated : on_stack;
    if (exchange.edges == NULL) {
        return ruct_fail_no_memory("a neighbourhood collective");
    }
    ruct_error error = fill_exchange(kind, send, receive, comm, &exchange);
    error = error == RUCT_OK ? ruct_neighbor_run(comm, &exchange) : error;
    free(allocated);
    return error;
}

ruct_error ruct_launch_neighbor(ruct_coll_kind kind, const ruct_buffer_args *send,
                                const ruct_buffer_args *receive, MPI_Comm handle, ruct_mode mode)
{
    ruct_comm *comm;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    if (comm->topology == NULL) {
        return ruct_fail(RUCT_ERR_TOPOLOGY, "comm has no topology");
    }
    const ruct_neighborhood *neighbors = &comm->topology->neighbors;
    size_t edges = (size_t)neighbors->sources.count + (size_t)neighbors->destinations.count;
    if (mode.kind == RUCT_MODE_BLOCKING) {
        return run(kind, send, receive, comm, edges);
    }
    RUCT_TRY(ruct_check_pointer("request", mode.request));
    ruct_request *request;
    ruct_exchange *exchange;
    RUCT_TRY(ruct_neighbor_create_request(comm, edges, &request, &exchange));
    ruct_error error = fill_exchange(kind, send, receive, comm, exchange);
    if (error != RUCT_OK) {
        ruct_request_free(request);
        return error;
    }
    RUCT_TRY(ruct_neighbor_launch(request, mode.kind == RUCT_MODE_PERSISTENT));
    *mode.request = ruct_request_handle(request);
    return RUCT_OK;
}
