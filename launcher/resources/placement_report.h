/* The output of --report-bindings and --dry-run. Each host formats its own rows, and ructrun joins
 * them. The placement must have been made with `to_report`. */
#pragma once

#include "launcher/cli/options.h"
#include "launcher/resources/placement.h"

/* Both return text that the caller frees, or NULL if memory runs out. It is empty if the options
 * ask for no report. */
char *ruct_placement_report_host(const ruct_options *options, const ruct_placement *placement,
                                 const char *host);
char *ruct_placement_report_ranks(const ruct_options *options, const ruct_placement *placement,
                                  const char *host);

/* Prints the rows of `count` hosts: as tables on stdout for --dry-run, and otherwise on stderr. */
RUCT_MUST_USE ruct_error ruct_placement_report_show(const ruct_options *options, char *const *hosts,
                                                    char *const *ranks, int count);
