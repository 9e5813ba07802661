/* Barrier, Allreduce and Bcast. The first two have some tens of nanoseconds in all, so they fill in
 * only the part of the call that their algorithms read. */
#include "mpi/coll/collectives.h"

RUCT_INLINE ruct_error barrier(MPI_Comm handle, ruct_mode mode)
{
    ruct_comm *comm;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    ruct_task task;
    ruct_call *call = &task.call;
    call->team = &comm->team;
    call->kind = RUCT_COLL_BARRIER;
    call->root = 0;
    call->bytes = 0;
    call->send = call->receive = (ruct_data){0};
    call->reduction = NULL;
    return ruct_launch(&task, (ruct_operands){.comm = comm}, mode);
}

int PMPI_Barrier(MPI_Comm comm)
{
    return RUCT_CALL(comm, barrier(comm, RUCT_BLOCKING));
}

int PMPI_Ibarrier(MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, barrier(comm, RUCT_NONBLOCKING(request)));
}

static ruct_error barrier_init(MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    const ruct_info *hints;
    RUCT_TRY(ruct_check_hints(info, &hints));
    return barrier(comm, RUCT_PERSISTENT(request));
}

int PMPI_Barrier_init(MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return RUCT_CALL(comm, barrier_init(comm, info, request));
}

/* True for predefined items, in buffers on the host that pass every check. */
RUCT_INLINE bool is_simple(const void *sendbuf, const void *recvbuf, MPI_Count count,
                           const ruct_type *type)
{
    if (!type->predefined || !type->dense || count <= 0 || count > INT32_MAX) {
        return false;
    }
    size_t bytes = (size_t)count * (size_t)type->size;
    uintptr_t from = (uintptr_t)sendbuf;
    uintptr_t to = (uintptr_t)recvbuf;
    bool apart = sendbuf == MPI_IN_PLACE || (from - to >= bytes && to - from >= bytes);
    return apart && sendbuf != NULL && recvbuf != NULL && recvbuf != MPI_IN_PLACE &&
           !ruct_gpu_may_be_loaded();
}

/* Gives RUCT_PENDING, having done nothing, if the call cannot take the quick way. */
RUCT_INLINE ruct_error try_quickly(const void *sendbuf, void *recvbuf, MPI_Count count,
                                   const ruct_type *type, const ruct_op *op, ruct_comm *comm)
{
    const ruct_reduction *reduction = ruct_reduce_find(op->id, type->element);
    if (reduction == NULL || !is_simple(sendbuf, recvbuf, count, type)) {
        return RUCT_PENDING;
    }
    ruct_fast_path_call call = {.team = &comm->team,
                                .input = sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf,
                                .output = recvbuf,
                                .bytes = (size_t)count * (size_t)type->size,
                                .reduction = reduction,
                                .type = type->made_of};
    char *outbox = ruct_fast_path_outbox(call.team, call.bytes);
    if (outbox == NULL) {
        return RUCT_PENDING;
    }
    RUCT_TRY(ruct_fast_path_run(call, outbox) ? RUCT_OK : ruct_collective_resume(comm, call));
    ruct_progress_poll_if_due();
    return RUCT_OK;
}

RUCT_INLINE ruct_error allreduce(const void *sendbuf, void *recvbuf, MPI_Count count,
                                 MPI_Datatype datatype, MPI_Op op_handle, MPI_Comm handle,
                                 ruct_mode mode)
{
    ruct_comm *comm;
    ruct_type *type;
    ruct_op *op;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    RUCT_TRY(ruct_check_type("datatype", datatype, &type));
    RUCT_TRY(ruct_check_op(op_handle, &op));
    ruct_error error = mode.kind == RUCT_MODE_BLOCKING
                           ? try_quickly(sendbuf, recvbuf, count, type, op, comm)
                           : RUCT_PENDING;
    if (error != RUCT_PENDING) {
        return error;
    }

    ruct_task task;
    ruct_call *call = &task.call;
    RUCT_TRY(ruct_check_buffer((ruct_buffer_names){"recvbuf", "count", "datatype"}, recvbuf, count,
                               type, &call->receive));
    if (sendbuf == MPI_IN_PLACE) {
        ruct_data_view(&call->send, recvbuf, count, type);
        call->send.memory = call->receive.memory;
    } else {
        RUCT_TRY(ruct_check_buffer((ruct_buffer_names){"sendbuf", "count", "datatype"}, sendbuf,
                                   count, type, &call->send));
        RUCT_TRY(ruct_check_apart(&call->send, &call->receive));
    }
    call->team = &comm->team;
    call->kind = RUCT_COLL_ALLREDUCE;
    call->root = 0;
    call->bytes = call->receive.bytes;
    return ruct_launch(&task, (ruct_operands){.comm = comm, .op = op, .receive_type = type}, mode);
}

int PMPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm)
{
    return RUCT_CALL(comm, allreduce(sendbuf, recvbuf, count, datatype, op, comm, RUCT_BLOCKING));
}

int PMPI_Allreduce_c(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                     MPI_Op op, MPI_Comm comm)
{
    return RUCT_CALL(comm, allreduce(sendbuf, recvbuf, count, datatype, op, comm, RUCT_BLOCKING));
}

int PMPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                    MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(
        comm, allreduce(sendbuf, recvbuf, count, datatype, op, comm, RUCT_NONBLOCKING(request)));
}

int PMPI_Iallreduce_c(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                      MPI_Op op, MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(
        comm, allreduce(sendbuf, recvbuf, count, datatype, op, comm, RUCT_NONBLOCKING(request)));
}

static ruct_error allreduce_init(const void *sendbuf, void *recvbuf, MPI_Count count,
                                 MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info,
                                 MPI_Request *request)
{
    const ruct_info *hints;
    RUCT_TRY(ruct_check_hints(info, &hints));
    return allreduce(sendbuf, recvbuf, count, datatype, op, comm, RUCT_PERSISTENT(request));
}

int PMPI_Allreduce_init(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
                        MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return RUCT_CALL(comm,
                     allreduce_init(sendbuf, recvbuf, count, datatype, op, comm, info, request));
}

int PMPI_Allreduce_init_c(const void *sendbuf, void *recvbuf, MPI_Count count,
                          MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info,
                          MPI_Request *request)
{
    return RUCT_CALL(comm,
                     allreduce_init(sendbuf, recvbuf, count, datatype, op, comm, info, request));
}

static ruct_error bcast(void *buffer, MPI_Count count, MPI_Datatype datatype, int root,
                        MPI_Comm comm, ruct_mode mode)
{
    ruct_task task;
    ruct_call *call = &task.call;
    ruct_operands operands;
    RUCT_TRY(ruct_check_call(RUCT_COLL_BCAST, root, comm, call, &operands));
    RUCT_TRY(ruct_check_type("datatype", datatype, &operands.receive_type));
    RUCT_TRY(ruct_check_buffer((ruct_buffer_names){"buffer", "count", "datatype"}, buffer, count,
                               operands.receive_type, &call->receive));
    call->bytes = call->receive.bytes;
    return ruct_launch(&task, operands, mode);
}

int PMPI_Bcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm)
{
    return RUCT_CALL(comm, bcast(buffer, count, datatype, root, comm, RUCT_BLOCKING));
}

int PMPI_Bcast_c(void *buffer, MPI_Count count, MPI_Datatype datatype, int root, MPI_Comm comm)
{
    return RUCT_CALL(comm, bcast(buffer, count, datatype, root, comm, RUCT_BLOCKING));
}

int PMPI_Ibcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm,
                MPI_Request *request)
{
    return RUCT_CALL(comm, bcast(buffer, count, datatype, root, comm, RUCT_NONBLOCKING(request)));
}

int PMPI_Ibcast_c(void *buffer, MPI_Count count, MPI_Datatype datatype, int root, MPI_Comm comm,
                  MPI_Request *request)
{
    return RUCT_CALL(comm, bcast(buffer, count, datatype, root, comm, RUCT_NONBLOCKING(request)));
}
