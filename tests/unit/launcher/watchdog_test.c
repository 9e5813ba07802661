/* The watchdog and its reports, over a job of 1,000 ranks that exist only as journals and waits. */
#include "base/byte_queue.h"
#include "base/clock.h"
#include "datatype/type.h"
#include "launcher/diagnose/watchdog.h"
#include "support/unit.h"

#include <stdio.h>

enum {
    RANKS = 1000,
    PER_HOST = 100,
    HOSTS = RANKS / PER_HOST,
};

static struct {
    ruct_journal journals[RANKS];
    ruct_rank_state states[RANKS];
    ruct_page_wait waits[RANKS];
    ruct_watchdog watchdog;
    int64_t now;
    int silent_host;
    int snapshots;
    int reports;
    bool fatal;
    bool garbled;
    char report[4096];
} job;

static void append(ruct_byte_queue *pages, const void *bytes, size_t length)
{
    assert_int_equal(ruct_byte_queue_append(pages, bytes, length), RUCT_OK);
}

static void reply(int host, int round, bool with_pages)
{
    static unsigned noise = 1;
    ruct_byte_queue pages = {0};
    bool blocked = false;
    for (int rank = host * PER_HOST; rank < (host + 1) * PER_HOST; rank++) {
        ruct_journal_view view;
        assert_true(ruct_journal_copy(&job.journals[rank], &view));
        blocked |= job.states[rank].wait_count > 0;
        append(&pages, &job.states[rank], sizeof(ruct_rank_state));
        append(&pages, &job.waits[rank], job.states[rank].wait_count * sizeof(ruct_page_wait));
        append(&pages, &view, sizeof view);
    }
    for (size_t i = 0; job.garbled && i < 200; i++) {
        noise = noise * 1103515245U + 12345U;
        pages.memory[(noise >> 8) % pages.length] = (char)noise;
    }
    ruct_watchdog_add_reply(&job.watchdog, round, blocked, pages.memory,
                            with_pages ? pages.length : 0);
    ruct_byte_queue_clear(&pages);
}

static void probe(void *context, int round, bool with_pages)
{
    (void)context;
    job.snapshots += with_pages;
    for (int host = 0; host < HOSTS; host++) {
        if (host != job.silent_host) {
            reply(host, round, with_pages);
        }
    }
}

static void locate(void *context, int rank, ruct_snapshot_rank *seen)
{
    static const char *const names[] = {"n0", "n1", "n2", "n3", "n4", "n5", "n6", "n7", "n8", "n9"};
    (void)context;
    seen->host = names[rank / PER_HOST];
    seen->has_joined = true;
}

static void report(void *context, const char *lines, bool fatal)
{
    (void)context;
    job.reports++;
    job.fatal = fatal;
    snprintf(job.report, sizeof job.report, "%s", lines);
}

static int start_job(UNUSED_STATE)
{
    memset(&job, 0, sizeof job);
    job.now = RUCT_SECOND;
    job.silent_host = -1;
    for (int rank = 0; rank < RANKS; rank++) {
        ruct_journal_open(&job.journals[rank], 1, rank, RANKS);
        ruct_journal_name(&job.journals[rank], "MPI_COMM_WORLD");
        job.states[rank] = (ruct_rank_state){.rank = rank,
                                             .pid = 5000 + rank,
                                             .journal_count = 1,
                                             .phase = RUCT_PHASE_RUNNING,
                                             .has_page = true,
                                             .check_enabled = true,
                                             .process_state = 'S'};
    }
    ruct_watchdog_hooks hooks = {probe, locate, report, NULL};
    return ruct_watchdog_open(RANKS, HOSTS, hooks, job.now, &job.watchdog) != RUCT_OK;
}

static int end_job(UNUSED_STATE)
{
    ruct_watchdog_close(&job.watchdog);
    return 0;
}

static void advance_clock(int milliseconds)
{
    for (int64_t end = job.now + milliseconds * RUCT_MILLISECOND;
         ruct_watchdog_deadline(&job.watchdog) <= end;) {
        job.now = RUCT_MAX(job.now, ruct_watchdog_deadline(&job.watchdog));
        ruct_watchdog_serve(&job.watchdog, job.now);
    }
}

