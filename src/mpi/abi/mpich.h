/* The ABI of MPICH, Intel MPI and MVAPICH. standard.h explains what each ABI's header provides. */
#pragma once

#include "base/abi.h"
#include "core/handle.h"

#define RUCT_ABI RUCT_ABI_MPICH
#define RUCT_ABI_IS_MPICH /* The same, for the preprocessor. */
#define MPI_VERSION 5
#define MPI_SUBVERSION 0

typedef int MPI_Comm, MPI_Group, MPI_Datatype, MPI_Op, MPI_Request, MPI_Message, MPI_Info,
    MPI_Errhandler, MPI_Win, MPI_Session;
typedef struct ADIOI_FileD *MPI_File;

typedef struct {
    uint32_t bytes_low;
    uint32_t bytes_high_and_cancelled; /* The flag is the lowest bit. */
    int MPI_SOURCE;
    int MPI_TAG;
    int MPI_ERROR;
} MPI_Status;

#include "mpi/abi/foreign.h"
#include "mpi/abi/mpich/constants.h"

#define MPIX_C_FLOAT16 0x4c000246
#define MPIX_BFLOAT16 0x4c00024c
#define RUCT_ABI_OTHER_BFLOAT16 0x4c000247 /* Intel MPI's handle for it. */
#define MPI_FILE_NULL ((MPI_File)0)
#define MPI_IN_PLACE ((void *)-1)
#define MPI_BUFFER_AUTOMATIC ((void *)-2)
#define MPI_STATUS_IGNORE ((MPI_Status *)1)
#define MPI_STATUSES_IGNORE ((MPI_Status *)1)
RUCT_ABI_EXPORT extern int *const MPI_UNWEIGHTED, *const MPI_WEIGHTS_EMPTY;

RUCT_ABI_EXPORT MPI_Comm_copy_attr_function MPIR_Dup_fn;
#define MPI_COMM_DUP_FN MPIR_Dup_fn
#define MPI_COMM_NULL_COPY_FN ((MPI_Comm_copy_attr_function *)0)
#define MPI_COMM_NULL_DELETE_FN ((MPI_Comm_delete_attr_function *)0)

/* The only predefined handles with the top bit set are the five pair types from this number up.
 * The core has no handle that small, so none of its handles turns into a predefined one. */
#define RUCT_ABI_BASE UINT32_C(0x8c000000)
#define RUCT_ABI_UNWRAP(handle) ((uint32_t)(uintptr_t)(handle) ^ RUCT_ABI_BASE)
/* A file's handle is a pointer. It is widened as an int, so that it survives MPI_File_c2f. */
#define RUCT_ABI_WRAP(type, handle) RUCT_ABI_FROM_INT(type, (int)(RUCT_ABI_BASE ^ (handle)))

#define RUCT_ABI_TO_INT(type, handle) ((int)(intptr_t)(handle))
#define RUCT_ABI_FROM_INT(type, number) ((type)(intptr_t)(number))
#define RUCT_ABI_FORTRAN_KEYVAL_SHIFT 1

#define RUCT_ABI_KEYS 256
#define RUCT_ABI_KEY(handle) (((uint32_t)(handle) ^ (uint32_t)(handle) >> 24) % RUCT_ABI_KEYS)

static inline void ruct_abi_choose_keys(void)
{
}

#define RUCT_ABI_LB 0x4c000010
#define RUCT_ABI_UB 0x4c000011

static inline bool ruct_abi_is_predefined_type(uintptr_t handle)
{
    return (uint32_t)handle >> 16 == 0x4c00;
}

static inline size_t ruct_abi_status_bytes(const MPI_Status *status)
{
    return status->bytes_low | (size_t)(status->bytes_high_and_cancelled >> 1) << 32;
}

static inline int ruct_abi_status_cancelled(const MPI_Status *status)
{
    return (int)(status->bytes_high_and_cancelled & 1);
}

static inline void ruct_abi_status_set_bytes(MPI_Status *status, size_t bytes)
{
    status->bytes_low = (uint32_t)bytes;
    status->bytes_high_and_cancelled =
        (uint32_t)(bytes >> 32 << 1) | (status->bytes_high_and_cancelled & 1);
}

static inline void ruct_abi_status_set_cancelled(MPI_Status *status, int cancelled)
{
    status->bytes_high_and_cancelled = (status->bytes_high_and_cancelled & ~1U) | (cancelled != 0);
}
