/* Windows and their ranks as the arguments of bindings. */
#pragma once

#include "core/attribute.h"
#include "core/p2p.h"
#include "mpi/common/objects.h"
#include "mpi/rma/hints.h"
#include "rma/win.h"

/* Every window that a program sees is allocated as one of these. */
typedef struct {
    ruct_win win;
    /* The predefined attributes, which a program reads through pointers. */
    MPI_Aint size;
    int disp_unit;
    int flavor;
    ruct_win_hints hints;
} ruct_mpi_win;

RUCT_MUST_USE static inline ruct_error ruct_check_win(MPI_Win handle, ruct_win **win)
{
    ruct_object *object;
    ruct_error error = ruct_check_win_object(handle, &object);
    *win = (ruct_win *)object;
    if (ruct_profiling() && error == RUCT_OK) {
        ruct_profile_note_object((*win)->comm->team.journal);
    }
    return error;
}

/* Tells the profile, if there is one, of a call's target: a rank of the window, or none. */
RUCT_INLINE void ruct_profile_target(const ruct_win *win, int rank, size_t bytes)
{
    if (ruct_profiling() && rank >= 0) {
        ruct_p2p_note(true, win->comm, rank, RUCT_ANY, bytes);
    }
}

/* Turns MPI_PROC_NULL into RUCT_PROC_NULL. */
RUCT_MUST_USE RUCT_INLINE ruct_error ruct_check_win_rank(const char *name, const ruct_win *win,
                                                         int *rank)
{
    if (RUCT_LIKELY(*rank >= 0 && *rank < win->size)) {
        ruct_profile_target(win, *rank, 0);
        return RUCT_OK;
    }
    if (*rank != MPI_PROC_NULL) {
        return ruct_fail(RUCT_ERR_RANK, "%s is %d, but the window has ranks 0 to %d", name, *rank,
                         win->size - 1);
    }
    *rank = RUCT_PROC_NULL;
    return RUCT_OK;
}

static inline ruct_attribute_owner ruct_win_as_owner(ruct_win *win)
{
    return (ruct_attribute_owner){&win->object.attributes,
                                  (uintptr_t)RUCT_ABI_WRAP(MPI_Win, win->object.handle)};
}
