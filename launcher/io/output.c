#include "launcher/io/output.h"

#include "base/clock.h"
#include "launcher/io/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    OUT,
    ERR
};

static bool are_one_file(int a, int b)
{
    struct stat first;
    struct stat second;
    return a == b || (fstat(a, &first) == 0 && fstat(b, &second) == 0 &&
                      first.st_dev == second.st_dev && first.st_ino == second.st_ino);
}

/* Whether the ranks write this stream to their files themselves, so that no channel carries it. */
static bool is_direct(const ruct_options *options, int stream)
{
    const char *pattern = options->output_patterns[options->merge_stderr ? OUT : stream];
    return options->output_directory != NULL ||
           (pattern != NULL && (ruct_pattern_has(pattern, 'r') || ruct_pattern_has(pattern, 'h')));
}

/* Gives the one of this process's output streams that `path` names, or else -1. */
static int find_own_stream(const char *path)
{
    int named = open(path, O_PATH | O_CLOEXEC);
    int found = named < 0                            ? -1
                : are_one_file(named, STDOUT_FILENO) ? STDOUT_FILENO
                : are_one_file(named, STDERR_FILENO) ? STDERR_FILENO
                                                     : -1;
    ruct_descriptors_close(&named, 1);
    return found;
}

/* Makes the file's folders too. */
static ruct_error create_file(char *path, bool empties, int *fd)
{
    for (char *slash = path; *slash != '\0' && (slash = strchr(slash + 1, '/')) != NULL;) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST) {
            return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot create %s", path);
        }
        *slash = '/';
    }
    /* O_APPEND tells MPI_Init that this is a log, so that it makes stdout line-buffered. */
    *fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (empties ? O_TRUNC : 0), 0666);
    return *fd >= 0 ? RUCT_OK : ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot create %s", path);
}

static ruct_error create_in_directory(const char *directory, int rank, int stream, int *fd)
{
    char path[PATH_MAX];
    if (*directory == '\0' || snprintf(path, sizeof path, "%s/rank.%d/%s", directory, rank,
                                       stream == OUT ? "stdout" : "stderr") >= (int)sizeof path) {
        return ruct_fail(RUCT_ERR_ARG, "the folder for the output has %s name",
                         *directory == '\0' ? "no" : "too long a");
    }
    return create_file(path, true, fd);
}

/* A file that several ranks share is emptied only for the first. */
static ruct_error create_by_pattern(const char *pattern, int local_rank, int rank, int *fd)
{
    char path[PATH_MAX];
    if (ruct_pattern_expand(pattern, rank, 0, path, sizeof path) == sizeof path - 1) {
        return ruct_fail(RUCT_ERR_ARG, "the file for the output has too long a name");
    }
    return create_file(path, local_rank == 0 || ruct_pattern_has(pattern, 'r'), fd);
}

