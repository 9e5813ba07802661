#include "launcher/remote/agent.h"

#include "launcher/io/event_loop.h"
#include "launcher/io/stdin_sink.h"
#include "launcher/procs/descendants.h"
#include "launcher/procs/frontend.h"
#include "launcher/procs/local_procs.h"
#include "launcher/remote/launch_spec.h"
#include "launcher/remote/link.h"
#include "launcher/remote/ticket.h"
#include "launcher/resources/job_placement.h"
#include "launcher/resources/placement_report.h"
#include "tracker/client.h"
#include "tracker/relay.h"

#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

typedef enum {
    ATTACHED,
    CONFIGURED, /* It has the launch spec, and has sent HOST. */
    PLACED,
    RUNNING,
    FAILED,   /* It has sent FAILED, and waits for END. */
    DRAINING, /* The ranks are killed, and their last output is being sent. */
    GONE,
} stage;

typedef struct {
    ruct_ticket ticket;
    stage stage;
    ruct_frontend frontend;
    ruct_link link;
    ruct_launch_spec spec;
    ruct_options options;
    ruct_placement placement;
    ruct_relay relay;
    ruct_output output;
    ruct_stdin_sink sink;
    ruct_local_procs procs;
    int streams[2];
    int children; /* A signalfd for SIGCHLD. */
    int *ranks;
    int *inputs; /* By local rank, as is the last. */
    bool has_output;
    int64_t next_heartbeat;
} agent;

static void send_frame(agent *a, int kind, int rank, int number, const char *text)
{
    ruct_link_send(&a->link,
                   (ruct_frame){kind, rank, number, text, text != NULL ? strlen(text) : 0});
}

static ruct_error attach(agent *a, int use, int *fd)
{
    ruct_client client;
    ruct_frame frame = {RUCT_FRAME_ATTACH, 0, use, a->ticket.host, strlen(a->ticket.host)};
    RUCT_TRY(ruct_client_open(a->ticket.address, a->ticket.token, &frame, &client));
    ruct_error error =
        ruct_client_receive(&client, ruct_clock_now() + RUCT_CONNECT_SECONDS * RUCT_SECOND, &frame);
    if (error == RUCT_OK) {
        ruct_network_peer(client.fd,
                          a->ticket.address); /* Later connections use the address that worked. */
        *fd = client.fd;
        client.fd = -1;
    }
    ruct_client_close(&client);
    return error == RUCT_PENDING
               ? ruct_fail(RUCT_ERR_TRACKER_UNREACHABLE, "ructrun does not answer")
               : error;
}

/* ructrun's working folder need not exist here if every program has an absolute -wdir. */
static ruct_error enter_directory(const agent *a)
{
    const char *directory = a->spec.directory;
    if (chdir(directory) == 0) {
        setenv("PWD", directory, 1);
        return RUCT_OK;
    }
    for (int i = 0; i < a->options.program_count; i++) {
        const char *own = a->options.programs[i].directory;
        if (own == NULL || own[0] != '/') {
            return ruct_fail_errno(RUCT_ERR_SYSTEM,
                                   "cannot enter the working folder %.300s (-wdir names another)",
                                   directory);
        }
    }
    return RUCT_OK;
}

static ruct_error send_report(agent *a, int kind, int number, char *text)
{
    if (text == NULL) {
        return ruct_fail_no_memory("the report");
    }
    send_frame(a, kind, 0, number, text);
    free(text);
    return RUCT_OK;
}

static ruct_error on_launch_spec(agent *a, const ruct_frame *frame)
{
    ruct_launch_spec *spec = &a->spec;
    ruct_policy *policy = &a->options.policy;
    RUCT_TRY(ruct_launch_spec_read(frame->payload, frame->length, spec));
    for (char **entry = spec->variables; *entry != NULL; entry++) {
        putenv(*entry);
    }
    umask((mode_t)spec->umask);
    RUCT_TRY(ruct_options_decode(spec->argc, spec->argv, &a->options));
    policy->cpus_if_free = spec->cpus_if_free;
    policy->gpus_per_rank = spec->gpus_per_rank;
    a->options.slots_are_given = spec->slots_are_given != 0;
    RUCT_TRY(enter_directory(a));
    for (int i = 0; i < spec->output.count; i++) {
        RUCT_TRY(attach(a, RUCT_LINK_FOR_OUTPUT + i, &a->streams[i]));
    }
    RUCT_TRY(
        ruct_placement_discover(policy, ruct_options_wants_tables(&a->options), &a->placement));
    a->stage = CONFIGURED;
    return send_report(a, RUCT_LINK_HOST, ruct_placement_capacity(&a->placement, policy),
                       ruct_placement_report_host(&a->options, &a->placement, a->ticket.host));
}

