/* ructrun --tracker-only: the tracker of a job whose workers something else starts. */
#pragma once

#include "launcher/cli/options.h"

/* Prints the workers' environment, closes stdout, and serves until the job has ended or a signal
 * asks it to stop. It says what went wrong, and gives the exit status. */
int ruct_tracker_only_run(const ruct_options *options);
