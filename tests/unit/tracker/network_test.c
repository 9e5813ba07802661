/* The tracker on TCP, over loopback. A thread serves it, since connecting waits for a greeting. */
#include "base/clock.h"
#include "tracker/client.h"
#include "tracker/tracker.h"

#include "support/unit.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static ruct_tracker *tracker;
static pthread_t server;
static atomic_bool done;

static void on_lost(void *context, int rank, const char *cause)
{
    (void)context, (void)rank, (void)cause;
}

static void *serve(void *unused)
{
    struct pollfd polled = {.fd = ruct_tracker_descriptor(tracker), .events = POLLIN};
    while (!done && ruct_tracker_serve(tracker, ruct_clock_now()) == RUCT_OK) {
        poll(&polled, 1, 5);
    }
    return unused;
}

static int set_up(UNUSED_STATE)
{
    setenv(RUCT_ENV_IFACE, "lo", 1);
    done = false;
    return ruct_tracker_open(1, (ruct_tracker_hooks){.lost = on_lost}, &tracker) != RUCT_OK ||
           ruct_tracker_listen(tracker, 0, NULL) != RUCT_OK ||
           pthread_create(&server, NULL, serve, NULL) != 0;
}

static int tear_down(UNUSED_STATE)
{
    done = true;
    pthread_join(server, NULL);
    ruct_tracker_close(tracker);
    return 0;
}

static void a_rank_passes_over_addresses_that_are_not_its_tracker(UNUSED_STATE)
{
    int silent;
    char decoy[RUCT_ADDRESS_MAX];
    char list[3 * RUCT_ADDRESS_MAX];
    assert_int_equal(ruct_network_listen(0, &silent, decoy), RUCT_OK);
    snprintf(list, sizeof list, "nonsense,%s,%s", decoy, ruct_tracker_network_address(tracker));

    ruct_client client;
    ruct_frame frame = {RUCT_FRAME_REGISTER, 0, 1, "a", 1};
    assert_int_equal(ruct_client_open(list, ruct_tracker_token(tracker), &frame, &client), RUCT_OK);
    assert_int_equal(ruct_client_receive(&client, INT64_MAX, &frame), RUCT_OK);
    assert_int_equal(frame.kind, RUCT_FRAME_WORLD);
    ruct_client_close(&client);

    int accepted = accept(silent, NULL, NULL);
    assert_int_equal(read(accepted, list, sizeof list), 0); /* Nothing was sent to it. */
    close(accepted);
    close(silent);
}

static void every_address_that_is_offered_works(UNUSED_STATE)
{
    char list[RUCT_ADDRESS_MAX];
    snprintf(list, sizeof list, "%s", ruct_tracker_network_address(tracker));
    for (char *rest = list; rest != NULL;) {
        int fd;
        assert_int_equal(ruct_network_connect(strsep(&rest, ","), ruct_tracker_token(tracker), &fd),
                         RUCT_OK);
        close(fd);
    }
}

static void the_tracker_of_another_job_is_named_as_such(UNUSED_STATE)
{
    int fd;
    assert_int_equal(ruct_network_connect(ruct_tracker_network_address(tracker), "other", &fd),
                     RUCT_ERR_TOKEN);
    assert_contains(ruct_error_message(), "a job with another token");
}

static void an_interface_that_does_not_exist_is_named(UNUSED_STATE)
{
    int fd;
    char address[RUCT_ADDRESS_MAX];
    setenv(RUCT_ENV_IFACE, "none0\r", 1);
    assert_int_equal(ruct_network_listen(0, &fd, address), RUCT_ERR_SETTING);
    assert_contains(ruct_error_message(), "RUCT_IFACE is \"none0\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rank_passes_over_addresses_that_are_not_its_tracker),
        cmocka_unit_test(every_address_that_is_offered_works),
        cmocka_unit_test(the_tracker_of_another_job_is_named_as_such),
        cmocka_unit_test(an_interface_that_does_not_exist_is_named),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
