#include "launcher/remote/env_forwarding.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

static const char default_patterns[] = "CUDA_*,NCCL_*,UCX_*,RUCT_*,OMP_*";

/* Every rank gets these anyway (procs/python_env.h), and must get the same. */
static const char job_variables[] = "MASTER_ADDR,MASTER_PORT,PYTHONUNBUFFERED";

/* These describe the launching host, or an outer job of which ructrun is itself a rank. */
static const char host_variables[] =
    "CUDA_VISIBLE_DEVICES,NCCL_HOSTID,RUCT_TRACKER,RUCT_TOKEN,RUCT_RANK,RUCT_SIZE,RUCT_APPNUM,"
    "RUCT_RENDEZVOUS,RUCT_JOB";

/* These describe a login session, so not even a pattern such as "*" forwards them. */
static const char session_variables[] =
    "HOST,HOSTNAME,DISPLAY,SSH_*,XDG_RUNTIME_DIR,XDG_SESSION_*,DBUS_*,SLURM*,"
    "LSB_*,LSF_*,LS_JOBPID";

/* A scheduler sets these for each host or task. */
static const char task_variables[] =
    "TMPDIR,TMP,NCPUS,PBS_NODENUM,PBS_VNODENUM,PBS_TASKNUM,PBS_MOMPORT,"
    "QUEUE,JOB_SCRIPT,SGE_BINDING,SGE_HGR_*,SGE_JOB_SPOOL_DIR,SGE_STD*_PATH,"
    "ROCR_VISIBLE_DEVICES,GPU_DEVICE_ORDINAL";

static bool matches(const char *patterns, const char *name, bool literally)
{
    for (const char *next = patterns; *next != '\0'; next += *next == ',') {
        char pattern[256];
        size_t length = strcspn(next, ",");
        snprintf(pattern, sizeof pattern, "%.*s", (int)length, next);
        if (literally ? strcmp(pattern, name) == 0 : fnmatch(pattern, name, 0) == 0) {
            return true;
        }
        next += length;
    }
    return false;
}

static bool matches_user_filter(const ruct_options *options, bool exclude, const char *name,
                                bool literally)
{
    bool found = false;
    for (int i = 0; i < options->filter_count && !found; i++) {
        const ruct_filter *filter = &options->filters[i];
        found = filter->excludes == exclude && matches(filter->patterns, name, literally);
    }
    return found;
}

ruct_env_forwarding ruct_env_forwarding_of(const ruct_options *options, const char *entry)
{
    char name[256];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(entry, "="), entry);
    if (matches_user_filter(options, false, name, true) || matches(job_variables, name, true)) {
        return RUCT_ENV_FORWARD;
    }
    if (matches(session_variables, name, false)) {
        return RUCT_ENV_LEAVE;
    }
    if (matches(host_variables, name, false) || matches_user_filter(options, true, name, false)) {
        return RUCT_ENV_WITHHOLD;
    }
    if (matches(default_patterns, name, false) ||
        matches_user_filter(options, false, name, false)) {
        return RUCT_ENV_FORWARD;
    }
    return matches(task_variables, name, false) ? RUCT_ENV_LEAVE : RUCT_ENV_IN_ALLOCATION;
}
