/* Datatypes: where the bytes of one item lie in memory, and what they hold.
 *
 * The packed form of an item is its data in type-map order with no gaps. Everything that leaves a
 * process, and everything that is reduced, is in packed form.
 */
#pragma once

#include "base/element.h"
#include "base/error.h"
#include "datatype/run.h"

#include <stdbool.h>
#include <stdint.h>

/* X(name): the predefined types, as MPI_<name>. */
/* clang-format off */
#define RUCT_PREDEFINED_TYPES(X)                                                                 \
    X(BYTE) X(PACKED) X(CHAR) X(WCHAR) X(SIGNED_CHAR) X(UNSIGNED_CHAR) X(SHORT)                  \
    X(UNSIGNED_SHORT) X(INT) X(UNSIGNED) X(LONG) X(UNSIGNED_LONG) X(LONG_LONG)                   \
    X(UNSIGNED_LONG_LONG) X(INT8_T) X(UINT8_T) X(INT16_T) X(UINT16_T) X(INT32_T) X(UINT32_T)     \
    X(INT64_T) X(UINT64_T) X(AINT) X(COUNT) X(OFFSET) X(FLOAT) X(DOUBLE) X(LONG_DOUBLE)          \
    X(C_BOOL) X(CXX_BOOL) X(C_FLOAT_COMPLEX) X(C_DOUBLE_COMPLEX) X(C_LONG_DOUBLE_COMPLEX)        \
    X(CXX_FLOAT_COMPLEX) X(CXX_DOUBLE_COMPLEX) X(CXX_LONG_DOUBLE_COMPLEX) X(FLOAT_INT)           \
    X(DOUBLE_INT) X(LONG_INT) X(2INT) X(SHORT_INT) X(LONG_DOUBLE_INT) X(LOGICAL) X(INTEGER)      \
    X(REAL) X(COMPLEX) X(DOUBLE_PRECISION) X(DOUBLE_COMPLEX) X(CHARACTER) X(2REAL)               \
    X(2DOUBLE_PRECISION) X(2INTEGER) X(LOGICAL1) X(LOGICAL2) X(LOGICAL4) X(LOGICAL8)             \
    X(LOGICAL16) X(INTEGER1) X(INTEGER2) X(INTEGER4) X(INTEGER8) X(INTEGER16) X(REAL2) X(REAL4)  \
    X(REAL8) X(REAL16) X(COMPLEX4) X(COMPLEX8) X(COMPLEX16) X(COMPLEX32)

/* X(name): those of mpi-ext.h, as MPIX_<name>. */
#define RUCT_EXTENSION_TYPES(X) X(C_FLOAT16) X(BFLOAT16)

typedef enum {
#define RUCT_TYPE_ID(name) RUCT_TYPE_##name,
    RUCT_PREDEFINED_TYPES(RUCT_TYPE_ID)
    RUCT_EXTENSION_TYPES(RUCT_TYPE_ID)
#undef RUCT_TYPE_ID
    RUCT_TYPE_IDS,
    RUCT_TYPE_MIXED = RUCT_TYPE_IDS, /* Made of several predefined types, or of none. */
} ruct_type_id;
/* clang-format on */

typedef struct ruct_type {
    int64_t size; /* Of the packed form. */
    int64_t lb;
    int64_t extent;
    int64_t true_lb;
    int64_t true_extent;
    int64_t external_size; /* Of its form in external32. */
    ruct_type_id made_of;  /* The one predefined type that it consists of. */
    ruct_element element;  /* What a predefined op sees in it; RUCT_ELEMENT_NONE if mixed. */
    bool gapless;          /* One item lies in memory in packed form, from true_lb on. */
    bool dense;            /* So do any number of items. */
    bool predefined;
    bool committed;

    /* The rest belongs to this layer. */
    bool lb_marked; /* That bound was set by hand, here or in a part. */
    bool ub_marked;
    ruct_run item;              /* The layout of one item. */
    ruct_run *runs;             /* Those under `item` that do not belong to its parts. */
    int64_t basic_elements;     /* The length of its type signature. */
    int64_t alignment;          /* The strictest among those elements. */
    struct ruct_recipe *recipe; /* NULL if predefined. */
    size_t references;
    struct ruct_type *next_to_free; /* Used only by ruct_type_destroy. */
    char *name;                     /* NULL unless the user gave one, or it is a marker. */
} ruct_type;

extern ruct_type ruct_predefined_types[RUCT_TYPE_IDS];

/* MPI_LB and MPI_UB: parts without data, which set one bound of a type that holds them. They count
 * as predefined, but have no id, and are never more than a part. */
extern ruct_type ruct_type_lb_marker, ruct_type_ub_marker;

static inline bool ruct_type_is_marker(const ruct_type *type)
{
    return type == &ruct_type_lb_marker || type == &ruct_type_ub_marker;
}

/* Such as "MPI_INT". */
const char *ruct_type_id_name(ruct_type_id id);

/* The name and packed size of a predefined type, for an id of any value: NULL if it is no type's.
 */
const char *ruct_type_id_describe(unsigned id, size_t *size);

/* Frees a derived type that has lost its last reference. */
RUCT_NOINLINE void ruct_type_destroy(ruct_type *type);

/* An operation holds its types until it ends. Predefined types are never freed. The counts are
 * not atomic: the library's lock guards them. */
static inline void ruct_type_retain(ruct_type *type)
{
    if (!type->predefined) {
        type->references++;
    }
}

static inline void ruct_type_release(ruct_type *type)
{
    if (!type->predefined && --type->references == 0) {
        ruct_type_destroy(type);
    }
}

/* The name that the user gave, else that of a predefined type, else "". */
const char *ruct_type_name(const ruct_type *type);
RUCT_MUST_USE ruct_error ruct_type_set_name(ruct_type *type, const char *name, size_t length);

/* How many basic elements the first `bytes` packed bytes of a series of items hold; -1 if they
 * end inside one. A pair such as MPI_DOUBLE_INT holds two. */
int64_t ruct_type_elements_in(const ruct_type *type, int64_t bytes);

/* The inverse; -1 if no number of bytes up to INT64_MAX holds that many. */
int64_t ruct_type_bytes_of(const ruct_type *type, int64_t elements);
