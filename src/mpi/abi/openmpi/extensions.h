/* The functions of mpi/ft/ulfm.c that openmpi_names.so defines too, for the files that only the
 * linker reads or that it links into a program. */
#pragma once

/* X(name, parameters, arguments) */
#define RUCT_OPENMPI_FAILURE_FUNCTIONS(X)                                                  \
    X(MPIX_Comm_ack_failed, (MPI_Comm comm, int most, int *acked), (comm, most, acked))    \
    X(MPIX_Comm_agree, (MPI_Comm comm, int *flag), (comm, flag))                           \
    X(MPIX_Comm_failure_ack, (MPI_Comm comm), (comm))                                      \
    X(MPIX_Comm_failure_get_acked, (MPI_Comm comm, MPI_Group * group), (comm, group))      \
    X(MPIX_Comm_get_failed, (MPI_Comm comm, MPI_Group * group), (comm, group))             \
    X(MPIX_Comm_iagree, (MPI_Comm comm, int *flag, MPI_Request *made), (comm, flag, made)) \
    X(MPIX_Comm_is_revoked, (MPI_Comm comm, int *flag), (comm, flag))                      \
    X(MPIX_Comm_revoke, (MPI_Comm comm), (comm))                                           \
    X(MPIX_Comm_shrink, (MPI_Comm comm, MPI_Comm * made), (comm, made))
