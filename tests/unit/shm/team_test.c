/* One process plays every rank of a circle in turn. */
#include "shm/team.h"

#include "support/unit.h"

enum {
    RANKS = 2,
    LONG_PAYLOAD = 4096,
};

static const ruct_signature signature = {.shape = 8};

typedef struct {
    ruct_shm_team *of[RANKS];
} pair;

static int map_arena(UNUSED_STATE)
{
    int fd;
    return ruct_arena_create(RANKS, &fd) != RUCT_OK || ruct_arena_map(fd, 0, RANKS) != RUCT_OK;
}

static int unmap_arena(UNUSED_STATE)
{
    ruct_arena_unmap();
    return 0;
}

static ruct_shm_team *as(const pair *circles, int rank)
{
    ruct_arena.rank = rank;
    return circles->of[rank];
}

static pair form_at(unsigned first, unsigned second)
{
    const ruct_shm_team_address seats[RANKS] = {{0, first}, {1, second}};
    pair circles;
    for (int rank = 0; rank < RANKS; rank++) {
        ruct_arena.rank = rank;
        ruct_shm_team_prepare_context(seats[rank].context);
        assert_int_equal(ruct_shm_team_create(rank, RANKS, seats, &circles.of[rank]), RUCT_OK);
    }
    return circles;
}

static pair form(unsigned context)
{
    return form_at(context, context);
}

static void dissolve(const pair *circles)
{
    ruct_shm_team_destroy(as(circles, 0));
    ruct_shm_team_destroy(as(circles, 1));
}

typedef ruct_error outbox_getter(ruct_shm_team *shm, size_t size, char **outbox);

static char *take_step(ruct_shm_team *shm, outbox_getter *get_outbox, char letter, size_t size)
{
    char *outbox = NULL;
    assert_int_equal(ruct_shm_team_test_all(shm), RUCT_OK);
    assert_int_equal(get_outbox(shm, size, &outbox), RUCT_OK);
    memset(outbox, letter, size); /* NOLINT(clang-analyzer-core.NonNullParamChecker) */
    ruct_shm_team_publish(shm, signature);
    return outbox;
}

static char *say(ruct_shm_team *shm, char letter, size_t size)
{
    return take_step(shm, ruct_shm_team_outbox, letter, size);
}

static char hear(ruct_shm_team *shm, int member)
{
    assert_int_equal(ruct_shm_team_test_all(shm), RUCT_OK);
    return ruct_shm_team_payload(shm, member)[0];
}

static void a_payload_outlasts_its_writers_next_step_even_as_the_count_wraps(UNUSED_STATE)
{
    pair circles = form(0);
    say(as(&circles, 0), 0, 1);
    for (int step = 0; step < 70000; step++) {
        assert_int_equal(ruct_shm_team_test_all(as(&circles, 0)), RUCT_PENDING);
        say(as(&circles, 1), 'x', 1);
        say(as(&circles, 0), (char)(step + 1), step % 3 == 0 ? LONG_PAYLOAD : 1);
        assert_int_equal(hear(as(&circles, 1), 0), (char)step);
    }
    dissolve(&circles);
}

static void another_signature_is_a_mismatch_but_other_flags_are_not(UNUSED_STATE)
{
    pair circles = form(1);
    ruct_signature flagged = signature;
    ruct_signature_add_flags(&flagged, 2);
    ruct_shm_team_publish(as(&circles, 0), signature);
    ruct_shm_team_publish(as(&circles, 1), flagged);
    assert_int_equal(ruct_shm_team_test_all(as(&circles, 0)), RUCT_OK);
    assert_int_equal(circles.of[0]->flags, 2);

    ruct_shm_team_publish(as(&circles, 0), signature);
    ruct_shm_team_publish(as(&circles, 1), (ruct_signature){.shape = 16});
    assert_int_equal(ruct_shm_team_test_all(as(&circles, 0)), RUCT_ERR_MISMATCH);
    assert_int_equal(circles.of[0]->dissenter.member, 1);
    dissolve(&circles);
}

static void a_block_changes_circles_only_once_everyone_has_read_it(UNUSED_STATE)
{
    pair first = form(2);
    pair second = form(3);
    pair third = form(4);
    char *block = say(as(&first, 0), 'a', LONG_PAYLOAD);
    ruct_shm_team_finish(as(&first, 0));
    assert_ptr_not_equal(say(as(&second, 0), 'b', LONG_PAYLOAD), block);

    say(as(&first, 1), 'x', 1);
    assert_int_equal(hear(as(&first, 1), 0), 'a');
    ruct_shm_team_finish(as(&first, 1));
    assert_ptr_equal(say(as(&third, 0), 'c', LONG_PAYLOAD), block);
    dissolve(&first);
    dissolve(&second);
    dissolve(&third);
}

