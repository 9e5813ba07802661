/* MPI_IN_PLACE and its kin. In Fortran each is a variable, which is known by its address.
 *
 * A program defines the common blocks itself, or holds a copy of a module's variable. So the
 * symbols stay interposable, and ours serve only where the program has none. They lie in the C
 * library: a C program that loads Fortran plugins has that in its global scope, so all share them.
 */
#pragma once

#include RUCT_ABI_HEADER

#include <stdbool.h>

/* RUCT_F_SENTINELS has X(our name, symbol, bytes). RUCT_F_IS_... test an address. */
/* clang-format off */
#if defined(RUCT_ABI_IS_MPICH)

#define RUCT_F_GFORTRAN(name) "__mpi_f08_link_constants_MOD_mpi_" name
#define RUCT_F_INTEL(name) "mpi_f08_link_constants_mp_mpi_" name "_"
#define RUCT_F_SENTINELS(X)                                          \
    X(block1, "mpipriv1_", 28)                                       \
    X(block2, "mpipriv2_", 24)                                       \
    X(argv_block, "mpiprivc_", 2)                                    \
    X(unweighted, "mpifcmb5_", 4)                                    \
    X(weights_empty, "mpifcmb9_", 4)                                 \
    X(automatic, "mpifcmba_", 4)                                     \
    X(f08_bottom, "MPIR_F08_MPI_BOTTOM", 4)                          \
    X(f08_in_place, "MPIR_F08_MPI_IN_PLACE", 4)                      \
    X(f08_status_ignore, "MPIR_F08_MPI_STATUS_IGNORE_OBJ", 20)       \
    X(f08_statuses_ignore, "MPIR_F08_MPI_STATUSES_IGNORE_OBJ", 20)   \
    X(f08_automatic, RUCT_F_GFORTRAN("buffer_automatic"), 4)         \
    X(f08_unweighted, RUCT_F_GFORTRAN("unweighted"), 4)              \
    X(f08_weights_empty, RUCT_F_GFORTRAN("weights_empty"), 4)        \
    X(f08_errcodes_ignore, RUCT_F_GFORTRAN("errcodes_ignore"), 4)    \
    X(f08_argv_null, RUCT_F_GFORTRAN("argv_null"), 1)                \
    X(f08_argvs_null, RUCT_F_GFORTRAN("argvs_null"), 1)              \
    X(intel_unweighted, RUCT_F_INTEL("unweighted"), 4)               \
    X(intel_weights_empty, RUCT_F_INTEL("weights_empty"), 4)         \
    X(intel_errcodes_ignore, RUCT_F_INTEL("errcodes_ignore"), 4)     \
    X(intel_argv_null, RUCT_F_INTEL("argv_null"), 1)                 \
    X(intel_argvs_null, RUCT_F_INTEL("argvs_null"), 1)

/* The first block holds MPI_BOTTOM, MPI_IN_PLACE and MPI_STATUS_IGNORE. */
#define ruct_f_status_ignore (ruct_f_block1 + 8)
#define ruct_f_statuses_ignore ruct_f_block2
#define RUCT_F_IS_BOTTOM(p) ((p) == ruct_f_block1 || (p) == ruct_f_f08_bottom)
#define RUCT_F_IS_IN_PLACE(p) ((p) == ruct_f_block1 + 4 || (p) == ruct_f_f08_in_place)
#define RUCT_F_IS_AUTOMATIC(p) ((p) == ruct_f_automatic || (p) == ruct_f_f08_automatic)
#define RUCT_F_IS_IGNORE(p)                                          \
    ((p) == ruct_f_status_ignore || (p) == ruct_f_statuses_ignore || \
     (p) == ruct_f_f08_status_ignore || (p) == ruct_f_f08_statuses_ignore)
#define RUCT_F_IS_WEIGHTS(p, which) \
    ((p) == ruct_f_##which || (p) == ruct_f_f08_##which || (p) == ruct_f_intel_##which)

#else

#ifdef RUCT_ABI_IS_OPENMPI
#define RUCT_F_BLOCK(name) "mpi_fortran_" name "_"
#else
#define RUCT_F_BLOCK(name) "ruct_mpi_" name "_"
#endif
#define RUCT_F_SENTINELS(X)                                                 \
    X(bottom, RUCT_F_BLOCK("bottom"), 4)                                    \
    X(in_place, RUCT_F_BLOCK("in_place"), 4)                                \
    X(automatic, RUCT_F_BLOCK("buffer_automatic"), 4)                       \
    X(status_ignore, RUCT_F_BLOCK("status_ignore"), sizeof(MPI_Status))     \
    X(statuses_ignore, RUCT_F_BLOCK("statuses_ignore"), sizeof(MPI_Status)) \
    X(unweighted, RUCT_F_BLOCK("unweighted"), 4)                            \
    X(weights_empty, RUCT_F_BLOCK("weights_empty"), 4)                      \
    X(errcodes_ignore, RUCT_F_BLOCK("errcodes_ignore"), 4)                  \
    X(argv_null, RUCT_F_BLOCK("argv_null"), 1)                              \
    X(argvs_null, RUCT_F_BLOCK("argvs_null"), 1)

#define ruct_f_f08_status_ignore ruct_f_status_ignore
#define ruct_f_f08_statuses_ignore ruct_f_statuses_ignore
#define RUCT_F_IS_BOTTOM(p) ((p) == ruct_f_bottom)
#define RUCT_F_IS_IN_PLACE(p) ((p) == ruct_f_in_place)
#define RUCT_F_IS_AUTOMATIC(p) ((p) == ruct_f_automatic)
#define RUCT_F_IS_IGNORE(p) ((p) == ruct_f_status_ignore || (p) == ruct_f_statuses_ignore)
#define RUCT_F_IS_WEIGHTS(p, which) ((p) == ruct_f_##which)

#endif

#define RUCT_F_DECLARE_SENTINEL(name, symbol, bytes) \
    __attribute__((visibility("default"))) extern char ruct_f_##name[bytes] __asm__(symbol);
RUCT_F_SENTINELS(RUCT_F_DECLARE_SENTINEL)
/* clang-format on */

/* These give C's form of an argument that may be a sentinel. */

static inline void *ruct_f_buffer(void *buffer)
{
    return RUCT_F_IS_IN_PLACE(buffer) ? MPI_IN_PLACE
           : RUCT_F_IS_BOTTOM(buffer) ? MPI_BOTTOM
                                      : buffer;
}

static inline void *ruct_f_memory(void *memory)
{
    return RUCT_F_IS_AUTOMATIC(memory) ? MPI_BUFFER_AUTOMATIC : ruct_f_buffer(memory);
}

/* In every ABI, both of Fortran's statuses are laid out as C's is. */
static inline MPI_Status *ruct_f_status(void *status)
{
    return RUCT_F_IS_IGNORE(status) ? MPI_STATUS_IGNORE : status;
}

static inline int *ruct_f_weights(void *weights)
{
    return RUCT_F_IS_WEIGHTS(weights, unweighted)      ? MPI_UNWEIGHTED
           : RUCT_F_IS_WEIGHTS(weights, weights_empty) ? MPI_WEIGHTS_EMPTY
                                                       : weights;
}
