#include "launcher/cli/options.h"

#include "base/settings.h"
#include "base/text.h"
#include "launcher/cli/shell_words.h"
#include "tracker/protocol.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

const char ruct_options_help[] =
    "Usage: ructrun [OPTION]... PROGRAM [ARGUMENT]... [: [OPTION]... PROGRAM ...]\n"
    "Runs PROGRAM as the ranks of one MPI job. Options take one dash or two.\n"
    "\n"
    "For one program:\n"
    "  -n, -np N              start N ranks (default: one for each slot, or else core)\n"
    "  -env NAME VALUE        set a variable\n"
    "  -wdir FOLDER           start in FOLDER\n"
    "\n"
    "For the job:\n"
    "  -x NAME[=VALUE]        set a variable, or forward it; also -genv NAME VALUE\n"
    "  --include-env PATTERN  forward these too; the default is CUDA_*,NCCL_*,UCX_*,RUCT_*,OMP_*\n"
    "  --exclude-env PATTERN  do not forward these to other hosts\n"
    "  -N, -ppn N             ranks on each host\n"
    "  --host HOST[:N],...    the hosts and their slots (default: Slurm's, or this host)\n"
    "  --hostfile FILE        the same, from lines of HOST, HOST:N or HOST slots=N\n"
    "  --rsh COMMAND          reach other hosts with COMMAND in place of ssh or srun\n"
    "  --gpus-per-rank N      give each rank N GPUs, and the cores nearest to them\n"
    "  --dry-run              show the placement as a table, and start no rank\n"
    "  --bind-to WHAT         none, hwthread, core, l2cache, l3cache, numa or socket\n"
    "                         (default: the ranks divide the CPUs among them)\n"
    "  --map-by WHAT[:PE=N]   slot, ppr:N:WHAT, or node or a part of one to take in turn;\n"
    "                         PE=N gives each rank N cores\n"
    "  --use-hwthread-cpus    count hardware threads in place of cores\n"
    "  --report-bindings      show each rank's CPUs on stderr\n"
    "  --tag-output           put the rank before each line of output\n"
    "  --output-filename DIR  write output to DIR/rank.N/stdout and stderr instead\n"
    "  --no-swap              do not supply ructmpi in place of other MPIs' libraries\n"
    "  --exec                 supply it, and become PROGRAM instead of starting a job\n"
    "  --grace SECONDS        when a rank dies, give the others that long to finish\n"
    "  --with-ft ulfm         when a rank dies, let the others go on; also --enable-recovery\n"
    "  --initial-errhandler H mpi_errors_return makes MPI_Init return its errors\n"
    "  -h, --help             show this text\n"
    "  -V, --version          show the version\n"
    "\n"
    "For a job whose workers something else starts:\n"
    "  --tracker-only -n N    print their environment, and serve them until they finish\n"
    "  --json                 print it as JSON, not as shell lines\n"
    "  --number-by WHAT       host (the default) or task, for workers that bring no rank\n"
    "\n"
    "-mca, --oversubscribe, --allow-run-as-root and the like are accepted, and do nothing.\n"
    "The exit status is that of the first rank to fail: its own, MPI_Abort's code, or 128\n"
    "plus the signal that killed it.\n";

typedef enum {
    RANKS,
    RANKS_PER_HOST,
    HOSTS,
    HOSTFILE,
    REMOTE_SHELL,
    GPUS_PER_RANK,
    DRY_RUN,
    INCLUDE,
    INCLUDE_ALL,
    EXCLUDE,
    EXPORT,
    JOB_VARIABLE,
    PROGRAM_VARIABLE,
    DIRECTORY,
    BIND_TO,
    MAP_BY,
    HWTHREADS,
    REPORT_BINDINGS,
    TAG_OUTPUT,
    OUTPUT_DIRECTORY,
    NO_SWAP,
    EXEC,
    GRACE,
    WITH_FT,
    RECOVERY,
    INITIAL_ERRHANDLER,
    TRACKER_ONLY,
    JSON,
    NUMBER_BY,
    HELP,
    VERSION,
    IGNORED,
} flag_kind;

