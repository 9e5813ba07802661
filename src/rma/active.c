#include "rma/active.h"

#include "bootstrap/deaths.h"
#include "gpu/memory.h"
#include "progress/progress.h"
#include "rma/origin.h"

#include <stdlib.h>

static ruct_error check_not_freed(const ruct_win *win)
{
    return !win->is_quiesced ? RUCT_OK
                             : ruct_fail(RUCT_ERR_RMA_SYNC, "MPI_Win_free has begun, and the other "
                                                            "ranks may have left the window");
}

ruct_error ruct_win_check_no_access(const ruct_win *win)
{
    static const char *const open[] = {
        [RUCT_ACCESS_FENCE] = "accesses have been issued since MPI_Win_fence; call it again",
        [RUCT_ACCESS_START] = "the epoch of MPI_Win_start is open; call MPI_Win_complete",
        [RUCT_ACCESS_LOCK] = "the epoch of MPI_Win_lock is open; call MPI_Win_unlock",
        [RUCT_ACCESS_LOCK_ALL] = "the epoch of MPI_Win_lock_all is open; call MPI_Win_unlock_all",
    };
    if (win->epoch == RUCT_ACCESS_NONE || (win->epoch == RUCT_ACCESS_FENCE && !win->has_issued)) {
        return check_not_freed(win);
    }
    return ruct_fail(RUCT_ERR_RMA_SYNC, "%s first", open[win->epoch]);
}

static ruct_error check_no_exposure(const ruct_win *win)
{
    return !win->is_exposed ? check_not_freed(win)
                            : ruct_fail(RUCT_ERR_RMA_SYNC, "the epoch of MPI_Win_post is open; "
                                                           "call MPI_Win_wait first");
}

ruct_error ruct_win_check_no_epoch(const ruct_win *win)
{
    RUCT_TRY(ruct_win_check_no_access(win));
    return check_no_exposure(win);
}

void ruct_win_await_device(const ruct_win *win)
{
    const ruct_memory *awaited = win->memory;
    if (RUCT_UNLIKELY(awaited != NULL)) {
        ruct_gpu_await_default_stream(&(ruct_data){.memory = awaited});
    }
    for (size_t i = 0; win->regions.on_device > 0 && i < win->regions.count; i++) {
        const ruct_memory *memory = win->regions.sorted[i].memory;
        if (memory != NULL && memory != awaited) {
            awaited = memory;
            ruct_gpu_await_default_stream(&(ruct_data){.memory = awaited});
        }
    }
}

ruct_error ruct_win_fence(ruct_win *win, bool closes, bool opens)
{
    RUCT_TRY(win->epoch == RUCT_ACCESS_FENCE && closes ? check_no_exposure(win)
                                                       : ruct_win_check_no_epoch(win));
    win->epoch = opens ? RUCT_ACCESS_FENCE : RUCT_ACCESS_NONE;
    win->all_are_open = opens;
    win->has_issued = false;
    ruct_win_await_device(win);
    return ruct_win_barrier(win, RUCT_COLL_WIN_FENCE, ruct_origin_flush_all(win, true));
}

/* Gives the window's ranks of a group's members. */
static ruct_error translate(ruct_win *win, const ruct_group *group, struct ruct_group_ranks *list)
{
    if (win->group == NULL) {
        RUCT_TRY(ruct_group_of_team(&win->comm->team, &win->group));
    }
    int *ranks = realloc(list->ranks, (size_t)RUCT_MAX(group->size, 1) * sizeof *ranks);
    if (ranks == NULL) {
        return ruct_fail_no_memory("an epoch's group");
    }
    *list = (struct ruct_group_ranks){ranks, group->size};
    for (int i = 0; i < group->size; i++) {
        ranks[i] = ruct_group_find(win->group, group->job_ranks[i]);
        if (ranks[i] == RUCT_NOT_A_MEMBER) {
            return ruct_fail(RUCT_ERR_GROUP, "rank %d of group is not one of the window's", i);
        }
        ruct_win_link *link;
        RUCT_TRY(ruct_win_link_get(win, ranks[i], &link));
    }
    return RUCT_OK;
}

static ruct_error notify(const ruct_win *win, const struct ruct_group_ranks *list,
                         ruct_rma_kind kind)
{
    for (int i = 0; i < list->count; i++) {
        RUCT_TRY(ruct_win_link_send_header(win->targets[list->ranks[i]].link,
                                           (ruct_rma_header){.kind = (uint8_t)kind}));
    }
    return RUCT_OK;
}

ruct_error ruct_win_post(ruct_win *win, const ruct_group *group, bool unchecked)
{
    RUCT_TRY(check_no_exposure(win));
    RUCT_TRY(win->epoch == RUCT_ACCESS_FENCE ? ruct_win_check_no_access(win) : RUCT_OK);
    RUCT_TRY(translate(win, group, &win->posted));
    ruct_win_await_device(win);
    win->is_exposed = true;
    win->completed = 0;
    return unchecked ? RUCT_OK : notify(win, &win->posted, RUCT_RMA_POSTED);
}

