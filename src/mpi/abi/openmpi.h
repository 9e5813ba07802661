/* The ABI of Open MPI 4 and 5. standard.h explains what each ABI's header provides. */
#pragma once

#include "base/abi.h"
#include "core/handle.h"

#define RUCT_ABI RUCT_ABI_OPENMPI
#define RUCT_ABI_IS_OPENMPI /* The same, for the preprocessor. */
#define MPI_VERSION 3
#define MPI_SUBVERSION 1

typedef struct ompi_communicator_t *MPI_Comm;
typedef struct ompi_group_t *MPI_Group;
typedef struct ompi_datatype_t *MPI_Datatype;
typedef struct ompi_op_t *MPI_Op;
typedef struct ompi_request_t *MPI_Request;
typedef struct ompi_message_t *MPI_Message;
typedef struct ompi_info_t *MPI_Info;
typedef struct ompi_errhandler_t *MPI_Errhandler;
typedef struct ompi_win_t *MPI_Win;
typedef struct ompi_file_t *MPI_File;
typedef struct ompi_instance_t *MPI_Session;

/* Fortran's status, an array of integers, is used in place. */
typedef struct __attribute__((packed, aligned(4))) {
    int MPI_SOURCE;
    int MPI_TAG;
    int MPI_ERROR;
    int cancelled;
    size_t bytes;
} MPI_Status;

#include "mpi/abi/foreign.h"
#include "mpi/abi/openmpi/constants.h"
#include "mpi/abi/openmpi/handles.h"

#define MPI_IN_PLACE ((void *)1)
#define MPI_STATUS_IGNORE ((MPI_Status *)0)
#define MPI_STATUSES_IGNORE ((MPI_Status *)0)
#define MPI_UNWEIGHTED ((int *)2)
#define MPI_WEIGHTS_EMPTY ((int *)3)

/* These are real functions, so one that the bindings do not know by its address works too. */
RUCT_ABI_EXPORT MPI_Comm_copy_attr_function OMPI_C_MPI_COMM_DUP_FN, OMPI_C_MPI_COMM_NULL_COPY_FN;
RUCT_ABI_EXPORT MPI_Comm_delete_attr_function OMPI_C_MPI_COMM_NULL_DELETE_FN;
#define MPI_COMM_DUP_FN OMPI_C_MPI_COMM_DUP_FN
#define MPI_COMM_NULL_COPY_FN OMPI_C_MPI_COMM_NULL_COPY_FN
#define MPI_COMM_NULL_DELETE_FN OMPI_C_MPI_COMM_NULL_DELETE_FN

/* The core's handles lie above every address: an executable's objects can be as low as they are. */
#define RUCT_ABI_BASE ((uintptr_t)1 << 52)
#define RUCT_ABI_UNWRAP(handle) ruct_abi_narrow((uintptr_t)(handle) ^ RUCT_ABI_BASE)
#define RUCT_ABI_WRAP(type, handle) ((type)(RUCT_ABI_BASE | (handle)))

#define RUCT_ABI_TO_INT(type, handle) ruct_abi_to_int(RUCT_ABI_ROW_##type, (handle))
#define RUCT_ABI_FROM_INT(type, number) ((type)ruct_abi_from_int(RUCT_ABI_ROW_##type, (number)))
#define RUCT_ABI_FORTRAN_KEYVAL_SHIFT 0

/* The predefined handles by their numbers, with a row for each type. The Fortran library reads it
 * too, several times in a call. */
enum {
    RUCT_ABI_ROW_MPI_Comm,
    RUCT_ABI_ROW_MPI_Group,
    RUCT_ABI_ROW_MPI_Datatype,
    RUCT_ABI_ROW_MPI_Op,
    RUCT_ABI_ROW_MPI_Request,
    RUCT_ABI_ROW_MPI_Message,
    RUCT_ABI_ROW_MPI_Info,
    RUCT_ABI_ROW_MPI_Errhandler,
    RUCT_ABI_ROW_MPI_Win,
    RUCT_ABI_ROW_MPI_File,
    RUCT_ABI_ROW_MPI_Session,
    RUCT_ABI_ROWS,
    RUCT_ABI_NUMBERS = 104,
};
RUCT_ABI_EXPORT extern void *const ruct_fortran_handles[RUCT_ABI_ROWS][RUCT_ABI_NUMBERS];

/* A perfect hash of the addresses, whose factor ruct_abi_choose_keys finds. */
#define RUCT_ABI_KEY_BITS 11
#define RUCT_ABI_KEYS (1 << RUCT_ABI_KEY_BITS)
#define RUCT_ABI_KEY(handle) ((uintptr_t)(handle)*ruct_abi_key_factor >> (64 - RUCT_ABI_KEY_BITS))
extern uint64_t ruct_abi_key_factor;
void ruct_abi_choose_keys(void);

RUCT_ABI_EXPORT extern char ompi_mpi_lb[], ompi_mpi_ub[];
#define RUCT_ABI_LB ((MPI_Datatype)ompi_mpi_lb)
#define RUCT_ABI_UB ((MPI_Datatype)ompi_mpi_ub)

bool ruct_abi_is_predefined_type(uintptr_t handle);

static inline ruct_handle ruct_abi_narrow(uintptr_t value)
{
    return value <= UINT32_MAX ? (ruct_handle)value : 0;
}

/* A number that stands for nothing gives a handle that stands for nothing. */
static inline void *ruct_abi_from_int(int row, int number)
{
    return (unsigned)number < RUCT_ABI_NUMBERS ? ruct_fortran_handles[row][number]
                                               : RUCT_ABI_WRAP(void *, (ruct_handle)number);
}

/* The predefined handle that is most often given back is the null one, which is mostly 0. */
static inline int ruct_abi_to_int(int row, const void *handle)
{
    if (RUCT_ABI_UNWRAP(handle) != 0) {
        return (int)RUCT_ABI_UNWRAP(handle);
    }
    for (int number = 0; handle != NULL && number < RUCT_ABI_NUMBERS; number++) {
        if (ruct_fortran_handles[row][number] == handle) {
            return number;
        }
    }
    return -1;
}

static inline size_t ruct_abi_status_bytes(const MPI_Status *status)
{
    return status->bytes;
}

static inline void ruct_abi_status_set_bytes(MPI_Status *status, size_t bytes)
{
    status->bytes = bytes;
}

static inline int ruct_abi_status_cancelled(const MPI_Status *status)
{
    return status->cancelled != 0;
}

static inline void ruct_abi_status_set_cancelled(MPI_Status *status, int cancelled)
{
    status->cancelled = cancelled;
}
