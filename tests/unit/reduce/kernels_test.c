#include "reduce/sets.h"

#include "support/serial.h"
#include "support/unit.h"

#include <fenv.h>

#define MAX_COUNT 200
#define GUARD 64
#define ROOM (MAX_COUNT * SERIAL_MAX_BYTES + 2 * GUARD)

static const serial_element elements[RUCT_ELEMENT_KINDS] = {
    [RUCT_ELEMENT_BYTE] = SERIAL_SCALAR(BITS, 1),
    [RUCT_ELEMENT_I8] = SERIAL_SCALAR(SIGNED, 1),
    [RUCT_ELEMENT_U8] = SERIAL_SCALAR(UNSIGNED, 1),
    [RUCT_ELEMENT_I16] = SERIAL_SCALAR(SIGNED, 2),
    [RUCT_ELEMENT_U16] = SERIAL_SCALAR(UNSIGNED, 2),
    [RUCT_ELEMENT_I32] = SERIAL_SCALAR(SIGNED, 4),
    [RUCT_ELEMENT_U32] = SERIAL_SCALAR(UNSIGNED, 4),
    [RUCT_ELEMENT_I64] = SERIAL_SCALAR(SIGNED, 8),
    [RUCT_ELEMENT_U64] = SERIAL_SCALAR(UNSIGNED, 8),
    [RUCT_ELEMENT_I128] = SERIAL_SCALAR(SIGNED, 16),
    [RUCT_ELEMENT_BOOL8] = SERIAL_SCALAR(LOGICAL, 1),
    [RUCT_ELEMENT_BOOL16] = SERIAL_SCALAR(LOGICAL, 2),
    [RUCT_ELEMENT_BOOL32] = SERIAL_SCALAR(LOGICAL, 4),
    [RUCT_ELEMENT_BOOL64] = SERIAL_SCALAR(LOGICAL, 8),
    [RUCT_ELEMENT_BOOL128] = SERIAL_SCALAR(LOGICAL, 16),
    [RUCT_ELEMENT_F16] = SERIAL_SCALAR(IEEE, 2),
    [RUCT_ELEMENT_BF16] = SERIAL_SCALAR(BFLOAT, 2),
    [RUCT_ELEMENT_F32] = SERIAL_SCALAR(IEEE, 4),
    [RUCT_ELEMENT_F64] = SERIAL_SCALAR(IEEE, 8),
    [RUCT_ELEMENT_F128] = SERIAL_SCALAR(IEEE, 16),
    [RUCT_ELEMENT_LONG_DOUBLE] = SERIAL_SCALAR(LONG_DOUBLE, sizeof(long double)),
    [RUCT_ELEMENT_COMPLEX_F16] = SERIAL_COMPLEX(IEEE, 2),
    [RUCT_ELEMENT_COMPLEX_F32] = SERIAL_COMPLEX(IEEE, 4),
    [RUCT_ELEMENT_COMPLEX_F64] = SERIAL_COMPLEX(IEEE, 8),
    [RUCT_ELEMENT_COMPLEX_F128] = SERIAL_COMPLEX(IEEE, 16),
    [RUCT_ELEMENT_COMPLEX_LONG_DOUBLE] = SERIAL_COMPLEX(LONG_DOUBLE, sizeof(long double)),
    [RUCT_ELEMENT_PAIR_I16_I32] = SERIAL_PAIR(SIGNED, 2, SIGNED, 4),
    [RUCT_ELEMENT_PAIR_I32_I32] = SERIAL_PAIR(SIGNED, 4, SIGNED, 4),
    [RUCT_ELEMENT_PAIR_I64_I32] = SERIAL_PAIR(SIGNED, 8, SIGNED, 4),
    [RUCT_ELEMENT_PAIR_F32_I32] = SERIAL_PAIR(IEEE, 4, SIGNED, 4),
    [RUCT_ELEMENT_PAIR_F64_I32] = SERIAL_PAIR(IEEE, 8, SIGNED, 4),
    [RUCT_ELEMENT_PAIR_LONG_DOUBLE_I32] = SERIAL_PAIR(LONG_DOUBLE, sizeof(long double), SIGNED, 4),
    [RUCT_ELEMENT_PAIR_F32_F32] = SERIAL_PAIR(IEEE, 4, IEEE, 4),
    [RUCT_ELEMENT_PAIR_F64_F64] = SERIAL_PAIR(IEEE, 8, IEEE, 8),
};

#define SAME_OP(name) [RUCT_OP_##name] = SERIAL_##name,
static const serial_op ops[RUCT_OP_IDS] = {RUCT_REDUCING_OPS(SAME_OP)};

