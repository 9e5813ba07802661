/* Which CPUs each rank of this host gets, out of those that ructrun itself was given.
 *
 * Ranks are dealt to domains (the whole host, by default). The ranks of a domain divide its cores
 * in order, or its hardware threads if the cores are too few, or all share it if those are too.
 * --bind-to then narrows or widens each share to one part of the host.
 */
#pragma once

#include "launcher/policy.h"

#include <hwloc.h>
#include <stdio.h>

typedef struct {
    hwloc_topology_t topology; /* NULL if none was needed: every rank keeps all the CPUs. */
    hwloc_bitmap_t *cpus;      /* By rank. */
    int size;
} ruct_placement;

/* A size of 0 asks for as many ranks as the policy has room for. The caller frees the placement,
 * even after a failure. HWLOC_SYNTHETIC describes another machine, on which nothing is bound. */
RUCT_MUST_USE ruct_status ruct_placement_make(const ruct_policy *policy, int size, bool to_report,
                                              ruct_placement *placement);
void ruct_placement_free(ruct_placement *placement);

/* Binds the calling process. */
RUCT_MUST_USE ruct_status ruct_placement_bind(const ruct_placement *placement, int rank);

/* One line a rank. The placement must have been made `to_report`. */
void ruct_placement_report(const ruct_placement *placement, FILE *stream);
