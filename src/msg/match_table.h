/* Queues by key, in one hash table: finding the oldest entry with a key takes constant time,
 * however many others wait. A key is an entry's tag under the table's mask.
 *
 * Entries belong to the caller, and embed a node at a fixed distance from their tag. No call fails:
 * without memory to grow, the table only gets slower.
 */
#pragma once

#include "base/compiler.h"
#include "msg/envelope.h"

#include <stdbool.h>

typedef struct ruct_match_node {
    struct ruct_match_node *next; /* A bucket is a circular list, oldest first. */
    struct ruct_match_node *previous;
} ruct_match_node;

#define RUCT_MATCH_FIRST_BITS 8

typedef struct {
    ruct_match_node **buckets;
    size_t count;
    size_t grow_at;
    ruct_tag mask;
    ptrdiff_t node_to_tag;
    unsigned shift; /* 64, less the bits of a bucket's number. */
    ruct_match_node *first_buckets[1 << RUCT_MATCH_FIRST_BITS];
} ruct_match_table;

void ruct_match_table_init(ruct_match_table *table, ruct_tag mask, ptrdiff_t node_to_tag);

/* Forgets all entries, and frees what the table has grown by. */
void ruct_match_table_clear(ruct_match_table *table);

/* Visits every entry, those of one key oldest first. `visit` may remove the one that it is given.
 */
void ruct_match_table_visit(ruct_match_table *table, void (*visit)(ruct_match_node *, void *),
                            void *context);

RUCT_COLD void ruct_match_table_grow(ruct_match_table *table);

static inline bool ruct_match_table_has_grown(const ruct_match_table *table)
{
    return table->buckets != table->first_buckets;
}

static inline ruct_tag ruct_match_key(const ruct_match_table *table, const ruct_match_node *node)
{
    return *(const ruct_tag *)(const void *)((const char *)node + table->node_to_tag) & table->mask;
}

static inline ruct_match_node **ruct_match_bucket(const ruct_match_table *table, ruct_tag key)
{
    return &table->buckets[key * UINT64_C(0x9e3779b97f4a7c15) >> table->shift];
}

RUCT_INLINE void ruct_match_table_add(ruct_match_table *table, ruct_match_node *node)
{
    ruct_match_node **bucket = ruct_match_bucket(table, ruct_match_key(table, node));
    ruct_match_node *first = *bucket;
    if (first == NULL) {
        *bucket = node->next = node->previous = node;
    } else {
        node->next = first;
        node->previous = first->previous;
        first->previous = first->previous->next = node;
    }
    if (RUCT_UNLIKELY(++table->count == table->grow_at)) {
        ruct_match_table_grow(table);
    }
}

RUCT_INLINE void ruct_match_table_remove(ruct_match_table *table, ruct_match_node *node)
{
    ruct_match_node **bucket = ruct_match_bucket(table, ruct_match_key(table, node));
    if (node->next == node) {
        *bucket = NULL;
    } else {
        node->previous->next = node->next;
        node->next->previous = node->previous;
        *bucket = *bucket == node ? node->next : *bucket;
    }
    table->count--;
}

/* The oldest entry after `after`, which may be NULL, whose key is that of `tag`; or NULL. */
RUCT_INLINE ruct_match_node *ruct_match_table_find(const ruct_match_table *table, ruct_tag tag,
                                                   const ruct_match_node *after)
{
    ruct_tag key = tag & table->mask;
    ruct_match_node *first = *ruct_match_bucket(table, key);
    ruct_match_node *node = after == NULL ? first : after->next == first ? NULL : after->next;
    while (node != NULL && ruct_match_key(table, node) != key) {
        node = node->next == first ? NULL : node->next;
    }
    return node;
}
