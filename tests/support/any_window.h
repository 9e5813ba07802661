/* A window of any flavour over MPI_COMM_WORLD, which a test addresses in bytes. */
#pragma once

#include <mpi.h>

#include <stdlib.h>

/* All but the last work on any number of hosts. */
typedef enum {
    CREATED,
    DYNAMIC,
    ALLOCATED,
    SHARED,
} window_flavour;

typedef struct {
    MPI_Win win;
    window_flavour flavour;
    void *own;
    MPI_Aint *start; /* The displacement of each rank's first byte. */
} any_window;

/* `memory` is used unless the library allocates. */
static inline any_window window_open(window_flavour flavour, void *memory, MPI_Aint bytes)
{
    int size;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    any_window w = {MPI_WIN_NULL, flavour, memory, calloc((size_t)size, sizeof(MPI_Aint))};
    MPI_Aint start = 0;
    if (flavour == CREATED) {
        MPI_Win_create(memory, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &w.win);
    } else if (flavour == DYNAMIC) {
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &w.win);
        MPI_Win_attach(w.win, memory, bytes);
        MPI_Get_address(memory, &start);
    } else if (flavour == ALLOCATED) {
        MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &w.own, &w.win);
    } else {
        MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &w.own, &w.win);
    }
    MPI_Allgather(&start, 1, MPI_AINT, w.start, 1, MPI_AINT, MPI_COMM_WORLD);
    return w;
}

static inline int window_close(any_window *w)
{
    free(w->start);
    return MPI_Win_free(&w->win);
}

/* The number of flavours that MPI_COMM_WORLD can have. */
static inline window_flavour window_flavours(void)
{
    MPI_Comm host;
    int relation;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_compare(host, MPI_COMM_WORLD, &relation);
    MPI_Comm_free(&host);
    return relation == MPI_CONGRUENT ? SHARED + 1 : SHARED;
}
