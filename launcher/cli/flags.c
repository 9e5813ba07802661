#include "launcher/cli/flags.h"

#include "base/settings.h"
#include "base/text.h"
#include "launcher/cli/peers.h"
#include "launcher/cli/shell_words.h"
#include "launcher/cli/storage.h"
#include "tracker/protocol.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* The parameters of a flag's `apply`, of which few use all. */
#define APPLY_PARAMETERS                                                        \
    const ruct_request *request, __attribute__((unused)) ruct_options *options, \
        __attribute__((unused)) ruct_program *program

static void *field_of(const ruct_request *request, ruct_options *options)
{
    return (char *)options + request->flag->field;
}

static ruct_error refuse(const ruct_request *request, const char *expected)
{
    return ruct_fail(RUCT_ERR_ARG, "%s takes %s, not \"%.64s\"", request->spelling, expected,
                     request->values[0]);
}

static ruct_error read_count(const ruct_request *request, const char *what, int most, int *count)
{
    long number;
    if (!ruct_text_to_long(request->values[0], 1, most, &number)) {
        return ruct_fail(RUCT_ERR_ARG, "%s takes a number of %s from 1 to %d, not \"%.64s\"",
                         request->spelling, what, most, request->values[0]);
    }
    *count = (int)number;
    return RUCT_OK;
}

static ruct_error set_switch(APPLY_PARAMETERS)
{
    *(bool *)field_of(request, options) = true;
    return RUCT_OK;
}

static ruct_error set_text(APPLY_PARAMETERS)
{
    *(const char **)field_of(request, options) = request->values[0];
    return RUCT_OK;
}

static ruct_error set_seconds(APPLY_PARAMETERS)
{
    long number;
    if (!ruct_text_to_long(request->values[0], 0, INT_MAX, &number)) {
        return refuse(request, "a whole number of seconds");
    }
    *(int *)field_of(request, options) = (int)number;
    return RUCT_OK;
}

/* Programs. */

static ruct_error set_argv(APPLY_PARAMETERS)
{
    program->argv = request->values;
    return RUCT_OK;
}

static ruct_error set_ranks(APPLY_PARAMETERS)
{
    return read_count(request, "ranks", RUCT_TRACKER_RANKS_MAX, &program->ranks);
}

static ruct_error set_directory(APPLY_PARAMETERS)
{
    program->directory = request->values[0];
    return RUCT_OK;
}

static ruct_error set_path(APPLY_PARAMETERS)
{
    program->path = request->values[0];
    return RUCT_OK;
}

/* Hosts. */

static ruct_error set_ranks_per_host(APPLY_PARAMETERS)
{
    return read_count(request, "ranks", RUCT_TRACKER_RANKS_MAX, &program->ranks_per_host);
}

static ruct_error add_hosts(APPLY_PARAMETERS)
{
    const char *name = request->spelling + strspn(request->spelling, "-");
    options->host_lists[options->host_list_count++] =
        (ruct_host_list){.text = request->values[0],
                         .is_file = strcmp(request->flag->name, "hostfile") == 0,
                         .program = request->program,
                         .expects_order = ruct_peers_keeps_host_order(name)};
    return RUCT_OK;
}

/* resources/job_hosts.c reads the variables for this itself, and knows when they do not count. */
static ruct_error set_default_hostfile(APPLY_PARAMETERS)
{
    if (request->origin != RUCT_FROM_ENVIRONMENT || *request->where != '\0') {
        options->default_hostfile = request->values[0];
    }
    return RUCT_OK;
}

static ruct_error set_command(APPLY_PARAMETERS)
{
    char **words;
    RUCT_TRY(ruct_shell_words_split(request->values[0], 0, &words));
    bool is_empty = words[0] == NULL;
    free(words);
    return is_empty ? ruct_fail(RUCT_ERR_ARG, "%s needs a command", request->spelling)
                    : set_text(request, options, program);
}

static ruct_error set_remote_shell(APPLY_PARAMETERS)
{
    RUCT_TRY(set_command(request, options, program));
    options->shell_is_default = request->origin != RUCT_FROM_FLAG;
    return RUCT_OK;
}

static ruct_error set_launcher(APPLY_PARAMETERS)
{
    options->launcher = request->values[0];
    options->launcher_setting = request->origin < RUCT_FROM_SETTING ? request->spelling : NULL;
    return RUCT_OK;
}

/* Variables. */

static ruct_error add_filter(APPLY_PARAMETERS)
{
    options->filters[options->filter_count++] =
        (ruct_filter){request->values[0], strcmp(request->flag->name, "exclude-env") == 0};
    return RUCT_OK;
}

static bool names_visible_gpus(const char *name)
{
    size_t length = strcspn(name, "=");
    return length == strlen(RUCT_ENV_VISIBLE_GPUS) &&
           strncmp(name, RUCT_ENV_VISIBLE_GPUS, length) == 0;
}

