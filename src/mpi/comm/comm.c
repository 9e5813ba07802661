/* Queries about a communicator, and its name. */
#include "core/group.h"
#include "mpi/common/objects.h"

static ruct_error comm_rank(MPI_Comm handle, int *rank)
{
    ruct_comm *comm;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    return ruct_output_int("rank", rank, comm->rank);
}

int PMPI_Comm_rank(MPI_Comm comm, int *rank)
{
    return RUCT_CALL(comm, comm_rank(comm, rank));
}

static ruct_error comm_size(MPI_Comm handle, int *size)
{
    ruct_comm *comm;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    return ruct_output_int("size", size, ruct_team_local_group(&comm->team).size);
}

int PMPI_Comm_size(MPI_Comm comm, int *size)
{
    return RUCT_CALL(comm, comm_size(comm, size));
}

static ruct_error test_inter(MPI_Comm handle, int *flag)
{
    ruct_comm *comm;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    return ruct_output_int("flag", flag, ruct_comm_is_inter(comm));
}

int PMPI_Comm_test_inter(MPI_Comm comm, int *flag)
{
    return RUCT_CALL(comm, test_inter(comm, flag));
}

/* Compares the local groups or the remote ones, as `group_of` gives. */
static ruct_error compare_groups(const ruct_comm *a, const ruct_comm *b,
                                 ruct_error (*group_of)(const ruct_team *team, ruct_group **made),
                                 ruct_group_comparison *result)
{
    ruct_group *of_a, *of_b;
    RUCT_TRY(group_of(&a->team, &of_a));
    ruct_error error = group_of(&b->team, &of_b);
    if (error == RUCT_OK) {
        *result = ruct_group_compare(of_a, of_b);
        ruct_group_destroy(of_b);
    }
    ruct_group_destroy(of_a);
    return error;
}

static ruct_error compare(MPI_Comm comm1, MPI_Comm comm2, int *result)
{
    static const int results[] = {[RUCT_GROUPS_IDENTICAL] = MPI_CONGRUENT,
                                  [RUCT_GROUPS_SIMILAR] = MPI_SIMILAR,
                                  [RUCT_GROUPS_UNEQUAL] = MPI_UNEQUAL};
    const ruct_comm *a = ruct_find_comm(comm1), *b = ruct_find_comm(comm2);
    RUCT_TRY(RUCT_CHECK_FOUND(a, RUCT_ERR_COMM, "comm1", "communicator", comm1, MPI_COMM_NULL));
    RUCT_TRY(RUCT_CHECK_FOUND(b, RUCT_ERR_COMM, "comm2", "communicator", comm2, MPI_COMM_NULL));
    if (a == b) {
        return ruct_output_int("result", result, MPI_IDENT);
    }
    ruct_group_comparison local = RUCT_GROUPS_UNEQUAL, remote = RUCT_GROUPS_IDENTICAL;
    RUCT_TRY(compare_groups(a, b, ruct_group_of_team, &local));
    if (ruct_comm_is_inter(a) || ruct_comm_is_inter(b)) {
        RUCT_TRY(compare_groups(a, b, ruct_group_of_peers, &remote));
    }
    return ruct_output_int("result", result, results[RUCT_MAX(local, remote)]);
}

int PMPI_Comm_compare(MPI_Comm comm1, MPI_Comm comm2, int *result)
{
    return RUCT_CALL(comm1, compare(comm1, comm2, result));
}

static ruct_error set_name(MPI_Comm handle, const char *comm_name)
{
    ruct_comm *comm;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    RUCT_REQUIRE_POINTER(comm_name);
    RUCT_TRY(ruct_name_object(&comm->object, comm_name));
    if (*comm->object.name != '\0') {
        ruct_journal_name(comm->team.journal, "%s", comm->object.name);
    }
    return RUCT_OK;
}

int PMPI_Comm_set_name(MPI_Comm comm, const char *comm_name)
{
    return RUCT_CALL(comm, set_name(comm, comm_name));
}

static ruct_error get_name(MPI_Comm handle, char *comm_name, int *resultlen)
{
    const char *name = "MPI_COMM_NULL";
    if (handle != MPI_COMM_NULL) {
        ruct_comm *comm;
        RUCT_TRY(ruct_check_comm(handle, &comm));
        name = comm->object.name != NULL  ? comm->object.name
               : handle == MPI_COMM_WORLD ? "MPI_COMM_WORLD"
               : handle == MPI_COMM_SELF  ? "MPI_COMM_SELF"
                                          : "";
    }
    RUCT_REQUIRE_POINTER(comm_name);
    return ruct_output_int("resultlen", resultlen,
                           ruct_output_string(comm_name, MPI_MAX_OBJECT_NAME, name));
}

int PMPI_Comm_get_name(MPI_Comm comm, char *comm_name, int *resultlen)
{
    return RUCT_CALL(comm, get_name(comm, comm_name, resultlen));
}
