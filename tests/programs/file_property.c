/* file_property SEED ROUNDS: writes through random views, and compares the file with a serial
 * model, gaps included. It then reads through other views, up to and past the end.
 *
 * Every rank draws every rank's view, with a plain list of its offsets. What is written depends
 * only on the offset and the round, so ranks may overlap.
 */
#include "support/random.h"
#include "support/scenario.h"

#include <fcntl.h>
#include <stdbool.h>
#include <unistd.h>

#define PATH "property.data"
#define UNTOUCHED 0x5a

enum {
    FILE_MAX = 12 << 20,
    ELEMENTS_MAX = 400000,
};

typedef struct {
    const char *datarep;
    MPI_Datatype element;
    int size; /* In memory. */
    int size_in_file;
    bool big_endian;
} format;

/* Offsets and the extent count elements. */
typedef struct {
    MPI_Datatype type;
    long count;
    long *offsets;
    long room;
    long extent;
} shape;

typedef struct {
    shape tile;
    long displacement;
    long first; /* The elements that are accessed. */
    long count;
} view;

static random_source source;
static format now;
static unsigned char *model;
static long model_size;

static long below(long bound)
{
    return (long)random_below(&source, (uint64_t)bound);
}

static void *allocate(long count, size_t size)
{
    void *memory = calloc((size_t)count + 1, size);
    EXPECT(memory != NULL);
    return memory;
}

/* A representation that keeps the three low bytes of each unsigned, highest first. */

static int three_bytes(MPI_Datatype type, MPI_Aint *extent, void *state)
{
    (void)state;
    *extent = 3;
    return type == MPI_UNSIGNED ? MPI_SUCCESS : MPI_ERR_TYPE;
}

static unsigned *element_of(void *buffer, MPI_Datatype type, MPI_Offset position)
{
    MPI_Aint lb, extent;
    MPI_Type_get_extent(type, &lb, &extent);
    return (unsigned *)buffer + position * (extent / (MPI_Aint)sizeof(unsigned));
}

static int shorten(void *buffer, MPI_Datatype type, int count, void *file, MPI_Offset position,
                   void *state)
{
    (void)state;
    for (long i = 0; i < 3L * count; i++) {
        ((unsigned char *)file)[i] =
            (unsigned char)(*element_of(buffer, type, position + i / 3) >> 8 * (2 - i % 3));
    }
    return MPI_SUCCESS;
}

static int lengthen(void *buffer, MPI_Datatype type, int count, void *file, MPI_Offset position,
                    void *state)
{
    (void)state;
    const unsigned char *bytes = file;
    for (long i = 0; i < count; i++, bytes += 3) {
        *element_of(buffer, type, position + i) = bytes[0] * 65536U + bytes[1] * 256U + bytes[2];
    }
    return MPI_SUCCESS;
}

static void release(shape s)
{
    MPI_Type_free(&s.type);
    free(s.offsets);
}

static void append(shape *to, shape part, long at, long copies)
{
    long needed = to->count + copies * part.count;
    if (needed > to->room) {
        to->room = 2 * needed;
        to->offsets = realloc(to->offsets, (size_t)to->room * sizeof(long));
        EXPECT(to->offsets != NULL);
    }
    for (long i = 0; i < copies * part.count; i++) {
        to->offsets[to->count++] = at + i / part.count * part.extent + part.offsets[i % part.count];
    }
}

/* Every shape starts at 0, and has the extent that the model gives it. */
static shape resized(shape s, long extent)
{
    MPI_Datatype loose = s.type;
    MPI_Type_create_resized(loose, 0, extent * now.size_in_file, &s.type);
    MPI_Type_free(&loose);
    s.extent = extent;
    return s;
}

static shape vector_of(shape part, long most)
{
    int count = 1 + (int)below(most), length = 1 + (int)below(3), stride = length + (int)below(4);
    shape s = {0};
    MPI_Type_vector(count, length, stride, part.type, &s.type);
    for (long i = 0; i < count; i++) {
        append(&s, part, i * stride * part.extent, length);
    }
    return resized(s, ((long)(count - 1) * stride + length) * part.extent + below(3));
}

static shape indexed_of(shape part, long most)
{
    int count = 1 + (int)below(most), at = 0;
    int *lengths = allocate(count, sizeof(int)), *starts = allocate(count, sizeof(int));
    shape s = {0};
    for (int i = 0; i < count; i++) {
        starts[i] = at + (int)below(3);
        lengths[i] = (int)below(4) + (i == 0);
        append(&s, part, starts[i] * part.extent, lengths[i]);
        at = starts[i] + lengths[i];
    }
    MPI_Type_indexed(count, lengths, starts, part.type, &s.type);
    free(lengths);
    free(starts);
    return resized(s, at * part.extent);
}

static shape subarray_of(shape part, long most)
{
    int inner[2] = {1 + (int)below(most), 1 + (int)below(3)};
    int starts[2] = {(int)below(2), (int)below(3)};
    int outer[2] = {inner[0] + starts[0], inner[1] + starts[1] + (int)below(2)};
    shape s = {.extent = (long)outer[0] * outer[1] * part.extent};
    MPI_Type_create_subarray(2, outer, inner, starts, MPI_ORDER_C, part.type, &s.type);
    for (long row = starts[0]; row < outer[0]; row++) {
        append(&s, part, (row * outer[1] + starts[1]) * part.extent, inner[1]);
    }
    return s;
}

