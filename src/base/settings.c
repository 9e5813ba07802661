#include "base/settings.h"

#include "base/log.h"
#include "base/text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

ruct_settings_values ruct_settings;

/* Off at the even places and on at the odd ones. */
static const char *const switch_words[] = {"0",   "1",     "off",  "on", "no",
                                           "yes", "false", "true", NULL};
static const char *const allreduce_words[] = {
    "auto",     "shm",        "shm-tree", "ring", "recursive-doubling",
    "gpu-ring", "gpu-direct", "nccl",     NULL};
static const char *const gpu_link_words[] = {"auto", "ucx", "staged", NULL};
static const char *const progress_words[] = {"auto", "off", NULL};
static const char *const wait_words[] = {"auto", "spin", "sleep", NULL};
/* The standard's names, and then the short ones that Open MPI takes. */
static const char *const errhandler_words[] = {"mpi_errors_are_fatal",
                                               "mpi_errors_abort",
                                               "mpi_errors_return",
                                               "fatal",
                                               "abort",
                                               "return",
                                               NULL};

static const ruct_setting table[] = {
    {.name = "RUCT_SHM",
     .fallback = "1",
     .help = "0 sends a host's messages and collectives through UCX, as those between hosts go",
     .value = &ruct_settings.shm,
     .kind = RUCT_SETTING_SWITCH,
     .collective = true},
    {.name = "RUCT_ALLREDUCE",
     .fallback = "auto",
     .help = "The Allreduce algorithm, wherever it can serve the call",
     .choices = allreduce_words,
     .value = &ruct_settings.allreduce,
     .kind = RUCT_SETTING_CHOICE,
     .collective = true},
    {.name = "RUCT_GPU_LINK",
     .fallback = "auto",
     .help = "How device data travels: auto tries CUDA IPC, then UCX, then pinned host memory",
     .choices = gpu_link_words,
     .value = &ruct_settings.gpu_link,
     .kind = RUCT_SETTING_CHOICE,
     .collective = true},
    {.name = "RUCT_GPU_SYNC",
     .fallback = "1",
     .help = "0 says that the program orders its own streams, so calls wait for none",
     .value = &ruct_settings.gpu_sync,
     .kind = RUCT_SETTING_SWITCH},
    {.name = "RUCT_REPRODUCIBLE",
     .fallback = "0",
     .help = "1 makes every reduction give the bits of a serial loop over the ranks",
     .value = &ruct_settings.reproducible,
     .kind = RUCT_SETTING_SWITCH,
     .collective = true},
    {.name = "RUCT_CHECK",
     .fallback = "1",
     .help = "0 stops comparing the ranks' collective calls",
     .value = &ruct_settings.check,
     .kind = RUCT_SETTING_SWITCH,
     .collective = true},
    {.name = "RUCT_STATS",
     .fallback = "0",
     .help = "1 prints where the ranks' time went, and whom they waited for, at MPI_Finalize",
     .value = &ruct_settings.stats,
     .kind = RUCT_SETTING_SWITCH},
    {.name = "RUCT_TRACE",
     .fallback = "",
     .help = "A file for a timeline of all ranks' calls, in the JSON that Perfetto opens",
     .value = &ruct_settings.trace,
     .kind = RUCT_SETTING_FILE},
    {.name = "RUCT_WAIT",
     .fallback = "auto",
     .help = "Whether a waiting rank keeps its CPU; auto spins briefly, if CPUs suffice",
     .choices = wait_words,
     .value = &ruct_settings.wait,
     .kind = RUCT_SETTING_CHOICE},
    {.name = "RUCT_PROGRESS",
     .fallback = "auto",
     .help = "Whether a helper thread may move operations while the program is outside MPI",
     .choices = progress_words,
     .value = &ruct_settings.progress,
     .kind = RUCT_SETTING_CHOICE},
    {.name = "RUCT_STALL_SECONDS",
     .fallback = "60",
     .help = "Seconds in one wait after which the job reports who waits for whom; 0 is never",
     .value = &ruct_settings.stall_seconds,
     .kind = RUCT_SETTING_SECONDS},
    {.name = "RUCT_TIMEOUT",
     .fallback = "0",
     .help = "Seconds in one wait after which the job ends with that report; 0 is never",
     .value = &ruct_settings.timeout,
     .kind = RUCT_SETTING_SECONDS},
    {.name = "RUCT_START_TIMEOUT",
     .fallback = "300",
     .help = "Seconds that MPI_Init waits for the other ranks; 0 is for ever",
     .value = &ruct_settings.start_timeout,
     .kind = RUCT_SETTING_SECONDS},
    {.name = "RUCT_INITIAL_ERRHANDLER",
     .fallback = "mpi_errors_are_fatal",
     .help = "The error handler of MPI_Init, and the first of MPI_COMM_WORLD and MPI_COMM_SELF",
     .choices = errhandler_words,
     .value = &ruct_settings.initial_errhandler,
     .kind = RUCT_SETTING_CHOICE},
    {.name = "RUCT_IFACE",
     .fallback = "",
     .help = "The network interface for the tracker and UCX; by default, those that reach others",
     .kind = RUCT_SETTING_LAUNCHER},
    {.name = "RUCT_RENDEZVOUS",
     .fallback = "",
     .help = "A shared folder, or rank 0's HOST:PORT, where ranks with no launcher meet",
     .kind = RUCT_SETTING_LAUNCHER},
    {.name = "RUCT_JOB",
     .fallback = "",
     .help = "The name of a job that meets at RUCT_RENDEZVOUS",
     .kind = RUCT_SETTING_LAUNCHER},
    {.name = "RUCT_TASK_ID",
     .fallback = "",
     .help = "Orders the workers of ructrun --tracker-only",
     .kind = RUCT_SETTING_LAUNCHER},
    {.name = "RUCT_TRACKER",
     .fallback = "",
     .help = "The address of the job's tracker",
     .kind = RUCT_SETTING_LAUNCHER},
    {.name = "RUCT_TOKEN",
     .fallback = "",
     .help = "The secret that admits a process to the job",
     .kind = RUCT_SETTING_LAUNCHER},
    {.name = "RUCT_RANK",
     .fallback = "",
     .help = "This process's rank in MPI_COMM_WORLD",
     .kind = RUCT_SETTING_LAUNCHER},
    {.name = "RUCT_SIZE",
     .fallback = "",
     .help = "The number of ranks in the job",
     .kind = RUCT_SETTING_LAUNCHER},
    {.name = "RUCT_APPNUM",
     .fallback = "",
     .help = "Which of the job's programs this rank runs, from 0",
     .kind = RUCT_SETTING_LAUNCHER},
};

