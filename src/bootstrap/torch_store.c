/* A connection opens with VALIDATE and a magic number. A request is a byte and its strings, each of
 * which follows its length in 64 bits. Numbers have the byte order of the host. */
#include "bootstrap/torch_store.h"

#include "base/socket.h"
#include "base/thread.h"

#include <errno.h>
#include <inttypes.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    VALIDATE = 0,
    SET = 1,         /* Key and value. No answer. */
    COMPARE_SET = 2, /* Key, expected value, new value. Answers the key's, or else the expected. */
    MAGIC = 0x3C85F7CE,
    SECONDS_FOR_A_REQUEST = 1,
};

/* The value of a key that has no text. */
#define NOTHING "-"

typedef struct {
    char bytes[RUCT_TORCH_STORE_TEXT_MAX + 256];
    size_t length;
} message;

static void add_bytes(message *m, const void *bytes, size_t length)
{
    memcpy(m->bytes + m->length, bytes, length);
    m->length += length;
}

static void add_string(message *m, const char *text)
{
    uint64_t length = strlen(text);
    add_bytes(m, &length, sizeof length);
    add_bytes(m, text, length);
}

static void add_request(message *m, uint8_t request, const ruct_torch_store *store)
{
    char key[32];
    snprintf(key, sizeof key, "/ructmpi/%016" PRIx64, store->job);
    add_bytes(m, &request, sizeof request);
    add_string(m, key);
}

/* Sets the key, unless `text` is NULL, and reads it. The read is a COMPARE_SET that changes
 * nothing, since the store does not expect a GET of a missing key. */
static message requests_for(const ruct_torch_store *store, const char *text)
{
    message m = {.length = 0};
    add_bytes(&m, &(uint8_t){VALIDATE}, sizeof(uint8_t));
    add_bytes(&m, &(uint32_t){MAGIC}, sizeof(uint32_t));
    if (text != NULL) {
        add_request(&m, SET, store);
        add_string(&m, text);
    }
    add_request(&m, COMPARE_SET, store);
    add_string(&m, NOTHING);
    add_string(&m, NOTHING);
    return m;
}

/* The limit on sending holds for connect too. */
static void limit_waits(int fd, int seconds)
{
    const struct timeval limit = {.tv_sec = seconds};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
}

static bool send_message(int fd, const message *m)
{
    return TEMP_FAILURE_RETRY(send(fd, m->bytes, m->length, MSG_NOSIGNAL)) == (ssize_t)m->length;
}

static bool receive_bytes(int fd, void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t got = TEMP_FAILURE_RETRY(recv(fd, (char *)bytes + done, length - done, 0));
        if (got <= 0) {
            return false;
        }
        done += (size_t)got;
    }
    return true;
}

static ruct_error fail(ruct_error error, const ruct_torch_store *store, const char *cause)
{
    return ruct_fail(error,
                     "cannot meet the other ranks at " RUCT_ENV_TORCH_HOST
                     " and " RUCT_ENV_TORCH_PORT ", %.128s:%d: %s",
                     store->host, store->port, cause);
}

