/* Derived types: their bounds, what they pack, what they say of themselves, and their errors. */
#include "compat.h"

#include <string.h>

#define ROOM 4096

/* Says a type's bounds, and what packing two items and unpacking them elsewhere does. */
static void describe(const char *title, MPI_Datatype type)
{
    int size, room, position = 0;
    MPI_Aint lb, extent, true_lb, true_extent;
    MUST(MPI_Type_commit(&type));
    MUST(MPI_Type_size(type, &size));
    MUST(MPI_Type_get_extent(type, &lb, &extent));
    MUST(MPI_Type_get_true_extent(type, &true_lb, &true_extent));

    MPI_Count wide[5];
    MUST(MPI_Type_size_x(type, &wide[0]));
    MUST(MPI_Type_get_extent_x(type, &wide[1], &wide[2]));
    MUST(MPI_Type_get_true_extent_x(type, &wide[3], &wide[4]));
    CHECK(memcmp(wide, (MPI_Count[]){size, lb, extent, true_lb, true_extent}, sizeof wide) == 0);
#if MPI_VERSION >= 4
    MPI_Count large[5];
    MUST(MPI_Type_size_c(type, &large[0]));
    MUST(MPI_Type_get_extent_c(type, &large[1], &large[2]));
    MUST(MPI_Type_get_true_extent_c(type, &large[3], &large[4]));
    CHECK(memcmp(wide, large, sizeof wide) == 0);
#endif

    unsigned char from[ROOM], to[ROOM] = {0}, packed[ROOM];
    for (int i = 0; i < ROOM; i++) {
        from[i] = (unsigned char)(i * 7 + i / 256);
    }
    MUST(MPI_Pack_size(2, type, MPI_COMM_WORLD, &room));
    MUST(MPI_Pack(from + ROOM / 2, 2, type, packed, room, &position, MPI_COMM_WORLD));
    int used = position;
    position = 0;
    MUST(MPI_Unpack(packed, used, &position, to + ROOM / 2, 2, type, MPI_COMM_WORLD));
    CHECK(position == used);
    say("%s: size %d, bounds %ld+%ld, packs %d as %08x, unpacks as %08x", title, size, (long)lb,
        (long)extent, used, digest(packed, (size_t)used), digest(to, sizeof to));
    if (size > 0) {
        say("%s: data in %ld+%ld", title, (long)true_lb, (long)true_extent);
    }
}

/* Says what a plain constructor was given, which was at most three predefined types. */
static void decode(const char *title, MPI_Datatype type, int expected_combiner)
{
    int integers[16] = {0}, counts[3], combiner;
    MPI_Aint addresses[4] = {0};
    MPI_Datatype types[3];
    MUST(MPI_Type_get_envelope(type, &counts[0], &counts[1], &counts[2], &combiner));
    CHECK(combiner == expected_combiner);
    MUST(MPI_Type_get_contents(type, counts[0], counts[1], counts[2], integers, addresses, types));
    if (combiner == MPI_COMBINER_SUBARRAY) {
        integers[counts[0] - 1] = integers[counts[0] - 1] == MPI_ORDER_C;
    }
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MUST(MPI_Type_get_name(types[counts[2] - 1], name, &length));
    say("%s: %d integers %08x, %d addresses %08x, %d types ending in %s", title, counts[0],
        digest(integers, sizeof integers), counts[1], digest(addresses, sizeof addresses),
        counts[2], name);
}

static void finish(const char *title, MPI_Datatype *type)
{
    describe(title, *type);
    MUST(MPI_Type_free(type));
    CHECK(*type == MPI_DATATYPE_NULL);
}

static void plain(const char *title, MPI_Datatype *type, int combiner)
{
    decode(title, *type, combiner);
    finish(title, type);
}

static const MPI_Datatype members[] = {MPI_CHAR, MPI_DOUBLE, MPI_SHORT};

