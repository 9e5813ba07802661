#include "coll/engine/mismatch_probe.h"

#include "base/clock.h"
#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "coll/engine/failure.h"
#include "datatype/type.h"

#include <inttypes.h>

/* No team has so many members, and the transport's last message has all bits set. */
#define PROBE_TAG (~RUCT_TAG_USER_BITS)

#define FIRST_AFTER (400 * RUCT_MILLISECOND)
/* A note may have been read before its reader reached the call. */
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

static ruct_span span_of(probe *p)
{
    ruct_data data = ruct_data_of_bytes(&p->journal, sizeof p->journal);
    return ruct_span_whole(&data);
}

/* The send is synchronous, so notes do not pile up at a rank that is too busy to read them. */
static void send(const ruct_team *team, int offset, probe *p)
{
    const ruct_member *reader = &team->members[(team->rank + team->size + offset) % team->size];
    if (p->transfer.error != RUCT_PENDING && ruct_journal_copy(team->journal, &p->journal)) {
        p->journal.owner = ruct_job.rank;
        p->journal.context = reader->context;
        ruct_span span = span_of(p);
        ruct_ucx_send_synchronous(reader->job_rank, PROBE_TAG, &span, &p->transfer);
    }
}

static void send_all(const ruct_team *team)
{
    for (int i = 0; 1 << i < team->size; i++) {
        send(team, 1 << i, &outgoing[i][0]);
        send(team, -(1 << i), &outgoing[i][1]);
    }
}

static void compare(const ruct_journal_view *theirs)
{
    ruct_journal_view own;
    if (theirs->context >= ruct_own_page->journal_count ||
        !ruct_journal_copy(&ruct_own_page->journals[theirs->context], &own) ||
        own.id != theirs->id) {
        return;
    }
    uint64_t number = ruct_journal_first_conflict((const ruct_journal_view *[]){&own, theirs}, 2);
    if (number == 0) {
        return;
    }
    const ruct_journal_run *own_run = ruct_journal_find(&own, number);
    const ruct_journal_run *their_run = ruct_journal_find(theirs, number);
    bool is_here = own_run == NULL || their_run == NULL ||
                   !ruct_signature_matches(own_run->signature, their_run->signature);
    char reason[RUCT_ERROR_MESSAGE_MAX];
    snprintf(reason, sizeof reason,
             "ranks disagree %s collective %" PRIu64 " on %s\n  rank %d: %s\n  rank %d: %s",
             is_here ? "in" : "at some point before", number, own.label.name, ruct_job.rank,
             own_run != NULL ? ruct_signature_format(own_run->signature, own.label.internal_call,
                                                     ruct_type_id_describe)
                                   .text
                             : ruct_journal_word_end(&own),
             theirs->owner,
             their_run != NULL
                 ? ruct_signature_format(their_run->signature, theirs->label.internal_call,
                                         ruct_type_id_describe)
                       .text
                 : ruct_journal_word_end(theirs));
    ruct_coll_abort_on_mismatch(reason);
}

static void read_all(void)
{
    while (!receiving || incoming.transfer.error != RUCT_PENDING) {
        if (receiving && incoming.transfer.error == RUCT_OK) {
            compare(&incoming.journal);
        }
        /* A receive that stayed posted would slow the matching of the program's messages. */
        ruct_envelope envelope;
        receiving = expecting || ruct_ucx_probe(PROBE_TAG, RUCT_TAG_ALL_BITS, false, &envelope);
        if (!receiving) {
            return;
        }
        ruct_span span = span_of(&incoming);
        ruct_ucx_receive(PROBE_TAG, RUCT_TAG_ALL_BITS, &span, &incoming.transfer);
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
        ruct_ucx_cancel(&incoming.transfer);
    }
    expecting = receiving = false;
}
