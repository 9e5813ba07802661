/* The ABIs that ructmpi serves, and the file names by which MPI libraries are known. */
#pragma once

#include <stdbool.h>

typedef enum {
    RUCT_ABI_NONE, /* No MPI library. */
    RUCT_ABI_STANDARD,
    RUCT_ABI_OPENMPI,
    RUCT_ABI_MPICH,
    RUCT_ABI_OTHER, /* An MPI library whose name shows none of ours. */
} ruct_abi;

typedef struct {
    const char *title;   /* Fits "compiled for ...". */
    const char *option;  /* For ructcc --abi=. */
    const char *library; /* Ours, in the prefix's lib. */
    const char *fortran_library;
} ruct_abi_names;

/* For the three that we serve. */
extern const ruct_abi_names ruct_abis[RUCT_ABI_OTHER];

typedef enum {
    RUCT_LIBRARY_OURS,
    RUCT_LIBRARY_C,
    RUCT_LIBRARY_CXX,
    RUCT_LIBRARY_FORTRAN,
} ruct_library_kind;

typedef struct {
    ruct_abi abi;
    ruct_library_kind kind;
} ruct_library;

/* Classifies a library by its file name alone; the file is not read. */
ruct_library ruct_abi_classify(const char *path);

/* Whether a file that imports `symbol` uses the C++ bindings in a way that no stub can
 * serve. These are variables, and what MPI::Init calls. */
bool ruct_abi_is_of_cxx(const char *symbol);
