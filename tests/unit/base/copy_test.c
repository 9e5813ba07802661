#include "base/copy.h"

#include "base/clock.h"
#include "support/random.h"
#include "support/unit.h"

enum {
    ROOM = 3 * 4096
};

typedef struct {
    char out[ROOM];
    char staged[ROOM];
    char in[ROOM];
} buffers;

static void every_copy_moves_its_bytes_and_no_others(UNUSED_STATE)
{
    static buffers got;
    static buffers expected;
    random_source random = {1};
    for (int round = 0; round < 2000; round++) {
        for (size_t i = 0; i < sizeof got; i += sizeof(uint64_t)) {
            uint64_t bits = random_next(&random);
            memcpy((char *)&got + i, &bits, sizeof bits);
        }
        expected = got;
        size_t size = random_below(&random, UINT64_C(2) << random_below(&random, 13));
        size_t out = random_below(&random, 128);
        size_t staged = random_below(&random, 128);
        size_t in = random_below(&random, 128);

        memcpy(expected.out + out, got.staged + staged, size);
        if (round % 4 == 0) {
            ruct_copy(got.out + out, got.staged + staged, size);
        } else if (round % 4 == 1) {
            ruct_copy_streaming(got.out + out, got.staged + staged, size);
        } else {
            memcpy(expected.staged + staged, got.in + in, size);
            ruct_copy_relay(got.out + out, got.staged + staged, got.in + in, size, round % 4 == 2);
        }
        ruct_copy_fence();
        assert_true(memcmp(&got, &expected, sizeof got) == 0);
    }
}

/* What a trial's two samples seem to take, in nanoseconds, for the clock below. */
static struct {
    long ordinary;
    long streaming;
    int readings;
} trial;

/* A trial reads the clock three times. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    (void)clock;
    const long readings[] = {0, trial.ordinary, trial.ordinary + trial.streaming};
    *now = (struct timespec){.tv_nsec = readings[trial.readings++ % 3]};
    return 0;
}

/* Copies about `total` bytes, in pieces of odd sizes and places, and gives the number of trials. */
static int copy_outward(ruct_copy_policy *copy_policy, size_t total, long ordinary, long streaming)
{
    static char from[5 * RUCT_COPY_OUTWARD_MIN];
    static char to[sizeof from];
    static random_source random = {2};
    for (size_t i = 0; i < sizeof from; i++) {
        from[i] = (char)(1 + i % 251);
    }
    trial.ordinary = ordinary;
    trial.streaming = streaming;
    trial.readings = 0;
    for (size_t done = 0, size; done < total; done += size) {
        size = RUCT_COPY_OUTWARD_MIN + random_below(&random, 3 * RUCT_COPY_OUTWARD_MIN);
        char *target = to + 1 + random_below(&random, 128);
        const char *source = from + random_below(&random, 128);
        memset(to, 0, sizeof to);
        ruct_copy_outward(copy_policy, target, source, size);
        assert_true(memcmp(target, source, size) == 0 && target[-1] == 0 && target[size] == 0);
    }
    return trial.readings / 3;
}

static void outward_copies_stream_only_while_that_is_clearly_faster(UNUSED_STATE)
{
    ruct_copy_policy copy_policy = {0};
    assert_int_equal(copy_outward(&copy_policy, 3 * RUCT_MIB, 3000, 1000), 0);
    assert_in_range(copy_outward(&copy_policy, 20 * RUCT_MIB, 1100, 1000), 4, 5);
    assert_int_equal(copy_policy.wins, 0);

    assert_int_equal(copy_outward(&copy_policy, 100 * RUCT_MIB, 3000, 1000), 3);
    assert_int_equal(copy_policy.wins, 3);

    copy_outward(&copy_policy, 40 * RUCT_MIB, 500, 1000);
    assert_int_equal(copy_policy.wins, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_copy_moves_its_bytes_and_no_others),
        cmocka_unit_test(outward_copies_stream_only_while_that_is_clearly_faster),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
