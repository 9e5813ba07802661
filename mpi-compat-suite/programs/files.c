/* Files: every way to read and write, views, pointers and sizes. What is said of a file's bytes
 * comes from reading it without MPI. */
#include "compat.h"

#include <unistd.h>

enum {
    COUNT = 12
};

static char path[256];
static MPI_File file;
static int out[COUNT], in[COUNT];

static void settle(void)
{
    MUST(MPI_File_sync(file));
    MUST(MPI_Barrier(MPI_COMM_WORLD));
    MUST(MPI_File_sync(file));
}

static void show_bytes(const char *when)
{
    static char bytes[1 << 16];
    settle();
    FILE *stream = fopen(path, "rb");
    CHECK(stream);
    size_t size = fread(bytes, 1, sizeof bytes, stream);
    fclose(stream);
    say("%s: %zu bytes, %08x", when, size, digest(bytes, size));
    MUST(MPI_Barrier(MPI_COMM_WORLD));
}

static void open_file(int amode)
{
    MUST(MPI_File_open(MPI_COMM_WORLD, path, amode, MPI_INFO_NULL, &file));
}

/* Each rank has a column of a matrix, and the last column is a gap. */
static void view_column(void)
{
    MPI_Datatype column;
    MUST(MPI_Type_create_subarray(2, (int[]){3, 2 * world_size + 1}, (int[]){3, 2},
                                  (int[]){0, 2 * world_rank}, MPI_ORDER_C, MPI_INT, &column));
    MUST(MPI_Type_commit(&column));
    MUST(MPI_File_set_view(file, 8, MPI_INT, column, "native", MPI_INFO_NULL));
    MUST(MPI_Type_free(&column));
}

static MPI_Status status;
static MPI_Request request;

static void check_count(void)
{
    int count;
    MUST(MPI_Get_count(&status, MPI_INT, &count));
    CHECK(count == COUNT);
}

static void check_read(void)
{
    check_count();
    CHECK(memcmp(in, out, sizeof in) == 0);
    memset(in, 0, sizeof in);
}

/* Each of these makes a call twice, in its plain and its large form. Those at an offset take the
 * next two places from `at` on. */
#define BOTH(function, step) step(function) step(LARGE(function))
#define PLACE (at += COUNT) - COUNT,
#define WAIT MUST(MPI_Wait(&request, &status));

#define BLOCKING(function) MUST(function(file, buffer, COUNT, MPI_INT, &status)), check();
#define BLOCKING_AT(function) MUST(function(file, PLACE buffer, COUNT, MPI_INT, &status)), check();
#define STARTED(function)                                   \
    MUST(function(file, buffer, COUNT, MPI_INT, &request)); \
    WAIT check();
#define STARTED_AT(function)                                      \
    MUST(function(file, PLACE buffer, COUNT, MPI_INT, &request)); \
    WAIT check();
#define SPLIT(function)                           \
    MUST(function(file, buffer, COUNT, MPI_INT)); \
    MUST(end(file, buffer, &status)), check();
#define SPLIT_AT(function)                              \
    MUST(function(file, PLACE buffer, COUNT, MPI_INT)); \
    MUST(end_at(file, buffer, &status)), check();

static void write_in_every_way(void)
{
    const int *buffer = out;
    void (*check)(void) = check_count;
    int (*end)(MPI_File, const void *, MPI_Status *) = MPI_File_write_all_end;
    int (*end_at)(MPI_File, const void *, MPI_Status *) = MPI_File_write_at_all_end;
    MPI_Offset at;
    BOTH(MPI_File_write, BLOCKING);
    BOTH(MPI_File_write_all, BLOCKING);
    BOTH(MPI_File_iwrite, STARTED);
    BOTH(MPI_File_iwrite_all, STARTED);
    BOTH(MPI_File_write_all_begin, SPLIT);
    MUST(MPI_File_get_position(file, &at));
    BOTH(MPI_File_write_at, BLOCKING_AT);
    BOTH(MPI_File_write_at_all, BLOCKING_AT);
    BOTH(MPI_File_iwrite_at, STARTED_AT);
    BOTH(MPI_File_iwrite_at_all, STARTED_AT);
    BOTH(MPI_File_write_at_all_begin, SPLIT_AT);
    say("written up to %lld", (long long)at);
}