/* A host's ranks share out one list of GPUs, so programs cannot each have their own. */
static ruct_error set_visible_gpus(int owner, const char *value, ruct_options *options)
{
    for (int i = 0; i < options->variable_count && options->policy.gpus_per_rank > 0; i++) {
        const ruct_variable *other = &options->variables[i];
        if (other->program >= 0 && other->program != owner && names_visible_gpus(other->name) &&
            strcmp(other->value, value) != 0) {
            return ruct_fail(RUCT_ERR_ARG,
                             "the programs differ in " RUCT_ENV_VISIBLE_GPUS
                             ", which --gpus-per-rank would replace; drop one of the two");
        }
    }
    options->policy.visible_gpus = value;
    return RUCT_OK;
}

static ruct_error add_variable_for(int owner, const ruct_request *request, const char *value,
                                   ruct_options *options)
{
    const char *name = request->values[0];
    if (strcspn(name, "=") == 0) {
        return ruct_fail(RUCT_ERR_ARG, "%s needs the name of a variable", request->spelling);
    }
    if (names_visible_gpus(name)) {
        RUCT_TRY(set_visible_gpus(owner, value, options));
    }
    options->variables[options->variable_count++] = (ruct_variable){name, value, owner};
    return RUCT_OK;
}

static ruct_error add_variable(APPLY_PARAMETERS)
{
    return add_variable_for(request->program, request, request->values[1], options);
}

static ruct_error export_variable(APPLY_PARAMETERS)
{
    const char *equals = strchr(request->values[0], '=');
    return equals == NULL ? add_filter(request, options, program)
                          : add_variable_for(request->program, request, equals + 1, options);
}

static ruct_error add_own_variable(APPLY_PARAMETERS)
{
    return add_variable_for(RUCT_FOR_LAUNCHER, request, request->values[1], options);
}

static ruct_error set_errhandler(APPLY_PARAMETERS)
{
    if (ruct_settings_check_errhandler(request->spelling, request->values[0]) != RUCT_OK) {
        return RUCT_ERR_ARG;
    }
    options->variables[options->variable_count++] =
        (ruct_variable){"RUCT_INITIAL_ERRHANDLER", request->values[0], RUCT_FOR_JOB};
    return RUCT_OK;
}

/* Placement. */

static ruct_error set_bind_to(APPLY_PARAMETERS)
{
    program->policy.groups_are_optional = strcmp(request->flag->name, "bind-to") != 0;
    return ruct_policy_read_bind_to(request->values[0], &program->policy);
}

/* Gives `policy` the ranks for each object of `count`, and the order of hosts of `mapping`. */
static void join_count(ruct_policy count, ruct_policy mapping, ruct_options *options,
                       ruct_policy *policy)
{
    bool agrees =
        mapping.ranks_per_domain > 0
            ? mapping.ranks_per_domain == count.ranks_per_domain && mapping.domain == count.domain
            : mapping.domain == RUCT_LEVEL_HOST || mapping.domain == count.domain;
    if (!agrees || mapping.by_entry) {
        ruct_storage_warn(options, "--npersocket or --ppr maps the ranks, so of --map-by only the "
                                   "modifiers count; --bind-to chooses what a rank is bound to");
    }
    policy->ranks_per_domain = count.ranks_per_domain;
    policy->domain = count.domain;
    policy->by_host = mapping.by_host;
    policy->by_entry = false;
}

static ruct_error set_map_by(APPLY_PARAMETERS)
{
    ruct_policy before = program->policy;
    RUCT_TRY(ruct_policy_read_map_by(request->values[0], &program->policy));
    if (before.keeps_count) {
        join_count(before, program->policy, options, &program->policy);
    }
    return RUCT_OK;
}

static ruct_error set_ranks_per_object(APPLY_PARAMETERS)
{
    ruct_policy before = program->policy;
    const char *text = ruct_storage_format(options, "ppr:%s", request->values[0]);
    RUCT_TRY(text != NULL ? ruct_policy_read_map_by(text, &program->policy) : RUCT_ERR_NO_MEM);
    if (!before.keeps_count) {
        join_count(program->policy, before, options, &program->policy);
    }
    program->policy.keeps_count = true;
    return RUCT_OK;
}

static ruct_error set_rank_by(APPLY_PARAMETERS)
{
    return ruct_policy_read_rank_by(request->values[0], &program->policy);
}

static ruct_error set_cpu_list(APPLY_PARAMETERS)
{
    return ruct_policy_read_cpu_list(request->values[0], &program->policy);
}

static ruct_error set_cpus_per_rank(APPLY_PARAMETERS)
{
    return read_count(request, "cores", RUCT_TRACKER_RANKS_MAX, &program->policy.cpus_per_rank);
}

