/* The back ends for a job that has a tracker: ructrun's, with or without --tracker-only, or rank
 * 0's, as under torchrun. */
#include "bootstrap/tracker_client.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "bootstrap/backend.h"
#include "bootstrap/deaths.h"
#include "bootstrap/failed_ranks.h"
#include "bootstrap/host_id.h"
#include "bootstrap/rendezvous.h"
#include "bootstrap/tracker_thread.h"
#include "tracker/client.h"
#include "tracker/tracker.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* How long a rank that is giving up or aborting waits to be answered. */
#define ABORT_TIMEOUT (2 * RUCT_SECOND)

/* Kept from init on, since the program may change its environment. */
static ruct_join_info self;
static ruct_client client = {.fd = -1};
static int *host_of;
static ruct_arbiter_listener *listener;
static bool in_fence;
static bool tracker_in_rank_0;
static bool skip_abort_report;
static bool acknowledged_by_rank_0; /* Before that, the tracker may be the previous job's. */
static int owner_pid;               /* The process that has this rank, if another does. */

static bool is_set(const char *name)
{
    const char *text = getenv(name);
    return text != NULL && *text != '\0';
}

static bool wants_rendezvous(void)
{
    return !is_set(RUCT_ENV_TRACKER) && is_set(RUCT_ENV_RENDEZVOUS);
}

static bool is_under_ructrun(const ruct_join_info *info)
{
    return info->address[0] == '@';
}

/* `needed_by` is the variable whose presence calls for this one. */
static ruct_error read_number(const char *needed_by, const char *name, long min, long max,
                              int *value)
{
    const char *text = getenv(name);
    long number;
    if (text == NULL || !ruct_text_to_long(text, min, max, &number)) {
        return ruct_fail(RUCT_ERR_SETTING,
                         "%s is set, but %s is \"%.32s\"; it takes a number from %ld to %ld",
                         needed_by, name, text != NULL ? text : "", min, max);
    }
    *value = (int)number;
    return RUCT_OK;
}

/* Up to any blank: a file saved with CRLF leaves a CR in each value. */
static void read_word(const char *name, char *word, size_t size)
{
    const char *text = getenv(name);
    text = text != NULL ? text : "";
    snprintf(word, size, "%.*s", (int)strcspn(text, " \t\r\n"), text);
}

static ruct_error read_join_info(ruct_join_info *info)
{
    *info = (ruct_join_info){.rank = RUCT_NO_RANK};
    read_word(RUCT_ENV_TRACKER, info->address, sizeof info->address);
    read_word(RUCT_ENV_TOKEN, info->token, sizeof info->token);
    const char *way = wants_rendezvous() ? RUCT_ENV_RENDEZVOUS : RUCT_ENV_TRACKER;
    int size;
    RUCT_TRY(read_number(way, RUCT_ENV_SIZE, 1, RUCT_JOB_SIZE_MAX, &size));
    if (is_set(RUCT_ENV_RANK) || wants_rendezvous() || is_under_ructrun(info)) {
        RUCT_TRY(read_number(way, RUCT_ENV_RANK, 0, wants_rendezvous() ? size - 1 : INT_MAX,
                             &info->rank));
    }
    info->size = size;
    return is_set(RUCT_ENV_APPNUM) ? read_number(way, RUCT_ENV_APPNUM, 0, INT_MAX, &info->appnum)
                                   : RUCT_OK;
}

static int detect(void)
{
    return is_set(RUCT_ENV_TRACKER) || is_set(RUCT_ENV_RENDEZVOUS)
               ? ruct_bootstrap_number(RUCT_ENV_RANK, 0)
               : -1;
}

static ruct_error send_frame(int kind, int number, const void *payload, size_t length)
{
    return ruct_client_send(&client, &(ruct_frame){kind, self.rank, number, payload, length});
}

static ruct_error unexpected(const ruct_frame *frame)
{
    return ruct_fail(RUCT_ERR_MALFORMED_FRAME,
                     "malformed frame: the tracker sent kind %d with %zu bytes out of turn",
                     frame->kind, frame->length);
}

/* Receives the next frame other than the end of a fence, news of deaths or the arbiter's, which may
 * come at any time. */
