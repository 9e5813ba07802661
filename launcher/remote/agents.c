#include "launcher/remote/agents.h"

#include "base/settings.h"
#include "launcher/io/descriptors.h"
#include "launcher/io/event_loop.h"
#include "launcher/remote/addresses.h"
#include "launcher/remote/launch_spec.h"
#include "launcher/remote/link.h"
#include "launcher/resources/placement_report.h"

#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long ssh or srun gets to exit after its agents, so that Slurm sees the step end cleanly. */
#define SHELL_EXIT_WAIT (2 * RUCT_SECOND)

enum {
    STARTING_MAX = 64, /* Remote shells that are logging in at one time. */
    BATCH = 64,
};

/* How far an agent has come. From PLACED on, a stage is named after the frame that begins it. */
typedef enum {
    ABSENT,
    ATTACHED,
    DESCRIBED, /* It has sent HOST. */
    PLACED,
    EMPTY,
    GONE,
    STAGES
} stage;

/* An epoll event's data is one of these, plus SOURCES times the host's index. */
enum {
    FROM_LINK,
    FROM_SHELL,
    FROM_INPUT,
    SOURCES
};

typedef struct {
    ruct_link link;
    ruct_shell shell;
    int streams[2];
    size_t consumed; /* Bytes of stdin that its fastest rank has read. */
    stage stage;
    bool wants_writable; /* Its link is registered for EPOLLOUT. */
} agent;

struct ruct_agents {
    ruct_agents_config config;
    ruct_shell_config shell_config;
    ruct_byte_queue spec;
    char **host_reports; /* By host, as is the next. */
    char **rank_reports;
    int count;
    int reached[STAGES]; /* How many agents are at each stage or beyond it. */
    int launched;
    int shells;      /* How many are running. */
    int not_exiting; /* The rank of the last NOT_EXITING, or -1. */
    int epoll;
    bool ending;
    bool srun_has_lost_a_task;
    size_t input_sent;
    size_t input_consumed; /* The most of any host. */
    int64_t next_heartbeat;
    int64_t start_deadline;
    int64_t shell_exit_deadline;
    agent agents[];
};

static const char *name_of(const ruct_agents *all, int host)
{
    return all->config.layout->hosts.list[host].name;
}

static bool set_interest(ruct_agents *all, int operation, int fd, uint32_t events, int host,
                         int source)
{
    struct epoll_event event = {.events = events, .data.u32 = (uint32_t)(host * SOURCES + source)};
    return epoll_ctl(all->epoll, operation, fd, &event) == 0;
}

static void update_link_interest(ruct_agents *all, int host)
{
    agent *a = &all->agents[host];
    if (a->link.fd >= 0 && a->wants_writable != (a->link.out.length > 0)) {
        a->wants_writable = !a->wants_writable;
        set_interest(all, EPOLL_CTL_MOD, a->link.fd, EPOLLIN | (a->wants_writable ? EPOLLOUT : 0),
                     host, FROM_LINK);
    }
}

static void send_to(ruct_agents *all, int host, ruct_frame frame)
{
    ruct_link_send(&all->agents[host].link, frame);
    update_link_interest(all, host);
}

static void send_to_all(ruct_agents *all, int kind, int number)
{
    for (int host = 0; host < all->count; host++) {
        send_to(all, host, (ruct_frame){.kind = kind, .number = number});
    }
}

static void advance(ruct_agents *all, int host, stage to)
{
    agent *a = &all->agents[host];
    while (a->stage < to) {
        all->reached[++a->stage]++;
    }
    if (to == GONE) {
        epoll_ctl(all->epoll, EPOLL_CTL_DEL, a->link.fd, NULL);
        ruct_link_close(&a->link);
        all->shell_exit_deadline = ruct_clock_now() + SHELL_EXIT_WAIT;
    }
}

static void fail(ruct_agents *all, ruct_error error)
{
    if (error != RUCT_OK) {
        all->config.hooks.failed(all->config.hooks.context, -1, ruct_exit_status_of(error),
                                 ruct_error_message());
    }
}

