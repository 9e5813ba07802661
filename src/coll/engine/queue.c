#include "coll/engine/queue.h"

#include "bootstrap/deaths.h"
#include "coll/engine/failure.h"
#include "coll/engine/stats.h"
#include "coll/engine/task.h"
#include "gpu/marks.h"
#include "progress/helper.h"
#include "progress/progress.h"
#include "shm/team.h"

/* No further task joins a team's running ones once they move or hold this much. */
#define OVERLAP_BYTES_MAX (4 * RUCT_MIB)

#define REVIEWED_PER_TICK ((size_t)64)

RUCT_INLINE void record(ruct_task *task, bool nonblocking)
{
    task->call.nonblocking = nonblocking;
    if (ruct_profiling()) {
        ruct_stats_begin_task(task);
    }
    ruct_signature signature = ruct_call_signature(&task->call);
    task->signature = ruct_call_compared(signature);
    if (nonblocking && ruct_coll_forms_differ(&task->call, task->host_algorithm)) {
        /* Even under RUCT_CHECK=0, lest a blocking call take this one's messages. */
        ruct_signature_mark_nonblocking(&task->signature);
        ruct_signature_mark_nonblocking(&signature);
    }
    ruct_team *team = task->call.team;
    task->number = nonblocking && team->queue.subsequence.number != 0
                       ? ++team->queue.starts
                       : ruct_team_record(team, signature);
}

static void describe_blocking(const void *task, ruct_wait_reason *wait_reason)
{
    wait_reason->text[0] = '\0';
    ruct_task_describe(task, wait_reason);
}

/* A task that waits long may never end, so the trace learns of it now. */
static void describe_begun(const void *task, ruct_wait_reason *wait_reason)
{
    describe_blocking(task, wait_reason);
    if (ruct_profiling()) {
        ruct_stats_note_task(task);
    }
}

/* The algorithm of a task that a death or a revocation has ended. */
static const ruct_algorithm abandoned = {.name = "abandoned"};

RUCT_COLD static ruct_error check_members(ruct_task *task, bool begun)
{
    int cause = ruct_team_find_failure(task->call.team);
    if (cause == RUCT_NONE_DEAD) {
        return RUCT_OK;
    }
    if (begun) {
        ruct_task_abandon(task, cause);
    }
    if (task->call.team->shm != NULL) {
        ruct_shm_team_leave(task->call.team->shm);
    }
    task->algorithm = &abandoned;
    return ruct_deaths_blame(cause);
}

/* For a pending task: RUCT_PENDING, or a failure if its team has failed. */
RUCT_INLINE ruct_error check_pending(ruct_task *task)
{
    RUCT_TRY(RUCT_UNLIKELY(ruct_deaths.events > 0) ? check_members(task, true) : RUCT_OK);
    return RUCT_PENDING;
}

/* Cached, so that a job without a preamble pays one test for each call. */
static bool has_preamble;

void ruct_coll_init(void)
{
    has_preamble = ruct_deaths.survivable || ruct_deaths.events > 0;
}

bool ruct_coll_has_preamble(void)
{
    return has_preamble;
}

static ruct_error preamble(ruct_task *task)
{
    if (ruct_deaths.survivable) {
        ruct_deaths_listen();
    }
    return ruct_deaths.events > 0 ? check_members(task, false) : RUCT_OK;
}

RUCT_INLINE ruct_error first_step(ruct_task *task, bool queued)
{
    if (RUCT_UNLIKELY(has_preamble)) {
        RUCT_TRY(preamble(task));
    }
    task->history =
        ruct_team_extend_history(task->call.team, ruct_signature_common(task->signature));
    if (ruct_signature_is_one_way(task->signature)) {
        /* Only the ranks that take part know the rest, so it goes into this call's tags alone. */
        task->history = ruct_signature_chain(task->history, task->signature);
    }
    RUCT_TRY(ruct_task_init(task, queued ? ruct_coll_select_queued(task)
                                         : ruct_coll_select(&task->call)));
    return ruct_task_step(task);
}

