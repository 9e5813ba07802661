#include "tracker/arbiter.h"

#include "support/unit.h"

enum {
    RANKS = 4
};

typedef struct {
    ruct_ballot ballot;
    uint8_t members;
    uint8_t acknowledged;
} whole_ballot;

typedef struct {
    ruct_verdict verdict;
    uint8_t failed;
    ruct_seat seats[RANKS];
} whole_verdict;

static ruct_arbiter arbiter;
static ruct_voter_state states[RANKS];
static int frames[RANKS];
static whole_verdict heard[RANKS];

static ruct_voter_state state_of(void *context, int rank)
{
    (void)context;
    return states[rank];
}

static void keep(void *context, const ruct_frame *frame)
{
    (void)context;
    frames[frame->rank]++;
    memcpy(&heard[frame->rank], frame->payload, frame->length);
}

static int set_up(UNUSED_STATE)
{
    arbiter = (ruct_arbiter){.hooks = {state_of, keep, NULL}, .job_size = RANKS};
    memset(states, 0, sizeof states);
    memset(frames, 0, sizeof frames);
    return 0;
}

static int tear_down(UNUSED_STATE)
{
    ruct_arbiter_clear(&arbiter);
    return 0;
}

static whole_ballot ballot_of(int rank, unsigned sequence)
{
    return (whole_ballot){.ballot = {.id.sequence = ruct_be32_make(sequence),
                                     .size = ruct_be16_make(RANKS),
                                     .rank = ruct_be16_make((unsigned)rank),
                                     .flag = ruct_be32_make(~(1U << rank))},
                          .members = (1 << RANKS) - 1};
}

static ruct_error send_frame(int kind, int rank, const void *payload, size_t length)
{
    return ruct_arbiter_on_frame(&arbiter, &(ruct_frame){kind, rank, 0, payload, length});
}

static ruct_error cast(int rank, whole_ballot ballot)
{
    return send_frame(RUCT_FRAME_AGREE, rank, &ballot, sizeof ballot);
}

static void one_death_decides_every_agreement_that_waited_for_it(UNUSED_STATE)
{
    for (int rank = 0; rank < RANKS - 1; rank++) {
        assert_int_equal(cast(rank, ballot_of(rank, 0)), RUCT_OK);
        assert_int_equal(cast(rank, ballot_of(rank, 1)), RUCT_OK);
    }
    ruct_arbiter_review(&arbiter);
    assert_int_equal(frames[0], 0);
    states[3] = RUCT_VOTER_DEAD;
    ruct_arbiter_review(&arbiter);
    assert_memory_equal(frames, ((int[]){2, 2, 2, 0}), sizeof frames);
    assert_int_equal(ruct_be32_value(heard[1].verdict.id.sequence), 1);
    assert_int_equal(ruct_be32_value(heard[1].verdict.flags[0]), ~7U);
    assert_int_equal(heard[1].failed, 8);
    assert_true(heard[1].verdict.unacknowledged);
}

static void a_voter_fails_by_dying_but_not_by_leaving(UNUSED_STATE)
{
    for (int rank = 0; rank < RANKS; rank++) {
        assert_int_equal(cast(rank, ballot_of(rank, 0)), RUCT_OK);
        states[rank] = rank == 0 ? RUCT_VOTER_DEAD : RUCT_VOTER_LEAVING;
    }
    assert_int_equal(heard[3].failed, 1);
}

static void a_revocation_reaches_each_other_member_once(UNUSED_STATE)
{
    const ruct_seat seats[] = {{.job_rank = ruct_be16_make(3)}, {.job_rank = ruct_be16_make(1)}};
    assert_int_equal(send_frame(RUCT_FRAME_REVOKE, 1, seats, sizeof seats), RUCT_OK);
    assert_int_equal(send_frame(RUCT_FRAME_REVOKE, 3, seats, sizeof seats), RUCT_OK);
    assert_memory_equal(frames, ((int[]){0, 0, 0, 1}), sizeof frames);
}

static void frames_that_do_not_fit_are_refused(UNUSED_STATE)
{
    whole_ballot bad[] = {ballot_of(RANKS, 0), ballot_of(1, 0), ballot_of(1, 0)};
    bad[1].ballot.group = 2;
    bad[2].ballot.size = ruct_be16_make(2);
    assert_int_equal(cast(0, ballot_of(0, 0)), RUCT_OK);
    assert_int_equal(cast(0, ballot_of(0, 0)), RUCT_ERR_MALFORMED_FRAME);
    for (size_t i = 0; i < RUCT_LENGTH(bad); i++) {
        assert_int_equal(cast(1, bad[i]), RUCT_ERR_MALFORMED_FRAME);
    }
    assert_int_equal(send_frame(RUCT_FRAME_AGREE, 1, bad, 3), RUCT_ERR_MALFORMED_FRAME);
    const ruct_seat stranger = {.job_rank = ruct_be16_make(RANKS)};
    assert_int_equal(send_frame(RUCT_FRAME_REVOKE, 1, &stranger, sizeof stranger),
                     RUCT_ERR_MALFORMED_FRAME);
    assert_int_equal(send_frame(RUCT_FRAME_REVOKE, 1, &stranger, 0), RUCT_ERR_MALFORMED_FRAME);
    const ruct_seat crowd[RANKS + 1] = {0};
    assert_int_equal(send_frame(RUCT_FRAME_REVOKE, 1, crowd, sizeof crowd),
                     RUCT_ERR_MALFORMED_FRAME);
}

static void a_ballot_from_an_outsider_opens_no_agreement(UNUSED_STATE)
{
    whole_ballot ballot = ballot_of(0, 0);
    ballot.members = 2;
    assert_int_equal(cast(0, ballot), RUCT_ERR_MALFORMED_FRAME);
    assert_null(arbiter.open);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(one_death_decides_every_agreement_that_waited_for_it),
        TEST(a_voter_fails_by_dying_but_not_by_leaving),
        TEST(a_revocation_reaches_each_other_member_once),
        TEST(frames_that_do_not_fit_are_refused),
        TEST(a_ballot_from_an_outsider_opens_no_agreement),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
