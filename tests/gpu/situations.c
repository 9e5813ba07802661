/* situations NAME [ARGUMENT ...]: the ways in which programs and drivers treat an Allreduce. */
#include "gpu/device.h"

#include <pthread.h>

#define MIB (1 << 20)

/* Enough for the ring to be chosen, and not a multiple of anything. */
#define COUNT (ranks * 40000 + 3)

static char **arguments;

static void sum_fresh_vector(int count, unsigned salt)
{
    unsigned *vector = vector_new(count, salt);
    REQUIRE(vector_sum(vector, count) == MPI_SUCCESS);
    vector_require_sum(vector, count, salt);
    device_release(vector);
}

/* The driver gives a freed address out again. */
static void repeated(void)
{
    for (unsigned salt = 0; salt < 4; salt++) {
        sum_fresh_vector(COUNT, salt);
    }
}

static void small(void)
{
    sum_fresh_vector(100, 1);
}

/* Every slot is used several times over. */
static void large(void)
{
    int count = ranks * 17 * MIB / (int)sizeof(unsigned) + 5;
    sum_fresh_vector(count, 7);
    REQUIRE(simulator() == NULL || simulator()->device_bytes() <= (size_t)64 * MIB);
}

/* COUNT: so many calls at once, each on its own communicator, which neighbours start in opposite
 * orders. With enough of them the slots run out. */
static void overlapping(void)
{
    int calls = (int)strtol(arguments[0], NULL, 10);
    MPI_Comm comms[16];
    MPI_Request requests[16];
    unsigned *vectors[16];
    REQUIRE(calls <= 16);
    for (int i = 0; i < calls; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        vectors[i] = vector_new(COUNT, (unsigned)i);
    }
    for (int turn = 0; turn < calls; turn++) {
        int i = rank % 2 == 0 ? turn : calls - 1 - turn;
        MPI_Iallreduce(MPI_IN_PLACE, vectors[i], COUNT, MPI_UNSIGNED, MPI_SUM, comms[i],
                       &requests[i]);
    }
    MPI_Waitall(calls, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < calls; i++) {
        vector_require_sum(vectors[i], COUNT, (unsigned)i);
        device_release(vectors[i]);
        MPI_Comm_free(&comms[i]);
    }
    REQUIRE(simulator() == NULL || simulator()->device_bytes() <= (size_t)64 * MIB);
}

static void persistent(void)
{
    unsigned *vector = vector_new(COUNT, 0);
    MPI_Request request;
    MPI_Allreduce_init(MPI_IN_PLACE, vector, COUNT, MPI_UNSIGNED, MPI_SUM, MPI_COMM_WORLD,
                       MPI_INFO_NULL, &request);
    for (unsigned salt = 1; salt < 4; salt++) {
        vector_fill(vector, COUNT, salt);
        MPI_Start(&request);
        for (int done = 0; !done;) {
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        }
        vector_require_sum(vector, COUNT, salt);
    }
    MPI_Request_free(&request);
}