typedef struct {
    const char *name;
    flag_kind flag_kind;
    int values;
} flag;

static const flag flags[] = {
    {"np", RANKS, 1},
    {"n", RANKS, 1},
    {"c", RANKS, 1},
    {"N", RANKS_PER_HOST, 1},
    {"ppn", RANKS_PER_HOST, 1},
    {"npernode", RANKS_PER_HOST, 1},
    {"perhost", RANKS_PER_HOST, 1},
    {"host", HOSTS, 1},
    {"hosts", HOSTS, 1},
    {"H", HOSTS, 1},
    {"hostfile", HOSTFILE, 1},
    {"machinefile", HOSTFILE, 1},
    {"f", HOSTFILE, 1},
    {"rsh", REMOTE_SHELL, 1},
    {"gpus-per-rank", GPUS_PER_RANK, 1},
    {"dry-run", DRY_RUN, 0},
    {"include-env", INCLUDE, 1},
    {"genvlist", INCLUDE, 1},
    {"envlist", INCLUDE, 1},
    {"genvall", INCLUDE_ALL, 0},
    {"envall", INCLUDE_ALL, 0},
    {"exclude-env", EXCLUDE, 1},
    {"x", EXPORT, 1},
    {"genv", JOB_VARIABLE, 2},
    {"env", PROGRAM_VARIABLE, 2},
    {"wdir", DIRECTORY, 1},
    {"wd", DIRECTORY, 1},
    {"bind-to", BIND_TO, 1},
    {"map-by", MAP_BY, 1},
    {"use-hwthread-cpus", HWTHREADS, 0},
    {"report-bindings", REPORT_BINDINGS, 0},
    {"tag-output", TAG_OUTPUT, 0},
    {"prepend-rank", TAG_OUTPUT, 0},
    {"l", TAG_OUTPUT, 0},
    {"output-filename", OUTPUT_DIRECTORY, 1},
    {"no-swap", NO_SWAP, 0},
    {"exec", EXEC, 0},
    {"grace", GRACE, 1},
    {"with-ft", WITH_FT, 1},
    {"enable-recovery", RECOVERY, 0},
    {"disable-auto-cleanup", RECOVERY, 0},
    {"initial-errhandler", INITIAL_ERRHANDLER, 1},
    {"tracker-only", TRACKER_ONLY, 0},
    {"json", JSON, 0},
    {"number-by", NUMBER_BY, 1},
    {"help", HELP, 0},
    {"h", HELP, 0},
    {"version", VERSION, 0},
    {"V", VERSION, 0},
    {"mca", IGNORED, 2},
    {"gmca", IGNORED, 2},
    {"prtemca", IGNORED, 2},
    {"pmixmca", IGNORED, 2},
    {"prefix", IGNORED, 1},
    {"oversubscribe", IGNORED, 0},
    {"allow-run-as-root", IGNORED, 0},
    {"quiet", IGNORED, 0},
    {"q", IGNORED, 0},
};

/* One flag as it was typed, with its values. */
typedef struct {
    char spelling[64];
    const char *values[2];
    flag_kind flag_kind;
} parsed_flag;

static ruct_error find_flag(const char *spelling, const flag **found)
{
    const char *name = spelling + (spelling[1] == '-' ? 2 : 1);
    const char *names[RUCT_LENGTH(flags)];
    size_t count = 0;
    for (size_t i = 0; i < RUCT_LENGTH(flags); i++) {
        if (strcmp(flags[i].name, name) == 0) {
            *found = &flags[i];
            return RUCT_OK;
        }
        /* One-letter flags are never suggested, since each is one edit away from every other. */
        if (flags[i].name[1] != '\0') {
            names[count++] = flags[i].name;
        }
    }
    const char *nearest = ruct_text_suggest(name, names, count);
    if (nearest == NULL) {
        return ruct_fail(RUCT_ERR_ARG, "unknown option %s; ructrun --help lists the options",
                         spelling);
    }
    return ruct_fail(RUCT_ERR_ARG, "unknown option %s; did you mean %.*s%s?", spelling,
                     (int)(name - spelling), spelling, nearest);
}

