/* Wraps the function of a user-defined op as a reduction kernel. Only op.c includes this header.
 *
 * A kernel sees packed elements at any alignment, and its output may be either operand or a third
 * buffer. The function expects items in their type's layout, aligned, and overwrites the right
 * operand.
 */
#pragma once

#include "core/op.h"

/* An element of the reduction is one item of `type`. It keeps a copy of what it needs of `op`. */
RUCT_MUST_USE ruct_error ruct_user_op_bind(const ruct_op *op, ruct_type *type,
                                           const ruct_reduction **reduction);
void ruct_user_op_unbind(const ruct_reduction *reduction);

/* Calls the function on the program's own buffers, which are on the host. */
void ruct_user_op_apply(const ruct_op *op, ruct_type *type, const ruct_data *in,
                        const ruct_data *inout);
