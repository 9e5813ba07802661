#include "launcher/resources/schedulers.h"

#include "base/text.h"
#include "launcher/resources/hostfile.h"
#include "launcher/resources/slurm.h"
#include "tracker/protocol.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    const char *launchers; /* What Open MPI, Hydra and Intel MPI call its way to start processes. */
} schedulers[] = {
    [RUCT_SCHEDULER_NONE] = {"no scheduler", ""},
    [RUCT_SCHEDULER_SLURM] = {"Slurm", "slurm"},
    [RUCT_SCHEDULER_PBS] = {"PBS", "pbs,pbsdsh,tm"},
    [RUCT_SCHEDULER_LSF] = {"LSF", "lsf"},
    [RUCT_SCHEDULER_GRID_ENGINE] = {"Grid Engine", "sge"},
};

const char *ruct_scheduler_name(ruct_scheduler scheduler)
{
    return schedulers[scheduler].name;
}

static const char *value_of(const char *variable)
{
    const char *value = getenv(variable);
    return value != NULL ? value : "";
}

static bool is_set(const char *variable)
{
    return *value_of(variable) != '\0';
}

ruct_error ruct_scheduler_read_lsf_list(const char *list, ruct_hosts *hosts)
{
    char *copy = strdup(list);
    if (copy == NULL) {
        return ruct_fail_no_memory("the list of hosts");
    }
    char *rest;
    const char *name = strtok_r(copy, " \t", &rest);
    ruct_error error = name != NULL ? RUCT_OK : ruct_fail(RUCT_ERR_ARG, "it names no host");
    for (; name != NULL && error == RUCT_OK; name = strtok_r(NULL, " \t", &rest)) {
        const char *count = strtok_r(NULL, " \t", &rest);
        long slots;
        error = count != NULL && ruct_text_to_long(count, 0, RUCT_TRACKER_RANKS_MAX, &slots)
                    ? ruct_hosts_add(hosts, name, (int)slots)
                    : ruct_fail(RUCT_ERR_ARG, "no number of slots follows \"%.64s\"", name);
    }
    free(copy);
    return error;
}

static ruct_error read_lsf_variable(const char *variable, ruct_hosts *hosts)
{
    ruct_error error = ruct_scheduler_read_lsf_list(value_of(variable), hosts);
    return error == RUCT_OK ? RUCT_OK : ruct_fail(error, "%s: %s", variable, ruct_error_message());
}

static ruct_error read_node_file(const char *variable, ruct_hostfile_format format,
                                 ruct_hosts *hosts)
{
    ruct_error error = ruct_hosts_read_file_as(format, value_of(variable), hosts);
    return error == RUCT_OK ? RUCT_OK
                            : ruct_fail(error, "%s: %s; --host names the hosts instead", variable,
                                        ruct_error_message());
}

/* Slurm comes first, since its wrappers for other schedulers' scripts set their variables too. */
ruct_error ruct_scheduler_read_allocation(ruct_hosts *hosts, ruct_scheduler *scheduler)
{
    *scheduler = RUCT_SCHEDULER_NONE;
    if (getenv(RUCT_ENV_TRACKER) != NULL) {
        return RUCT_OK;
    }
    if (is_set("SLURM_JOB_ID") && is_set("SLURM_JOB_NODELIST")) {
        *scheduler = RUCT_SCHEDULER_SLURM;
        return ruct_slurm_read_allocation(hosts);
    }
    if (is_set("PBS_NODEFILE")) {
        *scheduler = RUCT_SCHEDULER_PBS;
        return read_node_file("PBS_NODEFILE", RUCT_HOSTFILE_PLAIN, hosts);
    }
    if (is_set("LSB_MCPU_HOSTS")) {
        *scheduler = RUCT_SCHEDULER_LSF;
        return read_lsf_variable("LSB_MCPU_HOSTS", hosts);
    }
    if (is_set("LSB_DJOB_HOSTFILE")) {
        *scheduler = RUCT_SCHEDULER_LSF;
        return read_node_file("LSB_DJOB_HOSTFILE", RUCT_HOSTFILE_PLAIN, hosts);
    }
    if (is_set("PE_HOSTFILE")) {
        *scheduler = RUCT_SCHEDULER_GRID_ENGINE;
        return read_node_file("PE_HOSTFILE", RUCT_HOSTFILE_GRID_ENGINE, hosts);
    }
    return RUCT_OK;
}

