#include "mpi/io/access.h"

#include "mpi/p2p/requests.h"

/* Fills in the first three of `args` even if it fails. */
static ruct_error check_call(const ruct_file *file, const ruct_io_call *call,
                             ruct_access_args *args)
{
    *args = (ruct_access_args){.writing = call->writing,
                               .collective = call->collective,
                               .place = call->place,
                               .offset = call->offset,
                               .buffer = call->buffer};
    RUCT_TRY(ruct_check_type("datatype", call->type, &args->type));
    RUCT_TRY(ruct_check_buffer((ruct_buffer_names){"buf", "count", "datatype"}, call->buffer,
                               call->count, args->type, &args->data));
    if (ruct_profiling()) {
        ruct_profile_note_send(file->comm->team.journal, RUCT_TRACE_NONE, RUCT_TRACE_NONE,
                               args->data.bytes);
    }
    return RUCT_OK;
}

ruct_error ruct_io_blocking(MPI_File fh, const ruct_io_call *call, MPI_Status *status)
{
    ruct_file *file;
    RUCT_TRY(ruct_check_file(fh, &file));
    ruct_access_args args;
    ruct_status outcome;
    ruct_error error = ruct_access_run(file, &args, check_call(file, call, &args), &outcome);
    ruct_give_status(status, &outcome);
    return error;
}

ruct_error ruct_io_nonblocking(MPI_File fh, const ruct_io_call *call, MPI_Request *request)
{
    if (request != NULL) {
        *request = MPI_REQUEST_NULL;
    }
    ruct_file *file;
    RUCT_TRY(ruct_check_file(fh, &file));
    ruct_access_args args;
    ruct_error checked = check_call(file, call, &args);
    checked = checked == RUCT_OK ? ruct_check_pointer("request", request) : checked;
    ruct_request *started;
    RUCT_TRY(ruct_access_start(file, &args, checked, &started));
    RUCT_TRY(checked);
    *request = ruct_request_handle(started);
    return RUCT_OK;
}

ruct_error ruct_io_begin(MPI_File fh, const ruct_io_call *call)
{
    ruct_file *file;
    RUCT_TRY(ruct_check_file(fh, &file));
    ruct_access_args args;
    ruct_error checked = check_call(file, call, &args);
    if (file->split != NULL) {
        checked = ruct_fail(RUCT_ERR_IO, "the last split collective on \"%s\" has not been ended",
                            file->posix.name);
    }
    ruct_request *started;
    RUCT_TRY(ruct_access_start(file, &args, checked, &started));
    file->split = started;
    return RUCT_OK;
}

ruct_error ruct_io_end(MPI_File fh, MPI_Status *status)
{
    ruct_file *file;
    RUCT_TRY(ruct_check_file(fh, &file));
    ruct_request *split = file->split;
    if (split == NULL) {
        return ruct_fail(RUCT_ERR_IO, "no split collective has been begun on \"%s\"",
                         file->posix.name);
    }
    file->split = NULL;
    ruct_status outcome;
    ruct_error error = ruct_access_finish(split, &outcome);
    ruct_give_status(status, &outcome);
    return error;
}
