/* The PMI-2 back end, for srun --mpi=pmi2 and MPICH's mpiexec, which pass a socket in PMI_FD.
 *
 * Each request has one reply, named after it. Only a fence's is not awaited, so it may arrive
 * ahead of any other. Hydra, MPICH's mpiexec, answers PMI-2's fence before the other ranks are in
 * it, and across hosts loses count of them; so it gets PMI-1's barrier, which it takes at any time.
 *
 * Piece i of a value has the key "RANK-KEY-i" and the text "SIZE-DIGITS", where SIZE is that of
 * the whole value.
 */
#include "bootstrap/backend.h"

#include "base/clock.h"
#include "base/socket.h"
#include "base/text.h"
#include "bootstrap/pmi2_wire.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CURE "use ructrun, srun --mpi=pmi2 or --mpi=pmix, or MPICH's or Open MPI's mpiexec"
#define ABORT_TIMEOUT (2 * RUCT_SECOND)
#define VALUE_MAX (2L * RUCT_JOB_SIZE_MAX) /* The map of hosts is the largest. */

/* These two are atomic (sequentially consistent) because any thread may abort, and then loads what
 * the handshake or disconnect has stored. */
static _Atomic int launcher = -1; /* The socket, from the handshake until finalize. */
static atomic_bool handshake_begun;
static bool under_srun;
static bool under_hydra;
static bool in_fence;
static char job_id[256];
static unsigned char *last_value;

static struct {
    size_t length;
    char bytes[RUCT_PMI2_HEADER + RUCT_PMI2_BODY_MAX];
} partial;

/* A process that did not inherit the socket may have opened something else under its number. */
static int inherited_socket(void)
{
    int fd = ruct_bootstrap_number("PMI_FD", -1);
    int type;
    socklen_t size = sizeof type;
    return fd >= 0 && getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &size) == 0 &&
                   type == SOCK_STREAM && fcntl(fd, F_GETFD) == 0
               ? fd
               : -1;
}

static int detect(void)
{
    if (getenv(RUCT_ENV_INTEL_MPIEXEC) != NULL) {
        return -1;
    }
    return handshake_begun || inherited_socket() >= 0 ? ruct_bootstrap_number("PMI_RANK", 0) : -1;
}

static ruct_error launcher_is_gone(void)
{
    return ruct_fail(RUCT_ERR_TRACKER_UNREACHABLE, "the launcher has closed its PMI connection");
}

static ruct_error send_text(const char *text)
{
    for (size_t left = strlen(text); left > 0;) {
        ssize_t sent = send(launcher, text, left, MSG_NOSIGNAL);
        if (sent >= 0) {
            text += sent;
            left -= (size_t)sent;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = launcher, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return launcher_is_gone();
        }
    }
    return RUCT_OK;
}

/* In one write, so that an abort from another thread does not land inside it. */
static RUCT_PRINTF(1, 2) ruct_error request(const char *format, ...)
{
    char body[RUCT_PMI2_BODY_MAX];
    char message[sizeof body + 16];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(body, sizeof body, format, arguments);
    va_end(arguments);
    snprintf(message, sizeof message, "%-*d%s", RUCT_PMI2_HEADER, length, body);
    return send_text(message);
}

/* Reads no further, so the socket is readable whenever another reply has arrived. */
static ruct_error read_up_to(size_t length, int64_t deadline)
{
    while (partial.length < length) {
        ssize_t got =
            recv(launcher, partial.bytes + partial.length, length - partial.length, MSG_DONTWAIT);
        if (got > 0) {
            partial.length += (size_t)got;
        } else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
            return launcher_is_gone();
        } else if (ruct_clock_now() >= deadline) {
            return RUCT_PENDING;
        } else {
            poll(&(struct pollfd){.fd = launcher, .events = POLLIN}, 1,
                 ruct_clock_timeout(deadline));
        }
    }
    return RUCT_OK;
}

