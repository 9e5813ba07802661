/* Files: names, hints, errors, pointers and consistency. The cases need at least two ranks, and an
 * empty working folder, which they leave empty. */
#include "support/file_checks.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define NONE MPI_STATUS_IGNORE

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static int try_open(const char *name, int amode)
{
    MPI_File file;
    int code = MPI_File_open(WORLD, name, amode, MPI_INFO_NULL, &file);
    EXPECT(file == MPI_FILE_NULL);
    return code;
}

static void any_name_works(void)
{
    static const char *const names[][2] = {
        {"ufs:a", "a"},
        {"LUSTRE:b", "b"},
        {"nfs:ufs:c", "ufs:c"},
        {"12:30.h5", "12:30.h5"},
        {"a b %s\n$(é)", "a b %s\n$(é)"},
    };
    for (int i = 0; i < LENGTH(names); i++) {
        MPI_File file = open_file(names[i][0], MPI_MODE_CREATE | MPI_MODE_WRONLY);
        EXPECT(exists(names[i][1]));
        MUST(MPI_File_close(&file));
        EXPECT(rank > 0 || (MPI_File_delete(names[i][0], MPI_INFO_NULL) == MPI_SUCCESS &&
                            !exists(names[i][1])));
    }
    MPI_File file = open_file(rank == 0 ? "same" : "./same", NEW_FILE);
    char *folder = get_current_dir_name();
    EXPECT(chdir("/") == 0);
    MUST(MPI_File_close(&file));
    EXPECT(chdir(folder) == 0 && !exists("same"));
    free(folder);
}

