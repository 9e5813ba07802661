#include "launcher/job/job_procs.h"

#include "launcher/procs/sysv_segments.h"

void ruct_job_procs_signal(ruct_job_procs *procs, int signal, pid_t skipped_group)
{
    if (procs->agents != NULL) {
        ruct_agents_signal(procs->agents, signal);
    } else {
        ruct_local_procs_signal(&procs->local, signal, skipped_group);
    }
}

void ruct_job_procs_reap(ruct_job_procs *procs, ruct_exit_hook exited, void *context)
{
    if (procs->agents != NULL) {
        ruct_agents_reap(procs->agents);
    } else {
        ruct_local_procs_reap(&procs->local, exited, context);
    }
}

void ruct_job_procs_probe(ruct_job_procs *procs, ruct_watchdog *watchdog, int round,
                          bool with_pages)
{
    if (procs->agents != NULL) {
        ruct_agents_probe(procs->agents, round, with_pages);
        return;
    }
    ruct_byte_queue pages = {0};
    bool blocked = ruct_local_procs_probe(&procs->local, with_pages ? &pages : NULL);
    ruct_watchdog_add_reply(watchdog, round, blocked, pages.memory, pages.length);
    ruct_byte_queue_clear(&pages);
}

void ruct_job_procs_on_lost(ruct_job_procs *procs, pid_t mpi_pid)
{
    /* If a wrapper started the process, the wrapper reaps it and we never see it fail. */
    if (procs->agents == NULL) {
        ruct_sysv_segments_note_creator(mpi_pid);
    }
}

bool ruct_job_procs_is_exiting(ruct_job_procs *procs, int rank, pid_t mpi_pid)
{
    return procs->agents != NULL ? ruct_agents_is_exiting(procs->agents, rank, mpi_pid)
                                 : ruct_local_procs_is_exiting(&procs->local, rank, mpi_pid);
}

bool ruct_job_procs_are_gone(const ruct_job_procs *procs)
{
    return procs->agents != NULL ? ruct_agents_are_empty(procs->agents) : procs->local.is_empty;
}
