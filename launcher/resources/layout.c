#include "launcher/resources/layout.h"

#include "base/log.h"
#include "launcher/resources/mapping.h"
#include "launcher/resources/placement_report.h"
#include "launcher/resources/slurm.h"
#include "tracker/protocol.h"

#include <stdlib.h>

static ruct_error find_hosts(const ruct_options *options, ruct_layout *layout)
{
    layout->own_hosts = calloc((size_t)options->program_count, sizeof *layout->own_hosts);
    if (layout->own_hosts == NULL) {
        return ruct_fail_no_memory("the programs' hosts");
    }
    layout->program_count = options->program_count;
    RUCT_TRY(ruct_job_hosts_find(options, &layout->hosts, layout->own_hosts, &layout->scheduler));
    for (int i = 0; i < options->program_count; i++) {
        ruct_hosts *own = &layout->own_hosts[i];
        ruct_hosts_drop_unusable(own);
        if (own->entry_count > 0 && own->count == 0) {
            return ruct_fail(RUCT_ERR_ARG, "the list of hosts for %.200s leaves it none",
                             options->programs[i].argv[0]);
        }
    }
    return RUCT_OK;
}

static ruct_error drop_this_host(ruct_hosts *hosts)
{
    ruct_hosts_resolve_local(hosts);
    for (int host = 0; host < hosts->count; host++) {
        hosts->list[host].is_excluded = hosts->list[host].is_local;
    }
    ruct_hosts_drop_unusable(hosts);
    return hosts->count > 0
               ? RUCT_OK
               : ruct_fail(RUCT_ERR_ARG,
                           "--nolocal leaves the job no host; name others with --host");
}

static long count_slots(const ruct_hosts *hosts, bool by_entry)
{
    long slots = 0;
    for (size_t next = 0; by_entry && ruct_hosts_next_entry(hosts, &next, hosts) >= 0;) {
        slots++;
    }
    for (int host = 0; !by_entry && host < hosts->count; host++) {
        slots += hosts->list[host].slots;
    }
    return slots;
}

/* For ranks that cannot go to another host. */
static ruct_error check_max_slots(const ruct_host *host, int ranks)
{
    return host->max_slots == 0 || ranks <= host->max_slots
               ? RUCT_OK
               : ruct_fail(
                     RUCT_ERR_ARG,
                     "%s may take only %d of its %d ranks; give it fewer, or raise max_slots=",
                     host->name, host->max_slots, ranks);
}

static ruct_error follow_rankfile(const ruct_options *options, ruct_layout *layout)
{
    RUCT_TRY(ruct_mapping_follow_rankfile(&options->rankfile, &layout->hosts, layout->size,
                                          layout->host_of));
    int ranks[RUCT_HOSTS_MAX] = {0};
    for (int rank = 0; rank < layout->size; rank++) {
        ranks[layout->host_of[rank]]++;
    }
    for (int i = 0; i < layout->hosts.count; i++) {
        const ruct_host *host = &layout->hosts.list[i];
        RUCT_TRY(check_max_slots(host, ranks[i]));
        if (options->policy.no_oversubscribe && options->slots_are_given &&
            ranks[i] > host->slots) {
            return ruct_fail(
                RUCT_ERR_ARG,
                "the rankfile gives %s more ranks than slots; add slots, or drop nooversubscribe",
                host->name);
        }
    }
    return RUCT_OK;
}

ruct_error ruct_layout_assign_ranks(const ruct_options *options, ruct_layout *layout)
{
    long size =
        layout->size > 0 ? layout->size : count_slots(&layout->hosts, options->policy.by_entry);
    if (size < 1 || size > RUCT_TRACKER_RANKS_MAX) {
        return ruct_fail(RUCT_ERR_ARG, "the hosts have %ld slots, and a job has at most %d ranks",
                         size, RUCT_TRACKER_RANKS_MAX);
    }
    /* Without -n, -N and ppr:N say how many ranks each host gets. */
    bool is_exact =
        layout->size == 0 && (options->ranks_per_host > 0 || options->policy.ranks_per_domain > 0);
    for (int i = 0; is_exact && i < layout->hosts.count; i++) {
        RUCT_TRY(check_max_slots(&layout->hosts.list[i], layout->hosts.list[i].slots));
    }
    layout->size = (int)size;
    layout->host_of = calloc((size_t)size, sizeof *layout->host_of);
    if (layout->host_of == NULL) {
        return ruct_fail_no_memory("the ranks' hosts");
    }
    RUCT_TRY(ruct_options_check_size(options, layout->size));
    return options->rankfile.count > 0
               ? follow_rankfile(options, layout)
               : ruct_mapping_assign(options, &layout->hosts, layout->own_hosts, layout->size,
                                     layout->host_of);
}

