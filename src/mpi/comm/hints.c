#include "mpi/comm/hints.h"

#include "gpu/devices.h"
#include "mpi/common/arguments.h"
#include "mpi/info/info.h"

/* Entry i is bit i of ruct_comm.assertions. */
static const char *const assertion_keys[] = {
    "mpi_assert_no_any_tag",
    "mpi_assert_no_any_source",
    "mpi_assert_exact_length",
    "mpi_assert_allow_overtaking",
    "mpi_assert_strict_persistent_collective_ordering",
};

unsigned ruct_apply_hints(unsigned assertions, const ruct_info *hints)
{
    for (unsigned bit = 0; bit < RUCT_LENGTH(assertion_keys); bit++) {
        const char *value = ruct_info_get(hints, assertion_keys[bit]);
        if (value != NULL && strcmp(value, "true") == 0) {
            assertions |= 1U << bit;
        } else if (value != NULL && strcmp(value, "false") == 0) {
            assertions &= ~(1U << bit);
        }
    }
    return assertions;
}

static ruct_error set_info(MPI_Comm handle, MPI_Info info)
{
    ruct_comm *comm;
    const ruct_info *hints;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    RUCT_TRY(ruct_check_hints(info, &hints));
    comm->assertions = ruct_apply_hints(comm->assertions, hints);
    return RUCT_OK;
}

int PMPI_Comm_set_info(MPI_Comm comm, MPI_Info info)
{
    return RUCT_CALL(comm, set_info(comm, info));
}

static ruct_error describe(ruct_info *info, const void *source)
{
    const ruct_comm *comm = source;
    for (unsigned bit = 0; bit < RUCT_LENGTH(assertion_keys); bit++) {
        RUCT_TRY(ruct_info_set(info, assertion_keys[bit],
                               comm->assertions >> bit & 1 ? "true" : "false"));
    }
    return ruct_info_set(info, "mpi_memory_alloc_kinds", ruct_gpu_memory_kinds());
}

static ruct_error get_info(MPI_Comm handle, MPI_Info *info_used)
{
    ruct_comm *comm;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    return ruct_output_info("info_used", info_used, describe, comm);
}

int PMPI_Comm_get_info(MPI_Comm comm, MPI_Info *info_used)
{
    return RUCT_CALL(comm, get_info(comm, info_used));
}
