/* The bounce buffers through which data goes from one GPU to another. A slot holds what is on its
 * way in one step. A bank is one allocation of RUCT_GPU_SLOTS slots, on a device or pinned
 * on the host. This module owns the banks, and lends them out.
 *
 * An operation takes the banks that it needs and never waits for one. A bank lasts until
 * ruct_gpu_finalize, or until its context is reset, so a neighbour maps it only once; a program's
 * own memory is never exported. Callers hold the library's lock.
 */
#pragma once

#include "gpu/context.h"

#define RUCT_GPU_SLOTS 4
#define RUCT_GPU_SLOT_SIZE (4 * RUCT_MIB)

/* What another process on this host needs to map a bank. */
typedef struct {
    ruct_cu_ipc_handle handle;
    uint32_t serial; /* No other bank of the process has had it. */
    uint8_t bank;
    bool valid;
} ruct_gpu_export;

typedef struct {
    ruct_gpu_context *context; /* NULL while it has no memory. */
    char *base;
    unsigned long long buffer_id; /* CUDA's, for a bank on a device. */
    ruct_gpu_export exported;
    bool taken;
} ruct_gpu_bank;

/* These fail if memory is short, or if other operations hold all the banks that we allow. */
RUCT_MUST_USE ruct_error ruct_gpu_slots_take_device(ruct_gpu_context *context,
                                                    ruct_gpu_bank **bank);
RUCT_MUST_USE ruct_error ruct_gpu_slots_take_pinned(ruct_gpu_context *context,
                                                    ruct_gpu_bank **bank);

/* Does nothing to NULL. */
void ruct_gpu_slots_give_back(ruct_gpu_bank *bank);

/* Maps a bank of `owner`, a rank of the job, by CUDA IPC. Returns its address for this context's
 * kernels, or NULL if they cannot reach it. Both results are cached. */
char *ruct_gpu_slots_import(ruct_gpu_context *context, int owner, const ruct_gpu_export *exported);

/* Whether a bank on a device, or a mapping that the last function made, is still there: it goes
 * when the program resets or destroys its context. */
bool ruct_gpu_slots_bank_is_alive(const ruct_gpu_bank *bank);
bool ruct_gpu_slots_import_is_alive(const ruct_gpu_context *context, int owner,
                                    const ruct_gpu_export *exported);

/* CUDA demands that importers close a bank before its owner frees it. */
void ruct_gpu_slots_close_imports(void);
void ruct_gpu_slots_finalize(void);
