#include "launcher/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

static bool streams_are_one_file(void)
{
    struct stat out;
    struct stat err;
    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
           out.st_dev == err.st_dev && out.st_ino == err.st_ino;
}

ruct_status ruct_output_open(const ruct_options *options, int size, ruct_output *output)
{
    *output = (ruct_output){.directory = options->output_directory,
                            .bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    if (output->bell < 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot forward the ranks' output");
    }
    bool to_files = output->directory != NULL;
    int first = to_files || streams_are_one_file() ? STDERR_FILENO : STDOUT_FILENO;
    for (int stream = first; stream <= STDERR_FILENO; stream++) {
        RUCT_TRY(ruct_channel_open(stream, to_files ? 0 : size, options->tag_output, output->bell,
                                   &output->channels[output->count]));
        output->count++;
    }
    return RUCT_OK;
}

void ruct_output_close(ruct_output *output)
{
    for (int i = 0; i < output->count; i++) {
        ruct_channel_close(output->channels[i]);
    }
    if (output->bell >= 0) {
        close(output->bell);
    }
}

static ruct_status create_file(const char *directory, int rank, const char *name, int *fd)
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
    /* O_APPEND marks it as a log, which the library flushes by line. */
    *fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
    return *fd >= 0 ? RUCT_OK : ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot create %s", path);
}

ruct_status ruct_output_connect(ruct_output *output, int rank, int streams[2])
{
    streams[0] = streams[1] = -1;
    if (output->directory != NULL) {
        RUCT_TRY(create_file(output->directory, rank, "stdout", &streams[0]));
        return create_file(output->directory, rank, "stderr", &streams[1]);
    }
    RUCT_TRY(ruct_channel_connect(output->channels[0], rank, &streams[0]));
    if (output->count == 2) {
        return ruct_channel_connect(output->channels[1], rank, &streams[1]);
    }
    streams[1] = fcntl(streams[0], F_DUPFD_CLOEXEC, 0);
    return streams[1] >= 0
               ? RUCT_OK
               : ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot make a pipe for rank %d", rank);
}

ruct_status ruct_output_start(ruct_output *output)
{
    for (int i = 0; i < output->count; i++) {
        RUCT_TRY(ruct_channel_start(output->channels[i]));
    }
    return RUCT_OK;
}

void ruct_output_say(ruct_output *output, const char *lines, size_t length)
{
    ruct_channel_say(output->channels[output->count - 1], lines, length);
}

void ruct_output_finish(ruct_output *output, const char *last_words)
{
    for (int i = 0; i < output->count; i++) {
        ruct_channel_finish(output->channels[i], i == output->count - 1 ? last_words : "");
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
