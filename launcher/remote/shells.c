#include "launcher/remote/shells.h"

#include "launcher/cli/shell_words.h"
#include "launcher/io/descriptors.h"
#include "launcher/remote/env_forwarding.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    NOT_FOUND = 127,
};

/* ssh must not ask for a password, since it has no terminal and there may be thousands of hosts.
 * Nor may it become the control master of the user's other sessions, since it is killed with the
 * job. */
static const char default_shell[] =
    "ssh -T -x -o BatchMode=yes -o ConnectTimeout=10 -o ControlMaster=no";

bool ruct_shells_use_srun(const ruct_shell_config *config)
{
    return config->layout->by_slurm && config->options->remote_shell == NULL;
}

bool ruct_shells_hide_from_srun(const char *entry)
{
    static const char *const patterns[] = {
        "SLURM_*_PER_TASK=*", "SRUN_CPUS_PER_TASK=*", "SLURM_NTASKS_PER_*", "SLURM_DISTRIBUTION=*",
        "SLURM_HINT=*",       "SLURM_CPU_BIND*",      "SLURM_GPU_BIND=*",   "SLURM_TRES_BIND=*",
        "SLURM_EXACT=*",      "SLURM_HOSTFILE=*",     "SLURM_LABELIO=*",    "SLURM_STD*MODE=*"};
    bool found = false;
    for (size_t i = 0; i < RUCT_LENGTH(patterns) && !found; i++) {
        found = fnmatch(patterns[i], entry, 0) == 0;
    }
    return found;
}

/* These run in the child, and return only on failure. */

static void run_srun(const ruct_shell_config *config, char *self)
{
    char **kept = environ;
    for (char **entry = environ; *entry != NULL; entry++) {
        if (!ruct_shells_hide_from_srun(*entry) &&
            ruct_env_forwarding_of(config->options, *entry) != RUCT_ENV_WITHHOLD) {
            *kept++ = *entry;
        }
    }
    *kept = NULL;

    const ruct_hosts *hosts = &config->layout->hosts;
    static char list[RUCT_HOSTS_MAX * (RUCT_HOST_NAME_MAX + 1)];
    char *end = list;
    for (int i = 0; i < hosts->count; i++) {
        end = stpcpy(stpcpy(end, i > 0 ? "," : ""), hosts->list[i].name);
    }
    char count[16];
    snprintf(count, sizeof count, "%d", hosts->count);
    /* An agent takes its node's whole share of the allocation, and divides it among its ranks. */
    execlp("srun", "srun", "--nodes", count, "--ntasks", count, "--ntasks-per-node=1", "--nodelist",
           list, "--whole", "--overlap", "--cpu-bind=none", "--mpi=none", "--kill-on-bad-exit=0",
           "--wait=0", "--export=ALL", "--job-name=ructrun", self, RUCT_AGENT_FLAG, NULL);
    ruct_error_record(1, "cannot run srun");
}

static void run_remote_shell(const ruct_shell_config *config, char *host, const char *self)
{
    static char command[4 * PATH_MAX + 32];
    stpcpy(ruct_shell_words_quote(self, stpcpy(command, "exec ")), " " RUCT_AGENT_FLAG);

    const char *chosen = config->options->remote_shell;
    char **argv;
    if (ruct_shell_words_split(chosen != NULL ? chosen : default_shell, 2, &argv) != RUCT_OK) {
        return;
    }
    char **end = argv;
    while (*end != NULL) {
        end++;
    }
    end[0] = host;
    end[1] = command;
    execvp(argv[0], argv);
    ruct_error_record(1, "cannot run %.256s", argv[0]);
    free(argv);
}

static _Noreturn void exec_shell(const ruct_shell_config *config, int host, int in, int out)
{
    const ruct_host *target = &config->layout->hosts.list[host];
    char self[PATH_MAX] = "";
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(in, STDIN_FILENO);
    dup2(out, STDOUT_FILENO);
    dup2(out, STDERR_FILENO);
    ruct_inherited_state_restore(config->inherited);
    if (readlink("/proc/self/exe", self, sizeof self - 1) <= 0) {
        ruct_error_record(1, "cannot find ructrun's own file in /proc");
    } else if (ruct_shells_use_srun(config)) {
        run_srun(config, self);
    } else if (!target->is_local) {
        run_remote_shell(config, target->name, self);
    } else {
        execl(self, self, RUCT_AGENT_FLAG, NULL);
        ruct_error_record(1, "cannot run %.256s", self);
    }
    fputs(ruct_error_message(), stderr);
    _exit(NOT_FOUND);
}

/* The ticket is smaller than any pipe's buffer, so this never blocks. */
static void write_ticket(const ruct_shell_config *config, int host, int fd)
{
    const ruct_host *target = &config->layout->hosts.list[host];
    bool for_all = ruct_shells_use_srun(config);
    dprintf(fd, RUCT_VERSION "\n%s\n%s\n%s\n",
            target->is_local && !for_all ? ruct_tracker_address(config->tracker)
                                         : ruct_tracker_network_address(config->tracker),
            ruct_tracker_token(config->tracker), for_all ? "" : target->name);
}

ruct_error ruct_shell_start(const ruct_shell_config *config, int host, ruct_shell *shell)
{
    int in[2] = {-1, -1};
    int out[2] = {-1, -1};
    pid_t child = -1;
    if (pipe2(in, O_CLOEXEC) == 0 && pipe2(out, O_CLOEXEC) == 0 && (child = fork()) == 0) {
        exec_shell(config, host, in[0], out[1]);
    }
    ruct_error error = RUCT_OK;
    if (child > 0) {
        write_ticket(config, host, in[1]);
        fcntl(out[0], F_SETFL, O_NONBLOCK);
        shell->pid = child;
        shell->output_fd = out[0];
        out[0] = -1;
    } else {
        error = ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot start an agent on %s",
                                config->layout->hosts.list[host].name);
    }
    const int spare[] = {in[0], in[1], out[0], out[1]};
    ruct_descriptors_close(spare, RUCT_LENGTH(spare));
    return error;
}

static void append_output(ruct_shell *shell, const char *bytes, size_t length)
{
    size_t used = strlen(shell->output);
    size_t excess =
        used + length >= sizeof shell->output ? used + length + 1 - sizeof shell->output : 0;
    memmove(shell->output, shell->output + excess, used - excess);
    used -= excess;
    for (size_t i = 0; i < length; i++) {
        if ((unsigned char)bytes[i] > ' ') {
            shell->output[used++] = bytes[i];
        } else if (used > 0 && shell->output[used - 1] != ' ') {
            shell->output[used++] = ' ';
        }
    }
    shell->output[used] = '\0';
}

void ruct_shell_read_output(ruct_shell *shell)
{
    /* Read at most a pipe's capacity, in case the shell never stops writing. */
    for (int turn = 0; turn < 256 && shell->output_fd >= 0; turn++) {
        char bytes[256];
        ssize_t got = read(shell->output_fd, bytes, sizeof bytes);
        if (got > 0) {
            append_output(shell, bytes, (size_t)got);
        } else if (got < 0 && errno == EAGAIN) {
            return;
        } else {
            close(shell->output_fd);
            shell->output_fd = -1;
        }
    }
}

bool ruct_shell_has_lost_a_task(const ruct_shell *shell)
{
    return fnmatch("*srun: error: *: task*: *", shell->output, 0) == 0;
}
