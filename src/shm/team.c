#include "shm/team.h"

#include <stdlib.h>
#include <string.h>

/* The holder of each of this rank's staging blocks. A team keeps its block between collectives, and
 * loses it only when another needs one and nobody reads it any more. If none can be reclaimed, a
 * new one is added: waiting would deadlock ranks that start collectives on two teams in opposite
 * orders. */
typedef struct {
    ruct_shm_team *shm;
    /* Replaces `shm` if that is destroyed while peers may still be reading the block. */
    const ruct_shm_control *control;
} block_holder;

static block_holder holders[RUCT_SHM_CONTEXTS];
static unsigned block_count;
static unsigned contexts_used;

static bool is_unreferenced(const ruct_shm_control *control)
{
    /* Acquire, to pair with the release in ruct_shm_team_destroy. */
    return atomic_load_explicit(&control->references, memory_order_acquire) == 0;
}

static bool all_have_read(const ruct_shm_team *shm)
{
    for (int i = 0; i < shm->size; i++) {
        /* Acquire, to pair with the release in ruct_shm_team_finish. */
        uint32_t done = atomic_load_explicit(&shm->members[i].control->done, memory_order_acquire);
        if (done != shm->step && done != shm->step + 1) {
            return false;
        }
    }
    return true;
}

static bool reclaim(block_holder *holder)
{
    if (holder->shm == NULL) {
        return holder->control == NULL || is_unreferenced(holder->control);
    }
    if (holder->shm->busy || !all_have_read(holder->shm)) {
        return false;
    }
    holder->shm->block = RUCT_SHM_NO_BLOCK;
    return true;
}

ruct_error ruct_shm_team_staged_outbox(ruct_shm_team *shm, char **outbox)
{
    if (shm->block == RUCT_SHM_NO_BLOCK) {
        unsigned block = 0;
        while (block < block_count && !reclaim(&holders[block])) {
            block++;
        }
        block_count = RUCT_MAX(block_count, block + 1);
        holders[block] = (block_holder){.shm = shm};
        shm->block = (uint16_t)block;
    }
    if (ruct_arena_block(ruct_arena.rank, shm->block) == NULL) {
        return RUCT_ERR_NO_MEM;
    }
    shm->busy = true;
    shm->next_block = shm->block;
    *outbox = shm->next_payload = ruct_shm_team_replies(shm);
    return RUCT_OK;
}

static bool has_control_block(unsigned context)
{
    return ruct_arena.header != NULL && context < RUCT_SHM_CONTEXTS;
}

bool ruct_shm_team_context_is_free(unsigned context)
{
    return !has_control_block(context) ||
           is_unreferenced(ruct_arena_control(ruct_arena.rank, context));
}

/* Plain stores will do: the message that tells a peer of the context orders them. */
void ruct_shm_team_prepare_context(unsigned context)
{
    if (!has_control_block(context)) {
        return;
    }
    /* A control block that was never used is zero already. Not clearing it lets peers use that of
     * MPI_COMM_WORLD before this rank has got here. */
    if (context >= contexts_used) {
        contexts_used = context + 1;
        return;
    }
    ruct_shm_control *control = ruct_arena_control(ruct_arena.rank, context);
    memset(control, 0, sizeof *control);
    for (unsigned block = 0; block < block_count; block++) {
        if (holders[block].control == control) {
            holders[block].control = NULL;
        }
    }
}

ruct_error ruct_shm_team_create(int rank, int size, const ruct_shm_team_address *addresses,
                                ruct_shm_team **shm)
{
    size_t words = ruct_divide_up((size_t)ruct_arena.size, 64);
    ruct_shm_team *c =
        calloc(1, sizeof *c + (size_t)size * sizeof c->members[0] + words * sizeof *c->peers);
    if (c == NULL) {
        return ruct_fail_no_memory("a communicator");
    }
    c->rank = rank;
    c->size = size;
    c->seen = size;
    c->block = c->next_block = RUCT_SHM_NO_BLOCK;
    bool has_pair_buffers =
        size == 2 && RUCT_MAX(addresses[0].context, addresses[1].context) < RUCT_SHM_PAIR_CONTEXTS;
    c->mismatch.member = RUCT_SHM_TEAM_NO_MISMATCH;
    c->peer_words = words;
    c->peers = (uint64_t *)&c->members[size];
    for (int i = 0; i < size; i++) {
        int arena_rank = addresses[i].arena_rank;
        c->members[i].control = ruct_arena_control(arena_rank, addresses[i].context);
        c->members[i].pair_buffers =
            has_pair_buffers ? ruct_arena_pair_buffers(arena_rank, addresses[i].context) : NULL;
        c->members[i].arena_rank = arena_rank;
        c->peers[arena_rank / 64] |= (uint64_t)(i != rank) << arena_rank % 64;
    }
    c->own = c->members[rank].control;
    /* Added, not stored: a peer may already have removed its reference. Relaxed, as only this rank
     * reads the count. */
    atomic_fetch_add_explicit(&c->own->references, size, memory_order_relaxed);
    *shm = c;
    return RUCT_OK;
}

void ruct_shm_team_destroy(ruct_shm_team *shm)
{
    if (shm->block != RUCT_SHM_NO_BLOCK) {
        holders[shm->block] = (block_holder){.control = all_have_read(shm) ? NULL : shm->own};
    }
    for (int i = 0; i < shm->size; i++) {
        /* Release, to pair with is_unreferenced: this rank's reads come before the owner's reuse.
         */
        atomic_fetch_sub_explicit(&shm->members[i].control->references, 1, memory_order_release);
    }
    free(shm);
}
