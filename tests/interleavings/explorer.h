/* Runs a few ranks as coroutines, through every order of their atomic operations.
 *
 * This header is forced into each of the library's files that takes part, and takes over their
 * atomics. The orders are sequentially consistent ones. What a weaker CPU could do is found by
 * vector clocks: two accesses that the stated memory orders leave unordered are reported as a race.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPLORER_RANKS_MAX 3

typedef struct {
    const char *name;
    int ranks;
    void (*run)(int rank);
    /* If it is set, rank 0 may be killed before any of its turns. This then runs in its place. */
    void (*on_death)(void);
} explorer_scenario;

/* Gives the number of states. The first fault ends the process, with a line on stdout. */
size_t explorer_explore(const explorer_scenario *scenario);

/* The caller defines these. They run before each replay, and before each turn of a rank. */
void explorer_on_reset(void);
void explorer_on_switch(int rank);

_Noreturn void explorer_fail(const char *fault);

/* For a rank whose last load did not find what it waits for. Loading again later is the same as
 * having loaded later, so this order is dropped; if all are, that is a deadlock. */
_Noreturn void explorer_wait(void);

/* These go around a poll that loads several words. One that has written nothing has found nothing,
 * and its order is dropped too. It counts as a wait unless one of those words has changed since. */
void explorer_begin_poll(void);
void explorer_end_poll(void);

void explorer_read(const void *address, size_t size);
void explorer_write(const void *address, size_t size);

/* A word that stays 0, whose loads need no turns of their own; or NULL. */
extern const void *explorer_idle_word;

typedef enum {
    EXPLORER_LOAD,
    EXPLORER_STORE,
    EXPLORER_EXCHANGE,
    EXPLORER_ADD,
    EXPLORER_OR,
    EXPLORER_AND,
    EXPLORER_SWAP_IF, /* For 32 bits. Its value is expected:32 | new:32. */
} explorer_op;

uint64_t explorer_atomic(explorer_op op, const void *address, size_t size, uint64_t value,
                         memory_order order);

#define EXPLORED(op, at, value, order) \
    explorer_atomic(EXPLORER_##op, (const void *)(at), sizeof *(at), (uint64_t)(value), order)

static inline bool explorer_swap_if(_Atomic uint32_t *at, uint32_t *expected, uint32_t value)
{
    uint32_t wanted = *expected;
    *expected =
        (uint32_t)EXPLORED(SWAP_IF, at, (uint64_t)wanted << 32 | value, memory_order_seq_cst);
    return *expected == wanted;
}

#undef atomic_load_explicit
#undef atomic_store_explicit
#undef atomic_store
#undef atomic_exchange_explicit
#undef atomic_fetch_or_explicit
#undef atomic_fetch_add_explicit
#undef atomic_fetch_sub_explicit
#undef atomic_fetch_or
#undef atomic_fetch_and
#undef atomic_compare_exchange_strong
#define atomic_compare_exchange_strong(at, expected, value) explorer_swap_if(at, expected, value)
#define atomic_load_explicit(at, order) EXPLORED(LOAD, at, 0, order)
#define atomic_store_explicit(at, value, order) EXPLORED(STORE, at, value, order)
#define atomic_store(at, value) EXPLORED(STORE, at, value, memory_order_seq_cst)
#define atomic_exchange_explicit(at, value, order) EXPLORED(EXCHANGE, at, value, order)
#define atomic_fetch_or_explicit(at, value, order) EXPLORED(OR, at, value, order)
#define atomic_fetch_add_explicit(at, value, order) EXPLORED(ADD, at, value, order)
#define atomic_fetch_sub_explicit(at, value, order) EXPLORED(ADD, at, -(value), order)
#define atomic_fetch_or(at, value) EXPLORED(OR, at, value, memory_order_seq_cst)
#define atomic_fetch_and(at, value) EXPLORED(AND, at, value, memory_order_seq_cst)