static ruct_error connect_to(const ruct_torch_store *store, int *fd)
{
    char port[sizeof "65535"];
    snprintf(port, sizeof port, "%d", store->port);
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found;
    int unresolved = getaddrinfo(store->host, port, &hints, &found);
    if (unresolved != 0) {
        return fail(RUCT_ERR_TRACKER_UNREACHABLE, store, gai_strerror(unresolved));
    }
    int cause = 0;
    *fd = -1;
    for (const struct addrinfo *a = found; a != NULL && *fd < 0; a = a->ai_next) {
        *fd = ruct_descriptor_lift(socket(a->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
        if (*fd < 0) {
            cause = errno;
            continue;
        }
        limit_waits(*fd, RUCT_CONNECT_SECONDS);
        if (TEMP_FAILURE_RETRY(connect(*fd, a->ai_addr, a->ai_addrlen)) != 0) {
            cause = errno == EINPROGRESS ? ETIMEDOUT : errno;
            close(*fd);
            *fd = -1;
        }
    }
    freeaddrinfo(found);
    if (*fd >= 0) {
        return RUCT_OK;
    }
    return store->must_be_up && cause == ECONNREFUSED
               ? fail(RUCT_ERR_SETTING, store, "torchrun, which listened there, is gone")
               : fail(RUCT_ERR_TRACKER_UNREACHABLE, store, strerror(cause));
}

/* Closes the connection. */
static ruct_error ask(const ruct_torch_store *store, int fd, const char *new_text,
                      char text[RUCT_TORCH_STORE_TEXT_MAX])
{
    message requests = requests_for(store, new_text);
    uint64_t length = 0;
    bool answered = send_message(fd, &requests) && receive_bytes(fd, &length, sizeof length) &&
                    length < RUCT_TORCH_STORE_TEXT_MAX && receive_bytes(fd, text, length);
    close(fd);
    if (!answered) {
        return fail(length == 0 ? RUCT_ERR_TRACKER_UNREACHABLE : RUCT_ERR_SETTING, store,
                    "what listens there is neither this job's rank 0 nor a store of PyTorch 2.2 or "
                    "later; give each job its own port");
    }
    text[length] = '\0';
    return RUCT_OK;
}

ruct_error ruct_torch_store_read(const ruct_torch_store *store,
                                 char text[RUCT_TORCH_STORE_TEXT_MAX])
{
    int fd;
    RUCT_TRY(connect_to(store, &fd));
    RUCT_TRY(ask(store, fd, NULL, text));
    return strcmp(text, NOTHING) != 0
               ? RUCT_OK
               : fail(RUCT_ERR_TRACKER_UNREACHABLE, store, "rank 0 has not called MPI_Init");
}

/* Rank 0's stand-in for the store. */
static struct {
    int listener;
    pthread_t thread;
    message request;
    message answer;
} stand_in = {.listener = -1};

/* Until the listener is shut down. */
static void *serve(void *unused)
{
    struct pollfd listener = {.fd = stand_in.listener, .events = POLLIN};
    while (poll(&listener, 1, -1) < 0 || listener.revents == POLLIN) {
        int fd = ruct_descriptor_lift(accept4(listener.fd, NULL, NULL, SOCK_CLOEXEC));
        if (fd < 0) {
            continue;
        }
        message got;
        limit_waits(fd, SECONDS_FOR_A_REQUEST);
        if (receive_bytes(fd, got.bytes, stand_in.request.length) &&
            memcmp(got.bytes, stand_in.request.bytes, stand_in.request.length) == 0) {
            send_message(fd, &stand_in.answer);
        }
        close(fd);
    }
    return unused;
}

static ruct_error start_stand_in(const ruct_torch_store *store, const char *text)
{
    char addresses[RUCT_ADDRESS_MAX];
    if (ruct_network_listen(store->port, &stand_in.listener, addresses) != RUCT_OK) {
        return ruct_fail(RUCT_ERR_SYSTEM, "%s; give each job its own " RUCT_ENV_TORCH_PORT,
                         ruct_error_message());
    }
    stand_in.request = requests_for(store, NULL);
    add_string(&stand_in.answer, text);
    errno = ruct_thread_start(&stand_in.thread, serve, NULL);
    if (errno == 0) {
        return RUCT_OK;
    }
    ruct_error error = ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot start a thread");
    close(stand_in.listener);
    stand_in.listener = -1;
    return error;
}

ruct_error ruct_torch_store_publish(const ruct_torch_store *store, const char *text)
{
    int fd;
    char echo[RUCT_TORCH_STORE_TEXT_MAX];
    ruct_error error = connect_to(store, &fd);
    if (error == RUCT_OK) {
        return ask(store, fd, text, echo);
    }
    return store->must_be_up ? error : start_stand_in(store, text);
}

void ruct_torch_store_withdraw(const ruct_torch_store *store)
{
    if (stand_in.listener >= 0) {
        shutdown(stand_in.listener, SHUT_RDWR);
        pthread_join(stand_in.thread, NULL);
        close(stand_in.listener);
        stand_in.listener = -1;
        return;
    }
    /* A text that stays only makes the next attempt's ranks read again, so a failure here must not
     * replace the message of one before it. */
    char earlier[RUCT_ERROR_MESSAGE_MAX];
    char echo[RUCT_TORCH_STORE_TEXT_MAX];
    int fd;
    snprintf(earlier, sizeof earlier, "%s", ruct_error_message());
    if (connect_to(store, &fd) != RUCT_OK || ask(store, fd, NOTHING, echo) != RUCT_OK) {
        ruct_error_record(0, "%s", earlier);
    }
}
