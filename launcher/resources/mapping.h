/* Which of the job's hosts each rank runs on.
 *
 * Ranks fill the hosts' slots in order, or go round-robin with --map-by node. If there are more
 * ranks than slots, the slots are filled again from the first host; by default each host's ranks
 * are then still consecutive. If the programs of a job ask for different hosts or patterns, they
 * are mapped one after the other, and each starts with the slots that are still free. With
 * --map-by seq, each entry of the list of hosts takes one rank. A rankfile replaces all of this.
 */
#pragma once

#include "launcher/cli/options.h"
#include "launcher/resources/hosts.h"

/* The N of the job's -N or ppr:N:node, which replaces each host's slots; or 0. */
int ruct_mapping_ranks_per_host(const ruct_options *options);

/* Fills `host_of`, by rank, with indices into `hosts`. `own_hosts` is by program, and is empty for
 * one that may use them all. */
RUCT_MUST_USE ruct_error ruct_mapping_assign(const ruct_options *options, const ruct_hosts *hosts,
                                             const ruct_hosts *own_hosts, int size, int *host_of);

/* The same from the rankfile. If the job has no hosts yet, it gets those that the file names. */
RUCT_MUST_USE ruct_error ruct_mapping_follow_rankfile(const ruct_rankfile *rankfile,
                                                      ruct_hosts *hosts, int size, int *host_of);
