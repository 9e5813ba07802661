/* Array sections: what mpi_f08 passes as a buffer, and which may have gaps.
 *
 * A call treats a section as if its elements lay side by side. With gaps, it does so in one of two
 * ways:
 *
 * - It works on a contiguous copy. That lasts until the call returns, or belongs to its request.
 * - If the operation outlives the call and has no request, as MPI_Put does, it gets a datatype that
 *   describes the section.
 */
#pragma once

#include "fortran/entry.h"

/* The start of a compiler's descriptor. No standard covers a procedure that is not BIND(C), and one
 * library serves all compilers, so each descriptor shows by itself whose it is. */
typedef struct {
    void *base;
    union {
        struct {
            ptrdiff_t offset;
            size_t element_bytes;
            int version; /* Always 0. Here the others have flags or a bound. */
            signed char rank, type;
            short attribute;
            ptrdiff_t span; /* The unit of the strides, in bytes. */
            struct {
                ptrdiff_t stride, lower, upper;
            } dimensions[15];
        } gnu;
        struct {
            size_t element_bytes;
            ptrdiff_t offset, flags, rank, reserved;
            struct {
                ptrdiff_t extent, stride, lower;
            } dimensions[31];
        } intel;
        struct {
            size_t element_bytes;
            int version;
            unsigned char rank, type, others[2];
            struct {
                ptrdiff_t lower, extent, stride;
            } dimensions[15];
        } flang;
    };
} ruct_f_descriptor;

/* The version in flang's descriptor is a date. It lies where gfortran has the size of an element,
 * and the type, which is never 0, where that size would be in terabytes. */
static inline bool ruct_f_is_flangs(const ruct_f_descriptor *section)
{
    return (unsigned)section->flang.version - 20180000U < 1000000U && section->flang.type != 0;
}

/* The common cases, which a few instructions show to have no gaps: gfortran's scalars, and its
 * vectors without a stride. */
RUCT_INLINE bool ruct_f_is_simple(const ruct_f_descriptor *section)
{
    return !ruct_f_is_flangs(section) && section->gnu.version == 0 &&
           (section->gnu.rank == 0 ||
            (section->gnu.rank == 1 && section->gnu.dimensions[0].stride == 1 &&
             (size_t)section->gnu.span == section->gnu.element_bytes));
}

bool ruct_f_has_gaps(const ruct_f_descriptor *section);

/* A list of the copies of one call. */
typedef struct ruct_f_copy ruct_f_copy;

/* Gives the address of a new copy, which joins the list. */
void *ruct_f_copy_section(const ruct_f_descriptor *section, bool written, ruct_f_copy **copies);

/* After the call: hands the copies to the request or, if that is NULL, writes them back.
 * The list may be empty. */
void ruct_f_finish_copies(ruct_f_copy *copies, const MPI_Fint *request);

/* Replaces *datatype with a new one, of which one item is the first `count` items of the section.
 * Gives NULL, or why it cannot. */
const char *ruct_f_describe_section(const ruct_f_descriptor *section, MPI_Count count,
                                    MPI_Fint *datatype);
void ruct_f_free_description(MPI_Fint datatype);
