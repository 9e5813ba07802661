#include "coll/engine/executor.h"

#include "coll/engine/tags.h"
#include "progress/progress.h"

static ruct_destination route(const ruct_task *task, const ruct_lane *lane, int sender,
                              int receiver)
{
    return ruct_team_route(task->call.team, task->state.executor.tag | lane->round.stream, sender,
                           receiver);
}

static void wake(const ruct_lane *lane)
{
    ruct_coll_wake(lane->queued_on);
    ruct_progress_made(); /* The queue's poller may have had its turn already. */
}

static void on_sent(ruct_transfer *send)
{
    wake(RUCT_CONTAINER(send, ruct_lane, send));
}

static void on_received(ruct_transfer *receive)
{
    wake(RUCT_CONTAINER(receive, ruct_lane, receive));
}

static void start_round(ruct_task *task, ruct_lane *lane)
{
    const ruct_team *team = task->call.team;
    ruct_round *round = &lane->round;
    ruct_round_clear(round);
    round->stream = lane->at.lane;
    lane->ended = !task->algorithm->plan->round(&task->call, &lane->at, round);
    lane->send.error = RUCT_OK;
    lane->receive.error = RUCT_OK;
    if (lane->ended) {
        return;
    }
    /* The send goes first: nothing arrives before the next poll, and the peer is waiting. */
    if (round->to != RUCT_NO_PEER) {
        ruct_data data = ruct_span_data(&round->send);
        ruct_msg_send(route(task, lane, team->rank, round->to), &data, false, &lane->send);
    }
    if (round->from != RUCT_NO_PEER) {
        ruct_data data = ruct_span_data(&round->receive);
        ruct_msg_receive(route(task, lane, round->from, team->rank).tag, RUCT_MATCH_EXACT, &data,
                         &lane->receive);
    }
    if (task->call.nonblocking) {
        lane->queued_on = task->queued_on;
        lane->send.on_end = on_sent;
        lane->receive.on_end = on_received;
    }
}

ruct_error ruct_executor_begin(ruct_task *task)
{
    ruct_plan_shape shape = task->algorithm->plan->shape(&task->call);
    size_t stride = ruct_round_up(shape.scratch, 16);
    size_t lanes_size = shape.lanes > 1 ? shape.lanes * sizeof(ruct_lane) : 0;
    char *scratch;
    RUCT_TRY(ruct_task_scratch(task, shape.lanes * stride + lanes_size, &scratch));
    task->state.executor.lanes = lanes_size > 0
                                     ? (ruct_lane *)(void *)(scratch + shape.lanes * stride)
                                     : &task->state.executor.only_lane;

    uint64_t subsequence = ruct_task_subsequence(task);
    task->state.executor.tag = subsequence != 0 ? ruct_tag_of_subsequence(subsequence)
                                                : ruct_tag_of_task(task->history, task->number);
    task->state.executor.idle_ticks_seen = ruct_progress_idle_ticks;
    task->state.executor.lane_count = shape.lanes;
    for (unsigned i = 0; i < shape.lanes; i++) {
        ruct_lane *lane = &task->state.executor.lanes[i];
        lane->at = (ruct_plan_position){
            .shape = shape,
            .lane = i,
            .scratch = ruct_data_of_bytes(scratch + i * stride, shape.scratch),
        };
        memset(lane->round.cursors, 0, sizeof lane->round.cursors);
        start_round(task, lane);
    }
    return RUCT_OK;
}

/* True if a peer that has sent this will send no more messages with the tag `expected`.
 *
 * Its messages arrive in order. Its queue begins nothing while it is in a blocking collective, and
 * nothing in the same slot while it is in a nonblocking one. */
static bool rules_out(const ruct_task *task, ruct_tag arrived, ruct_tag expected)
{
    ruct_tag difference = (arrived ^ expected) >> RUCT_TAG_STREAM_BITS;
    return !(arrived & RUCT_TAG_UNORDERED) && difference != 0 &&
           (!task->call.nonblocking || difference % RUCT_OVERLAP_MAX == 0);
}

static bool will_never_arrive(const ruct_task *task, ruct_tag expected)
{
    ruct_envelope envelope;
    ruct_unexpected *message = ruct_msg_probe(expected, RUCT_MATCH_ANY_TAG, false, &envelope);
    while (message != NULL && !rules_out(task, envelope.tag, expected)) {
        message = ruct_msg_probe_next(message, expected, RUCT_MATCH_ANY_TAG, &envelope);
    }
    return message != NULL;
}

RUCT_COLD static ruct_error check_stalled_receive(ruct_task *task, ruct_lane *lane)
{
    const ruct_team *team = task->call.team;
    if (!ruct_msg_is_unmatched(&lane->receive) || ruct_task_subsequence(task) != 0 ||
        !will_never_arrive(task, route(task, lane, lane->round.from, team->rank).tag) ||
        ruct_team_excuse_mismatch(team)) {
        return RUCT_PENDING;
    }
    ruct_msg_cancel_receive(&lane->receive);
    return ruct_fail(RUCT_ERR_MISMATCH,
                     "ranks disagree: rank %d has another collective, count, type, op or root, in "
                     "this call or in an earlier one%s",
                     team->members[lane->round.from].job_rank,
                     task->call.nonblocking ? ""
                                            : ", or makes this blocking call as a nonblocking one");
}

static ruct_error step_lane(ruct_task *task, ruct_lane *lane, bool stalled)
{
    while (!lane->ended) {
        if (lane->send.error != RUCT_PENDING) {
            RUCT_TRY(ruct_msg_result(&lane->send));
        }
        if (lane->receive.error == RUCT_PENDING) {
            return stalled ? check_stalled_receive(task, lane) : RUCT_PENDING;
        }
        RUCT_TRY(ruct_msg_result(&lane->receive));
        if (lane->send.error == RUCT_PENDING) {
            return RUCT_PENDING;
        }
        RUCT_TRY(ruct_round_finish(&task->call, &lane->round));
        lane->at.round++;
        start_round(task, lane);
        ruct_progress_made();
    }
    return RUCT_OK;
}

ruct_error ruct_executor_step(ruct_task *task)
{
    bool stalled = task->state.executor.idle_ticks_seen != ruct_progress_idle_ticks;
    task->state.executor.idle_ticks_seen = ruct_progress_idle_ticks;

    ruct_error overall = RUCT_OK;
    for (unsigned i = 0; i < task->state.executor.lane_count; i++) {
        ruct_error error = step_lane(task, &task->state.executor.lanes[i], stalled);
        if (error == RUCT_PENDING) {
            overall = RUCT_PENDING;
        } else if (error != RUCT_OK) {
            return error;
        }
    }
    return overall;
}

void ruct_executor_abandon(ruct_task *task, int cause)
{
    for (unsigned i = 0; i < task->state.executor.lane_count; i++) {
        ruct_msg_abandon(&task->state.executor.lanes[i].send, cause);
        ruct_msg_abandon(&task->state.executor.lanes[i].receive, cause);
    }
}

int ruct_executor_find_awaited(const ruct_task *task)
{
    for (unsigned i = 0; i < task->state.executor.lane_count; i++) {
        const ruct_lane *lane = &task->state.executor.lanes[i];
        if (lane->receive.error == RUCT_PENDING) {
            return lane->round.from;
        }
        if (lane->send.error == RUCT_PENDING) {
            return lane->round.to;
        }
    }
    return RUCT_NO_PEER;
}
