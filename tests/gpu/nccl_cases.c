/* nccl_cases CASE: the life of NCCL's communicators under RUCT_ALLREDUCE=nccl, and its failures. */
#include "gpu/device.h"
#include "support/marker_files.h"

enum {
    COUNT = 40000
};

static int sum_on(MPI_Comm comm, unsigned salt)
{
    unsigned *vector = vector_new(COUNT, salt);
    int code = MPI_Allreduce(MPI_IN_PLACE, vector, COUNT, MPI_UNSIGNED, MPI_SUM, comm);
    if (code == MPI_SUCCESS) {
        vector_require_sum(vector, COUNT, salt);
    }
    device_release(vector);
    return code;
}

/* 0 with the real NCCL. */
static int living_communicators(void)
{
    void *library = dlopen("libnccl.so.2", RTLD_LAZY | RTLD_NOLOAD);
    int (*count)(void) = library != NULL ? dlsym(library, "nccl_sim_communicators") : NULL;
    return count != NULL ? count() : 0;
}

/* Prints what each of three sums gives. */
static void repeat(void)
{
    for (unsigned round = 0; round < 3; round++) {
        char text[MPI_MAX_ERROR_STRING] = "right";
        int length;
        int code = sum_on(MPI_COMM_WORLD, round);
        if (code != MPI_SUCCESS) {
            MPI_Error_string(code, text, &length);
        }
        printf("%u %s\n", round, text);
    }
}

/* Neighbours start their calls, and free their communicators, in opposite orders. */
static void opposite_orders(void)
{
    MPI_Comm comms[2];
    MPI_Request requests[2];
    unsigned *vectors[2];
    for (int i = 0; i < 2; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        REQUIRE(sum_on(comms[i], 5) == MPI_SUCCESS);
        vectors[i] = vector_new(COUNT, (unsigned)i);
    }
    for (int turn = 0; turn < 2; turn++) {
        int i = (turn + rank) % 2;
        MPI_Iallreduce(MPI_IN_PLACE, vectors[i], COUNT, MPI_UNSIGNED, MPI_SUM, comms[i],
                       &requests[i]);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (int turn = 0; turn < 2; turn++) {
        int i = (turn + rank) % 2;
        vector_require_sum(vectors[i], COUNT, (unsigned)i);
        device_release(vectors[i]);
        MPI_Comm_free(&comms[i]);
    }
}

/* MPI_Finalize is left to free them. */
static void many_communicators(void)
{
    for (unsigned i = 0; i < 10; i++) {
        MPI_Comm comm;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        REQUIRE(sum_on(comm, i) == MPI_SUCCESS);
    }
}

/* The ranks are in two orders by turns. */
static void short_lived(void)
{
    for (unsigned i = 0; i < 20; i++) {
        MPI_Comm comm;
        MPI_Comm_split(MPI_COMM_WORLD, 0, i % 2 ? rank : -rank, &comm);
        REQUIRE(sum_on(comm, i) == MPI_SUCCESS);
        MPI_Comm_free(&comm);
    }
    REQUIRE(living_communicators() <= 2);
}

/* At each later sum, the ranks have freed different communicators, or only one has freed any. */
static void freed_unevenly(void)
{
    MPI_Comm comms[4];
    for (int i = 0; i < 4; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        if (i == 2 + rank) {
            MPI_Comm_free(&comms[rank]);
        }
        REQUIRE(sum_on(comms[i], (unsigned)i) == MPI_SUCCESS);
    }
    MPI_Comm_free(&comms[1 - rank]);
}

static void reset_device(void)
{
    CU(cuDevicePrimaryCtxReset(device));
    CU(cuDevicePrimaryCtxRetain(&context, device));
}

/* Each rank has freed the communicator and reset its device before the next does either. */
static void free_and_reset(void)
{
    for (unsigned i = 0; i < 10; i++) {
        MPI_Comm comm;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        REQUIRE(sum_on(comm, i) == MPI_SUCCESS);
        for (int turn = 0; turn < ranks; turn++) {
            if (turn == rank) {
                MPI_Comm_free(&comm);
                reset_device();
            }
            MPI_Barrier(MPI_COMM_WORLD);
        }
    }
}

/* Rank 1 resets its device, and lives until rank 0 has left MPI_Finalize. */
static void one_resets(void)
{
    REQUIRE(sum_on(MPI_COMM_WORLD, 0) == MPI_SUCCESS);
    if (rank == 1) {
        reset_device();
    }
    MPI_Finalize();
    if (rank == 0) {
        create("finalized");
    }
    await_file("finalized");
}

/* Rank 0 resets its device as soon as a call has failed. */
static void fail_and_reset(void)
{
    REQUIRE(sum_on(MPI_COMM_WORLD, 0) == MPI_SUCCESS);
    REQUIRE(sum_on(MPI_COMM_WORLD, 1) != MPI_SUCCESS);
    REQUIRE(living_communicators() == 0);
    if (rank == 0) {
        reset_device();
    }
}

/* The last rank dies in NCCL, under ructrun --grace. */
static void outlive(void)
{
    MPI_Comm survivors;
    MPI_Comm_split(MPI_COMM_WORLD, rank == ranks - 1, 0, &survivors);
    int code = MPI_SUCCESS;
    for (unsigned round = 0; code == MPI_SUCCESS; round++) {
        code = sum_on(MPI_COMM_WORLD, round);
    }
    MPI_Error_class(code, &code);
    REQUIRE(code == MPI_ERR_PROC_ABORTED);
    ranks--;
    REQUIRE(sum_on(survivors, 7) == MPI_SUCCESS);
    puts("saved");
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    REQUIRE(argc == 2);
    device_start();
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (strcmp(argv[1], "repeat") == 0) {
        repeat();
    } else if (strcmp(argv[1], "opposite_orders") == 0) {
        opposite_orders();
    } else if (strcmp(argv[1], "many") == 0) {
        many_communicators();
    } else if (strcmp(argv[1], "short_lived") == 0) {
        short_lived();
    } else if (strcmp(argv[1], "freed_unevenly") == 0) {
        freed_unevenly();
    } else if (strcmp(argv[1], "fail_and_reset") == 0) {
        fail_and_reset();
    } else if (strcmp(argv[1], "free_and_reset") == 0) {
        free_and_reset();
        return MPI_Finalize();
    } else if (strcmp(argv[1], "one_resets") == 0) {
        one_resets();
        return 0;
    } else {
        REQUIRE(strcmp(argv[1], "outlive") == 0);
        outlive();
    }
    MPI_Finalize();
    return living_communicators();
}