static ruct_shell *shell_of(ruct_agents *all, int host)
{
    return &all->agents[ruct_shells_use_srun(&all->shell_config) ? 0 : host].shell;
}

/* Ends the host's output at what has arrived, and kills its remote shell, which may be stuck too.
 */
static void give_up_on(ruct_agents *all, int host)
{
    agent *a = &all->agents[host];
    for (size_t i = 0; i < RUCT_LENGTH(a->streams); i++) {
        shutdown(a->streams[i], SHUT_RD);
    }
    if (a->shell.pid != 0 && !ruct_shells_use_srun(&all->shell_config)) {
        kill(a->shell.pid, SIGKILL);
    }
    advance(all, host, GONE);
}

static void lose_agent(ruct_agents *all, int host, const char *what, const char *why)
{
    const agent *a = &all->agents[host];
    char cause[2048];
    size_t length = strlen(why);
    snprintf(cause, sizeof cause, "%s on %s%s: %.*s", what, name_of(all, host),
             a->stage == ABSENT ? a->shell.advice : "",
             (int)(length - (length > 0 && why[length - 1] == ' ')), why);
    give_up_on(all, host);
    all->config.hooks.failed(all->config.hooks.context, host, 1, cause);
}

/* Fails the job for the first host whose agent `shell` (NULL: any shell) should have started, and
 * which has not attached. */
static void report_missing_agent(ruct_agents *all, const ruct_shell *shell, const char *why)
{
    for (int host = 0; host < all->count; host++) {
        const ruct_shell *own = shell_of(all, host);
        if (all->agents[host].stage == ABSENT && (shell == NULL || shell == own)) {
            char output[sizeof own->output + 128];
            snprintf(output, sizeof output, "%s%s%s", why,
                     *why != '\0' && own->output[0] != '\0' ? ": " : "", own->output);
            lose_agent(all, host, "cannot start an agent", output);
            return;
        }
    }
}

static ruct_error start_shells(ruct_agents *all)
{
    int total = ruct_shells_use_srun(&all->shell_config) ? 1 : all->count;
    while (!all->ending && all->launched < RUCT_MIN(total, all->reached[ATTACHED] + STARTING_MAX)) {
        int host = all->launched++;
        ruct_shell *shell = &all->agents[host].shell;
        RUCT_TRY(ruct_shell_start(&all->shell_config, host, shell));
        set_interest(all, EPOLL_CTL_ADD, shell->output_fd, EPOLLIN, host, FROM_SHELL);
        all->shells++;
    }
    return RUCT_OK;
}

void ruct_agents_reap(ruct_agents *all)
{
    for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) > 0;) {
        for (int host = 0; host < all->launched; host++) {
            ruct_shell *shell = &all->agents[host].shell;
            if (shell->pid == pid) {
                shell->pid = 0;
                all->shells--;
                ruct_shell_read_output(shell);
                report_missing_agent(all, shell,
                                     shell->output[0] == '\0' ? "its shell ended in silence" : "");
            }
        }
    }
}

void ruct_agents_attach(ruct_agents *all, int fd, const ruct_frame *request)
{
    char name[RUCT_HOST_NAME_MAX + 1];
    snprintf(name, sizeof name, "%.*s", (int)request->length, request->payload);
    int host = ruct_hosts_find(&all->config.layout->hosts, name);
    agent *a = host >= 0 && !all->ending ? &all->agents[host] : NULL;
    unsigned stream = (unsigned)request->number - RUCT_LINK_FOR_OUTPUT;
    if (a != NULL && a->stage == ABSENT && request->number == RUCT_LINK_FOR_CONTROL &&
        set_interest(all, EPOLL_CTL_ADD, fd, EPOLLIN, host, FROM_LINK)) {
        a->link.fd = fd;
        ruct_shell_remove_ticket(&a->shell);
        advance(all, host, ATTACHED);
        send_to(all, host,
                (ruct_frame){RUCT_LINK_LAUNCH_SPEC, 0, 0, ruct_byte_queue_front(&all->spec),
                             all->spec.length});
        fail(all, start_shells(all));
    } else if (a != NULL && a->stage == ATTACHED &&
               stream < (unsigned)all->config.output->shape.count && a->streams[stream] < 0) {
        a->streams[stream] = fd;
        ruct_channel_add_connection(all->config.output->channels[stream], host, fd);
    } else {
        close(fd);
    }
}

