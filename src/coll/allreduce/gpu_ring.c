/* Allreduce round a ring of GPUs: a pipelined reduce-scatter and allgather.
 *
 * Cost: a rank sends 2n (p - 1) / p bytes. A chunk takes 2p - 1 moves, each of which is one kernel
 * that reads the slot which the previous rank filled and fills one for the next:
 *
 *     move 0              next = input
 *     1 ... p - 2         next = slot op input
 *     p - 1               next = output = slot op input
 *     p ... 2p - 3        next = output = slot
 *     2p - 2              output = slot
 *
 * The host starts a kernel only when both slots are ready, and tells its neighbours only when it
 * has finished. No kernel or stream waits for another process, as ranks may share a GPU.
 * Order: round the ring, from a rank that depends on the chunk. One rank finishes each chunk.
 * Buffers: a chunk of the input is last read by the kernel that first writes that chunk of the
 * output, or by an earlier one.
 */
#include "coll/allreduce/gpu.h"

#include "progress/progress.h"

#include <stdio.h>

/* Chunks that a rank works on in turn, so that a kernel runs while another's messages travel. */
#define LANES ((size_t)2)

/* With only as many slots as lanes, every rank fills them all in move 0, and none can go on. */
_Static_assert(RUCT_GPU_SLOTS > LANES, "the ring would hang");

/* Chunks keep the buffer's alignment, and leave room in a slot for its skew. */
#define CHUNK_UNIT ((size_t)256)
#define CHUNK_MAX (RUCT_GPU_SLOT_SIZE - CHUNK_UNIT)

typedef enum {
    FULL,
    FREED,
} message_kind;

enum {
    SLOT_BITS = 2,
    HASH_BITS = 30 - 1 - SLOT_BITS, /* The top bit is RUCT_TAG_UNORDERED (engine/tags.h). */
};

_Static_assert(RUCT_GPU_SLOTS <= 1 << SLOT_BITS, "the tag has no room for the slot");

static ruct_destination route(const ruct_gpu_ring *ring, message_kind kind, size_t slot, int sender,
                              int receiver)
{
    const ruct_task *task = ring->task;
    uint64_t hash = task->history >> (64 - HASH_BITS);
    int number = (int)((hash << 1 | kind) << SLOT_BITS | slot);
    const ruct_member *members = task->call.team->members;
    return ruct_member_destination(&members[receiver],
                                   RUCT_TAG_COLLECTIVE |
                                       ruct_tag_make(0, members[sender].job_rank, number));
}

/* The data of a message. An IPC link sends none, as the kernel has written the peer's slot. */
static ruct_data message_data(const ruct_link *link, size_t slot, size_t size)
{
    return link->kind == RUCT_LINK_IPC || size == 0
               ? (ruct_data){0}
               : ruct_data_part(&link->slots, slot * RUCT_GPU_SLOT_SIZE, size);
}

static void post_send(const ruct_gpu_ring *ring, ruct_link *link, message_kind kind, size_t slot,
                      size_t size)
{
    const ruct_team *team = ring->task->call.team;
    ruct_data data = message_data(link, slot, size);
    ruct_msg_send(route(ring, kind, slot, team->rank, link->peer), &data, false,
                  kind == FULL ? &link->full[slot] : &link->freed[slot]);
}

static void post_receive(const ruct_gpu_ring *ring, ruct_link *link, message_kind kind, size_t slot,
                         size_t size)
{
    ruct_data data = message_data(link, slot, size);
    ruct_msg_receive(route(ring, kind, slot, link->peer, ring->task->call.team->rank).tag,
                     RUCT_MATCH_EXACT, &data,
                     kind == FULL ? &link->full[slot] : &link->freed[slot]);
}

static ruct_error transfer_error(const ruct_transfer *transfer)
{
    return transfer->error == RUCT_PENDING ? RUCT_PENDING : ruct_msg_result(transfer);
}

/* RUCT_OK when no message about the slot is under way: one of `in` is then full, and one of `out`
 * is free. */
static ruct_error slot_is_ready(const ruct_link *link, size_t slot)
{
    RUCT_TRY(transfer_error(&link->full[slot]));
    return transfer_error(&link->freed[slot]);
}

typedef struct {
    ruct_range range;
    bool receives;
    bool reads_input;
    bool writes_output;
    bool sends;
} move;

/* A rank's moves are numbered by group of chunks, then by step, then by lane. */
static move move_at(const ruct_gpu_ring *ring, size_t index)
{
    size_t ranks = (size_t)ring->task->call.team->size;
    size_t steps = 2 * ranks - 1;
    size_t step = index / LANES % steps;
    size_t lane = index / LANES / steps * LANES + index % LANES;
    size_t chunk = lane * ranks + ((size_t)ring->position + 2 * ranks - step) % ranks;
    return (move){
        .range = ruct_range_piece(ring->task->call.bytes, ring->chunk, chunk),
        .receives = step > 0,
        .reads_input = step < ranks,
        .writes_output = step >= ranks - 1,
        .sends = step < steps - 1,
    };
}

void ruct_gpu_ring_begin(ruct_gpu_ring *ring)
{
    size_t bytes = ring->task->call.bytes;
    size_t ranks = (size_t)ring->task->call.team->size;
    size_t lanes = LANES * ruct_divide_up(bytes, LANES * ranks * CHUNK_MAX);
    ring->chunk = ruct_round_up(ruct_divide_up(bytes, lanes * ranks), CHUNK_UNIT);
    ring->moves = lanes * (2 * ranks - 1);
    ring->messages = lanes * (2 * ranks - 2);
    for (size_t slot = 0; slot < RUCT_GPU_SLOTS && slot < ring->messages; slot++) {
        post_receive(ring, &ring->in, FULL, slot, ring->chunk);
    }
}

