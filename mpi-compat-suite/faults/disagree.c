/* Rank 2 makes another collective call than the rest. */
#include "fault.h"

#define ODD (rank == 2)
#define ODD_OP (ODD ? MPI_MAX : MPI_SUM)

static int in[1 << 20], out[1 << 20];

static void allreduce(int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    MPI_Allreduce(in, out, count, type, op, comm);
    printf("rank %d returned with data\n", rank);
    fflush(stdout);
}

static void op(void)
{
    allreduce(4, MPI_INT, ODD_OP, WORLD);
}

static void type(void)
{
    allreduce(4, ODD ? MPI_FLOAT : MPI_INT, MPI_SUM, WORLD);
}

static void count(void)
{
    allreduce(ODD ? 5 : 4, MPI_INT, MPI_SUM, WORLD);
}

static void empty(void)
{
    allreduce(ODD ? 0 : 4, MPI_INT, MPI_SUM, WORLD);
}

/* The large call takes another algorithm, and first asks whether the buffers are on GPUs. */
static void algorithm(void)
{
    allreduce(ODD ? LENGTH(in) : 4, MPI_INT, MPI_SUM, WORLD);
}

static void barrier(void)
{
    if (ODD) {
        MPI_Barrier(WORLD);
    } else {
        allreduce(4, MPI_INT, MPI_SUM, WORLD);
    }
}

static void nobody_sends(void)
{
    MPI_Bcast(out, 4, MPI_INT, ODD ? 0 : 2, WORLD);
}

static void two_roots(void)
{
    MPI_Bcast(out, 4, MPI_INT, ODD ? 2 : 0, WORLD);
}

static void far_ahead(void)
{
    for (int i = 0; i < 1000; i++) {
        two_roots();
    }
}

/* A root need not wait, so no rank does. */
static void unanswered(void)
{
    if (ODD) {
        MPI_Bcast(out, 4, MPI_INT, 2, WORLD);
    }
}

static void finalize(void)
{
    if (!ODD) {
        allreduce(4, MPI_INT, MPI_SUM, WORLD);
    }
}

static void latecomer(void)
{
    nap(rank == 3 ? 200 : 0);
    op();
}

static void outside_mpi(void)
{
    MPI_Request request;
    MPI_Iallreduce(in, out, 4, MPI_INT, ODD_OP, WORLD, &request);
    nap(100000);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void making(void)
{
    MPI_Comm made;
    if (ODD) {
        MPI_Comm_split(WORLD, 0, 0, &made);
    } else {
        MPI_Comm_dup(WORLD, &made);
    }
}

/* The report gives ranks of the job, which this communicator has in reverse. */
static void named(void)
{
    MPI_Comm solver;
    MPI_Comm_split(WORLD, 0, -rank, &solver);
    MPI_Comm_set_name(solver, "the solver");
    MPI_Barrier(solver);
    allreduce(4, MPI_INT, ODD_OP, solver);
}

static void freed(void)
{
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    if (!ODD) {
        allreduce(4, MPI_INT, MPI_SUM, copy);
    }
    MPI_Comm_free(&copy);
}

static void persistent(void)
{
#if MPI_VERSION >= 4
    MPI_Request request;
    MPI_Allreduce_init(in, out, 4, MPI_INT, ODD_OP, WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
#else
    op();
#endif
}

/* By MPI_Finalize, other communicators have taken this one's place. */
static void long_forgotten(void)
{
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    MPI_Bcast(out, 4, MPI_INT, rank, copy);
    for (int i = 0; i < 8; i++) {
        MPI_Comm_free(&copy);
        MPI_Barrier(WORLD);
        MPI_Comm_dup(WORLD, &copy);
    }
}

int main(int argc, char **argv)
{
    static const fault_case cases[] = {
        CASE(op),       CASE(type),         CASE(count),         CASE(empty),     CASE(algorithm),
        CASE(barrier),  CASE(nobody_sends), CASE(two_roots),     CASE(far_ahead), CASE(unanswered),
        CASE(finalize), CASE(latecomer),    CASE(outside_mpi),   CASE(making),    CASE(named),
        CASE(freed),    CASE(persistent),   CASE(long_forgotten)};
    return fault_main(argc, argv, MPI_THREAD_SINGLE, cases, LENGTH(cases));
}
