/* A libnvidia-ml.so.1 that cannot start: UCX's CUDA module links against one, and needs no more. */

#define DRIVER_NOT_LOADED 9

int nvmlInit_v2(void)
{
    return DRIVER_NOT_LOADED;
}

const char *nvmlErrorString(int result)
{
    (void)result;
    return "the simulated driver has no NVML";
}
