/* An aggregator's part in one round of a two-phase access (two_phase.h).
 *
 * Each rank that may have data in the aggregator's block sends it a list of rows, even an empty
 * one. Unless it is empty, the data follows for a write, or comes back for a read, where the end
 * of the file cuts it short. The ranks are served in batches that fit in the buffers, so memory
 * depends neither on their number nor on how far their data overlaps.
 *
 * A failure is noted in the access, and the exchange goes on, so that nobody is left waiting.
 */
#pragma once

#include "core/p2p.h"
#include "io/access.h"
#include "io/coverage.h"

/* The most that a rank moves in a round. */
#define RUCT_ROUND_BYTES ((int64_t)RUCT_MIB)
#define RUCT_ROUND_ROWS ((size_t)32768)

#define RUCT_BATCH_RANKS 16
#define RUCT_BATCH_BYTES (2 * RUCT_ROUND_BYTES)
#define RUCT_BATCH_ROWS (2 * RUCT_ROUND_ROWS)

enum {
    RUCT_TAG_ROWS,
    RUCT_TAG_DATA,
};

/* What a rank has left, as it tells the others before each round. All zeros if it has nothing. */
typedef struct {
    int64_t low;
    int64_t high;
    int64_t horizon; /* How far its data fits in one round; RUCT_NO_OFFSET if all does. */
    int64_t bytes;
    int64_t pieces; /* In the whole access. */
} ruct_offer;

static inline const ruct_offer *ruct_offer_of(const ruct_file *file, int rank)
{
    return ruct_agreement_payload(&file->agreement, rank);
}

/* True if the rank sends rows to the aggregator of the bytes [low, high). */
static inline bool ruct_offer_meets(const ruct_offer *offer, int64_t low, int64_t high)
{
    return offer->low < high && offer->high > low;
}

typedef struct {
    int rank;
    const ruct_file_rows *rows;
    size_t row_count;
    char *data;
    int64_t bytes;
    ruct_transfer transfer;
} ruct_batch_member;

typedef struct {
    ruct_access *access;
    /* The owner sets the buffers in these four: a block, its coverage, and those of a batch. */
    ruct_file_image block;
    ruct_coverage coverage;
    ruct_file_rows *rows;
    char *data;

    ruct_file_image loaded; /* For a read: the part of the block that has been asked for, */
    int64_t end_of_file;    /* and where that was met, or RUCT_NO_OFFSET. */
    int ranks_seen;
    bool awaits_rows; /* Of the batch's next member. */
    bool batch_is_closed;
    int member_count;
    int members_served;
    size_t rows_used;
    int64_t bytes_used;
    ruct_batch_member members[RUCT_BATCH_RANKS];
} ruct_aggregator;

/* For the bytes [low, high). The offers must stay until the round has ended. */
void ruct_aggregator_begin(ruct_aggregator *aggregator, int64_t low, int64_t high);

/* Does all that needs no waiting. True once, when the block is done. */
bool ruct_aggregator_step(ruct_aggregator *aggregator);

/* Ends its transfers, since the job's rank `dead` has died. */
void ruct_aggregator_abandon(ruct_aggregator *aggregator, int cause);

/* The rank that it waits for. */
int ruct_aggregator_awaited(const ruct_aggregator *aggregator);

/* These start a message on the file's communicator. */

static inline void ruct_file_send(const ruct_file *file, int rank, int tag, ruct_data data,
                                  ruct_transfer *transfer)
{
    ruct_p2p_start_send(&(ruct_route){file->comm, rank, tag, NULL}, &data, false, transfer);
}

static inline void ruct_file_receive(const ruct_file *file, int rank, int tag, ruct_data data,
                                     ruct_transfer *transfer)
{
    ruct_p2p_start_receive(&(ruct_p2p_args){.route = {file->comm, rank, tag, NULL}, .data = data},
                           false, transfer);
}
