#include "launcher/resources/placement.h"

#include "base/log.h"
#include "launcher/resources/cpu_lists.h"
#include "tracker/protocol.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

/* A rank's domain, and its index among the ranks that share it. */
typedef struct {
    hwloc_const_cpuset_t domain;
    int index;
    int sharers; /* Including this rank. */
} domain_slot;

/* The CPUs near a rank's middle GPU, widened to cover each of its other GPUs that shares no CPUs
 * with another rank's. */
static hwloc_const_cpuset_t near_gpus(const ruct_placement *placement, int each, int local_rank)
{
    const ruct_gpu *own = &placement->gpus.list[(ptrdiff_t)local_rank * each];
    hwloc_obj_t object = hwloc_get_obj_covering_cpuset(placement->topology, own[each / 2].near);
    for (int i = 0; i < each; i++) {
        bool is_alone = true;
        for (int other = 0; other < placement->size * each; other++) {
            is_alone &= other / each == local_rank ||
                        !hwloc_bitmap_intersects(placement->gpus.list[other].near, own[i].near);
        }
        while (is_alone && !hwloc_bitmap_isincluded(own[i].near, object->cpuset)) {
            object = object->parent;
        }
    }
    return object->cpuset;
}

/* Ranks whose domains overlap share the largest of them, so that no core goes to two ranks. */
static domain_slot find_slot_near_gpus(const ruct_placement *placement, int each, int local_rank)
{
    domain_slot s = {.domain = near_gpus(placement, each, local_rank), .sharers = 1};
    for (int other = 0; other < placement->size; other++) {
        hwloc_const_cpuset_t theirs = near_gpus(placement, each, other);
        s.domain = hwloc_bitmap_isincluded(s.domain, theirs) ? theirs : s.domain;
    }
    for (int other = 0; other < placement->size; other++) {
        bool shares = hwloc_bitmap_isincluded(near_gpus(placement, each, other), s.domain);
        s.index += shares && other < local_rank;
        s.sharers += shares && other != local_rank;
    }
    return s;
}

static domain_slot find_slot(const ruct_placement *placement, const ruct_policy *policy,
                             int local_rank)
{
    if (policy->gpus_per_rank > 0) {
        return find_slot_near_gpus(placement, policy->gpus_per_rank, local_rank);
    }
    /* With PE=N a single core is too small for a domain, so ranks just take the next N of the host.
     */
    ruct_topo_level level = policy->cpus_per_rank > 0 && policy->domain >= RUCT_LEVEL_L1
                                ? RUCT_LEVEL_HOST
                                : policy->domain;
    int run = RUCT_MAX(policy->ranks_per_domain, 1);
    int round = run * ruct_topology_count(placement->topology, level);
    round = RUCT_MAX(round, 1);
    int domain = local_rank % round / run;
    int in_last_round = placement->size % round - domain * run;
    return (domain_slot){.domain = ruct_topology_nth(placement->topology, level, domain)->cpuset,
                         .index = local_rank / round * run + local_rank % run,
                         .sharers = placement->size / round * run +
                                    RUCT_MAX(0, RUCT_MIN(in_last_round, run))};
}

static void add_cpus(hwloc_topology_t topology, const domain_slot *s, hwloc_obj_type_t unit,
                     long first, long end, hwloc_bitmap_t cpus)
{
    hwloc_obj_t o = NULL;
    for (long i = 0; i < end; i++) {
        o = hwloc_get_next_obj_inside_cpuset_by_type(topology, s->domain, unit, o);
        if (i >= first) {
            hwloc_bitmap_or(cpus, cpus, o->cpuset);
        }
    }
}

static ruct_error take_share(hwloc_topology_t topology, const ruct_policy *policy,
                             const domain_slot *s, hwloc_bitmap_t cpus)
{
    hwloc_obj_type_t unit = ruct_topology_type(topology, ruct_topology_cpu_level(policy));
    long units = hwloc_get_nbobjs_inside_cpuset_by_type(topology, s->domain, unit);
    long each = policy->cpus_per_rank;
    if (each * s->sharers > units) {
        return ruct_fail(RUCT_ERR_ARG,
                         "%d rank%s with PE=%ld would need %ld %s, but can have only %ld; lower "
                         "one of them, or add --bind-to none",
                         s->sharers, s->sharers == 1 ? "" : "s", each, each * s->sharers,
                         unit == HWLOC_OBJ_PU ? "hardware threads" : "cores", units);
    }
    if (each == 0 && (long)policy->cpus_if_free * s->sharers <= units) {
        each = policy->cpus_if_free;
    }
    if (each > 0) {
        add_cpus(topology, s, unit, s->index * each, (s->index + 1) * each, cpus);
        return RUCT_OK;
    }
    if (s->sharers > units) {
        unit = HWLOC_OBJ_PU;
        units = hwloc_bitmap_weight(s->domain);
    }
    if (s->sharers > units && !policy->has_bind_to) {
        hwloc_bitmap_copy(cpus, s->domain);
        return RUCT_OK;
    }
    long first = s->index * units / s->sharers;
    add_cpus(topology, s, unit, first, RUCT_MAX((s->index + 1) * units / s->sharers, first + 1),
             cpus);
    return RUCT_OK;
}

