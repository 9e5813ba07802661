#include "launcher/procs/local_procs.h"

#include "base/process.h"
#include "launcher/procs/descendants.h"

#include <stdlib.h>
#include <unistd.h>

static ruct_error start_rank(ruct_local_procs *procs, ruct_output *output, int place)
{
    int streams[2];
    int rank = ruct_placement_rank(procs->spawner.placement, place);
    ruct_error error = ruct_output_connect(output, place, rank, streams);
    if (error == RUCT_OK) {
        error = ruct_spawner_start(&procs->spawner, place, streams, &procs->pids[place]);
    }
    for (size_t i = 0; i < RUCT_LENGTH(streams); i++) {
        if (streams[i] >= 0) {
            close(streams[i]);
        }
    }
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
    for (int place = 0; place < count; place++) {
        RUCT_TRY(start_rank(procs, output, place));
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
    for (int place = 0; place < count_ranks(procs); place++) {
        int rank = ruct_placement_rank(procs->spawner.placement, place);
        blocked |= ruct_monitor_is_blocked(&procs->monitor, place, rank);
        if (pages != NULL &&
            ruct_monitor_read(&procs->monitor, place, rank, procs->pids[place], pages) != RUCT_OK) {
            pages = NULL; /* The report will say that the rest did not answer. */
        }
    }
    return blocked;
}

void ruct_local_procs_reap(ruct_local_procs *procs, ruct_exit_hook exited, void *context)
{
    int wait_status;
    pid_t pid;
    while ((pid = ruct_descendants_reap(&wait_status)) > 0) {
        for (int place = 0; place < count_ranks(procs); place++) {
            if (procs->pids[place] == pid) {
                procs->pids[place] = 0;
                exited(context, ruct_placement_rank(procs->spawner.placement, place), wait_status,
                       ruct_spawner_complaint(&procs->spawner, place));
            }
        }
    }
    procs->childless = pid < 0;
}

void ruct_local_procs_signal(const ruct_local_procs *procs, int signal, pid_t spared)
{
    if (count_ranks(procs) == 0 || procs->childless || ruct_descendants_signal(signal, spared)) {
        return;
    }
    for (int place = 0; place < count_ranks(procs); place++) {
        if (procs->pids[place] != 0 && getpgid(procs->pids[place]) != spared) {
            kill(procs->pids[place], signal);
        }
    }
}

/* A wrapper that is asleep after its program has gone has moved on to something else. */
bool ruct_local_procs_is_exiting(const ruct_local_procs *procs, int place, pid_t member)
{
    ruct_process process;
    return ruct_process_read(member, &process) ||
           !ruct_process_read(procs->pids[place], &process) || process.state != 'S';
}
