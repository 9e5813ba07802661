#include "launcher/resources/mapping.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* A host that may take ranks of the program that is being mapped. */
typedef struct {
    int host;
    int slots;
    int free; /* Its slots in the first round. */
    int taken;
} candidate;

typedef struct {
    const ruct_hosts *hosts;
    int used[RUCT_HOSTS_MAX]; /* By host: how many ranks it has so far. */
    candidate candidates[RUCT_HOSTS_MAX];
    int count;
    bool slots_are_given;
    size_t next_entry; /* Of the job's hosts, for --map-by seq. */
} mapper;

static int per_host(int ranks_per_host, const ruct_policy *policy)
{
    return ranks_per_host > 0                  ? ranks_per_host
           : policy->domain == RUCT_LEVEL_HOST ? policy->ranks_per_domain
                                               : 0;
}

int ruct_mapping_ranks_per_host(const ruct_options *options)
{
    return per_host(options->ranks_per_host, &options->policy);
}

/* `each` is the program's ranks for each host, or 0. It is `shared` if it is the job's too. */
static void list_candidates(mapper *m, const ruct_hosts *own, int each, bool shared,
                            bool by_hardware)
{
    const ruct_hosts *from = own->count > 0 ? own : m->hosts;
    m->count = 0;
    for (int i = 0; i < from->count; i++) {
        int host = own->count > 0 ? ruct_hosts_find(m->hosts, own->list[i].name) : i;
        if (host < 0) {
            continue;
        }
        int slots = by_hardware ? m->hosts->list[host].slots : from->list[i].slots;
        int free = slots - m->used[host];
        if (each > 0 && (own->count > 0 || !shared)) {
            slots = each;
            free = free > 0 || own->count > 0 ? each : 0;
        }
        m->candidates[m->count++] = (candidate){host, slots, free, 0};
    }
}

/* Gives the candidate a rank, unless it has had `slots` in this round or may have no more. */
static bool take(mapper *m, candidate *c, int in_this_round, bool is_first_round)
{
    int most = m->hosts->list[c->host].max_slots;
    if (in_this_round >= (is_first_round ? c->free : c->slots) ||
        (most > 0 && m->used[c->host] >= most)) {
        return false;
    }
    m->used[c->host]++;
    c->taken++;
    return true;
}

/* Fills every slot once, or until there are `size` ranks. Returns the new number of ranks. */
static int fill_round(mapper *m, bool by_host, bool is_first, int rank, int size, int *chosen)
{
    for (int turn = 0, before = -1; by_host && rank > before; turn++) {
        before = rank;
        for (int i = 0; i < m->count && rank < size; i++) {
            if (take(m, &m->candidates[i], turn, is_first)) {
                chosen[rank++] = i;
            }
        }
    }
    for (int i = 0; !by_host && i < m->count; i++) {
        for (int slot = 0; rank < size && take(m, &m->candidates[i], slot, is_first); slot++) {
            chosen[rank++] = i;
        }
    }
    return rank;
}

static ruct_error fill(mapper *m, const ruct_policy *policy, int size, int *chosen)
{
    bool by_host = policy->by_host || policy->spans;
    int rank = fill_round(m, by_host, true, 0, size, chosen);
    /* Where no slots are given, the host's CPUs are the limit, and its placement checks that. */
    if (rank < size && policy->no_oversubscribe && m->slots_are_given) {
        return ruct_fail(RUCT_ERR_ARG,
                         "%d ranks do not fit in %d slot%s; add hosts, or drop nooversubscribe",
                         size, rank, rank == 1 ? "" : "s");
    }
    while (rank < size) {
        int before = rank;
        if ((rank = fill_round(m, by_host, false, rank, size, chosen)) == before) {
            return ruct_fail(
                RUCT_ERR_ARG,
                "the hosts may take only %d of %d ranks; add hosts, or raise max_slots=", rank,
                size);
        }
    }
    return RUCT_OK;
}

/* Numbers the ranks anew, and keeps how many each candidate has. */
static void renumber(const mapper *m, bool by_host, int size, int *chosen)
{
    for (int rank = 0, turn = 0; rank < size; turn++) {
        for (int i = 0; i < m->count; i++) {
            int taken = m->candidates[i].taken;
            for (int left = by_host ? turn < taken : taken; left > 0; left--) {
                chosen[rank++] = i;
            }
        }
    }
}

static ruct_error follow_entries(mapper *m, const ruct_hosts *own, int size, int *host_of)
{
    size_t own_next = 0;
    for (int rank = 0; rank < size; rank++) {
        host_of[rank] = own->count > 0 ? ruct_hosts_next_entry(own, &own_next, m->hosts)
                                       : ruct_hosts_next_entry(m->hosts, &m->next_entry, m->hosts);
        if (host_of[rank] < 0) {
            return ruct_fail(RUCT_ERR_ARG,
                             "--map-by seq has entries for only %d of %d ranks; name a host once "
                             "for each of its ranks",
                             rank, size);
        }
        m->used[host_of[rank]]++;
    }
    return RUCT_OK;
}

