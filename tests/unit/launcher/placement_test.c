#include "launcher/resources/placement.h"

#include "support/unit.h"

#include <stdlib.h>

/* CPUs 0-7 are one socket and 8-15 the other; each core has two neighbouring CPUs. */
#define SERVER "package:2 numa:2 l3:1 core:2 pu:2"

/* Each rank's CPUs, or the error. */
static const char *place(const char *machine, int size, const char *map_by, const char *bind_to)
{
    static char text[512];
    ruct_policy policy = {0};
    ruct_placement placement;
    setenv("HWLOC_SYNTHETIC", machine, 1);
    assert_true(map_by == NULL || ruct_policy_read_map_by(map_by, &policy) == RUCT_OK);
    assert_true(bind_to == NULL || ruct_policy_read_bind_to(bind_to, &policy) == RUCT_OK);
    ruct_error error = ruct_placement_make(&policy, size, true, &placement);
    char *end = text;
    for (int rank = 0; error == RUCT_OK && rank < placement.size; rank++) {
        *end++ = ' ';
        end += hwloc_bitmap_list_snprintf(end, 32, placement.cpus[rank]);
    }
    ruct_placement_free(&placement);
    return error == RUCT_OK ? text + 1 : ruct_error_message();
}

static void by_default_the_ranks_divide_every_core(UNUSED_STATE)
{
    assert_string_equal(place(SERVER, 1, NULL, NULL), "0-15");
    assert_string_equal(place(SERVER, 2, NULL, NULL), "0-7 8-15");
    assert_string_equal(place(SERVER, 3, NULL, NULL), "0-3 4-9 10-15");
    assert_string_equal(place(SERVER, 0, NULL, NULL), "0-1 2-3 4-5 6-7 8-9 10-11 12-13 14-15");
}

static void a_core_stays_whole_however_its_threads_are_numbered(UNUSED_STATE)
{
    assert_string_equal(place("core:2 pu:2(indexes=0,2,1,3)", 2, NULL, NULL), "0,2 1,3");
}

static void ranks_beyond_the_cores_take_threads_and_beyond_those_share(UNUSED_STATE)
{
    assert_string_equal(place("core:2 pu:2", 3, NULL, NULL), "0 1 2-3");
    assert_string_equal(place("core:2 pu:1", 3, NULL, NULL), "0-1 0-1 0-1");
    assert_string_equal(place("core:2 pu:1", 4, NULL, "core"), "0 0 1 1");
}

static void bind_to_gives_each_rank_one_object(UNUSED_STATE)
{
    assert_string_equal(place(SERVER, 2, NULL, "none"), "0-15 0-15");
    assert_string_equal(place(SERVER, 2, NULL, "hwthread"), "0 8");
    assert_string_equal(place(SERVER, 2, NULL, "core:overload-allowed"), "0-1 8-9");
    assert_string_equal(place(SERVER, 4, NULL, "numa"), "0-3 4-7 8-11 12-15");
    assert_string_equal(place(SERVER, 4, NULL, "SOCKET"), "0-7 0-7 8-15 8-15");
}

static void map_by_assigns_ranks_to_objects_round_robin(UNUSED_STATE)
{
    assert_string_equal(place(SERVER, 3, "socket", NULL), "0-3 8-15 4-7");
    assert_string_equal(place(SERVER, 3, "core", NULL), "0-1 2-3 4-5");
    assert_string_equal(place(SERVER, 2, "node", NULL), "0-7 8-15");
    assert_string_equal(place(SERVER, 0, "ppr:2:socket", NULL), "0-3 4-7 8-11 12-15");
    assert_string_equal(place(SERVER, 3, "ppr:2:socket", NULL), "0-3 4-7 8-15");
    assert_string_equal(place(SERVER, 0, "ppr:2:node", "core"), "0-1 8-9");
}

static void pe_gives_each_rank_that_many_cores(UNUSED_STATE)
{
    assert_string_equal(place(SERVER, 2, "slot:PE=3", NULL), "0-5 6-11");
    assert_string_equal(place(SERVER, 2, "core:pe=3", "core"), "0-5 6-11");
    assert_string_equal(place(SERVER, 0, "slot:PE=4", NULL), "0-7 8-15");
    assert_string_equal(place(SERVER, 2, "ppr:1:socket:PE=2", NULL), "0-3 8-11");
    assert_string_equal(place(SERVER, 2, ":PE=3:HWTCPUS", NULL), "0-2 3-5");
    assert_contains(place(SERVER, 3, "slot:PE=3", NULL), "would need 9 cores, but can have only 8");
    assert_string_equal(place(SERVER, 2, "slot:PE=9", "none"), "0-15 0-15");
}

static void missing_or_duplicated_topology_levels_do_no_harm(UNUSED_STATE)
{
    assert_string_equal(place("pu:4", 2, NULL, "core"), "0 2");
    assert_string_equal(place("pu:4", 2, "socket", "l3cache"), "0-3 0-3");
    assert_string_equal(place("package:2 [numa] [numa] pu:2", 0, "ppr:1:numa", NULL), "0-1 2-3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(by_default_the_ranks_divide_every_core),
        cmocka_unit_test(a_core_stays_whole_however_its_threads_are_numbered),
        cmocka_unit_test(ranks_beyond_the_cores_take_threads_and_beyond_those_share),
        cmocka_unit_test(bind_to_gives_each_rank_one_object),
        cmocka_unit_test(map_by_assigns_ranks_to_objects_round_robin),
        cmocka_unit_test(pe_gives_each_rank_that_many_cores),
        cmocka_unit_test(missing_or_duplicated_topology_levels_do_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
