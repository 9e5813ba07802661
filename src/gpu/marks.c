#include "gpu/marks.h"

#include "base/settings.h"
#include "gpu/context.h"
#include "progress/progress.h"

#include <stdlib.h>

/* One for several contexts is a list. */
struct ruct_gpu_mark {
    ruct_gpu_mark *next;
    ruct_gpu_context *context;
    ruct_gpu_timeline *timeline;
    ruct_cu_event event;
    uint64_t number;
};

static uint64_t turn; /* Of the wait loop; 0 while the poller has not been added. */
static uint64_t awaited_in;

static void count_turn(void)
{
    turn++;
}

/* No descriptor tells of an event. An owner may poll before the turn is counted, or after. */
static bool may_sleep(void)
{
    return awaited_in == 0 || turn - awaited_in > 1;
}

static const ruct_poller poller = {.poll = count_turn, .arm = may_sleep, .fd = -1};

static void recycle_first(ruct_gpu_mark **mark)
{
    ruct_gpu_mark *first = *mark;
    *mark = first->next;
    first->next = first->timeline->unused;
    first->timeline->unused = first;
}

static ruct_error create(ruct_gpu_context *context, ruct_gpu_timeline *timeline)
{
    ruct_gpu_mark *made = malloc(sizeof *made);
    if (made == NULL) {
        return ruct_fail_no_memory("a CUDA event");
    }
    *made = (ruct_gpu_mark){.context = context, .timeline = timeline};
    ruct_error error = RUCT_CUDA(cuEventCreate, &made->event, RUCT_CU_EVENT_DISABLE_TIMING);
    if (error != RUCT_OK) {
        free(made);
        return error;
    }
    timeline->unused = made;
    if (turn == 0) {
        turn = 1;
        ruct_progress_add(&poller);
    }
    return RUCT_OK;
}

static ruct_error add(ruct_gpu_context *context, ruct_gpu_timeline *timeline, ruct_cu_stream stream,
                      ruct_gpu_mark **mark)
{
    if (timeline->unused == NULL) {
        RUCT_TRY(create(context, timeline));
    }
    ruct_gpu_mark *added = timeline->unused;
    RUCT_TRY(RUCT_CUDA(cuEventRecord, added->event, stream));
    timeline->unused = added->next;
    added->number = ++timeline->made;
    added->next = *mark;
    *mark = added;
    return RUCT_OK;
}

/* Programs ought to synchronise before they call MPI, but many rely on this. An event of the legacy
 * stream is sure to wait for the blocking streams too. */
void ruct_gpu_mark_default_stream(const ruct_memory *memory, ruct_gpu_mark **mark)
{
    if (memory == NULL || !ruct_settings.gpu_sync) {
        return;
    }
    ruct_gpu_context *context = ruct_gpu_context_of(memory);
    for (const ruct_gpu_mark *known = *mark; known != NULL; known = known->next) {
        if (known->timeline == &context->default_timeline) {
            return;
        }
    }
    if (ruct_gpu_context_enter(context) == RUCT_OK) {
        if (add(context, &context->default_timeline, RUCT_CU_STREAM_LEGACY, mark) != RUCT_OK) {
            ruct_cuda.cuStreamSynchronize(RUCT_CU_STREAM_LEGACY);
        }
        ruct_gpu_context_leave();
    }
}

ruct_error ruct_gpu_mark_message_stream(ruct_gpu_context *context, ruct_gpu_mark **mark)
{
    return add(context, &context->message_timeline, context->message_stream, mark);
}

static ruct_error poll_one(const ruct_gpu_mark *mark)
{
    ruct_gpu_timeline *timeline = mark->timeline;
    if (mark->number <= timeline->passed) {
        return RUCT_OK;
    }
    if (timeline->pending_in == turn && mark->number >= timeline->pending) {
        return RUCT_PENDING;
    }
    ruct_cu_result result = ruct_gpu_event_query(mark->event);
    if (result == RUCT_CUDA_ERROR_NOT_READY) {
        timeline->pending = mark->number;
        timeline->pending_in = awaited_in = turn;
        return RUCT_PENDING;
    }
    RUCT_TRY(ruct_gpu_driver_error("a copy or a kernel", result));
    timeline->passed = mark->number;
    return RUCT_OK;
}

ruct_error ruct_gpu_mark_poll(ruct_gpu_mark **mark)
{
    ruct_error overall = RUCT_OK;
    while (*mark != NULL) {
        ruct_error error = poll_one(*mark);
        if (error == RUCT_PENDING) {
            return error;
        }
        overall = error != RUCT_OK ? error : overall;
        recycle_first(mark);
        ruct_progress_made();
    }
    return overall;
}

void ruct_gpu_mark_block(ruct_gpu_mark **mark)
{
    for (; *mark != NULL; recycle_first(mark)) {
        /* If either call fails, the context has a fault that ended all its work. */
        if (ruct_gpu_context_enter((*mark)->context) == RUCT_OK) {
            ruct_cuda.cuEventSynchronize((*mark)->event);
            ruct_gpu_context_leave();
        }
    }
}

void ruct_gpu_mark_drop(ruct_gpu_mark **mark)
{
    while (*mark != NULL) {
        recycle_first(mark);
    }
}

void ruct_gpu_timeline_release(ruct_gpu_timeline *timeline, bool alive)
{
    while (timeline->unused != NULL) {
        ruct_gpu_mark *mark = timeline->unused;
        timeline->unused = mark->next;
        if (alive) {
            ruct_cuda.cuEventDestroy_v2(mark->event);
        }
        free(mark);
    }
}

void ruct_gpu_marks_finalize(void)
{
    ruct_progress_remove(&poller);
    turn = awaited_in = 0;
}
