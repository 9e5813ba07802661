/* Groups. Every empty result is MPI_GROUP_EMPTY. */
#include "mpi/comm/groups.h"

#include "bootstrap/bootstrap.h"
#include "mpi/common/arguments.h"

#include <stdlib.h>

typedef ruct_error selection(const ruct_group *group, int count, const int *ranks,
                             ruct_group **made);
typedef ruct_error combination(const ruct_group *a, const ruct_group *b, ruct_group **made);

ruct_error ruct_check_group(const char *name, MPI_Group handle, ruct_group **group)
{
    *group = handle == MPI_GROUP_EMPTY ? &ruct_group_empty
                                       : ruct_handle_find(RUCT_KIND_GROUP, RUCT_ABI_UNWRAP(handle));
    return RUCT_CHECK_FOUND(*group, RUCT_ERR_GROUP, name, "group", handle, MPI_GROUP_NULL);
}

ruct_error ruct_output_group(ruct_group *group, ruct_handle session, MPI_Group *result)
{
    if (group->size == 0) {
        ruct_group_destroy(group);
        *result = MPI_GROUP_EMPTY;
        return RUCT_OK;
    }
    ruct_error error = ruct_handle_add(RUCT_KIND_GROUP, group, &group->handle);
    if (error != RUCT_OK) {
        ruct_group_destroy(group);
        return error;
    }
    group->session = session;
    *result = RUCT_ABI_WRAP(MPI_Group, group->handle);
    return RUCT_OK;
}

static ruct_error comm_group(MPI_Comm handle, MPI_Group *group)
{
    ruct_comm *comm;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    RUCT_REQUIRE_POINTER(group);
    ruct_group *made;
    RUCT_TRY(ruct_group_of_team(&comm->team, &made));
    return ruct_output_group(made, comm->session, group);
}

int PMPI_Comm_group(MPI_Comm comm, MPI_Group *group)
{
    return RUCT_CALL(comm, comm_group(comm, group));
}

static ruct_error release(MPI_Group *handle)
{
    RUCT_TRY(ruct_check_pointer("group", handle));
    ruct_group *group;
    RUCT_TRY(ruct_check_group("group", *handle, &group));
    /* A program cannot know which of its results were empty, so it may free MPI_GROUP_EMPTY. */
    if (group != &ruct_group_empty) {
        ruct_handle_remove(group->handle);
        ruct_group_destroy(group);
    }
    *handle = MPI_GROUP_NULL;
    return RUCT_OK;
}

int PMPI_Group_free(MPI_Group *group)
{
    return RUCT_CALL(MPI_COMM_NULL, release(group));
}

static ruct_error group_size(MPI_Group handle, int *size)
{
    ruct_group *group;
    RUCT_TRY(ruct_check_group("group", handle, &group));
    return ruct_output_int("size", size, group->size);
}

int PMPI_Group_size(MPI_Group group, int *size)
{
    return RUCT_CALL(MPI_COMM_NULL, group_size(group, size));
}

static int rank_in(const ruct_group *group, int job_rank)
{
    int rank = ruct_group_find(group, job_rank);
    return rank != RUCT_NOT_A_MEMBER ? rank : MPI_UNDEFINED;
}

static ruct_error group_rank(MPI_Group handle, int *rank)
{
    ruct_group *group;
    RUCT_TRY(ruct_check_group("group", handle, &group));
    return ruct_output_int("rank", rank, rank_in(group, ruct_job.rank));
}

int PMPI_Group_rank(MPI_Group group, int *rank)
{
    return RUCT_CALL(MPI_COMM_NULL, group_rank(group, rank));
}

static ruct_error check_array(const char *name, int n, const void *array)
{
    RUCT_TRY(ruct_check_not_negative("n", n));
    return n > 0 ? ruct_check_pointer(name, array) : RUCT_OK;
}

static ruct_error check_rank(const char *array, int index, int64_t rank, const ruct_group *group)
{
    if (rank < 0 || rank >= group->size) {
        return ruct_fail(RUCT_ERR_RANK, "%s[%d] names rank %lld, but the group's size is %d", array,
                         index, (long long)rank, group->size);
    }
    return RUCT_OK;
}

static ruct_error translate(MPI_Group group1, int n, const int *ranks1, MPI_Group group2,
                            int *ranks2)
{
    ruct_group *from, *to;
    RUCT_TRY(ruct_check_group("group1", group1, &from));
    RUCT_TRY(ruct_check_group("group2", group2, &to));
    RUCT_TRY(check_array("ranks1", n, ranks1));
    RUCT_TRY(check_array("ranks2", n, ranks2));
    for (int i = 0; i < n; i++) {
        if (ranks1[i] != MPI_PROC_NULL) {
            RUCT_TRY(check_rank("ranks1", i, ranks1[i], from));
        }
    }
    for (int i = 0; i < n; i++) {
        ranks2[i] =
            ranks1[i] == MPI_PROC_NULL ? MPI_PROC_NULL : rank_in(to, from->job_ranks[ranks1[i]]);
    }
    return RUCT_OK;
}

int PMPI_Group_translate_ranks(MPI_Group group1, int n, const int ranks1[], MPI_Group group2,
                               int ranks2[])
{
    return RUCT_CALL(MPI_COMM_NULL, translate(group1, n, ranks1, group2, ranks2));
}

