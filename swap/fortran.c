/* Stands in for the Fortran libraries of Open MPI and MPICH, which work only on top of their own C
 * library. Many C programs load one, through PETSc for example, and never call it.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* Every Fortran name is an alias of this; CMakeLists.txt lists them. */
__attribute__((used)) _Noreturn void ruct_refuse_fortran(void);

void ruct_refuse_fortran(void)
{
    fprintf(stderr,
            "ructmpi: %s called MPI from Fortran, and ructmpi has no Fortran bindings; start it "
            "with its own MPI's launcher\n",
            program_invocation_name);
    fflush(NULL);
    _Exit(EXIT_FAILURE);
}
