/* What the Fortran library (src/fortran) needs of the C library beyond MPI's own functions.
 *
 * These names are exported, but only for that library, which is always installed with this one.
 * They take handles in Fortran's form and take the lock themselves. Where a handle is not valid
 * they do nothing, since the MPI call that they go with raises the error under its own name.
 */
#pragma once

#include RUCT_ABI_HEADER

#include "core/request.h"

#pragma GCC visibility push(default)

/* These say that the callbacks of an object that has just been made are Fortran procedures. Those
 * of MPI-1's keyvals take plain integers, the others integers as wide as an address. */
void ruct_fortran_adopt_op(MPI_Fint op, bool large_count);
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
