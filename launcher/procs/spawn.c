#include "launcher/procs/spawn.h"

#include "launcher/io/descriptors.h"
#include "launcher/procs/environment.h"
#include "launcher/procs/python_env.h"
#include "launcher/procs/swap.h"
#include "tracker/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The exit statuses that shells use. */
enum {
    CANNOT_PREPARE = 1,
    CANNOT_EXECUTE = 126,
    NOT_FOUND = 127,
};

/* Our own variables, and other launchers', which existing scripts read to pick a GPU or a file. */
static const char *const rank_variables[] = {RUCT_ENV_RANK, "OMPI_COMM_WORLD_RANK", "PMI_RANK",
                                             NULL};
static const char *const size_variables[] = {RUCT_ENV_SIZE, "OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                             NULL};
static const char *const local_rank_variables[] = {
    "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_NODE_RANK", "MPI_LOCALRANKID", NULL};
static const char *const local_size_variables[] = {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                                                   NULL};
static const char *const appnum_variables[] = {RUCT_ENV_APPNUM, NULL};

static ruct_error set_numbers(const char *const *names, int number)
{
    char text[16];
    snprintf(text, sizeof text, "%d", number);
    for (; *names != NULL; names++) {
        RUCT_TRY(ruct_env_set(*names, text));
    }
    return RUCT_OK;
}

static ruct_error set_user_variables(const ruct_options *options, int program)
{
    for (int i = 0; i < options->variable_count; i++) {
        const ruct_variable *variable = &options->variables[i];
        if (variable->program != program) {
            continue;
        }
        char *name = strndup(variable->name, strcspn(variable->name, "="));
        ruct_error error =
            name != NULL ? ruct_env_set(name, variable->value) : ruct_fail_no_memory("a variable");
        free(name);
        RUCT_TRY(error);
    }
    return RUCT_OK;
}

/* A rank sees only its own GPUs, so that it gets one of them whether it takes device 0 or its local
 * rank modulo their number. Since CUDA 10.1, IPC reaches the memory of a hidden GPU too. */
static ruct_error set_gpus(const ruct_gpus *gpus, int first, int count)
{
    char list[sizeof gpus->list];
    char *end = list;
    for (int i = 0; i < count; i++) {
        end = stpcpy(stpcpy(end, i > 0 ? "," : ""), gpus->list[first + i].name);
    }
    setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", 0);
    return ruct_env_set(RUCT_ENV_VISIBLE_GPUS, list);
}

static ruct_error set_environment(const ruct_spawner *spawner, int local_rank, int program)
{
    const ruct_placement *placement = spawner->placement;
    int gpus = spawner->options->policy.gpus_per_rank;
    RUCT_TRY(ruct_python_env_set(placement, local_rank));
    RUCT_TRY(set_user_variables(spawner->options, -1));
    RUCT_TRY(set_user_variables(spawner->options, program));
    RUCT_TRY(gpus > 0 ? set_gpus(&placement->gpus, local_rank * gpus, gpus) : RUCT_OK);
    RUCT_TRY(set_numbers(rank_variables, ruct_placement_rank(placement, local_rank)));
    RUCT_TRY(set_numbers(size_variables, placement->job_size));
    RUCT_TRY(set_numbers(local_rank_variables, local_rank));
    RUCT_TRY(set_numbers(local_size_variables, placement->size));
    RUCT_TRY(set_numbers(appnum_variables, program));
    /* Where its output goes to a file, a rank that is ended would lose what gfortran holds back. */
    setenv("GFORTRAN_UNBUFFERED_PRECONNECTED", "y", 0);
    /* These come from an outer launcher. MPI_Init would take them for the signs of one that was
     * started under this rank, and join that instead. */
    unsetenv("PMI_FD");
    unsetenv("PMIX_NAMESPACE");
    unsetenv("PMIX_RANK");
    unsetenv("I_MPI_HYDRA_UUID");
    RUCT_TRY(ruct_env_set(RUCT_ENV_TRACKER, spawner->tracker));
    return ruct_env_set(RUCT_ENV_TOKEN, spawner->token);
}

static ruct_error set_streams(const ruct_spawner *spawner, int local_rank, const int streams[2])
{
    int rank = ruct_placement_rank(spawner->placement, local_rank);
    int input = spawner->inputs != NULL ? spawner->inputs[local_rank] : STDIN_FILENO;
    bool good = dup2(input, STDIN_FILENO) >= 0 && dup2(streams[0], STDOUT_FILENO) >= 0 &&
                dup2(streams[1], STDERR_FILENO) >= 0;
    if (good && !ruct_options_gives_stdin(spawner->options, rank)) {
        close(STDIN_FILENO);
        good = open("/dev/null", O_RDONLY) == STDIN_FILENO;
    }
    return good ? RUCT_OK
                : ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot set up the streams of rank %d", rank);
}

static ruct_error enter_directory(const char *directory)
{
    char path[PATH_MAX];
    if (chdir(directory) != 0 || getcwd(path, sizeof path) == NULL) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot enter %s", directory);
    }
    return ruct_env_set("PWD", path);
}

static ruct_error supply_library(const ruct_options *options, int program)
{
    RUCT_TRY(ruct_swap_add_library_path());
    return options->no_swap ? ruct_swap_undo() : ruct_swap_apply(options->programs[program].argv);
}

