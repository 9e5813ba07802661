/* Barrier and Allreduce. */
#include "coll/coll.h"
#include "mpi/arguments.h"

static ruct_status run(ruct_comm *comm, ruct_task *task)
{
    ruct_comm_retain(comm);
    ruct_status status = ruct_coll_run(task);
    ruct_comm_release(comm);
    return status;
}

static ruct_status barrier(MPI_Comm handle)
{
    ruct_comm *comm;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    ruct_task task;
    task.call = (ruct_call){.team = &comm->team, .kind = RUCT_COLL_BARRIER};
    return run(comm, &task);
}

int PMPI_Barrier(MPI_Comm comm)
{
    return RUCT_CALL(comm, barrier(comm));
}

static ruct_status allreduce(const void *sendbuf, void *recvbuf, MPI_Count count,
                             MPI_Datatype datatype, MPI_Op op_handle, MPI_Comm handle)
{
    ruct_comm *comm;
    ruct_type *type;
    ruct_op *op;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    RUCT_TRY(ruct_check_type("datatype", datatype, &type));
    RUCT_TRY(ruct_check_op(op_handle, &op));

    ruct_task task;
    ruct_call *call = &task.call;
    RUCT_TRY(ruct_check_buffer((ruct_buffer_names){"recvbuf", "count", "datatype"}, recvbuf, count,
                               type, &call->receive));
    if (sendbuf == MPI_IN_PLACE) {
        call->send = call->receive;
    } else {
        RUCT_TRY(ruct_check_buffer((ruct_buffer_names){"sendbuf", "count", "datatype"}, sendbuf,
                                   count, type, &call->send));
        RUCT_TRY(ruct_check_apart(&call->send, &call->receive));
    }

    ruct_op_use use;
    RUCT_TRY(ruct_op_use_begin(&use, op, type));
    call->team = &comm->team;
    call->kind = RUCT_COLL_ALLREDUCE;
    call->root = 0;
    call->bytes = call->receive.bytes;
    call->reduction = use.reduction;
    call->type = type->made_of;
    ruct_status status = run(comm, &task);
    ruct_op_use_end(&use);
    return status;
}

int PMPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm)
{
    return RUCT_CALL(comm, allreduce(sendbuf, recvbuf, count, datatype, op, comm));
}

int PMPI_Allreduce_c(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                     MPI_Op op, MPI_Comm comm)
{
    return RUCT_CALL(comm, allreduce(sendbuf, recvbuf, count, datatype, op, comm));
}
