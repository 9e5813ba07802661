#include "launcher/diagnose/watchdog.h"

#include "launcher/diagnose/mismatch.h"
#include "launcher/diagnose/stall_report.h"
#include "launcher/io/event_loop.h"

#include <stdlib.h>

#define INTERVAL (250 * RUCT_MILLISECOND)
/* The pause after a round grows with the time that the round took, up to this. */
#define LONGEST_INTERVAL (750 * RUCT_MILLISECOND)
#define REPLY_TIMEOUT RUCT_SECOND
/* How long the other members get to reach a collective in which some already disagree. */
#define LATE_RANK_WAIT RUCT_SECOND
#define RECHECK_INTERVAL (20 * RUCT_MILLISECOND)

ruct_error ruct_watchdog_open(int size, int hosts, ruct_watchdog_hooks hooks, int64_t now,
                              ruct_watchdog *watchdog)
{
    *watchdog = (ruct_watchdog){.hooks = hooks, .size = size, .hosts = hosts, .deadline = now};
    watchdog->reported = calloc((size_t)size, sizeof *watchdog->reported);
    return watchdog->reported != NULL ? RUCT_OK : ruct_fail_no_memory("the table of ranks");
}

void ruct_watchdog_close(ruct_watchdog *watchdog)
{
    ruct_snapshot_close(&watchdog->snapshot);
    free(watchdog->reported);
    *watchdog = (ruct_watchdog){0};
}

int64_t ruct_watchdog_deadline(const ruct_watchdog *watchdog)
{
    if (watchdog->reported == NULL) {
        return RUCT_NO_DEADLINE;
    }
    bool is_due =
        watchdog->probed_at != 0 ? watchdog->replies >= watchdog->hosts : watchdog->is_urgent;
    return is_due ? 0 : watchdog->deadline;
}

void ruct_watchdog_add_reply(ruct_watchdog *watchdog, int round, bool blocked, const char *pages,
                             size_t length)
{
    if (watchdog->probed_at != 0 && round == watchdog->round) {
        watchdog->replies++;
        watchdog->blocked |= blocked;
        ruct_snapshot_add(&watchdog->snapshot, pages, length);
    }
}

void ruct_watchdog_alarm(ruct_watchdog *watchdog)
{
    watchdog->is_urgent = true;
}

void ruct_watchdog_request_report(ruct_watchdog *watchdog)
{
    watchdog->report_requested = watchdog->is_urgent = true;
}

void ruct_watchdog_request_last_report(ruct_watchdog *watchdog)
{
    watchdog->is_last_report = watchdog->is_urgent = true;
}

void ruct_watchdog_stop_comparing(ruct_watchdog *watchdog)
{
    watchdog->stopped_comparing = true;
}

/* The lowest rank that has raised this alarm, or NULL. */
static const ruct_snapshot_rank *first_with_alarm(const ruct_snapshot *snapshot,
                                                  ruct_page_alarm alarm)
{
    for (int rank = 0; rank < snapshot->size; rank++) {
        if (snapshot->ranks[rank].state.alarm == alarm) {
            return &snapshot->ranks[rank];
        }
    }
    return NULL;
}

static bool has_waited_enough(ruct_watchdog *watchdog, int64_t now)
{
    watchdog->suspected_at = watchdog->suspected_at != 0 ? watchdog->suspected_at : now;
    return now - watchdog->suspected_at >= LATE_RANK_WAIT;
}

/* Reports a mismatch or a timeout. Returns true if the job must end. */
static bool write_fault(ruct_watchdog *watchdog, int64_t now, FILE *stream)
{
    const ruct_snapshot *snapshot = &watchdog->snapshot;
    const ruct_snapshot_rank *mismatched = first_with_alarm(snapshot, RUCT_ALARM_MISMATCH);
    const ruct_snapshot_rank *timed_out = first_with_alarm(snapshot, RUCT_ALARM_TIMEOUT);
    ruct_mismatch found;
    if ((!watchdog->stopped_comparing || mismatched != NULL) &&
        ruct_mismatch_find(snapshot, &found)) {
        if (found.has_latecomers && !has_waited_enough(watchdog, now)) {
            return false;
        }
        ruct_mismatch_write(snapshot, &found, stream);
        return true;
    }
    /* A rank has found a mismatch that the snapshot does not show. Its peer's page may have been
     * read a moment too early, so later rounds get a chance first. */
    if (mismatched != NULL && has_waited_enough(watchdog, now)) {
        fprintf(stream, "ructmpi: rank %d on %s: %s\n", mismatched->state.rank, mismatched->host,
                mismatched->state.alarm_reason);
        return true;
    }
    if (mismatched == NULL && timed_out != NULL) {
        fprintf(stream, "ructmpi: rank %d %s\n", timed_out->state.rank,
                timed_out->state.alarm_reason);
        ruct_stall_report_write(snapshot, stream);
        return true;
    }
    watchdog->suspected_at = mismatched != NULL ? watchdog->suspected_at : 0;
    return false;
}

