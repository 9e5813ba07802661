/* Carries the ranks' output to one of ructrun's own streams, in whole lines.
 *
 * It has a thread, because a write to a slow reader must block: the stream is shared with other
 * processes, so it cannot be made non-blocking. That holds the ranks back through their pipes,
 * while signals and failures are still handled at once.
 *
 * In a job on several hosts, an agent's channel merges its ranks into a connection, and ructrun's
 * merges those connections.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>

typedef struct ruct_channel ruct_channel;

/* What the user's stream is like. */
typedef struct {
    int is_terminal;
    int rows;
    int columns;
} ruct_terminal_info;

typedef enum {
    RUCT_CHANNEL_RANKS_TO_USER,
    RUCT_CHANNEL_RANKS_TO_RUCTRUN, /* It ends the connection when it is done. */
    RUCT_CHANNEL_HOSTS_TO_USER,    /* It is not done until every connection has ended. */
} ruct_channel_route;

typedef struct {
    ruct_channel_route route;
    ruct_terminal_info terminal;
    int destination;
    int sources;
    int doorbell; /* An eventfd, which the channel adds to when it breaks and when it is done. */
    bool tagged;
} ruct_channel_config;

RUCT_MUST_USE ruct_error ruct_channel_open(const ruct_channel_config *config,
                                           ruct_channel **channel);

/* These make a source, before the start. The first gives the descriptor for a rank to write to,
 * which the caller closes; the second borrows a connection that never blocks. */
RUCT_MUST_USE ruct_error ruct_channel_add_rank(ruct_channel *channel, int source, int rank,
                                               int *fd);
void ruct_channel_add_connection(ruct_channel *channel, int source, int fd);

RUCT_MUST_USE ruct_error ruct_channel_start(ruct_channel *channel);

/* Adds whole lines of ructrun's own. It never blocks. */
void ruct_channel_print(ruct_channel *channel, const char *lines, size_t length);

/* Asks it to pass on what has been written so far, then `final_message`, which it borrows, and end.
 */
void ruct_channel_finish(ruct_channel *channel, const char *final_message);
bool ruct_channel_is_done(const ruct_channel *channel);

/* The errno that broke the channel, or 0. A broken channel discards its input. */
int ruct_channel_error(const ruct_channel *channel);

/* Only for a channel that is done, or was never started. */
void ruct_channel_close(ruct_channel *channel);