static random_source source = {1};

static void for_each_reduction(void (*check)(const ruct_reduction *))
{
    ruct_reduce_init();
    for (ruct_element element = 0; element < RUCT_ELEMENT_KINDS; element++) {
        for (ruct_op_id op = 0; op < RUCT_OP_IDS; op++) {
            if (ruct_reduce_find(op, element) != NULL) {
                check(ruct_reduce_find(op, element));
            }
        }
    }
}

static void expect(bool holds, const ruct_reduction *reduction, const char *what)
{
    if (!holds) {
        fail_msg("%s on element %d in set %s: %s", ruct_op_id_name(reduction->op),
                 (int)reduction->element, ruct_reduce_set_name(), what);
    }
}

static void exactly_the_ops_that_the_standard_allows_exist(UNUSED_STATE)
{
    for (size_t set = 0; set < ruct_reduce_set_count(); set++) {
        ruct_reduce_select_set(set);
        print_message("this CPU runs the set %s\n", ruct_reduce_set_name());
        for (ruct_element element = 0; element < RUCT_ELEMENT_KINDS; element++) {
            assert_null(ruct_reduce_find(RUCT_OP_USER, element));
            for (ruct_op_id op = 0; op < RUCT_OP_IDS; op++) {
                const ruct_reduction *found = ruct_reduce_find(op, element);
                assert_int_equal(found != NULL, serial_allows(ops[op], elements[element]));
                assert_true(found == NULL || found->element_size == serial_size(elements[element]));
            }
        }
    }
}

/* Runs the kernel on copies at random alignments, with `out` apart or as either operand. */
static void check_bits(const ruct_reduction *reduction, const char *left, const char *right,
                       const char *expected, size_t count)
{
    size_t bytes = count * reduction->element_size;
    for (int out = 0; out < 3; out++) {
        static char room[3][ROOM], wanted[ROOM];
        char *at[3];
        memset(room, 0x5a, sizeof room);
        for (int i = 0; i < 3; i++) {
            at[i] = room[i] + 1 + random_below(&source, GUARD);
        }
        memcpy(at[0], left, bytes);
        memcpy(at[1], right, bytes);
        memcpy(wanted, room[out], ROOM);
        memcpy(wanted + (at[out] - room[out]), expected, bytes);
        ruct_reduce(reduction, at[out], at[0], at[1], count);
        expect(memcmp(room[out], wanted, ROOM) == 0, reduction, "the bits or the guards differ");
    }
}

static void check_against_reference(const ruct_reduction *reduction)
{
    static char left[ROOM], right[ROOM], singly[ROOM];
    serial_element element = elements[reduction->element];
    size_t size = reduction->element_size;
    for (int round = 0; round < 24; round++) {
        size_t count = round < 12 ? (size_t)round : 12 + random_below(&source, MAX_COUNT - 11);
        ruct_reduce_select_set(0);
        for (size_t at = 0; at < count * size; at += size) {
            char expected[SERIAL_MAX_BYTES];
            serial_any(&source, element, left + at);
            serial_any(&source, element, right + at);
            memcpy(expected, left + at, size);
            serial_reduce(ops[reduction->op], element, expected, right + at);
            ruct_reduce(reduction, singly + at, left + at, right + at, 1);
            expect(serial_same(element, singly + at, expected, true), reduction, "a wrong value");
        }
        for (size_t set = 0; set < ruct_reduce_set_count(); set++) {
            ruct_reduce_select_set(set);
            check_bits(reduction, left, right, singly, count);
        }
    }
}

static void every_set_count_alignment_and_aliasing_gives_the_same_right_bits(UNUSED_STATE)
{
    for_each_reduction(check_against_reference);
}

static void check_exceptions(const ruct_reduction *reduction)
{
    static char left[ROOM], right[ROOM], out[ROOM];
    size_t size = reduction->element_size;
    for (size_t at = 0; at < MAX_COUNT * size; at += size) {
        serial_exact(&source, ops[reduction->op], elements[reduction->element], 0, left + at);
        serial_exact(&source, ops[reduction->op], elements[reduction->element], 1, right + at);
    }
    for (size_t set = 0; set < ruct_reduce_set_count(); set++) {
        ruct_reduce_select_set(set);
        feclearexcept(FE_ALL_EXCEPT);
        for (size_t count = 1; count <= MAX_COUNT; count += 3) {
            size_t at = (MAX_COUNT - count) * size;
            ruct_reduce(reduction, out, left + at, right + at, count);
        }
        expect(fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW) == 0, reduction,
               "an exception was raised");
    }
}

