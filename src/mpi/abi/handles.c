/* The handles of communicators, groups, infos, error handlers, windows, files and sessions as
 * integers.
 *
 * These functions have no error to return, so a bad handle stays bad until it is used.
 */
#include RUCT_ABI_HEADER

#define CONVERSIONS(type, to, from, integer, name) \
    integer to(type name)                          \
    {                                              \
        return RUCT_ABI_TO_INT(type, name);        \
    }                                              \
    type from(integer name)                        \
    {                                              \
        return RUCT_ABI_FROM_INT(type, name);      \
    }

CONVERSIONS(MPI_Comm, PMPI_Comm_toint, PMPI_Comm_fromint, int, comm)
CONVERSIONS(MPI_Group, PMPI_Group_toint, PMPI_Group_fromint, int, group)
CONVERSIONS(MPI_Info, PMPI_Info_toint, PMPI_Info_fromint, int, info)
CONVERSIONS(MPI_Errhandler, PMPI_Errhandler_toint, PMPI_Errhandler_fromint, int, errhandler)
CONVERSIONS(MPI_Win, PMPI_Win_toint, PMPI_Win_fromint, int, win)
CONVERSIONS(MPI_File, PMPI_File_toint, PMPI_File_fromint, int, file)
CONVERSIONS(MPI_Session, PMPI_Session_toint, PMPI_Session_fromint, int, session)

CONVERSIONS(MPI_Comm, PMPI_Comm_c2f, PMPI_Comm_f2c, MPI_Fint, comm)
CONVERSIONS(MPI_Group, PMPI_Group_c2f, PMPI_Group_f2c, MPI_Fint, group)
CONVERSIONS(MPI_Info, PMPI_Info_c2f, PMPI_Info_f2c, MPI_Fint, info)
CONVERSIONS(MPI_Errhandler, PMPI_Errhandler_c2f, PMPI_Errhandler_f2c, MPI_Fint, errhandler)
CONVERSIONS(MPI_Win, PMPI_Win_c2f, PMPI_Win_f2c, MPI_Fint, win)
CONVERSIONS(MPI_File, PMPI_File_c2f, PMPI_File_f2c, MPI_Fint, file)
CONVERSIONS(MPI_Session, PMPI_Session_c2f, PMPI_Session_f2c, MPI_Fint, session)
