#include "core/p2p.h"

#include "bootstrap/deaths.h"
#include "core/bsend.h"
#include "progress/progress.h"

#include <stdlib.h>

static ruct_tag tag_to_match(const ruct_route *route)
{
    return ruct_tag_make(ruct_team_context(&route->comm->team), RUCT_MAX(route->rank, 0),
                         RUCT_MAX(route->tag, 0));
}

static ruct_tag mask_to_match(const ruct_route *route)
{
    return ~((route->rank == RUCT_ANY ? RUCT_TAG_SOURCE_BITS : 0) |
             (route->tag == RUCT_ANY ? RUCT_TAG_USER_BITS : 0));
}

static ruct_receipt receipt_for(const ruct_envelope *envelope)
{
    return (ruct_receipt){.source = ruct_tag_source(envelope->tag),
                          .tag = ruct_tag_user(envelope->tag),
                          .bytes = envelope->bytes};
}

/* The job rank of a source that the route accepts and that has died, or RUCT_NONE_DEAD. */
static int find_dead_source(const ruct_route *route)
{
    const ruct_team *team = &route->comm->team;
    if (route->rank == RUCT_ANY) {
        return ruct_team_find_dead(team);
    }
    int source = team->members[route->rank].job_rank;
    return ruct_deaths_include(source) ? source : RUCT_NONE_DEAD;
}

static int ask_for_dead_source(const ruct_route *route)
{
    ruct_deaths_listen();
    return ruct_deaths.count > 0 ? find_dead_source(route) : RUCT_NONE_DEAD;
}

void ruct_p2p_review_receive(const ruct_route *route, ruct_transfer *transfer)
{
    int dead = find_dead_source(route);
    if (dead != RUCT_NONE_DEAD) {
        ruct_ucx_abandon(transfer, dead);
    }
}

_Static_assert((int)RUCT_ANY == RUCT_PAGE_ANY, "the status page takes ranks and tags as they are");

static int job_rank_of(const ruct_route *route)
{
    return route->rank >= 0 ? route->comm->team.members[route->rank].job_rank : RUCT_PAGE_ANY;
}

static void describe_label(const ruct_route *route, ruct_aim *aim)
{
    if (route->tag != RUCT_ANY) {
        ruct_aim_say(aim, " with tag %d", route->tag);
    }
    ruct_aim_say(aim, " on %s", route->comm->team.journal->cover.name);
}

void ruct_p2p_describe_send(const void *route, ruct_aim *aim)
{
    aim->peer = job_rank_of(route);
    ruct_aim_say(aim, " for rank %d to take a message", aim->peer);
    describe_label(route, aim);
}

void ruct_p2p_describe_receive(const void *route, ruct_aim *aim)
{
    aim->peer = job_rank_of(route);
    if (aim->peer == RUCT_PAGE_ANY) {
        ruct_aim_say(aim, " for a message from any rank");
    } else {
        ruct_aim_say(aim, " for a message from rank %d", aim->peer);
    }
    describe_label(route, aim);
}

void ruct_p2p_start_send(const ruct_route *route, const ruct_data *data, bool synchronous,
                         ruct_transfer *transfer)
{
    const ruct_team *team = &route->comm->team;
    const ruct_member *peer = &team->members[route->rank];
    ruct_tag tag = ruct_tag_make(peer->context, team->rank, route->tag);
    ruct_span span = ruct_span_whole(data);
    ruct_page_note(ruct_deed_make(RUCT_DEED_SEND, peer->job_rank, route->tag));
    if (synchronous) {
        ruct_ucx_send_synchronous(peer->job_rank, tag, &span, transfer);
    } else {
        ruct_ucx_send(peer->job_rank, tag, &span, transfer);
    }
}

void ruct_p2p_start_receive(const ruct_message *message, ruct_transfer *transfer)
{
    const ruct_route *route = &message->route;
    ruct_span span = ruct_span_whole(&message->data);
    ruct_page_note(ruct_deed_make(RUCT_DEED_RECEIVE, job_rank_of(route), route->tag));
    int dead = RUCT_UNLIKELY(ruct_deaths.survivable) ? ask_for_dead_source(route) : RUCT_NONE_DEAD;
    if (dead != RUCT_NONE_DEAD) {
        ruct_ucx_refuse(transfer, dead);
    } else if (route->claimed != NULL) {
        ruct_ucx_receive_claimed(route->claimed, &span, transfer);
    } else {
        ruct_ucx_receive(tag_to_match(route), mask_to_match(route), &span, transfer);
    }
}

ruct_status ruct_p2p_end_receive(const ruct_transfer *transfer, ruct_receipt *receipt)
{
    bool unmatched = transfer->cancelled || transfer->status == RUCT_ERR_PEER_LOST;
    *receipt = unmatched ? RUCT_EMPTY_RECEIPT : receipt_for(&transfer->envelope);
    receipt->cancelled = transfer->cancelled;
    if (RUCT_UNLIKELY(transfer->status != RUCT_OK)) {
        receipt->bytes = 0;
    }
    return ruct_ucx_result(transfer);
}

/* Another thread may free the communicator or the type while this one waits. */
static void hold(const ruct_message *message)
{
    ruct_comm_retain(message->route.comm);
    ruct_type_retain(message->type);
}

static void let_go(const ruct_message *message)
{
    ruct_type_release(message->type);
    ruct_comm_release(message->route.comm);
}

