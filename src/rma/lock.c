#include "rma/lock.h"

#include "base/clock.h"
#include "bootstrap/deaths.h"
#include "progress/progress.h"
#include "shm/doorbell.h"
#include "shm/join.h"

/* A rank that waits for another host's lock asks who holds it, for the stall report. */
#define FIRST_QUESTION (200 * RUCT_MILLISECOND)
#define QUESTION_INTERVAL RUCT_SECOND

/* The requests of other hosts, for all windows. */
static TAILQ_HEAD(, ruct_win_link) queue = TAILQ_HEAD_INITIALIZER(queue);

static int word_count(const ruct_win *win)
{
    return (win->size + 63) / 64;
}

ruct_rma_lock_holders ruct_rma_lock_find_holders(const ruct_win *win, int rank)
{
    ruct_rma_lock_holders holders = {0};
    for (int word = word_count(win) - 1; word >= 0; word--) {
        uint64_t bits = atomic_load_explicit(&win->targets[rank].control->marks[word].holders,
                                             memory_order_relaxed);
        holders.count += __builtin_popcountll(bits);
        holders.one = bits != 0 ? 64 * word + __builtin_ctzll(bits) : holders.one;
    }
    return holders;
}

static ruct_win_control *own_control(const ruct_win_link *link)
{
    return link->win->targets[link->win->rank].control;
}

/* Answers a request if its turn has come, or never will. */
static bool try_grant(ruct_win_link *link)
{
    ruct_rma_header answer = {.kind = RUCT_RMA_GRANTED};
    if (ruct_control_is_granted(own_control(link), link->ticket)) {
        ruct_control_mark_holder(own_control(link), link->rank);
    } else if (ruct_deaths.count > 0 &&
               (answer.offset = ruct_team_find_dead(&link->win->comm->team)) != RUCT_NONE_DEAD) {
        answer.flags = RUCT_RMA_AFTER_DEATH;
    } else {
        return false;
    }
    ruct_win_link_answer(link, answer);
    ruct_progress_made();
    return true;
}

static void poll_queue(void)
{
    for (ruct_win_link *link = TAILQ_FIRST(&queue), *next; link != NULL; link = next) {
        next = TAILQ_NEXT(link, in_lock_queue);
        if (try_grant(link)) {
            ruct_rma_lock_withdraw(link);
        }
    }
}

static bool arm_queue(void)
{
    bool may_sleep = ruct_arena.header == NULL || ruct_doorbell_arm();
    for (ruct_win_link *link = TAILQ_FIRST(&queue); link != NULL;
         link = TAILQ_NEXT(link, in_lock_queue)) {
        may_sleep &= !ruct_control_is_granted(own_control(link), link->ticket);
    }
    return may_sleep;
}

/* The wait loop has it only while the queue is not empty. */
static const ruct_poller poller = {.poll = poll_queue, .arm = arm_queue, .fd = -1};

ruct_error ruct_rma_lock_enqueue(ruct_win_link *link, ruct_rma_lock_hold hold)
{
    if (link->wants_lock) {
        return ruct_win_link_malformed(link);
    }
    link->ticket = ruct_control_request(own_control(link), hold);
    if (!try_grant(link)) {
        if (TAILQ_EMPTY(&queue)) {
            ruct_progress_add(&poller);
        }
        link->wants_lock = true;
        TAILQ_INSERT_TAIL(&queue, link, in_lock_queue);
        ruct_control_begin_waiting(own_control(link), link->rank);
    }
    return RUCT_OK;
}

void ruct_rma_lock_withdraw(ruct_win_link *link)
{
    if (!link->wants_lock) {
        return;
    }
    link->wants_lock = false;
    ruct_control_end_waiting(own_control(link), link->rank);
    TAILQ_REMOVE(&queue, link, in_lock_queue);
    if (TAILQ_EMPTY(&queue)) {
        ruct_progress_remove(&poller);
    }
}

/* A waiter on another host is the target's to wake. */
static void wake(const ruct_win *win, int rank, int waiter)
{
    int sleeper = win->targets[waiter].control != NULL ? waiter : rank;
    if (sleeper == win->rank) {
        poll_queue();
    } else {
        int on_host = ruct_shm_rank_of(ruct_win_member(win, sleeper)->job_rank);
        ruct_doorbell_ring((size_t)on_host / 64, ruct_rma_lock_bit(on_host));
    }
}

