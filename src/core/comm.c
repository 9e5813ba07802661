#include "core/comm.h"

#include "bootstrap/bootstrap.h"
#include "core/ft/revocation.h"

#include <stdlib.h>

ruct_comm ruct_comm_world = {.object = {.references = 1, .errhandler = &ruct_errors_are_fatal}};
ruct_comm ruct_comm_self = {.object = {.references = 1, .errhandler = &ruct_errors_are_fatal}};

void ruct_comm_find_peers(ruct_comm *comm)
{
    ruct_team_group remote = ruct_team_remote_group(&comm->team);
    comm->rank = comm->team.rank - ruct_team_local_group(&comm->team).first;
    comm->peer_count = remote.size;
    comm->peers = &comm->team.members[remote.first];
    ruct_revocation_catch_up(&comm->team);
}

/* Of job ranks [first, first + size), all of which reserve the same context. */
static ruct_error start(ruct_comm *comm, const char *name, int first, int size)
{
    uint16_t context;
    RUCT_TRY(ruct_context_reserve(&context));
    ruct_member *members = malloc((size_t)size * sizeof *members);
    if (members == NULL) {
        return ruct_fail_no_memory("a communicator");
    }
    for (int i = 0; i < size; i++) {
        members[i] = (ruct_member){first + i, context, ruct_context_epoch()};
    }
    RUCT_TRY(ruct_team_init(&comm->team, ruct_job.rank - first, size, members));
    ruct_journal_name(comm->team.journal, "%s", name);
    ruct_comm_find_peers(comm);
    return RUCT_OK;
}

ruct_error ruct_comm_start_predefined(void)
{
    ruct_comm_world.object.errhandler = ruct_comm_self.object.errhandler =
        ruct_errhandler_initial();
    RUCT_TRY(start(&ruct_comm_world, "MPI_COMM_WORLD", 0, ruct_job.size));
    return start(&ruct_comm_self, "MPI_COMM_SELF", ruct_job.rank, 1);
}

void ruct_comm_stop_predefined(void)
{
    ruct_team_destroy(&ruct_comm_self.team);
    ruct_team_destroy(&ruct_comm_world.team);
}

static void destroy_object(ruct_object *object)
{
    ruct_comm_destroy(ruct_comm_of(object));
}

ruct_error ruct_comm_allocate(const ruct_comm *parent, ruct_comm **comm)
{
    *comm = calloc(1, sizeof **comm);
    if (*comm == NULL) {
        return ruct_fail_no_memory("a communicator");
    }
    ruct_object_init(&(*comm)->object, parent->object.errhandler, destroy_object);
    (*comm)->session = parent->session;
    return RUCT_OK;
}

void ruct_comm_destroy(ruct_comm *comm)
{
    if (comm->team.size > 0) {
        ruct_team_destroy(&comm->team);
    }
    ruct_object_cleanup(&comm->object);
    ruct_topology_release(comm->topology);
    free(comm);
}
