/* Reduce, Scan, Exscan, Reduce_scatter and Reduce_scatter_block. */
#include "mpi/coll/collectives.h"
#include "mpi/coll/inter.h"

static ruct_error check_reduction(MPI_Datatype datatype, MPI_Op handle, ruct_operands *operands)
{
    ruct_op *op;
    RUCT_TRY(ruct_check_type("datatype", datatype, &operands->receive_type));
    RUCT_TRY(ruct_check_op(handle, &op));
    operands->op = op;
    return RUCT_OK;
}

typedef struct {
    const char *count_name;
    MPI_Count input;
    MPI_Count output;
} item_counts;

static ruct_error check_buffers(const void *sendbuf, void *recvbuf, item_counts counts,
                                const ruct_type *type, ruct_call *call)
{
    ruct_buffer_names send_names = {"sendbuf", counts.count_name, "datatype"};
    ruct_buffer_names receive_names = {"recvbuf", counts.count_name, "datatype"};
    RUCT_TRY(ruct_check_queued_buffer(receive_names, recvbuf, counts.output, type, &call->receive));
    call->in_place = sendbuf == MPI_IN_PLACE;
    if (call->in_place) {
        return ruct_check_queued_buffer(receive_names, recvbuf, counts.input, type, &call->send);
    }
    RUCT_TRY(ruct_check_queued_buffer(send_names, sendbuf, counts.input, type, &call->send));
    return ruct_check_no_overlap(&call->send, &call->receive);
}

/* Reduce, Scan or Exscan. */
static ruct_error reduce(ruct_coll_kind kind, const void *sendbuf, void *recvbuf, MPI_Count count,
                         MPI_Datatype datatype, MPI_Op op, int root, MPI_Comm comm, ruct_mode mode)
{
    if (ruct_is_intercomm(comm)) {
        return ruct_inter_reduce(kind, RUCT_ONE(sendbuf, count, datatype),
                                 RUCT_ONE(recvbuf, count, datatype), op, root, comm, mode);
    }
    ruct_task task;
    ruct_call *call = &task.call;
    ruct_operands operands;
    RUCT_TRY(ruct_check_call(kind, root, comm, call, &operands));
    RUCT_TRY(check_reduction(datatype, op, &operands));

    int rank = call->team->rank;
    bool receives = kind == RUCT_COLL_REDUCE ? rank == root : kind == RUCT_COLL_SCAN || rank > 0;
    if (kind == RUCT_COLL_REDUCE && !receives && sendbuf == MPI_IN_PLACE && count > 0) {
        return ruct_fail(RUCT_ERR_BUFFER, "sendbuf is MPI_IN_PLACE, which only the root may pass");
    }
    item_counts counts = {"count", count, receives ? count : 0};
    RUCT_TRY(check_buffers(sendbuf, recvbuf, counts, operands.receive_type, call));
    call->bytes = call->send.bytes;
    return ruct_launch(&task, operands, mode);
}

int PMPI_Reduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                int root, MPI_Comm comm)
{
    return RUCT_CALL(comm, reduce(RUCT_COLL_REDUCE, sendbuf, recvbuf, count, datatype, op, root,
                                  comm, RUCT_BLOCKING));
}

int PMPI_Reduce_c(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Op op, int root, MPI_Comm comm)
{
    return RUCT_CALL(comm, reduce(RUCT_COLL_REDUCE, sendbuf, recvbuf, count, datatype, op, root,
                                  comm, RUCT_BLOCKING));
}

int PMPI_Ireduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                 int root, MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, reduce(RUCT_COLL_REDUCE, sendbuf, recvbuf, count, datatype, op, root,
                                  comm, RUCT_NONBLOCKING(request)));
}

int PMPI_Ireduce_c(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                   MPI_Op op, int root, MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, reduce(RUCT_COLL_REDUCE, sendbuf, recvbuf, count, datatype, op, root,
                                  comm, RUCT_NONBLOCKING(request)));
}

int PMPI_Reduce_init(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
                     MPI_Op op, int root, MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          reduce(RUCT_COLL_REDUCE, sendbuf, recvbuf, count, datatype, op, root,
                                 comm, RUCT_PERSISTENT(request)));
}

int PMPI_Reduce_init_c(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                       MPI_Op op, int root, MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          reduce(RUCT_COLL_REDUCE, sendbuf, recvbuf, count, datatype, op, root,
                                 comm, RUCT_PERSISTENT(request)));
}

int PMPI_Scan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
              MPI_Comm comm)
{
    return RUCT_CALL(comm, reduce(RUCT_COLL_SCAN, sendbuf, recvbuf, count, datatype, op, 0, comm,
                                  RUCT_BLOCKING));
}

