/* The sizes at which a message changes its way, by the network and the user's UCX variables. None
 * needs UCX to be loaded. */
#pragma once

#include <stddef.h>

/* The longest message that is sent before its receive is posted. */
size_t ruct_ucx_eager_size(void);

/* The most payload that is worth putting in one packet to this rank of the job. */
size_t ruct_ucx_fragment_size(int peer);

/* From this size on, a payload on the host goes faster in bulk than in packets. It is SIZE_MAX
 * until UCX has started. */
size_t ruct_ucx_bulk_size(void);
