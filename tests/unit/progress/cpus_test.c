#include "progress/cpus.h"

#include "base/compiler.h"
#include "support/scratch_folder.h"

static void the_tightest_ancestor_sets_the_quota(UNUSED_STATE)
{
    mkdir("pod", 0700);
    mkdir("pod/job", 0700);
    write_file("member", "0::/pod/job\n");
    write_file("pod/job/cpu.max", "max 100000\n");
    assert_int_equal(ruct_cpus_quota("member", folder), INT_MAX);
    write_file("pod/cpu.max", "250000 100000\n");
    write_file("cpu.max", "800000 100000\n");
    assert_int_equal(ruct_cpus_quota("member", folder), 3);
}

/* A container sees its own group as the root, under a path that names it from outside. */
static void the_first_version_of_cgroups_counts_too(UNUSED_STATE)
{
    mkdir("cpu", 0700);
    write_file("member", "5:cpuset:/docker/a\n4:cpu,cpuacct:/docker/a\n");
    write_file("cpu/cpu.cfs_period_us", "100000\n");
    write_file("cpu/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(ruct_cpus_quota("member", folder), INT_MAX);
    write_file("cpu/cpu.cfs_quota_us", "200000\n");
    assert_int_equal(ruct_cpus_quota("member", folder), 2);
}

static void ranks_divide_the_last_level_of_cache_that_they_share(UNUSED_STATE)
{
    assert_int_equal(ruct_cpus_caches(folder, 64, 16).own, RUCT_MIB);
    mkdir("index2", 0700);
    write_file("index2/level", "2\n");
    write_file("index2/size", "512K\n");
    write_file("index2/shared_cpu_list", "0,32\n");
    assert_int_equal(ruct_cpus_caches(folder, 64, 16).share, 512 * RUCT_KIB);
    mkdir("index3", 0700);
    write_file("index3/level", "3\n");
    write_file("index3/size", "32768K\n");
    write_file("index3/shared_cpu_list", "0-7,32-39\n");
    assert_int_equal(ruct_cpus_caches(folder, 64, 16).own, 512 * RUCT_KIB);
    assert_int_equal(ruct_cpus_caches(folder, 64, 16).share, 8 * RUCT_MIB);
}

static void cpus_that_two_ranks_share_count_once(UNUSED_STATE)
{
    ruct_cpus all = {{0x3}};
    ruct_cpus_add(&all, &(ruct_cpus){{0x6, 0x1}});
    assert_int_equal(ruct_cpus_count(&all), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_tightest_ancestor_sets_the_quota, enter_new_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(the_first_version_of_cgroups_counts_too, enter_new_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(ranks_divide_the_last_level_of_cache_that_they_share,
                                        enter_new_folder, remove_folder),
        cmocka_unit_test(cpus_that_two_ranks_share_count_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
