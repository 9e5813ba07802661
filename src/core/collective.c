#include "core/collective.h"

#include "coll/engine/persistent.h"
#include "gpu/marks.h"
#include "gpu/memory.h"
#include "progress/stall.h"

typedef struct {
    ruct_request request;
    ruct_operands operands;
    ruct_op_use use;
    bool holding;
    ruct_team own_team; /* Of a persistent one. */
    ruct_task task;
    alignas(int64_t) char lists[]; /* Copies of the program's counts and displacements. */
} collective;

ruct_error ruct_collective_run_fast(ruct_comm *comm, const char *input, char *output, size_t bytes,
                                    const ruct_reduction *reduction, ruct_type_id type)
{
    ruct_fast_path_call call = {&comm->team, input, output, bytes, reduction, type};
    size_t published;
    if (RUCT_UNLIKELY(!ruct_fast_path_run(call, &published))) {
        /* Only a wait releases the lock, which lets another thread free the communicator. */
        ruct_comm_retain(comm);
        ruct_error error = ruct_fast_path_resume(call, published);
        ruct_comm_release(comm);
        RUCT_TRY(error);
    }
    ruct_progress_poll_if_due();
    return RUCT_OK;
}

static ruct_gpu_mark *mark_kernels(const ruct_call *call, const ruct_block_kind *kinds,
                                   size_t kind_count)
{
    ruct_gpu_mark *mark = NULL;
    ruct_gpu_mark_default_stream(call->send.memory, &mark);
    ruct_gpu_mark_default_stream(call->receive.memory, &mark);
    if (ruct_call_has_blocks(call)) {
        ruct_gpu_mark_default_stream(call->send_blocks.kind.memory, &mark);
        ruct_gpu_mark_default_stream(call->receive_blocks.kind.memory, &mark);
    }
    for (size_t i = 0; i < kind_count; i++) {
        ruct_gpu_mark_default_stream(kinds[i].memory, &mark);
    }
    return mark;
}

static void describe_kernels(const void *subject, ruct_wait_reason *wait_reason)
{
    (void)subject;
    ruct_stall_prospect.is_local = true;
    ruct_wait_reason_add(wait_reason, RUCT_WAITS_FOR_KERNELS);
}

void ruct_collective_await_kernels(const ruct_call *call, const ruct_block_kind *kinds,
                                   size_t kind_count)
{
    ruct_gpu_mark *mark = mark_kernels(call, kinds, kind_count);
    for (ruct_wait wait = ruct_wait_begin_for(RUCT_WAIT_FOR_MESSAGE, describe_kernels, NULL);
         !ruct_coll_is_past(call->team, &mark);) {
        ruct_wait_turn(&wait);
    }
}

static void on_end(ruct_task *task)
{
    ruct_request_end(&RUCT_CONTAINER(task, collective, task)->request, task->error);
}

static ruct_error classify(ruct_data *data)
{
    data->memory = NULL;
    return data->bytes > 0 ? ruct_gpu_locate(data) : RUCT_OK;
}

static ruct_error classify_blocks(ruct_blocks *blocks)
{
    if (blocks->form != RUCT_BLOCKS_LISTED || blocks->displacements == NULL) {
        return RUCT_OK;
    }
    for (int i = 0; i < blocks->count; i++) {
        ruct_data view = ruct_blocks_view(blocks, i);
        RUCT_TRY(classify(&view));
        if (blocks->kinds != NULL) {
            blocks->kinds[i].memory = view.memory;
        } else if (view.bytes > 0) { /* Blocks of one type lie in one buffer. */
            blocks->kind.memory = view.memory;
            break;
        }
    }
    return RUCT_OK;
}

/* Since the last start, an address may have passed to another kind of memory. */
static ruct_error classify_again(ruct_call *call)
{
    if (RUCT_LIKELY(!ruct_gpu_may_be_loaded())) {
        return RUCT_OK;
    }
    RUCT_TRY(classify(&call->send));
    RUCT_TRY(classify(&call->receive));
    if (!ruct_call_has_blocks(call)) {
        return RUCT_OK;
    }
    RUCT_TRY(classify_blocks(&call->send_blocks));
    return classify_blocks(&call->receive_blocks);
}

static ruct_error start(ruct_request *request)
{
    ruct_task *task = &((collective *)request)->task;
    if (request->persistent) {
        RUCT_TRY(classify_again(&task->call));
    }
    const ruct_operands *operands = &((collective *)request)->operands;
    ruct_coll_start_after(task,
                          RUCT_UNLIKELY(ruct_gpu_is_in_use)
                              ? mark_kernels(&task->call, operands->kinds, operands->kind_count)
                              : NULL);
    if (task->error == RUCT_PENDING) {
        task->on_end = on_end;
    } else {
        on_end(task);
    }
    return RUCT_OK;
}

static void destroy(ruct_request *request)
{
    collective *c = (collective *)request;
    if (request->persistent) {
        ruct_persistent_team_destroy(&c->own_team);
    }
    if (c->holding) {
        ruct_operands_release(&c->operands, &c->use);
    }
}

static void describe(const ruct_request *request, ruct_wait_reason *wait_reason)
{
    ruct_wait_reason_add(wait_reason, " on ");
    const ruct_task *task = &((const collective *)request)->task;
    ruct_task_describe(task, wait_reason);
    if (task->kernels != NULL) {
        ruct_stall_prospect.is_local = true;
        ruct_wait_reason_add(wait_reason, "," RUCT_WAITS_FOR_KERNELS);
    }
}

static const ruct_request_kind kind = {.start = start, .destroy = destroy, .describe = describe};

static ruct_error create(const ruct_call *call, const ruct_operands *operands,
                         ruct_request **request)
{
    bool has_blocks = ruct_call_has_blocks(call);
    size_t send_lists = has_blocks ? ruct_blocks_lists_size(&call->send_blocks) : 0;
    size_t lists = has_blocks ? send_lists + ruct_blocks_lists_size(&call->receive_blocks) : 0;
    ruct_error error =
        ruct_request_create(&kind, sizeof(collective) + lists, operands->comm, request);
    if (error != RUCT_OK) {
        free(operands->kinds);
        return error;
    }
    collective *c = (collective *)*request;
    c->task.call = *call;
    if (lists > 0) {
        ruct_blocks_copy_lists(&c->task.call.send_blocks, c->lists);
        ruct_blocks_copy_lists(&c->task.call.receive_blocks, c->lists + send_lists);
    }
    c->operands = *operands;
    error = ruct_operands_hold(operands, &c->use, &c->task.call);
    c->holding = error == RUCT_OK;
    if (error != RUCT_OK) {
        ruct_request_free(*request);
    }
    return error;
}

ruct_error ruct_collective_start(const ruct_call *call, ruct_operands operands,
                                 ruct_request **request)
{
    RUCT_TRY(create(call, &operands, request));
    return ruct_request_launch(*request);
}

ruct_error ruct_collective_init_persistent(const ruct_call *call, ruct_operands operands,
                                           ruct_request **request)
{
    RUCT_TRY(create(call, &operands, request));
    collective *c = (collective *)*request;
    ruct_error error = ruct_persistent_team_create(&c->task.call, &c->own_team);
    if (error != RUCT_OK) {
        ruct_request_free(*request);
        return error;
    }
    c->task.call.team = &c->own_team;
    c->request.persistent = true;
    return RUCT_OK;
}
