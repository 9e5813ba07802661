/* What a file costs, beyond the checkpoint of mpi_time.c. Plain MPI: it builds against any
 * implementation. It writes a file in the working folder, and each time is the best of several.
 *
 *   file_time block    one contiguous block a rank, beside pwrite and pread
 *   file_time pieces   interleaved pieces with no pattern, ten times as many on each line
 *   file_time open     opening, setting a view and closing
 */
#define _POSIX_C_SOURCE 200809L
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define PATH "file_time.data"

enum {
    BLOCK = 128 << 20,
    PIECES_MAX = 1000000,
};

static int rank, size, fd;
static MPI_File file;
static char *buffer;
static int bytes;
static MPI_Offset offset;

static void require(int condition)
{
    if (!condition) {
        perror(PATH);
        exit(1);
    }
}

static void open_file(void)
{
    MPI_File_open(MPI_COMM_WORLD, PATH, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
}

static void posix_write(void)
{
    require(pwrite(fd, buffer, (size_t)bytes, offset) == bytes);
}

static void posix_read(void)
{
    require(pread(fd, buffer, (size_t)bytes, offset) == bytes);
}

static void write_alone(void)
{
    MPI_File_write_at(file, offset, buffer, bytes, MPI_BYTE, MPI_STATUS_IGNORE);
}

static void read_alone(void)
{
    MPI_File_read_at(file, offset, buffer, bytes, MPI_BYTE, MPI_STATUS_IGNORE);
}

static void write_together(void)
{
    MPI_File_write_at_all(file, offset, buffer, bytes, MPI_BYTE, MPI_STATUS_IGNORE);
}

static void read_together(void)
{
    MPI_File_read_at_all(file, offset, buffer, bytes, MPI_BYTE, MPI_STATUS_IGNORE);
}

static void reopen(void)
{
    MPI_File_close(&file);
    open_file();
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
}

/* Keeps the least time that the slowest rank has taken, in milliseconds. */
static void improve(double *best, void (*work)(void))
{
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    work();
    double time = 1e3 * (MPI_Wtime() - start);
    MPI_Allreduce(MPI_IN_PLACE, &time, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    *best = *best == 0 || time < *best ? time : *best;
}

static void time_block(void)
{
    void (*ways[])(void) = {posix_write, write_alone, write_together,
                            posix_read,  read_alone,  read_together};
    double best[6] = {0};
    bytes = BLOCK;
    offset = (MPI_Offset)rank * BLOCK;
    fd = open(PATH, O_RDWR);
    for (int i = 0; i < 9 * 6; i++) {
        improve(&best[i % 6], ways[i % 6]);
    }
    close(fd);
    if (rank == 0) {
        printf("ms: pwrite %.1f, write_at %.1f, write_at_all %.1f\n", best[0], best[1], best[2]);
        printf("ms: pread %.1f, read_at %.1f, read_at_all %.1f\n", best[3], best[4], best[5]);
    }
}

/* The ranks take turns, with pieces of 8 to 40 bytes. */
static MPI_Datatype make_pieces(int count)
{
    static int lengths[PIECES_MAX];
    static MPI_Aint starts[PIECES_MAX];
    bytes = 0;
    for (int i = 0; i < count; i++) {
        lengths[i] = 8 + (int)((unsigned)i * 2654435761U >> 16) % 33;
        starts[i] = (MPI_Aint)bytes * size + (MPI_Aint)rank * lengths[i];
        bytes += lengths[i];
    }
    MPI_Datatype type;
    MPI_Type_create_hindexed(count, lengths, starts, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    return type;
}

static long peak_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

/* The largest comes first, so that the growth of the peak is its own. */
static void time_pieces(void)
{
    for (int count = PIECES_MAX; count >= PIECES_MAX / 100; count /= 10) {
        MPI_Datatype type = make_pieces(count);
        long growth = -peak_kib();
        double best[2] = {0};
        MPI_File_set_view(file, 0, MPI_BYTE, type, "native", MPI_INFO_NULL);
        for (int i = 0; i < 5; i++) {
            improve(&best[0], write_together);
            improve(&best[1], read_together);
        }
        growth += peak_kib();
        MPI_Allreduce(MPI_IN_PLACE, &growth, 1, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
        if (rank == 0) {
            printf("%d pieces: write %.2f ms, read %.2f ms; the peak grew by %ld KiB\n", count,
                   best[0], best[1], growth);
        }
        MPI_Type_free(&type);
    }
}

static void time_open(void)
{
    double best = 0;
    for (int i = 0; i < 200; i++) {
        improve(&best, reopen);
    }
    if (rank == 0) {
        printf("open, set_view and close: %.3f ms\n", best);
    }
}

int main(int argc, char **argv)
{
    const char *name = argc == 2 ? argv[1] : "";
    void (*run)(void) = strcmp(name, "block") == 0    ? time_block
                        : strcmp(name, "pieces") == 0 ? time_pieces
                        : strcmp(name, "open") == 0   ? time_open
                                                      : NULL;
    if (run == NULL) {
        fputs("usage: file_time block|pieces|open\n", stderr);
        return 2;
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    buffer = malloc(BLOCK);
    require(buffer != NULL);
    memset(buffer, rank + 1, BLOCK);
    open_file();
    run();
    MPI_File_close(&file);
    if (rank == 0) {
        MPI_File_delete(PATH, MPI_INFO_NULL);
    }
    free(buffer);
    return MPI_Finalize();
}
