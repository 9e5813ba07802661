#include "core/types.h"

ruct_error ruct_type_hand_out(ruct_type *type)
{
    if (type->predefined) {
        return RUCT_OK;
    }
    if (type->owners == 0 && type->pins == 0) {
        RUCT_TRY(ruct_handle_add(RUCT_KIND_TYPE, type, &type->handle));
        ruct_type_retain(type);
    }
    type->owners++;
    return RUCT_OK;
}

static void drop_handle_if_unused(ruct_type *type)
{
    if (type->owners == 0 && type->pins == 0) {
        ruct_handle_remove(type->handle);
        ruct_type_release(type);
    }
}

ruct_error ruct_type_take_back(ruct_type *type)
{
    if (type->predefined) {
        return ruct_fail(RUCT_ERR_TYPE, "%s is predefined, and cannot be freed",
                         ruct_type_id_name(type->made_of));
    }
    if (type->owners == 0) {
        return ruct_fail(RUCT_ERR_TYPE, "datatype has been freed already");
    }
    type->owners--;
    drop_handle_if_unused(type);
    return RUCT_OK;
}

void ruct_type_pin_handle(ruct_type *type)
{
    if (!type->predefined) {
        type->pins++;
    }
}

void ruct_type_unpin_handle(ruct_type *type)
{
    if (!type->predefined) {
        type->pins--;
        drop_handle_if_unused(type);
    }
}
