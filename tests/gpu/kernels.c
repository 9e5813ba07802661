/* Every op on every type that has a kernel, with any bits for operands, and buffers that are
 * aligned to a vector, skewed alike, or skewed differently. Run it on two ranks, where the order of
 * a reduction cannot matter. */
#include "gpu/device.h"

#define BLOCK_ALIGNMENT 256

static size_t skew;
static size_t skew_step;

static void *skewed_allocate(size_t bytes)
{
    skew = (skew + skew_step) % 16;
    return (char *)device_allocate(skew + bytes) + skew;
}

static void skewed_release(void *buffer)
{
    device_release((char *)buffer - (uintptr_t)buffer % BLOCK_ALIGNMENT);
}

static bool has_kernel(serial_element element)
{
    return element.second.bytes == 0 && element.first.bytes <= 8 &&
           element.first.format != SERIAL_LONG_DOUBLE;
}

/* The counts give empty chunks, chunks with a tail, and chunks of more than one block. */
static int run_shapes(allreduce_case c)
{
    static const case_memory skewed = {skewed_allocate, skewed_release, device_put, device_get};
    const case_plan plan = {.send_memory = &skewed, .receive_memory = &skewed};
    const struct {
        size_t bytes;
        size_t skew;
        size_t step;
    } shapes[] = {
        {c.extent, c.extent, 0},
        {2048 + 3 * c.extent, 0, 0},
        {40000 + c.extent, 16 - c.extent, 0},
        {2048 + c.extent, (size_t)rank * c.extent, c.extent},
    };
    int count = sizeof shapes / sizeof shapes[0];
    for (int i = 0; i < count; i++) {
        skew = shapes[i].skew;
        skew_step = shapes[i].step;
        c.count = shapes[i].bytes / c.extent;
        c.in_place = (c.round + i) % 3 == 0;
        c.seed = 2000 * (uint64_t)(c.round + i); /* Even, so that case_open adds no skew. */
        case_run(&c, &plan);
    }
    return count;
}

static bool is_first_of_its_kind(const case_type *type)
{
    const case_type *first = case_types;
    while (!has_kernel(first->element) || first->element.first.bytes != type->element.first.bytes ||
           first->element.first.format != type->element.first.format) {
        first++;
    }
    return first == type;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    device_start();
    int cases = 0;
    for (const case_type *type = case_types; type < case_types + CASE_TYPES; type++) {
        for (serial_op op = 0; op < SERIAL_OPS; op++) {
            if (has_kernel(type->element) && is_first_of_its_kind(type) &&
                serial_allows(op, type->element)) {
                size_t size = type->element.first.bytes;
                cases += run_shapes((allreduce_case){.type = type,
                                                     .op = op,
                                                     .extent = size,
                                                     .second_at = size,
                                                     .any_values = true,
                                                     .rank = rank,
                                                     .ranks = ranks,
                                                     .round = cases});
            }
        }
    }
    if (rank == 0) {
        printf("%d cases agree\n", cases);
    }
    return MPI_Finalize();
}
