#include "launcher/resources/placement.h"

#include "tracker/protocol.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

/* Loads the topology without hwloc's plug-ins, which load OpenCL, X11 and more to find devices, and
 * without its x86 component, which runs on every CPU in turn. Each takes longer than the rest of a
 * launch. */
static bool discover(bool with_devices, hwloc_topology_t *topology)
{
    static const char plugins[] = "HWLOC_PLUGINS_PATH";
    bool users_own = getenv(plugins) != NULL;
    setenv(plugins, "", 0);
    bool made = hwloc_topology_init(topology) == 0;
    if (!users_own) {
        unsetenv(plugins);
    }
    if (!made) {
        return false;
    }
#if HWLOC_API_VERSION >= 0x20100
    hwloc_topology_set_components(*topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
#endif
#if HWLOC_API_VERSION >= 0x20800
    hwloc_topology_set_flags(*topology, HWLOC_TOPOLOGY_FLAG_NO_DISTANCES |
                                            HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS |
                                            HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS);
#endif
    if (with_devices) {
        hwloc_topology_set_io_types_filter(*topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    }
    return hwloc_topology_load(*topology) == 0;
}

static ruct_error load_topology(bool with_devices, hwloc_topology_t *topology)
{
    if (!discover(with_devices, topology)) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM,
                               "hwloc cannot read this host's CPUs (--bind-to none needs none)");
    }
    hwloc_bitmap_t given = hwloc_bitmap_alloc();
    bool failed = given == NULL ||
                  (hwloc_topology_is_thissystem(*topology) &&
                   hwloc_get_cpubind(*topology, given, HWLOC_CPUBIND_THREAD) == 0 &&
                   hwloc_topology_restrict(*topology, given, HWLOC_RESTRICT_FLAG_ADAPT_IO) != 0);
    hwloc_bitmap_free(given);
    return failed ? ruct_fail_errno(RUCT_ERR_SYSTEM, "hwloc cannot find ructrun's own CPUs")
                  : RUCT_OK;
}

/* A level that the host lacks is replaced by the nearest that it has: a smaller one for L2 and
 * cores, and otherwise a larger one. */
static hwloc_obj_type_t type_of(hwloc_topology_t topology, ruct_topo_level level)
{
    static const hwloc_obj_type_t types[] = {
        [RUCT_LEVEL_HOST] = HWLOC_OBJ_MACHINE,  [RUCT_LEVEL_SOCKET] = HWLOC_OBJ_PACKAGE,
        [RUCT_LEVEL_NUMA] = HWLOC_OBJ_NUMANODE, [RUCT_LEVEL_L3] = HWLOC_OBJ_L3CACHE,
        [RUCT_LEVEL_L2] = HWLOC_OBJ_L2CACHE,    [RUCT_LEVEL_CORE] = HWLOC_OBJ_CORE,
        [RUCT_LEVEL_HWTHREAD] = HWLOC_OBJ_PU};
    int step = level >= RUCT_LEVEL_L2 ? 1 : -1;
    int found = (int)level;
    while (hwloc_get_nbobjs_by_type(topology, types[found]) <= 0) {
        found += step;
    }
    return types[found];
}

/* The next object of a level that has CPUs, and other CPUs than `previous`. We may have been given
 * none of a socket's CPUs, and two kinds of memory make two NUMA nodes with the same cores. */
static hwloc_obj_t next_object(hwloc_topology_t topology, ruct_topo_level level,
                               hwloc_obj_t previous)
{
    hwloc_obj_t next = previous;
    do {
        next = hwloc_get_next_obj_by_type(topology, type_of(topology, level), next);
    } while (next != NULL &&
             (hwloc_bitmap_iszero(next->cpuset) ||
              (previous != NULL && hwloc_bitmap_intersects(next->cpuset, previous->cpuset))));
    return next;
}

static int count_objects(hwloc_topology_t topology, ruct_topo_level level)
{
    int count = 0;
    for (hwloc_obj_t o = NULL; (o = next_object(topology, level, o)) != NULL;) {
        count++;
    }
    return count;
}

static hwloc_obj_t nth_object(hwloc_topology_t topology, ruct_topo_level level, int index)
{
    hwloc_obj_t found = next_object(topology, level, NULL);
    while (index-- > 0) {
        found = next_object(topology, level, found);
    }
    return found;
}

