/* Words a snapshot as the report on a job that has stalled: who waits in which call and for whom,
 * what the others last did, and any cycle among the waits for messages. */
#pragma once

#include "launcher/diagnose/snapshot.h"

#include <stdio.h>

/* Writes the lines that go under the report's heading. */
void ruct_stall_report_write(const ruct_snapshot *snapshot, FILE *stream);
