#include "msg/match_table.h"

#include "support/random.h"
#include "support/unit.h"

#include <stdbool.h>

enum {
    ENTRIES = 5000, /* The table grows twice. */
    KEYS = 700,     /* More than its first buckets, so some share one. */
};

typedef struct {
    ruct_match_node node;
    ruct_tag tag;
    bool present;
} entry;

static ruct_match_table table;
static entry entries[ENTRIES]; /* In the order of adding. */

static void remove_entry(entry *e)
{
    ruct_match_table_remove(&table, &e->node);
    e->present = false;
}

/* The key is the source. Some entries leave again, from any place in their queues. */
static int fill(UNUSED_STATE)
{
    random_source source = {1};
    ruct_match_table_init(&table, RUCT_TAG_MASK(RUCT_MATCH_ANY_TAG), offsetof(entry, tag));
    for (int i = 0; i < ENTRIES; i++) {
        entries[i] =
            (entry){.tag = ruct_tag_make(3, (int)random_below(&source, KEYS), i), .present = true};
        ruct_match_table_add(&table, &entries[i].node);
        entry *leaving = &entries[random_below(&source, (uint64_t)i + 1)];
        if (i % 2 == 0 && leaving->present) {
            remove_entry(leaving);
        }
    }
    return 0;
}

static int clear(UNUSED_STATE)
{
    ruct_match_table_clear(&table);
    return 0;
}

static void each_keys_entries_are_found_oldest_first_and_no_others(UNUSED_STATE)
{
    const ruct_match_node *latest[KEYS] = {NULL};
    for (entry *e = entries; e < entries + ENTRIES; e++) {
        int key = ruct_tag_source(e->tag);
        if (e->present) {
            latest[key] = ruct_match_table_find(&table, ruct_tag_make(3, key, 0), latest[key]);
            assert_ptr_equal(latest[key], &e->node);
        }
    }
    for (int key = 0; key < KEYS; key++) {
        assert_null(ruct_match_table_find(&table, ruct_tag_make(3, key, 0), latest[key]));
        assert_null(ruct_match_table_find(&table, ruct_tag_make(4, key, 0), NULL));
    }
}

static void remove_the_oldest(ruct_match_node *node, void *context)
{
    (void)context;
    entry *e = RUCT_CONTAINER(node, entry, node);
    assert_ptr_equal(ruct_match_table_find(&table, e->tag, NULL), node);
    remove_entry(e);
}

static void a_visit_meets_all_in_order_and_may_remove_them(UNUSED_STATE)
{
    ruct_match_table_visit(&table, remove_the_oldest, NULL);
    assert_int_equal(table.count, 0);
    for (entry *e = entries; e < entries + ENTRIES; e++) {
        assert_false(e->present);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(each_keys_entries_are_found_oldest_first_and_no_others,
                                        fill, clear),
        cmocka_unit_test_setup_teardown(a_visit_meets_all_in_order_and_may_remove_them, fill,
                                        clear),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
