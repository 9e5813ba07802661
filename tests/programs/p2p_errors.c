/* Makes bad calls about messages and requests, and prints each one's error class and string. */
#include <mpi.h>

#include <stdio.h>

#define WORLD MPI_COMM_WORLD

static void report(const char *title, int class, int code)
{
    char text[MPI_MAX_ERROR_STRING];
    int length, found;
    MPI_Error_string(code, text, &length);
    MPI_Error_class(code, &found);
    printf("%s\t%s\n", title, found == class ? text : "the wrong class");
}

int main(int argc, char **argv)
{
    static char bytes[200000], buffer[150000];
    MPI_Request request, pair[2];
    MPI_Message message;
    MPI_Status status;
    int number, indices[2];
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);

    report("dest", MPI_ERR_RANK, MPI_Send(bytes, 1, MPI_BYTE, 1, 0, WORLD));
    report("source", MPI_ERR_RANK, MPI_Probe(-77, 0, WORLD, &status));
    report("any tag", MPI_ERR_TAG, MPI_Send(bytes, 1, MPI_BYTE, 0, MPI_ANY_TAG, WORLD));
    report("recvtag", MPI_ERR_TAG,
           MPI_Sendrecv_replace(bytes, 1, MPI_BYTE, 0, 0, 0, -9, WORLD, &status));
    report("count", MPI_ERR_COUNT, MPI_Irecv(bytes, -1, MPI_BYTE, 0, 0, WORLD, &request));
    report("null buffer", MPI_ERR_BUFFER, MPI_Recv(NULL, 1, MPI_BYTE, 0, 0, WORLD, &status));
    report("null request", MPI_ERR_ARG, MPI_Isend(bytes, 1, MPI_BYTE, 0, 0, WORLD, NULL));
    report("no status", MPI_ERR_ARG, MPI_Get_count(MPI_STATUS_IGNORE, MPI_INT, &number));

    report("no buffer", MPI_ERR_BUFFER, MPI_Bsend(bytes, 1, MPI_BYTE, 0, 0, WORLD));
    MPI_Buffer_attach(buffer, sizeof buffer);
    report("two buffers", MPI_ERR_BUFFER, MPI_Buffer_attach(bytes, 1000));
    MPI_Bsend(bytes, 100000, MPI_BYTE, 0, 0, WORLD);
    report("full buffer", MPI_ERR_BUFFER,
           MPI_Ibsend(bytes, 100000, MPI_BYTE, 0, 0, WORLD, &request));

    MPI_Mprobe(0, 0, WORLD, &message, &status);
    MPI_Message stale_message = message;
    report("bad Mrecv", MPI_ERR_TYPE, MPI_Mrecv(bytes, 1, MPI_DATATYPE_NULL, &message, &status));
    report("short Mrecv", MPI_ERR_TRUNCATE, MPI_Mrecv(bytes, 10, MPI_BYTE, &message, &status));
    report("stale message", MPI_ERR_REQUEST,
           MPI_Mrecv(bytes, 1, MPI_BYTE, &stale_message, &status));

    /* Another failure comes between this one and the call that learns of it. */
    MPI_Irecv(bytes, 1, MPI_BYTE, 0, 5, WORLD, &pair[1]);
    MPI_Ssend(bytes + 8, 3, MPI_BYTE, 0, 5, WORLD);
    report("not persistent", MPI_ERR_REQUEST, MPI_Start(&pair[1]));
    pair[0] = MPI_REQUEST_NULL;
    request = pair[1];
    report("in status", MPI_ERR_IN_STATUS, MPI_Waitall(2, pair, MPI_STATUSES_IGNORE));

    pair[1] = request;
    report("stale request", MPI_ERR_REQUEST, MPI_Wait(&request, &status));
    report("stale entry", MPI_ERR_REQUEST, MPI_Waitany(2, pair, &number, &status));
    report("free null", MPI_ERR_REQUEST, MPI_Request_free(&pair[0]));

    MPI_Isend(bytes, 1, MPI_BYTE, MPI_PROC_NULL, 0, WORLD, &pair[0]);
    pair[1] = pair[0];
    report("twice", MPI_ERR_REQUEST, MPI_Waitsome(2, pair, &number, indices, MPI_STATUSES_IGNORE));

    MPI_Recv_init(bytes, 1, MPI_BYTE, 0, 6, WORLD, &request);
    MPI_Start(&request);
    report("active", MPI_ERR_REQUEST, MPI_Startall(1, &request));
    MPI_Request_free(&request);
    return MPI_Finalize();
}
