#include "launcher/remote/addresses.h"
#include "launcher/resources/layout.h"

#include "support/unit.h"

#include <stdio.h>
#include <stdlib.h>

static ruct_options options;
static ruct_layout layout;

static ruct_error parse(const char *line)
{
    static char text[512];
    static char *argv[64];
    int argc = 0;
    snprintf(text, sizeof text, "ructrun %s", line);
    for (char *word = strtok(text, " "); word != NULL; word = strtok(NULL, " ")) {
        argv[argc++] = word;
    }
    argv[argc] = NULL;
    ruct_options_free(&options);
    ruct_layout_free(&layout);
    layout = (ruct_layout){0};
    RUCT_TRY(ruct_options_parse(argc, argv, &options));
    return ruct_layout_make(&options, &layout);
}

static void the_number_of_ranks_can_be_given_in_every_dialect(UNUSED_STATE)
{
    static const char *const lines[] = {
        "-n 4 a",
        "-np 4 a",
        "--np=4 a",
        "-n4 a",
        "-N 4 a",
        "--ppn 4 a",
        "-ppn 2 -n 4 a",
        "-H localhost:3,127.0.0.1 a",
        "-hosts [::1]:3,::1 -- a",
        "-host localhost -n 4 a",
        "--allow-run-as-root --oversubscribe -mca btl ^tcp --mca x=y z -genvall -np 4 a",
    };
    for (size_t i = 0; i < RUCT_LENGTH(lines); i++) {
        assert_int_equal(parse(lines[i]), RUCT_OK);
        assert_int_equal(layout.size, 4);
        assert_string_equal(options.programs[0].argv[0], "a");
    }
}

static void words_after_the_program_are_its_own(UNUSED_STATE)
{
    assert_int_equal(parse("a -n 3 --help"), RUCT_OK);
    assert_false(options.help);
    assert_int_equal(ruct_options_size(&options), 0);
    assert_string_equal(options.programs[0].argv[3], "--help");
}

static void a_colon_separates_programs_with_their_own_options(UNUSED_STATE)
{
    assert_int_equal(parse("-x A=1=2 -x PATH -n 2 a x : -env B=2 -wdir /w -genv C 3 b"), RUCT_OK);
    assert_int_equal(options.program_count, 2);
    assert_int_equal(ruct_options_size(&options), 3);
    assert_null(options.programs[0].argv[2]);
    assert_null(options.programs[0].directory);
    assert_string_equal(options.programs[1].directory, "/w");
    assert_int_equal(options.variable_count, 3);
    static const ruct_variable expected[] = {{"A=1=2", "1=2", -1}, {"C", "3", -1}, {"B=2", "2", 1}};
    for (size_t i = 0; i < RUCT_LENGTH(expected); i++) {
        assert_string_equal(options.variables[i].name, expected[i].name);
        assert_string_equal(options.variables[i].value, expected[i].value);
        assert_int_equal(options.variables[i].program, expected[i].program);
    }
}

