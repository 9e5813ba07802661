/* Runs a route of gpu-direct (rounds.h) in rounds.
 *
 * A round is one kernel, which makes the next hop of every piece that is under way. When it has
 * ended, the host publishes a step of the shm team. With L lanes, round r starts piece r, and may
 * be launched once round r - L has ended on every rank. It reads what that round wrote, in slot r -
 * L of this rank's bank, and writes into slot r of the peers' banks, modulo their number.
 *
 * No kernel or stream waits for another process, as ranks may share a GPU. No kernel reads a
 * peer's memory: writes are faster over any link, and a rank's bank is free as soon as it has
 * seen the last step.
 */
#include "coll/gpu/rounds.h"

#include "gpu/pack.h"
#include "shm/team.h"

#include <assert.h>
#include <stdio.h>

_Static_assert(RUCT_GPU_SLOTS >= 2 * RUCT_DIRECT_LANES, "a round would overwrite unread cells");
_Static_assert(RUCT_GPU_BATCH_POINTERS >= 2 * RUCT_DIRECT_RANKS_MAX, "a move must fit a batch");

/* In a step's signature. Its payload is then the cause. */
#define FAILED_FLAG 1U

static size_t cells_per_hop(const ruct_direct *direct)
{
    return (size_t)direct->task->call.team->size - !direct->route.has_own_cell;
}

void ruct_direct_begin(ruct_direct *direct)
{
    const ruct_route *route = &direct->route;
    size_t cells = cells_per_hop(direct) * (route->separates_hops ? 2 : 1);
    /* One unit of a slot is left for the skew of the banks' addresses. */
    size_t units = (RUCT_GPU_SLOT_SIZE / RUCT_DIRECT_CELL_UNIT - 1) / cells;
    direct->pieces = ruct_divide_up(route->longest, units * RUCT_DIRECT_CELL_UNIT);
    direct->cell =
        ruct_round_up(ruct_divide_up(route->longest, direct->pieces), RUCT_DIRECT_CELL_UNIT);
    direct->lanes = RUCT_MIN(direct->pieces, RUCT_DIRECT_LANES);
    direct->rounds = direct->pieces + route->hops * direct->lanes;
    direct->launched = direct->published = direct->seen = 0;
}

bool ruct_direct_succeeds(ruct_direct *direct, ruct_error error)
{
    if (error != RUCT_OK && !direct->failed) {
        direct->failed = true;
        snprintf(direct->cause, sizeof direct->cause, "%.*s", (int)sizeof direct->cause - 1,
                 ruct_error_message());
    }
    return error == RUCT_OK;
}

static char *cell_at(const ruct_direct *direct, size_t round, unsigned hop, int sender,
                     int receiver)
{
    size_t index = (size_t)sender - (!direct->route.has_own_cell && sender > receiver);
    if (direct->route.separates_hops) {
        index += hop * cells_per_hop(direct);
    }
    return direct->banks[receiver] + round % RUCT_GPU_SLOTS * RUCT_GPU_SLOT_SIZE +
           index * direct->cell;
}

ruct_element ruct_direct_element(const ruct_call *call)
{
    if (call->reduction == NULL) {
        return RUCT_ELEMENT_BYTE;
    }
    switch (call->reduction->op == RUCT_OP_SUM ? call->reduction->element : RUCT_ELEMENT_BYTE) {
    case RUCT_ELEMENT_COMPLEX_F16:
        return RUCT_ELEMENT_F16;
    case RUCT_ELEMENT_COMPLEX_F32:
        return RUCT_ELEMENT_F32;
    case RUCT_ELEMENT_COMPLEX_F64:
        return RUCT_ELEMENT_F64;
    default:
        return call->reduction->element;
    }
}

static void begin_batch(ruct_direct *direct)
{
    const ruct_call *call = &direct->task->call;
    ruct_gpu_batch_begin(&direct->batch, ruct_direct_element(call),
                         call->reduction != NULL ? call->reduction->op : RUCT_OP_BOR);
}

static void launch_batch(ruct_direct *direct)
{
    const ruct_gpu_queue *queue = direct->queue;
    if (direct->batch.count > 0 && !direct->failed) {
        ruct_direct_succeeds(direct, ruct_gpu_kernels_run(&queue->context->kernels, queue->stream,
                                                          ruct_direct_element(&direct->task->call),
                                                          &direct->batch));
    }
    begin_batch(direct);
}

/* No route reads more than two slots' worth of the program's buffers in a round, nor writes more.
 */
static char *take_scratch(ruct_direct *direct)
{
    assert(direct->scratch_used + direct->cell < RUCT_GPU_SLOTS * RUCT_GPU_SLOT_SIZE);
    direct->scratch_used += direct->cell;
    return direct->scratch + direct->scratch_used - direct->cell;
}

static void queue_packing(ruct_direct *direct, const ruct_span *span, char *packed, bool unpacking)
{
    if (!direct->failed) {
        ruct_direct_succeeds(direct,
                             ruct_gpu_pack_in_stream(&span->data, span->offset, span->size, packed,
                                                     unpacking, direct->queue->stream));
    }
}

static char *source_for(ruct_direct *direct, const ruct_span *input)
{
    if (!ruct_direct_needs_packing(&direct->task->call, &input->data)) {
        return ruct_span_bytes(input);
    }
    char *packed = take_scratch(direct);
    queue_packing(direct, input, packed, false);
    return packed;
}

