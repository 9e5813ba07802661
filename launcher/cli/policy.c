#include "launcher/cli/policy.h"

#include "base/text.h"
#include "tracker/protocol.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    ruct_topo_level level;
} levels[] = {
    {"none", RUCT_LEVEL_HOST},         {"slot", RUCT_LEVEL_HOST},      {"node", RUCT_LEVEL_HOST},
    {"socket", RUCT_LEVEL_SOCKET},     {"package", RUCT_LEVEL_SOCKET}, {"numa", RUCT_LEVEL_NUMA},
    {"l3cache", RUCT_LEVEL_L3},        {"l2cache", RUCT_LEVEL_L2},     {"core", RUCT_LEVEL_CORE},
    {"hwthread", RUCT_LEVEL_HWTHREAD}, {"l1cache", RUCT_LEVEL_L1},     {"board", RUCT_LEVEL_HOST},
    {"machine", RUCT_LEVEL_HOST},
};

/* Open MPI's modifiers that allow what is always allowed here, or ask for the default. */
static const char *const ignored_modifiers[] = {"overload-allowed", "if-supported", "corecpus"};

static bool read_level(const char *word, ruct_topo_level *level)
{
    for (size_t i = 0; word != NULL && i < RUCT_LENGTH(levels); i++) {
        if (strcasecmp(word, levels[i].name) == 0) {
            *level = levels[i].level;
            return true;
        }
    }
    return false;
}

static bool read_count(const char *word, int *count)
{
    long number;
    if (word == NULL || !ruct_text_to_long(word, 1, RUCT_TRACKER_RANKS_MAX, &number)) {
        return false;
    }
    *count = (int)number;
    return true;
}

/* What follows `prefix` in `text`, or NULL if it does not begin so. */
static const char *after(const char *prefix, const char *text)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static bool read_modifier(const char *word, ruct_policy *policy)
{
    const struct {
        const char *name;
        bool *field;
        bool value;
    } switches[] = {
        {"hwtcpus", &policy->hwthreads, true},
        {"ordered", &policy->is_ordered, true},
        {"span", &policy->spans, true},
        {"nooversubscribe", &policy->no_oversubscribe, true},
        {"oversubscribe", &policy->no_oversubscribe, false},
    };
    if (after("PE=", word) != NULL) {
        return read_count(after("PE=", word), &policy->cpus_per_rank);
    }
    for (size_t i = 0; i < RUCT_LENGTH(switches); i++) {
        if (strcasecmp(word, switches[i].name) == 0) {
            *switches[i].field = switches[i].value;
            return true;
        }
    }
    for (size_t i = 0; i < RUCT_LENGTH(ignored_modifiers); i++) {
        if (strcasecmp(word, ignored_modifiers[i]) == 0) {
            return true;
        }
    }
    return false;
}

static bool read_modifiers(char *rest, ruct_policy *policy)
{
    bool good = true;
    while (rest != NULL && good) {
        good = read_modifier(strsep(&rest, ":,"), policy);
    }
    return good;
}

/* Reads "core" or "socket:PE=2", and Hydra's "core:4", which gives each rank four cores. */
static bool read_object(char *rest, ruct_topo_level *level, ruct_policy *policy)
{
    int count;
    if (!read_level(strsep(&rest, ":"), level)) {
        return false;
    }
    if (!read_count(rest, &count)) {
        return read_modifiers(rest, policy);
    }
    policy->cpus_per_rank = count > 1 ? count : policy->cpus_per_rank;
    return count == 1 || *level >= RUCT_LEVEL_CORE;
}

/* Ranges such as "0,4-7" are checked where they are used, against the host's CPUs. */
static bool is_cpu_list(const char *text, const char *characters)
{
    return *text != '\0' && text[strspn(text, characters)] == '\0';
}

