/* MPI_Pack and MPI_Unpack, whose format is the packed form that messages have, and their kin for
 * external32. Neither format has a header. */
#include "datatype/external32.h"
#include "mpi/common/arguments.h"

#include <limits.h>
#include <stdlib.h>

#define DEVICE_PIECE_BYTES RUCT_MIB

typedef struct {
    bool packing;
    ruct_buffer_names typed_names;
    ruct_buffer_names packed_names;
} direction;

static const direction packing = {
    true, {"inbuf", "incount", "datatype"}, {"outbuf", "outsize", ""}};
static const direction unpacking = {
    false, {"outbuf", "outcount", "datatype"}, {"inbuf", "insize", ""}};

/* The two sides of one call. */
typedef struct {
    ruct_type *type;
    ruct_data typed;
    ruct_data packed; /* Only the bytes that this call uses. */
} buffers;

static ruct_error check_buffers(const direction *way, bool external, const void *typed_buffer,
                                MPI_Count count, MPI_Datatype datatype, const void *packed_buffer,
                                MPI_Count size, MPI_Count position, buffers *both)
{
    RUCT_TRY(ruct_check_type("datatype", datatype, &both->type));
    RUCT_TRY(ruct_check_buffer(way->typed_names, typed_buffer, count, both->type, &both->typed));
    if (size < 0) {
        ruct_record_bad_count(way->packed_names.count, size);
        return RUCT_ERR_ARG;
    }
    if (position < 0) {
        ruct_record_bad_count("position", position);
        return RUCT_ERR_ARG;
    }
    both->packed = ruct_data_of_bytes(NULL, 0);
    MPI_Count bytes = count * (external ? both->type->external_size : both->type->size);
    if (bytes == 0) {
        return RUCT_OK;
    }
    if (bytes > size - position) {
        return ruct_fail(
            RUCT_ERR_TRUNCATE, "%lld bytes at position %lld do not fit in %s, which is %lld",
            (long long)bytes, (long long)position, way->packed_names.count, (long long)size);
    }
    /* Some programs pass an arbitrary large size, so only the bytes in use are checked. */
    ruct_data all;
    RUCT_TRY(ruct_check_buffer(way->packed_names, packed_buffer, position + bytes,
                               &ruct_predefined_types[RUCT_TYPE_PACKED], &all));
    both->packed = ruct_data_part(&all, (size_t)position, (size_t)bytes);
    return RUCT_OK;
}

static ruct_error copy_buffers(const direction *way, const buffers *both)
{
    size_t bytes = both->packed.bytes;
    return way->packing ? ruct_data_copy(&both->packed, 0, &both->typed, 0, bytes)
                        : ruct_data_copy(&both->typed, 0, &both->packed, 0, bytes);
}

RUCT_INLINE ruct_error run(ruct_error (*work)(const direction *way, const buffers *both),
                           const direction *way, const buffers *both)
{
    if (both->packed.bytes < RUCT_UNLOCKED_WORK_MIN || both->packed.memory != NULL ||
        both->typed.memory != NULL) {
        return work(way, both);
    }
    ruct_type_retain(both->type);
    ruct_unlock();
    ruct_error error = work(way, both);
    ruct_lock();
    ruct_type_release(both->type);
    return error;
}

