/* Carries the ranks' output to one of ructrun's own streams, in whole lines.
 *
 * It has a thread, because a write to a slow reader must block: the stream is shared with other
 * processes, so it cannot be made non-blocking. That holds the ranks back through their pipes,
 * while signals and failures are still handled at once.
 */
#pragma once

#include "base/status.h"

#include <stdbool.h>

typedef struct ruct_channel ruct_channel;

/* The channel adds to the eventfd `bell` when it breaks and when it is done. */
RUCT_MUST_USE ruct_status ruct_channel_open(int destination, int ranks, bool tagged, int bell,
                                            ruct_channel **channel);

/* Gives the descriptor for a rank to write to, which the caller closes. Only before the start. */
RUCT_MUST_USE ruct_status ruct_channel_connect(ruct_channel *channel, int rank, int *fd);

RUCT_MUST_USE ruct_status ruct_channel_start(ruct_channel *channel);

/* Adds whole lines of ructrun's own. It never blocks. */
void ruct_channel_say(ruct_channel *channel, const char *lines, size_t length);

/* Asks it to pass on what has been written so far, then `last_words`, which it borrows, and end. */
void ruct_channel_finish(ruct_channel *channel, const char *last_words);
bool ruct_channel_is_done(const ruct_channel *channel);

/* The errno that broke the channel, or 0. A broken channel discards its input. */
int ruct_channel_error(const ruct_channel *channel);

/* Only for a channel that is done, or was never started. */
void ruct_channel_close(ruct_channel *channel);
