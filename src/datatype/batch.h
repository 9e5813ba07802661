/* Moves scattered pieces between a ruct_memory and packed bytes on the host, in few copies.
 *
 * Each call to such a memory costs microseconds whatever its size, so small pieces wait here
 * until many can go together. Only this layer includes this header.
 */
#pragma once

#include "datatype/data.h"

typedef struct ruct_batch_space ruct_batch_space;

/* Set the first two fields, or else the next two, and zero the others. */
typedef struct {
    const ruct_memory *memory;
    bool writing;
    ruct_strip_visitor *visit; /* It gets the pieces, and nothing is moved. */
    void *context;
    ruct_error error;        /* The first failure; nothing moves after it. */
    ruct_batch_space *space; /* Allocated when first needed. */
} ruct_batch;

/* Moves `count` rows that start `stride` apart at `address`, now or by ruct_batch_finish. */
void ruct_batch_add(ruct_batch *batch, uintptr_t address, size_t width, size_t count,
                    int64_t stride, char *packed);

/* For `count` whole repeats of a run that has inner runs. A visitor may get them as one strip for
 * each row of a repeat. False if nothing has been done, since that would not be fewer. */
bool ruct_batch_add_repeats(ruct_batch *batch, const ruct_run *run, uintptr_t address,
                            int64_t count, char *packed);

/* Moves what still waits, and frees the batch's space. */
RUCT_MUST_USE ruct_error ruct_batch_finish(ruct_batch *batch);
