/* Making and freeing communicators. */
#include "mpi/comm/create.h"

#include "coll/engine/task.h"
#include "core/comm_create.h"
#include "core/comm_idup.h"
#include "mpi/comm/attributes.h"
#include "mpi/comm/groups.h"
#include "mpi/comm/hints.h"
#include "mpi/info/info.h"
#include "mpi/p2p/requests.h"

static ruct_error check_parent(MPI_Comm handle, MPI_Comm *newcomm, ruct_comm **parent)
{
    RUCT_TRY(ruct_check_comm(handle, parent));
    return ruct_check_new_comm("newcomm", newcomm);
}

/* Attributes are copied last, so that a callback that fails here leaves no other rank waiting. */
static ruct_error duplicate(MPI_Comm handle, MPI_Info info, MPI_Comm *newcomm,
                            ruct_mpi_failure *failure)
{
    ruct_comm *parent, *made;
    const ruct_info *hints;
    RUCT_TRY(check_parent(handle, newcomm, &parent));
    RUCT_TRY(ruct_check_hints(info, &hints));
    unsigned assertions = ruct_apply_hints(0, hints);

    ruct_comm_retain(parent);
    ruct_error error = ruct_comm_duplicate(parent, &made);
    if (error == RUCT_OK) {
        made->assertions = assertions;
        error = ruct_copy_attributes(parent, made, failure);
        if (error != RUCT_OK) {
            ruct_object_close(&made->object);
        }
    }
    ruct_comm_release(parent);
    return error == RUCT_OK ? ruct_output_comm(made, newcomm) : error;
}

int PMPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(comm, &failure, duplicate(comm, MPI_INFO_NULL, newcomm, &failure));
}

int PMPI_Comm_dup_with_info(MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(comm, &failure, duplicate(comm, info, newcomm, &failure));
}

static ruct_error start_duplicate(MPI_Comm handle, MPI_Info info, MPI_Comm *newcomm,
                                  MPI_Request *request, ruct_mpi_failure *failure)
{
    ruct_comm *parent, *made;
    const ruct_info *hints;
    RUCT_TRY(check_parent(handle, newcomm, &parent));
    RUCT_TRY(ruct_check_hints(info, &hints));
    RUCT_REQUIRE_POINTER(request);
    unsigned assertions = ruct_apply_hints(0, hints);

    ruct_request *started;
    RUCT_TRY(ruct_comm_start_duplicate(parent, &made, &started));
    made->assertions = assertions;
    ruct_error error = ruct_copy_attributes(parent, made, failure);
    if (error != RUCT_OK) {
        ruct_comm_abandon_duplicate(started);
        return error;
    }
    *request = ruct_request_handle(started);
    return ruct_output_comm(made, newcomm);
}

int PMPI_Comm_idup(MPI_Comm comm, MPI_Comm *newcomm, MPI_Request *request)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(comm, &failure,
                              start_duplicate(comm, MPI_INFO_NULL, newcomm, request, &failure));
}

int PMPI_Comm_idup_with_info(MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm, MPI_Request *request)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(comm, &failure,
                              start_duplicate(comm, info, newcomm, request, &failure));
}

static ruct_error split(MPI_Comm handle, int color, int key, MPI_Comm *newcomm)
{
    ruct_comm *parent, *made;
    RUCT_TRY(check_parent(handle, newcomm, &parent));
    if (color < 0 && color != MPI_UNDEFINED) {
        return ruct_fail(RUCT_ERR_ARG, "color is %d, which is negative and not MPI_UNDEFINED",
                         color);
    }
    RUCT_TRY(ruct_comm_split(parent, color != MPI_UNDEFINED ? color : RUCT_NO_COLOR, key, &made));
    return ruct_output_comm(made, newcomm);
}

int PMPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm *newcomm)
{
    return RUCT_CALL(comm, split(comm, color, key, newcomm));
}

static ruct_error create(MPI_Comm handle, MPI_Group group_handle, MPI_Comm *newcomm)
{
    ruct_comm *parent, *made;
    ruct_group *group;
    RUCT_TRY(check_parent(handle, newcomm, &parent));
    RUCT_TRY(ruct_check_group("group", group_handle, &group));
    RUCT_TRY(ruct_comm_create(parent, group, &made));
    return ruct_output_comm(made, newcomm);
}

int PMPI_Comm_create(MPI_Comm comm, MPI_Group group, MPI_Comm *newcomm)
{
    return RUCT_CALL(comm, create(comm, group, newcomm));
}

static ruct_error create_group(MPI_Comm handle, MPI_Group group_handle, int tag, MPI_Comm *newcomm)
{
    ruct_comm *parent, *made;
    ruct_group *group;
    RUCT_TRY(ruct_check_intracomm(handle, &parent));
    RUCT_TRY(ruct_check_new_comm("newcomm", newcomm));
    RUCT_TRY(ruct_check_group("group", group_handle, &group));
    RUCT_TRY(ruct_check_creation_tag(tag));
    RUCT_TRY(ruct_comm_create_group(parent, group, tag, &made));
    return ruct_output_comm(made, newcomm);
}

int PMPI_Comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *newcomm)
{
    return RUCT_CALL(comm, create_group(comm, group, tag, newcomm));
}

/* Returns once no rank has an operation under way that it has no request left to wait for. */
static ruct_error quiesce(ruct_comm *comm)
{
    ruct_await_freed_requests(&comm->freed_requests);
    ruct_task task;
    task.call = (ruct_call){.team = &comm->team, .kind = RUCT_COLL_BARRIER};
    return ruct_coll_run(&task);
}

/* Delete callbacks run here, because the last release may come from inside a poller. */
static ruct_error release(MPI_Comm *result, bool disconnects, ruct_mpi_failure *failure)
{
    RUCT_TRY(ruct_check_pointer("comm", result));
    MPI_Comm handle = *result;
    if (handle == MPI_COMM_WORLD || handle == MPI_COMM_SELF) {
        return ruct_fail(RUCT_ERR_COMM, "comm is %s, which cannot be freed",
                         handle == MPI_COMM_WORLD ? "MPI_COMM_WORLD" : "MPI_COMM_SELF");
    }
    ruct_comm *comm;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    if (ruct_mpi_current_state == RUCT_MPI_FORKED) {
        *result = MPI_COMM_NULL; /* The rank still uses the communicator's shared memory. */
        return RUCT_OK;
    }
    ruct_comm_retain(comm);
    ruct_error error = ruct_delete_attributes(comm, failure);
    if (error == RUCT_OK && disconnects) {
        error = quiesce(comm);
    }
    ruct_comm_release(comm);
    RUCT_TRY(error);
    comm = ruct_find_comm(handle); /* A callback may have freed it already. */
    if (comm != NULL) {
        ruct_object_close(&comm->object);
    }
    *result = MPI_COMM_NULL;
    return RUCT_OK;
}

int PMPI_Comm_free(MPI_Comm *comm)
{
    MPI_Comm handle = comm != NULL ? *comm : MPI_COMM_NULL;
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(handle, &failure, release(comm, false, &failure));
}

int PMPI_Comm_disconnect(MPI_Comm *comm)
{
    MPI_Comm handle = comm != NULL ? *comm : MPI_COMM_NULL;
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(handle, &failure, release(comm, true, &failure));
}
