/* Allreduce in shared memory, for long vectors: each rank reduces its slice of every chunk.
 *
 * A rank publishes a chunk of its input. One step later each peer has replaced its own slice of
 * that payload with the result, and the rank moves the results out as it moves the next chunk in.
 * So a rank writes only to cache lines that it has just read. Each line moves to the peer's core
 * and back, and is never in both caches. That avoids invalidations, which make a buffer that one
 * core writes and another reads a third slower.
 *
 * Cost: a rank takes 2n(p - 1)/p bytes from its peers. Two chunks are under way at a time, so c
 * chunks take c + 1 steps. To widen them (widening.h) takes one more.
 * Order: a serial loop over the ranks, once for each slice.
 * Buffers: a part of the input is last read before that part of the output is written.
 */
#include "base/copy.h"
#include "coll/engine/algorithms.h"
#include "coll/engine/widening.h"
#include "shm/team.h"

/* Reducing a shorter slice would not hide the latency of a step. */
#define SLICE_MIN (16 * RUCT_KIB)

/* So short that the CPU overlaps one tile's copies with the next one's loads from a peer. */
#define TILE (2 * RUCT_KIB)

/* A rank touches every peer's payload, and contiguous ones would cost it page tables in proportion
 * to their sum. From these sizes on, payloads are striped. */
#define STRIPED_RANKS_MIN 33
#define STRIPED_CHUNK_MIN (32 * RUCT_KIB)

_Static_assert(RUCT_SHM_ELEMENT_MAX <= RUCT_SHM_PAYLOAD_MAX, "a payload must hold an element");

/* A pair uses one slice in each of its four payloads: a quarter of a core's cache, beside the input
 * and output that pass through it. Ranks that take turns on a CPU keep nothing there, and switch
 * for each step. */
static size_t longest_chunk(size_t ranks)
{
    size_t slice = RUCT_MAX(ruct_arena.header->caches.own / 16, SLICE_MIN);
    return ruct_progress_is_oversubscribed() ? RUCT_SHM_PAYLOAD_MAX
                                             : RUCT_MIN(ranks * slice, RUCT_SHM_PAYLOAD_MAX);
}

/* True once input and output would fill half of this rank's share of the last-level cache. Misses
 * start from there on, as no cache keeps exactly the most recently used lines. */
static bool outgrows_cache(size_t bytes)
{
    return bytes >= RUCT_MIB && 4 * bytes >= ruct_arena.header->caches.share;
}

static ruct_error begin(ruct_task *task)
{
    const ruct_call *call = &task->call;
    size_t ranks = (size_t)call->team->size;
    size_t element = call->reduction->element_size;
    size_t unit = RUCT_CACHE_LINE % element == 0 ? RUCT_CACHE_LINE : element;

    size_t most = longest_chunk(ranks);
    size_t chunk = call->bytes;
    size_t chunks = 1;
    if (chunk > most) {
        chunks = ruct_divide_up(call->bytes, RUCT_MAX(most - most % unit, unit));
        chunk = ruct_round_up(ruct_divide_up(call->bytes, chunks), unit);
        chunks = ruct_divide_up(call->bytes, chunk);
    }
    task->steps.chunk = chunk;
    task->state.slices.chunks = chunks;
    task->state.slices.pass = (ruct_range){0, call->bytes};
    task->state.slices.slice = ruct_divide_up(chunk, ranks * unit) * unit;
    /* No element may straddle two stripes. */
    bool striped =
        ranks >= STRIPED_RANKS_MIN && chunk >= STRIPED_CHUNK_MIN && unit == RUCT_CACHE_LINE;
    task->state.slices.gap = striped ? ruct_arena_stripe_gap() : 0;
    task->state.slices.streaming = outgrows_cache(call->bytes) &&
                                   ruct_data_is_plain(&call->receive) &&
                                   call->send.base != call->receive.base;
    return RUCT_OK;
}

/* Empty before the first chunk and after the last. */
static ruct_range chunk_at(const ruct_task *task, ptrdiff_t index)
{
    if (index < 0) {
        return (ruct_range){0, 0};
    }
    ruct_range pass = task->state.slices.pass;
    ruct_range chunk = ruct_range_piece(pass.size, task->steps.chunk, (size_t)index);
    return (ruct_range){pass.offset + chunk.offset, chunk.size};
}

