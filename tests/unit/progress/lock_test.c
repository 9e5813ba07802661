/* Sleeping threads are woken by others. A sleep that lasts to its time-out is a lost wake-up. */
#include "progress/lock.h"
#include "progress/progress.h"
#include "support/unit.h"

#include <poll.h>
#include <pthread.h>

enum {
    SLEEPERS = 3, /* One watches, and the others follow it. */
    LONG_MS = 20000,
};

/* Under the lock. */
static int asleep;
static int woken;
static int timed_out;

static pthread_t threads[SLEEPERS];

static void *sleep_once(void *unused)
{
    struct pollfd room;
    ruct_lock();
    asleep++;
    ++*(ruct_lock_sleep(&room, 0, LONG_MS) ? &woken : &timed_out);
    ruct_unlock();
    return unused;
}

/* Passing the lock wakes nobody. */
static void pass_until(const int *counter, int value)
{
    while (*counter < value) {
        ruct_lock_pass(true);
    }
}

/* Returns with the lock. */
static void put_to_sleep(void)
{
    ruct_lock();
    asleep = woken = timed_out = 0;
    for (int i = 0; i < SLEEPERS; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, sleep_once, NULL), 0);
        pass_until(&asleep, i + 1);
    }
}

static void release_and_join(void)
{
    ruct_unlock();
    for (int i = 0; i < SLEEPERS; i++) {
        pthread_join(threads[i], NULL);
    }
}

static void leaving_the_library_wakes_every_sleeper(UNUSED_STATE)
{
    put_to_sleep();
    release_and_join();
    assert_int_equal(woken, SLEEPERS);
}

/* As in a synchronous send to this rank, for which a sleeper is probing. */
static void beginning_to_wait_wakes_every_sleeper(UNUSED_STATE)
{
    put_to_sleep();
    ruct_wait wait = ruct_wait_begin(RUCT_WAIT_FOR_MESSAGE);
    ruct_wait_turn(&wait);
    while (woken + timed_out < SLEEPERS) {
        ruct_lock_pass(true);
    }
    release_and_join();
    assert_int_equal(woken, SLEEPERS);
}

static int enable(UNUSED_STATE)
{
    return ruct_lock_enable() != RUCT_OK;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(leaving_the_library_wakes_every_sleeper),
        cmocka_unit_test(beginning_to_wait_wakes_every_sleeper),
    };
    return cmocka_run_group_tests(tests, enable, NULL);
}
