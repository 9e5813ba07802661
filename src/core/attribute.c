#include "core/attribute.h"

#include <stdlib.h>

/* An object has a list of these, the newest first. */
typedef struct ruct_attribute {
    struct ruct_attribute *next;
    ruct_keyval *keyval;
    void *value;
    bool deleting; /* Its delete callback is running, and only that one's caller may remove it. */
} ruct_attribute;

ruct_error ruct_keyval_create(ruct_attribute_callbacks callbacks, ruct_keyval **keyval)
{
    ruct_keyval *made = malloc(sizeof *made);
    if (made == NULL) {
        return ruct_fail_no_memory("an attribute key");
    }
    *made = (ruct_keyval){.callbacks = callbacks, .references = 1};
    ruct_error error = ruct_handle_add(RUCT_KIND_KEYVAL, made, &made->handle);
    if (error != RUCT_OK) {
        free(made);
        return error;
    }
    *keyval = made;
    return RUCT_OK;
}

void ruct_keyval_release(ruct_keyval *keyval)
{
    if (--keyval->references == 0) {
        ruct_handle_remove(keyval->handle);
        free(keyval);
    }
}

static ruct_attribute *find(const ruct_object *object, const ruct_keyval *keyval)
{
    ruct_attribute *attribute = object->attributes;
    while (attribute != NULL && attribute->keyval != keyval) {
        attribute = attribute->next;
    }
    return attribute;
}

static ruct_error push(ruct_attribute **list, ruct_keyval *keyval, void *value)
{
    ruct_attribute *attribute = malloc(sizeof *attribute);
    if (attribute == NULL) {
        return ruct_fail_no_memory("an attribute");
    }
    *attribute = (ruct_attribute){.next = *list, .keyval = keyval, .value = value};
    ruct_keyval_retain(keyval);
    *list = attribute;
    return RUCT_OK;
}

static void remove_from(ruct_attribute **list, ruct_attribute *attribute)
{
    while (*list != attribute) {
        list = &(*list)->next;
    }
    *list = attribute->next;
    ruct_keyval_release(attribute->keyval);
    free(attribute);
}

static void clear(ruct_attribute **list)
{
    while (*list != NULL) {
        remove_from(list, *list);
    }
}

bool ruct_attribute_get(const ruct_object *object, const ruct_keyval *keyval, void **value)
{
    const ruct_attribute *attribute = find(object, keyval);
    if (attribute != NULL) {
        *value = attribute->value;
    }
    return attribute != NULL;
}

ruct_error ruct_attribute_add(ruct_object *object, ruct_keyval *keyval, void *value)
{
    return push(&object->attributes, keyval, value);
}

/* Returns the callback's code. The attribute can be read during the callback, and stays if that
 * fails. */
static int delete_one(ruct_object *object, ruct_attribute *attribute)
{
    const ruct_keyval *keyval = attribute->keyval;
    int code = 0;
    if (keyval->callbacks.destroy != NULL) {
        attribute->deleting = true;
        code = keyval->callbacks.invoke_destroy(keyval, object, attribute->value);
        attribute->deleting = false;
    }
    if (code == 0) {
        remove_from(&object->attributes, attribute);
    }
    return code;
}

/* The newest attribute that nobody is deleting, with this keyval unless it is NULL. */
static ruct_attribute *next_to_delete(const ruct_object *object, const ruct_keyval *keyval)
{
    ruct_attribute *attribute = object->attributes;
    while (attribute != NULL &&
           (attribute->deleting || (keyval != NULL && attribute->keyval != keyval))) {
        attribute = attribute->next;
    }
    return attribute;
}

int ruct_attributes_delete(ruct_object *object, const ruct_keyval *keyval)
{
    for (ruct_attribute *attribute; (attribute = next_to_delete(object, keyval)) != NULL;) {
        int code = delete_one(object, attribute);
        if (code != 0) {
            return code;
        }
    }
    return 0;
}

int ruct_attributes_force_delete(ruct_object *object)
{
    int first_code = 0;
    for (ruct_attribute *attribute; (attribute = next_to_delete(object, NULL)) != NULL;) {
        int code = delete_one(object, attribute);
        if (code != 0) {
            remove_from(&object->attributes, attribute);
            first_code = first_code != 0 ? first_code : code;
        }
    }
    return first_code;
}

void ruct_attributes_drop(ruct_object *object)
{
    clear(&object->attributes);
}

static ruct_error copy_one(ruct_object *from, ruct_object *to, ruct_keyval *keyval, int *code)
{
    const ruct_attribute *attribute = find(from, keyval);
    if (attribute == NULL || attribute->deleting) {
        return RUCT_OK;
    }
    void *value = attribute->value;
    bool keep;
    *code = keyval->callbacks.invoke_copy(keyval, from, &value, &keep);
    return *code == 0 && keep ? ruct_attribute_add(to, keyval, value) : RUCT_OK;
}

ruct_error ruct_attributes_copy(ruct_object *from, ruct_object *to, int *code)
{
    /* The keyvals to copy, the oldest first, in a list that no callback can reach. */
    ruct_attribute *keys = NULL;
    ruct_error error = RUCT_OK;
    for (ruct_attribute *a = from->attributes; a != NULL && error == RUCT_OK; a = a->next) {
        if (a->keyval->callbacks.copy != NULL && !a->deleting) {
            error = push(&keys, a->keyval, NULL);
        }
    }
    *code = 0;
    for (ruct_attribute *a = keys; a != NULL && error == RUCT_OK && *code == 0; a = a->next) {
        error = copy_one(from, to, a->keyval, code);
    }
    clear(&keys);
    if (error != RUCT_OK || *code != 0) {
        ruct_attributes_force_delete(to);
    }
    /* The cause is recorded again, since the delete callbacks may have met errors of their own. */
    return error == RUCT_OK ? RUCT_OK : ruct_fail_no_memory("an attribute");
}
