/* Types that are huge or wrong, and the cost of moving data to and from a device. */
#include "fake_memory.h"
#include "make_type.h"

#include "support/random.h"

#define BLOCKS 50000

static int64_t buffer[8 * BLOCKS], other[8 * BLOCKS], packed[2 * BLOCKS];

static void assert_refused(ruct_recipe *recipe, ruct_error error, const char *cause)
{
    ruct_type *type;
    assert_int_equal(ruct_type_create(recipe, sizeof(ruct_type), &type), error);
    assert_contains(ruct_error_message(), cause);
}

static void every_predefined_type_is_in_the_table(UNUSED_STATE)
{
    for (ruct_type_id id = 0; id < RUCT_TYPE_IDS; id++) {
        const ruct_type *type = &ruct_predefined_types[id];
        assert_true(type->predefined && type->committed && type->made_of == id);
        assert_true(type->size > 0 && type->size == type->item.width);
        assert_true(type->extent >= type->true_extent && type->extent % type->alignment == 0);
    }
    assert_string_equal(ruct_type_name(PREDEFINED(2INT)), "MPI_2INT");
    assert_string_equal(ruct_type_name(PREDEFINED(LONG_LONG)), "MPI_LONG_LONG_INT");
    assert_string_equal(ruct_type_name(PREDEFINED(C_FLOAT_COMPLEX)), "MPI_C_COMPLEX");
    assert_string_equal(ruct_type_name(PREDEFINED(BFLOAT16)), "MPIX_BFLOAT16");
}

static void a_type_of_exabytes_is_made_and_read_at_its_end(UNUSED_STATE)
{
    const int64_t many = (int64_t)1 << 28;
    int32_t words[3] = {1, 2, 3}, last[3];
    ruct_type *type = WRAP(VECTOR, 0, PREDEFINED(INT), 2, 1, 2);
    type = WRAP(HVECTOR, 0, WRAP(HVECTOR, 0, type, many, 1, 0), many, 1, 0);
    assert_int_equal(type->size, 8 * many * many);
    ruct_data data = ruct_data_of(words, 1, type);
    assert_int_equal(ruct_data_read(&data, data.bytes - sizeof last, sizeof last, last), RUCT_OK);
    assert_memory_equal(last, ((int32_t[]){3, 1, 3}), sizeof last);
    assert_int_equal(ruct_type_elements_in(type, type->size - 4), 2 * many * many - 1);
    assert_int_equal(ruct_type_bytes_of(type, INT64_MAX), -1);
    ruct_type_release(type);
}

static void sizes_and_bounds_beyond_64_bits_are_refused(UNUSED_STATE)
{
    ruct_type *word = PREDEFINED(INT);
    ruct_recipe *recipes[] = {
        RECIPE(CONTIGUOUS, 0, word, INT64_MAX / 2),
        RECIPE(VECTOR, 0, word, 2, 1, INT64_MIN),
        RECIPE(HVECTOR, 0, word, INT64_MAX, INT64_MAX, 0),
        RECIPE(HINDEXED, 2, word, 2, 1, 1, INT64_MIN, 8),
        RECIPE(STRUCT, 2, word, 2, INT64_MAX / 4, INT64_MAX / 4, 0, 0),
        RECIPE(SUBARRAY, 2, word, 2, INT64_MAX, 2, 1, 1, 0, 0, RUCT_ORDER_C),
        RECIPE(RESIZED, 0, word, INT64_MAX, 1),
    };
    for (size_t i = 0; i < RUCT_LENGTH(recipes); i++) {
        assert_refused(recipes[i], RUCT_ERR_VALUE_TOO_LARGE, "64 bits");
    }
}

static void a_bad_argument_is_named(UNUSED_STATE)
{
    ruct_type *word = PREDEFINED(INT);
    assert_refused(RECIPE(CONTIGUOUS, 0, word, -1), RUCT_ERR_COUNT, "count is -1");
    assert_refused(RECIPE(VECTOR, 0, word, 1, -2, 1), RUCT_ERR_COUNT, "blocklength is -2");
    assert_refused(RECIPE(INDEXED, 2, word, 2, 1, -3, 0, 0), RUCT_ERR_COUNT, "lengths[1] is -3");
    assert_refused(RECIPE(SUBARRAY, 1, word, 1, 0, 0, 0, 0), RUCT_ERR_ARG, "_sizes[0] is 0");
    assert_refused(RECIPE(SUBARRAY, 1, word, 1, 4, 5, 0, 0), RUCT_ERR_ARG, "subsizes[0] is 5");
    assert_refused(RECIPE(SUBARRAY, 1, word, 1, 4, 2, 3, 0), RUCT_ERR_ARG, "starts[0] is 3");
}

static void only_a_type_of_one_predefined_type_has_an_element(UNUSED_STATE)
{
    for (int64_t doubles = 0; doubles < 2; doubles++) {
        ruct_recipe *recipe = RECIPE(STRUCT, 2, PREDEFINED(INT), 2, doubles, 1, 0, 8);
        recipe->types[0] = PREDEFINED(DOUBLE);
        ruct_type *type = WRAP(CONTIGUOUS, 0, make_type(recipe), 3);
        assert_int_equal(type->made_of, doubles ? RUCT_TYPE_MIXED : RUCT_TYPE_INT);
        assert_int_equal(type->element, doubles ? RUCT_ELEMENT_NONE : RUCT_ELEMENT_I32);
        ruct_type_release(type);
    }
}

