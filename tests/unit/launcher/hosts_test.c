#include "launcher/resources/job_hosts.h"
#include "launcher/resources/slurm.h"

#include "support/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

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
    return outcome(ruct_hosts_read_text(RUCT_HOSTFILE_PLAIN, text, "f", &hosts));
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
        "w.1.test cpu=3 cpu-max=4 // three\nw.2.test count=1 # no /* here\n",
        "/* old:\nw.3.test */ w.1.test 3\nw.2.test /* slots=2 */\n",
        "w.1.test max-slots=3\nw.2.test port=2222\n",
    };
    for (size_t i = 0; i < RUCT_LENGTH(files); i++) {
        assert_string_equal(hostfile(files[i]), "w.1.test:3 w.2.test:1");
    }
    assert_string_equal(hostfile("localhost\n127.0.0.1:2\n[::1]:3\n::1"), "localhost:7");
    assert_string_equal(hostfile("[me@fe80::9%ib0]:2"), "me@fe80::9%ib0:2");
    assert_string_equal(hostfile("a:2 user=me\nb user-name=you\nc slots=0"), "me@a:2 you@b:1 c:0");
}

static void a_bad_line_is_reported_with_its_number(UNUSED_STATE)
{
    assert_contains(hostfile("a\r\n\r\nb cpus=2\r\n"), "f, line 3: expected slots=N");
    assert_contains(hostfile("a\nb:-1\n"), "f, line 2: a host's slots must be 0 to 65535");
    assert_contains(hostfile("a binding=user:0,1\n"), "--bind-to serves all hosts");
    assert_contains(hostfile("a ifhn=a-ib\n"), "RUCT_IFACE picks");
    assert_contains(hostfile("+n0\n"), "is a relative host");
    assert_contains(hostfile("a user=-oOption\n"), "is not a host's name");
    assert_contains(hostfile("me@a user=you\n"), "one user's name");
    assert_contains(hostfile("a port=1\na port=2\n"), "line 2: a has two ports");
    assert_contains(hostfile("a\n/* b\n"), "f ends inside a comment");
    assert_contains(hostfile("-oOption=x\n"), "f, line 1: \"-oOption=x\" is not a host's name");
    assert_contains(hostfile("a\nb:2:3\n"), "f, line 2: \"b:2:3\" is neither HOST:SLOTS nor");
    assert_contains(hostfile("a:2 slots=3\n"), "f, line 1: the host's slots are given twice");
    assert_contains(hostfile("# nothing\n"), "f names no host");
    /* This file has NULs between its words, as UTF-16 has between its letters. */
    assert_contains(outcome(ruct_hosts_read_file("/proc/self/cmdline", &hosts)), "UTF-8");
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

static void gpus_per_task_are_read_in_the_form_of_any_slurm(UNUSED_STATE)
{
    static const char *const two[] = {"gres:gpu:2",
                                      "gres/gpu:2",
                                      "cpu=4,gres/gpu=2",
                                      "gres/gpu:a100=2,cpu:8",
                                      "gres/gpumem=9,gres/gpu:1g.5gb:2",
                                      "gres/gpu:a100,gres/gpu"};
    clearenv();
    for (size_t i = 0; i < RUCT_LENGTH(two); i++) {
        setenv("SLURM_TRES_PER_TASK", two[i], 1);
        assert_int_equal(ruct_slurm_gpus_per_task(), 2);
    }
    setenv("SLURM_TRES_PER_TASK", "cpu=4", 1);
    assert_int_equal(ruct_slurm_gpus_per_task(), 0);
    setenv("SLURM_GPUS_PER_TASK", "a100:2,v100:1", 1);
    assert_int_equal(ruct_slurm_gpus_per_task(), 3);
}

/* A path that reads as `content`, once. */
static const char *file_with(const char *content)
{
    static char paths[4][32];
    static size_t used;
    char *path = paths[used++ % RUCT_LENGTH(paths)];
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], content, strlen(content)), strlen(content));
    close(ends[1]);
    snprintf(path, sizeof paths[0], "/proc/self/fd/%d", ends[0]);
    return path;
}