/* Byte `at` of a chunk lies this far beyond payload + at. */
static size_t shift_at(const ruct_task *task, size_t at)
{
    return at / RUCT_SHM_STRIPE * task->state.slices.gap;
}

/* The end of the contiguous part of bytes [from, to) of a payload. */
static size_t contiguous_end(const ruct_task *task, size_t from, size_t to)
{
    return task->state.slices.gap == 0 ? to : RUCT_MIN(to, (from | (RUCT_SHM_STRIPE - 1)) + 1);
}

static ruct_error deliver(const ruct_task *task, size_t offset, size_t size, const char *result)
{
    if (task->state.slices.streaming) {
        ruct_copy_streaming(task->call.receive.base + offset, result, size);
        return RUCT_OK;
    }
    return ruct_data_write(&task->call.receive, offset, size, result);
}

/* Reduces bytes [at, at + size) of a chunk in the first peer's payload, and copies them from there
 * to the other peers' and to the output. They must be contiguous in a payload. */
static ruct_error reduce_tile(const ruct_task *task, const ruct_shm_team *shm, ruct_range chunk,
                              size_t at, size_t size)
{
    const ruct_call *call = &task->call;
    const ruct_reduction *reduction = call->reduction;
    size_t count = size / reduction->element_size;
    size_t place = at + shift_at(task, at);
    int first_peer = shm->rank == 0 ? 1 : 0;
    char *result = ruct_shm_team_payload(shm, first_peer) + place;
    const char *own = ruct_data_is_plain(&call->send)
                          ? call->send.base + chunk.offset + at
                          : ruct_shm_team_payload(shm, shm->rank) + place;

    const char *left = shm->rank == 0 ? own : result;
    for (int i = 1; i < shm->size; i++) {
        const char *right = i == shm->rank ? own : ruct_shm_team_payload(shm, i) + place;
        ruct_reduce(reduction, result, left, right, count);
        left = result;
    }
    for (int i = first_peer + 1; i < shm->size; i++) {
        if (i != shm->rank) {
            ruct_copy(ruct_shm_team_payload(shm, i) + place, result, size);
        }
    }
    return deliver(task, chunk.offset + at, size, result);
}

static ruct_error reduce_slice(const ruct_task *task, const ruct_shm_team *shm, ruct_range chunk)
{
    const ruct_call *call = &task->call;
    ruct_range slice = ruct_range_piece(chunk.size, task->state.slices.slice, (size_t)shm->rank);
    /* Each call of a user's op or of a packer costs too much for short tiles. */
    size_t tile = call->reduction->op != RUCT_OP_USER && ruct_data_is_plain(&call->receive)
                      ? ruct_call_whole_elements(call, TILE)
                      : slice.size;
    size_t end = slice.offset + slice.size;
    for (size_t at = slice.offset, to; at < end; at = to) {
        to = contiguous_end(task, at, RUCT_MIN(at + tile, end));
        RUCT_TRY(reduce_tile(task, shm, chunk, at, to - at));
    }
    return RUCT_OK;
}

/* Within bytes [from, to) of the payload, takes the results of `old` out and puts `next` in. */
static ruct_error drain_and_refill_stripe(const ruct_task *task, char *payload, ruct_range old,
                                          ruct_range next, size_t from, size_t to)
{
    const ruct_call *call = &task->call;
    size_t old_end = RUCT_MIN(old.size, to);
    size_t next_end = RUCT_MIN(next.size, to);
    size_t both_end = RUCT_MIN(old_end, next_end);
    if (from < both_end && ruct_data_is_plain(&call->send) && ruct_data_is_plain(&call->receive)) {
        ruct_copy_relay(call->receive.base + old.offset + from, payload + from,
                        call->send.base + next.offset + from, both_end - from,
                        task->state.slices.streaming);
        from = both_end;
    }
    if (from < old_end) {
        RUCT_TRY(deliver(task, old.offset + from, old_end - from, payload + from));
    }
    if (from < next_end) {
        RUCT_TRY(ruct_data_read(&call->send, next.offset + from, next_end - from, payload + from));
    }
    return RUCT_OK;
}