static ruct_error receive(int64_t deadline, ruct_frame *frame)
{
    for (;;) {
        ruct_error error = ruct_client_receive(&client, deadline, frame);
        if (error == RUCT_ERR_TRACKER_UNREACHABLE && acknowledged_by_rank_0) {
            return ruct_fail(RUCT_ERR_PEER_LOST,
                             "rank 0, which hosts the tracker, is gone: " RUCT_TRACKER_HUNG_UP);
        }
        RUCT_TRY(error);
        if (frame->kind == RUCT_FRAME_FENCED) {
            in_fence = false;
        } else if (frame->kind == RUCT_FRAME_REGISTERED) {
            acknowledged_by_rank_0 = true;
        } else if (frame->kind == RUCT_FRAME_GRACE) {
            ruct_deaths.survivable = true;
            ruct_deaths.recovery = frame->number == 1;
        } else if (frame->kind == RUCT_FRAME_DIED && ruct_deaths.survivable && frame->number >= 0 &&
                   frame->number < self.size) {
            ruct_failed_ranks_add(frame->number);
            ruct_deaths_note(frame->number);
        } else if ((frame->kind == RUCT_FRAME_AGREED || frame->kind == RUCT_FRAME_REVOKED) &&
                   listener != NULL) {
            RUCT_TRY(listener(frame));
        } else if (frame->kind == RUCT_FRAME_ROUND) {
            ruct_deaths.verdict = frame->number;
        } else if (frame->kind == RUCT_FRAME_LEFT && frame->number >= 0 &&
                   frame->number < self.size) {
            ruct_deaths_note_departure(frame->number);
        } else {
            return RUCT_OK;
        }
    }
}

static ruct_error await(int kind, ruct_frame *frame)
{
    RUCT_TRY(receive(INT64_MAX, frame));
    return frame->kind == kind ? RUCT_OK : unexpected(frame);
}

static bool log_to_tracker(const char *text, size_t length, bool once)
{
    return length <= RUCT_FRAME_PAYLOAD_MAX &&
           send_frame(RUCT_FRAME_LOG, once, text, length) == RUCT_OK;
}

static ruct_error await_other_ranks(ruct_frame *frame)
{
    int64_t deadline = ruct_bootstrap_start_deadline();
    int64_t notice = self.rank == 0 ? ruct_rendezvous_notice_time(&self) : INT64_MAX;
    ruct_error error = receive(RUCT_MIN(notice, deadline), frame);
    if (error == RUCT_PENDING && notice < deadline) {
        ruct_rendezvous_explain_wait(&self);
        error = receive(deadline, frame);
    }
    if (error == RUCT_PENDING) {
        RUCT_TRY(send_frame(RUCT_FRAME_GIVE_UP, 0, NULL, 0));
        error = receive(ruct_clock_now() + ABORT_TIMEOUT, frame);
    }
    if (error == RUCT_PENDING) {
        return ruct_fail(RUCT_ERR_START_TIMEOUT,
                         "start-up timed out: the tracker did not answer within "
                         "RUCT_START_TIMEOUT");
    }
    return error;
}

static ruct_error enter_world(const ruct_frame *world)
{
    if (world->kind != RUCT_FRAME_WORLD || world->length != 2 * (size_t)self.size) {
        return unexpected(world);
    }
    host_of = malloc((size_t)self.size * sizeof *host_of);
    if (host_of == NULL) {
        return ruct_fail_no_memory("the map of hosts");
    }
    const unsigned char *map = (const unsigned char *)world->payload;
    for (int rank = 0; rank < self.size; rank++, map += 2) {
        host_of[rank] = map[0] << 8 | map[1];
    }
    ruct_job = (ruct_job_info){.rank = self.rank,
                               .size = self.size,
                               .appnum = self.appnum,
                               .host_count = world->number,
                               .host_of = host_of,
                               .can_idle = !tracker_in_rank_0};
    return RUCT_OK;
}

/* Warns that this process runs as a singleton, unless it descends from the rank. That is expected
 * of a rank's child, but not of a script's second program. */
static void explain_running_alone(void)
{
    ruct_process ancestor = {.parent = getpid()};
    while (ancestor.parent != owner_pid && ruct_process_read(ancestor.parent, &ancestor)) {
    }
    if (ancestor.parent != owner_pid && self.size > 1) {
        ruct_log("rank %d on %s: process %d called MPI_Init first, so process %d runs as a job of "
                 "one rank; give each parallel program its own ructrun",
                 self.rank, ruct_host_name(), owner_pid, getpid());
    }
}

/* A child that kept the socket open would hide the rank's death from the tracker. */
static void leave_in_forked_child(void)
{
    if (client.fd >= 0) {
        close(client.fd);
        client.fd = -1;
    }
}

