/* Reduction operators, and their use on a datatype. */
#pragma once

#include "core/handle.h"
#include "datatype/data.h"
#include "reduce/reduce.h"

/* The program's function, and the trampoline of the binding that it came through. `invoke` calls
 * it in that binding's ABI, with a count of at most INT_MAX, and without the library's lock. */
typedef struct ruct_user_function {
    void (*function)(void);
    void (*invoke)(const struct ruct_user_function *user, void *in, void *inout, int count,
                   const ruct_type *type);
} ruct_user_function;

typedef struct {
    ruct_op_id id;
    bool commutative;
    ruct_handle handle;
    ruct_user_function user; /* If `id` is RUCT_OP_USER. */
} ruct_op;

extern ruct_op ruct_predefined_ops[RUCT_OP_IDS];

RUCT_MUST_USE ruct_error ruct_op_create(ruct_user_function user, bool commutative, ruct_op **op);

/* Operations that have begun with the op are not affected. */
RUCT_MUST_USE ruct_error ruct_op_free(ruct_op *op);

/* An op bound to a type. It works until ruct_op_use_end even if the program frees either.
 *
 * The kernel of a user-defined op releases the lock around the program's function, which may call
 * MPI. Only one thread at a time may be in the kernel of one use. */
typedef struct {
    const ruct_reduction *reduction;
    ruct_type *type;
} ruct_op_use;

/* The slow path of the two functions below: binds a user-defined op, and fails for a predefined
 * one, which then has no kernel for this type. */
RUCT_MUST_USE ruct_error ruct_op_bind_slow(const ruct_op *op, ruct_type *type,
                                           const ruct_reduction **reduction);
void ruct_op_unbind_slow(const ruct_reduction *reduction);

RUCT_MUST_USE RUCT_INLINE ruct_error ruct_op_use_begin(ruct_op_use *use, const ruct_op *op,
                                                       ruct_type *type)
{
    use->reduction = ruct_reduce_find(op->id, type->element);
    if (RUCT_UNLIKELY(use->reduction == NULL)) {
        RUCT_TRY(ruct_op_bind_slow(op, type, &use->reduction));
    }
    use->type = type;
    ruct_type_retain(type);
    return RUCT_OK;
}

RUCT_INLINE void ruct_op_use_end(ruct_op_use *use)
{
    if (RUCT_UNLIKELY(use->reduction->op == RUCT_OP_USER)) {
        ruct_op_unbind_slow(use->reduction);
    }
    ruct_type_release(use->type);
}

/* inout = in op inout, for two views of equally many items of `type`. */
RUCT_MUST_USE ruct_error ruct_op_reduce_local(const ruct_op *op, ruct_type *type,
                                              const ruct_data *in, const ruct_data *inout);
