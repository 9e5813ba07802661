/* Receives, alone and together with a send. */
#include "mpi/p2p/arguments.h"

static ruct_error receive_now(void *buf, MPI_Count count, MPI_Datatype datatype, int source,
                              int tag, MPI_Comm comm, MPI_Status *status)
{
    ruct_p2p_args message;
    ruct_status outcome;
    RUCT_TRY(ruct_check_p2p_args(RUCT_PLAIN_NAMES, RUCT_FROM, buf, count, datatype, source, tag,
                                 comm, &message));
    ruct_error result = ruct_p2p_receive(&message, &outcome);
    ruct_give_status(status, &outcome);
    return result;
}

RUCT_FLATTEN int PMPI_Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag,
                           MPI_Comm comm, MPI_Status *status)
{
    return RUCT_CALL(comm, receive_now(buf, count, datatype, source, tag, comm, status));
}

RUCT_FLATTEN int PMPI_Recv_c(void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag,
                             MPI_Comm comm, MPI_Status *status)
{
    return RUCT_CALL(comm, receive_now(buf, count, datatype, source, tag, comm, status));
}

static ruct_error request_receive(bool persistent, void *buf, MPI_Count count,
                                  MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
                                  MPI_Request *request)
{
    ruct_p2p_args message;
    ruct_request *made;
    RUCT_TRY(ruct_check_p2p_args(RUCT_PLAIN_NAMES, RUCT_FROM, buf, count, datatype, source, tag,
                                 comm, &message));
    RUCT_REQUIRE_POINTER(request);
    RUCT_TRY(ruct_p2p_request_receive(&message, persistent, &made));
    *request = ruct_request_handle(made);
    return RUCT_OK;
}

RUCT_FLATTEN int PMPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag,
                            MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm,
                     request_receive(false, buf, count, datatype, source, tag, comm, request));
}

RUCT_FLATTEN int PMPI_Irecv_c(void *buf, MPI_Count count, MPI_Datatype datatype, int source,
                              int tag, MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm,
                     request_receive(false, buf, count, datatype, source, tag, comm, request));
}

int PMPI_Recv_init(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
                   MPI_Request *request)
{
    return RUCT_CALL(comm, request_receive(true, buf, count, datatype, source, tag, comm, request));
}

int PMPI_Recv_init_c(void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag,
                     MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, request_receive(true, buf, count, datatype, source, tag, comm, request));
}

#define SEND_NAMES ((ruct_p2p_names){{"sendbuf", "sendcount", "sendtype"}, "sendtag"})
#define RECEIVE_NAMES ((ruct_p2p_names){{"recvbuf", "recvcount", "recvtype"}, "recvtag"})
#define SHARED_NAMES(tag) ((ruct_p2p_names){{"buf", "count", "datatype"}, (tag)})

static ruct_error exchange(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                           int dest, int sendtag, void *recvbuf, MPI_Count recvcount,
                           MPI_Datatype recvtype, int source, int recvtag, MPI_Comm comm,
                           MPI_Status *status)
{
    ruct_p2p_args out;
    ruct_p2p_args in;
    ruct_status outcome;
    RUCT_TRY(ruct_check_p2p_args(SEND_NAMES, RUCT_TO, sendbuf, sendcount, sendtype, dest, sendtag,
                                 comm, &out));
    RUCT_TRY(ruct_check_p2p_args(RECEIVE_NAMES, RUCT_FROM, recvbuf, recvcount, recvtype, source,
                                 recvtag, comm, &in));
    /* The standard forbids one buffer for both, but other libraries get small messages right. */
    ruct_error result = RUCT_UNLIKELY(sendbuf == recvbuf && sendtype == recvtype)
                            ? ruct_p2p_replace(&out, &in, &outcome)
                            : ruct_p2p_exchange(&out, &in, &outcome);
    ruct_give_status(status, &outcome);
    return result;
}

RUCT_FLATTEN int PMPI_Sendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest,
                               int sendtag, void *recvbuf, int recvcount, MPI_Datatype recvtype,
                               int source, int recvtag, MPI_Comm comm, MPI_Status *status)
{
    return RUCT_CALL(comm, exchange(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount,
                                    recvtype, source, recvtag, comm, status));
}

