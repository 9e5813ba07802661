#include "gpu/slots.h"

#include <stdlib.h>

#define BANK_SIZE (RUCT_GPU_SLOTS * RUCT_GPU_SLOT_SIZE)

static ruct_gpu_bank device_banks[64 * RUCT_MIB / BANK_SIZE];
static ruct_gpu_bank pinned_banks[128 * RUCT_MIB / BANK_SIZE];

typedef struct import {
    struct import *next;
    ruct_gpu_context *context;
    int owner;
    ruct_gpu_export exported;
    ruct_cu_address base; /* 0 if it could not be opened. */
    unsigned long long buffer_id;
} import;

static import *imports;

/* CUDA may not be asked about a destroyed context, but it may be about an address. It gives an
 * address out again, but never an id. 0 if nothing lies there. */
static unsigned long long buffer_id_at(ruct_cu_address address)
{
    unsigned long long id = 0;
    unsigned attribute = RUCT_CU_POINTER_ATTRIBUTE_BUFFER_ID;
    void *value = &id;
    ruct_cuda.cuPointerGetAttributes(1, &attribute, &value, address);
    return id;
}

static bool still_lies_at(ruct_cu_address address, unsigned long long buffer_id)
{
    return buffer_id != 0 && buffer_id_at(address) == buffer_id;
}

/* Returns an idle bank of this context, or else an unused entry for a new one, or else NULL. */
static ruct_gpu_bank *find_bank(ruct_gpu_bank *banks, size_t count, const ruct_gpu_context *context)
{
    ruct_gpu_bank *vacant = NULL;
    for (ruct_gpu_bank *bank = banks; bank < banks + count; bank++) {
        if (bank->taken) {
            continue;
        }
        if (bank->context == context) {
            return bank;
        }
        if (vacant == NULL && (bank->context == NULL || bank->context->replaced)) {
            vacant = bank;
        }
    }
    return vacant;
}

static ruct_error allocate_device(ruct_gpu_bank *bank)
{
    static uint32_t allocated;
    ruct_cu_address base = 0;
    RUCT_TRY(RUCT_CUDA(cuMemAlloc_v2, &base, BANK_SIZE));
    bank->base = (char *)(uintptr_t)base;
    bank->buffer_id = buffer_id_at(base);
    bank->exported.serial = ++allocated;
    bank->exported.bank = (uint8_t)(bank - device_banks);
    bank->exported.valid =
        ruct_cuda.cuIpcGetMemHandle(&bank->exported.handle, base) == RUCT_CUDA_SUCCESS;
    return RUCT_OK;
}

/* With unified addressing, kernels reach it at the host's address. */
static ruct_error allocate_pinned(ruct_gpu_bank *bank)
{
    return RUCT_CUDA(cuMemHostAlloc, (void **)&bank->base, BANK_SIZE,
                     RUCT_CU_MEMHOSTALLOC_DEVICEMAP);
}

static ruct_error take(ruct_gpu_bank *bank, ruct_error (*allocate)(ruct_gpu_bank *),
                       ruct_gpu_context *context, ruct_gpu_bank **taken)
{
    if (bank == NULL) {
        return ruct_fail(RUCT_ERR_DEVICE, "other operations hold all the scratch memory");
    }
    if (bank->context != context) {
        *bank = (ruct_gpu_bank){0};
        RUCT_TRY(ruct_gpu_context_enter(context));
        ruct_error error = allocate(bank);
        ruct_gpu_context_leave();
        RUCT_TRY(error);
        bank->context = context;
    }
    bank->taken = true;
    *taken = bank;
    return RUCT_OK;
}

ruct_error ruct_gpu_slots_take_device(ruct_gpu_context *context, ruct_gpu_bank **bank)
{
    return take(find_bank(device_banks, RUCT_LENGTH(device_banks), context), allocate_device,
                context, bank);
}

