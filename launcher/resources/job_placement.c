#include "launcher/resources/job_placement.h"

#include "launcher/resources/cpu_lists.h"

#include <stdio.h>
#include <string.h>

static bool has_list(const ruct_policy *policy)
{
    return policy->cpu_list != NULL || policy->cpu_groups != NULL;
}

static bool have_same_domains(const ruct_policy *a, const ruct_policy *b)
{
    return a->domain == b->domain &&
           (a->domain == RUCT_LEVEL_HOST || a->ranks_per_domain == b->ranks_per_domain) &&
           (a->ranking == RUCT_RANK_BY_LEVEL) == (b->ranking == RUCT_RANK_BY_LEVEL) &&
           a->ranking_level == b->ranking_level;
}

static bool are_alike(const ruct_policy *a, const ruct_policy *b)
{
    return have_same_domains(a, b) && a->cpus_per_rank == b->cpus_per_rank &&
           a->cpu_list == b->cpu_list && a->cpu_groups == b->cpu_groups &&
           a->has_bind_to == b->has_bind_to && a->bind_to == b->bind_to &&
           a->is_ordered == b->is_ordered && a->hwthreads == b->hwthreads;
}

static int program_at(const ruct_options *options, const ruct_placement *placement, int local_rank)
{
    return ruct_options_program_of(options, ruct_placement_rank(placement, local_rank));
}

static ruct_error follow_rankfile(const ruct_options *options, ruct_placement *placement)
{
    for (int local_rank = 0; local_rank < placement->size; local_rank++) {
        int rank = ruct_placement_rank(placement, local_rank);
        const ruct_policy *policy =
            &options->programs[program_at(options, placement, local_rank)].policy;
        const char *slots =
            ruct_placement_binds_nothing(policy) ? "*" : options->rankfile.entries[rank].slots;
        if (ruct_cpu_list_add_slots(placement->topology, ruct_topology_cpu_level(policy), slots,
                                    placement->cpus[local_rank]) != RUCT_OK) {
            return ruct_fail(RUCT_ERR_ARG, "the rankfile, rank %d: %s", rank, ruct_error_message());
        }
    }
    return RUCT_OK;
}

/* How the programs of one host go together. Those with a list of CPUs go their own way. */
typedef struct {
    bool are_alike;
    bool have_same_domains;
    bool take_runs;
    bool can_take_runs;
} mixture;

static mixture compare_programs(const ruct_options *options, int size,
                                const ruct_placement *placement)
{
    mixture m = {.are_alike = true, .have_same_domains = true, .can_take_runs = true};
    const ruct_policy *first =
        &options->programs[size > 0 ? program_at(options, placement, 0) : 0].policy;
    const ruct_policy *unlisted = NULL;
    for (int local_rank = 0; local_rank < size; local_rank++) {
        const ruct_policy *own =
            &options->programs[program_at(options, placement, local_rank)].policy;
        m.are_alike &= are_alike(first, own);
        if (!has_list(own)) {
            unlisted = unlisted != NULL ? unlisted : own;
            m.have_same_domains &= have_same_domains(unlisted, own);
            m.take_runs |= own->cpus_per_rank > 0;
            m.can_take_runs &= own->domain == RUCT_LEVEL_HOST || own->domain == RUCT_LEVEL_CORE;
        }
    }
    m.take_runs |= !m.have_same_domains;
    return m;
}

/* Places `size` ranks by `policy` as if they had the host to themselves. Those from `skipped` on
 * become the `count` local ranks from `first` on. */
static ruct_error place_apart(const ruct_policy *policy, int size, int skipped, int first,
                              int count, ruct_placement *placement)
{
    ruct_placement apart = {.topology = placement->topology, .gpus = placement->gpus};
    ruct_error error = ruct_placement_assign_cpus(policy, size, &apart);
    for (int i = 0; i < count && error == RUCT_OK; i++) {
        hwloc_bitmap_copy(placement->cpus[first + i], apart.cpus[skipped + i]);
    }
    if (apart.warning[0] != '\0') {
        memcpy(placement->warning, apart.warning, sizeof apart.warning);
    }
    apart.topology = NULL;
    ruct_placement_free(&apart);
    return error;
}

/* A host's ranks are in rising order, so those of one program are consecutive. */
static ruct_error place_programs(const ruct_options *options, bool take_runs,
                                 ruct_placement *placement)
{
    long next_core = 0;
    for (int first = 0, count; first < placement->size; first += count) {
        int program = program_at(options, placement, first);
        for (count = 1; first + count < placement->size &&
                        program_at(options, placement, first + count) == program;) {
            count++;
        }
        ruct_policy policy = ruct_options_policy_of(options, program);
        char run[64];
        if (take_runs && !has_list(&policy) && !ruct_placement_binds_nothing(&policy)) {
            long length = (long)count * RUCT_MAX(policy.cpus_per_rank, 1);
            snprintf(run, sizeof run, "%ld-%ld", next_core, next_core + length - 1);
            policy.cpu_list = run;
            next_core += length;
        }
        bool alone = has_list(&policy);
        if (place_apart(&policy, alone ? count : placement->size, alone ? 0 : first, first, count,
                        placement) != RUCT_OK) {
            return ruct_fail(RUCT_ERR_ARG, "cannot place %.200s: %s",
                             options->programs[program].argv[0], ruct_error_message());
        }
    }
    return RUCT_OK;
}

ruct_error ruct_job_placement_assign(const ruct_options *options, int size,
                                     ruct_placement *placement)
{
    ruct_policy policy =
        ruct_options_policy_of(options, size > 0 ? program_at(options, placement, 0) : 0);
    int cpus = ruct_topology_count(placement->topology, RUCT_LEVEL_HWTHREAD);
    /* A list of hosts may give more slots than CPUs, and the mapping has checked those. */
    if (policy.no_oversubscribe && !options->slots_are_given && size > cpus) {
        return ruct_fail(RUCT_ERR_ARG,
                         "%d ranks do not fit on %d CPU%s; start fewer, or drop nooversubscribe",
                         size, cpus, cpus == 1 ? "" : "s");
    }
    mixture m = compare_programs(options, size, placement);
    if (m.are_alike && options->rankfile.count == 0) {
        return ruct_placement_assign_cpus(&policy, size, placement);
    }
    RUCT_TRY(ruct_placement_add_ranks(&policy, size, placement));
    if (options->rankfile.count > 0) {
        return follow_rankfile(options, placement);
    }
    if (m.take_runs && !m.can_take_runs) {
        return ruct_fail(RUCT_ERR_ARG,
                         "programs that share a host differ in --map-by or --rank-by; give each a "
                         "--cpu-list, or use a --rankfile");
    }
    return place_programs(options, m.take_runs, placement);
}

ruct_error ruct_job_placement_make(const ruct_options *options, int size, ruct_placement *placement)
{
    bool to_report = ruct_options_wants_report(options);
    ruct_policy policy = ruct_options_policy_of(options, 0);
    *placement = (ruct_placement){0};
    if (size == 0 || (options->rankfile.count == 0 && !policy.no_oversubscribe &&
                      compare_programs(options, size, placement).are_alike)) {
        return ruct_placement_make(&policy, size, to_report, placement);
    }
    RUCT_TRY(ruct_placement_discover(&policy, to_report, placement));
    return ruct_job_placement_assign(options, size, placement);
}
