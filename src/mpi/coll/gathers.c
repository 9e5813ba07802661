/* Gather, Scatter and Allgather, and their v forms. */
#include "mpi/coll/collectives.h"
#include "mpi/coll/inter.h"

/* The arguments for one buffer, and the fields of the call that describe it once it is checked. */
typedef struct {
    const ruct_buffer_args *args;
    ruct_type **type;
    ruct_data *data;
    ruct_blocks *blocks;
} buffer_ref;

static ruct_error check(buffer_ref at, const ruct_call *call)
{
    return ruct_check_buffer_args(at.args, call->team->size, at.type, at.data, at.blocks);
}

static ruct_data own_block(buffer_ref all, int rank)
{
    if (all.args->form == RUCT_BLOCKS_LISTED) {
        return ruct_blocks_view(all.blocks, rank);
    }
    const ruct_type *type = *all.type;
    uintptr_t offset = (uintptr_t)rank * (uintptr_t)all.args->count * (uintptr_t)type->extent;
    ruct_data view =
        ruct_data_of((const void *)((uintptr_t)all.args->buffer + offset), all.args->count, type);
    view.memory = all.data->memory;
    return view;
}

/* For a rank that has both its own block and the buffer of all blocks. */
static ruct_error check_both(buffer_ref own, buffer_ref all, ruct_call *call)
{
    RUCT_TRY(check(all, call));
    ruct_data place = own_block(all, call->team->rank);
    if (own.args->buffer == MPI_IN_PLACE) {
        *own.data = place;
        call->in_place = true;
        return RUCT_OK;
    }
    RUCT_TRY(check(own, call));
    RUCT_TRY(ruct_check_own_block(call, call->kind != RUCT_COLL_GATHERV &&
                                            call->kind != RUCT_COLL_SCATTERV));
    /* Programs that are older than MPI_IN_PLACE pass the block's own address. */
    call->in_place = own.data->base == place.base && own.data->layout == place.layout;
    return call->in_place ? RUCT_OK : ruct_check_no_overlap(&call->send, &call->receive);
}

static ruct_error gather_or_scatter(ruct_coll_kind kind, const ruct_buffer_args *send,
                                    const ruct_buffer_args *receive, int root, MPI_Comm comm,
                                    ruct_mode mode)
{
    if (ruct_is_intercomm(comm)) {
        return ruct_inter_move(kind, send, receive, root, comm, mode);
    }
    ruct_task task;
    ruct_call *call = &task.call;
    ruct_operands operands;
    RUCT_TRY(ruct_check_call(kind, root, comm, call, &operands));

    buffer_ref sending = {send, &operands.send_type, &call->send, &call->send_blocks};
    buffer_ref receiving = {receive, &operands.receive_type, &call->receive, &call->receive_blocks};
    buffer_ref own = send->form == RUCT_BLOCKS_ONE ? sending : receiving;
    buffer_ref all = send->form == RUCT_BLOCKS_ONE ? receiving : sending;
    bool has_all =
        call->team->rank == root || kind == RUCT_COLL_ALLGATHER || kind == RUCT_COLL_ALLGATHERV;
    RUCT_TRY(has_all ? check_both(own, all, call) : check(own, call));

    if (all.args->form == RUCT_BLOCKS_EQUAL) {
        call->bytes = own.data->bytes;
    } else if (kind == RUCT_COLL_ALLGATHERV) {
        call->bytes = ruct_blocks_total(all.blocks, 0, call->team->size);
        call->counts_hash = ruct_blocks_digest(all.blocks, call->team->size);
    }
    return ruct_launch(&task, operands, mode);
}

int PMPI_Gather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm)
{
    return RUCT_CALL(comm,
                     gather_or_scatter(RUCT_COLL_GATHER, RUCT_ONE(sendbuf, sendcount, sendtype),
                                       RUCT_EQUAL(recvbuf, recvcount, recvtype), root, comm,
                                       RUCT_BLOCKING));
}

int PMPI_Gather_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm)
{
    return RUCT_CALL(comm,
                     gather_or_scatter(RUCT_COLL_GATHER, RUCT_ONE(sendbuf, sendcount, sendtype),
                                       RUCT_EQUAL(recvbuf, recvcount, recvtype), root, comm,
                                       RUCT_BLOCKING));
}