RUCT_FLATTEN int PMPI_Sendrecv_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                                 int dest, int sendtag, void *recvbuf, MPI_Count recvcount,
                                 MPI_Datatype recvtype, int source, int recvtag, MPI_Comm comm,
                                 MPI_Status *status)
{
    return RUCT_CALL(comm, exchange(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount,
                                    recvtype, source, recvtag, comm, status));
}

static ruct_error replace(void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int sendtag,
                          int source, int recvtag, MPI_Comm comm, MPI_Status *status)
{
    ruct_p2p_args out;
    ruct_p2p_args in;
    ruct_status outcome;
    RUCT_TRY(ruct_check_p2p_args(SHARED_NAMES("sendtag"), RUCT_TO, buf, count, datatype, dest,
                                 sendtag, comm, &out));
    RUCT_TRY(ruct_check_p2p_args(SHARED_NAMES("recvtag"), RUCT_FROM, buf, count, datatype, source,
                                 recvtag, comm, &in));
    ruct_error result = ruct_p2p_replace(&out, &in, &outcome);
    ruct_give_status(status, &outcome);
    return result;
}

int PMPI_Sendrecv_replace(void *buf, int count, MPI_Datatype datatype, int dest, int sendtag,
                          int source, int recvtag, MPI_Comm comm, MPI_Status *status)
{
    return RUCT_CALL(comm,
                     replace(buf, count, datatype, dest, sendtag, source, recvtag, comm, status));
}

int PMPI_Sendrecv_replace_c(void *buf, MPI_Count count, MPI_Datatype datatype, int dest,
                            int sendtag, int source, int recvtag, MPI_Comm comm, MPI_Status *status)
{
    return RUCT_CALL(comm,
                     replace(buf, count, datatype, dest, sendtag, source, recvtag, comm, status));
}

static ruct_error request_exchange(bool replacing, const void *sendbuf, MPI_Count sendcount,
                                   MPI_Datatype sendtype, int dest, int sendtag, void *recvbuf,
                                   MPI_Count recvcount, MPI_Datatype recvtype, int source,
                                   int recvtag, MPI_Comm comm, MPI_Request *request)
{
    ruct_p2p_args out;
    ruct_p2p_args in;
    ruct_request *made;
    RUCT_TRY(ruct_check_p2p_args(replacing ? SHARED_NAMES("sendtag") : SEND_NAMES, RUCT_TO, sendbuf,
                                 sendcount, sendtype, dest, sendtag, comm, &out));
    RUCT_TRY(ruct_check_p2p_args(replacing ? SHARED_NAMES("recvtag") : RECEIVE_NAMES, RUCT_FROM,
                                 recvbuf, recvcount, recvtype, source, recvtag, comm, &in));
    RUCT_REQUIRE_POINTER(request);
    RUCT_TRY(
        ruct_p2p_request_exchange(&out, &in, sendbuf == recvbuf && sendtype == recvtype, &made));
    *request = ruct_request_handle(made);
    return RUCT_OK;
}

int PMPI_Isendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                   void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
                   MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm,
                     request_exchange(false, sendbuf, sendcount, sendtype, dest, sendtag, recvbuf,
                                      recvcount, recvtype, source, recvtag, comm, request));
}

int PMPI_Isendrecv_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, int dest,
                     int sendtag, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                     int source, int recvtag, MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm,
                     request_exchange(false, sendbuf, sendcount, sendtype, dest, sendtag, recvbuf,
                                      recvcount, recvtype, source, recvtag, comm, request));
}

int PMPI_Isendrecv_replace(void *buf, int count, MPI_Datatype datatype, int dest, int sendtag,
                           int source, int recvtag, MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, request_exchange(true, buf, count, datatype, dest, sendtag, buf, count,
                                            datatype, source, recvtag, comm, request));
}

int PMPI_Isendrecv_replace_c(void *buf, MPI_Count count, MPI_Datatype datatype, int dest,
                             int sendtag, int source, int recvtag, MPI_Comm comm,
                             MPI_Request *request)
{
    return RUCT_CALL(comm, request_exchange(true, buf, count, datatype, dest, sendtag, buf, count,
                                            datatype, source, recvtag, comm, request));
}
