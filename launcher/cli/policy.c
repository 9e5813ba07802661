#include "launcher/cli/policy.h"

#include "base/text.h"
#include "tracker/protocol.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    ruct_topo_level level;
} levels[] = {
    {"none", RUCT_LEVEL_HOST},         {"slot", RUCT_LEVEL_HOST},      {"node", RUCT_LEVEL_HOST},
    {"socket", RUCT_LEVEL_SOCKET},     {"package", RUCT_LEVEL_SOCKET}, {"numa", RUCT_LEVEL_NUMA},
    {"l3cache", RUCT_LEVEL_L3},        {"l2cache", RUCT_LEVEL_L2},     {"core", RUCT_LEVEL_CORE},
    {"hwthread", RUCT_LEVEL_HWTHREAD},
};

/* Open MPI's modifiers that allow what is always allowed here, or that make no difference. */
static const char *const ignored_modifiers[] = {"oversubscribe", "nooversubscribe",
                                                "overload-allowed", "if-supported", "span"};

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

static bool read_modifier(const char *word, ruct_policy *policy)
{
    if (strncasecmp(word, "PE=", strlen("PE=")) == 0) {
        return read_count(word + strlen("PE="), &policy->cpus_per_rank);
    }
    if (strcasecmp(word, "hwtcpus") == 0) {
        policy->hwthreads = true;
        return true;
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

ruct_error ruct_policy_read_bind_to(const char *text, ruct_policy *policy)
{
    char copy[128];
    char *rest = copy;
    policy->has_bind_to = true;
    if (snprintf(copy, sizeof copy, "%s", text) < (int)sizeof copy &&
        read_level(strsep(&rest, ":"), &policy->bind_to) && read_modifiers(rest, policy)) {
        return RUCT_OK;
    }
    return ruct_fail(RUCT_ERR_ARG,
                     "--bind-to takes none, hwthread, core, l2cache, l3cache, numa or socket, "
                     "not \"%.64s\"",
                     text);
}

static bool read_mapping(char *rest, ruct_policy *policy)
{
    const char *word = strsep(&rest, ":");
    policy->ranks_per_domain = 0;
    policy->by_host = strcasecmp(word, "node") == 0;
    if (strcasecmp(word, "ppr") == 0) {
        if (!read_count(strsep(&rest, ":"), &policy->ranks_per_domain)) {
            return false;
        }
        word = strsep(&rest, ":");
    } else if (*word == '\0' && rest != NULL) {
        word = "slot";
    }
    return read_level(word, &policy->domain) && read_modifiers(rest, policy);
}

ruct_error ruct_policy_read_map_by(const char *text, ruct_policy *policy)
{
    char copy[128];
    if (snprintf(copy, sizeof copy, "%s", text) < (int)sizeof copy && read_mapping(copy, policy)) {
        return RUCT_OK;
    }
    return ruct_fail(RUCT_ERR_ARG,
                     "--map-by takes slot, node, socket, numa, l3cache, l2cache, core or hwthread, "
                     "with ppr:N: before it or :PE=N after it, not \"%.64s\"",
                     text);
}
