/* Registering a data representation. */
#include "mpi/io/files.h"

static int convert(void (*function)(void), const ruct_conversion *c, void *state)
{
    MPI_Datatype type = ruct_type_handle(c->type);
    ruct_unlock();
    int code = ((MPI_Datarep_conversion_function *)function)(c->buffer, type, (int)c->count,
                                                             c->in_file, c->position, state);
    ruct_lock();
    return code;
}

static int convert_large(void (*function)(void), const ruct_conversion *c, void *state)
{
    MPI_Datatype type = ruct_type_handle(c->type);
    ruct_unlock();
    int code = ((MPI_Datarep_conversion_function_c *)function)(c->buffer, type, c->count,
                                                               c->in_file, c->position, state);
    ruct_lock();
    return code;
}

static int measure(void (*function)(void), ruct_type *predefined, int64_t *extent, void *state)
{
    MPI_Aint given = 0;
    ruct_unlock();
    int code =
        ((MPI_Datarep_extent_function *)function)(ruct_type_handle(predefined), &given, state);
    ruct_lock();
    *extent = given;
    return code;
}

static ruct_error register_datarep(const char *datarep, ruct_datarep_callbacks callbacks)
{
    RUCT_REQUIRE_POINTER(datarep);
    if (*datarep == '\0' || strlen(datarep) >= MPI_MAX_DATAREP_STRING) {
        return ruct_fail(RUCT_ERR_ARG, "datarep must have 1 to %d characters",
                         MPI_MAX_DATAREP_STRING - 1);
    }
    if (callbacks.extent == NULL) {
        return ruct_fail(RUCT_ERR_ARG, "dtype_file_extent_fn is a null pointer");
    }
    return ruct_datarep_register(datarep, callbacks);
}

#define CALLBACKS(trampoline)                                                    \
    ((ruct_datarep_callbacks){                                                   \
        (void (*)(void))read_conversion_fn, (void (*)(void))write_conversion_fn, \
        (void (*)(void))dtype_file_extent_fn, extra_state, (trampoline), measure})

int PMPI_Register_datarep(const char *datarep, MPI_Datarep_conversion_function *read_conversion_fn,
                          MPI_Datarep_conversion_function *write_conversion_fn,
                          MPI_Datarep_extent_function *dtype_file_extent_fn, void *extra_state)
{
    return RUCT_FILE_CALL(MPI_FILE_NULL, register_datarep(datarep, CALLBACKS(convert)));
}

int PMPI_Register_datarep_c(const char *datarep,
                            MPI_Datarep_conversion_function_c *read_conversion_fn,
                            MPI_Datarep_conversion_function_c *write_conversion_fn,
                            MPI_Datarep_extent_function *dtype_file_extent_fn, void *extra_state)
{
    return RUCT_FILE_CALL(MPI_FILE_NULL, register_datarep(datarep, CALLBACKS(convert_large)));
}
