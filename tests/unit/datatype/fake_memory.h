/* A ruct_memory over the host's, which counts its calls and checks their arguments. */
#pragma once

#include "datatype/data.h"

#include "support/unit.h"

static struct {
    size_t calls;
    const char *hole; /* A read that covers this byte fails. */
} fake;

static inline ruct_error fake_read(const ruct_memory *memory, void *host, const void *from,
                                   ruct_rows rows)
{
    (void)memory;
    fake.calls++;
    assert_true(rows.width > 0 && rows.height > 0 && rows.pitch >= rows.width);
    for (size_t i = 0; i < rows.height; i++) {
        const char *row = (const char *)from + i * rows.pitch;
        if ((uintptr_t)fake.hole - (uintptr_t)row < rows.width) {
            return ruct_fail(RUCT_ERR_DEVICE, "no such device memory");
        }
        memcpy((char *)host + i * rows.width, row, rows.width);
    }
    return RUCT_OK;
}

static inline ruct_error fake_write(const ruct_memory *memory, void *to, const void *host,
                                    ruct_rows rows)
{
    (void)memory;
    fake.calls++;
    assert_true(rows.width > 0 && rows.height > 0 && rows.pitch >= rows.width);
    for (size_t i = 0; i < rows.height; i++) {
        memcpy((char *)to + i * rows.pitch, (const char *)host + i * rows.width, rows.width);
    }
    return RUCT_OK;
}

static inline ruct_error fake_scatter(const ruct_memory *memory, void *to, const void *host,
                                      const ruct_piece *pieces, size_t count)
{
    (void)memory;
    fake.calls++;
    size_t done = 0;
    for (size_t i = 0; i < count; done += pieces[i++].length) {
        assert_true(i == 0 || pieces[i].offset >= pieces[i - 1].offset);
        memcpy((char *)to + pieces[i].offset, (const char *)host + done, pieces[i].length);
    }
    assert_true(count <= 8192 && done <= RUCT_MIB);
    return RUCT_OK;
}

static const ruct_memory fake_rows_only = {.read = fake_read, .write = fake_write};
static const ruct_memory fake_scattering = {
    .read = fake_read, .write = fake_write, .scatter = fake_scatter};
