/* The status pages of one host's ranks (diag/status_page.h), from the side that reads them. */
#pragma once

#include "base/byte_queue.h"
#include "diag/status_page.h"

#include <sys/types.h>

/* A zeroed board is closed. So is one that could not be made, and its ranks then report their own
 * faults; all calls work on it. */
typedef struct {
    struct ruct_board_window *windows; /* By place on this host. */
    int count;
    int memory;
    int door;
} ruct_board;

/* `tracker` is the address that the ranks are given. */
void ruct_board_open(const char *tracker, int job_size, int count, ruct_board *board);
void ruct_board_close(ruct_board *board);

/* Serve when the descriptor, which may be -1, is readable. True if a rank has knocked to raise an
 * alarm. */
int ruct_board_descriptor(const ruct_board *board);
bool ruct_board_serve(ruct_board *board);

/* Whether the rank waits, has unfinished collectives or has raised an alarm. */
bool ruct_board_is_held_up(ruct_board *board, int place, int rank);

/* Appends the rank's part of a survey (survey.h). `pid` serves if the rank has not given its own.
 */
RUCT_MUST_USE ruct_error ruct_board_read(ruct_board *board, int place, int rank, pid_t pid,
                                         ruct_byte_queue *out);
