/* A rank of a job that has a tracker. */
#include "bootstrap/backend.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "tracker/client.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* How long a rank that is giving up or aborting waits to be answered. */
#define LAST_WORD_PATIENCE (2 * RUCT_SECOND)

/* What the launcher put in the environment. */
typedef struct {
    char address[128];
    char token[RUCT_TOKEN_LENGTH + 2]; /* Long enough to stay wrong if it is too long. */
    int rank;
    int size;
    int appnum;
} ticket;

/* Kept from init on, since the program may change its environment. */
static ticket held;
static ruct_client client = {.fd = -1};
static int *host_of;
static bool in_fence;

static ruct_status read_number(const char *name, long min, int *value)
{
    const char *text = getenv(name);
    long number;
    if (text == NULL || !ruct_text_to_long(text, min, INT_MAX, &number)) {
        return ruct_fail(RUCT_ERR_SETTING,
                         RUCT_ENV_TRACKER " is set, but %s is \"%.32s\"; pass ructrun's variables "
                                          "on unchanged",
                         name, text != NULL ? text : "");
    }
    *value = (int)number;
    return RUCT_OK;
}

static ruct_status read_ticket(ticket *t)
{
    const char *address = getenv(RUCT_ENV_TRACKER);
    const char *token = getenv(RUCT_ENV_TOKEN);
    *t = (ticket){0};
    snprintf(t->address, sizeof t->address, "%s", address != NULL ? address : "");
    snprintf(t->token, sizeof t->token, "%s", token != NULL ? token : "");
    RUCT_TRY(read_number(RUCT_ENV_RANK, 0, &t->rank));
    RUCT_TRY(read_number(RUCT_ENV_SIZE, 1, &t->size));
    return getenv(RUCT_ENV_APPNUM) != NULL ? read_number(RUCT_ENV_APPNUM, 0, &t->appnum) : RUCT_OK;
}

/* It records no message, because it is called while one is being put together. */
static int detect(void)
{
    const char *address = getenv(RUCT_ENV_TRACKER);
    const char *text = getenv(RUCT_ENV_RANK);
    long rank;
    if (address == NULL || *address == '\0') {
        return -1;
    }
    return text != NULL && ruct_text_to_long(text, 0, INT_MAX, &rank) ? (int)rank : 0;
}

static ruct_status tell(int kind, int number, const void *payload, size_t length)
{
    return ruct_client_send(&client, &(ruct_frame){kind, held.rank, number, payload, length});
}

static ruct_status unexpected(const ruct_frame *frame)
{
    return ruct_fail(RUCT_ERR_MALFORMED_FRAME,
                     "malformed frame: the tracker sent kind %d with %zu bytes out of turn",
                     frame->kind, frame->length);
}

/* Receives the next frame other than the end of a fence, which may come at any time. */
static ruct_status receive(int64_t deadline, ruct_frame *frame)
{
    for (;;) {
        RUCT_TRY(ruct_client_receive(&client, deadline, frame));
        if (frame->kind != RUCT_FRAME_FENCED) {
            return RUCT_OK;
        }
        in_fence = false;
    }
}

static ruct_status await(int kind, ruct_frame *frame)
{
    RUCT_TRY(receive(INT64_MAX, frame));
    return frame->kind == kind ? RUCT_OK : unexpected(frame);
}

static bool log_to_tracker(const char *text, size_t length)
{
    return length <= RUCT_FRAME_PAYLOAD_MAX && tell(RUCT_FRAME_LOG, 0, text, length) == RUCT_OK;
}

static ruct_status await_other_ranks(ruct_frame *frame)
{
    ruct_status status = receive(ruct_bootstrap_start_deadline(), frame);
    if (status == RUCT_PENDING) {
        RUCT_TRY(tell(RUCT_FRAME_GIVE_UP, 0, NULL, 0));
        status = receive(ruct_clock_now() + LAST_WORD_PATIENCE, frame);
    }
    if (status == RUCT_PENDING) {
        return ruct_fail(RUCT_ERR_START_TIMEOUT,
                         "start-up timed out: the tracker did not answer within "
                         "RUCT_START_TIMEOUT");
    }
    return status;
}

