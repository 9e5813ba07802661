/* Distributed arrays, external32, the types of Fortran's kinds, and attributes of datatypes. */
#include "compat.h"

#include <stddef.h>

enum {
    CELLS = 7 * 5 * 6
};

/* Says which cells a type selects, and in what order. */
static void show_cells(const char *title, MPI_Datatype type)
{
    int cells[CELLS], picked[CELLS], size;
    MPI_Aint lb, extent;
    for (int i = 0; i < CELLS; i++) {
        cells[i] = i;
    }
    MUST(MPI_Type_commit(&type));
    MUST(MPI_Type_size(type, &size));
    MUST(MPI_Type_get_extent(type, &lb, &extent));
    MUST(MPI_Sendrecv(cells, 1, type, 0, 0, picked, CELLS, MPI_INT, 0, 0, MPI_COMM_SELF,
                      MPI_STATUS_IGNORE));
    say("%s: %d bytes, bounds %ld and %ld, cells %08x", title, size, (long)lb, (long)extent,
        digest(picked, size));
    MUST(MPI_Type_free(&type));
}

static void distributed_arrays(void)
{
    enum {
        ANY = MPI_DISTRIBUTE_DFLT_DARG
    };
    static const int distribs[][3] = {
        {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK},
        {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_CYCLIC},
        {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_BLOCK},
    };
    static const int dargs[][3] = {{ANY, ANY, ANY}, {2, 3, ANY}, {3, ANY, 2}};
    const int gsizes[] = {7, 5, 6}, psizes[] = {2, 1, 3};
    const large_count large_gsizes[] = {7, 5, 6};
    MPI_Datatype type, old;
    for (int i = 0; i < LENGTH(dargs); i++) {
        for (int rank = world_rank; rank < 6; rank += world_size) {
            MUST(MPI_Type_create_darray(6, rank, 3, gsizes, distribs[i], dargs[i], psizes,
                                        MPI_ORDER_C, MPI_INT, &type));
            show_cells("in C's order", type);
            MUST(LARGE(MPI_Type_create_darray)(6, rank, 3, large_gsizes, distribs[i], dargs[i],
                                               psizes, MPI_ORDER_FORTRAN, MPI_INT, &type));
            show_cells("in Fortran's", type);
        }
    }

    int numbers[16], counts[4];
    MUST(MPI_Type_create_darray(6, 4, 3, gsizes, distribs[2], dargs[2], psizes, MPI_ORDER_C,
                                MPI_INT, &type));
    MUST(MPI_Type_get_envelope(type, &counts[0], &counts[1], &counts[2], &counts[3]));
    CHECK(counts[0] == 16 && counts[1] == 0 && counts[2] == 1 && counts[3] == MPI_COMBINER_DARRAY);
    MUST(MPI_Type_get_contents(type, 16, 0, 1, numbers, NULL, &old));
    CHECK(numbers[0] == 6 && numbers[1] == 4 && numbers[2] == 3 && numbers[15] == MPI_ORDER_C);
    CHECK(memcmp(numbers + 3, gsizes, sizeof gsizes) == 0 &&
          memcmp(numbers + 12, psizes, sizeof psizes) == 0);
    CHECK(memcmp(numbers + 6, distribs[2], sizeof gsizes) == 0 &&
          memcmp(numbers + 9, dargs[2], sizeof gsizes) == 0);
    CHECK(old == MPI_INT);
    MUST(MPI_Type_free(&type));
}

static void external32(void)
{
    typedef struct {
        char letter;
        short small[3];
        double real;
        int64_t wide;
        float pair[2];
    } record;
    static const record sent[2] = {{'a', {1, -2, 3}, 0.1, -5, {1.5F, -2}},
                                   {'b', {4, 5, 6}, -1e300, INT64_MAX, {0, 7}}};
    static record back[2];
    const int lengths[] = {1, 3, 1, 1, 2};
    const MPI_Aint places[] = {offsetof(record, letter), offsetof(record, small),
                               offsetof(record, real), offsetof(record, wide),
                               offsetof(record, pair)};
    const MPI_Datatype members[] = {MPI_CHAR, MPI_SHORT, MPI_DOUBLE, MPI_INT64_T, MPI_FLOAT};
    MPI_Datatype type;
    MUST(MPI_Type_create_struct(5, lengths, places, members, &type));
    MUST(MPI_Type_commit(&type));

    char packed[100];
    MPI_Aint size, at = 0;
    MUST(MPI_Pack_external_size("external32", 2, type, &size));
    MUST(MPI_Pack_external("external32", sent, 2, type, packed, sizeof packed, &at));
    say("external32: %ld bytes, %ld written, %08x", (long)size, (long)at, digest(packed, at));
    at = 0;
    MUST(MPI_Unpack_external("external32", packed, size, &at, back, 2, type));
    CHECK(at == size && digest(back, sizeof back) == digest(sent, sizeof sent));
    MUST(MPI_Type_free(&type));

#if MPI_VERSION >= 4
    MPI_Count bytes, position = 0;
    long numbers[] = {-2, 0x01020304}, got[2];
    MUST(MPI_Pack_external_size_c("external32", 2, MPI_LONG, &bytes));
    MUST(MPI_Pack_external_c("external32", numbers, 2, MPI_LONG, packed, bytes, &position));
    CHECK(position == 8 && memcmp(packed, "\xff\xff\xff\xfe\x01\x02\x03\x04", 8) == 0);
    position = 0;
    MUST(MPI_Unpack_external_c("external32", packed, bytes, &position, got, 2, MPI_LONG));
    CHECK(got[0] == numbers[0] && got[1] == numbers[1]);
#endif
}

