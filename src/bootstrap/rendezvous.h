/* How ranks with no launcher find the tracker, which rank 0 hosts.
 *
 * At HOST:PORT the address is known, and the token is made from the job's name and RUCT_TOKEN. In a
 * folder, rank 0 posts its addresses and a random token in a file named after the job, which it
 * keeps locked and removes once every rank has joined. What a dead job has left is unlocked, so
 * rank 0 replaces it; and no tracker answers to its token, so the other ranks look again.
 */
#pragma once

#include "tracker/network.h"

/* What a rank needs to join a tracker's job. */
typedef struct {
    char address[RUCT_ADDRESS_MAX];
    char token[RUCT_TOKEN_LENGTH + 2]; /* Long enough to stay wrong if it is too long. */
    int rank;                          /* Or RUCT_NO_RANK. */
    int size;
    int appnum;
} ruct_ticket;

/* Fills in the address and the token, with no wait, from what is posted now. */
RUCT_MUST_USE ruct_error ruct_rendezvous_find(ruct_ticket *ticket);

/* Fills them in and calls `join`, again and again while rank 0 may yet come. */
RUCT_MUST_USE ruct_error ruct_rendezvous_join(ruct_ticket *ticket, ruct_error (*join)(void));