/* Takes a flag and its values off `words`, which ends with NULL. */
static ruct_error take_flag(char ***words, parsed_flag *parsed)
{
    const char *word = *(*words)++;
    size_t length = strcspn(word, "=");
    const char *attached = word[length] == '=' ? word + length + 1 : NULL;
    *parsed = (parsed_flag){.values = {"", ""}};
    memcpy(parsed->spelling, word, RUCT_MIN(length, sizeof parsed->spelling - 1));

    const flag *found;
    bool joined = word[1] == 'n' && word[2] >= '0' && word[2] <= '9'; /* -n4 */
    if (joined) {
        parsed->spelling[2] = '\0';
        attached = word + 2;
    }
    RUCT_TRY(find_flag(parsed->spelling, &found));
    parsed->flag_kind = found->flag_kind;
    if (attached != NULL && found->values == 0) {
        return ruct_fail(RUCT_ERR_ARG, "%s takes no value", parsed->spelling);
    }
    for (int i = 0; i < found->values; i++) {
        if (i == 0 && attached != NULL) {
            parsed->values[i] = attached;
        } else if (i == 1 && found->flag_kind != IGNORED &&
                   strchr(parsed->values[0], '=') != NULL) {
            parsed->values[i] = strchr(parsed->values[0], '=') + 1; /* -env NAME=VALUE */
        } else if (**words != NULL) {
            parsed->values[i] = *(*words)++;
        } else {
            return ruct_fail(RUCT_ERR_ARG, "%s needs %s", parsed->spelling,
                             found->values == 1 ? "a value" : "a name and a value");
        }
    }
    return RUCT_OK;
}

static ruct_error read_count(const parsed_flag *parsed, const char *what, int most, int *count)
{
    long number;
    if (!ruct_text_to_long(parsed->values[0], 1, most, &number)) {
        return ruct_fail(RUCT_ERR_ARG, "%s takes a number of %s from 1 to %d, not \"%.64s\"",
                         parsed->spelling, what, most, parsed->values[0]);
    }
    *count = (int)number;
    return RUCT_OK;
}

static ruct_error check_command(const parsed_flag *parsed, const char *command)
{
    char **words;
    RUCT_TRY(ruct_shell_words_split(command, 0, &words));
    bool is_empty = words[0] == NULL;
    free(words);
    return is_empty ? ruct_fail(RUCT_ERR_ARG, "%s needs a command", parsed->spelling) : RUCT_OK;
}

static ruct_error read_grace(const parsed_flag *parsed, int *seconds)
{
    long number;
    if (!ruct_text_to_long(parsed->values[0], 0, INT_MAX, &number)) {
        return ruct_fail(RUCT_ERR_ARG, "%s takes a whole number of seconds, not \"%.64s\"",
                         parsed->spelling, parsed->values[0]);
    }
    *seconds = (int)number;
    return RUCT_OK;
}

/* Open MPI's job scripts say it in several ways. */
static ruct_error read_fault_tolerance(const parsed_flag *parsed, bool *recovery)
{
    static const char *const on[] = {"ulfm", "mpi", "yes", "true", "1"};
    static const char *const off[RUCT_LENGTH(on)] = {"no", "none", "off", "false", "0"};
    for (size_t i = 0; i < RUCT_LENGTH(on); i++) {
        *recovery = strcmp(parsed->values[0], on[i]) == 0;
        if (*recovery || strcmp(parsed->values[0], off[i]) == 0) {
            return RUCT_OK;
        }
    }
    return ruct_fail(RUCT_ERR_ARG, "%s takes ulfm or no, not \"%.64s\"", parsed->spelling,
                     parsed->values[0]);
}

static ruct_error add_filter(ruct_options *options, const char *patterns, bool excludes)
{
    options->filters[options->filter_count++] = (ruct_filter){patterns, excludes};
    return RUCT_OK;
}