int PMPI_Igather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                 int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                 MPI_Request *request)
{
    return RUCT_CALL(comm,
                     gather_or_scatter(RUCT_COLL_GATHER, RUCT_ONE(sendbuf, sendcount, sendtype),
                                       RUCT_EQUAL(recvbuf, recvcount, recvtype), root, comm,
                                       RUCT_NONBLOCKING(request)));
}

int PMPI_Igather_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                   MPI_Request *request)
{
    return RUCT_CALL(comm,
                     gather_or_scatter(RUCT_COLL_GATHER, RUCT_ONE(sendbuf, sendcount, sendtype),
                                       RUCT_EQUAL(recvbuf, recvcount, recvtype), root, comm,
                                       RUCT_NONBLOCKING(request)));
}

int PMPI_Gather_init(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                     int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info,
                     MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          gather_or_scatter(RUCT_COLL_GATHER,
                                            RUCT_ONE(sendbuf, sendcount, sendtype),
                                            RUCT_EQUAL(recvbuf, recvcount, recvtype), root, comm,
                                            RUCT_PERSISTENT(request)));
}

int PMPI_Gather_init_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                       void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root,
                       MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          gather_or_scatter(RUCT_COLL_GATHER,
                                            RUCT_ONE(sendbuf, sendcount, sendtype),
                                            RUCT_EQUAL(recvbuf, recvcount, recvtype), root, comm,
                                            RUCT_PERSISTENT(request)));
}

int PMPI_Gatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                 const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
                 MPI_Comm comm)
{
    return RUCT_CALL(comm,
                     gather_or_scatter(RUCT_COLL_GATHERV, RUCT_ONE(sendbuf, sendcount, sendtype),
                                       RUCT_LISTED(recvbuf, recvcounts, displs, recvtype), root,
                                       comm, RUCT_BLOCKING));
}

int PMPI_Gatherv_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
                   int root, MPI_Comm comm)
{
    return RUCT_CALL(comm,
                     gather_or_scatter(RUCT_COLL_GATHERV, RUCT_ONE(sendbuf, sendcount, sendtype),
                                       RUCT_LISTED(recvbuf, recvcounts, displs, recvtype), root,
                                       comm, RUCT_BLOCKING));
}

int PMPI_Igatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
                  MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm,
                     gather_or_scatter(RUCT_COLL_GATHERV, RUCT_ONE(sendbuf, sendcount, sendtype),
                                       RUCT_LISTED(recvbuf, recvcounts, displs, recvtype), root,
                                       comm, RUCT_NONBLOCKING(request)));
}

int PMPI_Igatherv_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                    const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
                    int root, MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm,
                     gather_or_scatter(RUCT_COLL_GATHERV, RUCT_ONE(sendbuf, sendcount, sendtype),
                                       RUCT_LISTED(recvbuf, recvcounts, displs, recvtype), root,
                                       comm, RUCT_NONBLOCKING(request)));
}

int PMPI_Gatherv_init(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                      const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
                      MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          gather_or_scatter(RUCT_COLL_GATHERV,
                                            RUCT_ONE(sendbuf, sendcount, sendtype),
                                            RUCT_LISTED(recvbuf, recvcounts, displs, recvtype),
                                            root, comm, RUCT_PERSISTENT(request)));
}

int PMPI_Gatherv_init_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                        void *recvbuf, const MPI_Count recvcounts[], const MPI_Aint displs[],
                        MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info,
                        MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          gather_or_scatter(RUCT_COLL_GATHERV,
                                            RUCT_ONE(sendbuf, sendcount, sendtype),
                                            RUCT_LISTED(recvbuf, recvcounts, displs, recvtype),
                                            root, comm, RUCT_PERSISTENT(request)));
}

int PMPI_Scatter(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                 int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm)
{
    return RUCT_CALL(
        comm, gather_or_scatter(RUCT_COLL_SCATTER, RUCT_EQUAL(sendbuf, sendcount, sendtype),
                                RUCT_ONE(recvbuf, recvcount, recvtype), root, comm, RUCT_BLOCKING));
}

int PMPI_Scatter_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm)
{
    return RUCT_CALL(
        comm, gather_or_scatter(RUCT_COLL_SCATTER, RUCT_EQUAL(sendbuf, sendcount, sendtype),
                                RUCT_ONE(recvbuf, recvcount, recvtype), root, comm, RUCT_BLOCKING));
}

