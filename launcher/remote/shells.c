#include "launcher/remote/shells.h"

#include "launcher/io/descriptors.h"
#include "launcher/remote/env_forwarding.h"
#include "launcher/remote/remote_shell.h"
#include "launcher/remote/srun.h"
#include "launcher/remote/ticket.h"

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

bool ruct_shells_use_srun(const ruct_shell_config *config)
{
    return config->layout->by_scheduler && config->layout->scheduler == RUCT_SCHEDULER_SLURM;
}

/* For a command that would pass all of its variables on. */
static void withhold_variables(const ruct_shell_config *config)
{
    char **kept = environ;
    for (char **entry = environ; *entry != NULL; entry++) {
        if (!ruct_srun_must_not_see(*entry) &&
            ruct_env_forwarding_of(config->options, *entry) != RUCT_ENV_WITHHOLD) {
            *kept++ = *entry;
        }
    }
    *kept = NULL;
}

/* Runs in the child. `remote` has no words under srun, nor for this host's own agent. */
static _Noreturn void exec_shell(const ruct_shell_config *config, const ruct_host *host,
                                 const ruct_remote_shell *remote, const ruct_shell *shell)
{
    char self[PATH_MAX] = "";
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    ruct_inherited_state_restore(config->inherited);
    if (remote->passes_variables) {
        withhold_variables(config);
    }
    if (readlink("/proc/self/exe", self, sizeof self - 1) <= 0) {
        ruct_error_record(1, "cannot find ructrun's own file in /proc");
    } else if (ruct_shells_use_srun(config)) {
        /* The plan reads variables that srun must not see. */
        ruct_slurm_step step = ruct_slurm_plan_step(config->layout->hosts.count);
        withhold_variables(config);
        ruct_srun_exec(step, &config->layout->hosts, self);
    } else if (remote->words != NULL) {
        ruct_remote_shell_exec(remote, host, self, shell->ticket_file);
    } else {
        execl(self, self, RUCT_AGENT_FLAG, NULL);
        ruct_error_record(1, "cannot run %.256s", self);
    }
    fputs(ruct_error_message(), stderr);
    _exit(NOT_FOUND);
}

static ruct_error write_ticket(const ruct_shell_config *config, const ruct_host *host, int fd)
{
    bool for_all = ruct_shells_use_srun(config);
    return ruct_ticket_write(
        fd, host->is_local && !for_all ? ruct_tracker_address(config->tracker) : config->address,
        ruct_tracker_token(config->tracker), for_all ? "" : host->name);
}

static ruct_error write_ticket_file(const ruct_shell_config *config, const ruct_host *host,
                                    ruct_shell *shell)
{
    int fd;
    RUCT_TRY(ruct_ticket_create_file(&fd, &shell->ticket_file));
    ruct_error error = write_ticket(config, host, fd);
    /* NFS reports a full disk only now. */
    return close(fd) == 0 ? error : ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot write its ticket");
}

void ruct_shell_remove_ticket(ruct_shell *shell)
{
    if (shell->ticket_file != NULL) {
        unlink(shell->ticket_file);
        free(shell->ticket_file);
        shell->ticket_file = NULL;
    }
}

/* The caller closes what is left in `in` and `out`. */
static ruct_error fork_shell(const ruct_shell_config *config, const ruct_host *host,
                             const ruct_remote_shell *remote, int in[2], int out[2],
                             ruct_shell *shell)
{
    if (pipe2(in, O_CLOEXEC) != 0 || pipe2(out, O_CLOEXEC) != 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "no pipe");
    }
    RUCT_TRY(remote->runs_no_shell ? write_ticket_file(config, host, shell)
                                   : write_ticket(config, host, in[1]));
    pid_t child = fork();
    if (child < 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "no process");
    }
    if (child == 0) {
        dup2(in[0], STDIN_FILENO);
        dup2(out[1], STDOUT_FILENO);
        dup2(out[1], STDERR_FILENO);
        exec_shell(config, host, remote, shell);
    }
    fcntl(out[0], F_SETFL, O_NONBLOCK);
    shell->pid = child;
    shell->output_fd = out[0];
    out[0] = -1;
    return RUCT_OK;
}

ruct_error ruct_shell_start(const ruct_shell_config *config, int host, ruct_shell *shell)
{
    const ruct_host *target = &config->layout->hosts.list[host];
    ruct_remote_shell remote = {0};
    int fds[4] = {-1, -1, -1, -1};
    ruct_error error = target->is_local || ruct_shells_use_srun(config)
                           ? RUCT_OK
                           : ruct_remote_shell_choose(config->options, config->layout, &remote);
    if (remote.path[0] != '\0') {
        snprintf(shell->advice, sizeof shell->advice, " (-launcher ssh uses ssh in place of %s)",
                 remote.words[0]);
    }
    error = error == RUCT_OK ? fork_shell(config, target, &remote, fds, fds + 2, shell) : error;
    ruct_descriptors_close(fds, RUCT_LENGTH(fds));
    free(remote.words);
    return error == RUCT_OK ? RUCT_OK
                            : ruct_fail(error, "cannot start an agent on %s%s: %s", target->name,
                                        shell->advice, ruct_error_message());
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
