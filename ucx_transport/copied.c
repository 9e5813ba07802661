#include "ucx_transport/copied.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void *start_pack(void *context, const void *buffer, size_t count)
{
    (void)context, (void)count;
    return (void *)buffer;
}

static size_t packed_size(void *state)
{
    return ((const ruct_ucx_buffer *)state)->size;
}

static size_t pack(void *state, size_t offset, void *to, size_t room)
{
    const ruct_ucx_buffer *buffer = state;
    size_t size = RUCT_MIN(room, buffer->size - offset);
    memcpy(to, (const char *)buffer->address + offset, size);
    return size;
}

static void finish(void *state)
{
    (void)state;
}

ucs_status_t ruct_ucx_create_copied_buffer(ucp_datatype_t *datatype)
{
    static const ucp_generic_dt_ops_t packing = {
        .start_pack = start_pack, .packed_size = packed_size, .pack = pack, .finish = finish};
    return ruct_ucp.dt_create_generic(&packing, NULL, datatype);
}

/* The kernel adds 0 to a word of the buffer, atomically. A fault gives an error, not a signal. */
bool ruct_ucx_is_writable(ruct_ucx_buffer buffer)
{
    uint32_t unused = 0;
    uintptr_t word = ruct_round_up((uintptr_t)buffer.address, sizeof unused);
    return buffer.size >= 2 * sizeof unused &&
           syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, NULL, word,
                   FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}