static shape pair_of(shape first, shape second)
{
    long gap = below(20) == 0 ? 3000 : below(3);
    long at[2] = {0, first.extent + gap};
    shape s = {0};
    MPI_Type_create_struct(2, (int[]){1, 1},
                           (MPI_Aint[]){at[0] * now.size_in_file, at[1] * now.size_in_file},
                           (MPI_Datatype[]){first.type, second.type}, &s.type);
    append(&s, first, at[0], 1);
    append(&s, second, at[1], 1);
    return resized(s, first.extent + gap + second.extent);
}

static shape random_shape(int depth, long most)
{
    shape s = {0};
    if (depth == 0) {
        s.extent = 1 + below(below(8) == 0 ? 40 : 3);
        MPI_Type_contiguous((int)s.extent, now.element, &s.type);
        append(&s, (shape){.count = 1, .offsets = &(long){0}, .extent = 1}, 0, s.extent);
        return s;
    }
    shape part = random_shape(depth - 1, 4);
    long kind = below(4);
    if (kind == 0) {
        shape other = random_shape((int)below(depth), 4);
        s = pair_of(part, other);
        release(other);
    } else {
        most = 1 + most / part.count;
        s = (kind == 1 ? vector_of : kind == 2 ? indexed_of : subarray_of)(part, most);
    }
    release(part);
    return s;
}

static long offset_of(const view *v, long i)
{
    long at = v->first + i;
    return v->displacement +
           (at / v->tile.count * v->tile.extent + v->tile.offsets[at % v->tile.count]) *
               now.size_in_file;
}

/* With a `row`, the ranks' rows fill the file; otherwise each has a shape of its own. */
static view random_view(int owner, long most, long row)
{
    view v = {0};
    if (row > 0) {
        MPI_Type_contiguous((int)row, now.element, &v.tile.type);
        append(&v.tile, (shape){.count = 1, .offsets = &(long){0}, .extent = 1}, 0, row);
        v.tile = resized(v.tile, row * ranks);
        v.displacement = owner * row * now.size_in_file;
    } else {
        v.tile = random_shape((int)below(4), below(3) == 0 ? most / 2 : 20);
        v.displacement = below(below(4) == 0 ? most : 100);
        v.first = below(50);
    }
    long span = v.tile.extent;
    if (below(12) == 0) { /* The tiles then overlap, so the bytes do not ascend. */
        v.tile = resized(v.tile, 1 + below(span));
    }
    MPI_Type_commit(&v.tile.type);
    long tiles =
        (FILE_MAX - v.displacement - span * now.size_in_file) / (v.tile.extent * now.size_in_file);
    long room = tiles * v.tile.count - v.first;
    v.count = below(8) == 0 || room <= 0 ? 0 : row > 0 ? most : below(most);
    v.count = v.count > 0 && v.count > room ? room : v.count;
    return v;
}

static unsigned char byte_at(long offset, int round)
{
    return (unsigned char)(((uint64_t)(offset + 1) * 0x9e3779b97f4a7c15U >> 40) + (unsigned)round);
}

/* The element whose form in the file is at `offset` of the model. */
static void load(unsigned char *element, long offset)
{
    memset(element, 0, (size_t)now.size);
    for (int i = 0; i < now.size_in_file; i++) {
        element[now.big_endian ? now.size_in_file - 1 - i : i] = model[offset + i];
    }
}

static void set_view(MPI_File file, const view *v)
{
    static const char *const switches[] = {"automatic", "enable", "enable", "disable"};
    char number[32];
    MPI_Info hints;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "romio_cb_write", switches[below(4)]);
    MPI_Info_set(hints, "romio_cb_read", switches[below(4)]);
    MPI_Info_set(hints, "romio_ds_read", switches[below(4)]);
    snprintf(number, sizeof number, "%ld", 1 + below(ranks));
    MPI_Info_set(hints, "cb_nodes", number);
    snprintf(number, sizeof number, "%ld", below(2) ? 16 << 20 : 100 + v->count + below(3000));
    MPI_Info_set(hints, "cb_buffer_size", number);
    MPI_File_set_view(file, v->displacement, now.element, v->tile.type, now.datarep, hints);
    MPI_Info_free(&hints);
}

#define EITHER(read, write, ...) (writing ? write(__VA_ARGS__) : read(__VA_ARGS__))

