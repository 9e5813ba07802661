#include "core/object.h"

#include "core/attribute.h"
#include "core/bsend.h"

#include <stdlib.h>
#include <string.h>

void ruct_object_init(ruct_object *object, ruct_errhandler *errhandler,
                      void (*destroy)(ruct_object *object))
{
    *object = (ruct_object){
        .references = 1, .errhandler = ruct_errhandler_retain(errhandler), .destroy = destroy};
}

void ruct_object_cleanup(ruct_object *object)
{
    ruct_attributes_drop(&object->attributes);
    ruct_bsend_disown(object);
    free(object->name);
    ruct_errhandler_release(object->errhandler);
}

void ruct_object_close(ruct_object *object)
{
    ruct_handle_remove(object->handle);
    ruct_object_release(object);
}

void ruct_object_set_errhandler(ruct_object *object, ruct_errhandler *errhandler)
{
    ruct_errhandler *replaced = object->errhandler;
    object->errhandler = ruct_errhandler_retain(errhandler);
    object->errhandler_was_set = true;
    ruct_errhandler_release(replaced);
}

ruct_error ruct_object_set_name(ruct_object *object, const char *name, size_t length)
{
    char *copy = strndup(name, length);
    if (copy == NULL) {
        return ruct_fail_no_memory("a name");
    }
    free(object->name);
    object->name = copy;
    return RUCT_OK;
}
