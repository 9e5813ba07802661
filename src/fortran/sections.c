#include "fortran/sections.h"

#include <string.h>

enum {
    RANK_MAX = 32 /* Intel's 31, and one more for the items within an element. */
};

/* Types in gfortran's descriptor. The logicals and the reals lie between the first two. */
enum {
    GNU_INTEGER = 1,
    GNU_COMPLEX = 4,
    GNU_VOID = 10
};

/* A section in no compiler's terms. Dimensions of one element are left out, and those that follow
 * on from each other are merged. */
typedef struct {
    char *base;
    size_t element_bytes;
    size_t elements; /* 0 too if the array's size is assumed, and then it has no gaps. */
    bool numeric;    /* Its elements are known to be numbers, and made of whole words. */
    int rank;
    ptrdiff_t extents[RANK_MAX];
    ptrdiff_t strides[RANK_MAX]; /* In bytes. */
} shape;

static void add_dimension(shape *s, ptrdiff_t extent, ptrdiff_t stride)
{
    s->elements *= (size_t)RUCT_MAX(extent, 0);
    if (extent <= 1) {
        return;
    }
    if (s->rank > 0 && stride == s->strides[s->rank - 1] * s->extents[s->rank - 1]) {
        s->extents[s->rank - 1] *= extent;
    } else {
        s->extents[s->rank] = extent;
        s->strides[s->rank++] = stride;
    }
}

static void read_shape(const ruct_f_descriptor *d, shape *s)
{
    s->base = d->base;
    s->elements = 1;
    s->numeric = false;
    s->rank = 0;
    if (ruct_f_is_flangs(d)) {
        s->element_bytes = d->flang.element_bytes;
        for (int i = 0; i < d->flang.rank; i++) {
            add_dimension(s, d->flang.dimensions[i].extent, d->flang.dimensions[i].stride);
        }
    } else if (d->gnu.version == 0) {
        /* For a CLASS(*), gfortran gives a pointer's size as that of an element. */
        s->element_bytes = d->gnu.type == GNU_VOID ? (size_t)d->gnu.span : d->gnu.element_bytes;
        s->numeric = d->gnu.type >= GNU_INTEGER && d->gnu.type <= GNU_COMPLEX &&
                     s->element_bytes % sizeof(uint32_t) == 0;
        for (int i = 0; i < d->gnu.rank; i++) {
            add_dimension(s, d->gnu.dimensions[i].upper - d->gnu.dimensions[i].lower + 1,
                          d->gnu.dimensions[i].stride * d->gnu.span);
        }
    } else {
        atomic_store_explicit(&ruct_fortran_is_intels, true, memory_order_relaxed);
        s->element_bytes = d->intel.element_bytes;
        for (int i = 0; i < d->intel.rank; i++) {
            add_dimension(s, d->intel.dimensions[i].extent, d->intel.dimensions[i].stride);
        }
    }
}

bool ruct_f_has_gaps(const ruct_f_descriptor *section)
{
    /* Programs pass an array that is not allocated where a call ignores it. Its bounds are not set.
     */
    if (section->base == NULL) {
        return false;
    }
    shape s;
    read_shape(section, &s);
    return s.elements > 0 && s.element_bytes > 0 && s.rank > 0 &&
           (s.rank > 1 || s.strides[0] != (ptrdiff_t)s.element_bytes);
}

struct ruct_f_copy {
    ruct_request_staging staging; /* That of the list's first stands for all. */
    ruct_f_copy *next;
    shape section;
    /* Other operations, or the program, may meanwhile use the bytes that this operation does not.
     * So only what differs from this second copy is written back. NULL if the section is only read.
     */
    char *before;
    _Alignas(max_align_t) char packed[];
};

/* Moves `count` elements, `stride` apart in the section, of which the first is at `offset` in the
 * copy. */
typedef void row_mover(ruct_f_copy *copy, char *row, size_t count, ptrdiff_t stride, size_t offset);