static void allreduce(int rank, unsigned count, ruct_type_id type, ruct_op_id op)
{
    ruct_signature signature = ruct_signature_make(RUCT_COLL_ALLREDUCE, count * UINT64_C(4), 0);
    ruct_signature_add_reduction(&signature, op, RUCT_ELEMENT_I32, type);
    ruct_journal_add(&job.journals[rank], signature);
    job.states[rank].last_op = ruct_last_op_make(RUCT_LAST_OP_COLLECTIVE, 0, 0);
}

static void sum(int rank, unsigned count)
{
    allreduce(rank, count, RUCT_TYPE_INT, RUCT_OP_SUM);
}

/* Begins a new wait: for a message from `peer`, or else in the latest collective. */
static void wait_for(int rank, int peer, int seconds)
{
    ruct_page_wait *wait = &job.waits[rank];
    *wait = (ruct_page_wait){
        .wait_reason = {.peer = peer, .number = peer < 0 ? job.journals[rank].calls : 0},
        .serial = wait->serial + 1,
        .waited = seconds * RUCT_SECOND,
        .report_after = 60 * RUCT_SECOND};
    snprintf(wait->wait_reason.text, sizeof wait->wait_reason.text,
             peer < 0 ? "a sum" : "a receive from %d", peer);
    job.states[rank].wait_count = 1;
}

static int lines_in_report(void)
{
    int lines = 0;
    for (const char *c = job.report; *c != '\0'; c++) {
        lines += *c == '\n';
    }
    return lines;
}

static void one_rank_in_a_thousand_takes_three_lines(UNUSED_STATE)
{
    for (int rank = 0; rank < RANKS; rank++) {
        for (unsigned i = 0; i < 11; i++) {
            sum(rank, i);
        }
        allreduce(rank, 4, rank % 2 ? RUCT_TYPE_INT32_T : RUCT_TYPE_INT,
                  rank == 250 ? RUCT_OP_MAX : RUCT_OP_SUM);
    }
    wait_for(0, -1, 0);
    advance_clock(500);
    assert_true(job.fatal);
    assert_string_equal(job.report,
                        "ructmpi: ranks disagree in collective 12 on MPI_COMM_WORLD\n"
                        "  ranks 0-249,251-999: MPI_Allreduce(count=4, MPI_INT, MPI_SUM)\n"
                        "  rank 250 (n2): MPI_Allreduce(count=4, MPI_INT, MPI_MAX)\n");
}

static void a_thousand_different_calls_take_a_few_lines(UNUSED_STATE)
{
    for (int rank = 0; rank < RANKS; rank++) {
        sum(rank, rank % 2 ? (unsigned)rank : 0);
    }
    ruct_watchdog_alarm(&job.watchdog);
    advance_clock(0);
    assert_contains(job.report, "  ranks 0,2,4,6,8,10,... (500 in all): MPI_Allreduce(count=0,");
    assert_contains(job.report, "  and 495 more ranks, with other calls\n");
    assert_int_equal(lines_in_report(), 8);
}

static void latecomers_are_waited_for_but_not_for_long(UNUSED_STATE)
{
    sum(0, 1);
    sum(1, 2);
    wait_for(0, -1, 0);
    advance_clock(900);
    assert_int_equal(job.reports, 0);
    advance_clock(600);
    assert_contains(job.report, "  ranks 2-999: not there yet\n");
}

static void a_difference_that_is_forgotten_is_still_found(UNUSED_STATE)
{
    for (int rank = 0; rank < RANKS; rank++) {
        sum(rank, rank == 7 ? 100 : 101);
        for (unsigned i = 0; i < 2 * RUCT_JOURNAL_RUNS; i++) {
            sum(rank, i);
        }
    }
    wait_for(0, -1, 0);
    advance_clock(500);
    assert_contains(job.report, "ranks disagree at some point before collective 19 on");
}

static void ranks_at_any_distance_in_the_same_calls_agree(UNUSED_STATE)
{
    for (int rank = 0; rank < RANKS; rank++) {
        for (int i = 0; i < RUCT_MIN(rank, 900); i++) {
            allreduce(rank, (unsigned)i / 3, (rank + i) % 5 ? RUCT_TYPE_INT : RUCT_TYPE_INT32_T,
                      RUCT_OP_SUM);
        }
        if (rank > 950) {
            ruct_journal_close(&job.journals[rank],
                               rank % 2 ? RUCT_JOURNAL_FREED : RUCT_JOURNAL_FINALIZED);
        }
    }
    wait_for(900, -1, 1);
    advance_clock(2000);
    assert_true(job.snapshots > 0);
    assert_int_equal(job.reports, 0);
}