static void a_bad_command_line_gets_its_cause(UNUSED_STATE)
{
    static const char *const cases[][2] = {
        {"", "no program to run"},
        {"a :", "no program to run after \":\""},
        {"-n", "-n needs a value"},
        {"-env A", "-env needs a name and a value"},
        {"-x =1 a", "-x needs the name of a variable"},
        {"-n 0 a", "from 1 to 65535, not \"0\""},
        {"-np ./a", "-np takes a number of ranks"},
        {"-n 65535 a : b", "65536 ranks"},
        {"--tag-output=1 a", "takes no value"},
        {"--report-binding a", "did you mean --report-bindings?"},
        {"-hostfle h a", "did you mean -hostfile?"},
        {"--frobnicate a", "ructrun --help"},
        {"- a", "unknown option -"},
        {"--bind-to cores a", "--bind-to takes none"},
        {"--map-by ppr:2 a", "--map-by takes"},
        {"--map-by slot:PE=0 a", "--map-by takes"},
        {"--host=-v a", "\"-v\" is not a host's name"},
        {"--host a;b a", "is not a host's name"},
        {"--host a:65535,b a", "65536 slots"},
        {"--gpus-per-rank 0 a", "a number of GPUs"},
        {"--rsh= a", "--rsh needs a command"},
        {"--host localhost:x a", "65535, not \"x\""},
        {"--host , a", "is empty"},
        {"--notag-output a", "unknown option --notag-output; ructrun --help"},
        {"--local a", "unknown option --local; ructrun --help"},
        {"--nooversubscibe a", "did you mean --nooversubscribe?"},
        {"--rsh-args x a", "unknown option --rsh-args"},
        {"--map-by seq:file=f a", "and the file to --hostfile"},
        {"-H a.t:4,b.t -n 3 --map-by seq a", "entries for only 2 of 3 ranks"},
        {"-H a.t -N 2 --map-by seq a", "takes neither -N"},
        {"--rank-by socket:span a", "--rank-by takes"},
        {"--bind-to cpu-list:ordered a", "add --cpu-list"},
        {"-bind-to socket:2 a", "--bind-to takes"},
        {"-outfile-pattern o.%p a", "-outfile-pattern takes text with %r"},
        {"--stdin 1,2 a", "one rank, all or none"},
        {"-N 1 a : -N 2 b", "needs -n too"},
        {"--gpus-per-rank 1 -x CUDA_VISIBLE_DEVICES=0 a : -x CUDA_VISIBLE_DEVICES=1 b",
         "the programs differ in CUDA_VISIBLE_DEVICES"},
        {"--app f a", "the command line can name none"},
        {"-H a.t:2 -n 3 --map-by slot:nooversubscribe a", "3 ranks do not fit in 2 slots"},
        {"-H a.t\tmax_slots=2,b.t -N 3 a", "a.t may take only 2 of its 3 ranks"},
        {"--hostfile /nonexistent a", "cannot read the hostfile /nonexistent"},
    };
    for (size_t i = 0; i < RUCT_LENGTH(cases); i++) {
        assert_int_equal(parse(cases[i][0]), RUCT_ERR_ARG);
        assert_contains(ruct_error_message(), cases[i][1]);
    }
}

/* The first letter of each rank's host. */
static const char *assign(const char *line)
{
    static char text[32];
    assert_int_equal(parse(line), RUCT_OK);
    memset(text, 0, sizeof text);
    for (int rank = 0; rank < layout.size; rank++) {
        text[rank] = ruct_layout_host_name(&layout, rank)[0];
    }
    return text;
}

static void ranks_fill_the_slots_in_order_and_neighbours_share_a_host(UNUSED_STATE)
{
    assert_string_equal(assign("-H a.t:3,b.t,a.t x"), "aaaab");
    assert_string_equal(assign("-H a.t:2,b.t:2 -n 3 x"), "aab");
    assert_string_equal(assign("-H a.t:2,b.t -n 7 x"), "aaaaabb");
    assert_string_equal(assign("-H a.t:2,b.t:2 -n 1 x : -n 2 y"), "aab");
}

static void ranks_can_be_assigned_round_robin_by_host(UNUSED_STATE)
{
    assert_string_equal(assign("-H a.t:3,b.t,c.t:2 --map-by node x"), "abcaca");
    assert_string_equal(assign("-H a.t,b.t --map-by node -n 5 x"), "ababa");
    assert_string_equal(assign("-H a.t:8,b.t -ppn 2 x"), "aabb");
    assert_string_equal(assign("-H a.t,b.t -N 2 -n 6 x"), "aabbaa");
    assert_string_equal(assign("-H a.t,b.t --map-by ppr:3:node x"), "aaabbb");
}