RUCT_INLINE ruct_error conclude(ruct_task *task, ruct_error error)
{
    if (RUCT_UNLIKELY(error != RUCT_OK) && error != RUCT_ERR_AGREED && task->call.team->size > 1 &&
        task->algorithm != &abandoned) {
        ruct_coll_fail(task, error);
    }
    if (ruct_profiling()) {
        ruct_stats_note_task(task);
    }
    return error;
}

/* Teams with tasks in their queue. A team is off the list while it is being stepped, or parked. */
static ruct_team *busy_teams;
static size_t busy_count; /* On the list or off it. */

/* Teams whose tasks wait only for messages, and so cost a poll nothing. */
static TAILQ_HEAD(, ruct_team) parked_teams = TAILQ_HEAD_INITIALIZER(parked_teams);

static void advance_busy_teams(void);

static const ruct_poller poller = {.poll = advance_busy_teams, .fd = -1};

static void list_as_busy(ruct_team *team)
{
    team->queue.next_busy = busy_teams;
    busy_teams = team;
}

void ruct_coll_wake(ruct_team *team)
{
    team->queue.woken = true;
    if (team->queue.parked) {
        team->queue.parked = false;
        TAILQ_REMOVE(&parked_teams, team, queue.parked_link);
        list_as_busy(team);
    }
}

/* No message tells a task of a death, or that it has stalled. */
static void review_parked_teams(void)
{
    static unsigned events_seen;
    static unsigned idle_ticks_seen;
    size_t count = events_seen != ruct_deaths.events             ? SIZE_MAX
                   : idle_ticks_seen != ruct_progress_idle_ticks ? REVIEWED_PER_TICK
                                                                 : 0;
    events_seen = ruct_deaths.events;
    idle_ticks_seen = ruct_progress_idle_ticks;
    for (; count > 0 && !TAILQ_EMPTY(&parked_teams); count--) {
        ruct_coll_wake(TAILQ_FIRST(&parked_teams));
    }
}

/* The tasks of a team that one pass over its queue has left pending. */
typedef struct {
    ruct_task *last;
    size_t bytes;
} running_tasks;

static bool may_begin(const ruct_task *task, running_tasks ahead)
{
    return ahead.last == NULL ||
           (task->number - task->call.team->queue.first->number < RUCT_OVERLAP_MAX &&
            ahead.bytes < OVERLAP_BYTES_MAX && ahead.last->overlaps &&
            ruct_coll_may_overlap(&task->call));
}

bool ruct_coll_is_past(const ruct_team *team, ruct_gpu_mark **kernels)
{
    if (ruct_team_failure(team) != RUCT_NONE_DEAD) {
        ruct_gpu_mark_drop(kernels);
    }
    return ruct_gpu_mark_has_passed(kernels);
}

static bool calls_the_program(const ruct_task *task)
{
    return task->call.reduction != NULL && task->call.reduction->element == RUCT_ELEMENT_NONE;
}

static ruct_error step_queued(ruct_task *task)
{
    if (RUCT_UNLIKELY(task->kernels != NULL) &&
        !ruct_coll_is_past(task->call.team, &task->kernels)) {
        task->overlaps = false;
        task->moved = 0;
        task->allocated = NULL;
        return RUCT_PENDING;
    }
    if (task->algorithm == NULL) {
        task->overlaps = ruct_coll_may_overlap(&task->call);
        task->moved = task->overlaps ? ruct_call_own_bytes(&task->call) : 0;
        return first_step(task, true);
    }
    /* With more busy teams, a test has work enough without wide steps. */
    if (ruct_progress_is_testing && busy_count <= RUCT_SHM_WIDE_TEAMS) {
        task->steps.wants_widening = true;
    }
    return ruct_task_step(task);
}

/* `previous` is NULL for the first. */
static void dequeue(ruct_task_queue *queue, ruct_task *previous, const ruct_task *task)
{
    *(previous != NULL ? &previous->next : &queue->first) = task->next;
    if (task->next == NULL) {
        queue->last = previous;
    }
}

