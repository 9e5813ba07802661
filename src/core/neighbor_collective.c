#include "core/neighbor_collective.h"

#include "gpu/marks.h"
#include "gpu/memory.h"
#include "progress/progress.h"

typedef struct {
    ruct_request request;
    bool holding;
    ruct_subsequence subsequence; /* Of a persistent one. */
    ruct_exchange exchange;
    ruct_edge edges[];
} operation;

/* A view needs its type only if that is its layout. */
static void hold_types(const ruct_exchange *exchange)
{
    for (int i = 0; i < exchange->count; i++) {
        if (exchange->edges[i].data.layout != NULL) {
            ruct_type_retain((ruct_type *)exchange->edges[i].data.layout);
        }
    }
}

static void release_types(const ruct_exchange *exchange)
{
    for (int i = 0; i < exchange->count; i++) {
        if (exchange->edges[i].data.layout != NULL) {
            ruct_type_release((ruct_type *)exchange->edges[i].data.layout);
        }
    }
}

/* Blocks of one type lie in one buffer, so the driver is asked about only one of them. */
static ruct_error classify_side(ruct_edge *edges, int count, bool one_buffer)
{
    const ruct_data *known = NULL;
    for (int i = 0; i < count; i++) {
        ruct_data *data = &edges[i].data;
        data->memory = known != NULL && data->bytes > 0 ? known->memory : NULL;
        if (known == NULL && data->bytes > 0) {
            RUCT_TRY(ruct_gpu_locate(data));
            known = one_buffer ? data : NULL;
        }
    }
    return RUCT_OK;
}

/* Finds the blocks that lie on a device, and marks the program's work on them. */
static ruct_error classify(ruct_exchange *exchange)
{
    exchange->kernels = NULL;
    if (RUCT_LIKELY(!ruct_gpu_may_be_loaded())) {
        return RUCT_OK;
    }
    bool one_buffer = exchange->kind != RUCT_COLL_NEIGHBOR_ALLTOALLW;
    RUCT_TRY(classify_side(exchange->edges, exchange->receives, one_buffer));
    RUCT_TRY(classify_side(exchange->edges + exchange->receives,
                           exchange->count - exchange->receives, one_buffer));
    for (int i = 0; i < exchange->count; i++) {
        ruct_gpu_mark_default_stream(exchange->edges[i].data.memory, &exchange->kernels);
    }
    return RUCT_OK;
}

ruct_error ruct_neighbor_run(ruct_comm *comm, ruct_exchange *exchange)
{
    RUCT_TRY(classify(exchange));
    ruct_comm_retain(comm);
    hold_types(exchange);
    ruct_error error = ruct_exchange_run(exchange);
    release_types(exchange);
    ruct_comm_release(comm);
    RUCT_TRY(error);
    ruct_progress_poll_if_due();
    return RUCT_OK;
}

static void on_end(ruct_exchange *exchange)
{
    ruct_request_end(&RUCT_CONTAINER(exchange, operation, exchange)->request, exchange->error);
}

static ruct_error start(ruct_request *request)
{
    ruct_exchange *exchange = &((operation *)request)->exchange;
    RUCT_TRY(classify(exchange));
    if (!request->persistent) {
        ruct_exchange_prepare(exchange, on_end);
    }
    ruct_exchange_start(exchange);
    return RUCT_OK;
}

static void destroy(ruct_request *request)
{
    operation *op = (operation *)request;
    if (op->holding) {
        release_types(&op->exchange);
    }
    if (request->persistent) {
        ruct_subsequence_release(&op->subsequence);
    }
}

static void describe(const ruct_request *request, ruct_wait_reason *wait_reason)
{
    ruct_wait_reason_add(wait_reason, " on ");
    ruct_exchange_describe(&((const operation *)request)->exchange, wait_reason);
}

static const ruct_request_kind kind = {.start = start, .destroy = destroy, .describe = describe};

ruct_error ruct_neighbor_create_request(ruct_comm *comm, size_t edges, ruct_request **request,
                                        ruct_exchange **exchange)
{
    RUCT_TRY(
        ruct_request_create(&kind, sizeof(operation) + edges * sizeof(ruct_edge), comm, request));
    operation *op = (operation *)*request;
    op->holding = false;
    op->exchange.edges = op->edges;
    *exchange = &op->exchange;
    return RUCT_OK;
}

ruct_error ruct_neighbor_launch(ruct_request *request, bool persistent)
{
    operation *op = (operation *)request;
    hold_types(&op->exchange);
    op->holding = true;
    if (!persistent) {
        return ruct_request_launch(request);
    }
    ruct_error error = ruct_exchange_prepare_persistent(&op->exchange, &op->subsequence, on_end);
    request->persistent = error == RUCT_OK;
    if (error != RUCT_OK) {
        ruct_request_free(request);
    }
    return error;
}