static void write_stall(ruct_watchdog *watchdog, FILE *stream)
{
    const ruct_snapshot *snapshot = &watchdog->snapshot;
    int64_t longest = 0;
    int who = 0;
    for (int rank = 0; rank < snapshot->size; rank++) {
        for (size_t i = 0; i < snapshot->ranks[rank].state.wait_count; i++) {
            const ruct_page_wait *wait = &snapshot->ranks[rank].waits[i];
            if (wait->serial > watchdog->reported[rank] && wait->waited > longest &&
                ruct_page_report_is_due(wait->waited, wait->report_after, watchdog->reports)) {
                longest = wait->waited;
                who = rank;
            }
        }
    }
    if (longest == 0) {
        return;
    }
    fprintf(stream, "ructmpi: rank %d has waited for %d s (RUCT_STALL_SECONDS); the job goes on\n",
            who, (int)(longest / RUCT_SECOND));
    ruct_stall_report_write(snapshot, stream);
    watchdog->reports++;
    for (int rank = 0; rank < snapshot->size; rank++) {
        for (size_t i = 0; i < snapshot->ranks[rank].state.wait_count; i++) {
            uint64_t serial = snapshot->ranks[rank].waits[i].serial;
            watchdog->reported[rank] = RUCT_MAX(watchdog->reported[rank], serial);
        }
    }
}

/* Returns true if the job must end. */
static bool analyze_snapshot(ruct_watchdog *watchdog, int64_t now)
{
    char *lines = NULL;
    size_t length;
    FILE *stream = open_memstream(&lines, &length);
    if (stream == NULL) {
        return false;
    }
    for (int rank = 0; rank < watchdog->size; rank++) {
        watchdog->hooks.locate(watchdog->hooks.context, rank, &watchdog->snapshot.ranks[rank]);
    }
    bool fatal = write_fault(watchdog, now, stream);
    if (!fatal && watchdog->is_last_report) {
        fputs("ructmpi: what the ranks were doing at the time limit\n", stream);
        ruct_stall_report_write(&watchdog->snapshot, stream);
        fatal = true;
    } else if (!fatal && watchdog->report_requested) {
        watchdog->report_requested = false;
        fputs("ructmpi: what the ranks are doing (SIGQUIT); the job goes on\n", stream);
        ruct_stall_report_write(&watchdog->snapshot, stream);
    } else if (!fatal && watchdog->suspected_at == 0) {
        write_stall(watchdog, stream);
    }
    if (fclose(stream) == 0 && length > 0) {
        watchdog->hooks.report(watchdog->hooks.context, lines, fatal);
    }
    free(lines);
    return fatal;
}

static void end_round(ruct_watchdog *watchdog, int64_t now)
{
    bool had_pages = watchdog->snapshot.size > 0;
    if (had_pages && ruct_snapshot_index(&watchdog->snapshot) == RUCT_OK &&
        analyze_snapshot(watchdog, now)) {
        ruct_watchdog_close(watchdog);
        return;
    }
    ruct_snapshot_close(&watchdog->snapshot);
    int64_t pause = RUCT_MIN(INTERVAL + 4 * (now - watchdog->probed_at), LONGEST_INTERVAL);
    if (watchdog->suspected_at != 0) {
        pause = RECHECK_INTERVAL;
    } else if (watchdog->blocked && !had_pages) {
        pause = 0;
    }
    watchdog->deadline = now + pause;
    watchdog->probed_at = 0;
}

static void begin_round(ruct_watchdog *watchdog, int64_t now)
{
    bool with_pages = (watchdog->blocked || watchdog->is_urgent || watchdog->suspected_at != 0) &&
                      ruct_snapshot_open(watchdog->size, &watchdog->snapshot) == RUCT_OK;
    watchdog->blocked = watchdog->is_urgent = false;
    watchdog->replies = 0;
    watchdog->probed_at = now;
    watchdog->deadline = now + REPLY_TIMEOUT;
    watchdog->round = (watchdog->round + 1) & INT16_MAX;
    watchdog->hooks.probe(watchdog->hooks.context, watchdog->round, with_pages);
}

void ruct_watchdog_serve(ruct_watchdog *watchdog, int64_t now)
{
    if (now < ruct_watchdog_deadline(watchdog)) {
        return;
    }
    if (watchdog->probed_at != 0) {
        end_round(watchdog, now);
    } else {
        begin_round(watchdog, now);
    }
}
