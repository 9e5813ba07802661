/* Checks of the arguments that many bindings share, and the conversion of their handles.
 *
 * `name` is the argument's name in the standard, for the message. The checks are inline because
 * a short Allreduce takes only some tens of nanoseconds in all.
 */
#pragma once

#include "core/op.h"
#include "core/types.h"
#include "gpu/memory.h"
#include "mpi/abi/wrong_abi.h"
#include "mpi/common/binding.h"

RUCT_MUST_USE static inline ruct_error ruct_check_pointer(const char *name, const void *pointer)
{
    return pointer != NULL ? RUCT_OK : ruct_fail(RUCT_ERR_ARG, "%s is a null pointer", name);
}

#define RUCT_REQUIRE_POINTER(pointer) RUCT_TRY(ruct_check_pointer(#pointer, (pointer)))

RUCT_MUST_USE static inline ruct_error ruct_check_not_negative(const char *name, int value)
{
    return value >= 0 ? RUCT_OK
                      : ruct_fail(RUCT_ERR_ARG, "%s is %d, which is negative", name, value);
}

/* `null_name` is that of the null handle if the program passed it, and otherwise NULL. */
RUCT_COLD void ruct_record_bad_handle(const char *name, const char *kind, const char *null_name);

/* Gives RUCT_OK if `object` was found, and otherwise records what is wrong with `handle`. */
#define RUCT_CHECK_FOUND(object, error, name, kind, handle, null)                      \
    (RUCT_LIKELY((object) != NULL)                                                     \
         ? RUCT_OK                                                                     \
         : (ruct_record_bad_handle((name), (kind), (handle) == (null) ? #null : NULL), \
            ruct_abi_diagnose_handle((error), (uintptr_t)(handle)), (error)))

/* Communicators */

static inline ruct_comm *ruct_find_comm(MPI_Comm handle)
{
    return handle == MPI_COMM_WORLD  ? &ruct_comm_world
           : handle == MPI_COMM_SELF ? &ruct_comm_self
                                     : ruct_handle_find(RUCT_KIND_COMM, RUCT_ABI_UNWRAP(handle));
}

RUCT_COLD void ruct_record_bad_comm(MPI_Comm handle);

RUCT_MUST_USE static inline ruct_error ruct_check_comm(MPI_Comm handle, ruct_comm **comm)
{
    *comm = ruct_find_comm(handle);
    return RUCT_LIKELY(*comm != NULL) ? RUCT_OK : (ruct_record_bad_comm(handle), RUCT_ERR_COMM);
}

/* For a call that the standard does not allow on an intercommunicator. */
RUCT_MUST_USE static inline ruct_error ruct_check_intracomm(MPI_Comm handle, ruct_comm **comm)
{
    RUCT_TRY(ruct_check_comm(handle, comm));
    return ruct_comm_is_inter(*comm)
               ? ruct_fail(RUCT_ERR_COMM,
                           "comm is an intercommunicator, which this call cannot use")
               : RUCT_OK;
}

static inline MPI_Comm ruct_comm_handle(const ruct_comm *comm)
{
    return comm == &ruct_comm_world  ? MPI_COMM_WORLD
           : comm == &ruct_comm_self ? MPI_COMM_SELF
                                     : RUCT_ABI_WRAP(MPI_Comm, comm->object.handle);
}

/* Datatypes and ops */

extern const MPI_Datatype ruct_type_handles[RUCT_TYPE_IDS];
extern const MPI_Op ruct_op_handles[RUCT_OP_IDS];

/* &ruct_predefined_types[id]: one load is shorter than the multiplication by a type's size. */
extern ruct_type *const ruct_type_of_id[RUCT_TYPE_IDS];

/* Hash tables, from the RUCT_ABI_KEY of a handle to the only id that can have that handle. */
extern uint8_t ruct_type_of_key[RUCT_ABI_KEYS];
extern uint8_t ruct_op_of_key[RUCT_ABI_KEYS];

/* Fills those two tables. */
void ruct_index_predefined_handles(void);

RUCT_MUST_USE static inline ruct_error ruct_check_type(const char *name, MPI_Datatype handle,
                                                       ruct_type **type)
{
    unsigned id = ruct_type_of_key[RUCT_ABI_KEY(handle)];
    if (RUCT_LIKELY(ruct_type_handles[id] == handle)) {
        *type = ruct_type_of_id[id];
        return RUCT_OK;
    }
    *type = ruct_handle_find(RUCT_KIND_TYPE, RUCT_ABI_UNWRAP(handle));
#ifdef RUCT_ABI_OTHER_BFLOAT16
    if (RUCT_UNLIKELY(*type == NULL) && handle == RUCT_ABI_OTHER_BFLOAT16) {
        *type = &ruct_predefined_types[RUCT_TYPE_BFLOAT16];
    }
#endif
    return RUCT_CHECK_FOUND(*type, RUCT_ERR_TYPE, name, "datatype", handle, MPI_DATATYPE_NULL);
}

static inline MPI_Datatype ruct_type_handle(const ruct_type *type)
{
    return type->predefined ? ruct_type_handles[type - ruct_predefined_types]
                            : RUCT_ABI_WRAP(MPI_Datatype, ruct_derived_type_handle(type));
}

RUCT_MUST_USE static inline ruct_error ruct_check_op(MPI_Op handle, ruct_op **op)
{
    unsigned id = ruct_op_of_key[RUCT_ABI_KEY(handle)];
    *op = RUCT_LIKELY(ruct_op_handles[id] == handle)
              ? &ruct_predefined_ops[id]
              : ruct_handle_find(RUCT_KIND_OP, RUCT_ABI_UNWRAP(handle));
    if (RUCT_UNLIKELY(*op == NULL) && (handle == MPI_REPLACE || handle == MPI_NO_OP)) {
        return ruct_fail(RUCT_ERR_OP, "op is MPI_REPLACE or MPI_NO_OP, which do not reduce");
    }
    return RUCT_CHECK_FOUND(*op, RUCT_ERR_OP, "op", "operator", handle, MPI_OP_NULL);
}

/* Buffers */

typedef struct {
    const char *buffer;
    const char *count;
    const char *type;
} ruct_buffer_names;

/* A collective's signature has 48 bits for the size, and no machine has more memory. Nor has any
 * half as much, so the top bit also marks a nonblocking call (diag/signature.h). */
#define RUCT_BYTES_MAX ((INT64_C(1) << 48) - 1)

RUCT_COLD void ruct_record_bad_count(const char *name, MPI_Count count);

RUCT_MUST_USE static inline ruct_error ruct_check_count(const char *name, MPI_Count count,
                                                        const ruct_type *type)
{
    int64_t bytes;
    if (RUCT_UNLIKELY(count < 0 || __builtin_mul_overflow(count, type->size, &bytes) ||
                      bytes > RUCT_BYTES_MAX)) {
        ruct_record_bad_count(name, count);
        return RUCT_ERR_COUNT;
    }
    return RUCT_OK;
}

/* Checks a buffer that data moves from or to, and gives its view as if it were host memory. */
RUCT_MUST_USE RUCT_INLINE ruct_error ruct_check_buffer_arguments(ruct_buffer_names names,
                                                                 const void *buffer,
                                                                 MPI_Count count,
                                                                 const ruct_type *type,
                                                                 ruct_data *data)
{
    RUCT_TRY(ruct_check_count(names.count, count, type));
    if (RUCT_UNLIKELY(!type->committed)) {
        return ruct_fail(RUCT_ERR_TYPE, "%s has not been committed; call MPI_Type_commit",
                         names.type);
    }
    ruct_data_view(data, buffer, count, type);
    if (RUCT_UNLIKELY(data->bytes == 0)) {
        return RUCT_OK;
    }
    if (RUCT_UNLIKELY(buffer == MPI_IN_PLACE)) {
        return ruct_fail(RUCT_ERR_BUFFER, "%s cannot be MPI_IN_PLACE here", names.buffer);
    }
    /* A null pointer is MPI_BOTTOM too, and right for a type that holds addresses. */
    if (RUCT_UNLIKELY(buffer == NULL && type->true_lb == 0)) {
        return ruct_fail(RUCT_ERR_BUFFER, "%s is a null pointer, but %s is %lld", names.buffer,
                         names.count, (long long)count);
    }
    return RUCT_OK;
}

/* Finds out whether such a view is really on a device. An empty one never is. */
RUCT_MUST_USE RUCT_INLINE ruct_error ruct_check_memory(ruct_data *data)
{
    return data->bytes > 0 ? ruct_gpu_locate(data) : RUCT_OK;
}

/* Both of those, for a message or a collective, which waits for the program's kernels by itself. */
RUCT_MUST_USE RUCT_INLINE ruct_error ruct_check_queued_buffer(ruct_buffer_names names,
                                                              const void *buffer, MPI_Count count,
                                                              const ruct_type *type,
                                                              ruct_data *data)
{
    RUCT_TRY(ruct_check_buffer_arguments(names, buffer, count, type, data));
    return ruct_check_memory(data);
}

/* The same for any other call. It blocks until those kernels have ended. */
RUCT_MUST_USE RUCT_INLINE ruct_error ruct_check_buffer(ruct_buffer_names names, const void *buffer,
                                                       MPI_Count count, const ruct_type *type,
                                                       ruct_data *data)
{
    RUCT_TRY(ruct_check_buffer_arguments(names, buffer, count, type, data));
    return data->bytes > 0 ? ruct_gpu_classify(data) : RUCT_OK;
}

/* Refuses an input that shares memory with the output, as far as that is cheap to see. */
RUCT_MUST_USE static inline ruct_error ruct_check_no_overlap(const ruct_data *send,
                                                             const ruct_data *receive)
{
    uintptr_t from = (uintptr_t)send->base;
    uintptr_t to = (uintptr_t)receive->base;
    bool overlap = send->layout == NULL && receive->layout == NULL
                       ? from < to + receive->bytes && to < from + send->bytes
                       : from == to && send->layout == receive->layout;
    if (RUCT_UNLIKELY(overlap) && send->bytes > 0 && receive->bytes > 0) {
        return ruct_fail(RUCT_ERR_BUFFER, "sendbuf and recvbuf overlap; pass MPI_IN_PLACE");
    }
    return RUCT_OK;
}

/* Outputs */

/* Writes `text` into a buffer of `capacity` bytes, truncated if need be, and returns its length. */
int ruct_output_string(char *buffer, size_t capacity, const char *text);

/* Checks the pointer, and stores `value` through it. */
RUCT_MUST_USE static inline ruct_error ruct_output_int(const char *name, int *result, int value)
{
    RUCT_TRY(ruct_check_pointer(name, result));
    *result = value;
    return RUCT_OK;
}
