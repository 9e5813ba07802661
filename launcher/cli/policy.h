/* The placement policy: what --map-by, --bind-to and related flags ask for. A zeroed policy is the
 * default. resources/placement.h applies it. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

#define RUCT_ENV_VISIBLE_GPUS "CUDA_VISIBLE_DEVICES"
#define RUCT_CPU_LIST_CHARACTERS "0123456789,-"

enum {
    RUCT_GPUS_MAX = 64
};

/* The levels of a host's topology, from the largest to the smallest. */
typedef enum {
    RUCT_LEVEL_HOST,
    RUCT_LEVEL_SOCKET,
    RUCT_LEVEL_NUMA,
    RUCT_LEVEL_L3,
    RUCT_LEVEL_L2,
    RUCT_LEVEL_L1,
    RUCT_LEVEL_CORE,
    RUCT_LEVEL_HWTHREAD,
} ruct_topo_level;

/* How the places that the mapping has chosen are numbered. */
typedef enum {
    RUCT_RANK_AS_MAPPED,
    RUCT_RANK_BY_HOST,  /* Round-robin over the hosts. */
    RUCT_RANK_BY_SLOT,  /* One host after the other. */
    RUCT_RANK_BY_LEVEL, /* The same, and on each host round-robin over the objects of a level. */
} ruct_ranking;

typedef struct {
    ruct_topo_level domain;   /* Ranks go round-robin to the objects of this level. */
    int ranks_per_domain;     /* ppr:N, or 0 for one rank to each domain in turn. */
    int cpus_per_rank;        /* PE=N, or 0 to divide a domain among its ranks. */
    int cpus_if_free;         /* Slurm's CPUs per task: as PE=N, but only if CPUs suffice. */
    int gpus_per_rank;        /* If above 0, a rank's domain is the CPUs near its GPUs. */
    const char *visible_gpus; /* The job's CUDA_VISIBLE_DEVICES, or NULL. */
    const char *cpu_list;     /* The cores to use, as "0,4-7", up to any ":"; or NULL for all. */
    const char *cpu_groups;   /* The kernel's CPUs for each local rank, as "0+2,1+3"; or NULL. */
    ruct_topo_level bind_to;
    ruct_ranking ranking;
    ruct_topo_level ranking_level;
    bool groups_are_optional; /* `cpu_groups` is a setting, perhaps meant for other hosts. */
    bool is_ordered;          /* Local rank i gets the i-th core of `cpu_list`. */
    bool spans;            /* The hosts get equal numbers of ranks, as far as their slots allow. */
    bool no_oversubscribe; /* More ranks than slots are an error. */
    bool by_host;          /* --map-by node: ranks go round-robin to the hosts. */
    bool by_entry;         /* --map-by seq: each entry of the list of hosts takes the next rank. */
    bool keeps_count;      /* --ppr gave `ranks_per_domain` and `domain`: --map-by leaves them. */
    bool has_bind_to;      /* If false, a rank is bound to its share of its domain. */
    bool hwthreads;        /* Count hardware threads as CPUs, in place of cores. */
} ruct_policy;

/* The policy may point into `text`. */
RUCT_MUST_USE ruct_error ruct_policy_read_bind_to(const char *text, ruct_policy *policy);
RUCT_MUST_USE ruct_error ruct_policy_read_map_by(const char *text, ruct_policy *policy);
RUCT_MUST_USE ruct_error ruct_policy_read_rank_by(const char *text, ruct_policy *policy);
RUCT_MUST_USE ruct_error ruct_policy_read_cpu_list(const char *text, ruct_policy *policy);