static void plain_constructors(void)
{
    const int lengths[] = {2, 1, 3}, places[] = {5, -3, 0};
    const int sizes[] = {4, 5, 3}, subsizes[] = {2, 3, 2}, starts[] = {1, 2, 0};
    const MPI_Aint bytes[] = {-16, 0, 24};
    MPI_Datatype type;
    MUST(MPI_Type_contiguous(5, MPI_DOUBLE_INT, &type));
    plain("contiguous", &type, MPI_COMBINER_CONTIGUOUS);
    MUST(MPI_Type_vector(4, 2, -3, MPI_INT, &type));
    plain("vector", &type, MPI_COMBINER_VECTOR);
    MUST(MPI_Type_create_hvector(3, 2, 22, MPI_INT, &type));
    plain("hvector", &type, MPI_COMBINER_HVECTOR);
    MUST(MPI_Type_indexed(3, lengths, places, MPI_SHORT_INT, &type));
    plain("indexed", &type, MPI_COMBINER_INDEXED);
    MUST(MPI_Type_create_hindexed(3, lengths, bytes, MPI_FLOAT, &type));
    plain("hindexed", &type, MPI_COMBINER_HINDEXED);
    MUST(MPI_Type_create_indexed_block(3, 2, places, MPI_DOUBLE, &type));
    plain("indexed_block", &type, MPI_COMBINER_INDEXED_BLOCK);
    MUST(MPI_Type_create_hindexed_block(3, 2, bytes, MPI_SHORT, &type));
    plain("hindexed_block", &type, MPI_COMBINER_HINDEXED_BLOCK);
    MUST(MPI_Type_create_struct(3, lengths, bytes, members, &type));
    plain("struct", &type, MPI_COMBINER_STRUCT);
    MUST(MPI_Type_create_subarray(3, sizes, subsizes, starts, MPI_ORDER_C, MPI_INT, &type));
    plain("C subarray", &type, MPI_COMBINER_SUBARRAY);
    MUST(MPI_Type_create_subarray(3, sizes, subsizes, starts, MPI_ORDER_FORTRAN, MPI_INT, &type));
    plain("Fortran subarray", &type, MPI_COMBINER_SUBARRAY);
    MUST(MPI_Type_create_resized(MPI_INT, -4, 20, &type));
    plain("resized", &type, MPI_COMBINER_RESIZED);
    MUST(MPI_Type_dup(MPI_LONG_INT, &type));
    plain("dup", &type, MPI_COMBINER_DUP);
    MUST(MPI_Type_contiguous(0, MPI_INT, &type));
    finish("empty", &type);
    MUST(MPI_Type_create_struct(0, NULL, NULL, NULL, &type));
    finish("empty struct", &type);
}

/* A large-count constructor's numbers come back as large counts, and only from the large forms. */
static void large(const char *title, MPI_Datatype *type, int integers, int large_counts, int last)
{
#if MPI_VERSION >= 4
    MPI_Count counts[4], numbers[16];
    MPI_Datatype types[3];
    int small[3], combiner;
    MUST(MPI_Type_get_envelope_c(*type, &counts[0], &counts[1], &counts[2], &counts[3], &combiner));
    CHECK(counts[0] == integers && counts[1] == 0 && counts[2] == large_counts);
    MUST(MPI_Type_get_contents_c(*type, 3, 0, 16, 3, small, NULL, numbers, types));
    CHECK(numbers[large_counts - 1] == last);
    CHECK(MPI_Type_get_envelope(*type, &small[0], &small[1], &small[2], &combiner) != MPI_SUCCESS);
#else
    (void)integers, (void)large_counts, (void)last;
#endif
    finish(title, type);
}

