#include "progress/progress.h"

#include "base/clock.h"
#include "base/settings.h"
#include "diag/profile.h"
#include "progress/lock.h"

#include <assert.h>
#include <poll.h>

enum {
    SPIN_TURNS = 1024, /* Some tens of microseconds; after them a system call costs little. */
    TURNS_PER_REVIEW = 256,
    ROUNDS_PER_TEST = 4096,
    TESTS_PER_IDLE_TICK = 1 << 16,
    /* Shared memory rings its doorbell without a fence, so a ring can be missed in the instant
     * that a rank arms. The first sleep is therefore short. */
    SHORTEST_SLEEP_MS = 1,
    LONGEST_SLEEP_MS = 128,
};

/* Waking takes up to 50 microseconds, which is a few percent of this. */
#define IDLE_BEFORE_SLEEP (2 * RUCT_MILLISECOND)

/* A yield that lasts this long has given a whole time slice to a process that computes. */
#define SLOW_YIELD RUCT_MILLISECOND
#define LONGEST_YIELD_BACKOFF (128 * RUCT_MILLISECOND)

unsigned ruct_progress_events;
unsigned ruct_progress_idle_ticks;
unsigned ruct_progress_pending;
bool ruct_progress_is_testing;

static const ruct_poller *pollers[RUCT_POLLERS_MAX];
static size_t poller_count;
static bool host_is_oversubscribed;

/* If another process computes on this CPU, each yield loses a whole time slice, whereas a sleeper
 * that is woken runs at once. So after a slow yield, waits sleep instead of yielding until `until`.
 * The period doubles if another slow yield follows soon after it. */
typedef struct {
    int64_t until;
    int64_t length;
} yield_backoff;

static yield_backoff backoff;
static yield_backoff
    previous_backoff; /* Restored if a slow yield turns out to have been harmless. */

void ruct_progress_add(const ruct_poller *poller)
{
    assert(poller_count < RUCT_POLLERS_MAX);
    pollers[poller_count++] = poller;
}

void ruct_progress_remove(const ruct_poller *poller)
{
    for (size_t i = 0; i < poller_count; i++) {
        if (pollers[i] == poller) {
            pollers[i] = pollers[--poller_count];
            return;
        }
    }
}

void ruct_progress_set_oversubscribed(bool oversubscribed)
{
    host_is_oversubscribed = oversubscribed;
}

bool ruct_progress_is_oversubscribed(void)
{
    return host_is_oversubscribed;
}

bool ruct_progress_yields_at_once(void)
{
    return host_is_oversubscribed && ruct_settings.wait != RUCT_WAIT_SPIN;
}

bool ruct_progress_may_spin(void)
{
    return !ruct_lock_is_mutex() && !ruct_progress_yields_at_once();
}

void ruct_progress_poll(void)
{
    for (size_t i = 0; i < poller_count; i++) {
        if (pollers[i]->poll != NULL) {
            pollers[i]->poll();
        }
    }
}

bool ruct_progress_poll_again(int *rounds)
{
    unsigned events = ruct_progress_events;
    ruct_progress_is_testing = true;
    ruct_progress_poll();
    ruct_progress_is_testing = false;
    return events != ruct_progress_events && ++*rounds < ROUNDS_PER_TEST;
}

bool ruct_progress_arm(void)
{
    for (size_t i = 0; i < poller_count; i++) {
        if (pollers[i]->arm != NULL && !pollers[i]->arm()) {
            return false;
        }
    }
    return true;
}

size_t ruct_progress_list_descriptors(struct pollfd *fds, bool for_helper)
{
    for (size_t i = 0; i < poller_count; i++) {
        int fd = for_helper && pollers[i]->only_in_calls ? -1 : pollers[i]->fd;
        fds[i] = (struct pollfd){.fd = fd, .events = POLLIN};
    }
    return poller_count;
}

/* Pollers may have come and gone since the list was made. */
void ruct_progress_read_descriptors(const struct pollfd *fds, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t p = 0; fds[i].revents != 0 && p < poller_count; p++) {
            if (pollers[p]->fd == fds[i].fd && pollers[p]->on_readable != NULL) {
                pollers[p]->on_readable();
                break;
            }
        }
    }
}

/* Gives false if the time ran out. */
static bool watch_descriptors(int milliseconds)
{
    struct pollfd fds[RUCT_POLLERS_MAX + 1];
    size_t count = ruct_progress_list_descriptors(fds, false);
    bool woken = ruct_lock_sleep(fds, count, milliseconds);
    ruct_progress_read_descriptors(fds, count);
    if (!woken || milliseconds == 0) {
        ruct_progress_idle_ticks++;
    }
    return woken;
}

