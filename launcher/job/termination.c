#include "launcher/job/termination.h"

#define SIGKILL_DELAY (20 * RUCT_MILLISECOND)

void ruct_termination_init(ruct_termination *t)
{
    *t = (ruct_termination){.term_at = RUCT_NO_DEADLINE,
                            .leftovers_at = RUCT_NO_DEADLINE,
                            .grace_ends_at = RUCT_NO_DEADLINE,
                            .kill_at = RUCT_NO_DEADLINE};
}

static bool handlers_are_running(const ruct_termination *t, int64_t now)
{
    return t->user_signal != 0 && now < t->user_signal_at + RUCT_SIGNAL_HANDLER_TIME;
}

bool ruct_termination_is_requested(const ruct_termination *t, int64_t now)
{
    return handlers_are_running(t, now) || ruct_termination_has_sent_sigterm(t);
}

void ruct_termination_schedule(ruct_termination *t, int64_t delay, int64_t now)
{
    int64_t at = now + delay;
    if (handlers_are_running(t, now)) {
        /* One rank's quick death must not cut the others' handlers short. */
        at = t->user_signal_at + RUCT_SIGNAL_HANDLER_TIME;
    } else if (t->term_at == RUCT_NO_DEADLINE) {
        t->user_signal = 0; /* The job survived an earlier Ctrl-C, which is thus not the cause. */
    }
    t->term_at = RUCT_MIN(t->term_at, at);
}

void ruct_termination_start_grace(ruct_termination *t, int64_t grace, int64_t now)
{
    t->grace_ends_at = RUCT_MIN(t->grace_ends_at, now + grace);
    ruct_termination_schedule(t, grace, now);
}

void ruct_termination_on_user_signal(ruct_termination *t, ruct_relayed_signal request,
                                     bool killed_a_rank, int64_t now)
{
    if (handlers_are_running(t, now)) {
        if (now > t->user_signal_at + RUCT_SAME_REQUEST_TIME) {
            t->term_at = now; /* A second request ends the job at once. */
        }
        return;
    }
    t->user_signal = request.signal;
    t->user_signal_at = now;
    /* Ctrl-C alone sets no deadline, since a debugger or an interpreter handles it and goes on. If
     * a death from this signal was seen before the signal itself, its deadline is too early. */
    int64_t at = now + RUCT_SIGNAL_HANDLER_TIME;
    if (killed_a_rank || (t->term_at > at && !request.from_terminal)) {
        t->term_at = at;
    }
}

void ruct_termination_track_ranks(ruct_termination *t, bool any_rank_is_left, int64_t now)
{
    t->leftovers_at =
        any_rank_is_left ? RUCT_NO_DEADLINE : RUCT_MIN(t->leftovers_at, now + RUCT_STRAGGLER_TIME);
}

int64_t ruct_termination_deadline(const ruct_termination *t)
{
    return ruct_termination_has_sent_sigterm(t) ? t->kill_at
                                                : RUCT_MIN(t->term_at, t->leftovers_at);
}

void ruct_termination_postpone(ruct_termination *t, int64_t now)
{
    t->term_at = now + RUCT_MILLISECOND;
}

void ruct_termination_on_sigterm_sent(ruct_termination *t, int64_t now)
{
    t->kill_at = now + SIGKILL_DELAY;
}