/* Applies --bind-to: `cpus` becomes the first object of that level that it overlaps. With PE=N it
 * becomes all such objects, so that the rank keeps its N cores. */
static ruct_error fit_to_level(hwloc_topology_t topology, const ruct_policy *policy,
                               hwloc_bitmap_t cpus)
{
    hwloc_bitmap_t share = hwloc_bitmap_dup(cpus);
    if (share == NULL) {
        return ruct_fail_no_memory("the placement");
    }
    for (hwloc_obj_t o = NULL; (o = ruct_topology_next(topology, policy->bind_to, o)) != NULL;) {
        if (!hwloc_bitmap_intersects(o->cpuset, share)) {
            continue;
        }
        if (policy->cpus_per_rank == 0) {
            hwloc_bitmap_copy(cpus, o->cpuset);
            break;
        }
        hwloc_bitmap_or(cpus, cpus, o->cpuset);
    }
    hwloc_bitmap_free(share);
    return RUCT_OK;
}

/* A rank's share, and where it comes in the order of --rank-by. */
typedef struct {
    hwloc_bitmap_t cpus;
    int turn;     /* How many shares of the same object come before it. */
    int position; /* Of its first hardware thread, in the topology's order. */
} ranked_share;

static int compare_shares(const void *left, const void *right)
{
    const ranked_share *a = left;
    const ranked_share *b = right;
    return a->turn != b->turn ? a->turn - b->turn : a->position - b->position;
}

/* Deals the shares out again, so that the local ranks go round-robin over the objects of `level`.
 */
static ruct_error rank_by(ruct_topo_level level, ruct_placement *placement)
{
    hwloc_topology_t topology = placement->topology;
    size_t count = (size_t)placement->size;
    ranked_share *shares = calloc(count + 1, sizeof *shares);
    if (shares == NULL) {
        return ruct_fail_no_memory("the placement");
    }
    for (size_t i = 0; i < count; i++) {
        hwloc_bitmap_t cpus = placement->cpus[i];
        hwloc_obj_t first =
            hwloc_get_next_obj_inside_cpuset_by_type(topology, cpus, HWLOC_OBJ_PU, NULL);
        shares[i] = (ranked_share){.cpus = cpus, .position = (int)first->logical_index};
    }
    qsort(shares, count, sizeof *shares, compare_shares);
    for (hwloc_obj_t o = NULL; (o = ruct_topology_next(topology, level, o)) != NULL;) {
        int turn = 0;
        for (ranked_share *share = shares; share < shares + count; share++) {
            hwloc_obj_t first =
                hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, (unsigned)share->position);
            share->turn = hwloc_bitmap_isincluded(first->cpuset, o->cpuset) ? turn++ : share->turn;
        }
    }
    qsort(shares, count, sizeof *shares, compare_shares);
    for (size_t i = 0; i < count; i++) {
        placement->cpus[i] = shares[i].cpus;
    }
    free(shares);
    return RUCT_OK;
}

/* Gives every rank its CPUs, out of all those of the placement's topology. */
static ruct_error divide_cpus(const ruct_policy *policy, ruct_placement *placement)
{
    hwloc_topology_t topology = placement->topology;
    for (int local_rank = 0; local_rank < placement->size; local_rank++) {
        hwloc_bitmap_t cpus = placement->cpus[local_rank];
        if (ruct_placement_binds_nothing(policy)) {
            hwloc_bitmap_copy(cpus, hwloc_topology_get_topology_cpuset(topology));
        } else {
            domain_slot s = find_slot(placement, policy, local_rank);
            RUCT_TRY(take_share(topology, policy, &s, cpus));
        }
    }
    /* A rank's GPUs go by its local rank, and its CPUs must stay near them. */
    if (policy->ranking == RUCT_RANK_BY_LEVEL && policy->gpus_per_rank == 0) {
        RUCT_TRY(rank_by(policy->ranking_level, placement));
    }
    for (int local_rank = 0; policy->has_bind_to && local_rank < placement->size; local_rank++) {
        RUCT_TRY(fit_to_level(topology, policy, placement->cpus[local_rank]));
    }
    return RUCT_OK;
}

