/* Reads hosts as users write them, in a hostfile or after --host. Each call adds to the list.
 *
 * An entry is "a", "a:4" or "a 4", and then any of Open MPI's and Hydra's keys, such as slots=4.
 * "^a" excludes a host. A host without a count has one slot.
 */
#pragma once

#include "launcher/resources/hosts.h"

enum {
    RUCT_HOSTFILE_MAX = 4 << 20,
};

typedef enum {
    RUCT_HOSTFILE_PLAIN,
    RUCT_HOSTFILE_GRID_ENGINE, /* Lines of "HOST SLOTS QUEUE CORES". */
} ruct_hostfile_format;

/* Entries between commas. */
RUCT_MUST_USE ruct_error ruct_hosts_read_list(const char *list, ruct_hosts *hosts);

/* An entry on each line, with comments as in sh or in C. */
RUCT_MUST_USE ruct_error ruct_hosts_read_file(const char *path, ruct_hosts *hosts);
RUCT_MUST_USE ruct_error ruct_hosts_read_file_as(ruct_hostfile_format format, const char *path,
                                                 ruct_hosts *hosts);

/* The same from memory, which it overwrites. */
RUCT_MUST_USE ruct_error ruct_hosts_read_text(ruct_hostfile_format format, char *text,
                                              const char *path, ruct_hosts *hosts);