static void large_constructors(void)
{
#if MPI_VERSION >= 4
    const MPI_Count bytes[] = {-16, 0, 24};
#else
    const MPI_Aint bytes[] = {-16, 0, 24};
#endif
    const large_count lengths[] = {2, 1, 3}, places[] = {5, -3, 0};
    const large_count sizes[] = {4, 5}, subsizes[] = {2, 3}, starts[] = {1, 2};
    MPI_Datatype type;
    MUST(LARGE(MPI_Type_contiguous)(5, MPI_INT, &type));
    large("large contiguous", &type, 0, 1, 5);
    MUST(LARGE(MPI_Type_vector)(4, 2, 3, MPI_INT, &type));
    large("large vector", &type, 0, 3, 3);
    MUST(LARGE(MPI_Type_create_hvector)(3, 2, -24, MPI_INT, &type));
    large("large hvector", &type, 0, 3, -24);
    MUST(LARGE(MPI_Type_indexed)(2, lengths, places, MPI_INT, &type));
    large("large indexed", &type, 0, 5, -3);
    MUST(LARGE(MPI_Type_create_hindexed)(3, lengths, bytes, MPI_INT, &type));
    large("large hindexed", &type, 0, 7, 24);
    MUST(LARGE(MPI_Type_create_indexed_block)(2, 2, places, MPI_INT, &type));
    large("large indexed_block", &type, 0, 4, -3);
    MUST(LARGE(MPI_Type_create_hindexed_block)(3, 2, bytes, MPI_INT, &type));
    large("large hindexed_block", &type, 0, 5, 24);
    MUST(LARGE(MPI_Type_create_struct)(3, lengths, bytes, members, &type));
    large("large struct", &type, 0, 7, 24);
    MUST(LARGE(MPI_Type_create_subarray)(2, sizes, subsizes, starts, MPI_ORDER_C, MPI_INT, &type));
    large("large subarray", &type, 2, 6, 2);
    MUST(LARGE(MPI_Type_create_resized)(MPI_INT, 8, 12, &type));
    large("large resized", &type, 0, 2, 12);
    self_checked("the contents of large-count types: Open MPI lacks the _c forms");
}

static void nesting(void)
{
    MPI_Datatype column, narrow, outer, inner;
    MUST(MPI_Type_vector(3, 1, 4, MPI_INT, &column));
    MUST(MPI_Type_create_resized(column, 0, sizeof(int), &narrow));
    MUST(MPI_Type_free(&column));
    MUST(MPI_Type_create_struct(2, (int[]){2, 1}, (MPI_Aint[]){0, 100},
                                (MPI_Datatype[]){narrow, MPI_CHAR}, &outer));
    finish("resized bounds stick", &outer);

    /* A part outlives its handle, and each handle from MPI_Type_get_contents is the caller's. */
    MUST(MPI_Type_contiguous(2, narrow, &outer));
    MUST(MPI_Type_free(&narrow));
    for (int round = 0; round < 2; round++) {
        int count;
        MPI_Aint none;
        MUST(MPI_Type_get_contents(outer, 1, 0, 1, &count, &none, &inner));
        finish("a freed part", &inner);
    }
    finish("its whole", &outer);
}

static void beyond_an_int(void)
{
    MPI_Datatype row, table;
    MPI_Count exact;
    int size;
    MUST(MPI_Type_contiguous(1 << 20, MPI_DOUBLE, &row));
    MUST(MPI_Type_contiguous(1 << 20, row, &table));
    MUST(MPI_Type_size(table, &size));
    MUST(MPI_Type_size_x(table, &exact));
    say("%lld bytes; as an int, undefined: %d", (long long)exact, size == MPI_UNDEFINED);
    MUST(MPI_Type_free(&row));
    MUST(MPI_Type_free(&table));
}

static void absolute_addresses(void)
{
    static double far = 2.5;
    int near[2] = {7, 8};
    MPI_Aint at[2], second;
    MUST(MPI_Get_address(near, &at[0]));
    MUST(MPI_Get_address(&far, &at[1]));
    MUST(MPI_Get_address(&near[1], &second));
    CHECK(MPI_Aint_diff(second, at[0]) == sizeof(int));
    CHECK(MPI_Aint_add(at[0], sizeof(int)) == second);

    MPI_Datatype type;
    char packed[64];
    large_count room, position = 3;
    MUST(
        MPI_Type_create_struct(2, (int[]){2, 1}, at, (MPI_Datatype[]){MPI_INT, MPI_DOUBLE}, &type));
    MUST(MPI_Type_commit(&type));
    MUST(LARGE(MPI_Pack_size)(1, type, MPI_COMM_SELF, &room));
    MUST(LARGE(MPI_Pack)(MPI_BOTTOM, 1, type, packed, 3 + room, &position, MPI_COMM_SELF));
    far = near[0] = near[1] = 0;
    position = 3;
    MUST(LARGE(MPI_Unpack)(packed, 3 + room, &position, MPI_BOTTOM, 1, type, MPI_COMM_SELF));
    say("from MPI_BOTTOM: %d %d %g, up to %d", near[0], near[1], far, (int)position);
    MUST(MPI_Type_free(&type));
}

