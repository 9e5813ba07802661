#include "bootstrap/rendezvous.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/socket.h"
#include "base/text.h"
#include "bootstrap/bootstrap.h"
#include "bootstrap/torch_store.h"
#include "bootstrap/tracker_thread.h"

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

/* How long to retry after a refusal. The port may still belong to the previous job, whose rank 0 is
 * the last to finish. */
#define PREVIOUS_JOB_WAIT RUCT_SECOND

#define SILENT_WAIT (10 * RUCT_SECOND)

enum {
    TEXT_MAX = 1024,
    SHORTEST_PAUSE_MS = 2,
    LONGEST_PAUSE_MS = 250,
};

typedef struct {
    char where[TEXT_MAX];
    char job[TEXT_MAX];
    char secret[TEXT_MAX];
    char file[PATH_MAX / 2]; /* Used only with a folder. */
    int port;                /* 0 with a folder or a store. */
    ruct_torch_store store;  /* Used only with by_torch. */
} rendezvous;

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

/* The hash distinguishes job names that are equal once truncated and made safe as file names. */
static void name_file(rendezvous *r)
{
    char legible[48];
    snprintf(legible, sizeof legible, "%.47s", r->job);
    for (char *c = legible; *c != '\0'; c++) {
        *c = isascii(*c) && isalnum(*c) ? *c : '_';
    }
    snprintf(r->file, sizeof r->file, "%s/ructmpi-%s-%016" PRIx64, r->where, legible,
             ruct_hash_text(RUCT_HASH_START, r->job));
}

static ruct_error read_store(rendezvous *r)
{
    char text[TEXT_MAX];
    long port;
    RUCT_TRY(read_text(RUCT_ENV_TORCH_HOST, r->where));
    RUCT_TRY(read_text(RUCT_ENV_TORCH_PORT, text));
    if (r->where[0] == '\0' || !ruct_text_to_long(text, 1, 65535, &port)) {
        return ruct_fail(RUCT_ERR_SETTING,
                         "this process cannot join its job: " RUCT_ENV_TORCH_RANK
                         " and " RUCT_ENV_TORCH_SIZE
                         " make it one of several, but " RUCT_ENV_TORCH_HOST
                         " is \"%.128s\" and " RUCT_ENV_TORCH_PORT
                         " is \"%.32s\"; set them to rank 0's host and a free port, or "
                         "unset " RUCT_ENV_TORCH_SIZE " to run alone",
                         r->where, text);
    }
    RUCT_TRY(read_text(RUCT_ENV_TORCHRUN_STORE, text));
    RUCT_TRY(read_text(RUCT_ENV_TORCHRUN_JOB, r->job));
    /* Beside a tracker's address it is an outer job's, which other workers need not share. */
    if (getenv(RUCT_ENV_TRACKER) == NULL) {
        RUCT_TRY(read_text(RUCT_ENV_TOKEN, r->secret));
    }
    /* The key leaves out torchrun's count of restarts, which differs from host to host. */
    r->store = (ruct_torch_store){.host = r->where,
                                  .port = (int)port,
                                  .job = ruct_hash_text(RUCT_HASH_START, r->job),
                                  .must_be_up = strcmp(text, "True") == 0};
    if (r->job[0] == '\0') {
        snprintf(r->job, sizeof r->job, "%.256s:%ld", r->where, port);
    }
    return RUCT_OK;
}

static ruct_error read_rendezvous(const ruct_join_info *info, rendezvous *r)
{
    *r = (rendezvous){.port = 0};
    if (info->by_torch) {
        return read_store(r);
    }
    RUCT_TRY(read_text(RUCT_ENV_RENDEZVOUS, r->where));
    RUCT_TRY(read_text(RUCT_ENV_JOB, r->job));
    RUCT_TRY(read_text(RUCT_ENV_TOKEN, r->secret));
    if (r->job[0] == '\0') {
        return ruct_fail(RUCT_ERR_SETTING,
                         RUCT_ENV_RENDEZVOUS " is set, but " RUCT_ENV_JOB " is not; give every "
                                             "rank the same name, which no other job has");
    }
    const char *colon = strchr(r->where, '/') == NULL ? strrchr(r->where, ':') : NULL;
    long port = 0;
    if (colon != NULL && (colon == r->where || !ruct_text_to_long(colon + 1, 1, 65535, &port))) {
        return ruct_fail(RUCT_ERR_SETTING,
                         RUCT_ENV_RENDEZVOUS " is \"%.128s\"; it takes a folder, or HOST:PORT with "
                                             "a port from 1 to 65535",
                         r->where);
    }
    r->port = (int)port;
    name_file(r);
    return RUCT_OK;
}

