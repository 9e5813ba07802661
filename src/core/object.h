/* The header of every object that errors can be raised on: communicators, windows, files and
 * sessions.
 *
 * The object embeds the header and owns what it points to. The library's lock guards all of it.
 */
#pragma once

#include "core/errhandler.h"

#include <stdbool.h>

struct ruct_attribute_table;
struct ruct_bsend_buffer;

typedef struct ruct_object {
    size_t references;  /* One for the program's handle, and one for each operation under way. */
    ruct_handle handle; /* 0 in a predefined object. */
    bool errhandler_was_set;
    ruct_errhandler *errhandler;
    struct ruct_attribute_table *attributes; /* NULL until the first is set. */
    char *name;                              /* NULL if the program has set none. */
    struct ruct_bsend_buffer *bsend_buffer;  /* NULL unless one is attached: see bsend.h. */
    /* Frees the object when its last reference goes. That may happen inside a poller, so it must
     * call none of the program's callbacks. */
    void (*destroy)(struct ruct_object *object);
} ruct_object;

/* Starts with one reference and no handle, and retains `errhandler`. */
void ruct_object_init(ruct_object *object, ruct_errhandler *errhandler,
                      void (*destroy)(ruct_object *object));

/* For `destroy`: frees what the header owns. Attributes go without their delete callbacks. */
void ruct_object_cleanup(ruct_object *object);

static inline bool ruct_object_is_predefined(const ruct_object *object)
{
    return object->destroy == NULL;
}

static inline void ruct_object_retain(ruct_object *object)
{
    object->references++;
}

static inline void ruct_object_release(ruct_object *object)
{
    if (RUCT_UNLIKELY(--object->references == 0)) {
        object->destroy(object);
    }
}

/* Removes the program's handle, and releases the reference that it held. */
void ruct_object_close(ruct_object *object);

void ruct_object_set_errhandler(ruct_object *object, ruct_errhandler *errhandler);

/* Copies the first `length` bytes of `name`. */
RUCT_MUST_USE ruct_error ruct_object_set_name(ruct_object *object, const char *name, size_t length);
