/* Starting and ending, errors, info objects, and handles as integers.
 * A part of <mpi.h>; include that.
 */

/* Starting and ending */
RUCTMPI_FUNCTION(int, MPI_Init, (int *argc, char ***argv));
RUCTMPI_FUNCTION(int, MPI_Init_thread, (int *argc, char ***argv, int required, int *provided));
RUCTMPI_FUNCTION(int, MPI_Initialized, (int *flag));
RUCTMPI_FUNCTION(int, MPI_Finalize, (void));
RUCTMPI_FUNCTION(int, MPI_Finalized, (int *flag));
RUCTMPI_FUNCTION(int, MPI_Abort, (MPI_Comm comm, int errorcode));
RUCTMPI_FUNCTION(int, MPI_Query_thread, (int *provided));
RUCTMPI_FUNCTION(int, MPI_Is_thread_main, (int *flag));

/* What the library and the machine are */
RUCTMPI_FUNCTION(int, MPI_Get_version, (int *version, int *subversion));
RUCTMPI_FUNCTION(int, MPI_Get_library_version, (char *version, int *resultlen));
RUCTMPI_FUNCTION(int, MPI_Abi_get_fortran_booleans,
                 (int logical_size, void *logical_true, void *logical_false, int *is_set));
RUCTMPI_FUNCTION(int, MPI_Abi_get_fortran_info, (MPI_Info * info));
RUCTMPI_FUNCTION(int, MPI_Abi_get_info, (MPI_Info * info));
RUCTMPI_FUNCTION(int, MPI_Abi_get_version, (int *abi_major, int *abi_minor));
RUCTMPI_FUNCTION(int, MPI_Abi_set_fortran_booleans,
                 (int logical_size, void *logical_true, void *logical_false));
RUCTMPI_FUNCTION(int, MPI_Abi_set_fortran_info, (MPI_Info info));
RUCTMPI_FUNCTION(int, MPI_Get_processor_name, (char *name, int *resultlen));
RUCTMPI_FUNCTION(int, MPI_Get_hw_resource_info, (MPI_Info * hw_info));
RUCTMPI_FUNCTION(double, MPI_Wtime, (void));
RUCTMPI_FUNCTION(double, MPI_Wtick, (void));

/* Memory and profiling */
RUCTMPI_FUNCTION(int, MPI_Alloc_mem, (MPI_Aint size, MPI_Info info, void *baseptr));
RUCTMPI_FUNCTION(int, MPI_Free_mem, (void *base));
RUCTMPI_FUNCTION(int, MPI_Pcontrol, (const int level, ...));

/* Errors */
RUCTMPI_FUNCTION(int, MPI_Error_class, (int errorcode, int *errorclass));
RUCTMPI_FUNCTION(int, MPI_Error_string, (int errorcode, char *string, int *resultlen));
RUCTMPI_FUNCTION(int, MPI_Add_error_class, (int *errorclass));
RUCTMPI_FUNCTION(int, MPI_Add_error_code, (int errorclass, int *errorcode));
RUCTMPI_FUNCTION(int, MPI_Add_error_string, (int errorcode, const char *string));
RUCTMPI_FUNCTION(int, MPI_Remove_error_class, (int errorclass));
RUCTMPI_FUNCTION(int, MPI_Remove_error_code, (int errorcode));
RUCTMPI_FUNCTION(int, MPI_Remove_error_string, (int errorcode));
RUCTMPI_FUNCTION(int, MPI_Comm_call_errhandler, (MPI_Comm comm, int errorcode));
RUCTMPI_FUNCTION(int, MPI_Comm_create_errhandler,
                 (MPI_Comm_errhandler_function * comm_errhandler_fn, MPI_Errhandler *errhandler));
RUCTMPI_FUNCTION(int, MPI_Comm_get_errhandler, (MPI_Comm comm, MPI_Errhandler *errhandler));
RUCTMPI_FUNCTION(int, MPI_Comm_set_errhandler, (MPI_Comm comm, MPI_Errhandler errhandler));
RUCTMPI_FUNCTION(int, MPI_Errhandler_free, (MPI_Errhandler * errhandler));

/* Info objects */
RUCTMPI_FUNCTION(int, MPI_Info_create, (MPI_Info * info));
RUCTMPI_FUNCTION(int, MPI_Info_create_env, (int argc, char *argv[], MPI_Info *info));
RUCTMPI_FUNCTION(int, MPI_Info_delete, (MPI_Info info, const char *key));
RUCTMPI_FUNCTION(int, MPI_Info_dup, (MPI_Info info, MPI_Info *newinfo));
RUCTMPI_FUNCTION(int, MPI_Info_free, (MPI_Info * info));
RUCTMPI_FUNCTION(int, MPI_Info_get,
                 (MPI_Info info, const char *key, int valuelen, char *value, int *flag));
