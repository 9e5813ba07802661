/* What --report-bindings and --dry-run show. Each host words its own part, and ructrun joins them.
 * The placement must have been made for a report. */
#pragma once

#include "launcher/cli/options.h"
#include "launcher/resources/placement.h"

/* Both give text for the caller to free, or NULL for want of memory. It is empty if the options
 * ask for no report. */
char *ruct_placement_report_host(const ruct_options *options, const ruct_placement *placement,
                                 const char *host);
char *ruct_placement_report_ranks(const ruct_options *options, const ruct_placement *placement,
                                  const char *host);

/* Writes the parts of `count` hosts: tables on stdout, or bindings on stderr. */
RUCT_MUST_USE ruct_error ruct_placement_report_show(const ruct_options *options, char *const *hosts,
                                                    char *const *ranks, int count);