static char *target_for(ruct_direct *direct, const ruct_span *output)
{
    if (!ruct_direct_needs_packing(&direct->task->call, &output->data)) {
        return ruct_span_bytes(output);
    }
    direct->unpacks[direct->unpack_count].output = *output;
    return direct->unpacks[direct->unpack_count++].packed = take_scratch(direct);
}

void ruct_direct_add(ruct_direct *direct, ruct_direct_move move)
{
    if (move.size == 0 || move.to == 0) {
        return;
    }
    int rank = direct->task->call.team->rank;
    size_t round = direct->launched;
    char *pointers[2 * RUCT_DIRECT_RANKS_MAX];
    unsigned count = 0;
    for (ruct_rank_mask left = move.from; left != 0; left &= left - 1) {
        int sender = __builtin_ctzll(left);
        pointers[count++] =
            sender == rank && move.input != NULL
                ? source_for(direct, move.input)
                : cell_at(direct, round - direct->lanes, direct->hop - 1, sender, rank);
    }
    unsigned sources = count;
    /* Each rank starts with another peer, so that they do not all write to one GPU at once. */
    for (int i = 0; i < direct->task->call.team->size; i++) {
        int receiver = (rank + i) % direct->task->call.team->size;
        if (move.to >> receiver & 1) {
            pointers[count++] = receiver == rank && move.output != NULL
                                    ? target_for(direct, move.output)
                                    : cell_at(direct, round, direct->hop, rank, receiver);
        }
    }
    while (!ruct_gpu_batch_add(&direct->batch, pointers, sources, count - sources, move.size)) {
        launch_batch(direct);
    }
    direct->has_moves = true;
}

static void queue_round(ruct_direct *direct)
{
    direct->has_moves = false;
    direct->scratch_used = direct->unpack_count = 0;
    begin_batch(direct);
    for (direct->hop = 0; direct->hop <= direct->route.hops; direct->hop++) {
        size_t lag = direct->hop * direct->lanes;
        if (direct->launched >= lag && direct->launched - lag < direct->pieces) {
            direct->route.make_moves(direct, direct->hop, direct->launched - lag);
        }
    }
    launch_batch(direct);
    for (unsigned i = 0; i < direct->unpack_count; i++) {
        queue_packing(direct, &direct->unpacks[i].output, direct->unpacks[i].packed, true);
    }
    if (direct->has_moves && !direct->failed) {
        ruct_direct_succeeds(direct, ruct_gpu_queue_mark(direct->queue));
    }
}

static void launch_round(ruct_direct *direct)
{
    if (!direct->failed &&
        ruct_direct_succeeds(direct, ruct_gpu_context_enter(direct->queue->context))) {
        queue_round(direct);
        ruct_gpu_context_leave();
    }
    direct->marks_at[direct->launched++ % RUCT_DIRECT_LANES] = direct->queue->started;
    ruct_progress_made();
}

/* For the oldest round that this rank has not published. */
static bool round_has_ended(ruct_direct *direct)
{
    ruct_gpu_queue *queue = direct->queue;
    if (direct->failed || !ruct_direct_succeeds(direct, ruct_gpu_queue_poll(queue))) {
        ruct_gpu_queue_abandon(queue);
    }
    return queue->finished >= direct->marks_at[direct->published % RUCT_DIRECT_LANES];
}

static ruct_error publish_round(ruct_direct *direct, ruct_shm_team *shm)
{
    ruct_signature signature = direct->task->signature;
    if (direct->failed) {
        char *outbox;
        RUCT_TRY(ruct_shm_team_outbox(shm, sizeof direct->cause, &outbox));
        memcpy(outbox, direct->cause, sizeof direct->cause);
        ruct_signature_add_flags(&signature, FAILED_FLAG);
    }
    ruct_shm_team_publish(shm, signature);
    direct->published++;
    return RUCT_OK;
}

/* The last step tells every rank of a failure in any round. */
static ruct_error outcome(const ruct_direct *direct, const ruct_shm_team *shm)
{
    for (int rank = 0; (shm->flags & FAILED_FLAG) != 0 && rank < shm->size; rank++) {
        if (ruct_shm_team_flags_of(shm, rank) & FAILED_FLAG) {
            return ruct_fail(RUCT_ERR_AGREED, "the GPU of rank %d failed: %s",
                             direct->task->call.team->members[rank].job_rank,
                             ruct_shm_team_payload(shm, rank));
        }
    }
    return RUCT_OK;
}

ruct_error ruct_direct_step(ruct_direct *direct)
{
    ruct_shm_team *shm = direct->task->call.team->shm;
    for (;;) {
        while (direct->launched < RUCT_MIN(direct->seen + direct->lanes, direct->rounds)) {
            launch_round(direct);
        }
        if (direct->published == direct->seen) {
            RUCT_TRY(round_has_ended(direct) ? publish_round(direct, shm) : RUCT_PENDING);
        }
        RUCT_TRY(ruct_shm_team_test_all(shm));
        if (++direct->seen == direct->rounds) {
            ruct_error error = outcome(direct, shm);
            ruct_shm_team_finish(shm);
            return error;
        }
    }
}
