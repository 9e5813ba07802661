#include "launcher/diagnose/stall_report.h"

#include "datatype/type.h"
#include "launcher/diagnose/rank_sets.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    CYCLES_MAX = 3,
    CYCLE_RANKS_MAX = 8,
};

/* The order of a report's lines. It has room for only a few, so the likeliest causes come first. */
enum {
    ROOT_CAUSE,
    NEAR_CAUSE,
    FAR_FROM_CAUSE,
};

typedef struct {
    bool awaited;
    bool in_cycle;
    int walk; /* 1 + the rank from which the search for cycles first reached this one, or 0. */
} mark;

typedef struct {
    const ruct_snapshot *snapshot;
    mark *marks;  /* By rank. */
    int *scratch; /* Room for a list of all ranks. */
    /* A cache: the ranks missing from the collective that was looked up last. Id 0 stands for
     * MPI_Finalize. */
    struct {
        uint64_t id;
        uint64_t number;
        char text[160];
    } missing;
} analysis;

static bool is_stopped(const ruct_rank_state *state)
{
    return state->process_state == 'T' || state->process_state == 't';
}

static const char *describe_stop(const ruct_rank_state *state)
{
    return state->process_state == 'T' ? "stopped by a signal" : "stopped by a debugger";
}

static void list_missing(analysis *s, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        s->marks[s->scratch[i]].awaited = true;
    }
    snprintf(s->missing.text, sizeof s->missing.text, ", for %s",
             ruct_format_ranks(s->scratch, count).text);
    if (count == 0) {
        s->missing.text[0] = '\0';
    }
}

static void find_missing_from_collective(analysis *s, uint64_t id, uint64_t number)
{
    ruct_snapshot_comm comm = ruct_snapshot_find_comm(s->snapshot, id);
    size_t count = 0;
    for (size_t i = 0; i < comm.count && count < (size_t)s->snapshot->size; i++) {
        if (comm.members[i]->calls < number) {
            s->scratch[count++] = comm.members[i]->owner;
        }
    }
    list_missing(s, count);
    if (count == 0 && comm.count == (size_t)comm.members[0]->label.size) {
        snprintf(s->missing.text, sizeof s->missing.text, ", which every member has begun");
    }
}

static void find_missing_from_finalize(analysis *s)
{
    size_t count = 0;
    for (int rank = 0; rank < s->snapshot->size; rank++) {
        if (s->snapshot->ranks[rank].state.phase < RUCT_PHASE_FINALIZING) {
            s->scratch[count++] = rank;
        }
    }
    list_missing(s, count);
}

/* The end of the sentence that describes a wait: ", for rank 2", or nothing. */
static const char *describe_awaited(analysis *s, int rank, const ruct_wait_reason *wait_reason)
{
    /* A collective that needs only some of the members names the one that it waits for. */
    if (wait_reason->number != 0 && wait_reason->peer != RUCT_PAGE_ANY) {
        return "";
    }
    const ruct_journal_view *view =
        wait_reason->number != 0 ? ruct_snapshot_journal(s->snapshot, rank, wait_reason->context)
                                 : NULL;
    if (view == NULL && s->snapshot->ranks[rank].state.phase != RUCT_PHASE_FINALIZING) {
        return "";
    }
    uint64_t id = view != NULL ? view->id : 0;
    uint64_t number = view != NULL ? wait_reason->number : 1;
    if (id != s->missing.id || number != s->missing.number) {
        s->missing.id = id;
        s->missing.number = number;
        if (view != NULL) {
            find_missing_from_collective(s, id, number);
        } else {
            find_missing_from_finalize(s);
        }
    }
    return s->missing.text;
}

static void write_waits(analysis *s, FILE *stream)
{
    const ruct_snapshot_rank *ranks = s->snapshot->ranks;
    ruct_rank_sets sets = {0};
    for (int rank = 0; rank < s->snapshot->size; rank++) {
        const ruct_rank_state *state = &ranks[rank].state;
        bool stopped = is_stopped(state);
        for (size_t i = 0; i < state->wait_count; i++) {
            const ruct_page_wait *wait = &ranks[rank].waits[i];
            int peer = wait->wait_reason.peer;
            bool is_near = peer == RUCT_PAGE_ANY || s->marks[rank].in_cycle ||
                           ranks[peer].state.wait_count == 0;
            if (peer != RUCT_PAGE_ANY) {
                s->marks[peer].awaited = true;
            }
            ruct_rank_sets_add(
                &sets, rank,
                stopped   ? ROOT_CAUSE
                : is_near ? NEAR_CAUSE
                          : FAR_FROM_CAUSE,
                "%s%s%s in %s%s", stopped ? describe_stop(state) : "", stopped ? " while " : "",
                wait->polls_until != 0 ? "polling" : "waiting", wait->wait_reason.text,
                describe_awaited(s, rank, &wait->wait_reason));
        }
    }
    ruct_rank_sets_write(&sets, s->snapshot, true, "waiting in other calls", stream);
}