static void check_device(ruct_gpu_ring *ring, ruct_error error)
{
    if (error != RUCT_OK) {
        ring->failed = true;
        snprintf(ring->cause, sizeof ring->cause, "%.*s", (int)sizeof ring->cause - 1,
                 ruct_error_message());
        ruct_gpu_queue_abandon(ring->queue);
    }
}

static char *slot_of(const ruct_link *link, size_t number)
{
    return link->slots.base + number % RUCT_GPU_SLOTS * RUCT_GPU_SLOT_SIZE;
}

static ruct_error start_kernel(const ruct_gpu_ring *ring, move next)
{
    const ruct_call *call = &ring->task->call;
    const char *input = call->send.base + next.range.offset;
    char *output = call->receive.base + next.range.offset;
    ruct_gpu_combination work = {
        .out = next.sends ? slot_of(&ring->out, ring->given) : output,
        .copy = next.writes_output ? output : NULL,
        .left = next.receives ? slot_of(&ring->in, ring->taken) : input,
        .right = next.receives && next.reads_input ? input : NULL,
        .bytes = next.range.size,
        .element = call->reduction->element,
        .op = call->reduction->op,
    };
    if (next.receives && ring->in.kind == RUCT_LINK_UCX) {
        RUCT_TRY(ruct_gpu_queue_flush_remote_writes(ring->queue));
    }
    return ruct_gpu_queue_start(ring->queue, &work);
}

static ruct_error begin_move(ruct_gpu_ring *ring)
{
    if (ring->begun == ring->moves || ring->begun - ring->ended == RUCT_GPU_QUEUE_DEPTH) {
        return RUCT_PENDING;
    }
    /* A slot that an unfinished move uses has no message under way either, hence the counts. */
    move next = move_at(ring, ring->begun);
    if ((next.receives && ring->taken - ring->released == RUCT_GPU_SLOTS) ||
        (next.sends && ring->given - ring->sent == RUCT_GPU_SLOTS)) {
        return RUCT_PENDING;
    }
    RUCT_TRY(next.receives ? slot_is_ready(&ring->in, ring->taken % RUCT_GPU_SLOTS) : RUCT_OK);
    RUCT_TRY(next.sends ? slot_is_ready(&ring->out, ring->given % RUCT_GPU_SLOTS) : RUCT_OK);

    if (next.range.size > 0 && !ring->failed) {
        check_device(ring, start_kernel(ring, next));
    }
    ring->kernels_at[ring->begun++ % RUCT_GPU_QUEUE_DEPTH] = ring->queue->started;
    ring->taken += next.receives;
    ring->given += next.sends;
    return RUCT_OK;
}

static void pass_on(ruct_gpu_ring *ring, size_t size)
{
    size_t slot = ring->sent % RUCT_GPU_SLOTS;
    post_send(ring, &ring->out, FULL, slot, ring->failed ? 0 : size);
    if (ring->sent++ + RUCT_GPU_SLOTS < ring->messages && ring->out.kind == RUCT_LINK_IPC) {
        post_receive(ring, &ring->out, FREED, slot, 0);
    }
}

static void release(ruct_gpu_ring *ring)
{
    size_t slot = ring->released % RUCT_GPU_SLOTS;
    if (ring->released++ + RUCT_GPU_SLOTS < ring->messages) {
        post_receive(ring, &ring->in, FULL, slot, ring->chunk);
        if (ring->in.kind == RUCT_LINK_IPC) {
            post_send(ring, &ring->in, FREED, slot, 0);
        }
    }
}

static void end_finished_moves(ruct_gpu_ring *ring)
{
    check_device(ring, ruct_gpu_queue_poll(ring->queue));
    while (ring->ended < ring->begun &&
           ring->kernels_at[ring->ended % RUCT_GPU_QUEUE_DEPTH] <= ring->queue->finished) {
        move done = move_at(ring, ring->ended++);
        if (done.sends) {
            pass_on(ring, done.range.size);
        }
        if (done.receives) {
            release(ring);
        }
        ruct_progress_made();
    }
}

ruct_error ruct_gpu_ring_step(ruct_gpu_ring *ring)
{
    /* Moves without a kernel end at once, and may let others begin. */
    ruct_error error;
    do {
        end_finished_moves(ring);
        error = begin_move(ring);
        if (error == RUCT_OK) {
            ruct_progress_made();
        }
    } while (error == RUCT_OK);
    if (error != RUCT_PENDING || ring->ended < ring->moves) {
        return error;
    }
    for (size_t slot = 0; slot < RUCT_GPU_SLOTS; slot++) {
        RUCT_TRY(slot_is_ready(&ring->out, slot));
    }
    return RUCT_OK;
}

void ruct_gpu_ring_abandon(ruct_gpu_ring *ring, int cause)
{
    ruct_gpu_queue_abandon(ring->queue);
    for (size_t slot = 0; slot < RUCT_GPU_SLOTS; slot++) {
        ruct_msg_abandon(&ring->in.full[slot], cause);
        ruct_msg_abandon(&ring->in.freed[slot], cause);
        ruct_msg_abandon(&ring->out.full[slot], cause);
        ruct_msg_abandon(&ring->out.freed[slot], cause);
    }
}
