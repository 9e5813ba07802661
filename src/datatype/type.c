#include "datatype/type.h"

void ruct_type_retain(ruct_type *type)
{
    (void)type;
}

void ruct_type_release(ruct_type *type)
{
    (void)type;
}
