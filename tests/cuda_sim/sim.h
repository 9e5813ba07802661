/* A simulated CUDA driver, at least as strict as the real one. This is what its files share.
 *
 * What the real driver reports, it reports. What would be undefined there ends the process here,
 * with a message. One recursive lock guards all state. Handles are never freed, so a stale one is
 * recognised.
 */
#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include "control.h"

#include <stdbool.h>
#include <stdint.h>

#define SIM_MAX_DEVICES 16
#define SIM_DEVICE_BYTES ((size_t)16 << 30)
#define SIM_MAX_PITCH INT32_MAX
#define SIM_EXPORT __attribute__((visibility("default")))

#define SIM_TRY(call)                 \
    do {                              \
        CUresult tried_ = (call);     \
        if (tried_ != CUDA_SUCCESS) { \
            return tried_;            \
        }                             \
    } while (0)

#define SIM_REQUIRE(condition, error) SIM_TRY((condition) ? CUDA_SUCCESS : CUDA_ERROR_##error)

/* entry.c */

typedef enum {
    SIM_NEEDS_NOTHING,
    SIM_NEEDS_INIT,
    SIM_NEEDS_CONTEXT,
} sim_need;

/* Opens every function of the API: takes the lock until the function returns, counts the call,
 * and gives the error that a test has asked for or that the driver's state calls for. */
#define SIM_ENTER(need)                                                    \
    __attribute__((cleanup(sim_unlock), unused)) int locked_ = sim_lock(); \
    SIM_TRY(sim_admit(__func__, SIM_NEEDS_##need))

#define SIM_ENTER_DEVICE(device) \
    SIM_ENTER(INIT);             \
    SIM_REQUIRE((device) >= 0 && (device) < sim_device_count, INVALID_DEVICE)

/* entry.c counts the calls, and the other files the rest. */
extern cuda_sim_counts sim_counts;

int sim_lock(void);
void sim_unlock(const int *locked);
CUresult sim_admit(const char *symbol, sim_need need);
__attribute__((format(printf, 1, 2))) _Noreturn void sim_violation(const char *format, ...);

/* Whether CUDA_SIM_STRICT is 1. */
bool sim_is_strict(void);

/* Zeroed, and kept for good. */
void *sim_new_handle(size_t size);

/* capture.c */

/* Fails, and spoils the capture, if one is under way that forbids the call. */
CUresult sim_capture_admit(const char *symbol);

/* device.c */

extern int sim_device_count; /* 0 until cuInit has succeeded. */

/* The device's number on this host, whatever this process can see. */
int sim_physical_device(CUdevice device);

/* Whether `device` has peer access to a physical device, which may be hidden. */
bool sim_device_reaches(CUdevice device, int physical_device);

/* context.c */

struct CUctx_st {
    unsigned long long id; /* 0 while it is destroyed, or primary and not active. */
    CUdevice device;
    bool primary;
    int retained;
    unsigned flags;
    unsigned peers; /* A bit for each device whose memory its kernels may touch. */
    CUresult fault; /* Sticky. */
    CUstream streams;
    CUstream legacy;
};

/* The calling thread's, or NULL. */
CUcontext sim_current(void);
CUresult sim_context_check(CUcontext context);

/* Fails if the context has been destroyed since it had this id. */
CUresult sim_context_expect(CUcontext context, unsigned long long id, const char *what);

/* memory.c */

typedef enum {
    SIM_DEVICE,
    SIM_IMPORTED,
    SIM_POOL,
    SIM_RESERVED,
    SIM_MANAGED,
    SIM_PINNED,
    SIM_REGISTERED,
} sim_kind;

#define SIM_GRANULE ((size_t)2 << 20)

/* A device's memory is PROT_NONE at `start`, so a host access faults; its bytes are at `bytes`. */
typedef struct {
    uint64_t start;
    size_t size;
    char *bytes;
    sim_kind kind;
    CUcontext context; /* NULL for SIM_POOL and SIM_RESERVED. */
    CUdevice device;
    unsigned long long id;
    int file;           /* -1 unless it is exported or imported. */
    uint64_t inode;     /* The file's. */
    int opens;          /* SIM_IMPORTED */
    unsigned *granules; /* SIM_RESERVED: see virtual.c. */
} sim_region;

extern size_t sim_device_bytes;

/* Pointers to regions last until the next allocation or free. */
sim_region *sim_region_at(uint64_t address);
sim_region *sim_region_imported(uint64_t inode, CUdevice device);
CUresult sim_region_create(sim_kind kind, size_t size, sim_region **region);
void sim_region_destroy(sim_region *region);
void sim_memory_destroy_all(CUcontext context);

/* Where the bytes of a range that a copy names are; NULL if they are not all in one allocation.
 * The host's ordinary memory stands for itself. */
char *sim_memory_resolve(uint64_t address, size_t size);

static inline bool sim_region_is_on_device(const sim_region *region)
{
    return region != NULL && region->kind != SIM_PINNED && region->kind != SIM_REGISTERED;
}

/* virtual.c */

/* The mapped addresses around `address` that `device`, or any device if it is -1, may access. */
bool sim_virtual_span(const sim_region *region, uint64_t address, CUdevice device, uint64_t *start,
                      size_t *size);

/* stream.c */

/* The start of a malloc'ed piece of work, which the stream frees after it has run. */
typedef struct sim_work {
    void (*run)(struct sim_work *work, CUcontext context);
    bool (*try_to_end)(void *subject); /* In place of `run`, for a kernel that may spin. */
    void *subject;
    struct sim_work *next;
    uint64_t number;
    int64_t queued_at;
    long hand_overs;  /* What sim_counts will show once it has run; 0 if it moves no data. */
    CUstream awaited; /* It cannot run before this stream has passed `awaited_number`. */
    uint64_t awaited_number;
} sim_work;

/* Turns the special handles into the current context's legacy stream. */
CUresult sim_stream_resolve(CUstream *stream);
CUcontext sim_stream_context(CUstream stream);
void *sim_work_new(size_t size, void (*run)(sim_work *, CUcontext));
void sim_stream_add(CUstream stream, sim_work *work);
CUresult sim_stream_drain(CUstream stream);
CUresult sim_streams_drain(CUcontext context);
void sim_streams_destroy_all(CUcontext context);
void sim_launch_spinning(void *stream, bool (*try_to_end)(void *), void *subject);
void sim_hold_default_stream(void);
void sim_release_default_stream(void);