int PMPI_Iscatter(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                  MPI_Request *request)
{
    return RUCT_CALL(comm,
                     gather_or_scatter(RUCT_COLL_SCATTER, RUCT_EQUAL(sendbuf, sendcount, sendtype),
                                       RUCT_ONE(recvbuf, recvcount, recvtype), root, comm,
                                       RUCT_NONBLOCKING(request)));
}

int PMPI_Iscatter_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                    MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                    MPI_Request *request)
{
    return RUCT_CALL(comm,
                     gather_or_scatter(RUCT_COLL_SCATTER, RUCT_EQUAL(sendbuf, sendcount, sendtype),
                                       RUCT_ONE(recvbuf, recvcount, recvtype), root, comm,
                                       RUCT_NONBLOCKING(request)));
}

int PMPI_Scatter_init(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                      int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info,
                      MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          gather_or_scatter(RUCT_COLL_SCATTER,
                                            RUCT_EQUAL(sendbuf, sendcount, sendtype),
                                            RUCT_ONE(recvbuf, recvcount, recvtype), root, comm,
                                            RUCT_PERSISTENT(request)));
}

int PMPI_Scatter_init_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                        void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root,
                        MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          gather_or_scatter(RUCT_COLL_SCATTER,
                                            RUCT_EQUAL(sendbuf, sendcount, sendtype),
                                            RUCT_ONE(recvbuf, recvcount, recvtype), root, comm,
                                            RUCT_PERSISTENT(request)));
}

int PMPI_Scatterv(const void *sendbuf, const int sendcounts[], const int displs[],
                  MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype,
                  int root, MPI_Comm comm)
{
    return RUCT_CALL(comm, gather_or_scatter(RUCT_COLL_SCATTERV,
                                             RUCT_LISTED(sendbuf, sendcounts, displs, sendtype),
                                             RUCT_ONE(recvbuf, recvcount, recvtype), root, comm,
                                             RUCT_BLOCKING));
}

int PMPI_Scatterv_c(const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint displs[],
                    MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount,
                    MPI_Datatype recvtype, int root, MPI_Comm comm)
{
    return RUCT_CALL(comm, gather_or_scatter(RUCT_COLL_SCATTERV,
                                             RUCT_LISTED(sendbuf, sendcounts, displs, sendtype),
                                             RUCT_ONE(recvbuf, recvcount, recvtype), root, comm,
                                             RUCT_BLOCKING));
}

int PMPI_Iscatterv(const void *sendbuf, const int sendcounts[], const int displs[],
                   MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype,
                   int root, MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, gather_or_scatter(RUCT_COLL_SCATTERV,
                                             RUCT_LISTED(sendbuf, sendcounts, displs, sendtype),
                                             RUCT_ONE(recvbuf, recvcount, recvtype), root, comm,
                                             RUCT_NONBLOCKING(request)));
}

int PMPI_Iscatterv_c(const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint displs[],
                     MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount,
                     MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, gather_or_scatter(RUCT_COLL_SCATTERV,
                                             RUCT_LISTED(sendbuf, sendcounts, displs, sendtype),
                                             RUCT_ONE(recvbuf, recvcount, recvtype), root, comm,
                                             RUCT_NONBLOCKING(request)));
}

int PMPI_Scatterv_init(const void *sendbuf, const int sendcounts[], const int displs[],
                       MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype,
                       int root, MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          gather_or_scatter(RUCT_COLL_SCATTERV,
                                            RUCT_LISTED(sendbuf, sendcounts, displs, sendtype),
                                            RUCT_ONE(recvbuf, recvcount, recvtype), root, comm,
                                            RUCT_PERSISTENT(request)));
}

int PMPI_Scatterv_init_c(const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint displs[],
                         MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount,
                         MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info,
                         MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          gather_or_scatter(RUCT_COLL_SCATTERV,
                                            RUCT_LISTED(sendbuf, sendcounts, displs, sendtype),
                                            RUCT_ONE(recvbuf, recvcount, recvtype), root, comm,
                                            RUCT_PERSISTENT(request)));
}

int PMPI_Allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
    return RUCT_CALL(
        comm, gather_or_scatter(RUCT_COLL_ALLGATHER, RUCT_ONE(sendbuf, sendcount, sendtype),
                                RUCT_EQUAL(recvbuf, recvcount, recvtype), 0, comm, RUCT_BLOCKING));
}

