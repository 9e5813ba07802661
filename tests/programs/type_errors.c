/* Makes bad calls about datatypes and ops, and prints each one's error string. */
#include <mpi.h>

#include <stdint.h>
#include <stdio.h>

static void report(const char *title, int code)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    printf("%s\t%s\n", title, code == MPI_SUCCESS ? "no error" : text);
}

static void keep_right(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)in, (void)inout, (void)count, (void)type;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    int ones[] = {1, 1}, in[8] = {0}, out[8] = {0}, position = 4;
    MPI_Aint places[] = {0, 8};
    MPI_Datatype type, members[] = {MPI_INT, MPI_DATATYPE_NULL};

    report("null member", MPI_Type_create_struct(2, ones, places, members, &type));
    report("null array", MPI_Type_indexed(2, ones, NULL, MPI_INT, &type));
    report("bad order", MPI_Type_create_subarray(1, ones, ones, in, -7, MPI_INT, &type));
    report("overflow", MPI_Type_contiguous_c(INT64_MAX, MPI_INT, &type));
    report("no room", MPI_Pack(in, 2, MPI_INT, out, 11, &position, MPI_COMM_WORLD));
    report("overlap", MPI_Reduce_local(in, in + 1, 2, MPI_INT, MPI_SUM));
    report("no contents", MPI_Type_get_contents(MPI_INT, 0, 0, 0, NULL, NULL, NULL));
    int block = MPI_DISTRIBUTE_BLOCK, two = 2, five = 5;
    report("bad grid", MPI_Type_create_darray(3, 0, 1, &five, &block, &five, &two, MPI_ORDER_C,
                                              MPI_INT, &type));
    report("short blocks",
           MPI_Type_create_darray(2, 0, 1, &five, &block, &two, &two, MPI_ORDER_C, MPI_INT, &type));
    report("no such kind", MPI_Type_create_f90_real(34, 1, &type));
    MPI_Type_create_f90_integer(4, &type);
    report("freed kind", MPI_Type_free(&type));
    report("bad datarep", MPI_Pack_external_size("native", 1, MPI_INT, places));
    report("wide long",
           MPI_Pack_external("external32", &(long){1L << 40}, 1, MPI_LONG, out, 4, &(MPI_Aint){0}));

    members[1] = MPI_FLOAT;
    MPI_Type_create_struct(2, ones, places, members, &type);
    MPI_Type_commit(&type);
    report("mixture", MPI_Allreduce(in, out, 1, type, MPI_SUM, MPI_COMM_WORLD));
    report("short array", MPI_Type_get_contents(type, 2, 2, 2, out, places, members));

    MPI_Datatype stale_type = type;
    MPI_Type_free(&type);
    report("stale type", MPI_Type_free(&stale_type));

    MPI_Op op;
    MPI_Op_create(keep_right, 0, &op);
    MPI_Op stale_op = op;
    MPI_Op_free(&op);
    report("stale op", MPI_Reduce_local(in, out, 1, MPI_INT, stale_op));
    return MPI_Finalize();
}
