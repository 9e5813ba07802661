/* A tracker and its clients in one thread, on a clock that the tests move. */
#include "base/clock.h"
#include "base/socket.h"
#include "tracker/client.h"
#include "tracker/server.h"
#include "tracker/tracker.h"

#include "support/unit.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

enum {
    SIZE = 4
};

static ruct_tracker *tracker;
static ruct_client ranks[SIZE];
static ruct_client extra;
static char hook_log[1024];
static int64_t now;

#define HEAR(...) \
    snprintf(hook_log + strlen(hook_log), sizeof hook_log - strlen(hook_log), __VA_ARGS__)

static void on_logged(void *context, int rank, const char *lines, size_t length)
{
    (void)context;
    HEAR("%d logged %.*s;", rank, (int)length, lines);
}

static void on_aborted(void *context, int rank, int code, const char *reason)
{
    (void)context;
    HEAR("%d aborted %d %s;", rank, code, reason);
}

static void on_lost(void *context, int rank, const char *cause)
{
    (void)context;
    HEAR("%d lost %s;", rank, cause != NULL ? cause : "silently");
}

static const ruct_tracker_hooks hooks = {on_logged, on_aborted, on_lost, NULL};

static int set_up(UNUSED_STATE)
{
    hook_log[0] = '\0';
    extra.fd = -1;
    for (int rank = 0; rank < SIZE; rank++) {
        ranks[rank].fd = -1;
    }
    return ruct_tracker_open(SIZE, hooks, &tracker);
}

static int tear_down(UNUSED_STATE)
{
    ruct_client_close(&extra);
    for (int rank = 0; rank < SIZE; rank++) {
        ruct_client_close(&ranks[rank]);
    }
    ruct_tracker_close(tracker);
    return 0;
}

static void serve(void)
{
    struct pollfd polled = {.fd = ruct_tracker_descriptor(tracker), .events = POLLIN};
    do {
        assert_int_equal(ruct_tracker_serve(tracker, now), RUCT_OK);
    } while (poll(&polled, 1, 0) > 0);
}

static ruct_frame text_frame(int kind, int rank, int number, const char *text)
{
    return (ruct_frame){kind, rank, number, text, strlen(text)};
}

static void open_with(ruct_client *client, ruct_frame first)
{
    ruct_client_close(client);
    assert_int_equal(ruct_client_open(ruct_tracker_address(tracker), ruct_tracker_token(tracker),
                                      &first, client),
                     RUCT_OK);
    serve();
}

static void send_frame(ruct_client *client, ruct_frame frame)
{
    assert_int_equal(ruct_client_send(client, &frame), RUCT_OK);
    serve();
}

static ruct_frame expect(ruct_client *client, int kind)
{
    ruct_frame frame = {0};
    ruct_error error;
    for (int turn = 0; (error = ruct_client_receive(client, 0, &frame)) == RUCT_PENDING && turn < 9;
         turn++) {
        serve();
    }
    assert_int_equal(error, RUCT_OK);
    assert_int_equal(frame.kind, kind);
    return frame;
}

static void expect_error(ruct_client *client, ruct_error error)
{
    ruct_frame frame;
    assert_string_equal(ruct_error_name(ruct_client_receive(client, 0, &frame)),
                        ruct_error_name(error));
}

static void join(int rank, const char *host)
{
    open_with(&ranks[rank], text_frame(RUCT_FRAME_REGISTER, rank, SIZE, host));
}

static void start_job(void)
{
    for (int rank = 0; rank < SIZE; rank++) {
        join(rank, "host");
    }
    for (int rank = 0; rank < SIZE; rank++) {
        expect(&ranks[rank], RUCT_FRAME_WORLD);
    }
}

static void connect_and_send(ruct_client *client, const char *bytes, size_t length)
{
    ruct_client_close(client);
    assert_int_equal(ruct_socket_connect(ruct_tracker_address(tracker) + 1, &client->fd), RUCT_OK);
    assert_int_equal(write(client->fd, bytes, length), length);
    serve();
}

static void the_job_starts_with_its_last_rank_and_hosts_go_by_lowest_rank(UNUSED_STATE)
{
    join(3, "c");
    join(2, "b");
    join(1, "a");
    expect_error(&ranks[1], RUCT_PENDING);
    join(0, "b");
    ruct_frame world = expect(&ranks[1], RUCT_FRAME_WORLD);
    assert_int_equal(world.number, 3);
    assert_int_equal(world.length, 2 * SIZE);
    assert_memory_equal(world.payload, "\0\0\0\1\0\0\0\2", world.length);
}

