/* Reads the Slurm allocation that ructrun runs in from Slurm's environment variables. */
#pragma once

#include "launcher/resources/hosts.h"

/* Adds the allocation's nodes, with a slot for each task. It adds none outside an allocation, nor
 * where many copies of ructrun may be running: in a rank of a job, or in a step with several tasks.
 */
RUCT_MUST_USE ruct_error ruct_slurm_read_allocation(ruct_hosts *hosts);

/* Reads lists such as "n[01-04,7],gpu[1-2]-ib" and "3,1(x6)". If `tasks` is NULL, each node has one
 * slot. */
RUCT_MUST_USE ruct_error ruct_slurm_read_lists(const char *nodes, const char *tasks,
                                               ruct_hosts *hosts);

/* The values of --cpus-per-task and --gpus-per-task, or 0. */
int ruct_slurm_cpus_per_task(void);
int ruct_slurm_gpus_per_task(void);
