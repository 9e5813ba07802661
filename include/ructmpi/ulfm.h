/* User-level failure mitigation (ULFM), with which a program goes on after a rank has died.
 * This extension is a part of <mpi.h>, where programs for MPICH look for it, and so of <mpi-ext.h>.
 */

RUCTMPI_FUNCTION(int, MPIX_Comm_revoke, (MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPIX_Comm_is_revoked, (MPI_Comm comm, int *flag));
RUCTMPI_FUNCTION(int, MPIX_Comm_shrink, (MPI_Comm comm, MPI_Comm *newcomm));
RUCTMPI_FUNCTION(int, MPIX_Comm_ishrink, (MPI_Comm comm, MPI_Comm *newcomm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPIX_Comm_agree, (MPI_Comm comm, int *flag));
RUCTMPI_FUNCTION(int, MPIX_Comm_iagree, (MPI_Comm comm, int *flag, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPIX_Comm_get_failed, (MPI_Comm comm, MPI_Group *failedgrp));
RUCTMPI_FUNCTION(int, MPIX_Comm_ack_failed, (MPI_Comm comm, int num_to_ack, int *num_acked));

/* The older forms of the last two. */
RUCTMPI_FUNCTION(int, MPIX_Comm_failure_ack, (MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPIX_Comm_failure_get_acked, (MPI_Comm comm, MPI_Group *failedgrp));
