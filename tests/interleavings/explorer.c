/* A depth-first search that replays each path from the start. A rank is deterministic, so its state
 * is a hash of the writes that it has seen. Paths that lead to the same states, and the same last
 * writer of each word, are followed once. */
#include "explorer.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum {
    RANKS = EXPLORER_RANKS_MAX,
    TURNS_MAX = 1024,
    ACCESSES_MAX = 8192,
    WORDS_MAX = 128,
    STATES_MAX = 1 << 18,
    DEATH = 'x',
};

typedef struct {
    unsigned of[RANKS];
} vector_clock;

typedef struct {
    jmp_buf place; /* swapcontext would spend most of the time in system calls. */
    bool begun;
    vector_clock clock;
    uint64_t history;
    bool ended;
    bool killed;
    bool poll_has_written;
    bool poll_is_outdated;
} coroutine;

typedef struct {
    const void *address;
    uint64_t writer;       /* The history of its last writer. */
    vector_clock released; /* What an acquiring load of it learns. */
    unsigned pollers;      /* A bit for each rank that has loaded it in its present poll. */
} word;

typedef struct {
    uintptr_t from;
    uintptr_t to;
    int rank;
    unsigned time;
    bool writes;
    bool atomic;
} memory_access;

const void *explorer_idle_word;

static const explorer_scenario *exploring;
static jmp_buf scheduler;
static coroutine coroutines[RANKS];
static char stacks[RANKS][1 << 18];
static int current;
static bool dropped;
static bool waits;
static bool checks_races; /* False while replaying turns that have been checked already. */

static word words[WORDS_MAX];
static size_t word_count;
static memory_access accesses[ACCESSES_MAX];
static size_t access_count;

static char path[TURNS_MAX + 1]; /* Whose turn it is, as digits; or DEATH. */
static uint64_t states[2 * STATES_MAX];
static size_t state_count;
static bool some_path_ends;

void explorer_fail(const char *fault)
{
    printf("%s: %s, after the turns %s\n", exploring->name, fault, path);
    exit(1);
}

static void require_room(size_t used, size_t room)
{
    if (used == room) {
        explorer_fail("too large to explore");
    }
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return hash ^ hash >> 29;
}

static void end_turn(void)
{
    coroutines[current].history = mix(coroutines[current].history, 1);
    if (_setjmp(coroutines[current].place) == 0) {
        _longjmp(scheduler, 1);
    }
}

static _Noreturn void drop(bool waiting)
{
    dropped = true;
    waits = waiting;
    end_turn();
    abort();
}

void explorer_wait(void)
{
    drop(true);
}

void explorer_begin_poll(void)
{
    coroutines[current].poll_has_written = coroutines[current].poll_is_outdated = false;
    for (size_t i = 0; i < word_count; i++) {
        words[i].pollers &= ~(1U << current);
    }
}

void explorer_end_poll(void)
{
    if (!coroutines[current].poll_has_written) {
        drop(!coroutines[current].poll_is_outdated);
    }
}

static void record(const void *address, size_t size, bool writes, bool atomic)
{
    const vector_clock *known = &coroutines[current].clock;
    memory_access now = {
        (uintptr_t)address, (uintptr_t)address + size, current, known->of[current], writes, atomic};
    for (size_t i = 0; checks_races && i < access_count; i++) {
        const memory_access *then = &accesses[i];
        if (then->from < now.to && now.from < then->to && (then->writes || writes) &&
            !(then->atomic && atomic) && then->time > known->of[then->rank]) {
            explorer_fail("a race");
        }
    }
    require_room(access_count, ACCESSES_MAX);
    accesses[access_count++] = now;
}

void explorer_read(const void *address, size_t size)
{
    record(address, size, false, false);
}

void explorer_write(const void *address, size_t size)
{
    record(address, size, true, false);
}

static word *find_word(const void *address)
{
    for (size_t i = 0; i < word_count; i++) {
        if (words[i].address == address) {
            return &words[i];
        }
    }
    require_room(word_count, WORDS_MAX);
    words[word_count] = (word){.address = address};
    return &words[word_count++];
}

static void join(vector_clock *into, const vector_clock *from)
{
    for (int rank = 0; rank < RANKS; rank++) {
        into->of[rank] = from->of[rank] > into->of[rank] ? from->of[rank] : into->of[rank];
    }
}

static uint64_t apply(explorer_op op, uint64_t old, uint64_t value)
{
    switch (op) {
    case EXPLORER_ADD:
        return old + value;
    case EXPLORER_OR:
        return old | value;
    case EXPLORER_AND:
        return old & value;
    default:
        return value;
    }
}