static void say_name(MPI_Datatype type)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MUST(MPI_Type_get_name(type, name, &length));
    say("named \"%s\" (%d)", name, length);
}

static void names_and_handles(void)
{
    MPI_Datatype type, match;
    MUST(MPI_Type_contiguous(2, MPI_INT, &type));
    say_name(type);
    MUST(MPI_Type_set_name(type, " two ints"));
    say_name(type);
    say_name(MPI_UNSIGNED_SHORT);
    MUST(MPI_Type_set_name(MPI_UNSIGNED_SHORT, "renamed"));
    say_name(MPI_UNSIGNED_SHORT);

    char name[2 * MPI_MAX_OBJECT_NAME] = {0};
    int length, combiner;
    memset(name, 'x', sizeof name - 1);
    MUST(MPI_Type_set_name(type, name));
    MUST(MPI_Type_get_name(type, name, &length));
    CHECK(length == MPI_MAX_OBJECT_NAME - 1 && name[length] == '\0');
    MUST(MPI_Type_get_envelope(MPI_DOUBLE_INT, &length, &length, &length, &combiner));
    CHECK(length == 0 && combiner == MPI_COMBINER_NAMED);

    const MPI_Datatype handles[] = {type, MPI_INT, MPI_DATATYPE_NULL};
    for (int i = 0; i < LENGTH(handles); i++) {
        CHECK(MPI_Type_f2c(MPI_Type_c2f(handles[i])) == handles[i]);
#if MPI_VERSION >= 5
        CHECK(MPI_Type_fromint(MPI_Type_toint(handles[i])) == handles[i]);
#endif
    }
    self_checked("MPI_Type_toint and MPI_Type_fromint: Open MPI lacks them");
    MUST(MPI_Type_free(&type));

    const int classes[] = {MPI_TYPECLASS_INTEGER, MPI_TYPECLASS_REAL, MPI_TYPECLASS_COMPLEX};
    for (int i = 0; i < LENGTH(classes); i++) {
        MUST(MPI_Type_match_size(classes[i], 8, &match));
        MUST(MPI_Type_size(match, &length));
        CHECK(length == 8);
    }
}

static void errors(void)
{
    MPI_Datatype type, predefined = MPI_INT;
    int values[4] = {0}, position = 0;
    char packed[8];
    say("negative count: %s", class_name(MPI_Type_contiguous(-1, MPI_INT, &type)));
    say("null part: %s", class_name(MPI_Type_vector(1, 1, 1, MPI_DATATYPE_NULL, &type)));
    say("freeing MPI_INT: %s", class_name(MPI_Type_free(&predefined)));
    say("no such size: %s", class_name(MPI_Type_match_size(MPI_TYPECLASS_REAL, 5, &type)));
    say("outside the array: %s",
        class_name(MPI_Type_create_subarray(1, (int[]){4}, (int[]){2}, (int[]){3}, MPI_ORDER_C,
                                            MPI_INT, &type)));
    say("no room: %s",
        class_name(MPI_Pack(values, 3, MPI_INT, packed, 8, &position, MPI_COMM_WORLD)));
    say("too little: %s",
        class_name(MPI_Unpack(packed, 8, &position, values, 3, MPI_INT, MPI_COMM_WORLD)));
    MUST(MPI_Type_contiguous(1, MPI_INT, &type));
    say("uncommitted: %s",
        class_name(MPI_Pack(values, 1, type, packed, 8, &position, MPI_COMM_WORLD)));
    MUST(MPI_Type_free(&type));
}

int main(int argc, char **argv)
{
    compat_init(&argc, &argv);
    MUST(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    MUST(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    plain_constructors();
    large_constructors();
    nesting();
    beyond_an_int();
    absolute_addresses();
    names_and_handles();
    errors();
    return MPI_Finalize();
}
