#include "coll/failure.h"

#include "bootstrap/bootstrap.h"
#include "shm/circle.h"

#include <inttypes.h>
#include <stdlib.h>

#define BIT(NAME) (1U << RUCT_COLL_##NAME)
#define REDUCING                                                                                  \
    (BIT(REDUCE) | BIT(ALLREDUCE) | BIT(REDUCE_SCATTER) | BIT(REDUCE_SCATTER_BLOCK) | BIT(SCAN) | \
     BIT(EXSCAN))
#define ROOTED \
    (BIT(BCAST) | BIT(REDUCE) | BIT(GATHER) | BIT(GATHERV) | BIT(SCATTER) | BIT(SCATTERV))

typedef struct {
    char text[160];
} wording;

static wording describe(ruct_signature signature)
{
    ruct_signature_fields call = ruct_signature_unpack(signature);
    unsigned kind = 1U << call.kind;
    char amount[96];
    char root[24] = "";

    if ((kind & REDUCING) && call.op != RUCT_OP_USER && call.type < RUCT_TYPE_IDS) {
        snprintf(amount, sizeof amount, "count=%" PRIu64 ", %s, %s",
                 call.bytes / (uint64_t)ruct_predefined_types[call.type].size,
                 ruct_type_id_name(call.type), ruct_op_id_name(call.op));
    } else if (call.kind == RUCT_COLL_BARRIER) {
        amount[0] = '\0';
    } else {
        snprintf(amount, sizeof amount, "%" PRIu64 " bytes%s", call.bytes,
                 kind & REDUCING ? ", a user's op" : "");
    }
    if (kind & ROOTED) {
        snprintf(root, sizeof root, ", root=%d", call.root);
    }
    wording words;
    snprintf(words.text, sizeof words.text, "%s(%s%s)", ruct_coll_kind_name(call.kind), amount,
             root);
    return words;
}

void ruct_coll_fail(const ruct_task *task, ruct_status status)
{
    const ruct_team *team = task->call.team;
    const ruct_circle *circle = team->circle;
    char reason[2 * RUCT_MESSAGE_MAX];

    if (status == RUCT_ERR_MISMATCH && circle != NULL &&
        circle->dissenter.member != RUCT_CIRCLE_NO_DISSENTER) {
        snprintf(reason, sizeof reason,
                 "ranks disagree in a collective\n  rank %d: %s\n  rank %d: %s", ruct_job.rank,
                 describe(circle->signature).text, team->members[circle->dissenter.member].job_rank,
                 describe(circle->dissenter.signature).text);
    } else {
        snprintf(reason, sizeof reason, "%s: %s", describe(task->signature).text,
                 ruct_status_message());
    }
    ruct_bootstrap_abort(EXIT_FAILURE, reason);
}
