/* CUDA reads CUDA_VISIBLE_DEVICES once, in cuInit. UCX's CUDA module calls that during MPI_Init, so
 * a program that sets the variable afterwards, from its rank, silently gets other GPUs than it does
 * on one host. The module cannot be loaded later, so this notices the change and tells the user.
 */
#pragma once

/* Call these before and after whatever may initialise CUDA behind the program's back. */
void ruct_gpu_visibility_before_start(void);
void ruct_gpu_visibility_after_start(int rank);

/* Warns, at most once, if the variable has changed since. Any thread may call it. */
void ruct_gpu_visibility_check(void);
