/* What a process that has the token sends to a tracker of two ranks.
 *
 * The first byte says whether the job has started, with both ranks on this connection, and whether
 * it outlives deaths. */
#include "tracker/client.h"
#include "tracker/tracker.h"

#include "support/fuzz.h"

#include <poll.h>
#include <sys/socket.h>

static void on_logged(void *context, int rank, const char *lines, size_t length)
{
    (void)context;
    REQUIRE(rank == 0 || rank == 1);
    free(fuzz_text((const uint8_t *)lines, length));
}

static void on_lost(void *context, int rank, const char *cause)
{
    on_logged(context, rank, cause != NULL ? cause : "", cause != NULL ? strlen(cause) : 0);
}

static void on_aborted(void *context, int rank, int code, const char *reason)
{
    (void)code;
    on_lost(context, rank, reason);
}

enum {
    HAS_STARTED = 1,
    OUTLIVES_DEATHS = 2,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0) {
        return 0;
    }
    ruct_tracker *tracker;
    ruct_client client;
    ruct_frame frame;
    REQUIRE(ruct_tracker_open(2, (ruct_tracker_hooks){on_logged, on_aborted, on_lost, NULL},
                              &tracker) == RUCT_OK);
    REQUIRE(ruct_client_open(ruct_tracker_address(tracker), ruct_tracker_token(tracker), NULL,
                             &client) == RUCT_OK);
    if (data[0] & OUTLIVES_DEATHS) {
        ruct_tracker_enable_recovery(tracker);
    }
    for (int rank = 0; (data[0] & HAS_STARTED) && rank < 2; rank++) {
        frame = (ruct_frame){RUCT_FRAME_REGISTER, rank, 2, "host", 4};
        REQUIRE(ruct_client_send(&client, &frame) == RUCT_OK);
    }
    send(client.fd, data + 1, size - 1, MSG_DONTWAIT);
    shutdown(client.fd, SHUT_WR);
    struct pollfd polled = {.fd = ruct_tracker_descriptor(tracker), .events = POLLIN};
    while (poll(&polled, 1, 0) > 0) {
        REQUIRE(ruct_tracker_serve(tracker, 0) == RUCT_OK);
    }
    while (ruct_client_receive(&client, 0, &frame) == RUCT_OK) {
    }
    ruct_client_close(&client);
    ruct_tracker_close(tracker);
    return 0;
}
