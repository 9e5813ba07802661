#include "coll/neighbor/exchange.h"

#include "bootstrap/deaths.h"
#include "coll/engine/failure.h"
#include "coll/engine/tags.h"
#include "coll/engine/team_ops.h"
#include "diag/profile.h"
#include "gpu/marks.h"
#include "progress/helper.h"
#include "progress/progress.h"

/* Only the two ends of an edge need agree on its size, so all that ranks share is the kind. */
static ruct_signature signature_of(const ruct_exchange *exchange)
{
    return ruct_signature_make(exchange->kind, 0, 0);
}

static ruct_report_text format_place(const ruct_exchange *exchange)
{
    return ruct_team_format_place(exchange->team, exchange->number, exchange->persistent);
}

static int job_rank_of(const ruct_exchange *exchange, const ruct_edge *edge)
{
    return exchange->team->members[edge->peer].job_rank;
}

void ruct_exchange_describe(const ruct_exchange *exchange, ruct_wait_reason *wait_reason)
{
    ruct_wait_reason_add(wait_reason, "%s(), %s", ruct_coll_kind_name(exchange->kind),
                         format_place(exchange).text);
    if (!exchange->persistent) {
        wait_reason->number = exchange->number;
        wait_reason->context = ruct_team_context(exchange->team);
    }
    ruct_team_offer_to_give_up(exchange->team);
    if (exchange->kernels != NULL) {
        ruct_stall_prospect.is_local = true;
        ruct_wait_reason_add(wait_reason, "," RUCT_WAITS_FOR_KERNELS);
        return;
    }
    for (int i = 0; i < exchange->count; i++) {
        if (exchange->edges[i].transfer.error == RUCT_PENDING) {
            wait_reason->peer = job_rank_of(exchange, &exchange->edges[i]);
            ruct_wait_reason_add(wait_reason,
                                 i < exchange->receives ? ", for a block from rank %d"
                                                        : ", for rank %d to take a block",
                                 wait_reason->peer);
            return;
        }
    }
}

/* Failures */

/* Its cause has been recorded. */
RUCT_COLD static void fail(ruct_exchange *exchange, ruct_error error)
{
    exchange->error = error;
    if (exchange->team->size == 1 || ruct_deaths_explain(error)) {
        return;
    }
    ruct_coll_abort_on_error(error, ruct_team_format_call(exchange->team, signature_of(exchange)),
                             format_place(exchange));
}

/* As in other collectives, a block that has a count of its own may be shorter than its place. */
RUCT_COLD static void check_short_block(ruct_exchange *exchange, const ruct_edge *edge, size_t sent)
{
    if (ruct_settings.check && (exchange->kind == RUCT_COLL_NEIGHBOR_ALLGATHER ||
                                exchange->kind == RUCT_COLL_NEIGHBOR_ALLTOALL)) {
        fail(exchange, ruct_fail(RUCT_ERR_COUNT, "rank %d sent %zu bytes, but %zu were expected",
                                 job_rank_of(exchange, edge), sent, edge->data.bytes));
    }
}

/* Ends */

static LIST_HEAD(, ruct_exchange) under_way;

static size_t bytes_of(const ruct_edge *edges, int count)
{
    size_t bytes = 0;
    for (int i = 0; i < count; i++) {
        bytes += edges[i].data.bytes;
    }
    return bytes;
}

static ruct_profile_collective describe_for_profile(const ruct_exchange *exchange)
{
    size_t received = bytes_of(exchange->edges, exchange->receives);
    size_t sent = bytes_of(exchange->edges, exchange->count) - received;
    return (ruct_profile_collective){exchange->team->journal, ruct_coll_kind_name(exchange->kind),
                                     "direct", RUCT_MAX(sent, received), RUCT_TRACE_NONE};
}

RUCT_COLD static void profile_start(ruct_exchange *exchange, bool blocking)
{
    ruct_profile_collective collective = describe_for_profile(exchange);
    exchange->started = blocking ? 0 : ruct_profile_begin_nonblocking(&collective);
    ruct_profile_note_collective(&collective);
}

RUCT_COLD static void profile_end(const ruct_exchange *exchange)
{
    if (exchange->started != 0) {
        ruct_profile_collective collective = describe_for_profile(exchange);
        ruct_profile_add_nonblocking(&collective, exchange->started);
    }
}

