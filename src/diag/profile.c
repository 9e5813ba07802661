#include "diag/profile.h"

#include "diag/profile_rows.h"

#include <string.h>

/* A program that takes less than this from one fruitless test to the next only polls. */
#define POLLING_GAP (2 * RUCT_MICROSECOND)
#define CALIBRATION (20 * RUCT_MICROSECOND)

typedef struct open_call {
    const char *function;
    const ruct_profile_kind *kind;
    ruct_trace_event *event; /* In the trace, if there is one, where it survives the rank. */
    struct open_call *next;  /* The call whose callback made this one; or the next unused. */
    int64_t idle_since;
    bool is_fruitless;
} open_call;

typedef struct {
    open_call *innermost;
    unsigned number; /* From 1, once it has made a call. */
    /* Its latest call, if that was a fruitless test. */
    struct {
        const ruct_profile_kind *kind;
        int64_t end;
        uint64_t event;
    } test;
} thread_state;

bool ruct_profile_is_on;
const char ruct_profile_finalize[] = "MPI_Finalize";

static struct {
    ruct_trace *trace;
    bool uses_counter;
    open_call *unused;
    size_t calls_made; /* Of those below. The rest are not touched before they are needed. */
    unsigned threads;
    int64_t polling_gap; /* In ticks. */
    ruct_anchor first;
} profile;

static open_call calls[RUCT_TRACE_OPEN_MAX];
static ruct_trace_event untraced_events[RUCT_TRACE_OPEN_MAX];
static _Thread_local thread_state this_thread;

/* The entries of the trace's `open` that are for nonblocking collectives. */
static struct {
    size_t made;
    size_t unused_count;
    uint16_t unused[RUCT_TRACE_PENDING_MAX];
} pending;

static int64_t read_ticks(void)
{
    return ruct_ticks_now(profile.uses_counter);
}

void ruct_profile_start(ruct_trace *trace)
{
    profile.uses_counter = ruct_ticks_can_use_counter();
    profile.first = ruct_anchor_take(profile.uses_counter);
    if (trace != NULL) {
        trace->header.uses_counter = profile.uses_counter;
        trace->header.first = profile.first;
    }
    ruct_anchor later;
    do {
        later = ruct_anchor_take(profile.uses_counter);
    } while (later.time - profile.first.time < CALIBRATION);
    profile.polling_gap =
        (later.ticks - profile.first.ticks) * POLLING_GAP / (later.time - profile.first.time);
    profile.trace = trace;
    ruct_profile_is_on = true;
}

RUCT_COLD static bool make_call(void)
{
    if (profile.calls_made == RUCT_TRACE_OPEN_MAX) {
        if (profile.trace != NULL) {
            profile.trace->header.dropped++;
        }
        return false;
    }
    size_t i = profile.calls_made++;
    calls[i].event = profile.trace != NULL ? &profile.trace->open[i] : &untraced_events[i];
    profile.unused = &calls[i];
    return true;
}

/* The compiler would build a literal on the stack, and the CPU stall as it copies that. */
RUCT_INLINE void begin_event(ruct_trace_event *event, const ruct_profile_kind *kind,
                             unsigned thread)
{
    static const ruct_trace_event blank = {
        .destination = RUCT_TRACE_NONE, .source = RUCT_TRACE_NONE, .tag = RUCT_TRACE_NONE};
    memcpy(event, &blank, sizeof blank);
    event->call = kind->call;
    event->thread = (uint16_t)thread;
}

/* In a shared library each use of a thread's variable is a call, unless its address is hidden. */
RUCT_INLINE thread_state *find_thread(void)
{
    thread_state *thread = &this_thread;
    __asm__("" : "+r"(thread));
    return thread;
}

void ruct_profile_enter(const char *function)
{
    const ruct_profile_kind *kind = ruct_profile_kind_of(function, NULL, profile.trace);
    if (kind->row == NULL || (RUCT_UNLIKELY(profile.unused == NULL) && !make_call())) {
        return;
    }
    thread_state *thread = find_thread();
    if (RUCT_UNLIKELY(thread->number == 0)) {
        thread->number = profile.threads++ % RUCT_TRACE_NO_THREAD + 1;
    }
    open_call *call = profile.unused;
    profile.unused = call->next;
    call->function = function;
    call->kind = kind;
    call->next = thread->innermost;
    call->is_fruitless = false;
    thread->innermost = call;
    begin_event(call->event, kind, thread->number - 1);
    call->event->start = read_ticks();
}