static void await_send(const ruct_route *route, const ruct_transfer *transfer)
{
    for (ruct_wait wait = ruct_wait_begin_for(RUCT_WAIT_FOR_MESSAGE, ruct_p2p_describe_send, route);
         transfer->status == RUCT_PENDING;) {
        ruct_wait_turn(&wait);
    }
}

static void await_receive(const ruct_route *route, ruct_transfer *transfer)
{
    for (ruct_wait wait =
             ruct_wait_begin_for(RUCT_WAIT_FOR_MESSAGE, ruct_p2p_describe_receive, route);
         transfer->status == RUCT_PENDING;) {
        ruct_wait_turn(&wait);
        if (transfer->status == RUCT_PENDING && RUCT_UNLIKELY(ruct_deaths.count > 0)) {
            ruct_p2p_review_receive(route, transfer);
        }
    }
}

ruct_status ruct_p2p_send(const ruct_message *message, ruct_send_mode mode)
{
    if (message->route.rank == RUCT_NOBODY) {
        return RUCT_OK;
    }
    if (mode == RUCT_SEND_BUFFERED) {
        return ruct_bsend(message);
    }
    ruct_transfer transfer;
    ruct_p2p_start_send(&message->route, &message->data, mode == RUCT_SEND_SYNCHRONOUS, &transfer);
    if (transfer.status == RUCT_PENDING) {
        hold(message);
        await_send(&message->route, &transfer);
        let_go(message);
    } else if (transfer.status == RUCT_OK) {
        ruct_progress_tend();
    }
    return ruct_ucx_result(&transfer);
}

ruct_status ruct_p2p_receive(const ruct_message *message, ruct_receipt *receipt)
{
    if (message->route.rank == RUCT_NOBODY) {
        *receipt = RUCT_RECEIPT_FROM_NOBODY;
        return RUCT_OK;
    }
    ruct_transfer transfer;
    ruct_p2p_start_receive(message, &transfer);
    hold(message);
    await_receive(&message->route, &transfer);
    let_go(message);
    ruct_progress_tend();
    return ruct_p2p_end_receive(&transfer, receipt);
}

ruct_status ruct_p2p_exchange(const ruct_message *out, const ruct_message *in,
                              ruct_receipt *receipt)
{
    if (in->route.rank == RUCT_NOBODY) {
        *receipt = RUCT_RECEIPT_FROM_NOBODY;
        return ruct_p2p_send(out, RUCT_SEND_STANDARD);
    }
    ruct_transfer transfer;
    ruct_p2p_start_receive(in, &transfer);
    hold(in);
    ruct_status sent = ruct_p2p_send(out, RUCT_SEND_STANDARD);
    if (RUCT_UNLIKELY(sent != RUCT_OK)) {
        ruct_ucx_cancel(&transfer);
    }
    await_receive(&in->route, &transfer);
    let_go(in);
    *receipt = RUCT_EMPTY_RECEIPT;
    return sent != RUCT_OK ? sent : ruct_p2p_end_receive(&transfer, receipt);
}

ruct_status ruct_p2p_replace(const ruct_message *out, const ruct_message *in, ruct_receipt *receipt)
{
    if (out->route.rank == RUCT_NOBODY || in->route.rank == RUCT_NOBODY) {
        return ruct_p2p_exchange(out, in, receipt);
    }
    *receipt = RUCT_EMPTY_RECEIPT;
    char small[4 * RUCT_KIB];
    size_t size = out->data.bytes;
    char *bytes = size <= sizeof small ? small : malloc(size);
    if (bytes == NULL) {
        return ruct_fail(RUCT_ERR_NO_MEM, "out of memory for a copy of %zu bytes", size);
    }
    ruct_status status = ruct_data_read(&out->data, 0, size, bytes);
    if (status == RUCT_OK) {
        ruct_message copy = {out->route, out->type, ruct_data_of_bytes(bytes, size)};
        status = ruct_p2p_exchange(&copy, in, receipt);
    }
    if (bytes != small) {
        free(bytes);
    }
    return status;
}

ruct_status ruct_p2p_probe(ruct_route *route, bool wait, bool claim, ruct_receipt *receipt)
{
    if (route->rank == RUCT_NOBODY) {
        *receipt = RUCT_RECEIPT_FROM_NOBODY;
        return RUCT_OK;
    }
    ruct_tag tag = tag_to_match(route);
    ruct_tag mask = mask_to_match(route);
    ruct_envelope envelope;
    ruct_ucx_message *found;
    ruct_progress_poll();
    for (ruct_wait turns =
             ruct_wait_begin_for(RUCT_WAIT_FOR_MESSAGE, ruct_p2p_describe_receive, route);
         ; ruct_wait_turn(&turns)) {
        int dead = RUCT_UNLIKELY(ruct_deaths.count > 0) ? find_dead_source(route) : RUCT_NONE_DEAD;
        if (dead != RUCT_NONE_DEAD) {
            return ruct_deaths_check(dead);
        }
        found = ruct_ucx_probe(tag, mask, claim, &envelope);
        if (found != NULL) {
            break;
        }
        if (!wait) {
            ruct_progress_idle(ruct_p2p_describe_receive, route);
            return RUCT_PENDING;
        }
    }
    *receipt = receipt_for(&envelope);
    if (claim) {
        route->claimed = found;
        route->rank = receipt->source;
    }
    return RUCT_OK;
}