/* Values are copied by their first bytes, so the machine must be little-endian. */
uint64_t explorer_atomic(explorer_op op, const void *address, size_t size, uint64_t value,
                         memory_order order)
{
    if (address == explorer_idle_word) {
        return 0;
    }
    end_turn();
    coroutine *self = &coroutines[current];
    word *at = find_word(address);
    bool both = order == memory_order_acq_rel || order == memory_order_seq_cst;
    uint64_t old = 0;
    memcpy(&old, address, size);
    if (op == EXPLORER_SWAP_IF) {
        op = old == value >> 32 ? EXPLORER_EXCHANGE : EXPLORER_LOAD;
    }
    record(address, size, op != EXPLORER_LOAD, true);
    if (op == EXPLORER_STORE) {
        at->released = (vector_clock){0};
    } else {
        self->history = mix(mix(self->history, old), at->writer);
        if (both || order == memory_order_acquire) {
            join(&self->clock, &at->released);
        }
    }
    if (op == EXPLORER_LOAD) {
        at->pollers |= 1U << current;
    } else {
        self->poll_has_written = true;
        for (int rank = 0; rank < RANKS; rank++) {
            coroutines[rank].poll_is_outdated |= at->pollers >> rank & 1;
        }
        value = apply(op, old, value);
        memcpy((void *)address, &value, size);
        if (both || order == memory_order_release) {
            join(&at->released, &self->clock);
        }
        at->writer = self->history;
        self->clock.of[current]++;
        end_turn(); /* Others may act on it before this rank does anything more. */
    }
    return old;
}

static void run_rank(void)
{
    if (coroutines[current].killed) {
        exploring->on_death();
    } else {
        exploring->run(current);
    }
    coroutines[current].ended = true;
    end_turn();
}

static void give_turn(void)
{
    static ucontext_t start;
    if (_setjmp(scheduler) != 0) {
        return;
    }
    if (coroutines[current].begun) {
        _longjmp(coroutines[current].place, 1);
    }
    coroutines[current].begun = true;
    getcontext(&start);
    start.uc_stack = (stack_t){.ss_sp = stacks[current], .ss_size = sizeof stacks[current]};
    makecontext(&start, run_rank, 0);
    setcontext(&start);
}

static void reset(void)
{
    word_count = access_count = 0;
    dropped = waits = false;
    explorer_on_reset();
    for (int rank = 0; rank < exploring->ranks; rank++) {
        coroutine *p = &coroutines[rank];
        /* Not a small number: mix(1, 1) is 1, and a turn must always change a history. */
        *p = (coroutine){.history = mix(UINT64_MAX, (uint64_t)rank)};
        p->clock.of[rank] = 1;
    }
}

/* Runs the path's last turn, after replaying the others unless the ranks are already there. */
static void follow_path(size_t length, bool in_place)
{
    if (!in_place) {
        reset();
    }
    for (size_t turn = in_place ? length - 1 : 0; turn < length; turn++) {
        current = path[turn] == DEATH ? 0 : path[turn] - '0';
        if (path[turn] == DEATH) {
            coroutines[0].killed = true;
            coroutines[0].begun = false;
            coroutines[0].history = mix(coroutines[0].history, DEATH);
        }
        checks_races = turn == length - 1;
        explorer_on_switch(current);
        give_turn();
    }
}

static bool state_is_new(void)
{
    uint64_t state = 0;
    for (int rank = 0; rank < exploring->ranks; rank++) {
        state = mix(state, coroutines[rank].history);
    }
    for (size_t i = 0; i < word_count; i++) {
        state += words[i].writer != 0 ? mix((uintptr_t)words[i].address, words[i].writer) : 0;
    }
    size_t place = state % (2 * (size_t)STATES_MAX);
    for (; states[place] != 0; place = (place + 1) % (2 * (size_t)STATES_MAX)) {
        if (states[place] == state) {
            return false;
        }
    }
    require_room(state_count++, STATES_MAX);
    states[place] = state;
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a run has turns. */
static void search(size_t length)
{
    bool ended[RANKS] = {false};
    for (int rank = 0; rank < exploring->ranks; rank++) {
        ended[rank] = coroutines[rank].ended;
    }
    bool mortal = exploring->on_death != NULL && !ended[0] && !coroutines[0].killed;
    require_room(length, TURNS_MAX);
    bool tried = false;
    bool moved = false;
    for (int rank = 0; rank < exploring->ranks; rank++) {
        if (ended[rank]) {
            continue;
        }
        path[length] = (char)('0' + rank);
        path[length + 1] = '\0';
        follow_path(length + 1, !tried);
        tried = true;
        moved |= !waits;
        if (!dropped && state_is_new()) {
            search(length + 1);
        }
    }
    if (mortal) {
        path[length] = DEATH;
        path[length + 1] = '\0';
        follow_path(length + 1, false);
        if (state_is_new()) {
            search(length + 1);
        }
    }
    path[length] = '\0';
    some_path_ends |= !tried;
    if (tried && !moved) {
        explorer_fail("a deadlock");
    }
}

size_t explorer_explore(const explorer_scenario *scenario)
{
    exploring = scenario;
    memset(states, 0, sizeof states);
    state_count = 0;
    some_path_ends = false;
    reset();
    search(0);
    if (!some_path_ends) {
        explorer_fail("no path leads to the end");
    }
    return state_count;
}
