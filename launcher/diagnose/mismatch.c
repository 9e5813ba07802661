#include "launcher/diagnose/mismatch.h"

#include "datatype/type.h"
#include "diag/mismatch.h"
#include "launcher/diagnose/rank_sets.h"

enum {
    REPRESENTATIVES_MAX = 8,
};

enum {
    IN_THE_CALL,
    ELSEWHERE,
};

bool ruct_mismatch_find(const ruct_snapshot *snapshot, ruct_mismatch *found)
{
    ruct_snapshot_comm comm;
    for (size_t i = 0; i < snapshot->journal_count; i += comm.count) {
        comm = ruct_snapshot_find_comm(snapshot, snapshot->journals[i]->id);
        uint64_t number = snapshot->ranks[comm.members[0]->owner].state.check_enabled
                              ? ruct_journal_first_conflict(comm.members, comm.count)
                              : 0;
        if (number != 0) {
            *found = (ruct_mismatch){.comm = comm, .number = number};
            /* A member may not even have finished making the communicator. */
            found->has_latecomers = comm.count < (size_t)comm.members[0]->label.size;
            for (size_t member = 0; member < comm.count; member++) {
                found->has_latecomers |= ruct_mismatch_is_late(comm.members[member], number);
            }
            return true;
        }
    }
    return false;
}

/* Signatures that match may name different types. The first seen is shown for all that match it, so
 * that their ranks share a line. */
typedef struct {
    ruct_signature signatures[REPRESENTATIVES_MAX];
    size_t count;
} representatives;

static ruct_signature representative_of(representatives *known, ruct_signature signature)
{
    for (size_t i = 0; i < known->count; i++) {
        if (ruct_signature_matches(known->signatures[i], signature)) {
            return known->signatures[i];
        }
    }
    if (known->count < REPRESENTATIVES_MAX) {
        known->signatures[known->count++] = signature;
    }
    return signature;
}

void ruct_mismatch_write(const ruct_snapshot *snapshot, const ruct_mismatch *found, FILE *stream)
{
    ruct_rank_sets sets = {0};
    representatives known = {0};
    for (size_t i = 0; i < found->comm.count; i++) {
        const ruct_journal_view *view = found->comm.members[i];
        const ruct_journal_run *run = ruct_journal_find(view, found->number);
        if (run != NULL) {
            ruct_signature signature = representative_of(&known, run->signature);
            ruct_rank_sets_add(
                &sets, view->owner, IN_THE_CALL, "%s",
                ruct_signature_format(signature, view->label.internal_call, ruct_type_id_describe)
                    .text);
        } else {
            ruct_rank_sets_add(&sets, view->owner,
                               ruct_mismatch_has_closed(view, found->number) ? IN_THE_CALL
                                                                             : ELSEWHERE,
                               "%s", ruct_mismatch_explain_absence(view, found->number));
        }
    }
    const ruct_snapshot_comm *comm = &found->comm;
    ruct_mismatch_place place = ruct_mismatch_locate(comm->members, comm->count, found->number);
    fprintf(stream, "ructmpi: %s\n",
            ruct_mismatch_headline(place, found->number, comm->members[0]->label.name).text);
    ruct_rank_sets_write(&sets, snapshot, false, "ranks, with other calls", stream);
}
