/* Makes bad calls about communicators, groups, attributes, topologies and info objects on two
 * ranks. Rank 0 prints each one's error string. */
#include <mpi.h>

#include <limits.h>
#include <stdio.h>
#include <string.h>

static int rank;

static void report(const char *title, int code)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    if (rank == 0) {
        printf("%s\t%s\n", title, text);
    }
}

static void misuse_communicators(MPI_Group everyone)
{
    MPI_Comm comm = MPI_COMM_WORLD;
    int result;
    report("free world", MPI_Comm_free(&comm));
    report("no result", MPI_Comm_dup(MPI_COMM_WORLD, NULL));
    report("color", MPI_Comm_split(MPI_COMM_WORLD, -1, 0, &comm));
    report("split type", MPI_Comm_split_type(MPI_COMM_WORLD, -1, 0, MPI_INFO_NULL, &comm));
    report("tag", MPI_Comm_create_group(MPI_COMM_WORLD, everyone, MPI_ANY_TAG, &comm));
    report("outsiders", MPI_Comm_create(MPI_COMM_SELF, everyone, &comm));
    report("outsiders alone", MPI_Comm_create_group(MPI_COMM_SELF, everyone, 0, &comm));

    MPI_Group own_first;
    MPI_Group_incl(everyone, 2, (int[]){rank, 1 - rank}, &own_first);
    report("two orders", MPI_Comm_create(MPI_COMM_WORLD, own_first, &comm));
    report("two orders alone", MPI_Comm_create_group(MPI_COMM_WORLD, own_first, 0, &comm));
    MPI_Group_free(&own_first);

    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm stale = comm;
    MPI_Comm_free(&comm);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    report("stale comm", MPI_Barrier(stale));
    report("stale second comm", MPI_Comm_compare(comm, stale, &result));
    report("free twice", MPI_Comm_free(&stale));
    MPI_Comm_free(&comm);
}

static void misuse_groups(MPI_Group everyone)
{
    MPI_Group group;
    int out[2];
    report("rank", MPI_Group_incl(everyone, 2, (int[]){0, 2}, &group));
    report("repeat", MPI_Group_excl(everyone, 2, (int[]){1, 1}, &group));
    report("negative n", MPI_Group_incl(everyone, -1, out, &group));
    report("stride", MPI_Group_range_incl(everyone, 1, (int[][3]){{0, 1, 0}}, &group));
    report("direction", MPI_Group_range_incl(everyone, 1, (int[][3]){{1, 0, 1}}, &group));
    report("long range", MPI_Group_range_excl(everyone, 1, (int[][3]){{1, INT_MIN, -1}}, &group));
    report("translate", MPI_Group_translate_ranks(everyone, 1, (int[]){5}, everyone, out));
    report("null group", MPI_Group_union(everyone, MPI_GROUP_NULL, &group));
    MPI_Comm_group(MPI_COMM_SELF, &group);
    MPI_Group stale = group;
    MPI_Group_free(&group);
    report("stale group", MPI_Group_size(stale, out));
}

static void misuse_topologies(void)
{
    MPI_Comm line = MPI_COMM_WORLD;
    int out[2], zeros[2] = {0};
    report("indivisible", MPI_Dims_create(7, 2, (int[]){2, 0}));
    report("all given", MPI_Dims_create(8, 2, (int[]){2, 2}));
    report("no nodes", MPI_Dims_create(0, 2, zeros));
    report("large grid", MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){2, INT_MAX}, zeros, 0, &line));
    report("its result", MPI_Barrier(line));
    report("flat grid", MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){2, 0}, zeros, 0, &line));
    report("no grid", MPI_Cartdim_get(MPI_COMM_WORLD, out));
    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){2}, zeros, 0, &line);
    report("off the grid", MPI_Cart_rank(line, (int[]){2}, out));
    report("no such axis", MPI_Cart_shift(line, 1, 1, &out[0], &out[1]));
    report("no such rank", MPI_Cart_coords(line, 2, 1, out));
    report("short array", MPI_Cart_coords(line, 0, 0, out));
    MPI_Comm_free(&line);
}

static void misuse_keys_and_info(void)
{
    int key, flag;
    void *value;
    report("predefined", MPI_Comm_set_attr(MPI_COMM_WORLD, MPI_TAG_UB, &key));
    report("invalid key", MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_KEYVAL_INVALID, &value, &flag));
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    int stale_key = key;
    MPI_Comm_free_keyval(&key);
    report("stale key", MPI_Attr_delete(MPI_COMM_WORLD, stale_key));

    char text[MPI_MAX_INFO_VAL + 2] = {0};
    memset(text, 'x', sizeof text - 1);
    MPI_Info info = MPI_INFO_ENV;
    report("free environment", MPI_Info_free(&info));
    MPI_Info_create(&info);
    report("long key", MPI_Info_set(info, text, "value"));
    report("empty key", MPI_Info_set(info, "", "value"));
    report("long value", MPI_Info_set(info, "key", text));
    report("missing key", MPI_Info_delete(info, "key"));
    report("no such index", MPI_Info_get_nthkey(info, 0, text));
    MPI_Info stale = info;
    MPI_Info_free(&info);
    report("stale info", MPI_Comm_set_info(MPI_COMM_WORLD, stale));
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Group everyone;
    MPI_Comm_group(MPI_COMM_WORLD, &everyone);
    misuse_communicators(everyone);
    misuse_groups(everyone);
    misuse_topologies();
    misuse_keys_and_info();
    MPI_Group_free(&everyone);
    return MPI_Finalize();
}
