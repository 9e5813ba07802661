#include "launcher/cli/options.h"

#include "base/text.h"
#include "launcher/cli/precedence.h"
#include "launcher/cli/storage.h"
#include "tracker/protocol.h"

#include <stdlib.h>
#include <string.h>

enum {
    HEADER_WORDS = 3 /* Of a request in `argv`: its program, its flag and its number of values. */
};

static size_t count_values(const ruct_request *request)
{
    size_t count = 0;
    while (request->values[count] != NULL) {
        count++;
    }
    return count;
}

/* Which program each request is for. */

/* How one flag has been used. */
typedef struct {
    const ruct_request *first; /* The first that stands with a program. */
    int programs;              /* How many give it. */
    int last_program;
    bool has_other_value; /* Than that of `first`. */
} flag_use;

static flag_use *use_of(flag_use *uses, const ruct_flag *flag)
{
    static const char *const counts_as[][2] = {{"hostfile", "host"},
                                               {"ppr", "map-by"},
                                               {"bind-if-usable", "bind-to"},
                                               {"bind-off", "bind-to"}};
    for (size_t i = 0; i < RUCT_LENGTH(counts_as); i++) {
        flag = strcmp(flag->name, counts_as[i][0]) == 0 ? ruct_flags_find(counts_as[i][1]) : flag;
    }
    return &uses[flag - ruct_flags];
}

static void note_use(const ruct_request *request, flag_use *use)
{
    if (request->program == RUCT_FOR_JOB) {
        return;
    }
    use->first = use->first != NULL ? use->first : request;
    use->programs += use->programs == 0 || use->last_program != request->program;
    use->last_program = request->program;
    use->has_other_value |=
        request->flag->values > 0 && strcmp(use->first->values[0], request->values[0]) != 0;
}

/* A flag that every program repeats means what it would if given once. */
static bool is_repeated(const ruct_flag *flag, const flag_use *use, int programs)
{
    return use->programs == programs && !use->has_other_value && !(flag->traits & RUCT_FLAG_ADDS);
}

static bool is_for_job(const ruct_flag *flag, const flag_use *use, int programs)
{
    return programs == 0 || flag->scope == RUCT_SCOPE_JOB ||
           (flag->scope == RUCT_SCOPE_EITHER &&
            (use->programs <= 1 || is_repeated(flag, use, programs)));
}

/* What a variable asks for reaches the same programs as the variable. */
static bool is_carried_to_job(const ruct_request *request, flag_use *uses, int programs)
{
    return programs == 1 || request->program == RUCT_FOR_JOB ||
           is_for_job(request->carrier, use_of(uses, request->carrier), programs) ||
           is_repeated(request->flag, use_of(uses, request->flag), programs);
}

static ruct_error assign_requests(ruct_reader *r)
{
    flag_use uses[RUCT_FLAGS_MAX] = {0};
    for (size_t i = 0; i < r->count; i++) {
        note_use(&r->requests[i], use_of(uses, r->requests[i].flag));
    }
    for (ruct_request *request = r->requests; request < r->requests + r->count; request++) {
        const ruct_flag *flag = request->flag;
        const flag_use *use = use_of(uses, flag);
        bool for_job = request->carrier != NULL ? is_carried_to_job(request, uses, r->programs)
                                                : is_for_job(flag, use, r->programs);
        if (flag->scope == RUCT_SCOPE_JOB && !(flag->traits & RUCT_FLAG_ADDS) &&
            use->programs > 1 && use->has_other_value && request->program == use->last_program) {
            ruct_storage_warn(r->options,
                              "%s%s is for the whole job, so of the programs' values only the "
                              "last counts",
                              request->where, request->spelling);
        } else if (flag->scope == RUCT_SCOPE_JOB && !for_job) {
            ruct_storage_warn(r->options, "%s%s is for the whole job, not only for its program",
                              request->where, request->spelling);
        }
        if (for_job || flag->scope == RUCT_SCOPE_JOB) {
            request->program = RUCT_FOR_JOB;
        } else if (request->program >= r->programs) {
            return ruct_fail(RUCT_ERR_ARG, "%sno program follows %s", request->where,
                             request->spelling);
        }
    }
    return RUCT_OK;
}

/* Applying them. */

