/* files PATH: device buffers are written to a file and read back, in each way that data moves. */
#include "gpu/device.h"

enum {
    COUNT = 300000,
    ROW = 4
};

static void set_view(MPI_File file, const char *datarep, const char *aggregate)
{
    MPI_Datatype rows;
    MPI_Info hints;
    MPI_Type_vector(COUNT / ROW, ROW, ROW * ranks, MPI_UNSIGNED, &rows);
    MPI_Type_commit(&rows);
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "romio_cb_read", aggregate);
    MPI_File_set_view(file, 4L * ROW * rank, MPI_UNSIGNED, rows, datarep, hints);
    MPI_Info_free(&hints);
    MPI_Type_free(&rows);
}

/* Writes every other number of a vector, and reads them into the gaps of another. */
static void round_trip(MPI_File file, unsigned salt)
{
    MPI_Datatype spaced;
    MPI_Type_create_resized(MPI_UNSIGNED, 0, 2 * sizeof(unsigned), &spaced);
    MPI_Type_commit(&spaced);
    unsigned *from = vector_new(2 * COUNT, salt), *to = vector_new(2 * COUNT, 0);
    unsigned *host = malloc(sizeof *host * 2 * COUNT);
    REQUIRE(host != NULL);
    MPI_Request request;
    MPI_File_iwrite_at_all(file, 0, from, COUNT, spaced, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_read_at_all(file, 0, to + 1, COUNT, spaced, MPI_STATUS_IGNORE);
    device_get(host, to, sizeof *host * 2 * COUNT);
    for (unsigned i = 0; i < 2 * COUNT; i++) {
        REQUIRE(host[i] == (unsigned)(rank + 1) * (i % 2 ? i - 1 + salt : i));
    }

    MPI_File_write_at(file, 0, from, 100, MPI_UNSIGNED, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, 0, host, 100, MPI_UNSIGNED, MPI_STATUS_IGNORE);
    for (unsigned i = 0; i < 100; i++) {
        REQUIRE(host[i] == (unsigned)(rank + 1) * (i + salt));
    }
    free(host);
    device_release(from);
    device_release(to);
    MPI_Type_free(&spaced);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    device_start();
    REQUIRE(argc == 2);
    MPI_File file;
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(MPI_COMM_WORLD, argv[1], MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    set_view(file, "native", "enable");
    round_trip(file, 1);
    set_view(file, "native", "disable");
    round_trip(file, 2);
    set_view(file, "external32", "enable");
    round_trip(file, 3);
    MPI_File_close(&file);
    MPI_Finalize();
    return 0;
}