static ruct_scheduler scheduler;

/* The job's hosts, given a --hostfile with this content and this --host. Either may be NULL. */
static const char *job(const char *content, const char *list)
{
    ruct_host_list lists[2];
    ruct_options options = {.host_lists = lists};
    if (content != NULL) {
        lists[options.host_list_count++] = (ruct_host_list){file_with(content), true, -1, false};
    }
    if (list != NULL) {
        lists[options.host_list_count++] = (ruct_host_list){list, false, -1, false};
    }
    return outcome(ruct_job_hosts_find(&options, &hosts, NULL, &scheduler));
}

static void host_picks_from_a_hostfile_that_lists_its_hosts_and_else_adds(UNUSED_STATE)
{
    static const char file[] = "a.test:2\nb:3 user=me\nc slots=0\n";
    clearenv();
    assert_string_equal(job(file, NULL), "a.test:2 me@b:3");
    assert_string_equal(job(file, "b,a"), "me@b:3 a.test:2");
    assert_string_equal(job(file, "b,b,c:1"), "me@b:2 c:1");
    assert_string_equal(job(file, "a.test,d"), "a.test:3 me@b:3 d:1");
    assert_string_equal(job(file, "^a"), "me@b:3");
    assert_string_equal(job("a\n^b\nb:2\n", NULL), "a:1");
    assert_contains(job(file, "c"), "the hostfile gives c no slots");
    assert_contains(job("a slots=0\n", NULL), "no host is left");
}

static void the_peers_variables_name_a_default_hostfile(UNUSED_STATE)
{
    static const char *const variables[] = {"OMPI_MCA_orte_default_hostfile",
                                            "PRTE_MCA_prte_default_hostfile", "HYDRA_HOST_FILE",
                                            "I_MPI_HYDRA_HOST_FILE"};
    for (size_t i = 0; i < RUCT_LENGTH(variables); i++) {
        clearenv();
        setenv(variables[i], file_with("a:2\nb\n"), 1);
        assert_string_equal(job(NULL, NULL), "a:2 b:1");
        setenv(variables[i], file_with("a:2\nb\n"), 1);
        assert_string_equal(job(NULL, "c"), "c:1");
        setenv(variables[i], "/nowhere", 1);
        assert_contains(job(NULL, NULL), variables[i]);
        assert_string_equal(job("d\n", NULL), "d:1");
    }
    setenv("OMPI_MCA_orte_set_default_slots", "4", 1);
    assert_string_equal(job("a:2\nb\n", NULL), "a:2 b:4");
}

static void each_scheduler_gives_its_hosts_and_slots(UNUSED_STATE)
{
    clearenv();
    setenv("PE_HOSTFILE", file_with("a 2 x.q@a UNDEFINED\r\nb 1 x.q@b 0,0:0,1\r\na 1 y.q@a <NULL>"),
           1);
    assert_string_equal(job(NULL, NULL), "a:3 b:1");
    assert_int_equal(scheduler, RUCT_SCHEDULER_GRID_ENGINE);
    setenv("LSB_DJOB_HOSTFILE", file_with("a\na\nb\n"), 1);
    assert_string_equal(job(NULL, NULL), "a:2 b:1");
    setenv("LSB_MCPU_HOSTS", "a 4 b", 1);
    assert_contains(job(NULL, NULL), "LSB_MCPU_HOSTS: no number of slots follows \"b\"");
    setenv("LSB_MCPU_HOSTS", "a 4 b 2 ", 1);
    assert_string_equal(job(NULL, NULL), "a:4 b:2");
    assert_int_equal(scheduler, RUCT_SCHEDULER_LSF);
    setenv("PBS_NODEFILE", file_with("a\nb\na\nb\n"), 1);
    assert_string_equal(job(NULL, NULL), "a:2 b:2");
    assert_int_equal(scheduler, RUCT_SCHEDULER_PBS);
    setenv("PBS_NODEFILE", "/nowhere", 1);
    assert_contains(job(NULL, NULL), "PBS_NODEFILE: cannot read");
    assert_string_equal(job(NULL, "c"), "c:1");
}

