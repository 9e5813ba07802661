#include "launcher/resources/layout.h"

#include "base/log.h"
#include "launcher/resources/slurm.h"
#include "tracker/protocol.h"

#include <stdlib.h>

/* The N of -N or ppr:N:node, which replaces each host's slots; or 0. */
static int ranks_per_host(const ruct_options *options)
{
    const ruct_policy *policy = &options->policy;
    return options->ranks_per_host > 0         ? options->ranks_per_host
           : policy->domain == RUCT_LEVEL_HOST ? policy->ranks_per_domain
                                               : 0;
}

/* Round-robin over the hosts, skipping those whose slots are full. Once all are, it starts again.
 */
static void assign_by_host(ruct_layout *layout, int most_slots)
{
    for (int rank = 0, turn = 0; rank < layout->size; turn = (turn + 1) % most_slots) {
        for (int host = 0; host < layout->hosts.count && rank < layout->size; host++) {
            if (turn < layout->hosts.list[host].slots) {
                layout->host_of[rank++] = host;
            }
        }
    }
}

static void assign_by_slot(ruct_layout *layout)
{
    for (int rank = 0, host = 0; rank < layout->size; host = (host + 1) % layout->hosts.count) {
        for (int slot = 0; slot < layout->hosts.list[host].slots && rank < layout->size; slot++) {
            layout->host_of[rank++] = host;
        }
    }
}

static int ascending(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

ruct_error ruct_layout_assign_ranks(const ruct_options *options, ruct_layout *layout)
{
    long slots = 0;
    int most_slots = 1;
    for (int host = 0; host < layout->hosts.count; host++) {
        slots += layout->hosts.list[host].slots;
        most_slots = RUCT_MAX(most_slots, layout->hosts.list[host].slots);
    }
    long size = layout->size > 0 ? layout->size : slots;
    if (size < 1 || size > RUCT_TRACKER_RANKS_MAX) {
        return ruct_fail(RUCT_ERR_ARG, "the hosts have %ld slots, and a job has at most %d ranks",
                         size, RUCT_TRACKER_RANKS_MAX);
    }
    layout->size = (int)size;
    layout->host_of = calloc((size_t)size, sizeof *layout->host_of);
    if (layout->host_of == NULL) {
        return ruct_fail_no_memory("the ranks' hosts");
    }
    if (options->policy.by_host) {
        assign_by_host(layout, most_slots);
        return RUCT_OK;
    }
    assign_by_slot(layout);
    /* With more ranks than slots, renumber so that each host's ranks are consecutive, since
     * neighbours communicate most. A pattern that the user has asked for is kept. */
    if (ranks_per_host(options) == 0 && options->policy.ranks_per_domain == 0) {
        qsort(layout->host_of, (size_t)size, sizeof *layout->host_of, ascending);
    }
    return RUCT_OK;
}

/* Both ways of assigning start at the first host and skip none, so idle hosts are at the end. */
static void drop_idle_hosts(ruct_layout *layout)
{
    int last = 0;
    for (int rank = 0; rank < layout->size; rank++) {
        last = RUCT_MAX(last, layout->host_of[rank]);
    }
    while (layout->hosts.count > last + 1) {
        free(layout->hosts.list[--layout->hosts.count].name);
    }
}

ruct_error ruct_layout_make(ruct_options *options, ruct_layout *layout)
{
    *layout = (ruct_layout){.size = ruct_options_size(options)};
    ruct_policy *policy = &options->policy;
    ruct_hosts *hosts = &layout->hosts;
    RUCT_TRY(ruct_job_hosts_find(options, hosts, &layout->scheduler));
    if (layout->scheduler == RUCT_SCHEDULER_SLURM) {
        policy->cpus_if_free = ruct_slurm_cpus_per_task();
        policy->gpus_per_rank =
            policy->gpus_per_rank > 0 ? policy->gpus_per_rank : ruct_slurm_gpus_per_task();
    }
    int each = ranks_per_host(options);
    for (int host = 0; host < hosts->count && each > 0; host++) {
        hosts->list[host].slots = each;
    }
    if (hosts->count == 0) {
        layout->size = layout->size > 0 ? layout->size : each;
    } else if (each > 0 || policy->ranks_per_domain == 0) {
        RUCT_TRY(ruct_layout_assign_ranks(options, layout));
        drop_idle_hosts(layout);
    }
    ruct_hosts_resolve_local(hosts);
    if (hosts->count == 1 && hosts->list[0].is_local) {
        ruct_hosts_free(hosts);
    }
    return hosts->count > 0
               ? ruct_scheduler_choose_launcher(layout->scheduler, options, &layout->by_scheduler)
               : RUCT_OK;
}

void ruct_layout_free(ruct_layout *layout)
{
    ruct_hosts_free(&layout->hosts);
    free(layout->host_of);
}

const char *ruct_layout_host_name(const ruct_layout *layout, int rank)
{
    return layout->hosts.count > 0 ? layout->hosts.list[layout->host_of[rank]].name
                                   : ruct_host_name();
}
