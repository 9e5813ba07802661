/* What the headers of Open MPI's and MPICH's ABIs share. They include it once they have defined
 * their handles and MPI_Status. */
#pragma once

typedef intptr_t MPI_Aint;
typedef int64_t MPI_Offset;
typedef int64_t MPI_Count;
typedef int MPI_Fint;

/* The standard's way to say that this is not the standard ABI; mpi4py relies on it. */
#define MPI_ABI_VERSION (-1)
#define MPI_ABI_SUBVERSION (-1)

#define MPI_BOTTOM ((void *)0)
#define MPI_CONVERSION_FN_NULL ((MPI_Datarep_conversion_function *)0)
#define MPI_CONVERSION_FN_NULL_C ((MPI_Datarep_conversion_function_c *)0)

/* The prototypes are the same in every ABI. This header has taken the place of mpi.h, which
 * mpi-ext.h would include, and each ABI has its own handles for the extension types. */
#define RUCTMPI_MPI_H
#pragma GCC visibility push(default)
#include <ructmpi/callbacks.h>

#include <mpi-ext.h>
#include <ructmpi/functions.h>
#pragma GCC visibility pop
#undef MPIX_C_FLOAT16
#undef MPIX_BFLOAT16

#define RUCT_ABI_EXPORT __attribute__((visibility("default")))

/* Defines an extension that a binary may import, and that fails by name when it is called. */
#define RUCT_ABI_UNSUPPORTED(name)                           \
    RUCT_ABI_EXPORT int P##name(void);                       \
    int P##name(void)                                        \
    {                                                        \
        return RUCT_RAISE_UNSUPPORTED(#name, MPI_COMM_SELF); \
    }                                                        \
    RUCT_ABI_EXPORT int name(void) __attribute__((alias("P" #name)));