static bool answers(const ruct_pmi2_reply *reply, const char *command)
{
    const char *name = ruct_pmi2_field(reply, "cmd");
    size_t length = strlen(command);
    return strncmp(name, command, length) == 0 && strcmp(name + length, "-response") == 0;
}

static ruct_error check_result(const ruct_pmi2_reply *reply)
{
    const char *result = ruct_pmi2_field(reply, "rc");
    if (*result != '\0' && strcmp(result, "0") != 0) {
        return ruct_fail(RUCT_ERR_OTHER, "the launcher answered %.32s with rc=%.16s %.200s",
                         ruct_pmi2_field(reply, "cmd"), result, ruct_pmi2_field(reply, "errmsg"));
    }
    return RUCT_OK;
}

/* A message of PMI-1. It is left in partial.bytes, without its newline. */
static ruct_error read_line(int64_t deadline)
{
    while (partial.length == 0 ||
           (partial.bytes[partial.length - 1] != '\n' && partial.length < RUCT_PMI2_BODY_MAX)) {
        RUCT_TRY(read_up_to(partial.length + 1, deadline));
    }
    partial.bytes[partial.length - 1] = '\0';
    partial.length = 0;
    return RUCT_OK;
}

static ruct_error read_barrier_end(int64_t deadline)
{
    RUCT_TRY(read_line(deadline));
    if (strstr(partial.bytes, "cmd=barrier_out") == NULL) {
        return ruct_fail(RUCT_ERR_MALFORMED_FRAME, "the launcher sent \"%.64s\" out of turn",
                         partial.bytes);
    }
    return RUCT_OK;
}

/* The next reply other than the end of a fence. */
static ruct_error receive(int64_t deadline, ruct_pmi2_reply *reply)
{
    for (;; in_fence = false) {
        size_t length;
        RUCT_TRY(read_up_to(RUCT_PMI2_HEADER, deadline));
        if (in_fence && partial.bytes[0] == 'c') {
            RUCT_TRY(read_barrier_end(deadline));
            continue;
        }
        RUCT_TRY(ruct_pmi2_parse_header(partial.bytes, &length));
        RUCT_TRY(read_up_to(RUCT_PMI2_HEADER + length, deadline));
        partial.length = 0;
        RUCT_TRY(ruct_pmi2_parse_body(partial.bytes + RUCT_PMI2_HEADER, length, reply));
        if (!in_fence || !answers(reply, "kvs-fence")) {
            return RUCT_OK;
        }
        RUCT_TRY(check_result(reply));
    }
}

static ruct_error unexpected(const ruct_pmi2_reply *reply)
{
    return ruct_fail(RUCT_ERR_MALFORMED_FRAME, "the launcher sent %.32s out of turn",
                     ruct_pmi2_field(reply, "cmd"));
}

static ruct_error timed_out(void)
{
    return ruct_fail(RUCT_ERR_START_TIMEOUT,
                     "start-up timed out: the launcher did not answer within RUCT_START_TIMEOUT");
}

static ruct_error await(const char *command, int64_t deadline, ruct_pmi2_reply *reply)
{
    ruct_error error = receive(deadline, reply);
    RUCT_TRY(error == RUCT_PENDING ? timed_out() : error);
    return answers(reply, command) ? RUCT_OK : unexpected(reply);
}

/* The first exchange is a line of PMI-1, in which the two ends agree on version 2. */
static ruct_error agree_on_version(int64_t deadline)
{
    RUCT_TRY(send_text("cmd=init pmi_version=2 pmi_subversion=0\n"));
    ruct_error error = read_line(deadline);
    RUCT_TRY(error == RUCT_PENDING ? timed_out() : error);
    if (strstr(partial.bytes, "pmi_version=2") == NULL || strstr(partial.bytes, "rc=0") == NULL) {
        return ruct_fail(RUCT_ERR_VERSION, "it does not speak PMI-2");
    }
    return RUCT_OK;
}

