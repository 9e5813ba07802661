/* For programs that call a collective in each of its six forms. */
#pragma once

#include "compat.h"

enum {
    BLOCKING,
    NONBLOCKING,
    PERSISTENT,
    WIDE, /* Added to one of those, for its large-count form. */
    FORMS = 2 * WIDE
};

/* INIT(Bcast) is MPI_Bcast_init, which Open MPI 4 has as an extension. */
#if MPI_VERSION >= 4
#define INIT(name) MPI_##name##_init
#define LARGE_INIT(name) MPI_##name##_init_c
#else
#include <mpi-ext.h>
#define INIT(name) MPIX_##name##_init
#define LARGE_INIT(name) MPIX_##name##_init
#endif

/* Runs one of three functions to its end. The further arguments are those of the blocking one. */
#define RUN_IN_FORM(form, blocking, nonblocking, persistent, ...)   \
    do {                                                            \
        MPI_Request started;                                        \
        if ((form) == BLOCKING) {                                   \
            MUST(blocking(__VA_ARGS__));                            \
        } else if ((form) == NONBLOCKING) {                         \
            MUST(nonblocking(__VA_ARGS__, &started));               \
            MUST(MPI_Wait(&started, MPI_STATUS_IGNORE));            \
        } else {                                                    \
            MUST(persistent(__VA_ARGS__, MPI_INFO_NULL, &started)); \
            run_once_and_free(&started);                            \
        }                                                           \
    } while (0)

static inline void run_once_and_free(MPI_Request *request)
{
    MUST(MPI_Start(request));
    MUST(MPI_Wait(request, MPI_STATUS_IGNORE));
    MUST(MPI_Request_free(request));
}
