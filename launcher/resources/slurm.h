/* What Slurm's variables say of the allocation that ructrun is in. */
#pragma once

#include "launcher/resources/hosts.h"

/* Adds the allocation's nodes, with a slot for each task. It adds none outside an allocation, or
 * where ructrun is itself one of many: in a rank, or in one of a step's several tasks. */
RUCT_MUST_USE ruct_error ruct_slurm_read_allocation(ruct_hosts *hosts);

/* From lists such as "n[01-04,7],gpu[1-2]-ib" and "3,1(x6)". Without `tasks`, each has one. */
RUCT_MUST_USE ruct_error ruct_slurm_read_lists(const char *nodes, const char *tasks,
                                               ruct_hosts *hosts);

/* What was asked for each task, or 0. */
int ruct_slurm_cpus_per_task(void);
int ruct_slurm_gpus_per_task(void);
