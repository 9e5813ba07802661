#include "diag/journal.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t load_relaxed(const _Atomic uint64_t *counter)
{
    return atomic_load_explicit(counter, memory_order_relaxed);
}

static uint64_t latest_digest(const ruct_journal *journal)
{
    uint64_t runs = load_relaxed(&journal->run_count);
    return runs > 0 ? journal->runs[(runs - 1) % RUCT_JOURNAL_RUNS].digest : 0;
}

void ruct_journal_open(ruct_journal *journal, uint64_t id, int rank, int size)
{
    atomic_store_explicit(&journal->id, 0, memory_order_relaxed);
    /* Pairs with the fence in ruct_journal_copy: whoever sees the stores below sees the old id
     * gone. */
    atomic_thread_fence(memory_order_release);
    atomic_store_explicit(&journal->calls, 0, memory_order_relaxed);
    atomic_store_explicit(&journal->run_count, 0, memory_order_relaxed);
    atomic_store_explicit(&journal->state, RUCT_JOURNAL_OPEN, memory_order_relaxed);
    journal->latest = (ruct_signature){.call = UINT32_MAX}; /* No call has this one. */
    journal->label = (ruct_journal_label){.size = size, .rank = rank};
    atomic_store_explicit(&journal->id, id, memory_order_release);
}

void ruct_journal_name(ruct_journal *journal, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(journal->label.name, sizeof journal->label.name, format, arguments);
    va_end(arguments);
    journal->traced_name = 0;
}

uint64_t ruct_journal_close(ruct_journal *journal, ruct_journal_state why)
{
    /* Release, to pair with ruct_journal_copy: whoever sees it closed sees its last call. */
    atomic_store_explicit(&journal->state, why, memory_order_release);
    uint64_t calls = load_relaxed(&journal->calls);
    if (calls == 0) {
        return 0;
    }
    uint64_t hash = ruct_signature_chain(latest_digest(journal), (ruct_signature){.shape = calls});
    hash = ruct_signature_chain(hash, (ruct_signature){.shape = load_relaxed(&journal->id)});
    return journal->label.rank == 0 ? hash * (uint64_t)(journal->label.size - 1) : -hash;
}

void ruct_journal_begin_run(ruct_journal *journal, ruct_signature signature)
{
    uint64_t runs = load_relaxed(&journal->run_count);
    uint64_t first = load_relaxed(&journal->calls) + 1;
    uint64_t digest = latest_digest(journal);
    /* Another name for the same type starts a run on this rank alone, so it must not change the
     * digest. Nor must what the idle ranks of an intercommunicator do not know. */
    ruct_signature common = ruct_signature_common(signature);
    if (!ruct_signature_matches(common, ruct_signature_common(journal->latest))) {
        digest = ruct_signature_chain(digest + (first << 16), common);
    }
    /* Pairs with the fence in ruct_journal_copy: a reader of the new entry sees at least `runs`. */
    atomic_thread_fence(memory_order_release);
    ruct_journal_run *run = &journal->runs[runs % RUCT_JOURNAL_RUNS];
    run->first = first;
    run->digest = digest;
    run->signature.shape = journal->latest.shape = signature.shape;
    run->signature.call = journal->latest.call = signature.call;
    atomic_store_explicit(&journal->run_count, runs + 1, memory_order_release);
}

bool ruct_journal_copy(const ruct_journal *journal, ruct_journal_view *view)
{
    /* Each acquire pairs with the release of its field, and they go in the reverse of the writer's
     * order. */
    *view = (ruct_journal_view){.id = atomic_load_explicit(&journal->id, memory_order_acquire)};
    view->state = atomic_load_explicit(&journal->state, memory_order_acquire);
    view->calls = atomic_load_explicit(&journal->calls, memory_order_acquire);
    uint64_t end = atomic_load_explicit(&journal->run_count, memory_order_acquire);
    view->label = journal->label;
    ruct_journal_run ring[RUCT_JOURNAL_RUNS];
    for (size_t i = 0; i < RUCT_JOURNAL_RUNS; i++) {
        ring[i] = journal->runs[i];
    }
    atomic_thread_fence(memory_order_acquire);

    /* The entry after the last may be half written, and it takes the place of the oldest. */
    uint64_t written = RUCT_MAX(end, load_relaxed(&journal->run_count)) + 1;
    uint64_t oldest = written > RUCT_JOURNAL_RUNS ? written - RUCT_JOURNAL_RUNS : 0;
    for (uint64_t i = oldest; i < end && view->run_count < RUCT_JOURNAL_RUNS; i++) {
        if (ring[i % RUCT_JOURNAL_RUNS].first <= view->calls) {
            view->runs[view->run_count++] = ring[i % RUCT_JOURNAL_RUNS];
        }
    }
    return view->id != 0 && view->id == load_relaxed(&journal->id);
}

const ruct_journal_run *ruct_journal_find(const ruct_journal_view *view, uint64_t number)
{
    for (uint32_t i = view->run_count; i > 0 && number <= view->calls; i--) {
        if (view->runs[i - 1].first <= number) {
            return &view->runs[i - 1];
        }
    }
    return NULL;
}

/* A range of one member's calls that have one digest. */
typedef struct {
    uint64_t first;
    uint64_t last;
    uint64_t digest;
    /* A hash of what the digest leaves out, on a rank that takes part in a rooted call on an
     * intercommunicator; otherwise 0. */
    uint64_t detail;
} interval;

static uint64_t detail_of(ruct_signature signature)
{
    bool has_more =
        ruct_signature_is_one_way(signature) && !(signature.shape & RUCT_SIGNATURE_IDLE);
    return has_more ? ruct_signature_chain(0, signature) | 1 : 0;
}

static int compare_intervals(const void *left, const void *right)
{
    const interval *a = left, *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

uint64_t ruct_journal_first_conflict(const ruct_journal_view *const *views, size_t count)
{
    interval *all = malloc(RUCT_MAX(count, 1) * (RUCT_JOURNAL_RUNS + 1) * sizeof *all);
    if (all == NULL) {
        return 0;
    }
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        const ruct_journal_view *view = views[i];
        for (uint32_t r = 0; r < view->run_count; r++) {
            uint64_t last = r + 1 < view->run_count ? view->runs[r + 1].first - 1 : view->calls;
            all[total++] = (interval){view->runs[r].first, last, view->runs[r].digest,
                                      detail_of(view->runs[r].signature)};
        }
        if (view->state != RUCT_JOURNAL_OPEN) {
            all[total++] = (interval){view->calls + 1, UINT64_MAX, 0, 0};
        }
    }
    qsort(all, total, sizeof *all, compare_intervals);

    /* Intervals that overlap have agreed so far, so it is enough to compare with the one that ends
     * last. */
    uint64_t conflict = 0;
    interval longest = {0};
    interval detailed = {0}; /* The same among those with a detail. */
    for (size_t i = 0; i < total && conflict == 0; i++) {
        interval next = all[i];
        if ((next.first <= longest.last && next.digest != longest.digest) ||
            (next.detail != 0 && next.first <= detailed.last && next.detail != detailed.detail)) {
            conflict = next.first;
        }
        longest = next.last > longest.last ? next : longest;
        detailed = next.detail != 0 && next.last > detailed.last ? next : detailed;
    }
    free(all);
    return conflict;
}
