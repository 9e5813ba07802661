#include "progress/stall.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/settings.h"
#include "progress/progress.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PUBLISH_INTERVAL (50 * RUCT_MILLISECOND)
/* A longer gap between two reviews is not waiting: the job was suspended, or held by a debugger. */
#define LONGEST_GAP RUCT_SECOND
/* A program that uses less CPU time than this between tests does nothing else. */
#define WORK_BETWEEN_TESTS (50 * RUCT_MICROSECOND)

typedef struct {
    ruct_page_wait wait;
    ruct_page_slot *slot; /* NULL if it has none yet, or all are taken. */
    int64_t reviewed_at;  /* 0 outside a wait. */
    int64_t published_at;
    bool reported;
} tracked_wait;

const char *ruct_stall_current_call = "";
unsigned ruct_stall_waiters;
ruct_wait_prospect ruct_stall_prospect;

static _Thread_local const char *call_of_thread;
static _Thread_local tracked_wait blocked;

static struct {
    int rank;
    ruct_stall_hooks hooks;
    uint64_t serial;
    int reports;
} self;

void ruct_wait_reason_add(ruct_wait_reason *wait_reason, const char *format, ...)
{
    size_t length = strlen(wait_reason->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(wait_reason->text + length, sizeof wait_reason->text - length, format, arguments);
    va_end(arguments);
}

void ruct_stall_start(int rank, ruct_stall_hooks hooks)
{
    self.rank = rank;
    self.hooks = hooks;
}

void ruct_stall_enter_thread(const char *function)
{
    call_of_thread = function;
}

const char *ruct_stall_call(void)
{
    const char *function = call_of_thread != NULL ? call_of_thread : ruct_stall_current_call;
    return function + (function[0] == 'P');
}

static void reset(tracked_wait *v)
{
    if (v->slot != NULL) {
        ruct_page_write_slot(v->slot, &(ruct_page_wait){0});
    }
    v->slot = NULL;
    v->reviewed_at = 0;
}

/* Counts the time since the last review. */
static void advance(tracked_wait *v, int64_t now)
{
    if (v->reviewed_at == 0) {
        v->wait.serial = 0;
        v->wait.waited = 0;
        v->published_at = now;
        v->reported = false;
    } else {
        v->wait.waited += RUCT_MIN(now - v->reviewed_at, LONGEST_GAP);
    }
    v->reviewed_at = now;
}

static void publish(tracked_wait *v, const char *verb, ruct_describer *describe,
                    const void *subject)
{
    ruct_page_wait *wait = &v->wait;
    wait->serial = wait->serial != 0 ? wait->serial : ++self.serial;
    wait->report_after = ruct_settings.stall_seconds * RUCT_SECOND;
    wait->wait_reason = (ruct_wait_reason){.peer = RUCT_PAGE_ANY};
    ruct_wait_reason_add(&wait->wait_reason, "%s", ruct_stall_call());
    ruct_stall_prospect = (ruct_wait_prospect){0};
    if (describe != NULL) {
        describe(subject, &wait->wait_reason);
    }
    if (v->slot != NULL) {
        ruct_page_write_slot(v->slot, wait);
    }
    v->published_at = v->reviewed_at;
    self.hooks.on_long_wait(wait);
    if (!ruct_page_is_watched() && !v->reported &&
        ruct_page_report_is_due(wait->waited, wait->report_after, self.reports)) {
        v->reported = true;
        self.reports++;
        ruct_log("rank %d on %s (pid %d) has been %s for %d s in %s", self.rank, ruct_host_name(),
                 getpid(), verb, (int)(wait->waited / RUCT_SECOND), wait->wait_reason.text);
    }
}

static ruct_page_slot *empty_slot(void)
{
    for (size_t i = 0; i < RUCT_PAGE_WAITS; i++) {
        if (ruct_own_page->waits[i].wait.serial == 0) {
            return &ruct_own_page->waits[i];
        }
    }
    return NULL;
}

static void time_out(const ruct_wait_reason *wait_reason)
{
    char reason[RUCT_ERROR_MESSAGE_MAX];
    snprintf(reason, sizeof reason, "timed out after %d s (RUCT_TIMEOUT)", ruct_settings.timeout);
    ruct_page_raise_alarm(RUCT_ALARM_TIMEOUT, reason);
    size_t length = strlen(reason);
    snprintf(reason + length, sizeof reason - length, " in %s", wait_reason->text);
    self.hooks.end_job(EXIT_FAILURE, reason);
}

void ruct_stall_review_wait(ruct_describer *describe, const void *subject)
{
    tracked_wait *v = &blocked;
    if (self.hooks.end_job == NULL) {
        return;
    }
    ruct_stall_waiters += v->reviewed_at == 0;
    advance(v, ruct_clock_now());
    if (v->reviewed_at - v->published_at < PUBLISH_INTERVAL) {
        return;
    }
    v->slot = v->slot != NULL ? v->slot : empty_slot();
    publish(v, "waiting", describe, subject);
    if (ruct_settings.timeout > 0 && v->wait.waited >= ruct_settings.timeout * RUCT_SECOND) {
        time_out(&v->wait.wait_reason);
    }
}

void ruct_stall_end_wait(void)
{
    if (blocked.reviewed_at != 0) {
        ruct_stall_waiters--;
        reset(&blocked);
    }
}

/* Tests are a wait only while no thread of the process gets anything else done. Even so the program
 * may have a plan of its own, so they are reported but never timed out. */
void ruct_stall_review_test(ruct_describer *describe, const void *subject)
{
    static struct {
        tracked_wait tracked;
        int64_t sampled_at;
        int64_t cpu_time;
        int64_t tests;
        unsigned events;
    } polling;

    polling.tests++;
    int64_t now = ruct_clock_read(CLOCK_MONOTONIC_COARSE);
    if (now - polling.sampled_at < PUBLISH_INTERVAL || self.hooks.end_job == NULL) {
        return;
    }
    tracked_wait *v = &polling.tracked;
    int64_t cpu_time = ruct_clock_read(CLOCK_PROCESS_CPUTIME_ID);
    uint64_t last_op = ruct_own_page->last_op;
    if (now < v->wait.polls_until && last_op == v->wait.last_op &&
        polling.events == ruct_progress_events &&
        cpu_time - polling.cpu_time < polling.tests * WORK_BETWEEN_TESTS) {
        advance(v, now);
        v->slot = &ruct_own_page->polling;
    } else {
        reset(v);
    }
    v->wait.polls_until = now + LONGEST_GAP;
    v->wait.last_op = last_op;
    if (v->slot != NULL) {
        publish(v, "polling", describe, subject);
    }
    polling.sampled_at = now;
    polling.cpu_time = cpu_time;
    polling.tests = 0;
    polling.events = ruct_progress_events;
}
