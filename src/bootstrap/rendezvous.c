#include "bootstrap/rendezvous.h"

#include "base/clock.h"
#include "base/socket.h"
#include "base/text.h"
#include "bootstrap/bootstrap.h"
#include "bootstrap/hash.h"
#include "bootstrap/hosted.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* The port may still be that of the previous job, whose rank 0 is the last to finish. */
#define FOR_PREVIOUS_JOB RUCT_SECOND

enum {
    TEXT_MAX = 1024,
    SHORTEST_PAUSE_MS = 2,
    LONGEST_PAUSE_MS = 250,
};

typedef struct {
    char where[TEXT_MAX];
    char job[TEXT_MAX];
    char secret[TEXT_MAX];
    char file[PATH_MAX / 2]; /* In a folder. */
    int port;                /* 0 in a folder. */
} meeting;

/* Without the blanks around it: a file saved with CRLF leaves a CR in each value. */
static ruct_error read_text(const char *variable, char text[TEXT_MAX])
{
    const char *value = getenv(variable);
    value = value != NULL ? value + strspn(value, " \t") : "";
    size_t length = strlen(value);
    while (length > 0 && isspace((unsigned char)value[length - 1])) {
        length--;
    }
    if (length >= TEXT_MAX) {
        return ruct_fail(RUCT_ERR_SETTING, "%s has over %d characters", variable, TEXT_MAX - 1);
    }
    snprintf(text, TEXT_MAX, "%.*s", (int)length, value);
    return RUCT_OK;
}

/* The hash keeps apart the names that are alike once they are fit for a file. */
static void name_file(meeting *m)
{
    char legible[48];
    snprintf(legible, sizeof legible, "%.47s", m->job);
    for (char *c = legible; *c != '\0'; c++) {
        *c = isascii(*c) && isalnum(*c) ? *c : '_';
    }
    snprintf(m->file, sizeof m->file, "%s/ructmpi-%s-%016" PRIx64, m->where, legible,
             ruct_hash_text(RUCT_HASH_START, m->job));
}

static ruct_error read_meeting(meeting *m)
{
    RUCT_TRY(read_text(RUCT_ENV_RENDEZVOUS, m->where));
    RUCT_TRY(read_text(RUCT_ENV_JOB, m->job));
    RUCT_TRY(read_text(RUCT_ENV_TOKEN, m->secret));
    if (m->job[0] == '\0') {
        return ruct_fail(RUCT_ERR_SETTING,
                         RUCT_ENV_RENDEZVOUS " is set, but " RUCT_ENV_JOB " is not; give every "
                                             "rank the same name, which no other job has");
    }
    const char *colon = strchr(m->where, '/') == NULL ? strrchr(m->where, ':') : NULL;
    long port = 0;
    if (colon != NULL && (colon == m->where || !ruct_text_to_long(colon + 1, 1, 65535, &port))) {
        return ruct_fail(RUCT_ERR_SETTING,
                         RUCT_ENV_RENDEZVOUS " is \"%.128s\"; it takes a folder, or HOST:PORT with "
                                             "a port from 1 to 65535",
                         m->where);
    }
    m->port = (int)port;
    name_file(m);
    return RUCT_OK;
}

static void derive_token(const meeting *m, ruct_ticket *ticket)
{
    uint64_t first = ruct_hash_text(ruct_hash_text(RUCT_HASH_START, m->job), m->secret);
    uint64_t second = ruct_hash_text(ruct_hash_text(RUCT_HASH_START, m->secret), m->job);
    snprintf(ticket->token, sizeof ticket->token, "%016" PRIx64 "%016" PRIx64, first, second);
}

/* Opening the folder also makes NFS forget that the file was missing. */
static ruct_error check_folder(const meeting *m)
{
    int fd = open(m->where, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) {
        return ruct_fail_errno(RUCT_ERR_SETTING,
                               RUCT_ENV_RENDEZVOUS " is \"%.128s\", which is neither HOST:PORT nor "
                                                   "a folder that can be opened",
                               m->where);
    }
    close(fd);
    return RUCT_OK;
}

static ruct_error find(const meeting *m, ruct_ticket *ticket)
{
    if (m->port != 0) {
        snprintf(ticket->address, sizeof ticket->address, "%s", m->where);
        derive_token(m, ticket);
        return RUCT_OK;
    }
    RUCT_TRY(check_folder(m));
    FILE *file = fopen(m->file, "re");
    if (file == NULL) {
        return ruct_fail_errno(RUCT_ERR_TRACKER_UNREACHABLE, "cannot read %.256s", m->file);
    }
    _Static_assert(RUCT_TOKEN_LENGTH == 32 && RUCT_ADDRESS_MAX == 1024, "the widths below");
    int fields = fscanf(file, "%32s %1023s", ticket->token, ticket->address);
    fclose(file);
    return fields == 2 ? RUCT_OK
                       : ruct_fail(RUCT_ERR_TRACKER_UNREACHABLE, "%.256s is damaged", m->file);
}