static ruct_error make_room(const ruct_reader *r, ruct_options *options)
{
    size_t words = 1;
    for (size_t i = 0; i < r->count; i++) {
        words += HEADER_WORDS + count_values(&r->requests[i]);
    }
    options->argv = ruct_storage_allocate(options, words, sizeof(char *));
    options->programs =
        ruct_storage_allocate(options, (size_t)r->programs + 1, sizeof(ruct_program));
    options->variables = ruct_storage_allocate(options, r->count, sizeof(ruct_variable));
    options->host_lists = ruct_storage_allocate(options, r->count, sizeof(ruct_host_list));
    options->filters = ruct_storage_allocate(options, r->count, sizeof(ruct_filter));
    return options->argv != NULL && options->programs != NULL && options->variables != NULL &&
                   options->host_lists != NULL && options->filters != NULL
               ? RUCT_OK
               : RUCT_ERR_NO_MEM;
}

static ruct_error encode(const ruct_request *request, ruct_options *options)
{
    size_t count = count_values(request);
    char **words = options->argv + options->argc;
    words[0] = ruct_storage_format(options, "%d", request->program);
    words[1] = ruct_storage_format(options, "%s", request->flag->name);
    words[2] = ruct_storage_format(options, "%zu", count);
    memcpy(words + HEADER_WORDS, request->values, count * sizeof *words);
    options->argc += HEADER_WORDS + (int)count;
    return words[0] != NULL && words[1] != NULL && words[2] != NULL ? RUCT_OK : RUCT_ERR_NO_MEM;
}

static ruct_error apply(const ruct_request *request, ruct_options *options)
{
    ruct_program *program = &options->programs[RUCT_MAX(request->program, 0)];
    ruct_program before = *program;
    ruct_error error = request->flag->apply(request, options, program);
    if (error == RUCT_ERR_ARG && request->origin != RUCT_FROM_FLAG) {
        *program = before;
        ruct_storage_warn(options, "%signoring %s: %s", request->where, request->spelling,
                          ruct_error_message());
        return RUCT_OK;
    }
    return error == RUCT_OK ? encode(request, options)
                            : ruct_fail(error, "%s%s", request->where, ruct_error_message());
}

static ruct_error apply_some(const ruct_reader *r, bool for_job, ruct_options *options)
{
    for (int origin = RUCT_FROM_USER_FILE; origin <= RUCT_FROM_FLAG; origin++) {
        for (size_t i = 0; i < r->count; i++) {
            const ruct_request *request = &r->requests[i];
            if ((int)request->origin == origin && (request->program == RUCT_FOR_JOB) == for_job) {
                RUCT_TRY(apply(request, options));
            }
        }
    }
    return RUCT_OK;
}

/* The job's requests go to the first program, and every other starts as a copy of that. */
static ruct_error apply_all(const ruct_reader *r, ruct_options *options)
{
    RUCT_TRY(make_room(r, options));
    options->policy.visible_gpus = getenv(RUCT_ENV_VISIBLE_GPUS);
    options->program_count = r->programs;
    RUCT_TRY(apply_some(r, true, options));
    const ruct_program *defaults = &options->programs[0];
    const char *visible_gpus = options->policy.visible_gpus;
    options->policy = defaults->policy;
    options->policy.visible_gpus = visible_gpus;
    options->ranks_per_host = defaults->ranks_per_host;
    for (int i = 1; i < options->program_count; i++) {
        options->programs[i] = *defaults;
    }
    return apply_some(r, false, options);
}

/* Checking them against each other. */

static ruct_error check_mode(const ruct_options *options)
{
    if ((options->grace > 0 || options->recovery) && (options->tracker_only || options->exec)) {
        return ruct_fail(RUCT_ERR_ARG, "%s needs ranks that ructrun starts",
                         options->recovery ? "going on after a death" : "--grace");
    }
    if (options->tracker_only) {
        return options->program_count == 0 && options->programs[0].ranks > 0
                   ? RUCT_OK
                   : ruct_fail(RUCT_ERR_ARG, "--tracker-only takes -n N, and no program");
    }
    if (options->json || options->number_by_task) {
        return ruct_fail(RUCT_ERR_ARG, "--json and --number-by go with --tracker-only");
    }
    if (options->program_count == 0) {
        return ruct_fail(RUCT_ERR_ARG, "no program to run; ructrun --help shows how to name one");
    }
    return RUCT_OK;
}

