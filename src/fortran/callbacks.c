/* The entry points that take procedures, and the predefined procedures.
 *
 * Each hands the procedure to the C binding as if it were a C function. Ops, error handlers and
 * keyvals then get Fortran's trampolines (mpi/fortran/services.h). The other callbacks have extra
 * state, which carries the procedures to a C function here.
 */
#include "fortran/entry.h"

#include <stdatomic.h>

typedef void procedure(void);

#define CREATE_OP(entry, name, Function, is_f08)                                                 \
    RUCT_F_ENTRY(entry,                                                                          \
                 (procedure * user_fn, const MPI_Fint *commute, MPI_Fint *op, MPI_Fint *ierror)) \
    {                                                                                            \
        MPI_Op made = MPI_OP_NULL;                                                               \
        int code = RUCT_F_CALL(name)((MPI_##Function *)user_fn, *commute != 0, &made);           \
        *op = RUCT_C2F(Op, made);                                                                \
        ruct_fortran_adopt_op(*op, is_f08);                                                      \
        ruct_f_return(ierror, code);                                                             \
    }

CREATE_OP(MPI_Op_create_f77, MPI_Op_create, User_function, false)
CREATE_OP(MPI_Op_create, MPI_Op_create, User_function, true)
CREATE_OP(MPI_Op_create_c, MPI_Op_create_c, User_function_c, true)

#define CREATE_ERRHANDLER(Kind)                                                    \
    RUCT_F_ENTRY(MPI_##Kind##_create_errhandler,                                   \
                 (procedure * function, MPI_Fint * errhandler, MPI_Fint * ierror)) \
    {                                                                              \
        MPI_Errhandler made = MPI_ERRHANDLER_NULL;                                 \
        int code = RUCT_F_CALL(MPI_##Kind##_create_errhandler)(                    \
            (MPI_##Kind##_errhandler_function *)function, &made);                  \
        *errhandler = RUCT_C2F(Errhandler, made);                                  \
        ruct_fortran_adopt_errhandler(*errhandler);                                \
        ruct_f_return(ierror, code);                                               \
    }

CREATE_ERRHANDLER(Comm)
CREATE_ERRHANDLER(Win)
CREATE_ERRHANDLER(File)
CREATE_ERRHANDLER(Session)

/* Generalized requests. The extra state stays the program's own variable, as it does in Open MPI
 * and MPICH: programs count in it. */

typedef struct {
    void (*query)(MPI_Aint *extra_state, MPI_Status *status, MPI_Fint *ierror);
    void (*free)(MPI_Aint *extra_state, MPI_Fint *ierror);
    void (*cancel)(MPI_Aint *extra_state, MPI_Fint *complete, MPI_Fint *ierror);
    MPI_Aint *extra_state;
} generalized;

static int query_request(void *state, MPI_Status *status)
{
    const generalized *program = state;
    MPI_Fint code = MPI_SUCCESS;
    program->query(program->extra_state, status, &code);
    return code;
}

static int free_request(void *state)
{
    generalized *program = state;
    MPI_Fint code = MPI_SUCCESS;
    program->free(program->extra_state, &code);
    free(program);
    return code;
}

static int cancel_request(void *state, int complete)
{
    const generalized *program = state;
    MPI_Fint code = MPI_SUCCESS;
    program->cancel(program->extra_state, &complete, &code);
    return code;
}

RUCT_F_ENTRY(MPI_Grequest_start, (void (*query_fn)(MPI_Aint *, MPI_Status *, MPI_Fint *),
                                  void (*free_fn)(MPI_Aint *, MPI_Fint *),
                                  void (*cancel_fn)(MPI_Aint *, MPI_Fint *, MPI_Fint *),
                                  MPI_Aint *extra_state, MPI_Fint *request, MPI_Fint *ierror))
{
    generalized *program = ruct_f_allocate(sizeof *program);
    *program = (generalized){query_fn, free_fn, cancel_fn, extra_state};
    MPI_Request made = MPI_REQUEST_NULL;
    int code = RUCT_F_CALL(MPI_Grequest_start)(query_request, free_request, cancel_request, program,
                                               &made);
    if (code != MPI_SUCCESS) {
        free(program);
    }
    *request = RUCT_C2F(Request, made);
    ruct_f_return(ierror, code);
}

/* Data representations. The byte order is little-endian, so a procedure that takes a plain integer
 * finds its count at the address of an MPI_Count. */

typedef void conversion(void *userbuf, MPI_Fint *datatype, MPI_Count *count, void *filebuf,
                        MPI_Offset *position, MPI_Aint *extra_state, MPI_Fint *ierror);
typedef void measure(MPI_Fint *datatype, MPI_Aint *extent, MPI_Aint *extra_state, MPI_Fint *ierror);

typedef struct representation {
    conversion *read, *write;
    measure *extent;
    MPI_Aint extra_state;
    bool is_f08;
    struct representation *next;
} representation;

/* None is ever unregistered. */
static representation *_Atomic representations;

static int convert(conversion *function, void *userbuf, MPI_Datatype type, MPI_Count count,
                   void *filebuf, MPI_Offset position, representation *program)
{
    MPI_Fint datatype = RUCT_C2F(Datatype, type), code = MPI_SUCCESS;
    void *user = program->is_f08 ? ruct_fortran_f08_buffer(&userbuf) : userbuf;
    void *file = program->is_f08 ? ruct_fortran_f08_buffer(&filebuf) : filebuf;
    function(user, &datatype, &count, file, &position, &program->extra_state, &code);
    return code;
}

#define CONVERTER(name, direction, Count)                                                     \
    static int name(void *userbuf, MPI_Datatype type, Count count, void *filebuf,             \
                    MPI_Offset position, void *state)                                         \
    {                                                                                         \
        representation *program = state;                                                      \
        return convert(program->direction, userbuf, type, count, filebuf, position, program); \
    }

CONVERTER(read_plain, read, int)
CONVERTER(write_plain, write, int)
CONVERTER(read_large, read, MPI_Count)
CONVERTER(write_large, write, MPI_Count)

static int extent_in_file(MPI_Datatype type, MPI_Aint *extent, void *state)
{
    representation *program = state;
    MPI_Fint datatype = RUCT_C2F(Datatype, type), code = MPI_SUCCESS;
    program->extent(&datatype, extent, &program->extra_state, &code);
    return code;
}

/* Never called: it is known by its address. */
RUCT_F_ENTRY(MPI_Conversion_fn_null, (void))
{
    ruct_fortran_abort("MPI_CONVERSION_FN_NULL is only for passing to MPI_Register_datarep");
}

/* An executable that is not position-independent has its own address for each name that it uses,
 * and the loader gives us that one. */
static bool is_null_conversion(conversion *function)
{
#define NAMED(id, symbol) __attribute__((weak, visibility("default"))) conversion id __asm__(symbol)
    NAMED(in_mpif, "mpi_conversion_fn_null_");
    NAMED(in_f08, "mpi_conversion_fn_null_f08_");
    NAMED(in_f08_large, "mpi_conversion_fn_null_c_f08_");
    NAMED(in_peer, "__mpi_f08_callbacks_MOD_mpi_conversion_fn_null");
    NAMED(in_peer_large, "__mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c");
    NAMED(in_intel, "mpi_conversion_fn_null");
    NAMED(in_intel_large, "mpi_f08_callbacks_mp_mpi_conversion_fn_null_c_");
    return function == (conversion *)(procedure *)ruct_entry_MPI_Conversion_fn_null ||
           function == in_mpif || function == in_f08 || function == in_f08_large ||
           function == in_peer || function == in_peer_large || function == in_intel ||
           function == in_intel_large;
}

#define REGISTER_DATAREP(entry, name, reader, writer, is_f08)                                  \
    RUCT_F_ENTRY(entry, (const char *datarep, conversion *read_fn, conversion *write_fn,       \
                         measure *extent_fn, const MPI_Aint *extra_state, MPI_Fint *ierror,    \
                         ruct_f_length length))                                                \
    {                                                                                          \
        representation *program = ruct_f_allocate(sizeof *program);                            \
        *program = (representation){read_fn, write_fn, extent_fn, *extra_state, is_f08, NULL}; \
        program->next = atomic_exchange(&representations, program);                            \
        char *string = ruct_f_string_in(datarep, length, false);                               \
        int code = RUCT_F_CALL(name)(string, is_null_conversion(read_fn) ? NULL : (reader),    \
                                     is_null_conversion(write_fn) ? NULL : (writer),           \
                                     extent_in_file, program);                                 \
        free(string);                                                                          \
        ruct_f_return(ierror, code);                                                           \
    }

REGISTER_DATAREP(MPI_Register_datarep_f77, MPI_Register_datarep, read_plain, write_plain, false)
REGISTER_DATAREP(MPI_Register_datarep, MPI_Register_datarep, read_plain, write_plain, true)
REGISTER_DATAREP(MPI_Register_datarep_c, MPI_Register_datarep_c, read_large, write_large, true)