/* The `on_end` of a team's last task may destroy the team, so the team is not touched after it. */
static void advance(ruct_team *team)
{
    running_tasks ahead = {0};
    team->queue.woken = false;
    for (ruct_task *task = team->queue.first, *next;
         task != NULL && (task->algorithm != NULL || may_begin(task, ahead)); task = next) {
        if (RUCT_UNLIKELY(calls_the_program(task)) && ruct_helper_is_self()) {
            list_as_busy(team);
            return;
        }
        ruct_error error = step_queued(task);
        error = error == RUCT_PENDING ? check_pending(task) : error;
        next = task->next;
        if (error == RUCT_PENDING) {
            ahead.last = task;
            ahead.bytes +=
                RUCT_MAX(task->moved, task->allocated != NULL ? task->allocated_size : 0);
            continue;
        }
        dequeue(&team->queue, ahead.last, task);
        task->error = conclude(task, error);
        ruct_progress_made();
        if (task->on_end != NULL) {
            task->on_end(task);
        }
    }
    if (ahead.last != NULL && ahead.last->overlaps && !team->queue.woken) {
        team->queue.parked = true;
        TAILQ_INSERT_TAIL(&parked_teams, team, queue.parked_link);
    } else if (ahead.last != NULL) {
        list_as_busy(team);
    } else if (--busy_count == 0) {
        ruct_progress_remove(&poller);
        atomic_store_explicit(&ruct_own_page->has_pending_collectives, false, memory_order_relaxed);
    }
}

static void advance_busy_teams(void)
{
    review_parked_teams();
    ruct_team *team = busy_teams;
    busy_teams = NULL;
    while (team != NULL) {
        ruct_team *next = team->queue.next_busy;
        advance(team);
        team = next;
    }
}

void ruct_coll_start(ruct_task *task)
{
    ruct_coll_start_after(task, NULL);
}

void ruct_coll_start_after(ruct_task *task, ruct_gpu_mark *kernels)
{
    ruct_team *team = task->call.team;
    task->host_algorithm = ruct_coll_select_host(&task->call);
    record(task, true);
    task->error = RUCT_PENDING;
    task->on_end = NULL;
    task->algorithm = NULL;
    task->next = NULL;
    task->queued_on = team;
    task->kernels = kernels;
    if (team->queue.first != NULL) {
        team->queue.last = team->queue.last->next = task;
        ruct_coll_wake(team);
        return;
    }
    team->queue.first = team->queue.last = task;
    if (busy_count++ == 0) {
        ruct_progress_add(&poller);
        atomic_store_explicit(&ruct_own_page->has_pending_collectives, true, memory_order_relaxed);
    }
    advance(team);
}

RUCT_COLD static void await_earlier_tasks(const ruct_task *task)
{
    for (ruct_wait wait = ruct_wait_begin_for(RUCT_WAIT_FOR_MESSAGE, describe_blocking, task);
         task->call.team->queue.first != NULL;) {
        ruct_wait_turn(&wait);
    }
}

/* `error` is the result of the task's first step. */
RUCT_INLINE ruct_error complete(ruct_task *task, ruct_error error)
{
    bool in_memory = task->call.team->shm != NULL && task->algorithm->plan == NULL;
    ruct_wait wait = ruct_wait_begin_for(in_memory ? RUCT_WAIT_FOR_MEMORY : RUCT_WAIT_FOR_MESSAGE,
                                         describe_begun, task);
    while (error == RUCT_PENDING && (error = check_pending(task)) == RUCT_PENDING) {
        ruct_wait_turn(&wait);
        error = ruct_task_step(task);
    }
    return conclude(task, error);
}

ruct_error ruct_coll_run(ruct_task *task)
{
    record(task, false);
    if (RUCT_UNLIKELY(task->call.team->queue.first != NULL)) {
        await_earlier_tasks(task);
    }
    return complete(task, first_step(task, false));
}

ruct_error ruct_coll_resume(ruct_task *task)
{
    return complete(task, ruct_task_step(task));
}