static void read_in_every_way(void)
{
    int *buffer = in;
    void (*check)(void) = check_read;
    int (*end)(MPI_File, void *, MPI_Status *) = MPI_File_read_all_end;
    int (*end_at)(MPI_File, void *, MPI_Status *) = MPI_File_read_at_all_end;
    MPI_Offset at;
    MUST(MPI_File_seek(file, 0, MPI_SEEK_SET));
    BOTH(MPI_File_read, BLOCKING);
    BOTH(MPI_File_read_all, BLOCKING);
    BOTH(MPI_File_iread, STARTED);
    BOTH(MPI_File_iread_all, STARTED);
    BOTH(MPI_File_read_all_begin, SPLIT);
    MUST(MPI_File_get_position(file, &at));
    BOTH(MPI_File_read_at, BLOCKING_AT);
    BOTH(MPI_File_read_at_all, BLOCKING_AT);
    BOTH(MPI_File_iread_at, STARTED_AT);
    BOTH(MPI_File_iread_at_all, STARTED_AT);
    BOTH(MPI_File_read_at_all_begin, SPLIT_AT);
}

/* The ranks take turns, so that the order in the file is fixed. */
#define IN_TURN(calls)                              \
    for (int turn = 0; turn < world_size; turn++) { \
        if (turn == world_rank) {                   \
            calls;                                  \
        }                                           \
        MUST(MPI_Barrier(MPI_COMM_WORLD));          \
    }

static void write_shared(void)
{
    const int *buffer = out;
    void (*check)(void) = check_count;
    int (*end)(MPI_File, const void *, MPI_Status *) = MPI_File_write_ordered_end;
    IN_TURN(BOTH(MPI_File_write_shared, BLOCKING) BOTH(MPI_File_iwrite_shared, STARTED))
    BOTH(MPI_File_write_ordered, BLOCKING);
    BOTH(MPI_File_write_ordered_begin, SPLIT);
}

static void read_shared(void)
{
    int *buffer = in;
    void (*check)(void) = check_read;
    int (*end)(MPI_File, void *, MPI_Status *) = MPI_File_read_ordered_end;
    MPI_Offset at;
    MUST(MPI_File_get_position_shared(file, &at));
    say("the shared pointer is at %lld", (long long)at);
    MUST(MPI_Barrier(MPI_COMM_WORLD));
    MUST(MPI_File_seek_shared(file, 0, MPI_SEEK_SET));
    IN_TURN(BOTH(MPI_File_read_shared, BLOCKING) BOTH(MPI_File_iread_shared, STARTED))
    BOTH(MPI_File_read_ordered, BLOCKING);
    BOTH(MPI_File_read_ordered_begin, SPLIT);
}

static void show_view(void)
{
    MPI_Offset displacement, offset;
    MPI_Datatype etype, filetype;
    MPI_Aint extent;
    large_count large_extent;
    char datarep[MPI_MAX_DATAREP_STRING];
    MUST(MPI_File_get_view(file, &displacement, &etype, &filetype, datarep));
    MUST(MPI_File_get_type_extent(file, filetype, &extent));
#if MPI_VERSION >= 4
    MUST(MPI_File_get_type_extent_c(file, filetype, &large_extent));
    CHECK(large_extent == extent);
#endif
    (void)large_extent;
    MUST(MPI_File_get_byte_offset(file, 7, &offset));
    say("view: %lld, %s, extent %ld, the eighth int at %lld", (long long)displacement, datarep,
        (long)extent, (long long)offset);
    MUST(MPI_Type_free(&filetype));
}

