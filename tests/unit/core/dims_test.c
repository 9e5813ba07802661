#include "core/dims.h"

#include "base/compiler.h"
#include "support/unit.h"

#include <limits.h>
#include <stdbool.h>

typedef struct {
    int count;
    int spread;
    int trial[RUCT_FACTORS_MAX];
    int best[RUCT_FACTORS_MAX];
} naive;

static bool ends_higher(const naive *n)
{
    for (int i = n->count - 1; i >= 0; i--) {
        if (n->trial[i] != n->best[i]) {
            return n->trial[i] > n->best[i];
        }
    }
    return false;
}

static void try_everything(naive *n, int at, int rest)
{
    if (at > 0 && at == n->count) {
        int spread = n->trial[0] - n->trial[at - 1];
        if (rest == 1 && (spread < n->spread || (spread == n->spread && ends_higher(n)))) {
            n->spread = spread;
            memcpy(n->best, n->trial, sizeof n->best);
        }
        return;
    }
    for (int factor = 1; factor <= rest && (at == 0 || factor <= n->trial[at - 1]); factor++) {
        if (rest % factor == 0) {
            n->trial[at] = factor;
            try_everything(n, at + 1, rest / factor);
        }
    }
}

static void assert_as_good_as_any(int product, int count)
{
    naive n = {.count = count, .spread = INT_MAX};
    int factors[RUCT_FACTORS_MAX] = {0};
    try_everything(&n, 0, product);
    ruct_dims_balance(product, count, factors);
    assert_memory_equal(factors, n.best, sizeof factors);
}

static void no_other_factors_are_more_even(UNUSED_STATE)
{
    for (int count = 1; count <= 7; count++) {
        for (int product = 1; product <= 1500; product++) {
            assert_as_good_as_any(product, count);
        }
        assert_as_good_as_any(18018, count);
        assert_as_good_as_any(720720, count);
    }
}

static void a_tie_goes_to_the_thicker_grid(UNUSED_STATE)
{
    int factors[5] = {0};
    ruct_dims_balance(360, 3, factors); /* 9 x 8 x 5 has the same spread. */
    assert_memory_equal(factors, ((int[]){10, 6, 6, 0, 0}), sizeof factors);
    ruct_dims_balance(47 * 7056, 5, factors); /* And here 47 x 12 x 12 x 7 x 7. */
    assert_memory_equal(factors, ((int[]){47, 14, 9, 8, 7}), sizeof factors);
}

static void the_hardest_ints_are_factored(UNUSED_STATE)
{
    /* A prime, a prime's square, and the most divisors, primes and prime factors. */
    const int products[] = {INT_MAX, 46337 * 46337, 2095133040, 223092870, 1 << 30, 46337 * 46080};
    for (size_t i = 0; i < RUCT_LENGTH(products); i++) {
        for (int count = 1; count <= RUCT_FACTORS_MAX; count++) {
            int factors[RUCT_FACTORS_MAX];
            ruct_dims_balance(products[i], count, factors);
            int64_t product = factors[0];
            for (int f = 1; f < count; f++) {
                assert_in_range(factors[f], 1, factors[f - 1]);
                product *= factors[f];
            }
            assert_int_equal(product, products[i]);
        }
    }
    int factors[3];
    ruct_dims_balance(1290 * 1290 * 1290, 3, factors);
    assert_memory_equal(factors, ((int[]){1290, 1290, 1290}), sizeof factors);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_other_factors_are_more_even),
        cmocka_unit_test(a_tie_goes_to_the_thicker_grid),
        cmocka_unit_test(the_hardest_ints_are_factored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
