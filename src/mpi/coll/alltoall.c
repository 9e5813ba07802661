/* Alltoall, Alltoallv and Alltoallw. */
#include "mpi/coll/collectives.h"
#include "mpi/coll/inter.h"

static void send_in_place(ruct_call *call)
{
    call->in_place = true;
    call->send = call->receive;
    call->send_blocks = call->receive_blocks;
}

/* sendbuf and recvbuf may be the same if the blocks do not overlap. This catches the usual
 * mistake, which is to pass the same displacements too. It does no harm to a rank's own block. */
static ruct_error check_blocks_no_overlap(const ruct_call *call)
{
    if (call->send_blocks.buffer != call->receive_blocks.buffer) {
        return RUCT_OK;
    }
    for (int peer = 0; peer < call->team->size; peer++) {
        ruct_data from = ruct_blocks_view(&call->send_blocks, peer);
        ruct_data to = ruct_blocks_view(&call->receive_blocks, peer);
        RUCT_TRY(peer != call->team->rank ? ruct_check_no_overlap(&from, &to) : RUCT_OK);
    }
    return RUCT_OK;
}

/* Alltoall or Alltoallv. */
static ruct_error alltoall(const ruct_buffer_args *send, const ruct_buffer_args *receive,
                           MPI_Comm comm, ruct_mode mode)
{
    bool equal = receive->form == RUCT_BLOCKS_EQUAL;
    ruct_coll_kind kind = equal ? RUCT_COLL_ALLTOALL : RUCT_COLL_ALLTOALLV;
    if (ruct_is_intercomm(comm)) {
        return ruct_inter_move(kind, send, receive, 0, comm, mode);
    }
    ruct_task task;
    ruct_call *call = &task.call;
    ruct_operands operands;
    RUCT_TRY(ruct_check_call(kind, 0, comm, call, &operands));
    int ranks = call->team->size;
    RUCT_TRY(ruct_check_buffer_args(receive, ranks, &operands.receive_type, &call->receive,
                                    &call->receive_blocks));
    if (send->buffer == MPI_IN_PLACE) {
        send_in_place(call);
    } else {
        RUCT_TRY(ruct_check_buffer_args(send, ranks, &operands.send_type, &call->send,
                                        &call->send_blocks));
        RUCT_TRY(ruct_check_own_block(call, equal));
        RUCT_TRY(equal ? ruct_check_no_overlap(&call->send, &call->receive)
                       : check_blocks_no_overlap(call));
    }
    call->bytes = equal ? call->receive_blocks.longest : 0;
    return ruct_launch(&task, operands, mode);
}

int PMPI_Alltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
    return RUCT_CALL(comm, alltoall(RUCT_EQUAL(sendbuf, sendcount, sendtype),
                                    RUCT_EQUAL(recvbuf, recvcount, recvtype), comm, RUCT_BLOCKING));
}

int PMPI_Alltoall_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                    MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
    return RUCT_CALL(comm, alltoall(RUCT_EQUAL(sendbuf, sendcount, sendtype),
                                    RUCT_EQUAL(recvbuf, recvcount, recvtype), comm, RUCT_BLOCKING));
}

int PMPI_Ialltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, alltoall(RUCT_EQUAL(sendbuf, sendcount, sendtype),
                                    RUCT_EQUAL(recvbuf, recvcount, recvtype), comm,
                                    RUCT_NONBLOCKING(request)));
}

int PMPI_Ialltoall_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                     MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm,
                     MPI_Request *request)
{
    return RUCT_CALL(comm, alltoall(RUCT_EQUAL(sendbuf, sendcount, sendtype),
                                    RUCT_EQUAL(recvbuf, recvcount, recvtype), comm,
                                    RUCT_NONBLOCKING(request)));
}

int PMPI_Alltoall_init(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                       int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                       MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          alltoall(RUCT_EQUAL(sendbuf, sendcount, sendtype),
                                   RUCT_EQUAL(recvbuf, recvcount, recvtype), comm,
                                   RUCT_PERSISTENT(request)));
}

