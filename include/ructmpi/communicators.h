/* Communicators, their groups and attributes, and topologies.
 * A part of <mpi.h>; include that.
 */

/* Communicators */
RUCTMPI_FUNCTION(int, MPI_Comm_rank, (MPI_Comm comm, int *rank));
RUCTMPI_FUNCTION(int, MPI_Comm_size, (MPI_Comm comm, int *size));
RUCTMPI_FUNCTION(int, MPI_Comm_compare, (MPI_Comm comm1, MPI_Comm comm2, int *result));
RUCTMPI_FUNCTION(int, MPI_Comm_create, (MPI_Comm comm, MPI_Group group, MPI_Comm *newcomm));
RUCTMPI_FUNCTION(int, MPI_Comm_create_from_group,
                 (MPI_Group group, const char *stringtag, MPI_Info info, MPI_Errhandler errhandler,
                  MPI_Comm *newcomm));
RUCTMPI_FUNCTION(int, MPI_Comm_create_group,
                 (MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *newcomm));
RUCTMPI_FUNCTION(int, MPI_Comm_dup, (MPI_Comm comm, MPI_Comm *newcomm));
RUCTMPI_FUNCTION(int, MPI_Comm_dup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm));
RUCTMPI_FUNCTION(int, MPI_Comm_free, (MPI_Comm * comm));
RUCTMPI_FUNCTION(int, MPI_Comm_get_info, (MPI_Comm comm, MPI_Info *info_used));
RUCTMPI_FUNCTION(int, MPI_Comm_get_name, (MPI_Comm comm, char *comm_name, int *resultlen));
RUCTMPI_FUNCTION(int, MPI_Comm_group, (MPI_Comm comm, MPI_Group *group));
RUCTMPI_FUNCTION(int, MPI_Comm_idup, (MPI_Comm comm, MPI_Comm *newcomm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Comm_idup_with_info,
                 (MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Comm_set_info, (MPI_Comm comm, MPI_Info info));
RUCTMPI_FUNCTION(int, MPI_Comm_set_name, (MPI_Comm comm, const char *comm_name));
RUCTMPI_FUNCTION(int, MPI_Comm_split, (MPI_Comm comm, int color, int key, MPI_Comm *newcomm));
RUCTMPI_FUNCTION(int, MPI_Comm_split_type,
                 (MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm *newcomm));

/* Groups */
RUCTMPI_FUNCTION(int, MPI_Group_compare, (MPI_Group group1, MPI_Group group2, int *result));
RUCTMPI_FUNCTION(int, MPI_Group_difference,
                 (MPI_Group group1, MPI_Group group2, MPI_Group *newgroup));
RUCTMPI_FUNCTION(int, MPI_Group_excl,
                 (MPI_Group group, int n, const int ranks[], MPI_Group *newgroup));
RUCTMPI_FUNCTION(int, MPI_Group_free, (MPI_Group * group));
RUCTMPI_FUNCTION(int, MPI_Group_incl,
                 (MPI_Group group, int n, const int ranks[], MPI_Group *newgroup));
RUCTMPI_FUNCTION(int, MPI_Group_intersection,
                 (MPI_Group group1, MPI_Group group2, MPI_Group *newgroup));
RUCTMPI_FUNCTION(int, MPI_Group_range_excl,
                 (MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup));
RUCTMPI_FUNCTION(int, MPI_Group_range_incl,
                 (MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup));
RUCTMPI_FUNCTION(int, MPI_Group_rank, (MPI_Group group, int *rank));
RUCTMPI_FUNCTION(int, MPI_Group_size, (MPI_Group group, int *size));
RUCTMPI_FUNCTION(int, MPI_Group_translate_ranks,
                 (MPI_Group group1, int n, const int ranks1[], MPI_Group group2, int ranks2[]));
RUCTMPI_FUNCTION(int, MPI_Group_union, (MPI_Group group1, MPI_Group group2, MPI_Group *newgroup));

/* Attributes */
RUCTMPI_FUNCTION(int, MPI_Comm_create_keyval,
                 (MPI_Comm_copy_attr_function * comm_copy_attr_fn,
                  MPI_Comm_delete_attr_function *comm_delete_attr_fn, int *comm_keyval,
                  void *extra_state));
RUCTMPI_FUNCTION(int, MPI_Comm_free_keyval, (int *comm_keyval));
RUCTMPI_FUNCTION(int, MPI_Comm_delete_attr, (MPI_Comm comm, int comm_keyval));
RUCTMPI_FUNCTION(int, MPI_Comm_get_attr,
                 (MPI_Comm comm, int comm_keyval, void *attribute_val, int *flag));
RUCTMPI_FUNCTION(int, MPI_Comm_set_attr, (MPI_Comm comm, int comm_keyval, void *attribute_val));

/* Attributes under their MPI-1 names */
RUCTMPI_FUNCTION(int, MPI_Keyval_create,
                 (MPI_Copy_function * copy_fn, MPI_Delete_function *delete_fn, int *keyval,
                  void *extra_state));
RUCTMPI_FUNCTION(int, MPI_Keyval_free, (int *keyval));
RUCTMPI_FUNCTION(int, MPI_Attr_delete, (MPI_Comm comm, int keyval));
RUCTMPI_FUNCTION(int, MPI_Attr_get, (MPI_Comm comm, int keyval, void *attribute_val, int *flag));
RUCTMPI_FUNCTION(int, MPI_Attr_put, (MPI_Comm comm, int keyval, void *attribute_val));

/* Intercommunicators */
RUCTMPI_FUNCTION(int, MPI_Comm_test_inter, (MPI_Comm comm, int *flag));
RUCTMPI_FUNCTION(int, MPI_Comm_remote_group, (MPI_Comm comm, MPI_Group *group));
RUCTMPI_FUNCTION(int, MPI_Comm_remote_size, (MPI_Comm comm, int *size));
RUCTMPI_FUNCTION(int, MPI_Intercomm_create,
                 (MPI_Comm local_comm, int local_leader, MPI_Comm peer_comm, int remote_leader,
                  int tag, MPI_Comm *newintercomm));
RUCTMPI_FUNCTION(int, MPI_Intercomm_create_from_groups,
                 (MPI_Group local_group, int local_leader, MPI_Group remote_group,
                  int remote_leader, const char *stringtag, MPI_Info info,
                  MPI_Errhandler errhandler, MPI_Comm *newintercomm));
RUCTMPI_FUNCTION(int, MPI_Intercomm_merge, (MPI_Comm intercomm, int high, MPI_Comm *newintracomm));

/* Cartesian topologies */
RUCTMPI_FUNCTION(int, MPI_Topo_test, (MPI_Comm comm, int *status));
RUCTMPI_FUNCTION(int, MPI_Dims_create, (int nnodes, int ndims, int dims[]));
RUCTMPI_FUNCTION(int, MPI_Cart_coords, (MPI_Comm comm, int rank, int maxdims, int coords[]));
RUCTMPI_FUNCTION(int, MPI_Cart_create,
                 (MPI_Comm comm_old, int ndims, const int dims[], const int periods[], int reorder,
                  MPI_Comm *comm_cart));
RUCTMPI_FUNCTION(int, MPI_Cart_get,
                 (MPI_Comm comm, int maxdims, int dims[], int periods[], int coords[]));
RUCTMPI_FUNCTION(int, MPI_Cart_map,
                 (MPI_Comm comm, int ndims, const int dims[], const int periods[], int *newrank));
RUCTMPI_FUNCTION(int, MPI_Cart_rank, (MPI_Comm comm, const int coords[], int *rank));
RUCTMPI_FUNCTION(int, MPI_Cart_shift,
                 (MPI_Comm comm, int direction, int disp, int *rank_source, int *rank_dest));
RUCTMPI_FUNCTION(int, MPI_Cart_sub, (MPI_Comm comm, const int remain_dims[], MPI_Comm *newcomm));
RUCTMPI_FUNCTION(int, MPI_Cartdim_get, (MPI_Comm comm, int *ndims));

/* Graph topologies */
RUCTMPI_FUNCTION(int, MPI_Graph_create,
                 (MPI_Comm comm_old, int nnodes, const int degrees_so_far[], const int edges[],
                  int reorder, MPI_Comm *comm_graph));
RUCTMPI_FUNCTION(int, MPI_Graph_get,
                 (MPI_Comm comm, int maxindex, int maxedges, int degrees_so_far[], int edges[]));
RUCTMPI_FUNCTION(int, MPI_Graph_map,
                 (MPI_Comm comm, int nnodes, const int degrees_so_far[], const int edges[],
                  int *newrank));
RUCTMPI_FUNCTION(int, MPI_Graph_neighbors,
                 (MPI_Comm comm, int rank, int maxneighbors, int neighbors[]));
RUCTMPI_FUNCTION(int, MPI_Graph_neighbors_count, (MPI_Comm comm, int rank, int *nneighbors));
RUCTMPI_FUNCTION(int, MPI_Graphdims_get, (MPI_Comm comm, int *nnodes, int *nedges));
RUCTMPI_FUNCTION(int, MPI_Dist_graph_create,
                 (MPI_Comm comm_old, int n, const int sources[], const int degrees[],
                  const int destinations[], const int *weights, MPI_Info info, int reorder,
                  MPI_Comm *comm_dist_graph));
RUCTMPI_FUNCTION(int, MPI_Dist_graph_create_adjacent,
                 (MPI_Comm comm_old, int indegree, const int sources[], const int *sourceweights,
                  int outdegree, const int destinations[], const int *destweights, MPI_Info info,
                  int reorder, MPI_Comm *comm_dist_graph));
RUCTMPI_FUNCTION(int, MPI_Dist_graph_neighbors,
                 (MPI_Comm comm, int maxindegree, int sources[], int *sourceweights,
                  int maxoutdegree, int destinations[], int *destweights));
RUCTMPI_FUNCTION(int, MPI_Dist_graph_neighbors_count,
                 (MPI_Comm comm, int *indegree, int *outdegree, int *weighted));

/* Collectives between neighbours in a topology */
RUCTMPI_FUNCTION(int, MPI_Neighbor_allgather,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Neighbor_allgather_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Ineighbor_allgather,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Ineighbor_allgather_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Neighbor_allgather_init,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Neighbor_allgather_init_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Neighbor_allgatherv,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  const int recvcounts[], const int displs[], MPI_Datatype recvtype,
                  MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Neighbor_allgatherv_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
                  MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Ineighbor_allgatherv,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  const int recvcounts[], const int displs[], MPI_Datatype recvtype, MPI_Comm comm,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Ineighbor_allgatherv_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
                  MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Neighbor_allgatherv_init,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  const int recvcounts[], const int displs[], MPI_Datatype recvtype, MPI_Comm comm,
                  MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Neighbor_allgatherv_init_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
                  MPI_Comm comm, MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Neighbor_alltoall,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Neighbor_alltoall_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Ineighbor_alltoall,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Ineighbor_alltoall_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Neighbor_alltoall_init,
                 (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Neighbor_alltoall_init_c,
                 (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Neighbor_alltoallv,
                 (const void *sendbuf, const int sendcounts[], const int sdispls[],
                  MPI_Datatype sendtype, void *recvbuf, const int recvcounts[], const int rdispls[],
                  MPI_Datatype recvtype, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Neighbor_alltoallv_c,
                 (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                  MPI_Datatype sendtype, void *recvbuf, const MPI_Count recvcounts[],
                  const MPI_Aint rdispls[], MPI_Datatype recvtype, MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Ineighbor_alltoallv,
                 (const void *sendbuf, const int sendcounts[], const int sdispls[],
                  MPI_Datatype sendtype, void *recvbuf, const int recvcounts[], const int rdispls[],
                  MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Ineighbor_alltoallv_c,
                 (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                  MPI_Datatype sendtype, void *recvbuf, const MPI_Count recvcounts[],
                  const MPI_Aint rdispls[], MPI_Datatype recvtype, MPI_Comm comm,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Neighbor_alltoallv_init,
                 (const void *sendbuf, const int sendcounts[], const int sdispls[],
                  MPI_Datatype sendtype, void *recvbuf, const int recvcounts[], const int rdispls[],
                  MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Neighbor_alltoallv_init_c,
                 (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                  MPI_Datatype sendtype, void *recvbuf, const MPI_Count recvcounts[],
                  const MPI_Aint rdispls[], MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Neighbor_alltoallw,
                 (const void *sendbuf, const int sendcounts[], const MPI_Aint sdispls[],
                  const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                  const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Neighbor_alltoallw_c,
                 (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                  const MPI_Datatype sendtypes[], void *recvbuf, const MPI_Count recvcounts[],
                  const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm));
RUCTMPI_FUNCTION(int, MPI_Ineighbor_alltoallw,
                 (const void *sendbuf, const int sendcounts[], const MPI_Aint sdispls[],
                  const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                  const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Ineighbor_alltoallw_c,
                 (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                  const MPI_Datatype sendtypes[], void *recvbuf, const MPI_Count recvcounts[],
                  const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
                  MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Neighbor_alltoallw_init,
                 (const void *sendbuf, const int sendcounts[], const MPI_Aint sdispls[],
                  const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                  const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
                  MPI_Info info, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Neighbor_alltoallw_init_c,
                 (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                  const MPI_Datatype sendtypes[], void *recvbuf, const MPI_Count recvcounts[],
                  const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
                  MPI_Info info, MPI_Request *request));
