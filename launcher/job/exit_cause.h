/* Why a job ended: ructrun's exit status and its one message. A zeroed value means success.
 *
 * Each call does nothing once `failed` is set, since later failures mostly follow from the first.
 * To replace a cause, clear `failed` first.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>

typedef struct {
    bool failed;
    int status;
    char message[4096]; /* Without "ructrun: " or a newline. Empty if nothing is to be printed. */
} ruct_exit_cause;

RUCT_PRINTF(3, 4)
void ruct_exit_cause_set(ruct_exit_cause *exit_cause, int status, const char *format, ...);

/* The message is "rank 2 on n1" and then `what`, which begins with its own space or colon. */
void ruct_exit_cause_set_rank(ruct_exit_cause *exit_cause, int status, int rank, const char *host,
                              const char *what);

/* For a rank that has aborted the job with MPI_Abort's `code`. */
void ruct_exit_cause_set_abort(ruct_exit_cause *exit_cause, int rank, const char *host, int code,
                               const char *reason);

/* For a rank whose status from waitpid is not 0. */
void ruct_exit_cause_set_wait_status(ruct_exit_cause *exit_cause, int rank, const char *host,
                                     int wait_status);
