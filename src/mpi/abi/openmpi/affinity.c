/* Open MPI's report of a rank's binding. The stub lets a binary that imports it load. */
#include "mpi/api/unsupported.h"

RUCT_ABI_UNSUPPORTED(OMPI_Affinity_str)