int PMPI_Scan_c(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                MPI_Op op, MPI_Comm comm)
{
    return RUCT_CALL(comm, reduce(RUCT_COLL_SCAN, sendbuf, recvbuf, count, datatype, op, 0, comm,
                                  RUCT_BLOCKING));
}

int PMPI_Iscan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
               MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, reduce(RUCT_COLL_SCAN, sendbuf, recvbuf, count, datatype, op, 0, comm,
                                  RUCT_NONBLOCKING(request)));
}

int PMPI_Iscan_c(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                 MPI_Op op, MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, reduce(RUCT_COLL_SCAN, sendbuf, recvbuf, count, datatype, op, 0, comm,
                                  RUCT_NONBLOCKING(request)));
}

int PMPI_Scan_init(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          reduce(RUCT_COLL_SCAN, sendbuf, recvbuf, count, datatype, op, 0, comm,
                                 RUCT_PERSISTENT(request)));
}

int PMPI_Scan_init_c(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                     MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          reduce(RUCT_COLL_SCAN, sendbuf, recvbuf, count, datatype, op, 0, comm,
                                 RUCT_PERSISTENT(request)));
}

int PMPI_Exscan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                MPI_Comm comm)
{
    return RUCT_CALL(comm, reduce(RUCT_COLL_EXSCAN, sendbuf, recvbuf, count, datatype, op, 0, comm,
                                  RUCT_BLOCKING));
}

int PMPI_Exscan_c(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Op op, MPI_Comm comm)
{
    return RUCT_CALL(comm, reduce(RUCT_COLL_EXSCAN, sendbuf, recvbuf, count, datatype, op, 0, comm,
                                  RUCT_BLOCKING));
}

int PMPI_Iexscan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                 MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, reduce(RUCT_COLL_EXSCAN, sendbuf, recvbuf, count, datatype, op, 0, comm,
                                  RUCT_NONBLOCKING(request)));
}

int PMPI_Iexscan_c(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                   MPI_Op op, MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, reduce(RUCT_COLL_EXSCAN, sendbuf, recvbuf, count, datatype, op, 0, comm,
                                  RUCT_NONBLOCKING(request)));
}

int PMPI_Exscan_init(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
                     MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          reduce(RUCT_COLL_EXSCAN, sendbuf, recvbuf, count, datatype, op, 0, comm,
                                 RUCT_PERSISTENT(request)));
}

int PMPI_Exscan_init_c(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                       MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          reduce(RUCT_COLL_EXSCAN, sendbuf, recvbuf, count, datatype, op, 0, comm,
                                 RUCT_PERSISTENT(request)));
}

/* For a call whose send_blocks have been filled in. */
static ruct_error launch_reduce_scatter(const void *sendbuf, void *recvbuf, const char *count_name,
                                        ruct_task *task, ruct_operands operands, ruct_mode mode)
{
    ruct_call *call = &task->call;
    const ruct_type *type = operands.receive_type;
    size_t item = (size_t)RUCT_MAX(type->size, 1);
    bool inter = ruct_comm_is_inter(operands.comm);
    RUCT_TRY(inter && sendbuf == MPI_IN_PLACE ? ruct_inter_refuse_in_place() : RUCT_OK);
    size_t total = ruct_blocks_total(&call->send_blocks, 0, ruct_team_local_group(call->team).size);
    size_t own = ruct_blocks_size(&call->send_blocks, operands.comm->rank);
    item_counts counts = {count_name, (MPI_Count)(total / item), (MPI_Count)(own / item)};
    RUCT_TRY(check_buffers(sendbuf, recvbuf, counts, type, call));
    /* Two groups have only the total in common. */
    call->bytes = call->kind == RUCT_COLL_REDUCE_SCATTER || inter ? total : own;
    return ruct_launch(task, operands, mode);
}

static ruct_error reduce_scatter_block(const void *sendbuf, void *recvbuf, MPI_Count recvcount,
                                       MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
                                       ruct_mode mode)
{
    ruct_task task;
    ruct_operands operands;
    RUCT_TRY(ruct_check_call(RUCT_COLL_REDUCE_SCATTER_BLOCK, 0, comm, &task.call, &operands));
    RUCT_TRY(check_reduction(datatype, op, &operands));
    RUCT_TRY(ruct_check_count("recvcount", recvcount, operands.receive_type));
    task.call.send_blocks.form = RUCT_BLOCKS_EQUAL;
    task.call.send_blocks.longest = (size_t)(recvcount * operands.receive_type->size);
    return launch_reduce_scatter(sendbuf, recvbuf, "recvcount", &task, operands, mode);
}

int PMPI_Reduce_scatter_block(const void *sendbuf, void *recvbuf, int recvcount,
                              MPI_Datatype datatype, MPI_Op op, MPI_Comm comm)
{
    return RUCT_CALL(
        comm, reduce_scatter_block(sendbuf, recvbuf, recvcount, datatype, op, comm, RUCT_BLOCKING));
}

