#include "diag/trace.h"

#include "base/hash.h"

#include <stdio.h>
#include <string.h>

enum {
    EVENTS_OF_A_JOB = 1 << 21,
    EVENTS_MIN = 256,
    PROGRAMS_NAMES_MAX = RUCT_TRACE_NAMES_MAX - 1024,
    NAME_SLOTS = 2 * RUCT_TRACE_NAMES_MAX,
};

/* The numbers of this rank's names, by their hash. */
static uint16_t name_slots[NAME_SLOTS];

void ruct_trace_begin(ruct_trace *trace, const ruct_trace_header *header)
{
    trace->capacity = RUCT_TRACE_EVENTS_MAX;
    while (trace->capacity > EVENTS_MIN &&
           trace->capacity * (uint64_t)header->job_size > EVENTS_OF_A_JOB) {
        trace->capacity /= 2;
    }
    /* Now, so that the program's calls take no page faults. */
    memset(trace->ring, 0, trace->capacity * sizeof trace->ring[0]);
    trace->header = *header;
    trace->header.name_count = 1;
}

/* The slot that has this name, or else the empty one where it belongs. */
static uint16_t *slot_of(const ruct_trace *trace, const char *text)
{
    size_t slot = ruct_hash32_text(text) % NAME_SLOTS;
    while (name_slots[slot] != 0 && strcmp(trace->names[name_slots[slot]].text, text) != 0) {
        slot = (slot + 1) % NAME_SLOTS;
    }
    return &name_slots[slot];
}

uint16_t ruct_trace_intern(ruct_trace *trace, const char *text, bool is_the_programs)
{
    uint32_t count = trace->header.name_count;
    if (is_the_programs && count >= PROGRAMS_NAMES_MAX && *slot_of(trace, text) == 0) {
        text = "(name dropped)";
    }
    uint16_t *slot = slot_of(trace, text);
    if (*slot == 0 && count < RUCT_TRACE_NAMES_MAX) {
        snprintf(trace->names[count].text, sizeof trace->names[count].text, "%s", text);
        *slot = (uint16_t)trace->header.name_count++;
    }
    return *slot;
}

/* The counts are bounded again, as a rank that has crashed may have written anywhere. */
ruct_error ruct_trace_pack(const ruct_trace *trace, ruct_byte_queue *out)
{
    uint64_t written = atomic_load_explicit(&trace->written, memory_order_acquire);
    uint64_t capacity = RUCT_MIN(RUCT_MAX(trace->capacity, 1), RUCT_TRACE_EVENTS_MAX);
    /* The oldest entry of a full ring may be half overwritten. */
    uint64_t kept = RUCT_MIN(written, capacity - 1);

    ruct_trace_header header = trace->header;
    header.last = ruct_anchor_take(header.uses_counter);
    header.dropped += written - kept;
    header.name_count = RUCT_MIN(header.name_count, RUCT_TRACE_NAMES_MAX);
    header.event_count = (uint32_t)kept;
    for (size_t i = 0; i < RUCT_LENGTH(trace->open); i++) {
        header.event_count += trace->open[i].start != 0;
    }
    RUCT_TRY(ruct_byte_queue_append(out, &header, sizeof header));
    RUCT_TRY(ruct_byte_queue_append(out, trace->names, header.name_count * sizeof trace->names[0]));

    uint64_t oldest = (written - kept) % capacity;
    uint64_t to_the_end = RUCT_MIN(kept, capacity - oldest);
    RUCT_TRY(ruct_byte_queue_append(out, &trace->ring[oldest], to_the_end * sizeof trace->ring[0]));
    RUCT_TRY(ruct_byte_queue_append(out, trace->ring, (kept - to_the_end) * sizeof trace->ring[0]));
    for (size_t i = 0; i < RUCT_LENGTH(trace->open); i++) {
        if (trace->open[i].start != 0) {
            RUCT_TRY(ruct_byte_queue_append(out, &trace->open[i], sizeof trace->open[i]));
        }
    }
    return RUCT_OK;
}
