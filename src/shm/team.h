/* A shm team is a set of one host's ranks that exchange messages through the arena, in numbered
 * steps. Each member has its own ruct_shm_team, which the collective layer's team owns.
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
 * A member may overwrite a part of a payload that it alone reads, as a reply. By the same rule, a
 * team of two may swap buffers: each writes into the pair buffer that it read two swaps before.
 *
 *     ruct_shm_team_test_all   until it is no longer pending; then read any payload
 *     ruct_shm_team_outbox     and fill it; the payloads stay readable meanwhile
 *     ruct_shm_team_publish
 *     ...
 *     ruct_shm_team_finish     at the end of a collective, which need not wait for its last step
 */
#pragma once

#include "base/copy.h"
#include "diag/signature.h"
#include "progress/progress.h"
#include "shm/doorbell.h"
#include "shm/staging.h"

#include <sys/queue.h>

#define RUCT_SHM_TEAM_NO_MISMATCH (-1)

typedef struct {
    ruct_shm_control *control;
    ruct_shm_pair_buffers *pair_buffers; /* NULL unless both members of a pair have some. */
    char *payload;                       /* Of the current step, once it has been seen. */
} ruct_shm_team_member;

typedef struct ruct_shm_team {
    ruct_shm_control *own;
    int rank;
    int size;
    int seen;                     /* Members [0, seen) have been seen at the current step. */
    uint32_t step;                /* The latest that this rank has published. */
    uint16_t next_place;          /* Where the next payload lies, as its slot will say. */
    char *next_payload;           /* The latest outbox. */
    unsigned swaps;               /* Steps whose payloads went into the pair buffers. */
    uint32_t last_swap_step;      /* The latest of them. */
    unsigned flags;               /* The signature flags of the members seen, ORed. */
    bool busy;                    /* A collective is using the staging buffers. */
    ruct_copy_policy copy_policy; /* For filling them. */
    /* Of the current step. A copy, as peers contend for the slot's cache line. */
    ruct_signature signature;
    ruct_staging_buffer staging[2];         /* By the step's parity. */
    TAILQ_ENTRY(ruct_shm_team) holder_link; /* While it holds a staging buffer. */
    LIST_ENTRY(ruct_shm_team) live_link;    /* Until it is destroyed. */
    uint32_t swept_step; /* Its step at the last sweep for unused staging memory. */
    bool destroyed;      /* But peers may still be reading its staging buffers. */
    unsigned holds;      /* Each puts off one call of ruct_shm_team_destroy. */
    bool has_wide_reservation;
    uint32_t last_wide_step; /* The latest whose payload lay in a wide buffer. */
    struct {
        int member;
        ruct_signature signature;
    } mismatch; /* Set with RUCT_ERR_MISMATCH, for which no message is recorded. */
    size_t peer_words;
    uint64_t *peers; /* A bit for each other member, by arena rank. */
    ruct_shm_team_member members[];
} ruct_shm_team;

/* True if no rank can still read this rank's control block for `context`. */
bool ruct_shm_team_context_is_free(unsigned context);

/* Clears the control block. Call it before any peer learns of the context. */
void ruct_shm_team_prepare_context(unsigned context);

/* Identifies a member's control block. */
typedef struct {
    int arena_rank;
    unsigned context;
} ruct_shm_team_address;

RUCT_MUST_USE ruct_error ruct_shm_team_create(int rank, int size,
                                              const ruct_shm_team_address *addresses,
                                              ruct_shm_team **shm);

/* Does not wait for the other members. */
void ruct_shm_team_destroy(ruct_shm_team *shm);

/* Keeps the team, and so its members' control blocks, until one more call of that. */
static inline void ruct_shm_team_hold(ruct_shm_team *shm)
{
    shm->holds++;
}

/* Says that this rank has abandoned the team's collectives, and writes to no member any more. */
static inline void ruct_shm_team_leave(ruct_shm_team *shm)
{
    /* Release, to pair with ruct_shm_team_has_left. */
    atomic_store_explicit(&shm->own->has_left, true, memory_order_release);
}

/* For a rank that has left: true if a member has too, or has finished the collective in which this
 * rank took its last step. */
static inline bool ruct_shm_team_has_left(const ruct_shm_team *shm, int member)
{
    const ruct_shm_control *control = shm->members[member].control;
    /* Acquire, to pair with ruct_shm_team_leave and ruct_shm_team_finish. */
    return atomic_load_explicit(&control->has_left, memory_order_acquire) ||
           (int32_t)(atomic_load_explicit(&control->done, memory_order_acquire) - shm->step) >= 0;
}

