/* What the keyvals and attributes of communicators, windows and datatypes share.
 *
 * Callbacks run without the lock, so the caller holds a reference to each owner. If one fails, the
 * result is RUCT_ERR_DETAILED, and `failure` has the callback's own code.
 */
#pragma once

#include "core/attribute.h"
#include "mpi/common/arguments.h"

bool ruct_keyval_is_predefined(int key);

/* `kind` is COMM, WIN or TYPE. */
#define RUCT_CREATE_KEYVAL(kind, copy, destroy, key, extra_state)                                  \
    ruct_create_keyval(RUCT_KIND_##kind, (void (*)(void))(copy), (void (*)(void))(destroy), (key), \
                       (extra_state))
RUCT_MUST_USE ruct_error ruct_create_keyval(ruct_kind kind, void (*copy)(void),
                                            void (*destroy)(void), int *key, void *extra_state);
RUCT_MUST_USE ruct_error ruct_free_keyval(ruct_kind kind, int *key);

/* `predefined` points at the value if the key is one of the kind's own, and is NULL otherwise. */
RUCT_MUST_USE ruct_error ruct_get_attribute(ruct_kind kind, ruct_attribute_owner owner, int key,
                                            const void *const *predefined, void *attribute_val,
                                            int *flag);

/* Deletes the attribute if it is set, and then sets it to *value unless `value` is NULL. */
RUCT_MUST_USE ruct_error ruct_replace_attribute(ruct_kind kind, ruct_attribute_owner owner, int key,
                                                void *const *value, ruct_mpi_failure *failure);

/* If it fails, it has deleted the copies that it made. */
RUCT_MUST_USE ruct_error ruct_copy_all_attributes(ruct_attribute_owner from,
                                                  ruct_attribute_owner to,
                                                  ruct_mpi_failure *failure);

RUCT_MUST_USE static inline ruct_error ruct_check_delete_callback(int code,
                                                                  ruct_mpi_failure *failure)
{
    return ruct_mpi_check_callback(code, "delete callback for an attribute", failure);
}

/* The newest first. It stops at one whose callback fails, which stays. */
RUCT_MUST_USE static inline ruct_error ruct_delete_all_attributes(ruct_attribute_owner owner,
                                                                  ruct_mpi_failure *failure)
{
    return ruct_check_delete_callback(ruct_attributes_delete(owner, NULL), failure);
}

static inline ruct_attribute_owner ruct_type_as_owner(ruct_type *type)
{
    return (ruct_attribute_owner){ruct_type_attributes(type), (uintptr_t)ruct_type_handle(type)};
}
