/* Rows: equal pieces of a file at a regular distance. They are the unit in which a view is walked,
 * and in which ranks tell each other where their data belongs. */
#pragma once

#include <stdint.h>

typedef struct {
    int64_t offset;
    int64_t width;
    int64_t count;
    int64_t stride;
} ruct_file_rows;

static inline int64_t ruct_rows_bytes(const ruct_file_rows *rows)
{
    return rows->width * rows->count;
}

/* The offset just after the last row. */
static inline int64_t ruct_rows_end(const ruct_file_rows *rows)
{
    return rows->offset + (rows->count - 1) * rows->stride + rows->width;
}

/* An image of the file's bytes [low, high) in memory. The rows that are given to the functions
 * below ascend, and start at `low` or later. */
typedef struct {
    char *bytes;
    int64_t low;
    int64_t high;
} ruct_file_image;

void ruct_image_scatter(const ruct_file_image *image, const ruct_file_rows *rows,
                        const char *packed);

/* Gives the number of bytes packed, which leaves out those from `high` on. */
int64_t ruct_image_gather(const ruct_file_image *image, const ruct_file_rows *rows, char *packed);
