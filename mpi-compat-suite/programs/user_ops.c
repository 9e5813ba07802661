/* User-defined ops, on types with and without gaps, and MPI_Reduce_local. */
#include "compat.h"

#include <stddef.h>
#include <string.h>

/* x -> scale * x + shift. Composing these does not commute. `mine` is no part of the type. */
typedef struct {
    uint16_t scale;
    uint64_t mine;
    uint64_t shift;
} map;

static MPI_Datatype map_type, expected_type;

static void compose_maps(const map *first, map *then, MPI_Count count, MPI_Datatype type)
{
    CHECK(type == expected_type);
    CHECK((uintptr_t)first % _Alignof(map) == 0 && (uintptr_t)then % _Alignof(map) == 0);
    /* The callback may itself call MPI. */
    int size;
    MUST(MPI_Type_size(type, &size));
    for (MPI_Count i = 0; i < count * (size / 10); i++) {
        then[i].shift = (uint16_t)(then[i].shift + then[i].scale * first[i].shift);
        then[i].scale = (uint16_t)((unsigned)then[i].scale * first[i].scale);
    }
}

static void compose(void *in, void *inout, int *count, MPI_Datatype *type)
{
    compose_maps(in, inout, *count, *type);
}

static void compose_large(void *in, void *inout, large_count *count, MPI_Datatype *type)
{
    compose_maps(in, inout, *count, *type);
}

/* Not commutative, on a type with no gaps. */
static void first_nonzero(void *in, void *inout, int *count, MPI_Datatype *type)
{
    CHECK(*type == MPI_INT);
    for (int i = 0; i < *count; i++) {
        if (((int *)in)[i] != 0) {
            ((int *)inout)[i] = ((int *)in)[i];
        }
    }
}

/* For a type of one int that lies before its origin, and whose items run backwards. */
static void add_backwards(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++) {
        ((int *)inout)[-3 - 2 * i] += ((int *)in)[-3 - 2 * i];
    }
}

static map *make_maps(int count, int seed)
{
    map *maps = allocate((size_t)count, sizeof(map));
    for (int i = 0; i < count; i++) {
        maps[i].scale = (uint16_t)(2 * (i + seed) + 3);
        maps[i].shift = (uint16_t)(i * 31 + seed);
        maps[i].mine = (uint64_t)seed;
    }
    return maps;
}

/* An item of `type` is `per_item` maps. */
static void reduce_maps(MPI_Op op, MPI_Datatype type, int per_item, int items)
{
    int count = per_item * items;
    size_t bytes = (size_t)count * sizeof(map);
    map *in = make_maps(count, world_rank), *out = make_maps(count, 99);
    expected_type = type;
    MUST(MPI_Reduce_local(in, out, items, type, op));
    unsigned local = digest(out, bytes);
    MUST(MPI_Allreduce(in, out, items, type, op, MPI_COMM_WORLD));
    MUST(MPI_Allreduce(MPI_IN_PLACE, in, items, type, op, MPI_COMM_WORLD));
    say("%d items of %d maps: %08x locally, %08x, %08x in place", items, per_item, local,
        digest(out, bytes), digest(in, bytes));
    free(in);
    free(out);
}

static void with_gaps(void)
{
    MPI_Datatype row;
    MPI_Op op, large_op;
    MUST(MPI_Type_create_struct(2, (int[]){1, 1},
                                (MPI_Aint[]){offsetof(map, scale), offsetof(map, shift)},
                                (MPI_Datatype[]){MPI_UINT16_T, MPI_UINT64_T}, &map_type));
    MUST(MPI_Type_commit(&map_type));
    MUST(MPI_Op_create(compose, 0, &op));
    MUST(LARGE(MPI_Op_create)(compose_large, 0, &large_op));
    reduce_maps(op, map_type, 1, 0);
    reduce_maps(op, map_type, 1, 3);
    reduce_maps(large_op, map_type, 1, 40001);

    /* One item is larger than any chunk that a library would choose. */
    MUST(MPI_Type_contiguous(110000, map_type, &row));
    MUST(MPI_Type_commit(&row));
    reduce_maps(op, row, 110000, 2);
    MUST(MPI_Type_free(&row));
    MUST(MPI_Type_free(&map_type));
    MUST(MPI_Op_free(&op));
    MUST(MPI_Op_free(&large_op));
}

