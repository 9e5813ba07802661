/* A network algorithm is a plan: a pure function that says what a rank does in each round.
 *
 * A plan runs on one or more lanes. A lane's rounds run in order; lanes run side by side, which is
 * how a plan overlaps its messages. A message goes to the same lane of its receiver. Any send may
 * wait until its receive has been posted, so a plan must not rely on buffering.
 */
#pragma once

#include "coll/call.h"

enum {
    RUCT_LANES_MAX = 8,
    RUCT_NOBODY = -1,
};

typedef struct {
    unsigned lanes;
    size_t scratch; /* Bytes for each lane, which keep their contents between its rounds. */
    size_t segment; /* The plan's own. */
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

/* A send and a receive together, and when both have ended, a local step. Each is optional. */
typedef struct {
    int to;
    int from;
    ruct_then then;
    ruct_span send;
    ruct_span receive;
    ruct_span out;
    ruct_span left;
    ruct_span right;
} ruct_round;

typedef struct {
    ruct_plan_shape (*shape)(const ruct_call *call);
    /* Adds to a round that starts empty. Gives false when the lane has no more rounds. */
    bool (*round)(const ruct_call *call, const ruct_plan_position *at, ruct_round *round);
} ruct_plan;

static inline void ruct_round_clear(ruct_round *round)
{
    round->to = RUCT_NOBODY;
    round->from = RUCT_NOBODY;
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

/* Does the round's local step, on data of any layout in any memory. */
RUCT_MUST_USE ruct_status ruct_round_finish(const ruct_call *call, const ruct_round *round);
