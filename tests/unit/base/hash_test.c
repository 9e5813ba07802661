#include "base/hash.h"

#include "support/unit.h"

/* Ranks and trackers of different builds must agree on them. */
static void hashes_are_those_of_fnv_1a(UNUSED_STATE)
{
    assert_int_equal(ruct_hash32_text("foobar"), 0xbf9cf968);
    assert_int_equal(ruct_hash_add(RUCT_HASH_START, 'a'), 0xaf63dc4c8601ec8c);
    assert_int_equal(ruct_hash_text(RUCT_HASH_START, "a"), ruct_hash_add(0xaf63dc4c8601ec8c, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(hashes_are_those_of_fnv_1a)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