static ruct_error set_gpus_per_rank(APPLY_PARAMETERS)
{
    return read_count(request, "GPUs", RUCT_GPUS_MAX, &program->policy.gpus_per_rank);
}

static ruct_error set_policy_switch(APPLY_PARAMETERS)
{
    *(bool *)((char *)&program->policy + request->flag->field) = true;
    return RUCT_OK;
}

static ruct_error allow_oversubscribing(__attribute__((unused)) APPLY_PARAMETERS)
{
    program->policy.no_oversubscribe = false;
    return RUCT_OK;
}

static ruct_error set_rankfile(APPLY_PARAMETERS)
{
    ruct_error error =
        ruct_rankfile_parse(request->values[1], request->values[0], &options->rankfile);
    if (error != RUCT_OK) {
        ruct_rankfile_free(&options->rankfile);
    }
    return error;
}

/* Input and output. */

static ruct_error set_pattern(APPLY_PARAMETERS)
{
    for (const char *mark = request->values[0]; (mark = strchr(mark, '%')) != NULL; mark += 2) {
        if (mark[1] == '\0' || strchr("rhgt%", mark[1]) == NULL) {
            return refuse(request, "text with %r for the rank, %h for its host, %t for the seconds "
                                   "since the start and %% for %");
        }
    }
    return set_text(request, options, program);
}

static ruct_error set_stdin(APPLY_PARAMETERS)
{
    const char *value = request->values[0];
    long rank = strcmp(value, "all") == 0    ? RUCT_STDIN_ALL
                : strcmp(value, "none") == 0 ? RUCT_STDIN_NONE
                                             : 0;
    if (rank == 0 && !ruct_text_to_long(value, 0, RUCT_TRACKER_RANKS_MAX - 1, &rank)) {
        return refuse(request, "one rank, all or none");
    }
    options->stdin_rank = (int)rank;
    return RUCT_OK;
}

/* Modes. */

/* Open MPI's job scripts say it in several ways. */
static ruct_error set_fault_tolerance(APPLY_PARAMETERS)
{
    static const char *const on[] = {"ulfm", "mpi", "yes", "true", "1"};
    static const char *const off[RUCT_LENGTH(on)] = {"no", "none", "off", "false", "0"};
    for (size_t i = 0; i < RUCT_LENGTH(on); i++) {
        options->recovery = strcmp(request->values[0], on[i]) == 0;
        if (options->recovery || strcmp(request->values[0], off[i]) == 0) {
            return RUCT_OK;
        }
    }
    return refuse(request, "ulfm or no");
}

static ruct_error set_numbering(APPLY_PARAMETERS)
{
    options->number_by_task = strcmp(request->values[0], "task") == 0;
    return options->number_by_task || strcmp(request->values[0], "host") == 0
               ? RUCT_OK
               : refuse(request, "host or task");
}

#define JOB RUCT_SCOPE_JOB
#define PROGRAM RUCT_SCOPE_PROGRAM
#define EITHER RUCT_SCOPE_EITHER
#define ADDS RUCT_FLAG_ADDS
#define ANY_MODE RUCT_FLAG_ANY_MODE
#define INTERNAL RUCT_FLAG_INTERNAL
#define PLACES RUCT_FLAG_PLACES
#define OPTION(name) offsetof(ruct_options, name)
#define POLICY(name) offsetof(ruct_policy, name)

