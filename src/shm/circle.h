/* A circle is a set of one host's ranks that exchange messages in numbered steps.
 *
 * In each step every member publishes one message, which all may read. One rule makes it safe:
 *
 *     A member publishes step s + 1 only after it has seen step s of every member,
 *     and after it has finished reading them.
 *
 * So whoever has seen all of step s knows that nobody still reads step s - 1, and may overwrite it:
 * two buffers suffice, and no acknowledgement is ever sent. Each message carries its call's
 * signature, so the same rule finds every mismatch by the next step at the latest.
 *
 * A member may overwrite a part of a payload that it alone reads, as a reply. By the same rule, two
 * members may trade buffers: each writes where it read two trades before.
 *
 *     ruct_circle_gather    until it is no longer pending; then read any payload
 *     ruct_circle_outbox    and fill it; the payloads stay readable meanwhile
 *     ruct_circle_publish
 *     ...
 *     ruct_circle_finish    at the end of a collective, which need not gather its last step
 */
#pragma once

#include "base/copy.h"
#include "base/signature.h"
#include "progress/progress.h"
#include "shm/doorbell.h"

#define RUCT_CIRCLE_NO_DISSENTER (-1)

typedef struct {
    ruct_shm_lines *lines;
    ruct_shm_trays *trays; /* NULL unless both members of a pair have some. */
    char *payload;         /* Of the current step, once it has been seen. */
    int arena_rank;
} ruct_circle_member;

typedef struct ruct_circle {
    ruct_shm_lines *own;
    int rank;
    int size;
    int seen;                 /* Members [0, seen) have been seen at the current step. */
    uint32_t step;            /* The latest that this rank has published. */
    uint16_t block;           /* The staging block that it holds, or RUCT_SHM_NO_BLOCK. */
    uint16_t next_block;      /* Where the next payload lies, as its slot will say. */
    char *next_payload;       /* The latest outbox. */
    unsigned trades;          /* Steps whose payloads went into the trays. */
    uint32_t traded_at;       /* The latest of them. */
    unsigned flags;           /* The signature flags of the members seen, ORed. */
    bool busy;                /* A collective is using the block. */
    ruct_copy_habit habit;    /* For filling the block. */
    ruct_signature signature; /* Of the current step. A copy, as peers pull the slot's line away. */
    struct {
        int member;
        ruct_signature signature;
    } dissenter; /* Set with RUCT_ERR_MISMATCH, for which no message is recorded. */
    size_t peer_words;
    uint64_t *peers; /* A bit for each other member, by arena rank. */
    ruct_circle_member members[];
} ruct_circle;

/* True if every rank has let go of this rank's lines for `context`. */
bool ruct_circle_context_is_free(unsigned context);

/* Clears the lines. Call it before any peer learns of the context. */
void ruct_circle_prepare_context(unsigned context);

/* Where a member's lines are. */
typedef struct {
    int arena_rank;
    unsigned context;
} ruct_circle_seat;

RUCT_MUST_USE ruct_status ruct_circle_create(int rank, int size, const ruct_circle_seat *seats,
                                             ruct_circle **circle);

/* Does not wait for the other members. */
void ruct_circle_destroy(ruct_circle *circle);

static inline bool ruct_circle_has_trays(const ruct_circle *circle)
{
    return circle->members[0].trays != NULL;
}

/* Where a member writes in the latest trade. */
static inline char *ruct_circle_tray(const ruct_circle *circle, int member)
{
    int owner = member ^ (int)(circle->trades >> 1 & 1);
    return circle->members[owner].trays->by_parity[circle->trades & 1];
}

/* RUCT_OK once `member` has published the current step; its payload can then be read. */
RUCT_MUST_USE RUCT_INLINE ruct_status ruct_circle_see(ruct_circle *circle, int member)
{
    if (member == circle->rank) {
        return RUCT_OK;
    }
    ruct_circle_member *peer = &circle->members[member];
    ruct_shm_slot *slot = &peer->lines->slots[circle->step & 1];
    /* Acquire, to pair with the release in ruct_circle_publish. */
    if (atomic_load_explicit(&slot->step, memory_order_acquire) != (uint16_t)circle->step) {
        return RUCT_PENDING;
    }
    ruct_signature signature = {slot->shape, slot->call};
    if (RUCT_UNLIKELY(!ruct_signature_matches(signature, circle->signature))) {
        circle->dissenter.member = member;
        circle->dissenter.signature = signature;
        return RUCT_ERR_MISMATCH;
    }
    circle->flags |= ruct_signature_unpack(signature).flags;
    if (slot->block == RUCT_SHM_NO_BLOCK) {
        peer->payload = slot->payload;
        return RUCT_OK;
    }
    if (slot->block == RUCT_SHM_IN_TRAY) {
        /* Unless calls are compared, the peer may have traded alone. The counts must not part. */
        circle->trades += circle->traded_at != circle->step;
        circle->traded_at = circle->step;
        peer->payload = ruct_circle_tray(circle, member);
        return RUCT_OK;
    }
    char *block = ruct_arena_block(peer->arena_rank, slot->block);
    if (RUCT_UNLIKELY(block == NULL)) {
        return RUCT_ERR_NO_MEM;
    }
    peer->payload = block + (circle->step & 1) * RUCT_SHM_PAYLOAD_MAX;
    return RUCT_OK;
}