RUCT_INLINE void count(const open_call *call, int64_t end)
{
    ruct_stats_row *row = call->kind->row;
    row->calls++;
    row->bytes += call->event->bytes;
    row->time += end - call->event->start;
    row->waited += call->event->waited;
}

/* A loop of tests is one wait, gaps and all. It is also one event, or it would flush the ring. */
RUCT_NOINLINE static void end_fruitless_test(thread_state *thread, const open_call *call,
                                             int64_t end)
{
    ruct_trace_event *event = call->event;
    bool follows =
        thread->test.kind != NULL && event->start - thread->test.end < profile.polling_gap;
    event->start = follows ? thread->test.end : event->start;
    event->waited = end - event->start;
    count(call, end);
    ruct_trace_event *loop = follows && thread->test.kind == call->kind && profile.trace != NULL
                                 ? ruct_trace_find(profile.trace, thread->test.event)
                                 : NULL;
    thread->test.kind = call->kind;
    thread->test.end = end;
    if (loop != NULL && loop->repeats < UINT32_MAX) {
        loop->end = end;
        loop->waited += event->waited;
        loop->repeats++;
    } else if (profile.trace != NULL) {
        thread->test.event = ruct_trace_append(profile.trace, event, end);
    }
}

void ruct_profile_leave(const char *function)
{
    thread_state *thread = find_thread();
    open_call *call = thread->innermost;
    if (call == NULL || call->function != function) {
        return;
    }
    int64_t end = read_ticks();
    if (RUCT_UNLIKELY(call->is_fruitless)) {
        end_fruitless_test(thread, call, end);
    } else {
        thread->test.kind = NULL;
        count(call, end);
        if (profile.trace != NULL) {
            ruct_trace_append(profile.trace, call->event, end);
        }
    }
    call->event->start = 0;
    thread->innermost = call->next;
    call->next = profile.unused;
    profile.unused = call;
}

RUCT_INLINE void name_object(ruct_trace_event *event, ruct_journal *journal)
{
    if (profile.trace == NULL || event->communicator != 0) {
        return;
    }
    if (RUCT_UNLIKELY(journal->traced_name == 0)) {
        journal->traced_name = ruct_trace_intern(profile.trace, journal->label.name, true);
    }
    event->communicator = journal->traced_name;
    event->communicator_id = atomic_load_explicit(&journal->id, memory_order_relaxed);
}

void ruct_profile_note_object(ruct_journal *journal)
{
    open_call *call = this_thread.innermost;
    if (call != NULL) {
        name_object(call->event, journal);
    }
}

RUCT_INLINE void merge(int32_t *field, int value)
{
    if (value >= 0) {
        *field = *field == RUCT_TRACE_NONE || *field == value ? value : RUCT_TRACE_SEVERAL;
    }
}

RUCT_INLINE void note_data(bool sends, ruct_journal *journal, int peer, int tag, size_t bytes)
{
    open_call *call = this_thread.innermost;
    if (call != NULL) {
        ruct_trace_event *event = call->event;
        name_object(event, journal);
        merge(sends ? &event->destination : &event->source, peer);
        merge(&event->tag, tag);
        event->bytes += bytes;
    }
}

void ruct_profile_note_send(ruct_journal *journal, int peer, int tag, size_t bytes)
{
    note_data(true, journal, peer, tag, bytes);
}

void ruct_profile_note_receive(ruct_journal *journal, int peer, int tag, size_t bytes)
{
    note_data(false, journal, peer, tag, bytes);
}

RUCT_INLINE void describe(ruct_trace_event *event, const ruct_profile_kind *kind,
                          const ruct_profile_collective *collective)
{
    event->algorithm = kind->algorithm;
    event->bytes = collective->bytes;
    event->destination = collective->root;
}