static ruct_error send_registration(void)
{
    char payload[512];
    char task[256];
    const char *given = getenv(RUCT_ENV_TASK_ID);
    given = given != NULL ? given : "";
    snprintf(task, sizeof task, "%.*s", (int)strcspn(given, "\r\n"), given);
    int length = snprintf(payload, sizeof payload, "%.64s%c%" PRIx64 "%c%s", ruct_host_name(), '\0',
                          ruct_host_id_get().host, '\0', task);
    ruct_frame frame = {RUCT_FRAME_REGISTER, self.rank, self.size, payload, (size_t)length};
    return ruct_client_open(self.address, self.token, &frame, &client);
}

static ruct_error join(void)
{
    ruct_frame frame;
    RUCT_TRY(send_registration());
    ruct_error error = await_other_ranks(&frame);
    if (error == RUCT_OK && frame.kind == RUCT_FRAME_NUMBERED) {
        self.rank = frame.rank;
        error = receive(INT64_MAX, &frame);
    }
    if (error == RUCT_OK && frame.kind == RUCT_FRAME_TAKEN) {
        owner_pid = frame.number;
        error =
            ruct_fail(RUCT_ERR_ALREADY_REGISTERED,
                      "rank %d registered twice: process %d has it already", self.rank, owner_pid);
    }
    error = error == RUCT_OK ? enter_world(&frame) : error;
    if (error != RUCT_OK) {
        ruct_client_close(&client);
    }
    return error;
}

static ruct_error enter_job(bool *joined)
{
    ruct_error error = tracker_in_rank_0 ? ruct_rendezvous_join(&self, join) : join();
    *joined = error == RUCT_OK;
    if (owner_pid != 0 && is_under_ructrun(&self)) {
        explain_running_alone();
        return RUCT_OK;
    }
    /* No ABORT may follow these failures: a rejected worker must not end the job that rejected it,
     * and a rank 0 that failed has stopped its tracker. */
    bool rejected = error == RUCT_ERR_ALREADY_REGISTERED || error == RUCT_ERR_WORLD_SIZE ||
                    error == RUCT_ERR_TRACKER_UNREACHABLE;
    skip_abort_report = (rejected && !is_under_ructrun(&self)) ||
                        (error != RUCT_OK && tracker_in_rank_0 && self.rank == 0);
    RUCT_TRY(error);
    pthread_atfork(NULL, NULL, leave_in_forked_child);
    if (!tracker_in_rank_0) {
        ruct_log_set_sink(log_to_tracker);
    }
    return RUCT_OK;
}

static ruct_error init(bool *joined)
{
    RUCT_TRY(read_join_info(&self));
    tracker_in_rank_0 = wants_rendezvous();
    return enter_job(joined);
}

/* Only the rank: torch_job.h tells whether the variables count. */
static int detect_torch(void)
{
    return ruct_bootstrap_number(RUCT_ENV_TORCH_RANK, 0);
}

static ruct_error init_torch(bool *joined)
{
    ruct_join_info info = {.by_torch = true};
    RUCT_TRY(
        read_number(RUCT_ENV_TORCH_RANK, RUCT_ENV_TORCH_SIZE, 1, RUCT_JOB_SIZE_MAX, &info.size));
    RUCT_TRY(read_number(RUCT_ENV_TORCH_SIZE, RUCT_ENV_TORCH_RANK, 0, info.size - 1, &info.rank));
    if (info.size == 1) {
        *joined = false;
        return RUCT_OK;
    }
    self = info;
    tracker_in_rank_0 = true;
    return enter_job(joined);
}

static ruct_error put(const char *key, const void *value, size_t size)
{
    ruct_byte_queue payload = {0};
    ruct_error error = ruct_byte_queue_append(&payload, key, strlen(key) + 1);
    error = error == RUCT_OK ? ruct_byte_queue_append(&payload, value, size) : error;
    if (error == RUCT_OK) {
        error = send_frame(RUCT_FRAME_PUT, 0, ruct_byte_queue_front(&payload), payload.length);
    }
    ruct_byte_queue_clear(&payload);
    return error;
}

/* It is a PUT because a tracker of any release takes that. */
static ruct_error begin_leaving(void)
{
    return send_frame(RUCT_FRAME_PUT, 1, "leaving", sizeof "leaving");
}

static ruct_error get(int rank, const char *key, const void **value, size_t *size)
{
    ruct_frame frame;
    RUCT_TRY(send_frame(RUCT_FRAME_GET, rank, key, strlen(key) + 1));
    RUCT_TRY(await(RUCT_FRAME_VALUE, &frame));
    *value = frame.payload;
    *size = frame.length;
    return RUCT_OK;
}

