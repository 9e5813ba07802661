/* The work of the bindings that read and write, in read.c and write.c. */
#pragma once

#include "io/access.h"
#include "mpi/io/files.h"

/* A call's arguments, not yet checked. */
typedef struct {
    bool writing;
    bool collective;
    ruct_access_place place;
    MPI_Offset offset;
    const void *buffer;
    MPI_Count count;
    MPI_Datatype type;
} ruct_io_call;

/* These describe a call with the parameters `buf`, `count`, `datatype` and perhaps `offset`. Its
 * file defines RUCT_WRITING. */
#define RUCT_IO_CALL(collective, place, offset) \
    (&(ruct_io_call){RUCT_WRITING, (collective), (place), (offset), buf, count, datatype})
#define RUCT_AT RUCT_IO_CALL(false, RUCT_AT_OFFSET, offset)
#define RUCT_AT_ALL RUCT_IO_CALL(true, RUCT_AT_OFFSET, offset)
#define RUCT_NEXT RUCT_IO_CALL(false, RUCT_AT_POINTER, 0)
#define RUCT_NEXT_ALL RUCT_IO_CALL(true, RUCT_AT_POINTER, 0)
#define RUCT_SHARED RUCT_IO_CALL(false, RUCT_AT_SHARED_POINTER, 0)
#define RUCT_ORDERED RUCT_IO_CALL(true, RUCT_AT_SHARED_POINTER, 0)

RUCT_MUST_USE ruct_error ruct_io_blocking(MPI_File fh, const ruct_io_call *call,
                                          MPI_Status *status);
RUCT_MUST_USE ruct_error ruct_io_nonblocking(MPI_File fh, const ruct_io_call *call,
                                             MPI_Request *request);

/* The two halves of a split collective. */
RUCT_MUST_USE ruct_error ruct_io_begin(MPI_File fh, const ruct_io_call *call);
RUCT_MUST_USE ruct_error ruct_io_end(MPI_File fh, MPI_Status *status);
