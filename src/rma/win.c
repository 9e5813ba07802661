/* Making and freeing windows.
 *
 * A window's ranks on one host share one segment: their control blocks, then what is allocated for
 * each. Making it takes three exchanges: of the sizes, of each segment's key, and of the outcome.
 */
#include "rma/win.h"

#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "coll/engine/team_ops.h"
#include "core/collective.h"
#include "core/comm_create.h"
#include "progress/helper.h"
#include "rma/link.h"
#include "rma/origin.h"
#include "shm/join.h"

#include <stdio.h>
#include <unistd.h>

/* Far beyond any machine's memory, and sums of 65,536 such sizes do not overflow. */
#define PART_MAX (INT64_C(1) << 46)

/* What each rank tells the others. */
typedef struct {
    int64_t size;
    int64_t unit;
    uint64_t key; /* Of its host's segment, if it is the first rank there. */
    uint32_t alignment;
    uint16_t error;
    bool may_have_gaps;
} announcement;

typedef struct {
    ruct_win *win;
    announcement own;
    announcement *all;
} making;

static ruct_win *win_of_context[RUCT_CONTEXTS];

ruct_win *ruct_win_of_context(unsigned context)
{
    return context < RUCT_CONTEXTS ? win_of_context[context] : NULL;
}

const char *ruct_win_name(const ruct_win *win)
{
    return win->comm->team.journal->label.name;
}

ruct_error ruct_win_check_alive(const ruct_win *win)
{
    int cause = ruct_team_failure(&win->comm->team);
    return cause != RUCT_NONE_DEAD ? ruct_deaths_blame(cause) : RUCT_OK;
}

ruct_error ruct_win_check_not_given_up(const ruct_win *win)
{
    return ruct_team_has_given_up(&win->comm->team) ? ruct_win_check_alive(win) : RUCT_OK;
}

ruct_error ruct_win_barrier(ruct_win *win, ruct_coll_kind kind, ruct_error earlier)
{
    ruct_task task;
    task.call = (ruct_call){.team = &win->comm->team, .kind = kind};
    RUCT_TRY(ruct_collective_run(&task, (ruct_operands){.comm = win->comm}));
    return earlier;
}

/* Gives every rank each one's announcement. If any has failed, all fail. */
static ruct_error exchange(making *m, ruct_error own)
{
    char cause[RUCT_ERROR_MESSAGE_MAX];
    snprintf(cause, sizeof cause, "%s", own != RUCT_OK ? ruct_error_message() : "");
    m->own.error = (uint16_t)own;
    ruct_team *team = &m->win->comm->team;
    RUCT_TRY(ruct_team_allgather(team, &m->own, sizeof m->own, m->all));
    for (int rank = 0; rank < team->size; rank++) {
        if (m->all[rank].error != RUCT_OK) {
            ruct_task task;
            task.call = (ruct_call){.team = team,
                                    .kind = RUCT_COLL_BCAST,
                                    .root = rank,
                                    .bytes = sizeof cause,
                                    .receive = ruct_data_of_bytes(cause, sizeof cause)};
            RUCT_TRY(ruct_coll_run(&task));
            return ruct_fail((ruct_error)m->all[rank].error,
                             "rank %d cannot have its part of the window: %s", rank, cause);
        }
    }
    return RUCT_OK;
}

static bool shares_arena(const ruct_win *win, int rank)
{
    return rank == win->rank || ruct_shm_rank_of(ruct_win_member(win, rank)->job_rank) >= 0;
}

/* Whether a rank has this one's segment. A shared window needs one even without an arena. */
static bool is_near(const ruct_win *win, int rank)
{
    return shares_arena(win, rank) || (win->flavor == RUCT_WIN_SHARED &&
                                       ruct_job.host_of[ruct_win_member(win, rank)->job_rank] ==
                                           ruct_job.host_of[ruct_job.rank]);
}

static bool allocates(const ruct_win *win)
{
    return win->flavor == RUCT_WIN_ALLOCATED || win->flavor == RUCT_WIN_SHARED;
}

typedef struct {
    int first; /* Of this host's ranks. */
    int ranks;
    size_t length;
    size_t own_start;
} host_layout;

/* Lays out this host's segment, and points the targets into it if it is mapped. Without an arena
 * there is no doorbell to wake a rank that waits for a lock, so the others are reached by messages.
 */
static host_layout lay_out(const making *m)
{
    ruct_win *win = m->win;
    size_t page = (size_t)getpagesize();
    char *base = win->segment.base;
    host_layout host = {0};
    bool gaps = true;
    for (int rank = 0; rank < win->size; rank++) {
        gaps &= win->flavor != RUCT_WIN_SHARED || m->all[rank].may_have_gaps;
        if (is_near(win, rank)) {
            host.first = host.ranks++ == 0 ? rank : host.first;
            win->targets[rank].control =
                base != NULL && shares_arena(win, rank) ? (void *)(base + host.length) : NULL;
            host.length += ruct_control_size(win->size);
        }
    }
    for (int rank = 0; rank < win->size && allocates(win); rank++) {
        size_t size = (size_t)m->all[rank].size;
        if (!is_near(win, rank)) {
            continue;
        }
        /* A part with pages of its own lies in the memory that is nearest to its rank. */
        size_t alignment = RUCT_MAX(size >= page ? page : RUCT_SHM_ALIGN, m->all[rank].alignment);
        host.length = ruct_round_up(host.length, gaps || rank == host.first ? alignment : 1);
        host.own_start = rank == win->rank ? host.length : host.own_start;
        win->targets[rank].base = base != NULL && (size > 0 || !gaps) ? base + host.length : NULL;
        win->targets[rank].is_mapped = shares_arena(win, rank);
        host.length += size;
    }
    return host;
}

