/* Probes, and the receives of the messages that matched probes have claimed. */
#include "core/matched_message.h"
#include "mpi/p2p/arguments.h"

static ruct_error probe(bool wait, int source, int tag, MPI_Comm comm, int *flag,
                        MPI_Status *status)
{
    ruct_route route;
    ruct_status outcome;
    RUCT_TRY(ruct_check_route(RUCT_FROM, source, "tag", tag, comm, &route));
    RUCT_REQUIRE_POINTER(flag);
    ruct_comm_retain(route.comm);
    ruct_error result = ruct_p2p_probe(&route, wait, false, &outcome);
    ruct_comm_release(route.comm);
    *flag = result == RUCT_OK;
    if (*flag) {
        ruct_give_status(status, &outcome);
    }
    return result == RUCT_PENDING ? RUCT_OK : result;
}

int PMPI_Probe(int source, int tag, MPI_Comm comm, MPI_Status *status)
{
    int flag;
    return RUCT_CALL(comm, probe(true, source, tag, comm, &flag, status));
}

int PMPI_Iprobe(int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status)
{
    return RUCT_CALL(comm, probe(false, source, tag, comm, flag, status));
}

static ruct_error probe_and_claim(bool wait, int source, int tag, MPI_Comm comm, int *flag,
                                  MPI_Message *message, MPI_Status *status)
{
    ruct_route route;
    ruct_matched_message *matched;
    ruct_status outcome;
    RUCT_TRY(ruct_check_route(RUCT_FROM, source, "tag", tag, comm, &route));
    RUCT_REQUIRE_POINTER(flag);
    RUCT_REQUIRE_POINTER(message);
    RUCT_TRY(ruct_matched_message_create(&route, &matched));
    ruct_error result = ruct_p2p_probe(&matched->route, wait, true, &outcome);
    *flag = result == RUCT_OK;
    if (*flag) {
        ruct_give_status(status, &outcome);
    }
    if (matched->route.claimed != NULL) {
        *message = RUCT_ABI_WRAP(MPI_Message, matched->handle);
    } else {
        *message = *flag ? MPI_MESSAGE_NO_PROC : MPI_MESSAGE_NULL;
        ruct_matched_message_destroy(matched);
    }
    return result == RUCT_PENDING ? RUCT_OK : result;
}

int PMPI_Mprobe(int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status)
{
    int flag;
    return RUCT_CALL(comm, probe_and_claim(true, source, tag, comm, &flag, message, status));
}

int PMPI_Improbe(int source, int tag, MPI_Comm comm, int *flag, MPI_Message *message,
                 MPI_Status *status)
{
    return RUCT_CALL(comm, probe_and_claim(false, source, tag, comm, flag, message, status));
}

/* A receive that is refused leaves the message for another try. */
RUCT_INLINE ruct_error check_claimed(void *buf, MPI_Count count, MPI_Datatype datatype,
                                     MPI_Message *message, ruct_p2p_args *in,
                                     ruct_mpi_failure *failure)
{
    RUCT_REQUIRE_POINTER(message);
    if (*message == MPI_MESSAGE_NO_PROC) {
        in->route = (ruct_route){.comm = &ruct_comm_self, .rank = RUCT_PROC_NULL};
        return ruct_check_payload(RUCT_PLAIN_NAMES.data, buf, count, datatype, in);
    }
    const ruct_matched_message *matched =
        ruct_handle_find(RUCT_KIND_MESSAGE, RUCT_ABI_UNWRAP(*message));
    RUCT_TRY(RUCT_CHECK_FOUND(matched, RUCT_ERR_REQUEST, "message", "message", *message,
                              MPI_MESSAGE_NULL));
    in->route = matched->route;
    ruct_error error = ruct_check_payload(RUCT_PLAIN_NAMES.data, buf, count, datatype, in);
    return error == RUCT_OK ? RUCT_OK : ruct_mpi_fail_on(&in->route.comm->object, error, failure);
}

static void use_up(MPI_Message *message)
{
    ruct_matched_message *matched = ruct_handle_find(RUCT_KIND_MESSAGE, RUCT_ABI_UNWRAP(*message));
    if (matched != NULL) {
        ruct_matched_message_destroy(matched);
    }
    *message = MPI_MESSAGE_NULL;
}

static ruct_error receive_now(void *buf, MPI_Count count, MPI_Datatype datatype,
                              MPI_Message *message, MPI_Status *status, ruct_mpi_failure *failure)
{
    ruct_p2p_args in;
    ruct_status outcome;
    RUCT_TRY(check_claimed(buf, count, datatype, message, &in, failure));
    ruct_error result = ruct_p2p_receive(&in, &outcome);
    ruct_give_status(status, &outcome);
    if (result != RUCT_OK) {
        result = ruct_mpi_fail_on(&in.route.comm->object, result, failure);
    }
    use_up(message);
    return result;
}

int PMPI_Mrecv(void *buf, int count, MPI_Datatype datatype, MPI_Message *message,
               MPI_Status *status)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(MPI_COMM_NULL, &failure,
                              receive_now(buf, count, datatype, message, status, &failure));
}

int PMPI_Mrecv_c(void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Message *message,
                 MPI_Status *status)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(MPI_COMM_NULL, &failure,
                              receive_now(buf, count, datatype, message, status, &failure));
}

static ruct_error request_receive(void *buf, MPI_Count count, MPI_Datatype datatype,
                                  MPI_Message *message, MPI_Request *request,
                                  ruct_mpi_failure *failure)
{
    ruct_p2p_args in;
    ruct_request *made;
    RUCT_REQUIRE_POINTER(request);
    RUCT_TRY(check_claimed(buf, count, datatype, message, &in, failure));
    RUCT_TRY(ruct_p2p_request_receive(&in, false, &made));
    *request = ruct_request_handle(made);
    use_up(message);
    return RUCT_OK;
}

int PMPI_Imrecv(void *buf, int count, MPI_Datatype datatype, MPI_Message *message,
                MPI_Request *request)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(MPI_COMM_NULL, &failure,
                              request_receive(buf, count, datatype, message, request, &failure));
}

int PMPI_Imrecv_c(void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Message *message,
                  MPI_Request *request)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(MPI_COMM_NULL, &failure,
                              request_receive(buf, count, datatype, message, request, &failure));
}

int PMPI_Message_toint(MPI_Message message)
{
    return RUCT_ABI_TO_INT(MPI_Message, message);
}

MPI_Message PMPI_Message_fromint(int message)
{
    return RUCT_ABI_FROM_INT(MPI_Message, message);
}

MPI_Fint PMPI_Message_c2f(MPI_Message message)
{
    return RUCT_ABI_TO_INT(MPI_Message, message);
}

MPI_Message PMPI_Message_f2c(MPI_Fint message)
{
    return RUCT_ABI_FROM_INT(MPI_Message, message);
}
