/* Writes the ranks' packed traces (trace.h) as one JSON file in the Trace Event format.
 *
 * It holds nothing but each host's clock, so a job of any size costs it no more memory than one
 * rank's trace. ructrun uses it, or under other launchers rank 0.
 */
#pragma once

#include "diag/trace.h"

#include <stdio.h>

/* A zeroed one is ready. It makes its file when the first trace comes, which names the path. */
typedef struct {
    FILE *stream;
    struct ruct_host_clock *clocks; /* By host. */
    int job_size;                   /* 0 until the first trace. */
    int ranks;
    int error; /* The errno of the first failure. */
    uint64_t events;
    uint64_t dropped;
    char path[PATH_MAX];
} ruct_trace_file;

/* Fails now if that file could not be written later. One that exists is emptied, so that an earlier
 * job's trace cannot pass for that of a job which leaves none. */
RUCT_MUST_USE ruct_error ruct_trace_file_prepare(const char *path);

/* The ranks of a host must come in rising order. A trace that is malformed counts as missing. */
void ruct_trace_file_add(ruct_trace_file *file, const char *packed, size_t length);

/* Ends the file, and gives a line for the user: what it holds and lacks, or why it could not be
 * written. The line is valid until the next call, and NULL if no trace has come. */
const char *ruct_trace_file_close(ruct_trace_file *file);
