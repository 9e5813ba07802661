/* Runs the plan of Bruck's Allgatherv without the executor, whose tags hold the team's history. In
 * that plan a rank sends to each other at most once, so the sender identifies the round, and the
 * order of messages between a pair keeps successive calls apart. */
#include "coll/engine/subgroup.h"

#include "base/hash.h"
#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "coll/engine/algorithms.h"
#include "msg/msg.h"
#include "progress/progress.h"

#include <stdlib.h>

/* An exchange that a death has ended leaves messages behind, and the next attempt, with fewer
 * members, may well have the same tag. So where that can happen, the members are part of the tag.
 */
static int tag_of(const ruct_subgroup *subgroup)
{
    if (!ruct_deaths.survivable) {
        return subgroup->tag;
    }
    uint64_t hash = ruct_hash_add(RUCT_HASH_START, (uint64_t)subgroup->tag);
    for (int i = 0; i < subgroup->size; i++) {
        hash = ruct_hash_add(hash, (uint64_t)subgroup->ranks[i]);
    }
    return (int)((hash ^ hash >> 32) & RUCT_TAG_USER_BITS);
}

static ruct_destination route(const ruct_team *team, const ruct_subgroup *subgroup, int sender,
                              int receiver)
{
    return ruct_member_destination(
        &team->members[receiver],
        RUCT_TAG_COLLECTIVE | ruct_tag_make(RUCT_CONTEXT_SUBGROUP, sender, tag_of(subgroup)));
}

/* The latest exchange that was given up with all its members alive. Another attempt would take the
 * messages that it left. */
static struct {
    uint32_t epoch; /* Of its team; 0 if there was none. */
    int tag;
} given_up;

int ruct_subgroup_failure(const ruct_team *team, const ruct_subgroup *subgroup)
{
    if (subgroup->parent != NULL && ruct_team_is_revoked(subgroup->parent)) {
        return RUCT_CAUSE_REVOKED;
    }
    if (given_up.epoch == team->members[team->rank].epoch && given_up.tag == tag_of(subgroup)) {
        return RUCT_CAUSE_DEADLOCK;
    }
    for (int i = 0; ruct_deaths.count > 0 && i < subgroup->size; i++) {
        int job_rank = team->members[subgroup->ranks[i]].job_rank;
        if (ruct_deaths_include(job_rank)) {
            return job_rank;
        }
    }
    return RUCT_NONE_DEAD;
}

typedef struct {
    const ruct_team *team;
    const ruct_subgroup *subgroup;
    int job_rank;
} awaited;

static void give_up(void *subject, int cause)
{
    const awaited *peer = subject;
    (void)cause;
    given_up.epoch = peer->team->members[peer->team->rank].epoch;
    given_up.tag = tag_of(peer->subgroup);
}

static void describe(const void *subject, ruct_wait_reason *wait_reason)
{
    const awaited *peer = subject;
    ruct_stall_prospect =
        (ruct_wait_prospect){.give_up = give_up, .subject = (awaited *)peer, .regroups = true};
    wait_reason->peer = peer->job_rank;
    ruct_wait_reason_add(wait_reason, " for rank %d to go on with %s", peer->job_rank,
                         peer->subgroup->tag_name);
}

static ruct_error exchange(const ruct_team *team, const ruct_subgroup *subgroup,
                           const ruct_round *round)
{
    int to = subgroup->ranks[round->to];
    int from = subgroup->ranks[round->from];
    ruct_transfer send, receive;
    ruct_data out = ruct_span_data(&round->send);
    ruct_data in = ruct_span_data(&round->receive);
    ruct_msg_send(route(team, subgroup, team->rank, to), &out, false, &send);
    ruct_msg_receive(route(team, subgroup, from, team->rank).tag, RUCT_MATCH_EXACT, &in, &receive);
    awaited peer = {team, subgroup, team->members[from].job_rank};
    for (ruct_wait wait = ruct_wait_begin_for(RUCT_WAIT_FOR_MESSAGE, describe, &peer);
         send.error == RUCT_PENDING || (send.error == RUCT_OK && receive.error == RUCT_PENDING);) {
        int cause = ruct_subgroup_failure(team, subgroup);
        if (cause != RUCT_NONE_DEAD) {
            ruct_msg_abandon(&send, cause);
            ruct_msg_abandon(&receive, cause);
            return ruct_deaths_blame(cause);
        }
        ruct_wait_turn(&wait);
    }
    RUCT_TRY(ruct_msg_result(&send));
    if (receive.error == RUCT_ERR_TRUNCATE ||
        (receive.error == RUCT_OK && receive.envelope.bytes != round->receive.size)) {
        return ruct_fail(RUCT_ERR_MISMATCH, "ranks disagree: rank %d gave another group with %s",
                         peer.job_rank, subgroup->tag_name);
    }
    return ruct_msg_result(&receive);
}

static ruct_error run_plan(const ruct_team *team, const ruct_subgroup *subgroup,
                           const ruct_call *call, ruct_data scratch)
{
    const ruct_plan *plan = ruct_allgatherv_bruck.plan;
    ruct_plan_position at = {.shape = plan->shape(call), .scratch = scratch};
    ruct_round round = {0};
    int cause = ruct_subgroup_failure(team, subgroup);
    RUCT_TRY(cause != RUCT_NONE_DEAD ? ruct_deaths_blame(cause) : RUCT_OK);
    for (ruct_round_clear(&round); plan->round(call, &at, &round); ruct_round_clear(&round)) {
        if (round.to != RUCT_NO_PEER) {
            RUCT_TRY(exchange(team, subgroup, &round));
        }
        RUCT_TRY(ruct_round_finish(call, &round));
        at.round++;
    }
    return RUCT_OK;
}

ruct_error ruct_subgroup_allgather(const ruct_team *team, const ruct_subgroup *subgroup,
                                   const void *own, size_t size, void *all)
{
    /* A plan reads only the rank and the size of a team. */
    ruct_team members = {.rank = subgroup->rank, .size = subgroup->size};
    ruct_call call =
        ruct_call_allgather(&members, RUCT_COLL_ALLGATHERV, ruct_data_of_bytes(own, size), all);
    call.bytes = call.receive.bytes;
    char *scratch = malloc(call.bytes);
    ruct_error error =
        scratch != NULL ? run_plan(team, subgroup, &call, ruct_data_of_bytes(scratch, call.bytes))
                        : ruct_fail_no_memory("a communicator");
    free(scratch);
    if (error != RUCT_OK && !ruct_deaths_explain(error)) {
        ruct_bootstrap_abort(EXIT_FAILURE, ruct_error_message());
    }
    return error;
}
