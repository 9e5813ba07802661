#include "core/attribute.h"

#include <stdlib.h>

ruct_error ruct_keyval_create(void (*copy)(void), void (*destroy)(void), void *extra_state,
                              ruct_keyval **keyval)
{
    ruct_keyval *made = malloc(sizeof *made);
    if (made == NULL) {
        return ruct_fail_no_memory("an attribute key");
    }
    *made = (ruct_keyval){
        .copy = copy, .destroy = destroy, .extra_state = extra_state, .references = 1};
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

ruct_attribute *ruct_attribute_find(ruct_attribute *list, const ruct_keyval *keyval)
{
    while (list != NULL && list->keyval != keyval) {
        list = list->next;
    }
    return list;
}

ruct_error ruct_attribute_add(ruct_attribute **list, ruct_keyval *keyval, void *value)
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

void ruct_attribute_remove(ruct_attribute **list, ruct_attribute *attribute)
{
    while (*list != attribute) {
        list = &(*list)->next;
    }
    *list = attribute->next;
    ruct_keyval_release(attribute->keyval);
    free(attribute);
}

void ruct_attributes_drop(ruct_attribute **list)
{
    while (*list != NULL) {
        ruct_attribute_remove(list, *list);
    }
}
