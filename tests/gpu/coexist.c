/* coexist CASE: what a program does with CUDA beside its MPI calls. */
#include "gpu/device.h"

#include <pthread.h>

enum {
    COUNT = 1 << 18
};

static pthread_barrier_t turns;

static void *capture_a_graph(void *result)
{
    CUstream stream;
    CUgraph graph;
    CU(cuCtxSetCurrent(context));
    CU(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CU(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    pthread_barrier_wait(&turns);
    pthread_barrier_wait(&turns);
    *(CUresult *)result = cuStreamEndCapture(stream, &graph);
    if (graph != NULL) {
        CU(cuGraphDestroy(graph));
    }
    CU(cuStreamDestroy(stream));
    return NULL;
}

/* These are the first calls with device buffers, so they also allocate and load the kernels. */
static void communicate(unsigned *vector, unsigned *spare)
{
    MPI_Request request;
    vector_sum(vector, COUNT);
    MPI_Iallreduce(vector, spare, 2, MPI_UNSIGNED, MPI_MAX, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Bcast(vector, COUNT, MPI_UNSIGNED, 0, MPI_COMM_WORLD);
    MPI_Gather(vector, 8, MPI_UNSIGNED, spare, 8, MPI_UNSIGNED, 0, MPI_COMM_WORLD);
    MPI_Sendrecv(vector, COUNT, MPI_UNSIGNED, (rank + 1) % ranks, 0, spare, COUNT, MPI_UNSIGNED,
                 (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Another thread captures a graph in global mode, as PyTorch does by default. */
static void capture(void)
{
    device_start();
    unsigned *vector = vector_new(COUNT, 1);
    unsigned *spare = vector_new(COUNT, 2);
    pthread_t thread;
    CUresult captured = CUDA_ERROR_UNKNOWN;
    pthread_barrier_init(&turns, NULL, 2);
    REQUIRE(pthread_create(&thread, NULL, capture_a_graph, &captured) == 0);
    pthread_barrier_wait(&turns);
    communicate(vector, spare);
    pthread_barrier_wait(&turns);
    pthread_join(thread, NULL);
    CU(captured);
    vector_require_sum(spare, COUNT, 1);

    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    CU(cuThreadExchangeStreamCaptureMode(&mode));
    REQUIRE(mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
    device_release(vector);
    device_release(spare);
}

static void sum_once(void)
{
    unsigned *vector = vector_new(COUNT, 1);
    vector_sum(vector, COUNT);
    vector_require_sum(vector, COUNT, 1);
    device_release(vector);
}

/* Prints the GPUs that the two usual ways to choose one give. */
static void choose_gpu(void)
{
    char first[16];
    char by_rank[16];
    device_start();
    CU(cuDeviceGetPCIBusId(first, sizeof first, 0));
    CU(cuDeviceGetPCIBusId(by_rank, sizeof by_rank, device));
    printf("%d %s %s\n", rank, first, by_rank);
    sum_once();
}

static void hide_gpus(void)
{
    char own[16];
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    snprintf(own, sizeof own, "%d", rank);
    setenv("CUDA_VISIBLE_DEVICES", own, 1);
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    REQUIRE(argc == 2);
    if (strcmp(argv[1], "capture") == 0) {
        capture();
    } else if (strcmp(argv[1], "choose_gpu") == 0) {
        choose_gpu();
    } else if (strcmp(argv[1], "hide_gpus_and_choose") == 0) {
        hide_gpus();
        choose_gpu();
    } else {
        REQUIRE(strcmp(argv[1], "hide_gpus") == 0);
        hide_gpus();
    }
    return MPI_Finalize();
}
