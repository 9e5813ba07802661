/* Attributes and their keys. The core only keeps them; src/mpi calls the keys' callbacks. */
#pragma once

#include "core/handle.h"

#include <stdbool.h>

/* The handle lasts as long as the key, because callbacks use it after the program has freed it. */
typedef struct {
    void (*copy)(void); /* Both are of the ABI's types, or NULL. */
    void (*destroy)(void);
    void *extra_state;
    size_t references; /* The program's until `freed`, and each attribute's. */
    bool freed;
    ruct_handle handle;
} ruct_keyval;

/* A communicator has a list of these, the latest first. */
typedef struct ruct_attribute {
    struct ruct_attribute *next;
    ruct_keyval *keyval;
    void *value;
    bool dying; /* Its delete callback is running, whose caller alone may remove it. */
} ruct_attribute;

RUCT_MUST_USE ruct_error ruct_keyval_create(void (*copy)(void), void (*destroy)(void),
                                            void *extra_state, ruct_keyval **keyval);

static inline void ruct_keyval_retain(ruct_keyval *keyval)
{
    keyval->references++;
}

void ruct_keyval_release(ruct_keyval *keyval);

/* NULL if the list has none with this key. */
ruct_attribute *ruct_attribute_find(ruct_attribute *list, const ruct_keyval *keyval);

RUCT_MUST_USE ruct_error ruct_attribute_add(ruct_attribute **list, ruct_keyval *keyval,
                                            void *value);
void ruct_attribute_remove(ruct_attribute **list, ruct_attribute *attribute);

/* Empties the list, and calls no callback. */
void ruct_attributes_drop(ruct_attribute **list);