static ruct_error check_program(const ruct_options *options, ruct_program *program)
{
    if (program->argv == NULL) {
        return ruct_fail(RUCT_ERR_ARG, "a program has no name");
    }
    if (program->policy.is_ordered && program->policy.cpu_list == NULL) {
        return ruct_fail(RUCT_ERR_ARG, "\"ordered\" needs a list of cores: add --cpu-list");
    }
    if (program->ranks == 0 && options->program_count == 1) {
        program->ranks = options->rankfile.count;
    } else if (program->ranks == 0) {
        if (program->ranks_per_host != options->ranks_per_host ||
            program->policy.ranks_per_domain != options->policy.ranks_per_domain) {
            return ruct_fail(RUCT_ERR_ARG, "%.200s has its own -N or ppr:N, so it needs -n too",
                             program->argv[0]);
        }
        program->ranks = 1;
    }
    return RUCT_OK;
}

static ruct_error check_ranks(ruct_options *options)
{
    long total = 0;
    for (int i = 0; i < options->program_count; i++) {
        RUCT_TRY(check_program(options, &options->programs[i]));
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
    if (options->rankfile.count > 0 && total > options->rankfile.count) {
        return ruct_fail(RUCT_ERR_ARG, "the job has %ld ranks, but the rankfile places only %d",
                         total, options->rankfile.count);
    }
    return RUCT_OK;
}

static ruct_error check_output(const ruct_options *options)
{
    const char *const *patterns = options->output_patterns;
    if (options->output_directory != NULL && (patterns[0] != NULL || patterns[1] != NULL)) {
        return ruct_fail(RUCT_ERR_ARG, "give either --output-filename or patterns for the files");
    }
    if (options->merge_stderr && patterns[1] != NULL) {
        return ruct_fail(RUCT_ERR_ARG, "give either --merge-stderr-to-stdout or -errfile-pattern");
    }
    return RUCT_OK;
}

static ruct_error finish(const ruct_reader *r, ruct_options *options)
{
    RUCT_TRY(apply_all(r, options));
    if (options->help || options->version) {
        return RUCT_OK;
    }
    RUCT_TRY(check_mode(options));
    RUCT_TRY(check_ranks(options));
    for (size_t i = 0; i < r->count && (options->exec || options->tracker_only); i++) {
        if (!(r->requests[i].flag->traits & RUCT_FLAG_ANY_MODE)) {
            ruct_storage_warn(options, "ignoring %s: it needs ranks that ructrun starts",
                              r->requests[i].spelling);
        }
    }
    return check_output(options);
}

/* The two ways in. */

/* What stands on the command line beside a program file is for all of its programs. */
static ruct_error read_program_file(ruct_reader *r)
{
    if (r->programs > 0) {
        return ruct_fail(RUCT_ERR_ARG, "the programs are in %s, so the command line can name none",
                         r->program_file);
    }
    for (size_t i = 0; i < r->count; i++) {
        r->requests[i].program = RUCT_FOR_JOB;
    }
    RUCT_TRY(ruct_reader_read_file(r, RUCT_PROGRAM_FILE, r->program_file));
    return r->programs > 0 ? RUCT_OK
                           : ruct_fail(RUCT_ERR_ARG, "%s names no program", r->program_file);
}

static ruct_error parse(ruct_reader *r, char **words, ruct_options *options)
{
    RUCT_TRY(ruct_reader_read_words(r, words));
    if (ruct_reader_has(r, "help") || ruct_reader_has(r, "version")) {
        for (size_t i = 0; i < r->count; i++) {
            r->requests[i].program = RUCT_FOR_JOB;
        }
        return finish(r, options);
    }
    RUCT_TRY(r->program_file != NULL ? read_program_file(r) : RUCT_OK);
    /* Without a job of ours, such variables are for the launcher that has started us. */
    if (!ruct_reader_has(r, "exec") && !ruct_reader_has(r, "tracker-only")) {
        RUCT_TRY(ruct_reader_read_user_files(r));
        RUCT_TRY(ruct_reader_read_environment(r));
    }
    RUCT_TRY(assign_requests(r));
    RUCT_TRY(ruct_precedence_drop_overridden(r));
    RUCT_TRY(finish(r, options));
    for (int i = 0; i < options->variable_count; i++) {
        const ruct_variable *variable = &options->variables[i];
        if (variable->program == RUCT_FOR_LAUNCHER &&
            setenv(variable->name, variable->value, 1) != 0) {
            return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot set %s", variable->name);
        }
    }
    return RUCT_OK;
}

static const char *find_variable(const ruct_options *options, int owner, const char *name)
{
    size_t length = strlen(name);
    for (int i = options->variable_count - 1; i >= 0; i--) {
        const ruct_variable *variable = &options->variables[i];
        if (variable->program == owner && strcspn(variable->name, "=") == length &&
            memcmp(variable->name, name, length) == 0) {
            return variable->value;
        }
    }
    return NULL;
}

const char *ruct_options_getenv(const ruct_options *options, int program, const char *name)
{
    const char *value = find_variable(options, program, name);
    value = value != NULL ? value : find_variable(options, RUCT_FOR_JOB, name);
    return value != NULL ? value : getenv(name);
}

static ruct_error malformed(void)
{
    return ruct_fail(RUCT_ERR_MALFORMED_FRAME, "malformed frame: these are not ructrun's options");
}

static ruct_error decode(ruct_reader *r, char **words, long left, ruct_options *options)
{
    int last_program = RUCT_FOR_JOB;
    while (left > 0) {
        const ruct_flag *flag = left >= HEADER_WORDS ? ruct_flags_find(words[1]) : NULL;
        long program;
        long count;
        if (flag == NULL ||
            !ruct_text_to_long(words[0], RUCT_FOR_JOB, RUCT_TRACKER_RANKS_MAX, &program) ||
            !ruct_text_to_long(words[2], flag->values, left - HEADER_WORDS, &count)) {
            return malformed();
        }
        char **values = ruct_storage_allocate(options, (size_t)count + 1, sizeof *values);
        if (values == NULL) {
            return RUCT_ERR_NO_MEM;
        }
        memcpy(values, words + HEADER_WORDS, (size_t)count * sizeof *values);
        RUCT_TRY(ruct_reader_add(r, flag, values));
        r->requests[r->count - 1].program = (int)program;
        r->programs += flag == RUCT_FLAG_PROGRAM;
        last_program = RUCT_MAX(last_program, (int)program);
        words += HEADER_WORDS + count;
        left -= HEADER_WORDS + count;
    }
    return last_program < r->programs ? finish(r, options) : malformed();
}

static ruct_reader start_reading(ruct_options *options)
{
    *options = (ruct_options){0};
    return (ruct_reader){.options = options, .where = "", .origin = RUCT_FROM_FLAG};
}

ruct_error ruct_options_parse(int argc, char **argv, ruct_options *options)
{
    ruct_reader reader = start_reading(options);
    ruct_error error = parse(&reader, argv + (argc > 0), options);
    free(reader.requests);
    return error;
}

ruct_error ruct_options_decode(int argc, char **argv, ruct_options *options)
{
    ruct_reader reader = start_reading(options);
    ruct_error error = decode(&reader, argv, argc, options);
    free(reader.requests);
    return error;
}

void ruct_options_free(ruct_options *options)
{
    ruct_rankfile_free(&options->rankfile);
    ruct_storage_free(options);
}

ruct_error ruct_options_check_size(const ruct_options *options, int size)
{
    if (options->max_ranks > 0 && size > options->max_ranks) {
        return ruct_fail(RUCT_ERR_ARG,
                         "the hosts may take only %d of %d ranks; add hosts, or raise max_slots=",
                         options->max_ranks, size);
    }
    return options->stdin_rank < size
               ? RUCT_OK
               : ruct_fail(RUCT_ERR_ARG, "stdin is to go to rank %d, but the last rank is %d",
                           options->stdin_rank, size - 1);
}

ruct_policy ruct_options_policy_of(const ruct_options *options, int program)
{
    ruct_policy policy = options->programs[program].policy;
    policy.cpus_if_free = options->policy.cpus_if_free;
    policy.gpus_per_rank = options->policy.gpus_per_rank;
    policy.visible_gpus = options->policy.visible_gpus;
    return policy;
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
