/* A collective's signature in a user's words, for the library's messages and the launcher's. */
#pragma once

#include "diag/signature.h"

typedef struct {
    char text[128];
} ruct_wording;

/* Such as "MPI_Allreduce(count=4, MPI_INT, MPI_SUM)". Any bits will do as a signature. `maker`
 * names a call that makes a communicator, and may be empty. */
ruct_wording ruct_word_signature(ruct_signature signature, const char *maker);