static void a_get_gives_the_latest_put_and_a_missing_key_does_no_harm(UNUSED_STATE)
{
    start_job();
    send_frame(&ranks[1], (ruct_frame){RUCT_FRAME_PUT, 1, 0, "key\0old", 7});
    send_frame(&ranks[1], (ruct_frame){RUCT_FRAME_PUT, 1, 0, "other\0x", 7});
    send_frame(&ranks[1], (ruct_frame){RUCT_FRAME_PUT, 1, 0, "key\0n\0w!", 8});
    static const int non_owners[] = {2, SIZE, -1};
    for (size_t i = 0; i < RUCT_LENGTH(non_owners); i++) {
        send_frame(&ranks[0], (ruct_frame){RUCT_FRAME_GET, 0, non_owners[i], "key", 4});
        expect_error(&ranks[0], RUCT_ERR_NO_SUCH_KEY);
    }
    send_frame(&ranks[0], (ruct_frame){RUCT_FRAME_GET, 0, 1, "key", 4});
    ruct_frame value = expect(&ranks[0], RUCT_FRAME_VALUE);
    assert_int_equal(value.length, 4);
    assert_memory_equal(value.payload, "n\0w!", 4);
    send_frame(&ranks[0], (ruct_frame){RUCT_FRAME_GET, 0, 1, "other", 6});
    assert_int_equal(expect(&ranks[0], RUCT_FRAME_VALUE).length, 1);
}

static void a_value_that_a_lost_rank_never_put_is_blamed_on_its_death(UNUSED_STATE)
{
    start_job();
    ruct_client_close(&ranks[1]);
    serve();
    send_frame(&ranks[0], (ruct_frame){RUCT_FRAME_GET, 0, 1, "key", 4});
    expect_error(&ranks[0], RUCT_ERR_NO_SUCH_KEY);
    assert_contains(ruct_error_message(), "rank 1 has died");
}

static void a_rank_that_reads_late_holds_up_nobody_and_misses_nothing(UNUSED_STATE)
{
    static const char large[60000] = "key";
    start_job();
    send_frame(&ranks[1], (ruct_frame){RUCT_FRAME_PUT, 1, 0, large, sizeof large});
    for (int i = 0; i < 50; i++) {
        send_frame(&ranks[0], (ruct_frame){RUCT_FRAME_GET, 0, 1, "key", 4});
    }
    send_frame(&ranks[2], text_frame(RUCT_FRAME_LOG, 2, 0, "alive"));
    assert_string_equal(hook_log, "2 logged alive;");
    for (int i = 0; i < 50; i++) {
        assert_int_equal(expect(&ranks[0], RUCT_FRAME_VALUE).length, sizeof large - 4);
    }
}

static void each_fence_ends_with_its_last_rank(UNUSED_STATE)
{
    start_job();
    for (int round = 0; round < 3; round++) {
        for (int rank = 0; rank < SIZE; rank++) {
            expect_error(&ranks[0], RUCT_PENDING);
            send_frame(&ranks[rank], text_frame(RUCT_FRAME_FENCE, rank, 0, ""));
        }
        for (int rank = 0; rank < SIZE; rank++) {
            expect(&ranks[rank], RUCT_FRAME_FENCED);
        }
    }
}

static void a_fence_that_can_never_end_fails(UNUSED_STATE)
{
    start_job();
    send_frame(&ranks[0], text_frame(RUCT_FRAME_FENCE, 0, 0, ""));
    send_frame(&ranks[3], text_frame(RUCT_FRAME_FINISH, 3, 0, ""));
    expect_error(&ranks[0], RUCT_ERR_PEER_LOST);
    assert_contains(ruct_error_message(), "rank 3 has finished");
}

static void one_connection_can_carry_every_rank(UNUSED_STATE)
{
    join(0, "host");
    for (int rank = 1; rank < SIZE; rank++) {
        send_frame(&ranks[0], text_frame(RUCT_FRAME_REGISTER, rank, SIZE, "host"));
    }
    expect(&ranks[0], RUCT_FRAME_WORLD);
    expect_error(&ranks[0], RUCT_PENDING);
    send_frame(&ranks[0], text_frame(RUCT_FRAME_FINISH, 2, 0, ""));
    assert_int_equal(expect(&ranks[0], RUCT_FRAME_DONE).rank, 2);
    ruct_client_close(&ranks[0]);
    serve();
    assert_string_equal(hook_log, "3 lost silently;1 lost silently;0 lost silently;");
}

static void registering_twice_is_refused(UNUSED_STATE)
{
    join(0, "host");
    open_with(&extra, text_frame(RUCT_FRAME_REGISTER, 0, SIZE, "host"));
    expect_error(&extra, RUCT_ERR_ALREADY_REGISTERED);
    assert_int_equal(ruct_tracker_state(tracker, 0), RUCT_MEMBER_ACTIVE);
    send_frame(&ranks[0], text_frame(RUCT_FRAME_REGISTER, 0, SIZE, "host"));
    expect_error(&ranks[0], RUCT_ERR_ALREADY_REGISTERED);
    assert_contains(hook_log, "0 lost rank 0 registered twice");
}

