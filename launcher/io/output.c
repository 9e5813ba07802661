#include "launcher/io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool streams_are_one_file(void)
{
    struct stat out;
    struct stat err;
    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
           out.st_dev == err.st_dev && out.st_ino == err.st_ino;
}

static ruct_error open_channels(const ruct_options *options, const ruct_output_shape *shape,
                                const int *destinations, ruct_channel_config config,
                                ruct_output *output)
{
    *output = (ruct_output){.shape = *shape,
                            .directory = options->output_directory,
                            .doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    if (output->doorbell < 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot forward the ranks' output");
    }
    config.doorbell = output->doorbell;
    config.tagged = options->tag_output;
    if (output->directory != NULL && config.route != RUCT_CHANNEL_HOSTS_TO_USER) {
        config.sources = 0;
    }
    for (; output->count < shape->count; output->count++) {
        config.destination = destinations[output->count];
        config.terminal = shape->terminals[output->count];
        RUCT_TRY(ruct_channel_open(&config, &output->channels[output->count]));
    }
    return RUCT_OK;
}

ruct_error ruct_output_open(const ruct_options *options, int sources, bool are_hosts,
                            ruct_output *output)
{
    static const int streams[] = {STDOUT_FILENO, STDERR_FILENO};
    bool is_one = options->output_directory != NULL || streams_are_one_file();
    const int *destinations = streams + is_one;
    ruct_output_shape shape = {.count = is_one ? 1 : 2};
    for (int i = 0; i < shape.count; i++) {
        struct winsize size = {0};
        bool is_terminal = ioctl(destinations[i], TIOCGWINSZ, &size) == 0;
        shape.terminals[i] = (ruct_terminal_info){is_terminal, size.ws_row, size.ws_col};
    }
    ruct_channel_config config = {.route = are_hosts ? RUCT_CHANNEL_HOSTS_TO_USER
                                                     : RUCT_CHANNEL_RANKS_TO_USER,
                                  .sources = sources};
    return open_channels(options, &shape, destinations, config, output);
}

ruct_error ruct_output_open_to_ructrun(const ruct_options *options, int ranks,
                                       const ruct_output_shape *shape, const int connections[2],
                                       ruct_output *output)
{
    ruct_channel_config config = {.route = RUCT_CHANNEL_RANKS_TO_RUCTRUN, .sources = ranks};
    return open_channels(options, shape, connections, config, output);
}

void ruct_output_close(ruct_output *output)
{
    for (int i = 0; i < output->count; i++) {
        ruct_channel_close(output->channels[i]);
    }
    if (output->doorbell >= 0) {
        close(output->doorbell);
    }
}

static ruct_error create_file(const char *directory, int rank, const char *name, int *fd)
{
    char path[PATH_MAX];
    if (*directory == '\0' ||
        snprintf(path, sizeof path, "%s/rank.%d/%s", directory, rank, name) >= (int)sizeof path) {
        return ruct_fail(RUCT_ERR_ARG, "the folder for the output has %s name",
                         *directory == '\0' ? "no" : "too long a");
    }
    for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST) {
            return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot create %s", path);
        }
        *slash = '/';
    }
    /* O_APPEND tells MPI_Init that this is a log, so that it makes stdout line-buffered. */
    *fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
    return *fd >= 0 ? RUCT_OK : ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot create %s", path);
}

ruct_error ruct_output_add_rank(ruct_output *output, int local_rank, int rank, int streams[2])
{
    streams[0] = streams[1] = -1;
    if (output->directory != NULL) {
        RUCT_TRY(create_file(output->directory, rank, "stdout", &streams[0]));
        return create_file(output->directory, rank, "stderr", &streams[1]);
    }
    RUCT_TRY(ruct_channel_add_rank(output->channels[0], local_rank, rank, &streams[0]));
    if (output->count == 2) {
        return ruct_channel_add_rank(output->channels[1], local_rank, rank, &streams[1]);
    }
    streams[1] = fcntl(streams[0], F_DUPFD_CLOEXEC, 0);
    return streams[1] >= 0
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
    return ruct_channel_is_done(output->channels[0]) &&
           ruct_channel_is_done(output->channels[output->count - 1]);
}

int ruct_output_error(const ruct_output *output)
{
    int error = ruct_channel_error(output->channels[0]);
    return error != 0 ? error : ruct_channel_error(output->channels[output->count - 1]);
}
