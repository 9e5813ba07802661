/* Opening, closing and deleting files, and their size, hints and consistency. */
#include "mpi/io/files.h"

#include "gpu/devices.h"
#include "mpi/comm/groups.h"
#include "mpi/info/info.h"

#define MODE_BIT(name) {MPI_MODE_##name, RUCT_AMODE(name)},
static const struct {
    int amode;
    unsigned mode;
} mode_bits[] = {RUCT_FILE_MODES(MODE_BIT)};

static int amode_of(unsigned mode)
{
    int amode = 0;
    for (size_t i = 0; i < RUCT_LENGTH(mode_bits); i++) {
        amode |= mode & mode_bits[i].mode ? mode_bits[i].amode : 0;
    }
    return amode;
}

static ruct_error check_amode(int amode, unsigned *mode)
{
    for (size_t i = 0; i < RUCT_LENGTH(mode_bits); i++) {
        *mode |= amode & mode_bits[i].amode ? mode_bits[i].mode : 0;
    }
    int direction = amode & (MPI_MODE_RDONLY | MPI_MODE_WRONLY | MPI_MODE_RDWR);
    const char *fault = NULL;
    if (amode_of(*mode) != amode) {
        fault = "has a bit that is no access mode";
    } else if (__builtin_popcount((unsigned)direction) != 1) {
        fault = "must have just one of MPI_MODE_RDONLY, MPI_MODE_WRONLY and MPI_MODE_RDWR";
    } else if (direction == MPI_MODE_RDONLY && (amode & (MPI_MODE_CREATE | MPI_MODE_EXCL))) {
        fault = "cannot have MPI_MODE_CREATE or MPI_MODE_EXCL with MPI_MODE_RDONLY";
    } else if (direction == MPI_MODE_RDWR && (amode & MPI_MODE_SEQUENTIAL)) {
        fault = "cannot have MPI_MODE_SEQUENTIAL with MPI_MODE_RDWR";
    }
    return fault == NULL ? RUCT_OK : ruct_fail(RUCT_ERR_AMODE, "amode is %d, but %s", amode, fault);
}

static ruct_error check_name(const char *filename, MPI_Info info, const ruct_info **hints)
{
    if (filename == NULL || *filename == '\0') {
        return ruct_fail(RUCT_ERR_BAD_FILE, "filename is %s",
                         filename == NULL ? "a null pointer" : "empty");
    }
    return ruct_check_hints(info, hints);
}

static ruct_error open_file(MPI_Comm handle, const char *filename, int amode, MPI_Info info,
                            MPI_File *fh)
{
    if (fh != NULL) {
        *fh = MPI_FILE_NULL;
    }
    ruct_comm *comm;
    RUCT_TRY(ruct_check_intracomm(handle, &comm));
    const ruct_info *hints = NULL;
    unsigned mode = 0;
    ruct_error checked = check_name(filename, info, &hints);
    checked = checked == RUCT_OK ? check_amode(amode, &mode) : checked;
    checked = checked == RUCT_OK ? ruct_check_pointer("fh", fh) : checked;

    ruct_file *file;
    RUCT_TRY(
        ruct_file_open(comm, filename, mode, hints, ruct_file_null.errhandler, checked, &file));
    RUCT_TRY(checked);
    *fh = RUCT_ABI_WRAP(MPI_File, file->object.handle);
    return RUCT_OK;
}

int PMPI_File_open(MPI_Comm comm, const char *filename, int amode, MPI_Info info, MPI_File *fh)
{
    return RUCT_FILE_CALL(MPI_FILE_NULL, open_file(comm, filename, amode, info, fh));
}

/* A failure is raised on the file's own handler, though its handle is gone by then. */
static ruct_error close_file(MPI_File *fh, ruct_mpi_failure *failure)
{
    ruct_file *file;
    RUCT_REQUIRE_POINTER(fh);
    RUCT_TRY(ruct_check_file(*fh, &file));
    ruct_error error = ruct_file_close(file);
    if (error == RUCT_ERR_MISMATCH) {
        return ruct_mpi_fail_on(&file->object, error, failure);
    }
    if (error != RUCT_OK) {
        error = ruct_mpi_fail_on(&file->object, error, failure);
    }
    ruct_object_close(&file->object);
    *fh = MPI_FILE_NULL;
    return error;
}

int PMPI_File_close(MPI_File *fh)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_ON(RUCT_KIND_FILE, MPI_FILE_NULL, &failure, close_file(fh, &failure));
}

static ruct_error delete_file(const char *filename, MPI_Info info)
{
    const ruct_info *hints;
    RUCT_TRY(check_name(filename, info, &hints));
    return ruct_posix_delete(filename);
}