void ruct_rma_lock_give_back(ruct_win *win, int rank, int holder, ruct_rma_lock_hold hold)
{
    ruct_win_control *control = win->targets[rank].control;
    ruct_control_release(control, holder, hold);
    for (int word = 0; word < word_count(win); word++) {
        for (uint64_t bits = ruct_control_waiters(control, word); bits != 0; bits &= bits - 1) {
            wake(win, rank, 64 * word + __builtin_ctzll(bits));
        }
    }
}

typedef struct {
    const ruct_win *win;
    int rank;
    ruct_rma_lock_hold hold;
} lock_wait;

static void describe(const void *subject, ruct_wait_reason *wait_reason)
{
    const lock_wait *wait = subject;
    const ruct_win *win = wait->win;
    const ruct_target *target = &win->targets[wait->rank];
    ruct_rma_lock_holders holders = target->control != NULL
                                        ? ruct_rma_lock_find_holders(win, wait->rank)
                                        : target->link->holders;
    ruct_team_offer_to_give_up(&win->comm->team);
    int owner = ruct_win_member(win, wait->rank)->job_rank;
    ruct_wait_reason_add(wait_reason, " for %s lock on rank %d of %s",
                         wait->hold == RUCT_HOLD_EXCLUSIVE ? "an exclusive" : "a shared", owner,
                         ruct_win_name(win));
    if (holders.count == 0) {
        wait_reason->peer = target->control == NULL ? owner : RUCT_PAGE_ANY;
        return;
    }
    wait_reason->peer = ruct_win_member(win, holders.one)->job_rank;
    ruct_wait_reason_add(wait_reason, ", held by rank %d", wait_reason->peer);
    if (holders.count > 1) {
        ruct_wait_reason_add(wait_reason, " and %d more", holders.count - 1);
    }
}

RUCT_NOINLINE static ruct_error wait_in_memory(const ruct_win *win, int rank,
                                               ruct_rma_lock_ticket ticket)
{
    ruct_win_control *control = win->targets[rank].control;
    lock_wait subject = {win, rank, ticket.hold};
    ruct_error error = RUCT_OK;
    ruct_control_begin_waiting(control, win->rank);
    for (ruct_wait wait = ruct_wait_begin_for(RUCT_WAIT_FOR_MEMORY, describe, &subject);
         !ruct_control_is_granted(control, ticket) &&
         (error = ruct_win_check_alive(win)) == RUCT_OK;) {
        ruct_wait_turn(&wait);
    }
    ruct_control_end_waiting(control, win->rank);
    return error;
}

static ruct_error take_by_message(ruct_win *win, int rank, ruct_rma_lock_hold hold)
{
    ruct_win_link *link;
    RUCT_TRY(ruct_win_link_get(win, rank, &link));
    link->lock_result = RUCT_PENDING;
    link->holders.count = 0;
    RUCT_TRY(ruct_win_link_send_header(
        link, (ruct_rma_header){.kind = RUCT_RMA_LOCK, .op = (uint8_t)hold}));
    lock_wait subject = {win, rank, hold};
    int64_t ask_at = ruct_clock_coarse() + FIRST_QUESTION;
    for (ruct_wait wait = ruct_wait_begin_for(RUCT_WAIT_FOR_MESSAGE, describe, &subject);
         link->lock_result == RUCT_PENDING && !link->is_lost;) {
        RUCT_TRY(ruct_win_check_not_given_up(win));
        /* After a death, questions would hide a deadlock from core/deadlock.h. */
        if (ruct_clock_coarse() >= ask_at && ruct_deaths.count == 0 && link->send_count == 0) {
            ask_at = ruct_clock_coarse() + QUESTION_INTERVAL;
            RUCT_TRY(
                ruct_win_link_send_header(link, (ruct_rma_header){.kind = RUCT_RMA_WHO_HOLDS}));
        }
        ruct_wait_turn(&wait);
    }
    return link->lock_result == RUCT_OK ? RUCT_OK : ruct_win_link_take_failure(link);
}

ruct_error ruct_rma_lock_take(ruct_win *win, int rank, ruct_rma_lock_hold hold)
{
    ruct_win_control *control = win->targets[rank].control;
    if (control == NULL) {
        return take_by_message(win, rank, hold);
    }
    ruct_rma_lock_ticket ticket = ruct_control_request(control, hold);
    if (!ruct_control_is_granted(control, ticket)) {
        RUCT_TRY(wait_in_memory(win, rank, ticket));
    }
    ruct_control_mark_holder(control, win->rank);
    return RUCT_OK;
}
