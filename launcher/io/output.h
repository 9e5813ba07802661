/* Where the ranks' stdout and stderr go: through a channel each to ructrun's own, or to files. */
#pragma once

#include "launcher/cli/options.h"
#include "launcher/io/channel.h"

/* For stdout and stderr. If those are one file there is one channel, and each rank has one pipe,
 * so its lines keep their order. */
typedef struct {
    ruct_terminal_info terminals[2];
    int count;
} ruct_output_shape;

typedef struct {
    ruct_channel *channels[2];
    ruct_output_shape shape;
    const char *directory;
    int count;    /* Of the channels that are open. */
    int doorbell; /* An eventfd: readable when the output has broken, or is done. */
} ruct_output;

/* The sources are the ranks or else the hosts. The caller closes the output, even after a failure,
 * unless it is started and not done. */
RUCT_MUST_USE ruct_error ruct_output_open(const ruct_options *options, int sources, bool are_hosts,
                                          ruct_output *output);

/* For an agent, which has a connection for each of ructrun's channels. */
RUCT_MUST_USE ruct_error ruct_output_open_to_ructrun(const ruct_options *options, int ranks,
                                                     const ruct_output_shape *shape,
                                                     const int connections[2], ruct_output *output);
void ruct_output_close(ruct_output *output);

/* Gives a rank's stdout and stderr. The caller closes those that are not -1, whatever happens. */
RUCT_MUST_USE ruct_error ruct_output_add_rank(ruct_output *output, int local_rank, int rank,
                                              int streams[2]);

/* These are as for a channel. ructrun's own words go to stderr. */
RUCT_MUST_USE ruct_error ruct_output_start(ruct_output *output);
void ruct_output_print(ruct_output *output, const char *lines, size_t length);
void ruct_output_finish(ruct_output *output, const char *final_message);
bool ruct_output_is_done(const ruct_output *output);
int ruct_output_error(const ruct_output *output);
