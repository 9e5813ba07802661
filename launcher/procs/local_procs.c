#include "launcher/procs/local_procs.h"

#include "base/process.h"
#include "launcher/io/descriptors.h"
#include "launcher/procs/descendants.h"

#include <stdlib.h>
#include <unistd.h>

static ruct_error start_rank(ruct_local_procs *procs, ruct_output *output, int local_rank)
{
    int streams[2];
    int rank = ruct_placement_rank(procs->spawner.placement, local_rank);
    ruct_error error = ruct_output_add_rank(output, local_rank, rank, streams);
    if (error == RUCT_OK) {
        error = ruct_spawner_start(&procs->spawner, local_rank, streams, &procs->pids[local_rank]);
    }
    ruct_descriptors_close(streams, RUCT_LENGTH(streams));
    return error;
}

ruct_error ruct_local_procs_start(ruct_local_procs *procs, ruct_output *output)
{
    int count = procs->spawner.placement->size;
    RUCT_TRY(ruct_spawner_open(&procs->spawner));
    procs->pids = calloc((size_t)count, sizeof *procs->pids);
    if (procs->pids == NULL) {
        return ruct_fail_no_memory("the table of ranks");
    }
    ruct_monitor_open(procs->spawner.tracker, procs->spawner.placement->job_size, count,
                      &procs->monitor);
    for (int local_rank = 0; local_rank < count; local_rank++) {
        RUCT_TRY(start_rank(procs, output, local_rank));
    }
    setpgid(0, 0);
    return RUCT_OK;
}

void ruct_local_procs_close(ruct_local_procs *procs)
{
    ruct_spawner_close(&procs->spawner);
    ruct_monitor_close(&procs->monitor);
    free(procs->pids);
}

static int count_ranks(const ruct_local_procs *procs)
{
    return procs->pids != NULL ? procs->spawner.placement->size : 0;
}

bool ruct_local_procs_probe(ruct_local_procs *procs, ruct_byte_queue *pages)
{
    bool blocked = false;
    for (int local_rank = 0; local_rank < count_ranks(procs); local_rank++) {
        int rank = ruct_placement_rank(procs->spawner.placement, local_rank);
        blocked |= ruct_monitor_is_blocked(&procs->monitor, local_rank, rank);
        if (pages != NULL && ruct_monitor_read(&procs->monitor, local_rank, rank,
                                               procs->pids[local_rank], pages) != RUCT_OK) {
            pages = NULL; /* The report will show the remaining ranks as giving no answer. */
        }
    }
    return blocked;
}

void ruct_local_procs_take_traces(const ruct_local_procs *procs, ruct_trace_sink *sink,
                                  void *context)
{
    const ruct_placement *placement = procs->spawner.placement;
    for (int local_rank = 0; local_rank < count_ranks(procs); local_rank++) {
        ruct_traces_take(&procs->monitor, placement->job_size,
                         ruct_placement_rank(placement, local_rank), sink, context);
    }
}

void ruct_local_procs_reap(ruct_local_procs *procs, ruct_exit_hook exited, void *context)
{
    int wait_status;
    pid_t pid;
    while ((pid = ruct_descendants_reap(&wait_status)) > 0) {
        for (int local_rank = 0; local_rank < count_ranks(procs); local_rank++) {
            if (procs->pids[local_rank] == pid) {
                procs->pids[local_rank] = 0;
                exited(context, ruct_placement_rank(procs->spawner.placement, local_rank),
                       wait_status, ruct_spawner_start_error(&procs->spawner, local_rank));
            }
        }
    }
    procs->is_empty = pid < 0;
}

void ruct_local_procs_signal(const ruct_local_procs *procs, int signal, pid_t skipped_group)
{
    if (count_ranks(procs) == 0 || procs->is_empty ||
        ruct_descendants_signal(signal, skipped_group)) {
        return;
    }
    for (int local_rank = 0; local_rank < count_ranks(procs); local_rank++) {
        if (procs->pids[local_rank] != 0 && getpgid(procs->pids[local_rank]) != skipped_group) {
            kill(procs->pids[local_rank], signal);
        }
    }
}

/* If the MPI process is gone and its wrapper is asleep, the wrapper has gone on to another command.
 */
bool ruct_local_procs_is_exiting(const ruct_local_procs *procs, int local_rank, pid_t mpi_pid)
{
    ruct_process process;
    return ruct_process_read(mpi_pid, &process) ||
           !ruct_process_read(procs->pids[local_rank], &process) || process.state != 'S';
}
