/* The bindings of Put, Get, the accumulates and the atomics. */
#include "rma/access.h"
#include "datatype/recipe.h"
#include "mpi/p2p/requests.h"
#include "mpi/rma/arguments.h"
#include "rma/passive.h"

/* A buffer, and the target's, as the program gives them. */
typedef struct {
    const void *address;
    MPI_Count count;
    MPI_Datatype type;
} buffer_args;

typedef struct {
    int rank;
    MPI_Aint displacement;
    MPI_Count count;
    MPI_Datatype type;
} target_args;

#define ORIGIN ((buffer_args){origin_addr, origin_count, origin_datatype})
#define RESULT ((buffer_args){result_addr, result_count, result_datatype})
#define TARGET ((target_args){target_rank, target_disp, target_count, target_datatype})

#define ORIGIN_NAMES ((ruct_buffer_names){"origin_addr", "origin_count", "origin_datatype"})
#define RESULT_NAMES ((ruct_buffer_names){"result_addr", "result_count", "result_datatype"})

/* In place of a call's `request`, which may be a null pointer in error. */
static MPI_Request no_request;

/* The checked arguments that all calls have. */
typedef struct {
    ruct_win *win;
    ruct_target_buffer target;
    ruct_rma_request *request;
} checked_call;

RUCT_INLINE ruct_error check_call(MPI_Win handle, target_args target, checked_call *call)
{
    ruct_type *type;
    RUCT_TRY(ruct_check_win(handle, &call->win));
    RUCT_TRY(ruct_check_win_rank("target_rank", call->win, &target.rank));
    RUCT_TRY(ruct_check_type("target_datatype", target.type, &type));
    RUCT_TRY(ruct_check_count("target_count", target.count, type));
    if (RUCT_UNLIKELY(!type->committed)) {
        return ruct_fail(RUCT_ERR_TYPE,
                         "target_datatype has not been committed; call MPI_Type_commit");
    }
    call->target = (ruct_target_buffer){target.rank, target.displacement, target.count, type};
    call->request = NULL;
    ruct_profile_target(call->win, target.rank, (size_t)(target.count * type->size));
    return RUCT_OK;
}

/* Nothing moves to or from MPI_PROC_NULL, so any address will do for it. */
RUCT_INLINE ruct_error check_buffer(const checked_call *call, ruct_buffer_names names,
                                    buffer_args buffer, ruct_type **type, ruct_data *data)
{
    RUCT_TRY(ruct_check_type(names.type, buffer.type, type));
    bool unused = RUCT_UNLIKELY(call->target.rank == RUCT_PROC_NULL) && buffer.count > 0;
    return ruct_check_buffer(names, buffer.address, unused ? 0 : buffer.count, *type, data);
}

RUCT_INLINE ruct_error begin_request(checked_call *call, const MPI_Request *request)
{
    if (request == &no_request) {
        return RUCT_OK;
    }
    RUCT_REQUIRE_POINTER(request);
    RUCT_TRY(call->target.rank != RUCT_PROC_NULL ? ruct_win_check_passive(call->win) : RUCT_OK);
    ruct_rma_request *made;
    RUCT_TRY(ruct_rma_request_create(call->win, call->target.rank, &made));
    call->request = made;
    return RUCT_OK;
}

/* `error` is that of issuing the access. */
RUCT_INLINE ruct_error give_request(const checked_call *call, ruct_error error,
                                    MPI_Request *request)
{
    if (call->request == NULL) {
        return error;
    }
    ruct_rma_request_end_part(call->request, RUCT_OK);
    if (error != RUCT_OK) {
        ruct_request_free(&call->request->request);
        return error;
    }
    *request = ruct_request_handle(&call->request->request);
    ruct_request_poll_after_start();
    return RUCT_OK;
}

RUCT_NOINLINE RUCT_FLATTEN static ruct_error move(bool puts, buffer_args origin, target_args target,
                                                  MPI_Win handle, MPI_Request *request)
{
    checked_call call;
    ruct_type *type;
    ruct_data data;
    RUCT_TRY(check_call(handle, target, &call));
    RUCT_TRY(check_buffer(&call, ORIGIN_NAMES, origin, &type, &data));
    RUCT_TRY(begin_request(&call, request));
    return give_request(&call,
                        puts ? ruct_rma_put(call.win, call.target, &data, call.request)
                             : ruct_rma_get(call.win, call.target, &data, call.request),
                        request);
}