int PMPI_Reduce_scatter_block_c(const void *sendbuf, void *recvbuf, MPI_Count recvcount,
                                MPI_Datatype datatype, MPI_Op op, MPI_Comm comm)
{
    return RUCT_CALL(
        comm, reduce_scatter_block(sendbuf, recvbuf, recvcount, datatype, op, comm, RUCT_BLOCKING));
}

int PMPI_Ireduce_scatter_block(const void *sendbuf, void *recvbuf, int recvcount,
                               MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
                               MPI_Request *request)
{
    return RUCT_CALL(comm, reduce_scatter_block(sendbuf, recvbuf, recvcount, datatype, op, comm,
                                                RUCT_NONBLOCKING(request)));
}

int PMPI_Ireduce_scatter_block_c(const void *sendbuf, void *recvbuf, MPI_Count recvcount,
                                 MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
                                 MPI_Request *request)
{
    return RUCT_CALL(comm, reduce_scatter_block(sendbuf, recvbuf, recvcount, datatype, op, comm,
                                                RUCT_NONBLOCKING(request)));
}

int PMPI_Reduce_scatter_block_init(const void *sendbuf, void *recvbuf, int recvcount,
                                   MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info,
                                   MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          reduce_scatter_block(sendbuf, recvbuf, recvcount, datatype, op, comm,
                                               RUCT_PERSISTENT(request)));
}

int PMPI_Reduce_scatter_block_init_c(const void *sendbuf, void *recvbuf, MPI_Count recvcount,
                                     MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info,
                                     MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          reduce_scatter_block(sendbuf, recvbuf, recvcount, datatype, op, comm,
                                               RUCT_PERSISTENT(request)));
}

static ruct_error reduce_scatter(const void *sendbuf, void *recvbuf, const void *recvcounts,
                                 size_t width, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
                                 ruct_mode mode)
{
    ruct_task task;
    ruct_operands operands;
    RUCT_TRY(ruct_check_call(RUCT_COLL_REDUCE_SCATTER, 0, comm, &task.call, &operands));
    RUCT_TRY(check_reduction(datatype, op, &operands));
    task.call.send_blocks = (ruct_blocks){.form = RUCT_BLOCKS_LISTED,
                                          .wide = width > sizeof(int),
                                          .counts = recvcounts,
                                          .kind.type = operands.receive_type};
    int ranks = ruct_team_local_group(task.call.team).size;
    RUCT_TRY(ruct_check_counts("recvcounts", ranks, &task.call.send_blocks));
    task.call.counts_hash = ruct_blocks_digest(&task.call.send_blocks, ranks);
    return launch_reduce_scatter(sendbuf, recvbuf, "recvcounts", &task, operands, mode);
}

int PMPI_Reduce_scatter(const void *sendbuf, void *recvbuf, const int recvcounts[],
                        MPI_Datatype datatype, MPI_Op op, MPI_Comm comm)
{
    return RUCT_CALL(comm, reduce_scatter(sendbuf, recvbuf, recvcounts, sizeof *recvcounts,
                                          datatype, op, comm, RUCT_BLOCKING));
}

int PMPI_Reduce_scatter_c(const void *sendbuf, void *recvbuf, const MPI_Count recvcounts[],
                          MPI_Datatype datatype, MPI_Op op, MPI_Comm comm)
{
    return RUCT_CALL(comm, reduce_scatter(sendbuf, recvbuf, recvcounts, sizeof *recvcounts,
                                          datatype, op, comm, RUCT_BLOCKING));
}

int PMPI_Ireduce_scatter(const void *sendbuf, void *recvbuf, const int recvcounts[],
                         MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, reduce_scatter(sendbuf, recvbuf, recvcounts, sizeof *recvcounts,
                                          datatype, op, comm, RUCT_NONBLOCKING(request)));
}

int PMPI_Ireduce_scatter_c(const void *sendbuf, void *recvbuf, const MPI_Count recvcounts[],
                           MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, reduce_scatter(sendbuf, recvbuf, recvcounts, sizeof *recvcounts,
                                          datatype, op, comm, RUCT_NONBLOCKING(request)));
}

int PMPI_Reduce_scatter_init(const void *sendbuf, void *recvbuf, const int recvcounts[],
                             MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info,
                             MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          reduce_scatter(sendbuf, recvbuf, recvcounts, sizeof *recvcounts, datatype,
                                         op, comm, RUCT_PERSISTENT(request)));
}

int PMPI_Reduce_scatter_init_c(const void *sendbuf, void *recvbuf, const MPI_Count recvcounts[],
                               MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info,
                               MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info,
                          reduce_scatter(sendbuf, recvbuf, recvcounts, sizeof *recvcounts, datatype,
                                         op, comm, RUCT_PERSISTENT(request)));
}
