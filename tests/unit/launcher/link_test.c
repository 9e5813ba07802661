#include "launcher/remote/link.h"

#include "support/unit.h"

#include <sys/socket.h>

static ruct_link ours;
static ruct_link theirs;

static int set_up(UNUSED_STATE)
{
    int ends[2] = {-1, -1};
    int status = socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    ours = (ruct_link){.fd = ends[0]};
    theirs = (ruct_link){.fd = ends[1]};
    return status;
}

static int tear_down(UNUSED_STATE)
{
    ruct_link_close(&ours);
    ruct_link_close(&theirs);
    return 0;
}

static void heartbeat(ruct_link *link, int times, ruct_error last)
{
    for (int i = 1; i <= times; i++) {
        assert_int_equal(ruct_link_heartbeat(link), i < times ? RUCT_OK : last);
    }
}

static void expect_frame(int kind)
{
    ruct_frame frame;
    assert_int_equal(ruct_link_receive(&ours, &frame), RUCT_OK);
    assert_int_equal(frame.kind, kind);
}

static void only_unbroken_silence_counts_as_death(UNUSED_STATE)
{
    heartbeat(&ours, RUCT_LINK_MISSED_HEARTBEATS_MAX, RUCT_OK);
    heartbeat(&theirs, 1, RUCT_OK);
    expect_frame(RUCT_LINK_HEARTBEAT);
    heartbeat(&ours, RUCT_LINK_MISSED_HEARTBEATS_MAX + 1, RUCT_ERR_PEER_LOST);
}

static void an_end_that_has_announced_a_pause_may_be_silent_until_it_speaks(UNUSED_STATE)
{
    theirs.pausing = true;
    heartbeat(&theirs, 1, RUCT_OK);
    expect_frame(RUCT_LINK_PAUSE);
    heartbeat(&ours, 3 * RUCT_LINK_MISSED_HEARTBEATS_MAX, RUCT_OK);
    theirs.pausing = false;
    heartbeat(&theirs, 1, RUCT_OK);
    expect_frame(RUCT_LINK_HEARTBEAT);
    heartbeat(&ours, RUCT_LINK_MISSED_HEARTBEATS_MAX + 1, RUCT_ERR_PEER_LOST);
}

static void a_message_longer_than_a_frame_arrives_whole(UNUSED_STATE)
{
    static char text[3 * RUCT_FRAME_PAYLOAD_MAX + 1];
    for (size_t i = 0; i < sizeof text; i++) {
        text[i] = (char)(i % 251);
    }
    ruct_frame frame = {RUCT_LINK_LAUNCH_SPEC, 1, 2, text, sizeof text};
    ruct_link_send(&theirs, frame);
    while (ruct_link_receive(&ours, &frame) == RUCT_PENDING) {
        ruct_link_flush(&theirs);
    }
    assert_int_equal(frame.kind, RUCT_LINK_LAUNCH_SPEC);
    assert_int_equal(frame.length, sizeof text);
    assert_true(frame.payload != text);
    assert_memory_equal(frame.payload, text, sizeof text);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(only_unbroken_silence_counts_as_death),
        TEST(an_end_that_has_announced_a_pause_may_be_silent_until_it_speaks),
        TEST(a_message_longer_than_a_frame_arrives_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
