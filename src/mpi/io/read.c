/* The functions that read a file. */
#include "mpi/io/access.h"

#define RUCT_WRITING false

int PMPI_File_read_at(MPI_File fh, MPI_Offset offset, void *buf, int count, MPI_Datatype datatype,
                      MPI_Status *status)
{
    return RUCT_FILE_CALL(fh, ruct_io_blocking(fh, RUCT_AT, status));
}

int PMPI_File_read_at_c(MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count,
                        MPI_Datatype datatype, MPI_Status *status)
{
    return RUCT_FILE_CALL(fh, ruct_io_blocking(fh, RUCT_AT, status));
}

int PMPI_File_iread_at(MPI_File fh, MPI_Offset offset, void *buf, int count, MPI_Datatype datatype,
                       MPI_Request *request)
{
    return RUCT_FILE_CALL(fh, ruct_io_nonblocking(fh, RUCT_AT, request));
}

int PMPI_File_iread_at_c(MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count,
                         MPI_Datatype datatype, MPI_Request *request)
{
    return RUCT_FILE_CALL(fh, ruct_io_nonblocking(fh, RUCT_AT, request));
}

int PMPI_File_read_at_all(MPI_File fh, MPI_Offset offset, void *buf, int count,
                          MPI_Datatype datatype, MPI_Status *status)
{
    return RUCT_FILE_CALL(fh, ruct_io_blocking(fh, RUCT_AT_ALL, status));
}

int PMPI_File_read_at_all_c(MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count,
                            MPI_Datatype datatype, MPI_Status *status)
{
    return RUCT_FILE_CALL(fh, ruct_io_blocking(fh, RUCT_AT_ALL, status));
}

int PMPI_File_iread_at_all(MPI_File fh, MPI_Offset offset, void *buf, int count,
                           MPI_Datatype datatype, MPI_Request *request)
{
    return RUCT_FILE_CALL(fh, ruct_io_nonblocking(fh, RUCT_AT_ALL, request));
}

int PMPI_File_iread_at_all_c(MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count,
                             MPI_Datatype datatype, MPI_Request *request)
{
    return RUCT_FILE_CALL(fh, ruct_io_nonblocking(fh, RUCT_AT_ALL, request));
}

int PMPI_File_read_at_all_begin(MPI_File fh, MPI_Offset offset, void *buf, int count,
                                MPI_Datatype datatype)
{
    return RUCT_FILE_CALL(fh, ruct_io_begin(fh, RUCT_AT_ALL));
}

int PMPI_File_read_at_all_begin_c(MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count,
                                  MPI_Datatype datatype)
{
    return RUCT_FILE_CALL(fh, ruct_io_begin(fh, RUCT_AT_ALL));
}

int PMPI_File_read_at_all_end(MPI_File fh, void *buf, MPI_Status *status)
{
    (void)buf;
    return RUCT_FILE_CALL(fh, ruct_io_end(fh, status));
}

int PMPI_File_read(MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Status *status)
{
    return RUCT_FILE_CALL(fh, ruct_io_blocking(fh, RUCT_NEXT, status));
}

int PMPI_File_read_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                     MPI_Status *status)
{
    return RUCT_FILE_CALL(fh, ruct_io_blocking(fh, RUCT_NEXT, status));
}

int PMPI_File_iread(MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Request *request)
{
    return RUCT_FILE_CALL(fh, ruct_io_nonblocking(fh, RUCT_NEXT, request));
}

int PMPI_File_iread_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                      MPI_Request *request)
{
    return RUCT_FILE_CALL(fh, ruct_io_nonblocking(fh, RUCT_NEXT, request));
}

int PMPI_File_read_all(MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Status *status)
{
    return RUCT_FILE_CALL(fh, ruct_io_blocking(fh, RUCT_NEXT_ALL, status));
}

int PMPI_File_read_all_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                         MPI_Status *status)
{
    return RUCT_FILE_CALL(fh, ruct_io_blocking(fh, RUCT_NEXT_ALL, status));
}

int PMPI_File_iread_all(MPI_File fh, void *buf, int count, MPI_Datatype datatype,
                        MPI_Request *request)
{
    return RUCT_FILE_CALL(fh, ruct_io_nonblocking(fh, RUCT_NEXT_ALL, request));
}

int PMPI_File_iread_all_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                          MPI_Request *request)
{
    return RUCT_FILE_CALL(fh, ruct_io_nonblocking(fh, RUCT_NEXT_ALL, request));
}

int PMPI_File_read_all_begin(MPI_File fh, void *buf, int count, MPI_Datatype datatype)
{
    return RUCT_FILE_CALL(fh, ruct_io_begin(fh, RUCT_NEXT_ALL));
}

int PMPI_File_read_all_begin_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype)
{
    return RUCT_FILE_CALL(fh, ruct_io_begin(fh, RUCT_NEXT_ALL));
}

int PMPI_File_read_all_end(MPI_File fh, void *buf, MPI_Status *status)
{
    (void)buf;
    return RUCT_FILE_CALL(fh, ruct_io_end(fh, status));
}

int PMPI_File_read_shared(MPI_File fh, void *buf, int count, MPI_Datatype datatype,
                          MPI_Status *status)
{
    return RUCT_FILE_CALL(fh, ruct_io_blocking(fh, RUCT_SHARED, status));
}

int PMPI_File_read_shared_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                            MPI_Status *status)
{
    return RUCT_FILE_CALL(fh, ruct_io_blocking(fh, RUCT_SHARED, status));
}

int PMPI_File_iread_shared(MPI_File fh, void *buf, int count, MPI_Datatype datatype,
                           MPI_Request *request)
{
    return RUCT_FILE_CALL(fh, ruct_io_nonblocking(fh, RUCT_SHARED, request));
}

int PMPI_File_iread_shared_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                             MPI_Request *request)
{
    return RUCT_FILE_CALL(fh, ruct_io_nonblocking(fh, RUCT_SHARED, request));
}

int PMPI_File_read_ordered(MPI_File fh, void *buf, int count, MPI_Datatype datatype,
                           MPI_Status *status)
{
    return RUCT_FILE_CALL(fh, ruct_io_blocking(fh, RUCT_ORDERED, status));
}

int PMPI_File_read_ordered_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                             MPI_Status *status)
{
    return RUCT_FILE_CALL(fh, ruct_io_blocking(fh, RUCT_ORDERED, status));
}

int PMPI_File_read_ordered_begin(MPI_File fh, void *buf, int count, MPI_Datatype datatype)
{
    return RUCT_FILE_CALL(fh, ruct_io_begin(fh, RUCT_ORDERED));
}

int PMPI_File_read_ordered_begin_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype)
{
    return RUCT_FILE_CALL(fh, ruct_io_begin(fh, RUCT_ORDERED));
}

int PMPI_File_read_ordered_end(MPI_File fh, void *buf, MPI_Status *status)
{
    (void)buf;
    return RUCT_FILE_CALL(fh, ruct_io_end(fh, status));
}
