/* Queries about the library and its host, the clock, and memory. */
#include "base/clock.h"
#include "base/log.h"
#include "mpi/common/arguments.h"
#include "mpi/info/info.h"

#include <stdlib.h>

static ruct_error output_version(int *major, int *minor, int major_value, int minor_value)
{
    RUCT_TRY(ruct_output_int("the major version", major, major_value));
    return ruct_output_int("the minor version", minor, minor_value);
}

int PMPI_Get_version(int *version, int *subversion)
{
    return RUCT_CALL_ANYTIME(output_version(version, subversion, MPI_VERSION, MPI_SUBVERSION));
}

int PMPI_Abi_get_version(int *abi_major, int *abi_minor)
{
    return RUCT_CALL_ANYTIME(
        output_version(abi_major, abi_minor, MPI_ABI_VERSION, MPI_ABI_SUBVERSION));
}

static ruct_error describe_abi(ruct_info *info, const void *unused)
{
    (void)unused;
    RUCT_TRY(ruct_info_set_number(info, "mpi_aint_size", sizeof(MPI_Aint)));
    RUCT_TRY(ruct_info_set_number(info, "mpi_count_size", sizeof(MPI_Count)));
    return ruct_info_set_number(info, "mpi_offset_size", sizeof(MPI_Offset));
}

int PMPI_Abi_get_info(MPI_Info *info)
{
    return RUCT_CALL_ANYTIME(ruct_output_info("info", info, describe_abi, NULL));
}

static ruct_error output_text(const char *name, char *buffer, size_t capacity, int *resultlen,
                              const char *text)
{
    RUCT_TRY(ruct_check_pointer(name, buffer));
    return ruct_output_int("resultlen", resultlen, ruct_output_string(buffer, capacity, text));
}

int PMPI_Get_library_version(char *version, int *resultlen)
{
    return RUCT_CALL_ANYTIME(output_text("version", version, MPI_MAX_LIBRARY_VERSION_STRING,
                                         resultlen, "ructmpi " RUCT_VERSION));
}

int PMPI_Get_processor_name(char *name, int *resultlen)
{
    return RUCT_CALL_ANYTIME(
        output_text("name", name, MPI_MAX_PROCESSOR_NAME, resultlen, ruct_host_name()));
}

double PMPI_Wtime(void)
{
    return (double)ruct_clock_now() / (double)RUCT_SECOND;
}

double PMPI_Wtick(void)
{
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC, &tick);
    return (double)tick.tv_sec + (double)tick.tv_nsec / (double)RUCT_SECOND;
}

static ruct_error alloc_mem(MPI_Aint size, MPI_Info info, void *baseptr)
{
    const ruct_info *hints;
    RUCT_TRY(ruct_check_hints(info, &hints));
    RUCT_REQUIRE_POINTER(baseptr);
    if (size < 0) {
        return ruct_fail(RUCT_ERR_ARG, "size is %lld, which is negative", (long long)size);
    }
    if (posix_memalign(baseptr, RUCT_CACHE_LINE, RUCT_MAX((size_t)size, (size_t)1)) != 0) {
        return ruct_fail(RUCT_ERR_NO_MEM, "cannot allocate %lld bytes", (long long)size);
    }
    return RUCT_OK;
}

int PMPI_Alloc_mem(MPI_Aint size, MPI_Info info, void *baseptr)
{
    return RUCT_CALL(MPI_COMM_NULL, alloc_mem(size, info, baseptr));
}

int PMPI_Free_mem(void *base)
{
    return RUCT_CALL(MPI_COMM_NULL, (free(base), RUCT_OK));
}

/* The standard leaves its meaning to a profiling tool, and gives the library nothing to do. */
int PMPI_Pcontrol(const int level, ...)
{
    (void)level;
    return MPI_SUCCESS;
}

static ruct_error get_parent(MPI_Comm *parent)
{
    RUCT_REQUIRE_POINTER(parent);
    *parent = MPI_COMM_NULL; /* No job of ours is spawned. */
    return RUCT_OK;
}

int PMPI_Comm_get_parent(MPI_Comm *parent)
{
    return RUCT_CALL(MPI_COMM_NULL, get_parent(parent));
}
