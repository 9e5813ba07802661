/* Passes one short text from rank 0 to the other ranks, through the key-value store that PyTorch
 * keeps at MASTER_ADDR:MASTER_PORT: its TCPStore, as of PyTorch 2.2.
 *
 * torchrun runs that store before it starts any worker. Other starters leave the port to rank 0,
 * and there may be no store on it yet, or ever. Rank 0 then answers the same request itself, on a
 * thread, and frees the port for PyTorch when it withdraws the text.
 */
#pragma once

#include "tracker/network.h"

#define RUCT_TORCH_STORE_TEXT_MAX (RUCT_ADDRESS_MAX + 64) /* With its NUL. */

typedef struct {
    const char *host; /* Borrowed. */
    int port;
    uint64_t job;    /* Tells this job's text from those of others in the same store. */
    bool must_be_up; /* torchrun runs the store, so there is no use in waiting for it. */
} ruct_torch_store;

/* For rank 0. After a success it must withdraw the text. */
RUCT_MUST_USE ruct_error ruct_torch_store_publish(const ruct_torch_store *store, const char *text);
void ruct_torch_store_withdraw(const ruct_torch_store *store);

/* Gives RUCT_ERR_TRACKER_UNREACHABLE if a later call may succeed. */
RUCT_MUST_USE ruct_error ruct_torch_store_read(const ruct_torch_store *store,
                                               char text[RUCT_TORCH_STORE_TEXT_MAX]);
