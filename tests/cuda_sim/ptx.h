/* What the C that translate.py writes needs from the simulator. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define PTX_MAX_PARAMETERS 16
#define PTX_PARAMETER_BYTES 4096

/* Addresses that the running kernel may touch, and where their bytes are. */
typedef struct {
    uint64_t start;
    uint64_t size;
    char *bytes;
    bool on_host;
} ptx_window;

#define PTX_WINDOWS 12

typedef struct {
    uint32_t tid;
    uint32_t ntid;
    uint32_t ctaid;
    uint32_t nctaid;
    ptx_window *windows; /* The PTX_WINDOWS that were used last. */
    char *parameters;
    uint64_t parameter_bytes;
    const char *kernel;
    const void *context;
} ptx_thread;

typedef struct {
    const char *name;
    void (*run)(const ptx_thread *thread);
    struct {
        uint16_t offset;
        uint16_t size;
    } parameters[PTX_MAX_PARAMETERS + 1]; /* Ends with a size of 0. */
} ptx_kernel;

/* Ends with a null name. */
extern const ptx_kernel ptx_kernels[];

typedef uint8_t ptx_u8;
typedef uint16_t ptx_u16 __attribute__((may_alias));
typedef uint32_t ptx_u32 __attribute__((may_alias));
typedef uint64_t ptx_u64 __attribute__((may_alias));

/* Ends the process if a GPU would fault on this access. */
char *ptx_access(const ptx_thread *thread, uint64_t address, uint64_t size);

_Noreturn void ptx_bad_parameter(const ptx_thread *thread, uint64_t offset);

static inline char *ptx_parameter(const ptx_thread *thread, uint64_t offset, uint64_t size)
{
    if (offset % size != 0 || offset >= thread->parameter_bytes) {
        ptx_bad_parameter(thread, offset);
    }
    return thread->parameters + offset;
}

/* PTX allows any distance. */
static inline uint64_t ptx_shift_left(uint64_t value, uint32_t distance)
{
    return distance < 64 ? value << distance : 0;
}

static inline uint64_t ptx_shift_right(uint64_t value, uint32_t distance)
{
    return distance < 64 ? value >> distance : 0;
}

static inline int64_t ptx_shift_right_signed(int64_t value, uint32_t distance)
{
    return value >> (distance < 64 ? distance : 63);
}

/* Each four bits of `selector` pick one of eight bytes, or that byte's sign. */
static inline uint64_t ptx_permute(uint64_t low, uint64_t high, uint64_t selector)
{
    uint64_t result = 0;
    for (int i = 0; i < 4; i++, selector >>= 4) {
        uint64_t byte = ((high << 32 | low) >> 8 * (selector & 7)) & 0xff;
        result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
}

static inline double ptx_f64_value(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint64_t ptx_f64_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float ptx_f32_value(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Below double precision, a GPU's arithmetic gives one NaN only. */
static inline uint32_t ptx_f32_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return isnan(value) ? 0x7fffffff : bits;
}

float ptx_f16_value(uint16_t bits);
uint16_t ptx_f16_bits(float value);
