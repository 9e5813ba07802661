#include "shm/shuttle.h"

#include "support/unit.h"

typedef struct {
    ruct_ring ring;
    ruct_ring_writer writer;
    ruct_ring_reader reader;
    ruct_pool_loans loans;
} borrower;

static borrower peers[3];

static void start_at(uint32_t position)
{
    ruct_pool_reset();
    memset(peers, 0, sizeof peers);
    for (borrower *b = peers; b < peers + RUCT_LENGTH(peers); b++) {
        b->ring.tail = position;
        b->writer = (ruct_ring_writer){.ring = &b->ring, .head = position, .tail = position};
        b->reader = (ruct_ring_reader){.ring = &b->ring, .tail = position};
        b->loans.writer = &b->writer;
    }
}

static unsigned lend(borrower *b, unsigned limit)
{
    assert_true(ruct_ring_has_room(&b->writer, 1, RUCT_RING_LAP));
    unsigned buffer = ruct_pool_take(&b->loans, limit);
    if (buffer != RUCT_RING_NO_BUFFER) {
        ruct_ring_publish(&b->writer, (ruct_ring_header){.buffer = buffer});
        ruct_pool_lend(&b->loans, buffer);
    }
    return buffer;
}

static unsigned consume(borrower *b)
{
    ruct_ring_header header = {0};
    assert_non_null(ruct_ring_peek(&b->reader, &header));
    ruct_ring_consume(&b->reader, header);
    return header.buffer;
}

static void no_buffer_is_lent_twice_and_any_peers_return_serves_another(UNUSED_STATE)
{
    bool lent[RUCT_POOL_BUFFERS] = {false};
    start_at(0);
    for (unsigned i = 0; i < RUCT_POOL_BUFFERS; i++) {
        unsigned buffer = lend(&peers[i % 2], RUCT_POOL_BUFFERS);
        assert_true(buffer < RUCT_POOL_BUFFERS && !lent[buffer]);
        lent[buffer] = true;
    }
    assert_int_equal(lend(&peers[2], RUCT_POOL_BUFFERS), RUCT_RING_NO_BUFFER);
    unsigned returned = consume(&peers[1]);
    assert_int_equal(lend(&peers[2], RUCT_POOL_BUFFERS), returned);
    assert_int_equal(lend(&peers[2], RUCT_POOL_BUFFERS), RUCT_RING_NO_BUFFER);
}

static void a_ring_at_its_limit_waits_alone_also_when_positions_overflow(UNUSED_STATE)
{
    start_at(-RUCT_RING_LAP);
    for (int i = 0; i < 3; i++) {
        lend(&peers[0], 3);
    }
    for (unsigned i = 0; i < 3 * RUCT_RING_LAP; i++) {
        assert_int_equal(lend(&peers[0], 3), RUCT_RING_NO_BUFFER);
        assert_int_not_equal(lend(&peers[1], 3), RUCT_RING_NO_BUFFER);
        consume(&peers[1]);
        consume(&peers[0]);
        assert_int_not_equal(lend(&peers[0], 3), RUCT_RING_NO_BUFFER);
    }
}

static void a_loan_comes_back_however_far_its_ring_has_gone_since(UNUSED_STATE)
{
    for (uint32_t eighth = 1; eighth < 8; eighth++) {
        start_at(0);
        lend(&peers[0], 1);
        peers[0].ring.tail = peers[0].writer.head = peers[0].writer.tail = eighth << 29;
        assert_int_not_equal(lend(&peers[0], 1), RUCT_RING_NO_BUFFER);
    }
}

static const ruct_ring_header long_record = {.buffer = RUCT_RING_NO_BUFFER, .length = RUCT_KIB};

static void a_shuttle_is_the_same_memory_to_both_ranks_on_each_trip(UNUSED_STATE)
{
    static ruct_pool pools[2];
    ruct_shuttles shuttles[2] = {{0}};
    start_at(0);
    for (int i = 0; i < RUCT_SHUTTLE_READS_PER_ISSUE; i++) {
        assert_int_equal(ruct_shuttle_take(&shuttles[0]), RUCT_RING_NO_BUFFER);
        ruct_shuttle_keep(&shuttles[0], long_record);
    }
    for (int trip = 0, from = 0; trip < 4; trip++, from = !from) {
        unsigned buffer = ruct_shuttle_take(&shuttles[from]);
        assert_ptr_equal(ruct_buffer_at(&pools[from], &pools[!from], buffer),
                         pools[0].buffers[RUCT_POOL_BUFFERS]);
        assert_int_equal(ruct_shuttle_take(&shuttles[from]), RUCT_RING_NO_BUFFER);
        ruct_shuttle_keep(&shuttles[!from], (ruct_ring_header){.buffer = buffer});
    }
}

static void shuttles_run_out_for_a_peer_and_for_the_pool(UNUSED_STATE)
{
    unsigned total = 0;
    start_at(0);
    for (int peer = 0; peer < 20; peer++) {
        ruct_shuttles shuttles = {0};
        unsigned issued = 0;
        for (int i = 0; i < 1000; i++) {
            ruct_shuttle_keep(&shuttles, long_record);
            issued += ruct_shuttle_take(&shuttles) != RUCT_RING_NO_BUFFER;
        }
        assert_int_equal(issued, RUCT_MIN(RUCT_SHUTTLES_PER_PEER, RUCT_POOL_SHUTTLES - total));
        total += issued;
    }
}

static void a_peer_that_keeps_up_is_served_from_few_buffers(UNUSED_STATE)
{
    start_at(0);
    for (int i = 0; i < 1000; i++) {
        assert_true(lend(&peers[0], RUCT_POOL_BUFFERS) < RUCT_POOL_BUFFERS / 8);
        consume(&peers[0]);
    }
}

static void a_claim_is_won_once_and_only_with_its_ticket(UNUSED_STATE)
{
    static ruct_pool pool;
    pool.claims[5] = 77;
    assert_false(ruct_pool_claim(&pool, 5, 76));
    assert_true(ruct_pool_claim(&pool, 5, 77));
    assert_false(ruct_pool_claim(&pool, 5, 77));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_buffer_is_lent_twice_and_any_peers_return_serves_another),
        cmocka_unit_test(a_ring_at_its_limit_waits_alone_also_when_positions_overflow),
        cmocka_unit_test(a_loan_comes_back_however_far_its_ring_has_gone_since),
        cmocka_unit_test(a_shuttle_is_the_same_memory_to_both_ranks_on_each_trip),
        cmocka_unit_test(shuttles_run_out_for_a_peer_and_for_the_pool),
        cmocka_unit_test(a_peer_that_keeps_up_is_served_from_few_buffers),
        cmocka_unit_test(a_claim_is_won_once_and_only_with_its_ticket),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