ruct_error ruct_gpu_slots_take_pinned(ruct_gpu_context *context, ruct_gpu_bank **bank)
{
    return take(find_bank(pinned_banks, RUCT_LENGTH(pinned_banks), context), allocate_pinned,
                context, bank);
}

void ruct_gpu_slots_give_back(ruct_gpu_bank *bank)
{
    if (bank != NULL) {
        bank->taken = false;
    }
}

static void close_import(import **link)
{
    import *closing = *link;
    *link = closing->next;
    if (closing->base != 0 && ruct_gpu_context_enter_if_alive(closing->context)) {
        ruct_cuda.cuIpcCloseMemHandle(closing->base);
        ruct_gpu_context_leave();
    }
    free(closing);
}

static char *open_import(ruct_gpu_context *context, int owner, const ruct_gpu_export *exported)
{
    import *opened = malloc(sizeof *opened);
    if (opened == NULL || ruct_gpu_context_enter(context) != RUCT_OK) {
        free(opened);
        return NULL;
    }
    *opened = (import){.next = imports, .context = context, .owner = owner, .exported = *exported};
    imports = opened;
    /* Trying is the only test of reach: ranks need not see the same devices. */
    if (ruct_cuda.cuIpcOpenMemHandle_v2(&opened->base, exported->handle,
                                        RUCT_CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS) !=
        RUCT_CUDA_SUCCESS) {
        opened->base = 0;
    } else {
        opened->buffer_id = buffer_id_at(opened->base);
    }
    ruct_gpu_context_leave();
    return (char *)(uintptr_t)opened->base;
}

/* The link to the mapping of this bank or of an earlier one in its place, or else the list's end.
 */
static import **find_import(const ruct_gpu_context *context, int owner,
                            const ruct_gpu_export *exported)
{
    import **link = &imports;
    while (*link != NULL && ((*link)->context != context || (*link)->owner != owner ||
                             (*link)->exported.bank != exported->bank)) {
        link = &(*link)->next;
    }
    return link;
}

char *ruct_gpu_slots_import(ruct_gpu_context *context, int owner, const ruct_gpu_export *exported)
{
    if (!exported->valid) {
        return NULL;
    }
    import **link = find_import(context, owner, exported);
    if (*link != NULL) {
        if (memcmp(&(*link)->exported.handle, &exported->handle, sizeof exported->handle) == 0) {
            return (char *)(uintptr_t)(*link)->base;
        }
        close_import(link); /* The owner has reset its device. */
    }
    return open_import(context, owner, exported);
}

bool ruct_gpu_slots_bank_is_alive(const ruct_gpu_bank *bank)
{
    return still_lies_at((uintptr_t)bank->base, bank->buffer_id);
}

bool ruct_gpu_slots_import_is_alive(const ruct_gpu_context *context, int owner,
                                    const ruct_gpu_export *exported)
{
    const import *known = *find_import(context, owner, exported);
    return known != NULL && still_lies_at(known->base, known->buffer_id);
}

void ruct_gpu_slots_close_imports(void)
{
    while (imports != NULL) {
        close_import(&imports);
    }
}

static void free_banks(ruct_gpu_bank *banks, size_t count)
{
    for (ruct_gpu_bank *bank = banks; bank < banks + count; bank++) {
        if (bank->context != NULL && ruct_gpu_context_enter_if_alive(bank->context)) {
            if (banks == pinned_banks) {
                ruct_cuda.cuMemFreeHost(bank->base);
            } else {
                ruct_cuda.cuMemFree_v2((uintptr_t)bank->base);
            }
            ruct_gpu_context_leave();
        }
        *bank = (ruct_gpu_bank){0};
    }
}

void ruct_gpu_slots_finalize(void)
{
    ruct_gpu_slots_close_imports();
    free_banks(device_banks, RUCT_LENGTH(device_banks));
    free_banks(pinned_banks, RUCT_LENGTH(pinned_banks));
}