static void a_failed_open_says_why(void)
{
    char name[400];
    snprintf(name, sizeof name, "%0200d/%0150d.h5", 0, 0);
    EXPECT(fails_with(try_open(name, NEW_FILE), MPI_ERR_NO_SUCH_FILE, "0.h5\": No such file"));
    EXPECT(fails_with(try_open(".", MPI_MODE_RDONLY), MPI_ERR_BAD_FILE, "Is a directory"));
    EXPECT(fails_with(try_open(rank == 1 ? NULL : "a", NEW_FILE), MPI_ERR_BAD_FILE, "null"));
    EXPECT(fails_with(try_open("a", MPI_MODE_CREATE), MPI_ERR_AMODE, "just one of"));
    EXPECT(fails_with(try_open("a", MPI_MODE_CREATE | MPI_MODE_RDONLY), MPI_ERR_AMODE, "CREATE"));
    EXPECT(fails_with(try_open("a", rank == 1 ? MPI_MODE_RDONLY : NEW_FILE), MPI_ERR_NOT_SAME,
                      "ranks 0 and 1 differ in amode"));
    EXPECT(fails_with(MPI_File_delete("a", MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE, "\"a\""));

    MPI_File a = open_file("a", NEW_FILE), b = open_file("b", NEW_FILE);
    EXPECT(fails_with(try_open("a", NEW_FILE | MPI_MODE_EXCL), MPI_ERR_FILE_EXISTS, "File exists"));
    EXPECT(fails_with(try_open(rank == 1 ? "b" : "a", MPI_MODE_RDONLY), MPI_ERR_NOT_SAME,
                      "\"b\" is not the file that rank 0 has opened"));
    EXPECT(fails_with(try_open(rank == 1 ? "c" : "a", NEW_FILE), MPI_ERR_NOT_SAME, "\"c\""));
    EXPECT(
        fails_with(try_open(rank == 1 ? "nfs:b" : "nfs:a", MPI_MODE_RDWR), MPI_ERR_NOT_SAME, "b"));
    MUST(MPI_File_close(&a));
    MUST(MPI_File_close(&b));
}

static void a_collective_fails_on_all_ranks(void)
{
    MPI_File file = open_file("a", NEW_FILE);
    int bad = rank == 1 ? -1 : 1;
    MPI_Request request;
    EXPECT(fails_with(MPI_File_write_all(file, &rank, bad, MPI_INT, NONE), MPI_ERR_COUNT, "count"));
    EXPECT(fails_with(MPI_File_read_at_all(file, bad, &bad, 1, MPI_INT, NONE), MPI_ERR_ARG,
                      rank == 1 ? "negative" : "on rank 1: the offset is -1"));
    EXPECT(fails_with(MPI_File_write_ordered(file, &rank, rank == 1 ? -1 : 1, MPI_INT, NONE),
                      MPI_ERR_COUNT, "count"));
    int code = MPI_File_iwrite_all(file, &rank, rank == 1 ? -1 : 1, MPI_INT, &request);
    EXPECT(fails_with(rank == 1 ? code : MPI_Wait(&request, NONE), MPI_ERR_COUNT, "count"));

    EXPECT(fails_with(MPI_File_set_size(file, rank), MPI_ERR_NOT_SAME, "differ in size"));
    EXPECT(fails_with(MPI_File_set_atomicity(file, rank), MPI_ERR_NOT_SAME, "differ in flag"));
    EXPECT(fails_with(MPI_File_seek_shared(file, rank, MPI_SEEK_SET), MPI_ERR_NOT_SAME, "offset"));
    EXPECT(fails_with(MPI_File_set_view(file, 0, MPI_INT, MPI_INT,
                                        rank == 1 ? "external32" : "native", MPI_INFO_NULL),
                      MPI_ERR_NOT_SAME, "differ in datarep"));
    EXPECT(fails_with(
        MPI_File_set_view(file, 0, MPI_INT, MPI_INT, rank == 1 ? "xdr" : "native", MPI_INFO_NULL),
        MPI_ERR_UNSUPPORTED_DATAREP, "\"xdr\""));
    EXPECT(fails_with(rank == 1 ? MPI_File_sync(file)
                                : MPI_File_read_all(file, &bad, 1, MPI_INT, NONE),
                      MPI_ERR_NOT_SAME, "rank 0 reads the file \"a\", but rank 1 syncs it"));
    EXPECT(fails_with(rank == 1 ? MPI_File_close(&file) : MPI_File_sync(file), MPI_ERR_NOT_SAME,
                      "rank 1 closes it"));
    MUST(MPI_File_close(&file));

    file = open_file("/dev/full", MPI_MODE_WRONLY);
    EXPECT(fails_with(MPI_File_write_all(file, &rank, rank == 1, MPI_INT, NONE), MPI_ERR_NO_SPACE,
                      "cannot write \"/dev/full\" at byte 0: No space left on device"));
    MUST(MPI_File_close(&file));
}

static int view_of_pair(MPI_File file, int first, int second)
{
    MPI_Datatype pair;
    MPI_Type_create_indexed_block(2, 2, (int[]){first, second}, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    int code = MPI_File_set_view(file, 0, MPI_INT, pair, "native", MPI_INFO_NULL);
    MPI_Type_free(&pair);
    return code;
}

static void a_view_for_reading_may_overlap(void)
{
    int values[4];
    MPI_File file = open_file("a", NEW_FILE), reader = open_file("a", MPI_MODE_RDONLY);
    MUST(MPI_File_write_all(file, (int[]){5, 6, 7}, 3, MPI_INT, NONE));
    MUST(view_of_pair(reader, 0, rank == 0 ? 1 : 0));
    MUST(MPI_File_read_all(reader, values, 4, MPI_INT, NONE));
    EXPECT(memcmp(values, rank == 0 ? (int[]){5, 6, 6, 7} : (int[]){5, 6, 5, 6}, sizeof values) ==
           0);
    MUST(MPI_File_close(&reader));
    MUST(MPI_File_close(&file));
}

static void misuse_is_refused(void)
{
    int value = 0;
    MPI_File file = open_file("a", NEW_FILE), reader = open_file("a", MPI_MODE_RDONLY);
    MPI_File writer = open_file("a", MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL);
    EXPECT(
        fails_with(MPI_File_write(reader, &value, 1, MPI_INT, NONE), MPI_ERR_READ_ONLY, "\"a\""));
    EXPECT(fails_with(MPI_File_set_size(reader, 0), MPI_ERR_READ_ONLY, "RDONLY"));
    EXPECT(fails_with(MPI_File_read_shared(writer, &value, 1, MPI_INT, NONE), MPI_ERR_ACCESS, ""));
    EXPECT(fails_with(MPI_File_write(writer, &value, 1, MPI_INT, NONE),
                      MPI_ERR_UNSUPPORTED_OPERATION, "SEQUENTIAL"));
    MUST(MPI_File_close(&reader));
    MUST(MPI_File_close(&writer));
    EXPECT(fails_with(MPI_File_sync(writer), MPI_ERR_FILE, "MPI_FILE_NULL"));

    EXPECT(fails_with(MPI_File_seek(file, -1, MPI_SEEK_CUR), MPI_ERR_ARG, "before the start"));
    EXPECT(fails_with(MPI_File_write_at(file, INT64_MAX, &value, 1, MPI_INT, NONE), MPI_ERR_ARG,
                      "beyond any file"));
    EXPECT(fails_with(MPI_File_set_view(file, 0, MPI_DOUBLE, MPI_INT, "native", MPI_INFO_NULL),
                      MPI_ERR_TYPE, "not made of etypes"));
    EXPECT(fails_with(view_of_pair(file, -1, 2), MPI_ERR_IO, "negative"));
    EXPECT(fails_with(view_of_pair(file, 4, 0), MPI_ERR_IO, "decrease"));
    EXPECT(fails_with(view_of_pair(file, 0, 1), MPI_ERR_IO, "overlap"));
    EXPECT(fails_with(MPI_File_read_all_end(file, &value, NONE), MPI_ERR_IO, "no split"));
    MUST(MPI_File_write_all_begin(file, &value, 1, MPI_INT));
    EXPECT(fails_with(MPI_File_write_all_begin(file, &value, 1, MPI_INT), MPI_ERR_IO, "ended"));
    MUST(MPI_File_write_all_end(file, &value, NONE));

    long wide = 1L << 40;
    MUST(MPI_File_set_view(file, 0, MPI_LONG, MPI_LONG, "external32", MPI_INFO_NULL));
    EXPECT(fails_with(MPI_File_write_all(file, &wide, rank == 1, MPI_LONG, NONE),
                      MPI_ERR_CONVERSION, ""));
    MUST(MPI_File_close(&file));
}

static void forgive(MPI_File *file, int *code, ...)
{
    EXPECT(*file == MPI_FILE_NULL && *code == MPI_ERR_NO_SUCH_FILE);
    *code = MPI_SUCCESS;
}

static void a_handler_may_change_the_code(void)
{
    MPI_Errhandler handler;
    MPI_File_create_errhandler(forgive, &handler);
    MPI_File_set_errhandler(MPI_FILE_NULL, handler);
    MUST(MPI_File_delete("missing", MPI_INFO_NULL));
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
    MPI_Errhandler_free(&handler);
}

static bool reports(MPI_File file, const char *key, const char *wanted)
{
    MPI_Info info;
    char value[64];
    int length = sizeof value, found;
    MUST(MPI_File_get_info(file, &info));
    MPI_Info_get_string(info, key, &length, value, &found);
    MPI_Info_free(&info);
    return found ? wanted != NULL && strcmp(value, wanted) == 0 : wanted == NULL;
}

static void hints_are_reported_as_they_are_used(void)
{
    char all[16];
    snprintf(all, sizeof all, "%d", ranks);
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_nodes", "9999");
    MPI_Info_set(info, "cb_buffer_size", "1073741824");
    MPI_Info_set(info, "striping_unit", rank == 0 ? "65536" : "4096");
    MPI_Info_set(info, "romio_cb_write", "enable");
    MPI_Info_set(info, "romio_cb_read", "perhaps");
    MPI_Info_set(info, "file_perm", "0600");
    MPI_Info_set(info, "striping_factor", "8");
    MPI_File file;
    MUST(MPI_File_open(WORLD, "a", NEW_FILE, info, &file));
    MPI_Info_free(&info);
    struct stat status;
    EXPECT(stat("a", &status) == 0 && (status.st_mode & 0777) == 0600);
    EXPECT(reports(file, "cb_nodes", all) && reports(file, "cb_buffer_size", "8388608"));
    EXPECT(reports(file, "striping_unit", "65536") && reports(file, "striping_factor", NULL));
    EXPECT(reports(file, "romio_cb_write", "enable") &&
           reports(file, "romio_cb_read", "automatic"));
    set_hint(file, "cb_nodes", "1");
    set_hint(file, "cb_nodes", "-2");
    EXPECT(reports(file, "cb_nodes", "1") && reports(file, "filename", "a"));
    MUST(MPI_File_close(&file));
}

static void offsets_go_beyond_4_gib(void)
{
    enum {
        COUNT = 60
    };
    int *values = numbers(COUNT, 3), back[COUNT + 1];
    MPI_File file = open_file("a", NEW_FILE);
    MPI_Offset start = (1LL << 32) - 100, end, size;
    MPI_Status status;
    set_hint(file, "romio_cb_read", "enable");
    MUST(interleave(file, start, 3));
    MUST(MPI_File_write_all(file, values, COUNT, MPI_INT, NONE));
    MUST(MPI_File_read_at_all(file, 0, back, COUNT + 1, MPI_INT, &status));
    EXPECT(count_of(&status, MPI_INT) == COUNT && memcmp(back, values, COUNT * sizeof(int)) == 0);
    MUST(MPI_File_get_size(file, &size));
    MUST(MPI_File_seek(file, 0, MPI_SEEK_END));
    MUST(MPI_File_get_position(file, &end));
    EXPECT(size == start + 4LL * COUNT * ranks && end == COUNT);

    /* Rounds skip what lies between these pieces, or there would be millions. */
    MPI_Datatype far;
    MPI_Type_create_hvector(4, 1, 1LL << 36, MPI_INT, &far);
    MPI_Type_commit(&far);
    set_hint(file, "cb_buffer_size", "4096");
    MUST(MPI_File_set_view(file, 4LL * rank, MPI_INT, far, "native", MPI_INFO_NULL));
    MUST(MPI_File_write_all(file, values, 4, MPI_INT, NONE));
    MUST(MPI_File_set_view(file, 3LL << 36, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    MUST(MPI_File_read_at(file, rank, back, 1, MPI_INT, NONE));
    EXPECT(back[0] == values[3]);
    MPI_Type_free(&far);
    MUST(MPI_File_close(&file));
    free(values);
}

static void shared_writes_lose_no_record(void)
{
    enum {
        RECORDS = 50
    };
    MPI_File file = open_file("a", NEW_FILE);
    for (int i = 0; i < RECORDS; i++) {
        MUST(MPI_File_write_shared(file, (int[]){rank, i}, 2, MPI_INT, NONE));
    }
    MUST(MPI_File_write_ordered(file, (int[]){rank, RECORDS}, 2, MPI_INT, NONE));
    int *next = calloc((size_t)ranks, sizeof *next), record[2];
    for (int i = 0; i < (RECORDS + 1) * ranks; i++) {
        MUST(MPI_File_read(file, record, 2, MPI_INT, NONE));
        EXPECT(record[0] >= 0 && record[0] < ranks && record[1] == next[record[0]]++);
        EXPECT(i < RECORDS * ranks || record[0] == i % ranks);
    }
    free(next);

    MPI_File appender = open_file("a", MPI_MODE_WRONLY | MPI_MODE_APPEND);
    MPI_Offset own, shared;
    MUST(MPI_File_get_position(appender, &own));
    MUST(MPI_File_get_position_shared(appender, &shared));
    EXPECT(own == 8LL * (RECORDS + 1) * ranks && shared == own);
    MUST(MPI_File_close(&appender));
    MUST(MPI_File_close(&file));
}

static void atomic_accesses_are_never_seen_in_part(void)
{
    enum {
        COUNT = 100
    };
    MPI_File file = open_file("a", NEW_FILE);
    MPI_Datatype gaps;
    MPI_Type_vector(COUNT, 1, 2, MPI_INT, &gaps);
    MPI_Type_commit(&gaps);
    MUST(MPI_File_set_view(file, 0, MPI_INT, gaps, "native", MPI_INFO_NULL));
    MUST(MPI_File_set_atomicity(file, true));
    for (int round = 0; round < 40; round++) {
        int values[COUNT];
        for (int i = 0; i < COUNT; i++) {
            values[i] = round * ranks + rank;
        }
        MUST((round % 2 ? MPI_File_write_at : MPI_File_write_at_all)(file, 0, values, COUNT,
                                                                     MPI_INT, NONE));
        MUST(MPI_File_read_at(file, 0, values, COUNT, MPI_INT, NONE));
        EXPECT(memcmp(values, values + 1, sizeof values - sizeof(int)) == 0);
    }
    MPI_Type_free(&gaps);
    MUST(MPI_File_close(&file));
}

static void nonblocking_collectives_queue_up(void)
{
    enum {
        CALLS = 5,
        COUNT = 40000
    };
    int *values = numbers(CALLS * COUNT, 4);
    MPI_File files[2] = {open_file("a", NEW_FILE), open_file("b", NEW_FILE)};
    MPI_Request requests[2][CALLS];
    MUST(interleave(files[0], 0, 4));
    MUST(interleave(files[1], 0, 4));
    for (long i = 0; i < 2L * CALLS; i++) {
        long which = (i + rank) % 2; /* Ranks need agree only on each file's order. */
        MUST(MPI_File_iwrite_all(files[which], values + i / 2 * COUNT, COUNT, MPI_INT,
                                 &requests[which][i / 2]));
    }
    MUST(MPI_File_write_all(files[0], NULL, 0, MPI_INT, NONE));
    MUST(MPI_Waitall(CALLS, requests[1], MPI_STATUSES_IGNORE));
    MUST(MPI_Waitall(CALLS, requests[0], MPI_STATUSES_IGNORE));
    EXPECT(rank > 1 || holds_numbers(rank == 0 ? "a" : "b", CALLS * COUNT * ranks));
    MUST(MPI_File_close(&files[0]));
    MUST(MPI_File_close(&files[1]));
    free(values);
}

static pthread_t main_thread;

static int int_extent(MPI_Datatype type, MPI_Aint *extent, void *state)
{
    (void)type, (void)state;
    *extent = sizeof(int);
    return MPI_SUCCESS;
}

static int copy_ints(void *buffer, MPI_Datatype type, int count, void *file, MPI_Offset position,
                     void *state)
{
    (void)state;
    EXPECT(pthread_equal(pthread_self(), main_thread));
    memcpy(file, (int *)buffer + position, (size_t)count * sizeof(int));
    return type == MPI_INT ? MPI_SUCCESS : MPI_ERR_TYPE;
}

static void a_write_goes_on_outside_mpi_unless_it_calls_back(void)
{
    enum {
        COUNT = 600000
    };
    int *values = numbers(COUNT, 4);
    MPI_File file = open_file("a", NEW_FILE);
    MPI_Request request;
    MUST(interleave(file, 0, 4));
    MUST(MPI_File_iwrite_all(file, values, COUNT, MPI_INT, &request));
    for (struct stat status; stat("a", &status) == 0 && status.st_size < 4L * COUNT * ranks;) {
        nap(1);
    }
    MUST(MPI_Wait(&request, NONE));

    main_thread = pthread_self();
    MUST(MPI_Register_datarep("copy", MPI_CONVERSION_FN_NULL, copy_ints, int_extent, NULL));
    EXPECT(fails_with(MPI_Register_datarep("copy", NULL, NULL, int_extent, NULL),
                      MPI_ERR_DUP_DATAREP, "\"copy\""));
    MUST(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "copy", MPI_INFO_NULL));
    MUST(MPI_File_iwrite_at(file, (MPI_Offset)rank * COUNT, values, COUNT, MPI_INT, &request));
    nap(30);
    MUST(MPI_Wait(&request, NONE));
    int last;
    MUST(MPI_File_read_at(file, (rank + 1LL) * COUNT - 1, &last, 1, MPI_INT, NONE));
    EXPECT(last == values[COUNT - 1]);
    EXPECT(fails_with(MPI_File_write(file, values, 1, MPI_FLOAT, NONE), MPI_ERR_CONVERSION,
                      "the write function of \"copy\" returned"));
    MUST(MPI_File_close(&file));
    free(values);
}

static void all_cases(void)
{
    any_name_works();
    a_failed_open_says_why();
    a_collective_fails_on_all_ranks();
    a_view_for_reading_may_overlap();
    misuse_is_refused();
    a_handler_may_change_the_code();
    hints_are_reported_as_they_are_used();
    offsets_go_beyond_4_gib();
    shared_writes_lose_no_record();
    atomic_accesses_are_never_seen_in_part();
    nonblocking_collectives_queue_up();
    a_write_goes_on_outside_mpi_unless_it_calls_back();
    open_file("/dev/null", MPI_MODE_WRONLY); /* Many programs never close their files. */
}

static long peak_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static void write_many_at_once(MPI_File file, const int *values)
{
    MPI_Request requests[40];
    MUST(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL));
    for (int i = 0; rank == 0 && i < LENGTH(requests); i++) {
        MUST(MPI_File_iwrite_at(file, 0, values, 300000, MPI_INT, &requests[i]));
    }
    MUST(MPI_Waitall(rank == 0 ? LENGTH(requests) : 0, requests, MPI_STATUSES_IGNORE));
}

/* The worst case: the largest block, a conversion, and pieces with no pattern. Prints the growth of
 * the peak in KiB. */
static void memory(void)
{
    enum {
        COUNT = 3 << 20,
        PIECES = 999
    };
    int *values = numbers(COUNT, 1), lengths[PIECES], starts[PIECES], end = 0;
    for (int i = 0; i < PIECES; i++) {
        lengths[i] = 3 + i % 2;
        starts[i] = end + rank * lengths[i];
        end += ranks * lengths[i];
    }
    MPI_Datatype pieces, tile;
    MPI_Type_indexed(PIECES, lengths, starts, MPI_INT, &pieces);
    MPI_Type_create_resized(pieces, 0, 4L * end, &tile);
    MPI_Type_commit(&tile);
    long before = peak_kib();
    MPI_File file = open_file("a", NEW_FILE);
    set_hint(file, "striping_unit", "8388608");
    set_hint(file, "romio_cb_read", "enable");
    MUST(MPI_File_set_view(file, 0, MPI_INT, tile, "external32", MPI_INFO_NULL));
    MUST(MPI_File_write_at_all(file, 0, values, COUNT, MPI_INT, NONE));
    memset(values, 0, COUNT * sizeof(int));
    MUST(MPI_File_read_at_all(file, 0, values, COUNT, MPI_INT, NONE));
    write_many_at_once(file, values);
    MUST(MPI_File_close(&file));
    printf("%ld\n", peak_kib() - before);
    for (int i = 0; i < COUNT; i++) {
        EXPECT(values[i] == i * ranks + rank);
    }
    MPI_Type_free(&pieces);
    MPI_Type_free(&tile);
    free(values);
}

enum {
    THREADS = 3,
    THREAD_COUNT = 100000
};
static MPI_File common_file, own_files[THREADS];

static void *use_files(void *argument)
{
    MPI_File *own = argument;
    int *values = numbers(THREAD_COUNT, 4), *back = calloc(THREAD_COUNT, sizeof(int));
    MPI_Offset at = ((own - own_files) * ranks + rank) * (MPI_Offset)sizeof(int) * THREAD_COUNT;
    MUST(interleave(*own, 0, 4));
    for (int round = 0; round < 3; round++) {
        MPI_Request request;
        MUST(MPI_File_iwrite_at(common_file, at, values, THREAD_COUNT, MPI_INT, &request));
        MUST(MPI_File_write_at_all(*own, 0, values, THREAD_COUNT, MPI_INT, NONE));
        MUST(MPI_File_read_at_all(*own, 0, back, THREAD_COUNT, MPI_INT, NONE));
        EXPECT(memcmp(back, values, THREAD_COUNT * sizeof(int)) == 0);
        MUST(MPI_Wait(&request, NONE));
        memset(back, 0, THREAD_COUNT * sizeof(int));
        MUST(MPI_File_read_at(common_file, at, back, THREAD_COUNT, MPI_INT, NONE));
        EXPECT(memcmp(back, values, THREAD_COUNT * sizeof(int)) == 0);
    }
    MUST(MPI_File_close(own));
    free(values);
    free(back);
    return NULL;
}

enum {
    SEVERAL_CHUNKS = 600000 /* Ints. */
};

static int copy_ints_slowly(void *buffer, MPI_Datatype type, int count, void *file,
                            MPI_Offset position, void *state)
{
    (void)type, (void)state;
    nap(position == 0 ? 5 : ((int *)buffer)[0] == 1 ? 30 : 0);
    memcpy(file, (int *)buffer + position, (size_t)count * sizeof(int));
    return MPI_SUCCESS;
}

static void *write_slowly(void *values)
{
    MUST(MPI_File_write_at(common_file, 0, values, SEVERAL_CHUNKS, MPI_INT, NONE));
    return NULL;
}

/* A conversion function runs without the library's lock, but with the file's. Meanwhile another
 * thread writes through the same handle, and the helper thread through another. */
static void conversions_keep_accesses_atomic(void)
{
    static int values[3][SEVERAL_CHUNKS];
    pthread_t thread;
    MPI_Request request;
    for (int i = 0; i < 3 * SEVERAL_CHUNKS; i++) {
        values[i / SEVERAL_CHUNKS][i % SEVERAL_CHUNKS] = i / SEVERAL_CHUNKS;
    }
    MUST(MPI_Register_datarep("slow", MPI_CONVERSION_FN_NULL, copy_ints_slowly, int_extent, NULL));
    common_file = open_file("common", NEW_FILE);
    MPI_File other = open_file("common", MPI_MODE_RDWR);
    MUST(MPI_File_set_atomicity(common_file, 1));
    MUST(MPI_File_set_atomicity(other, 1));
    MUST(MPI_File_set_view(other, 0, MPI_INT, MPI_INT, "NATIVE", MPI_INFO_NULL));
    MUST(MPI_File_set_view(common_file, 0, MPI_INT, MPI_INT, "slow", MPI_INFO_NULL));
    if (rank == 0) {
        MUST(MPI_File_iwrite_at(other, 0, values[0], SEVERAL_CHUNKS, MPI_INT, &request));
        EXPECT(pthread_create(&thread, NULL, write_slowly, values[2]) == 0);
        write_slowly(values[1]);
        pthread_join(thread, NULL);
        MUST(MPI_Wait(&request, NONE));
        MUST(MPI_File_read_at(other, 0, values[0], SEVERAL_CHUNKS, MPI_INT, NONE));
        EXPECT(memcmp(values[0], values[0] + 1, sizeof values[0] - sizeof(int)) == 0);
    }
    MUST(MPI_File_close(&other));
    MUST(MPI_File_close(&common_file));
}

static void threads(void)
{
    pthread_t all[THREADS];
    conversions_keep_accesses_atomic();
    common_file = open_file("common", NEW_FILE);
    for (int i = 0; i < THREADS; i++) {
        own_files[i] = open_file((char[]){(char)('a' + i), '\0'}, NEW_FILE);
        EXPECT(pthread_create(&all[i], NULL, use_files, &own_files[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(all[i], NULL);
    }
    MUST(MPI_File_close(&common_file));
}

/* The last rank never comes to the write. */
static void stall(void)
{
    MPI_File file = open_file("out.h5", NEW_FILE);
    if (rank == ranks - 1) {
        nap(60000);
    }
    MPI_File_write_all(file, &rank, 1, MPI_INT, NONE);
}

int main(int argc, char **argv)
{
    static const scenario all[] = {SCENARIO(all_cases), SCENARIO(memory), SCENARIO(threads),
                                   SCENARIO(stall)};
    const char *name = argc > 1 ? argv[1] : "";
    scenario_run(name, strcmp(name, "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, all,
                 LENGTH(all));
    return 0;
}