static ruct_error handshake(int64_t deadline, ruct_pmi2_reply *reply)
{
    int rank = detect();
    launcher = inherited_socket();
    handshake_begun = true;
    fcntl(launcher, F_SETFD, FD_CLOEXEC);
    RUCT_TRY(agree_on_version(deadline));
    const char *job = getenv("PMI_JOBID"); /* Slurm sets it, and wants it back. */
    RUCT_TRY(job != NULL
                 ? request("cmd=fullinit;pmijobid=%.200s;pmirank=%d;threaded=FALSE;", job, rank)
                 : request("cmd=fullinit;pmirank=%d;threaded=FALSE;", rank));
    RUCT_TRY(await("fullinit", deadline, reply));
    return check_result(reply);
}

static long number_field(const ruct_pmi2_reply *reply, const char *key)
{
    long number;
    return ruct_text_to_long(ruct_pmi2_field(reply, key), 0, INT_MAX, &number) ? number : -1;
}

static ruct_error learn_job_id(int64_t deadline)
{
    ruct_pmi2_reply reply;
    RUCT_TRY(request("cmd=job-getid;"));
    RUCT_TRY(await("job-getid", deadline, &reply));
    RUCT_TRY(check_result(&reply));
    size_t used = 0;
    for (const char *c = ruct_pmi2_field(&reply, "jobid"); *c != '\0'; c++) {
        if (used + 2 >= sizeof job_id) {
            return ruct_fail(RUCT_ERR_MALFORMED_FRAME, "the launcher's job id is too long");
        }
        job_id[used++] = *c;
        if (*c == ';') {
            job_id[used++] = ';';
        }
    }
    return RUCT_OK;
}

static void disconnect(void)
{
    int fd = atomic_exchange(&launcher, -1);
    if (fd >= 0) {
        close(fd);
    }
}

static ruct_error init(bool *joined)
{
    ruct_pmi2_reply reply;
    int64_t deadline = ruct_bootstrap_start_deadline();
    ruct_error error = handshake(deadline, &reply);
    if (error != RUCT_OK) {
        disconnect();
        return ruct_fail(error,
                         "cannot join the launcher's job over PMI_FD: %s; start each MPI program "
                         "by itself, and " CURE,
                         ruct_error_message());
    }
    /* A child that kept the socket open would hide the rank's death from the launcher. */
    pthread_atfork(NULL, NULL, disconnect);
    RUCT_TRY(ruct_bootstrap_set_job(number_field(&reply, "rank"), number_field(&reply, "size"),
                                    number_field(&reply, "appnum")));
    RUCT_TRY(learn_job_id(deadline));
    /* Not by the environment alone: Hydra has Slurm's variables too, inside an allocation. */
    under_hydra = strncmp(job_id, "kvs_", strlen("kvs_")) == 0;
    under_srun = !under_hydra && getenv("SLURM_STEP_ID") != NULL;
    *joined = true;
    return RUCT_OK;
}

static ruct_error put(const char *key, const void *value, size_t size)
{
    size_t done = 0;
    do {
        ruct_pmi2_reply reply;
        char digits[2 * RUCT_PMI2_PIECE + 1] = "";
        size_t piece = RUCT_MIN(size - done, (size_t)RUCT_PMI2_PIECE);
        if (piece > 0) {
            ruct_pmi2_encode((const unsigned char *)value + done, piece, digits);
        }
        RUCT_TRY(request("cmd=kvs-put;key=%d-%s-%zu;value=%zu-%s;", ruct_job.rank, key,
                         done / RUCT_PMI2_PIECE, size, digits));
        RUCT_TRY(await("kvs-put", INT64_MAX, &reply));
        RUCT_TRY(check_result(&reply));
        done += piece;
    } while (done < size);
    return RUCT_OK;
}

