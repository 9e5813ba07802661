/* Starts ranks: their streams, variables, folder and CPUs, and then their program.
 *
 * A child does this work between fork and exec, so the caller must not have started a thread.
 */
#pragma once

#include "launcher/cli/options.h"
#include "launcher/resources/placement.h"

#include <signal.h>
#include <sys/resource.h>

/* What ructrun was started with, and the processes that it starts get back. */
typedef struct {
    sigset_t signal_mask;
    struct rlimit open_files;
} ruct_inherited_state;

/* Each rank or host costs a few descriptors, so this then takes all that the hard limit allows. */
void ruct_inherited_state_save(const sigset_t *signal_mask, ruct_inherited_state *inherited);
void ruct_inherited_state_restore(const ruct_inherited_state *inherited);

typedef struct {
    /* Borrowed from the caller. */
    const ruct_options *options;
    const ruct_placement *placement;
    const char *tracker;
    const char *token;
    ruct_inherited_state inherited;
    int input; /* Rank 0's stdin. */

    /* By place, and shared with the children: why one could not reach its program. */
    char (*start_errors)[RUCT_ERROR_MESSAGE_MAX];
} ruct_spawner;

/* The caller has set every field but the last. */
RUCT_MUST_USE ruct_error ruct_spawner_open(ruct_spawner *spawner);
void ruct_spawner_close(ruct_spawner *spawner);

/* The rank is killed if the calling thread ends. `streams` are its stdout and stderr. */
RUCT_MUST_USE ruct_error ruct_spawner_start(const ruct_spawner *spawner, int local_rank,
                                            const int streams[2], pid_t *pid);

/* For a rank that has exited: why its program never started, or NULL if it did. */
const char *ruct_spawner_start_error(const ruct_spawner *spawner, int local_rank);

/* For --exec: this process becomes the program. Returns only on failure, with the exit status. */
int ruct_spawn_in_place(const ruct_options *options);
