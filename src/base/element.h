/* The element kinds and ops of reductions, shared by datatypes, the host's kernels and the
 * GPU's. */
#pragma once

/* What a packed element holds. Several predefined types may share one. */
typedef enum {
    RUCT_ELEMENT_NONE, /* No predefined op applies. */
    RUCT_ELEMENT_BYTE,
    RUCT_ELEMENT_I8,
    RUCT_ELEMENT_U8,
    RUCT_ELEMENT_I16,
    RUCT_ELEMENT_U16,
    RUCT_ELEMENT_I32,
    RUCT_ELEMENT_U32,
    RUCT_ELEMENT_I64,
    RUCT_ELEMENT_U64,
    RUCT_ELEMENT_I128,
    RUCT_ELEMENT_BOOL8,
    RUCT_ELEMENT_BOOL16,
    RUCT_ELEMENT_BOOL32,
    RUCT_ELEMENT_BOOL64,
    RUCT_ELEMENT_BOOL128,
    RUCT_ELEMENT_F16,
    RUCT_ELEMENT_BF16,
    RUCT_ELEMENT_F32,
    RUCT_ELEMENT_F64,
    RUCT_ELEMENT_F128,
    RUCT_ELEMENT_LONG_DOUBLE,
    RUCT_ELEMENT_COMPLEX_F16,
    RUCT_ELEMENT_COMPLEX_F32,
    RUCT_ELEMENT_COMPLEX_F64,
    RUCT_ELEMENT_COMPLEX_F128,
    RUCT_ELEMENT_COMPLEX_LONG_DOUBLE,
    /* A value and then its index, with no padding. */
    RUCT_ELEMENT_PAIR_I16_I32,
    RUCT_ELEMENT_PAIR_I32_I32,
    RUCT_ELEMENT_PAIR_I64_I32,
    RUCT_ELEMENT_PAIR_F32_I32,
    RUCT_ELEMENT_PAIR_F64_I32,
    RUCT_ELEMENT_PAIR_LONG_DOUBLE_I32,
    RUCT_ELEMENT_PAIR_F32_F32,
    RUCT_ELEMENT_PAIR_F64_F64,
    RUCT_ELEMENT_KINDS
} ruct_element;

/* X(name): the predefined ops that reduce, as MPI_<name>. */
#define RUCT_REDUCING_OPS(X) \
    X(SUM) X(PROD) X(MAX) X(MIN) X(BAND) X(BOR) X(BXOR) X(LAND) X(LOR) X(LXOR) X(MINLOC) X(MAXLOC)

typedef enum {
#define RUCT_OP_ID(name) RUCT_OP_##name,
    RUCT_REDUCING_OPS(RUCT_OP_ID)
#undef RUCT_OP_ID
    RUCT_OP_IDS,
    RUCT_OP_USER = RUCT_OP_IDS,
} ruct_op_id;