static void only_hosts_of_the_allocation_are_the_schedulers(UNUSED_STATE)
{
    clearenv();
    setenv("LSB_MCPU_HOSTS", "a.test 4 b.test 2", 1);
    assert_string_equal(job("B:3\n", NULL), "b.test:3");
    assert_int_equal(scheduler, RUCT_SCHEDULER_LSF);
    assert_string_equal(job("^a\n", NULL), "b.test:2");
    assert_string_equal(job(NULL, "a,c"), "a:1 c:1");
    assert_int_equal(scheduler, RUCT_SCHEDULER_NONE);
    setenv("HYDRA_HOST_FILE", file_with("b\n"), 1);
    assert_string_equal(job(NULL, NULL), "b.test:1");
    setenv("HYDRA_HOST_FILE", file_with("c\n"), 1);
    assert_string_equal(job(NULL, NULL), "a.test:4 b.test:2");

    setenv("HYDRA_HOST_FILE", file_with("b\n"), 1);
    setenv("RUCT_TRACKER", "an outer job's", 1);
    assert_int_equal(ruct_job_hosts_find(&(ruct_options){0}, &hosts, NULL, &scheduler), RUCT_OK);
    assert_int_equal(hosts.count, 0);
}

static const char *launcher(ruct_scheduler allocation, const char *word)
{
    bool own;
    ruct_error error =
        ruct_scheduler_choose_launcher(allocation, &(ruct_options){.launcher = word}, &own);
    return error != RUCT_OK ? ruct_error_message() : own ? "own" : "ssh";
}

static void a_launcher_that_is_asked_for_is_used_or_refused(UNUSED_STATE)
{
    clearenv();
    setenv("HYDRA_BOOTSTRAP", "slurm", 1);
    assert_string_equal(launcher(RUCT_SCHEDULER_NONE, NULL), "ssh");
    assert_string_equal(launcher(RUCT_SCHEDULER_PBS, NULL), "own");
    assert_string_equal(launcher(RUCT_SCHEDULER_PBS, "tm"), "own");
    assert_string_equal(launcher(RUCT_SCHEDULER_PBS, "^slurm"), "own");
    assert_string_equal(launcher(RUCT_SCHEDULER_PBS, "^slurm,tm"), "ssh");
    assert_contains(launcher(RUCT_SCHEDULER_PBS, "lsf"), "needs an allocation of LSF");
    assert_contains(launcher(RUCT_SCHEDULER_PBS, "fork"), "on this host alone");
    assert_contains(launcher(RUCT_SCHEDULER_NONE, "pdsh"), "--rsh takes any command");
    setenv("I_MPI_HYDRA_BOOTSTRAP", "ssh", 1);
    assert_string_equal(launcher(RUCT_SCHEDULER_SLURM, NULL), "ssh");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hostfile_reads_as_people_write_it),
        cmocka_unit_test(a_bad_line_is_reported_with_its_number),
        cmocka_unit_test(lists_beyond_the_limits_are_refused),
        cmocka_unit_test(slurms_lists_give_each_node_its_tasks),
        cmocka_unit_test(only_the_one_ructrun_of_an_allocation_takes_its_nodes),
        cmocka_unit_test(gpus_per_task_are_read_in_the_form_of_any_slurm),
        cmocka_unit_test(host_picks_from_a_hostfile_that_lists_its_hosts_and_else_adds),
        cmocka_unit_test(the_peers_variables_name_a_default_hostfile),
        cmocka_unit_test(each_scheduler_gives_its_hosts_and_slots),
        cmocka_unit_test(only_hosts_of_the_allocation_are_the_schedulers),
        cmocka_unit_test(a_launcher_that_is_asked_for_is_used_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
