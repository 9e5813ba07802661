#include "core/op.h"
#include "core/user_op.h"
#include "progress/lock.h"

#include <stdlib.h>

#define LOCAL_CHUNK_BYTES (256 * RUCT_KIB)

#define PREDEFINED(name) {.id = RUCT_OP_##name, .commutative = true},
ruct_op ruct_predefined_ops[RUCT_OP_IDS] = {RUCT_REDUCING_OPS(PREDEFINED)};
#undef PREDEFINED

ruct_error ruct_op_create(ruct_user_function user, bool commutative, ruct_op **op)
{
    ruct_op *made = malloc(sizeof *made);
    if (made == NULL) {
        return ruct_fail_no_memory("an op");
    }
    *made = (ruct_op){.id = RUCT_OP_USER, .commutative = commutative, .user = user};
    ruct_error error = ruct_handle_add(RUCT_KIND_OP, made, &made->handle);
    if (error != RUCT_OK) {
        free(made);
        return error;
    }
    *op = made;
    return RUCT_OK;
}

ruct_error ruct_op_free(ruct_op *op)
{
    if (op->id != RUCT_OP_USER) {
        return ruct_fail(RUCT_ERR_OP, "%s is predefined, and cannot be freed",
                         ruct_op_id_name(op->id));
    }
    ruct_handle_remove(op->handle);
    free(op);
    return RUCT_OK;
}

ruct_error ruct_op_bind_slow(const ruct_op *op, ruct_type *type, const ruct_reduction **reduction)
{
    return op->id == RUCT_OP_USER
               ? ruct_user_op_bind(op, type, reduction)
               : ruct_fail(RUCT_ERR_OP, "op %s does not apply to %s", ruct_op_id_name(op->id),
                           ruct_type_id_name(type->made_of));
}

void ruct_op_unbind_slow(const ruct_reduction *reduction)
{
    ruct_user_op_unbind(reduction);
}

static ruct_error reduce_chunks(const ruct_reduction *reduction, const ruct_data *in,
                                const ruct_data *inout, char *scratch, size_t chunk)
{
    char *left = scratch;
    char *right = scratch + chunk;
    for (size_t done = 0; done < inout->bytes; done += chunk) {
        size_t size = RUCT_MIN(chunk, inout->bytes - done);
        RUCT_TRY(ruct_data_read(in, done, size, left));
        RUCT_TRY(ruct_data_read(inout, done, size, right));
        ruct_reduce(reduction, right, left, right, size / reduction->element_size);
        RUCT_TRY(ruct_data_write(inout, done, size, right));
    }
    return RUCT_OK;
}

static ruct_error reduce_views(const ruct_reduction *reduction, const ruct_data *in,
                               const ruct_data *inout)
{
    size_t element = reduction->element_size;
    if (inout->bytes == 0) {
        return RUCT_OK;
    }
    if (ruct_data_is_plain(in) && ruct_data_is_plain(inout)) {
        ruct_reduce(reduction, inout->base, in->base, inout->base, inout->bytes / element);
        return RUCT_OK;
    }
    size_t chunk = RUCT_MIN(inout->bytes, ruct_round_up(LOCAL_CHUNK_BYTES, element));
    char *scratch = malloc(2 * chunk);
    if (scratch == NULL) {
        return ruct_fail_no_memory("a local reduction");
    }
    ruct_error error = reduce_chunks(reduction, in, inout, scratch, chunk);
    free(scratch);
    return error;
}

ruct_error ruct_op_reduce_local(const ruct_op *op, ruct_type *type, const ruct_data *in,
                                const ruct_data *inout)
{
    bool on_host = in->memory == NULL && inout->memory == NULL;
    if (op->id == RUCT_OP_USER && on_host) {
        ruct_user_op_apply(op, type, in, inout);
        return RUCT_OK;
    }
    ruct_op_use use;
    RUCT_TRY(ruct_op_use_begin(&use, op, type));
    bool unlocks = on_host && inout->bytes >= RUCT_UNLOCKED_WORK_MIN;
    if (unlocks) {
        ruct_unlock();
    }
    ruct_error error = reduce_views(use.reduction, in, inout);
    if (unlocks) {
        ruct_lock();
    }
    ruct_op_use_end(&use);
    return error;
}
