/* The predefined types. Those of Fortran have the sizes that gfortran gives them. */
#include "datatype/type.h"

#include <limits.h>
#include <stdalign.h>
#include <wchar.h>

_Static_assert(sizeof(int) == 4 && sizeof(long) == 8 && sizeof(void *) == 8,
               "the elements below are those of an LP64 platform");

/* The standard fixes each size in external32, and only these differ from ours. */
#define EXTERNAL_SIZE(id, bytes)                                   \
    ((id) == RUCT_TYPE_LONG || (id) == RUCT_TYPE_UNSIGNED_LONG ? 4 \
     : (id) == RUCT_TYPE_LONG_INT                              ? 8 \
     : (id) == RUCT_TYPE_WCHAR                                 ? 2 \
                                                               : (bytes))

#define COMMON(id, kind, bytes, span, align, parts)                                               \
    .size = (bytes), .extent = (span), .made_of = RUCT_TYPE_##id, .element = RUCT_ELEMENT_##kind, \
    .predefined = true, .committed = true, .basic_elements = (parts), .alignment = (align),       \
    .external_size = EXTERNAL_SIZE(RUCT_TYPE_##id, bytes)

#define GAPLESS(id, kind, bytes, span, align, parts)                                         \
    [RUCT_TYPE_##id] = {COMMON(id, kind, bytes, span, align, parts), .true_extent = (bytes), \
                        .gapless = true, .dense = (int64_t)(bytes) == (int64_t)(span),       \
                        .item = {.count = 1, .width = (bytes)}}

#define SCALAR(id, kind, bytes) GAPLESS(id, kind, bytes, bytes, bytes, 1)
#define C_TYPE(id, kind, type) GAPLESS(id, kind, sizeof(type), sizeof(type), alignof(type), 1)
#define COMPLEX(id, kind, bytes) GAPLESS(id, COMPLEX_##kind, bytes, bytes, (bytes) / 2, 1)

/* A struct of a value and an index that is no larger, so any padding is at the end. */
#define PAIR(id, kind, value, index) \
    GAPLESS(id, PAIR_##kind, sizeof(value) + sizeof(index), 2 * sizeof(value), alignof(value), 2)

static const ruct_run short_int_parts[] = {
    {.count = 1, .width = sizeof(short)},
    {.offset = sizeof(int), .count = 1, .width = sizeof(int), .start = sizeof(short)},
};

ruct_type ruct_predefined_types[RUCT_TYPE_IDS] = {
    SCALAR(BYTE, BYTE, 1),
    SCALAR(PACKED, NONE, 1),
    C_TYPE(WCHAR, NONE, wchar_t),

/* The standard allows no op on characters, but other MPIs do, and programs rely on it. */
#if CHAR_MIN < 0
    SCALAR(CHAR, I8, 1),
    SCALAR(CHARACTER, I8, 1),
#else
    SCALAR(CHAR, U8, 1),
    SCALAR(CHARACTER, U8, 1),
#endif

    C_TYPE(SIGNED_CHAR, I8, signed char),
    C_TYPE(UNSIGNED_CHAR, U8, unsigned char),
    C_TYPE(SHORT, I16, short),
    C_TYPE(UNSIGNED_SHORT, U16, unsigned short),
    C_TYPE(INT, I32, int),
    C_TYPE(UNSIGNED, U32, unsigned),
    C_TYPE(LONG, I64, long),
    C_TYPE(UNSIGNED_LONG, U64, unsigned long),
    C_TYPE(LONG_LONG, I64, long long),
    C_TYPE(UNSIGNED_LONG_LONG, U64, unsigned long long),
    C_TYPE(INT8_T, I8, int8_t),
    C_TYPE(UINT8_T, U8, uint8_t),
    C_TYPE(INT16_T, I16, int16_t),
    C_TYPE(UINT16_T, U16, uint16_t),
    C_TYPE(INT32_T, I32, int32_t),
    C_TYPE(UINT32_T, U32, uint32_t),
    C_TYPE(INT64_T, I64, int64_t),
    C_TYPE(UINT64_T, U64, uint64_t),
    C_TYPE(AINT, I64, intptr_t),
    C_TYPE(COUNT, I64, int64_t),
    C_TYPE(OFFSET, I64, int64_t),
    C_TYPE(FLOAT, F32, float),
    C_TYPE(DOUBLE, F64, double),
    C_TYPE(LONG_DOUBLE, LONG_DOUBLE, long double),
    C_TYPE(C_BOOL, BOOL8, bool),
    C_TYPE(CXX_BOOL, BOOL8, bool),
    SCALAR(C_FLOAT16, F16, 2),
    SCALAR(BFLOAT16, BF16, 2),

    COMPLEX(C_FLOAT_COMPLEX, F32, 8),
    COMPLEX(C_DOUBLE_COMPLEX, F64, 16),
    COMPLEX(C_LONG_DOUBLE_COMPLEX, LONG_DOUBLE, 2 * sizeof(long double)),
    COMPLEX(CXX_FLOAT_COMPLEX, F32, 8),
    COMPLEX(CXX_DOUBLE_COMPLEX, F64, 16),
    COMPLEX(CXX_LONG_DOUBLE_COMPLEX, LONG_DOUBLE, 2 * sizeof(long double)),

    PAIR(FLOAT_INT, F32_I32, float, int),
    PAIR(DOUBLE_INT, F64_I32, double, int),
    PAIR(LONG_INT, I64_I32, long, int),
    PAIR(2INT, I32_I32, int, int),
    PAIR(LONG_DOUBLE_INT, LONG_DOUBLE_I32, long double, int),
    PAIR(2REAL, F32_F32, float, float),
    PAIR(2DOUBLE_PRECISION, F64_F64, double, double),
    PAIR(2INTEGER, I32_I32, int, int),
    [RUCT_TYPE_SHORT_INT] =
        {COMMON(SHORT_INT, PAIR_I16_I32, 6, 8, alignof(int), 2), .true_extent = 8,
         .item = {.count = 1, .width = 6, .inner = short_int_parts, .inner_count = 2}},

    SCALAR(LOGICAL, BOOL32, 4),
    SCALAR(LOGICAL1, BOOL8, 1),
    SCALAR(LOGICAL2, BOOL16, 2),
    SCALAR(LOGICAL4, BOOL32, 4),
    SCALAR(LOGICAL8, BOOL64, 8),
    SCALAR(LOGICAL16, BOOL128, 16),
    SCALAR(INTEGER, I32, 4),
    SCALAR(INTEGER1, I8, 1),
    SCALAR(INTEGER2, I16, 2),
    SCALAR(INTEGER4, I32, 4),
    SCALAR(INTEGER8, I64, 8),
    SCALAR(INTEGER16, I128, 16),
    SCALAR(REAL, F32, 4),
    SCALAR(DOUBLE_PRECISION, F64, 8),
    SCALAR(REAL2, F16, 2),
    SCALAR(REAL4, F32, 4),
    SCALAR(REAL8, F64, 8),
    SCALAR(REAL16, F128, 16),
    COMPLEX(COMPLEX, F32, 8),
    COMPLEX(DOUBLE_COMPLEX, F64, 16),
    COMPLEX(COMPLEX4, F16, 4),
    COMPLEX(COMPLEX8, F32, 8),
    COMPLEX(COMPLEX16, F64, 16),
    COMPLEX(COMPLEX32, F128, 32),
};

#define MARKER .made_of = RUCT_TYPE_MIXED, .predefined = true, .alignment = 1, .item = {.count = 1}
ruct_type ruct_type_lb_marker = {MARKER, .lb_marked = true, .name = (char[]){"MPI_LB"}};
ruct_type ruct_type_ub_marker = {MARKER, .ub_marked = true, .name = (char[]){"MPI_UB"}};

const char *ruct_type_id_name(ruct_type_id id)
{
#define STANDARD_NAME(name) "MPI_" #name,
#define EXTENSION_NAME(name) "MPIX_" #name,
    static const char *const names[RUCT_TYPE_IDS] = {RUCT_PREDEFINED_TYPES(STANDARD_NAME)
                                                         RUCT_EXTENSION_TYPES(EXTENSION_NAME)};
    return id < RUCT_TYPE_IDS ? names[id] : "a mixture of types";
}

const char *ruct_type_id_describe(unsigned id, size_t *size)
{
    if (id >= RUCT_TYPE_IDS) {
        return NULL;
    }
    *size = (size_t)ruct_predefined_types[id].size;
    return ruct_type_id_name(id);
}
