#include "launcher/diagnose/traces.h"

#include "base/settings.h"

#include <sys/mman.h>
#include <unistd.h>

ruct_error ruct_traces_prepare(const char *setting, bool *are_expected)
{
    char path[PATH_MAX];
    *are_expected = ruct_settings_trace_path(setting, path, sizeof path);
    return *are_expected ? ruct_trace_file_prepare(path) : RUCT_OK;
}

void ruct_traces_take(const ruct_monitor *monitor, int job_size, int rank, ruct_trace_sink *sink,
                      void *context)
{
    /* Unlike a mapping, a read of the hole that an untraced rank leaves takes no memory. */
    off_t offset = (off_t)ruct_page_trace_offset(rank, job_size);
    ruct_trace_header header;
    if (monitor->mappings == NULL ||
        pread(monitor->memory, &header, sizeof header, offset) != sizeof header ||
        header.job_size == 0) {
        return;
    }
    void *trace = mmap(NULL, RUCT_TRACE_STRIDE, PROT_READ, MAP_SHARED, monitor->memory, offset);
    if (trace == MAP_FAILED) {
        return;
    }
    ruct_byte_queue packed = {0};
    if (ruct_trace_pack(trace, &packed) == RUCT_OK) {
        sink(context, ruct_byte_queue_front(&packed), packed.length);
    }
    ruct_byte_queue_clear(&packed);
    munmap(trace, RUCT_TRACE_STRIDE);
}

void ruct_traces_to_file(void *file, const char *packed, size_t length)
{
    ruct_trace_file_add(file, packed, length);
}

void ruct_traces_close(ruct_trace_file *file, bool quietly)
{
    const char *outcome = ruct_trace_file_close(file);
    if (outcome != NULL && !quietly) {
        fprintf(stderr, "ructrun: %s\n", outcome);
    }
}
