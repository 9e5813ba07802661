#include "diag/mismatch.h"

#include <inttypes.h>
#include <stdio.h>

ruct_mismatch_place ruct_mismatch_locate(const ruct_journal_view *const *views, size_t count,
                                         uint64_t number)
{
    const ruct_journal_run *first = NULL;
    bool any_has_closed = false;
    for (size_t i = 0; i < count; i++) {
        const ruct_journal_run *run = ruct_journal_find(views[i], number);
        if (run != NULL && first != NULL &&
            !ruct_signature_agrees(run->signature, first->signature)) {
            return RUCT_MISMATCH_IN;
        }
        if (run != NULL && (first == NULL || first->signature.shape & RUCT_SIGNATURE_IDLE)) {
            first = run;
        }
        any_has_closed |= ruct_mismatch_has_closed(views[i], number);
    }
    return first != NULL && any_has_closed ? RUCT_MISMATCH_IN : RUCT_MISMATCH_BEFORE;
}

ruct_report_text ruct_mismatch_headline(ruct_mismatch_place place, uint64_t number,
                                        const char *communicator)
{
    static const char *const places[] = {
        [RUCT_MISMATCH_IN] = "in",
        [RUCT_MISMATCH_IN_OR_JUST_BEFORE] = "in or just before",
        [RUCT_MISMATCH_BEFORE] = "at some point before",
    };
    ruct_report_text headline;
    snprintf(headline.text, sizeof headline.text, "ranks disagree %s collective %" PRIu64 " on %s",
             places[place], number, communicator);
    return headline;
}

const char *ruct_mismatch_explain_absence(const ruct_journal_view *view, uint64_t number)
{
    if (ruct_mismatch_has_closed(view, number)) {
        return view->state == RUCT_JOURNAL_FREED ? "freed it" : "MPI_Finalize()";
    }
    return ruct_mismatch_is_late(view, number) ? "not there yet" : "too far ahead to tell";
}
