#include "launcher/diagnose/snapshot.h"

#include <stdlib.h>
#include <string.h>

ruct_error ruct_snapshot_open(int size, ruct_snapshot *snapshot)
{
    *snapshot = (ruct_snapshot){.ranks = calloc((size_t)size, sizeof *snapshot->ranks)};
    if (snapshot->ranks == NULL) {
        return ruct_fail_no_memory("a survey of the ranks");
    }
    snapshot->size = size;
    return RUCT_OK;
}

void ruct_snapshot_close(ruct_snapshot *snapshot)
{
    for (int rank = 0; rank < snapshot->size; rank++) {
        free(snapshot->ranks[rank].waits);
    }
    free(snapshot->ranks);
    free(snapshot->journals);
    *snapshot = (ruct_snapshot){0};
}

/* Terminates the text, and replaces control characters so that it prints as one line. */
static void sanitize_text(char *text, size_t size)
{
    text[size - 1] = '\0';
    for (; *text != '\0'; text++) {
        if ((unsigned char)*text < ' ' || *text == '\x7f') {
            *text = ' ';
        }
    }
}

static void sanitize_rank(ruct_snapshot_rank *rank, int job_size)
{
    ruct_rank_state *state = &rank->state;
    sanitize_text(state->alarm_reason, sizeof state->alarm_reason);
    for (size_t i = 0; i < state->wait_count; i++) {
        ruct_wait_reason *wait_reason = &rank->waits[i].wait_reason;
        sanitize_text(wait_reason->text, sizeof wait_reason->text);
        wait_reason->peer = wait_reason->peer >= 0 && wait_reason->peer < job_size
                                ? wait_reason->peer
                                : RUCT_PAGE_ANY;
    }
    for (size_t i = 0; i < state->journal_count; i++) {
        ruct_journal_view *view = &rank->journals[i];
        sanitize_text(view->label.name, sizeof view->label.name);
        sanitize_text(view->label.internal_call, sizeof view->label.internal_call);
        view->run_count = RUCT_MIN(view->run_count, (uint32_t)RUCT_JOURNAL_RUNS);
        view->owner = state->rank;
    }
}

void ruct_snapshot_add(ruct_snapshot *snapshot, const char *bytes, size_t length)
{
    for (ruct_rank_state state; length >= sizeof state;) {
        memcpy(&state, bytes, sizeof state);
        size_t rest = state.wait_count * sizeof(ruct_page_wait) +
                      state.journal_count * sizeof(ruct_journal_view);
        if (rest > length - sizeof state || state.rank < 0 || state.rank >= snapshot->size ||
            snapshot->ranks[state.rank].has_replied) {
            return;
        }
        ruct_snapshot_rank *rank = &snapshot->ranks[state.rank];
        rank->waits = malloc(rest + 1); /* The journals share this allocation. */
        if (rank->waits == NULL) {
            return;
        }
        memcpy(rank->waits, bytes + sizeof state, rest);
        rank->journals = (void *)(rank->waits + state.wait_count);
        rank->state = state;
        rank->has_replied = true;
        sanitize_rank(rank, snapshot->size);
        bytes += sizeof state + rest;
        length -= sizeof state + rest;
    }
}

static int compare_journals(const void *left, const void *right)
{
    const ruct_journal_view *a = *(const ruct_journal_view *const *)left;
    const ruct_journal_view *b = *(const ruct_journal_view *const *)right;
    return a->id != b->id ? (a->id > b->id) - (a->id < b->id) : a->owner - b->owner;
}

ruct_error ruct_snapshot_index(ruct_snapshot *snapshot)
{
    size_t count = 0;
    for (int rank = 0; rank < snapshot->size; rank++) {
        count += snapshot->ranks[rank].state.journal_count;
    }
    snapshot->journals = calloc(count + 1, sizeof(void *));
    if (snapshot->journals == NULL) {
        return ruct_fail_no_memory("a survey of the ranks");
    }
    for (int rank = 0; rank < snapshot->size; rank++) {
        for (size_t i = 0; i < snapshot->ranks[rank].state.journal_count; i++) {
            snapshot->journals[snapshot->journal_count++] = &snapshot->ranks[rank].journals[i];
        }
    }
    qsort(snapshot->journals, count, sizeof(void *), compare_journals);
    return RUCT_OK;
}

const ruct_journal_view *ruct_snapshot_journal(const ruct_snapshot *snapshot, int rank,
                                               unsigned context)
{
    const ruct_snapshot_rank *owner = &snapshot->ranks[rank];
    for (size_t i = 0; i < owner->state.journal_count; i++) {
        if (owner->journals[i].context == context) {
            return &owner->journals[i];
        }
    }
    return NULL;
}

ruct_snapshot_comm ruct_snapshot_find_comm(const ruct_snapshot *snapshot, uint64_t id)
{
    size_t first = 0;
    for (size_t end = snapshot->journal_count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (snapshot->journals[middle]->id < id) {
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    ruct_snapshot_comm comm = {snapshot->journals + first, 0};
    while (first + comm.count < snapshot->journal_count && comm.members[comm.count]->id == id) {
        comm.count++;
    }
    return comm;
}