/* From the secret and `known`, which anyone may know. */
static void derive_token(const rendezvous *r, const char *known, ruct_join_info *info)
{
    uint64_t first = ruct_hash_text(ruct_hash_text(RUCT_HASH_START, known), r->secret);
    uint64_t second = ruct_hash_text(ruct_hash_text(RUCT_HASH_START, r->secret), known);
    snprintf(info->token, sizeof info->token, "%016" PRIx64 "%016" PRIx64, first, second);
}

/* Opening the folder also makes NFS forget that the file was missing. */
static ruct_error check_folder(const rendezvous *r)
{
    int fd = open(r->where, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) {
        return ruct_fail_errno(RUCT_ERR_SETTING,
                               RUCT_ENV_RENDEZVOUS " is \"%.128s\", which is neither HOST:PORT nor "
                                                   "a folder that can be opened",
                               r->where);
    }
    close(fd);
    return RUCT_OK;
}

/* What rank 0 publishes, in a file or a store, is the token, or its seed, and then the address. */
#define PUBLISHED_FIELDS "%32s %1023s"
_Static_assert(RUCT_TOKEN_LENGTH == 32 && RUCT_ADDRESS_MAX == 1024, "the widths above");

static ruct_error find_in_store(const rendezvous *r, ruct_join_info *info)
{
    char text[RUCT_TORCH_STORE_TEXT_MAX];
    RUCT_TRY(ruct_torch_store_read(&r->store, text));
    char seed[RUCT_TOKEN_LENGTH + 1];
    if (sscanf(text, PUBLISHED_FIELDS, seed, info->address) != 2) {
        return ruct_fail(RUCT_ERR_TRACKER_UNREACHABLE, "its entry in PyTorch's store is damaged");
    }
    derive_token(r, seed, info);
    return RUCT_OK;
}

static ruct_error find(const rendezvous *r, ruct_join_info *info)
{
    if (info->by_torch) {
        return find_in_store(r, info);
    }
    if (r->port != 0) {
        snprintf(info->address, sizeof info->address, "%s", r->where);
        derive_token(r, r->job, info);
        return RUCT_OK;
    }
    RUCT_TRY(check_folder(r));
    FILE *file = fopen(r->file, "re");
    if (file == NULL) {
        return ruct_fail_errno(RUCT_ERR_TRACKER_UNREACHABLE, "cannot read %.256s", r->file);
    }
    int fields = fscanf(file, PUBLISHED_FIELDS, info->token, info->address);
    fclose(file);
    return fields == 2 ? RUCT_OK
                       : ruct_fail(RUCT_ERR_TRACKER_UNREACHABLE, "%.256s is damaged", r->file);
}

ruct_error ruct_rendezvous_find(ruct_join_info *info)
{
    rendezvous r;
    RUCT_TRY(read_rendezvous(info, &r));
    return find(&r, info);
}

int64_t ruct_rendezvous_notice_time(const ruct_join_info *info)
{
    int64_t now = ruct_clock_now();
    int64_t half_the_limit = (ruct_bootstrap_start_deadline() - now) / 2;
    return info->by_torch ? now + RUCT_MIN(SILENT_WAIT, half_the_limit) : INT64_MAX;
}

void ruct_rendezvous_explain_wait(const ruct_join_info *info)
{
    ruct_log("process %d on %s is waiting in MPI_Init for %s, since " RUCT_ENV_TORCH_RANK
             " and " RUCT_ENV_TORCH_SIZE " make it rank %d of %d; if it is to run alone, "
             "unset " RUCT_ENV_TORCH_SIZE,
             getpid(), ruct_host_name(), info->rank == 0 ? "the other ranks" : "rank 0", info->rank,
             info->size);
}