static ruct_error fence_start(void)
{
    in_fence = true;
    return send_frame(RUCT_FRAME_FENCE, 0, NULL, 0);
}

static bool fence_ended(void)
{
    return !in_fence;
}

static ruct_error report_blocked(int urgency, uint32_t balance, bool is_stuck)
{
    ruct_blocked report = {.is_stuck = is_stuck};
    balance = htonl(balance);
    memcpy(report.balance, &balance, sizeof balance);
    return send_frame(RUCT_FRAME_BLOCKED, urgency, &report, sizeof report);
}

static ruct_error poll_tracker(void)
{
    ruct_frame frame;
    ruct_error error = receive(0, &frame);
    return error == RUCT_PENDING ? RUCT_OK : error == RUCT_OK ? unexpected(&frame) : error;
}

static int descriptor(void)
{
    return client.fd;
}

/* These two wait for the answer, so that the launcher knows before it sees this process exit. */
static ruct_error set_idle(bool idle)
{
    ruct_frame frame;
    RUCT_TRY(send_frame(RUCT_FRAME_IDLE, idle, NULL, 0));
    return await(RUCT_FRAME_DONE, &frame);
}

static ruct_error finalize(void)
{
    ruct_frame frame;
    ruct_log_set_sink(NULL);
    ruct_error error = send_frame(RUCT_FRAME_FINISH, 0, NULL, 0);
    error = error == RUCT_OK ? await(RUCT_FRAME_DONE, &frame) : error;
    ruct_client_close(&client);
    ruct_tracker_thread_stop(error == RUCT_OK);
    free(host_of);
    host_of = NULL;
    return error;
}

/* On a connection of its own: another thread may be using the rank's, or there may be none. */
static bool abort_job(int code, const char *reason)
{
    ruct_join_info info = self;
    if (skip_abort_report || (info.size == 0 && read_join_info(&info) != RUCT_OK) ||
        (info.address[0] == '\0' && ruct_rendezvous_find(&info) != RUCT_OK)) {
        return false;
    }
    ruct_client own;
    ruct_frame frame = {RUCT_FRAME_ABORT, info.rank, code, reason,
                        strnlen(reason, RUCT_FRAME_PAYLOAD_MAX)};
    bool acknowledged =
        ruct_client_open(info.address, info.token, &frame, &own) == RUCT_OK &&
        ruct_client_receive(&own, ruct_clock_now() + ABORT_TIMEOUT, &frame) == RUCT_OK &&
        frame.kind == RUCT_FRAME_DONE;
    ruct_client_close(&own);
    return acknowledged && is_under_ructrun(&info); /* Only ructrun prints the reason for us. */
}

bool ruct_tracker_client_is_open(void)
{
    return client.fd >= 0;
}

/* The tracker stops reading from a rank that leaves much unread, as it may other ranks'
 * revocations. So to wait for room without reading could be to wait for ever. */
ruct_error ruct_tracker_client_send(const ruct_frame *frame)
{
    struct pollfd tracker = {.fd = client.fd, .events = POLLIN | POLLOUT};
    while (poll(&tracker, 1, -1) < 0 ? errno == EINTR : tracker.revents == POLLIN) {
        RUCT_TRY(ruct_bootstrap_poll());
    }
    return ruct_client_send(&client, frame);
}

void ruct_tracker_client_listen(ruct_arbiter_listener *new_listener)
{
    listener = new_listener;
}

/* Before it has found its own tracker, the variables could only lead to an outer job's. */
static bool abort_torch_job(int code, const char *reason)
{
    return self.address[0] != '\0' && abort_job(code, reason);
}

const ruct_bootstrap_backend ruct_bootstrap_tracker = {
    .detect = detect,
    .init = init,
    .put = put,
    .get = get,
    .fence_start = fence_start,
    .fence_ended = fence_ended,
    .poll = poll_tracker,
    .descriptor = descriptor,
    .set_idle = set_idle,
    .begin_leaving = begin_leaving,
    .report_blocked = report_blocked,
    .finalize = finalize,
    .report = abort_job,
};

const ruct_bootstrap_backend ruct_bootstrap_torch = {
    .detect = detect_torch,
    .init = init_torch,
    .put = put,
    .get = get,
    .fence_start = fence_start,
    .fence_ended = fence_ended,
    .poll = poll_tracker,
    .descriptor = descriptor,
    .set_idle = set_idle,
    .begin_leaving = begin_leaving,
    .finalize = finalize,
    .report = abort_torch_job,
};
