/* Bruck's algorithm. A rank sends to each other at most once, so the sender names the round, and
 * the order of messages between a pair keeps successive huddles apart.
 */
#include "core/subgroup.h"

#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "progress/progress.h"
#include "ucx_transport/transport.h"

#include <stdlib.h>

static ruct_tag tag_for(const ruct_subgroup *subgroup, int sender, int receiver)
{
    uint16_t context = subgroup->team->members[receiver].context | RUCT_CONTEXT_ASIDE;
    return RUCT_TAG_COLLECTIVE | ruct_tag_make(context, sender, subgroup->tag);
}

static int find_dead(const ruct_subgroup *subgroup)
{
    for (int i = 0; ruct_deaths.count > 0 && i < subgroup->size; i++) {
        int job_rank = subgroup->team->members[subgroup->ranks[i]].job_rank;
        if (ruct_deaths_include(job_rank)) {
            return job_rank;
        }
    }
    return RUCT_NONE_DEAD;
}

static ruct_error run_round(const ruct_subgroup *subgroup, int distance, size_t size, char *all)
{
    const ruct_team *team = subgroup->team;
    int to = subgroup->ranks[(subgroup->rank - distance + subgroup->size) % subgroup->size];
    int from = subgroup->ranks[(subgroup->rank + distance) % subgroup->size];
    size_t bytes = (size_t)RUCT_MIN(distance, subgroup->size - distance) * size;
    ruct_data data = ruct_data_of_bytes(all, (size_t)subgroup->size * size);
    ruct_span known = ruct_span_of(&data, 0, bytes);
    ruct_span news = ruct_span_of(&data, (size_t)distance * size, bytes);

    ruct_transfer send, receive;
    ruct_ucx_send(team->members[to].job_rank, tag_for(subgroup, team->rank, to), &known, &send);
    ruct_ucx_receive(tag_for(subgroup, from, team->rank), RUCT_TAG_ALL_BITS, &news, &receive);
    for (ruct_wait wait = ruct_wait_begin(RUCT_WAIT_FOR_MESSAGE);
         send.error == RUCT_PENDING || (send.error == RUCT_OK && receive.error == RUCT_PENDING);) {
        int dead = find_dead(subgroup);
        if (dead != RUCT_NONE_DEAD) {
            ruct_ucx_abandon(&send, dead);
            ruct_ucx_abandon(&receive, dead);
            return ruct_deaths_check(dead);
        }
        ruct_wait_turn(&wait);
    }
    RUCT_TRY(ruct_ucx_result(&send));
    if (receive.error == RUCT_ERR_TRUNCATE ||
        (receive.error == RUCT_OK && receive.envelope.bytes != bytes)) {
        return ruct_fail(RUCT_ERR_MISMATCH,
                         "ranks disagree: rank %d gave another group with tag %d",
                         team->members[from].job_rank, subgroup->tag);
    }
    return ruct_ucx_result(&receive);
}

ruct_error ruct_subgroup_allgather(const ruct_subgroup *subgroup, const void *own, size_t size,
                                   void *all)
{
    memcpy(all, own, size);
    for (int distance = 1; distance < subgroup->size; distance *= 2) {
        int dead = find_dead(subgroup);
        ruct_error error = dead != RUCT_NONE_DEAD ? ruct_deaths_check(dead)
                                                  : run_round(subgroup, distance, size, all);
        if (error == RUCT_ERR_PEER_LOST && ruct_deaths.survivable) {
            return error;
        }
        if (error != RUCT_OK) {
            ruct_bootstrap_abort(EXIT_FAILURE, ruct_error_message());
        }
    }
    return RUCT_OK;
}
