/* Making and merging intercommunicators, and the queries about their remote groups. */
#include "core/intercomm.h"

#include "core/comm_create.h"
#include "mpi/comm/create.h"
#include "mpi/comm/groups.h"

static ruct_error check_intercomm(MPI_Comm handle, ruct_comm **comm)
{
    RUCT_TRY(ruct_check_comm(handle, comm));
    return ruct_comm_is_inter(*comm) ? RUCT_OK
                                     : ruct_fail(RUCT_ERR_COMM, "comm is not an intercommunicator");
}

static ruct_error remote_size(MPI_Comm handle, int *size)
{
    ruct_comm *comm;
    RUCT_TRY(check_intercomm(handle, &comm));
    return ruct_output_int("size", size, comm->peer_count);
}

int PMPI_Comm_remote_size(MPI_Comm comm, int *size)
{
    return RUCT_CALL(comm, remote_size(comm, size));
}

static ruct_error remote_group(MPI_Comm handle, MPI_Group *group)
{
    ruct_comm *comm;
    RUCT_TRY(check_intercomm(handle, &comm));
    RUCT_REQUIRE_POINTER(group);
    ruct_group *made;
    RUCT_TRY(ruct_group_of_peers(&comm->team, &made));
    return ruct_output_group(made, comm->session, group);
}

int PMPI_Comm_remote_group(MPI_Comm comm, MPI_Group *group)
{
    return RUCT_CALL(comm, remote_group(comm, group));
}

static ruct_error check_bridge(MPI_Comm peer_comm, ruct_bridge *bridge)
{
    ruct_comm *comm = ruct_find_comm(peer_comm);
    RUCT_TRY(RUCT_CHECK_FOUND(comm, RUCT_ERR_COMM, "peer_comm", "communicator", peer_comm,
                              MPI_COMM_NULL));
    bridge->peer_comm = comm;
    RUCT_TRY(ruct_check_leader("remote_leader", bridge->remote_leader, comm->peer_count));
    return ruct_check_creation_tag(bridge->tag);
}

static ruct_error create(MPI_Comm local_comm, int local_leader, MPI_Comm peer_comm,
                         int remote_leader, int tag, MPI_Comm *newintercomm)
{
    ruct_comm *local, *made;
    RUCT_TRY(ruct_check_intracomm(local_comm, &local));
    RUCT_TRY(ruct_check_new_comm("newintercomm", newintercomm));
    RUCT_TRY(ruct_check_leader("local_leader", local_leader, local->team.size));
    ruct_bridge bridge = {.peer_comm = local, .remote_leader = remote_leader, .tag = tag};
    if (local->rank == local_leader) {
        bridge.error = check_bridge(peer_comm, &bridge);
    }
    RUCT_TRY(ruct_intercomm_create(local, local_leader, bridge, &made));
    return ruct_output_comm(made, newintercomm);
}

int PMPI_Intercomm_create(MPI_Comm local_comm, int local_leader, MPI_Comm peer_comm,
                          int remote_leader, int tag, MPI_Comm *newintercomm)
{
    return RUCT_CALL(local_comm,
                     create(local_comm, local_leader, peer_comm, remote_leader, tag, newintercomm));
}

static ruct_error merge(MPI_Comm intercomm, int high, MPI_Comm *newintracomm)
{
    ruct_comm *parent, *made;
    RUCT_TRY(check_intercomm(intercomm, &parent));
    RUCT_TRY(ruct_check_new_comm("newintracomm", newintracomm));
    RUCT_TRY(ruct_comm_merge(parent, high != 0, &made));
    return ruct_output_comm(made, newintracomm);
}

int PMPI_Intercomm_merge(MPI_Comm intercomm, int high, MPI_Comm *newintracomm)
{
    return RUCT_CALL(intercomm, merge(intercomm, high, newintracomm));
}