/* Whoever starts or abandons the transfers counts as one more, so that the end cannot come early.
 */
RUCT_INLINE void count_down(ruct_exchange *exchange)
{
    if (--exchange->pending > 0) {
        return;
    }
    LIST_REMOVE(exchange, link);
    if (ruct_profiling()) {
        profile_end(exchange);
    }
    if (exchange->on_end != NULL) {
        exchange->on_end(exchange);
    }
}

static void on_sent(ruct_transfer *transfer)
{
    ruct_exchange *exchange = RUCT_CONTAINER(transfer, ruct_edge, transfer)->exchange;
    if (RUCT_UNLIKELY(transfer->error != RUCT_OK)) {
        fail(exchange, ruct_msg_result(transfer));
    }
    count_down(exchange);
}

static void on_received(ruct_transfer *transfer)
{
    ruct_edge *edge = RUCT_CONTAINER(transfer, ruct_edge, transfer);
    if (RUCT_UNLIKELY(transfer->error != RUCT_OK)) {
        fail(edge->exchange, ruct_msg_result(transfer));
    } else if (RUCT_UNLIKELY(transfer->envelope.bytes < edge->data.bytes)) {
        check_short_block(edge->exchange, edge, transfer->envelope.bytes);
    }
    count_down(edge->exchange);
}

/* The death of any member ends an exchange, not only a neighbour's: a live neighbour may have given
 * up because of it. */
static ruct_exchange *find_doomed(void)
{
    ruct_exchange *exchange = LIST_FIRST(&under_way);
    while (exchange != NULL && ruct_team_failure(exchange->team) == RUCT_NONE_DEAD) {
        exchange = LIST_NEXT(exchange, link);
    }
    return exchange;
}

void ruct_exchanges_review(void)
{
    for (ruct_exchange *exchange; (exchange = find_doomed()) != NULL;) {
        exchange->pending++;
        for (int i = 0; i < exchange->count; i++) {
            ruct_msg_abandon(&exchange->edges[i].transfer, ruct_team_failure(exchange->team));
        }
        count_down(exchange);
    }
}

/* Starts */

/* Gives false if the team has failed. */
RUCT_COLD static bool preamble(ruct_exchange *exchange)
{
    if (ruct_deaths.survivable) {
        ruct_deaths_listen();
    }
    int cause = ruct_team_failure(exchange->team);
    if (cause != RUCT_NONE_DEAD) {
        exchange->error = ruct_deaths_blame(cause);
    }
    return cause == RUCT_NONE_DEAD;
}

static ruct_destination route_out(const ruct_exchange *exchange, const ruct_edge *edge)
{
    return ruct_team_route(exchange->team, exchange->tag, exchange->team->rank, edge->peer);
}

static ruct_tag tag_in(const ruct_exchange *exchange, const ruct_edge *edge)
{
    return ruct_team_route(exchange->team, exchange->tag, edge->peer, exchange->team->rank).tag;
}

RUCT_INLINE bool receive_at_once(ruct_exchange *exchange, const ruct_edge *edge)
{
    ruct_envelope envelope;
    if (!ruct_msg_receive_at_once(job_rank_of(exchange, edge), tag_in(exchange, edge),
                                  RUCT_MATCH_EXACT, &edge->data, &envelope)) {
        return false;
    }
    if (RUCT_UNLIKELY(envelope.bytes < edge->data.bytes)) {
        check_short_block(exchange, edge, envelope.bytes);
    }
    return true;
}

/* For an edge whose transfer has just been started. */
RUCT_INLINE void follow(ruct_exchange *exchange, ruct_edge *edge,
                        void (*on_end)(ruct_transfer *transfer))
{
    exchange->pending++;
    edge->exchange = exchange;
    edge->transfer.on_end = on_end;
    if (edge->transfer.error != RUCT_PENDING) {
        on_end(&edge->transfer);
    }
}

/* Short sends go first, since their receivers are waiting. The others follow the receives, so that
 * a block for this rank itself is copied only once. */
