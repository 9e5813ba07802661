/* What the Fortran library (src/fortran) needs of the C library beyond MPI's own functions.
 *
 * These names are exported, but only for that library, which is always installed with this one.
 * They take handles in Fortran's form and take the lock themselves. Where a handle is not valid
 * they do nothing, since the MPI call that they go with raises the error under its own name.
 */
#pragma once

#include RUCT_ABI_HEADER

#include "core/request.h"

#include <stdatomic.h>

#pragma GCC visibility push(default)

/* A callback of mpi_f08 takes each buffer as a TYPE(C_PTR), VALUE, which Intel's compilers pass by
 * reference nonetheless. This is set once one of their descriptors has been seen, as it has by the
 * time that a call with a buffer runs a callback. Accesses are relaxed: the lock orders them. */
extern atomic_bool ruct_fortran_is_intels;

/* What to pass such a callback for *buffer. */
static inline void *ruct_fortran_f08_buffer(void **buffer)
{
    bool by_reference = atomic_load_explicit(&ruct_fortran_is_intels, memory_order_relaxed);
    return by_reference ? (void *)buffer : *buffer;
}

/* These say that the callbacks of an object that has just been made are Fortran procedures. Those
 * of MPI-1's keyvals take plain integers, the others integers as wide as an address. */
void ruct_fortran_adopt_op(MPI_Fint op, bool is_f08);
void ruct_fortran_adopt_errhandler(MPI_Fint errhandler);
void ruct_fortran_adopt_keyval(int key, bool plain_integers);

/* Says that the value that has just been set is an integer. `kind` is COMM, WIN or TYPE. */
void ruct_fortran_adopt_attribute(ruct_kind kind, MPI_Fint owner, int key);

/* C's number for a key of Fortran's. */
int ruct_fortran_key(int key);

/* Fortran's value of an attribute whose value in C is `value`. `key` is C's. */
MPI_Aint ruct_fortran_attribute(ruct_kind kind, MPI_Fint owner, int key, const void *value);

/* The lengths that functions.txt calls @remote_size, @indegree and @outdegree, or else 0. */
int ruct_fortran_remote_size(MPI_Fint comm);
int ruct_fortran_indegree(MPI_Fint comm);
int ruct_fortran_outdegree(MPI_Fint comm);

/* Managed memory counts too: a kernel may still be at work on it. */
bool ruct_fortran_is_on_device(const void *address);

/* The request takes `staging` over. */
void ruct_fortran_stage(MPI_Fint request, ruct_request_staging *staging);

/* Raises an error of `function` on the communicator, window, file or session, and gives its code.
 */
int ruct_fortran_raise(const char *function, ruct_kind kind, MPI_Fint object, ruct_error error,
                       const char *cause);

/* ruct_mpi_unsupported. */
int ruct_fortran_unsupported(const char *function, MPI_Comm comm, const void *caller);

/* Ends the job, whatever the error handler. */
_Noreturn void ruct_fortran_abort(const char *reason);

#pragma GCC visibility pop
