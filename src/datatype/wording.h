/* Formats a collective's signature as text, for the library's messages and the launcher's. */
#pragma once

#include "diag/signature.h"

typedef struct {
    char text[128];
} ruct_wording;

/* Such as "MPI_Allreduce(count=4, MPI_INT, MPI_SUM)". It is safe on any bit pattern. `maker` is the
 * text for an internal collective: the MPI call that is creating a communicator, or "". */
ruct_wording ruct_word_signature(ruct_signature signature, const char *maker);
