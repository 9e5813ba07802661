/* Allocates this rank's staging buffers, which hold the payloads that do not fit a slot.
 *
 * All state is private to the rank. Shm teams (team.h) own the buffers, and decide when no peer
 * reads one any more. The lowest free buffer of a size class is always taken, so that the high
 * windows of the arena fall out of use when a burst is over.
 */
#pragma once

#include "shm/arena.h"

typedef struct {
    ruct_shm_location location;
    uint32_t size; /* Its contiguous bytes; 0 if there is no buffer. */
    uint16_t size_class;
    uint16_t index;
} ruct_staging_buffer;

/* The least class that holds 1 to RUCT_SHM_WIDE_PAYLOAD_MAX contiguous bytes. */
static inline unsigned ruct_staging_class_for(size_t size)
{
    if (size > RUCT_SHM_PAYLOAD_MAX) {
        return RUCT_SHM_WIDE_CLASS;
    }
    return 63 - (unsigned)__builtin_clzll((size - 1) / RUCT_SHM_STAGING_MIN * 2 + 1);
}

/* True if the buffer that ruct_staging_take would give has been used, so that it adds no memory. */
bool ruct_staging_has_spare(unsigned size_class);

/* The buffer may not be mapped yet. Each class has two for each team that may ask. */
ruct_staging_buffer ruct_staging_take(unsigned size_class);

/* Frees the buffer, if there is one, and clears `*buffer`. */
void ruct_staging_free(ruct_staging_buffer *buffer);

/* Gives the memory of free surplus buffers back to the system. True if some surplus is still taken.
 */
bool ruct_staging_trim(void);