RUCTMPI_FUNCTION(int, MPI_Info_get_nkeys, (MPI_Info info, int *nkeys));
RUCTMPI_FUNCTION(int, MPI_Info_get_nthkey, (MPI_Info info, int n, char *key));
RUCTMPI_FUNCTION(int, MPI_Info_get_string,
                 (MPI_Info info, const char *key, int *buflen, char *value, int *flag));
RUCTMPI_FUNCTION(int, MPI_Info_get_valuelen,
                 (MPI_Info info, const char *key, int *valuelen, int *flag));
RUCTMPI_FUNCTION(int, MPI_Info_set, (MPI_Info info, const char *key, const char *value));

/* Handles as integers */
RUCTMPI_FUNCTION(int, MPI_Comm_toint, (MPI_Comm comm));
RUCTMPI_FUNCTION(MPI_Comm, MPI_Comm_fromint, (int comm));
RUCTMPI_FUNCTION(int, MPI_Type_toint, (MPI_Datatype datatype));
RUCTMPI_FUNCTION(MPI_Datatype, MPI_Type_fromint, (int datatype));
RUCTMPI_FUNCTION(int, MPI_Op_toint, (MPI_Op op));
RUCTMPI_FUNCTION(MPI_Op, MPI_Op_fromint, (int op));
RUCTMPI_FUNCTION(int, MPI_Group_toint, (MPI_Group group));
RUCTMPI_FUNCTION(MPI_Group, MPI_Group_fromint, (int group));
RUCTMPI_FUNCTION(int, MPI_Request_toint, (MPI_Request request));
RUCTMPI_FUNCTION(MPI_Request, MPI_Request_fromint, (int request));
RUCTMPI_FUNCTION(int, MPI_Info_toint, (MPI_Info info));
RUCTMPI_FUNCTION(MPI_Info, MPI_Info_fromint, (int info));
RUCTMPI_FUNCTION(int, MPI_Errhandler_toint, (MPI_Errhandler errhandler));
RUCTMPI_FUNCTION(MPI_Errhandler, MPI_Errhandler_fromint, (int errhandler));
RUCTMPI_FUNCTION(int, MPI_Message_toint, (MPI_Message message));
RUCTMPI_FUNCTION(MPI_Message, MPI_Message_fromint, (int message));
RUCTMPI_FUNCTION(int, MPI_Win_toint, (MPI_Win win));
RUCTMPI_FUNCTION(MPI_Win, MPI_Win_fromint, (int win));
RUCTMPI_FUNCTION(int, MPI_File_toint, (MPI_File file));
RUCTMPI_FUNCTION(MPI_File, MPI_File_fromint, (int file));
RUCTMPI_FUNCTION(int, MPI_Session_toint, (MPI_Session session));
RUCTMPI_FUNCTION(MPI_Session, MPI_Session_fromint, (int session));

/* Handles and statuses as Fortran holds them. The standard ABI leaves these out; programs use them.
 */
RUCTMPI_FUNCTION(MPI_Fint, MPI_Comm_c2f, (MPI_Comm comm));
RUCTMPI_FUNCTION(MPI_Comm, MPI_Comm_f2c, (MPI_Fint comm));
RUCTMPI_FUNCTION(MPI_Fint, MPI_Type_c2f, (MPI_Datatype datatype));
RUCTMPI_FUNCTION(MPI_Datatype, MPI_Type_f2c, (MPI_Fint datatype));
RUCTMPI_FUNCTION(MPI_Fint, MPI_Op_c2f, (MPI_Op op));
RUCTMPI_FUNCTION(MPI_Op, MPI_Op_f2c, (MPI_Fint op));
RUCTMPI_FUNCTION(MPI_Fint, MPI_Group_c2f, (MPI_Group group));
RUCTMPI_FUNCTION(MPI_Group, MPI_Group_f2c, (MPI_Fint group));
RUCTMPI_FUNCTION(MPI_Fint, MPI_Request_c2f, (MPI_Request request));
RUCTMPI_FUNCTION(MPI_Request, MPI_Request_f2c, (MPI_Fint request));
RUCTMPI_FUNCTION(MPI_Fint, MPI_Info_c2f, (MPI_Info info));
RUCTMPI_FUNCTION(MPI_Info, MPI_Info_f2c, (MPI_Fint info));
RUCTMPI_FUNCTION(MPI_Fint, MPI_Errhandler_c2f, (MPI_Errhandler errhandler));
RUCTMPI_FUNCTION(MPI_Errhandler, MPI_Errhandler_f2c, (MPI_Fint errhandler));
RUCTMPI_FUNCTION(MPI_Fint, MPI_Message_c2f, (MPI_Message message));
RUCTMPI_FUNCTION(MPI_Message, MPI_Message_f2c, (MPI_Fint message));
RUCTMPI_FUNCTION(MPI_Fint, MPI_Win_c2f, (MPI_Win win));
RUCTMPI_FUNCTION(MPI_Win, MPI_Win_f2c, (MPI_Fint win));
RUCTMPI_FUNCTION(MPI_Fint, MPI_File_c2f, (MPI_File file));
RUCTMPI_FUNCTION(MPI_File, MPI_File_f2c, (MPI_Fint file));
RUCTMPI_FUNCTION(MPI_Fint, MPI_Session_c2f, (MPI_Session session));
RUCTMPI_FUNCTION(MPI_Session, MPI_Session_f2c, (MPI_Fint session));
RUCTMPI_FUNCTION(int, MPI_Status_c2f, (const MPI_Status *c_status, MPI_Fint *f_status));
RUCTMPI_FUNCTION(int, MPI_Status_f2c, (const MPI_Fint *f_status, MPI_Status *c_status));