static void a_latecomer_to_a_running_job_learns_who_has_the_rank(UNUSED_STATE)
{
    start_job();
    open_with(&extra, text_frame(RUCT_FRAME_REGISTER, 1, SIZE, "host"));
    assert_int_equal(expect(&extra, RUCT_FRAME_TAKEN).number, getpid());
    ruct_client_close(&extra);
    serve();
    assert_string_equal(hook_log, "");
}

static void each_bad_first_request_has_its_own_error(UNUSED_STATE)
{
    static const struct {
        int kind, rank, number;
        ruct_error fault;
    } cases[] = {
        {RUCT_FRAME_REGISTER, 0, SIZE + 1, RUCT_ERR_WORLD_SIZE},
        {RUCT_FRAME_REGISTER, SIZE, SIZE, RUCT_ERR_WORLD_SIZE},
        {RUCT_FRAME_ABORT, -1, 0, RUCT_ERR_WORLD_SIZE},
        {RUCT_FRAME_FINISH, 0, 0, RUCT_ERR_NOT_REGISTERED},
        {RUCT_FRAME_FINISH, 1, 0, RUCT_ERR_NOT_REGISTERED},
        {RUCT_FRAME_FENCE, 0, 0, RUCT_ERR_NOT_REGISTERED},
        {RUCT_FRAME_HELLO, 0, 0, RUCT_ERR_MALFORMED_FRAME},
        {RUCT_FRAME_WORLD, 0, 0, RUCT_ERR_MALFORMED_FRAME},
    };
    join(1, "host");
    for (size_t i = 0; i < RUCT_LENGTH(cases); i++) {
        open_with(&extra, text_frame(cases[i].kind, cases[i].rank, cases[i].number, ""));
        expect_error(&extra, cases[i].fault);
        expect_error(&extra, RUCT_ERR_TRACKER_UNREACHABLE);
    }
    assert_string_equal(hook_log, "");
    assert_int_equal(ruct_tracker_registered(tracker), 1);
}

static void a_rank_that_sends_nonsense_is_lost_with_the_cause(UNUSED_STATE)
{
    start_job();
    send_frame(&ranks[2], text_frame(RUCT_FRAME_PUT, 2, 0, "no end"));
    expect_error(&ranks[2], RUCT_ERR_MALFORMED_FRAME);
    assert_string_equal(hook_log, "2 lost malformed frame: its key has no end;");
    send_frame(&ranks[1], text_frame(RUCT_FRAME_FENCE, 1, 0, ""));
    send_frame(&ranks[1], text_frame(RUCT_FRAME_FENCE, 1, 0, ""));
    expect_error(&ranks[1], RUCT_ERR_MALFORMED_FRAME);
}

static void a_wrong_token_is_refused(UNUSED_STATE)
{
    static const char *const tokens[] = {"", "short", "0123456789abcdef0123456789abcdef"};
    ruct_frame first = text_frame(RUCT_FRAME_ABORT, 0, 1, "");
    for (size_t i = 0; i < RUCT_LENGTH(tokens); i++) {
        assert_int_equal(ruct_client_open(ruct_tracker_address(tracker), tokens[i], &first, &extra),
                         RUCT_OK);
        serve();
        expect_error(&extra, RUCT_ERR_TOKEN);
        ruct_client_close(&extra);
    }
    assert_string_equal(hook_log, "");
}

static void an_unauthenticated_peer_with_a_bad_header_is_dropped_at_once(UNUSED_STATE)
{
    static const struct {
        const char *header;
        ruct_error fault;
    } cases[] = {
        {"GET / HTTP/1.1\r\n", RUCT_ERR_MALFORMED_FRAME},
        {"RU\x09\x01rankpid.\0\0\0\0", RUCT_ERR_VERSION},
        {"RU\x01\x01rankpid.\x7f\0\0\0", RUCT_ERR_MALFORMED_FRAME},
        {"RU\x01\x01rankpid.\0\0\x10\0", RUCT_ERR_MALFORMED_FRAME},
        {"RU\x01\x02ranksize\0\0\0\0", RUCT_ERR_TOKEN},
    };
    for (size_t i = 0; i < RUCT_LENGTH(cases); i++) {
        connect_and_send(&extra, cases[i].header, RUCT_FRAME_HEADER);
        expect_error(&extra, cases[i].fault);
        expect_error(&extra, RUCT_ERR_TRACKER_UNREACHABLE);
    }
    start_job();
}

