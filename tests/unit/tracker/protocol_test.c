#include "tracker/protocol.h"

#include "support/unit.h"

static const char golden[] = "RU\x01\x04"
                             "\x00\x00\x01\x02"
                             "\xff\xff\xff\xfe"
                             "\x00\x00\x00\x03"
                             "k\0v";
#define GOLDEN_LENGTH (sizeof golden - 1)

static ruct_error decode_altered(size_t place, char byte)
{
    ruct_byte_queue in = {0};
    ruct_frame frame;
    assert_int_equal(ruct_byte_queue_append(&in, golden, RUCT_FRAME_HEADER), RUCT_OK);
    ruct_byte_queue_front(&in)[place] = byte;
    ruct_error error = ruct_frame_decode(&in, RUCT_FRAME_PAYLOAD_MAX, &frame);
    ruct_byte_queue_clear(&in);
    return error;
}

static void a_frame_has_the_documented_bytes(UNUSED_STATE)
{
    ruct_byte_queue out = {0};
    assert_int_equal(ruct_frame_encode(&(ruct_frame){RUCT_FRAME_PUT, 258, -2, "k\0v", 3}, &out),
                     RUCT_OK);
    assert_int_equal(out.length, GOLDEN_LENGTH);
    assert_memory_equal(ruct_byte_queue_front(&out), golden, GOLDEN_LENGTH);
    ruct_byte_queue_clear(&out);
}

static void a_frame_that_comes_byte_by_byte_is_decoded_at_its_last(UNUSED_STATE)
{
    ruct_byte_queue in = {0};
    ruct_frame frame;
    for (size_t i = 0; i < GOLDEN_LENGTH; i++) {
        assert_int_equal(ruct_frame_decode(&in, 3, &frame), RUCT_PENDING);
        assert_int_equal(ruct_frame_missing(&in),
                         (i < RUCT_FRAME_HEADER ? RUCT_FRAME_HEADER : GOLDEN_LENGTH) - i);
        assert_int_equal(ruct_byte_queue_append(&in, &golden[i], 1), RUCT_OK);
    }
    assert_int_equal(ruct_frame_decode(&in, 3, &frame), RUCT_OK);
    assert_int_equal(frame.kind, RUCT_FRAME_PUT);
    assert_int_equal(frame.rank, 258);
    assert_int_equal(frame.number, -2);
    assert_int_equal(frame.length, 3);
    assert_memory_equal(frame.payload, "k\0v", 3);
    assert_int_equal(in.length, 0);
    ruct_byte_queue_clear(&in);
}

static void a_bad_header_is_refused_before_any_payload(UNUSED_STATE)
{
    assert_int_equal(decode_altered(0, 'G'), RUCT_ERR_MALFORMED_FRAME);
    assert_int_equal(decode_altered(2, 2), RUCT_ERR_VERSION);
    assert_int_equal(decode_altered(12, '\xff'), RUCT_ERR_MALFORMED_FRAME);
}

static void each_fault_keeps_its_name_and_cause_on_the_wire(UNUSED_STATE)
{
    static const ruct_error in_wire_order[] = {
        RUCT_ERR_OTHER,           RUCT_ERR_ALREADY_REGISTERED,
        RUCT_ERR_WORLD_SIZE,      RUCT_ERR_NOT_REGISTERED,
        RUCT_ERR_VERSION,         RUCT_ERR_TOKEN,
        RUCT_ERR_MALFORMED_FRAME, RUCT_ERR_NO_SUCH_KEY,
        RUCT_ERR_PEER_LOST,       RUCT_ERR_START_TIMEOUT};
    for (size_t i = 0; i < RUCT_LENGTH(in_wire_order); i++) {
        ruct_frame frame = ruct_frame_from_fault(ruct_fail(in_wire_order[i], "100%% broken"));
        assert_int_equal(frame.number, i);
        assert_int_equal(ruct_frame_to_fault(&frame), in_wire_order[i]);
        assert_string_equal(ruct_error_message(), "100% broken");
    }
    assert_int_equal(ruct_frame_to_fault(&(ruct_frame){.number = -1, .payload = ""}),
                     RUCT_ERR_OTHER);
}

static void an_error_code_never_becomes_success(UNUSED_STATE)
{
    static const int cases[][2] = {{0, 0}, {7, 7}, {-1, 255}, {256, 1}, {300, 44}, {INT32_MIN, 1}};
    for (size_t i = 0; i < RUCT_LENGTH(cases); i++) {
        assert_int_equal(ruct_abort_exit_status(cases[i][0]), cases[i][1]);
    }
}

static void a_queue_keeps_its_order_and_reuses_its_memory(UNUSED_STATE)
{
    ruct_byte_queue queue = {0};
    for (int i = 0; i < 10000; i++) {
        assert_int_equal(ruct_byte_queue_append(&queue, &i, sizeof i), RUCT_OK);
        int oldest = i - 10;
        if (oldest >= 0) {
            assert_memory_equal(ruct_byte_queue_front(&queue), &oldest, sizeof oldest);
            ruct_byte_queue_drop(&queue, sizeof oldest);
        }
    }
    assert_in_range(queue.capacity, 1, 128);
    ruct_byte_queue_clear(&queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_has_the_documented_bytes),
        cmocka_unit_test(a_frame_that_comes_byte_by_byte_is_decoded_at_its_last),
        cmocka_unit_test(a_bad_header_is_refused_before_any_payload),
        cmocka_unit_test(each_fault_keeps_its_name_and_cause_on_the_wire),
        cmocka_unit_test(an_error_code_never_becomes_success),
        cmocka_unit_test(a_queue_keeps_its_order_and_reuses_its_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
