/* One process plays every rank of a shm team in turn. */
#include "shm/team.h"

#include "support/unit.h"

#include <sys/stat.h>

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
    return ruct_arena_create(RANKS, 0, &fd) != RUCT_OK || ruct_arena_map(fd, 0, RANKS) != RUCT_OK;
}

static int unmap_arena(UNUSED_STATE)
{
    ruct_shm_team_close_all();
    ruct_arena_unmap();
    return 0;
}

static ruct_shm_team *as(const pair *teams, int rank)
{
    ruct_arena.rank = rank;
    return teams->of[rank];
}

static pair form_at(unsigned first, unsigned second)
{
    const ruct_shm_team_address addresses[RANKS] = {{0, first}, {1, second}};
    pair teams;
    for (int rank = 0; rank < RANKS; rank++) {
        ruct_arena.rank = rank;
        ruct_shm_team_prepare_context(addresses[rank].context);
        assert_int_equal(ruct_shm_team_create(rank, RANKS, addresses, &teams.of[rank]), RUCT_OK);
    }
    return teams;
}

static pair form(unsigned context)
{
    return form_at(context, context);
}

static void destroy(const pair *teams)
{
    ruct_shm_team_destroy(as(teams, 0));
    ruct_shm_team_destroy(as(teams, 1));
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

static char *publish(ruct_shm_team *shm, char letter, size_t size)
{
    return take_step(shm, ruct_shm_team_outbox, letter, size);
}

static char read_from(ruct_shm_team *shm, int member)
{
    assert_int_equal(ruct_shm_team_test_all(shm), RUCT_OK);
    return ruct_shm_team_payload(shm, member)[0];
}

static void a_payload_outlasts_its_writers_next_step_even_as_the_count_wraps(UNUSED_STATE)
{
    pair teams = form(0);
    publish(as(&teams, 0), 0, 1);
    for (int step = 0; step < 70000; step++) {
        assert_int_equal(ruct_shm_team_test_all(as(&teams, 0)), RUCT_PENDING);
        publish(as(&teams, 1), 'x', 1);
        publish(as(&teams, 0), (char)(step + 1), step % 3 == 0 ? LONG_PAYLOAD : 1);
        assert_int_equal(read_from(as(&teams, 1), 0), (char)step);
    }
    destroy(&teams);
}

static void another_signature_is_a_mismatch_but_other_flags_are_not(UNUSED_STATE)
{
    pair teams = form(1);
    ruct_signature flagged = signature;
    ruct_signature_add_flags(&flagged, 2);
    ruct_shm_team_publish(as(&teams, 0), signature);
    ruct_shm_team_publish(as(&teams, 1), flagged);
    assert_int_equal(ruct_shm_team_test_all(as(&teams, 0)), RUCT_OK);
    assert_int_equal(teams.of[0]->flags, 2);

    ruct_shm_team_publish(as(&teams, 0), signature);
    ruct_shm_team_publish(as(&teams, 1), (ruct_signature){.shape = 16});
    assert_int_equal(ruct_shm_team_test_all(as(&teams, 0)), RUCT_ERR_MISMATCH);
    assert_int_equal(teams.of[0]->mismatch.member, 1);
    destroy(&teams);
}

static void a_staging_buffer_changes_teams_only_once_everyone_has_read_it(UNUSED_STATE)
{
    pair first = form(2);
    pair second = form(3);
    pair third = form(4);
    ruct_staging_buffer spares[8]; /* Of the earlier tests; a team would take those first. */
    size_t spare_count = 0;
    while (ruct_staging_has_spare(ruct_staging_class_for(LONG_PAYLOAD))) {
        spares[spare_count++] = ruct_staging_take(ruct_staging_class_for(LONG_PAYLOAD));
    }
    char *buffer = publish(as(&first, 0), 'a', LONG_PAYLOAD);
    ruct_shm_team_finish(as(&first, 0));
    assert_ptr_not_equal(publish(as(&second, 0), 'b', LONG_PAYLOAD), buffer);

    publish(as(&first, 1), 'x', 1);
    assert_int_equal(read_from(as(&first, 1), 0), 'a');
    ruct_shm_team_finish(as(&first, 1));
    assert_ptr_equal(publish(as(&third, 0), 'c', LONG_PAYLOAD), buffer);
    destroy(&first);
    destroy(&second);
    destroy(&third);
    while (spare_count > 0) {
        ruct_staging_free(&spares[--spare_count]);
    }
}

static void shared_memory_outlives_its_shm_team_until_every_peer_has_destroyed_it(UNUSED_STATE)
{
    pair freed = form(5);
    pair next = form(6);
    publish(as(&freed, 0), 'a', LONG_PAYLOAD);
    ruct_shm_team_finish(as(&freed, 0));
    ruct_shm_team_destroy(as(&freed, 0));
    assert_false(ruct_shm_team_context_is_free(5));
    publish(as(&next, 0), 'b', LONG_PAYLOAD);

    publish(as(&freed, 1), 'x', 1);
    assert_int_equal(read_from(as(&freed, 1), 0), 'a');
    ruct_shm_team_destroy(as(&freed, 1));
    ruct_arena.rank = 0;
    assert_true(ruct_shm_team_context_is_free(5));

    pair again = form(5);
    publish(as(&again, 1), 'y', 1);
    assert_int_equal(ruct_shm_team_test_all(as(&again, 1)), RUCT_PENDING);
    destroy(&again);
    destroy(&next);
}

static void a_staging_buffer_stays_with_its_readers_after_65536_steps(UNUSED_STATE)
{
    pair long_lived = form(7);
    pair other = form(8);
    for (int step = 0; step < 65536; step++) {
        publish(as(&long_lived, 0), 'a', LONG_PAYLOAD);
        publish(as(&long_lived, 1), 'x', 1);
    }
    ruct_shm_team_finish(as(&long_lived, 0));
    publish(as(&other, 0), 'b', LONG_PAYLOAD);
    assert_int_not_equal(long_lived.of[0]->staging[0].size, 0);
    assert_int_equal(read_from(as(&long_lived, 1), 0), 'a');
    destroy(&long_lived);
    destroy(&other);
}

static char *swap(ruct_shm_team *shm, char letter)
{
    return take_step(shm, ruct_shm_team_pair_outbox, letter, RUCT_SHM_PAIR_BUFFER);
}

static void a_pair_writes_where_it_read_two_swaps_before_whatever_comes_between(UNUSED_STATE)
{
    pair teams = form(9);
    char *written[2][RANKS] = {0};
    for (int turn = 0; turn < 12; turn++) {
        char *first = swap(as(&teams, 0), 'a');
        char *second = swap(as(&teams, 1), 'b');
        assert_int_equal(read_from(as(&teams, 0), 1), 'b');
        assert_int_equal(read_from(as(&teams, 1), 0), 'a');
        assert_true(turn < 2 || (first == written[turn % 2][1] && second == written[turn % 2][0]));
        written[turn % 2][0] = first;
        written[turn % 2][1] = second;
        for (int between = 0; between < turn % 4; between++) {
            publish(as(&teams, 0), 'x', LONG_PAYLOAD);
            publish(as(&teams, 1), 'y', 1);
        }
    }
    destroy(&teams);
}

static void a_swap_that_only_one_side_makes_does_not_spoil_the_next(UNUSED_STATE)
{
    pair teams = form(11);
    swap(as(&teams, 0), 'a');
    publish(as(&teams, 1), 'b', 1);
    for (int turn = 0; turn < 4; turn++) {
        assert_int_equal(read_from(as(&teams, 0), 1), 'b' + turn);
        assert_int_equal(read_from(as(&teams, 1), 0), 'a' + turn);
        swap(as(&teams, 0), (char)('b' + turn));
        swap(as(&teams, 1), (char)('c' + turn));
    }
    destroy(&teams);
}

static void a_pair_swaps_only_if_both_contexts_have_pair_buffers(UNUSED_STATE)
{
    pair teams = form_at(10, RUCT_SHM_PAIR_CONTEXTS);
    assert_false(ruct_shm_team_has_pair_buffers(teams.of[0]) ||
                 ruct_shm_team_has_pair_buffers(teams.of[1]));
    swap(as(&teams, 0), 'a');
    swap(as(&teams, 1), 'b');
    assert_int_equal(read_from(as(&teams, 0), 1), 'b');
    assert_int_equal(read_from(as(&teams, 1), 0), 'a');
    destroy(&teams);
}

enum {
    BURST = 64,
    BURST_PAYLOAD = 64 * 1024,
    KEPT_BYTES = RUCT_SHM_KEPT_ROWS * RANKS * BURST_PAYLOAD,
};

static size_t bytes_in_memory(void)
{
    struct stat status;
    assert_int_equal(fstat(ruct_arena.fd, &status), 0);
    return (size_t)status.st_blocks * 512;
}

static bool has_surplus_window(void)
{
    for (unsigned window = 0; window < RUCT_SHM_WINDOWS; window++) {
        if (ruct_arena.windows[window] != NULL && ruct_arena_is_surplus(window)) {
            return true;
        }
    }
    return false;
}

/* Gives the memory in use before any payload. Rank 0 runs ahead on every team. */
static size_t start_burst(pair *burst)
{
    for (unsigned i = 0; i < BURST; i++) {
        burst[i] = form(100 + i);
    }
    size_t before = bytes_in_memory();
    for (unsigned i = 0; i < BURST; i++) {
        publish(as(&burst[i], 0), (char)i, BURST_PAYLOAD);
        ruct_shm_team_finish(as(&burst[i], 0));
    }
    assert_true(has_surplus_window());
    return before;
}

static void catch_up(const pair *burst, unsigned i)
{
    publish(as(&burst[i], 1), 'x', 1);
    assert_int_equal(read_from(as(&burst[i], 1), 0), (char)i);
    ruct_shm_team_finish(as(&burst[i], 1));
    ruct_arena.rank = 0;
}

static void sweep_twice(void)
{
    ruct_arena.rank = 0;
    ruct_shm_team_sweep();
    ruct_shm_team_sweep();
}

static void sweeps_give_back_idle_memory_but_none_that_is_being_read(UNUSED_STATE)
{
    pair burst[BURST];
    size_t before = start_burst(burst);
    for (unsigned i = 0; i < BURST - 1; i++) {
        catch_up(burst, i);
    }
    ruct_shm_team_sweep();
    assert_true(bytes_in_memory() >= (size_t)BURST * BURST_PAYLOAD);

    /* With no window mapped, the late reader must map one again. */
    sweep_twice();
    assert_false(has_surplus_window());
    assert_true(bytes_in_memory() <= before + KEPT_BYTES);
    ruct_shm_team *late = as(&burst[BURST - 1], 1);
    publish(late, 'x', 1);
    assert_int_equal(read_from(late, 0), BURST - 1);
    sweep_twice();
    assert_int_equal(ruct_shm_team_payload(late, 0)[BURST_PAYLOAD - 1], BURST - 1);

    ruct_shm_team_finish(late);
    sweep_twice();
    assert_false(has_surplus_window());
    for (unsigned i = 0; i < BURST; i++) {
        destroy(&burst[i]);
    }
}

static void destroying_the_teams_of_a_burst_gives_its_memory_back_at_once(UNUSED_STATE)
{
    pair burst[BURST];
    size_t before = start_burst(burst);
    for (unsigned i = 0; i < BURST; i++) {
        catch_up(burst, i);
    }
    for (unsigned i = 0; i < BURST; i++) {
        ruct_shm_team_destroy(as(&burst[i], 1)); /* First, so that the sweeps fall to rank 0. */
        ruct_shm_team_destroy(as(&burst[i], 0));
    }
    assert_false(has_surplus_window());
    assert_true(bytes_in_memory() <= before + KEPT_BYTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_payload_outlasts_its_writers_next_step_even_as_the_count_wraps),
        cmocka_unit_test(another_signature_is_a_mismatch_but_other_flags_are_not),
        cmocka_unit_test(a_staging_buffer_changes_teams_only_once_everyone_has_read_it),
        cmocka_unit_test(shared_memory_outlives_its_shm_team_until_every_peer_has_destroyed_it),
        cmocka_unit_test(a_staging_buffer_stays_with_its_readers_after_65536_steps),
        cmocka_unit_test(a_pair_writes_where_it_read_two_swaps_before_whatever_comes_between),
        cmocka_unit_test(a_swap_that_only_one_side_makes_does_not_spoil_the_next),
        cmocka_unit_test(a_pair_swaps_only_if_both_contexts_have_pair_buffers),
        cmocka_unit_test(sweeps_give_back_idle_memory_but_none_that_is_being_read),
        cmocka_unit_test(destroying_the_teams_of_a_burst_gives_its_memory_back_at_once),
    };
    return cmocka_run_group_tests(tests, map_arena, unmap_arena);
}