static void for_each_row(ruct_f_copy *copy, row_mover *move)
{
    const shape *s = &copy->section;
    ptrdiff_t index[RANK_MAX] = {0};
    size_t count = (size_t)s->extents[0];
    char *row = s->base;
    for (size_t done = 0; done < s->elements; done += count) {
        move(copy, row, count, s->strides[0], done * s->element_bytes);
        for (int d = 1; d < s->rank; d++) {
            if (++index[d] < s->extents[d]) {
                row += s->strides[d];
                break;
            }
            row -= (s->extents[d] - 1) * s->strides[d];
            index[d] = 0;
        }
    }
}

/* The sizes that are spelt out compile to single moves. */
static void gather(ruct_f_copy *copy, char *row, size_t count, ptrdiff_t stride, size_t offset)
{
    size_t bytes = copy->section.element_bytes;
    char *to = copy->packed + offset;
    if (stride == (ptrdiff_t)bytes) {
        memcpy(to, row, count * bytes);
        return;
    }
    for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++, to += bytes) {
        if (bytes == 8) {
            memcpy(to, row + i * stride, 8);
        } else if (bytes == 4) {
            memcpy(to, row + i * stride, 4);
        } else {
            memcpy(to, row + i * stride, bytes);
        }
    }
}

/* Byte by byte, since a datatype may cover only a part of an element. */
static void scatter_bytes(ruct_f_copy *copy, char *row, size_t count, ptrdiff_t stride,
                          size_t offset)
{
    size_t bytes = copy->section.element_bytes;
    const char *now = copy->packed + offset, *before = copy->before + offset;
    for (size_t i = 0; i < count; i++, now += bytes, before += bytes) {
        char *element = row + (ptrdiff_t)i * stride;
        for (size_t byte = 0; byte < bytes; byte++) {
            if (now[byte] != before[byte]) {
                element[byte] = now[byte];
            }
        }
    }
}

static uint32_t word_at(const char *address)
{
    uint32_t word;
    memcpy(&word, address, sizeof word);
    return word;
}

/* Faster, for numbers: no other thread is at work on the rest of one that has changed. Taking only
 * the changed bits still keeps whatever else has arrived in it as MPI_BYTE. */
static void scatter_words(ruct_f_copy *copy, char *row, size_t count, ptrdiff_t stride,
                          size_t offset)
{
    size_t bytes = copy->section.element_bytes;
    const char *now = copy->packed + offset, *before = copy->before + offset;
    for (size_t i = 0; i < count; i++, now += bytes, before += bytes) {
        char *element = row + (ptrdiff_t)i * stride;
        for (size_t at = 0; at < bytes; at += sizeof(uint32_t)) {
            uint32_t changed = word_at(now + at) ^ word_at(before + at);
            if (changed != 0) {
                uint32_t word = (word_at(element + at) & ~changed) | (word_at(now + at) & changed);
                memcpy(element + at, &word, sizeof word);
            }
        }
    }
}

static size_t bytes_of(const shape *s)
{
    return s->elements * s->element_bytes;
}

static void fill(ruct_f_copy *copy)
{
    for_each_row(copy, gather);
    if (copy->before != NULL) {
        memcpy(copy->before, copy->packed, bytes_of(&copy->section));
    }
}

static void copy_in(ruct_request_staging *staging)
{
    for (ruct_f_copy *copy = (ruct_f_copy *)staging; copy != NULL; copy = copy->next) {
        fill(copy);
    }
}

static void copy_out(ruct_request_staging *staging)
{
    for (ruct_f_copy *copy = (ruct_f_copy *)staging; copy != NULL; copy = copy->next) {
        if (copy->before != NULL) {
            for_each_row(copy, copy->section.numeric ? scatter_words : scatter_bytes);
        }
    }
}

static void destroy(ruct_request_staging *staging)
{
    for (ruct_f_copy *copy = (ruct_f_copy *)staging, *next; copy != NULL; copy = next) {
        next = copy->next;
        free(copy);
    }
}

