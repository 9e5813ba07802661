#include "core/info.h"

#include "support/unit.h"

#include <stdio.h>

static void assert_reads(const ruct_info *info, const char *expected)
{
    char text[100] = "";
    for (int i = 0, used = 0; i < info->count; i++) {
        used += snprintf(text + used, sizeof text - (size_t)used, "%s=%s;", info->entries[i].key,
                         ruct_info_get(info, info->entries[i].key));
    }
    assert_string_equal(text, expected);
}

static ruct_info *three_keys(void)
{
    ruct_info *info = NULL;
    assert_int_equal(ruct_info_create(NULL, &info), RUCT_OK);
    assert_int_equal(ruct_info_set(info, "c", "x"), RUCT_OK);
    assert_int_equal(ruct_info_set(info, "a", ""), RUCT_OK);
    assert_int_equal(ruct_info_set_number(info, "b", -7), RUCT_OK);
    return info;
}

static void keys_keep_the_order_in_which_they_were_first_set(UNUSED_STATE)
{
    ruct_info *info = three_keys();
    assert_int_equal(ruct_info_set(info, "c", "y"), RUCT_OK);
    assert_reads(info, "c=y;a=;b=-7;");
    assert_int_equal(ruct_info_delete(info, "c"), RUCT_OK);
    assert_int_equal(ruct_info_set(info, "c", "z"), RUCT_OK);
    assert_reads(info, "a=;b=-7;c=z;");
    ruct_info_destroy(info);
}

static void a_missing_key_has_no_value_and_cannot_be_deleted(UNUSED_STATE)
{
    ruct_info *info = three_keys();
    assert_null(ruct_info_get(info, "C"));
    assert_null(ruct_info_get(NULL, "c"));
    assert_int_equal(ruct_info_delete(info, "C"), RUCT_ERR_INFO_NOKEY);
    assert_reads(info, "c=x;a=;b=-7;");
    ruct_info_destroy(info);
}

static void a_copy_outlives_its_model(UNUSED_STATE)
{
    ruct_info *info = three_keys(), *copy = NULL;
    ruct_handle handle = info->handle;
    assert_int_equal(ruct_info_create(info, &copy), RUCT_OK);
    ruct_info_destroy(info);
    assert_null(ruct_handle_find(RUCT_KIND_INFO, handle));
    assert_reads(ruct_handle_find(RUCT_KIND_INFO, copy->handle), "c=x;a=;b=-7;");
    ruct_info_destroy(copy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_keep_the_order_in_which_they_were_first_set),
        cmocka_unit_test(a_missing_key_has_no_value_and_cannot_be_deleted),
        cmocka_unit_test(a_copy_outlives_its_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
