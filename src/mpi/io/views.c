/* Views, and the file pointers in them. */
#include "mpi/io/files.h"

#include "mpi/info/info.h"

static ruct_error check_view(const char *datarep, MPI_Datatype etype, MPI_Datatype filetype,
                             ruct_view_args *args)
{
    RUCT_TRY(ruct_check_type("etype", etype, &args->etype));
    RUCT_TRY(ruct_check_type("filetype", filetype, &args->filetype));
    if (!args->etype->committed || !args->filetype->committed) {
        return ruct_fail(RUCT_ERR_TYPE, "%s has not been committed; call MPI_Type_commit",
                         args->etype->committed ? "filetype" : "etype");
    }
    RUCT_REQUIRE_POINTER(datarep);
    return ruct_datarep_find(datarep, &args->datarep);
}

static ruct_error set_view(MPI_File fh, MPI_Offset disp, MPI_Datatype etype, MPI_Datatype filetype,
                           const char *datarep, MPI_Info info)
{
    ruct_file *file;
    RUCT_TRY(ruct_check_file(fh, &file));
    ruct_view_args args = {.displacement =
                               disp == MPI_DISPLACEMENT_CURRENT ? RUCT_DISPLACEMENT_CURRENT : disp};
    const ruct_info *hints = NULL;
    ruct_error checked = check_view(datarep, etype, filetype, &args);
    checked = checked == RUCT_OK ? ruct_check_hints(info, &hints) : checked;
    return ruct_file_set_view(file, &args, hints, checked);
}

int PMPI_File_set_view(MPI_File fh, MPI_Offset disp, MPI_Datatype etype, MPI_Datatype filetype,
                       const char *datarep, MPI_Info info)
{
    return RUCT_FILE_CALL(fh, set_view(fh, disp, etype, filetype, datarep, info));
}

static ruct_error get_view(MPI_File fh, MPI_Offset *disp, MPI_Datatype *etype,
                           MPI_Datatype *filetype, char *datarep)
{
    ruct_file *file;
    RUCT_TRY(ruct_check_file(fh, &file));
    RUCT_REQUIRE_POINTER(disp);
    RUCT_REQUIRE_POINTER(etype);
    RUCT_REQUIRE_POINTER(filetype);
    RUCT_REQUIRE_POINTER(datarep);
    const ruct_view *view = &file->view;
    RUCT_TRY(ruct_type_user_retain(view->etype));
    *etype = ruct_type_handle(view->etype);
    RUCT_TRY(ruct_type_user_retain(view->filetype));
    *filetype = ruct_type_handle(view->filetype);
    *disp = view->displacement;
    ruct_output_string(datarep, MPI_MAX_DATAREP_STRING, view->datarep->name);
    return RUCT_OK;
}

int PMPI_File_get_view(MPI_File fh, MPI_Offset *disp, MPI_Datatype *etype, MPI_Datatype *filetype,
                       char *datarep)
{
    return RUCT_FILE_CALL(fh, get_view(fh, disp, etype, filetype, datarep));
}

static ruct_error get_type_extent(MPI_File fh, MPI_Datatype datatype, void *extent)
{
    _Static_assert(sizeof(MPI_Aint) == sizeof(int64_t) && sizeof(MPI_Count) == sizeof(int64_t),
                   "one function serves both");
    ruct_file *file;
    ruct_type *type;
    ruct_type *layout;
    RUCT_TRY(ruct_check_file(fh, &file));
    RUCT_TRY(ruct_check_type("datatype", datatype, &type));
    RUCT_REQUIRE_POINTER(extent);
    RUCT_TRY(ruct_datarep_layout(file->view.datarep, type, &layout));
    memcpy(extent, &layout->extent, sizeof layout->extent);
    ruct_type_release(layout);
    return RUCT_OK;
}

int PMPI_File_get_type_extent(MPI_File fh, MPI_Datatype datatype, MPI_Aint *extent)
{
    return RUCT_FILE_CALL(fh, get_type_extent(fh, datatype, extent));
}

int PMPI_File_get_type_extent_c(MPI_File fh, MPI_Datatype datatype, MPI_Count *extent)
{
    return RUCT_FILE_CALL(fh, get_type_extent(fh, datatype, extent));
}

static ruct_error get_byte_offset(MPI_File fh, MPI_Offset offset, MPI_Offset *disp)
{
    ruct_file *file;
    int64_t position;
    RUCT_TRY(ruct_check_file(fh, &file));
    RUCT_REQUIRE_POINTER(disp);
    RUCT_TRY(ruct_view_position(&file->view, offset, &position));
    if (file->view.capacity > 0 && position >= file->view.capacity) {
        return ruct_fail(RUCT_ERR_ARG, "offset is %lld, which is beyond any file",
                         (long long)offset);
    }
    *disp = ruct_view_offset(&file->view, position);
    return RUCT_OK;
}

int PMPI_File_get_byte_offset(MPI_File fh, MPI_Offset offset, MPI_Offset *disp)
{
    return RUCT_FILE_CALL(fh, get_byte_offset(fh, offset, disp));
}

static ruct_error seek(MPI_File fh, MPI_Offset offset, int whence, bool shared)
{
    ruct_file *file;
    RUCT_TRY(ruct_check_file(fh, &file));
    ruct_whence from = whence == MPI_SEEK_CUR   ? RUCT_SEEK_CUR
                       : whence == MPI_SEEK_END ? RUCT_SEEK_END
                                                : RUCT_SEEK_SET;
    ruct_error checked = RUCT_OK;
    if (from == RUCT_SEEK_SET && whence != MPI_SEEK_SET) {
        checked =
            ruct_fail(RUCT_ERR_ARG,
                      "whence is %d, and not MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END", whence);
    }
    if (shared) {
        return ruct_file_seek_shared(file, offset, from, checked);
    }
    RUCT_TRY(checked);
    return ruct_file_seek(file, offset, from);
}

int PMPI_File_seek(MPI_File fh, MPI_Offset offset, int whence)
{
    return RUCT_FILE_CALL(fh, seek(fh, offset, whence, false));
}

int PMPI_File_seek_shared(MPI_File fh, MPI_Offset offset, int whence)
{
    return RUCT_FILE_CALL(fh, seek(fh, offset, whence, true));
}

static ruct_error get_position(MPI_File fh, MPI_Offset *offset, bool shared)
{
    ruct_file *file;
    RUCT_TRY(ruct_check_file(fh, &file));
    RUCT_REQUIRE_POINTER(offset);
    int64_t position = file->pointer;
    RUCT_TRY(shared ? ruct_counter_fetch_add(file->shared_pointer, 0, &position)
                    : ruct_file_check_seekable(file));
    *offset = position / file->view.etype_size;
    return RUCT_OK;
}

int PMPI_File_get_position(MPI_File fh, MPI_Offset *offset)
{
    return RUCT_FILE_CALL(fh, get_position(fh, offset, false));
}

int PMPI_File_get_position_shared(MPI_File fh, MPI_Offset *offset)
{
    return RUCT_FILE_CALL(fh, get_position(fh, offset, true));
}
