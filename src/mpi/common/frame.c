/* The slow halves of entering and leaving the frame in binding.h. */
#include "diag/profile.h"
#include "mpi/common/binding.h"

_Atomic ruct_mpi_state ruct_mpi_current_state;
atomic_bool ruct_mpi_frame_is_plain;

void ruct_mpi_set_state(ruct_mpi_state state)
{
    static bool leaves_slowly;
    if (ruct_profiling() && !leaves_slowly) {
        leaves_slowly = true;
        ruct_stall_waiters++;
    }
    ruct_mpi_current_state = state;
    ruct_mpi_frame_is_plain = state == RUCT_MPI_INITIALIZED && !ruct_profiling();
}

bool ruct_mpi_enter_slowly(const char *function)
{
    if (atomic_load_explicit(&ruct_mpi_current_state, memory_order_relaxed) !=
        RUCT_MPI_INITIALIZED) {
        return ruct_forked_may_call(function);
    }
    if (ruct_profile_is_on) {
        ruct_profile_enter(function);
    }
    return true;
}

void ruct_mpi_end_slowly(const char *function)
{
    if (ruct_profile_is_on) {
        ruct_profile_leave(function);
    }
    /* One of them may be the profile's. */
    if (ruct_stall_waiters > (unsigned)ruct_profile_is_on) {
        ruct_stall_end_wait();
    }
}
