/* The arbiter decides agreements and spreads revocations.
 *
 * The tracker has one. It alone knows who is dead, and it outlives the ranks, so an agreement needs
 * one round and no election: it is decided once each member has voted or is gone, and every voter
 * gets the same verdict. In a job without a tracker each rank has one, for the communicators whose
 * first member it is.
 */
#pragma once

#include "tracker/ballot.h"
#include "tracker/protocol.h"

typedef enum {
    RUCT_VOTER_PRESENT,
    RUCT_VOTER_LEAVING, /* It is in MPI_Finalize or past it, and casts no more ballots. */
    RUCT_VOTER_DEAD,
} ruct_voter_state;

typedef struct {
    ruct_voter_state (*state)(void *context, int rank);
    /* To the frame's rank, if that can still be reached. It must not call the arbiter. */
    void (*send)(void *context, const ruct_frame *frame);
    void *context;
} ruct_arbiter_hooks;

/* The owner sets the first two fields, and zeroes the rest. */
typedef struct {
    ruct_arbiter_hooks hooks;
    int job_size;
    struct ruct_open_agreement *open;
    ruct_seat revoked[64]; /* The latest. After a death, all survivors tend to revoke at once. */
    size_t revoked_count;
} ruct_arbiter;

/* Handles an AGREE or a REVOKE from a rank of the job. */
RUCT_MUST_USE ruct_error ruct_arbiter_on_frame(ruct_arbiter *arbiter, const ruct_frame *frame);

/* After a rank has died or begun to leave: decides what waited only for it. */
void ruct_arbiter_review(ruct_arbiter *arbiter);

/* Forgets the agreements that are still open. */
void ruct_arbiter_clear(ruct_arbiter *arbiter);
