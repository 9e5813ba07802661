/* One message of device data round a ring of ranks, in any layout and send mode, with a check of
 * its bytes and of how many passed through the host. */
#pragma once

#include "gpu/device.h"
#include "support/scenario.h"

#define KIB 1024
#define MIB (1 << 20)

enum {
    GAP = 0x5a,
    SHORT = 1000,
    LONG = 300 * KIB + 1,
};

static bool direct;
static int left, right;

/* Counting */

static size_t host_bytes_before;

static inline void begin_counting(void)
{
    host_bytes_before = simulator() != NULL ? simulator()->counts().host_bytes : 0;
}

#define REQUIRE_HOST_BYTES(bytes)             \
    REQUIRE(!direct || simulator() == NULL || \
            simulator()->counts().host_bytes - host_bytes_before == (size_t)(bytes))

/* Bytes that differ with their sender, their place and a salt. */

static inline char *host_new(size_t size, int sender, int salt)
{
    char *host = malloc(size);
    EXPECT(host != NULL);
    for (size_t i = 0; i < size; i++) {
        host[i] = (char)(sender < 0 ? GAP : i + i / 251 + 31 * (size_t)sender + 7 * (size_t)salt);
    }
    return host;
}

static inline char *bytes_new(size_t size, int sender, int salt)
{
    char *host = host_new(size, sender, salt);
    char *bytes = device_allocate(size);
    device_put(bytes, host, size);
    free(host);
    return bytes;
}

static inline char *gaps_new(size_t size)
{
    return bytes_new(size, -1, 0);
}

static inline void require_same(const char *bytes, const char *expected, size_t size)
{
    char *got = malloc(size);
    REQUIRE(got != NULL);
    device_get(got, bytes, size);
    REQUIRE(memcmp(got, expected, size) == 0);
    free(got);
}

static inline void require_from(const char *bytes, size_t size, int sender, int salt)
{
    char *expected = host_new(size, sender, salt);
    require_same(bytes, expected, size);
    free(expected);
}

/* Layouts */

typedef struct {
    MPI_Datatype type;
    int count;
    int bytes;
    size_t origin; /* Where in its allocation the buffer's address lies. */
    size_t span;
} layout;

static inline layout layout_of(MPI_Datatype type, int count, size_t shift)
{
    MPI_Aint lb, extent, true_lb, true_extent;
    int size;
    if (type != MPI_BYTE) {
        MPI_Type_commit(&type);
    }
    MPI_Type_get_extent(type, &lb, &extent);
    MPI_Type_get_true_extent(type, &true_lb, &true_extent);
    MPI_Type_size(type, &size);
    size_t origin = shift + (size_t)(true_lb < 0 ? -true_lb : 0);
    size_t end = origin + (size_t)(true_lb + true_extent + (count - 1) * extent);
    return (layout){type, count, size * count, origin, end + 5};
}

static inline layout rows(int count, int width, int stride)
{
    MPI_Datatype type;
    MPI_Type_vector(count, width, stride, MPI_BYTE, &type);
    return layout_of(type, 1, 0);
}

static inline layout block_of_grid(int side)
{
    MPI_Datatype type;
    MPI_Type_create_subarray(3, (int[]){side + 2, side + 1, 6}, (int[]){side, side / 2, 2},
                             (int[]){1, 2, 3}, MPI_ORDER_C, MPI_DOUBLE, &type);
    return layout_of(type, 1, 0);
}

static inline layout records(int count)
{
    MPI_Datatype type;
    MPI_Type_create_struct(3, (int[]){1, 3, 2}, (MPI_Aint[]){0, 9, 16},
                           (MPI_Datatype[]){MPI_INT, MPI_CHAR, MPI_DOUBLE}, &type);
    return layout_of(type, count, 0);
}

/* More blocks than one launch takes, out of order. */
static inline layout irregular(int count)
{
    int lengths[331];
    int places[331];
    MPI_Datatype type;
    for (int i = 0; i < 331; i++) {
        lengths[i] = 1 + i * i % 37;
        places[i] = i * 100 % 331 * 40;
    }
    MPI_Type_indexed(331, lengths, places, MPI_BYTE, &type);
    return layout_of(type, count, 0);
}

static inline void require_left_sent(const char *buffer, layout in, layout out, int salt)
{
    char *sent = host_new(out.span, left, salt);
    char *expected = host_new(in.span, -1, 0);
    MPI_Sendrecv(sent + out.origin, out.count, out.type, 0, 0, expected + in.origin, in.count,
                 in.type, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    require_same(buffer, expected, in.span);
    free(sent);
    free(expected);
}

typedef enum {
    STANDARD,
    SYNCHRONOUS,
    READY,
    BUFFERED,
    BUFFERED_REQUEST,
    PERSISTENT,
    MATCHED_PROBE,
    WAYS
} way;

static inline void pass_round(layout out, layout in, way how)
{
    static int salt;
    char *source = bytes_new(out.span, rank, ++salt);
    char *target = gaps_new(in.span);
    const char *from = source + out.origin;
    char *to = target + in.origin;
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Message message;
    begin_counting();
    if (how != MATCHED_PROBE) {
        MPI_Irecv(to, in.count, in.type, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[0]);
    }
    if (how == STANDARD) {
        MPI_Send(from, out.count, out.type, right, 0, WORLD);
    } else if (how == SYNCHRONOUS) {
        MPI_Ssend(from, out.count, out.type, right, 0, WORLD);
    } else if (how == READY) {
        MPI_Barrier(WORLD);
        MPI_Rsend(from, out.count, out.type, right, 0, WORLD);
    } else if (how == BUFFERED) {
        MPI_Bsend(from, out.count, out.type, right, 0, WORLD);
    } else if (how == BUFFERED_REQUEST) {
        MPI_Ibsend(from, out.count, out.type, right, 0, WORLD, &requests[1]);
    } else if (how == PERSISTENT) {
        MPI_Send_init(from, out.count, out.type, right, 0, WORLD, &requests[1]);
        MPI_Start(&requests[1]);
    } else {
        MPI_Isend(from, out.count, out.type, right, 0, WORLD, &requests[1]);
        MPI_Mprobe(left, 0, WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Imrecv(to, in.count, in.type, &message, &requests[0]);
    }
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    CU(cuMemsetD8((uintptr_t)source, 0, out.span)); /* A send that has ended needs it no more. */
    CU(cuCtxSynchronize());
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    REQUIRE_HOST_BYTES(0);
    require_left_sent(target, in, out, salt);
    if (how == PERSISTENT) {
        MPI_Request_free(&requests[1]);
    }
    device_release(source);
    device_release(target);
}

static inline void pass_bytes_round(int size, way how)
{
    pass_round(layout_of(MPI_BYTE, size, 3), layout_of(MPI_BYTE, size, 0), how);
}