/* Gives the number of elements moved. They lie `spacing` apart in the buffer. */
static long transfer(MPI_File file, const view *v, bool writing, void *buffer, long spacing)
{
    MPI_Datatype type;
    MPI_Type_create_resized(now.element, 0, spacing * now.size, &type);
    MPI_Type_commit(&type);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status;
    int count = (int)v->count;
    MPI_File_seek(file, v->first, MPI_SEEK_SET);
    switch (below(6)) {
    case 0:
        EITHER(MPI_File_read_at, MPI_File_write_at, file, v->first, buffer, count, type, &status);
        break;
    case 1:
        EITHER(MPI_File_iread, MPI_File_iwrite, file, buffer, count, type, &request);
        MPI_Wait(&request, &status);
        break;
    case 2:
        EITHER(MPI_File_iread_all, MPI_File_iwrite_all, file, buffer, count, type, &request);
        MPI_Wait(&request, &status);
        break;
    case 3:
        EITHER(MPI_File_read_all_begin, MPI_File_write_all_begin, file, buffer, count, type);
        EITHER(MPI_File_read_all_end, MPI_File_write_all_end, file, buffer, &status);
        break;
    default:
        EITHER(MPI_File_read_at_all, MPI_File_write_at_all, file, v->first, buffer, count, type,
               &status);
    }
    MPI_Type_free(&type);
    MPI_Get_count(&status, MPI_BYTE, &count);
    return count / now.size;
}

/* Draws all ranks' views and gives this rank's. For a write it applies them all to the model. */
static view draw_views(bool writing, long most, int round)
{
    long row = below(4) == 0 ? 1 + below(below(4) == 0 ? 5000 : 20) : 0;
    view own = {0};
    for (int owner = 0; owner < ranks; owner++) {
        view v = random_view(owner, most, row);
        for (long i = 0; writing && i < v.count; i++) {
            long offset = offset_of(&v, i), end = offset + now.size_in_file;
            for (; offset < end; offset++) {
                model[offset] = byte_at(offset, round);
            }
            model_size = end > model_size ? end : model_size;
        }
        if (owner == rank) {
            own = v;
        } else {
            release(v.tile);
        }
    }
    return own;
}

static void check_write(MPI_File file, long most, int round)
{
    view v = draw_views(true, most, round);
    long spacing = 1 + below(2), step = spacing * now.size;
    unsigned char *buffer = allocate(v.count, (size_t)step);
    for (long i = 0; i < v.count; i++) {
        load(buffer + i * step, offset_of(&v, i));
    }
    set_view(file, &v);
    EXPECT(transfer(file, &v, true, buffer, spacing) == v.count);
    free(buffer);
    release(v.tile);

    MPI_Barrier(WORLD);
    if (rank == round % ranks) {
        unsigned char *found = allocate(model_size, 1);
        int fd = open(PATH, O_RDONLY);
        EXPECT(read(fd, found, (size_t)model_size + 1) == model_size);
        EXPECT(memcmp(found, model, (size_t)model_size) == 0);
        close(fd);
        free(found);
    }
}

static void check_read(MPI_File file, long most)
{
    view v = draw_views(false, most, 0);
    long spacing = 1 + below(2), step = spacing * now.size;
    unsigned char *buffer = allocate(v.count, (size_t)step);
    memset(buffer, UNTOUCHED, (size_t)(v.count * step));
    set_view(file, &v);
    long got = transfer(file, &v, false, buffer, spacing);

    long whole = 0;
    while (whole < v.count && offset_of(&v, whole) + now.size_in_file <= model_size) {
        whole++;
    }
    EXPECT(got == whole);
    for (long i = 0; i < v.count; i++) {
        unsigned char wanted[2 * sizeof(long)];
        memset(wanted, UNTOUCHED, sizeof wanted);
        if (i < whole) {
            load(wanted, offset_of(&v, i));
        }
        /* The end of the file may have cut this element. */
        EXPECT(i == whole || memcmp(buffer + i * step, wanted, (size_t)step) == 0);
    }
    free(buffer);
    release(v.tile);
}

static void run_round(int round)
{
    const format formats[] = {
        {"native", MPI_BYTE, 1, 1, false},
        {"native", MPI_UNSIGNED, 4, 4, false},
        {"internal", MPI_UNSIGNED_LONG, 8, 8, false},
        {"external32", MPI_UNSIGNED_LONG, 8, 4, true},
        {"three bytes", MPI_UNSIGNED, 4, 3, true},
    };
    now = formats[below(LENGTH(formats))];
    long most = round % 25 == 24 ? ELEMENTS_MAX : below(4) == 0 ? 5000 : 300;

    memset(model, 0, (size_t)model_size);
    model_size = below(4 * most);
    memset(model, 0xee, (size_t)model_size);
    MPI_File file;
    MPI_File_open(WORLD, below(8) == 0 ? "nfs:" PATH : PATH,
                  MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    MPI_File_write_all(file, model, rank == 0 ? (int)model_size : 0, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_set_atomicity(file, below(10) == 0);
    check_write(file, most, round);
    check_read(file, most);
    MPI_File_close(&file);
}

int main(int argc, char **argv)
{
    EXPECT(argc == 3);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_Register_datarep("three bytes", lengthen, shorten, three_bytes, NULL);
    source.state = strtoul(argv[1], NULL, 10);
    model = allocate(FILE_MAX, 1);
    int rounds = (int)strtol(argv[2], NULL, 10);
    for (int round = 0; round < rounds; round++) {
        run_round(round);
    }
    free(model);
    if (rank == 0) {
        printf("%d files agree\n", rounds);
    }
    MPI_Finalize();
    return 0;
}
