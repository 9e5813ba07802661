/* MPI_Pack and MPI_Unpack. Their format is the packed form that messages have: no header. */
#include "mpi/common/arguments.h"

#include <limits.h>

typedef struct {
    bool packing;
    ruct_buffer_names typed_names;
    ruct_buffer_names packed_names;
} direction;

static const direction packing = {
    true, {"inbuf", "incount", "datatype"}, {"outbuf", "outsize", ""}};
static const direction unpacking = {
    false, {"outbuf", "outcount", "datatype"}, {"inbuf", "insize", ""}};

static ruct_error convert(const direction *way, const void *typed_buffer, MPI_Count count,
                          MPI_Datatype datatype, const void *packed_buffer, MPI_Count size,
                          MPI_Count *position, MPI_Comm handle)
{
    ruct_comm *comm;
    ruct_type *type;
    ruct_data typed, packed;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    RUCT_TRY(ruct_check_type("datatype", datatype, &type));
    RUCT_REQUIRE_POINTER(position);
    RUCT_TRY(ruct_check_buffer(way->typed_names, typed_buffer, count, type, &typed));
    if (size < 0) {
        ruct_record_bad_count(way->packed_names.count, size);
        return RUCT_ERR_ARG;
    }
    if (*position < 0) {
        ruct_record_bad_count("position", *position);
        return RUCT_ERR_ARG;
    }
    if (typed.bytes == 0) {
        return RUCT_OK;
    }
    MPI_Count bytes = (MPI_Count)typed.bytes;
    if (bytes > size - *position) {
        return ruct_fail(
            RUCT_ERR_TRUNCATE, "%lld bytes at position %lld do not fit in %s, which is %lld",
            (long long)bytes, (long long)*position, way->packed_names.count, (long long)size);
    }
    /* Some programs pass an arbitrary large size, so only the bytes in use are checked. */
    RUCT_TRY(ruct_check_buffer(way->packed_names, packed_buffer, *position + bytes,
                               &ruct_predefined_types[RUCT_TYPE_PACKED], &packed));
    size_t at = (size_t)*position;
    RUCT_TRY(way->packing ? ruct_data_copy(&packed, at, &typed, 0, typed.bytes)
                          : ruct_data_copy(&typed, 0, &packed, at, typed.bytes));
    *position += bytes;
    return RUCT_OK;
}

static ruct_error convert_small(const direction *way, const void *typed_buffer, int count,
                                MPI_Datatype datatype, const void *packed_buffer, int size,
                                int *position, MPI_Comm comm)
{
    RUCT_REQUIRE_POINTER(position);
    MPI_Count at = *position;
    RUCT_TRY(convert(way, typed_buffer, count, datatype, packed_buffer, size, &at, comm));
    *position = (int)at;
    return RUCT_OK;
}

int PMPI_Pack(const void *inbuf, int incount, MPI_Datatype datatype, void *outbuf, int outsize,
              int *position, MPI_Comm comm)
{
    return RUCT_CALL(
        comm, convert_small(&packing, inbuf, incount, datatype, outbuf, outsize, position, comm));
}

int PMPI_Pack_c(const void *inbuf, MPI_Count incount, MPI_Datatype datatype, void *outbuf,
                MPI_Count outsize, MPI_Count *position, MPI_Comm comm)
{
    return RUCT_CALL(comm,
                     convert(&packing, inbuf, incount, datatype, outbuf, outsize, position, comm));
}

int PMPI_Unpack(const void *inbuf, int insize, int *position, void *outbuf, int outcount,
                MPI_Datatype datatype, MPI_Comm comm)
{
    return RUCT_CALL(
        comm, convert_small(&unpacking, outbuf, outcount, datatype, inbuf, insize, position, comm));
}

int PMPI_Unpack_c(const void *inbuf, MPI_Count insize, MPI_Count *position, void *outbuf,
                  MPI_Count outcount, MPI_Datatype datatype, MPI_Comm comm)
{
    return RUCT_CALL(
        comm, convert(&unpacking, outbuf, outcount, datatype, inbuf, insize, position, comm));
}

static ruct_error pack_size(MPI_Count incount, MPI_Datatype datatype, MPI_Comm handle,
                            MPI_Count *size)
{
    ruct_comm *comm;
    ruct_type *type;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    RUCT_TRY(ruct_check_type("datatype", datatype, &type));
    RUCT_REQUIRE_POINTER(size);
    if (incount < 0) {
        ruct_record_bad_count("incount", incount);
        return RUCT_ERR_COUNT;
    }
    if (__builtin_mul_overflow(incount, type->size, size)) {
        *size = MPI_UNDEFINED;
    }
    return RUCT_OK;
}

static ruct_error pack_size_small(int incount, MPI_Datatype datatype, MPI_Comm comm, int *size)
{
    MPI_Count bytes;
    RUCT_TRY(pack_size(incount, datatype, comm, &bytes));
    return ruct_output_int("size", size, bytes <= INT_MAX ? (int)bytes : MPI_UNDEFINED);
}

int PMPI_Pack_size(int incount, MPI_Datatype datatype, MPI_Comm comm, int *size)
{
    return RUCT_CALL(comm, pack_size_small(incount, datatype, comm, size));
}

int PMPI_Pack_size_c(MPI_Count incount, MPI_Datatype datatype, MPI_Comm comm, MPI_Count *size)
{
    return RUCT_CALL(comm, pack_size(incount, datatype, comm, size));
}
