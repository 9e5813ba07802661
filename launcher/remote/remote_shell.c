#include "launcher/remote/remote_shell.h"

#include "launcher/cli/shell_words.h"
#include "launcher/remote/ticket.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ADDED_WORDS_MAX = 8,
};

/* ssh must not ask for a password, since it has no terminal and there may be thousands of hosts.
 * Nor may it become the control master of the user's other sessions, since it is killed with the
 * job. It takes the first value that it is given for a setting, so these follow the user's. */
static const char ssh_options[] = "-T -x -o BatchMode=yes -o ConnectTimeout=10 -o ControlMaster=no";

typedef struct {
    const char *name;
    const char *option;
    ruct_scheduler scheduler;
    bool runs_no_shell;
    bool passes_variables;
} scheduler_command;

/* Only Torque's pbsdsh has -h. The other PBS has pbs_tmrsh beside its pbsdsh, so that is first. */
static const scheduler_command commands[] = {
    {"pbs_tmrsh", NULL, RUCT_SCHEDULER_PBS, .runs_no_shell = true},
    {"pbsdsh", "-h", RUCT_SCHEDULER_PBS, .runs_no_shell = true},
    {"blaunch", NULL, RUCT_SCHEDULER_LSF, .passes_variables = true},
    {"qrsh", "-inherit", RUCT_SCHEDULER_GRID_ENGINE, .runs_no_shell = false},
};

static bool is_in_folder(const char *folder, size_t length, const char *name, char *path)
{
    return length > 0 &&
           snprintf(path, PATH_MAX, "%.*s/%s", (int)length, folder, name) < PATH_MAX &&
           access(path, X_OK) == 0;
}

/* A batch job's PATH may lack the scheduler's folder, which its own variables name. */
static bool locate(const char *name, char *path)
{
    static const char *const variables[] = {"PATH", "SGE_BINARY_PATH", "LSF_BINDIR"};
    for (size_t i = 0; i < RUCT_LENGTH(variables); i++) {
        for (const char *next = getenv(variables[i]); next != NULL && *next != '\0';
             next += *next == ':') {
            size_t length = strcspn(next, ":");
            if (is_in_folder(next, length, name, path)) {
                return true;
            }
            next += length;
        }
    }
    *path = '\0';
    return false;
}

static void adopt(const scheduler_command *command, ruct_remote_shell *shell)
{
    shell->is_like_ssh = false;
    shell->runs_no_shell = command->runs_no_shell;
    shell->passes_variables = command->passes_variables;
    shell->option = command->option;
    for (char **word = shell->words; *word != NULL && shell->option != NULL; word++) {
        shell->option = strcmp(*word, command->option) == 0 ? NULL : command->option;
    }
}

ruct_error ruct_remote_shell_choose(const ruct_options *options, const ruct_layout *layout,
                                    ruct_remote_shell *shell)
{
    *shell = (ruct_remote_shell){.is_like_ssh = true};
    for (size_t i = 0; i < RUCT_LENGTH(commands) && layout->by_scheduler; i++) {
        if (commands[i].scheduler == layout->scheduler && locate(commands[i].name, shell->path)) {
            RUCT_TRY(ruct_shell_words_split(commands[i].name, ADDED_WORDS_MAX, &shell->words));
            adopt(&commands[i], shell);
            return RUCT_OK;
        }
    }
    const char *chosen = options->remote_shell;
    const char *more = options->remote_shell_args;
    char *text;
    if (asprintf(&text, "%s %s %s", chosen != NULL ? chosen : "ssh", more != NULL ? more : "",
                 chosen != NULL ? "" : ssh_options) < 0) {
        return ruct_fail_no_memory("the remote shell");
    }
    ruct_error error = ruct_shell_words_split(text, ADDED_WORDS_MAX, &shell->words);
    free(text);
    /* Scripts for Intel MPI and Open MPI name these themselves. */
    for (size_t i = 0; i < RUCT_LENGTH(commands) && error == RUCT_OK; i++) {
        if (strcmp(basename(shell->words[0]), commands[i].name) == 0) {
            adopt(&commands[i], shell);
        }
    }
    return error;
}

void ruct_remote_shell_exec(const ruct_remote_shell *shell, const ruct_host *host, char *self,
                            char *ticket_file)
{
    static char command[4 * PATH_MAX + 32];
    static char port[16];
    char **end = shell->words;
    while (*end != NULL) {
        end++;
    }
    if (shell->option != NULL) {
        *end++ = (char *)shell->option;
    }
    if (shell->is_like_ssh && host->port != 0) {
        snprintf(port, sizeof port, "%d", host->port);
        *end++ = "-p";
        *end++ = port;
    }
    *end++ = host->name;
    if (shell->runs_no_shell) {
        *end++ = self;
        *end++ = RUCT_AGENT_FLAG;
        *end++ = RUCT_AGENT_TICKET_FLAG;
        *end++ = ticket_file;
    } else {
        stpcpy(ruct_shell_words_quote(self, stpcpy(command, "exec ")), " " RUCT_AGENT_FLAG);
        *end++ = command;
    }
    *end = NULL;
    execvp(shell->path[0] != '\0' ? shell->path : shell->words[0], shell->words);
    ruct_error_record(1, "cannot run %.256s", shell->words[0]);
}
