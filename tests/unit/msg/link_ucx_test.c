#include "msg/link_ucx.h"

#include "support/mock_ucx.h"
#include "support/random.h"
#include "support/unit.h"

enum {
    FRAGMENT = 4,
    EAGER = 3 * FRAGMENT,
    BULK = 64,
};

static int start(UNUSED_STATE)
{
    mock_ucx_start(EAGER, FRAGMENT, BULK);
    return 0;
}

static int stop(UNUSED_STATE)
{
    mock_ucx_cut();
    ruct_msg_stop();
    return 0;
}

/* Message n is two packets, each of which holds its own sequence number. */
static ruct_error deliver_half(uint32_t sequence)
{
    return mock_ucx_deliver_as(sequence, 1, sequence % 2 ? RUCT_PACKET_MORE : RUCT_PACKET_EAGER,
                               (ruct_packet){.size = 2 * sizeof sequence}, &sequence,
                               sizeof sequence);
}

static void packets_that_come_in_any_order_are_matched_in_the_order_sent(UNUSED_STATE)
{
    enum {
        MESSAGES = 600
    };
    static ruct_transfer receives[MESSAGES];
    static uint32_t got[2 * MESSAGES], order[2 * MESSAGES];
    random_source source = {1};
    for (uint32_t i = 0; i < 2 * MESSAGES; i++) {
        size_t other = random_below(&source, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    /* Half of the messages are unexpected. */
    for (size_t i = 0; i < MESSAGES; i++) {
        for (size_t k = 0; i == MESSAGES / 2 && k < RUCT_LENGTH(order); k++) {
            assert_int_equal(deliver_half(order[k]), RUCT_OK);
        }
        ruct_data data = ruct_data_of_bytes(&got[2 * i], 2 * sizeof *got);
        ruct_msg_receive(0, RUCT_MATCH_ANY, &data, &receives[i]);
    }
    for (size_t i = 0; i < RUCT_LENGTH(got); i++) {
        assert_int_equal(receives[i / 2].error, RUCT_OK);
        assert_int_equal(got[i], i);
    }
}

static void a_gap_holds_up_its_own_sender_only(UNUSED_STATE)
{
    ruct_envelope envelope;
    assert_int_equal(deliver_half(2), RUCT_OK);
    assert_int_equal(deliver_half(3), RUCT_OK);
    assert_null(ruct_msg_probe(0, RUCT_MATCH_ANY, false, &envelope));
    assert_int_equal(mock_ucx_deliver(2, RUCT_PACKET_EAGER, (ruct_packet){.tag = 7}, NULL, 0),
                     RUCT_OK);
    assert_non_null(ruct_msg_probe(0, RUCT_MATCH_ANY, false, &envelope));
    assert_int_equal(envelope.tag, 7);
}

static void a_packet_that_comes_twice_is_refused(UNUSED_STATE)
{
    for (uint32_t sequence = 0; sequence < 4; sequence += 2) {
        assert_int_equal(deliver_half(sequence), RUCT_OK);
        assert_int_equal(deliver_half(sequence), RUCT_ERR_TRANSPORT);
        assert_contains(ruct_error_message(), "rank 1 has sent a malformed packet");
    }
}

static void a_packet_from_no_peer_or_with_a_wrong_header_is_refused(UNUSED_STATE)
{
    ruct_wire_header header = {.source = 1, .kind = RUCT_PACKET_EAGER};
    assert_int_equal(ruct_link_ucx_receive(&header, sizeof header - 1, NULL, 0),
                     RUCT_ERR_TRANSPORT);
    for (header.source = 0; header.source <= MOCK_RANKS; header.source += MOCK_RANKS) {
        assert_int_equal(ruct_link_ucx_receive(&header, sizeof header, NULL, 0),
                         RUCT_ERR_TRANSPORT);
    }
}

static void start_send(int peer, size_t size, bool synchronous, ruct_transfer *send)
{
    static char bytes[BULK];
    ruct_data data = ruct_data_of_bytes(bytes, size);
    ruct_msg_send((ruct_destination){.peer = peer}, &data, synchronous, send);
}

/* Answers as a receiver that has had every packet would. */
static void clear_if_asked(const ruct_transfer *send, size_t size)
{
    if (send->error == RUCT_PENDING && send->send.handle != 0) {
        ruct_packet clear = {
            .tag = 1, .size = size > EAGER ? size : 0, .handle = send->send.handle};
        ruct_packet_kind kind = size >= BULK ? RUCT_PACKET_CLEAR_BULK : RUCT_PACKET_CLEAR;
        assert_int_equal(mock_ucx_deliver(1, kind, clear, NULL, 0), RUCT_OK);
    }
}

/* UCX fails the operation with this number, when it starts or later. False if there are fewer. */
static bool send_with_a_loss(size_t size, bool synchronous, size_t lost, bool at_once)
{
    ruct_transfer send;
    mock_ucx.result = RUCT_PENDING;
    mock_ucx.refused = at_once ? lost : SIZE_MAX;
    start_send(1, size, synchronous, &send);
    for (size_t ended = 0; mock_ucx.held_count > 0; ended++) {
        assert_int_equal(send.error, RUCT_PENDING); /* UCX may still read its buffer. */
        mock_ucx_end(0, !at_once && ended == lost ? RUCT_ERR_TRANSPORT : RUCT_OK);
        if (mock_ucx.held_count == 0) {
            clear_if_asked(&send, size);
        }
        mock_ucx_poll();
    }
    mock_ucx_poll();
    bool was_lost = lost < mock_ucx.begun;
    assert_int_equal(send.error, was_lost ? RUCT_ERR_TRANSPORT : RUCT_OK);
    if (was_lost) {
        assert_contains(send.cause, "the cable is cut");
    }
    return was_lost;
}

static void a_send_fails_whichever_of_its_packets_ucx_drops(UNUSED_STATE)
{
    static const size_t sizes[] = {0, FRAGMENT, EAGER, EAGER + 1, BULK};
    for (size_t i = 0; i < 4 * RUCT_LENGTH(sizes); i++) {
        size_t lost = 0;
        for (bool more = true; more; lost += more) {
            more = send_with_a_loss(sizes[i / 4], i & 1, lost, i & 2);
            stop(NULL);
            start(NULL);
        }
        assert_true(lost > 0);
    }
}

/* The receiver would keep their packets for ever, waiting for the one before. */
static void so_do_the_sends_behind_it_but_none_to_another_rank(UNUSED_STATE)
{
    ruct_transfer dropped, in_flight, later, elsewhere;
    mock_ucx.result = RUCT_PENDING;
    start_send(1, FRAGMENT, false, &dropped);
    start_send(1, FRAGMENT, false, &in_flight);
    mock_ucx_end(0, RUCT_ERR_TRANSPORT);
    mock_ucx_end(0, RUCT_OK);
    mock_ucx.result = RUCT_OK;
    start_send(1, FRAGMENT, false, &later);
    start_send(2, FRAGMENT, false, &elsewhere);
    mock_ucx_poll();
    assert_int_equal(dropped.error, RUCT_ERR_TRANSPORT);
    assert_int_equal(in_flight.error, RUCT_ERR_TRANSPORT);
    assert_int_equal(later.error, RUCT_ERR_TRANSPORT);
    assert_int_equal(elsewhere.error, RUCT_OK);
}

static void a_receive_fails_if_ucx_drops_its_clear_to_send(UNUSED_STATE)
{
    static char bytes[BULK];
    ruct_data data = ruct_data_of_bytes(bytes, sizeof bytes);
    ruct_packet request = {.size = sizeof bytes, .handle = 1};
    mock_ucx.result = RUCT_PENDING;
    for (int peer = 1; peer <= 2; peer++) {
        ruct_transfer receive;
        ruct_packet_kind kind = peer == 1 ? RUCT_PACKET_REQUEST : RUCT_PACKET_REQUEST_BULK;
        ruct_msg_receive(0, RUCT_MATCH_EXACT, &data, &receive);
        assert_int_equal(mock_ucx_deliver(peer, kind, request, NULL, 0), RUCT_OK);
        mock_ucx_poll();
        assert_int_equal(receive.error, RUCT_PENDING);
        mock_ucx_end(mock_ucx.held_count - 1, RUCT_ERR_TRANSPORT);
        mock_ucx_poll();
        assert_int_equal(receive.error, RUCT_ERR_TRANSPORT);
        assert_int_equal(mock_ucx.held_count, 0);
    }
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, start, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(packets_that_come_in_any_order_are_matched_in_the_order_sent),
        TEST(a_gap_holds_up_its_own_sender_only),
        TEST(a_packet_that_comes_twice_is_refused),
        TEST(a_packet_from_no_peer_or_with_a_wrong_header_is_refused),
        TEST(a_send_fails_whichever_of_its_packets_ucx_drops),
        TEST(so_do_the_sends_behind_it_but_none_to_another_rank),
        TEST(a_receive_fails_if_ucx_drops_its_clear_to_send),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
