/* Generalized requests, and what MPI 4 added: partitioned messages, Isendrecv, flushes of buffers,
 * and looking at many requests. */
#include "compat.h"

#define WORLD MPI_COMM_WORLD

static int left, right;

typedef struct {
    const char *name;
    int cancelled;
} work;

static int query(void *state, MPI_Status *status)
{
    const work *own = state;
    say("%s is queried", own->name);
    status->MPI_SOURCE = 3;
    status->MPI_TAG = 7;
    MUST(MPI_Status_set_cancelled(status, own->cancelled));
    return MPI_Status_set_elements(status, MPI_INT, 5);
}

static int release(void *state)
{
    say("%s is freed", ((work *)state)->name);
    return MPI_SUCCESS;
}

static int cancel(void *state, int complete)
{
    work *own = state;
    say("%s is cancelled, complete %d", own->name, complete);
    own->cancelled = !complete;
    return MPI_SUCCESS;
}

static void show_status(const MPI_Status *status)
{
    int count, cancelled;
    MUST(MPI_Get_count(status, MPI_INT, &count));
    MUST(MPI_Test_cancelled(status, &cancelled));
    say("source %d, tag %d, count %d, cancelled %d", status->MPI_SOURCE, status->MPI_TAG, count,
        cancelled);
}

static void generalized(void)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int flag;
    work first = {"the first", 0}, second = {"the second", 0};
    MUST(MPI_Grequest_start(query, release, cancel, &first, &requests[0]));
    MUST(MPI_Test(&requests[0], &flag, statuses));
    say("done at first: %d", flag);
    MUST(MPI_Grequest_complete(requests[0]));
    MUST(MPI_Cancel(&requests[0]));
    MUST(MPI_Request_get_status(requests[0], &flag, statuses));
    show_status(statuses);
    MUST(MPI_Wait(&requests[0], statuses));
    CHECK(flag && requests[0] == MPI_REQUEST_NULL);

    MUST(MPI_Grequest_start(query, release, cancel, &second, &requests[1]));
    MUST(MPI_Cancel(&requests[1]));
    MUST(MPI_Grequest_complete(requests[1]));
    MUST(MPI_Waitall(2, requests, statuses));
    show_status(&statuses[1]);
}

#if MPI_VERSION >= 4
static void exchanges(void)
{
    MPI_Request requests[4];
    MPI_Status statuses[4];
    int values[4] = {-1, -1, world_rank, world_rank};
    MUST(MPI_Isendrecv(&world_rank, 1, MPI_INT, right, 0, &values[0], 1, MPI_INT, left, 0, WORLD,
                       &requests[0]));
    MUST(MPI_Isendrecv_c(&world_rank, 1, MPI_INT, right, 1, &values[1], 1, MPI_INT, MPI_ANY_SOURCE,
                         1, WORLD, &requests[1]));
    MUST(MPI_Isendrecv_replace(&values[2], 1, MPI_INT, right, 2, left, 2, WORLD, &requests[2]));
    MUST(MPI_Isendrecv_replace_c(&values[3], 1, MPI_INT, right, 3, left, 3, WORLD, &requests[3]));
    MUST(MPI_Waitall(4, requests, statuses));
    for (int i = 0; i < 4; i++) {
        CHECK(values[i] == left && statuses[i].MPI_SOURCE == left && statuses[i].MPI_TAG == i);
    }
}

static void partitions(int large)
{
    int out[12] = {0}, in[12], flag = 0, count;
    MPI_Request requests[2];
    MPI_Status statuses[2];
#if MPI_VERSION >= 5
    MUST((large ? MPI_Psend_init_c : MPI_Psend_init)(out, 6, 2, MPI_INT, right, 5, WORLD,
                                                     MPI_INFO_NULL, &requests[0]));
    MUST((large ? MPI_Precv_init_c : MPI_Precv_init)(in, 4, 3, MPI_INT, left, 5, WORLD,
                                                     MPI_INFO_NULL, &requests[1]));
#else
    MUST(MPI_Psend_init(out, 6, 2, MPI_INT, right, 5, WORLD, MPI_INFO_NULL, &requests[0]));
    MUST(MPI_Precv_init(in, 4, 3, MPI_INT, left, 5, WORLD, MPI_INFO_NULL, &requests[1]));
#endif
    MUST(MPI_Startall(2, requests));
    for (int i = 0; i < 12; i++) {
        out[i] = 100 * world_rank + i + large;
    }
    MUST(MPI_Pready(5, requests[0]));
    MUST(MPI_Pready_range(1, 3, requests[0]));
    MUST(MPI_Pready_list(2, (int[]){4, 0}, requests[0]));
    while (!flag) {
        MUST(MPI_Parrived(requests[1], 3, &flag));
    }
    CHECK(in[11] == 100 * left + 11 + large);
    MUST(MPI_Waitall(2, requests, statuses));
    MUST(MPI_Get_count(&statuses[1], MPI_INT, &count));
    CHECK(count == 12 && statuses[1].MPI_SOURCE == left && in[0] == 100 * left + large);
    MUST(MPI_Request_free(&requests[0]));
    MUST(MPI_Request_free(&requests[1]));
}
#endif

