/* ructmpi: the MPI 5.0 standard ABI for C and C++, plus MPI_Fint and the f2c and c2f conversions.
 *
 * Every function of the standard is declared. `ructinfo` lists those that work; any other warns
 * when a program is linked, and raises MPI_ERR_UNSUPPORTED_OPERATION when it is called.
 */
#ifndef RUCTMPI_MPI_H
#define RUCTMPI_MPI_H

#include <stddef.h>
#include <stdint.h>

#define MPI_VERSION 5
#define MPI_SUBVERSION 0
#define MPI_ABI_VERSION 1
#define MPI_ABI_SUBVERSION 0

#define RUCTMPI_VERSION_MAJOR 0
#define RUCTMPI_VERSION_MINOR 1
#define RUCTMPI_VERSION_PATCH 0
#define RUCTMPI_VERSION "0.1.0"

#ifdef __cplusplus
extern "C" {
#endif

#include "ructmpi/types.h"

#include "ructmpi/callbacks.h"
#include "ructmpi/constants.h"
#include "ructmpi/functions.h"
#include "ructmpi/handles.h"

#ifdef __cplusplus
}
#endif

#endif
