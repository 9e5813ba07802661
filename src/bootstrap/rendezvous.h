/* How ranks that have no launcher find the tracker, which runs in rank 0.
 *
 * If RUCT_RENDEZVOUS is HOST:PORT, the address is known, and the token is derived from the job's
 * name and RUCT_TOKEN. If it is a folder, rank 0 writes its addresses and a random token to a file
 * named after the job. It keeps the file locked, and removes it once every rank has joined. A file
 * left by a dead job is unlocked, so rank 0 replaces it; no tracker has its token, so the other
 * ranks retry.
 *
 * In a job of torchrun's kind, such a text goes through PyTorch's store (torch_store.h). Anyone can
 * read that, so it holds a seed, from which and RUCT_TOKEN the token is derived. The store outlives
 * a restart of the workers, and what a dead rank 0 left there is passed over like its file.
 */
#pragma once

#include "tracker/network.h"

/* What a rank needs to join a tracker's job. */
typedef struct {
    char address[RUCT_ADDRESS_MAX];
    char token[RUCT_TOKEN_LENGTH +
               2]; /* One spare byte, so that a token that is too long stays wrong. */
    int rank;      /* Or RUCT_NO_RANK. */
    int size;
    int appnum;
    bool by_torch; /* The ranks meet at MASTER_ADDR, not at RUCT_RENDEZVOUS. */
} ruct_join_info;

/* Fills in the address and the token without waiting; it fails if rank 0 has not written its
 * file. */
RUCT_MUST_USE ruct_error ruct_rendezvous_find(ruct_join_info *info);

/* Fills them in and calls `join`. Rank 0 first starts the tracker; the others retry until
 * RUCT_START_TIMEOUT. */
RUCT_MUST_USE ruct_error ruct_rendezvous_join(ruct_join_info *info, ruct_error (*join)(void));

/* A worker's serial program inherits RANK and WORLD_SIZE, and so waits for ranks that never come.
 * The first gives the time at which a wait that begins now is to be explained, or INT64_MAX. */
int64_t ruct_rendezvous_notice_time(const ruct_join_info *info);
void ruct_rendezvous_explain_wait(const ruct_join_info *info);
