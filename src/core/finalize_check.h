/* MPI_Finalize's check that the ranks have made the same collective calls on every communicator,
 * freed ones included. It finds what no rank had to wait for, such as a last Bcast with two roots.
 */
#pragma once

#include "base/error.h"

/* On entering MPI_Finalize: closes the journals, and publishes their checksum. */
RUCT_MUST_USE ruct_error ruct_finalize_check_publish(void);

/* After the next bootstrap fence, and before another. Rank 0 adds up the checksums, and ends the
 * job if the ranks have disagreed. */
void ruct_finalize_check_verify(void);