/* RUCT_OK once every member has. */
RUCT_MUST_USE RUCT_INLINE ruct_status ruct_circle_gather(ruct_circle *circle)
{
    for (; circle->seen < circle->size; circle->seen++) {
        RUCT_TRY(ruct_circle_see(circle, circle->seen));
    }
    return RUCT_OK;
}

static inline char *ruct_circle_payload(const ruct_circle *circle, int member)
{
    return circle->members[member].payload;
}

/* This rank's payload of the step before the current one, with the replies in it. That payload must
 * have been staged, in the same collective. The next outbox is the same memory. */
static inline char *ruct_circle_replies(const ruct_circle *circle)
{
    return ruct_arena_block(ruct_arena.rank, circle->block) +
           ((circle->step + 1) & 1) * RUCT_SHM_PAYLOAD_MAX;
}

RUCT_MUST_USE ruct_status ruct_circle_staged_outbox(ruct_circle *circle, char **outbox);

/* Room for the next step's payload of at most RUCT_SHM_PAYLOAD_MAX bytes, aligned to 16. It never
 * waits for a buffer. A step with no payload needs no outbox. */
RUCT_MUST_USE RUCT_INLINE ruct_status ruct_circle_outbox(ruct_circle *circle, size_t size,
                                                         char **outbox)
{
    if (size > RUCT_SHM_INLINE) {
        return ruct_circle_staged_outbox(circle, outbox);
    }
    *outbox = circle->next_payload = circle->own->slots[(circle->step + 1) & 1].payload;
    return RUCT_OK;
}

/* The same, for a step in which all members ask for this size and read all of it. A pair then
 * trades buffers, so that a cache line changes cores once in each use and not twice. */
RUCT_MUST_USE RUCT_INLINE ruct_status ruct_circle_trade(ruct_circle *circle, size_t size,
                                                        char **outbox)
{
    if (size <= RUCT_SHM_INLINE || size > RUCT_SHM_TRAY || !ruct_circle_has_trays(circle)) {
        return ruct_circle_outbox(circle, size, outbox);
    }
    circle->trades++;
    circle->traded_at = circle->step + 1;
    circle->next_block = RUCT_SHM_IN_TRAY;
    *outbox = circle->next_payload = ruct_circle_tray(circle, circle->rank);
    return RUCT_OK;
}

/* Wakes the members that sleep, after this rank has written something for them. */
RUCT_INLINE void ruct_circle_ring(const ruct_circle *circle)
{
    for (size_t word = 0; word < circle->peer_words; word++) {
        ruct_doorbell_ring(word, circle->peers[word]);
    }
    ruct_progress_note();
}

RUCT_INLINE void ruct_circle_publish(ruct_circle *circle, ruct_signature signature)
{
    uint16_t step = (uint16_t)++circle->step;
    ruct_shm_slot *slot = &circle->own->slots[step & 1];
    slot->block = circle->next_block;
    slot->call = signature.call;
    slot->shape = signature.shape;
    /* Release: this rank's payload is written, and its reading of the last step is over. */
    atomic_store_explicit(&slot->step, step, memory_order_release);

    circle->members[circle->rank].payload = circle->next_payload;
    circle->signature = signature;
    circle->flags = ruct_signature_unpack(signature).flags;
    circle->next_block = RUCT_SHM_NO_BLOCK;
    circle->seen = 0;
    ruct_circle_ring(circle);
}

/* In place of ruct_circle_gather, for an algorithm that has learnt at second hand that every member
 * has published the current step with the same signature. */
static inline void ruct_circle_vouch_for_all(ruct_circle *circle)
{
    circle->seen = circle->size;
}

/* Says that this rank reads no more payloads of the current step. */
static inline void ruct_circle_finish(ruct_circle *circle)
{
    /* Release, to pair with the acquire of a peer that wants its staging block back. */
    atomic_store_explicit(&circle->own->done, circle->step, memory_order_release);
    circle->busy = false;
}
