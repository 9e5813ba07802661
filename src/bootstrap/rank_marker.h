/* Distinguishes a rank from its child processes, which inherit the launcher's variables.
 *
 * A rank binds an abstract socket, the marker, whose name is made of its process id and a hash of
 * those variables. A child looks for the markers of its ancestors. Unlike a variable set in
 * MPI_Init, this works for a child whose environment was copied earlier, as Python's is, and the
 * marker goes when the rank exits. Under a nested launcher the variables differ, and so does the
 * name.
 */
#pragma once

#include <stdbool.h>

/* Which variables make the name. They are apart because programs change PyTorch's as they run. */
typedef enum {
    RUCT_MARKER_MPI,
    RUCT_MARKER_TORCH,
} ruct_marker_kind;

/* Marks this process as a rank, until it exits. */
void ruct_rank_marker_set(ruct_marker_kind kind);

/* True if a rank with the same variables is an ancestor, or leads this process group. */
bool ruct_rank_marker_is_inherited(ruct_marker_kind kind);
