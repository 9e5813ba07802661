/* ructrun --tracker-only: runs just the tracker, for a job whose workers another program starts. */
#pragma once

#include "launcher/cli/options.h"

/* Prints the workers' environment, closes stdout, and serves until the job has ended or a signal
 * stops it. Prints any error, and returns the exit status. */
int ruct_tracker_only_run(const ruct_options *options);
