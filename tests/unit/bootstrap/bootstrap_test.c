/* A process joins a job only once, so each rank here is a child, and the test is its tracker. */
#include "base/clock.h"
#include "base/log.h"
#include "base/settings.h"
#include "bootstrap/bootstrap.h"
#include "tracker/tracker.h"

#include "support/unit.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* For children, where CMocka's assertions would go on to run the other tests. */
#define REQUIRE(condition) require(condition, #condition)

static void require(bool holds, const char *condition)
{
    if (!holds) {
        fprintf(stderr, "%s is false; last failure: %s\n", condition, ruct_error_message());
        _exit(99);
    }
}

static ruct_tracker *tracker;
static char hook_log[256];

static void on_logged(void *context, int rank, const char *lines, size_t length)
{
    (void)context;
    snprintf(hook_log, sizeof hook_log, "%d: %.*s", rank, (int)length, lines);
}

static void on_aborted(void *context, int rank, int code, const char *reason)
{
    (void)context;
    snprintf(hook_log, sizeof hook_log, "%d: %d, %s", rank, code, reason);
}

static void on_lost(void *context, int rank, const char *cause)
{
    (void)context;
    (void)rank;
    ruct_tracker_announce_failure(tracker, cause != NULL ? cause : "a rank left");
}

static void set_number(const char *name, int number)
{
    char text[16];
    snprintf(text, sizeof text, "%d", number);
    setenv(name, text, 1);
}

/* Gives the ranks' exit statuses, ORed. */
static int run_job(int size, void (*rank_main)(int rank))
{
    hook_log[0] = '\0';
    assert_int_equal(ruct_tracker_open(size,
                                       (ruct_tracker_hooks){on_logged, on_aborted, on_lost, NULL},
                                       &tracker),
                     RUCT_OK);
    fflush(NULL);
    for (int rank = 0; rank < size; rank++) {
        if (fork() == 0) {
            alarm(30);
            clearenv();
            setenv(RUCT_ENV_TRACKER, ruct_tracker_address(tracker), 1);
            setenv(RUCT_ENV_TOKEN, ruct_tracker_token(tracker), 1);
            set_number(RUCT_ENV_RANK, rank);
            set_number(RUCT_ENV_SIZE, size);
            set_number(RUCT_ENV_APPNUM, rank / 2);
            REQUIRE(ruct_settings_load() == RUCT_OK);
            rank_main(rank);
            _exit(0);
        }
    }
    int statuses = 0;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) >= 0;) {
        statuses |= pid == 0 ? 0 : WIFEXITED(status) ? WEXITSTATUS(status) : 128;
        poll(&(struct pollfd){.fd = ruct_tracker_descriptor(tracker), .events = POLLIN}, 1, 1);
        assert_int_equal(ruct_tracker_serve(tracker, ruct_clock_now()), RUCT_OK);
    }
    ruct_tracker_close(tracker);
    return statuses;
}

static ruct_error fence(void)
{
    RUCT_TRY(ruct_bootstrap_fence_start());
    while (!ruct_bootstrap_fence_ended()) {
        poll(&(struct pollfd){.fd = ruct_bootstrap_descriptor(), .events = POLLIN}, 1, -1);
        RUCT_TRY(ruct_bootstrap_poll());
    }
    return RUCT_OK;
}

static void exchange_values(void)
{
    static char value[RUCT_BOOTSTRAP_VALUE_MAX + 1];
    size_t size;
    memset(value, ruct_job.rank, sizeof value);
    REQUIRE(ruct_bootstrap_put("address", value, sizeof value) == RUCT_ERR_INTERN);
    REQUIRE(ruct_bootstrap_put("address", value, RUCT_BOOTSTRAP_VALUE_MAX) == RUCT_OK);
    REQUIRE(ruct_bootstrap_put("empty", NULL, 0) == RUCT_OK);
    REQUIRE(fence() == RUCT_OK);

    REQUIRE(ruct_bootstrap_fence_start() == RUCT_OK);
    for (int peer = 0; peer < ruct_job.size; peer++) {
        REQUIRE(ruct_bootstrap_get(peer, "address", value, 1, &size) == RUCT_ERR_INTERN);
        REQUIRE(ruct_bootstrap_get(peer, "empty", NULL, 0, &size) == RUCT_OK && size == 0);
        REQUIRE(ruct_bootstrap_get(peer, "address", value, sizeof value, &size) == RUCT_OK);
        REQUIRE(size == RUCT_BOOTSTRAP_VALUE_MAX && value[0] == peer && value[size - 1] == peer);
    }
    if (getenv("PMIX_RANK") == NULL && getenv("PMI_FD") == NULL) {
        REQUIRE(ruct_bootstrap_get(0, "absent", value, 1, &size) == RUCT_ERR_NO_SUCH_KEY);
    }
    while (!ruct_bootstrap_fence_ended()) {
        poll(&(struct pollfd){.fd = ruct_bootstrap_descriptor(), .events = POLLIN}, 1, -1);
        REQUIRE(ruct_bootstrap_poll() == RUCT_OK);
    }
}

static void be_a_rank_of_five(int rank)
{
    REQUIRE(ruct_bootstrap_rank() == rank);
    REQUIRE(ruct_bootstrap_init() == RUCT_OK);
    REQUIRE(ruct_job.rank == rank && ruct_job.size == 5 && ruct_job.appnum == rank / 2);
    REQUIRE(ruct_job.host_count == 1 && ruct_job.host_of[4] == 0);
    exchange_values();
    if (rank == 3) {
        ruct_log("a %s", "line");
    }
    REQUIRE(ruct_bootstrap_finalize() == RUCT_OK);
    REQUIRE(ruct_bootstrap_rank() == rank);
}

