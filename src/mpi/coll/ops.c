/* User-defined ops, and MPI_Reduce_local. */
#include "mpi/common/arguments.h"

static void invoke(const ruct_user_function *user, void *in, void *inout, int count,
                   const ruct_type *type)
{
    MPI_User_function *function = (MPI_User_function *)user->function;
    MPI_Datatype handle = ruct_type_handle(type);
    ruct_unlock();
    function(in, inout, &count, &handle);
    ruct_lock();
}

static void invoke_large(const ruct_user_function *user, void *in, void *inout, int count,
                         const ruct_type *type)
{
    MPI_User_function_c *function = (MPI_User_function_c *)user->function;
    MPI_Datatype handle = ruct_type_handle(type);
    MPI_Count large_count = count;
    ruct_unlock();
    function(in, inout, &large_count, &handle);
    ruct_lock();
}

static ruct_error create(ruct_user_function user, int commute, MPI_Op *op)
{
    if (user.function == NULL) {
        return ruct_fail(RUCT_ERR_ARG, "user_fn is a null pointer");
    }
    RUCT_REQUIRE_POINTER(op);
    ruct_op *made;
    RUCT_TRY(ruct_op_create(user, commute != 0, &made));
    *op = RUCT_ABI_WRAP(MPI_Op, made->handle);
    return RUCT_OK;
}

int PMPI_Op_create(MPI_User_function *user_fn, int commute, MPI_Op *op)
{
    ruct_user_function user = {(void (*)(void))user_fn, invoke};
    return RUCT_CALL(MPI_COMM_NULL, create(user, commute, op));
}

int PMPI_Op_create_c(MPI_User_function_c *user_fn, int commute, MPI_Op *op)
{
    ruct_user_function user = {(void (*)(void))user_fn, invoke_large};
    return RUCT_CALL(MPI_COMM_NULL, create(user, commute, op));
}

static ruct_error release(MPI_Op *op)
{
    ruct_op *found;
    RUCT_REQUIRE_POINTER(op);
    RUCT_TRY(ruct_check_op(*op, &found));
    RUCT_TRY(ruct_op_free(found));
    *op = MPI_OP_NULL;
    return RUCT_OK;
}

int PMPI_Op_free(MPI_Op *op)
{
    return RUCT_CALL(MPI_COMM_NULL, release(op));
}

static ruct_error commutative(MPI_Op handle, int *commute)
{
    if (handle == MPI_REPLACE || handle == MPI_NO_OP) {
        return ruct_output_int("commute", commute, false);
    }
    ruct_op *op;
    RUCT_TRY(ruct_check_op(handle, &op));
    return ruct_output_int("commute", commute, op->commutative);
}

int PMPI_Op_commutative(MPI_Op op, int *commute)
{
    return RUCT_CALL(MPI_COMM_NULL, commutative(op, commute));
}

static ruct_error reduce_local(const void *inbuf, void *inoutbuf, MPI_Count count,
                               MPI_Datatype datatype, MPI_Op op_handle)
{
    ruct_type *type;
    ruct_op *op;
    ruct_data in, inout;
    RUCT_TRY(ruct_check_type("datatype", datatype, &type));
    RUCT_TRY(ruct_check_op(op_handle, &op));
    RUCT_TRY(ruct_check_buffer((ruct_buffer_names){"inbuf", "count", "datatype"}, inbuf, count,
                               type, &in));
    RUCT_TRY(ruct_check_buffer((ruct_buffer_names){"inoutbuf", "count", "datatype"}, inoutbuf,
                               count, type, &inout));
    if (ruct_check_no_overlap(&in, &inout) != RUCT_OK) {
        return ruct_fail(RUCT_ERR_BUFFER, "inbuf and inoutbuf overlap");
    }
    return ruct_op_reduce_local(op, type, &in, &inout);
}

int PMPI_Reduce_local(const void *inbuf, void *inoutbuf, int count, MPI_Datatype datatype,
                      MPI_Op op)
{
    return RUCT_CALL(MPI_COMM_NULL, reduce_local(inbuf, inoutbuf, count, datatype, op));
}

int PMPI_Reduce_local_c(const void *inbuf, void *inoutbuf, MPI_Count count, MPI_Datatype datatype,
                        MPI_Op op)
{
    return RUCT_CALL(MPI_COMM_NULL, reduce_local(inbuf, inoutbuf, count, datatype, op));
}

int PMPI_Op_toint(MPI_Op op)
{
    return RUCT_ABI_TO_INT(MPI_Op, op);
}

MPI_Op PMPI_Op_fromint(int op)
{
    return RUCT_ABI_FROM_INT(MPI_Op, op);
}

MPI_Fint PMPI_Op_c2f(MPI_Op op)
{
    return RUCT_ABI_TO_INT(MPI_Op, op);
}

MPI_Op PMPI_Op_f2c(MPI_Fint op)
{
    return RUCT_ABI_FROM_INT(MPI_Op, op);
}
