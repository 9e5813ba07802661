/* Where the ranks' stdout and stderr go: through channels (channel.h) to ructrun's own or to one
 * file for the job; or straight to a file of each rank or host, on that host. It owns the channels.
 */
#pragma once

#include "launcher/cli/options.h"
#include "launcher/io/channel.h"

/* Describes where ructrun writes the ranks' stdout and stderr. If that is one file, `count` is 1:
 * each rank then has one pipe for both, so its lines keep their order. */
typedef struct {
    ruct_terminal_info terminals[2];
    int count;
} ruct_output_shape;

typedef struct {
    /* Those of the shape and then, if the last of them is not for our stderr, one that is. */
    ruct_channel *channels[3];
    int files[2]; /* The destinations that it has opened, or -1. */
    ruct_output_shape shape;
    const ruct_options *options;
    int count;    /* The number of open channels. */
    int doorbell; /* An eventfd: readable when the output has broken, or is done. */
} ruct_output;

/* For ructrun, whose sources are ranks or else hosts. The caller closes the output, even after a
 * failure, unless it has been started and is not done. */
RUCT_MUST_USE ruct_error ruct_output_open(const ruct_options *options, int sources, bool are_hosts,
                                          ruct_output *output);

/* For an agent, which has a connection for each of ructrun's channels. */
RUCT_MUST_USE ruct_error ruct_output_open_to_ructrun(const ruct_options *options, int ranks,
                                                     const ruct_output_shape *shape,
                                                     const int connections[2], ruct_output *output);
void ruct_output_close(ruct_output *output);

/* Returns a rank's stdout and stderr in `streams`. The caller closes those that are not -1, even
 * after a failure. */
RUCT_MUST_USE ruct_error ruct_output_add_rank(ruct_output *output, int local_rank, int rank,
                                              int streams[2]);

/* As the functions of channel.h, for all channels. ructrun's own messages go to stderr. */
RUCT_MUST_USE ruct_error ruct_output_start(ruct_output *output);
void ruct_output_print(ruct_output *output, const char *lines, size_t length);
void ruct_output_finish(ruct_output *output, const char *final_message);
bool ruct_output_is_done(const ruct_output *output);
int ruct_output_error(const ruct_output *output);
