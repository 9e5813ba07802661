/* One table gives every object that a program makes a 31-bit handle, in constant time.
 *
 * A handle is generation:9 | slot:22. A slot's generation grows when it is freed, and the slot goes
 * to the back of the free list, so a stale handle finds nothing. Generations start at 1: the
 * numbers below RUCT_HANDLE_SLOTS are left for predefined objects, which are not in the table.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef uint32_t ruct_handle;

#define RUCT_HANDLE_SLOTS (UINT32_C(1) << 22)

typedef enum {
    RUCT_KIND_FREE,
    RUCT_KIND_COMM,
    RUCT_KIND_PENDING_COMM, /* One that MPI_Comm_idup is still making. */
    RUCT_KIND_GROUP,
    RUCT_KIND_TYPE,
    RUCT_KIND_OP,
    RUCT_KIND_REQUEST,
    RUCT_KIND_MESSAGE,
    RUCT_KIND_INFO,
    RUCT_KIND_ERRHANDLER,
    RUCT_KIND_KEYVAL,
    /* The table's entries for these point at a ruct_object. */
    RUCT_KIND_WIN,
    RUCT_KIND_FILE,
    RUCT_KIND_SESSION,
} ruct_kind;

typedef struct {
    union {
        void *object;
        uint32_t next_free;
    };
    ruct_handle handle;
    ruct_kind kind;
} ruct_handle_slot;

extern struct ruct_handle_table {
    ruct_handle_slot *slots;
    uint32_t size;
} ruct_handles;

RUCT_MUST_USE ruct_error ruct_handle_add(ruct_kind kind, void *object, ruct_handle *handle);

/* The object is not touched: operations may still hold it. */
void ruct_handle_remove(ruct_handle handle);

/* For a live handle. */
static inline void ruct_handle_set_kind(ruct_handle handle, ruct_kind kind)
{
    ruct_handles.slots[handle % RUCT_HANDLE_SLOTS].kind = kind;
}

/* NULL unless `handle` is live and of this kind. */
static inline void *ruct_handle_find(ruct_kind kind, ruct_handle handle)
{
    uint32_t index = handle % RUCT_HANDLE_SLOTS;
    if (RUCT_UNLIKELY(index >= ruct_handles.size)) {
        return NULL;
    }
    const ruct_handle_slot *slot = &ruct_handles.slots[index];
    return slot->handle == handle && slot->kind == kind ? slot->object : NULL;
}
