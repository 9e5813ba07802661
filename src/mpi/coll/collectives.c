/* Barrier, Allreduce and Bcast. The first two have some tens of nanoseconds in all, so they fill in
 * only the part of the call that their algorithms read. */
#include "mpi/coll/collectives.h"

#include "mpi/coll/inter.h"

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

int PMPI_Barrier_init(MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info, barrier(comm, RUCT_PERSISTENT(request)));
}

/* Without CUDA's driver, both buffers are on the host. */
RUCT_INLINE bool suits_fast_path(const ruct_comm *comm, const ruct_type *type,
                                 const ruct_data *view)
{
    return type->predefined && view->layout == NULL &&
           ruct_fast_path_is_open(&comm->team, view->bytes) && !ruct_gpu_may_be_loaded();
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

    /* The views are locals until the call needs a task, so that they can stay in registers. */
    bool in_place = sendbuf == MPI_IN_PLACE;
    ruct_data send, receive;
    RUCT_TRY(ruct_check_buffer_arguments((ruct_buffer_names){"recvbuf", "count", "datatype"},
                                         recvbuf, count, type, &receive));
    if (in_place) {
        RUCT_TRY(RUCT_UNLIKELY(ruct_comm_is_inter(comm)) ? ruct_inter_refuse_in_place() : RUCT_OK);
        ruct_data_view(&send, recvbuf, count, type);
    } else {
        RUCT_TRY(ruct_check_buffer_arguments((ruct_buffer_names){"sendbuf", "count", "datatype"},
                                             sendbuf, count, type, &send));
        RUCT_TRY(ruct_check_no_overlap(&send, &receive));
    }

    if (mode.kind == RUCT_MODE_BLOCKING && RUCT_LIKELY(suits_fast_path(comm, type, &receive))) {
        const ruct_reduction *reduction = ruct_reduce_find(op->id, type->element);
        if (RUCT_LIKELY(reduction != NULL)) {
            return ruct_collective_run_fast(comm, send.base, receive.base, receive.bytes, reduction,
                                            type->made_of);
        }
    }

    ruct_task task;
    ruct_call *call = &task.call;
    call->send = send;
    call->receive = receive;
    RUCT_TRY(ruct_check_memory(&call->receive));
    if (in_place) {
        call->send.memory = call->receive.memory;
    } else {
        RUCT_TRY(ruct_check_memory(&call->send));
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

int PMPI_Allreduce_init(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
                        MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return RUCT_INIT_CALL(
        comm, info,
        allreduce(sendbuf, recvbuf, count, datatype, op, comm, RUCT_PERSISTENT(request)));
}

int PMPI_Allreduce_init_c(const void *sendbuf, void *recvbuf, MPI_Count count,
                          MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info,
                          MPI_Request *request)
{
    return RUCT_INIT_CALL(
        comm, info,
        allreduce(sendbuf, recvbuf, count, datatype, op, comm, RUCT_PERSISTENT(request)));
}

static ruct_error bcast(void *buffer, MPI_Count count, MPI_Datatype datatype, int root,
                        MPI_Comm comm, ruct_mode mode)
{
    if (ruct_is_intercomm(comm)) {
        const ruct_buffer_args *args = RUCT_ONE(buffer, count, datatype);
        return ruct_inter_move(RUCT_COLL_BCAST, args, args, root, comm, mode);
    }
    ruct_task task;
    ruct_call *call = &task.call;
    ruct_operands operands;
    RUCT_TRY(ruct_check_call(RUCT_COLL_BCAST, root, comm, call, &operands));
    RUCT_TRY(ruct_check_type("datatype", datatype, &operands.receive_type));
    RUCT_TRY(ruct_check_queued_buffer((ruct_buffer_names){"buffer", "count", "datatype"}, buffer,
                                      count, operands.receive_type, &call->receive));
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

int PMPI_Bcast_init(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm,
                    MPI_Info info, MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          bcast(buffer, count, datatype, root, comm, RUCT_PERSISTENT(request)));
}

int PMPI_Bcast_init_c(void *buffer, MPI_Count count, MPI_Datatype datatype, int root, MPI_Comm comm,
                      MPI_Info info, MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          bcast(buffer, count, datatype, root, comm, RUCT_PERSISTENT(request)));
}