/* What an epoch waits for from one rank. */
typedef struct {
    const ruct_win_link *link;
    const char *call;
} awaited_call;

static void describe(const void *subject, ruct_wait_reason *wait_reason)
{
    const awaited_call *awaited = subject;
    ruct_team_offer_to_give_up(&awaited->link->win->comm->team);
    wait_reason->peer = ruct_win_link_job_rank(awaited->link);
    ruct_wait_reason_add(wait_reason, " for rank %d to call %s on %s", wait_reason->peer,
                         awaited->call, ruct_win_name(awaited->link->win));
}

static ruct_error check_not_lost(ruct_win_link *link)
{
    if (RUCT_UNLIKELY(ruct_deaths.count > 0)) {
        RUCT_TRY(ruct_deaths_check(ruct_win_link_job_rank(link)));
        RUCT_TRY(ruct_win_check_not_given_up(link->win));
    }
    return link->is_lost ? ruct_win_link_take_failure(link) : RUCT_OK;
}

static ruct_error await_post(ruct_win_link *link)
{
    awaited_call awaited = {link, "MPI_Win_post"};
    for (ruct_wait wait = ruct_wait_begin_for(RUCT_WAIT_FOR_MESSAGE, describe, &awaited);
         link->posts == 0;) {
        RUCT_TRY(check_not_lost(link));
        ruct_wait_turn(&wait);
    }
    link->posts--;
    return RUCT_OK;
}

static void set_open(ruct_win *win, bool is_open)
{
    for (int i = 0; i < win->started.count; i++) {
        win->targets[win->started.ranks[i]].is_open = is_open;
    }
}

ruct_error ruct_win_start(ruct_win *win, const ruct_group *group, bool unchecked)
{
    RUCT_TRY(ruct_win_check_no_access(win));
    RUCT_TRY(translate(win, group, &win->started));
    win->epoch = RUCT_ACCESS_START;
    win->all_are_open = false;
    for (int i = 0; i < win->started.count && !unchecked; i++) {
        ruct_error error = await_post(win->targets[win->started.ranks[i]].link);
        if (error != RUCT_OK) {
            win->epoch = RUCT_ACCESS_NONE;
            return error;
        }
    }
    set_open(win, true);
    return RUCT_OK;
}

ruct_error ruct_win_complete(ruct_win *win)
{
    if (win->epoch != RUCT_ACCESS_START) {
        return ruct_fail(RUCT_ERR_RMA_SYNC, "no epoch of MPI_Win_start is open");
    }
    win->epoch = RUCT_ACCESS_NONE;
    set_open(win, false);
    /* COMPLETED follows the writes, but a target must not change what a fetch still reads. Only the
     * target of a dynamic window can tell whether the writes were in range. */
    ruct_error error = ruct_origin_flush_all(win, win->flavor == RUCT_WIN_DYNAMIC);
    RUCT_TRY(notify(win, &win->started, RUCT_RMA_COMPLETED));
    RUCT_TRY(ruct_origin_flush_all(win, false));
    return error;
}

/* Counts the origins that have completed, in the group's order. RUCT_PENDING while one has not. */
static ruct_error review_exposure(ruct_win *win, awaited_call *awaited)
{
    ruct_error error = RUCT_OK;
    for (; win->completed < win->posted.count; win->completed++) {
        ruct_win_link *link = win->targets[win->posted.ranks[win->completed]].link;
        if (link->completions > 0) {
            link->completions--;
        } else if ((error = check_not_lost(link)) != RUCT_OK) {
            break;
        } else {
            *awaited = (awaited_call){link, "MPI_Win_complete"};
            return RUCT_PENDING;
        }
    }
    win->is_exposed = false;
    return error;
}

static ruct_error check_exposed(const ruct_win *win)
{
    return win->is_exposed ? RUCT_OK
                           : ruct_fail(RUCT_ERR_RMA_SYNC, "no epoch of MPI_Win_post is open");
}

ruct_error ruct_win_wait(ruct_win *win)
{
    RUCT_TRY(check_exposed(win));
    awaited_call awaited;
    ruct_error error;
    for (ruct_wait wait = ruct_wait_begin_for(RUCT_WAIT_FOR_MESSAGE, describe, &awaited);
         (error = review_exposure(win, &awaited)) == RUCT_PENDING;) {
        ruct_wait_turn(&wait);
    }
    return error;
}

ruct_error ruct_win_test(ruct_win *win, bool *ended)
{
    RUCT_TRY(check_exposed(win));
    awaited_call awaited;
    ruct_error error;
    int rounds = 0;
    bool more = true;
    while ((error = review_exposure(win, &awaited)) == RUCT_PENDING && more) {
        more = ruct_progress_poll_again(&rounds);
    }
    *ended = error != RUCT_PENDING;
    if (*ended) {
        return error;
    }
    ruct_progress_idle(describe, &awaited);
    return RUCT_OK;
}