/* A buffer that is written is copied in too: the call may read it in place, or leave some of it. */
void *ruct_f_copy_section(const ruct_f_descriptor *section, bool written, ruct_f_copy **copies)
{
    shape s;
    read_shape(section, &s);
    ruct_f_copy *copy = ruct_f_allocate(sizeof *copy + bytes_of(&s) * (written ? 2 : 1));
    *copy = (ruct_f_copy){.staging = {copy_in, copy_out, destroy},
                          .next = *copies,
                          .section = s,
                          .before = written ? copy->packed + bytes_of(&s) : NULL};
    fill(copy);
    *copies = copy;
    return copy->packed;
}

void ruct_f_finish_copies(ruct_f_copy *copies, const MPI_Fint *request)
{
    if (copies == NULL) {
        return;
    }
    if (request != NULL) {
        ruct_fortran_stage(*request, &copies->staging);
    } else {
        copy_out(&copies->staging);
        destroy(&copies->staging);
    }
}

/* The first `count` items are some whole slices along the last dimension, then some whole slices of
 * the next one along the dimension before, and so on: one block of a struct for each. */
static int describe(const shape *s, MPI_Count count, MPI_Datatype item, MPI_Datatype *described)
{
    MPI_Datatype slices[RANK_MAX] = {item}, blocks[RANK_MAX];
    MPI_Count items[RANK_MAX] = {1}, ones[RANK_MAX], offsets[RANK_MAX], offset = 0;
    int code = MPI_SUCCESS, sliced = 1, used = 0;
    for (; code == MPI_SUCCESS && sliced < s->rank; sliced += code == MPI_SUCCESS) {
        int d = sliced - 1;
        items[sliced] = items[d] * s->extents[d];
        code =
            PMPI_Type_create_hvector_c(s->extents[d], 1, s->strides[d], slices[d], &slices[sliced]);
    }
    for (int d = s->rank - 1; code == MPI_SUCCESS && d >= 0; d--) {
        MPI_Count whole = count / items[d];
        if (whole > 0) {
            code = PMPI_Type_create_hvector_c(whole, 1, s->strides[d], slices[d], &blocks[used]);
            ones[used] = 1;
            offsets[used] = offset;
            used += code == MPI_SUCCESS;
        }
        offset += whole * s->strides[d];
        count %= items[d];
    }
    code = code != MPI_SUCCESS ? code
                               : PMPI_Type_create_struct_c(used, ones, offsets, blocks, described);
    while (used > 0) {
        PMPI_Type_free(&blocks[--used]);
    }
    while (sliced > 1) {
        PMPI_Type_free(&slices[--sliced]);
    }
    return code != MPI_SUCCESS ? code : PMPI_Type_commit(described);
}

const char *ruct_f_describe_section(const ruct_f_descriptor *section, MPI_Count count,
                                    MPI_Fint *datatype)
{
    shape elements;
    read_shape(section, &elements);
    MPI_Datatype item = RUCT_F2C(Datatype, *datatype), described;
    MPI_Count lb, extent, true_lb, true_extent;
    if (PMPI_Type_get_extent_c(item, &lb, &extent) != MPI_SUCCESS ||
        PMPI_Type_get_true_extent_c(item, &true_lb, &true_extent) != MPI_SUCCESS) {
        return "the datatype is not valid";
    }
    if (extent <= 0 || elements.element_bytes % (size_t)extent != 0 || true_lb < 0 ||
        true_lb + true_extent > extent) {
        return "the array section has gaps, so an item of the datatype must lie within one of its "
               "elements; pass a contiguous array, or use the call's form with a request";
    }
    shape items = {.elements = 1};
    add_dimension(&items, (ptrdiff_t)elements.element_bytes / extent, extent);
    for (int d = 0; d < elements.rank; d++) {
        add_dimension(&items, elements.extents[d], elements.strides[d]);
    }
    if (count < 0 || (size_t)count > items.elements) {
        return "the count is negative, or more than the array section holds";
    }
    if (describe(&items, count, item, &described) != MPI_SUCCESS) {
        return "cannot make a datatype for the array section";
    }
    *datatype = RUCT_C2F(Datatype, described);
    return NULL;
}

void ruct_f_free_description(MPI_Fint datatype)
{
    PMPI_Type_free(&(MPI_Datatype){RUCT_F2C(Datatype, datatype)});
}