int PMPI_Alltoall_init_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                         void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm,
                         MPI_Info info, MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          alltoall(RUCT_EQUAL(sendbuf, sendcount, sendtype),
                                   RUCT_EQUAL(recvbuf, recvcount, recvtype), comm,
                                   RUCT_PERSISTENT(request)));
}

int PMPI_Alltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[],
                   MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                   const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm)
{
    return RUCT_CALL(comm, alltoall(RUCT_LISTED(sendbuf, sendcounts, sdispls, sendtype),
                                    RUCT_LISTED(recvbuf, recvcounts, rdispls, recvtype), comm,
                                    RUCT_BLOCKING));
}

int PMPI_Alltoallv_c(const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                     MPI_Datatype sendtype, void *recvbuf, const MPI_Count recvcounts[],
                     const MPI_Aint rdispls[], MPI_Datatype recvtype, MPI_Comm comm)
{
    return RUCT_CALL(comm, alltoall(RUCT_LISTED(sendbuf, sendcounts, sdispls, sendtype),
                                    RUCT_LISTED(recvbuf, recvcounts, rdispls, recvtype), comm,
                                    RUCT_BLOCKING));
}

int PMPI_Ialltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[],
                    MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                    const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, alltoall(RUCT_LISTED(sendbuf, sendcounts, sdispls, sendtype),
                                    RUCT_LISTED(recvbuf, recvcounts, rdispls, recvtype), comm,
                                    RUCT_NONBLOCKING(request)));
}

int PMPI_Ialltoallv_c(const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                      MPI_Datatype sendtype, void *recvbuf, const MPI_Count recvcounts[],
                      const MPI_Aint rdispls[], MPI_Datatype recvtype, MPI_Comm comm,
                      MPI_Request *request)
{
    return RUCT_CALL(comm, alltoall(RUCT_LISTED(sendbuf, sendcounts, sdispls, sendtype),
                                    RUCT_LISTED(recvbuf, recvcounts, rdispls, recvtype), comm,
                                    RUCT_NONBLOCKING(request)));
}

int PMPI_Alltoallv_init(const void *sendbuf, const int sendcounts[], const int sdispls[],
                        MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                        const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                        MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          alltoall(RUCT_LISTED(sendbuf, sendcounts, sdispls, sendtype),
                                   RUCT_LISTED(recvbuf, recvcounts, rdispls, recvtype), comm,
                                   RUCT_PERSISTENT(request)));
}

int PMPI_Alltoallv_init_c(const void *sendbuf, const MPI_Count sendcounts[],
                          const MPI_Aint sdispls[], MPI_Datatype sendtype, void *recvbuf,
                          const MPI_Count recvcounts[], const MPI_Aint rdispls[],
                          MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          alltoall(RUCT_LISTED(sendbuf, sendcounts, sdispls, sendtype),
                                   RUCT_LISTED(recvbuf, recvcounts, rdispls, recvtype), comm,
                                   RUCT_PERSISTENT(request)));
}

static ruct_error check_alltoallw_buffers(const ruct_buffer_args *send,
                                          const ruct_buffer_args *receive, ruct_block_kind *kinds,
                                          ruct_call *call)
{
    int ranks = call->team->size;
    RUCT_TRY(ruct_check_alltoallw_args(receive, ranks, kinds, &call->receive_blocks));
    if (send->buffer == MPI_IN_PLACE) {
        send_in_place(call);
        return RUCT_OK;
    }
    RUCT_TRY(ruct_check_alltoallw_args(send, ranks, kinds + ranks, &call->send_blocks));
    RUCT_TRY(ruct_check_own_block(call, false));
    return check_blocks_no_overlap(call);
}