static void ranks_can_be_numbered_otherwise_than_they_were_mapped(UNUSED_STATE)
{
    assert_string_equal(assign("-H a.t:3,b.t:3 -n 4 --rank-by node x"), "abaa");
    assert_string_equal(assign("-H a.t:3,b.t:3 -n 4 --map-by node --rank-by slot x"), "aabb");
    assert_string_equal(assign("-H a.t:3,b.t:3 -n 4 --map-by socket:span x"), "aabb");
    assert_string_equal(assign("-H a.t:2,b.t:2 --bynode x"), "abab");
    assert_string_equal(assign("-H localhost,a.t:2,b.t:2 --nolocal --pernode x"), "ab");
}

static void hosts_belong_to_their_program_unless_only_one_has_any(UNUSED_STATE)
{
    assert_string_equal(assign("-H b.t -n 2 x : -H a.t -n 2 y"), "bbaa");
    assert_string_equal(assign("-H a.t,b.t -n 2 x : -H a.t,b.t -n 4 y"), "abaabb");
    assert_string_equal(assign("-H a.t:2,b.t:2 -n 2 x : -H a.t:2,b.t:2 -n 2 y"), "aabb");
    assert_string_equal(assign("-H a.t,b.t x : -H c.t y : z"), "acb");
    assert_string_equal(assign("x : -H a.t,b.t y"), "ab");
    assert_string_equal(assign("-H a.t,b.t,c.t -N 2 -n 4 x : -N 1 -n 1 y"), "aabbc");
    assert_string_equal(assign("-H a.t:4,b.t:4 -env I_MPI_PERHOST 1 -n 2 x : -n 3 y"), "abaaa");
    assert_string_equal(assign("-H a.t,b.t x : -H c.t y"), "ac");
    assert_int_equal(layout.hosts.count, 2);
}

static void ranks_can_follow_the_entries_of_a_list(UNUSED_STATE)
{
    assert_string_equal(assign("-H a.t,b.t:4,b.t,c.t:0,a.t --map-by seq x"), "abba");
    assert_string_equal(assign("-H a.t,b.t,c.t,a.t,^b.t -mca rmaps seq x"), "aca");
    assert_string_equal(assign("-H b.t,a.t,b.t --map-by seq x : -n 2 y"), "bab");
    assert_string_equal(assign("-H a.t,b.t,a.t -n 3 --map-by seq x : -H c.t y"), "abac");
}

static void options_that_programs_repeat_are_the_jobs(UNUSED_STATE)
{
    assert_string_equal(assign("-H a.t,b.t -N 1 x : -N 1 y"), "ab");
    assert_int_equal(parse("-H a.t,b.t --map-by ppr:1:socket x : --map-by ppr:1:socket y"),
                     RUCT_OK);
    assert_int_equal(options.policy.ranks_per_domain, 1);
    assert_int_equal(options.warnings.length, 0);
    assert_int_equal(parse("--grace 1 a : --grace 2 b"), RUCT_OK);
    assert_int_equal(options.grace, 2);
    assert_int_not_equal(options.warnings.length, 0);
}

static void one_entrys_limit_does_not_take_anothers_slots(UNUSED_STATE)
{
    assert_string_equal(assign("-H a.t\tmax_slots=2,b.t,a.t:2 x"), "aaaab");
}

static void a_setting_for_the_remote_shell_leaves_slurm_its_srun(UNUSED_STATE)
{
    setenv("SLURM_JOB_ID", "1", 1);
    setenv("SLURM_JOB_NODELIST", "a.t,b.t", 1);
    assert_int_equal(parse("-mca plm_rsh_agent /usr/bin/ssh x"), RUCT_OK);
    assert_true(layout.by_scheduler);
    assert_int_equal(parse("-mca plm rsh -mca plm_rsh_agent /usr/bin/ssh x"), RUCT_OK);
    assert_false(layout.by_scheduler);
    assert_int_equal(parse("--rsh /usr/bin/ssh x"), RUCT_OK);
    assert_false(layout.by_scheduler);
    unsetenv("SLURM_JOB_ID");
}

