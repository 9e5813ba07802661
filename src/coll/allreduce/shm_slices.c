/* Allreduce in shared memory, for long vectors: each rank reduces its slice of every chunk.
 *
 * Cost: a rank writes n bytes and reads about 2n from its peers, whatever p is. The payload of step
 * k holds the rank's input of chunk k, and after it the rank's slice of the result of chunk k - 1,
 * so c chunks take c + 1 steps.
 * Order: a serial loop over the ranks, once for each slice.
 * Buffers: a chunk of the input is last read before that chunk of the output is first written.
 */
#include "coll/algorithms.h"
#include "coll/fold.h"

#define CHUNK (256 * RUCT_KIB)

_Static_assert(2 * CHUNK <= RUCT_SHM_PAYLOAD_MAX && RUCT_SHM_ELEMENT_MAX <= CHUNK,
               "a payload must hold a chunk and a slice");

static ruct_status begin(ruct_task *task)
{
    task->steps.chunk = ruct_call_whole_elements(&task->call, RUCT_MIN(task->call.bytes, CHUNK));
    return RUCT_OK;
}

static ruct_range chunk_at(const ruct_task *task, size_t index)
{
    return ruct_range_piece(task->call.bytes, task->steps.chunk, index);
}

/* Where the result lies in a payload. */
static size_t result_offset(const ruct_task *task)
{
    return ruct_round_up(task->steps.chunk, RUCT_SHM_ALIGN);
}

/* Whole elements, and whole cache lines too where an element divides one. */
static size_t slice_size(const ruct_task *task, ruct_range chunk)
{
    size_t element = task->call.reduction->element_size;
    size_t unit = RUCT_CACHE_LINE % element == 0 ? RUCT_CACHE_LINE : element;
    return ruct_round_up(ruct_divide_up(chunk.size, (size_t)task->call.team->size), unit);
}

/* Within the chunk. */
static ruct_range own_slice(const ruct_task *task, ruct_range chunk)
{
    return ruct_range_piece(chunk.size, slice_size(task, chunk), (size_t)task->call.team->rank);
}

static ruct_status offer_input(const ruct_task *task, ruct_range chunk, char *outbox)
{
    const ruct_data *input = &task->call.send;
    if (!ruct_data_is_plain(input)) {
        return ruct_data_read(input, chunk.offset, chunk.size, outbox);
    }
    /* This rank can read its own slice where it lies. */
    ruct_range own = own_slice(task, chunk);
    size_t after = own.offset + own.size;
    RUCT_TRY(ruct_data_read(input, chunk.offset, own.offset, outbox));
    return ruct_data_read(input, chunk.offset + after, chunk.size - after, outbox + after);
}

static ruct_status reduce_slice(const ruct_task *task, const ruct_circle *circle, ruct_range chunk,
                                char *result)
{
    const ruct_call *call = &task->call;
    ruct_range slice = own_slice(task, chunk);
    if (slice.size == 0) {
        return RUCT_OK;
    }
    const char *input = ruct_data_is_plain(&call->send) ? call->send.base + chunk.offset
                                                        : ruct_circle_payload(circle, circle->rank);
    ruct_fold(circle, call->reduction, result, input + slice.offset, slice.offset, slice.size);
    return ruct_data_write(&call->receive, chunk.offset + slice.offset, slice.size, result);
}

static ruct_status collect_results(const ruct_task *task, const ruct_circle *circle,
                                   ruct_range chunk)
{
    size_t size = slice_size(task, chunk);
    /* Each rank starts with another peer, so that they do not all pull on one core. */
    for (int i = 1; i < circle->size; i++) {
        int peer = (circle->rank + i) % circle->size;
        ruct_range slice = ruct_range_piece(chunk.size, size, (size_t)peer);
        RUCT_TRY(ruct_data_write(&task->call.receive, chunk.offset + slice.offset, slice.size,
                                 ruct_circle_payload(circle, peer) + result_offset(task)));
    }
    return RUCT_OK;
}

static ruct_status step(ruct_task *task)
{
    ruct_circle *circle = task->call.team->circle;
    size_t chunks = ruct_divide_up(task->call.bytes, task->steps.chunk);
    for (;;) {
        RUCT_TRY(ruct_circle_gather(circle));
        size_t k = task->steps.published;
        if (k >= 2) {
            RUCT_TRY(collect_results(task, circle, chunk_at(task, k - 2)));
        }
        if (k > chunks) {
            ruct_circle_finish(circle);
            return RUCT_OK;
        }

        char *outbox;
        RUCT_TRY(ruct_circle_outbox(circle, RUCT_SHM_PAYLOAD_MAX, &outbox));
        if (k >= 1) {
            char *result = outbox + result_offset(task);
            RUCT_TRY(reduce_slice(task, circle, chunk_at(task, k - 1), result));
        }
        if (k < chunks) {
            RUCT_TRY(offer_input(task, chunk_at(task, k), outbox));
        }
        ruct_circle_publish(circle, task->signature);
        task->steps.published++;
    }
}

const ruct_algorithm ruct_allreduce_shm_slices = {"shm-slices", begin, step, NULL};
