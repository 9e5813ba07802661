/* The communication pattern of shm-tree: a butterfly of radix 8.
 *
 * At level l the ranks form blocks of 8^l neighbours, all of whose members hold the reduction of
 * the block's inputs. Each rank reads one member of each of the up to 7 other blocks that share its
 * next larger block. ructrun binds neighbouring ranks to neighbouring cores, so the low levels stay
 * within a cache.
 */
#pragma once

#include "base/compiler.h"

enum {
    RUCT_BUTTERFLY_RADIX = 8
};

static inline int ruct_butterfly_levels(int size)
{
    int levels = 0;
    for (int block = 1; block < size; block *= RUCT_BUTTERFLY_RADIX) {
        levels++;
    }
    return levels;
}

/* Lists the ranks whose partial results `rank` combines at this level, in rank order and including
 * itself. Returns how many there are. */
static inline int ruct_butterfly_sources(int rank, int size, int level,
                                         int sources[RUCT_BUTTERFLY_RADIX])
{
    int block = 1;
    for (int below = 0; below < level; below++) {
        block *= RUCT_BUTTERFLY_RADIX;
    }
    int first = rank & -(block * RUCT_BUTTERFLY_RADIX);
    int place = rank & (block - 1);
    int count = 0;
    for (; count < RUCT_BUTTERFLY_RADIX && first < size; first += block) {
        sources[count++] = first + (first + place < size ? place : place % (size - first));
    }
    return count;
}