static ruct_error on_ranks(agent *a, const ruct_frame *frame)
{
    const unsigned char *bytes = (const unsigned char *)frame->payload;
    int count = (int)(frame->length / 2);
    a->ranks = calloc((size_t)count + 1, sizeof *a->ranks);
    if (a->ranks == NULL) {
        return ruct_fail_no_memory("the table of ranks");
    }
    for (int local_rank = 0; local_rank < count; local_rank++, bytes += 2) {
        a->ranks[local_rank] = bytes[0] << 8 | bytes[1];
    }
    a->placement.ranks = a->ranks;
    RUCT_TRY(ruct_job_placement_assign(&a->options, count, &a->placement));
    a->placement.job_size = frame->number;
    RUCT_TRY(ruct_relay_open(a->ticket.address, a->ticket.token, count, &a->relay));
    a->stage = PLACED;
    return send_report(a, RUCT_LINK_PLACED, 0,
                       ruct_placement_report_ranks(&a->options, &a->placement, a->ticket.host));
}

static void on_rank_exit(void *context, int rank, int wait_status, const char *start_error)
{
    send_frame(context, RUCT_LINK_EXITED, rank, wait_status, start_error);
}

static void reap(agent *a)
{
    struct signalfd_siginfo info;
    while (read(a->children, &info, sizeof info) == sizeof info) {
    }
    ruct_local_procs_reap(&a->procs, on_rank_exit, a);
    if (a->procs.is_empty) {
        send_frame(a, RUCT_LINK_EMPTY, 0, 0, NULL);
    }
}

static ruct_error open_inputs(agent *a)
{
    a->inputs = calloc((size_t)a->placement.size + 1, sizeof *a->inputs);
    if (a->inputs == NULL) {
        return ruct_fail_no_memory("the table of ranks");
    }
    RUCT_TRY(ruct_stdin_sink_open(a->placement.size, &a->sink));
    for (int local_rank = 0; local_rank < a->placement.size; local_rank++) {
        if (ruct_options_gives_stdin(&a->options, a->ranks[local_rank])) {
            RUCT_TRY(ruct_stdin_sink_add_reader(&a->sink, &a->inputs[local_rank]));
        }
    }
    return RUCT_OK;
}

static ruct_error on_start(agent *a)
{
    ruct_spawner *spawner = &a->procs.spawner;
    spawner->options = &a->options;
    spawner->placement = &a->placement;
    spawner->tracker = ruct_server_address(a->relay.server);
    spawner->token = ruct_server_token(a->relay.server);
    RUCT_TRY(open_inputs(a));
    spawner->inputs = a->inputs;
    RUCT_TRY(ruct_output_open_to_ructrun(&a->options, a->placement.size, &a->spec.output,
                                         a->streams, &a->output));
    if (a->placement.warning[0] != '\0') {
        ruct_output_print(&a->output, a->placement.warning, strlen(a->placement.warning));
    }
    RUCT_TRY(a->placement.size > 0 ? ruct_local_procs_start(&a->procs, &a->output) : RUCT_OK);
    RUCT_TRY(ruct_output_start(&a->output));
    a->has_output = true;
    a->stage = RUNNING;
    reap(a);
    return RUCT_OK;
}

/* Kills the ranks before closing their relay, or they would report its loss. */
static bool kill_ranks(agent *a)
{
    ruct_local_procs_signal(&a->procs, SIGKILL, -1);
    ruct_relay_close(&a->relay);
    a->procs.is_empty = ruct_descendants_kill();
    return a->procs.is_empty;
}

