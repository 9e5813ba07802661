/* Reads and writes of every kind: blocking or as a request, independent or collective.
 *
 * An access is a state machine that does a bounded amount of work in each step. A blocking call
 * steps its own, and a poller steps those of requests.
 */
#pragma once

#include "io/file.h"
#include "io/stream.h"
#include "io/workspace.h"

typedef enum {
    RUCT_AT_OFFSET,
    RUCT_AT_POINTER,
    RUCT_AT_SHARED_POINTER, /* In a collective call, in the order of the ranks. */
} ruct_access_place;

typedef struct {
    bool writing;
    bool collective;
    ruct_access_place place;
    int64_t offset; /* In etypes. */
    const void *buffer;
    ruct_type *type;
    ruct_data data;
} ruct_access_args;

/* `checked` is as in file.h. If it is a failure, only the first three arguments are looked at. */
RUCT_MUST_USE ruct_error ruct_access_run(ruct_file *file, const ruct_access_args *args,
                                         ruct_error checked, ruct_status *status);
RUCT_MUST_USE ruct_error ruct_access_start(ruct_file *file, const ruct_access_args *args,
                                           ruct_error checked, ruct_request **request);

/* Waits for such a request, and frees it. */
RUCT_MUST_USE ruct_error ruct_access_finish(ruct_request *request, ruct_status *status);

/* The rest is shared with the two ways of moving data, independent.h and two_phase.h. */

typedef enum {
    RUCT_ACCESS_ALONE,
    RUCT_ACCESS_OFFERING, /* About to tell the other ranks what it has left. */
    RUCT_ACCESS_AGREEING,
    RUCT_ACCESS_IN_ROUND,
} ruct_access_stage;

typedef struct {
    ruct_file *file;
    const char *function; /* The MPI function that started it. */
    bool collective;
    bool may_unlock; /* Other threads may use the library during its system calls. */
    uint64_t turn;   /* Among the file's collective accesses. */
    ruct_access_stage stage;

    ruct_stream stream;
    ruct_cursor cursor; /* At the first byte that has not been moved, or sent on its way. */
    ruct_footprint footprint;
    int64_t mean_piece; /* In bytes. */

    ruct_workspace workspace;
    struct ruct_two_phase *two_phase; /* In the workspace; NULL unless it is in use. */
    bool has_chosen;                  /* Whether to use it. */
    ruct_fault fault;
} ruct_access;

/* False at the end of the data, and after a failure. */
static inline bool ruct_access_has_more(const ruct_access *access)
{
    return access->fault.error == RUCT_OK && ruct_stream_left(&access->stream) > 0;
}
