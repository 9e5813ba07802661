/* The C half of mixed.f. */
#undef NDEBUG
#include <assert.h>
#include <mpi.h>

void receive_in_c_(const MPI_Fint *comm, int *value, MPI_Fint *request)
{
    MPI_Request made;
    MPI_Irecv(value, 1, MPI_INT, 0, MPI_ANY_TAG, MPI_Comm_f2c(*comm), &made);
    *request = MPI_Request_c2f(made);
}

void check_status_in_c_(const MPI_Fint *f_status, const MPI_Fint *ignored)
{
    MPI_Status status;
    int count;
    MPI_Status_f2c(f_status, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    assert(status.MPI_SOURCE == 0 && status.MPI_TAG == 5 && count == 1);
#ifdef RUCTMPI_VERSION /* In the standard ABI, it is a constant. */
    (void)ignored;
#else
    assert(ignored == MPI_F_STATUS_IGNORE);
#endif
}

void make_key_in_c_(int *key)
{
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, 0);
}

static void *value_of(MPI_Comm comm, int key)
{
    void *value;
    int flag;
    MPI_Comm_get_attr(comm, key, (void *)&value, &flag);
    assert(flag);
    return value;
}

/* Replaces the communicator with a duplicate. */
void share_attributes_in_c_(MPI_Fint *f_comm, const int keys[3])
{
    MPI_Comm comm = MPI_Comm_f2c(*f_comm), copy;
    MPI_Comm_set_attr(comm, keys[2], (void *)1234);
    MPI_Comm_dup(comm, &copy);
    MPI_Comm_free(&comm);
    assert(*(MPI_Aint *)value_of(copy, keys[0]) == -3 * ((MPI_Aint)1 << 40));
    assert(*(int *)value_of(copy, keys[1]) == -7);
    assert(value_of(copy, keys[2]) == (void *)1234);
    *f_comm = MPI_Comm_c2f(copy);
}
