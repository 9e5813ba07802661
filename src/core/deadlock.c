#include "core/deadlock.h"

#include "base/clock.h"
#include "base/thread.h"
#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "msg/msg.h"
#include "progress/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* How long a wait must have been hopeless. That lets a revocation arrive, which may come by another
 * way than the sender's farewell, and lets the rank that has finalized print why. */
#define BEFORE_ENDING_JOB (500 * RUCT_MILLISECOND)

/* A loop of tests, or a sleeping thread, may have a plan that the library cannot see. Such a rank
 * counts as blocked only once nothing has happened to it for this long. */
#define BENEFIT_OF_DOUBT (2 * RUCT_SECOND)

enum {
    CANNOT_FAIL,
    REGROUPS,
    KNOWS_OF_DEATH,
    KNOWS_OF_DEATH_AND_HAS_DEAD_MEMBER,
    IS_UNAWARE,
    IS_UNAWARE_AND_HAS_DEAD_MEMBER,
    IS_HARMLESS_TO_END,
};

static int urgency_of(const ruct_wait_prospect *prospect)
{
    if (prospect->is_harmless_to_end) {
        return IS_HARMLESS_TO_END;
    }
    if (prospect->give_up == NULL || prospect->regroups) {
        return prospect->give_up == NULL ? CANNOT_FAIL : REGROUPS;
    }
    return (ruct_deaths.told == ruct_deaths.count ? KNOWS_OF_DEATH : IS_UNAWARE) +
           prospect->has_dead_member;
}

/* Threads in long waits wake together to poll, and must not take each other for busy. One that has
 * not been here for this long has left its wait, or does work within it. */
#define WAITER_RETURNS_WITHIN (500 * RUCT_MILLISECOND)

static struct {
    pid_t thread;
    int64_t seen_at;
} waiters[256];

static void note_waiter(void)
{
    pid_t own = gettid();
    size_t place = 0; /* Its own, or else the stalest. */
    for (size_t i = 1; i < RUCT_LENGTH(waiters) && waiters[place].thread != own; i++) {
        place = waiters[i].thread == own || waiters[i].seen_at < waiters[place].seen_at ? i : place;
    }
    waiters[place].thread = own;
    waiters[place].seen_at = ruct_clock_now();
}

static bool is_waiter(pid_t thread)
{
    for (size_t i = 0; i < RUCT_LENGTH(waiters); i++) {
        if (waiters[i].thread == thread) {
            return ruct_clock_now() - waiters[i].seen_at < WAITER_RETURNS_WITHIN;
        }
    }
    return false;
}

static bool threads_may_call;

void ruct_deadlock_expect_threads(bool expected)
{
    threads_may_call = expected;
}

static ruct_other_threads find_rivals(void)
{
    return threads_may_call && ruct_own_page->phase == RUCT_PHASE_RUNNING
               ? ruct_thread_find_others(is_waiter)
               : (ruct_other_threads){0};
}

static bool is_polling(const ruct_page_wait *wait)
{
    return wait->polls_until != 0;
}

static bool is_hopeless(const ruct_page_wait *wait, const ruct_wait_prospect *prospect)
{
    return prospect->is_futile && !is_polling(wait) &&
           (!prospect->threads_may_end || (ruct_msg_is_quiet() && find_rivals().count == 0));
}

static bool has_long_been_hopeless(const ruct_page_wait *wait, const ruct_wait_prospect *prospect)
{
    static _Thread_local struct {
        uint64_t serial; /* Of this thread's hopeless wait, or 0. */
        int64_t waited;
    } first_seen;
    if (!is_hopeless(wait, prospect)) {
        first_seen.serial = 0;
        return false;
    }
    if (first_seen.serial != wait->serial) {
        first_seen.serial = wait->serial;
        first_seen.waited = wait->waited;
    }
    return wait->waited - first_seen.waited >= BEFORE_ENDING_JOB;
}

_Noreturn static void end_job(const ruct_wait_reason *wait_reason)
{
    char reason[RUCT_ERROR_MESSAGE_MAX];
    char sender[48] = "every rank that could send";
    if (ruct_stall_prospect.sender != RUCT_PAGE_ANY) {
        snprintf(sender, sizeof sender, "rank %d", ruct_stall_prospect.sender);
    }
    snprintf(reason, sizeof reason,
             "would wait for ever in %s, since %s has called MPI_Finalize and has nothing more to "
             "deliver",
             wait_reason->text, sender);
    ruct_page_raise_alarm(RUCT_ALARM_TIMEOUT, reason);
    ruct_bootstrap_abort(EXIT_FAILURE, reason);
}