static ruct_error add_variable(ruct_options *options, const parsed_flag *parsed, const char *value,
                               int program)
{
    if (strcspn(parsed->values[0], "=") == 0) {
        return ruct_fail(RUCT_ERR_ARG, "%s needs the name of a variable", parsed->spelling);
    }
    options->variables[options->variable_count++] =
        (ruct_variable){parsed->values[0], value, program};
    size_t length = strcspn(parsed->values[0], "=");
    if (length == strlen(RUCT_ENV_VISIBLE_GPUS) &&
        strncmp(parsed->values[0], RUCT_ENV_VISIBLE_GPUS, length) == 0) {
        options->policy.visible_gpus = value;
    }
    return RUCT_OK;
}

static ruct_error apply_flag(ruct_options *options, const parsed_flag *parsed)
{
    ruct_program *program = &options->programs[options->program_count];
    const char *value = parsed->values[0];
    switch (parsed->flag_kind) {
    case RANKS:
        return read_count(parsed, "ranks", RUCT_TRACKER_RANKS_MAX, &program->ranks);
    case RANKS_PER_HOST:
        return read_count(parsed, "ranks", RUCT_TRACKER_RANKS_MAX, &options->ranks_per_host);
    case GPUS_PER_RANK:
        return read_count(parsed, "GPUs", RUCT_GPUS_MAX, &options->policy.gpus_per_rank);
    case HOSTS:
    case HOSTFILE:
        options->host_lists[options->host_list_count++] =
            (ruct_host_list){value, parsed->flag_kind == HOSTFILE, -1};
        break;
    case REMOTE_SHELL:
        options->remote_shell = value;
        return check_command(parsed, value);
    case DRY_RUN:
        options->dry_run = true;
        break;
    case INCLUDE:
    case EXCLUDE:
        return add_filter(options, value, parsed->flag_kind == EXCLUDE);
    case INCLUDE_ALL:
        return add_filter(options, "*", false);
    case EXPORT:
        return strchr(value, '=') == NULL
                   ? add_filter(options, value, false)
                   : add_variable(options, parsed, strchr(value, '=') + 1, -1);
    case JOB_VARIABLE:
        return add_variable(options, parsed, parsed->values[1], -1);
    case PROGRAM_VARIABLE:
        return add_variable(options, parsed, parsed->values[1], options->program_count);
    case BIND_TO:
        return ruct_policy_read_bind_to(value, &options->policy);
    case MAP_BY:
        return ruct_policy_read_map_by(value, &options->policy);
    case DIRECTORY:
        program->directory = value;
        break;
    case OUTPUT_DIRECTORY:
        options->output_directory = value;
        break;
    case HWTHREADS:
        options->policy.hwthreads = true;
        break;
    case REPORT_BINDINGS:
        options->report_bindings = true;
        break;
    case TAG_OUTPUT:
        options->tag_output = true;
        break;
    case NO_SWAP:
        options->no_swap = true;
        break;
    case EXEC:
        options->exec = true;
        break;
    case GRACE:
        return read_grace(parsed, &options->grace);
    case WITH_FT:
        return read_fault_tolerance(parsed, &options->recovery);
    case RECOVERY:
        options->recovery = true;
        break;
    case INITIAL_ERRHANDLER:
        options->variables[options->variable_count++] =
            (ruct_variable){"RUCT_INITIAL_ERRHANDLER", value, -1};
        return ruct_settings_check_errhandler(parsed->spelling, value) == RUCT_OK ? RUCT_OK
                                                                                  : RUCT_ERR_ARG;
    case TRACKER_ONLY:
        options->tracker_only = true;
        break;
    case JSON:
        options->json = true;
        break;
    case NUMBER_BY:
        options->number_by_task = strcmp(value, "task") == 0;
        if (!options->number_by_task && strcmp(value, "host") != 0) {
            return ruct_fail(RUCT_ERR_ARG, "%s takes host or task, not \"%.64s\"", parsed->spelling,
                             value);
        }
        break;
    case HELP:
        options->help = true;
        break;
    case VERSION:
        options->version = true;
        break;
    case IGNORED:
        break;
    }
    return RUCT_OK;
}

