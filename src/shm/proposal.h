/* Lets the members of a shm team take a special path if all of them can, at no cost to one that
 * cannot: it never learns of the question.
 *
 * A member that can take the path proposes it before its first step of the collective, and waits.
 * One that cannot just publishes that step as it always would. So each peer soon shows either a
 * proposal, or a step without one, which refuses the path. All that have proposed get the same
 * answer, because nobody withdraws a proposal unless it is refused or all have accepted.
 */
#pragma once

#include "shm/team.h"

/* Never 0. It names the step, so that it is not taken for a later collective's. */
static inline uint32_t ruct_shm_proposal_for_next_step(const ruct_shm_team *shm)
{
    return shm->step << 1 | 1;
}

/* For a member that has seen the current step of every member. */
static inline void ruct_shm_propose(ruct_shm_team *shm)
{
    /* Relaxed, as it guards no data. Publishing a step releases it. */
    atomic_store_explicit(&shm->own->proposal, ruct_shm_proposal_for_next_step(shm),
                          memory_order_relaxed);
    ruct_shm_team_notify(shm);
}

/* RUCT_PENDING until the answer is known. */
RUCT_MUST_USE static inline ruct_error ruct_shm_proposal_test(const ruct_shm_team *shm,
                                                              bool *accepted)
{
    uint16_t next = (uint16_t)(shm->step + 1);
    ruct_error answer = RUCT_OK;
    for (int i = 0; i < shm->size; i++) {
        ruct_shm_control *peer = shm->members[i].control;
        /* Acquire, to pair with the release in ruct_shm_team_publish: if the peer proposed before
         * it published, the next load shows that. */
        bool published =
            atomic_load_explicit(&peer->slots[next & 1].step, memory_order_acquire) == next;
        if (atomic_load_explicit(&peer->proposal, memory_order_relaxed) ==
            ruct_shm_proposal_for_next_step(shm)) {
            continue;
        }
        if (published) {
            *accepted = false;
            return RUCT_OK;
        }
        answer = RUCT_PENDING;
    }
    *accepted = true;
    return answer;
}

/* Call it when the proposal is refused, or else once every member has published the next step. One
 * that was left standing would be valid again when the count of steps wraps round. */
static inline void ruct_shm_proposal_withdraw(ruct_shm_team *shm)
{
    atomic_store_explicit(&shm->own->proposal, 0, memory_order_relaxed);
}
