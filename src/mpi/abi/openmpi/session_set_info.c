/* Only Open MPI has this function. A session takes no hints, so it only checks the handle. */
#include RUCT_ABI_HEADER

#include "mpi/abi/forwarding.h"

RUCT_FORWARDER(MPI_Session_set_info, (MPI_Session session, MPI_Info info))
{
    int code = PMPI_Session_get_info(session, &info);
    return code != MPI_SUCCESS ? code : PMPI_Info_free(&info);
}
