/* Finds ranks that disagree where no launcher reads the status pages.
 *
 * A rank that has waited long in a collective sends a probe, which is a copy of its journal, to a
 * few other members, among them those that most algorithms pair it with. They compare it with their
 * own whenever they wait for long, in whatever call, and end the job if the two conflict. Under
 * ructrun all of this does nothing.
 */
#pragma once

#include "diag/status_page.h"

/* Reads the probes that have arrived, and sends this rank's if they are due. Call it now and then
 * during a long wait, outside any poller. */
void ruct_mismatch_probe_exchange(const ruct_page_wait *wait);

/* MPI_Finalize discards messages that have no receive, so between these two one stays posted. */
void ruct_mismatch_probe_expect(void);
void ruct_mismatch_probe_stop(void);
