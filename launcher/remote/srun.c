#include "launcher/remote/srun.h"

#include "launcher/remote/ticket.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool ruct_srun_must_not_see(const char *entry)
{
    static const char *const patterns[] = {
        "SLURM_*_PER_TASK=*", "SRUN_CPUS_PER_TASK=*", "SLURM_NTASKS_PER_*", "SLURM_DISTRIBUTION=*",
        "SLURM_HINT=*",       "SLURM_CPU_BIND*",      "SLURM_GPU_BIND=*",   "SLURM_TRES_BIND=*",
        "SLURM_EXACT=*",      "SLURM_HOSTFILE=*",     "SLURM_LABELIO=*",    "SLURM_STD*MODE=*"};
    bool found = false;
    for (size_t i = 0; i < RUCT_LENGTH(patterns) && !found; i++) {
        found = fnmatch(patterns[i], entry, 0) == 0;
    }
    return found;
}

/* An agent takes its node's whole share of the allocation, and divides it among its ranks. */
void ruct_srun_exec(ruct_slurm_step step, const ruct_hosts *hosts, const char *self)
{
    static char list[RUCT_HOSTS_MAX * (RUCT_HOST_NAME_MAX + 1)];
    char *end = list;
    for (int i = 0; i < hosts->count; i++) {
        end = stpcpy(stpcpy(end, i > 0 ? "," : ""), hosts->list[i].name);
    }
    char counts[4][32];
    snprintf(counts[0], sizeof counts[0], "--nodes=%d", step.nodes);
    snprintf(counts[1], sizeof counts[1], "--ntasks=%d", step.tasks);
    snprintf(counts[2], sizeof counts[2], "--ntasks-per-node=%d", step.tasks_per_node);
    snprintf(counts[3], sizeof counts[3], "--gpus=%d", step.gpus);
    const char *words[] = {"srun",
                           counts[0],
                           counts[1],
                           counts[2],
                           step.gpus > 0 ? counts[3] : NULL,
                           step.is_everywhere ? NULL : "--nodelist",
                           step.is_everywhere ? NULL : list,
                           step.overlaps ? "--overlap" : NULL,
                           "--whole",
                           "--cpu-bind=none",
                           "--mpi=none",
                           "--kill-on-bad-exit=0",
                           "--wait=0",
                           "--export=ALL",
                           "--job-name=ructrun",
                           self,
                           RUCT_AGENT_FLAG,
                           RUCT_AGENT_NODES_FLAG,
                           list};
    char *argv[RUCT_LENGTH(words) + 1] = {0};
    for (size_t i = 0, count = 0; i < RUCT_LENGTH(words); i++) {
        argv[count] = (char *)words[i];
        count += words[i] != NULL;
    }
    execvp(argv[0], argv);
    ruct_error_record(1, "cannot run srun");
}
