/* How the user wants ranks laid on a host's CPUs. A zeroed policy is the default. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

#define RUCT_ENV_VISIBLE_GPUS "CUDA_VISIBLE_DEVICES"

enum {
    RUCT_GPUS_MAX = 64
};

/* The parts of a host, from the largest to the smallest. */
typedef enum {
    RUCT_LEVEL_HOST,
    RUCT_LEVEL_SOCKET,
    RUCT_LEVEL_NUMA,
    RUCT_LEVEL_L3,
    RUCT_LEVEL_L2,
    RUCT_LEVEL_CORE,
    RUCT_LEVEL_HWTHREAD,
} ruct_topo_level;

typedef struct {
    ruct_topo_level domain;   /* Ranks are dealt to the parts of this kind. */
    int ranks_per_domain;     /* How many at a time; 0 is one each, round and round. */
    int cpus_per_rank;        /* 0 divides a domain among its ranks. */
    int cpus_if_free;         /* Slurm's CPUs per task: the same, unless the CPUs are too few. */
    int gpus_per_rank;        /* With any, the domains are the CPUs near them. */
    const char *visible_gpus; /* The job's CUDA_VISIBLE_DEVICES, or NULL. */
    ruct_topo_level bind_to;
    bool by_host;     /* Ranks are dealt to the hosts one at a time. */
    bool has_bind_to; /* Without it, a rank is bound to its share. */
    bool hwthreads;   /* A CPU is a hardware thread, not a core. */
} ruct_policy;

RUCT_MUST_USE ruct_error ruct_policy_read_bind_to(const char *text, ruct_policy *policy);
RUCT_MUST_USE ruct_error ruct_policy_read_map_by(const char *text, ruct_policy *policy);