static void no_snapshot_is_taken_while_no_rank_is_blocked(UNUSED_STATE)
{
    advance_clock(2000);
    assert_int_equal(job.snapshots, 0);
}

static void a_stall_names_the_missing_and_what_they_last_did(UNUSED_STATE)
{
    for (int rank = 0; rank < RANKS; rank++) {
        sum(rank, 1);
        if (rank != 500 && rank != 501) {
            sum(rank, 2);
            wait_for(rank, -1, rank == 3 ? 61 : 59);
        }
    }
    job.states[501].process_state = 'T';
    job.states[501].last_op = ruct_last_op_make(RUCT_LAST_OP_RECEIVE, RUCT_PAGE_ANY, 9);
    advance_clock(500);
    assert_false(job.fatal);
    assert_string_equal(
        job.report,
        "ructmpi: rank 3 has waited for 61 s (RUCT_STALL_SECONDS); the job goes on\n"
        "  ranks 0-499,502-999: waiting in a sum, for ranks 500-501\n"
        "    rank 0 (n0, pid 5000), rank 1 (n0, pid 5001), rank 2 (n0, pid 5002), ...\n"
        "  rank 501 (n5, pid 5501): stopped by a signal; last began a receive from any rank with "
        "tag 9\n"
        "  rank 500 (n5, pid 5500): running; last called MPI_Allreduce(count=1, MPI_INT, MPI_SUM), "
        "collective 1 on MPI_COMM_WORLD\n");
}

static void a_long_cycle_takes_one_line_and_a_chain_is_none(UNUSED_STATE)
{
    for (int rank = 0; rank < RANKS - 1; rank++) {
        wait_for(rank, rank == 899 ? 100 : rank + 1, 60);
    }
    advance_clock(500);
    assert_string_equal(strstr(job.report, "  cycle"),
                        "  cycle of waits: rank 100 -> 101 -> 102 -> 103 -> 104 -> 105 -> 106 -> "
                        "107 -> ... -> 100 (800 ranks)\n");
    assert_int_equal(lines_in_report(), 11);
}

static void only_a_much_longer_wait_is_reported_again(UNUSED_STATE)
{
    for (int i = 0; i < 5; i++) {
        wait_for(0, 1, 100);
        advance_clock(500);
    }
    assert_int_equal(job.reports, 1);
    wait_for(0, 1, 240);
    advance_clock(500);
    assert_int_equal(job.reports, 2);
    job.waits[0].waited = 100000 * RUCT_SECOND;
    advance_clock(500);
    assert_int_equal(job.reports, 2);
}

static void a_silent_host_does_not_hold_the_report_back(UNUSED_STATE)
{
    job.silent_host = 4;
    ruct_watchdog_request_report(&job.watchdog);
    advance_clock(1000);
    assert_contains(job.report, "  ranks 400-499: no answer from the host\n");
}

static void pages_full_of_nonsense_still_give_a_short_report(UNUSED_STATE)
{
    for (int rank = 0; rank < RANKS; rank++) {
        sum(rank, 1);
        wait_for(rank, rank % 2 ? -1 : rank + 1, 1);
    }
    job.garbled = true;
    ruct_watchdog_stop_comparing(&job.watchdog);
    for (int i = 0; i < 20 && !job.fatal; i++) {
        ruct_watchdog_request_report(&job.watchdog);
        advance_clock(0);
        assert_in_range(lines_in_report(), 1, 33);
    }
}

int main(void)
{
#define JOB_TEST(name) cmocka_unit_test_setup_teardown(name, start_job, end_job)
    const struct CMUnitTest tests[] = {
        JOB_TEST(one_rank_in_a_thousand_takes_three_lines),
        JOB_TEST(a_thousand_different_calls_take_a_few_lines),
        JOB_TEST(latecomers_are_waited_for_but_not_for_long),
        JOB_TEST(a_difference_that_is_forgotten_is_still_found),
        JOB_TEST(ranks_at_any_distance_in_the_same_calls_agree),
        JOB_TEST(no_snapshot_is_taken_while_no_rank_is_blocked),
        JOB_TEST(a_stall_names_the_missing_and_what_they_last_did),
        JOB_TEST(a_long_cycle_takes_one_line_and_a_chain_is_none),
        JOB_TEST(only_a_much_longer_wait_is_reported_again),
        JOB_TEST(a_silent_host_does_not_hold_the_report_back),
        JOB_TEST(pages_full_of_nonsense_still_give_a_short_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
