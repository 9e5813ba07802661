#include "launcher/io/channel.h"

#include "launcher/io/event_loop.h"
#include "launcher/io/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

/* How long a job may go on once the reader of its output has left, provided that it writes nothing.
 * A job that has already written everything thus keeps its own exit status. */
#define NO_READER_GRACE RUCT_SECOND

struct ruct_channel {
    /* `lines` has a writer for each source, and a last one for ructrun's own messages. `polled` has
     * an entry for each source, then `wake`, then the destination. */
    ruct_lines lines;
    struct pollfd *polled;
    int *sources;
    ruct_channel_config config;
    int wake;                   /* An eventfd, by which the main thread wakes the channel's. */
    int64_t time_in_writes;     /* Time blocked in write, which uses up no writer's lease. */
    int64_t no_reader_deadline; /* RUCT_NO_DEADLINE while the destination has a reader. */
    pthread_t thread;
    bool started;
    /* The channel's thread stores these (seq_cst) before it signals the doorbell, and the main
     * thread loads them (seq_cst) when woken. The main thread also sets `error` if memory runs out.
     */
    atomic_int error;
    atomic_bool done;

    pthread_mutex_t lock; /* Guards the fields below. */
    ruct_byte_queue messages;
    const char *final_message; /* NULL until ruct_channel_finish. */
};

static void break_channel(ruct_channel *channel, int error)
{
    if (channel->error == 0) {
        channel->error = error;
        eventfd_write(channel->config.doorbell, 1);
    }
}

static int64_t channel_time(const ruct_channel *channel)
{
    return ruct_clock_now() - channel->time_in_writes;
}

static void add(ruct_channel *channel, int writer, const char *bytes, size_t length)
{
    if (ruct_writer_add(&channel->lines.writers[writer], bytes, length, channel_time(channel)) !=
        RUCT_OK) {
        break_channel(channel, ENOMEM);
    }
}

static void write_out(ruct_channel *channel)
{
    ruct_byte_queue *merged = &channel->lines.merged;
    if (ruct_lines_merge(&channel->lines, channel_time(channel)) != RUCT_OK) {
        break_channel(channel, ENOMEM);
    }
    int64_t start = ruct_clock_now();
    while (merged->length > 0 && channel->error == 0) {
        ssize_t written =
            write(channel->config.destination, ruct_byte_queue_front(merged), merged->length);
        if (written >= 0) {
            ruct_byte_queue_drop(merged, (size_t)written);
        } else if (errno == EAGAIN) {
            ruct_event_wait(channel->config.destination, POLLOUT, RUCT_NO_DEADLINE);
        } else if (errno != EINTR) {
            break_channel(channel, errno);
        }
    }
    ruct_byte_queue_drop(merged, merged->length);
    channel->time_in_writes += ruct_clock_now() - start;
}

static void drop_source(ruct_channel *channel, int source)
{
    if (channel->sources[source] >= 0 && channel->config.route != RUCT_CHANNEL_HOSTS_TO_USER) {
        close(channel->sources[source]);
    }
    channel->sources[source] = -1;
    channel->lines.writers[source].ended = true;
}

static void read_source(ruct_channel *channel, int source, bool finishing)
{
    char bytes[65536];
    ssize_t got = read(channel->sources[source], bytes, sizeof bytes);
    if (got > 0) {
        add(channel, source, bytes, (size_t)got);
    } else if (got == 0 || errno != EAGAIN || finishing) {
        drop_source(channel, source);
    }
}

/* Passes ructrun's queued messages to their writer. Returns the final message, or NULL. */
static const char *take_messages(ruct_channel *channel)
{
    eventfd_t ignored;
    eventfd_read(channel->wake, &ignored);
    pthread_mutex_lock(&channel->lock);
    if (channel->messages.length > 0) {
        add(channel, channel->config.sources, ruct_byte_queue_front(&channel->messages),
            channel->messages.length);
        ruct_byte_queue_clear(&channel->messages);
    }
    const char *final_message = channel->final_message;
    pthread_mutex_unlock(&channel->lock);
    return final_message;
}