void ruct_profile_note_collective(const ruct_profile_collective *collective)
{
    open_call *call = this_thread.innermost;
    if (call == NULL) {
        return;
    }
    name_object(call->event, collective->journal);
    const ruct_profile_kind *kind =
        ruct_profile_kind_of(collective->name, collective->algorithm, profile.trace);
    if (kind->plain_row == call->kind->plain_row && kind->row != NULL) {
        call->kind = kind;
        describe(call->event, kind, collective);
    }
}

static void begin_nonblocking_event(ruct_trace_event *event, const ruct_profile_kind *kind,
                                    const ruct_profile_collective *collective, int64_t start)
{
    begin_event(event, kind, RUCT_TRACE_NO_THREAD);
    name_object(event, collective->journal);
    describe(event, kind, collective);
    event->start = start;
}

/* Gives the negated index of its entry in `open`, or the time if it gets none. */
int64_t ruct_profile_begin_nonblocking(const ruct_profile_collective *collective)
{
    int64_t now = read_ticks();
    if (profile.trace == NULL ||
        (pending.unused_count == 0 && pending.made == RUCT_TRACE_PENDING_MAX)) {
        return now;
    }
    size_t entry = pending.unused_count > 0 ? pending.unused[--pending.unused_count]
                                            : RUCT_TRACE_OPEN_MAX + pending.made++;
    const ruct_profile_kind *kind =
        ruct_profile_kind_of(collective->name, collective->algorithm, profile.trace);
    begin_nonblocking_event(&profile.trace->open[entry], kind, collective, now);
    return -(int64_t)entry;
}

/* Gives the time at which its collective started. */
static int64_t release_pending(uint16_t entry)
{
    int64_t start = profile.trace->open[entry].start;
    profile.trace->open[entry].start = 0;
    pending.unused[pending.unused_count++] = entry;
    return start;
}

void ruct_profile_add_nonblocking(const ruct_profile_collective *collective, int64_t started)
{
    int64_t start = started < 0 ? release_pending((uint16_t)-started) : started;
    const ruct_profile_kind *kind =
        ruct_profile_kind_of(collective->name, collective->algorithm, profile.trace);
    if (kind->row == NULL) {
        return;
    }
    kind->row->calls++;
    kind->row->bytes += collective->bytes;
    if (profile.trace != NULL) {
        ruct_trace_event event;
        begin_nonblocking_event(&event, kind, collective, start);
        ruct_trace_append(profile.trace, &event, read_ticks());
    }
}

void ruct_profile_note_busy(void)
{
    open_call *call = this_thread.innermost;
    if (call != NULL) {
        call->idle_since = read_ticks();
    }
}

void ruct_profile_note_idle(void)
{
    open_call *call = this_thread.innermost;
    if (call != NULL) {
        int64_t now = read_ticks();
        call->event->waited += now - RUCT_MAX(call->idle_since, call->event->start);
        call->idle_since = now;
    }
}

void ruct_profile_note_fruitless(void)
{
    open_call *call = this_thread.innermost;
    if (call != NULL) {
        call->is_fruitless = true;
    }
}

void ruct_profile_note_abort(void)
{
    if (profile.trace != NULL) {
        __atomic_store_n(&profile.trace->header.aborted_at, read_ticks(), __ATOMIC_RELAXED);
    }
}

ruct_error ruct_profile_read(ruct_byte_queue *rows, int64_t *elapsed)
{
    ruct_anchor last = ruct_anchor_take(profile.uses_counter);
    *elapsed = last.time - profile.first.time;
    size_t row_count;
    const ruct_stats_row *all = ruct_profile_rows(&row_count);
    for (size_t i = 0; i < row_count; i++) {
        ruct_stats_row row = all[i];
        row.time = ruct_ticks_to_duration(row.time, profile.first, last);
        row.waited = ruct_ticks_to_duration(row.waited, profile.first, last);
        RUCT_TRY(row.calls > 0 ? ruct_byte_queue_append(rows, &row, sizeof row) : RUCT_OK);
    }
    return RUCT_OK;
}