static ruct_status enter_world(const ruct_frame *world)
{
    if (world->kind != RUCT_FRAME_WORLD || world->length != 2 * (size_t)held.size) {
        return unexpected(world);
    }
    host_of = malloc((size_t)held.size * sizeof *host_of);
    if (host_of == NULL) {
        return ruct_fail_no_memory("the map of hosts");
    }
    const unsigned char *map = (const unsigned char *)world->payload;
    for (int rank = 0; rank < held.size; rank++, map += 2) {
        host_of[rank] = map[0] << 8 | map[1];
    }
    ruct_job = (ruct_job_info){.rank = held.rank,
                               .size = held.size,
                               .appnum = held.appnum,
                               .host_count = world->number,
                               .host_of = host_of};
    return RUCT_OK;
}

/* That a rank's own child runs alone surprises nobody, but a script's second program might. */
static void explain_running_alone(int holder)
{
    ruct_process ancestor = {.parent = getpid()};
    while (ancestor.parent != holder && ruct_process_read(ancestor.parent, &ancestor)) {
    }
    if (ancestor.parent != holder && held.size > 1) {
        ruct_log("rank %d on %s: process %d called MPI_Init first, so process %d runs as a job of "
                 "one rank; give each parallel program its own ructrun",
                 held.rank, ruct_host_name(), holder, getpid());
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

static ruct_status init(bool *joined)
{
    RUCT_TRY(read_ticket(&held));
    const char *host = ruct_host_name();
    ruct_frame frame = {RUCT_FRAME_REGISTER, held.rank, held.size, host, strlen(host)};
    RUCT_TRY(ruct_client_open(held.address, held.token, &frame, &client));
    ruct_status status = await_other_ranks(&frame);
    *joined = status == RUCT_OK && frame.kind != RUCT_FRAME_TAKEN;
    if (*joined) {
        status = enter_world(&frame);
    } else if (status == RUCT_OK) {
        explain_running_alone(frame.number);
    }
    if (status != RUCT_OK || !*joined) {
        ruct_client_close(&client);
        return status;
    }
    pthread_atfork(NULL, NULL, leave_in_forked_child);
    ruct_log_set_sink(log_to_tracker);
    return RUCT_OK;
}

static ruct_status put(const char *key, const void *value, size_t size)
{
    ruct_queue payload = {0};
    ruct_status status = ruct_queue_append(&payload, key, strlen(key) + 1);
    status = status == RUCT_OK ? ruct_queue_append(&payload, value, size) : status;
    if (status == RUCT_OK) {
        status = tell(RUCT_FRAME_PUT, 0, ruct_queue_front(&payload), payload.length);
    }
    ruct_queue_clear(&payload);
    return status;
}

static ruct_status get(int rank, const char *key, const void **value, size_t *size)
{
    ruct_frame frame;
    RUCT_TRY(tell(RUCT_FRAME_GET, rank, key, strlen(key) + 1));
    RUCT_TRY(await(RUCT_FRAME_VALUE, &frame));
    *value = frame.payload;
    *size = frame.length;
    return RUCT_OK;
}

static ruct_status fence_start(void)
{
    in_fence = true;
    return tell(RUCT_FRAME_FENCE, 0, NULL, 0);
}

static bool fence_ended(void)
{
    return !in_fence;
}

static ruct_status poll_tracker(void)
{
    ruct_frame frame;
    ruct_status status = receive(0, &frame);
    return status == RUCT_PENDING ? RUCT_OK : status == RUCT_OK ? unexpected(&frame) : status;
}

static int descriptor(void)
{
    return client.fd;
}

/* It waits for the answer, so that the launcher knows before it sees this process exit. */
static ruct_status finalize(void)
{
    ruct_frame frame;
    ruct_log_set_sink(NULL);
    ruct_status status = tell(RUCT_FRAME_FINISH, 0, NULL, 0);
    status = status == RUCT_OK ? await(RUCT_FRAME_DONE, &frame) : status;
    ruct_client_close(&client);
    free(host_of);
    host_of = NULL;
    return status;
}

/* On a connection of its own: another thread may be using the rank's, or there may be none. */
static bool abort_job(int code, const char *reason)
{
    ticket t = held;
    if (t.size == 0 && read_ticket(&t) != RUCT_OK) {
        return false;
    }
    ruct_client own;
    ruct_frame frame = {RUCT_FRAME_ABORT, t.rank, code, reason,
                        strnlen(reason, RUCT_FRAME_PAYLOAD_MAX)};
    bool heard =
        ruct_client_open(t.address, t.token, &frame, &own) == RUCT_OK &&
        ruct_client_receive(&own, ruct_clock_now() + LAST_WORD_PATIENCE, &frame) == RUCT_OK &&
        frame.kind == RUCT_FRAME_DONE;
    ruct_client_close(&own);
    return heard;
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
    .finalize = finalize,
    .report = abort_job,
};