static ruct_error compare(MPI_Group group1, MPI_Group group2, int *result)
{
    static const int results[] = {[RUCT_GROUPS_IDENTICAL] = MPI_IDENT,
                                  [RUCT_GROUPS_SIMILAR] = MPI_SIMILAR,
                                  [RUCT_GROUPS_UNEQUAL] = MPI_UNEQUAL};
    ruct_group *a, *b;
    RUCT_TRY(ruct_check_group("group1", group1, &a));
    RUCT_TRY(ruct_check_group("group2", group2, &b));
    return ruct_output_int("result", result, results[ruct_group_compare(a, b)]);
}

int PMPI_Group_compare(MPI_Group group1, MPI_Group group2, int *result)
{
    return RUCT_CALL(MPI_COMM_NULL, compare(group1, group2, result));
}

static ruct_error combine(combination *operation, MPI_Group group1, MPI_Group group2,
                          MPI_Group *newgroup)
{
    ruct_group *a, *b;
    RUCT_TRY(ruct_check_group("group1", group1, &a));
    RUCT_TRY(ruct_check_group("group2", group2, &b));
    RUCT_REQUIRE_POINTER(newgroup);
    ruct_group *made;
    RUCT_TRY(operation(a, b, &made));
    return ruct_output_group(made, a->size > 0 ? a->session : b->session, newgroup);
}

int PMPI_Group_union(MPI_Group group1, MPI_Group group2, MPI_Group *newgroup)
{
    return RUCT_CALL(MPI_COMM_NULL, combine(ruct_group_union, group1, group2, newgroup));
}

int PMPI_Group_intersection(MPI_Group group1, MPI_Group group2, MPI_Group *newgroup)
{
    return RUCT_CALL(MPI_COMM_NULL, combine(ruct_group_intersection, group1, group2, newgroup));
}

int PMPI_Group_difference(MPI_Group group1, MPI_Group group2, MPI_Group *newgroup)
{
    return RUCT_CALL(MPI_COMM_NULL, combine(ruct_group_difference, group1, group2, newgroup));
}

/* Distinct ranks of a group, so never more than its size. */
typedef struct {
    ruct_group *group;
    int count;
    int *ranks;
    bool *named; /* For each rank of the group, whether it is in the list. */
} rank_list;

static ruct_error add_rank(rank_list *list, const char *array, int index, int64_t rank)
{
    RUCT_TRY(check_rank(array, index, rank, list->group));
    if (list->named[rank]) {
        return ruct_fail(RUCT_ERR_RANK, "%s[%d] names rank %lld a second time", array, index,
                         (long long)rank);
    }
    list->named[rank] = true;
    list->ranks[list->count++] = (int)rank;
    return RUCT_OK;
}

static ruct_error add_ranks(rank_list *list, int n, const void *array)
{
    const int *ranks = array;
    RUCT_TRY(check_array("ranks", n, ranks));
    for (int i = 0; i < n; i++) {
        RUCT_TRY(add_rank(list, "ranks", i, ranks[i]));
    }
    return RUCT_OK;
}

static ruct_error add_ranges(rank_list *list, int n, const void *array)
{
    RUCT_TRY(check_array("ranges", n, array));
    for (int i = 0; i < n; i++) {
        const int *range = (const int *)array + 3 * (size_t)i;
        int64_t first = range[0], last = range[1], stride = range[2];
        if (stride == 0 || (stride > 0 ? last < first : last > first)) {
            return ruct_fail(RUCT_ERR_ARG, "ranges[%d] cannot get from %d to %d in steps of %d", i,
                             range[0], range[1], range[2]);
        }
        for (int64_t step = 0; step <= (last - first) / stride; step++) {
            RUCT_TRY(add_rank(list, "ranges", i, first + step * stride));
        }
    }
    return RUCT_OK;
}

static ruct_error choose(selection *operation, MPI_Group group,
                         ruct_error (*add)(rank_list *list, int n, const void *array), int n,
                         const void *array, MPI_Group *newgroup)
{
    rank_list list = {0};
    RUCT_TRY(ruct_check_group("group", group, &list.group));
    RUCT_REQUIRE_POINTER(newgroup);
    size_t size = (size_t)list.group->size;
    list.ranks = calloc(size + 1, sizeof *list.ranks + sizeof *list.named);
    if (list.ranks == NULL) {
        return ruct_fail_no_memory("a group");
    }
    list.named = (bool *)&list.ranks[size];

    ruct_group *made = NULL;
    ruct_error error = add(&list, n, array);
    if (error == RUCT_OK) {
        error = operation(list.group, list.count, list.ranks, &made);
    }
    free(list.ranks);
    return error == RUCT_OK ? ruct_output_group(made, list.group->session, newgroup) : error;
}

int PMPI_Group_incl(MPI_Group group, int n, const int ranks[], MPI_Group *newgroup)
{
    return RUCT_CALL(MPI_COMM_NULL,
                     choose(ruct_group_include, group, add_ranks, n, ranks, newgroup));
}

int PMPI_Group_excl(MPI_Group group, int n, const int ranks[], MPI_Group *newgroup)
{
    return RUCT_CALL(MPI_COMM_NULL,
                     choose(ruct_group_exclude, group, add_ranks, n, ranks, newgroup));
}

int PMPI_Group_range_incl(MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup)
{
    return RUCT_CALL(MPI_COMM_NULL,
                     choose(ruct_group_include, group, add_ranges, n, ranges, newgroup));
}

int PMPI_Group_range_excl(MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup)
{
    return RUCT_CALL(MPI_COMM_NULL,
                     choose(ruct_group_exclude, group, add_ranges, n, ranges, newgroup));
}