static ruct_error map_program(mapper *m, const ruct_options *options, int index,
                              const ruct_hosts *own, int size, int *host_of)
{
    const ruct_program *program = &options->programs[index];
    const ruct_policy *policy = &program->policy;
    int each = per_host(program->ranks_per_host, policy);
    if (policy->by_entry) {
        return each == 0 && policy->ranking == RUCT_RANK_AS_MAPPED
                   ? follow_entries(m, own, size, host_of)
                   : ruct_fail(RUCT_ERR_ARG, "--map-by seq takes neither -N nor --rank-by");
    }
    bool by_hardware = each == 0 && policy->ranks_per_domain > 0;
    if (by_hardware && options->policy.ranks_per_domain == 0 && m->hosts->count > 1) {
        return ruct_fail(RUCT_ERR_ARG,
                         "on several hosts, ppr:N for a part of a host must be for the "
                         "whole job; give it once, or give the programs -N");
    }
    list_candidates(m, own, each, each == ruct_mapping_ranks_per_host(options), by_hardware);
    RUCT_TRY(fill(m, policy, size, host_of));
    /* Neighbours communicate most, so they share a host unless the user has asked for a pattern. */
    bool has_pattern = policy->by_host || (!policy->spans && (each > 0 || by_hardware));
    if (policy->ranking != RUCT_RANK_AS_MAPPED || !has_pattern) {
        renumber(m, policy->ranking == RUCT_RANK_BY_HOST, size, host_of);
    }
    for (int rank = 0; rank < size; rank++) {
        host_of[rank] = m->candidates[host_of[rank]].host;
    }
    return RUCT_OK;
}

static bool programs_differ(const ruct_options *options, const ruct_hosts *own_hosts)
{
    const ruct_program *first = &options->programs[0];
    bool differ = false;
    for (int i = 0; i < options->program_count && !differ; i++) {
        const ruct_program *other = &options->programs[i];
        differ = own_hosts[i].count > 0 || other->ranks_per_host != first->ranks_per_host ||
                 other->policy.ranks_per_domain != first->policy.ranks_per_domain ||
                 other->policy.by_host != first->policy.by_host ||
                 other->policy.by_entry != first->policy.by_entry ||
                 other->policy.spans != first->policy.spans ||
                 other->policy.ranking != first->policy.ranking;
    }
    return differ;
}

ruct_error ruct_mapping_assign(const ruct_options *options, const ruct_hosts *hosts,
                               const ruct_hosts *own_hosts, int size, int *host_of)
{
    mapper *m = calloc(1, sizeof *m);
    if (m == NULL) {
        return ruct_fail_no_memory("the ranks' hosts");
    }
    m->hosts = hosts;
    m->slots_are_given = options->slots_are_given;
    bool differ = programs_differ(options, own_hosts);
    ruct_error error = RUCT_OK;
    for (int program = 0, rank = 0; rank < size && error == RUCT_OK; program++) {
        int count = differ ? options->programs[program].ranks : size;
        error = map_program(m, options, program, &own_hosts[program], count, host_of + rank);
        rank += count;
    }
    free(m);
    return error;
}

static ruct_error find_host(const char *name, ruct_hosts *hosts, int given, int *host)
{
    long index;
    if (strncmp(name, "+n", 2) == 0) {
        if (!ruct_text_to_long(name + 2, 0, RUCT_MAX(given, 1) - 1, &index)) {
            return ruct_fail(RUCT_ERR_ARG, "%.64s is not one of +n0 to +n%d, the job's hosts", name,
                             RUCT_MAX(given, 1) - 1);
        }
        name = given > 0 ? hosts->list[index].name : "localhost";
    }
    if (given == 0) {
        RUCT_TRY(ruct_hosts_add(hosts, name, 1));
    }
    *host = ruct_hosts_find(hosts, name);
    return *host >= 0 ? RUCT_OK
                      : ruct_fail(RUCT_ERR_ARG,
                                  "%.256s is not one of the job's hosts; add it with --host", name);
}

ruct_error ruct_mapping_follow_rankfile(const ruct_rankfile *rankfile, ruct_hosts *hosts, int size,
                                        int *host_of)
{
    int given = hosts->count;
    for (int rank = 0; rank < size; rank++) {
        if (find_host(rankfile->entries[rank].host, hosts, given, &host_of[rank]) != RUCT_OK) {
            return ruct_fail(RUCT_ERR_ARG, "the rankfile, rank %d: %s", rank, ruct_error_message());
        }
    }
    return RUCT_OK;
}