static bool has_room(const ruct_channel *channel, int source)
{
    return channel->sources[source] >= 0 &&
           channel->lines.writers[source].waiting.length < RUCT_LINES_BUFFER_MAX;
}

static void wait_for_work(ruct_channel *channel)
{
    for (int source = 0; source < channel->config.sources; source++) {
        int fd = has_room(channel, source) ? channel->sources[source] : -1;
        channel->polled[source] = (struct pollfd){.fd = fd, .events = POLLIN};
    }
    int64_t deadline = ruct_lines_deadline(&channel->lines);
    deadline = deadline == RUCT_NO_DEADLINE ? deadline : deadline + channel->time_in_writes;
    int error = ruct_event_wait_any(channel->polled, (size_t)channel->config.sources + 2,
                                    RUCT_MIN(deadline, channel->no_reader_deadline));
    if (error != 0) {
        break_channel(channel, error);
    }

    struct pollfd *destination = &channel->polled[channel->config.sources + 1];
    if (destination->revents != 0) {
        destination->fd = -1;
        if (destination->revents & POLLERR) {
            channel->no_reader_deadline = ruct_clock_now() + NO_READER_GRACE;
        }
    } else if (ruct_clock_now() >= channel->no_reader_deadline) {
        channel->no_reader_deadline = RUCT_NO_DEADLINE;
        break_channel(channel, EPIPE);
    }
}

/* The ranks are gone, so a source with nothing to read has ended. */
static void drain(ruct_channel *channel)
{
    for (bool busy = true; busy;) {
        busy = false;
        for (int source = 0; source < channel->config.sources; source++) {
            if (has_room(channel, source)) {
                read_source(channel, source, true);
            }
            busy |= channel->sources[source] >= 0;
        }
        write_out(channel);
    }
}

/* A host's output may still be in the network, so each connection is read to its end. */
static bool awaits_hosts(const ruct_channel *channel)
{
    bool found = false;
    for (int source = 0; source < channel->config.sources && !found; source++) {
        found = channel->sources[source] >= 0;
    }
    return found && channel->config.route == RUCT_CHANNEL_HOSTS_TO_USER;
}

static void *forward(void *argument)
{
    ruct_channel *channel = argument;
    const char *final_message = NULL;
    while (final_message == NULL || awaits_hosts(channel)) {
        wait_for_work(channel);
        for (int source = 0; source < channel->config.sources; source++) {
            if (channel->polled[source].revents != 0) {
                read_source(channel, source, false);
            }
        }
        if (channel->polled[channel->config.sources].revents != 0 || channel->error != 0) {
            final_message = take_messages(channel);
        }
        write_out(channel);
    }
    drain(channel);
    add(channel, channel->config.sources, final_message, strlen(final_message));
    write_out(channel);
    if (channel->config.route == RUCT_CHANNEL_RANKS_TO_RUCTRUN) {
        shutdown(channel->config.destination, SHUT_WR);
    }
    channel->done = true;
    eventfd_write(channel->config.doorbell, 1);
    return NULL;
}

/* A pseudo-terminal for a rank, so that it buffers and colours its output as it would on the user's
 * terminal. */
