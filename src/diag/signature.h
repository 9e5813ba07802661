/* What every rank must agree on in a collective call, in 12 bytes that travel with each step in
 * shared memory and, hashed, in each message's tag.
 *
 * It holds bytes, not counts, and what a reduction sees in a type, not the type, because programs
 * may differ in those and still be right.
 */
#pragma once

#include "base/compiler.h"
#include "base/element.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* X(NAME, Name): the collectives, as MPI_<Name>. */
// clang-format off
#define RUCT_COLLECTIVES(X)                                                                       \
    X(BARRIER, Barrier) X(BCAST, Bcast) X(REDUCE, Reduce) X(ALLREDUCE, Allreduce)                 \
    X(GATHER, Gather) X(GATHERV, Gatherv) X(SCATTER, Scatter) X(SCATTERV, Scatterv)               \
    X(ALLGATHER, Allgather) X(ALLGATHERV, Allgatherv)                                             \
    X(ALLTOALL, Alltoall) X(ALLTOALLV, Alltoallv) X(ALLTOALLW, Alltoallw)                         \
    X(REDUCE_SCATTER, Reduce_scatter) X(REDUCE_SCATTER_BLOCK, Reduce_scatter_block)               \
    X(SCAN, Scan) X(EXSCAN, Exscan) X(WIN_FENCE, Win_fence) X(WIN_FREE, Win_free)                 \
    X(NEIGHBOR_ALLGATHER, Neighbor_allgather) X(NEIGHBOR_ALLGATHERV, Neighbor_allgatherv)         \
    X(NEIGHBOR_ALLTOALL, Neighbor_alltoall) X(NEIGHBOR_ALLTOALLV, Neighbor_alltoallv)             \
    X(NEIGHBOR_ALLTOALLW, Neighbor_alltoallw)

typedef enum {
#define RUCT_COLLECTIVE_ID(NAME, Name) RUCT_COLL_##NAME,
    RUCT_COLLECTIVES(RUCT_COLLECTIVE_ID)
#undef RUCT_COLLECTIVE_ID
    RUCT_COLL_INTERNAL, /* The making of a communicator or of a persistent request. */
    RUCT_COLL_KINDS
} ruct_coll_kind;
// clang-format on

typedef struct {
    uint64_t shape; /* nonblocking:1 | inter:3 | bytes:44 | root, or a hash of the counts:16 */
    uint32_t call;  /* Compared: kind:5 | op:4 | element:7. Not compared: type:8 | flags:8. */
} ruct_signature;

_Static_assert(RUCT_COLL_KINDS <= 32 && RUCT_OP_USER < 16 && RUCT_ELEMENT_KINDS <= 128,
               "a signature's fields are too narrow");

static inline ruct_signature ruct_signature_make(ruct_coll_kind kind, uint64_t bytes, int root)
{
    return (ruct_signature){.shape = bytes << 16 | (uint16_t)root, .call = kind};
}

/* `type` is a ruct_type_id, and serves only to name the type in a report. */
static inline void ruct_signature_add_reduction(ruct_signature *signature, ruct_op_id op,
                                                ruct_element element, unsigned type)
{
    signature->call |= (uint32_t)op << 5 | (uint32_t)element << 9 | type << 16;
}

#define RUCT_SIGNATURE_NONBLOCKING (UINT64_C(1) << 63)

/* For a nonblocking call that cannot work together with the blocking form. */
static inline void ruct_signature_mark_nonblocking(ruct_signature *signature)
{
    signature->shape |= RUCT_SIGNATURE_NONBLOCKING;
}

/* On an intercommunicator, a signature's shape has the first of these bits. A rooted call's has the
 * second if its root is in the first group, and the third on a rank that passed MPI_PROC_NULL. Such
 * a rank knows no more of the call than its kind and which group has the root. */
#define RUCT_SIGNATURE_INTER (UINT64_C(1) << 62)
#define RUCT_SIGNATURE_ROOT_IN_FIRST (UINT64_C(1) << 61)
#define RUCT_SIGNATURE_IDLE (UINT64_C(1) << 60)

/* Allgather and Alltoall there have two sizes, and room for only this many bits of each. */
#define RUCT_SIGNATURE_TWO_WAY_BITS 30
#define RUCT_SIGNATURE_TWO_WAY_MASK ((UINT64_C(1) << RUCT_SIGNATURE_TWO_WAY_BITS) - 1)

/* A window's calls run as barriers, under their own names. */
static inline bool ruct_coll_kind_is_barrier(ruct_coll_kind kind)
{
    return kind == RUCT_COLL_BARRIER || kind == RUCT_COLL_WIN_FENCE || kind == RUCT_COLL_WIN_FREE;
}

static inline bool ruct_coll_kind_is_rooted(ruct_coll_kind kind)
{
    return kind == RUCT_COLL_BCAST || kind == RUCT_COLL_REDUCE || kind == RUCT_COLL_GATHER ||
           kind == RUCT_COLL_GATHERV || kind == RUCT_COLL_SCATTER || kind == RUCT_COLL_SCATTERV;
}

