/* The numbers that tell apart a team's persistent requests, if these have no context of their own.
 *
 * Members take them in the same order, so they come to the same numbers without communicating. But
 * a tag holds a number only modulo RUCT_SUBSEQUENCE_PERIOD, and each member frees its requests when
 * it likes. So once a period has been used up, they agree on a run of numbers that no live request
 * of any member has, and again at the end of each run. team_ops.h does that.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#define RUCT_SUBSEQUENCE_PERIOD (UINT64_C(1) << 23)

typedef struct ruct_subsequence {
    uint64_t number; /* From 1 on. */
    uint64_t recurs; /* The next number that has the same tag. */
    struct ruct_subsequences *source;
    TAILQ_ENTRY(ruct_subsequence) link;
} ruct_subsequence;

/* It starts as zero. */
typedef struct ruct_subsequences {
    uint64_t last;                       /* The highest that has been taken or skipped. */
    uint64_t extension;                  /* The present run ends so far beyond the first period. */
    TAILQ_HEAD(, ruct_subsequence) live; /* In the order in which they recur. */
} ruct_subsequences;

typedef struct {
    uint64_t first;
    uint64_t last;
} ruct_subsequence_run;

static inline bool ruct_subsequences_are_used_up(const ruct_subsequences *all)
{
    return all->last >= RUCT_SUBSEQUENCE_PERIOD + all->extension;
}

/* Gives the next run that is free on this rank. */
ruct_subsequence_run ruct_subsequences_propose(ruct_subsequences *all);

/* Goes on with what the members' proposals have in common. That may be nothing, and then they
 * propose again. */
void ruct_subsequences_adopt(ruct_subsequences *all, const ruct_subsequence_run *runs, int count);

/* They must not be used up. `taken` stays in place until it is released. */
void ruct_subsequences_take(ruct_subsequences *all, ruct_subsequence *taken);
void ruct_subsequence_release(ruct_subsequence *taken);
