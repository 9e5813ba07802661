#include "launcher/resources/job_hosts.h"

#include "base/text.h"
#include "tracker/protocol.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    ruct_hosts given;       /* The job's --host and --hostfile, in their order. */
    ruct_hosts named;       /* Those from --host alone. */
    ruct_hosts listed;      /* Those from --hostfile alone, or else from the default hostfile. */
    ruct_hosts of_programs; /* From the lists between colons. */
    ruct_hosts *own;        /* The same by program, and borrowed. */
    ruct_hosts allocation;
    ruct_scheduler scheduler;
} sources;

static bool is_usable(const ruct_host *host)
{
    return host->slots > 0 && !host->is_excluded;
}

static int count_usable(const ruct_hosts *hosts)
{
    int count = 0;
    for (int i = 0; i < hosts->count; i++) {
        count += is_usable(&hosts->list[i]);
    }
    return count;
}

/* True of an empty list too. */
static bool only_excludes(const ruct_hosts *hosts)
{
    bool all = true;
    for (int i = 0; i < hosts->count && all; i++) {
        all = hosts->list[i].is_excluded;
    }
    return all;
}

/* Whether `pool` has every host of `hosts` that could get a rank. */
static bool is_within(const ruct_hosts *hosts, const ruct_hosts *pool)
{
    bool within = pool->count > 0;
    for (int i = 0; i < hosts->count && within; i++) {
        within = !is_usable(&hosts->list[i]) || ruct_hosts_find(pool, hosts->list[i].name) >= 0;
    }
    return within;
}

/* Kubeflow's operator sets this beside its hostfile. */
static void apply_default_slots(ruct_hosts *hosts)
{
    static const char variable[] = "OMPI_MCA_orte_set_default_slots";
    const char *text = getenv(variable);
    long slots = 1;
    for (int i = 0; i < hosts->count && text != NULL; i++) {
        if (hosts->list[i].has_count) {
            continue;
        }
        if (!ruct_text_to_long(text, 1, RUCT_TRACKER_RANKS_MAX, &slots)) {
            fprintf(stderr,
                    "ructrun: %s=%.64s is no number, so a host without slots= has one slot; "
                    "--map-by ppr:1:core counts cores\n",
                    variable, text);
            return;
        }
        hosts->list[i].slots = (int)slots;
    }
}

static ruct_error read_hostfile(const char *path, ruct_hosts *hosts)
{
    RUCT_TRY(ruct_hosts_read_file(path, hosts));
    apply_default_slots(hosts);
    return RUCT_OK;
}

/* As for the job, a program's --host picks from its --hostfile. */
static bool is_picked_from(const ruct_options *options, const ruct_host_list *list)
{
    bool found = false;
    for (int i = 0; i < options->host_list_count && list->is_file && !found; i++) {
        found = options->host_lists[i].program == list->program && !options->host_lists[i].is_file;
    }
    return found;
}

/* A list is read once, since a file may be a pipe. `read` is left for the caller to free. */
static ruct_error read_list(const ruct_options *options, const ruct_host_list *list,
                            ruct_hosts *read, sources *from)
{
    RUCT_TRY(list->is_file ? read_hostfile(list->text, read)
                           : ruct_hosts_read_list(list->text, read));
    if (list->program >= 0) {
        RUCT_TRY(is_picked_from(options, list)
                     ? RUCT_OK
                     : ruct_hosts_add_all(&from->own[list->program], read));
        return ruct_hosts_add_all(&from->of_programs, read);
    }
    RUCT_TRY(ruct_hosts_add_all(list->is_file ? &from->listed : &from->named, read));
    return ruct_hosts_add_all(&from->given, read);
}

/* Under Hydra, the entries "a b a b" would give ranks 0 and 2 to a. */
static void warn_if_order_is_lost(const ruct_options *options, const ruct_hosts *hosts,
                                  const char *name, int program)
{
    if (!hosts->is_interleaved) {
        return;
    }
    const ruct_policy *policy = &options->programs[RUCT_MAX(program, 0)].policy;
    if (!policy->by_entry && !policy->by_host && policy->ranking == RUCT_RANK_AS_MAPPED &&
        options->rankfile.count == 0) {
        fprintf(stderr,
                "ructrun: %.200s names a host again after another, but a host's ranks are "
                "consecutive; --map-by seq gives each entry one rank, in order\n",
                name);
    }
}

