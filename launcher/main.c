/* ructrun: starts the ranks of an MPI job, and hosts their tracker. Its folders, each of which may
 * use only those after it:
 *
 *   job/        the supervisor: a job's event loop, its failures and its termination
 *   remote/     the agents on other hosts, and the protocol that ructrun speaks with them
 *   procs/      one host's processes: starting, signalling and reaping them
 *   diagnose/   reports of mismatches and stalls, from the ranks' status pages
 *   io/         waiting for events, and forwarding stdin, stdout and stderr
 *   resources/  hosts, CPUs and GPUs, and which rank gets which
 *   cli/        the command line
 */
#include "base/log.h"
#include "launcher/job/supervisor.h"
#include "launcher/job/tracker_only.h"
#include "launcher/procs/spawn.h"
#include "launcher/remote/agent.h"
#include "launcher/remote/ticket.h"
#include "launcher/resources/job_placement.h"
#include "launcher/resources/placement_report.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Opens /dev/null for any of stdin, stdout and stderr that is closed. Otherwise the first
 * descriptors that we open would take their numbers. */
static void open_standard_streams(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO) {
    }
    if (fd >= 0) {
        close(fd);
    }
}

static int report_error(ruct_error error)
{
    fprintf(stderr, "ructrun: %s\n", ruct_error_message());
    return ruct_exit_status_of(error);
}

static ruct_error place_local_ranks(const ruct_options *options, int size,
                                    ruct_placement *placement)
{
    RUCT_TRY(ruct_job_placement_make(options, size, placement));
    fputs(placement->warning, stderr);
    RUCT_TRY(ruct_options_check_size(options, placement->size));
    char *host = ruct_placement_report_host(options, placement, ruct_host_name());
    char *ranks = ruct_placement_report_ranks(options, placement, ruct_host_name());
    ruct_error error = ruct_placement_report_show(options, &host, &ranks, 1);
    free(host);
    free(ranks);
    return error;
}

static int launch(ruct_options *options)
{
    ruct_layout layout;
    ruct_placement placement = {0};
    ruct_frontend frontend;
    int exit_status = 0;
    ruct_error error = ruct_layout_make(options, &layout);
    bool is_local = layout.hosts.count == 0;
    if (error == RUCT_OK && is_local) {
        error = place_local_ranks(options, layout.size, &placement);
    }
    if (error == RUCT_OK && !(is_local && options->dry_run) &&
        (error = ruct_frontend_fork(&frontend)) == RUCT_OK) {
        exit_status =
            ruct_supervisor_run(options, &layout, is_local ? &placement : NULL, &frontend);
    }
    exit_status = error == RUCT_OK ? exit_status : report_error(error);
    ruct_placement_free(&placement);
    ruct_layout_free(&layout);
    return exit_status;
}

int main(int argc, char **argv)
{
    open_standard_streams();
    if (argc >= 2 && strcmp(argv[1], RUCT_AGENT_FLAG) == 0) {
        return ruct_agent_run(argv + 2);
    }
    ruct_options options;
    ruct_error error = ruct_options_parse(argc, argv, &options);
    int exit_status;
    if (error == RUCT_OK && options.warnings.length > 0) {
        fwrite(ruct_byte_queue_front(&options.warnings), 1, options.warnings.length, stderr);
    }
    if (error != RUCT_OK) {
        exit_status = report_error(error);
    } else if (options.help || options.version) {
        fputs(options.help ? ruct_options_help : "ructrun (ructmpi) " RUCT_VERSION "\n", stdout);
        exit_status = fflush(stdout) == 0 ? 0 : EXIT_FAILURE;
    } else if (options.tracker_only) {
        exit_status = ruct_tracker_only_run(&options);
    } else if (options.exec) {
        exit_status = ruct_spawn_in_place(&options);
        fprintf(stderr, "ructrun: %s\n", ruct_error_message());
    } else {
        exit_status = launch(&options);
    }
    ruct_options_free(&options);
    return exit_status;
}
