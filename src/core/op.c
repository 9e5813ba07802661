#include "core/op.h"

#define PREDEFINED(name) {.id = RUCT_OP_##name},
ruct_op ruct_predefined_ops[RUCT_OP_IDS] = {RUCT_REDUCING_OPS(PREDEFINED)};
#undef PREDEFINED

ruct_status ruct_op_use_begin(ruct_op_use *use, ruct_op *op, ruct_type *type)
{
    use->reduction = ruct_reduce_find(op->id, type->element);
    if (RUCT_UNLIKELY(use->reduction == NULL)) {
        return ruct_fail(RUCT_ERR_OP, "op %s does not apply to %s", ruct_op_id_name(op->id),
                         type->made_of != RUCT_TYPE_MIXED ? ruct_type_id_name(type->made_of)
                                                          : "a mixture of types");
    }
    use->type = type;
    ruct_type_retain(type);
    return RUCT_OK;
}

void ruct_op_use_end(ruct_op_use *use)
{
    ruct_type_release(use->type);
}