/* Sessions */
RUCTMPI_FUNCTION(int, MPI_Session_attach_buffer, (MPI_Session session, void *buffer, int size));
RUCTMPI_FUNCTION(int, MPI_Session_attach_buffer_c,
                 (MPI_Session session, void *buffer, MPI_Count size));
RUCTMPI_FUNCTION(int, MPI_Session_call_errhandler, (MPI_Session session, int errorcode));
RUCTMPI_FUNCTION(int, MPI_Session_create_errhandler,
                 (MPI_Session_errhandler_function * session_errhandler_fn,
                  MPI_Errhandler *errhandler));
RUCTMPI_FUNCTION(int, MPI_Session_detach_buffer,
                 (MPI_Session session, void *buffer_addr, int *size));
RUCTMPI_FUNCTION(int, MPI_Session_detach_buffer_c,
                 (MPI_Session session, void *buffer_addr, MPI_Count *size));
RUCTMPI_FUNCTION(int, MPI_Session_finalize, (MPI_Session * session));
RUCTMPI_FUNCTION(int, MPI_Session_flush_buffer, (MPI_Session session));
RUCTMPI_FUNCTION(int, MPI_Session_get_errhandler,
                 (MPI_Session session, MPI_Errhandler *errhandler));
RUCTMPI_FUNCTION(int, MPI_Session_get_info, (MPI_Session session, MPI_Info *info_used));
RUCTMPI_FUNCTION(int, MPI_Session_get_nth_pset,
                 (MPI_Session session, MPI_Info info, int n, int *pset_len, char *pset_name));
RUCTMPI_FUNCTION(int, MPI_Session_get_num_psets,
                 (MPI_Session session, MPI_Info info, int *npset_names));
RUCTMPI_FUNCTION(int, MPI_Session_get_pset_info,
                 (MPI_Session session, const char *pset_name, MPI_Info *info));
RUCTMPI_FUNCTION(int, MPI_Session_iflush_buffer, (MPI_Session session, MPI_Request *request));
RUCTMPI_FUNCTION(int, MPI_Session_init,
                 (MPI_Info info, MPI_Errhandler errhandler, MPI_Session *session));
RUCTMPI_FUNCTION(int, MPI_Session_set_errhandler, (MPI_Session session, MPI_Errhandler errhandler));
RUCTMPI_FUNCTION(int, MPI_Group_from_session_pset,
                 (MPI_Session session, const char *pset_name, MPI_Group *newgroup));

/* Spawning and connecting */
RUCTMPI_FUNCTION(int, MPI_Comm_get_parent, (MPI_Comm * parent));
RUCTMPI_FUNCTION(int, MPI_Comm_spawn,
                 (const char *command, char *argv[], int maxprocs, MPI_Info info, int root,
                  MPI_Comm comm, MPI_Comm *intercomm, int errcodes[]));
RUCTMPI_FUNCTION(int, MPI_Comm_spawn_multiple,
                 (int count, char *commands[], char **argv[], const int maxprocs[],
                  const MPI_Info info[], int root, MPI_Comm comm, MPI_Comm *intercomm,
                  int errcodes[]));
RUCTMPI_FUNCTION(int, MPI_Open_port, (MPI_Info info, char *port_name));
RUCTMPI_FUNCTION(int, MPI_Close_port, (const char *port_name));
RUCTMPI_FUNCTION(int, MPI_Comm_accept,
                 (const char *port_name, MPI_Info info, int root, MPI_Comm comm,
                  MPI_Comm *newcomm));
RUCTMPI_FUNCTION(int, MPI_Comm_connect,
                 (const char *port_name, MPI_Info info, int root, MPI_Comm comm,
                  MPI_Comm *newcomm));
RUCTMPI_FUNCTION(int, MPI_Comm_disconnect, (MPI_Comm * comm));
RUCTMPI_FUNCTION(int, MPI_Comm_join, (int fd, MPI_Comm *intercomm));
RUCTMPI_FUNCTION(int, MPI_Publish_name,
                 (const char *service_name, MPI_Info info, const char *port_name));
RUCTMPI_FUNCTION(int, MPI_Unpublish_name,
                 (const char *service_name, MPI_Info info, const char *port_name));
RUCTMPI_FUNCTION(int, MPI_Lookup_name, (const char *service_name, MPI_Info info, char *port_name));