static ruct_error send_rank_lists(ruct_agents *all)
{
    ruct_layout *layout = all->config.layout;
    RUCT_TRY(layout->host_of == NULL ? ruct_layout_assign_ranks(all->config.options, layout)
                                     : RUCT_OK);
    RUCT_TRY(ruct_tracker_resize(all->config.tracker, layout->size));
    static char list[2 * RUCT_TRACKER_RANKS_MAX];
    for (int host = 0; host < all->count; host++) {
        size_t length = 0;
        for (int rank = 0; rank < layout->size; rank++) {
            if (layout->host_of[rank] == host) {
                list[length++] = (char)(rank >> 8);
                list[length++] = (char)rank;
            }
        }
        send_to(all, host, (ruct_frame){RUCT_LINK_RANKS, 0, layout->size, list, length});
    }
    return RUCT_OK;
}

/* Sends the next chunk of stdin, or arranges to when there is one. epoll refuses only files, and
 * those are always ready. */
static void send_input(ruct_agents *all, bool is_ready)
{
    char bytes[RUCT_STDIN_CHUNK];
    int fd = all->config.input.fd;
    ssize_t length = is_ready ? ruct_stdin_source_peek(&all->config.input, bytes) : -1;
    if (length < 0 &&
        !set_interest(all, EPOLL_CTL_MOD, fd, EPOLLIN | EPOLLONESHOT, 0, FROM_INPUT) &&
        !set_interest(all, EPOLL_CTL_ADD, fd, EPOLLIN | EPOLLONESHOT, 0, FROM_INPUT)) {
        length = ruct_stdin_source_peek(&all->config.input, bytes);
    }
    int rank = all->config.options->stdin_rank;
    for (int host = 0; host < all->count && length >= 0; host++) {
        if (rank == RUCT_STDIN_ALL || all->config.layout->host_of[rank] == host) {
            send_to(all, host, (ruct_frame){RUCT_LINK_INPUT, 0, 0, bytes, (size_t)length});
        }
    }
    all->input_sent += (size_t)RUCT_MAX(length, 0);
}

static void on_consumed(ruct_agents *all, int host, size_t length)
{
    size_t consumed = all->agents[host].consumed += length;
    if (consumed > all->input_consumed && consumed <= all->input_sent) {
        ruct_stdin_source_consume(&all->config.input, consumed - all->input_consumed);
        all->input_consumed = consumed;
        if (consumed == all->input_sent && !all->ending) {
            send_input(all, false);
        }
    }
}

static void on_host(ruct_agents *all, int host, const ruct_frame *frame)
{
    ruct_layout *layout = all->config.layout;
    if (layout->host_of == NULL) {
        layout->hosts.list[host].slots = RUCT_MAX(frame->number, 1);
    }
    all->host_reports[host] = strdup(frame->payload);
    advance(all, host, DESCRIBED);
    if (all->reached[DESCRIBED] == all->count && !all->ending) {
        fail(all, send_rank_lists(all));
    }
}