void ruct_progress_idle(ruct_describer *describe, const void *subject)
{
    static unsigned tests;
    if (ruct_profiling()) {
        ruct_profile_note_fruitless();
    }
    ruct_stall_review_test(describe, subject);
    if (++tests % TESTS_PER_IDLE_TICK == 0) {
        watch_descriptors(0);
    }
    ruct_lock_pass(ruct_progress_yields_at_once());
}

static void yield(ruct_wait *wait, int64_t now)
{
    ruct_lock_pass(true);
    int64_t later = ruct_clock_now();
    wait->yield_was_slow = later - now >= SLOW_YIELD;
    if (wait->yield_was_slow) {
        previous_backoff = backoff;
        bool again = now - backoff.until < backoff.length;
        backoff.length = again ? RUCT_MIN(2 * backoff.length, LONGEST_YIELD_BACKOFF) : SLOW_YIELD;
        backoff.until = later + backoff.length;
    }
}

static void sleep_once(ruct_wait *wait)
{
    wait->armed = false;
    bool woken = watch_descriptors(wait->sleep_ms);
    wait->sleep_ms = woken ? SHORTEST_SLEEP_MS : RUCT_MIN(2 * wait->sleep_ms, LONGEST_SLEEP_MS);
}

static void prepare_to_sleep(ruct_wait *wait, int64_t idle)
{
    if (ruct_progress_arm()) {
        wait->armed = true;
        wait->sleep_ms = RUCT_MAX(wait->sleep_ms, SHORTEST_SLEEP_MS);
        return;
    }
    /* Work is under way that no descriptor will announce: a send into a full queue, say. */
    wait->sleep_ms = SHORTEST_SLEEP_MS;
    if (idle < 8 * IDLE_BEFORE_SLEEP) {
        ruct_lock_pass(true);
    } else {
        watch_descriptors(SHORTEST_SLEEP_MS);
    }
}

static void back_off(ruct_wait *wait)
{
    ruct_wait_choice choice =
        wait->kind == RUCT_WAIT_FOR_DESCRIPTOR ? RUCT_WAIT_SLEEP : ruct_settings.wait;
    if (choice != RUCT_WAIT_SLEEP && wait->idle_turns < SPIN_TURNS &&
        !ruct_progress_yields_at_once()) {
        ruct_lock_pass(false);
        return;
    }
    /* The last yield was slow, but the wait is still not over, so no time was lost and the back-off
     * is undone. On an oversubscribed host the CPU most likely went to the rank being waited for.
     */
    if (wait->yield_was_slow) {
        wait->yield_was_slow = false;
        backoff = previous_backoff;
    }
    int64_t now = ruct_clock_now();
    wait->idle_since = wait->idle_since != 0 ? wait->idle_since : now;
    int64_t idle = now - wait->idle_since;

    if (choice == RUCT_WAIT_SPIN) {
        ruct_lock_pass(false);
        if (idle >= IDLE_BEFORE_SLEEP) {
            wait->idle_since = now;
            watch_descriptors(0);
        }
    } else if (choice == RUCT_WAIT_SLEEP || idle >= IDLE_BEFORE_SLEEP || now < backoff.until ||
               wait->sleep_ms > 0) {
        prepare_to_sleep(wait, idle);
    } else {
        yield(wait, now);
    }
}

/* A wait that other traffic keeps awake may be stuck all the same. */
static void review_now_and_then(const ruct_wait *wait)
{
    static unsigned turns;
    if (RUCT_UNLIKELY(++turns % TURNS_PER_REVIEW == 0)) {
        ruct_stall_review_wait(wait->describe, wait->subject);
    }
}

static void note_idle(void)
{
    if (ruct_profiling()) {
        ruct_profile_note_idle();
    }
}

void ruct_wait_turn(ruct_wait *wait)
{
    if (wait->events_seen != ruct_progress_events) {
        *wait = ruct_wait_begin_for(wait->kind, wait->describe, wait->subject);
        review_now_and_then(wait);
        ruct_lock_pass(false);
    }
    /* What this thread did just before, such as a send to its own rank, rings no descriptor. */
    if (wait->idle_turns++ == 0) {
        if (ruct_profiling()) {
            ruct_profile_note_busy();
        }
        ruct_lock_wake_sleepers();
    }

    if (wait->kind == RUCT_WAIT_FOR_MEMORY && wait->idle_turns <= RUCT_QUIET_TURNS &&
        !ruct_progress_yields_at_once()) {
        ruct_cpu_relax();
        return;
    }
    if (wait->armed) {
        ruct_stall_review_wait(wait->describe, wait->subject);
        sleep_once(wait);
        note_idle();
        ruct_progress_poll();
        return;
    }
    review_now_and_then(wait);
    ruct_progress_poll();
    if (wait->events_seen == ruct_progress_events) {
        back_off(wait);
        note_idle();
    }
}
