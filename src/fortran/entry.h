/* Entry points: the C functions that Fortran programs call, and how they convert their arguments.
 *
 * One entry point serves mpif.h and both modules, under all the names that generate/names.cmake
 * gives it. Every argument comes by reference, an absent `ierror` is NULL, and the lengths of
 * strings follow the last argument. The entry point calls the C binding, which checks the arguments
 * and raises any error. Most are written by generate/entries.cmake.
 */
#pragma once

#include "mpi/fortran/sentinels.h"
#include "mpi/fortran/services.h"

#include <stdlib.h>

/* Begins the definition of the entry point of MPI's function `name`. The linker gives aliases only
 * the visibility of the original, which it then hides. */
#define RUCT_F_FUNCTION(result, name, parameters)                               \
    __attribute__((visibility("default"))) result ruct_entry_##name parameters; \
    result ruct_entry_##name parameters
#define RUCT_F_ENTRY(name, parameters) RUCT_F_FUNCTION(void, name, parameters)

/* The C function to call. Under MPICH, profiling tools count on seeing Fortran's calls in C. Under
 * Open MPI they wrap Fortran's names too, and would see each call twice. */
#ifdef RUCT_ABI_IS_MPICH
#define RUCT_F_CALL(name) name
#else
#define RUCT_F_CALL(name) P##name
#endif

#define RUCT_F2C(Kind, number) RUCT_ABI_FROM_INT(MPI_##Kind, number)
#define RUCT_C2F(Kind, handle) RUCT_ABI_TO_INT(MPI_##Kind, handle)

/* The count of a partitioned message, in mpif.h and the module mpi. MPICH's is an INTEGER. Intel
 * MPI's is the standard's, which is right in its first half. */
#ifdef RUCT_ABI_IS_MPICH
typedef MPI_Fint ruct_f77_count;
#else
typedef MPI_Count ruct_f77_count;
#endif

/* Compilers pass an int or a size_t. Either takes a whole register or stack slot. */
typedef int ruct_f_length;

static inline void ruct_f_return(MPI_Fint *ierror, int code)
{
    if (ierror != NULL) {
        *ierror = code;
    }
}

/* For a handle that is inout. One that stays as it is may be a constant in read-only memory. */
static inline void ruct_f_update(MPI_Fint *handle, MPI_Fint number)
{
    if (*handle != number) {
        *handle = number;
    }
}

/* NULL, or why the program's Fortran cannot work with this library. It shows by its common blocks
 * which ABI it was compiled for. */
const char *ruct_f_wrong_abi(void);

/* Ends the job if memory runs out, as a Fortran program does for any temporary of its own. */
void *ruct_f_allocate(size_t bytes);

/* A C string, to be freed, without the blanks at the end. Those at the start count only if
 * `is_name`. */
char *ruct_f_string_in(const char *text, ruct_f_length length, bool is_name);

/* Pads with blanks, or cuts short. */
void ruct_f_string_out(char *text, ruct_f_length length, const char *string);

/* Counts `count` indices from 1. The count may be MPI_UNDEFINED. */
void ruct_f_indices_out(MPI_Fint *indices, int count);

/* Room for C's form of an array of handles. */
typedef struct {
    int count;
    void *allocated;
    union {
        MPI_Request Request[64];
        MPI_Datatype Datatype[64];
    } local;
} ruct_f_handles;

/* `open` gives the array for C, filled in only if `read`. `close` frees it, after writing it back
 * to `numbers` unless that is NULL. */
MPI_Request *ruct_f_Request_open(ruct_f_handles *room, MPI_Fint *numbers, int count, bool read);
MPI_Datatype *ruct_f_Datatype_open(ruct_f_handles *room, MPI_Fint *numbers, int count, bool read);
void ruct_f_Request_close(ruct_f_handles *room, MPI_Fint *numbers);
void ruct_f_Datatype_close(ruct_f_handles *room, MPI_Fint *numbers);
