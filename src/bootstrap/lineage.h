/* Tells a rank's children, which inherit the launcher's variables, from the ranks themselves.
 *
 * A rank holds an abstract socket whose name is made of its process id and those variables. That
 * reaches a child whose environment was copied before MPI_Init, as Python's is, and it ends with
 * the rank. Under a nested launcher the variables differ, and so does the name.
 */
#pragma once

#include <stdbool.h>

/* Marks this process as a rank, until it exits. */
void ruct_lineage_mark(void);

/* True if a rank with the same variables is an ancestor, or leads this process group. */
bool ruct_lineage_has_rank(void);
