/* User-level failure mitigation: the calls with which a program goes on after a death. */
#include "bootstrap/deaths.h"
#include "core/ft/acknowledgement.h"
#include "core/ft/agreement.h"
#include "core/ft/revocation.h"
#include "mpi/abi/forwarding.h"
#include "mpi/comm/create.h"
#include "mpi/comm/groups.h"
#include "mpi/p2p/requests.h"
#include "progress/progress.h"

#include <limits.h>

/* For the calls that do not wait, on which a program may spin until news comes. */
static ruct_error check_comm_after_news(MPI_Comm handle, ruct_comm **comm)
{
    ruct_deaths_listen();
    ruct_progress_poll();
    return ruct_check_comm(handle, comm);
}

static ruct_error revoke_comm(MPI_Comm handle)
{
    ruct_comm *comm;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    return ruct_revocation_spread(&comm->team);
}

RUCT_FORWARDER(MPIX_Comm_revoke, (MPI_Comm comm))
{
    return RUCT_CALL(comm, revoke_comm(comm));
}

static ruct_error is_revoked(MPI_Comm handle, int *flag)
{
    ruct_comm *comm;
    RUCT_TRY(check_comm_after_news(handle, &comm));
    return ruct_output_int("flag", flag, ruct_team_is_revoked(&comm->team));
}

RUCT_FORWARDER(MPIX_Comm_is_revoked, (MPI_Comm comm, int *flag))
{
    return RUCT_CALL(comm, is_revoked(comm, flag));
}

static ruct_error get_failed(MPI_Comm handle, bool acknowledged_only, MPI_Group *failedgrp)
{
    ruct_comm *comm;
    ruct_group *group;
    RUCT_TRY(check_comm_after_news(handle, &comm));
    RUCT_REQUIRE_POINTER(failedgrp);
    RUCT_TRY(ruct_comm_group_of_failed(comm, acknowledged_only, &group));
    return ruct_output_group(group, comm->session, failedgrp);
}

RUCT_FORWARDER(MPIX_Comm_get_failed, (MPI_Comm comm, MPI_Group *failedgrp))
{
    return RUCT_CALL(comm, get_failed(comm, false, failedgrp));
}

RUCT_FORWARDER(MPIX_Comm_failure_get_acked, (MPI_Comm comm, MPI_Group *failedgrp))
{
    return RUCT_CALL(comm, get_failed(comm, true, failedgrp));
}

static ruct_error acknowledge(MPI_Comm handle, int num_to_ack, int *num_acked)
{
    ruct_comm *comm;
    RUCT_TRY(check_comm_after_news(handle, &comm));
    RUCT_REQUIRE_POINTER(num_acked);
    if (num_to_ack < 0) {
        return ruct_fail(RUCT_ERR_ARG, "num_to_ack is %d, which is negative", num_to_ack);
    }
    return ruct_comm_acknowledge(comm, num_to_ack, num_acked);
}

RUCT_FORWARDER(MPIX_Comm_ack_failed, (MPI_Comm comm, int num_to_ack, int *num_acked))
{
    return RUCT_CALL(comm, acknowledge(comm, num_to_ack, num_acked));
}

RUCT_FORWARDER(MPIX_Comm_failure_ack, (MPI_Comm comm))
{
    int num_acked;
    return RUCT_CALL(comm, acknowledge(comm, INT_MAX, &num_acked));
}

/* A call that `blocks` has no request for the program. */
static ruct_error finish(ruct_request *started, bool blocks, MPI_Request *request)
{
    if (blocks) {
        return ruct_comm_await_agreement(started);
    }
    *request = ruct_request_handle(started);
    return RUCT_OK;
}

static ruct_error agree(MPI_Comm handle, int *flag, bool blocks, MPI_Request *request)
{
    ruct_comm *comm;
    ruct_request *started;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    RUCT_REQUIRE_POINTER(flag);
    RUCT_TRY(blocks ? RUCT_OK : ruct_check_pointer("request", request));
    RUCT_TRY(ruct_comm_start_agreement(comm, flag, &started));
    return finish(started, blocks, request);
}

RUCT_FORWARDER(MPIX_Comm_agree, (MPI_Comm comm, int *flag))
{
    return RUCT_CALL(comm, agree(comm, flag, true, NULL));
}

RUCT_FORWARDER(MPIX_Comm_iagree, (MPI_Comm comm, int *flag, MPI_Request *request))
{
    return RUCT_CALL(comm, agree(comm, flag, false, request));
}

static ruct_error shrink(MPI_Comm handle, MPI_Comm *newcomm, bool blocks, MPI_Request *request)
{
    ruct_comm *comm, *made;
    ruct_request *started;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    RUCT_TRY(ruct_check_new_comm("newcomm", newcomm));
    RUCT_TRY(blocks ? RUCT_OK : ruct_check_pointer("request", request));
    RUCT_TRY(ruct_comm_start_shrink(comm, &made, &started));
    RUCT_TRY(finish(started, blocks, request));
    return ruct_output_comm(made, newcomm);
}

RUCT_FORWARDER(MPIX_Comm_shrink, (MPI_Comm comm, MPI_Comm *newcomm))
{
    return RUCT_CALL(comm, shrink(comm, newcomm, true, NULL));
}

RUCT_FORWARDER(MPIX_Comm_ishrink, (MPI_Comm comm, MPI_Comm *newcomm, MPI_Request *request))
{
    return RUCT_CALL(comm, shrink(comm, newcomm, false, request));
}