/* The first piece sets *size, and allocates `last_value`. */
static ruct_error get_piece(int rank, const char *key, size_t offset, size_t *size)
{
    ruct_pmi2_reply reply;
    RUCT_TRY(request("cmd=kvs-get;jobid=%s;srcid=%d;key=%d-%s-%zu;", job_id, rank, rank, key,
                     offset / RUCT_PMI2_PIECE));
    RUCT_TRY(await("kvs-get", INT64_MAX, &reply));
    if (strcasecmp(ruct_pmi2_field(&reply, "found"), "TRUE") != 0) {
        return ruct_fail(RUCT_ERR_NO_SUCH_KEY, "rank %d has published no \"%s\"", rank, key);
    }
    char *rest;
    long whole = strtol(ruct_pmi2_field(&reply, "value"), &rest, 10);
    bool valid = *rest == '-' && whole >= 0 && whole <= VALUE_MAX;
    if (valid && offset == 0) {
        *size = (size_t)whole;
        free(last_value);
        if ((last_value = malloc(*size + 1)) == NULL) {
            return ruct_fail_no_memory("a published value");
        }
    }
    if (!valid || (size_t)whole != *size ||
        !ruct_pmi2_decode(rest + 1, last_value + offset,
                          RUCT_MIN(*size - offset, (size_t)RUCT_PMI2_PIECE))) {
        return ruct_fail(RUCT_ERR_MALFORMED_FRAME, "the launcher has damaged rank %d's \"%s\"",
                         rank, key);
    }
    return RUCT_OK;
}

static ruct_error get(int rank, const char *key, const void **value, size_t *size)
{
    *size = 0;
    for (size_t offset = 0; offset == 0 || offset < *size; offset += RUCT_PMI2_PIECE) {
        RUCT_TRY(get_piece(rank, key, offset, size));
    }
    *value = last_value;
    return RUCT_OK;
}

static ruct_error fence_start(void)
{
    in_fence = true;
    return under_hydra ? send_text("cmd=barrier_in\n") : request("cmd=kvs-fence;");
}

static bool fence_ended(void)
{
    return !in_fence;
}

static ruct_error poll_launcher(void)
{
    ruct_pmi2_reply reply;
    ruct_error error = receive(0, &reply);
    return error == RUCT_PENDING ? RUCT_OK : error == RUCT_OK ? unexpected(&reply) : error;
}

static int descriptor(void)
{
    return launcher;
}

static ruct_error finalize(void)
{
    ruct_pmi2_reply reply;
    ruct_error error = request("cmd=finalize;");
    error = error == RUCT_OK ? await("finalize", INT64_MAX, &reply) : error;
    disconnect();
    free(last_value);
    last_value = NULL;
    return error;
}

static void kill_job(int code)
{
    ruct_pmi2_reply reply;
    int64_t deadline = ruct_clock_now() + ABORT_TIMEOUT;
    if ((handshake_begun || handshake(deadline, &reply) == RUCT_OK) && launcher >= 0 &&
        request("cmd=abort;isworld=TRUE;exitcode=%d;msg=a rank has aborted;", code) == RUCT_OK &&
        !under_srun) {
        /* An exit that mpiexec saw first would be reported as a crash. */
        poll(&(struct pollfd){.fd = launcher, .events = POLLRDHUP}, 1,
             ruct_clock_timeout(deadline));
    }
}

/* srun would let the other ranks wait for ever. A destructor runs after the program's own exit
 * handlers, which may yet call MPI_Finalize. */
__attribute__((destructor)) static void abort_if_unfinished(void)
{
    if (under_srun && launcher >= 0 && ruct_job.size > 1) {
        ruct_bootstrap_abort(EXIT_FAILURE, "it exited without calling MPI_Finalize");
    }
}

const ruct_bootstrap_backend ruct_bootstrap_pmi2 = {
    .detect = detect,
    .init = init,
    .put = put,
    .get = get,
    .fence_start = fence_start,
    .fence_ended = fence_ended,
    .poll = poll_launcher,
    .descriptor = descriptor,
    .finalize = finalize,
    .kill_job = kill_job,
};
