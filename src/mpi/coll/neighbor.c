/* The neighbourhood collectives. */
#include "mpi/coll/collectives.h"

/* The work of a collective's six bindings, whose parameters have the same names. */
#define ALLGATHER(mode)                                                                        \
    ruct_launch_neighbor(RUCT_COLL_NEIGHBOR_ALLGATHER, RUCT_ONE(sendbuf, sendcount, sendtype), \
                         RUCT_EQUAL(recvbuf, recvcount, recvtype), comm, (mode))
#define ALLGATHERV(mode)                                                                        \
    ruct_launch_neighbor(RUCT_COLL_NEIGHBOR_ALLGATHERV, RUCT_ONE(sendbuf, sendcount, sendtype), \
                         RUCT_LISTED(recvbuf, recvcounts, displs, recvtype), comm, (mode))
#define ALLTOALL(mode)                                                                          \
    ruct_launch_neighbor(RUCT_COLL_NEIGHBOR_ALLTOALL, RUCT_EQUAL(sendbuf, sendcount, sendtype), \
                         RUCT_EQUAL(recvbuf, recvcount, recvtype), comm, (mode))
#define ALLTOALLV(mode)                                                       \
    ruct_launch_neighbor(RUCT_COLL_NEIGHBOR_ALLTOALLV,                        \
                         RUCT_LISTED(sendbuf, sendcounts, sdispls, sendtype), \
                         RUCT_LISTED(recvbuf, recvcounts, rdispls, recvtype), comm, (mode))
#define ALLTOALLW(mode)                                                       \
    ruct_launch_neighbor(RUCT_COLL_NEIGHBOR_ALLTOALLW,                        \
                         RUCT_TYPED(sendbuf, sendcounts, sdispls, sendtypes), \
                         RUCT_TYPED(recvbuf, recvcounts, rdispls, recvtypes), comm, (mode))

int PMPI_Neighbor_allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                            void *recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
    return RUCT_CALL(comm, ALLGATHER(RUCT_BLOCKING));
}

int PMPI_Neighbor_allgather_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                              void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                              MPI_Comm comm)
{
    return RUCT_CALL(comm, ALLGATHER(RUCT_BLOCKING));
}

int PMPI_Ineighbor_allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                             void *recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm,
                             MPI_Request *request)
{
    return RUCT_CALL(comm, ALLGATHER(RUCT_NONBLOCKING(request)));
}

int PMPI_Ineighbor_allgather_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                               void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                               MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, ALLGATHER(RUCT_NONBLOCKING(request)));
}

int PMPI_Neighbor_allgather_init(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                                 void *recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm,
                                 MPI_Info info, MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info, ALLGATHER(RUCT_PERSISTENT(request)));
}

int PMPI_Neighbor_allgather_init_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                                   void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                                   MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info, ALLGATHER(RUCT_PERSISTENT(request)));
}

int PMPI_Neighbor_allgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                             void *recvbuf, const int recvcounts[], const int displs[],
                             MPI_Datatype recvtype, MPI_Comm comm)
{
    return RUCT_CALL(comm, ALLGATHERV(RUCT_BLOCKING));
}

int PMPI_Neighbor_allgatherv_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                               void *recvbuf, const MPI_Count recvcounts[], const MPI_Aint displs[],
                               MPI_Datatype recvtype, MPI_Comm comm)
{
    return RUCT_CALL(comm, ALLGATHERV(RUCT_BLOCKING));
}

int PMPI_Ineighbor_allgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                              void *recvbuf, const int recvcounts[], const int displs[],
                              MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, ALLGATHERV(RUCT_NONBLOCKING(request)));
}

int PMPI_Ineighbor_allgatherv_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                                void *recvbuf, const MPI_Count recvcounts[],
                                const MPI_Aint displs[], MPI_Datatype recvtype, MPI_Comm comm,
                                MPI_Request *request)
{
    return RUCT_CALL(comm, ALLGATHERV(RUCT_NONBLOCKING(request)));
}

int PMPI_Neighbor_allgatherv_init(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                                  void *recvbuf, const int recvcounts[], const int displs[],
                                  MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                                  MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info, ALLGATHERV(RUCT_PERSISTENT(request)));
}

int PMPI_Neighbor_allgatherv_init_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                                    void *recvbuf, const MPI_Count recvcounts[],
                                    const MPI_Aint displs[], MPI_Datatype recvtype, MPI_Comm comm,
                                    MPI_Info info, MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info, ALLGATHERV(RUCT_PERSISTENT(request)));
}

int PMPI_Neighbor_alltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                           int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
    return RUCT_CALL(comm, ALLTOALL(RUCT_BLOCKING));
}

int PMPI_Neighbor_alltoall_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                             void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                             MPI_Comm comm)
{
    return RUCT_CALL(comm, ALLTOALL(RUCT_BLOCKING));
}