static ruct_error prepare(const ruct_spawner *spawner, int local_rank, int program,
                          const int streams[2])
{
    const char *directory = spawner->options->programs[program].directory;
    RUCT_TRY(set_streams(spawner, local_rank, streams));
    RUCT_TRY(set_environment(spawner, local_rank, program));
    RUCT_TRY(directory != NULL ? enter_directory(directory) : RUCT_OK);
    RUCT_TRY(supply_library(spawner->options, program));
    RUCT_TRY(spawner->placement->job_size > 1 ? ruct_swap_block_other_mpis() : RUCT_OK);
    RUCT_TRY(ruct_placement_bind(spawner->placement, local_rank));
    /* Ctrl-\ reaches the ranks too, and must only make ructrun print a report. */
    signal(SIGQUIT, SIG_IGN);
    ruct_inherited_state_restore(&spawner->inherited);
    return RUCT_OK;
}

static bool is_file(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode);
}

/* For --path. Returns if none of the folders has a program of that name which can be run. */
static void execute_from(const char *folders, char **argv)
{
    for (const char *next = folders; *next != '\0'; next += *next == ':') {
        char path[PATH_MAX];
        int length = (int)strcspn(next, ":");
        if (length > 0 &&
            snprintf(path, sizeof path, "%.*s/%s", length, next, argv[0]) < (int)sizeof path) {
            execvp(path, argv);
        }
        next += length;
    }
}

/* Returns only on failure, with the exit status. A bare name is sought in --path, on PATH and then,
 * as other MPIs' launchers do, in the working folder. */
static int execute(const ruct_program *program)
{
    char **argv = program->argv;
    const char *name = argv[0];
    bool bare = strchr(name, '/') == NULL;
    if (bare && program->path != NULL) {
        execute_from(program->path, argv);
    }
    execvp(name, argv);
    int error = errno;
    bool exists = is_file(name);
    char path[PATH_MAX];
    if (bare && exists && snprintf(path, sizeof path, "./%s", name) < (int)sizeof path) {
        execvp(path, argv);
        error = errno;
    }
    const char *cause = strerror(error);
    if (error == ENOENT && exists) {
        cause = "its interpreter is missing (check a script's first line, and for CRLF line ends)";
    } else if (error == ENOENT && bare) {
        cause = "not found on PATH or in the working folder";
    }
    ruct_error_record(0, "cannot run %.256s: %s", name, cause);
    return error == ENOENT ? NOT_FOUND : CANNOT_EXECUTE;
}

int ruct_spawn_in_place(const ruct_options *options)
{
    const char *directory = options->programs[0].directory;
    bool ready = set_user_variables(options, -1) == RUCT_OK &&
                 set_user_variables(options, 0) == RUCT_OK &&
                 (directory == NULL || enter_directory(directory) == RUCT_OK) &&
                 supply_library(options, 0) == RUCT_OK;
    return ready ? execute(&options->programs[0]) : CANNOT_PREPARE;
}

static _Noreturn void become_rank(const ruct_spawner *spawner, int local_rank, const int streams[2],
                                  pid_t parent)
{
    /* The last resort, in case the frontend and the supervisor are killed at once. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) {
        _exit(CANNOT_PREPARE);
    }
    int program = ruct_options_program_of(spawner->options,
                                          ruct_placement_rank(spawner->placement, local_rank));
    int status = prepare(spawner, local_rank, program, streams) == RUCT_OK
                     ? execute(&spawner->options->programs[program])
                     : CANNOT_PREPARE;
    snprintf(spawner->start_errors[local_rank], RUCT_ERROR_MESSAGE_MAX, "%s", ruct_error_message());
    _exit(status);
}

ruct_error ruct_spawner_start(const ruct_spawner *spawner, int local_rank, const int streams[2],
                              pid_t *pid)
{
    pid_t parent = getpid();
    pid_t child = fork();
    if (child < 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot start rank %d%s",
                               ruct_placement_rank(spawner->placement, local_rank),
                               errno == EAGAIN ? " (see ulimit -u)" : "");
    }
    if (child == 0) {
        become_rank(spawner, local_rank, streams, parent);
    }
    *pid = child;
    return RUCT_OK;
}

static size_t start_errors_size(const ruct_spawner *spawner)
{
    return (size_t)spawner->placement->size * sizeof *spawner->start_errors;
}

ruct_error ruct_spawner_open(ruct_spawner *spawner)
{
    void *shared = mmap(NULL, start_errors_size(spawner), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    spawner->start_errors = shared != MAP_FAILED ? shared : NULL;
    return shared != MAP_FAILED ? RUCT_OK : ruct_fail_no_memory("the table of ranks");
}

void ruct_spawner_close(ruct_spawner *spawner)
{
    if (spawner->start_errors != NULL) {
        munmap(spawner->start_errors, start_errors_size(spawner));
    }
}

const char *ruct_spawner_start_error(const ruct_spawner *spawner, int local_rank)
{
    return spawner->start_errors[local_rank][0] != '\0' ? spawner->start_errors[local_rank] : NULL;
}

void ruct_inherited_state_save(const sigset_t *signal_mask, ruct_inherited_state *inherited)
{
    inherited->signal_mask = *signal_mask;
    inherited->open_files = ruct_descriptors_raise_limit();
}

void ruct_inherited_state_restore(const ruct_inherited_state *inherited)
{
    setrlimit(RLIMIT_NOFILE, &inherited->open_files);
    sigprocmask(SIG_SETMASK, &inherited->signal_mask, NULL);
}
