/* A depth-first search over the divisors in lexical order, cut off wherever the factors still to
 * come could not all be large enough to match the best list so far.
 */
#include "core/dims.h"

#include "base/compiler.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* The most divisors, and the most distinct prime factors, that any int has. */
enum {
    DIVISORS_MAX = 1600,
    PRIMES_MAX = 9,
};

typedef struct {
    int divisors[DIVISORS_MAX]; /* Ascending, as are the primes. */
    int divisor_count;
    int primes[PRIMES_MAX];
    int prime_count;
    int count;
    int trial[RUCT_FACTORS_MAX];
    int *best;
    int best_spread;
} search;

static int compare_ints(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static void factorise(search *s, int number)
{
    s->divisors[s->divisor_count++] = 1;
    for (int prime = 2; number > 1;) {
        while (number % prime != 0) {
            prime = prime > number / prime ? number : prime + 1;
        }
        s->primes[s->prime_count++] = prime;
        for (int without = s->divisor_count; number % prime == 0; number /= prime) {
            for (int i = 0; i < without; i++, s->divisor_count++) {
                s->divisors[s->divisor_count] = s->divisors[s->divisor_count - without] * prime;
            }
        }
    }
    qsort(s->divisors, (size_t)s->divisor_count, sizeof *s->divisors, compare_ints);
}

static int largest_prime_in(const search *s, int divisor)
{
    for (int i = s->prime_count - 1; i >= 0; i--) {
        if (divisor % s->primes[i] == 0) {
            return s->primes[i];
        }
    }
    return 1;
}

/* Exact up to INT_MAX, and otherwise something larger. */
static int64_t power(int64_t base, int exponent)
{
    int64_t result = 1;
    for (; exponent > 0 && result <= INT_MAX; exponent--) {
        result *= base;
    }
    return result;
}

static bool trial_is_better(const search *s)
{
    int i = s->count - 1;
    int spread = s->trial[0] - s->trial[i];
    if (spread != s->best_spread) {
        return spread < s->best_spread;
    }
    while (i > 0 && s->trial[i] == s->best[i]) {
        i--;
    }
    return s->trial[i] > s->best[i];
}

/* Tries each way to write `rest` as the factors from `at` on, none of them above `limit`. */
static void extend(search *s, int at, int rest, int limit)
{
    if (at == s->count) {
        if (trial_is_better(s)) {
            s->best_spread = s->trial[0] - s->trial[at - 1];
            memcpy(s->best, s->trial, (size_t)s->count * sizeof *s->best);
        }
        return;
    }
    int later = s->count - at - 1;
    int prime = largest_prime_in(s, rest);
    for (int i = 0; i < s->divisor_count && s->divisors[i] <= RUCT_MIN(limit, rest); i++) {
        int factor = s->trial[at] = s->divisors[i];
        if (factor < prime || rest % factor != 0 || power(factor, later) < rest / factor) {
            continue;
        }
        int smallest_useful = RUCT_MAX(s->trial[0] - s->best_spread, 2);
        if (power(smallest_useful, later) > rest / factor) {
            return;
        }
        if (factor >= smallest_useful) {
            extend(s, at + 1, rest / factor, factor);
        }
    }
}

void ruct_dims_balance(int product, int count, int *factors)
{
    search s = {.count = count, .best = factors, .best_spread = INT_MAX};
    factorise(&s, product);

    /* If each prime factor can have a place of its own, that is the most even list. Otherwise the
     * best list contains no 1, and the search finds it. */
    int rest = product;
    for (int i = 0; i < count; i++) {
        factors[i] = largest_prime_in(&s, rest);
        rest /= factors[i];
    }
    if (rest > 1) {
        extend(&s, 0, product, product);
    }
}
