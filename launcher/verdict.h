/* How a job ended: ructrun's exit status and its one message. A zeroed verdict is success.
 *
 * The first failure stands, since the later ones mostly follow from it.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>

typedef struct {
    bool failed;
    int status;
    char cause[4096]; /* Without "ructrun: " or a newline. Empty if there is nothing to say. */
} ruct_verdict;

RUCT_PRINTF(3, 4)
void ruct_verdict_fail(ruct_verdict *verdict, int status, const char *format, ...);

/* "rank 2 on n1" and then `what`, which brings its own space or colon. */
void ruct_verdict_blame(ruct_verdict *verdict, int status, int rank, const char *host,
                        const char *what);

/* For a rank whose wait status is not 0. */
void ruct_verdict_blame_exit(ruct_verdict *verdict, int rank, const char *host, int wait_status);

/* Such as "signal 11 (SIGSEGV)". The text lasts until the next call. */
const char *ruct_verdict_name_signal(int signal);
