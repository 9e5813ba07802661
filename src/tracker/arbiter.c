#include "tracker/arbiter.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(ruct_verdict) + (1 + sizeof(ruct_seat)) * RUCT_TRACKER_RANKS_MAX <=
                   RUCT_FRAME_PAYLOAD_MAX,
               "the verdict of the largest shrink does not fit in a frame");

/* One block holds this and all that it points to. */
typedef struct ruct_open_agreement {
    struct ruct_open_agreement *next;
    int size;
    int awaited; /* Every member below this rank of the job has voted or is gone. */
    bool shrinks;
    uint8_t *members;
    uint8_t *voters;
    uint8_t *acknowledged; /* By every voter. */
    /* These three lie one after the other, as the payload of AGREED. */
    ruct_verdict *verdict;
    uint8_t *failed;
    ruct_seat *seats;
} agreement;

static ruct_error malformed(const ruct_frame *frame, const char *what)
{
    return ruct_fail(RUCT_ERR_MALFORMED_FRAME, "malformed frame: rank %d's %s", frame->rank, what);
}

static ruct_voter_state state_of(const ruct_arbiter *arbiter, int rank)
{
    return arbiter->hooks.state(arbiter->hooks.context, rank);
}

static void send_to(const ruct_arbiter *arbiter, int rank, int kind, const void *payload,
                    size_t length)
{
    arbiter->hooks.send(arbiter->hooks.context, &(ruct_frame){kind, rank, 0, payload, length});
}

static ruct_error open_agreement(const ruct_arbiter *arbiter, const ruct_ballot *ballot,
                                 agreement **made)
{
    size_t set = ruct_rank_bits_size(arbiter->job_size);
    int size = ruct_be16_value(ballot->size);
    size_t seats = ballot->shrinks ? (size_t)size * sizeof(ruct_seat) : 0;
    agreement *a = calloc(1, sizeof *a + 4 * set + sizeof(ruct_verdict) + seats);
    if (a == NULL) {
        return ruct_fail_no_memory("an agreement");
    }
    a->size = size;
    a->shrinks = ballot->shrinks;
    a->members = memcpy(a + 1, ballot + 1, set);
    a->voters = a->members + set;
    a->acknowledged = memset(a->voters + set, 0xff, set);
    a->verdict = (ruct_verdict *)(a->acknowledged + set);
    a->failed = (uint8_t *)(a->verdict + 1);
    a->seats = (ruct_seat *)(a->failed + set);
    a->verdict->id = ballot->id;
    a->verdict->flags[0] = a->verdict->flags[1] = ruct_be32_make(UINT32_MAX);
    *made = a;
    return RUCT_OK;
}

static void count(const ruct_arbiter *arbiter, agreement *a, int voter, const ruct_ballot *ballot)
{
    size_t set = ruct_rank_bits_size(arbiter->job_size);
    const uint8_t *acknowledged = (const uint8_t *)(ballot + 1) + set;
    for (size_t i = 0; i < set; i++) {
        a->acknowledged[i] &= acknowledged[i];
    }
    ruct_be32 *flag = &a->verdict->flags[ballot->group];
    *flag = ruct_be32_make(ruct_be32_value(*flag) & ruct_be32_value(ballot->flag));
    a->verdict->mixed |= a->shrinks != (ballot->shrinks != 0);
    if (a->shrinks) {
        a->seats[ruct_be16_value(ballot->rank)] = ballot->seat;
    }
    ruct_rank_bits_add(a->voters, voter);
}

static bool is_complete(const ruct_arbiter *arbiter, agreement *a)
{
    for (; a->awaited < arbiter->job_size; a->awaited++) {
        if (ruct_rank_bits_have(a->members, a->awaited) &&
            !ruct_rank_bits_have(a->voters, a->awaited) &&
            state_of(arbiter, a->awaited) == RUCT_VOTER_PRESENT) {
            return false;
        }
    }
    return true;
}