RUCT_INLINE ruct_error check_op(MPI_Op handle, ruct_target_buffer target, bool fetches,
                                ruct_rma_op *bound)
{
    const ruct_type *type = target.type;
    unsigned id = RUCT_RMA_REPLACE;
    if (handle == MPI_NO_OP) {
        if (!fetches) {
            return ruct_fail(RUCT_ERR_OP, "op is MPI_NO_OP, which is only for calls that fetch");
        }
        id = RUCT_RMA_NO_OP;
    } else if (handle != MPI_REPLACE) {
        ruct_op *op;
        RUCT_TRY(ruct_check_op(handle, &op));
        id = op->id;
    }
    if (RUCT_LIKELY(ruct_rma_op_bind(id, type->made_of, bound))) {
        return RUCT_OK;
    }
    if (id == RUCT_OP_USER) {
        return ruct_fail(RUCT_ERR_OP,
                         "op is user-defined; an accumulate takes only predefined ops");
    }
    return type->size == 0 || target.count == 0
               ? RUCT_OK
               : ruct_fail(RUCT_ERR_OP, "op %s does not apply to %s", ruct_op_id_name(id),
                           ruct_type_id_name(type->made_of));
}

/* Types of one size and kind, such as MPI_LONG and MPI_INT64_T, pass for each other. */
RUCT_INLINE ruct_error check_same_elements(const char *name, const ruct_type *type,
                                           const ruct_data *data, const ruct_type *target,
                                           ruct_rma_op op)
{
    if (RUCT_UNLIKELY(type->element != target->element) && op.reduction != NULL &&
        data->bytes > 0) {
        return ruct_fail(RUCT_ERR_TYPE, "%s is made of %s, but target_datatype of %s", name,
                         ruct_type_id_name(type->made_of), ruct_type_id_name(target->made_of));
    }
    return RUCT_OK;
}

/* `result` is NULL unless the call fetches. */
RUCT_INLINE ruct_error accumulate(buffer_args origin, const buffer_args *result, target_args target,
                                  MPI_Op op_handle, MPI_Win handle, MPI_Request *request)
{
    checked_call call;
    ruct_rma_op op;
    ruct_type *type;
    ruct_data given, fetched;
    RUCT_TRY(check_call(handle, target, &call));
    RUCT_TRY(check_op(op_handle, call.target, result != NULL, &op));
    bool gives = op.op != RUCT_RMA_NO_OP;
    if (gives) {
        RUCT_TRY(check_buffer(&call, ORIGIN_NAMES, origin, &type, &given));
        RUCT_TRY(check_same_elements("origin_datatype", type, &given, call.target.type, op));
    }
    if (result != NULL) {
        RUCT_TRY(check_buffer(&call, RESULT_NAMES, *result, &type, &fetched));
        RUCT_TRY(check_same_elements("result_datatype", type, &fetched, call.target.type, op));
    }
    RUCT_TRY(begin_request(&call, request));
    return give_request(&call,
                        ruct_rma_accumulate(call.win, call.target, op, gives ? &given : NULL,
                                            result != NULL ? &fetched : NULL, call.request),
                        request);
}

RUCT_NOINLINE static ruct_error accumulate_any(buffer_args origin, const buffer_args *result,
                                               target_args target, MPI_Op op, MPI_Win handle,
                                               MPI_Request *request)
{
    return accumulate(origin, result, target, op, handle, request);
}

/* Most accesses have one predefined type and count on both sides, and host memory. They take half
 * the instructions if they skip the views. For such a call this gives the type and the window. For
 * any other, and any that is in error, it gives NULL. The counts are ints, so no size overflows. */
RUCT_INLINE const ruct_type *find_simple(buffer_args origin, target_args target, MPI_Win handle,
                                         ruct_win **win)
{
    unsigned id = ruct_type_of_key[RUCT_ABI_KEY(target.type)];
    *win = ruct_handle_find(RUCT_KIND_WIN, RUCT_ABI_UNWRAP(handle));
    bool is_simple = *win != NULL && (unsigned)target.rank < (unsigned)(*win)->size &&
                     ruct_type_handles[id] == target.type && origin.type == target.type &&
                     ruct_type_of_id[id]->dense && origin.count == target.count &&
                     target.count > 0 && origin.address != NULL && origin.address != MPI_IN_PLACE &&
                     !ruct_gpu_may_be_loaded();
    return RUCT_LIKELY(is_simple) ? ruct_type_of_id[id] : NULL;
}

RUCT_INLINE bool move_at_once(bool puts, buffer_args origin, target_args target, MPI_Win handle)
{
    ruct_win *win;
    const ruct_type *type = find_simple(origin, target, handle, &win);
    if (type == NULL) {
        return false;
    }
    size_t size = (size_t)(target.count * type->size);
    if (!(puts ? ruct_rma_put_at_once(win, target.rank, target.displacement, origin.address, size)
               : ruct_rma_get_at_once(win, target.rank, target.displacement, (void *)origin.address,
                                      size))) {
        return false;
    }
    ruct_profile_target(win, target.rank, size);
    return true;
}

