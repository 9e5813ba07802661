#include "msg/match_table.h"

#include <stdlib.h>
#include <string.h>

#define GROWTH_BITS 2

static size_t bucket_count(unsigned shift)
{
    return (size_t)1 << (64 - shift);
}

void ruct_match_table_init(ruct_match_table *table, ruct_tag mask, ptrdiff_t node_to_tag)
{
    table->mask = mask;
    table->node_to_tag = node_to_tag;
    table->buckets = table->first_buckets;
    ruct_match_table_clear(table);
}

void ruct_match_table_clear(ruct_match_table *table)
{
    if (ruct_match_table_has_grown(table)) {
        free(table->buckets);
    }
    memset(table->first_buckets, 0, sizeof table->first_buckets);
    table->buckets = table->first_buckets;
    table->count = 0;
    table->shift = 64 - RUCT_MATCH_FIRST_BITS;
    table->grow_at = 2 * bucket_count(table->shift);
}

static void visit_buckets(ruct_match_node **buckets, size_t count,
                          void (*visit)(ruct_match_node *, void *), void *context)
{
    for (size_t i = 0; i < count; i++) {
        ruct_match_node *node = buckets[i];
        const ruct_match_node *last = node != NULL ? node->previous : NULL;
        while (node != NULL) {
            ruct_match_node *next = node != last ? node->next : NULL;
            visit(node, context);
            node = next;
        }
    }
}

void ruct_match_table_visit(ruct_match_table *table, void (*visit)(ruct_match_node *, void *),
                            void *context)
{
    visit_buckets(table->buckets, bucket_count(table->shift), visit, context);
}

static void add_again(ruct_match_node *node, void *table)
{
    ruct_match_table_add(table, node);
}

void ruct_match_table_grow(ruct_match_table *table)
{
    ruct_match_node **old = table->buckets;
    size_t old_count = bucket_count(table->shift);
    ruct_match_node **buckets = calloc(old_count << GROWTH_BITS, sizeof(ruct_match_node *));
    table->grow_at <<= GROWTH_BITS;
    if (buckets == NULL) {
        return;
    }
    table->buckets = buckets;
    table->shift -= GROWTH_BITS;
    table->count = 0;
    visit_buckets(old, old_count, add_again, table);
    if (old != table->first_buckets) {
        free(old);
    }
}