/* Gives back the surplus staging memory of teams that have taken no step since the last sweep, and
 * the wide buffers that teams have left behind. It unmaps what no other team uses. A poller calls
 * it once a second while there is any surplus. */
void ruct_shm_team_sweep(void);

/* Frees what destroyed teams have left and ends the sweeps, before the arena is unmapped. */
void ruct_shm_team_close_all(void);

static inline bool ruct_shm_team_has_pair_buffers(const ruct_shm_team *shm)
{
    return shm->members[0].pair_buffers != NULL;
}

/* The pair buffer that a member writes in the latest swap. */
static inline char *ruct_shm_team_pair_buffer(const ruct_shm_team *shm, int member)
{
    int owner = member ^ (int)(shm->swaps >> 1 & 1);
    return shm->members[owner].pair_buffers->by_parity[shm->swaps & 1];
}

/* Maps a staging buffer. NULL, with the cause recorded, if it cannot. */
RUCT_COLD char *ruct_shm_team_map_staging(ruct_shm_location location);

/* RUCT_OK once `member` has published the current step; its payload can then be read. */
RUCT_MUST_USE RUCT_INLINE ruct_error ruct_shm_team_test(ruct_shm_team *shm, int member)
{
    if (member == shm->rank) {
        return RUCT_OK;
    }
    ruct_shm_team_member *peer = &shm->members[member];
    uint32_t step = shm->step;
    ruct_shm_slot *slot = &peer->control->slots[step & 1];
    /* Acquire, to pair with the release in ruct_shm_team_publish. */
    if (atomic_load_explicit(&slot->step, memory_order_acquire) != (uint16_t)step) {
        return RUCT_PENDING;
    }
    ruct_signature signature = {slot->shape, slot->call};
    if (RUCT_UNLIKELY(!ruct_signature_matches(signature, shm->signature))) {
        shm->mismatch.member = member;
        shm->mismatch.signature = signature;
        return RUCT_ERR_MISMATCH;
    }
    shm->flags |= ruct_signature_unpack(signature).flags;
    if (slot->place == RUCT_SHM_IN_SLOT) {
        peer->payload = slot->payload;
        return RUCT_OK;
    }
    if (slot->place == RUCT_SHM_IN_PAIR_BUFFER) {
        /* With RUCT_CHECK=0 a mismatched peer may have swapped when this rank has not. Count that
         * swap here too, so that both go on choosing the same buffers. */
        shm->swaps += shm->last_swap_step != step;
        shm->last_swap_step = step;
        peer->payload = ruct_shm_team_pair_buffer(shm, member);
        return RUCT_OK;
    }
    peer->payload = ruct_arena_find(slot->location);
    if (RUCT_UNLIKELY(peer->payload == NULL)) {
        peer->payload = ruct_shm_team_map_staging(slot->location);
        return peer->payload != NULL ? RUCT_OK : RUCT_ERR_NO_MEM;
    }
    return RUCT_OK;
}

/* RUCT_OK once every member has published the current step. */
RUCT_MUST_USE RUCT_INLINE ruct_error ruct_shm_team_test_all(ruct_shm_team *shm)
{
    for (; shm->seen < shm->size; shm->seen++) {
        RUCT_TRY(ruct_shm_team_test(shm, shm->seen));
    }
    return RUCT_OK;
}

static inline char *ruct_shm_team_payload(const ruct_shm_team *shm, int member)
{
    return shm->members[member].payload;
}

/* The flags in a member's signature of the current step, which must have been seen. */
static inline unsigned ruct_shm_team_flags_of(const ruct_shm_team *shm, int member)
{
    const ruct_shm_slot *slot = &shm->members[member].control->slots[shm->step & 1];
    return ruct_signature_unpack((ruct_signature){.call = slot->call}).flags;
}

/* This rank's payload of the step before the current one, with the replies in it. That payload must
 * have been staged, in the same collective. The next outbox is the same memory, if it has the same
 * size.
 */
static inline char *ruct_shm_team_replies(const ruct_shm_team *shm)
{
    return ruct_arena_find(shm->staging[(shm->step + 1) & 1].location);
}

