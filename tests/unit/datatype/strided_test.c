/* Vectors of every short width, against a copy byte by byte. */
#include "make_type.h"

#include "datatype/data.h"

enum {
    ROWS = 75,
    WIDTH_MAX = 130,
    GAP = 3,
    SPAN = ROWS * (WIDTH_MAX + GAP),
};

static char buffer[2 * SPAN], copy[2 * SPAN], expected[2 * SPAN], packed[SPAN];

static void check_range(const ruct_type *type, int64_t width, int64_t stride, int64_t skip,
                        int64_t size)
{
    ruct_data from = ruct_data_of(buffer + SPAN, 1, type);
    ruct_data to = ruct_data_of(copy + SPAN, 1, type);
    memset(copy, 0, sizeof copy);
    memset(expected, 0, sizeof expected);
    memset(packed, 0, sizeof packed);
    assert_int_equal(ruct_data_read(&from, (size_t)skip, (size_t)size, packed + 1), RUCT_OK);
    assert_int_equal(ruct_data_write(&to, (size_t)skip, (size_t)size, packed + 1), RUCT_OK);
    for (int64_t i = 0; i < size; i++) {
        int64_t at = SPAN + (skip + i) / width * stride + (skip + i) % width;
        assert_true(packed[1 + i] == buffer[at]);
        expected[at] = buffer[at];
    }
    assert_true(packed[0] == 0 && packed[1 + size] == 0);
    assert_true(memcmp(copy, expected, sizeof copy) == 0);
}

static void any_range_of_a_vector_moves_its_bytes_and_no_others(UNUSED_STATE)
{
    for (size_t i = 0; i < sizeof buffer; i++) {
        buffer[i] = (char)(1 + i % 251);
    }
    for (int64_t width = 1; width <= WIDTH_MAX; width++) {
        for (int64_t sign = -1; sign <= 1; sign += 2) {
            int64_t stride = sign * (width + GAP);
            ruct_type *type = WRAP(HVECTOR, 0, PREDEFINED(BYTE), ROWS, width, stride);
            for (int64_t rows = 0; rows < ROWS - 2; rows += rows < 26 ? 1 : 23) {
                check_range(type, width, stride, 0, rows * width);
                check_range(type, width, stride, width + rows % width, rows * width + width / 2);
            }
            ruct_type_release(type);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_range_of_a_vector_moves_its_bytes_and_no_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
