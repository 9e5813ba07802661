/* The buffer of buffered sends. */
#include "core/bsend.h"
#include "mpi/common/arguments.h"

#include <limits.h>

static ruct_error attach(void *buffer, MPI_Count size)
{
    if (buffer == MPI_BUFFER_AUTOMATIC) {
        return ruct_bsend_attach(buffer, RUCT_BSEND_UNLIMITED);
    }
    if (size < 0) {
        return ruct_fail(RUCT_ERR_ARG, "size is %lld, which is negative", (long long)size);
    }
    if (buffer == NULL && size > 0) {
        return ruct_fail(RUCT_ERR_BUFFER, "buffer is a null pointer, but size is %lld",
                         (long long)size);
    }
    return ruct_bsend_attach(buffer, (size_t)size);
}

int PMPI_Buffer_attach(void *buffer, int size)
{
    return RUCT_CALL(MPI_COMM_NULL, attach(buffer, size));
}

int PMPI_Buffer_attach_c(void *buffer, MPI_Count size)
{
    return RUCT_CALL(MPI_COMM_NULL, attach(buffer, size));
}

static ruct_error detach(void *buffer_addr, MPI_Count *size)
{
    RUCT_REQUIRE_POINTER(buffer_addr);
    RUCT_REQUIRE_POINTER(size);
    void *address;
    size_t bytes;
    ruct_bsend_detach(&address, &bytes);
    memcpy(buffer_addr, &address, sizeof address);
    *size = bytes != RUCT_BSEND_UNLIMITED ? (MPI_Count)bytes : 0;
    return RUCT_OK;
}

static ruct_error detach_small(void *buffer_addr, int *size)
{
    MPI_Count large;
    RUCT_REQUIRE_POINTER(size);
    RUCT_TRY(detach(buffer_addr, &large));
    *size = large <= INT_MAX ? (int)large : MPI_UNDEFINED;
    return RUCT_OK;
}

int PMPI_Buffer_detach(void *buffer_addr, int *size)
{
    return RUCT_CALL(MPI_COMM_NULL, detach_small(buffer_addr, size));
}

int PMPI_Buffer_detach_c(void *buffer_addr, MPI_Count *size)
{
    return RUCT_CALL(MPI_COMM_NULL, detach(buffer_addr, size));
}