/* Longer than the bounce buffer through which a message is staged. */
static void long_message(void)
{
    int count = MIB + 3;
    unsigned *vector = vector_new(count, 6);
    vector_sum(vector, count);
    unsigned *copy = vector_new(count, 0);
    MPI_Sendrecv(vector, count, MPI_UNSIGNED, (rank + 1) % ranks, 0, copy, count, MPI_UNSIGNED,
                 (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    vector_require_sum(copy, count, 6);
}

static int by_address(const void *left, const void *right)
{
    uintptr_t a = *(const uintptr_t *)left;
    uintptr_t b = *(const uintptr_t *)right;
    return (a > b) - (a < b);
}

static void broadcast_allocations(const case_memory *memory, int blocks, int count)
{
    unsigned *vectors[8];
    MPI_Aint addresses[8];
    MPI_Datatype type;
    for (int i = 0; i < blocks; i++) {
        vectors[i] = memory->allocate((size_t)count * sizeof(unsigned));
    }
    qsort((void *)vectors, (size_t)blocks, sizeof vectors[0], by_address);
    for (int i = 0; i < blocks; i++) {
        vector_fill(vectors[i], count, (unsigned)i);
        MPI_Reduce(rank == 0 ? MPI_IN_PLACE : vectors[i], vectors[i], count, MPI_UNSIGNED, MPI_SUM,
                   0, MPI_COMM_WORLD);
        MPI_Get_address(vectors[i], &addresses[i]);
    }
    MPI_Type_create_hindexed_block(blocks, count, addresses, MPI_UNSIGNED, &type);
    MPI_Type_commit(&type);
    MPI_Bcast(MPI_BOTTOM, 1, type, 0, MPI_COMM_WORLD);
    MPI_Type_free(&type);
    for (int i = 0; i < blocks; i++) {
        vector_require_sum(vectors[i], count, (unsigned)i);
        memory->release(vectors[i]);
    }
}

/* One datatype names several allocations. They may look like the rows of one, or, if they are whole
 * pages, touch. */
static void separate_allocations(void)
{
    for (int i = 0; i < 8; i++) {
        broadcast_allocations(memory_named(i & 1 ? "managed" : "device"), i & 2 ? 8 : 2,
                              i & 4 ? 16384 : 100);
    }
}

static long copies_so_far(void)
{
    return simulator()->calls("cuMemcpyAsync") + simulator()->calls("cuMemcpy2DAsync_v2");
}

/* COUNT: how many peers a rank maps. */
static void nothing_is_copied_or_set_up_again(void)
{
    sum_fresh_vector(COUNT, 1);
    const char *once[] = {"cuIpcGetMemHandle", "cuModuleLoadData", "cuStreamCreateWithPriority"};
    repeated();
    for (size_t i = 0; i < sizeof once / sizeof once[0]; i++) {
        REQUIRE(simulator()->calls(once[i]) == 1);
    }
    REQUIRE(simulator()->calls("cuIpcOpenMemHandle_v2") == strtol(arguments[0], NULL, 10));
    REQUIRE(simulator()->counts().urgent_streams == 1);
    REQUIRE(copies_so_far() == 0);
}

static void one_rank_stays_on_the_device(void)
{
    unsigned *in = vector_new(MIB, 3);
    unsigned *out = vector_new(MIB, 4);
    MPI_Allreduce(in, out, MIB, MPI_UNSIGNED, MPI_SUM, MPI_COMM_WORLD);
    vector_require_sum(out, MIB, 3);
    REQUIRE(simulator() == NULL || copies_so_far() == 1);
}

static void *sum_without_context(void *vector)
{
    CUcontext current;
    REQUIRE(vector_sum(vector, COUNT) == MPI_SUCCESS);
    REQUIRE(vector_sum((unsigned *)vector + COUNT, 10) == MPI_SUCCESS);
    CU(cuCtxGetCurrent(&current));
    REQUIRE(current == NULL);
    return NULL;
}

static void thread_without_context(void)
{
    const case_memory *memory = memory_named(arguments[0]);
    unsigned *vector = memory->allocate((size_t)(COUNT + 10) * sizeof *vector);
    vector_fill(vector, COUNT + 10, 5);
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, sum_without_context, vector) == 0);
    pthread_join(thread, NULL);
    vector_require_sum(vector, COUNT + 10, 5);
    memory->release(vector);
}

static void *sum_on_own_communicator(void *comm)
{
    CU(cuCtxSetCurrent(context));
    for (unsigned salt = 0; salt < 6; salt++) {
        int count = salt % 2 == 0 ? COUNT : 100;
        unsigned *vector = vector_new(count, salt);
        MPI_Allreduce(MPI_IN_PLACE, vector, count, MPI_UNSIGNED, MPI_SUM, *(MPI_Comm *)comm);
        vector_require_sum(vector, count, salt);
        device_release(vector);
    }
    return NULL;
}

static void threads(void)
{
    MPI_Comm comms[3];
    pthread_t running[3];
    for (int i = 0; i < 3; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        REQUIRE(pthread_create(&running[i], NULL, sum_on_own_communicator, (void *)&comms[i]) == 0);
    }
    for (int i = 0; i < 3; i++) {
        pthread_join(running[i], NULL);
        MPI_Comm_free(&comms[i]);
    }
}

