/* ructrun: starts the ranks of an MPI job, and hosts their tracker. */
#include "launcher/job.h"
#include "launcher/spawn.h"
#include "launcher/tracker_only.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    FAILURE = 1,
    BAD_USAGE = 2,
};

/* Otherwise the first descriptors that we make would stand in for a closed stream. */
static void open_standard_streams(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO) {
    }
    if (fd >= 0) {
        close(fd);
    }
}

static int complain(ruct_status status)
{
    fprintf(stderr, "ructrun: %s\n", ruct_status_message());
    return status == RUCT_ERR_ARG ? BAD_USAGE : FAILURE;
}

static int launch(const ruct_options *options)
{
    ruct_placement placement;
    ruct_front front;
    ruct_status status = ruct_placement_make(&options->policy, ruct_options_size(options),
                                             options->report_bindings, &placement);
    if (status == RUCT_OK && options->report_bindings) {
        ruct_placement_report(&placement, stderr);
    }
    status = status == RUCT_OK ? ruct_front_split(&front) : status;
    int exit_status =
        status == RUCT_OK ? ruct_job_run(options, &placement, &front) : complain(status);
    ruct_placement_free(&placement);
    return exit_status;
}

int main(int argc, char **argv)
{
    open_standard_streams();
    ruct_options options;
    ruct_status status = ruct_options_parse(argc, argv, &options);
    int exit_status;
    if (status != RUCT_OK) {
        exit_status = complain(status);
    } else if (options.help || options.version) {
        fputs(options.help ? ruct_options_help : "ructrun (ructmpi) " RUCT_VERSION "\n", stdout);
        exit_status = fflush(stdout) == 0 ? 0 : FAILURE;
    } else if (options.tracker_only) {
        exit_status = ruct_tracker_only_run(&options);
    } else if (options.exec) {
        exit_status = ruct_spawn_in_place(&options);
        fprintf(stderr, "ructrun: %s\n", ruct_status_message());
    } else {
        exit_status = launch(&options);
    }
    ruct_options_free(&options);
    return exit_status;
}
