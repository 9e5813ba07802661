/* Attributes of objects, and their keyvals. An object owns its attributes, and each attribute holds
 * a reference to its keyval. Getting, adding or deleting one takes amortised constant time.
 *
 * Callbacks run without the library's lock and may call MPI, so any object's attributes may change
 * across one. Whoever calls a function that runs callbacks holds a reference to each object and
 * keyval that it passes. A callback's code is an MPI error code, and 0 for success.
 *
 * A value is a pointer if C has set it, and an integer if Fortran has. C sees an integer as a
 * pointer to it, and Fortran sees a pointer as its address.
 */
#pragma once

#include "core/handle.h"

#include <stdbool.h>
#include <stddef.h>

struct ruct_attribute_table;
struct ruct_keyval;

/* A communicator, window or datatype, as far as its attributes need it. */
typedef struct {
    struct ruct_attribute_table **table; /* *table is NULL until the first is set. */
    uintptr_t handle;                    /* As the program knows it, for the callbacks. */
} ruct_attribute_owner;

/* The program's functions, and the trampolines of the binding that they came through. A trampoline
 * calls its function with the owner's `handle` in that binding's ABI and language, and returns
 * its code. It is entered with the library's lock, and releases it around the call. */
typedef struct {
    ruct_kind kind;        /* Of the objects that they take. */
    void (*copy)(void);    /* NULL if a duplicate does not get the attribute. */
    void (*destroy)(void); /* NULL if there is nothing to call. */
    void *extra_state;
    bool take_integers; /* They are Fortran's: each `value` below is an integer's bits. */
    /* Replaces *value with that of the copy, and says in *keep whether there is to be one. */
    int (*invoke_copy)(const struct ruct_keyval *keyval, uintptr_t handle, void **value,
                       bool *keep);
    int (*invoke_destroy)(const struct ruct_keyval *keyval, uintptr_t handle, void *value);
} ruct_attribute_callbacks;

/* The handle lasts as long as the keyval, because callbacks use it after the program has freed it.
 */
typedef struct ruct_keyval {
    ruct_attribute_callbacks callbacks;
    size_t references; /* The program's until `freed`, and each attribute's. */
    bool freed;
    ruct_handle handle;
} ruct_keyval;

RUCT_MUST_USE ruct_error ruct_keyval_create(ruct_attribute_callbacks callbacks,
                                            ruct_keyval **keyval);

static inline void ruct_keyval_retain(ruct_keyval *keyval)
{
    keyval->references++;
}

void ruct_keyval_release(ruct_keyval *keyval);

/* False if the object has no attribute with this keyval. */
bool ruct_attribute_get(ruct_attribute_owner owner, const ruct_keyval *keyval, void **value);

/* For an attribute that is set: the value as Fortran sees it, and marking it as Fortran's. */
intptr_t ruct_attribute_integer(ruct_attribute_owner owner, const ruct_keyval *keyval);
void ruct_attribute_make_integer(ruct_attribute_owner owner, const ruct_keyval *keyval);

/* Adds an attribute as the object's newest. The caller has deleted any old value. */
RUCT_MUST_USE ruct_error ruct_attribute_add(ruct_attribute_owner owner, ruct_keyval *keyval,
                                            void *value);

/* Deletes the attribute with this keyval or, if `keyval` is NULL, all of them, the newest first.
 * Stops at one whose callback fails, which stays, and returns that callback's code. */
RUCT_MUST_USE int ruct_attributes_delete(ruct_attribute_owner owner, const ruct_keyval *keyval);

/* Deletes all of them even if callbacks fail, and returns the code of the first that does. */
int ruct_attributes_force_delete(ruct_attribute_owner owner);

/* Deletes all of them, and runs no callback. */
void ruct_attributes_drop(struct ruct_attribute_table **attributes);

/* Runs the copy callbacks, the oldest attribute's first. If one fails, its code is in *code. After
 * that, or after an error, the copies made so far have been deleted. */
RUCT_MUST_USE ruct_error ruct_attributes_copy(ruct_attribute_owner from, ruct_attribute_owner to,
                                              int *code);
