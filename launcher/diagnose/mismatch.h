/* Finds, in a snapshot, a collective in which ranks disagree, and reports it. */
#pragma once

#include "launcher/diagnose/snapshot.h"

#include <stdio.h>

typedef struct {
    ruct_snapshot_comm comm;
    uint64_t number;
    bool has_latecomers; /* Some members have yet to make the call. */
} ruct_mismatch;

/* False if the snapshot shows none. The result points into the snapshot. */
bool ruct_mismatch_find(const ruct_snapshot *snapshot, ruct_mismatch *found);

void ruct_mismatch_write(const ruct_snapshot *snapshot, const ruct_mismatch *found, FILE *stream);
