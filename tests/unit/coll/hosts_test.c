#include "coll/engine/hosts.h"

#include "support/unit.h"

enum {
    RANKS = 6
};

/* The team holds the job's ranks backwards, each with a context of its own. */
static ruct_member members[RANKS] = {{5, 15, 0}, {4, 14, 0}, {3, 13, 0},
                                     {2, 12, 0}, {1, 11, 0}, {0, 10, 0}};

static ruct_team team_seen_by(int rank, const int *host_of)
{
    ruct_team team = {.rank = rank, .size = RANKS, .members = members};
    assert_int_equal(ruct_hosts_create(&team, host_of, &team.hosts), RUCT_OK);
    return team;
}

static void assert_members(const ruct_team *team, int rank, int size, const int *job_ranks)
{
    assert_true(team != NULL && team->rank == rank && team->size == size);
    for (int i = 0; team != NULL && i < size; i++) {
        assert_int_equal(team->members[i].job_rank, job_ranks[i]);
        assert_int_equal(team->members[i].context, 10 + job_ranks[i]);
    }
}

static void one_host_or_one_for_each_rank_needs_no_hierarchy(UNUSED_STATE)
{
    assert_null(team_seen_by(0, (int[]){3, 3, 3, 3, 3, 3}).hosts);
    assert_null(team_seen_by(0, (int[]){0, 1, 2, 3, 4, 5}).hosts);
}

static void only_runs_of_ranks_keep_the_order_of_an_op_that_does_not_commute(UNUSED_STATE)
{
    ruct_team runs = team_seen_by(0, (int[]){0, 0, 1, 2, 2, 2});
    ruct_team round_robin = team_seen_by(0, (int[]){0, 1, 0, 1, 0, 1});
    assert_true(ruct_hosts_keep_order(runs.hosts, false));
    assert_false(ruct_hosts_keep_order(round_robin.hosts, false));
    assert_true(ruct_hosts_keep_order(round_robin.hosts, true));
    ruct_hosts_destroy(runs.hosts);
    ruct_hosts_destroy(round_robin.hosts);
}

static void the_subteams_follow_an_uneven_placement(UNUSED_STATE)
{
    ruct_team team = team_seen_by(3, (int[]){0, 7, 0, 7, 7, 7});
    assert_true(team.hosts != NULL && team.hosts->fewest == 2);
    assert_members(&team.hosts->local, 0, 2, (int[]){2, 0});
    assert_members(ruct_hosts_across(&team, 0), 1, 2, (int[]){5, 2});
    assert_null(ruct_hosts_across(&team, 1));

    assert_members(ruct_hosts_leaders(&team, 4), 1, 2, (int[]){1, 2});
    assert_null(ruct_hosts_leaders(&team, 5));
    ruct_hosts_destroy(team.hosts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_host_or_one_for_each_rank_needs_no_hierarchy),
        cmocka_unit_test(only_runs_of_ranks_keep_the_order_of_an_op_that_does_not_commute),
        cmocka_unit_test(the_subteams_follow_an_uneven_placement),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
