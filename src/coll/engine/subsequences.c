#include "coll/engine/subsequences.h"

#include "base/compiler.h"

#include <stddef.h>

ruct_subsequence_run ruct_subsequences_propose(ruct_subsequences *all)
{
    uint64_t first = all->last + 1;
    ruct_subsequence *next;
    while ((next = TAILQ_FIRST(&all->live)) != NULL && next->recurs <= first) {
        first += next->recurs == first;
        next->recurs += RUCT_SUBSEQUENCE_PERIOD;
        TAILQ_REMOVE(&all->live, next, link);
        TAILQ_INSERT_TAIL(&all->live, next, link);
    }
    uint64_t end = next != NULL ? next->recurs : first + RUCT_SUBSEQUENCE_PERIOD;
    return (ruct_subsequence_run){first, end - 1};
}

void ruct_subsequences_adopt(ruct_subsequences *all, const ruct_subsequence_run *runs, int count)
{
    ruct_subsequence_run common = {0, UINT64_MAX};
    for (int i = 0; i < count; i++) {
        common.first = RUCT_MAX(common.first, runs[i].first);
        common.last = RUCT_MIN(common.last, runs[i].last);
    }
    all->last = common.first - 1;
    all->extension = common.last - RUCT_SUBSEQUENCE_PERIOD;
}

void ruct_subsequences_take(ruct_subsequences *all, ruct_subsequence *taken)
{
    if (all->last == 0) {
        TAILQ_INIT(&all->live);
    }
    taken->number = ++all->last;
    taken->recurs = taken->number + RUCT_SUBSEQUENCE_PERIOD;
    taken->source = all;
    TAILQ_INSERT_TAIL(&all->live, taken, link);
}

void ruct_subsequence_release(ruct_subsequence *taken)
{
    TAILQ_REMOVE(&taken->source->live, taken, link);
}
