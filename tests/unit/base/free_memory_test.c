#include "base/free_memory.h"

#include "support/scratch_folder.h"

static void write_host(const char *membership)
{
    mkdir("self", 0700);
    write_file("meminfo", "MemTotal: 900 kB\nMemAvailable:   500 kB\nSwapFree: 12 kB\n");
    write_file("self/cgroup", membership);
}

static void without_a_limit_the_hosts_memory_and_swap_count(UNUSED_STATE)
{
    assert_int_equal(ruct_free_memory_find(folder, folder).bytes, SIZE_MAX);
    write_host("0::/\n");
    write_file("memory.max", "max\n");
    assert_int_equal(ruct_free_memory_find(folder, folder).bytes, 512 * 1024);
    assert_contains(ruct_free_memory_find(folder, folder).limit, "host");
}

static void the_tightest_ancestor_counts_less_what_it_cannot_reclaim(UNUSED_STATE)
{
    write_host("0::/pod/job\n");
    mkdir("pod", 0700);
    mkdir("pod/job", 0700);
    write_file("pod/job/memory.max", "9000\n");
    write_file("pod/memory.max", "10000\n");
    write_file("pod/memory.stat", "active_anon 7\nanon 3000\nfile 5000\nshmem 2000\n");
    assert_int_equal(ruct_free_memory_find(folder, folder).bytes, 5000);
    assert_contains(ruct_free_memory_find(folder, folder).limit, "cgroup");
}

static void the_older_hierarchy_is_read_too(UNUSED_STATE)
{
    write_host("5:cpu:/other\n4:memory:/job\n0::/\n");
    mkdir("memory", 0700);
    write_file("memory/memory.limit_in_bytes", "4000\n");
    write_file("memory/memory.stat", "rss 1\ntotal_rss 1000\ntotal_shmem 500\n");
    assert_int_equal(ruct_free_memory_find(folder, folder).bytes, 2500);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_new_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(without_a_limit_the_hosts_memory_and_swap_count),
        IN_FOLDER(the_tightest_ancestor_counts_less_what_it_cannot_reclaim),
        IN_FOLDER(the_older_hierarchy_is_read_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
