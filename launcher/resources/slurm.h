/* Reads the Slurm allocation that ructrun runs in from Slurm's environment variables. */
#pragma once

#include "launcher/resources/hosts.h"

/* Adds the allocation's nodes, with a slot for each task, or for each CPU if the tasks are unknown.
 * It adds none in a step with several tasks, each of which may be a ructrun. */
RUCT_MUST_USE ruct_error ruct_slurm_read_allocation(ruct_hosts *hosts);

/* Reads lists such as "n[01-04,7],gpu[1-2]-ib" and "3,1(x6)". If `tasks` is NULL, each node has one
 * slot. */
RUCT_MUST_USE ruct_error ruct_slurm_read_lists(const char *nodes, const char *tasks,
                                               ruct_hosts *hosts);

/* The values of --cpus-per-task and --gpus-per-task, or 0. */
int ruct_slurm_cpus_per_task(void);
int ruct_slurm_gpus_per_task(void);

/* The GPUs in "a100:2,v100:1", or with `is_tres` in "cpu=4,gres/gpu:a100=2". */
int ruct_slurm_count_gpus(const char *list, bool is_tres);

/* The step in which the agents run. */
typedef struct {
    int nodes;
    int tasks;
    int tasks_per_node; /* At most. */
    int gpus;           /* For the whole step, or 0 to inherit the job's request. */
    bool is_everywhere; /* It has all the allocation's nodes, and not only the job's hosts. */
    bool overlaps;      /* It shares its resources with other steps. */
} ruct_slurm_step;

/* A task on each of the job's hosts is enough, unless the allocation counts its GPUs by the task or
 * for all nodes together. A step then gets every GPU only if it has the allocation's own shape. */
ruct_slurm_step ruct_slurm_plan_step(int hosts);