static void quiet_nans_raise_no_floating_point_exception(UNUSED_STATE)
{
    for_each_reduction(check_exceptions);
}

static void check_payload(const ruct_reduction *reduction)
{
    serial_element element = elements[reduction->element];
    if (!serial_is_real(element.first) || element.second.bytes > 0) {
        return;
    }
    char left[SERIAL_MAX_BYTES], right[SERIAL_MAX_BYTES], out[SERIAL_MAX_BYTES];
    serial_store(element.first, left, NAN);
    serial_store(element.first, right, NAN);
    left[0] |= 1;
    right[0] |= 2;
    ruct_reduce(reduction, out, left, right, 1);
    expect(out[0] == left[0], reduction, "the left payload was lost");
    serial_store(element.first, left, 1);
    ruct_reduce(reduction, out, left, right, 1);
    expect(out[0] == right[0], reduction, "the only payload was lost");
}

static void the_leftmost_nan_gives_the_payload(UNUSED_STATE)
{
    for_each_reduction(check_payload);
}

static void check_padding(const ruct_reduction *reduction)
{
    serial_element element = elements[reduction->element];
    if (element.first.format != SERIAL_LONG_DOUBLE) {
        return;
    }
    char operand[SERIAL_MAX_BYTES], out[SERIAL_MAX_BYTES];
    serial_exact(&source, ops[reduction->op], element, 0, operand);
    memset(operand + 10, 0xff, 6);
    memset(out, 0xff, sizeof out);
    ruct_reduce(reduction, out, operand, operand, 1);
    expect(memcmp(out + 10, "\0\0\0\0\0", 6) == 0, reduction, "the padding is not zero");
}

static void the_padding_of_a_long_double_comes_out_as_zero(UNUSED_STATE)
{
    if (LDBL_MANT_DIG != 64) {
        print_message("long double has no padding here\n");
        skip();
    }
    for_each_reduction(check_padding);
}

static void check_all_16_bit_values(const ruct_reduction *reduction)
{
    static uint16_t left[1 << 16], right[1 << 16], expected[1 << 16], out[1 << 16];
    serial_element element = elements[reduction->element];
    if (reduction->element_size != 2 || !serial_is_real(element.first)) {
        return;
    }
    for (size_t i = 0; i < RUCT_LENGTH(left); i++) {
        expected[i] = left[i] = (uint16_t)i;
        /* Near in magnitude for sums, and near 1 for products, so that rounding has work. */
        size_t centre = reduction->op == RUCT_OP_PROD ? 0x3c00 : i;
        right[i] = (uint16_t)(centre ^ (random_next(&source) & 0x8fff));
        serial_reduce(ops[reduction->op], element, &expected[i], &right[i]);
    }
    for (size_t set = 0; set < ruct_reduce_set_count(); set++) {
        ruct_reduce_select_set(set);
        ruct_reduce(reduction, out, left, right, RUCT_LENGTH(out));
        for (size_t i = 0; i < RUCT_LENGTH(out); i++) {
            expect(serial_same(element, &out[i], &expected[i], true), reduction, "a wrong value");
        }
    }
}

static void every_16_bit_float_rounds_to_nearest_even(UNUSED_STATE)
{
    /* Known answers, in case the reference shares a mistake: 2048 + 1 and + 3, 256 + 1 and + 3. */
    uint16_t half[] = {0x6800, 0x6800}, half_terms[] = {0x3c00, 0x4200};
    uint16_t brain[] = {0x4380, 0x4380}, brain_terms[] = {0x3f80, 0x4040};
    ruct_reduce_init();
    ruct_reduce(ruct_reduce_find(RUCT_OP_SUM, RUCT_ELEMENT_F16), half, half, half_terms, 2);
    ruct_reduce(ruct_reduce_find(RUCT_OP_SUM, RUCT_ELEMENT_BF16), brain, brain, brain_terms, 2);
    assert_true(half[0] == 0x6800 && half[1] == 0x6802);
    assert_true(brain[0] == 0x4380 && brain[1] == 0x4382);
    for_each_reduction(check_all_16_bit_values);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exactly_the_ops_that_the_standard_allows_exist),
        cmocka_unit_test(every_set_count_alignment_and_aliasing_gives_the_same_right_bits),
        cmocka_unit_test(quiet_nans_raise_no_floating_point_exception),
        cmocka_unit_test(the_leftmost_nan_gives_the_payload),
        cmocka_unit_test(the_padding_of_a_long_double_comes_out_as_zero),
        cmocka_unit_test(every_16_bit_float_rounds_to_nearest_even),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
