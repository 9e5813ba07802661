/* What tests can ask of the simulated driver alone. They find it with dlsym, as cuda_sim_control,
 * so that the same programs run on a real driver.
 *
 * The simulator also reads these variables, in cuInit:
 *
 *   CUDA_SIM_DEVICES      how many GPUs the host has; 4 by default, and at most 16
 *   CUDA_VISIBLE_DEVICES  ordinals, as for the real driver
 *   CUDA_SIM_PEERS        the only GPUs that others can access, such as "0,2"; all by default
 *   CUDA_SIM_LINKS        nvlink joins all GPUs; with pcie, only GPUs 2n and 2n + 1 share a switch.
 *                         Without it NVML does not start
 *   CUDA_SIM_STRICT       1 ends the process if it frees memory that another has mapped, or uses a
 *                         stream or an event of a destroyed context; real drivers tolerate both
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* In place of a symbol: running a kernel. Its failure is sticky, like a real kernel's. */
#define CUDA_SIM_KERNEL "kernel"

/* What this process has asked of the driver so far. The simulator cannot time, so tests hold the
 * difference across a call to a limit. */
typedef struct {
    /* Polls aside, and the switch of a thread's capture mode, which does not reach the device. */
    long driver_calls;
    long blocking_waits;
    /* The longest chain of kernels and copies, each of which was queued after the host had seen
     * the one before it end. */
    long hand_overs;
    /* What copies have moved between a device and the host, and kernels have touched there. */
    size_t host_bytes;
    long urgent_streams; /* Those made with the greatest priority. */
} cuda_sim_counts;

typedef struct {
    /* After `successes` more calls, `symbol` always gives `error`. NULL ends that. */
    void (*fail)(const char *symbol, int error, long successes);
    long (*calls)(const char *symbol);
    /* What cuMemAlloc has given and nobody has freed. */
    size_t (*device_bytes)(void);
    cuda_sim_counts (*counts)(void);
    /* Queues a kernel on the current context's default stream that runs until the next function is
     * called. To block on it meanwhile ends the process. */
    void (*hold_default_stream)(void);
    void (*release_default_stream)(void);
    /* For the stand-in for NCCL: queues a kernel that spins until `run` gives true. That may use
     * the bytes behind a device's address. */
    void (*launch)(void *stream, bool (*run)(void *), void *subject);
    char *(*bytes_at)(const void *address, size_t size);
} cuda_sim_controls;
