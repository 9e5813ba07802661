/* The keeper's work: start the ranks, host their tracker, and end them all when one fails. */
#pragma once

#include "launcher/front.h"
#include "launcher/options.h"

/* Gives ructrun's exit status, once no process of the job is left and its output is written. */
int ruct_job_run(const ruct_options *options, const ruct_placement *placement,
                 const ruct_front *front);
