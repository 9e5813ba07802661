/* The info hints of a window. Only those on how memory is allocated change what the library does.
 */
#pragma once

#include "core/info.h"

#include <stdbool.h>

typedef struct {
    unsigned switches;  /* Bits for the keys that are true or false. */
    unsigned unordered; /* Bits for the orders that accumulate_ordering leaves out. */
    bool same_op;
    bool may_have_gaps;
    size_t alignment; /* 0 unless one was asked for. */
} ruct_win_hints;

/* All zeros is the default. `info` may be NULL. A value that makes no sense is ignored. */
void ruct_win_hints_apply(ruct_win_hints *hints, const ruct_info *info, bool at_creation);
