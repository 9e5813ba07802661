/* What an object that was compiled with Open MPI's header imports, beyond MPI's functions. These
 * names mark it as Open MPI's, so this file alone is also the library that -lructmpi tries first.
 */
#include "mpi/api/unsupported.h"

/* The loader warns if an executable's copy of an object has another size. */
enum {
    BYTES_Comm = 512,
    BYTES_Group = 256,
    BYTES_Request = 256,
    BYTES_Message = 256,
    BYTES_Info = 256,
    BYTES_Errhandler = 1024,
    BYTES_Win = 512,
    BYTES_File = 1536,
    BYTES_Session = 512,
    BYTES_Op = 2048,
    BYTES_Datatype = 512,
};

#define OBJECT(kind, name, object, number) RUCT_ABI_EXPORT _Alignas(16) char(object)[BYTES_##kind];
#define DATATYPE(object, number) OBJECT(Datatype, , object, )
RUCT_OPENMPI_HANDLES(OBJECT)
RUCT_OPENMPI_EXTRA_TYPES(OBJECT)
RUCT_OPENMPI_UNSUPPORTED_TYPES(DATATYPE)

RUCT_ABI_EXPORT MPI_Fint *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;
RUCT_ABI_EXPORT void *MPI_F08_STATUS_IGNORE, *MPI_F08_STATUSES_IGNORE;

/* Attribute callbacks. Every kind of handle is a pointer, so one function serves them all. */

int OMPI_C_MPI_COMM_DUP_FN(MPI_Comm comm, int key, void *state, void *value, void *copy, int *keep)
{
    *(void **)copy = value;
    *keep = 1;
    return MPI_SUCCESS;
}

int OMPI_C_MPI_COMM_NULL_COPY_FN(MPI_Comm comm, int key, void *state, void *value, void *copy,
                                 int *keep)
{
    *keep = 0;
    return MPI_SUCCESS;
}

int OMPI_C_MPI_COMM_NULL_DELETE_FN(MPI_Comm comm, int key, void *value, void *state)
{
    return MPI_SUCCESS;
}

#define SAME_AS_COMM(kind, name)                                               \
    RUCT_ABI_EXPORT __typeof__(OMPI_C_MPI_COMM_##name) OMPI_C_MPI_##kind##name \
        __attribute__((alias("OMPI_C_MPI_COMM_" #name)));
#define CALLBACKS(kind) \
    SAME_AS_COMM(kind, DUP_FN) SAME_AS_COMM(kind, NULL_COPY_FN) SAME_AS_COMM(kind, NULL_DELETE_FN)
CALLBACKS()
CALLBACKS(TYPE_)
CALLBACKS(WIN_)

/* Open MPI 4's header gives every C++ file the inline half of the C++ bindings, which refers to
 * these five, whether or not the program uses them. */
#define CXX_BINDING(symbol, name)                           \
    RUCT_ABI_EXPORT int symbol(void);                       \
    int symbol(void)                                        \
    {                                                       \
        return RUCT_RAISE_UNSUPPORTED(name, MPI_COMM_SELF); \
    }
CXX_BINDING(_ZN3MPI4CommC2Ev, "MPI::Comm")
CXX_BINDING(_ZN3MPI3Win4FreeEv, "MPI::Win::Free")
CXX_BINDING(_ZN3MPI8Datatype4FreeEv, "MPI::Datatype::Free")
CXX_BINDING(ompi_op_set_cxx_callback, "MPI::Op::Init")
CXX_BINDING(ompi_mpi_cxx_op_intercept, "MPI::Op")
