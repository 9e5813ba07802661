/* Averages gradients that never leave the GPUs.
 *
 * Each rank's kernel writes its gradient, MPI_Allreduce adds them up in device memory, and another
 * kernel divides by the number of ranks.
 *
 *     nvcc -ccbin ructcxx cuda_average.cu -o cuda_average && ructrun -n 4 ./cuda_average
 */
#include <mpi.h>

#include <mpi-ext.h>

#include <cstdio>
#include <vector>

constexpr int COUNT = 1 << 24;
constexpr int THREADS = 256;

__host__ __device__ static float gradient_of(float rank, int i)
{
    return rank + float(i % 1000);
}

__global__ static void compute(float *gradient, int rank)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    gradient[i] = gradient_of(float(rank), i);
}

__global__ static void divide(float *gradient, int ranks)
{
    gradient[blockIdx.x * blockDim.x + threadIdx.x] /= float(ranks);
}

static void check(cudaError_t error)
{
    if (error != cudaSuccess) {
        std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

/* A host's ranks take its GPUs in turn, and share them if there are too few. */
static void choose_gpu()
{
    MPI_Comm host;
    int local_rank, gpus;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &local_rank);
    MPI_Comm_free(&host);
    check(cudaGetDeviceCount(&gpus));
    check(cudaSetDevice(local_rank % gpus));
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (!MPIX_Query_cuda_support()) {
        std::fprintf(stderr, "This example needs a CUDA driver.\n");
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    choose_gpu();

    float *gradient;
    check(cudaMalloc(&gradient, COUNT * sizeof *gradient));
    compute<<<COUNT / THREADS, THREADS>>>(gradient, rank);
    check(cudaStreamSynchronize(nullptr));
    MPI_Allreduce(MPI_IN_PLACE, gradient, COUNT, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    divide<<<COUNT / THREADS, THREADS>>>(gradient, ranks);

    std::vector<float> average(COUNT);
    check(cudaMemcpy(average.data(), gradient, COUNT * sizeof *gradient, cudaMemcpyDeviceToHost));
    check(cudaFree(gradient));
    int wrong = 0;
    for (int i = 0; i < COUNT; i++) {
        wrong += average[i] != gradient_of(float(ranks - 1) / 2, i);
    }
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) {
        std::printf("%d ranks averaged %d floats; %d are wrong\n", ranks, COUNT, wrong);
    }
    MPI_Finalize();
    return wrong != 0;
}