static bool open_terminal(const ruct_terminal_info *like, int ends[2])
{
    ends[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (ends[0] < 0) {
        return false;
    }
    char name[64];
    ends[1] = unlockpt(ends[0]) == 0 && ptsname_r(ends[0], name, sizeof name) == 0
                  ? open(name, O_RDWR | O_NOCTTY | O_CLOEXEC)
                  : -1;
    if (ends[1] < 0) {
        close(ends[0]);
        return false;
    }
    struct termios modes;
    if (tcgetattr(ends[1], &modes) == 0) {
        modes.c_oflag &= ~(tcflag_t)OPOST;
        tcsetattr(ends[1], TCSANOW, &modes);
    }
    ioctl(ends[1], TIOCSWINSZ,
          &(struct winsize){.ws_row = (unsigned short)like->rows,
                            .ws_col = (unsigned short)like->columns});
    return true;
}

ruct_error ruct_channel_add_rank(ruct_channel *channel, int source, int rank, int *fd)
{
    int ends[2];
    if (!(channel->config.terminal.is_terminal && open_terminal(&channel->config.terminal, ends)) &&
        pipe2(ends, O_CLOEXEC) != 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot make a pipe for rank %d", rank);
    }
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    channel->sources[source] = ends[0];
    channel->lines.writers[source].tag = rank;
    *fd = ends[1];
    return RUCT_OK;
}

void ruct_channel_add_connection(ruct_channel *channel, int source, int fd)
{
    channel->sources[source] = fd;
}

ruct_error ruct_channel_open(const ruct_channel_config *config, ruct_channel **channel)
{
    ruct_channel *made = malloc(sizeof *made);
    if (made == NULL) {
        return ruct_fail_no_memory("the ranks' output");
    }
    size_t count = (size_t)config->sources;
    *made = (ruct_channel){
        .lines = {.writers = calloc(count + 1, sizeof(ruct_writer)), .prefix = config->prefix},
        .polled = calloc(count + 2, sizeof(struct pollfd)),
        .sources = calloc(count + 1, sizeof(int)),
        .config = *config,
        .wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .no_reader_deadline = RUCT_NO_DEADLINE,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    if (made->lines.writers == NULL || made->polled == NULL || made->sources == NULL ||
        made->wake < 0) {
        ruct_error error = ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot forward the ranks' output");
        ruct_channel_close(made);
        return error;
    }
    made->lines.count = config->sources + 1;
    for (size_t i = 0; i <= count; i++) {
        made->sources[i] = -1;
        made->lines.writers[i].tag = -1;
    }
    made->lines.writers[count].ended = true; /* So ructrun's messages are never held back. */
    made->polled[count] = (struct pollfd){.fd = made->wake, .events = POLLIN};
    made->polled[count + 1] = (struct pollfd){.fd = config->destination};
    *channel = made;
    return RUCT_OK;
}

ruct_error ruct_channel_start(ruct_channel *channel)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes,
                              512 * RUCT_KIB); /* The default, ulimit -s, may be huge. */
    errno = pthread_create(&channel->thread, &attributes, forward, channel);
    channel->started = errno == 0;
    pthread_attr_destroy(&attributes);
    return channel->started
               ? RUCT_OK
               : ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot start a thread (see ulimit -u and -v)");
}

void ruct_channel_print(ruct_channel *channel, const char *lines, size_t length)
{
    pthread_mutex_lock(&channel->lock);
    if (ruct_byte_queue_append(&channel->messages, lines, length) != RUCT_OK) {
        break_channel(channel, ENOMEM);
    }
    pthread_mutex_unlock(&channel->lock);
    eventfd_write(channel->wake, 1);
}

void ruct_channel_finish(ruct_channel *channel, const char *final_message)
{
    pthread_mutex_lock(&channel->lock);
    channel->final_message = final_message;
    pthread_mutex_unlock(&channel->lock);
    eventfd_write(channel->wake, 1);
}

bool ruct_channel_is_done(const ruct_channel *channel)
{
    return channel->done;
}

int ruct_channel_error(const ruct_channel *channel)
{
    return channel->error;
}

void ruct_channel_close(ruct_channel *channel)
{
    if (channel->started) {
        pthread_join(channel->thread, NULL);
    }
    for (int i = 0; i < channel->lines.count; i++) {
        ruct_byte_queue_clear(&channel->lines.writers[i].waiting);
        drop_source(channel, i);
    }
    if (channel->wake >= 0) {
        close(channel->wake);
    }
    ruct_byte_queue_clear(&channel->lines.merged);
    ruct_byte_queue_clear(&channel->messages);
    free(channel->lines.writers);
    free(channel->polled);
    free(channel->sources);
    free(channel);
}