static ruct_error convert(const direction *way, const void *typed_buffer, MPI_Count count,
                          MPI_Datatype datatype, const void *packed_buffer, MPI_Count size,
                          MPI_Count *position, MPI_Comm handle)
{
    ruct_comm *comm;
    buffers both;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    RUCT_REQUIRE_POINTER(position);
    RUCT_TRY(check_buffers(way, false, typed_buffer, count, datatype, packed_buffer, size,
                           *position, &both));
    RUCT_TRY(run(copy_buffers, way, &both));
    *position += (MPI_Count)both.packed.bytes;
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

static ruct_error measure(bool external, MPI_Count incount, MPI_Datatype datatype, MPI_Count *size)
{
    ruct_type *type;
    RUCT_TRY(ruct_check_type("datatype", datatype, &type));
    RUCT_REQUIRE_POINTER(size);
    if (incount < 0) {
        ruct_record_bad_count("incount", incount);
        return RUCT_ERR_COUNT;
    }
    if (__builtin_mul_overflow(incount, external ? type->external_size : type->size, size)) {
        *size = MPI_UNDEFINED;
    }
    return RUCT_OK;
}

static ruct_error pack_size(MPI_Count incount, MPI_Datatype datatype, MPI_Comm handle,
                            MPI_Count *size)
{
    ruct_comm *comm;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    return measure(false, incount, datatype, size);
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

/* external32 */

_Static_assert(__builtin_types_compatible_p(MPI_Aint, MPI_Count), "one pointer serves both forms");

static ruct_error check_datarep(const char *datarep)
{
    RUCT_REQUIRE_POINTER(datarep);
    if (strcasecmp(datarep, "external32") != 0) {
        return ruct_fail(RUCT_ERR_UNSUPPORTED_DATAREP, "datarep is \"%.64s\", not \"external32\"",
                         datarep);
    }
    return RUCT_OK;
}

/* For an external form that lies on a device. */
static ruct_error convert_through(const direction *way, const buffers *both, char *bounce)
{
    for (size_t done = 0, size; done < both->packed.bytes; done += size) {
        size_t end = RUCT_MIN(done + DEVICE_PIECE_BYTES, both->packed.bytes);
        size = ruct_external32_boundary(both->type, end).external - done;
        if (way->packing) {
            RUCT_TRY(ruct_external32_encode(&both->typed, both->type, done, size, bounce));
            RUCT_TRY(ruct_data_write(&both->packed, done, size, bounce));
        } else {
            RUCT_TRY(ruct_data_read(&both->packed, done, size, bounce));
            RUCT_TRY(ruct_external32_decode(&both->typed, both->type, done, size, bounce));
        }
    }
    return RUCT_OK;
}

static ruct_error convert_buffers(const direction *way, const buffers *both)
{
    size_t bytes = both->packed.bytes;
    char *external = both->packed.base;
    if (ruct_data_is_plain(&both->packed)) {
        return way->packing ? ruct_external32_encode(&both->typed, both->type, 0, bytes, external)
                            : ruct_external32_decode(&both->typed, both->type, 0, bytes, external);
    }
    char *bounce = malloc(RUCT_MIN(bytes, DEVICE_PIECE_BYTES));
    if (bounce == NULL) {
        return ruct_fail_no_memory("converting device data");
    }
    ruct_error error = convert_through(way, both, bounce);
    free(bounce);
    return error;
}

static ruct_error convert_external(const direction *way, const char *datarep,
                                   const void *typed_buffer, MPI_Count count, MPI_Datatype datatype,
                                   const void *packed_buffer, MPI_Count size, MPI_Count *position)
{
    buffers both;
    RUCT_TRY(check_datarep(datarep));
    RUCT_REQUIRE_POINTER(position);
    RUCT_TRY(check_buffers(way, true, typed_buffer, count, datatype, packed_buffer, size, *position,
                           &both));
    RUCT_TRY(run(convert_buffers, way, &both));
    *position += (MPI_Count)both.packed.bytes;
    return RUCT_OK;
}

int PMPI_Pack_external(const char *datarep, const void *inbuf, int incount, MPI_Datatype datatype,
                       void *outbuf, MPI_Aint outsize, MPI_Aint *position)
{
    return RUCT_CALL(MPI_COMM_NULL, convert_external(&packing, datarep, inbuf, incount, datatype,
                                                     outbuf, outsize, position));
}

int PMPI_Unpack_external(const char *datarep, const void *inbuf, MPI_Aint insize,
                         MPI_Aint *position, void *outbuf, int outcount, MPI_Datatype datatype)
{
    return RUCT_CALL(MPI_COMM_NULL, convert_external(&unpacking, datarep, outbuf, outcount,
                                                     datatype, inbuf, insize, position));
}

int PMPI_Pack_external_c(const char *datarep, const void *inbuf, MPI_Count incount,
                         MPI_Datatype datatype, void *outbuf, MPI_Count outsize,
                         MPI_Count *position)
{
    return RUCT_CALL(MPI_COMM_NULL, convert_external(&packing, datarep, inbuf, incount, datatype,
                                                     outbuf, outsize, position));
}

int PMPI_Unpack_external_c(const char *datarep, const void *inbuf, MPI_Count insize,
                           MPI_Count *position, void *outbuf, MPI_Count outcount,
                           MPI_Datatype datatype)
{
    return RUCT_CALL(MPI_COMM_NULL, convert_external(&unpacking, datarep, outbuf, outcount,
                                                     datatype, inbuf, insize, position));
}

static ruct_error external_size(const char *datarep, MPI_Count incount, MPI_Datatype datatype,
                                MPI_Count *size)
{
    RUCT_TRY(check_datarep(datarep));
    return measure(true, incount, datatype, size);
}

int PMPI_Pack_external_size(const char *datarep, int incount, MPI_Datatype datatype, MPI_Aint *size)
{
    return RUCT_CALL(MPI_COMM_NULL, external_size(datarep, incount, datatype, size));
}

int PMPI_Pack_external_size_c(const char *datarep, MPI_Count incount, MPI_Datatype datatype,
                              MPI_Count *size)
{
    return RUCT_CALL(MPI_COMM_NULL, external_size(datarep, incount, datatype, size));
}