int PMPI_Ineighbor_alltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                            void *recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm,
                            MPI_Request *request)
{
    return RUCT_CALL(comm, ALLTOALL(RUCT_NONBLOCKING(request)));
}

int PMPI_Ineighbor_alltoall_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                              void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                              MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, ALLTOALL(RUCT_NONBLOCKING(request)));
}

int PMPI_Neighbor_alltoall_init(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                                void *recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm,
                                MPI_Info info, MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info, ALLTOALL(RUCT_PERSISTENT(request)));
}

int PMPI_Neighbor_alltoall_init_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                                  void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                                  MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info, ALLTOALL(RUCT_PERSISTENT(request)));
}

int PMPI_Neighbor_alltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[],
                            MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                            const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm)
{
    return RUCT_CALL(comm, ALLTOALLV(RUCT_BLOCKING));
}

int PMPI_Neighbor_alltoallv_c(const void *sendbuf, const MPI_Count sendcounts[],
                              const MPI_Aint sdispls[], MPI_Datatype sendtype, void *recvbuf,
                              const MPI_Count recvcounts[], const MPI_Aint rdispls[],
                              MPI_Datatype recvtype, MPI_Comm comm)
{
    return RUCT_CALL(comm, ALLTOALLV(RUCT_BLOCKING));
}

int PMPI_Ineighbor_alltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[],
                             MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                             const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm,
                             MPI_Request *request)
{
    return RUCT_CALL(comm, ALLTOALLV(RUCT_NONBLOCKING(request)));
}

int PMPI_Ineighbor_alltoallv_c(const void *sendbuf, const MPI_Count sendcounts[],
                               const MPI_Aint sdispls[], MPI_Datatype sendtype, void *recvbuf,
                               const MPI_Count recvcounts[], const MPI_Aint rdispls[],
                               MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, ALLTOALLV(RUCT_NONBLOCKING(request)));
}

int PMPI_Neighbor_alltoallv_init(const void *sendbuf, const int sendcounts[], const int sdispls[],
                                 MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                                 const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm,
                                 MPI_Info info, MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info, ALLTOALLV(RUCT_PERSISTENT(request)));
}

int PMPI_Neighbor_alltoallv_init_c(const void *sendbuf, const MPI_Count sendcounts[],
                                   const MPI_Aint sdispls[], MPI_Datatype sendtype, void *recvbuf,
                                   const MPI_Count recvcounts[], const MPI_Aint rdispls[],
                                   MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                                   MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info, ALLTOALLV(RUCT_PERSISTENT(request)));
}

int PMPI_Neighbor_alltoallw(const void *sendbuf, const int sendcounts[], const MPI_Aint sdispls[],
                            const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                            const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm)
{
    return RUCT_CALL(comm, ALLTOALLW(RUCT_BLOCKING));
}

int PMPI_Neighbor_alltoallw_c(const void *sendbuf, const MPI_Count sendcounts[],
                              const MPI_Aint sdispls[], const MPI_Datatype sendtypes[],
                              void *recvbuf, const MPI_Count recvcounts[], const MPI_Aint rdispls[],
                              const MPI_Datatype recvtypes[], MPI_Comm comm)
{
    return RUCT_CALL(comm, ALLTOALLW(RUCT_BLOCKING));
}

int PMPI_Ineighbor_alltoallw(const void *sendbuf, const int sendcounts[], const MPI_Aint sdispls[],
                             const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                             const MPI_Aint rdispls[], const MPI_Datatype recvtypes[],
                             MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, ALLTOALLW(RUCT_NONBLOCKING(request)));
}

int PMPI_Ineighbor_alltoallw_c(const void *sendbuf, const MPI_Count sendcounts[],
                               const MPI_Aint sdispls[], const MPI_Datatype sendtypes[],
                               void *recvbuf, const MPI_Count recvcounts[],
                               const MPI_Aint rdispls[], const MPI_Datatype recvtypes[],
                               MPI_Comm comm, MPI_Request *request)
{
    return RUCT_CALL(comm, ALLTOALLW(RUCT_NONBLOCKING(request)));
}

int PMPI_Neighbor_alltoallw_init(const void *sendbuf, const int sendcounts[],
                                 const MPI_Aint sdispls[], const MPI_Datatype sendtypes[],
                                 void *recvbuf, const int recvcounts[], const MPI_Aint rdispls[],
                                 const MPI_Datatype recvtypes[], MPI_Comm comm, MPI_Info info,
                                 MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info, ALLTOALLW(RUCT_PERSISTENT(request)));
}

int PMPI_Neighbor_alltoallw_init_c(const void *sendbuf, const MPI_Count sendcounts[],
                                   const MPI_Aint sdispls[], const MPI_Datatype sendtypes[],
                                   void *recvbuf, const MPI_Count recvcounts[],
                                   const MPI_Aint rdispls[], const MPI_Datatype recvtypes[],
                                   MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return RUCT_INIT_CALL(comm, info, ALLTOALLW(RUCT_PERSISTENT(request)));
}