static ruct_error alltoallw(const ruct_buffer_args *send, const ruct_buffer_args *receive,
                            MPI_Comm comm, ruct_mode mode)
{
    if (ruct_is_intercomm(comm)) {
        return ruct_inter_move(RUCT_COLL_ALLTOALLW, send, receive, 0, comm, mode);
    }
    ruct_task task;
    ruct_operands operands;
    RUCT_TRY(ruct_check_call(RUCT_COLL_ALLTOALLW, 0, comm, &task.call, &operands));
    operands.kind_count = (size_t)task.call.team->size * (send->buffer == MPI_IN_PLACE ? 1 : 2);
    operands.kinds = malloc(operands.kind_count * sizeof *operands.kinds);
    if (operands.kinds == NULL) {
        return ruct_fail_no_memory("the types of MPI_Alltoallw");
    }
    ruct_error error = check_alltoallw_buffers(send, receive, operands.kinds, &task.call);
    if (error != RUCT_OK) {
        free(operands.kinds);
        return error;
    }
    return ruct_launch(&task, operands, mode);
}

int PMPI_Alltoallw(const void *sendbuf, const int sendcounts[], const int sdispls[],
                   const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                   const int rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm)
{
    return RUCT_CALL(comm, alltoallw(RUCT_TYPED(sendbuf, sendcounts, sdispls, sendtypes),
                                     RUCT_TYPED(recvbuf, recvcounts, rdispls, recvtypes), comm,
                                     RUCT_BLOCKING));
}

int PMPI_Alltoallw_c(const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                     const MPI_Datatype sendtypes[], void *recvbuf, const MPI_Count recvcounts[],
                     const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm)
{
    return RUCT_CALL(comm, alltoallw(RUCT_TYPED(sendbuf, sendcounts, sdispls, sendtypes),
                                     RUCT_TYPED(recvbuf, recvcounts, rdispls, recvtypes), comm,
                                     RUCT_BLOCKING));
}

int PMPI_Ialltoallw(const void *sendbuf, const int sendcounts[], const int sdispls[],
                    const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                    const int rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
                    MPI_Request *request)
{
    return RUCT_CALL(comm, alltoallw(RUCT_TYPED(sendbuf, sendcounts, sdispls, sendtypes),
                                     RUCT_TYPED(recvbuf, recvcounts, rdispls, recvtypes), comm,
                                     RUCT_NONBLOCKING(request)));
}

int PMPI_Ialltoallw_c(const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                      const MPI_Datatype sendtypes[], void *recvbuf, const MPI_Count recvcounts[],
                      const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
                      MPI_Request *request)
{
    return RUCT_CALL(comm, alltoallw(RUCT_TYPED(sendbuf, sendcounts, sdispls, sendtypes),
                                     RUCT_TYPED(recvbuf, recvcounts, rdispls, recvtypes), comm,
                                     RUCT_NONBLOCKING(request)));
}

int PMPI_Alltoallw_init(const void *sendbuf, const int sendcounts[], const int sdispls[],
                        const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                        const int rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
                        MPI_Info info, MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          alltoallw(RUCT_TYPED(sendbuf, sendcounts, sdispls, sendtypes),
                                    RUCT_TYPED(recvbuf, recvcounts, rdispls, recvtypes), comm,
                                    RUCT_PERSISTENT(request)));
}

int PMPI_Alltoallw_init_c(const void *sendbuf, const MPI_Count sendcounts[],
                          const MPI_Aint sdispls[], const MPI_Datatype sendtypes[], void *recvbuf,
                          const MPI_Count recvcounts[], const MPI_Aint rdispls[],
                          const MPI_Datatype recvtypes[], MPI_Comm comm, MPI_Info info,
                          MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          alltoallw(RUCT_TYPED(sendbuf, sendcounts, sdispls, sendtypes),
                                    RUCT_TYPED(recvbuf, recvcounts, rdispls, recvtypes), comm,
                                    RUCT_PERSISTENT(request)));
}
