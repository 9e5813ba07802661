/* What a receive is matched against. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* collective:1 | context:16 | source:16 | tag:31. The context is the one that the receiver chose
 * for the communicator, and the source is the sender's rank in it. */
typedef uint64_t ruct_tag;

#define RUCT_TAG_COLLECTIVE (UINT64_C(1) << 63)
#define RUCT_TAG_SOURCE_BITS (UINT64_C(0xffff) << 31)
#define RUCT_TAG_USER_BITS UINT64_C(0x7fffffff)

/* Every context is below this bit. With it, a context is a second one for the same communicator,
 * for what some of its ranks exchange outside its sequence of collectives, and
 * without RUCT_TAG_COLLECTIVE for its partitioned messages. */
#define RUCT_CONTEXT_SUBGROUP 0x8000

static inline ruct_tag ruct_tag_make(uint16_t context, int source, int tag)
{
    return (ruct_tag)context << 47 | (ruct_tag)source << 31 | (ruct_tag)tag;
}

/* Without RUCT_CONTEXT_SUBGROUP. */
static inline unsigned ruct_tag_context(ruct_tag tag)
{
    return tag >> 47 & (RUCT_CONTEXT_SUBGROUP - 1);
}

static inline int ruct_tag_source(ruct_tag tag)
{
    return (int)((tag & RUCT_TAG_SOURCE_BITS) >> 31);
}

static inline int ruct_tag_user(ruct_tag tag)
{
    return (int)(tag & RUCT_TAG_USER_BITS);
}

/* The fields of a tag that a receive ignores, as bits. */
typedef enum {
    RUCT_MATCH_EXACT = 0,
    RUCT_MATCH_ANY_TAG = 1,
    RUCT_MATCH_ANY_SOURCE = 2,
    RUCT_MATCH_ANY = RUCT_MATCH_ANY_TAG | RUCT_MATCH_ANY_SOURCE,
} ruct_wildcards;

#define RUCT_TAG_MASK(wildcards)                                   \
    (~(((wildcards)&RUCT_MATCH_ANY_TAG ? RUCT_TAG_USER_BITS : 0) | \
       ((wildcards)&RUCT_MATCH_ANY_SOURCE ? RUCT_TAG_SOURCE_BITS : 0)))

typedef struct {
    ruct_tag tag;
    size_t bytes; /* As sent, so more than the buffer holds after RUCT_ERR_TRUNCATE. */
} ruct_envelope;

/* Where a message goes. */
typedef struct {
    int peer;       /* A rank of the job. */
    uint32_t epoch; /* Tells the receiver's present use of the context from its earlier ones. */
    ruct_tag tag;
} ruct_destination;
