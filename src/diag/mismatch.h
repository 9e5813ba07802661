/* The text of a report on ranks that disagree in a collective: a headline, and each rank's call.
 *
 * ructrun lists all ranks under the headline, and a rank that must report by itself lists two.
 */
#pragma once

#include "diag/journal.h"

/* Where the ranks' calls differ, relative to the collective that the report names. */
typedef enum {
    RUCT_MISMATCH_IN,
    RUCT_MISMATCH_IN_OR_JUST_BEFORE,
    RUCT_MISMATCH_BEFORE, /* In calls that the journals no longer hold. */
} ruct_mismatch_place;

/* For the `number` that ruct_journal_first_conflict has found in these views. */
ruct_mismatch_place ruct_mismatch_locate(const ruct_journal_view *const *views, size_t count,
                                         uint64_t number);

/* Such as "ranks disagree in collective 12 on MPI_COMM_WORLD". */
ruct_report_text ruct_mismatch_headline(ruct_mismatch_place place, uint64_t number,
                                        const char *communicator);

/* True if the view's owner has yet to make that call, and still can. */
static inline bool ruct_mismatch_is_late(const ruct_journal_view *view, uint64_t number)
{
    return view->calls < number && view->state == RUCT_JOURNAL_OPEN;
}

/* True if the view's owner has freed the communicator or finalized in place of that call. */
static inline bool ruct_mismatch_has_closed(const ruct_journal_view *view, uint64_t number)
{
    return view->calls < number && view->state != RUCT_JOURNAL_OPEN;
}

/* What to show for a rank whose view does not hold that call, such as "not there yet". */
const char *ruct_mismatch_explain_absence(const ruct_journal_view *view, uint64_t number);