/* It grows whenever anything happens to this rank. */
static unsigned activity(void)
{
    return ruct_progress_events + ruct_deaths.events;
}

static bool may_count_as_blocked(const ruct_page_wait *wait, ruct_other_threads rivals)
{
    static unsigned seen;
    static int64_t seen_since;
    if (seen != activity() || rivals.running > 0) {
        seen = activity();
        seen_since = ruct_clock_now();
    }
    if (!is_polling(wait) && rivals.count == 0) {
        return true;
    }
    /* A job that has no time limit may run for days, and can revoke. It takes no such risk. */
    return !ruct_deaths.recovery && wait->waited >= BENEFIT_OF_DOUBT &&
           ruct_clock_now() - seen_since >= BENEFIT_OF_DOUBT;
}

/* The latest verdict that a thread of this rank has acted on. */
static struct {
    unsigned count;
    int urgency;
    uint64_t serial; /* Of that thread's wait. */
} served;

/* A verdict is for the waits of all threads. The first one to give up is news to the rank, so the
 * others would each need a deadlock of their own. They go by their urgency from before it. */
static bool shares_verdict(const ruct_page_wait *wait, const ruct_wait_prospect *prospect)
{
    static _Thread_local struct {
        uint64_t serial;
        unsigned count;
        int urgency;
    } last;
    bool shares = last.serial == wait->serial && last.count != served.count &&
                  last.urgency >= served.urgency && prospect->give_up != NULL &&
                  served.serial != wait->serial;
    last.serial = wait->serial;
    last.count = served.count;
    last.urgency = prospect->is_local ? CANNOT_FAIL : urgency_of(prospect);
    return shares;
}

static void take_part_in_round(const ruct_page_wait *wait, const ruct_wait_prospect *prospect)
{
    static struct {
        unsigned activity;
        uint64_t serial;
    } reported;
    static int urgency; /* The highest among the threads' waits, since that report. */
    static int verdict; /* Of the latest round, for whichever thread has such a wait. */

    if (!prospect->is_local) {
        note_waiter();
    }
    ruct_other_threads rivals = find_rivals();
    if (!may_count_as_blocked(wait, rivals) || prospect->is_local || !ruct_msg_is_quiet()) {
        return;
    }
    /* Threads take turns here, each with a serial of its own. */
    bool is_stuck =
        reported.activity == activity() && (reported.serial == wait->serial || rivals.count > 0);
    urgency = RUCT_MAX(is_stuck ? urgency : CANNOT_FAIL, urgency_of(prospect));
    verdict = !is_stuck                                     ? 0
              : ruct_deaths.verdict != RUCT_VERDICT_PENDING ? ruct_deaths.verdict
                                                            : verdict;
    if (verdict > 0 && urgency_of(prospect) >= verdict) {
        served.count++;
        served.urgency = verdict;
        served.serial = wait->serial;
        prospect->give_up(prospect->subject, RUCT_CAUSE_DEADLOCK);
        ruct_progress_made();
    } else if (ruct_deaths.verdict != RUCT_VERDICT_PENDING) {
        reported.activity = activity();
        reported.serial = wait->serial;
        if (ruct_bootstrap_report_blocked(urgency, ruct_msg_packet_balance(), is_stuck) !=
            RUCT_OK) {
            ruct_bootstrap_abort(EXIT_FAILURE, ruct_error_message());
        }
    }
}

void ruct_deadlock_review(const ruct_page_wait *wait)
{
    const ruct_wait_prospect *prospect = &ruct_stall_prospect;
    if (ruct_deaths.count > 0 && ruct_deaths.survivable) {
        bool is_shared = shares_verdict(wait, prospect);
        if (is_shared || is_hopeless(wait, prospect)) {
            prospect->give_up(prospect->subject,
                              is_shared ? RUCT_CAUSE_DEADLOCK : RUCT_CAUSE_FINALIZED);
            ruct_progress_made();
        } else {
            take_part_in_round(wait, prospect);
        }
    } else if (has_long_been_hopeless(wait, prospect)) {
        /* The sender may have finalized because of a death. */
        unsigned events = ruct_deaths.events;
        ruct_deaths_catch_up();
        if (ruct_deaths.events == events) {
            end_job(&wait->wait_reason);
        }
    }
}
