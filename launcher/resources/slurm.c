#include "launcher/resources/slurm.h"

#include "base/text.h"
#include "tracker/protocol.h"

#include <limits.h>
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

/* A variable's number, or 0. */
static int read_count(const char *name)
{
    const char *text = getenv(name);
    long count;
    return text != NULL && ruct_text_to_long(text, 1, INT_MAX, &count)
               ? (int)RUCT_MIN(count, RUCT_TRACKER_RANKS_MAX)
               : 0;
}

/* Inside a step, such as the shell of `srun --pty`, SLURM_TASKS_PER_NODE may cover only that step's
 * nodes. Returns NULL then. */
static const char *allocated_tasks(const char *nodes)
{
    const char *tasks = getenv("SLURM_TASKS_PER_NODE");
    const char *step = getenv("SLURM_STEP_NODELIST");
    bool is_partial =
        tasks != NULL && step != NULL && strcmp(step, nodes) != 0 && strpbrk(tasks, ",(") == NULL;
    return is_partial ? NULL : tasks;
}

ruct_error ruct_slurm_read_allocation(ruct_hosts *hosts)
{
    const char *nodes = getenv("SLURM_JOB_NODELIST");
    if (nodes == NULL || read_count("SLURM_STEP_NUM_TASKS") > 1) {
        return RUCT_OK;
    }
    const char *tasks = allocated_tasks(nodes);
    return ruct_slurm_read_lists(nodes, tasks != NULL ? tasks : getenv("SLURM_JOB_CPUS_PER_NODE"),
                                 hosts);
}

int ruct_slurm_cpus_per_task(void)
{
    return read_count("SLURM_CPUS_PER_TASK");
}

/* The number that ends the `length` bytes of "2", "a100:2" or "=2"; or `otherwise`. */
static int last_number(const char *item, size_t length, int otherwise)
{
    const char *start = item + length;
    while (start > item && start[-1] != ':' && start[-1] != '=') {
        start--;
    }
    long number;
    return take_number(&start, &number) > 0 && start == item + length
               ? (int)RUCT_MIN(number, RUCT_TRACKER_RANKS_MAX)
               : otherwise;
}

int ruct_slurm_count_gpus(const char *list, bool is_tres)
{
    int total = 0;
    for (const char *item = list; *item != '\0'; item += *item == ',') {
        bool is_gpu = !is_tres || ((take(&item, "gres/gpu") || take(&item, "gres:gpu")) &&
                                   strchr(":=,", *item) != NULL);
        size_t length = strcspn(item, ",");
        total += is_gpu ? last_number(item, length, is_tres) : 0;
        total = RUCT_MIN(total, RUCT_TRACKER_RANKS_MAX);
        item += length;
    }
    return total;
}

static int count_gpus_in(const char *variable, bool is_tres)
{
    const char *list = getenv(variable);
    return list != NULL ? ruct_slurm_count_gpus(list, is_tres) : 0;
}

/* Slurm 23.11 and later set only the second variable. */
int ruct_slurm_gpus_per_task(void)
{
    int count = count_gpus_in("SLURM_GPUS_PER_TASK", false);
    return count > 0 ? count : count_gpus_in("SLURM_TRES_PER_TASK", true);
}

/* The shell of salloc is a step too, but has a reserved number, and holds no resources. */
static bool is_inside_step(void)
{
    const char *step = getenv("SLURM_STEP_ID");
    long number;
    return step != NULL && ruct_text_to_long(step, 0, INT_MAX, &number);
}

static void cover_allocation(const ruct_hosts *allocation, bool every_task, ruct_slurm_step *step)
{
    step->is_everywhere = true;
    step->nodes = allocation->count;
    step->tasks = 0;
    for (int i = 0; i < allocation->count; i++) {
        int tasks = every_task ? allocation->list[i].slots : 1;
        step->tasks += tasks;
        step->tasks_per_node = RUCT_MAX(step->tasks_per_node, tasks);
    }
}

ruct_slurm_step ruct_slurm_plan_step(int hosts)
{
    ruct_slurm_step step = {.nodes = hosts, .tasks = hosts, .tasks_per_node = 1, .overlaps = true};
    const char *nodes = getenv("SLURM_JOB_NODELIST");
    const char *tasks = nodes != NULL ? allocated_tasks(nodes) : NULL;
    bool per_task = ruct_slurm_gpus_per_task() > 0;
    bool per_job = count_gpus_in("SLURM_GPUS", false) > 0;
    int tasks_per_gpu = read_count("SLURM_NTASKS_PER_GPU");
    ruct_hosts allocation = {0};
    if ((per_task || per_job || tasks_per_gpu > 0) && nodes != NULL &&
        ruct_slurm_read_lists(nodes, tasks, &allocation) == RUCT_OK) {
        cover_allocation(&allocation, per_task, &step);
        step.gpus = !per_job && tasks_per_gpu > 0 ? read_count("SLURM_NTASKS") / tasks_per_gpu : 0;
        /* Slurm 22.05 gives an overlapping step only some of the GPUs of --gpus, or refuses it.
         * Inside another step, though, ours would wait for that one's resources for ever. */
        step.overlaps = (!per_job && step.gpus == 0) || is_inside_step();
    }
    ruct_hosts_free(&allocation);
    return step;
}