static bool read_binding(const char *text, char *rest, ruct_policy *policy)
{
    policy->has_bind_to = true;
    policy->cpu_groups = after("user:", text);
    if (policy->cpu_groups != NULL) {
        policy->bind_to = RUCT_LEVEL_HWTHREAD;
        return is_cpu_list(policy->cpu_groups, RUCT_CPU_LIST_CHARACTERS "+");
    }
    if (after("cpu-list", text) != NULL || after("cpulist", text) != NULL) {
        policy->bind_to = RUCT_LEVEL_HOST;
        strsep(&rest, ":");
        return read_modifiers(rest, policy);
    }
    return read_object(rest, &policy->bind_to, policy);
}

static bool read_mapping(const char *text, char *rest, ruct_policy *policy)
{
    if (*rest == ':') {
        return read_modifiers(rest + 1, policy);
    }
    policy->ranks_per_domain = 0;
    policy->domain = RUCT_LEVEL_HOST;
    policy->by_host = strcspn(text, ":") == strlen("node") && after("node", text) != NULL;
    policy->by_entry = strcspn(text, ":") == strlen("seq") && after("seq", text) != NULL;
    if (policy->by_entry) {
        strsep(&rest, ":");
        return read_modifiers(rest, policy);
    }
    if (after("pe-list=", text) != NULL) {
        policy->cpu_list = after("pe-list=", text);
        return is_cpu_list(after("pe-list=", strsep(&rest, ":")), RUCT_CPU_LIST_CHARACTERS) &&
               read_modifiers(rest, policy);
    }
    if (after("ppr:", text) != NULL) {
        strsep(&rest, ":");
        if (!read_count(strsep(&rest, ":"), &policy->ranks_per_domain)) {
            return false;
        }
    }
    return read_object(rest, &policy->domain, policy);
}

/* Has `read` work on a copy of `text`, which it may cut up. */
static ruct_error read_with(bool (*read)(const char *text, char *copy, ruct_policy *policy),
                            const char *text, ruct_policy *policy, const char *usage)
{
    char *copy = strdup(text);
    if (copy == NULL) {
        return ruct_fail_no_memory("the command line");
    }
    bool good = read(text, copy, policy);
    free(copy);
    return good ? RUCT_OK : ruct_fail(RUCT_ERR_ARG, "%s, not \"%.64s\"", usage, text);
}

ruct_error ruct_policy_read_bind_to(const char *text, ruct_policy *policy)
{
    return read_with(read_binding, text, policy,
                     "--bind-to takes none, hwthread, core, l1cache, l2cache, l3cache, numa, "
                     "socket, core:N, cpu-list:ordered or user:LIST");
}

ruct_error ruct_policy_read_map_by(const char *text, ruct_policy *policy)
{
    return read_with(
        read_mapping, text, policy,
        "--map-by takes slot, node, seq, socket, numa, l3cache, l2cache, l1cache, core or "
        "hwthread, with ppr:N: before it or :PE=N after it");
}

ruct_error ruct_policy_read_rank_by(const char *text, ruct_policy *policy)
{
    policy->ranking = strcasecmp(text, "node") == 0   ? RUCT_RANK_BY_HOST
                      : strcasecmp(text, "slot") == 0 ? RUCT_RANK_BY_SLOT
                                                      : RUCT_RANK_BY_LEVEL;
    policy->ranking_level = RUCT_LEVEL_HOST; /* With one object, ranks are in their CPUs' order. */
    if (strcasecmp(text, "fill") == 0 || read_level(text, &policy->ranking_level)) {
        return RUCT_OK;
    }
    return ruct_fail(
        RUCT_ERR_ARG,
        "--rank-by takes slot, node, fill, or a part of a host such as socket or core, "
        "not \"%.64s\"; --rankfile can give any other order",
        text);
}

ruct_error ruct_policy_read_cpu_list(const char *text, ruct_policy *policy)
{
    policy->cpu_list = text;
    return is_cpu_list(text, RUCT_CPU_LIST_CHARACTERS)
               ? RUCT_OK
               : ruct_fail(RUCT_ERR_ARG, "a list of cores is like 0,4-7, not \"%.64s\"", text);
}
