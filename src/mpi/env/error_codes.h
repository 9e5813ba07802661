/* Error codes, their classes and their texts. A predefined code is its own class. */
#pragma once

#include "mpi/common/binding.h"

/* The value of the attribute MPI_LASTUSEDCODE. */
extern int ruct_mpi_last_used_code;

/* Such as "MPI_ERR_COUNT"; NULL if the code is not predefined. */
const char *ruct_mpi_error_name(int code);

/* The text of MPI_Error_string, without any detail; NULL if there is no such code. */
const char *ruct_mpi_error_text(int code);

/* Until this thread's next error, MPI_Error_string adds `detail` to the text for `code`. */
void ruct_mpi_error_remember(int code, const char *detail);
