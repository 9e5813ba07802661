#include "launcher/cli/precedence.h"

#include "launcher/cli/storage.h"

#include <stdlib.h>
#include <string.h>

/* What a request asks for, among the things that several flags can decide. */
enum {
    PER_HOST = 1 << 0,   /* -N */
    PER_OBJECT = 1 << 1, /* ppr:N */
    SEQUENCE = 1 << 2,   /* --map-by seq */
    MAPPING = 1 << 3,    /* Any --map-by that has more than modifiers. */
    RANKING = 1 << 4,
    BINDING = 1 << 5,
    CPU_GROUPS = 1 << 6, /* --bind-to user:LIST */
    CPU_CHOICE = 1 << 7, /* Which CPUs of its host a rank gets. */
    CPU_WIDTH = 1 << 8,  /* How many it gets. */
    RANKFILE = 1 << 9,
    OUTPUT_FOLDER = 1 << 10,
    OUTPUT_FILES = 1 << 11,
    CPU_LIST = 1 << 12,
    CPUS_PER_RANK = 1 << 13,
};

static const struct {
    unsigned setting;
    unsigned yields_to;
} rivals[] = {
    {PER_HOST, PER_HOST | PER_OBJECT | SEQUENCE | RANKFILE},
    {SEQUENCE, PER_HOST | RANKING},
    {MAPPING, MAPPING | RANKFILE},
    {RANKING, RANKING | SEQUENCE | RANKFILE},
    {BINDING, BINDING | CPU_WIDTH | RANKFILE},
    {CPU_GROUPS, CPU_CHOICE},
    {RANKFILE, RANKFILE | PER_HOST | MAPPING | RANKING | CPU_GROUPS | CPU_CHOICE | CPU_WIDTH},
    {OUTPUT_FOLDER, OUTPUT_FOLDER | OUTPUT_FILES},
};

static bool is(const ruct_request *request, const char *flag)
{
    return strcmp(request->flag->name, flag) == 0;
}

/* The value says what a flag for the policy asks for, so it is tried on an empty one. */
static unsigned find_policy_topics(const ruct_request *request)
{
    ruct_options scratch = {0};
    ruct_program program = {0};
    ruct_error error = request->flag->apply(request, &scratch, &program);
    ruct_storage_free(&scratch);
    if (error != RUCT_OK) {
        return 0;
    }
    const ruct_policy *p = &program.policy;
    bool maps = is(request, "ppr") || (is(request, "map-by") && request->values[0][0] != ':');
    bool chooses = p->cpu_list != NULL || p->domain != RUCT_LEVEL_HOST ||
                   p->ranking == RUCT_RANK_BY_LEVEL || p->gpus_per_rank > 0;
    /* A rankfile binds to cores, and allows --bind-to none. */
    bool resizes = p->bind_to != RUCT_LEVEL_HOST && p->bind_to != RUCT_LEVEL_CORE;
    return (program.ranks_per_host > 0 ? PER_HOST : 0) |
           (p->ranks_per_domain > 0 ? PER_OBJECT : 0) | (p->by_entry ? SEQUENCE : 0) |
           (maps ? MAPPING : 0) | (p->ranking != RUCT_RANK_AS_MAPPED ? RANKING : 0) |
           (p->has_bind_to ? BINDING : 0) | (p->cpu_groups != NULL ? CPU_GROUPS : 0) |
           (p->cpu_list != NULL ? CPU_LIST : 0) | (p->cpus_per_rank > 0 ? CPUS_PER_RANK : 0) |
           (chooses ? CPU_CHOICE : 0) | (p->cpus_per_rank > 0 || resizes ? CPU_WIDTH : 0);
}

static unsigned find_topics(const ruct_request *request)
{
    return request->flag->traits & RUCT_FLAG_PLACES ? find_policy_topics(request)
           : is(request, "rankfile-text")           ? RANKFILE
           : is(request, "output-filename")         ? OUTPUT_FOLDER
           : is(request, "outfile-pattern") || is(request, "errfile-pattern") ? OUTPUT_FILES
                                                                              : 0;
}

/* Whether `other` gives the variable from which `setting` came another value. That value may ask
 * for nothing, as I_MPI_PIN=1 does. */
static bool resets_variable(const ruct_request *other, const ruct_request *setting)
{
    bool is_closer =
        setting->origin == RUCT_FROM_ENVIRONMENT ||
        (setting->carrier != NULL && setting->carrier != other->flag && is(other, "env"));
    if (!is_closer || other->origin != RUCT_FROM_FLAG ||
        ruct_flags_value_set_by(other->flag, other->values) == NULL) {
        return false;
    }
    size_t length = strcspn(other->values[0], "=");
    return strncmp(other->values[0], setting->spelling, length) == 0 &&
           setting->spelling[length] == '\0';
}

