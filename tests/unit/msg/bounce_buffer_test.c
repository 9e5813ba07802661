#include "msg/bounce_buffer.h"

#include "support/unit.h"

enum {
    SIZE = 3 * RUCT_MIB + 1000,
    FRAGMENT = 32 * RUCT_KIB,
};

static char device[SIZE], host[SIZE];
static int copies;

static ruct_error copy_rows(const ruct_memory *memory, void *to, const void *from, ruct_rows rows)
{
    (void)memory;
    assert_int_equal(rows.height, 1);
    memcpy(to, from, rows.width);
    copies++;
    return RUCT_OK;
}

static const ruct_memory memory = {.read = copy_rows, .write = copy_rows};
static const ruct_data data = {.base = device, .bytes = SIZE, .memory = &memory};

static void prepare(char *source, char *target)
{
    for (size_t i = 0; i < SIZE; i++) {
        source[i] = (char)(1 + i % 251);
    }
    memset(target, 0, SIZE);
    copies = 0;
}

static void write_all(size_t first_fragment)
{
    ruct_bounce_buffer *bounce = NULL;
    prepare(host, device);
    for (size_t at = 0, size = first_fragment; at < SIZE; at += size) {
        size = at == 0 ? size : RUCT_MIN(SIZE - at, FRAGMENT);
        assert_int_equal(ruct_bounce_buffer_write(&bounce, &data, at, size, host + at), RUCT_OK);
    }
    assert_int_equal(ruct_bounce_buffer_close(bounce, &data), RUCT_OK);
    assert_true(memcmp(device, host, SIZE) == 0);
}

static void fragments_are_written_a_mib_at_a_time(UNUSED_STATE)
{
    write_all(FRAGMENT);
    assert_int_equal(copies, 4);
}

/* As when a receive takes over an eager message of which much has been stored. */
static void fragments_follow_one_that_was_written_directly(UNUSED_STATE)
{
    write_all(RUCT_MIB + FRAGMENT);
    assert_int_equal(copies, 3);
}

static void fragments_are_read_a_mib_at_a_time(UNUSED_STATE)
{
    ruct_bounce_buffer *bounce = NULL;
    prepare(device, host);
    for (size_t at = 0; at < SIZE; at += FRAGMENT) {
        size_t size = RUCT_MIN(SIZE - at, FRAGMENT);
        assert_int_equal(ruct_bounce_buffer_read(&bounce, &data, at, size, host + at), RUCT_OK);
    }
    assert_int_equal(ruct_bounce_buffer_close(bounce, &data), RUCT_OK);
    assert_true(memcmp(device, host, SIZE) == 0);
    assert_int_equal(copies, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fragments_are_written_a_mib_at_a_time),
        cmocka_unit_test(fragments_follow_one_that_was_written_directly),
        cmocka_unit_test(fragments_are_read_a_mib_at_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
