#include "base/copy.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_copy_moves_its_bytes_and_no_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