RUCT_INLINE bool accumulate_at_once(buffer_args origin, target_args target, MPI_Op op,
                                    MPI_Win handle)
{
    ruct_win *win;
    const ruct_type *type = find_simple(origin, target, handle, &win);
    unsigned id = ruct_op_of_key[RUCT_ABI_KEY(op)];
    const ruct_reduction *reduction =
        type != NULL && ruct_op_handles[id] == op ? ruct_reduce_find(id, type->element) : NULL;
    if (reduction == NULL ||
        !ruct_rma_accumulate_at_once(win, target.rank, target.displacement, reduction,
                                     origin.address, (size_t)target.count)) {
        return false;
    }
    ruct_profile_target(win, target.rank, (size_t)(target.count * type->size));
    return true;
}

RUCT_FLATTEN int PMPI_Put(const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
                          int target_rank, MPI_Aint target_disp, int target_count,
                          MPI_Datatype target_datatype, MPI_Win win)
{
    return RUCT_WIN_CALL(win, move_at_once(true, ORIGIN, TARGET, win)
                                  ? RUCT_OK
                                  : move(true, ORIGIN, TARGET, win, &no_request));
}

int PMPI_Put_c(const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
               int target_rank, MPI_Aint target_disp, MPI_Count target_count,
               MPI_Datatype target_datatype, MPI_Win win)
{
    return RUCT_WIN_CALL(win, move(true, ORIGIN, TARGET, win, &no_request));
}

int PMPI_Rput(const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
              int target_rank, MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype,
              MPI_Win win, MPI_Request *request)
{
    return RUCT_WIN_CALL(win, move(true, ORIGIN, TARGET, win, request));
}

int PMPI_Rput_c(const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                MPI_Datatype target_datatype, MPI_Win win, MPI_Request *request)
{
    return RUCT_WIN_CALL(win, move(true, ORIGIN, TARGET, win, request));
}

RUCT_FLATTEN int PMPI_Get(void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
                          int target_rank, MPI_Aint target_disp, int target_count,
                          MPI_Datatype target_datatype, MPI_Win win)
{
    return RUCT_WIN_CALL(win, move_at_once(false, ORIGIN, TARGET, win)
                                  ? RUCT_OK
                                  : move(false, ORIGIN, TARGET, win, &no_request));
}

int PMPI_Get_c(void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
               int target_rank, MPI_Aint target_disp, MPI_Count target_count,
               MPI_Datatype target_datatype, MPI_Win win)
{
    return RUCT_WIN_CALL(win, move(false, ORIGIN, TARGET, win, &no_request));
}

int PMPI_Rget(void *origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank,
              MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Win win,
              MPI_Request *request)
{
    return RUCT_WIN_CALL(win, move(false, ORIGIN, TARGET, win, request));
}

int PMPI_Rget_c(void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                MPI_Datatype target_datatype, MPI_Win win, MPI_Request *request)
{
    return RUCT_WIN_CALL(win, move(false, ORIGIN, TARGET, win, request));
}

RUCT_FLATTEN int PMPI_Accumulate(const void *origin_addr, int origin_count,
                                 MPI_Datatype origin_datatype, int target_rank,
                                 MPI_Aint target_disp, int target_count,
                                 MPI_Datatype target_datatype, MPI_Op op, MPI_Win win)
{
    return RUCT_WIN_CALL(win, accumulate_at_once(ORIGIN, TARGET, op, win)
                                  ? RUCT_OK
                                  : accumulate_any(ORIGIN, NULL, TARGET, op, win, &no_request));
}

int PMPI_Accumulate_c(const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                      int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                      MPI_Datatype target_datatype, MPI_Op op, MPI_Win win)
{
    return RUCT_WIN_CALL(win, accumulate_any(ORIGIN, NULL, TARGET, op, win, &no_request));
}

int PMPI_Raccumulate(const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
                     int target_rank, MPI_Aint target_disp, int target_count,
                     MPI_Datatype target_datatype, MPI_Op op, MPI_Win win, MPI_Request *request)
{
    return RUCT_WIN_CALL(win, accumulate_any(ORIGIN, NULL, TARGET, op, win, request));
}

int PMPI_Raccumulate_c(const void *origin_addr, MPI_Count origin_count,
                       MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp,
                       MPI_Count target_count, MPI_Datatype target_datatype, MPI_Op op, MPI_Win win,
                       MPI_Request *request)
{
    return RUCT_WIN_CALL(win, accumulate_any(ORIGIN, NULL, TARGET, op, win, request));
}