/* As in Intel MPI, I_MPI_PIN=0 beats I_MPI_PIN_DOMAIN, and that I_MPI_PIN_PROCESSOR_LIST. */
static int binding_strength(const ruct_request *request)
{
    return is(request, "bind-off") - is(request, "bind-if-usable");
}

static bool overrides(const ruct_request *other, const ruct_request *setting)
{
    if (other->origin <= setting->origin) {
        return other->origin == setting->origin && (other->topics & setting->topics & BINDING) &&
               binding_strength(other) > binding_strength(setting);
    }
    /* A setting for the job is applied before `other`, which replaces only this part of it. */
    if (setting->program != RUCT_FOR_JOB && other->program == RUCT_FOR_JOB &&
        (setting->topics & other->topics & (CPU_LIST | CPUS_PER_RANK))) {
        return true;
    }
    for (size_t i = 0; i < RUCT_LENGTH(rivals); i++) {
        if ((setting->topics & rivals[i].setting) && (other->topics & rivals[i].yields_to)) {
            return true;
        }
    }
    return other->flag == setting->flag && !(setting->flag->traits & RUCT_FLAG_PLACES);
}

static bool has_ranks(const ruct_reader *r, int program)
{
    bool found = false;
    for (const ruct_request *at = r->requests; at < r->requests + r->count && !found; at++) {
        found = (at->program == program || at->program == RUCT_FOR_JOB) && is(at, "n");
    }
    return found;
}

static ruct_error keep_for(int program, ruct_request setting, const ruct_reader *all,
                           ruct_reader *kept)
{
    setting.program = program;
    /* An option would be refused for this. */
    if (program != RUCT_FOR_JOB && (setting.topics & (PER_HOST | PER_OBJECT)) &&
        !has_ranks(all, program)) {
        ruct_storage_warn(all->options, "%signoring %s for a program that has no -n", setting.where,
                          setting.spelling);
        return RUCT_OK;
    }
    return ruct_reader_append(kept, setting);
}

typedef bool beats_function(const ruct_request *other, const ruct_request *setting);

/* `yields` is scratch space, by program. */
static ruct_error keep_unless_beaten(const ruct_request *setting, beats_function *beats,
                                     const ruct_reader *all, bool *yields, ruct_reader *kept)
{
    bool is_for_job = setting->program == RUCT_FOR_JOB;
    bool is_split = false;
    memset(yields, 0, (size_t)all->programs * sizeof *yields);
    for (const ruct_request *other = all->requests; other < all->requests + all->count; other++) {
        bool covers = other->program == RUCT_FOR_JOB || other->program == setting->program;
        if (!(covers || is_for_job) || !beats(other, setting)) {
            continue;
        }
        if (covers || setting->flag->scope == RUCT_SCOPE_JOB) {
            return RUCT_OK;
        }
        is_split = yields[other->program] = true;
    }
    for (int program = 0; is_split && program < all->programs; program++) {
        RUCT_TRY(yields[program] ? RUCT_OK : keep_for(program, *setting, all, kept));
    }
    return is_split ? RUCT_OK : keep_for(setting->program, *setting, all, kept);
}

static ruct_error drop_beaten(ruct_reader *r, beats_function *beats, bool *yields)
{
    ruct_reader kept = {0};
    ruct_error error = RUCT_OK;
    for (size_t i = 0; i < r->count && error == RUCT_OK; i++) {
        const ruct_request *request = &r->requests[i];
        error = request->origin == RUCT_FROM_FLAG || (request->flag->traits & RUCT_FLAG_ADDS)
                    ? ruct_reader_append(&kept, *request)
                    : keep_unless_beaten(request, beats, r, yields, &kept);
    }
    free(r->requests);
    r->requests = kept.requests;
    r->count = kept.count;
    r->capacity = kept.capacity;
    return error;
}

ruct_error ruct_precedence_drop_overridden(ruct_reader *r)
{
    bool *yields = ruct_storage_allocate(r->options, (size_t)r->programs + 1, sizeof *yields);
    if (yields == NULL) {
        return RUCT_ERR_NO_MEM;
    }
    for (size_t i = 0; i < r->count; i++) {
        r->requests[i].topics = find_topics(&r->requests[i]);
    }
    /* A variable's old value goes first, so that it overrides nothing. */
    RUCT_TRY(drop_beaten(r, resets_variable, yields));
    return drop_beaten(r, overrides, yields);
}