static ruct_topo_level cpu_level(const ruct_policy *policy)
{
    bool threads = policy->hwthreads || policy->domain == RUCT_LEVEL_HWTHREAD ||
                   (policy->has_bind_to && policy->bind_to == RUCT_LEVEL_HWTHREAD &&
                    policy->cpus_per_rank > 0);
    return threads ? RUCT_LEVEL_HWTHREAD : RUCT_LEVEL_CORE;
}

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
    ruct_topo_level level = policy->cpus_per_rank > 0 && policy->domain >= RUCT_LEVEL_CORE
                                ? RUCT_LEVEL_HOST
                                : policy->domain;
    int run = RUCT_MAX(policy->ranks_per_domain, 1);
    int round = run * count_objects(placement->topology, level);
    round = RUCT_MAX(round, 1);
    int domain = local_rank % round / run;
    int in_last_round = placement->size % round - domain * run;
    return (domain_slot){.domain = nth_object(placement->topology, level, domain)->cpuset,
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
    hwloc_obj_type_t unit = type_of(topology, cpu_level(policy));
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
    for (hwloc_obj_t o = NULL; (o = next_object(topology, policy->bind_to, o)) != NULL;) {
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

static bool is_unbound(const ruct_policy *policy)
{
    return policy->has_bind_to && policy->bind_to == RUCT_LEVEL_HOST;
}

static ruct_error place_rank(ruct_placement *placement, const ruct_policy *policy, int local_rank)
{
    hwloc_topology_t topology = placement->topology;
    hwloc_bitmap_t cpus = placement->cpus[local_rank] = hwloc_bitmap_alloc();
    if (cpus == NULL) {
        return ruct_fail_no_memory("the placement");
    }
    if (is_unbound(policy)) {
        hwloc_bitmap_copy(cpus, hwloc_topology_get_topology_cpuset(topology));
        return RUCT_OK;
    }
    domain_slot s = find_slot(placement, policy, local_rank);
    RUCT_TRY(take_share(topology, policy, &s, cpus));
    return policy->has_bind_to ? fit_to_level(topology, policy, cpus) : RUCT_OK;
}

int ruct_placement_capacity(const ruct_placement *placement, const ruct_policy *policy)
{
    hwloc_topology_t topology = placement->topology;
    long capacity = count_objects(topology, cpu_level(policy)) / RUCT_MAX(policy->cpus_per_rank, 1);
    if (policy->ranks_per_domain > 0) {
        capacity = (long)policy->ranks_per_domain * count_objects(topology, policy->domain);
    } else if (policy->gpus_per_rank > 0) {
        capacity = placement->gpus.count / policy->gpus_per_rank;
    }
    return (int)RUCT_MAX(1, RUCT_MIN(capacity, RUCT_TRACKER_RANKS_MAX));
}

/* Whether it is clear, without the cost of loading the topology, that no rank will be bound. */
static bool all_keep_every_cpu(const ruct_policy *policy, int size)
{
    cpu_set_t given;
    if (policy->gpus_per_rank > 0 || policy->cpus_if_free > 0) {
        return false;
    }
    if (policy->has_bind_to || policy->domain != RUCT_LEVEL_HOST || policy->cpus_per_rank > 0) {
        return is_unbound(policy);
    }
    return size == 1 ||
           (sched_getaffinity(0, sizeof given, &given) == 0 && size > CPU_COUNT(&given));
}

ruct_error ruct_placement_discover(const ruct_policy *policy, bool to_report,
                                   ruct_placement *placement)
{
    *placement = (ruct_placement){0};
    bool with_devices = to_report || policy->gpus_per_rank > 0;
    RUCT_TRY(load_topology(with_devices, &placement->topology));
    if (with_devices) {
        ruct_devices_find_gpus(placement->topology, policy->visible_gpus, &placement->gpus);
    }
    return RUCT_OK;
}

ruct_error ruct_placement_assign_cpus(const ruct_policy *policy, int size,
                                      ruct_placement *placement)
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
        RUCT_TRY(place_rank(placement, policy, local_rank));
    }
    return RUCT_OK;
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
    if (placement->topology != NULL) {
        hwloc_topology_destroy(placement->topology);
    }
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
    for (hwloc_obj_t o = NULL; (o = next_object(placement->topology, level, o)) != NULL;) {
        count += hwloc_bitmap_intersects(o->cpuset, cpus);
    }
    return count;
}