static void ranks_exchange_values_and_log_through_the_tracker(UNUSED_STATE)
{
    assert_int_equal(run_job(5, be_a_rank_of_five), 0);
    assert_string_equal(hook_log, "3: ructmpi: a line\n");
}

static void be_a_singleton(int rank)
{
    (void)rank;
    clearenv();
    setenv("SLURM_NTASKS", "8", 1);
    setenv("SLURM_PROCID", "0", 1);
    REQUIRE(ruct_bootstrap_init() == RUCT_OK);
    REQUIRE(ruct_job.rank == 0 && ruct_job.size == 1 && ruct_bootstrap_descriptor() == -1);
    exchange_values();
    REQUIRE(ruct_bootstrap_finalize() == RUCT_OK);
}

static void a_batch_scripts_process_is_a_job_of_one_rank(UNUSED_STATE)
{
    assert_int_equal(run_job(1, be_a_singleton), 0);
}

static void start_under_other_launchers(int rank)
{
    static const char *const variables[] = {
        "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "PMIX_RANK", "SLURM_STEP_NUM_TASKS", "RUCT_SIZE",
        "I_MPI_HYDRA_UUID",     "PMI_PORT"};
    (void)rank;
    for (size_t i = 0; i < RUCT_LENGTH(variables); i++) {
        clearenv();
        setenv(variables[i], "2", 1);
        REQUIRE(ruct_bootstrap_init() == RUCT_ERR_OTHER);
        REQUIRE(strstr(ruct_error_message(), "start the program with ructrun") != NULL);
    }
    clearenv();
    setenv("SLURM_STEP_NUM_TASKS", "1", 1);
    setenv("PMIX_RANK", "0", 1);
    REQUIRE(ruct_bootstrap_init() == RUCT_OK && ruct_job.size == 1);
}

static void one_of_several_under_another_launcher_is_refused(UNUSED_STATE)
{
    assert_int_equal(run_job(1, start_under_other_launchers), 0);
}

static void outlive_rank_1(int rank)
{
    REQUIRE(ruct_bootstrap_init() == RUCT_OK);
    if (rank == 0) {
        REQUIRE(fence() == RUCT_ERR_PEER_LOST);
        ruct_error_record(0, "something else");
        REQUIRE(ruct_bootstrap_poll() == RUCT_ERR_PEER_LOST);
        REQUIRE(strcmp(ruct_error_message(), "a rank left") == 0);
    }
}

static void a_lost_rank_fails_the_others_from_then_on(UNUSED_STATE)
{
    assert_int_equal(run_job(2, outlive_rank_1), 0);
}

static void wait_for_missing_ranks(int rank)
{
    ruct_settings.start_timeout = 1;
    REQUIRE(rank == 1 || ruct_bootstrap_init() == RUCT_ERR_START_TIMEOUT);
}

static void start_up_times_out(UNUSED_STATE)
{
    assert_int_equal(run_job(2, wait_for_missing_ranks), 0);
}

static void abort_before_init(int rank)
{
    ruct_bootstrap_abort(rank + 512, "early");
}

static void abort_after_finalize(int rank)
{
    REQUIRE(ruct_bootstrap_init() == RUCT_OK && ruct_bootstrap_finalize() == RUCT_OK);
    clearenv();
    ruct_bootstrap_abort(rank + 6, "late");
}

static void an_abort_reaches_the_tracker_at_any_stage(UNUSED_STATE)
{
    assert_int_equal(run_job(1, abort_before_init), 1);
    assert_string_equal(hook_log, "0: 512, early");
    assert_int_equal(run_job(1, abort_after_finalize), 6);
    assert_string_equal(hook_log, "0: 6, late");
}

static void wait_for_the_last_rank_in_a_fence(void)
{
    int last = ruct_job.size - 1;
    size_t size;
    poll(NULL, 0, ruct_job.rank == last ? 50 : 0);
    int64_t entered = ruct_clock_now();
    REQUIRE(fence() == RUCT_OK);
    int64_t left = ruct_clock_now();
    REQUIRE(ruct_bootstrap_put("entered", &entered, sizeof entered) == RUCT_OK);
    REQUIRE(fence() == RUCT_OK);
    REQUIRE(ruct_bootstrap_get(last, "entered", &entered, sizeof entered, &size) == RUCT_OK);
    REQUIRE(left >= entered);
}

/* For the system tests, which run this under real launchers, on hosts that share a clock. */
static int be_a_rank_of_another_launcher(void)
{
    REQUIRE(ruct_settings_load() == RUCT_OK && ruct_bootstrap_init() == RUCT_OK);
    wait_for_the_last_rank_in_a_fence();
    exchange_values();
    REQUIRE(fence() == RUCT_OK && ruct_bootstrap_finalize() == RUCT_OK);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "--rank") == 0) {
        return be_a_rank_of_another_launcher();
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_exchange_values_and_log_through_the_tracker),
        cmocka_unit_test(a_batch_scripts_process_is_a_job_of_one_rank),
        cmocka_unit_test(one_of_several_under_another_launcher_is_refused),
        cmocka_unit_test(a_lost_rank_fails_the_others_from_then_on),
        cmocka_unit_test(start_up_times_out),
        cmocka_unit_test(an_abort_reaches_the_tracker_at_any_stage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