static void without_gaps(void)
{
    MPI_Op op;
    MUST(MPI_Op_create(first_nonzero, 0, &op));
    for (int count = 1; count < 200000; count *= 47) {
        int *in = allocate((size_t)count, sizeof(int)), *out = allocate((size_t)count, sizeof(int));
        for (int i = 0; i < count; i++) {
            in[i] = (i + world_rank) % 3 == 0 ? 0 : 1000 * world_rank + i;
        }
        MUST(MPI_Allreduce(in, out, count, MPI_INT, op, MPI_COMM_WORLD));
        MUST(MPI_Allreduce(MPI_IN_PLACE, in, count, MPI_INT, op, MPI_COMM_WORLD));
        CHECK(memcmp(in, out, (size_t)count * sizeof(int)) == 0);
        say("the first nonzero of %d: %08x", count, digest(out, (size_t)count * sizeof(int)));
        free(in);
        free(out);
    }
    MUST(MPI_Op_free(&op));
}

static void with_a_negative_extent(void)
{
    MPI_Datatype shifted, type;
    MPI_Op op;
    int in[12], out[12] = {0};
    MUST(MPI_Type_create_indexed_block(1, 1, (int[]){-3}, MPI_INT, &shifted));
    MUST(MPI_Type_create_resized(shifted, 0, -2 * (MPI_Aint)sizeof(int), &type));
    MUST(MPI_Type_commit(&type));
    MUST(MPI_Op_create(add_backwards, 1, &op));
    for (int i = 0; i < LENGTH(in); i++) {
        in[i] = i;
    }
    if (!IS_PEER) {
        MUST(MPI_Allreduce(in + 11, out + 11, 4, type, op, MPI_COMM_WORLD));
        for (int i = 0; i < LENGTH(out); i++) {
            CHECK(out[i] == (i % 2 == 0 && i >= 2 && i <= 8 ? i * world_size : 0));
        }
    }
    self_checked("a reduction with a negative extent: not tried under Open MPI");
    MUST(MPI_Op_free(&op));
    MUST(MPI_Type_free(&shifted));
    MUST(MPI_Type_free(&type));
}

static void predefined_ops_locally(void)
{
    double in[] = {1.5, -2, 8}, inout[] = {1, 1, 9};
    MUST(MPI_Reduce_local(in, inout, 3, MPI_DOUBLE, MPI_SUM));
    MUST(LARGE(MPI_Reduce_local)(in, inout, 2, MPI_DOUBLE, MPI_PROD));
    MUST(MPI_Reduce_local(NULL, NULL, 0, MPI_DOUBLE, MPI_MAX));
    say("locally: %g %g %g", inout[0], inout[1], inout[2]);

    enum {
        PAIRS = 30000
    };
    static struct {
        double value;
        int index;
    } offered[PAIRS], best[PAIRS];
    for (int i = 0; i < PAIRS; i++) {
        offered[i].value = i % 3;
        offered[i].index = i % 7;
        best[i].value = 1;
        best[i].index = 3;
    }
    MUST(MPI_Reduce_local(offered, best, PAIRS, MPI_DOUBLE_INT, MPI_MINLOC));
    say("pairs locally: %08x", digest(best, sizeof best));
    say("a sum of pairs: %s",
        class_name(MPI_Reduce_local(offered, best, 1, MPI_DOUBLE_INT, MPI_SUM)));
}

static void handles(void)
{
    MPI_Op ops[] = {MPI_SUM, MPI_OP_NULL, MPI_OP_NULL, MPI_OP_NULL};
    MUST(MPI_Op_create(first_nonzero, 0, &ops[1]));
    MUST(MPI_Op_create(add_backwards, 7, &ops[2]));
    for (int i = 0; i < LENGTH(ops); i++) {
        CHECK(MPI_Op_f2c(MPI_Op_c2f(ops[i])) == ops[i]);
#if MPI_VERSION >= 5
        CHECK(MPI_Op_fromint(MPI_Op_toint(ops[i])) == ops[i]);
#endif
        int commutes = -1;
        const char *asked = class_name(MPI_Op_commutative(ops[i], &commutes));
        const char *freed = class_name(MPI_Op_free(&ops[i]));
        say("op %d commutes: %d, %s; freed: %s, %d", i, commutes, asked, freed,
            ops[i] == MPI_OP_NULL);
    }
    self_checked("MPI_Op_toint and MPI_Op_fromint: Open MPI lacks them");
}

int main(int argc, char **argv)
{
    compat_init(&argc, &argv);
    MUST(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    MUST(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    with_gaps();
    without_gaps();
    with_a_negative_extent();
    predefined_ops_locally();
    handles();
    return MPI_Finalize();
}
