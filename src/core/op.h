/* Reduction operators, and their use on a datatype. */
#pragma once

#include "core/handle.h"
#include "datatype/type.h"
#include "reduce/reduce.h"

typedef struct {
    ruct_op_id id;
    ruct_handle handle;
} ruct_op;

extern ruct_op ruct_predefined_ops[RUCT_OP_IDS];

/* An op bound to a type. It stays in place, and holds both, from begin to end. */
typedef struct {
    const ruct_reduction *reduction;
    ruct_type *type;
} ruct_op_use;

RUCT_MUST_USE ruct_status ruct_op_use_begin(ruct_op_use *use, ruct_op *op, ruct_type *type);
void ruct_op_use_end(ruct_op_use *use);