static void lines_and_block_outlive_their_circle_until_every_peer_lets_go(UNUSED_STATE)
{
    pair freed = form(5);
    pair next = form(6);
    say(as(&freed, 0), 'a', LONG_PAYLOAD);
    ruct_shm_team_finish(as(&freed, 0));
    ruct_shm_team_destroy(as(&freed, 0));
    assert_false(ruct_shm_team_context_is_free(5));
    say(as(&next, 0), 'b', LONG_PAYLOAD);

    say(as(&freed, 1), 'x', 1);
    assert_int_equal(hear(as(&freed, 1), 0), 'a');
    ruct_shm_team_destroy(as(&freed, 1));
    ruct_arena.rank = 0;
    assert_true(ruct_shm_team_context_is_free(5));

    pair again = form(5);
    say(as(&again, 1), 'y', 1);
    assert_int_equal(ruct_shm_team_test_all(as(&again, 1)), RUCT_PENDING);
    dissolve(&again);
    dissolve(&next);
}

static void a_block_stays_with_its_readers_after_65536_steps(UNUSED_STATE)
{
    pair long_lived = form(7);
    pair other = form(8);
    for (int step = 0; step < 65536; step++) {
        say(as(&long_lived, 0), 'a', LONG_PAYLOAD);
        say(as(&long_lived, 1), 'x', 1);
    }
    ruct_shm_team_finish(as(&long_lived, 0));
    say(as(&other, 0), 'b', LONG_PAYLOAD);
    assert_int_not_equal(long_lived.of[0]->block, RUCT_SHM_NO_BLOCK);
    assert_int_equal(hear(as(&long_lived, 1), 0), 'a');
    dissolve(&long_lived);
    dissolve(&other);
}

static char *trade(ruct_shm_team *shm, char letter)
{
    return take_step(shm, ruct_shm_team_pair_outbox, letter, RUCT_SHM_PAIR_BUFFER);
}

static void a_pair_writes_where_it_read_two_trades_before_whatever_comes_between(UNUSED_STATE)
{
    pair circles = form(9);
    char *written[2][RANKS] = {0};
    for (int turn = 0; turn < 12; turn++) {
        char *first = trade(as(&circles, 0), 'a');
        char *second = trade(as(&circles, 1), 'b');
        assert_int_equal(hear(as(&circles, 0), 1), 'b');
        assert_int_equal(hear(as(&circles, 1), 0), 'a');
        assert_true(turn < 2 || (first == written[turn % 2][1] && second == written[turn % 2][0]));
        written[turn % 2][0] = first;
        written[turn % 2][1] = second;
        for (int between = 0; between < turn % 4; between++) {
            say(as(&circles, 0), 'x', LONG_PAYLOAD);
            say(as(&circles, 1), 'y', 1);
        }
    }
    dissolve(&circles);
}

static void a_trade_that_only_one_side_makes_does_not_spoil_the_next(UNUSED_STATE)
{
    pair circles = form(11);
    trade(as(&circles, 0), 'a');
    say(as(&circles, 1), 'b', 1);
    for (int turn = 0; turn < 4; turn++) {
        assert_int_equal(hear(as(&circles, 0), 1), 'b' + turn);
        assert_int_equal(hear(as(&circles, 1), 0), 'a' + turn);
        trade(as(&circles, 0), (char)('b' + turn));
        trade(as(&circles, 1), (char)('c' + turn));
    }
    dissolve(&circles);
}

static void a_pair_trades_only_if_both_contexts_have_trays(UNUSED_STATE)
{
    pair circles = form_at(10, RUCT_SHM_PAIR_CONTEXTS);
    assert_false(ruct_shm_team_has_pair_buffers(circles.of[0]) ||
                 ruct_shm_team_has_pair_buffers(circles.of[1]));
    trade(as(&circles, 0), 'a');
    trade(as(&circles, 1), 'b');
    assert_int_equal(hear(as(&circles, 0), 1), 'b');
    assert_int_equal(hear(as(&circles, 1), 0), 'a');
    dissolve(&circles);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_payload_outlasts_its_writers_next_step_even_as_the_count_wraps),
        cmocka_unit_test(another_signature_is_a_mismatch_but_other_flags_are_not),
        cmocka_unit_test(a_block_changes_circles_only_once_everyone_has_read_it),
        cmocka_unit_test(lines_and_block_outlive_their_circle_until_every_peer_lets_go),
        cmocka_unit_test(a_block_stays_with_its_readers_after_65536_steps),
        cmocka_unit_test(a_pair_writes_where_it_read_two_trades_before_whatever_comes_between),
        cmocka_unit_test(a_trade_that_only_one_side_makes_does_not_spoil_the_next),
        cmocka_unit_test(a_pair_trades_only_if_both_contexts_have_trays),
    };
    return cmocka_run_group_tests(tests, map_arena, unmap_arena);
}
