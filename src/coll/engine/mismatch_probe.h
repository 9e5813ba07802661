/* Finds ranks that disagree where no launcher reads the status pages.
 *
 * A rank that is stuck in a collective sends its journal to a few other members, among them those
 * that most algorithms pair it with. They compare it with their own whenever they wait for long, in
 * whatever call, and end the job if the two conflict. Under ructrun all of this does nothing.
 */
#pragma once

#include "diag/status_page.h"

/* From time to time in a long wait, outside any poller. */
void ruct_mismatch_probe_exchange(const ruct_page_wait *wait);

/* MPI_Finalize throws away what no receive is posted for, so between these two there is one. */
void ruct_mismatch_probe_expect(void);
void ruct_mismatch_probe_stop(void);