static void on_frame(ruct_agents *all, int host, const ruct_frame *frame)
{
    const ruct_agents_hooks *hooks = &all->config.hooks;
    const ruct_layout *layout = all->config.layout;
    stage at = all->agents[host].stage;
    char text[RUCT_ERROR_MESSAGE_MAX + RUCT_HOST_NAME_MAX + 8];
    snprintf(text, sizeof text, "on %s: %.*s", name_of(all, host), RUCT_ERROR_MESSAGE_MAX,
             frame->payload);
    if (frame->kind == RUCT_LINK_HOST && at == ATTACHED) {
        on_host(all, host, frame);
    } else if (frame->kind == RUCT_LINK_PLACED && at == DESCRIBED) {
        all->rank_reports[host] = strdup(frame->payload);
        advance(all, host, PLACED);
    } else if (frame->kind == RUCT_LINK_EXITED && at == PLACED && frame->rank >= 0 &&
               frame->rank < layout->size) {
        hooks->exited(hooks->context, frame->rank, frame->number, frame->length > 0 ? text : NULL);
    } else if (frame->kind == RUCT_LINK_EMPTY && at == PLACED) {
        advance(all, host, EMPTY);
    } else if (frame->kind == RUCT_LINK_CONSUMED && frame->number > 0) {
        on_consumed(all, host, (size_t)frame->number);
    } else if (frame->kind == RUCT_LINK_PAGES) {
        ruct_watchdog_add_reply(all->config.watchdog, frame->rank, frame->number != 0,
                                frame->payload, frame->length);
    } else if (frame->kind == RUCT_LINK_TRACE) {
        ruct_trace_file_add(all->config.trace, frame->payload, frame->length);
    } else if (frame->kind == RUCT_LINK_ALARM) {
        ruct_watchdog_alarm(all->config.watchdog);
    } else if (frame->kind == RUCT_LINK_NOT_EXITING) {
        all->not_exiting = frame->rank;
    } else if (frame->kind == RUCT_LINK_FAILED) {
        hooks->failed(hooks->context, -1, frame->number, text);
    } else if (frame->kind == RUCT_LINK_GONE) {
        advance(all, host, GONE);
    }
}

static void read_link(ruct_agents *all, int host)
{
    ruct_link *link = &all->agents[host].link;
    ruct_link_flush(link);
    update_link_interest(all, host);
    ruct_frame frame;
    for (ruct_error error = RUCT_OK; error == RUCT_OK && link->fd >= 0;) {
        error = ruct_link_receive(link, &frame);
        if (error == RUCT_OK) {
            on_frame(all, host, &frame);
        } else if (error != RUCT_PENDING) {
            lose_agent(all, host, "lost the agent", ruct_error_message());
        }
    }
}

static void on_heartbeat(ruct_agents *all, int64_t now)
{
    all->next_heartbeat = now + RUCT_LINK_HEARTBEAT_INTERVAL;
    for (int host = 0; host < all->count; host++) {
        ruct_link *link = &all->agents[host].link;
        if (link->fd >= 0 && ruct_link_heartbeat(link) != RUCT_OK) {
            lose_agent(all, host, "lost the agent", ruct_error_message());
        }
        update_link_interest(all, host);
    }
    /* Acts one heartbeat late, so that the other agents have attached and the failed node's error
     * has been printed. */
    if (all->srun_has_lost_a_task) {
        report_missing_agent(all, NULL, "");
    }
    all->srun_has_lost_a_task = ruct_shell_has_lost_a_task(shell_of(all, 0));
    if (now >= all->start_deadline && all->reached[ATTACHED] < all->count) {
        report_missing_agent(all, NULL, "none called back within RUCT_START_TIMEOUT");
    }
}

void ruct_agents_serve(ruct_agents *all)
{
    struct epoll_event events[BATCH];
    int count = epoll_wait(all->epoll, events, BATCH, 0);
    for (int i = 0; i < count; i++) {
        int host = (int)events[i].data.u32 / SOURCES;
        int source = (int)events[i].data.u32 % SOURCES;
        if (source == FROM_LINK) {
            read_link(all, host);
        } else if (source == FROM_SHELL) {
            ruct_shell_read_output(&all->agents[host].shell);
        } else if (!all->ending) {
            send_input(all, true);
        }
    }
    int64_t now = ruct_clock_now();
    if (now >= all->next_heartbeat) {
        on_heartbeat(all, now);
    }
}

static ruct_error prepare(ruct_agents *all)
{
    const ruct_agents_config *config = &all->config;
    all->host_reports = calloc((size_t)all->count, sizeof(char *));
    all->rank_reports = calloc((size_t)all->count, sizeof(char *));
    if (all->epoll < 0 || all->host_reports == NULL || all->rank_reports == NULL) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot watch the agents");
    }
    RUCT_TRY(ruct_settings_load());
    int seconds = ruct_settings.start_timeout;
    all->start_deadline = seconds > 0 ? ruct_clock_now() + seconds * RUCT_SECOND : RUCT_NO_DEADLINE;
    RUCT_TRY(ruct_launch_spec_write(config->options, config->layout, &config->output->shape,
                                    &all->spec));
    RUCT_TRY(ruct_addresses_choose(config->options, ruct_tracker_network_address(config->tracker),
                                   all->shell_config.address));
    return start_shells(all);
}

