/* The one wait loop, and the pollers that it drives.
 *
 *     for (ruct_wait wait = ruct_wait_begin(RUCT_WAIT_FOR_MESSAGE); !done();) {
 *         ruct_wait_turn(&wait);
 *     }
 *
 * While nothing moves, the turns spin, then yield, then sleep. Before each sleep comes a turn that
 * only arms the pollers, so the loop's own test sees whatever happened before they were armed.
 */
#pragma once

#include "base/compiler.h"
#include "progress/stall.h"

#include <stdbool.h>
#include <stdint.h>

/* Each function may be NULL. The poller belongs to whoever adds it. */
typedef struct {
    void (*poll)(void); /* At every turn, so it must be cheap when there is no work. */
    bool (*arm)(void);  /* Asks for `fd` to signal new work. False forbids sleeping for now. */
    void (*on_readable)(void);
    int fd;             /* Or -1. */
    bool only_in_calls; /* The helper thread does not watch `fd`. */
} ruct_poller;

#define RUCT_POLLERS_MAX 32

void ruct_progress_add(const ruct_poller *poller);
void ruct_progress_remove(const ruct_poller *poller);

/* Says that the host's ranks outnumber its CPUs, so that to spin is to keep a peer from running. */
void ruct_progress_set_oversubscribed(bool oversubscribed);
bool ruct_progress_is_oversubscribed(void);

/* True on such a host, unless the user has asked for spinning. */
bool ruct_progress_yields_at_once(void);

/* True if a wait may spin for a moment without a turn of the loop: it would keep neither a thread
 * from the lock nor a rank from a CPU. */
bool ruct_progress_may_spin(void);

/* Counts progress. Whoever advances an operation calls ruct_progress_made, and every wait then goes
 * back to spinning. */
extern unsigned ruct_progress_events;

static inline void ruct_progress_made(void)
{
    ruct_progress_events++;
}

/* Grows about once a millisecond or less, and only while a wait or a test loop gets nowhere. Work
 * that costs too much for every turn runs when this changes. */
extern unsigned ruct_progress_idle_ticks;

/* Runs each poller once. */
RUCT_NOINLINE void ruct_progress_poll(void);

/* The steps of a sleep, for the helper thread: arm the pollers, poll once more, list at most
 * RUCT_POLLERS_MAX descriptors, sleep on them, and pass on which are readable. The first gives
 * false if work is under way that no descriptor will announce. */
bool ruct_progress_arm(void);
size_t ruct_progress_list_descriptors(struct pollfd *fds, bool for_helper);
void ruct_progress_read_descriptors(const struct pollfd *fds, size_t count);

/* Operations that go on after their call has returned. Whoever starts and ends one counts it. */
extern unsigned ruct_progress_pending;

/* For a blocking collective, which may have ended with no turn of the loop: a rank that always
 * comes last would otherwise never move its other operations on. With none pending it still polls
 * now and then, as a transport may owe a peer an answer. May release the lock. */
RUCT_INLINE void ruct_progress_poll_if_due(void)
{
    static uint8_t calls;
    if (RUCT_UNLIKELY(ruct_progress_pending > 0 || ++calls == 0)) {
        ruct_progress_poll();
    }
}

/* For a call that does not wait, but does all that is ready: it polls while this gives true and it
 * has not found what it looks for. `rounds` starts at 0, and bounds the call under a flood. */
bool ruct_progress_poll_again(int *rounds);

/* True during such a poll: the program will not wait for whatever is left. */
extern bool ruct_progress_is_testing;

/* For MPI_Test and its kin, when they have found nothing: the program may be spinning on them. */
void ruct_progress_idle(ruct_describer *describe, const void *subject);

#define RUCT_QUIET_TURNS 48 /* About a microsecond of spinning on memory alone. */

typedef enum {
    RUCT_WAIT_FOR_MESSAGE,    /* Polls from the first turn. */
    RUCT_WAIT_FOR_MEMORY,     /* Spins for about a microsecond before it polls. */
    RUCT_WAIT_FOR_DESCRIPTOR, /* Sleeps as soon as the pollers allow. */
} ruct_wait_kind;

typedef struct {
    ruct_describer *describe;
    const void *subject;
    int64_t idle_since;
    unsigned idle_turns;
    unsigned events_seen;
    int sleep_ms;
    ruct_wait_kind kind;
    bool armed;
    bool yield_was_slow; /* In the last turn. */
} ruct_wait;

/* `describe` is called only if the wait lasts. */
static inline ruct_wait ruct_wait_begin_for(ruct_wait_kind kind, ruct_describer *describe,
                                            const void *subject)
{
    return (ruct_wait){.describe = describe,
                       .subject = subject,
                       .kind = kind,
                       .events_seen = ruct_progress_events};
}

/* For a wait of which the MPI function's name says enough. */
static inline ruct_wait ruct_wait_begin(ruct_wait_kind kind)
{
    return ruct_wait_begin_for(kind, NULL, NULL);
}

/* May release the lock. */
RUCT_NOINLINE void ruct_wait_turn(ruct_wait *wait);
