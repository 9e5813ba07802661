/* Which hosts a job has. The first of these that there is decides:
 *
 *   1. --host and --hostfile. --host picks from a hostfile that lists all its hosts, and otherwise
 *      adds to it.
 *   2. The default hostfile, which other launchers' variables name.
 *   3. The scheduler's allocation.
 *
 * The hosts that only single programs name come after those.
 */
#pragma once

#include "launcher/resources/hostfile.h"
#include "launcher/resources/schedulers.h"

/* Every host that it gives has a slot. There are none if nothing names any. `*scheduler` is the one
 * whose allocation has them all, and they are then spelt as it spells them. `own_hosts` is by
 * program, and gets what the program's own lists name. The caller frees all the hosts, even after a
 * failure. */
RUCT_MUST_USE ruct_error ruct_job_hosts_find(const ruct_options *options, ruct_hosts *hosts,
                                             ruct_hosts *own_hosts, ruct_scheduler *scheduler);