/* Whether two lists of words between commas have a word in common. */
static bool share_a_word(const char *some, const char *others)
{
    for (const char *a = some; *a != '\0'; a += *a == ',') {
        size_t length = strcspn(a, ",");
        for (const char *b = others; *b != '\0'; b += *b == ',') {
            if (strcspn(b, ",") == length && strncasecmp(a, b, length) == 0) {
                return true;
            }
            b += strcspn(b, ",");
        }
        a += length;
    }
    return false;
}

static ruct_error check_other_launcher(const char *source, const char *word, bool is_typed)
{
    for (size_t i = 0; i < RUCT_LENGTH(schedulers); i++) {
        /* Slurm and sites' modules set the variables for every job, so those yield to the hosts. */
        if (share_a_word(word, schedulers[i].launchers)) {
            return !is_typed ? RUCT_OK
                             : ruct_fail(RUCT_ERR_ARG,
                                         "%s %.64s needs an allocation of %s that has all the "
                                         "job's hosts; -launcher ssh needs none",
                                         source, word, schedulers[i].name);
        }
    }
    if (share_a_word(word, "fork,isolated")) {
        return ruct_fail(RUCT_ERR_ARG,
                         "%s %.64s starts ranks on this host alone, and the job has others; "
                         "give --host localhost, or -launcher ssh",
                         source, word);
    }
    return ruct_fail(RUCT_ERR_ARG,
                     "%s \"%.64s\" is none of ssh, slurm, pbs, lsf, sge and fork; "
                     "--rsh takes any command that works like ssh",
                     source, word);
}

ruct_error ruct_scheduler_choose_launcher(ruct_scheduler scheduler, const ruct_options *options,
                                          bool *by_scheduler)
{
    static const char *const variables[] = {"HYDRA_LAUNCHER", "HYDRA_BOOTSTRAP",
                                            "I_MPI_HYDRA_BOOTSTRAP"};
    const char *shell = options->remote_shell;
    *by_scheduler = scheduler != RUCT_SCHEDULER_NONE;
    /* As under Open MPI and Hydra, a setting for the remote shell does not displace srun. */
    if (shell != NULL && !(options->shell_is_default && scheduler == RUCT_SCHEDULER_SLURM)) {
        *by_scheduler = scheduler == RUCT_SCHEDULER_SLURM && strchr(shell, ' ') == NULL &&
                        strcmp(basename(shell), "srun") == 0;
        return RUCT_OK;
    }
    const char *source = options->launcher_setting;
    const char *word = options->launcher;
    /* Slurm sets some of these to "slurm", so one that says otherwise is the user's. */
    for (size_t i = 0; i < RUCT_LENGTH(variables) && word == NULL; i++) {
        if (is_set(variables[i]) && strcmp(value_of(variables[i]), "slurm") != 0) {
            source = variables[i];
            word = value_of(source);
        }
    }
    const char *own = schedulers[scheduler].launchers;
    if (word == NULL) {
        return RUCT_OK;
    }
    if (word[0] == '^') { /* Open MPI's "any but these". */
        *by_scheduler &= !share_a_word(word + 1, own);
        return RUCT_OK;
    }
    if (share_a_word(word, own) || share_a_word(word, "ssh,rsh")) {
        *by_scheduler = share_a_word(word, own);
        return RUCT_OK;
    }
    if (source == NULL) {
        return check_other_launcher("the launcher", word, true);
    }
    /* A variable may be from a login script, for another MPI, and is no reason to refuse. */
    if (check_other_launcher(source, word, false) != RUCT_OK) {
        fprintf(stderr, "ructrun: ignoring a setting: %s\n", ruct_error_message());
    }
    return RUCT_OK;
}