/* A member that has voted and then died has failed too: a shrink must leave it out. */
static void announce(const ruct_arbiter *arbiter, agreement *a)
{
    for (int rank = 0; rank < arbiter->job_size; rank++) {
        if (ruct_rank_bits_have(a->members, rank) &&
            (!ruct_rank_bits_have(a->voters, rank) || state_of(arbiter, rank) == RUCT_VOTER_DEAD)) {
            ruct_rank_bits_add(a->failed, rank);
            a->verdict->unacknowledged |= !ruct_rank_bits_have(a->acknowledged, rank);
        }
    }
    const ruct_seat *end = a->seats + (a->shrinks && !a->verdict->mixed ? a->size : 0);
    size_t length = (size_t)((const char *)end - (const char *)a->verdict);
    for (int rank = 0; rank < arbiter->job_size; rank++) {
        if (ruct_rank_bits_have(a->voters, rank)) {
            send_to(arbiter, rank, RUCT_FRAME_AGREED, a->verdict, length);
        }
    }
}

/* Takes the agreement out of its list if it is decided. */
static bool try_to_decide(const ruct_arbiter *arbiter, agreement **place)
{
    agreement *a = *place;
    if (!is_complete(arbiter, a)) {
        return false;
    }
    *place = a->next;
    announce(arbiter, a);
    free(a);
    return true;
}

static ruct_error on_ballot(ruct_arbiter *arbiter, const ruct_frame *frame)
{
    const ruct_ballot *ballot = (const ruct_ballot *)frame->payload;
    if (frame->length != sizeof *ballot + 2 * ruct_rank_bits_size(arbiter->job_size) ||
        ballot->group > 1 || ruct_be16_value(ballot->size) > arbiter->job_size ||
        ruct_be16_value(ballot->rank) >= ruct_be16_value(ballot->size) ||
        !ruct_rank_bits_have((const uint8_t *)(ballot + 1), frame->rank)) {
        return malformed(frame, "ballot does not fit the job");
    }
    agreement **place = &arbiter->open;
    while (*place != NULL && memcmp(&(*place)->verdict->id, &ballot->id, sizeof ballot->id) != 0) {
        place = &(*place)->next;
    }
    RUCT_TRY(*place == NULL ? open_agreement(arbiter, ballot, place) : RUCT_OK);
    agreement *a = *place;
    if (ruct_be16_value(ballot->size) != a->size || !ruct_rank_bits_have(a->members, frame->rank) ||
        ruct_rank_bits_have(a->voters, frame->rank)) {
        return malformed(frame, "ballot does not fit the agreement");
    }
    count(arbiter, a, frame->rank, ballot);
    try_to_decide(arbiter, place);
    return RUCT_OK;
}

static bool was_revoked_lately(ruct_arbiter *arbiter, const ruct_seat *first)
{
    size_t room = RUCT_LENGTH(arbiter->revoked);
    for (size_t i = 0; i < RUCT_MIN(arbiter->revoked_count, room); i++) {
        if (memcmp(&arbiter->revoked[i], first, sizeof *first) == 0) {
            return true;
        }
    }
    arbiter->revoked[arbiter->revoked_count++ % room] = *first;
    return false;
}

static ruct_error on_revocation(ruct_arbiter *arbiter, const ruct_frame *frame)
{
    const ruct_seat *seats = (const ruct_seat *)frame->payload;
    size_t size = frame->length / sizeof *seats;
    bool fits = size > 0 && size <= (size_t)arbiter->job_size && frame->length % sizeof *seats == 0;
    for (size_t i = 0; fits && i < size; i++) {
        fits = ruct_be16_value(seats[i].job_rank) < arbiter->job_size;
    }
    if (!fits) {
        return malformed(frame, "revocation does not fit the job");
    }
    if (was_revoked_lately(arbiter, seats)) {
        return RUCT_OK;
    }
    for (size_t i = 0; i < size; i++) {
        int rank = ruct_be16_value(seats[i].job_rank);
        if (rank != frame->rank) {
            send_to(arbiter, rank, RUCT_FRAME_REVOKED, &seats[i], sizeof seats[i]);
        }
    }
    return RUCT_OK;
}

ruct_error ruct_arbiter_on_frame(ruct_arbiter *arbiter, const ruct_frame *frame)
{
    return frame->kind == RUCT_FRAME_AGREE ? on_ballot(arbiter, frame)
                                           : on_revocation(arbiter, frame);
}

void ruct_arbiter_review(ruct_arbiter *arbiter)
{
    for (agreement **place = &arbiter->open; *place != NULL;) {
        if (!try_to_decide(arbiter, place)) {
            place = &(*place)->next;
        }
    }
}

void ruct_arbiter_clear(ruct_arbiter *arbiter)
{
    while (arbiter->open != NULL) {
        agreement *first = arbiter->open;
        arbiter->open = first->next;
        free(first);
    }
}