ruct_error ruct_rendezvous_find(ruct_ticket *ticket)
{
    meeting m;
    RUCT_TRY(read_meeting(&m));
    return find(&m, ticket);
}

static ruct_error visit(const meeting *m, ruct_ticket *ticket, ruct_error (*join)(void))
{
    int64_t began = ruct_clock_now();
    int64_t deadline = ruct_bootstrap_start_deadline();
    for (int pause = SHORTEST_PAUSE_MS;; pause = RUCT_MIN(pause + pause / 2, LONGEST_PAUSE_MS)) {
        ruct_error error = find(m, ticket);
        error = error == RUCT_OK ? join() : error;
        bool foreign = error == RUCT_ERR_TOKEN || error == RUCT_ERR_VERSION;
        bool absent = error == RUCT_ERR_TRACKER_UNREACHABLE || (foreign && m->port == 0);
        bool taken = foreign || error == RUCT_ERR_ALREADY_REGISTERED;
        if (!absent && !(taken && ruct_clock_now() < began + FOR_PREVIOUS_JOB)) {
            return error != RUCT_ERR_TOKEN
                       ? error
                       : ruct_fail(error,
                                   "%s; give every rank the same " RUCT_ENV_JOB
                                   " and " RUCT_ENV_TOKEN ", and each job its own port",
                                   ruct_error_message());
        }
        if (ruct_clock_now() >= deadline) {
            return ruct_fail(RUCT_ERR_START_TIMEOUT,
                             "start-up timed out: rank 0 of job \"%.64s\" did not appear within "
                             "RUCT_START_TIMEOUT: %s",
                             m->job, ruct_error_message());
        }
        poll(NULL, 0, pause);
    }
}

/* Where the file system has no locks, every file looks dead. */
static bool is_locked(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool locked = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (fd >= 0) {
        close(fd);
    }
    return locked;
}

/* The file is whole, and locked, before it gets its name. */
static ruct_error fill_and_name(const meeting *m, const ruct_ticket *ticket, const char *draft,
                                int fd)
{
    flock(fd, LOCK_EX | LOCK_NB);
    if (dprintf(fd, "%s %s\n", ticket->token, ticket->address) < 0 || fsync(fd) != 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot write %.256s", draft);
    }
    if (link(draft, m->file) == 0) {
        return RUCT_OK;
    }
    if (is_locked(m->file)) {
        return ruct_fail(RUCT_ERR_ALREADY_REGISTERED,
                         "another rank 0 is starting a job named \"%.64s\" in %.256s; give each "
                         "job its own " RUCT_ENV_JOB,
                         m->job, m->where);
    }
    return rename(draft, m->file) == 0
               ? RUCT_OK
               : ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot replace %.256s", m->file);
}

static ruct_error post_and_join(const meeting *m, const ruct_ticket *ticket,
                                ruct_error (*join)(void))
{
    char suffix[9];
    char draft[sizeof m->file + sizeof suffix + 1];
    RUCT_TRY(ruct_random_hex(suffix, sizeof suffix));
    snprintf(draft, sizeof draft, "%s.%s", m->file, suffix);
    int fd = ruct_descriptor_lift(open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (fd < 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot write in " RUCT_ENV_RENDEZVOUS ", %.256s",
                               m->where);
    }
    ruct_error error = fill_and_name(m, ticket, draft, fd);
    unlink(draft);
    if (error == RUCT_OK) {
        error = join();
        unlink(m->file);
    }
    close(fd);
    return error;
}

static ruct_error host(const meeting *m, ruct_ticket *ticket, ruct_error (*join)(void))
{
    if (m->port != 0) {
        derive_token(m, ticket);
    } else {
        RUCT_TRY(check_folder(m));
        RUCT_TRY(ruct_random_hex(ticket->token, RUCT_TOKEN_LENGTH + 1));
    }
    RUCT_TRY(ruct_hosted_start(ticket->size, m->port, ticket->token, ticket->address));
    ruct_error error = m->port != 0 ? join() : post_and_join(m, ticket, join);
    if (error != RUCT_OK) {
        ruct_hosted_stop(false);
    }
    return error;
}

ruct_error ruct_rendezvous_join(ruct_ticket *ticket, ruct_error (*join)(void))
{
    meeting m;
    RUCT_TRY(read_meeting(&m));
    return ticket->rank == 0 ? host(&m, ticket, join) : visit(&m, ticket, join);
}