static void show_properties(void)
{
    int amode, atomic, size;
    MPI_Group group;
    MPI_Info info;
    MUST(MPI_File_get_amode(file, &amode));
    MUST(MPI_File_get_group(file, &group));
    MUST(MPI_Group_size(group, &size));
    MUST(MPI_Group_free(&group));
    MUST(MPI_File_get_info(file, &info));
    MUST(MPI_File_set_info(file, info));
    MUST(MPI_Info_free(&info));
    MUST(MPI_File_set_atomicity(file, 1));
    MUST(MPI_File_get_atomicity(file, &atomic));
    MUST(MPI_File_set_atomicity(file, 0));
    say("created: %d, ranks: %d, atomic: %d", amode == (MPI_MODE_CREATE | MPI_MODE_RDWR), size,
        atomic);
    CHECK(MPI_File_f2c(MPI_File_c2f(file)) == file);
#if MPI_VERSION >= 5
    CHECK(MPI_File_fromint(MPI_File_toint(file)) == file);
#endif
}

static void resize(void)
{
    MPI_Offset size;
    int count;
    MUST(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL));
    MUST(MPI_File_set_size(file, 20));
    show_bytes("cut");
    MUST(MPI_File_read_at(file, 8, in, COUNT, MPI_INT, &status));
    MUST(MPI_Get_count(&status, MPI_INT, &count));
    MUST(MPI_Barrier(MPI_COMM_WORLD));
    MUST(MPI_File_preallocate(file, 100));
    MUST(MPI_Barrier(MPI_COMM_WORLD));
    MUST(MPI_File_get_size(file, &size));
    say("%d ints before the end; then %lld bytes", count, (long long)size);
}

static int handled;

static void note_error(MPI_File *failed, int *code, ...)
{
    CHECK(*failed == file);
    handled = *code;
}

static void handle_errors(void)
{
    MPI_Errhandler handler;
    MUST(MPI_File_get_errhandler(file, &handler));
    say("errors return: %d", handler == MPI_ERRORS_RETURN);
    MUST(MPI_Errhandler_free(&handler));
    MUST(MPI_File_create_errhandler(note_error, &handler));
    MUST(MPI_File_set_errhandler(file, handler));
    MUST(MPI_Errhandler_free(&handler));
    MUST(MPI_File_call_errhandler(file, MPI_ERR_OTHER));
    say("called with %s", class_name(handled));
    MPI_File_write(file, out, -1, MPI_INT, &status);
    say("called with %s", class_name(handled));
}

static int int_extent(MPI_Datatype type, MPI_Aint *extent, void *state)
{
    (void)type, (void)state;
    *extent = sizeof(int);
    return MPI_SUCCESS;
}

static void convert(void)
{
    self_checked("other representations than native: Open MPI cannot register one");
    if (IS_PEER) {
        return;
    }
    MUST(MPI_Register_datarep("plain", MPI_CONVERSION_FN_NULL, MPI_CONVERSION_FN_NULL, int_extent,
                              NULL));
    MUST(LARGE(MPI_Register_datarep)("large", NULL, NULL, int_extent, NULL));
    MUST(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL));
    MUST(MPI_File_write_at_all(file, world_rank, &(int){0x01020304}, 1, MPI_INT, &status));
    MUST(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "plain", MPI_INFO_NULL));
    MUST(MPI_File_read_at_all(file, world_rank, in, 1, MPI_INT, &status));
    CHECK(memcmp(in, "\1\2\3\4", 4) == 0);
}

int main(int argc, char **argv)
{
    compat_init(&argc, &argv);
    const char *log = getenv("COMPAT_LOG");
    snprintf(path, sizeof path, "%s.%d.data", log ? log : "files", (int)getpid());
    MUST(MPI_Bcast(path, sizeof path, MPI_CHAR, 0, MPI_COMM_WORLD));
    for (int i = 0; i < COUNT; i++) {
        out[i] = 1000 * world_rank + i + 1;
    }

    open_file(MPI_MODE_CREATE | MPI_MODE_RDWR);
    show_properties();
    view_column();
    show_view();
    write_in_every_way();
    show_bytes("columns");
    read_in_every_way();

    MUST(MPI_File_set_view(file, 4, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    write_shared();
    show_bytes("in order");
    read_shared();

    resize();
    convert();
    handle_errors();
    MUST(MPI_File_close(&file));
    if (world_rank == 0) {
        MUST(MPI_File_delete(path, MPI_INFO_NULL));
        say("deleted: %d", access(path, F_OK) != 0);
    }
    MUST(MPI_Finalize());
    return 0;
}