/* Makes a topology that has only the policy's list of CPUs, as ruct_topology_narrow does. */
static ruct_error narrow_to_list(hwloc_topology_t whole, const ruct_policy *policy,
                                 hwloc_topology_t *topology)
{
    *topology = NULL;
    hwloc_bitmap_t listed = hwloc_bitmap_alloc();
    ruct_error error = listed != NULL ? ruct_cpu_list_add(whole, ruct_topology_cpu_level(policy),
                                                          policy->cpu_list, listed)
                                      : ruct_fail_no_memory("the placement");
    error = error == RUCT_OK ? ruct_topology_narrow(whole, listed, topology) : error;
    hwloc_bitmap_free(listed);
    return error;
}

static void destroy(hwloc_topology_t topology)
{
    if (topology != NULL) {
        hwloc_topology_destroy(topology);
    }
}

/* The user's list counts for more than being near a GPU. */
static ruct_error divide_listed_cpus(ruct_policy policy, const ruct_placement *placement)
{
    ruct_placement narrow = {.cpus = placement->cpus, .size = placement->size};
    policy.gpus_per_rank = 0;
    ruct_error error = narrow_to_list(placement->topology, &policy, &narrow.topology);
    error = error == RUCT_OK ? divide_cpus(&policy, &narrow) : error;
    destroy(narrow.topology);
    return error;
}

/* For the two kinds of list that say what each local rank gets. */
static ruct_error follow_list(const ruct_policy *policy, const ruct_placement *placement)
{
    long each = RUCT_MAX(policy->cpus_per_rank, 1);
    for (int local_rank = 0; local_rank < placement->size; local_rank++) {
        hwloc_bitmap_t cpus = placement->cpus[local_rank];
        RUCT_TRY(
            policy->cpu_groups != NULL
                ? ruct_cpu_list_add_group(placement->topology, policy->cpu_groups, local_rank, cpus)
                : ruct_cpu_list_add_part(placement->topology, ruct_topology_cpu_level(policy),
                                         policy->cpu_list, local_rank * each, each, cpus));
    }
    return RUCT_OK;
}

int ruct_placement_capacity(const ruct_placement *placement, const ruct_policy *policy)
{
    /* A list that is wrong is reported when the ranks are placed. */
    hwloc_topology_t narrow = NULL;
    bool is_narrow =
        policy->cpu_list != NULL && narrow_to_list(placement->topology, policy, &narrow) == RUCT_OK;
    hwloc_topology_t topology = is_narrow ? narrow : placement->topology;
    long capacity = ruct_topology_count(topology, ruct_topology_cpu_level(policy)) /
                    RUCT_MAX(policy->cpus_per_rank, 1);
    if (policy->ranks_per_domain > 0) {
        capacity = (long)policy->ranks_per_domain * ruct_topology_count(topology, policy->domain);
    } else if (policy->gpus_per_rank > 0) {
        capacity = placement->gpus.count / policy->gpus_per_rank;
    }
    destroy(narrow);
    return (int)RUCT_MAX(1, RUCT_MIN(capacity, RUCT_TRACKER_RANKS_MAX));
}

/* Whether it is clear, without the cost of loading the topology, that no rank will be bound. */
static bool all_keep_every_cpu(const ruct_policy *policy, int size)
{
    cpu_set_t given;
    if (policy->gpus_per_rank > 0 || policy->cpus_if_free > 0 || policy->cpu_list != NULL) {
        return false;
    }
    if (policy->has_bind_to || policy->domain != RUCT_LEVEL_HOST || policy->cpus_per_rank > 0) {
        return ruct_placement_binds_nothing(policy);
    }
    return size == 1 ||
           (sched_getaffinity(0, sizeof given, &given) == 0 && size > CPU_COUNT(&given));
}

ruct_error ruct_placement_discover(const ruct_policy *policy, bool to_report,
                                   ruct_placement *placement)
{
    *placement = (ruct_placement){0};
    bool with_devices = to_report || policy->gpus_per_rank > 0;
    RUCT_TRY(ruct_topology_load(with_devices, &placement->topology));
    if (with_devices) {
        ruct_devices_find_gpus(placement->topology, policy->visible_gpus, &placement->gpus);
    }
    return RUCT_OK;
}

