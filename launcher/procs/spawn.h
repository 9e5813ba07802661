/* Forks a rank, sets up its streams, environment, working folder and CPU binding, and executes its
 * program.
 *
 * The child does this work between fork and exec, and it is not async-signal-safe. So the caller
 * must not have started a thread.
 */
#pragma once

#include "launcher/cli/options.h"
#include "launcher/resources/placement.h"

#include <signal.h>
#include <sys/resource.h>

/* The state with which ructrun was started, and which its children get back. */
typedef struct {
    sigset_t signal_mask;
    struct rlimit open_files;
} ruct_inherited_state;

/* Saves the state, and then raises the limit on open files as far as it may. */
void ruct_inherited_state_save(const sigset_t *signal_mask, ruct_inherited_state *inherited);
void ruct_inherited_state_restore(const ruct_inherited_state *inherited);

typedef struct {
    /* The pointers are borrowed. */
    const ruct_options *options;
    const ruct_placement *placement;
    const char *tracker;
    const char *token;
    ruct_inherited_state inherited;
    const int *inputs; /* By local rank: its stdin, if it is to read any. NULL for our own. */

    /* By local rank, in memory shared with the children: why one could not execute its program. */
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
