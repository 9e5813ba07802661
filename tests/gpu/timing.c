/* timing METHOD BYTES...: times a sum of floats in device memory, and checks it.
 *
 * METHOD is mpi, staging (a copy to pinned memory, MPI_Allreduce there, and a copy back) or nccl.
 * Each line gives the bytes, and the microseconds of a call on the slowest rank. This is plain MPI,
 * so it builds against Open MPI and MPICH too.
 */
#include <mpi.h>

#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SECONDS_PER_SIZE 0.3
#define MOST_CALLS 200

static int rank, ranks;
static CUdeviceptr in, out;
static float *pinned;

static void require(int holds, const char *otherwise)
{
    if (!holds) {
        fprintf(stderr, "%s\n", otherwise);
        MPI_Abort(MPI_COMM_WORLD, 1);
        abort();
    }
}

#define CU(call) require((call) == CUDA_SUCCESS, #call " failed")

static void by_mpi(int count)
{
    MPI_Allreduce((void *)in, (void *)out, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
}

static void by_staging(int count)
{
    CU(cuMemcpyDtoH(pinned, in, (size_t)count * sizeof(float)));
    MPI_Allreduce(MPI_IN_PLACE, pinned, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    CU(cuMemcpyHtoD(out, pinned, (size_t)count * sizeof(float)));
}

/* NCCL is loaded at run time, so this much of nccl.h is repeated. */
enum {
    NCCL_SUM = 0,
    NCCL_FLOAT = 7,
};

typedef struct {
    char bytes[128];
} nccl_id;

static void *nccl_comm;
static int (*nccl_allreduce)(const void *, void *, size_t, int, int, void *, CUstream);

static void start_nccl(void)
{
    void *library = dlopen("libnccl.so.2", RTLD_NOW);
    require(library != NULL, "libnccl.so.2 is not installed");
    int (*get_id)(nccl_id *) = dlsym(library, "ncclGetUniqueId");
    int (*join)(void **, int, nccl_id, int) = dlsym(library, "ncclCommInitRank");
    nccl_allreduce = dlsym(library, "ncclAllReduce");
    nccl_id id = {{0}};
    require(rank != 0 || get_id(&id) == 0, "ncclGetUniqueId failed");
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    require(join(&nccl_comm, ranks, id, rank) == 0, "ncclCommInitRank failed");
}

/* It waits for each call, as MPI_Allreduce must. */
static void by_nccl(int count)
{
    require(nccl_allreduce((void *)in, (void *)out, (size_t)count, NCCL_FLOAT, NCCL_SUM, nccl_comm,
                           NULL) == 0,
            "ncclAllReduce failed");
    CU(cuStreamSynchronize(NULL));
}

static double seconds_per_call(void (*method)(int), int count, int calls)
{
    MPI_Barrier(MPI_COMM_WORLD);
    double seconds = -MPI_Wtime();
    for (int i = 0; i < calls; i++) {
        method(count);
    }
    seconds = (seconds + MPI_Wtime()) / calls;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

static void measure(void (*method)(int), int count)
{
    size_t bytes = (size_t)count * sizeof(float);
    CU(cuMemAlloc(&in, bytes));
    CU(cuMemAlloc(&out, bytes));
    CU(cuMemAllocHost((void **)&pinned, bytes));
    for (int i = 0; i < count; i++) {
        pinned[i] = (float)((rank + 1) * (i % 1021));
    }
    CU(cuMemcpyHtoD(in, pinned, bytes));

    method(count);
    double calls = SECONDS_PER_SIZE / seconds_per_call(method, count, 1);
    double seconds =
        seconds_per_call(method, count, calls < MOST_CALLS ? (int)calls + 1 : MOST_CALLS);

    CU(cuMemcpyDtoH(pinned, out, bytes));
    int weight = ranks * (ranks + 1) / 2;
    for (int i = 0; i < count; i++) {
        require(pinned[i] == (float)(weight * (i % 1021)), "the sum is wrong");
    }
    if (rank == 0) {
        printf("%zu %.2f\n", bytes, seconds * 1e6);
        fflush(stdout);
    }
    CU(cuMemFree(in));
    CU(cuMemFree(out));
    CU(cuMemFreeHost(pinned));
}

int main(int argc, char **argv)
{
    int gpus;
    CUdevice device;
    CUcontext context;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    require(argc > 2, "usage: timing mpi|staging|nccl BYTES...");
    CU(cuInit(0));
    CU(cuDeviceGetCount(&gpus));
    CU(cuDeviceGet(&device, rank % gpus));
    CU(cuDevicePrimaryCtxRetain(&context, device));
    CU(cuCtxSetCurrent(context));

    void (*method)(int) = by_staging;
    if (strcmp(argv[1], "nccl") == 0) {
        require(ranks <= gpus, "NCCL needs a GPU for each rank");
        start_nccl();
        method = by_nccl;
    } else if (strcmp(argv[1], "mpi") == 0) {
        require(MPIX_Query_cuda_support(), "this MPI does not take device buffers");
        method = by_mpi;
    }
    for (int i = 2; i < argc; i++) {
        measure(method, (int)(strtoul(argv[i], NULL, 10) / sizeof(float)));
    }
    return MPI_Finalize();
}
