#include "mpi/coll/inter.h"

#include "coll/inter/inter.h"

ruct_error ruct_inter_refuse_in_place(void)
{
    return ruct_fail(RUCT_ERR_BUFFER, "MPI_IN_PLACE cannot be used on an intercommunicator");
}

/* ruct_check_call, with `root` as the standard has it for an intercommunicator. */
static ruct_error check_call(ruct_coll_kind kind, int root, MPI_Comm handle, ruct_call *call,
                             ruct_operands *operands)
{
    RUCT_TRY(ruct_check_call(kind, 0, handle, call, operands));
    if (!ruct_coll_kind_is_rooted(kind)) {
        return RUCT_OK;
    }
    ruct_team_group remote = ruct_team_remote_group(call->team);
    if (root == MPI_ROOT || root == MPI_PROC_NULL) {
        call->root = root == MPI_ROOT ? call->team->rank : RUCT_ROOT_UNKNOWN;
    } else if (root >= 0 && root < remote.size) {
        call->root = remote.first + root;
    } else {
        return ruct_fail(RUCT_ERR_ROOT,
                         "root is %d, but must be MPI_ROOT, MPI_PROC_NULL or a rank of the remote "
                         "group, 0 to %d",
                         root, remote.size - 1);
    }
    return RUCT_OK;
}

static ruct_error check_buffer(const ruct_buffer_args *args, ruct_operands *operands,
                               ruct_type **type, ruct_data *data, ruct_blocks *blocks)
{
    if (args->buffer == MPI_IN_PLACE) {
        return ruct_inter_refuse_in_place();
    }
    int ranks = operands->comm->peer_count;
    if (operands->kinds == NULL) {
        return ruct_check_buffer_args(args, ranks, type, data, blocks);
    }
    ruct_block_kind *kinds = &operands->kinds[operands->kind_count];
    operands->kind_count += (size_t)ranks;
    return ruct_check_alltoallw_args(args, ranks, kinds, blocks);
}

/* Checks those of the two buffers that matter on this rank. */
static ruct_error check_buffers(const ruct_buffer_args *send, const ruct_buffer_args *receive,
                                ruct_call *call, ruct_operands *operands)
{
    if (ruct_inter_is_idle(call)) {
        return RUCT_OK;
    }
    bool is_bcast = call->kind == RUCT_COLL_BCAST;
    if (ruct_inter_sends(call) && !is_bcast) {
        RUCT_TRY(
            check_buffer(send, operands, &operands->send_type, &call->send, &call->send_blocks));
    }
    if (ruct_inter_receives(call) || is_bcast) {
        RUCT_TRY(check_buffer(receive, operands, &operands->receive_type, &call->receive,
                              &call->receive_blocks));
    }
    if (send->form != RUCT_BLOCKS_LISTED && receive->form != RUCT_BLOCKS_LISTED) {
        call->bytes = RUCT_MAX(call->send_blocks.longest, call->receive_blocks.longest);
    }
    return ruct_check_no_overlap(&call->send, &call->receive);
}

ruct_error ruct_inter_move(ruct_coll_kind kind, const ruct_buffer_args *send,
                           const ruct_buffer_args *receive, int root, MPI_Comm comm, ruct_mode mode)
{
    ruct_task task;
    ruct_operands operands;
    RUCT_TRY(check_call(kind, root, comm, &task.call, &operands));
    if (kind == RUCT_COLL_ALLTOALLW) {
        operands.kinds = malloc(2 * (size_t)operands.comm->peer_count * sizeof *operands.kinds);
        if (operands.kinds == NULL) {
            return ruct_fail_no_memory("the types of MPI_Alltoallw");
        }
    }
    ruct_error error = check_buffers(send, receive, &task.call, &operands);
    if (error != RUCT_OK) {
        free(operands.kinds);
        return error;
    }
    return ruct_launch(&task, operands, mode);
}

ruct_error ruct_inter_reduce(ruct_coll_kind kind, const ruct_buffer_args *send,
                             const ruct_buffer_args *receive, MPI_Op op, int root, MPI_Comm comm,
                             ruct_mode mode)
{
    ruct_task task;
    ruct_operands operands;
    if (kind != RUCT_COLL_REDUCE) {
        return ruct_check_intracomm(comm, &operands.comm);
    }
    RUCT_TRY(check_call(kind, root, comm, &task.call, &operands));
    RUCT_TRY(check_buffers(send, receive, &task.call, &operands));
    if (!ruct_inter_is_idle(&task.call)) {
        ruct_op *found;
        RUCT_TRY(ruct_check_op(op, &found));
        operands.op = found;
        /* An op is bound to this type, even on a rank that only sends. */
        RUCT_TRY(ruct_check_type("datatype", send->type, &operands.receive_type));
    }
    return ruct_launch(&task, operands, mode);
}