static void describe_last_op(const ruct_snapshot *snapshot, int rank, char *text, size_t size)
{
    ruct_last_op last_op = ruct_last_op_unpack(snapshot->ranks[rank].state.last_op);
    if (last_op.verb == RUCT_LAST_OP_NONE) {
        snprintf(text, size, "no communication since MPI_Init");
    } else if (last_op.verb == RUCT_LAST_OP_COLLECTIVE) {
        const ruct_journal_view *view =
            ruct_snapshot_journal(snapshot, rank, (unsigned)last_op.object);
        const ruct_journal_run *run = view != NULL ? ruct_journal_find(view, view->calls) : NULL;
        if (run == NULL) {
            snprintf(text, size, "last called a collective");
            return;
        }
        snprintf(
            text, size, "last called %s, collective %" PRIu64 " on %s",
            ruct_signature_format(run->signature, view->label.internal_call, ruct_type_id_describe)
                .text,
            view->calls, view->label.name);
    } else {
        char peer[24] = "any rank";
        char tag[24] = "";
        if (last_op.object != RUCT_PAGE_ANY) {
            snprintf(peer, sizeof peer, "rank %d", last_op.object);
        }
        if (last_op.tag != RUCT_PAGE_ANY) {
            snprintf(tag, sizeof tag, " with tag %d", last_op.tag);
        }
        snprintf(text, size, "last began a %s %s%s",
                 last_op.verb == RUCT_LAST_OP_SEND ? "send to" : "receive from", peer, tag);
    }
}

/* NULL between MPI_Init and MPI_Finalize. */
static const char *describe_phase(const ruct_snapshot_rank *rank)
{
    if (!rank->state.has_page) {
        return rank->has_joined ? "in MPI_Init, or with no status page" : "before MPI_Init";
    }
    return rank->state.phase == RUCT_PHASE_STARTING     ? "in MPI_Init"
           : rank->state.phase == RUCT_PHASE_FINALIZING ? "in MPI_Finalize"
           : rank->state.phase == RUCT_PHASE_FINISHED   ? "after MPI_Finalize"
                                                        : NULL;
}

static void write_others(const analysis *s, FILE *stream)
{
    ruct_rank_sets sets = {0};
    for (int rank = 0; rank < s->snapshot->size; rank++) {
        const ruct_snapshot_rank *seen = &s->snapshot->ranks[rank];
        const ruct_rank_state *state = &seen->state;
        int order = s->marks[rank].awaited ? NEAR_CAUSE : FAR_FROM_CAUSE;
        const char *stage = describe_phase(seen);
        char last_op[320];
        if (!seen->has_replied) {
            ruct_rank_sets_add(&sets, rank, ROOT_CAUSE, "no answer from the host");
        } else if (state->wait_count == 0) {
            describe_last_op(s->snapshot, rank, last_op, sizeof last_op);
            ruct_rank_sets_add(&sets, rank, is_stopped(state) ? ROOT_CAUSE : order, "%s; %s",
                               is_stopped(state) ? describe_stop(state)
                               : state->process_state == 0 || state->process_state == 'Z'
                                   ? "exited"
                                   : "running",
                               stage != NULL ? stage : last_op);
        }
    }
    ruct_rank_sets_write(&sets, s->snapshot, true, "not waiting", stream);
}

/* The one rank that this one waits for, or RUCT_PAGE_ANY. If several of its threads wait, any of
 * them may unblock the others. */
static int blocker_of(const ruct_snapshot *snapshot, int rank)
{
    const ruct_snapshot_rank *seen = &snapshot->ranks[rank];
    return seen->state.wait_count == 1 ? seen->waits[0].wait_reason.peer : RUCT_PAGE_ANY;
}

static void mark_cycles(analysis *s)
{
    for (int start = 0; start < s->snapshot->size; start++) {
        int rank = start;
        for (; rank != RUCT_PAGE_ANY && s->marks[rank].walk == 0;
             rank = blocker_of(s->snapshot, rank)) {
            s->marks[rank].walk = start + 1;
        }
        while (rank != RUCT_PAGE_ANY && s->marks[rank].walk == start + 1 &&
               !s->marks[rank].in_cycle) {
            s->marks[rank].in_cycle = true;
            rank = blocker_of(s->snapshot, rank);
        }
    }
}

/* Writes the cycle through `first`, unless `stream` is NULL, and clears its marks. */
static void follow_cycle(analysis *s, int first, FILE *stream)
{
    int length = 0;
    for (int rank = first; s->marks[rank].in_cycle; rank = blocker_of(s->snapshot, rank)) {
        s->marks[rank].in_cycle = false;
        s->scratch[length++] = rank;
    }
    if (stream == NULL) {
        return;
    }
    fputs("  cycle of waits: rank ", stream);
    for (int i = 0; i < length && i < CYCLE_RANKS_MAX; i++) {
        fprintf(stream, "%d -> ", s->scratch[i]);
    }
    if (length > CYCLE_RANKS_MAX) {
        fprintf(stream, "... -> %d (%d ranks)\n", first, length);
    } else {
        fprintf(stream, "%d\n", first);
    }
}

static void write_cycles(analysis *s, FILE *stream)
{
    int count = 0;
    for (int rank = 0; rank < s->snapshot->size; rank++) {
        if (s->marks[rank].in_cycle) {
            follow_cycle(s, rank, count++ < CYCLES_MAX ? stream : NULL);
        }
    }
    if (count > CYCLES_MAX) {
        fprintf(stream, "  %d cycles in all\n", count);
    }
}

void ruct_stall_report_write(const ruct_snapshot *snapshot, FILE *stream)
{
    analysis s = {.snapshot = snapshot,
                  .marks = calloc((size_t)snapshot->size, sizeof *s.marks),
                  .scratch = calloc((size_t)snapshot->size, sizeof *s.scratch)};
    if (s.marks != NULL && s.scratch != NULL) {
        mark_cycles(&s);
        write_waits(&s, stream);
        write_others(&s, stream);
        write_cycles(&s, stream);
    }
    free(s.marks);
    free(s.scratch);
}