static void send_gone(agent *a)
{
    for (size_t i = 0; i < RUCT_LENGTH(a->streams); i++) {
        shutdown(a->streams[i], SHUT_WR);
    }
    send_frame(a, RUCT_LINK_GONE, 0, 0, NULL);
    a->stage = GONE;
}

static void send_trace(void *context, const char *packed, size_t length)
{
    agent *a = context;
    ruct_link_send(&a->link, (ruct_frame){RUCT_LINK_TRACE, 0, 0, packed, length});
}

static void on_end(agent *a)
{
    if (!kill_ranks(a)) {
        send_frame(a, RUCT_LINK_FAILED, 0, 1, "the job has left processes that cannot be killed");
    }
    send_frame(a, RUCT_LINK_CONSUMED, 0, (int)ruct_stdin_sink_stop(&a->sink), NULL);
    ruct_local_procs_take_traces(&a->procs, send_trace, a);
    a->stage = DRAINING;
    if (a->has_output) {
        ruct_output_finish(&a->output, "");
    } else {
        send_gone(a);
    }
}

static void on_probe(agent *a, const ruct_frame *request)
{
    ruct_byte_queue pages = {0};
    bool blocked = ruct_local_procs_probe(&a->procs, request->number != 0 ? &pages : NULL);
    ruct_link_send(&a->link,
                   (ruct_frame){RUCT_LINK_PAGES, request->rank, blocked, pages.memory,
                                RUCT_MIN(pages.length, (size_t)RUCT_LINK_MESSAGE_MAX / 2)});
    ruct_byte_queue_clear(&pages);
}

static void on_check_exit(agent *a, const ruct_frame *request)
{
    for (int local_rank = 0; a->stage == RUNNING && local_rank < a->placement.size; local_rank++) {
        if (a->ranks[local_rank] == request->rank &&
            !ruct_local_procs_is_exiting(&a->procs, local_rank, request->number)) {
            send_frame(a, RUCT_LINK_NOT_EXITING, request->rank, 0, NULL);
        }
    }
}

static ruct_error handle_frame(agent *a, const ruct_frame *frame)
{
    switch (frame->kind) {
    case RUCT_LINK_LAUNCH_SPEC:
        return a->stage == ATTACHED ? on_launch_spec(a, frame) : RUCT_OK;
    case RUCT_LINK_RANKS:
        return a->stage == CONFIGURED ? on_ranks(a, frame) : RUCT_OK;
    case RUCT_LINK_START:
        return a->stage == PLACED ? on_start(a) : RUCT_OK;
    case RUCT_LINK_INPUT:
        return a->stage == RUNNING ? ruct_stdin_sink_add(&a->sink, frame->payload, frame->length)
                                   : RUCT_OK;
    case RUCT_LINK_SIGNAL:
        ruct_local_procs_signal(&a->procs, frame->number, -1);
        return RUCT_OK;
    case RUCT_LINK_PROBE:
        on_probe(a, frame);
        return RUCT_OK;
    case RUCT_LINK_CHECK_EXIT:
        on_check_exit(a, frame);
        return RUCT_OK;
    case RUCT_LINK_END:
        if (a->stage < DRAINING) {
            on_end(a);
        }
        return RUCT_OK;
    default:
        return RUCT_OK;
    }
}

static void report_failure(agent *a, ruct_error error)
{
    if (error != RUCT_OK && a->stage < FAILED) {
        send_frame(a, RUCT_LINK_FAILED, 0, ruct_exit_status_of(error), ruct_error_message());
        a->stage = FAILED;
    }
}

/* The event handlers. One that returns false ends the agent. */

static bool on_relay(void *context)
{
    agent *a = context;
    report_failure(a, ruct_server_serve(a->relay.server, ruct_clock_now()));
    return true;
}

static bool on_children(void *context)
{
    reap(context);
    return true;
}

static bool on_stdin_sink(void *context)
{
    agent *a = context;
    size_t consumed = ruct_stdin_sink_serve(&a->sink);
    if (consumed > 0) {
        send_frame(a, RUCT_LINK_CONSUMED, 0, (int)consumed, NULL);
    }
    return true;
}

static bool on_output(void *context)
{
    agent *a = context;
    eventfd_t ignored;
    eventfd_read(a->output.doorbell, &ignored);
    if (a->stage == DRAINING && ruct_output_is_done(&a->output)) {
        send_gone(a);
    }
    return true;
}

