/* Turns a snapshot into the report on a stalled job: who waits in which call and for whom, what the
 * other ranks last did, and any cycle among the waits for messages. */
#pragma once

#include "launcher/diagnose/snapshot.h"

#include <stdio.h>

/* Writes the lines that go under the report's heading. */
void ruct_stall_report_write(const ruct_snapshot *snapshot, FILE *stream);