static void an_unauthenticated_peer_with_half_a_frame_or_none_times_out(UNUSED_STATE)
{
    start_job();
    for (size_t length = 0; length <= 4; length += 4) {
        connect_and_send(&extra, "RU\1\1", length);
        expect_error(&extra, RUCT_PENDING);
        now += RUCT_SERVER_AUTH_SECONDS * RUCT_SECOND;
        assert_int_equal(ruct_tracker_deadline(tracker), now);
        serve();
        expect_error(&extra, RUCT_ERR_TRACKER_UNREACHABLE);
        assert_int_equal(ruct_tracker_deadline(tracker), INT64_MAX);
    }
    assert_string_equal(hook_log, "");
}

static void unauthenticated_peers_are_capped_and_keep_no_rank_out(UNUSED_STATE)
{
    ruct_client peers[200];
    for (size_t i = 0; i < RUCT_LENGTH(peers); i++) {
        peers[i] = (ruct_client){.fd = -1};
        connect_and_send(&peers[i], "", 0);
    }
    start_job();
    int kept = 0;
    for (size_t i = 0; i < RUCT_LENGTH(peers); i++) {
        ruct_frame frame;
        kept += ruct_client_receive(&peers[i], 0, &frame) == RUCT_PENDING;
        ruct_client_close(&peers[i]);
    }
    assert_in_range(kept, 1, SIZE + RUCT_SERVER_SPARE_CONNECTIONS);
}

static void giving_up_names_the_late_ranks(UNUSED_STATE)
{
    join(1, "host");
    send_frame(&ranks[1], text_frame(RUCT_FRAME_GIVE_UP, 1, 0, ""));
    expect_error(&ranks[1], RUCT_ERR_START_TIMEOUT);
    assert_contains(ruct_error_message(), "ranks 0,2-3 did not call MPI_Init");
}

static void a_failure_reaches_present_and_future_ranks(UNUSED_STATE)
{
    join(0, "host");
    join(1, "host");
    ruct_client_close(&ranks[1]);
    serve();
    assert_string_equal(hook_log, "1 lost silently;");
    assert_int_equal(ruct_tracker_state(tracker, 1), RUCT_MEMBER_LOST);
    ruct_tracker_announce_failure(tracker, "first");
    ruct_tracker_announce_failure(tracker, "second");
    join(2, "host");
    for (int rank = 0; rank <= 2; rank += 2) {
        expect_error(&ranks[rank], RUCT_ERR_PEER_LOST);
        assert_string_equal(ruct_error_message(), "first");
    }
}

static void an_abort_needs_no_registration(UNUSED_STATE)
{
    open_with(&extra, text_frame(RUCT_FRAME_ABORT, 3, -5, "why"));
    expect(&extra, RUCT_FRAME_DONE);
    assert_string_equal(hook_log, "3 aborted -5 why;");
}

static void a_tracker_that_has_ended_is_unreachable(UNUSED_STATE)
{
    char address[64];
    snprintf(address, sizeof address, "%s", ruct_tracker_address(tracker));
    join(0, "host");
    ruct_tracker_close(tracker);
    assert_int_equal(ruct_tracker_open(SIZE, hooks, &tracker), RUCT_OK);

    ruct_frame frame = text_frame(RUCT_FRAME_FENCE, 0, 0, "");
    expect_error(&ranks[0], RUCT_ERR_TRACKER_UNREACHABLE);
    assert_int_equal(ruct_client_send(&ranks[0], &frame), RUCT_ERR_TRACKER_UNREACHABLE);
    assert_int_equal(ruct_client_open(address, "", &frame, &extra), RUCT_ERR_TRACKER_UNREACHABLE);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_job_starts_with_its_last_rank_and_hosts_go_by_lowest_rank),
        TEST(a_get_gives_the_latest_put_and_a_missing_key_does_no_harm),
        TEST(a_value_that_a_lost_rank_never_put_is_blamed_on_its_death),
        TEST(a_rank_that_reads_late_holds_up_nobody_and_misses_nothing),
        TEST(each_fence_ends_with_its_last_rank),
        TEST(a_fence_that_can_never_end_fails),
        TEST(one_connection_can_carry_every_rank),
        TEST(registering_twice_is_refused),
        TEST(a_latecomer_to_a_running_job_learns_who_has_the_rank),
        TEST(each_bad_first_request_has_its_own_error),
        TEST(a_rank_that_sends_nonsense_is_lost_with_the_cause),
        TEST(a_wrong_token_is_refused),
        TEST(an_unauthenticated_peer_with_a_bad_header_is_dropped_at_once),
        TEST(an_unauthenticated_peer_with_half_a_frame_or_none_times_out),
        TEST(unauthenticated_peers_are_capped_and_keep_no_rank_out),
        TEST(giving_up_names_the_late_ranks),
        TEST(a_failure_reaches_present_and_future_ranks),
        TEST(an_abort_needs_no_registration),
        TEST(a_tracker_that_has_ended_is_unreachable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