/* The buffer's context is not the current one, and is destroyed before MPI_Finalize. */
static void own_context(void)
{
    CUcontext own = create_context();
    unsigned *vector = vector_new(COUNT, 9);
    CUcontext current;
    CU(cuCtxPopCurrent(&current));
    REQUIRE(vector_sum(vector, COUNT) == MPI_SUCCESS);
    CU(cuCtxGetCurrent(&current));
    REQUIRE(current == context);

    CU(cuCtxPushCurrent(own));
    vector_require_sum(vector, COUNT, 9);
    CU(cuCtxDestroy(own));
}

/* The input is still being written, by a stream that the default one waits for. */
static void unfinished_work(void)
{
    unsigned *source = vector_new(COUNT, 11);
    unsigned *vector = vector_new(COUNT, 12);
    CUstream stream;
    CU(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    CU(cuMemcpyAsync((uintptr_t)vector, (uintptr_t)source, (size_t)COUNT * sizeof *vector, stream));
    REQUIRE(vector_sum(vector, COUNT) == MPI_SUCCESS);
    vector_require_sum(vector, COUNT, 11);
}

/* COUNT: so many, the last of them just before MPI_Finalize. */
static void resets(void)
{
    for (unsigned salt = 0; salt < strtoul(arguments[0], NULL, 10); salt++) {
        CU(cuDevicePrimaryCtxRetain(&context, device));
        sum_fresh_vector(COUNT, salt);
        small();
        MPI_Barrier(MPI_COMM_WORLD);
        CU(cuDevicePrimaryCtxReset(device));
    }
}

/* SYMBOL ERROR SUCCESSES: on rank 1 the driver then fails. Every rank prints what became of the
 * call. Unless the fault is sticky, the next call must work. */
static void failure(void)
{
    unsigned *vector = vector_new(COUNT, 2);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (rank == 1) {
        simulator()->fail(arguments[0], (int)strtol(arguments[1], NULL, 10),
                          strtol(arguments[2], NULL, 10));
    }
    int error = vector_sum(vector, COUNT);
    simulator()->fail(NULL, 0, 0);

    char text[MPI_MAX_ERROR_STRING] = "right";
    int length;
    if (error == MPI_SUCCESS) {
        vector_require_sum(vector, COUNT, 2);
    } else {
        MPI_Error_string(error, text, &length);
    }
    printf("%s\n", text);
    if (strcmp(arguments[0], CUDA_SIM_KERNEL) != 0) {
        sum_fresh_vector(COUNT, 3);
    }
}

static void failed_copy(void)
{
    unsigned *vector = vector_new(10, 2);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (rank == 1) {
        simulator()->fail("cuMemcpyAsync", CUDA_ERROR_ILLEGAL_ADDRESS, 0);
    }
    vector_sum(vector, 10);
}

static void different_counts(void)
{
    vector_sum(vector_new(COUNT + 1, 0), rank == 0 ? COUNT + 1 : COUNT);
}

static void host_touches_device_memory(void)
{
    printf("%u\n", *(volatile unsigned *)vector_new(1, 0));
}

int main(int argc, char **argv)
{
#define SITUATION(name) \
    {                   \
#name, name     \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } situations[] = {
        SITUATION(repeated),
        SITUATION(small),
        SITUATION(large),
        SITUATION(overlapping),
        SITUATION(persistent),
        SITUATION(long_message),
        SITUATION(separate_allocations),
        SITUATION(nothing_is_copied_or_set_up_again),
        SITUATION(one_rank_stays_on_the_device),
        SITUATION(thread_without_context),
        SITUATION(threads),
        SITUATION(own_context),
        SITUATION(unfinished_work),
        SITUATION(resets),
        SITUATION(failure),
        SITUATION(failed_copy),
        SITUATION(different_counts),
        SITUATION(host_touches_device_memory),
    };
    int level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    REQUIRE(argc > 1);
    device_start();
    arguments = argv + 2;
    size_t at = 0;
    while (strcmp(situations[at].name, argv[1]) != 0) {
        REQUIRE(++at < sizeof situations / sizeof situations[0]);
    }
    situations[at].run();
    return MPI_Finalize();
}