static ruct_error join_with_retries(const rendezvous *r, ruct_join_info *info,
                                    ruct_error (*join)(void))
{
    int64_t began = ruct_clock_now();
    int64_t deadline = ruct_bootstrap_start_deadline();
    int64_t notice = ruct_rendezvous_notice_time(info);
    for (int pause = SHORTEST_PAUSE_MS;; pause = RUCT_MIN(pause + pause / 2, LONGEST_PAUSE_MS)) {
        ruct_error error = find(r, info);
        error = error == RUCT_OK ? join() : error;
        bool other_job = error == RUCT_ERR_TOKEN || error == RUCT_ERR_VERSION;
        bool absent = error == RUCT_ERR_TRACKER_UNREACHABLE || (other_job && r->port == 0);
        bool taken = other_job || error == RUCT_ERR_ALREADY_REGISTERED;
        if (!absent && !(taken && ruct_clock_now() < began + PREVIOUS_JOB_WAIT)) {
            return error != RUCT_ERR_TOKEN
                       ? error
                       : ruct_fail(error,
                                   "%s; give every rank the same " RUCT_ENV_JOB
                                   " and " RUCT_ENV_TOKEN ", and each job its own port",
                                   ruct_error_message());
        }
        if (ruct_clock_now() >= notice) {
            ruct_rendezvous_explain_wait(info);
            notice = INT64_MAX;
        }
        if (ruct_clock_now() >= deadline) {
            return ruct_fail(RUCT_ERR_START_TIMEOUT,
                             "start-up timed out: rank 0 of job \"%.64s\" did not appear within "
                             "RUCT_START_TIMEOUT: %s",
                             r->job, ruct_error_message());
        }
        poll(NULL, 0, pause);
    }
}

/* On a file system without locks, every file looks stale. */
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
static ruct_error write_and_link(const rendezvous *r, const ruct_join_info *info,
                                 const char *temporary, int fd)
{
    flock(fd, LOCK_EX | LOCK_NB);
    if (dprintf(fd, "%s %s\n", info->token, info->address) < 0 || fsync(fd) != 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot write %.256s", temporary);
    }
    if (link(temporary, r->file) == 0) {
        return RUCT_OK;
    }
    if (is_locked(r->file)) {
        return ruct_fail(RUCT_ERR_ALREADY_REGISTERED,
                         "another rank 0 is starting a job named \"%.64s\" in %.256s; give each "
                         "job its own " RUCT_ENV_JOB,
                         r->job, r->where);
    }
    return rename(temporary, r->file) == 0
               ? RUCT_OK
               : ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot replace %.256s", r->file);
}

static ruct_error publish_and_join(const rendezvous *r, const ruct_join_info *info,
                                   ruct_error (*join)(void))
{
    char suffix[9];
    char temporary[sizeof r->file + sizeof suffix + 1];
    RUCT_TRY(ruct_random_hex(suffix, sizeof suffix));
    snprintf(temporary, sizeof temporary, "%s.%s", r->file, suffix);
    int fd = ruct_descriptor_lift(open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (fd < 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot write in " RUCT_ENV_RENDEZVOUS ", %.256s",
                               r->where);
    }
    ruct_error error = write_and_link(r, info, temporary, fd);
    unlink(temporary);
    if (error == RUCT_OK) {
        error = join();
        unlink(r->file);
    }
    close(fd);
    return error;
}

static ruct_error store_and_join(const rendezvous *r, const char *seed, const ruct_join_info *info,
                                 ruct_error (*join)(void))
{
    char text[RUCT_TORCH_STORE_TEXT_MAX];
    snprintf(text, sizeof text, "%s %s", seed, info->address);
    RUCT_TRY(ruct_torch_store_publish(&r->store, text));
    ruct_error error = join();
    ruct_torch_store_withdraw(&r->store);
    return error;
}

static ruct_error serve_and_join(const rendezvous *r, ruct_join_info *info,
                                 ruct_error (*join)(void))
{
    char seed[RUCT_TOKEN_LENGTH + 1] = "";
    if (r->port != 0) {
        derive_token(r, r->job, info);
    } else if (info->by_torch) {
        RUCT_TRY(ruct_random_hex(seed, sizeof seed));
        derive_token(r, seed, info);
    } else {
        RUCT_TRY(check_folder(r));
        RUCT_TRY(ruct_random_hex(info->token, RUCT_TOKEN_LENGTH + 1));
    }
    RUCT_TRY(ruct_tracker_thread_start(info->size, r->port, info->token, info->address));
    ruct_error error = r->port != 0     ? join()
                       : info->by_torch ? store_and_join(r, seed, info, join)
                                        : publish_and_join(r, info, join);
    if (error != RUCT_OK) {
        ruct_tracker_thread_stop(false);
    }
    return error;
}

ruct_error ruct_rendezvous_join(ruct_join_info *info, ruct_error (*join)(void))
{
    rendezvous r;
    RUCT_TRY(read_rendezvous(info, &r));
    return info->rank == 0 ? serve_and_join(&r, info, join) : join_with_retries(&r, info, join);
}
