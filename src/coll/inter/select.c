/* What each rank of an intercommunicator does in a collective, and with which algorithm. */
#include "coll/inter/inter.h"

/* Short blocks go through the leaders once a tree saves enough messages. */
#define TREE_RANKS_MIN 8
#define TREE_BLOCK_MAX (2 * RUCT_KIB)

static bool flows_from_root(ruct_coll_kind kind)
{
    return kind == RUCT_COLL_BCAST || kind == RUCT_COLL_SCATTER || kind == RUCT_COLL_SCATTERV;
}

bool ruct_inter_sends(const ruct_call *call)
{
    return !ruct_coll_kind_is_rooted(call->kind) ||
           ruct_inter_is_root(call) == flows_from_root(call->kind);
}

bool ruct_inter_receives(const ruct_call *call)
{
    return !ruct_coll_kind_is_rooted(call->kind) || !ruct_inter_sends(call);
}

ruct_signature ruct_inter_signature(const ruct_call *call)
{
    const ruct_team *team = call->team;
    bool first = ruct_team_is_in_first_group(team);
    if (call->kind == RUCT_COLL_ALLGATHER || call->kind == RUCT_COLL_ALLTOALL) {
        size_t sent = call->send_blocks.longest;
        size_t received = call->receive_blocks.longest;
        return ruct_signature_make_two_way(call->kind, first ? sent : received,
                                           first ? received : sent);
    }
    if (ruct_inter_is_idle(call)) {
        return ruct_signature_make_idle(call->kind, first);
    }
    if (ruct_coll_kind_is_rooted(call->kind)) {
        return ruct_signature_make_one_way(
            call->kind, call->bytes, team->members[call->root].job_rank, call->root < team->split);
    }
    ruct_signature signature = ruct_signature_make(call->kind, call->bytes, 0);
    signature.shape |= RUCT_SIGNATURE_INTER;
    return signature;
}

static ruct_error do_nothing(ruct_task *task)
{
    (void)task;
    return RUCT_OK;
}

static const ruct_algorithm idle = {.name = "idle", .step = do_nothing};

/* `ranks` is how many each receiver of a direct exchange would hear from, or a root talk to. */
static const ruct_algorithm *for_equal_blocks(const ruct_call *call, int ranks)
{
    return ranks >= TREE_RANKS_MIN && call->bytes <= TREE_BLOCK_MAX ? &ruct_inter_leaders
                                                                    : &ruct_inter_direct;
}

const ruct_algorithm *ruct_inter_select(const ruct_call *call)
{
    const ruct_team *team = call->team;
    if (ruct_inter_is_idle(call)) {
        return &idle;
    }
    switch (call->kind) {
    case RUCT_COLL_GATHER:
    case RUCT_COLL_SCATTER:
        return for_equal_blocks(call, ruct_team_group_at(team, call->root >= team->split).size);
    case RUCT_COLL_ALLGATHER:
        return for_equal_blocks(call, RUCT_MAX(team->split, team->size - team->split));
    default:
        return call->kind == RUCT_COLL_BCAST || call->reduction != NULL ? &ruct_inter_leaders
                                                                        : &ruct_inter_direct;
    }
}