ruct_error ruct_placement_add_ranks(const ruct_policy *policy, int size, ruct_placement *placement)
{
    long gpus = (long)size * policy->gpus_per_rank;
    if (gpus > placement->gpus.count) {
        return ruct_fail(RUCT_ERR_ARG,
                         "%d rank%s would need %ld GPU%s, but can have only %d%s; without "
                         "--gpus-per-rank, ranks may share them",
                         size, size == 1 ? "" : "s", gpus, gpus == 1 ? "" : "s",
                         placement->gpus.count,
                         policy->visible_gpus != NULL ? " under " RUCT_ENV_VISIBLE_GPUS : "");
    }
    placement->size = placement->job_size = size;
    placement->cpus = calloc((size_t)size + 1, sizeof(hwloc_bitmap_t));
    if (placement->cpus == NULL) {
        return ruct_fail_no_memory("the placement");
    }
    for (int local_rank = 0; local_rank < size; local_rank++) {
        if ((placement->cpus[local_rank] = hwloc_bitmap_alloc()) == NULL) {
            return ruct_fail_no_memory("the placement");
        }
    }
    return RUCT_OK;
}

static ruct_error divide_usable_cpus(const ruct_policy *policy, ruct_placement *placement)
{
    return policy->cpu_list != NULL ? divide_listed_cpus(*policy, placement)
                                    : divide_cpus(policy, placement);
}

/* For when follow_list has failed. */
static ruct_error ignore_groups(ruct_policy policy, ruct_placement *placement)
{
    snprintf(placement->warning, sizeof placement->warning,
             "ructrun: on %.128s, ignoring a setting's list of CPUs, %.64s: %.200s\n",
             ruct_host_name(), policy.cpu_groups, ruct_error_message());
    for (int local_rank = 0; local_rank < placement->size; local_rank++) {
        hwloc_bitmap_zero(placement->cpus[local_rank]);
    }
    policy.cpu_groups = NULL;
    policy.has_bind_to = false;
    return divide_usable_cpus(&policy, placement);
}

ruct_error ruct_placement_assign_cpus(const ruct_policy *policy, int size,
                                      ruct_placement *placement)
{
    RUCT_TRY(ruct_placement_add_ranks(policy, size, placement));
    if (policy->cpu_groups == NULL && (policy->cpu_list == NULL || !policy->is_ordered)) {
        return divide_usable_cpus(policy, placement);
    }
    ruct_error error = follow_list(policy, placement);
    return error == RUCT_ERR_ARG && policy->cpu_groups != NULL && policy->groups_are_optional
               ? ignore_groups(*policy, placement)
               : error;
}

ruct_error ruct_placement_make(const ruct_policy *policy, int size, bool to_report,
                               ruct_placement *placement)
{
    if (size > 0 && !to_report && all_keep_every_cpu(policy, size)) {
        *placement = (ruct_placement){.size = size, .job_size = size};
        return RUCT_OK;
    }
    RUCT_TRY(ruct_placement_discover(policy, to_report, placement));
    return ruct_placement_assign_cpus(
        policy, size > 0 ? size : ruct_placement_capacity(placement, policy), placement);
}

void ruct_placement_free(ruct_placement *placement)
{
    for (int local_rank = 0; placement->cpus != NULL && local_rank < placement->size;
         local_rank++) {
        hwloc_bitmap_free(placement->cpus[local_rank]);
    }
    free(placement->cpus);
    destroy(placement->topology);
}

bool ruct_placement_is_bound(const ruct_placement *placement, int local_rank)
{
    return placement->topology != NULL &&
           !hwloc_bitmap_isequal(placement->cpus[local_rank],
                                 hwloc_topology_get_topology_cpuset(placement->topology));
}

ruct_error ruct_placement_bind(const ruct_placement *placement, int local_rank)
{
    /* A sandbox that forbids binding costs some speed, which is no reason to refuse the job. */
    if (ruct_placement_is_bound(placement, local_rank) &&
        hwloc_set_cpubind(placement->topology, placement->cpus[local_rank], HWLOC_CPUBIND_THREAD) !=
            0 &&
        errno != EPERM && errno != ENOSYS) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot bind rank %d (try --bind-to none)",
                               ruct_placement_rank(placement, local_rank));
    }
    return RUCT_OK;
}

int ruct_placement_count(const ruct_placement *placement, hwloc_const_cpuset_t cpus,
                         ruct_topo_level level)
{
    int count = 0;
    for (hwloc_obj_t o = NULL; (o = ruct_topology_next(placement->topology, level, o)) != NULL;) {
        count += hwloc_bitmap_intersects(o->cpuset, cpus);
    }
    return count;
}