ruct_error ruct_agents_open(const ruct_agents_config *config, ruct_agents **agents)
{
    int count = config->layout->hosts.count;
    ruct_agents *made = calloc(1, sizeof *made + (size_t)count * sizeof(agent));
    if (made == NULL) {
        return ruct_fail_no_memory("the agents");
    }
    made->config = *config;
    made->shell_config = (ruct_shell_config){config->options, config->layout, config->tracker,
                                             config->inherited, ""};
    made->count = count;
    made->not_exiting = -1;
    made->epoll = epoll_create1(EPOLL_CLOEXEC);
    for (int host = 0; host < count; host++) {
        made->agents[host] = (agent){.link.fd = -1, .shell.output_fd = -1, .streams = {-1, -1}};
    }
    ruct_error error = prepare(made);
    if (error != RUCT_OK) {
        ruct_agents_close(made);
        return error;
    }
    *agents = made;
    return RUCT_OK;
}

void ruct_agents_close(ruct_agents *all)
{
    for (int host = 0; host < all->count; host++) {
        agent *a = &all->agents[host];
        ruct_link_close(&a->link);
        ruct_shell_remove_ticket(&a->shell);
        const int fds[] = {a->shell.output_fd, a->streams[0], a->streams[1]};
        ruct_descriptors_close(fds, RUCT_LENGTH(fds));
        free(all->host_reports != NULL ? all->host_reports[host] : NULL);
        free(all->rank_reports != NULL ? all->rank_reports[host] : NULL);
    }
    close(all->epoll);
    ruct_byte_queue_clear(&all->spec);
    free(all->host_reports);
    free(all->rank_reports);
    free(all);
}

int ruct_agents_descriptor(const ruct_agents *all)
{
    return all->epoll;
}

int64_t ruct_agents_deadline(const ruct_agents *all)
{
    return all->next_heartbeat;
}

bool ruct_agents_are_ready(const ruct_agents *all)
{
    return all->reached[PLACED] == all->count;
}

ruct_error ruct_agents_report(const ruct_agents *all)
{
    return ruct_placement_report_show(all->config.options, all->host_reports, all->rank_reports,
                                      all->count);
}

void ruct_agents_start(ruct_agents *all)
{
    send_to_all(all, RUCT_LINK_START, 0);
    if (all->config.options->stdin_rank != RUCT_STDIN_NONE) {
        send_input(all, false);
    }
}

void ruct_agents_signal(ruct_agents *all, int signal)
{
    send_to_all(all, RUCT_LINK_SIGNAL, signal);
}

void ruct_agents_probe(ruct_agents *all, int round, bool with_pages)
{
    for (int host = 0; host < all->count; host++) {
        send_to(all, host, (ruct_frame){RUCT_LINK_PROBE, round, with_pages, NULL, 0});
    }
}

bool ruct_agents_is_exiting(ruct_agents *all, int rank, pid_t mpi_pid)
{
    send_to(all, all->config.layout->host_of[rank],
            (ruct_frame){RUCT_LINK_CHECK_EXIT, rank, mpi_pid, NULL, 0});
    return all->not_exiting != rank;
}

bool ruct_agents_are_empty(const ruct_agents *all)
{
    return all->reached[EMPTY] == all->count;
}

void ruct_agents_end(ruct_agents *all)
{
    all->ending = true;
    for (int host = 0; host < all->count; host++) {
        if (all->agents[host].stage == ABSENT) {
            give_up_on(all, host);
        }
    }
    send_to_all(all, RUCT_LINK_END, 0);
}

bool ruct_agents_are_gone(const ruct_agents *all)
{
    return all->reached[GONE] == all->count &&
           (all->shells == 0 || ruct_clock_now() >= all->shell_exit_deadline);
}