static ruct_error read_lists(const ruct_options *options, sources *from)
{
    ruct_error error = RUCT_OK;
    for (int i = 0; i < options->host_list_count && error == RUCT_OK; i++) {
        ruct_hosts read = {0};
        const ruct_host_list *list = &options->host_lists[i];
        error = read_list(options, list, &read, from);
        if (error == RUCT_OK && list->expects_order) {
            warn_if_order_is_lost(options, &read, list->text, list->program);
        }
        ruct_hosts_free(&read);
    }
    return error;
}

/* Returns its path or NULL, and what names it. A rank inherits the variables, but a ructrun that it
 * starts is one of many, and stays on its host. */
static const char *find_default_hostfile(const ruct_options *options, const char **source)
{
    static const char *const variables[] = {
        "OMPI_MCA_orte_default_hostfile", "OMPI_MCA_prte_default_hostfile",
        "PRTE_MCA_prte_default_hostfile", "HYDRA_HOST_FILE", "I_MPI_HYDRA_HOST_FILE"};
    const char *path = options->default_hostfile;
    *source = "the default hostfile";
    for (size_t i = 0; i < RUCT_LENGTH(variables) && (path == NULL || *path == '\0'); i++) {
        *source = variables[i];
        path = getenv(RUCT_ENV_TRACKER) == NULL ? getenv(variables[i]) : NULL;
    }
    return path == NULL || *path == '\0' || strcmp(path, "none") == 0 ? NULL : path;
}

static ruct_error read_default_hostfile(const ruct_options *options, sources *from)
{
    const char *source;
    const char *path = find_default_hostfile(options, &source);
    if (path == NULL) {
        return RUCT_OK;
    }
    ruct_error error = read_hostfile(path, &from->listed);
    bool is_needed = options->host_list_count == 0;
    if (error != RUCT_OK) {
        ruct_hosts_free(&from->listed);
        if (is_needed) {
            return ruct_fail(error, "%s: %s", source, ruct_error_message());
        }
        fprintf(stderr, "ructrun: ignoring %s: %s\n", source, ruct_error_message());
        return RUCT_OK;
    }
    /* A variable from a login script must not send ranks to other people's nodes. */
    if (from->allocation.count > 0 && !is_within(&from->listed, &from->allocation)) {
        ruct_hosts_free(&from->listed);
        if (is_needed) {
            fprintf(stderr,
                    "ructrun: %s names hosts outside %s's allocation, which is used instead; "
                    "--hostfile would insist on them\n",
                    source, ruct_scheduler_name(from->scheduler));
        }
    }
    if (is_needed && strcmp(source, "HYDRA_HOST_FILE") == 0) {
        warn_if_order_is_lost(options, &from->listed, source, RUCT_FOR_JOB);
    }
    return RUCT_OK;
}

/* A picked host is as the hostfile has it, unless --host gives its slots. */
static ruct_error pick(const ruct_hosts *named, const ruct_hosts *listed, ruct_hosts *hosts)
{
    for (const ruct_host *host = named->list; host < named->list + named->count; host++) {
        if (!is_usable(host)) {
            continue;
        }
        ruct_host picked = listed->list[ruct_hosts_find(listed, host->name)];
        if (host->has_count) {
            picked.slots = host->slots;
            picked.is_excluded = false;
        }
        if (!is_usable(&picked)) {
            return ruct_fail(RUCT_ERR_ARG,
                             "the hostfile gives %s no slots; --host %s:1 would give it one",
                             host->name, host->name);
        }
        RUCT_TRY(ruct_hosts_add_entry(hosts, &picked));
    }
    return ruct_hosts_copy_order(hosts, named);
}

