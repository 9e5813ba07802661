/* external32, and the layouts of distributed arrays. */
#include "datatype/external32.h"

#include "unit/datatype/make_type.h"

#include <stdlib.h>
#include <wchar.h>

/* Checks both directions. `value` is one item with no padding in it that is not zero. */
static void assert_form(ruct_type *type, const void *value, const char *expected, size_t size)
{
    char external[RUCT_EXTERNAL32_ELEMENT_MAX], back[64] = {0};
    ruct_data from = ruct_data_of(value, 1, type), to = ruct_data_of(back, 1, type);
    assert_int_equal(type->external_size, size);
    assert_int_equal(ruct_external32_encode(&from, type, 0, size, external), RUCT_OK);
    assert_memory_equal(external, expected, size);
    assert_int_equal(ruct_external32_decode(&to, type, 0, size, external), RUCT_OK);
    assert_memory_equal(back, value, (size_t)type->true_extent);
}

#define ASSERT_FORM(name, c_type, bytes, ...)                            \
    do {                                                                 \
        static const c_type value = __VA_ARGS__;                         \
        assert_form(PREDEFINED(name), &value, bytes, sizeof(bytes) - 1); \
    } while (0)

static void each_type_has_the_standards_form(UNUSED_STATE)
{
    typedef struct {
        short value;
        int index;
    } short_int;
    typedef struct {
        long value;
        int index;
    } long_int;
    typedef struct {
        float real, imaginary;
    } two_floats;
    ASSERT_FORM(SHORT, short, "\x01\x02", 0x0102);
    ASSERT_FORM(LONG, long, "\x80\0\0\0", INT32_MIN);
    ASSERT_FORM(UNSIGNED_LONG, unsigned long, "\xff\xff\xff\xfe", UINT32_MAX - 1);
    ASSERT_FORM(WCHAR, wchar_t, "\xff\x21", 0xff21);
    ASSERT_FORM(DOUBLE, double, "\xc0\x04\0\0\0\0\0\0", -2.5);
    ASSERT_FORM(LONG_DOUBLE, long double, "\xbf\xff\x80\0\0\0\0\0\0\x02\0\0\0\0\0\0",
                -1.5L - 0x1p-63L);
    ASSERT_FORM(C_FLOAT_COMPLEX, two_floats, "\x3f\x80\0\0\x40\0\0\0", {1, 2});
    ASSERT_FORM(SHORT_INT, short_int, "\0\x01\0\0\0\x02", {1, 2});
    ASSERT_FORM(LONG_INT, long_int, "\xff\xff\xff\xff\0\0\0\x02", {-1, 2});
}

static void a_long_that_does_not_fit_is_an_error(UNUSED_STATE)
{
    static const long values[] = {(long)INT32_MAX + 1, (long)INT32_MIN - 1};
    char external[4];
    for (size_t i = 0; i < RUCT_LENGTH(values); i++) {
        ruct_data data = ruct_data_of(&values[i], 1, PREDEFINED(LONG));
        assert_int_equal(ruct_external32_encode(&data, PREDEFINED(LONG), 0, 4, external),
                         RUCT_ERR_CONVERSION);
    }
}

typedef struct { // NOLINT(clang-analyzer-optin.performance.Padding): the gaps are the point.
    char letter;
    long numbers[2];
    short small;
} record;

/* A struct of a char and of a struct of the rest, with an empty block between them. */
static ruct_type *make_record_type(void)
{
    ruct_recipe *inner = RECIPE(STRUCT, 2, PREDEFINED(LONG), 2, 2, 1, 0, 16);
    inner->types[1] = PREDEFINED(SHORT);
    ruct_recipe *outer = RECIPE(STRUCT, 3, PREDEFINED(CHAR), 3, 1, 0, 1, 0, 0, 8);
    outer->types[1] = PREDEFINED(DOUBLE);
    outer->types[2] = make_type(inner);
    ruct_type *type = make_type(outer);
    ruct_type_release(outer->types[2]);
    return type;
}