const ruct_flag ruct_flags[] = {
    {"program", 1, PROGRAM, ANY_MODE | INTERNAL, set_argv, 0},
    {"n", 1, PROGRAM, ANY_MODE, set_ranks, 0},
    {"wdir", 1, PROGRAM, ANY_MODE, set_directory, 0},
    {"path", 1, EITHER, ANY_MODE, set_path, 0},

    {"N", 1, EITHER, ANY_MODE | PLACES, set_ranks_per_host, 0},
    {"host", 1, EITHER, ADDS, add_hosts, 0},
    {"hostfile", 1, EITHER, ADDS, add_hosts, 0},
    {"default-hostfile", 1, JOB, 0, set_default_hostfile, 0},
    {"nolocal", 0, JOB, 0, set_switch, OPTION(no_local)},
    {"launcher", 1, JOB, 0, set_launcher, 0},
    {"rsh", 1, JOB, 0, set_remote_shell, OPTION(remote_shell)},
    {"rsh-args", 1, JOB, INTERNAL, set_command, OPTION(remote_shell_args)},
    {"agent-if-include", 1, JOB, INTERNAL, set_text, OPTION(agents_include)},
    {"agent-if-exclude", 1, JOB, INTERNAL, set_text, OPTION(agents_exclude)},

    {"x", 1, EITHER, ADDS | ANY_MODE, export_variable, 0},
    {"env", 2, PROGRAM, ADDS | ANY_MODE, add_variable, 0},
    {"genv", 2, JOB, ADDS | ANY_MODE, add_variable, 0},
    {"job-x", 1, JOB, ADDS | ANY_MODE | INTERNAL, export_variable, 0},
    {"own-env", 2, JOB, ADDS | ANY_MODE | INTERNAL, add_own_variable, 0},
    {"include-env", 1, JOB, ADDS | ANY_MODE, add_filter, 0},
    {"exclude-env", 1, JOB, ADDS, add_filter, 0},
    {"initial-errhandler", 1, JOB, ANY_MODE, set_errhandler, 0},

    {"bind-to", 1, EITHER, PLACES, set_bind_to, 0},
    {"bind-if-usable", 1, EITHER, PLACES | INTERNAL, set_bind_to, 0},
    {"bind-off", 1, EITHER, PLACES | INTERNAL, set_bind_to, 0},
    {"map-by", 1, EITHER, PLACES, set_map_by, 0},
    {"ppr", 1, EITHER, PLACES, set_ranks_per_object, 0},
    {"rank-by", 1, EITHER, PLACES, set_rank_by, 0},
    {"cpu-list", 1, EITHER, PLACES, set_cpu_list, 0},
    {"cpus-per-rank", 1, EITHER, PLACES, set_cpus_per_rank, 0},
    {"gpus-per-rank", 1, JOB, PLACES, set_gpus_per_rank, 0},
    {"use-hwthread-cpus", 0, JOB, 0, set_policy_switch, POLICY(hwthreads)},
    {"nooversubscribe", 0, JOB, 0, set_policy_switch, POLICY(no_oversubscribe)},
    {"oversubscribe", 0, JOB, ANY_MODE, allow_oversubscribing, 0},
    {"rankfile-text", 2, JOB, INTERNAL, set_rankfile, 0},
    {"dry-run", 0, JOB, 0, set_switch, OPTION(dry_run)},
    {"display-map", 0, JOB, 0, set_switch, OPTION(display_map)},
    {"display-allocation", 0, JOB, 0, set_switch, OPTION(display_allocation)},
    {"report-bindings", 0, JOB, 0, set_switch, OPTION(report_bindings)},

    {"stdin", 1, JOB, 0, set_stdin, 0},
    {"prepend-pattern", 1, JOB, 0, set_pattern, OPTION(line_prefix)},
    {"timestamp-output", 0, JOB, 0, set_switch, OPTION(timestamps)},
    {"merge-stderr-to-stdout", 0, JOB, 0, set_switch, OPTION(merge_stderr)},
    {"output-filename", 1, JOB, 0, set_text, OPTION(output_directory)},
    {"outfile-pattern", 1, JOB, 0, set_pattern, OPTION(output_patterns[0])},
    {"errfile-pattern", 1, JOB, 0, set_pattern, OPTION(output_patterns[1])},
    {"print-all-exitcodes", 0, JOB, 0, set_switch, OPTION(print_exit_codes)},

    {"timeout", 1, JOB, 0, set_seconds, OPTION(time_limit)},
    {"grace", 1, JOB, ANY_MODE, set_seconds, OPTION(grace)},
    {"with-ft", 1, JOB, ANY_MODE, set_fault_tolerance, 0},

    {"no-swap", 0, JOB, ANY_MODE, set_switch, OPTION(no_swap)},
    {"exec", 0, JOB, ANY_MODE, set_switch, OPTION(exec)},
    {"tracker-only", 0, JOB, ANY_MODE, set_switch, OPTION(tracker_only)},
    {"json", 0, JOB, ANY_MODE, set_switch, OPTION(json)},
    {"number-by", 1, JOB, ANY_MODE, set_numbering, 0},
    {"help", 0, JOB, ANY_MODE, set_switch, OPTION(help)},
    {"version", 0, JOB, ANY_MODE, set_switch, OPTION(version)},
    {0},
};
_Static_assert(RUCT_LENGTH(ruct_flags) <= RUCT_FLAGS_MAX, "options.c has a table by flag");

const ruct_flag *ruct_flags_find(const char *name)
{
    const ruct_flag *flag = ruct_flags;
    while (flag->name != NULL && strcmp(flag->name, name) != 0) {
        flag++;
    }
    return flag->name != NULL ? flag : NULL;
}

const char *ruct_flags_value_set_by(const ruct_flag *flag, char *const *values)
{
    if (values[0] == NULL) {
        return NULL;
    }
    const char *equals = strchr(values[0], '=');
    if (strcmp(flag->name, "x") == 0) {
        return equals != NULL ? equals + 1 : NULL;
    }
    return strcmp(flag->name, "genv") == 0 || strcmp(flag->name, "env") == 0 ? values[1] : NULL;
}
