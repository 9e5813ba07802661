/* For profile.c: finds a call's row in this rank's statistics, and its names in the trace, by the
 * addresses of two texts. So a call compares no text after the first of its kind. */
#pragma once

#include "diag/stats.h"
#include "diag/trace.h"

typedef struct {
    _Atomic(const char *) function; /* NULL in an empty slot. */
    const char *algorithm_name;
    ruct_stats_row *row;       /* NULL if such calls are left out. */
    ruct_stats_row *plain_row; /* That of the same function with no algorithm. */
    uint16_t call;             /* This and the next are names in the trace. */
    uint16_t algorithm;
} ruct_profile_kind;

enum {
    RUCT_PROFILE_KIND_BITS = 11,
    RUCT_PROFILE_KINDS = 1 << RUCT_PROFILE_KIND_BITS,
};

extern ruct_profile_kind ruct_profile_kinds[RUCT_PROFILE_KINDS]
    __attribute__((visibility("hidden")));

RUCT_COLD const ruct_profile_kind *ruct_profile_add_kind(const char *function,
                                                         const char *algorithm, ruct_trace *trace);

/* The slot that has this kind, or else the empty one where it belongs. */
RUCT_INLINE ruct_profile_kind *ruct_profile_slot_of(const char *function, const char *algorithm,
                                                    bool *is_found)
{
    uint64_t key = (uintptr_t)function ^ (uint64_t)(uintptr_t)algorithm << 20;
    size_t slot = key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RUCT_PROFILE_KIND_BITS);
    for (;; slot = (slot + 1) % RUCT_PROFILE_KINDS) {
        ruct_profile_kind *kind = &ruct_profile_kinds[slot];
        /* Acquire, to pair with ruct_profile_add_kind. */
        const char *held = atomic_load_explicit(&kind->function, memory_order_acquire);
        *is_found = held == function && kind->algorithm_name == algorithm;
        if (RUCT_LIKELY(*is_found) || held == NULL) {
            return kind;
        }
    }
}

/* `algorithm` and `trace` may be NULL. For a local call, such as MPI_Comm_rank, this needs no lock:
 * programs make those from any thread, whatever their level. */
RUCT_INLINE const ruct_profile_kind *ruct_profile_kind_of(const char *function,
                                                          const char *algorithm, ruct_trace *trace)
{
    bool is_found;
    const ruct_profile_kind *kind = ruct_profile_slot_of(function, algorithm, &is_found);
    return RUCT_LIKELY(is_found) ? kind : ruct_profile_add_kind(function, algorithm, trace);
}

const ruct_stats_row *ruct_profile_rows(size_t *count);
