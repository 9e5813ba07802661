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

/* `type` is that of all blocks, or NULL if each has its own. */
RUCT_INLINE ruct_error check_block(const ruct_buffer_args *args, ruct_type *type, int block,
                                   ruct_data *view)
{
    bool listed = args->form == RUCT_BLOCKS_LISTED;
    MPI_Count count = listed ? entry(args->counts, args->wide, block) : args->count;
    uintptr_t offset;
    if (type == NULL) {
        /* Here displacements are always MPI_Aint, and programs leave empty blocks' types null. */
        offset = (uintptr_t)entry(args->displacements, true, block);
        type = &ruct_predefined_types[RUCT_TYPE_BYTE];
        RUCT_TRY(count != 0 ? ruct_check_type(args->names.type, args->types[block], &type)
                            : RUCT_OK);
    } else {
        uintptr_t items = listed ? (uintptr_t)entry(args->displacements, args->wide, block)
                          : args->form == RUCT_BLOCKS_EQUAL ? (uintptr_t)block * (uintptr_t)count
                                                            : 0;
        offset = items * (uintptr_t)type->extent;
    }
    /* With MPI_BOTTOM, a listed block's displacement is its address. */
    uintptr_t early = listed && args->buffer == MPI_BOTTOM ? offset : 0;
    const void *buffer = (const void *)((uintptr_t)args->buffer + early);
    RUCT_TRY(ruct_check_buffer_arguments(args->names, buffer, count, type, view));
    view->base = (char *)((uintptr_t)view->base + offset - early);
    return RUCT_OK;
}

static ruct_error check_lists(const ruct_buffer_args *args, bool typed)
{
    RUCT_TRY(ruct_check_pointer(args->names.count, args->counts));
    RUCT_TRY(ruct_check_pointer(args->displacements_name, args->displacements));
    return typed ? ruct_check_pointer(args->names.type, (const void *)args->types) : RUCT_OK;
}

RUCT_COLD static ruct_error fail_for_neighbor(ruct_error error, int block)
{
    return ruct_fail(error, "for neighbour %d, %s", block, ruct_error_message());
}

/* The arguments for a side with no neighbours are not looked at: programs pass null pointers. */
RUCT_INLINE ruct_error add_edges(const ruct_buffer_args *args, const ruct_neighborhood *neighbors,
                                 bool receives, ruct_exchange *exchange)
{
    const ruct_neighbors *list = receives ? &neighbors->sources : &neighbors->destinations;
    if (list->count == 0) {
        return RUCT_OK;
    }
    bool typed = exchange->kind == RUCT_COLL_NEIGHBOR_ALLTOALLW;
    bool listed = args->form == RUCT_BLOCKS_LISTED;
    ruct_type *type = NULL;
    RUCT_TRY(listed ? check_lists(args, typed) : RUCT_OK);
    RUCT_TRY(typed ? RUCT_OK : ruct_check_type(args->names.type, args->type, &type));
    ruct_edge *edge = &exchange->edges[exchange->count];
    for (int i = 0; i < list->count; i++) {
        int block = receives ? ruct_neighborhood_received_block(neighbors, i) : i;
        edge->peer = list->ranks[block];
        if (edge->peer == RUCT_NO_NEIGHBOR) {
            continue;
        }
        ruct_error error = check_block(args, type, block, &edge->data);
        if (RUCT_UNLIKELY(error != RUCT_OK)) {
            return listed ? fail_for_neighbor(error, block) : error;
        }
        edge += ruct_call_block_is_sent(edge->data.bytes);
    }
    exchange->count = (int)(edge - exchange->edges);
    return RUCT_OK;
}

/* For an exchange that has room for an edge for each neighbour. */
static ruct_error describe(ruct_coll_kind kind, const ruct_buffer_args *send,
                           const ruct_buffer_args *receive, ruct_comm *comm,
                           ruct_exchange *exchange)
{
    exchange->team = &comm->team;
    exchange->kind = kind;
    exchange->count = 0;
    RUCT_TRY(add_edges(receive, &comm->topology->neighbors, true, exchange));
    exchange->receives = exchange->count;
    return add_edges(send, &comm->topology->neighbors, false, exchange);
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
    ruct_error error = describe(kind, send, receive, comm, &exchange);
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
    ruct_error error = describe(kind, send, receive, comm, exchange);
    if (error != RUCT_OK) {
        ruct_request_free(request);
        return error;
    }
    RUCT_TRY(ruct_neighbor_launch(request, mode.kind == RUCT_MODE_PERSISTENT));
    *mode.request = ruct_request_handle(request);
    return RUCT_OK;
}
