/* Deeply nested types, each made, used and freed on a thread with a small stack. */
#include "fake_memory.h"
#include "make_type.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    DEPTH = 50000,
    FIELDS = DEPTH + 1,
    CHUNK = 4093, /* Odd, so that chunks end inside fields. */
};

typedef enum {
    APPEND,
    PREPEND,
    ALTERNATE,
} growth;

/* Field i is added at level i. The gaps are uneven, so that no two levels merge. */
static int64_t index_of(int64_t field)
{
    return 3 * field + field % 2;
}

static int32_t buffer[3 * FIELDS + 1], copy[3 * FIELDS + 1], packed[FIELDS];
static int32_t order[2 * FIELDS]; /* The fields in type-map order, from `first` on. */
static size_t first;

static ruct_type *nest(growth how)
{
    ruct_type *type = PREDEFINED(INT32_T);
    size_t last = first = FIELDS;
    order[first] = 0;
    for (int32_t field = 1; field <= DEPTH; field++) {
        size_t old = how == PREPEND || (how == ALTERNATE && field % 2 == 0);
        ruct_recipe *recipe = RECIPE(STRUCT, 2, PREDEFINED(INT32_T), 2, 1, 1, 0, 0);
        recipe->types[old] = type;
        recipe->numbers[4 - old] = 4 * index_of(field);
        order[old ? --first : ++last] = field;
        type = make_type(recipe);
        ruct_type_release(recipe->types[old]);
    }
    return type;
}

static void check_moves(const ruct_type *type, const ruct_memory *memory, size_t chunk)
{
    ruct_data from = ruct_data_of(buffer, 1, type);
    ruct_data to = ruct_data_of(copy, 1, type);
    from.memory = to.memory = memory;
    memset(packed, 0, sizeof packed);
    memset(copy, 0, sizeof copy);
    for (size_t at = 0; at < from.bytes; at += chunk) {
        size_t size = RUCT_MIN(chunk, from.bytes - at);
        assert_int_equal(ruct_data_read(&from, at, size, (char *)packed + at), RUCT_OK);
        assert_int_equal(ruct_data_write(&to, at, size, (char *)packed + at), RUCT_OK);
    }
    for (size_t i = 0; i < FIELDS; i++) {
        assert_int_equal(packed[i], ~order[first + i]);
    }
    assert_true(memcmp(copy, buffer, sizeof buffer) == 0);
}

static void *use_structs(void *how)
{
    ruct_type *type = nest(*(growth *)how);
    for (int32_t field = 0; field < FIELDS; field++) {
        buffer[index_of(field)] = ~field;
    }
    check_moves(type, NULL, sizeof packed);
    check_moves(type, NULL, sizeof packed - 1);
    check_moves(type, NULL, CHUNK);
    check_moves(type, &fake_scattering, sizeof packed);
    for (int64_t fields = 0; fields <= FIELDS; fields += DEPTH / 10) {
        assert_int_equal(ruct_type_elements_in(type, 4 * fields), fields);
        assert_int_equal(ruct_type_bytes_of(type, fields), 4 * fields);
    }
    ruct_type_release(type);
    return NULL;
}

static void *use_wrappers(void *unused)
{
    ruct_type *type = WRAP(VECTOR, 0, PREDEFINED(INT32_T), 2, 1, 2);
    for (int level = 0; level < DEPTH; level++) {
        type = WRAP(RESIZED, 0, WRAP(CONTIGUOUS, 0, WRAP(DUP, 0, type, 0), 1), 0, 16);
    }
    ruct_data data = ruct_data_of((int32_t[]){1, 0, 2, 0, 3, 0, 4}, 2, type);
    assert_int_equal(ruct_data_read(&data, 0, data.bytes, packed), RUCT_OK);
    assert_memory_equal(packed, ((int32_t[]){1, 2, 3, 4}), data.bytes);
    assert_int_equal(ruct_type_elements_in(type, 12), 3);
    ruct_type_release(type);
    return unused;
}

/* CMocka cannot unwind another thread, so a failed assertion there aborts the program. */
static void on_a_small_stack(void *(*body)(void *), void *argument)
{
    pthread_attr_t small;
    pthread_t thread;
    size_t size = RUCT_MAX(64 * RUCT_KIB, (size_t)sysconf(_SC_THREAD_STACK_MIN));
    pthread_attr_init(&small);
    assert_int_equal(pthread_attr_setstacksize(&small, size), 0);
    assert_int_equal(pthread_create(&thread, &small, body, argument), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&small);
}

static void structs_nest_to_any_depth_on_either_side(UNUSED_STATE)
{
    for (growth how = APPEND; how <= ALTERNATE; how++) {
        on_a_small_stack(use_structs, &how);
    }
}

static void types_of_one_part_nest_to_any_depth(UNUSED_STATE)
{
    on_a_small_stack(use_wrappers, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(structs_nest_to_any_depth_on_either_side),
        cmocka_unit_test(types_of_one_part_nest_to_any_depth),
    };
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
