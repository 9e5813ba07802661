#include "core/op.h"
#include "core/types.h"

#define TYPE_BYTES sizeof(ruct_derived_type)

#include "support/random.h"
#include "unit/datatype/make_type.h"

#include <limits.h>

#define MAX_ITEMS 3000
#define MAX_WORDS 3

/* Where the words of the items that the function is given lie, in words. */
static struct {
    int64_t first, between_words, between_items;
    int words;
} layout;

static int64_t items_seen;

/* inout = 3 * in + inout, which does not commute. */
static void invoke(const ruct_user_function *user, void *in, void *inout, int count,
                   const ruct_type *type)
{
    (void)user;
    assert_true(count > 0 && in != inout);
    assert_true((uintptr_t)in % sizeof(uint32_t) == 0 && (uintptr_t)inout % sizeof(uint32_t) == 0);
    assert_ptr_equal(ruct_handle_find(RUCT_KIND_TYPE, ruct_derived_type_handle(type)), type);
    items_seen += count;
    for (int64_t i = 0; layout.words > 0 && i < count; i++) {
        for (int64_t word = 0; word < layout.words; word++) {
            int64_t at = layout.first + i * layout.between_items + word * layout.between_words;
            ((uint32_t *)inout)[at] += 3 * ((uint32_t *)in)[at];
        }
    }
}

static ruct_op *make_op(void)
{
    ruct_op *op = NULL;
    assert_int_equal(ruct_op_create((ruct_user_function){.invoke = invoke}, false, &op), RUCT_OK);
    return op;
}

/* Leaves the type to the program alone, as a constructor's binding does. */
static ruct_type *hand_over(ruct_type *type)
{
    assert_int_equal(ruct_type_user_retain(type), RUCT_OK);
    ruct_type_release(type);
    return type;
}

/* Made of bytes, so that the type's own alignment says nothing. */
static ruct_type *type_of_layout(void)
{
    ruct_type *type = WRAP(HVECTOR, 0, PREDEFINED(BYTE), layout.words, 4, 4 * layout.between_words);
    type = WRAP(HINDEXED_BLOCK, 1, type, 1, 1, 4 * layout.first);
    return hand_over(WRAP(RESIZED, 0, type, 0, 4 * layout.between_items));
}

static void check_kernel(const ruct_reduction *reduction, random_source *source)
{
    static uint32_t left[MAX_ITEMS * MAX_WORDS], right[MAX_ITEMS * MAX_WORDS];
    static uint32_t expected[MAX_ITEMS * MAX_WORDS];
    static char room[3][sizeof left + 16];
    size_t count = random_below(source, MAX_ITEMS);
    size_t bytes = count * reduction->element_size;
    for (size_t i = 0; i < bytes / sizeof(uint32_t); i++) {
        left[i] = (uint32_t)random_next(source);
        right[i] = (uint32_t)random_next(source);
        expected[i] = 3 * left[i] + right[i];
    }
    for (int out = 0; out < 3; out++) {
        char *at[3];
        for (int i = 0; i < 3; i++) {
            at[i] = room[i] + random_below(source, 2) * random_below(source, 16);
        }
        memcpy(at[0], left, bytes);
        memcpy(at[1], right, bytes);
        ruct_reduce(reduction, at[out], at[0], at[1], count);
        assert_true(memcmp(at[out], expected, bytes) == 0);
        assert_true(out == 0 || memcmp(at[0], left, bytes) == 0);
        assert_true(out == 1 || memcmp(at[1], right, bytes) == 0);
    }
}

