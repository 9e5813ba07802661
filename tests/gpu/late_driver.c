/* A program that is not linked with the driver, as Python is not.
 *
 *   late_driver host            reduces host memory, and says whether the driver got loaded
 *   late_driver query           prints the answers of the CUDA queries
 *   late_driver load LIBRARY    opens and closes LIBRARY, then loads the driver, all after MPI_Init
 *   late_driver after N M       makes N calls on the host, loads the driver, and makes M on a GPU
 */
#include "gpu/device.h"

#define COUNT (1 << 17)

static void sum_on_host(void)
{
    static unsigned vector[COUNT];
    vector[COUNT - 1] = 1;
    vector_sum(vector, COUNT);
    REQUIRE(vector[COUNT - 1] == (unsigned)ranks);
}

static bool is_loaded(const char *name)
{
    void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    return library != NULL && dlclose(library) == 0;
}

static void query(void)
{
    int cuda = -1;
    int hip = -1;
    int found = 0;
    char kinds[MPI_MAX_INFO_VAL] = "";
    int length = sizeof kinds;
    MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &cuda);
    MPIX_GPU_query_support(MPIX_GPU_SUPPORT_HIP, &hip);
    MPI_Info info;
    MPI_Comm_get_info(MPI_COMM_WORLD, &info);
    MPI_Info_get_string(info, "mpi_memory_alloc_kinds", &length, kinds, &found);
    MPI_Info_free(&info);
    printf("macro %d, cuda %d %d, hip %d %d, kinds %s\n", MPIX_CUDA_AWARE_SUPPORT,
           MPIX_Query_cuda_support(), cuda, MPIX_Query_hip_support(), hip, kinds);
}

#define STRING(symbol) #symbol
#define LATE(symbol) ((__typeof__(symbol) *)dlsym(driver, STRING(symbol)))

static void load_and_sum_on_device(long calls)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    REQUIRE(driver != NULL);
    CUdeviceptr vector;
    unsigned last;
    CU(LATE(cuInit)(0));
    CU(LATE(cuDevicePrimaryCtxRetain)(&context, 0));
    CU(LATE(cuCtxSetCurrent)(context));
    CU(LATE(cuMemAlloc)(&vector, COUNT * sizeof last));
    for (; calls > 0; calls--) {
        CU(LATE(cuMemsetD32)(vector, 3, COUNT));
        vector_sum((unsigned *)vector, COUNT);
        CU(LATE(cuMemcpyDtoH)(&last, vector + (COUNT - 1) * sizeof last, sizeof last));
        REQUIRE(last == 3U * (unsigned)ranks);
    }
}

static void load(const char *plug_in)
{
    /* The library last saw the plug-in at the end of the dynamic linker's list. */
    sum_on_host();
    void *library = dlopen(plug_in, RTLD_NOW);
    REQUIRE(library != NULL);
    sum_on_host();
    dlclose(library);
    REQUIRE(strstr(plug_in, ".so.") != NULL || !is_loaded(plug_in));
    load_and_sum_on_device(1);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    REQUIRE(argc > 1);
    if (strcmp(argv[1], "query") == 0) {
        query();
    } else if (strcmp(argv[1], "load") == 0) {
        load(argv[2]);
    } else if (strcmp(argv[1], "after") == 0) {
        for (long calls = strtol(argv[2], NULL, 10); calls > 0; calls--) {
            sum_on_host();
        }
        load_and_sum_on_device(strtol(argv[3], NULL, 10));
    } else {
        sum_on_host();
        sum_on_host();
        printf("driver %s\n", is_loaded("libcuda.so.1") ? "loaded" : "absent");
    }
    return MPI_Finalize();
}
