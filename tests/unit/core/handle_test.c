#include "core/handle.h"

#include "support/unit.h"

static int objects[1000];

static ruct_handle add(ruct_kind kind, void *object)
{
    ruct_handle handle = 0;
    assert_int_equal(ruct_handle_add(kind, object, &handle), RUCT_OK);
    assert_in_range(handle, RUCT_HANDLE_SLOTS, INT32_MAX);
    return handle;
}

static void a_handle_finds_its_object_only_as_its_own_kind(UNUSED_STATE)
{
    ruct_handle handle = add(RUCT_KIND_GROUP, objects);
    assert_ptr_equal(ruct_handle_find(RUCT_KIND_GROUP, handle), objects);
    assert_null(ruct_handle_find(RUCT_KIND_COMM, handle));
    assert_null(ruct_handle_find(RUCT_KIND_GROUP, handle % RUCT_HANDLE_SLOTS));
    assert_null(ruct_handle_find(RUCT_KIND_GROUP, UINT32_MAX));
    ruct_handle_remove(handle);
}

static void a_stale_handle_finds_nothing_while_its_slot_is_used_again(UNUSED_STATE)
{
    ruct_handle stale = add(RUCT_KIND_COMM, objects);
    ruct_handle_remove(stale);
    for (uint32_t i = 0; i < 500 * ruct_handles.size; i++) {
        ruct_handle handle = add(RUCT_KIND_COMM, objects);
        assert_null(ruct_handle_find(RUCT_KIND_COMM, stale));
        ruct_handle_remove(handle);
    }
}

static void the_table_grows_only_with_the_live_handles(UNUSED_STATE)
{
    ruct_handle handles[RUCT_LENGTH(objects)];
    for (int round = 0; round < 600; round++) { /* More than there are generations. */
        for (size_t i = 0; i < RUCT_LENGTH(objects); i++) {
            handles[i] = add(RUCT_KIND_INFO, &objects[i]);
        }
        for (size_t i = 0; i < RUCT_LENGTH(objects); i++) {
            assert_ptr_equal(ruct_handle_find(RUCT_KIND_INFO, handles[i]), &objects[i]);
            ruct_handle_remove(handles[i]);
        }
    }
    assert_true(ruct_handles.size <= 2 * RUCT_LENGTH(objects));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_handle_finds_its_object_only_as_its_own_kind),
        cmocka_unit_test(a_stale_handle_finds_nothing_while_its_slot_is_used_again),
        cmocka_unit_test(the_table_grows_only_with_the_live_handles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