int PMPI_Get_accumulate(const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
                        void *result_addr, int result_count, MPI_Datatype result_datatype,
                        int target_rank, MPI_Aint target_disp, int target_count,
                        MPI_Datatype target_datatype, MPI_Op op, MPI_Win win)
{
    return RUCT_WIN_CALL(win, accumulate_any(ORIGIN, &RESULT, TARGET, op, win, &no_request));
}

int PMPI_Get_accumulate_c(const void *origin_addr, MPI_Count origin_count,
                          MPI_Datatype origin_datatype, void *result_addr, MPI_Count result_count,
                          MPI_Datatype result_datatype, int target_rank, MPI_Aint target_disp,
                          MPI_Count target_count, MPI_Datatype target_datatype, MPI_Op op,
                          MPI_Win win)
{
    return RUCT_WIN_CALL(win, accumulate_any(ORIGIN, &RESULT, TARGET, op, win, &no_request));
}

int PMPI_Rget_accumulate(const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
                         void *result_addr, int result_count, MPI_Datatype result_datatype,
                         int target_rank, MPI_Aint target_disp, int target_count,
                         MPI_Datatype target_datatype, MPI_Op op, MPI_Win win, MPI_Request *request)
{
    return RUCT_WIN_CALL(win, accumulate_any(ORIGIN, &RESULT, TARGET, op, win, request));
}

int PMPI_Rget_accumulate_c(const void *origin_addr, MPI_Count origin_count,
                           MPI_Datatype origin_datatype, void *result_addr, MPI_Count result_count,
                           MPI_Datatype result_datatype, int target_rank, MPI_Aint target_disp,
                           MPI_Count target_count, MPI_Datatype target_datatype, MPI_Op op,
                           MPI_Win win, MPI_Request *request)
{
    return RUCT_WIN_CALL(win, accumulate_any(ORIGIN, &RESULT, TARGET, op, win, request));
}

RUCT_INLINE ruct_error check_predefined(MPI_Datatype datatype, ruct_type **type)
{
    RUCT_TRY(ruct_check_type("datatype", datatype, type));
    return (*type)->predefined || ruct_recipe_is_f90((*type)->recipe)
               ? RUCT_OK
               : ruct_fail(RUCT_ERR_TYPE, "datatype must be a predefined one");
}

RUCT_INLINE ruct_error fetch_and_op(const void *origin_addr, void *result_addr, target_args target,
                                    MPI_Op op, MPI_Win handle)
{
    ruct_type *type;
    RUCT_TRY(check_predefined(target.type, &type));
    return accumulate((buffer_args){origin_addr, 1, target.type},
                      &(buffer_args){result_addr, 1, target.type}, target, op, handle, &no_request);
}

RUCT_FLATTEN int PMPI_Fetch_and_op(const void *origin_addr, void *result_addr,
                                   MPI_Datatype datatype, int target_rank, MPI_Aint target_disp,
                                   MPI_Op op, MPI_Win win)
{
    target_args target = {target_rank, target_disp, 1, datatype};
    return RUCT_WIN_CALL(win, fetch_and_op(origin_addr, result_addr, target, op, win));
}

static ruct_error check_item(const checked_call *call, const char *name, const void *address,
                             MPI_Datatype datatype, ruct_data *data)
{
    ruct_type *type;
    return check_buffer(call, (ruct_buffer_names){name, "the count", "datatype"},
                        (buffer_args){address, 1, datatype}, &type, data);
}

static ruct_error compare_and_swap(const void *origin_addr, const void *compare_addr,
                                   void *result_addr, target_args target, MPI_Win handle)
{
    checked_call call;
    ruct_type *type;
    ruct_data origin, compare, result;
    RUCT_TRY(check_predefined(target.type, &type));
    RUCT_TRY(check_call(handle, target, &call));
    /* Equal floating-point numbers may differ in their bits. */
    if (type->element > RUCT_ELEMENT_BOOL128) {
        return ruct_fail(RUCT_ERR_TYPE,
                         "datatype is %s, but only integers, logicals and bytes can "
                         "be compared and swapped",
                         ruct_type_id_name(type->made_of));
    }
    RUCT_TRY(check_item(&call, "origin_addr", origin_addr, target.type, &origin));
    RUCT_TRY(check_item(&call, "compare_addr", compare_addr, target.type, &compare));
    RUCT_TRY(check_item(&call, "result_addr", result_addr, target.type, &result));
    return ruct_rma_swap(call.win, call.target, &origin, &compare, &result);
}

int PMPI_Compare_and_swap(const void *origin_addr, const void *compare_addr, void *result_addr,
                          MPI_Datatype datatype, int target_rank, MPI_Aint target_disp, MPI_Win win)
{
    target_args target = {target_rank, target_disp, 1, datatype};
    return RUCT_WIN_CALL(win,
                         compare_and_swap(origin_addr, compare_addr, result_addr, target, win));
}
