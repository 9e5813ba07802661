/* Every function of the standard, in terms of whatever MPI types are in scope.
 * A part of <mpi.h>; include that.
 */

/* A function is exported even from code that hides its symbols, as a profiling tool may. */
#ifdef __GNUC__
#define RUCTMPI_PUBLIC __attribute__((__visibility__("default")))
#else
#define RUCTMPI_PUBLIC
#endif

/* Declares MPI_Name, and PMPI_Name, by which a tool that replaces the first reaches the library.
 * The library's build has a definition of its own, with which it checks these declarations. */
#ifndef RUCTMPI_FUNCTION
#define RUCTMPI_FUNCTION(result, name, parameters) \
    RUCTMPI_PUBLIC result name parameters;         \
    RUCTMPI_PUBLIC result P##name parameters
#endif

#include "collectives.h"
#include "communicators.h"
#include "datatypes.h"
#include "environment.h"
#include "files.h"
#include "one_sided.h"
#include "point_to_point.h"
#include "tools.h"
#include "ulfm.h"

#undef RUCTMPI_FUNCTION
