/* The MPI 5.0 standard ABI, as the bindings need it. Each ABI has one such header, which declares
 * the MPI names and says how a handle holds one of the core's.
 *
 * Predefined handles are below 4096, and the core's from RUCT_HANDLE_SLOTS up, so a handle is the
 * core's number as it is.
 */
#pragma once

#include "base/abi.h"
#include "core/handle.h"

#define RUCT_ABI RUCT_ABI_STANDARD

#pragma GCC visibility push(default)
#include <mpi-ext.h>
#include <mpi.h>
#pragma GCC visibility pop

/* The core's handle in one that a program passed. For a predefined or wild one, a number that
 * ruct_handle_find does not know. */
#define RUCT_ABI_UNWRAP(handle) ruct_abi_narrow((uintptr_t)(handle))
#define RUCT_ABI_WRAP(type, handle) ((type)(uintptr_t)(handle))

/* For the toint, fromint, c2f and f2c functions; these serve predefined handles too. */
#define RUCT_ABI_TO_INT(type, handle) ((int)(intptr_t)(handle))
#define RUCT_ABI_FROM_INT(type, number) ((type)(intptr_t)(number))

/* MPI_LB and MPI_UB, which only mpif.h and the module mpi name. The ABI leaves these numbers
 * unused.
 */
#define RUCT_ABI_LB ((MPI_Datatype)0x204)
#define RUCT_ABI_UB ((MPI_Datatype)0x205)

/* How much higher a predefined keyval is in Fortran than in C. */
#define RUCT_ABI_FORTRAN_KEYVAL_SHIFT 0

/* A hash of a handle, below RUCT_ABI_KEYS. No two predefined datatypes have the same one, nor do
 * two predefined ops. Any other handle may collide with them. */
#define RUCT_ABI_KEYS 256
#define RUCT_ABI_KEY(handle) ((uintptr_t)(handle) % RUCT_ABI_KEYS)

/* MPI_Init calls this before it hashes any handle, for an ABI whose handles are addresses. */
static inline void ruct_abi_choose_keys(void)
{
}

/* Whether a handle that the bindings rejected is a predefined datatype that we do not support. */
static inline bool ruct_abi_is_predefined_type(uintptr_t handle)
{
    return handle == (uintptr_t)RUCT_ABI_LB || handle == (uintptr_t)RUCT_ABI_UB;
}

static inline ruct_handle ruct_abi_narrow(uintptr_t value)
{
    return value <= UINT32_MAX ? (ruct_handle)value : 0;
}

/* The private part of a status: the size of the message, and whether it was cancelled. */

static inline size_t ruct_abi_status_bytes(const MPI_Status *status)
{
    return (uint32_t)status->MPI_internal[0] | (size_t)status->MPI_internal[1] << 32;
}

static inline void ruct_abi_status_set_bytes(MPI_Status *status, size_t bytes)
{
    status->MPI_internal[0] = (int)(uint32_t)bytes;
    status->MPI_internal[1] = (int)(bytes >> 32);
}

static inline int ruct_abi_status_cancelled(const MPI_Status *status)
{
    return status->MPI_internal[2] != 0;
}

static inline void ruct_abi_status_set_cancelled(MPI_Status *status, int cancelled)
{
    status->MPI_internal[2] = cancelled;
}
