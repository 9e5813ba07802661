/* The buffers of buffered sends: the process's, a communicator's and a session's. */
#include "core/bsend.h"
#include "mpi/common/objects.h"
#include "mpi/p2p/requests.h"

#include <limits.h>

/* The object whose buffer a call names, or why its handle is wrong. */
typedef struct {
    ruct_error error;
    ruct_object *object;
} owner;

#define OF_PROCESS ((owner){RUCT_OK, NULL})

static owner of_comm(MPI_Comm handle)
{
    ruct_comm *comm;
    ruct_error error = ruct_check_comm(handle, &comm);
    return (owner){error, error == RUCT_OK ? &comm->object : NULL};
}

static owner of_session(MPI_Session handle)
{
    ruct_object *session;
    ruct_error error = ruct_check_session_object(handle, &session);
    return (owner){error, session};
}

static ruct_error attach(owner whose, void *buffer, MPI_Count size)
{
    RUCT_TRY(whose.error);
    if (buffer == MPI_BUFFER_AUTOMATIC) {
        return ruct_bsend_attach(whose.object, buffer, RUCT_BSEND_UNLIMITED);
    }
    if (size < 0) {
        return ruct_fail(RUCT_ERR_ARG, "size is %lld, which is negative", (long long)size);
    }
    if (buffer == NULL && size > 0) {
        return ruct_fail(RUCT_ERR_BUFFER, "buffer is a null pointer, but size is %lld",
                         (long long)size);
    }
    return ruct_bsend_attach(whose.object, buffer, (size_t)size);
}

static ruct_error detach(owner whose, void *buffer_addr, MPI_Count *size)
{
    RUCT_TRY(whose.error);
    RUCT_REQUIRE_POINTER(buffer_addr);
    RUCT_REQUIRE_POINTER(size);
    void *address;
    size_t bytes;
    ruct_bsend_detach(whose.object, &address, &bytes);
    memcpy(buffer_addr, &address, sizeof address);
    *size = bytes != RUCT_BSEND_UNLIMITED ? (MPI_Count)bytes : 0;
    return RUCT_OK;
}

static ruct_error detach_small(owner whose, void *buffer_addr, int *size)
{
    MPI_Count large;
    RUCT_TRY(whose.error);
    RUCT_REQUIRE_POINTER(size);
    RUCT_TRY(detach(whose, buffer_addr, &large));
    *size = large <= INT_MAX ? (int)large : MPI_UNDEFINED;
    return RUCT_OK;
}

static ruct_error flush(owner whose)
{
    RUCT_TRY(whose.error);
    ruct_bsend_flush(whose.object);
    return RUCT_OK;
}

static ruct_error request_flush(owner whose, MPI_Request *request)
{
    ruct_request *made;
    RUCT_TRY(whose.error);
    RUCT_REQUIRE_POINTER(request);
    RUCT_TRY(ruct_bsend_request_flush(whose.object, &made));
    *request = ruct_request_handle(made);
    return RUCT_OK;
}

int PMPI_Buffer_attach(void *buffer, int size)
{
    return RUCT_CALL(MPI_COMM_NULL, attach(OF_PROCESS, buffer, size));
}

int PMPI_Buffer_attach_c(void *buffer, MPI_Count size)
{
    return RUCT_CALL(MPI_COMM_NULL, attach(OF_PROCESS, buffer, size));
}

int PMPI_Buffer_detach(void *buffer_addr, int *size)
{
    return RUCT_CALL(MPI_COMM_NULL, detach_small(OF_PROCESS, buffer_addr, size));
}

int PMPI_Buffer_detach_c(void *buffer_addr, MPI_Count *size)
{
    return RUCT_CALL(MPI_COMM_NULL, detach(OF_PROCESS, buffer_addr, size));
}

int PMPI_Buffer_flush(void)
{
    return RUCT_CALL(MPI_COMM_NULL, flush(OF_PROCESS));
}

int PMPI_Buffer_iflush(MPI_Request *request)
{
    return RUCT_CALL(MPI_COMM_NULL, request_flush(OF_PROCESS, request));
}

int PMPI_Comm_attach_buffer(MPI_Comm comm, void *buffer, int size)
{
    return RUCT_CALL(comm, attach(of_comm(comm), buffer, size));
}

int PMPI_Comm_attach_buffer_c(MPI_Comm comm, void *buffer, MPI_Count size)
{
    return RUCT_CALL(comm, attach(of_comm(comm), buffer, size));
}

int PMPI_Comm_detach_buffer(MPI_Comm comm, void *buffer_addr, int *size)
{
    return RUCT_CALL(comm, detach_small(of_comm(comm), buffer_addr, size));
}

int PMPI_Comm_detach_buffer_c(MPI_Comm comm, void *buffer_addr, MPI_Count *size)
{
    return RUCT_CALL(comm, detach(of_comm(comm), buffer_addr, size));
}

int PMPI_Comm_flush_buffer(MPI_Comm comm)
{
    return RUCT_CALL(comm, flush(of_comm(comm)));
}

int PMPI_Comm_iflush_buffer(MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, request_flush(of_comm(comm), request));
}

int PMPI_Session_attach_buffer(MPI_Session session, void *buffer, int size)
{
    return RUCT_SESSION_CALL(session, attach(of_session(session), buffer, size));
}

int PMPI_Session_attach_buffer_c(MPI_Session session, void *buffer, MPI_Count size)
{
    return RUCT_SESSION_CALL(session, attach(of_session(session), buffer, size));
}

int PMPI_Session_detach_buffer(MPI_Session session, void *buffer_addr, int *size)
{
    return RUCT_SESSION_CALL(session, detach_small(of_session(session), buffer_addr, size));
}

int PMPI_Session_detach_buffer_c(MPI_Session session, void *buffer_addr, MPI_Count *size)
{
    return RUCT_SESSION_CALL(session, detach(of_session(session), buffer_addr, size));
}

int PMPI_Session_flush_buffer(MPI_Session session)
{
    return RUCT_SESSION_CALL(session, flush(of_session(session)));
}

int PMPI_Session_iflush_buffer(MPI_Session session, MPI_Request *request)
{
    return RUCT_SESSION_CALL(session, request_flush(of_session(session), request));
}
