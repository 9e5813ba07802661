/* Messages from and to device memory, round a ring of ranks, in every way of sending one. */
#include "gpu/device.h"

#define WORLD MPI_COMM_WORLD

enum {
    GAP = 0x5a5a5a5a
};

typedef struct {
    const case_memory *memory;
    int stride;
    unsigned *buffer;
    MPI_Datatype type;
} side;

static int left, right;
static int count;
static unsigned salt;
static unsigned *scratch;

static size_t span_of(const side *of)
{
    return (size_t)count * (size_t)of->stride * sizeof(unsigned);
}

static unsigned value_at(const side *of, int sender, size_t i)
{
    return i % of->stride != 0 ? GAP : (unsigned)(i / of->stride) * 7 + 1000003U * sender + salt;
}

static side side_new(const char *memory, int stride)
{
    side made = {.memory = memory_named(memory), .stride = stride};
    made.buffer = made.memory->allocate(span_of(&made));
    MPI_Type_vector(count, 1, stride, MPI_UNSIGNED, &made.type);
    MPI_Type_commit(&made.type);
    return made;
}

static void side_free(side *old)
{
    old->memory->release(old->buffer);
    MPI_Type_free(&old->type);
}

static void fill(const side *to, int sender)
{
    for (size_t i = 0; i < span_of(to) / sizeof(unsigned); i++) {
        scratch[i] = value_at(to, sender, i);
    }
    to->memory->put(to->buffer, scratch, span_of(to));
}

static void require_from_left(const side *in)
{
    in->memory->get(scratch, in->buffer, span_of(in));
    for (size_t i = 0; i < span_of(in) / sizeof(unsigned); i++) {
        REQUIRE(scratch[i] == value_at(in, left, i));
    }
}

static void send_in_partitions(const side *out, const side *in)
{
    MPI_Request both[2];
    MPI_Precv_init(in->buffer, 1, 1, in->type, left, 0, WORLD, MPI_INFO_NULL, &both[0]);
    MPI_Psend_init(out->buffer, 1, 1, out->type, right, 0, WORLD, MPI_INFO_NULL, &both[1]);
    MPI_Startall(2, both);
    salt++;
    fill(out, rank); /* MPI_Pready must wait for the copy that this queues. */
    MPI_Pready(0, both[1]);
    MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
    require_from_left(in);
    MPI_Request_free(&both[0]);
    MPI_Request_free(&both[1]);
}

/* The external form lies in the kind of memory that `out` does. */
static void convert_through_external32(const side *out, const side *in)
{
    MPI_Aint size = count * (MPI_Aint)sizeof(unsigned), written = 0, read = 0;
    void *external = out->memory->allocate((size_t)size);
    salt++;
    fill(out, left);
    MPI_Pack_external("external32", out->buffer, 1, out->type, external, size, &written);
    MPI_Unpack_external("external32", external, size, &read, in->buffer, 1, in->type);
    require_from_left(in);
    out->memory->release(external);
}

static void send_every_way(const side *out, const side *in)
{
    MPI_Request persistent[2];
    MPI_Request request;
    MPI_Message message;
    MPI_Recv_init(in->buffer, 1, in->type, left, 0, WORLD, &persistent[0]);
    MPI_Ssend_init(out->buffer, 1, out->type, right, 0, WORLD, &persistent[1]);
    fill(in, -1);
    for (int way = 0; way < 6; way++) {
        salt++;
        fill(way == 0 ? in : out, rank);
        if (way == 0) {
            MPI_Sendrecv_replace(in->buffer, 1, in->type, right, 0, left, 0, WORLD,
                                 MPI_STATUS_IGNORE);
        } else if (way == 1) {
            MPI_Sendrecv(out->buffer, 1, out->type, right, 0, in->buffer, 1, in->type, left, 0,
                         WORLD, MPI_STATUS_IGNORE);
        } else if (way == 2) {
            MPI_Bsend(out->buffer, 1, out->type, right, 0, WORLD);
            MPI_Recv(in->buffer, 1, in->type, left, 0, WORLD, MPI_STATUS_IGNORE);
        } else if (way == 3) {
            MPI_Isend(out->buffer, 1, out->type, right, 0, WORLD, &request);
            MPI_Mprobe(left, 0, WORLD, &message, MPI_STATUS_IGNORE);
            MPI_Mrecv(in->buffer, 1, in->type, &message, MPI_STATUS_IGNORE);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        } else { /* Twice: each start must wait for the copy that fill has queued. */
            MPI_Startall(2, persistent);
            MPI_Waitall(2, persistent, MPI_STATUSES_IGNORE);
        }
        require_from_left(in);
    }
    MPI_Request_free(&persistent[0]);
    MPI_Request_free(&persistent[1]);
}

int main(int argc, char **argv)
{
    static const int counts[] = {1, 3000, 70000};
    static const char *const pairs[][2] = {
        {"device", "device"}, {"device", "host"}, {"host", "device"}, {"managed", "pool"}};
    MPI_Init(&argc, &argv);
    device_start();
    left = (rank + ranks - 1) % ranks;
    right = (rank + 1) % ranks;
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);

    for (int c = 0; c < 3; c++) {
        count = counts[c];
        scratch = malloc(3 * (size_t)count * sizeof *scratch);
        REQUIRE(scratch != NULL);
        for (int i = 0; i < 16; i++) {
            side out = side_new(pairs[i / 4][0], i & 1 ? 2 : 1);
            side in = side_new(pairs[i / 4][1], i & 2 ? 3 : 1);
            send_every_way(&out, &in);
            send_in_partitions(&out, &in);
            convert_through_external32(&out, &in);
            side_free(&out);
            side_free(&in);
        }
        free(scratch);
    }
    return MPI_Finalize();
}