static void exclude(const ruct_hosts *entries, ruct_hosts *hosts)
{
    for (int i = 0; i < entries->count; i++) {
        int found =
            entries->list[i].is_excluded ? ruct_hosts_find(hosts, entries->list[i].name) : -1;
        if (found >= 0) {
            hosts->list[found].is_excluded = true;
        }
    }
}

static ruct_error choose(const sources *from, ruct_hosts *hosts)
{
    if (count_usable(&from->named) > 0 && is_within(&from->named, &from->listed)) {
        return pick(&from->named, &from->listed, hosts);
    }
    const ruct_hosts *chosen = !only_excludes(&from->given)    ? &from->given
                               : !only_excludes(&from->listed) ? &from->listed
                                                               : &from->allocation;
    RUCT_TRY(ruct_hosts_add_all(hosts, chosen));
    ruct_hosts_drop_unusable(hosts);
    exclude(&from->given, hosts);
    if (chosen == &from->allocation) {
        exclude(&from->listed, hosts);
    }
    return RUCT_OK;
}

static ruct_error add_programs_hosts(const ruct_hosts *of_programs, ruct_hosts *hosts)
{
    const ruct_hosts of_job = *hosts;
    for (int i = 0; i < of_programs->count; i++) {
        const ruct_host *host = &of_programs->list[i];
        if (is_usable(host) && ruct_hosts_find(&of_job, host->name) < 0) {
            RUCT_TRY(ruct_hosts_add_entry(hosts, host));
        }
    }
    return RUCT_OK;
}

/* A scheduler's commands know a host by one spelling alone. */
static ruct_error respell(const ruct_hosts *allocation, ruct_hosts *hosts)
{
    ruct_hosts old = *hosts;
    ruct_error error = RUCT_OK;
    *hosts = (ruct_hosts){0};
    for (int i = 0; i < old.count && error == RUCT_OK; i++) {
        ruct_host host = old.list[i];
        host.name = allocation->list[ruct_hosts_find(allocation, host.name)].name;
        error = ruct_hosts_add_entry(hosts, &host);
    }
    error = error == RUCT_OK ? ruct_hosts_copy_order(hosts, &old) : error;
    ruct_hosts_free(&old);
    return error;
}

static ruct_error find(const ruct_options *options, sources *from, ruct_hosts *hosts,
                       ruct_scheduler *scheduler)
{
    RUCT_TRY(read_lists(options, from));
    /* Hosts that the user names need no allocation, so they are the way round a broken one. */
    ruct_error error = ruct_scheduler_read_allocation(&from->allocation, &from->scheduler);
    if (error != RUCT_OK && only_excludes(&from->given) && from->of_programs.count == 0) {
        return error;
    }
    if (error != RUCT_OK) {
        ruct_hosts_free(&from->allocation);
    }
    ruct_hosts_resolve_local(&from->allocation);
    RUCT_TRY(from->listed.count == 0 ? read_default_hostfile(options, from) : RUCT_OK);
    RUCT_TRY(choose(from, hosts));
    bool has_any = options->host_list_count + from->listed.count + from->allocation.count > 0;
    ruct_hosts_drop_unusable(hosts);
    RUCT_TRY(add_programs_hosts(&from->of_programs, hosts));
    if (has_any && hosts->count == 0) {
        return ruct_fail(RUCT_ERR_ARG, "no host is left for the ranks: each has slots=0, or is "
                                       "excluded with \"^\"");
    }
    if (!is_within(hosts, &from->allocation)) {
        return RUCT_OK;
    }
    *scheduler = from->scheduler;
    return respell(&from->allocation, hosts);
}

ruct_error ruct_job_hosts_find(const ruct_options *options, ruct_hosts *hosts,
                               ruct_hosts *own_hosts, ruct_scheduler *scheduler)
{
    sources from = {.own = own_hosts};
    *scheduler = RUCT_SCHEDULER_NONE;
    ruct_error error = find(options, &from, hosts, scheduler);
    ruct_hosts_free(&from.given);
    ruct_hosts_free(&from.named);
    ruct_hosts_free(&from.listed);
    ruct_hosts_free(&from.of_programs);
    ruct_hosts_free(&from.allocation);
    return error;
}