/* Takes flags, a program and its arguments, and leaves `words` at the ":" or the end. */
static ruct_error take_program(ruct_options *options, char ***words)
{
    while (**words != NULL && (**words)[0] == '-') {
        if (strcmp(**words, "--") == 0) {
            ++*words;
            break;
        }
        parsed_flag parsed;
        RUCT_TRY(take_flag(words, &parsed));
        RUCT_TRY(apply_flag(options, &parsed));
        if (options->help || options->version) {
            return RUCT_OK;
        }
    }
    if ((options->grace > 0 || options->recovery) && (options->tracker_only || options->exec)) {
        return ruct_fail(RUCT_ERR_ARG, "%s needs ranks that ructrun starts",
                         options->recovery ? "going on after a death" : "--grace");
    }
    if (options->tracker_only) {
        return **words == NULL && options->program_count == 0 && options->programs[0].ranks > 0
                   ? RUCT_OK
                   : ruct_fail(RUCT_ERR_ARG, "--tracker-only takes -n N, and no program");
    }
    if (options->json || options->number_by_task) {
        return ruct_fail(RUCT_ERR_ARG, "--json and --number-by go with --tracker-only");
    }
    if (**words == NULL || strcmp(**words, ":") == 0) {
        return ruct_fail(RUCT_ERR_ARG, "no program to run%s; ructrun --help shows how to name one",
                         options->program_count > 0 ? " after \":\"" : "");
    }
    options->programs[options->program_count++].argv = *words;
    while (**words != NULL && (options->exec || strcmp(**words, ":") != 0)) {
        ++*words;
    }
    return RUCT_OK;
}

static ruct_error resolve_rank_counts(ruct_options *options)
{
    long total = 0;
    for (int i = 0; i < options->program_count; i++) {
        if (options->programs[i].ranks == 0 && options->program_count > 1) {
            options->programs[i].ranks = 1;
        }
        total += options->programs[i].ranks;
    }
    if (options->exec && (total > 1 || options->policy.ranks_per_domain > 0 ||
                          options->ranks_per_host > 1 || options->host_list_count > 0)) {
        return ruct_fail(RUCT_ERR_ARG, "--exec starts no job, so it takes no ranks or hosts");
    }
    if (total > RUCT_TRACKER_RANKS_MAX) {
        return ruct_fail(RUCT_ERR_ARG, "that makes %ld ranks, and a job has at most %d", total,
                         RUCT_TRACKER_RANKS_MAX);
    }
    return RUCT_OK;
}

ruct_error ruct_options_parse(int argc, char **argv, ruct_options *options)
{
    size_t room = (size_t)argc + 1;
    *options = (ruct_options){.argv = argv,
                              .argc = argc,
                              .programs = calloc(room, sizeof(ruct_program)),
                              .variables = calloc(room, sizeof(ruct_variable)),
                              .host_lists = calloc(room, sizeof(ruct_host_list)),
                              .filters = calloc(room, sizeof(ruct_filter)),
                              .policy.visible_gpus = getenv(RUCT_ENV_VISIBLE_GPUS)};
    if (options->programs == NULL || options->variables == NULL || options->host_lists == NULL ||
        options->filters == NULL) {
        return ruct_fail_no_memory("the command line");
    }
    for (char **words = argv + (argc > 0);; *words++ = NULL) {
        RUCT_TRY(take_program(options, &words));
        if (*words == NULL || options->help || options->version) {
            return resolve_rank_counts(options);
        }
    }
}

void ruct_options_free(ruct_options *options)
{
    free(options->programs);
    free(options->variables);
    free(options->host_lists);
    free(options->filters);
}

int ruct_options_size(const ruct_options *options)
{
    int size = 0;
    for (int i = 0; i < options->program_count; i++) {
        size += options->programs[i].ranks;
    }
    return size;
}

int ruct_options_program_of(const ruct_options *options, int rank)
{
    int program = 0;
    while (program + 1 < options->program_count && rank >= options->programs[program].ranks) {
        rank -= options->programs[program++].ranks;
    }
    return program;
}