int PMPI_Allgather_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                     MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
    return RUCT_CALL(
        comm, gather_or_scatter(RUCT_COLL_ALLGATHER, RUCT_ONE(sendbuf, sendcount, sendtype),
                                RUCT_EQUAL(recvbuf, recvcount, recvtype), 0, comm, RUCT_BLOCKING));
}

int PMPI_Iallgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                    int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm,
                     gather_or_scatter(RUCT_COLL_ALLGATHER, RUCT_ONE(sendbuf, sendcount, sendtype),
                                       RUCT_EQUAL(recvbuf, recvcount, recvtype), 0, comm,
                                       RUCT_NONBLOCKING(request)));
}

int PMPI_Iallgather_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                      void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm,
                      MPI_Request *request)
{
    return RUCT_CALL(comm,
                     gather_or_scatter(RUCT_COLL_ALLGATHER, RUCT_ONE(sendbuf, sendcount, sendtype),
                                       RUCT_EQUAL(recvbuf, recvcount, recvtype), 0, comm,
                                       RUCT_NONBLOCKING(request)));
}

int PMPI_Allgather_init(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                        int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                        MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          gather_or_scatter(RUCT_COLL_ALLGATHER,
                                            RUCT_ONE(sendbuf, sendcount, sendtype),
                                            RUCT_EQUAL(recvbuf, recvcount, recvtype), 0, comm,
                                            RUCT_PERSISTENT(request)));
}

int PMPI_Allgather_init_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                          void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm,
                          MPI_Info info, MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          gather_or_scatter(RUCT_COLL_ALLGATHER,
                                            RUCT_ONE(sendbuf, sendcount, sendtype),
                                            RUCT_EQUAL(recvbuf, recvcount, recvtype), 0, comm,
                                            RUCT_PERSISTENT(request)));
}

int PMPI_Allgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                    const int recvcounts[], const int displs[], MPI_Datatype recvtype,
                    MPI_Comm comm)
{
    return RUCT_CALL(comm,
                     gather_or_scatter(RUCT_COLL_ALLGATHERV, RUCT_ONE(sendbuf, sendcount, sendtype),
                                       RUCT_LISTED(recvbuf, recvcounts, displs, recvtype), 0, comm,
                                       RUCT_BLOCKING));
}

int PMPI_Allgatherv_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                      void *recvbuf, const MPI_Count recvcounts[], const MPI_Aint displs[],
                      MPI_Datatype recvtype, MPI_Comm comm)
{
    return RUCT_CALL(comm,
                     gather_or_scatter(RUCT_COLL_ALLGATHERV, RUCT_ONE(sendbuf, sendcount, sendtype),
                                       RUCT_LISTED(recvbuf, recvcounts, displs, recvtype), 0, comm,
                                       RUCT_BLOCKING));
}

int PMPI_Iallgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                     const int recvcounts[], const int displs[], MPI_Datatype recvtype,
                     MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm,
                     gather_or_scatter(RUCT_COLL_ALLGATHERV, RUCT_ONE(sendbuf, sendcount, sendtype),
                                       RUCT_LISTED(recvbuf, recvcounts, displs, recvtype), 0, comm,
                                       RUCT_NONBLOCKING(request)));
}

int PMPI_Iallgatherv_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                       void *recvbuf, const MPI_Count recvcounts[], const MPI_Aint displs[],
                       MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm,
                     gather_or_scatter(RUCT_COLL_ALLGATHERV, RUCT_ONE(sendbuf, sendcount, sendtype),
                                       RUCT_LISTED(recvbuf, recvcounts, displs, recvtype), 0, comm,
                                       RUCT_NONBLOCKING(request)));
}

int PMPI_Allgatherv_init(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                         const int recvcounts[], const int displs[], MPI_Datatype recvtype,
                         MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          gather_or_scatter(RUCT_COLL_ALLGATHERV,
                                            RUCT_ONE(sendbuf, sendcount, sendtype),
                                            RUCT_LISTED(recvbuf, recvcounts, displs, recvtype), 0,
                                            comm, RUCT_PERSISTENT(request)));
}

int PMPI_Allgatherv_init_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                           void *recvbuf, const MPI_Count recvcounts[], const MPI_Aint displs[],
                           MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                           MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          gather_or_scatter(RUCT_COLL_ALLGATHERV,
                                            RUCT_ONE(sendbuf, sendcount, sendtype),
                                            RUCT_LISTED(recvbuf, recvcounts, displs, recvtype), 0,
                                            comm, RUCT_PERSISTENT(request)));
}
