#include "coll/engine/mismatch_probe.h"

#include "base/clock.h"
#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "coll/engine/failure.h"

#include <stdio.h>

/* No other message has this tag: no job has a rank as high as its source field, and the last
 * message of MPI_Finalize also sets the user bits. Its context is that of MPI_COMM_WORLD. */
#define PROBE_TAG (RUCT_TAG_COLLECTIVE | RUCT_TAG_SOURCE_BITS)

#define FIRST_AFTER (400 * RUCT_MILLISECOND)
/* A probe is repeated, as its receiver may have read it before reaching the collective. */
#define AGAIN_AFTER RUCT_SECOND

enum {
    DISTANCES = 16, /* The powers of two below the largest size. */
};

typedef struct {
    ruct_transfer transfer;
    ruct_journal_view journal;
} probe;

static probe outgoing[DISTANCES][2];
static probe incoming;
static bool receiving;
static bool expecting;

static bool is_needed(void)
{
    return ruct_settings.check && !ruct_page_is_watched() && !ruct_deaths.survivable;
}

static ruct_data data_of(probe *p)
{
    return ruct_data_of_bytes(&p->journal, sizeof p->journal);
}

/* The send is synchronous, so probes do not pile up at a rank that is too busy to read them. */
static void send(const ruct_team *team, int offset, probe *p)
{
    const ruct_member *reader = &team->members[(team->rank + team->size + offset) % team->size];
    if (p->transfer.error != RUCT_PENDING && ruct_journal_copy(team->journal, &p->journal)) {
        p->journal.owner = ruct_job.rank;
        p->journal.context = reader->context;
        ruct_data data = data_of(p);
        ruct_msg_send(
            ruct_member_destination(&ruct_team_of_context(0)->members[reader->job_rank], PROBE_TAG),
            &data, true, &p->transfer);
    }
}

static void send_all(const ruct_team *team)
{
    for (int i = 0; 1 << i < team->size; i++) {
        send(team, 1 << i, &outgoing[i][0]);
        send(team, -(1 << i), &outgoing[i][1]);
    }
}

static ruct_report_text format_call(const ruct_journal_view *view, uint64_t number)
{
    const ruct_journal_run *run = ruct_journal_find(view, number);
    if (run != NULL) {
        return ruct_signature_format(run->signature, view->label.internal_call,
                                     ruct_type_id_describe);
    }
    ruct_report_text absence;
    snprintf(absence.text, sizeof absence.text, "%s", ruct_mismatch_explain_absence(view, number));
    return absence;
}

static void compare(const ruct_journal_view *theirs)
{
    ruct_journal_view own;
    if (theirs->context >= ruct_own_page->journal_count ||
        !ruct_journal_copy(&ruct_own_page->journals[theirs->context], &own) ||
        own.id != theirs->id) {
        return;
    }
    const ruct_journal_view *views[] = {&own, theirs};
    uint64_t number = ruct_journal_first_conflict(views, 2);
    if (number != 0) {
        ruct_mismatch_place place = ruct_mismatch_locate(views, 2, number);
        ruct_coll_abort_on_pair(ruct_mismatch_headline(place, number, own.label.name).text,
                                format_call(&own, number).text, theirs->owner,
                                format_call(theirs, number).text);
    }
}

static void read_all(void)
{
    while (!receiving || incoming.transfer.error != RUCT_PENDING) {
        if (receiving && incoming.transfer.error == RUCT_OK) {
            compare(&incoming.journal);
        }
        ruct_envelope envelope;
        receiving = expecting || ruct_msg_probe(PROBE_TAG, RUCT_MATCH_EXACT, false, &envelope);
        if (!receiving) {
            return;
        }
        ruct_data data = data_of(&incoming);
        ruct_msg_receive(PROBE_TAG, RUCT_MATCH_EXACT, &data, &incoming.transfer);
        if (incoming.transfer.error != RUCT_OK && incoming.transfer.error != RUCT_PENDING) {
            return;
        }
    }
}

void ruct_mismatch_probe_exchange(const ruct_page_wait *wait)
{
    static int64_t next_at;
    if (!is_needed()) {
        return;
    }
    read_all();
    if (wait->wait_reason.number != 0 && wait->waited >= FIRST_AFTER &&
        ruct_clock_now() >= next_at) {
        next_at = ruct_clock_now() + AGAIN_AFTER;
        send_all(ruct_team_of_context(wait->wait_reason.context));
    }
}

void ruct_mismatch_probe_expect(void)
{
    expecting = is_needed() && ruct_job.size > 1;
    if (expecting) {
        read_all();
    }
}

void ruct_mismatch_probe_stop(void)
{
    if (receiving && incoming.transfer.error == RUCT_PENDING) {
        ruct_msg_cancel_receive(&incoming.transfer);
    }
    expecting = receiving = false;
}
