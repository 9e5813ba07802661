#include "launcher/resources/slurm.h"

#include "support/unit.h"

#include <stdio.h>
#include <stdlib.h>

static ruct_hosts hosts;

/* The list as "a:1 b:2", or the error. */
static const char *outcome(ruct_error error)
{
    static char text[256];
    int used = 0;
    for (int i = 0; i < hosts.count && error == RUCT_OK; i++) {
        used += snprintf(text + used, sizeof text - (size_t)used, " %s:%d", hosts.list[i].name,
                         hosts.list[i].slots);
    }
    ruct_hosts_free(&hosts);
    return error == RUCT_OK ? text + 1 : ruct_error_message();
}

static const char *hostfile(const char *content)
{
    char text[256];
    snprintf(text, sizeof text, "%s", content);
    return outcome(ruct_hosts_read_text(text, strlen(text), "f", &hosts));
}

static const char *slurm(const char *nodes, const char *tasks)
{
    return outcome(ruct_slurm_read_lists(nodes, tasks, &hosts));
}

static void a_hostfile_reads_as_people_write_it(UNUSED_STATE)
{
    static const char *const files[] = {
        "w.1.test:3\nw.2.test\n",
        "\xef\xbb\xbfw.1.test slots=3\r\n\r\n# note\r\nw.2.test",
        "w.1.test\tSlots = 3 max_slots=9 # three\r  w.2.test : 1\r",
        "w.1.test\nw.2.test\nW.1.TEST:2\n",
    };
    for (size_t i = 0; i < RUCT_LENGTH(files); i++) {
        assert_string_equal(hostfile(files[i]), "w.1.test:3 w.2.test:1");
    }
    assert_string_equal(hostfile("localhost\n127.0.0.1:2\n[::1]:3\n::1"), "localhost:7");
    assert_string_equal(hostfile("[me@fe80::9%ib0]:2"), "me@fe80::9%ib0:2");
}

static void a_bad_line_is_reported_with_its_number(UNUSED_STATE)
{
    assert_contains(hostfile("a\r\n\r\nb cpus=2\r\n"), "f, line 3: expected slots=N");
    assert_contains(hostfile("a\nb:0\n"), "f, line 2: a host has 1 to 65535 slots");
    assert_contains(hostfile("-oOption=x\n"), "f, line 1: \"-oOption=x\" is not a host's name");
    assert_contains(hostfile("a\nb:2:3\n"), "f, line 2: \"b:2:3\" is neither HOST:SLOTS nor");
    assert_contains(hostfile("a:2 slots=3\n"), "f, line 1: the host's slots are given twice");
    assert_contains(hostfile("# nothing\n"), "f names no host");
    char utf16[] = "\xff\xfe"
                   "a\0\n\0";
    assert_contains(outcome(ruct_hosts_read_text(utf16, sizeof utf16 - 1, "f", &hosts)), "UTF-8");
}

static void lists_beyond_the_limits_are_refused(UNUSED_STATE)
{
    assert_contains(outcome(ruct_hosts_read_file("/dev/zero", &hosts)), "at most 4 MiB");
    assert_contains(hostfile("a:65535\na\n"), "line 2: a has over 65535 slots");
    assert_contains(slurm("n[1-999999999]", NULL), "at most 4096 hosts");
}

static void slurms_lists_give_each_node_its_tasks(UNUSED_STATE)
{
    assert_string_equal(slurm("n[1-4]", "3,1(x3)"), "n1:3 n2:1 n3:1 n4:1");
    assert_string_equal(slurm("a,n[08-10,7]-ib", "2(x5)"),
                        "a:2 n08-ib:2 n09-ib:2 n10-ib:2 n7-ib:2");
    assert_string_equal(slurm("r[1-2]n[1,3]", NULL), "r1n1:1 r1n3:1 r2n1:1 r2n3:1");
    assert_contains(slurm("n[1-3]", "2(x2)"), "no number of tasks for n3");
    assert_contains(slurm("n[3-1]", NULL), "brackets must hold");
    assert_contains(slurm("n[1", NULL), "brackets must hold");
}

static void only_the_one_ructrun_of_an_allocation_takes_its_nodes(UNUSED_STATE)
{
    clearenv();
    setenv("SLURM_JOB_ID", "1", 1);
    setenv("SLURM_JOB_NODELIST", "n[1-2]", 1);
    setenv("SLURM_TASKS_PER_NODE", "2,1", 1);
    assert_string_equal(outcome(ruct_slurm_read_allocation(&hosts)), "n1:2 n2:1");
    setenv("SLURM_STEP_NUM_TASKS", "3", 1);
    assert_int_equal(ruct_slurm_read_allocation(&hosts), RUCT_OK);
    assert_int_equal(hosts.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hostfile_reads_as_people_write_it),
        cmocka_unit_test(a_bad_line_is_reported_with_its_number),
        cmocka_unit_test(lists_beyond_the_limits_are_refused),
        cmocka_unit_test(slurms_lists_give_each_node_its_tasks),
        cmocka_unit_test(only_the_one_ructrun_of_an_allocation_takes_its_nodes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