static void a_variable_for_another_launcher_refuses_no_job(UNUSED_STATE)
{
    static const char *const variables[][2] = {{"OMPI_MCA_plm", "isolated"},
                                               {"HYDRA_LAUNCHER", "fork"},
                                               {"I_MPI_HYDRA_BOOTSTRAP", "pdsh"},
                                               {"OMPI_MCA_rmaps_base_no_oversubscribe", "1"}};
    for (size_t i = 0; i < RUCT_LENGTH(variables); i++) {
        setenv(variables[i][0], variables[i][1], 1);
        assert_string_equal(assign("-H a.t:1,b.t:1 -n 3 --oversubscribe x"), "aab");
        unsetenv(variables[i][0]);
    }
    assert_int_equal(parse("-launcher fork --stdin all -n 2 x"), RUCT_OK);
}

static const char *offered(const char *line)
{
    static char chosen[RUCT_ADDRESS_MAX];
    assert_int_equal(parse(line), RUCT_OK);
    assert_int_equal(ruct_addresses_choose(&options, "192.0.2.1:7,127.0.0.1:7", chosen), RUCT_OK);
    return chosen;
}

static void agents_are_offered_the_addresses_that_a_setting_allows(UNUSED_STATE)
{
    assert_string_equal(offered("x"), "192.0.2.1:7,127.0.0.1:7");
    assert_string_equal(offered("-mca oob_tcp_if_include nosuch0,lo x"), "127.0.0.1:7");
    assert_string_equal(offered("-mca oob_tcp_if_exclude 192.0.2.0/24 x"), "127.0.0.1:7");
}

static void other_launchers_spellings_set_our_options(UNUSED_STATE)
{
    assert_int_equal(
        parse("-bind-to-socket -bycore -v -do-not-launch -prepend-timestamp -genvnone "
              "-disable-auto-cleanup -l --display bind,alloc --output merge -s none a"),
        RUCT_OK);
    assert_true(options.policy.bind_to == RUCT_LEVEL_SOCKET &&
                options.policy.domain == RUCT_LEVEL_CORE);
    assert_true(options.display_map && options.dry_run && options.timestamps && options.recovery);
    assert_true(options.report_bindings && options.display_allocation && options.merge_stderr);
    assert_string_equal(options.line_prefix, "[%r] ");
    assert_int_equal(options.stdin_rank, RUCT_STDIN_NONE);
}

static void a_host_without_ranks_gets_no_agent(UNUSED_STATE)
{
    assert_int_equal(parse("-H a.t:2,b.t,c.t -n 3 x"), RUCT_OK);
    assert_int_equal(layout.hosts.count, 2);
    assert_int_equal(parse("-H localhost:2,b.t -n 2 x"), RUCT_OK);
    assert_int_equal(layout.hosts.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_number_of_ranks_can_be_given_in_every_dialect),
        cmocka_unit_test(words_after_the_program_are_its_own),
        cmocka_unit_test(a_colon_separates_programs_with_their_own_options),
        cmocka_unit_test(a_bad_command_line_gets_its_cause),
        cmocka_unit_test(ranks_fill_the_slots_in_order_and_neighbours_share_a_host),
        cmocka_unit_test(ranks_can_be_assigned_round_robin_by_host),
        cmocka_unit_test(ranks_can_be_numbered_otherwise_than_they_were_mapped),
        cmocka_unit_test(hosts_belong_to_their_program_unless_only_one_has_any),
        cmocka_unit_test(ranks_can_follow_the_entries_of_a_list),
        cmocka_unit_test(options_that_programs_repeat_are_the_jobs),
        cmocka_unit_test(one_entrys_limit_does_not_take_anothers_slots),
        cmocka_unit_test(a_setting_for_the_remote_shell_leaves_slurm_its_srun),
        cmocka_unit_test(a_variable_for_another_launcher_refuses_no_job),
        cmocka_unit_test(agents_are_offered_the_addresses_that_a_setting_allows),
        cmocka_unit_test(other_launchers_spellings_set_our_options),
        cmocka_unit_test(a_host_without_ranks_gets_no_agent),
    };
    unsetenv("SLURM_JOB_ID");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