const ruct_setting *ruct_settings_table(size_t *count)
{
    *count = RUCT_LENGTH(table);
    return table;
}

/* Blanks around the word are ignored: a script saved with CRLF leaves a CR in each value. */
static int find_word(const char *text, const char *const *words)
{
    static const char blanks[] = " \t\r\n";
    text += strspn(text, blanks);
    size_t length = strcspn(text, blanks);
    if (text[length + strspn(text + length, blanks)] != '\0') {
        return -1;
    }
    for (int i = 0; words[i] != NULL; i++) {
        if (strlen(words[i]) == length && strncasecmp(text, words[i], length) == 0) {
            return i;
        }
    }
    return -1;
}

static ruct_error refuse_choice(const ruct_setting *setting, const char *text)
{
    char list[128] = "";
    for (size_t i = 0, used = 0; setting->choices[i] != NULL && used < sizeof list; i++) {
        const char *separator = i == 0 ? "" : setting->choices[i + 1] == NULL ? " or " : ", ";
        used += (size_t)snprintf(list + used, sizeof list - used, "%s%s", separator,
                                 setting->choices[i]);
    }
    return ruct_fail(RUCT_ERR_SETTING, "%s is \"%.64s\"; it takes %s", setting->name, text, list);
}

/* A script with CRLF line ends leaves a CR on a value. Elsewhere in a file's name, it belongs. */
static size_t length_without_line_end(const char *text)
{
    size_t length = strlen(text);
    while (length > 0 && (text[length - 1] == '\r' || text[length - 1] == '\n')) {
        length--;
    }
    return length;
}

