#include "core/group.h"

#include "bootstrap/bootstrap.h"
#include "support/random.h"
#include "support/unit.h"

enum {
    FEW = 12
};

typedef struct {
    int size;
    int job_ranks[FEW];
} list;

static int position(const list *l, int job_rank)
{
    for (int i = 0; i < l->size; i++) {
        if (l->job_ranks[i] == job_rank) {
            return i;
        }
    }
    return RUCT_NOT_A_MEMBER;
}

/* Some of the numbers below `bound`, in any order. */
static list random_list(random_source *source, int bound)
{
    list l = {0};
    for (uint64_t tries = random_below(source, 3 * (uint64_t)bound + 1); tries > 0; tries--) {
        int number = (int)random_below(source, (uint64_t)bound);
        if (position(&l, number) == RUCT_NOT_A_MEMBER) {
            l.job_ranks[l.size++] = number;
        }
    }
    return l;
}

static ruct_group *group_of(const int *job_ranks, int size)
{
    static ruct_member members[RUCT_JOB_SIZE_MAX];
    for (int i = 0; i < size; i++) {
        members[i].job_rank = job_ranks[i];
    }
    ruct_group *group = NULL;
    assert_int_equal(ruct_group_of_team(&(ruct_team){.size = size, .members = members}, &group),
                     RUCT_OK);
    return group;
}

static void assert_holds_and_destroy(ruct_group *group, const list *expected)
{
    assert_int_equal(group->size, expected->size);
    assert_memory_equal(group->job_ranks, expected->job_ranks, (size_t)group->size * sizeof(int));
    for (int job_rank = 0; job_rank <= FEW; job_rank++) {
        assert_int_equal(ruct_group_find(group, job_rank), position(expected, job_rank));
    }
    ruct_group_destroy(group);
}

static void set_operations_agree_with_lists(UNUSED_STATE)
{
    random_source source = {1};
    for (int round = 0; round < 3000; round++) {
        int bound = 1 + round % FEW;
        list a = random_list(&source, bound), b = random_list(&source, bound);
        list either = a, both = {0}, only_a = {0};
        for (int i = 0; i < a.size; i++) {
            list *to = position(&b, a.job_ranks[i]) != RUCT_NOT_A_MEMBER ? &both : &only_a;
            to->job_ranks[to->size++] = a.job_ranks[i];
        }
        for (int i = 0; i < b.size; i++) {
            if (position(&a, b.job_ranks[i]) == RUCT_NOT_A_MEMBER) {
                either.job_ranks[either.size++] = b.job_ranks[i];
            }
        }
        ruct_group *x = group_of(a.job_ranks, a.size), *y = group_of(b.job_ranks, b.size), *made;
        assert_int_equal(ruct_group_union(x, y, &made), RUCT_OK);
        assert_holds_and_destroy(made, &either);
        assert_int_equal(ruct_group_intersection(x, y, &made), RUCT_OK);
        assert_holds_and_destroy(made, &both);
        assert_int_equal(ruct_group_difference(x, y, &made), RUCT_OK);
        assert_holds_and_destroy(made, &only_a);

        ruct_group_comparison likeness =
            memcmp(&a, &b, sizeof a) == 0 ? RUCT_GROUPS_IDENTICAL : RUCT_GROUPS_SIMILAR;
        assert_int_equal(ruct_group_compare(x, y),
                         either.size == both.size ? likeness : RUCT_GROUPS_UNEQUAL);
        assert_holds_and_destroy(x, &a);
        assert_holds_and_destroy(y, &b);
    }
}

static void include_follows_the_ranks_and_exclude_the_group(UNUSED_STATE)
{
    ruct_group *group = group_of((int[]){9, 4, 7, 0, 2}, 5), *made;
    assert_int_equal(ruct_group_include(group, 2, (int[]){3, 1}, &made), RUCT_OK);
    assert_holds_and_destroy(made, &(list){2, {0, 4}});
    assert_int_equal(ruct_group_exclude(group, 2, (int[]){3, 1}, &made), RUCT_OK);
    assert_holds_and_destroy(made, &(list){3, {9, 7, 2}});
    ruct_group_destroy(group);
}

static void every_rank_of_the_largest_job_is_found(UNUSED_STATE)
{
    static int backwards[RUCT_JOB_SIZE_MAX];
    for (int i = 0; i < RUCT_JOB_SIZE_MAX; i++) {
        backwards[i] = RUCT_JOB_SIZE_MAX - 1 - i;
    }
    ruct_group *group = group_of(backwards, RUCT_JOB_SIZE_MAX), *made;
    assert_int_equal(ruct_group_union(group, group, &made), RUCT_OK);
    for (int i = 0; i < RUCT_JOB_SIZE_MAX; i++) {
        assert_int_equal(ruct_group_find(made, i), backwards[i]);
    }
    ruct_group_destroy(made);
    ruct_group_destroy(group);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(set_operations_agree_with_lists),
        cmocka_unit_test(include_follows_the_ranks_and_exclude_the_group),
        cmocka_unit_test(every_rank_of_the_largest_job_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
