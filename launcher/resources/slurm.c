#include "launcher/resources/slurm.h"

#include "base/text.h"
#include "tracker/protocol.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DIGITS_MAX = 9,
};

typedef struct {
    ruct_hosts *hosts;
    const char *tasks; /* The unread part of the list of task counts, or NULL. */
    long slots;
    long repeats; /* How many more nodes have `slots` tasks, from "3(x6)". */
    char name[RUCT_HOST_NAME_MAX + 1];
} reader;

/* Returns how many digits it consumed, or 0 if there is no number. */
static int take_number(const char **text, long *number)
{
    size_t digits = strspn(*text, "0123456789");
    if (digits == 0 || digits > DIGITS_MAX) {
        return 0;
    }
    *number = strtol(*text, NULL, 10);
    *text += digits;
    return (int)digits;
}

static bool take(const char **text, const char *expected)
{
    bool found = strncmp(*text, expected, strlen(expected)) == 0;
    *text += found ? strlen(expected) : 0;
    return found;
}

static ruct_error add_node(reader *r)
{
    if (r->tasks != NULL && r->repeats == 0) {
        r->repeats = 1;
        bool good = take_number(&r->tasks, &r->slots) > 0 &&
                    (!take(&r->tasks, "(x") ||
                     (take_number(&r->tasks, &r->repeats) > 0 && take(&r->tasks, ")"))) &&
                    (take(&r->tasks, ",") || *r->tasks == '\0');
        if (!good || r->slots == 0 || r->repeats == 0) {
            return ruct_fail(RUCT_ERR_ARG, "there is no number of tasks for %s", r->name);
        }
    }
    r->repeats -= r->tasks != NULL;
    return ruct_hosts_add(r->hosts, r->name, (int)r->slots);
}

/* Adds every name that the pattern expands to, each after the first `used` characters of r->name.
 * The pattern ends at a comma outside brackets. Each level of recursion adds at least one character
 * to the name, which bounds the depth. */
static ruct_error expand(reader *r, size_t used, const char **pattern)
{
    size_t plain = strcspn(*pattern, "[,");
    if (used + plain + DIGITS_MAX >= sizeof r->name) {
        return ruct_fail(RUCT_ERR_ARG, "a name is too long");
    }
    memcpy(r->name + used, *pattern, plain);
    used += plain;
    r->name[used] = '\0';
    *pattern += plain;
    if (!take(pattern, "[")) {
        return add_node(r);
    }
    const char *ranges = *pattern;
    const char *close = strchr(ranges, ']');
    do {
        long first = 0;
        int width = take_number(&ranges, &first);
        long last = first;
        if (close == NULL || width == 0 ||
            (take(&ranges, "-") && take_number(&ranges, &last) == 0) || last < first ||
            (*ranges != ',' && ranges != close)) {
            return ruct_fail(RUCT_ERR_ARG, "brackets must hold numbers and ranges, as in [1-4,7]");
        }
        for (long number = first; number <= last; number++) {
            int digits = snprintf(r->name + used, sizeof r->name - used, "%0*ld", width, number);
            *pattern = close + 1;
            RUCT_TRY(expand(r, used + (size_t)digits, pattern));
        }
    } while (take(&ranges, ","));
    return RUCT_OK;
}

ruct_error ruct_slurm_read_lists(const char *nodes, const char *tasks, ruct_hosts *hosts)
{
    reader r = {.hosts = hosts, .tasks = tasks, .slots = 1};
    const char *rest = nodes;
    ruct_error error;
    do {
        error = expand(&r, 0, &rest);
    } while (error == RUCT_OK && take(&rest, ","));
    if (error != RUCT_OK) {
        return ruct_fail(error, "cannot read Slurm's nodes \"%.100s\" with tasks \"%.64s\": %s",
                         nodes, tasks != NULL ? tasks : "", ruct_error_message());
    }
    return RUCT_OK;
}

/* The number at the end of a variable's value, as in "4" and "a100:4"; or 0. */
static int read_count(const char *name)
{
    const char *text = getenv(name);
    long count;
    text = text != NULL && strchr(text, ':') != NULL ? strrchr(text, ':') + 1 : text;
    return text != NULL && ruct_text_to_long(text, 1, RUCT_TRACKER_RANKS_MAX, &count) ? (int)count
                                                                                      : 0;
}

ruct_error ruct_slurm_read_allocation(ruct_hosts *hosts)
{
    const char *nodes = getenv("SLURM_JOB_NODELIST");
    if (nodes == NULL || getenv("SLURM_JOB_ID") == NULL || getenv(RUCT_ENV_TRACKER) != NULL ||
        read_count("SLURM_STEP_NUM_TASKS") > 1) {
        return RUCT_OK;
    }
    /* Inside a step, such as the shell of `srun --pty`, SLURM_TASKS_PER_NODE covers only that
     * step's nodes. The allocation's CPUs are then the slots. */
    const char *tasks = getenv("SLURM_TASKS_PER_NODE");
    const char *step = getenv("SLURM_STEP_NODELIST");
    if (tasks == NULL ||
        (step != NULL && strcmp(step, nodes) != 0 && strpbrk(tasks, ",(") == NULL)) {
        tasks = getenv("SLURM_JOB_CPUS_PER_NODE");
    }
    return ruct_slurm_read_lists(nodes, tasks, hosts);
}

int ruct_slurm_cpus_per_task(void)
{
    return read_count("SLURM_CPUS_PER_TASK");
}

int ruct_slurm_gpus_per_task(void)
{
    return read_count("SLURM_GPUS_PER_TASK");
}