RUCT_MUST_USE ruct_error ruct_shm_team_staged_outbox(ruct_shm_team *shm, size_t size,
                                                     char **outbox);

/* True if the team may have wide payloads until it finishes the collective. Call it just before
 * publishing a step. Only RUCT_SHM_WIDE_TEAMS teams of a rank may at a time. */
bool ruct_shm_team_reserve_wide(ruct_shm_team *shm);

/* Room for the next step's payload of at most RUCT_SHM_PAYLOAD_MAX bytes, aligned to 16, or with a
 * reservation RUCT_SHM_WIDE_PAYLOAD_MAX. It never waits for a buffer. A step with no payload needs
 * no outbox. */
RUCT_MUST_USE RUCT_INLINE ruct_error ruct_shm_team_outbox(ruct_shm_team *shm, size_t size,
                                                          char **outbox)
{
    if (size > RUCT_SHM_INLINE) {
        return ruct_shm_team_staged_outbox(shm, size, outbox);
    }
    *outbox = shm->next_payload = shm->own->slots[(shm->step + 1) & 1].payload;
    return RUCT_OK;
}

/* Like ruct_shm_team_outbox for RUCT_SHM_PAYLOAD_MAX bytes, but in stripes (arena.h). For a step in
 * which each of many members uses one part of every payload. */
RUCT_MUST_USE ruct_error ruct_shm_team_striped_outbox(ruct_shm_team *shm, char **outbox);

/* Like ruct_shm_team_outbox, for a step in which all members ask for this size and read all of it.
 * A pair then swaps buffers, so that a cache line changes cores once in each use and not twice. */
RUCT_MUST_USE RUCT_INLINE ruct_error ruct_shm_team_pair_outbox(ruct_shm_team *shm, size_t size,
                                                               char **outbox)
{
    if (size <= RUCT_SHM_INLINE || size > RUCT_SHM_PAIR_BUFFER ||
        !ruct_shm_team_has_pair_buffers(shm)) {
        return ruct_shm_team_outbox(shm, size, outbox);
    }
    shm->swaps++;
    shm->last_swap_step = shm->step + 1;
    shm->next_place = RUCT_SHM_IN_PAIR_BUFFER;
    *outbox = shm->next_payload = ruct_shm_team_pair_buffer(shm, shm->rank);
    return RUCT_OK;
}

/* Wakes the members that sleep, after this rank has written something for them. */
RUCT_INLINE void ruct_shm_team_notify(const ruct_shm_team *shm)
{
    ruct_doorbell_ring(0, shm->peers[0]); /* The loop is for hosts of over 64 ranks. */
    for (size_t word = 1; RUCT_UNLIKELY(word < shm->peer_words); word++) {
        ruct_doorbell_ring(word, shm->peers[word]);
    }
    ruct_progress_made();
}

RUCT_INLINE void ruct_shm_team_publish(ruct_shm_team *shm, ruct_signature signature)
{
    uint16_t step = (uint16_t)++shm->step;
    ruct_shm_slot *slot = &shm->own->slots[step & 1];
    /* Not before now: peers spin on the slot, so each visit to it costs a transfer of its line. */
    if (shm->next_place == RUCT_SHM_IN_STAGING) {
        slot->location = shm->staging[step & 1].location;
    }
    slot->place = shm->next_place;
    slot->call = signature.call;
    slot->shape = signature.shape;
    /* Release, to pair with the acquire in ruct_shm_team_test: this rank's payload is written, and
     * it has finished reading the previous step. */
    atomic_store_explicit(&slot->step, step, memory_order_release);

    shm->members[shm->rank].payload = shm->next_payload;
    shm->signature = signature;
    shm->flags = ruct_signature_unpack(signature).flags;
    shm->next_place = RUCT_SHM_IN_SLOT;
    shm->seen = 0;
    ruct_shm_team_notify(shm);
}

/* In place of ruct_shm_team_test_all, for an algorithm that has learnt through other members that
 * every member has published the current step with the same signature. */
static inline void ruct_shm_team_mark_all_seen(ruct_shm_team *shm)
{
    shm->seen = shm->size;
}

/* Says that this rank reads no more payloads of the current step. */
static inline void ruct_shm_team_finish(ruct_shm_team *shm)
{
    /* Release, to pair with the acquire of a peer that reclaims its staging buffers. */
    atomic_store_explicit(&shm->own->done, shm->step, memory_order_release);
    shm->busy = false;
}
