/* The portable representation "external32": big-endian, with the sizes that the standard fixes.
 *
 * The external form of a buffer is its packed form with each basic element converted, so it has no
 * gaps either. It is addressed by byte offset, so a long buffer can be converted piece by piece.
 * One item takes type->external_size bytes. Only a long (4 bytes) and a wchar_t (2) change size.
 */
#pragma once

#include "datatype/data.h"

/* No predefined type is longer in external form. */
#define RUCT_EXTERNAL32_ELEMENT_MAX 32

/* The same place in the two forms of a series of items. */
typedef struct {
    size_t packed;
    size_t external;
} ruct_external32_place;

/* The last boundary between two predefined types at or before byte `external` of the external form.
 */
ruct_external32_place ruct_external32_boundary(const ruct_type *type, size_t external);

/* These convert external bytes [offset, offset + size) from or to `data`, which views whole items
 * of `type` in any layout and memory. Both ends must be boundaries, and `external` is the host's
 * memory. They need bounded memory, and their cost does not grow with the offset.
 *
 * Encoding fails with RUCT_ERR_CONVERSION if a value does not fit in its external size. */
RUCT_MUST_USE ruct_error ruct_external32_encode(const ruct_data *data, const ruct_type *type,
                                                size_t offset, size_t size, void *external);
RUCT_MUST_USE ruct_error ruct_external32_decode(const ruct_data *data, const ruct_type *type,
                                                size_t offset, size_t size, const void *external);

/* ruct_type_with_sizes for the external sizes: the layout that `type` has in such a file. */
RUCT_MUST_USE ruct_error ruct_external32_layout(ruct_type *type, ruct_type **layout);
