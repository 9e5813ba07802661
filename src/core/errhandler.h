/* Error handlers. The core only keeps them; src/mpi calls them. */
#pragma once

#include "core/handle.h"

typedef struct {
    void (*function)(void); /* Of the ABI's type; NULL in the predefined ones. */
    /* The program's handles and the communicators both count, and the handle lasts as long as the
     * object, because MPI_Comm_get_errhandler hands it out again. */
    size_t references;
    size_t handed_out; /* Those of the references that are the program's. */
    ruct_handle handle;
} ruct_errhandler;

extern ruct_errhandler ruct_errors_are_fatal;
extern ruct_errhandler ruct_errors_abort;
extern ruct_errhandler ruct_errors_return;

/* The one that the launch asked for, which also serves before MPI_Init and after MPI_Finalize. */
ruct_errhandler *ruct_errhandler_initial(void);

RUCT_MUST_USE ruct_error ruct_errhandler_create(void (*function)(void), ruct_errhandler **handler);

/* Gives `handler` back. */
ruct_errhandler *ruct_errhandler_retain(ruct_errhandler *handler);
void ruct_errhandler_release(ruct_errhandler *handler);

/* The same for the program's references, of which it cannot free more than it has. */
void ruct_errhandler_hand_out(ruct_errhandler *handler);
RUCT_MUST_USE ruct_error ruct_errhandler_take_back(ruct_errhandler *handler);