static void drop_idle_hosts(ruct_layout *layout)
{
    ruct_hosts *hosts = &layout->hosts;
    bool has_ranks[RUCT_HOSTS_MAX] = {false};
    int new_index[RUCT_HOSTS_MAX] = {0};
    for (int rank = 0; rank < layout->size; rank++) {
        has_ranks[layout->host_of[rank]] = true;
    }
    for (int host = 0, kept = 0; host < hosts->count; host++) {
        hosts->list[host].is_excluded = !has_ranks[host];
        new_index[host] = kept;
        kept += has_ranks[host];
    }
    ruct_hosts_drop_unusable(hosts);
    for (int rank = 0; rank < layout->size; rank++) {
        layout->host_of[rank] = new_index[layout->host_of[rank]];
    }
}

/* Leaves the ranks unassigned if the hosts' hardware decides how many each takes. */
static ruct_error map_ranks(ruct_options *options, ruct_layout *layout)
{
    ruct_hosts *hosts = &layout->hosts;
    int each = ruct_mapping_ranks_per_host(options);
    for (int host = 0; host < hosts->count && each > 0; host++) {
        hosts->list[host].slots = each;
    }
    if (options->rankfile.count > 0 ||
        (hosts->count > 0 && (each > 0 || options->policy.ranks_per_domain == 0))) {
        RUCT_TRY(ruct_layout_assign_ranks(options, layout));
        drop_idle_hosts(layout);
    } else if (hosts->count == 0 && layout->size == 0) {
        layout->size = each;
    }
    ruct_hosts_resolve_local(hosts);
    /* Only an agent can copy stdin to several ranks, so then even this host alone gets one. */
    if (options->stdin_rank == RUCT_STDIN_ALL) {
        return hosts->count > 0 ? RUCT_OK : ruct_hosts_add(hosts, "localhost", 1);
    }
    if (hosts->count == 1 && hosts->list[0].is_local) {
        options->max_ranks = hosts->list[0].max_slots;
        ruct_hosts_free(hosts);
    }
    return RUCT_OK;
}

static bool are_slots_given(const ruct_options *options, const ruct_hosts *hosts)
{
    bool all = hosts->count > 0;
    for (int host = 0; host < hosts->count; host++) {
        all &= hosts->list[host].has_count || ruct_mapping_ranks_per_host(options) > 0;
    }
    return all;
}

ruct_error ruct_layout_make(ruct_options *options, ruct_layout *layout)
{
    *layout = (ruct_layout){.size = ruct_options_size(options)};
    ruct_policy *policy = &options->policy;
    ruct_hosts *hosts = &layout->hosts;
    RUCT_TRY(find_hosts(options, layout));
    if (layout->scheduler == RUCT_SCHEDULER_SLURM) {
        policy->cpus_if_free = ruct_slurm_cpus_per_task();
        policy->gpus_per_rank =
            policy->gpus_per_rank > 0 ? policy->gpus_per_rank : ruct_slurm_gpus_per_task();
    }
    RUCT_TRY(options->display_allocation ? ruct_placement_report_show_hosts(hosts) : RUCT_OK);
    RUCT_TRY(options->no_local ? drop_this_host(hosts) : RUCT_OK);
    options->slots_are_given = are_slots_given(options, hosts);
    RUCT_TRY(map_ranks(options, layout));
    return hosts->count > 1 || (hosts->count == 1 && !hosts->list[0].is_local)
               ? ruct_scheduler_choose_launcher(layout->scheduler, options, &layout->by_scheduler)
               : RUCT_OK;
}

void ruct_layout_free(ruct_layout *layout)
{
    ruct_hosts_free(&layout->hosts);
    for (int i = 0; i < layout->program_count; i++) {
        ruct_hosts_free(&layout->own_hosts[i]);
    }
    free(layout->own_hosts);
    free(layout->host_of);
}

const char *ruct_layout_host_name(const ruct_layout *layout, int rank)
{
    return layout->hosts.count > 0 ? layout->hosts.list[layout->host_of[rank]].name
                                   : ruct_host_name();
}