static bool on_monitor(void *context)
{
    agent *a = context;
    if (ruct_monitor_serve(&a->procs.monitor)) {
        send_frame(a, RUCT_LINK_ALARM, 0, 0, NULL);
    }
    return true;
}

static bool on_frontend(void *context)
{
    agent *a = context;
    for (ruct_relayed_signal relayed; ruct_frontend_next_signal(&a->frontend, &relayed);) {
        ruct_local_procs_signal(&a->procs, relayed.signal, -1);
        /* Slurm sends SIGTSTP before it stops a job's processes. ructrun may not be among them, and
         * must not take our silence for death. */
        if (relayed.signal == SIGTSTP || relayed.signal == SIGCONT) {
            a->link.pausing = relayed.signal == SIGTSTP;
            send_frame(a, a->link.pausing ? RUCT_LINK_PAUSE : RUCT_LINK_HEARTBEAT, 0, 0, NULL);
        }
    }
    return !a->frontend.is_gone;
}

static bool on_link(void *context)
{
    agent *a = context;
    ruct_frame frame;
    ruct_error error;
    ruct_link_flush(&a->link);
    while ((error = ruct_link_receive(&a->link, &frame)) == RUCT_OK) {
        report_failure(a, handle_frame(a, &frame));
    }
    return error == RUCT_PENDING;
}

static bool on_heartbeat(void *context)
{
    agent *a = context;
    a->next_heartbeat = ruct_clock_now() + RUCT_LINK_HEARTBEAT_INTERVAL;
    return ruct_link_heartbeat(&a->link) == RUCT_OK;
}

/* Returns false once ructrun or the agent's own frontend is gone. */
static bool dispatch(agent *a)
{
    const ruct_server *relay = a->relay.server;
    short link_events = (short)(POLLIN | (a->link.out.length > 0 ? POLLOUT : 0));
    const ruct_event_source sources[] = {
        {relay != NULL ? ruct_server_descriptor(relay) : -1, POLLIN,
         relay != NULL ? ruct_server_deadline(relay) : RUCT_NO_DEADLINE, on_relay},
        {a->stage == RUNNING ? a->children : -1, POLLIN, RUCT_NO_DEADLINE, on_children},
        {ruct_stdin_sink_descriptor(&a->sink), POLLIN, RUCT_NO_DEADLINE, on_stdin_sink},
        {a->has_output ? a->output.doorbell : -1, POLLIN, RUCT_NO_DEADLINE, on_output},
        {ruct_monitor_descriptor(&a->procs.monitor), POLLIN, RUCT_NO_DEADLINE, on_monitor},
        {a->frontend.relay, POLLIN, RUCT_NO_DEADLINE, on_frontend},
        {a->link.fd, link_events, RUCT_NO_DEADLINE, on_link},
        {-1, 0, a->next_heartbeat, on_heartbeat},
    };
    return ruct_event_dispatch(sources, RUCT_LENGTH(sources), RUCT_NO_DEADLINE, a);
}

static ruct_error join(agent *a)
{
    RUCT_TRY(ruct_frontend_fork(&a->frontend));
    ruct_inherited_state_save(&a->frontend.signal_mask, &a->procs.spawner.inherited);
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    a->children = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
    if (a->children < 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot watch the ranks");
    }
    return attach(a, RUCT_LINK_FOR_CONTROL, &a->link.fd);
}

int ruct_agent_run(char *const *arguments)
{
    /* Never freed: an output thread may be stuck writing to a host that is cut off. */
    static agent a = {.link = {.fd = -1}, .streams = {-1, -1}};
    ruct_error error = ruct_ticket_read(arguments, &a.ticket);
    if (error == RUCT_OK && a.ticket.is_spare) {
        return 0;
    }
    if (error != RUCT_OK || join(&a) != RUCT_OK) {
        fprintf(stderr, "%s\n", ruct_error_message());
        return 1;
    }
    /* Even after GONE, wait for ructrun to close the link. Closing it here could reset the
     * connection before ructrun has read the last frames. */
    while (dispatch(&a)) {
    }
    kill_ranks(&a);
    return a.stage == GONE ? 0 : 1;
}