static ruct_error begin(const ruct_options *options, ruct_output *output)
{
    *output = (ruct_output){
        .options = options, .files = {-1, -1}, .doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    return output->doorbell >= 0
               ? RUCT_OK
               : ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot forward the ranks' output");
}

static ruct_error open_channels(ruct_channel_route route, int sources, const int *destinations,
                                ruct_output *output)
{
    const ruct_options *options = output->options;
    bool has_none =
        route != RUCT_CHANNEL_HOSTS_TO_USER && is_direct(options, OUT) && is_direct(options, ERR);
    ruct_channel_config config = {
        .route = route,
        .sources = has_none ? 0 : sources,
        .doorbell = output->doorbell,
        .prefix = {options->line_prefix, ruct_clock_now(), options->timestamps}};
    for (; output->count < output->shape.count; output->count++) {
        config.destination = destinations[output->count];
        config.terminal = output->shape.terminals[output->count];
        RUCT_TRY(ruct_channel_open(&config, &output->channels[output->count]));
    }
    return RUCT_OK;
}

/* A stream that the ranks write themselves gets the other's destination, and so no channel. */
static ruct_error choose_destinations(ruct_output *output, int destinations[2])
{
    const ruct_options *options = output->options;
    for (int stream = OUT; stream <= ERR; stream++) {
        const char *pattern = options->output_patterns[stream];
        destinations[stream] = stream == OUT ? STDOUT_FILENO : STDERR_FILENO;
        int own = pattern != NULL ? find_own_stream(pattern) : -1;
        if (own >= 0) { /* Such as /dev/stdout. To open it again would empty the job's log. */
            destinations[stream] = own;
        } else if (pattern != NULL && !is_direct(options, stream) && !options->dry_run) {
            RUCT_TRY(create_by_pattern(pattern, 0, 0, &output->files[stream]));
            destinations[stream] = output->files[stream];
        }
    }
    if (is_direct(options, OUT)) {
        destinations[OUT] = destinations[ERR];
    } else if (is_direct(options, ERR) || options->merge_stderr) {
        destinations[ERR] = destinations[OUT];
    }
    return RUCT_OK;
}

ruct_error ruct_output_open(const ruct_options *options, int sources, bool are_hosts,
                            ruct_output *output)
{
    int both[2];
    RUCT_TRY(begin(options, output));
    RUCT_TRY(choose_destinations(output, both));
    bool is_one = are_one_file(both[OUT], both[ERR]);
    const int *destinations = both + is_one;
    output->shape.count = is_one ? 1 : 2;
    for (int i = 0; i < output->shape.count; i++) {
        struct winsize size = {0};
        bool is_terminal = ioctl(destinations[i], TIOCGWINSZ, &size) == 0;
        output->shape.terminals[i] = (ruct_terminal_info){is_terminal, size.ws_row, size.ws_col};
    }
    RUCT_TRY(open_channels(are_hosts ? RUCT_CHANNEL_HOSTS_TO_USER : RUCT_CHANNEL_RANKS_TO_USER,
                           sources, destinations, output));
    if ((options->line_prefix != NULL || options->timestamps) &&
        (is_direct(options, OUT) || is_direct(options, ERR))) {
        fputs("ructrun: lines get no tag or time in a file of one rank or host; "
              "-outfile-pattern FILE, without %r or %h, keeps those\n",
              stderr);
    }
    if (!are_one_file(both[ERR], STDERR_FILENO)) {
        ruct_channel_config config = {.destination = STDERR_FILENO, .doorbell = output->doorbell};
        RUCT_TRY(ruct_channel_open(&config, &output->channels[output->count]));
        output->count++;
    }
    return RUCT_OK;
}

ruct_error ruct_output_open_to_ructrun(const ruct_options *options, int ranks,
                                       const ruct_output_shape *shape, const int connections[2],
                                       ruct_output *output)
{
    RUCT_TRY(begin(options, output));
    output->shape = *shape;
    return open_channels(RUCT_CHANNEL_RANKS_TO_RUCTRUN, ranks, connections, output);
}

void ruct_output_close(ruct_output *output)
{
    for (int i = 0; i < output->count; i++) {
        ruct_channel_close(output->channels[i]);
    }
    ruct_descriptors_close(output->files, RUCT_LENGTH(output->files));
    ruct_descriptors_close(&output->doorbell, 1);
}

static ruct_error open_stream(ruct_output *output, int stream, int local_rank, int rank, int *fd)
{
    const ruct_options *options = output->options;
    if (options->output_directory != NULL) {
        return create_in_directory(options->output_directory, rank, stream, fd);
    }
    return is_direct(options, stream)
               ? create_by_pattern(options->output_patterns[stream], local_rank, rank, fd)
               : ruct_channel_add_rank(output->channels[RUCT_MIN(stream, output->shape.count - 1)],
                                       local_rank, rank, fd);
}

ruct_error ruct_output_add_rank(ruct_output *output, int local_rank, int rank, int streams[2])
{
    const ruct_options *options = output->options;
    streams[OUT] = streams[ERR] = -1;
    RUCT_TRY(open_stream(output, OUT, local_rank, rank, &streams[OUT]));
    bool share_a_channel =
        output->shape.count == 1 && !is_direct(options, OUT) && !is_direct(options, ERR);
    if (!share_a_channel && !options->merge_stderr) {
        return open_stream(output, ERR, local_rank, rank, &streams[ERR]);
    }
    streams[ERR] = fcntl(streams[OUT], F_DUPFD_CLOEXEC, 0);
    return streams[ERR] >= 0
               ? RUCT_OK
               : ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot make a pipe for rank %d", rank);
}

ruct_error ruct_output_start(ruct_output *output)
{
    for (int i = 0; i < output->count; i++) {
        RUCT_TRY(ruct_channel_start(output->channels[i]));
    }
    return RUCT_OK;
}

void ruct_output_print(ruct_output *output, const char *lines, size_t length)
{
    ruct_channel_print(output->channels[output->count - 1], lines, length);
}

void ruct_output_finish(ruct_output *output, const char *final_message)
{
    for (int i = 0; i < output->count; i++) {
        ruct_channel_finish(output->channels[i], i == output->count - 1 ? final_message : "");
    }
}

bool ruct_output_is_done(const ruct_output *output)
{
    bool done = true;
    for (int i = 0; i < output->count; i++) {
        done &= ruct_channel_is_done(output->channels[i]);
    }
    return done;
}

int ruct_output_error(const ruct_output *output)
{
    int error = 0;
    for (int i = 0; i < output->count && error == 0; i++) {
        error = ruct_channel_error(output->channels[i]);
    }
    return error;
}
