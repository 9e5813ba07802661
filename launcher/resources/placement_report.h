/* The output of --report-bindings, --display-map and --dry-run. Each host formats its own rows, and
 * ructrun joins them. The placement must have been made with `to_report`. */
#pragma once

#include "launcher/cli/options.h"
#include "launcher/resources/hosts.h"
#include "launcher/resources/placement.h"

/* Both return text that the caller frees, or NULL if memory runs out. It is empty if the options
 * ask for no report. */
char *ruct_placement_report_host(const ruct_options *options, const ruct_placement *placement,
                                 const char *host);
char *ruct_placement_report_ranks(const ruct_options *options, const ruct_placement *placement,
                                  const char *host);

/* For --display-allocation. An empty list stands for this host. */
RUCT_MUST_USE ruct_error ruct_placement_report_show_hosts(const ruct_hosts *hosts);

/* Prints the rows of `count` hosts: on stdout if they are tables, and otherwise on stderr. */
RUCT_MUST_USE ruct_error ruct_placement_report_show(const ruct_options *options, char *const *hosts,
                                                    char *const *ranks, int count);