static ruct_error parse(const ruct_setting *setting, const char *text)
{
    long number;
    switch (setting->kind) {
    case RUCT_SETTING_SWITCH:
        number = find_word(text, switch_words);
        if (number < 0) {
            return ruct_fail(RUCT_ERR_SETTING, "%s is \"%.64s\"; it takes 0 or 1", setting->name,
                             text);
        }
        number %= 2;
        break;
    case RUCT_SETTING_CHOICE:
        number = find_word(text, setting->choices);
        if (number < 0) {
            return refuse_choice(setting, text);
        }
        break;
    case RUCT_SETTING_SECONDS:
        if (!ruct_text_to_long(text, 0, INT_MAX, &number)) {
            return ruct_fail(RUCT_ERR_SETTING,
                             "%s is \"%.64s\"; it takes a whole number of seconds, or 0 for ever",
                             setting->name, text);
        }
        break;
    case RUCT_SETTING_FILE:
        if (find_word(text, switch_words) >= 0) {
            return ruct_fail(RUCT_ERR_SETTING,
                             "%s is \"%.64s\"; it takes a file's name, such as trace.json, or "
                             "nothing",
                             setting->name, text);
        }
        number = length_without_line_end(text) > 0;
        break;
    default:
        return RUCT_OK;
    }
    *setting->value = (int)number;
    return RUCT_OK;
}

ruct_error ruct_settings_load(void)
{
    for (size_t i = 0; i < RUCT_LENGTH(table); i++) {
        const char *text = getenv(table[i].name);
        RUCT_TRY(parse(&table[i], text != NULL && *text != '\0' ? text : table[i].fallback));
    }
    if (!ruct_settings.shm && (ruct_settings.allreduce == RUCT_ALLREDUCE_SHM ||
                               ruct_settings.allreduce == RUCT_ALLREDUCE_SHM_TREE)) {
        return ruct_fail(RUCT_ERR_SETTING, "RUCT_ALLREDUCE=%s contradicts RUCT_SHM=0; unset one",
                         allreduce_words[ruct_settings.allreduce]);
    }
    return RUCT_OK;
}

ruct_errhandler_choice ruct_settings_initial_errhandler(const char **name)
{
    const char *text = getenv("RUCT_INITIAL_ERRHANDLER");
    text = text != NULL && *text != '\0' ? text : getenv("OMPI_MCA_mpi_initial_errhandler");
    int word = text != NULL ? find_word(text, errhandler_words) : -1;
    int choice = word < 0 ? RUCT_ERRORS_ARE_FATAL : word % (RUCT_ERRORS_RETURN + 1);
    if (name != NULL) {
        *name = errhandler_words[choice];
    }
    return (ruct_errhandler_choice)choice;
}

ruct_error ruct_settings_check_errhandler(const char *spelling, const char *text)
{
    return find_word(text, errhandler_words) >= 0
               ? RUCT_OK
               : refuse_choice(&(ruct_setting){.name = spelling, .choices = errhandler_words},
                               text);
}

bool ruct_settings_trace_path(const char *text, char *path, size_t size)
{
    text = text != NULL ? text : "";
    snprintf(path, size, "%.*s", (int)length_without_line_end(text), text);
    return path[0] != '\0' && find_word(text, switch_words) < 0;
}

void ruct_settings_warn_unknown(void)
{
    const char *names[RUCT_LENGTH(table)];
    for (size_t i = 0; i < RUCT_LENGTH(table); i++) {
        names[i] = table[i].name;
    }
    for (char **entry = environ; entry != NULL && *entry != NULL; entry++) {
        if (strncmp(*entry, "RUCT_", strlen("RUCT_")) != 0) {
            continue;
        }
        char name[64];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(*entry, "="), *entry);
        const char *nearest = ruct_text_suggest(name, names, RUCT_LENGTH(names));
        if (nearest == NULL) {
            ruct_log("%s is not a setting, and is ignored; ructinfo lists the settings", name);
        } else if (strcmp(nearest, name) != 0) {
            ruct_log("%s is not a setting, and is ignored; did you mean %s?", name, nearest);
        }
    }
}

ruct_error ruct_settings_compare(const ruct_settings_values *of_rank_0)
{
    for (size_t i = 0; i < RUCT_LENGTH(table); i++) {
        if (!table[i].collective) {
            continue;
        }
        ptrdiff_t offset = (char *)table[i].value - (char *)&ruct_settings;
        if (memcmp((const char *)of_rank_0 + offset, table[i].value, sizeof(int)) != 0) {
            return ruct_fail(RUCT_ERR_SETTING,
                             "%s differs from that of rank 0; give every rank the same value",
                             table[i].name);
        }
    }
    return RUCT_OK;
}
