/* Open MPI's and MPICH's functions for going on after a death, in a job that a death would end.
 *
 * No rank of such a job has failed, so each has an exact answer in the standard's terms. Under
 * ructrun --grace those answers could be wrong, and so there they fail as unsupported.
 */
#include "bootstrap/deaths.h"
#include "mpi/abi/forwarding.h"
#include "mpi/api/unsupported.h"
#include "mpi/common/arguments.h"

#include <search.h>
#include <stdlib.h>

#define UNLESS_SURVIVABLE(comm, code) \
    (ruct_deaths.survivable ? RUCT_RAISE_UNSUPPORTED(__func__ + 1, (comm)) : (code))

static ruct_error check(MPI_Comm handle)
{
    ruct_comm *comm;
    return ruct_check_comm(handle, &comm);
}

static ruct_error give_no_ranks(MPI_Comm comm, MPI_Group *failedgrp)
{
    RUCT_TRY(check(comm));
    RUCT_REQUIRE_POINTER(failedgrp);
    *failedgrp = MPI_GROUP_EMPTY;
    return RUCT_OK;
}

RUCT_FORWARDER(MPIX_Comm_get_failed, (MPI_Comm comm, MPI_Group *failedgrp))
{
    return UNLESS_SURVIVABLE(comm, RUCT_CALL(comm, give_no_ranks(comm, failedgrp)));
}

RUCT_FORWARDER(MPIX_Comm_failure_get_acked, (MPI_Comm comm, MPI_Group *failedgrp))
{
    return UNLESS_SURVIVABLE(comm, RUCT_CALL(comm, give_no_ranks(comm, failedgrp)));
}

RUCT_FORWARDER(MPIX_Comm_failure_ack, (MPI_Comm comm))
{
    return UNLESS_SURVIVABLE(comm, RUCT_CALL(comm, check(comm)));
}

RUCT_FORWARDER(MPIX_Comm_shrink, (MPI_Comm comm, MPI_Comm *newcomm))
{
    return UNLESS_SURVIVABLE(comm, PMPI_Comm_split(comm, 0, 0, newcomm));
}

RUCT_FORWARDER(MPIX_Comm_agree, (MPI_Comm comm, int *flag))
{
    int own = flag != NULL ? *flag : 0;
    return UNLESS_SURVIVABLE(comm, PMPI_Allreduce(&own, flag, 1, MPI_INT, MPI_BAND, comm));
}

/* This has no such answer: it must end other ranks' operations. */
RUCT_FORWARDER(MPIX_Comm_revoke, (MPI_Comm comm))
{
    return RUCT_RAISE_UNSUPPORTED("MPIX_Comm_revoke", comm);
}

#ifdef RUCT_ABI_IS_OPENMPI

static ruct_error give_zero(MPI_Comm comm, const char *name, int *result)
{
    RUCT_TRY(check(comm));
    return ruct_output_int(name, result, 0);
}

/* MPIX_Comm_revoke is unsupported, so this answer holds in any job. */
RUCT_FORWARDER(MPIX_Comm_is_revoked, (MPI_Comm comm, int *flag))
{
    return RUCT_CALL(comm, give_zero(comm, "flag", flag));
}

RUCT_FORWARDER(MPIX_Comm_ack_failed, (MPI_Comm comm, int num_to_ack, int *num_acked))
{
    (void)num_to_ack;
    return UNLESS_SURVIVABLE(comm, RUCT_CALL(comm, give_zero(comm, "num_acked", num_acked)));
}

static int compare(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(int));
}

/* An intercommunicator cannot reduce in place, so its input is a copy, which must outlive the call.
 * One is kept for each value that a flag has had. */
static ruct_error find_input(MPI_Comm handle, const int *flag, const void **input)
{
    static void *copies;
    ruct_comm *comm;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    RUCT_REQUIRE_POINTER(flag);
    if (!ruct_comm_is_inter(comm)) {
        *input = MPI_IN_PLACE;
        return RUCT_OK;
    }
    int *copy = malloc(sizeof *copy);
    int **kept = copy != NULL ? tsearch(memcpy(copy, flag, sizeof *copy), &copies, compare) : NULL;
    if (kept == NULL || *kept != copy) {
        free(copy);
    }
    *input = kept != NULL ? *kept : NULL;
    return kept != NULL ? RUCT_OK : ruct_fail_no_memory("an agreement");
}

RUCT_FORWARDER(MPIX_Comm_iagree, (MPI_Comm comm, int *flag, MPI_Request *request))
{
    const void *input = NULL;
    int code = UNLESS_SURVIVABLE(comm, RUCT_CALL(comm, find_input(comm, flag, &input)));
    return code != MPI_SUCCESS ? code
                               : PMPI_Iallreduce(input, flag, 1, MPI_INT, MPI_BAND, comm, request);
}

#endif
