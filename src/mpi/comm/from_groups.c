/* Making communicators of groups alone, as a session must. Errors go to the call's `errhandler`. */
#include "base/hash.h"
#include "bootstrap/bootstrap.h"
#include "core/comm_create.h"
#include "mpi/comm/create.h"
#include "mpi/comm/groups.h"
#include "mpi/comm/hints.h"
#include "mpi/common/objects.h"
#include "mpi/info/info.h"

#include <stdio.h>

/* The arguments that both calls have. */
typedef struct {
    const char *stringtag;
    MPI_Info info;
    MPI_Errhandler errhandler;
    MPI_Comm *result;
} options;

static ruct_error check_member(const char *name, const ruct_group *group)
{
    return ruct_group_find(group, ruct_job.rank) != RUCT_NOT_A_MEMBER
               ? RUCT_OK
               : ruct_fail(RUCT_ERR_GROUP, "%s does not hold the calling rank", name);
}

static ruct_error check_stringtag(const char *stringtag)
{
    RUCT_REQUIRE_POINTER(stringtag);
    if (strnlen(stringtag, MPI_MAX_STRINGTAG_LEN + 1) > MPI_MAX_STRINGTAG_LEN) {
        return ruct_fail(RUCT_ERR_ARG, "stringtag is longer than %d characters",
                         MPI_MAX_STRINGTAG_LEN);
    }
    return RUCT_OK;
}

/* `remote` is NULL for an intracommunicator. */
static ruct_error create(const ruct_group *local, const ruct_group *remote, options given)
{
    const ruct_info *hints;
    ruct_errhandler *handler;
    RUCT_TRY(check_stringtag(given.stringtag));
    RUCT_TRY(ruct_check_hints(given.info, &hints));
    RUCT_TRY(ruct_check_errhandler_for(RUCT_KIND_COMM, given.errhandler, &handler));
    unsigned assertions = ruct_apply_hints(0, hints);

    char tag_name[80];
    snprintf(tag_name, sizeof tag_name, "stringtag \"%.60s\"", given.stringtag);
    ruct_comm_groups groups = {local,
                               remote != NULL ? remote->job_ranks : NULL,
                               remote != NULL ? remote->size : 0,
                               ruct_hash_text(RUCT_HASH_START, given.stringtag),
                               tag_name,
                               NULL};
    ruct_comm origin = {.object.errhandler = handler, .session = local->session};
    ruct_comm *made;
    RUCT_TRY(ruct_comm_create_from_groups(&origin, &groups, &made));
    made->assertions = assertions;
    return ruct_output_comm(made, given.result);
}

static ruct_error from_group(MPI_Group handle, options given)
{
    ruct_group *group;
    RUCT_TRY(ruct_check_new_comm("newcomm", given.result));
    RUCT_TRY(ruct_check_group("group", handle, &group));
    if (group->size == 0) {
        return RUCT_OK;
    }
    RUCT_TRY(check_member("group", group));
    return create(group, NULL, given);
}

int PMPI_Comm_create_from_group(MPI_Group group, const char *stringtag, MPI_Info info,
                                MPI_Errhandler errhandler, MPI_Comm *newcomm)
{
    options given = {stringtag, info, errhandler, newcomm};
    return RUCT_CALL_WITH_HANDLER(RUCT_KIND_COMM, errhandler, from_group(group, given));
}

/* All ranks know both groups, so the leaders have nothing to do. */
static ruct_error from_groups(MPI_Group local_group, int local_leader, MPI_Group remote_group,
                              int remote_leader, options given)
{
    ruct_group *local, *remote;
    RUCT_TRY(ruct_check_new_comm("newintercomm", given.result));
    RUCT_TRY(ruct_check_group("local_group", local_group, &local));
    RUCT_TRY(ruct_check_group("remote_group", remote_group, &remote));
    if (local->size == 0 || remote->size == 0) {
        return RUCT_OK;
    }
    RUCT_TRY(check_member("local_group", local));
    RUCT_TRY(ruct_check_leader("local_leader", local_leader, local->size));
    if (ruct_group_find(local, ruct_job.rank) == local_leader) {
        RUCT_TRY(ruct_check_leader("remote_leader", remote_leader, remote->size));
    }
    return create(local, remote, given);
}

int PMPI_Intercomm_create_from_groups(MPI_Group local_group, int local_leader,
                                      MPI_Group remote_group, int remote_leader,
                                      const char *stringtag, MPI_Info info,
                                      MPI_Errhandler errhandler, MPI_Comm *newintercomm)
{
    options given = {stringtag, info, errhandler, newintercomm};
    return RUCT_CALL_WITH_HANDLER(
        RUCT_KIND_COMM, errhandler,
        from_groups(local_group, local_leader, remote_group, remote_leader, given));
}
