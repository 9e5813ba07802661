#include "core/user_op.h"
#include "core/types.h"

#include <inttypes.h>
#include <limits.h>
#include <stdalign.h>
#include <stdlib.h>

/* Both temporaries stay in the first-level cache, unless one item is larger than this. */
#define PIECE_BYTES (8 * RUCT_KIB)

typedef struct {
    ruct_reduction reduction;
    ruct_user_function user;
    ruct_type *type;
    size_t piece;         /* The items that a temporary holds. */
    uintptr_t origins[2]; /* The temporaries' addresses, as the function is given them. */
    char scratch[];
} bound_op;

/* A program may describe a struct as a run of MPI_BYTE, so the datatype's alignment may be less
 * than the function needs. A struct's alignment divides its size, so that gives a safe bound. */
static bool is_usable_in_place(const ruct_type *type, const void *packed)
{
    uintptr_t alignment = RUCT_MIN((uintptr_t)(type->size & -type->size), alignof(max_align_t));
    return type->dense && ((uintptr_t)packed - (uintptr_t)type->true_lb) % alignment == 0;
}

static void *origin_of(const ruct_type *type, const void *first_byte)
{
    return (void *)((uintptr_t)first_byte - (uintptr_t)type->true_lb);
}

/* Copies between views on the host, which cannot fail. */
static void copy(ruct_data to, ruct_data from)
{
    if (ruct_data_copy(&to, 0, &from, 0, to.bytes) != RUCT_OK) {
        abort();
    }
}

static void reduce_piece(const bound_op *bound, char *out, const char *left, const char *right,
                         int count)
{
    const ruct_type *type = bound->type;
    size_t bytes = (size_t)count * (size_t)type->size;
    void *in = origin_of(type, left);
    if (out == left || !is_usable_in_place(type, left)) {
        in = (void *)bound->origins[0];
        copy(ruct_data_of(in, count, type), ruct_data_of_bytes(left, bytes));
    }
    void *inout = is_usable_in_place(type, out) ? origin_of(type, out) : (void *)bound->origins[1];
    /* These two copies do nothing if their ends are the same. */
    copy(ruct_data_of(inout, count, type), ruct_data_of_bytes(right, bytes));
    bound->user.invoke(&bound->user, in, inout, count, type);
    copy(ruct_data_of_bytes(out, bytes), ruct_data_of(inout, count, type));
}

static void kernel(void *out, const void *left, const void *right, size_t count, void *context)
{
    const bound_op *bound = context;
    for (size_t done = 0; done < count; done += bound->piece) {
        size_t at = done * bound->reduction.element_size;
        reduce_piece(bound, (char *)out + at, (const char *)left + at, (const char *)right + at,
                     (int)RUCT_MIN(bound->piece, count - done));
    }
}

ruct_error ruct_user_op_bind(const ruct_op *op, ruct_type *type, const ruct_reduction **reduction)
{
    /* The function may assign whole structs, so an item needs room for its padding too. */
    __int128_t ub = (__int128_t)type->lb + type->extent;
    __int128_t low = RUCT_MIN(RUCT_MIN(type->lb, ub), type->true_lb);
    __int128_t high = RUCT_MAX(RUCT_MAX(type->lb, ub), type->true_lb + type->true_extent);

    /* Items that overlap, as in a send buffer they may, are laid out one at a time. */
    __int128_t step = type->extent < 0 ? -(__int128_t)type->extent : type->extent;
    size_t piece =
        step > 0 && step >= type->true_extent ? (size_t)((__int128_t)PIECE_BYTES / step) : 1;
    piece = RUCT_MAX(piece, 1);
    __int128_t last = (__int128_t)(piece - 1) * type->extent;
    low += RUCT_MIN(last, 0);
    high += RUCT_MAX(last, 0);

    __int128_t each = high - low + RUCT_CACHE_LINE;
    bound_op *bound = each <= INT64_MAX / 4 ? malloc(sizeof *bound + 2 * (size_t)each) : NULL;
    if (bound == NULL) {
        return ruct_fail(RUCT_ERR_NO_MEM,
                         "out of memory for a user-defined op: one item of datatype spans %" PRIu64
                         " bytes",
                         (uint64_t)(high - low));
    }
    bound->reduction = (ruct_reduction){.kernel = kernel,
                                        .context = bound,
                                        .element_size = (size_t)RUCT_MAX(type->size, 1),
                                        .op = RUCT_OP_USER,
                                        .commutative = op->commutative};
    bound->user = op->user;
    bound->type = type;
    bound->piece = piece;
    for (size_t i = 0; i < 2; i++) {
        uintptr_t start = (uintptr_t)bound->scratch + i * (size_t)each;
        bound->origins[i] = ruct_round_up(start - (uintptr_t)low, RUCT_CACHE_LINE);
    }
    ruct_type_pin_handle(type);
    *reduction = &bound->reduction;
    return RUCT_OK;
}

void ruct_user_op_unbind(const ruct_reduction *reduction)
{
    bound_op *bound = reduction->context;
    ruct_type_unpin_handle(bound->type);
    free(bound);
}

void ruct_user_op_apply(const ruct_op *op, ruct_type *type, const ruct_data *in,
                        const ruct_data *inout)
{
    ruct_user_function user = op->user;
    uintptr_t from = (uintptr_t)(in->layout != NULL ? in->base : origin_of(type, in->base));
    uintptr_t to = (uintptr_t)(inout->layout != NULL ? inout->base : origin_of(type, inout->base));
    size_t count = inout->bytes > 0 ? inout->bytes / (size_t)type->size : 0;
    ruct_type_pin_handle(type);
    for (size_t done = 0; done < count; done += INT_MAX) {
        uintptr_t at = done * (uintptr_t)type->extent;
        user.invoke(&user, (void *)(from + at), (void *)(to + at),
                    (int)RUCT_MIN(count - done, (size_t)INT_MAX), type);
    }
    ruct_type_unpin_handle(type);
}