/* The sizes are those of a block that the first group sends, and of one that the second does. */
static inline ruct_signature ruct_signature_make_two_way(ruct_coll_kind kind, uint64_t of_first,
                                                         uint64_t of_second)
{
    return (ruct_signature){.shape = RUCT_SIGNATURE_INTER |
                                     (of_first & RUCT_SIGNATURE_TWO_WAY_MASK)
                                         << RUCT_SIGNATURE_TWO_WAY_BITS |
                                     (of_second & RUCT_SIGNATURE_TWO_WAY_MASK),
                            .call = kind};
}

/* `root` is a rank of the job. */
static inline ruct_signature ruct_signature_make_one_way(ruct_coll_kind kind, uint64_t bytes,
                                                         int root, bool root_in_first)
{
    ruct_signature signature = ruct_signature_make(kind, bytes, root);
    signature.shape |= RUCT_SIGNATURE_INTER | (root_in_first ? RUCT_SIGNATURE_ROOT_IN_FIRST : 0);
    return signature;
}

static inline ruct_signature ruct_signature_make_idle(ruct_coll_kind kind, bool root_in_first)
{
    ruct_signature signature = ruct_signature_make_one_way(kind, 0, 0, root_in_first);
    signature.shape |= RUCT_SIGNATURE_IDLE;
    return signature;
}

static inline bool ruct_signature_is_one_way(ruct_signature signature)
{
    return RUCT_UNLIKELY(signature.shape & RUCT_SIGNATURE_INTER) &&
           ruct_coll_kind_is_rooted(signature.call & 31);
}

/* What all ranks know of a call, idle or not. */
static inline ruct_signature ruct_signature_common(ruct_signature signature)
{
    return ruct_signature_is_one_way(signature)
               ? ruct_signature_make_idle(signature.call & 31,
                                          signature.shape & RUCT_SIGNATURE_ROOT_IN_FIRST)
               : signature;
}

/* Eight bits that are not compared, in which an algorithm may send its peers something. */
static inline void ruct_signature_add_flags(ruct_signature *signature, unsigned flags)
{
    signature->call |= flags << 24;
}

static inline bool ruct_signature_matches(ruct_signature a, ruct_signature b)
{
    return ((a.shape ^ b.shape) | (uint16_t)(a.call ^ b.call)) == 0;
}

/* The same, as far as both ranks know the call. */
static inline bool ruct_signature_agrees(ruct_signature a, ruct_signature b)
{
    return (a.shape | b.shape) & RUCT_SIGNATURE_IDLE
               ? ruct_signature_matches(ruct_signature_common(a), ruct_signature_common(b))
               : ruct_signature_matches(a, b);
}

/* Adds a call to the hash of those before it. Signatures that match give the same hash, whose high
 * bits are the best mixed. */
static inline uint64_t ruct_signature_chain(uint64_t history, ruct_signature signature)
{
    const uint64_t golden = 0x9e3779b97f4a7c15U;
    uint64_t hash = (history + 1 + (uint16_t)signature.call) * golden ^ signature.shape;
    return (hash ^ hash >> 32) * golden;
}

typedef struct {
    uint64_t bytes;
    int root;
    ruct_coll_kind kind;
    ruct_op_id op;
    unsigned type;
    unsigned flags;
} ruct_signature_fields;

static inline ruct_signature_fields ruct_signature_unpack(ruct_signature signature)
{
    return (ruct_signature_fields){.bytes = signature.shape % RUCT_SIGNATURE_IDLE >> 16,
                                   .root = (uint16_t)signature.shape,
                                   .kind = signature.call & 31,
                                   .op = signature.call >> 5 & 15,
                                   .type = signature.call >> 16 & 255,
                                   .flags = signature.call >> 24};
}

/* Such as "MPI_Allreduce". */
static inline const char *ruct_coll_kind_name(ruct_coll_kind kind)
{
#define RUCT_COLLECTIVE_NAME(NAME, Name) "MPI_" #Name,
    static const char *const names[] = {
        RUCT_COLLECTIVES(RUCT_COLLECTIVE_NAME) "the making of a communicator"};
#undef RUCT_COLLECTIVE_NAME
    return kind < RUCT_COLL_KINDS ? names[kind] : "an unknown collective";
}

/* A piece of a report, returned by value. */
typedef struct {
    char text[160];
} ruct_report_text;

/* Gives the name and size of a predefined type, or NULL if `type` is none. Datatypes lie above this
 * layer, so callers pass ruct_type_id_describe. */
typedef const char *ruct_type_describer(unsigned type, size_t *size);

/* Such as "MPI_Allreduce(count=4, MPI_INT, MPI_SUM)". Any bits are safe as a signature.
 * `internal_call` is the MPI function to show for RUCT_COLL_INTERNAL, and may be empty. */
ruct_report_text ruct_signature_format(ruct_signature signature, const char *internal_call,
                                       ruct_type_describer *describe_type);