static void pieces_of_any_size_give_the_same_as_the_whole(UNUSED_STATE)
{
    enum {
        COUNT = 30000,
        EACH = 1 + 2 * 4 + 2,
        BYTES = COUNT * EACH
    };
    static record records[COUNT], back[COUNT];
    static unsigned char whole[BYTES], pieces[BYTES];
    for (int i = 0; i < COUNT; i++) {
        records[i].letter = (char)(i % 100);
        records[i].numbers[0] = -i;
        records[i].numbers[1] = i;
        records[i].small = (short)(i + 1);
    }
    ruct_type *type = make_record_type();
    ruct_data from = ruct_data_of(records, COUNT, type), to = ruct_data_of(back, COUNT, type);
    assert_int_equal(ruct_external32_encode(&from, type, 0, BYTES, whole), RUCT_OK);
    assert_memory_equal(whole + BYTES - EACH, "\x63\xff\xff\x8a\xd1\0\0\x75\x2f\x75\x30", EACH);
    for (size_t at = 0, end, step = 0; at < BYTES; at = end, step++) {
        end = ruct_external32_boundary(type, RUCT_MIN(at + step % 97, BYTES)).external;
        assert_int_equal(ruct_external32_encode(&from, type, at, end - at, pieces + at), RUCT_OK);
        assert_int_equal(ruct_external32_decode(&to, type, at, end - at, whole + at), RUCT_OK);
    }
    assert_memory_equal(pieces, whole, BYTES);
    assert_memory_equal(back, records, sizeof records);
    assert_int_equal(ruct_external32_boundary(type, EACH + 7).packed, 19 + 1 + 8);
    ruct_type_release(type);
}

static void in_a_file_items_shrink_and_byte_offsets_stay(UNUSED_STATE)
{
    ruct_type *types[] = {WRAP(VECTOR, 0, PREDEFINED(LONG), 3, 1, 2), make_record_type()};
    const int64_t extents[] = {20, 26};
    for (size_t i = 0; i < RUCT_LENGTH(types); i++) {
        ruct_type *layout;
        assert_int_equal(ruct_external32_layout(types[i], &layout), RUCT_OK);
        assert_int_equal(layout->size, types[i]->external_size);
        assert_int_equal(layout->extent, extents[i]);
        ruct_type_release(layout);
        ruct_type_release(types[i]);
    }
}

/* The standard's definition: cell i of a dimension belongs to process i / length % processes. */
static void assert_share(int rows, int row_length, int columns, int column_length, int rank)
{
    enum {
        CYCLIC = RUCT_DISTRIBUTE_CYCLIC
    };
    ruct_type *type = WRAP(DARRAY, 2, PREDEFINED(CHAR), 6, rank, 2, rows, columns, CYCLIC, CYCLIC,
                           row_length, column_length, 2, 3, RUCT_ORDER_C);
    char cells[100], expected[100], packed[100];
    size_t count = 0;
    for (int i = 0; i < rows * columns; i++) {
        cells[i] = (char)i;
        if (i / columns / row_length % 2 == rank / 3 &&
            i % columns / column_length % 3 == rank % 3) {
            expected[count++] = (char)i;
        }
    }
    assert_int_equal(type->size, count);
    assert_int_equal(type->extent, rows * columns);
    ruct_data data = ruct_data_of(cells, 1, type);
    for (size_t from = 0; from < count; from += 3) {
        assert_int_equal(ruct_data_read(&data, from, count - from, packed), RUCT_OK);
        assert_memory_equal(packed, expected + from, count - from);
        assert_int_equal(type->true_lb, expected[0]);
        assert_int_equal(type->true_extent, expected[count - 1] + 1 - expected[0]);
    }
    ruct_type_release(type);
}

static void a_darray_holds_the_cells_that_the_standard_gives_it(UNUSED_STATE)
{
    for (int i = 0; i < 7 * 4 * 13 * 5 * 6; i++) {
        assert_share(1 + i % 7, 1 + i / 7 % 4, 1 + i / 28 % 13, 1 + i / 364 % 5, i / 1820);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_type_has_the_standards_form),
        cmocka_unit_test(a_long_that_does_not_fit_is_an_error),
        cmocka_unit_test(pieces_of_any_size_give_the_same_as_the_whole),
        cmocka_unit_test(in_a_file_items_shrink_and_byte_offsets_stay),
        cmocka_unit_test(a_darray_holds_the_cells_that_the_standard_gives_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
