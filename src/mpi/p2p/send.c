/* Sends in the four modes: blocking, nonblocking and persistent. */
#include "mpi/p2p/arguments.h"

static ruct_error send_now(ruct_send_mode mode, const void *buf, MPI_Count count,
                           MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    ruct_p2p_args message;
    RUCT_TRY(ruct_check_p2p_args(RUCT_PLAIN_NAMES, RUCT_TO, buf, count, datatype, dest, tag, comm,
                                 &message));
    return ruct_p2p_send(&message, mode);
}

RUCT_FLATTEN int PMPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                           MPI_Comm comm)
{
    return RUCT_CALL(comm, send_now(RUCT_SEND_STANDARD, buf, count, datatype, dest, tag, comm));
}

RUCT_FLATTEN int PMPI_Send_c(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest,
                             int tag, MPI_Comm comm)
{
    return RUCT_CALL(comm, send_now(RUCT_SEND_STANDARD, buf, count, datatype, dest, tag, comm));
}

int PMPI_Ssend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    return RUCT_CALL(comm, send_now(RUCT_SEND_SYNCHRONOUS, buf, count, datatype, dest, tag, comm));
}

int PMPI_Ssend_c(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                 MPI_Comm comm)
{
    return RUCT_CALL(comm, send_now(RUCT_SEND_SYNCHRONOUS, buf, count, datatype, dest, tag, comm));
}

int PMPI_Rsend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    return RUCT_CALL(comm, send_now(RUCT_SEND_STANDARD, buf, count, datatype, dest, tag, comm));
}

int PMPI_Rsend_c(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                 MPI_Comm comm)
{
    return RUCT_CALL(comm, send_now(RUCT_SEND_STANDARD, buf, count, datatype, dest, tag, comm));
}

int PMPI_Bsend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    return RUCT_CALL(comm, send_now(RUCT_SEND_BUFFERED, buf, count, datatype, dest, tag, comm));
}

int PMPI_Bsend_c(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                 MPI_Comm comm)
{
    return RUCT_CALL(comm, send_now(RUCT_SEND_BUFFERED, buf, count, datatype, dest, tag, comm));
}

static ruct_error request_send(ruct_send_mode mode, bool persistent, const void *buf,
                               MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                               MPI_Comm comm, MPI_Request *request)
{
    ruct_p2p_args message;
    ruct_request *made;
    RUCT_TRY(ruct_check_p2p_args(RUCT_PLAIN_NAMES, RUCT_TO, buf, count, datatype, dest, tag, comm,
                                 &message));
    RUCT_REQUIRE_POINTER(request);
    RUCT_TRY(ruct_p2p_request_send(&message, mode, persistent, &made));
    *request = ruct_request_handle(made);
    return RUCT_OK;
}

RUCT_FLATTEN int PMPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                            MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, request_send(RUCT_SEND_STANDARD, false, buf, count, datatype, dest, tag,
                                        comm, request));
}

RUCT_FLATTEN int PMPI_Isend_c(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest,
                              int tag, MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, request_send(RUCT_SEND_STANDARD, false, buf, count, datatype, dest, tag,
                                        comm, request));
}

int PMPI_Issend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
                MPI_Request *request)
{
    return RUCT_CALL(comm, request_send(RUCT_SEND_SYNCHRONOUS, false, buf, count, datatype, dest,
                                        tag, comm, request));
}

int PMPI_Issend_c(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                  MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, request_send(RUCT_SEND_SYNCHRONOUS, false, buf, count, datatype, dest,
                                        tag, comm, request));
}

int PMPI_Irsend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
                MPI_Request *request)
{
    return RUCT_CALL(comm, request_send(RUCT_SEND_STANDARD, false, buf, count, datatype, dest, tag,
                                        comm, request));
}

int PMPI_Irsend_c(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                  MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, request_send(RUCT_SEND_STANDARD, false, buf, count, datatype, dest, tag,
                                        comm, request));
}

int PMPI_Ibsend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
                MPI_Request *request)
{
    return RUCT_CALL(comm, request_send(RUCT_SEND_BUFFERED, false, buf, count, datatype, dest, tag,
                                        comm, request));
}

int PMPI_Ibsend_c(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                  MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, request_send(RUCT_SEND_BUFFERED, false, buf, count, datatype, dest, tag,
                                        comm, request));
}

int PMPI_Send_init(const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, request_send(RUCT_SEND_STANDARD, true, buf, count, datatype, dest, tag,
                                        comm, request));
}

int PMPI_Send_init_c(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                     MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, request_send(RUCT_SEND_STANDARD, true, buf, count, datatype, dest, tag,
                                        comm, request));
}

int PMPI_Ssend_init(const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                    MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, request_send(RUCT_SEND_SYNCHRONOUS, true, buf, count, datatype, dest,
                                        tag, comm, request));
}

int PMPI_Ssend_init_c(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                      MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, request_send(RUCT_SEND_SYNCHRONOUS, true, buf, count, datatype, dest,
                                        tag, comm, request));
}

int PMPI_Rsend_init(const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                    MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, request_send(RUCT_SEND_STANDARD, true, buf, count, datatype, dest, tag,
                                        comm, request));
}

int PMPI_Rsend_init_c(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                      MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, request_send(RUCT_SEND_STANDARD, true, buf, count, datatype, dest, tag,
                                        comm, request));
}

int PMPI_Bsend_init(const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                    MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, request_send(RUCT_SEND_BUFFERED, true, buf, count, datatype, dest, tag,
                                        comm, request));
}

int PMPI_Bsend_init_c(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                      MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, request_send(RUCT_SEND_BUFFERED, true, buf, count, datatype, dest, tag,
                                        comm, request));
}
