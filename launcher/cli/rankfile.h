/* A rankfile, in Open MPI's format: a line such as "rank 2=n1 slot=0:4-7" gives a rank its host and
 * its cores. resources/mapping.h finds the hosts, and resources/cpu_lists.h the cores. */
#pragma once

#include "base/error.h"

enum {
    RUCT_RANKFILE_MAX = 4 << 20
};

typedef struct {
    const char *host;  /* A name, or "+n3" for the job's fourth host. */
    const char *slots; /* As in "4-7", "1:0,2" or "0:*;1:0". */
} ruct_rankfile_entry;

/* A zeroed one is empty. */
typedef struct {
    ruct_rankfile_entry *entries; /* By rank. They point into `text`. */
    char *text;
    int count;
} ruct_rankfile;

/* Replaces what `rankfile` holds. `path` is for messages. The caller frees it, even after a
 * failure.
 */
RUCT_MUST_USE ruct_error ruct_rankfile_parse(const char *text, const char *path,
                                             ruct_rankfile *rankfile);
void ruct_rankfile_free(ruct_rankfile *rankfile);