int PMPI_File_delete(const char *filename, MPI_Info info)
{
    return RUCT_FILE_CALL(MPI_FILE_NULL, delete_file(filename, info));
}

static ruct_error resize(MPI_File fh, MPI_Offset size,
                         ruct_error (*change)(ruct_file *file, int64_t size))
{
    ruct_file *file;
    RUCT_TRY(ruct_check_file(fh, &file));
    return change(file, size);
}

int PMPI_File_set_size(MPI_File fh, MPI_Offset size)
{
    return RUCT_FILE_CALL(fh, resize(fh, size, ruct_file_set_size));
}

int PMPI_File_preallocate(MPI_File fh, MPI_Offset size)
{
    return RUCT_FILE_CALL(fh, resize(fh, size, ruct_file_preallocate));
}

static ruct_error get_size(MPI_File fh, MPI_Offset *size)
{
    ruct_file *file;
    int64_t bytes;
    RUCT_TRY(ruct_check_file(fh, &file));
    RUCT_REQUIRE_POINTER(size);
    RUCT_TRY(ruct_posix_get_size(&file->posix, &bytes));
    *size = bytes;
    return RUCT_OK;
}

int PMPI_File_get_size(MPI_File fh, MPI_Offset *size)
{
    return RUCT_FILE_CALL(fh, get_size(fh, size));
}

static ruct_error get_group(MPI_File fh, MPI_Group *group)
{
    ruct_file *file;
    RUCT_TRY(ruct_check_file(fh, &file));
    RUCT_REQUIRE_POINTER(group);
    ruct_group *made;
    RUCT_TRY(ruct_group_of_team(&file->comm->team, &made));
    return ruct_output_group(made, file->comm->session, group);
}

int PMPI_File_get_group(MPI_File fh, MPI_Group *group)
{
    return RUCT_FILE_CALL(fh, get_group(fh, group));
}

static ruct_error get_amode(MPI_File fh, int *amode)
{
    ruct_file *file;
    RUCT_TRY(ruct_check_file(fh, &file));
    return ruct_output_int("amode", amode, amode_of(file->mode));
}

int PMPI_File_get_amode(MPI_File fh, int *amode)
{
    return RUCT_FILE_CALL(fh, get_amode(fh, amode));
}

static ruct_error set_info(MPI_File fh, MPI_Info info)
{
    ruct_file *file;
    const ruct_info *hints = NULL;
    RUCT_TRY(ruct_check_file(fh, &file));
    ruct_error checked = ruct_check_hints(info, &hints);
    return ruct_file_set_hints(file, hints, checked);
}

int PMPI_File_set_info(MPI_File fh, MPI_Info info)
{
    return RUCT_FILE_CALL(fh, set_info(fh, info));
}

static ruct_error fill_info(ruct_info *info, const void *source)
{
    const ruct_file *file = source;
    if (strlen(file->object.name) < MPI_MAX_INFO_VAL) {
        RUCT_TRY(ruct_info_set(info, "filename", file->object.name));
    }
    RUCT_TRY(ruct_info_set(info, "mpi_memory_alloc_kinds", ruct_gpu_memory_kinds()));
    return ruct_hints_report(&file->hints, info);
}

static ruct_error get_info(MPI_File fh, MPI_Info *info_used)
{
    ruct_file *file;
    RUCT_TRY(ruct_check_file(fh, &file));
    return ruct_output_info("info_used", info_used, fill_info, file);
}

int PMPI_File_get_info(MPI_File fh, MPI_Info *info_used)
{
    return RUCT_FILE_CALL(fh, get_info(fh, info_used));
}

static ruct_error set_atomicity(MPI_File fh, int flag)
{
    ruct_file *file;
    RUCT_TRY(ruct_check_file(fh, &file));
    return ruct_file_set_atomicity(file, flag != 0);
}

int PMPI_File_set_atomicity(MPI_File fh, int flag)
{
    return RUCT_FILE_CALL(fh, set_atomicity(fh, flag));
}

static ruct_error get_atomicity(MPI_File fh, int *flag)
{
    ruct_file *file;
    RUCT_TRY(ruct_check_file(fh, &file));
    return ruct_output_int("flag", flag, file->atomic);
}

int PMPI_File_get_atomicity(MPI_File fh, int *flag)
{
    return RUCT_FILE_CALL(fh, get_atomicity(fh, flag));
}

static ruct_error sync_file(MPI_File fh)
{
    ruct_file *file;
    RUCT_TRY(ruct_check_file(fh, &file));
    return ruct_file_sync(file);
}

int PMPI_File_sync(MPI_File fh)
{
    return RUCT_FILE_CALL(fh, sync_file(fh));
}
