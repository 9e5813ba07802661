/* The tags of collectives' messages. Their 31 free bits have one of four forms:
 *
 *     0     hash:21 slot:4 stream:5   a task in its communicator's queue
 *     1 0 0 subsequence:23 stream:5   a persistent request with no context of its own
 *     1 1 0 number:23      kind:5     a neighbourhood collective
 *     1 1 1 subsequence:23 kind:5     a persistent one
 *
 * The hash is of the task's signature and of all earlier ones. So ranks that disagree all but never
 * exchange data, and two that both sent as root and returned are found out at the next call. The
 * slot is the task's number modulo RUCT_OVERLAP_MAX, so tasks that run together never share a tag,
 * whatever their hashes. plan.h explains streams, and persistent.h subsequences.
 *
 * The source is the sender's rank in the job, as the subteams of a team share its contexts but
 * number their own members.
 */
#pragma once

#include "coll/engine/plan.h"

enum {
    RUCT_TAG_STREAM_BITS = 5,
    RUCT_TAG_SLOT_BITS = 4,
    RUCT_TAG_HASH_BITS = 30 - RUCT_TAG_SLOT_BITS - RUCT_TAG_STREAM_BITS,
};

/* The message may come at any place among those of the queue's tasks. */
#define RUCT_TAG_UNORDERED (UINT64_C(1) << 30)

_Static_assert(RUCT_LANES_MAX <= 1 << RUCT_TAG_STREAM_BITS, "the tag has no room for the stream");
_Static_assert(RUCT_SUBSEQUENCE_PERIOD == 1 << 23, "the tag has so many bits for a subsequence");
_Static_assert(RUCT_OVERLAP_MAX == 1 << RUCT_TAG_SLOT_BITS, "a slot is a number modulo this");

/* These leave the context, the source and the stream 0. */

static inline ruct_tag ruct_tag_of_task(uint64_t history, uint64_t number)
{
    uint64_t hash = history >> (64 - RUCT_TAG_HASH_BITS);
    uint64_t slot = number % RUCT_OVERLAP_MAX;
    return RUCT_TAG_COLLECTIVE | (hash << RUCT_TAG_SLOT_BITS | slot) << RUCT_TAG_STREAM_BITS;
}

static inline ruct_tag ruct_tag_of_subsequence(uint64_t subsequence)
{
    return RUCT_TAG_COLLECTIVE | RUCT_TAG_UNORDERED |
           subsequence % RUCT_SUBSEQUENCE_PERIOD << RUCT_TAG_STREAM_BITS;
}

/* `number` is the call's in the journal, or the subsequence of a persistent request. */
static inline ruct_tag ruct_tag_of_exchange(ruct_coll_kind kind, bool persistent, uint64_t number)
{
    return RUCT_TAG_COLLECTIVE | RUCT_TAG_UNORDERED | 1 << 29 | (ruct_tag)persistent << 28 |
           number % RUCT_SUBSEQUENCE_PERIOD << RUCT_TAG_STREAM_BITS | kind;
}

/* Completes such a tag for a message between two members. */
static inline ruct_destination ruct_team_route(const ruct_team *team, ruct_tag tag, int sender,
                                               int receiver)
{
    return ruct_member_destination(&team->members[receiver],
                                   tag | ruct_tag_make(0, team->members[sender].job_rank, 0));
}
