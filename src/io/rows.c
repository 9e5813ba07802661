#include "io/rows.h"

#include "datatype/strided.h"

static void copy(bool scattering, const ruct_file_image *image, const ruct_file_rows *rows,
                 char *packed)
{
    ruct_strided_copy(scattering, (uintptr_t)(image->bytes + (rows->offset - image->low)),
                      (uintptr_t)rows->stride, packed, (size_t)rows->width, (size_t)rows->count);
}

void ruct_image_scatter(const ruct_file_image *image, const ruct_file_rows *rows,
                        const char *packed)
{
    copy(true, image, rows, (char *)packed);
}

int64_t ruct_image_gather(const ruct_file_image *image, const ruct_file_rows *rows, char *packed)
{
    if (RUCT_LIKELY(ruct_rows_end(rows) <= image->high)) {
        copy(false, image, rows, packed);
        return ruct_rows_bytes(rows);
    }
    int64_t bytes = 0;
    for (int64_t i = 0; i < rows->count && rows->offset + i * rows->stride < image->high; i++) {
        int64_t offset = rows->offset + i * rows->stride;
        ruct_file_rows row = {offset, RUCT_MIN(rows->width, image->high - offset), 1, 0};
        copy(false, image, &row, packed + bytes);
        bytes += row.width;
    }
    return bytes;
}