static ruct_error map_segment(making *m, host_layout host)
{
    ruct_win *win = m->win;
    RUCT_TRY(ruct_shm_segment_map(&win->segment, m->all[host.first].key));
    lay_out(m);
    if (win->rank == host.first) {
        RUCT_TRY(ruct_shm_segment_commit(&win->segment, 0,
                                         (size_t)host.ranks * ruct_control_size(win->size)));
    }
    return allocates(win)
               ? ruct_shm_segment_commit(&win->segment, host.own_start, (size_t)m->own.size)
               : RUCT_OK;
}

static ruct_error build(making *m, const ruct_win_spec *spec)
{
    ruct_win *win = m->win;
    m->own = (announcement){.size = spec->size,
                            .unit = spec->unit,
                            .alignment = (uint32_t)spec->alignment,
                            .may_have_gaps = spec->may_have_gaps};
    RUCT_TRY(exchange(m, allocates(win) && spec->size > PART_MAX
                             ? ruct_fail(RUCT_ERR_NO_MEM, "no host has %lld bytes of memory",
                                         (long long)spec->size)
                             : RUCT_OK));
    for (int rank = 0; rank < win->size; rank++) {
        win->targets[rank].size = m->all[rank].size;
        win->targets[rank].unit = m->all[rank].unit;
    }
    if (win->flavor == RUCT_WIN_CREATED) {
        win->memory = spec->created.memory;
        win->targets[win->rank].base = spec->created.base;
        win->targets[win->rank].is_mapped = win->memory == NULL;
    }

    host_layout host = lay_out(m);
    if (win->flavor == RUCT_WIN_SHARED && host.ranks < win->size) {
        return ruct_fail(RUCT_ERR_RMA_SHARED, "comm has ranks on several hosts; split it with "
                                              "MPI_Comm_split_type(MPI_COMM_TYPE_SHARED)");
    }
    win->segment = ruct_shm_segment_describe(host.length, host.ranks > 1);
    ruct_error error = win->rank == host.first ? ruct_shm_segment_create(&win->segment) : RUCT_OK;
    m->own.key = win->segment.key;
    RUCT_TRY(exchange(m, error));

    /* A rank that is through the last exchange may send at once. */
    ruct_win_links_start();
    win_of_context[ruct_team_context(&win->comm->team)] = win;
    RUCT_TRY(exchange(m, map_segment(m, host)));

    /* Whoever this rank reaches by messages reaches it likewise. */
    for (int rank = 0; rank < win->size && !(spec->is_lockless && spec->size == 0); rank++) {
        win->is_served |= rank != win->rank && !win->targets[rank].is_mapped;
    }
    if (win->is_served) {
        ruct_helper_retain();
    }
    return RUCT_OK;
}

static void destroy(ruct_object *object)
{
    ruct_win *win = (ruct_win *)object;
    ruct_win_links_destroy(win);
    if (win->comm != NULL) {
        win_of_context[ruct_team_context(&win->comm->team)] = NULL;
        ruct_object_close(&win->comm->object);
    }
    ruct_shm_segment_unmap(&win->segment);
    ruct_regions_clear(&win->regions);
    ruct_object_cleanup(object);
    ruct_group_destroy(win->group);
    free(win->started.ranks);
    free(win->posted.ranks);
    free(win->targets);
    free(win);
}

ruct_error ruct_win_create(ruct_comm *comm, const ruct_win_spec *spec, size_t bytes,
                           ruct_win **made)
{
    ruct_win *win = calloc(1, bytes);
    if (win == NULL) {
        return ruct_fail_no_memory("a window");
    }
    ruct_object_init(&win->object, &ruct_errors_are_fatal, destroy);
    win->rank = comm->team.rank;
    win->size = comm->team.size;
    win->flavor = spec->flavor;
    win->targets = calloc((size_t)win->size, sizeof *win->targets);
    making m = {.win = win, .all = malloc((size_t)win->size * sizeof *m.all)};
    ruct_error error = win->targets != NULL && m.all != NULL ? ruct_comm_duplicate(comm, &win->comm)
                                                             : ruct_fail_no_memory("a window");
    if (error == RUCT_OK) {
        ruct_journal_name(win->comm->team.journal, "a window from %s", ruct_stall_call());
        error = build(&m, spec);
    }
    free(m.all);
    if (error != RUCT_OK) {
        /* After a death, the call may have succeeded on ranks that now access this one. */
        if (win->comm != NULL && ruct_win_of_context(ruct_team_context(&win->comm->team)) == win) {
            ruct_win_close(win);
        }
        ruct_object_release(&win->object);
        return error;
    }
    *made = win;
    return RUCT_OK;
}

ruct_error ruct_win_quiesce(ruct_win *win)
{
    win->is_quiesced = true;
    win->epoch = RUCT_ACCESS_NONE;
    win->all_are_open = false;
    /* Every epoch is closed, but the targets of MPI_Win_complete have not been heard from. */
    return ruct_win_barrier(win, RUCT_COLL_WIN_FREE, ruct_origin_flush_all(win, true));
}

void ruct_win_close(ruct_win *win)
{
    win->is_closed = true;
    ruct_win_links_drain(win);
    if (win->is_served) {
        win->is_served = false;
        ruct_helper_release();
    }
    /* After a death the others may not have stopped. The window stays, to refuse what they send,
     * and so does the memory that they have mapped. */
    if (ruct_team_failure(&win->comm->team) != RUCT_NONE_DEAD) {
        ruct_object_retain(&win->object);
    } else {
        win_of_context[ruct_team_context(&win->comm->team)] = NULL;
        ruct_shm_segment_unmap(&win->segment);
    }
}
