/* The test plays rank 1, which keeps to the credit that it has been given. */
#include "msg/flow.h"

#include "support/mock_ucx.h"
#include "support/unit.h"

#define SIZE (16 * RUCT_KIB)

static char bytes[SIZE];
static const ruct_data data = {.base = bytes, .bytes = SIZE};
static ruct_peer *peer;
static int64_t credit; /* Less what the mock has counted. */

static int start(UNUSED_STATE)
{
    mock_ucx_start(SIZE, SIZE, SIZE_MAX);
    assert_int_equal(ruct_peer_get(1, &peer), RUCT_OK);
    credit = (int64_t)peer->window;
    return 0;
}

static int stop(UNUSED_STATE)
{
    mock_ucx_cut();
    ruct_msg_stop();
    return 0;
}

static bool has_credit(void)
{
    mock_ucx_poll();
    return credit + (int64_t)mock_ucx.credit_given > 0;
}

/* Gives the number of messages. */
static size_t flood(void)
{
    size_t count = 0;
    for (; has_credit(); count++) {
        assert_true(count * SIZE < 16 * RUCT_MIB);
        credit -= (int64_t)ruct_flow_cost(SIZE);
        assert_int_equal(
            mock_ucx_deliver(1, RUCT_PACKET_EAGER, (ruct_packet){.size = SIZE}, bytes, SIZE),
            RUCT_OK);
    }
    return count;
}

static void drain(size_t count)
{
    for (ruct_transfer receive; count > 0; count--) {
        ruct_msg_receive(0, RUCT_MATCH_EXACT, &data, &receive);
        assert_int_equal(receive.error, RUCT_OK);
    }
}

static void hold_back(ruct_tag tag)
{
    ruct_packet request = {.tag = tag, .size = SIZE, .handle = 9};
    assert_int_equal(mock_ucx_deliver(1, RUCT_PACKET_REQUEST_HELD, request, NULL, 0), RUCT_OK);
    mock_ucx_poll();
    assert_int_equal(mock_ucx.sent[RUCT_PACKET_CLEAR], 0);
}

static void idle(void)
{
    ruct_progress_idle_ticks++;
    mock_ucx_poll();
}

static void credit_stops_beyond_the_budget_and_returns_as_messages_are_received(UNUSED_STATE)
{
    for (int round = 0; round < 3; round++) {
        size_t count = flood();
        assert_in_range(count * SIZE, 2 * RUCT_MIB, 8 * RUCT_MIB);
        drain(count);
        assert_true(has_credit());
    }
}

static void a_receive_pulls_its_payload_whatever_the_budget(UNUSED_STATE)
{
    ruct_transfer receive;
    flood();
    hold_back(1);
    ruct_msg_receive(1, RUCT_MATCH_EXACT, &data, &receive);
    assert_int_equal(mock_ucx.latest[RUCT_PACKET_CLEAR].size, SIZE);
    assert_int_equal(mock_ucx_deliver(1, RUCT_PACKET_DATA, (ruct_packet){0}, bytes, SIZE), RUCT_OK);
    assert_int_equal(receive.error, RUCT_OK);
}

static void an_idle_receiver_raises_its_budget_for_a_held_sender_and_lowers_it_again(UNUSED_STATE)
{
    size_t count = flood();
    hold_back(1);
    idle();
    assert_int_equal(mock_ucx.sent[RUCT_PACKET_CLEAR], 1);
    drain(count);
    assert_true(ruct_flow_has_room(3 * RUCT_MIB));
    assert_false(ruct_flow_has_room(5 * RUCT_MIB));
}

static void messages_that_come_and_go_do_not_keep_a_sender_held(UNUSED_STATE)
{
    ruct_transfer receive;
    flood();
    hold_back(1);
    ruct_progress_idle_ticks++;
    assert_int_equal(mock_ucx_deliver(1, RUCT_PACKET_EAGER, (ruct_packet){.tag = 2}, NULL, 0),
                     RUCT_OK);
    ruct_msg_receive(2, RUCT_MATCH_EXACT, &data, &receive);
    assert_int_equal(receive.error, RUCT_OK);
    mock_ucx_poll();
    assert_int_equal(mock_ucx.sent[RUCT_PACKET_CLEAR], 1);
}

static void a_held_collective_raises_no_budget(UNUSED_STATE)
{
    flood();
    hold_back(RUCT_TAG_COLLECTIVE);
    idle();
    assert_int_equal(mock_ucx.sent[RUCT_PACKET_CLEAR], 0);
}

static void a_sender_without_credit_sends_envelopes_alone_until_it_gets_more(UNUSED_STATE)
{
    ruct_transfer held, next;
    do {
        assert_true(mock_ucx.sent[RUCT_PACKET_EAGER] * SIZE <= peer->window + SIZE);
        ruct_msg_send((ruct_destination){.peer = 1}, &data, false, &held);
        mock_ucx_poll();
    } while (held.error == RUCT_OK);
    assert_int_equal(mock_ucx.sent[RUCT_PACKET_REQUEST_HELD], 1);
    assert_int_equal(
        mock_ucx_deliver(1, RUCT_PACKET_CREDIT, (ruct_packet){.size = 2 * SIZE}, NULL, 0), RUCT_OK);
    ruct_msg_send((ruct_destination){.peer = 1}, &data, false, &next);
    assert_int_equal(next.error, RUCT_OK);
    assert_int_equal(held.error, RUCT_PENDING);
    mock_ucx_cut();
}

static void credit_beyond_a_window_is_refused(UNUSED_STATE)
{
    assert_int_equal(ruct_flow_take_credit(peer, 64 * RUCT_MIB), RUCT_ERR_TRANSPORT);
    assert_int_equal(ruct_flow_take_credit(peer, UINT64_MAX), RUCT_ERR_TRANSPORT);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, start, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(credit_stops_beyond_the_budget_and_returns_as_messages_are_received),
        TEST(a_receive_pulls_its_payload_whatever_the_budget),
        TEST(an_idle_receiver_raises_its_budget_for_a_held_sender_and_lowers_it_again),
        TEST(messages_that_come_and_go_do_not_keep_a_sender_held),
        TEST(a_held_collective_raises_no_budget),
        TEST(a_sender_without_credit_sends_envelopes_alone_until_it_gets_more),
        TEST(credit_beyond_a_window_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
