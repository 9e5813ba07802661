/* Operations in which every rank of a communicator takes part.
 * A part of <mpi.h>; include that.
 */

/* Blocking */
RUCTMPI_FUNCTION(int, MPI_Barrier, (MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Bcast,
                 (void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Bcast_c,
                 (void *buffer, MPI_Count count, MPI_Datatype datatype, int root, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Reduce,
                 (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  int root, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Reduce_c,
                 (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Op op, int root, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Allreduce,
                 (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Allreduce_c,
                 (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Op op, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Reduce_scatter,
                 (const void *sendbuf, void *recvbuf, const int recvcounts[], MPI_Datatype datatype,
                  MPI_Op op, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Reduce_scatter_c,
                 (const void *sendbuf, void *recvbuf, const MPI_Count recvcounts[],
                  MPI_Datatype datatype, MPI_Op op, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Reduce_scatter_block,
                 (const void *sendbuf, void *recvbuf, int recvcount, MPI_Datatype datatype,
                  MPI_Op op, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Reduce_scatter_block_c,
                 (const void *sendbuf, void *recvbuf, MPI_Count recvcount, MPI_Datatype datatype,
                  MPI_Op op, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Scan,
                 (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Scan_c,
                 (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Op op, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Exscan,
                 (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Exscan_c,
                 (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Op op, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Gather,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Gather_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Gatherv,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
                  MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Gatherv_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
                  int root, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Scatter,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Scatter_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Scatterv,
                 (const void *sendbuf, const int sendcounts[], const int displs[],
                  MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype,
                  int root, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Scatterv_c,
                 (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint displs[],
                  MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                  int root, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Allgather,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Allgather_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Allgatherv,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  const int recvcounts[], const int displs[], MPI_Datatype recvtype,
                  MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Allgatherv_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
                  MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Alltoall,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Alltoall_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Alltoallv,
                 (const void *sendbuf, const int sendcounts[], const int sdispls[],
                  MPI_Datatype sendtype, void *recvbuf, const int recvcounts[], const int rdispls[],
                  MPI_Datatype recvtype, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Alltoallv_c,
                 (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                  MPI_Datatype sendtype, void *recvbuf, const MPI_Count recvcounts[],
                  const MPI_Aint rdispls[], MPI_Datatype recvtype, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Alltoallw,
                 (const void *sendbuf, const int sendcounts[], const int sdispls[],
                  const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                  const int rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Alltoallw_c,
                 (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                  const MPI_Datatype sendtypes[], void *recvbuf, const MPI_Count recvcounts[],
                  const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm));

/* Nonblocking */
RUCTMPI_FUNCTION(int, MPI_Ibarrier, (MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Ibcast,
                 (void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Ibcast_c,
                 (void *buffer, MPI_Count count, MPI_Datatype datatype, int root, MPI_Comm comm,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Ireduce,
                 (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  int root, MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Ireduce_c,
                 (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Op op, int root, MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Iallreduce,
                 (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Iallreduce_c,
                 (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Op op, MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Ireduce_scatter,
                 (const void *sendbuf, void *recvbuf, const int recvcounts[], MPI_Datatype datatype,
                  MPI_Op op, MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Ireduce_scatter_c,
                 (const void *sendbuf, void *recvbuf, const MPI_Count recvcounts[],
                  MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Ireduce_scatter_block,
                 (const void *sendbuf, void *recvbuf, int recvcount, MPI_Datatype datatype,
                  MPI_Op op, MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Ireduce_scatter_block_c,
                 (const void *sendbuf, void *recvbuf, MPI_Count recvcount, MPI_Datatype datatype,
                  MPI_Op op, MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Iscan,
                 (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Iscan_c,
                 (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Op op, MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Iexscan,
                 (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Iexscan_c,
                 (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Op op, MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Igather,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Igather_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Igatherv,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
                  MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Igatherv_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
                  int root, MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Iscatter,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Iscatter_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Iscatterv,
                 (const void *sendbuf, const int sendcounts[], const int displs[],
                  MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype,
                  int root, MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Iscatterv_c,
                 (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint displs[],
                  MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                  int root, MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Iallgather,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Iallgather_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Iallgatherv,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  const int recvcounts[], const int displs[], MPI_Datatype recvtype, MPI_Comm comm,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Iallgatherv_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
                  MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Ialltoall,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Ialltoall_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Ialltoallv,
                 (const void *sendbuf, const int sendcounts[], const int sdispls[],
                  MPI_Datatype sendtype, void *recvbuf, const int recvcounts[], const int rdispls[],
                  MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Ialltoallv_c,
                 (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                  MPI_Datatype sendtype, void *recvbuf, const MPI_Count recvcounts[],
                  const MPI_Aint rdispls[], MPI_Datatype recvtype, MPI_Comm comm,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Ialltoallw,
                 (const void *sendbuf, const int sendcounts[], const int sdispls[],
                  const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                  const int rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Ialltoallw_c,
                 (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                  const MPI_Datatype sendtypes[], void *recvbuf, const MPI_Count recvcounts[],
                  const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
                  MPI_Request *request));

/* Persistent */
RUCTMPI_FUNCTION(int, MPI_Barrier_init, (MPI_Comm comm, MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Bcast_init,
                 (void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm,
                  MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Bcast_init_c,
                 (void *buffer, MPI_Count count, MPI_Datatype datatype, int root, MPI_Comm comm,
                  MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Reduce_init,
                 (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  int root, MPI_Comm comm, MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Reduce_init_c,
                 (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Op op, int root, MPI_Comm comm, MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Allreduce_init,
                 (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm, MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Allreduce_init_c,
                 (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Reduce_scatter_init,
                 (const void *sendbuf, void *recvbuf, const int recvcounts[], MPI_Datatype datatype,
                  MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Reduce_scatter_init_c,
                 (const void *sendbuf, void *recvbuf, const MPI_Count recvcounts[],
                  MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Reduce_scatter_block_init,
                 (const void *sendbuf, void *recvbuf, int recvcount, MPI_Datatype datatype,
                  MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Reduce_scatter_block_init_c,
                 (const void *sendbuf, void *recvbuf, MPI_Count recvcount, MPI_Datatype datatype,
                  MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Scan_init,
                 (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm, MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Scan_init_c,
                 (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Exscan_init,
                 (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm, MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Exscan_init_c,
                 (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Gather_init,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Gather_init_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                  MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Gatherv_init,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
                  MPI_Comm comm, MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Gatherv_init_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
                  int root, MPI_Comm comm, MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Scatter_init,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Scatter_init_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                  MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Scatterv_init,
                 (const void *sendbuf, const int sendcounts[], const int displs[],
                  MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype,
                  int root, MPI_Comm comm, MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Scatterv_init_c,
                 (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint displs[],
                  MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                  int root, MPI_Comm comm, MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Allgather_init,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Allgather_init_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Allgatherv_init,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  const int recvcounts[], const int displs[], MPI_Datatype recvtype, MPI_Comm comm,
                  MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Allgatherv_init_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
                  MPI_Comm comm, MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Alltoall_init,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Alltoall_init_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Alltoallv_init,
                 (const void *sendbuf, const int sendcounts[], const int sdispls[],
                  MPI_Datatype sendtype, void *recvbuf, const int recvcounts[], const int rdispls[],
                  MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Alltoallv_init_c,
                 (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                  MPI_Datatype sendtype, void *recvbuf, const MPI_Count recvcounts[],
                  const MPI_Aint rdispls[], MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Alltoallw_init,
                 (const void *sendbuf, const int sendcounts[], const int sdispls[],
                  const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                  const int rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm, MPI_Info info,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Alltoallw_init_c,
                 (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                  const MPI_Datatype sendtypes[], void *recvbuf, const MPI_Count recvcounts[],
                  const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
                  MPI_Info info, MPI_Request *request));

/* Reduction operators */
RUCTMPI_FUNCTION(int, MPI_Op_commutative, (MPI_Op op, int *commute));
RUCTMPI_FUNCTION(int, MPI_Op_create, (MPI_User_function * user_fn, int commute, MPI_Op *op));
RUCTMPI_FUNCTION(int, MPI_Op_create_c, (MPI_User_function_c * user_fn, int commute, MPI_Op *op));
RUCTMPI_FUNCTION(int, MPI_Op_free, (MPI_Op * op));
RUCTMPI_FUNCTION(int, MPI_Reduce_local,
                 (const void *inbuf, void *inoutbuf, int count, MPI_Datatype datatype, MPI_Op op));
RUCTMPI_FUNCTION(int, MPI_Reduce_local_c,
                 (const void *inbuf, void *inoutbuf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Op op));
