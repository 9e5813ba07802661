/* A network algorithm is a plan: a function that says what a rank sends, receives and then computes
 * in each round. It moves no data itself, and keeps no state but two cursors; the executor
 * (executor.h) does the work.
 *
 * A plan runs on one or more lanes. A lane's rounds run in order; lanes run side by side, which is
 * how a plan overlaps its messages. A message matches a receive of the same stream, which is the
 * lane's number unless the plan has segments. Any send may wait until its receive has been posted,
 * so a plan must not rely on buffering.
 */
#pragma once

#include "coll/engine/call.h"

/* The segment of a blocking call whose plan cannot have more lanes. */
#define RUCT_FIXED_LANES_SEGMENT (256 * RUCT_KIB)

enum {
    RUCT_PEER_LANES = 8, /* See ruct_plan_lanes_for_peers. */
    RUCT_LANES_MAX = 32,
    RUCT_NO_PEER = -1,
};

typedef struct {
    unsigned lanes;
    size_t scratch; /* Bytes for each lane, which keep their contents between its rounds. */
    size_t segment; /* In bytes, for the plan's use; the executor ignores it. */
} ruct_plan_shape;

typedef struct {
    ruct_plan_shape shape;
    unsigned lane;
    size_t round;
    ruct_data scratch;
} ruct_plan_position;

typedef enum {
    RUCT_THEN_NOTHING,
    RUCT_THEN_COPY,   /* out = left */
    RUCT_THEN_REDUCE, /* out = left op right; `out` may be the same span as either. */
} ruct_then;

/* A position in a series of blocks of unequal sizes. */
typedef struct {
    int block;
    size_t offset;
} ruct_plan_cursor;

/* A send and a receive together, and when both have ended, a local step. Each is optional. */
typedef struct {
    int to;
    int from;
    unsigned stream; /* Below RUCT_LANES_MAX. */
    ruct_then then;
    ruct_span send;
    ruct_span receive;
    ruct_span out;
    ruct_span left;
    ruct_span right;
    /* For the plan's use: zero at first, and then as the lane's last round left them. With them it
     * need not add up the counts again in every round. */
    ruct_plan_cursor cursors[2];
} ruct_round;

typedef struct {
    ruct_plan_shape (*shape)(const ruct_call *call);
    /* Adds to a round that starts empty. Gives false when the lane has no more rounds. */
    bool (*round)(const ruct_call *call, const ruct_plan_position *at, ruct_round *round);
} ruct_plan;

/* ceil(log2 ranks) */
static inline unsigned ruct_log2_up(int ranks)
{
    return ranks > 1 ? 32 - (unsigned)__builtin_clz((unsigned)ranks - 1) : 0;
}

static inline void ruct_round_clear(ruct_round *round)
{
    round->to = RUCT_NO_PEER;
    round->from = RUCT_NO_PEER;
    round->then = RUCT_THEN_NOTHING;
}

static inline void ruct_round_send(ruct_round *round, int to, ruct_span span)
{
    round->to = to;
    round->send = span;
}

static inline void ruct_round_receive(ruct_round *round, int from, ruct_span span)
{
    round->from = from;
    round->receive = span;
}

static inline void ruct_round_send_or_receive(ruct_round *round, bool sends, int peer,
                                              ruct_span span)
{
    if (sends) {
        ruct_round_send(round, peer, span);
    } else {
        ruct_round_receive(round, peer, span);
    }
}

static inline void ruct_round_copy(ruct_round *round, ruct_span out, ruct_span from)
{
    round->then = RUCT_THEN_COPY;
    round->out = out;
    round->left = from;
}

static inline void ruct_round_reduce(ruct_round *round, ruct_span out, ruct_span left,
                                     ruct_span right)
{
    round->then = RUCT_THEN_REDUCE;
    round->out = out;
    round->left = left;
    round->right = right;
}

/* Reduces `ours` with what came from a rank that lies below this one or above it. */
static inline void ruct_round_combine(ruct_round *round, ruct_span out, ruct_span ours,
                                      ruct_span theirs, bool theirs_is_lower)
{
    ruct_round_reduce(round, out, theirs_is_lower ? theirs : ours, theirs_is_lower ? ours : theirs);
}

/* In a collective that only moves data, copies the block that a rank gives itself. */
void ruct_round_copy_own_block(ruct_round *round, const ruct_call *call);

/* The shape of a plan that needs one lane and no scratch. */
ruct_plan_shape ruct_plan_one_lane(const ruct_call *call);

/* The shape of a plan that has a lane for each of several peers at a time, and no scratch. */
ruct_plan_shape ruct_plan_lanes_for_peers(const ruct_call *call);

/* The lanes for so many segments, with `scratch` bytes on each. Segments that share a stream also
 * share a lane, so ranks need not have the same number of lanes. */
unsigned ruct_plan_lanes_for_segments(const ruct_call *call, size_t segments, size_t scratch);

/* For a plan that cannot have more lanes: the size of its segments, if its lanes have room for
 * `buffers` of them in all. A nonblocking call's are longer; see ruct_coll_forms_differ. */
size_t ruct_plan_segment_for_fixed_lanes(const ruct_call *call, size_t buffers);

/* The shape of a plan that cuts a vector of `total` bytes into segments of at most about `limit`,
 * gives them to its lanes in rotation, and needs scratch for `buffers` segments on each. */
ruct_plan_shape ruct_plan_in_segments(const ruct_call *call, size_t total, size_t limit,
                                      size_t buffers);

typedef struct {
    size_t index;
    ruct_range range;
    int turn; /* The round, counted from the segment's first. */
} ruct_segment;

/* Finds the segment that a lane of such a plan is working on, if each segment takes `turns` rounds.
 * Puts the round in the segment's stream. Returns false once the lane has none left. */
bool ruct_plan_find_segment(const ruct_plan_position *at, size_t total, int turns,
                            ruct_round *round, ruct_segment *segment);

/* The first `size` bytes of the index-th buffer of such a plan's scratch. */
static inline ruct_span ruct_plan_buffer(const ruct_plan_position *at, size_t index, size_t size)
{
    return ruct_span_of(&at->scratch, index * at->shape.segment, size);
}

/* Does the round's local step, on data of any layout in any memory. */
RUCT_MUST_USE ruct_error ruct_round_finish(const ruct_call *call, const ruct_round *round);
