/* Buffered sends.
 *
 * An attached buffer is an allowance: the copies lie on the heap, and their sizes in all stay
 * within the buffer's. So a send never fails for fragmentation, no ABI's MPI_BSEND_OVERHEAD limits
 * what we keep with each, and the program may reuse its memory as soon as the owner is gone.
 *
 * A send draws on its communicator's buffer, else on its session's, else on the process's. Below,
 * `owner` is a communicator or a session, or NULL for the process.
 */
#pragma once

#include "core/p2p.h"

#define RUCT_BSEND_UNLIMITED SIZE_MAX

RUCT_MUST_USE ruct_error ruct_bsend_attach(ruct_object *owner, void *address, size_t size);

/* Waits until the buffer's copies have been sent. Gives NULL and 0 if nothing is attached. */
void ruct_bsend_detach(ruct_object *owner, void **address, size_t *size);

/* The same without the wait, for an owner that is being destroyed. Its copies go on. */
void ruct_bsend_disown(ruct_object *owner);

/* These wait, or give a request that ends, when the copies that the buffer has now have been sent.
 */
void ruct_bsend_flush(ruct_object *owner);
RUCT_MUST_USE ruct_error ruct_bsend_request_flush(ruct_object *owner, ruct_request **request);

/* The copies of all buffers that have yet to be sent. */
extern size_t ruct_bsend_copies;

/* Does not wait. A failure after it has returned ends the job, as there is nobody to tell. */
/* The message can be cancelled through `stand_in`, which is pending while a device makes the copy.
 */
RUCT_MUST_USE ruct_error ruct_bsend(const ruct_p2p_args *message, ruct_transfer *stand_in);
