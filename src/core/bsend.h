/* Buffered sends.
 *
 * The attached buffer is an allowance: the copies lie on the heap, and their sizes in all stay
 * within the buffer's. So a send never fails for fragmentation, and no ABI's MPI_BSEND_OVERHEAD
 * limits what we keep with each.
 */
#pragma once

#include "core/p2p.h"

#define RUCT_BSEND_UNLIMITED SIZE_MAX

RUCT_MUST_USE ruct_error ruct_bsend_attach(void *address, size_t size);

/* Waits until every copy has been sent. Gives NULL and 0 if nothing is attached. */
void ruct_bsend_detach(void **address, size_t *size);

/* Does not wait. A failure after it has returned ends the job, as there is nobody to tell. */
/* The message can be cancelled through `stand_in`. */
RUCT_MUST_USE ruct_error ruct_bsend(const ruct_p2p_args *message, ruct_transfer *stand_in);