static void the_function_sees_aligned_items_in_their_layout_whatever_the_kernel_gets(UNUSED_STATE)
{
    random_source source = {4};
    ruct_op *op = make_op();
    for (int round = 0; round < 300; round++) {
        layout.words = 1 + (int)random_below(&source, MAX_WORDS);
        layout.first = (int64_t)random_below(&source, 9) - 4;
        layout.between_words = 1 + (int64_t)random_below(&source, 2);
        /* Dense, with gaps, backwards, overlapping, and all in one place. */
        const int64_t steps[] = {layout.words, layout.words, 7, -7, 1, 0};
        layout.between_items = steps[random_below(&source, RUCT_LENGTH(steps))];
        ruct_type *type = type_of_layout();
        ruct_op_use use;
        assert_int_equal(ruct_op_use_begin(&use, op, type), RUCT_OK);
        check_kernel(use.reduction, &source);
        ruct_op_use_end(&use);
        assert_int_equal(ruct_type_user_release(type), RUCT_OK);
    }
    assert_int_equal(ruct_op_free(op), RUCT_OK);
}

static void an_op_and_a_type_that_are_freed_serve_until_their_use_ends(UNUSED_STATE)
{
    random_source source = {5};
    layout.words = 2;
    layout.between_words = 2;
    layout.between_items = 5;
    ruct_op *op = make_op();
    ruct_type *type = type_of_layout();
    ruct_handle op_handle = op->handle, type_handle = ruct_derived_type_handle(type);
    ruct_op_use use;
    assert_int_equal(ruct_op_use_begin(&use, op, type), RUCT_OK);
    assert_int_equal(ruct_op_free(op), RUCT_OK);
    assert_int_equal(ruct_type_user_release(type), RUCT_OK);
    assert_int_equal(ruct_type_user_release(type), RUCT_ERR_TYPE);
    check_kernel(use.reduction, &source);
    ruct_op_use_end(&use);
    assert_null(ruct_handle_find(RUCT_KIND_OP, op_handle));
    assert_null(ruct_handle_find(RUCT_KIND_TYPE, type_handle));
}

static void a_freed_part_of_a_type_has_no_handle_until_it_is_handed_out_again(UNUSED_STATE)
{
    ruct_type *part = hand_over(WRAP(CONTIGUOUS, 0, PREDEFINED(INT), 2));
    ruct_type *whole = make_type(RECIPE(CONTIGUOUS, 0, part, 2));
    ruct_handle stale = ruct_derived_type_handle(part);
    assert_int_equal(ruct_type_user_release(part), RUCT_OK);
    assert_int_equal(ruct_type_user_retain(part), RUCT_OK);
    ruct_type_release(whole);
    assert_null(ruct_handle_find(RUCT_KIND_TYPE, stale));
    assert_ptr_equal(ruct_handle_find(RUCT_KIND_TYPE, ruct_derived_type_handle(part)), part);
    assert_int_equal(ruct_type_user_release(part), RUCT_OK);
}

static void a_count_beyond_an_int_reaches_the_function_in_parts(UNUSED_STATE)
{
    const int64_t count = (int64_t)INT_MAX + 5;
    layout.words = 0;
    items_seen = 0;
    ruct_op *op = make_op();
    /* With no extent, so that the buffers can be small. */
    ruct_type *type = hand_over(WRAP(RESIZED, 0, PREDEFINED(INT), 0, 0));
    uint32_t words[2] = {0};
    ruct_data in = ruct_data_of(words, count, type), inout = ruct_data_of(words + 1, count, type);
    assert_int_equal(ruct_op_reduce_local(op, type, &in, &inout), RUCT_OK);
    assert_int_equal(items_seen, count);
    assert_int_equal(ruct_type_user_release(type), RUCT_OK);
    assert_int_equal(ruct_op_free(op), RUCT_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_function_sees_aligned_items_in_their_layout_whatever_the_kernel_gets),
        cmocka_unit_test(an_op_and_a_type_that_are_freed_serve_until_their_use_ends),
        cmocka_unit_test(a_freed_part_of_a_type_has_no_handle_until_it_is_handed_out_again),
        cmocka_unit_test(a_count_beyond_an_int_reaches_the_function_in_parts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