#if MPI_VERSION >= 5
static void look_at_many(void)
{
    int values[2], flag, index, count, indices[3];
    MPI_Request requests[3] = {MPI_REQUEST_NULL};
    MPI_Status statuses[3];
    MUST(MPI_Irecv(&values[0], 1, MPI_INT, 0, 1, MPI_COMM_SELF, &requests[1]));
    MUST(MPI_Irecv(&values[1], 1, MPI_INT, 0, 2, MPI_COMM_SELF, &requests[2]));
    MUST(MPI_Request_get_status_any(3, requests, &index, &flag, statuses));
    CHECK(!flag && index == MPI_UNDEFINED);
    MUST(MPI_Send(&world_rank, 1, MPI_INT, 0, 2, MPI_COMM_SELF));
    MUST(MPI_Request_get_status_any(3, requests, &index, &flag, statuses));
    CHECK(flag && index == 2 && statuses[0].MPI_TAG == 2);
    MUST(MPI_Request_get_status_some(3, requests, &count, indices, statuses));
    CHECK(count == 1 && indices[0] == 2 && statuses[0].MPI_TAG == 2);
    MUST(MPI_Request_get_status_all(3, requests, &flag, statuses));
    CHECK(!flag);
    MUST(MPI_Send(&world_rank, 1, MPI_INT, 0, 1, MPI_COMM_SELF));
    MUST(MPI_Request_get_status_all(3, requests, &flag, statuses));
    CHECK(flag && statuses[1].MPI_TAG == 1 && statuses[2].MPI_TAG == 2);
    CHECK(requests[1] != MPI_REQUEST_NULL && requests[2] != MPI_REQUEST_NULL);
    MUST(MPI_Waitall(3, requests, statuses));
}

enum {
    LONG = 1 << 20
}; /* So that a copy stays until it is received. */
static char message[LONG], room[LONG];

static void receive_and_see_flushed(MPI_Comm comm, MPI_Request *flush)
{
    int flag;
    MUST(MPI_Test(flush, &flag, MPI_STATUS_IGNORE));
    CHECK(!flag);
    MUST(MPI_Recv(message, LONG, MPI_CHAR, 0, 0, comm, MPI_STATUS_IGNORE));
    MUST(MPI_Wait(flush, MPI_STATUS_IGNORE));
}

/* Each buffer in turn takes over from the wider one, which stays attached and is too small. */
static void buffers(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Request flush;
    void *address;
    int size;
    MPI_Count large_size;
    MUST(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
    MUST(MPI_Group_from_session_pset(session, "mpi://SELF", &group));
    MUST(MPI_Comm_create_from_group(group, "buffers", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));

    MUST(MPI_Buffer_attach(room, LONG));
    MUST(MPI_Bsend(message, LONG, MPI_CHAR, 0, 0, comm));
    MUST(MPI_Buffer_iflush(&flush));
    receive_and_see_flushed(comm, &flush);
    MUST(MPI_Buffer_flush());

    MUST(MPI_Session_attach_buffer(session, room, 1));
    CHECK(MPI_Bsend(message, LONG, MPI_CHAR, 0, 0, comm) == MPI_ERR_BUFFER);
    MUST(MPI_Session_detach_buffer(session, &address, &size));
    CHECK(address == room && size == 1);
    MUST(MPI_Session_attach_buffer_c(session, MPI_BUFFER_AUTOMATIC, 0));
    MUST(MPI_Bsend(message, LONG, MPI_CHAR, 0, 0, comm));
    MUST(MPI_Session_iflush_buffer(session, &flush));
    MUST(MPI_Buffer_flush());
    receive_and_see_flushed(comm, &flush);

    MUST(MPI_Comm_attach_buffer(comm, room, 2));
    CHECK(MPI_Bsend(message, LONG, MPI_CHAR, 0, 0, comm) == MPI_ERR_BUFFER);
    MUST(MPI_Comm_detach_buffer(comm, &address, &size));
    CHECK(address == room && size == 2);
    MUST(MPI_Comm_attach_buffer_c(comm, MPI_BUFFER_AUTOMATIC, 0));
    MUST(MPI_Bsend(message, LONG, MPI_CHAR, 0, 0, comm));
    MUST(MPI_Comm_iflush_buffer(comm, &flush));
    MUST(MPI_Session_flush_buffer(session));
    MUST(MPI_Bsend(message, LONG, MPI_CHAR, 0, 1, comm)); /* The flush does not wait for this. */
    receive_and_see_flushed(comm, &flush);
    MUST(MPI_Recv(message, LONG, MPI_CHAR, 0, 1, comm, MPI_STATUS_IGNORE));
    MUST(MPI_Comm_flush_buffer(comm));

    MUST(MPI_Comm_detach_buffer_c(comm, &address, &large_size));
    CHECK(address == MPI_BUFFER_AUTOMATIC);
    MUST(MPI_Session_detach_buffer_c(session, &address, &large_size));
    CHECK(address == MPI_BUFFER_AUTOMATIC);
    MUST(MPI_Buffer_detach(&address, &size));
    MUST(MPI_Comm_free(&comm));
    MUST(MPI_Group_free(&group));
    MUST(MPI_Session_finalize(&session));
}
#endif

int main(int argc, char **argv)
{
    compat_init(&argc, &argv);
    left = (world_rank + world_size - 1) % world_size;
    right = (world_rank + 1) % world_size;
    generalized();
    self_checked(
        "partitioned messages, Isendrecv, flushes and Request_get_status_*, which Open MPI lacks");
#if MPI_VERSION >= 4
    exchanges();
    partitions(0);
    partitions(1);
#endif
#if MPI_VERSION >= 5
    look_at_many();
    buffers();
#endif
    return MPI_Finalize();
}