static void show_kind(const char *title, MPI_Datatype type, int combiner)
{
    int size, counts[4], numbers[2] = {0};
    MUST(MPI_Type_size(type, &size));
    MUST(MPI_Type_get_envelope(type, &counts[0], &counts[1], &counts[2], &counts[3]));
    CHECK(counts[3] == combiner);
    MUST(MPI_Type_get_contents(type, 2, 0, 0, numbers, NULL, NULL));
    say("%s: %d bytes, envelope %d %d %d, made of %d and %d", title, size, counts[0], counts[1],
        counts[2], portable_rank(numbers[0]), numbers[1]);
}

static void fortran_kinds(void)
{
    MPI_Datatype type, again;
    for (int range = 2; range <= 18; range += 4) {
        MUST(MPI_Type_create_f90_integer(range, &type));
        show_kind("integer", type, MPI_COMBINER_F90_INTEGER);
    }
    MUST(MPI_Type_create_f90_complex(6, 30, &type));
    show_kind("complex", type, MPI_COMBINER_F90_COMPLEX);
    MUST(MPI_Type_create_f90_real(MPI_UNDEFINED, 37, &type));
    show_kind("real", type, MPI_COMBINER_F90_REAL);
    MUST(MPI_Type_create_f90_real(7, 10, &type));
    show_kind("double", type, MPI_COMBINER_F90_REAL);
    MUST(MPI_Type_create_f90_real(7, 10, &again));
    CHECK(again == type);
    double sum = world_rank + 0.5;
    MUST(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, type, MPI_SUM, MPI_COMM_WORLD));
    say("their sum: %g", sum);

#if MPI_VERSION >= 5
    MUST(MPI_Type_get_value_index(MPI_DOUBLE, MPI_INT, &type));
    MUST(MPI_Type_get_value_index(MPI_DOUBLE, MPI_FLOAT, &again));
    CHECK(type == MPI_DOUBLE_INT && again == MPI_DATATYPE_NULL);
#endif
}

static char words[][8] = {"first", "second", "copy"};

static const char *word_at(MPI_Datatype type, int key)
{
    const char *word;
    int found;
    MUST(MPI_Type_get_attr(type, key, &word, &found));
    return found ? word : "unset";
}

static int copy_word(MPI_Datatype type, int key, void *state, void *value, void *copy, int *flag)
{
    CHECK(state == words && word_at(type, key) == value);
    *(char **)copy = words[2];
    *flag = 1;
    return MPI_SUCCESS;
}

static int say_deleted(MPI_Datatype type, int key, void *value, void *state)
{
    (void)key, (void)state;
    int size;
    MUST(MPI_Type_size(type, &size));
    say("deleted from a type of %d bytes: %s", size, (char *)value);
    return MPI_SUCCESS;
}

static void attributes(void)
{
    int keys[3];
    MPI_Datatype type, copy;
    MUST(MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &keys[0], NULL));
    MUST(MPI_Type_create_keyval(MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN, &keys[1], NULL));
    MUST(MPI_Type_create_keyval(copy_word, say_deleted, &keys[2], words));
    MUST(MPI_Type_contiguous(3, MPI_INT, &type));
    for (int i = 0; i < 3; i++) {
        MUST(MPI_Type_set_attr(type, keys[i], words[0]));
    }
    MUST(MPI_Type_set_attr(type, keys[2], words[1]));
    MUST(MPI_Type_dup(type, &copy));
    say("the copy has %s, %s and %s", word_at(copy, keys[0]), word_at(copy, keys[1]),
        word_at(copy, keys[2]));
    MUST(MPI_Type_set_attr(MPI_SHORT, keys[2], words[0]));
    say("MPI_SHORT has %s, and MPI_INT %s", word_at(MPI_SHORT, keys[2]), word_at(MPI_INT, keys[2]));
    MUST(MPI_Type_delete_attr(MPI_SHORT, keys[2]));
    MUST(MPI_Type_free(&type));
    for (int i = 0; i < 3; i++) {
        MUST(MPI_Type_free_keyval(&keys[i]));
        CHECK(keys[i] == MPI_KEYVAL_INVALID);
    }
    MUST(MPI_Type_free(&copy));
}

int main(int argc, char **argv)
{
    compat_init(&argc, &argv);
    self_checked("MPI_LONG in external32 and MPI_Type_get_value_index, which Open MPI 4 lacks");
    distributed_arrays();
    external32();
    fortran_kinds();
    attributes();
    return MPI_Finalize();
}