RUCT_INLINE void start_transfers(ruct_exchange *exchange, bool blocking)
{
    ruct_edge *receive = exchange->edges;
    ruct_edge *first_send = receive + exchange->receives;
    ruct_edge *end = receive + exchange->count;
    ruct_edge *send = first_send;
    while (send < end && ruct_msg_send_at_once(route_out(exchange, send), &send->data, NULL)) {
        send++->transfer.error = RUCT_OK;
    }
    while (blocking && send == end && receive < first_send && receive_at_once(exchange, receive)) {
        receive++->transfer.error = RUCT_OK;
    }
    for (; receive < first_send; receive++) {
        ruct_msg_receive(tag_in(exchange, receive), RUCT_MATCH_EXACT, &receive->data,
                         &receive->transfer);
        follow(exchange, receive, on_received);
    }
    for (; send < end; send++) {
        ruct_msg_send(route_out(exchange, send), &send->data, false, &send->transfer);
        follow(exchange, send, on_sent);
    }
}

RUCT_INLINE void begin(ruct_exchange *exchange, bool blocking)
{
    LIST_INSERT_HEAD(&under_way, exchange, link);
    if (RUCT_LIKELY(!ruct_coll_has_preamble()) || preamble(exchange)) {
        start_transfers(exchange, blocking);
    }
    count_down(exchange);
}

/* Later exchanges may overtake these, since each has a tag of its own. */
static LIST_HEAD(, ruct_exchange) behind_kernels;

static void review_kernels(void);

static const ruct_poller kernels_poller = {.poll = review_kernels, .fd = -1};

static void review_kernels(void)
{
    for (ruct_exchange *exchange = LIST_FIRST(&behind_kernels), *next; exchange != NULL;
         exchange = next) {
        next = LIST_NEXT(exchange, link);
        if (ruct_coll_is_past(exchange->team, &exchange->kernels)) {
            LIST_REMOVE(exchange, link);
            ruct_progress_made();
            begin(exchange, false);
        }
    }
    if (LIST_EMPTY(&behind_kernels)) {
        ruct_progress_remove(&kernels_poller);
    }
}

RUCT_INLINE void start(ruct_exchange *exchange, bool blocking)
{
    if (ruct_profiling()) {
        profile_start(exchange, blocking);
    }
    exchange->error = RUCT_OK;
    exchange->pending = 1;
    if (RUCT_LIKELY(exchange->kernels == NULL) ||
        ruct_coll_is_past(exchange->team, &exchange->kernels)) {
        begin(exchange, blocking);
        return;
    }
    if (LIST_EMPTY(&behind_kernels)) {
        ruct_progress_add(&kernels_poller);
    }
    LIST_INSERT_HEAD(&behind_kernels, exchange, link);
    if (!blocking) {
        ruct_helper_engage();
    }
}

void ruct_exchange_prepare(ruct_exchange *exchange, void (*on_end)(ruct_exchange *exchange))
{
    exchange->persistent = false;
    exchange->on_end = on_end;
    exchange->number = ruct_team_record(exchange->team, signature_of(exchange));
    exchange->tag = ruct_tag_of_exchange(exchange->kind, false, exchange->number);
}

ruct_error ruct_exchange_prepare_persistent(ruct_exchange *exchange, ruct_subsequence *subsequence,
                                            void (*on_end)(ruct_exchange *exchange))
{
    ruct_team *team = exchange->team;
    ruct_team_name_internal_call(team);
    ruct_team_record(team, ruct_signature_make(RUCT_COLL_INTERNAL, 0, exchange->kind));
    RUCT_TRY(ruct_team_take_subsequence(team, subsequence));
    exchange->persistent = true;
    exchange->on_end = on_end;
    exchange->number = 0;
    exchange->tag = ruct_tag_of_exchange(exchange->kind, true, subsequence->number);
    return RUCT_OK;
}

void ruct_exchange_start(ruct_exchange *exchange)
{
    exchange->number += exchange->persistent;
    start(exchange, false);
}

static void describe_blocking(const void *exchange, ruct_wait_reason *wait_reason)
{
    wait_reason->text[0] = '\0';
    ruct_exchange_describe(exchange, wait_reason);
}

ruct_error ruct_exchange_run(ruct_exchange *exchange)
{
    ruct_exchange_prepare(exchange, NULL);
    start(exchange, true);
    for (ruct_wait wait = ruct_wait_begin_for(RUCT_WAIT_FOR_MESSAGE, describe_blocking, exchange);
         exchange->pending > 0;) {
        ruct_wait_turn(&wait);
    }
    /* Another thread may have been the one to learn of a death, and to record it. */
    return ruct_deaths_explain(exchange->error)
               ? ruct_deaths_blame(ruct_team_failure(exchange->team))
               : exchange->error;
}