static void fill_buffer(void)
{
    for (size_t i = 0; i < RUCT_LENGTH(buffer); i++) {
        buffer[i] = (int64_t)i + 1;
    }
}

/* Copies one item between fake devices, and compares that with a copy on the host. */
static void assert_moves_in_bulk(ruct_type *type, const ruct_memory *memory)
{
    static int64_t expected[RUCT_LENGTH(buffer)];
    const size_t middle = RUCT_LENGTH(buffer) / 2;
    ruct_data from = ruct_data_of(buffer + middle, 1, type);
    ruct_data to = ruct_data_of(other + middle, 1, type);
    ruct_data on_host = ruct_data_of(expected + middle, 1, type);
    fill_buffer();
    memset(other, 0, sizeof other);
    memset(expected, 0, sizeof expected);
    assert_int_equal(ruct_data_read(&from, 0, from.bytes, packed), RUCT_OK);
    assert_int_equal(ruct_data_write(&on_host, 0, from.bytes, packed), RUCT_OK);

    assert_int_equal(ruct_data_copy(&to, 0, &from, 0, from.bytes), RUCT_OK);
    assert_true(memcmp(other, expected, sizeof other) == 0);

    memset(other, 0, sizeof other);
    from.memory = to.memory = memory;
    fake.calls = 0;
    assert_int_equal(ruct_data_copy(&to, 0, &from, 0, from.bytes), RUCT_OK);
    assert_true(memcmp(other, expected, sizeof other) == 0);
    assert_in_range(fake.calls, 2, BLOCKS / 1000);
    ruct_type_release(type);
}

static void evenly_spaced_device_data_moves_in_bulk_in_either_direction(UNUSED_STATE)
{
    assert_moves_in_bulk(WRAP(VECTOR, 0, PREDEFINED(DOUBLE), BLOCKS, 1, 3), &fake_rows_only);
    assert_moves_in_bulk(WRAP(VECTOR, 0, PREDEFINED(DOUBLE), BLOCKS, 2, -3), &fake_rows_only);
    assert_moves_in_bulk(WRAP(VECTOR, 0, PREDEFINED(DOUBLE), 2, BLOCKS, -BLOCKS), &fake_rows_only);
}

static void irregular_device_data_moves_in_bulk(UNUSED_STATE)
{
    static int64_t numbers[2 + BLOCKS] = {BLOCKS, 1};
    random_source source = {3};
    for (int64_t i = 0; i < BLOCKS; i++) {
        numbers[2 + i] = 3 * (i * 7919 % BLOCKS) + (int64_t)random_below(&source, 3);
    }
    assert_moves_in_bulk(
        make_type(make_recipe(RUCT_COMBINER_INDEXED_BLOCK, BLOCKS, PREDEFINED(DOUBLE), numbers)),
        &fake_scattering);
    assert_moves_in_bulk(WRAP(VECTOR, 0, PREDEFINED(SHORT_INT), BLOCKS, 1, 2), &fake_scattering);
}

static void a_gap_that_the_device_cannot_read_is_avoided_but_data_is_not(UNUSED_STATE)
{
    ruct_type *type = WRAP(INDEXED_BLOCK, 3, PREDEFINED(INT64_T), 3, 1, 9, 0, 2);
    ruct_data data = ruct_data_of(buffer, 1, type);
    data.memory = &fake_rows_only;
    fill_buffer();
    fake.hole = (char *)&buffer[5];
    assert_int_equal(ruct_data_read(&data, 0, data.bytes, packed), RUCT_OK);
    assert_memory_equal(packed, ((int64_t[]){10, 1, 3}), data.bytes);
    fake.hole = (char *)&buffer[9];
    assert_int_equal(ruct_data_read(&data, 0, data.bytes, packed), RUCT_ERR_DEVICE);
    fake.hole = NULL;
    ruct_type_release(type);
}

static void addresses_from_the_bottom_of_memory_work(UNUSED_STATE)
{
    int64_t on_stack = 5;
    fill_buffer();
    ruct_type *type =
        WRAP(HINDEXED_BLOCK, 2, PREDEFINED(INT64_T), 2, 1, (intptr_t)&on_stack, (intptr_t)buffer);
    ruct_data data = ruct_data_of(NULL, 1, type);
    assert_int_equal(ruct_data_read(&data, 0, data.bytes, packed), RUCT_OK);
    assert_memory_equal(packed, ((int64_t[]){5, 1}), data.bytes);
    ruct_type_release(type);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_predefined_type_is_in_the_table),
        cmocka_unit_test(a_type_of_exabytes_is_made_and_read_at_its_end),
        cmocka_unit_test(sizes_and_bounds_beyond_64_bits_are_refused),
        cmocka_unit_test(a_bad_argument_is_named),
        cmocka_unit_test(only_a_type_of_one_predefined_type_has_an_element),
        cmocka_unit_test(evenly_spaced_device_data_moves_in_bulk_in_either_direction),
        cmocka_unit_test(irregular_device_data_moves_in_bulk),
        cmocka_unit_test(a_gap_that_the_device_cannot_read_is_avoided_but_data_is_not),
        cmocka_unit_test(addresses_from_the_bottom_of_memory_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