static ruct_error drain_and_refill(const ruct_task *task, char *payload, ruct_range old,
                                   ruct_range next, size_t from, size_t to)
{
    to = RUCT_MIN(to, RUCT_MAX(old.size, next.size));
    for (size_t end; from < to; from = end) {
        end = contiguous_end(task, from, to);
        RUCT_TRY(
            drain_and_refill_stripe(task, payload + shift_at(task, from), old, next, from, end));
    }
    return RUCT_OK;
}

static ruct_error exchange(const ruct_task *task, char *payload, ruct_range old, ruct_range next)
{
    const ruct_call *call = &task->call;
    size_t slice = task->state.slices.slice;
    size_t own_at = (size_t)call->team->rank * slice;
    RUCT_TRY(drain_and_refill(task, payload, old, next, 0, own_at));
    RUCT_TRY(drain_and_refill(task, payload, old, next, own_at + slice, SIZE_MAX));
    /* This rank reads its own slice where it lies, if it can. */
    return ruct_data_is_plain(&call->send)
               ? RUCT_OK
               : drain_and_refill(task, payload, (ruct_range){0, 0}, next, own_at, own_at + slice);
}

/* Never inline, and of one size in every step, as replies come back in it. */
static ruct_error get_outbox(const ruct_task *task, ruct_shm_team *shm, char **outbox)
{
    return task->state.slices.gap > 0
               ? ruct_shm_team_striped_outbox(shm, outbox)
               : ruct_shm_team_outbox(shm, RUCT_MAX(task->steps.chunk, RUCT_SHM_INLINE + 1),
                                      outbox);
}

/* Replies come back in the layout in which their chunk left. So the usual chunks that are under way
 * end this pass, and the wide ones make a second. */
RUCT_COLD static void end_pass_early(ruct_task *task)
{
    size_t published = task->steps.published;
    if (published + 1 < task->state.slices.chunks) {
        ruct_widening_begin(task, task->state.slices.chunks - published, task->steps.chunk);
        task->state.slices.chunks = published;
        task->state.slices.pass.size = published * task->steps.chunk;
    }
}

RUCT_COLD static void begin_wide_pass(ruct_task *task)
{
    size_t done = task->state.slices.pass.size;
    task->steps.published = 0;
    task->steps.chunk *= task->steps.width;
    task->state.slices.slice *= task->steps.width;
    task->state.slices.gap = 0;
    task->state.slices.pass = (ruct_range){done, task->call.bytes - done};
    task->state.slices.chunks = ruct_divide_up(task->call.bytes - done, task->steps.chunk);
}

/* Step k reduces chunk k - 1, takes out the results of chunk k - 2, and publishes chunk k. */
static ruct_error step(ruct_task *task)
{
    ruct_shm_team *shm = task->call.team->shm;
    for (;;) {
        RUCT_TRY(ruct_shm_team_test_all(shm));
        if (ruct_widening_is_due(task, shm)) {
            end_pass_early(task);
        }
        ptrdiff_t chunks = (ptrdiff_t)task->state.slices.chunks;
        ptrdiff_t k = (ptrdiff_t)task->steps.published;
        if (k >= 1 && k <= chunks) {
            RUCT_TRY(reduce_slice(task, shm, chunk_at(task, k - 1)));
        }
        if (k < chunks) {
            char *outbox;
            RUCT_TRY(get_outbox(task, shm, &outbox));
            RUCT_TRY(exchange(task, outbox, chunk_at(task, k - 2), chunk_at(task, k)));
        } else if (k >= 2) {
            RUCT_TRY(exchange(task, ruct_shm_team_replies(shm), chunk_at(task, k - 2),
                              chunk_at(task, k)));
        }
        if (k <= chunks) {
            ruct_shm_team_publish(shm, ruct_widening_signature(task, shm));
            task->steps.published++;
        } else if (task->steps.first_wide > 0 && task->state.slices.pass.offset == 0) {
            begin_wide_pass(task);
        } else {
            break;
        }
    }
    if (task->state.slices.streaming) {
        ruct_copy_fence();
    }
    ruct_shm_team_finish(shm);
    return RUCT_OK;
}

const ruct_algorithm ruct_allreduce_shm_slices = {
    .name = "shm-slices", .begin = begin, .step = step};
