/* Forwards the ranks' output to one destination, such as ructrun's stdout, in whole lines.
 *
 * A channel has its own thread, because a write to a slow reader must block: other processes share
 * the stream, so it cannot be made non-blocking. The ranks' pipes then fill and slow them down,
 * while the main thread still handles signals and failures at once.
 *
 * In a job on several hosts, each agent's channel merges its ranks' output into a connection, and
 * ructrun's channel merges those connections.
 */
#pragma once

#include "base/error.h"
#include "launcher/io/patterns.h"

#include <stdbool.h>

typedef struct ruct_channel ruct_channel;

/* Whether the user's stream is a terminal, and its size. */
typedef struct {
    int is_terminal;
    int rows;
    int columns;
} ruct_terminal_info;

typedef enum {
    RUCT_CHANNEL_RANKS_TO_USER,
    RUCT_CHANNEL_RANKS_TO_RUCTRUN, /* Shuts the connection down when it is done. */
    RUCT_CHANNEL_HOSTS_TO_USER,    /* Not done until every connection has ended. */
} ruct_channel_route;

typedef struct {
    ruct_channel_route route;
    ruct_terminal_info terminal;
    int destination;
    int sources;
    int doorbell; /* A borrowed eventfd, signalled when the channel breaks and when it is done. */
    ruct_line_prefix prefix;
} ruct_channel_config;

RUCT_MUST_USE ruct_error ruct_channel_open(const ruct_channel_config *config,
                                           ruct_channel **channel);

/* These two add a source, before ruct_channel_start. The first returns the descriptor for a rank to
 * write to, which the caller closes. The second borrows a non-blocking connection. */
RUCT_MUST_USE ruct_error ruct_channel_add_rank(ruct_channel *channel, int source, int rank,
                                               int *fd);
void ruct_channel_add_connection(ruct_channel *channel, int source, int fd);

RUCT_MUST_USE ruct_error ruct_channel_start(ruct_channel *channel);

/* Queues whole lines of ructrun's own. It never blocks. */
void ruct_channel_print(ruct_channel *channel, const char *lines, size_t length);

/* Tells the thread to forward what has been written so far, then write `final_message`, and end.
 * The message must stay valid until then. */
void ruct_channel_finish(ruct_channel *channel, const char *final_message);
bool ruct_channel_is_done(const ruct_channel *channel);

/* The errno that broke the channel, or 0. A broken channel discards its input. */
int ruct_channel_error(const ruct_channel *channel);

/* Only for a channel that is done, or was never started. */
void ruct_channel_close(ruct_channel *channel);
