/* The hints that a file heeds. Any other key is ignored, as is a value that makes no sense, and
 * neither is reported back. All ranks use those of the file's rank 0. */
#pragma once

#include "core/info.h"

#include <stdbool.h>

#define RUCT_CB_BUFFER_MAX (8 * RUCT_MIB)

/* ROMIO's three values. */
enum {
    RUCT_HINT_AUTOMATIC,
    RUCT_HINT_ENABLE,
    RUCT_HINT_DISABLE,
};

typedef struct {
    int32_t aggregators;   /* cb_nodes */
    int32_t buffer_size;   /* cb_buffer_size */
    int32_t striping_unit; /* 0 if none was given. */
    uint8_t aggregate_reads;
    uint8_t aggregate_writes;
    uint8_t sieve_reads;
    uint8_t unused; /* In place of padding, since hints are sent. */
} ruct_file_hints;

/* Changes the hints that `info` names, for a file of so many ranks. `info` may be NULL. */
void ruct_hints_update(ruct_file_hints *hints, const ruct_info *info, int ranks);

RUCT_MUST_USE ruct_error ruct_hints_report(const ruct_file_hints *hints, ruct_info *info);

/* For a file that is being created: file_perm, or else all that the umask allows. */
unsigned ruct_hints_permissions(const ruct_info *info);
