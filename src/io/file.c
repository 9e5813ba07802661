#include "io/file.h"

#include "base/hash.h"
#include "progress/progress.h"

#include <inttypes.h>

static bool is_first(const ruct_file *file)
{
    return file->comm->rank == 0;
}

static void describe_accesses(const void *file, ruct_wait_reason *wait_reason)
{
    ruct_team_offer_to_give_up(&((const ruct_file *)file)->comm->team);
    ruct_wait_reason_add(wait_reason, " for earlier accesses to \"%s\"",
                         ((const ruct_file *)file)->posix.name);
}

static void await_accesses(ruct_file *file)
{
    for (ruct_wait wait = ruct_wait_begin_for(RUCT_WAIT_FOR_MESSAGE, describe_accesses, file);
         file->accesses > 0;) {
        ruct_wait_turn(&wait);
    }
}

ruct_error ruct_file_agree(ruct_file *file, ruct_file_call call, ruct_error error,
                           const void *payload, size_t size)
{
    if (file->accesses > 0) {
        ruct_fault fault = {RUCT_OK}; /* They may record causes of their own. */
        ruct_fault_note(&fault, error);
        await_accesses(file);
        error = ruct_fault_result(&fault);
    }
    return ruct_agreement_run(&file->agreement, call, error, payload, size);
}

/* For a call in which all ranks must give the same value of the argument `name`. */
static ruct_error agree_on_value(ruct_file *file, ruct_file_call call, ruct_error error,
                                 const char *name, int64_t value)
{
    RUCT_TRY(ruct_file_agree(file, call, error, &value, sizeof value));
    return ruct_agreement_check_same(&file->agreement, name);
}

ruct_error ruct_file_check_direction(const ruct_file *file, bool writing)
{
    if (RUCT_UNLIKELY(file->mode & (writing ? RUCT_AMODE(RDONLY) : RUCT_AMODE(WRONLY)))) {
        return ruct_fail(writing ? RUCT_ERR_READ_ONLY : RUCT_ERR_ACCESS,
                         "\"%s\" was opened with MPI_MODE_%s", file->posix.name,
                         writing ? "RDONLY" : "WRONLY");
    }
    return RUCT_OK;
}

ruct_error ruct_file_check_seekable(const ruct_file *file)
{
    if (RUCT_UNLIKELY(file->mode & RUCT_AMODE(SEQUENTIAL))) {
        return ruct_fail(RUCT_ERR_UNSUPPORTED,
                         "\"%s\" was opened with MPI_MODE_SEQUENTIAL, which allows only accesses "
                         "through the shared pointer",
                         file->posix.name);
    }
    return RUCT_OK;
}

static ruct_file_hints hints_with(const ruct_file *file, const ruct_info *info, ruct_error checked)
{
    ruct_file_hints hints = file->hints;
    ruct_hints_update(&hints, checked == RUCT_OK ? info : NULL, file->comm->team.size);
    return hints;
}

ruct_error ruct_file_set_hints(ruct_file *file, const ruct_info *info, ruct_error checked)
{
    ruct_file_hints hints = hints_with(file, info, checked);
    RUCT_TRY(ruct_file_agree(file, RUCT_FILE_SET_INFO, checked, &hints, sizeof hints));
    memcpy(&file->hints, ruct_agreement_payload(&file->agreement, 0), sizeof hints);
    return RUCT_OK;
}

typedef struct {
    int64_t shared_position;
    ruct_file_hints hints;
} view_start;

static ruct_error rewind_shared_pointer(ruct_file *file, int64_t *position)
{
    RUCT_TRY(ruct_counter_fetch_add(file->shared_pointer, 0, position));
    return *position != 0 ? ruct_counter_set(file->shared_pointer, 0) : RUCT_OK;
}

static ruct_error make_view(const ruct_file *file, const ruct_view_args *args, ruct_view *view)
{
    bool at_pointer = args->displacement == RUCT_DISPLACEMENT_CURRENT;
    if (at_pointer && !(file->mode & RUCT_AMODE(SEQUENTIAL))) {
        return ruct_fail(RUCT_ERR_ARG, "disp is MPI_DISPLACEMENT_CURRENT, which needs a file that "
                                       "was opened with MPI_MODE_SEQUENTIAL");
    }
    ruct_view_args placed = *args;
    placed.displacement = at_pointer ? 0 : args->displacement;
    return ruct_view_create(&placed, !(file->mode & RUCT_AMODE(RDONLY)), view);
}

/* Only after the first agreement can nobody still be using the shared pointer. */
ruct_error ruct_file_set_view(ruct_file *file, const ruct_view_args *args, const ruct_info *info,
                              ruct_error checked)
{
    view_start start = {.hints = hints_with(file, info, checked)};
    ruct_view view = {0};
    ruct_error error = checked == RUCT_OK ? make_view(file, args, &view) : checked;
    uint64_t datarep = error == RUCT_OK ? ruct_hash_text(RUCT_HASH_START, view.datarep->name) : 0;
    error = agree_on_value(file, RUCT_FILE_SET_VIEW, error, "datarep", (int64_t)datarep);
    if (error == RUCT_OK) {
        error = is_first(file) ? rewind_shared_pointer(file, &start.shared_position) : RUCT_OK;
        error = ruct_file_agree(file, RUCT_FILE_SET_VIEW, error, &start, sizeof start);
    }
    if (error != RUCT_OK) {
        ruct_view_destroy(&view);
        return error;
    }
    memcpy(&start, ruct_agreement_payload(&file->agreement, 0), sizeof start);
    if (args->displacement == RUCT_DISPLACEMENT_CURRENT) {
        view.displacement = ruct_view_offset(&file->view, start.shared_position);
    }
    ruct_view_destroy(&file->view);
    file->view = view;
    file->hints = start.hints;
    file->pointer = 0;
    return RUCT_OK;
}

/* A file system without locks is found out here, so that the program can do without. */
static ruct_error try_locking(const ruct_posix_file *posix)
{
    int64_t unused = INT64_MAX - 1;
    RUCT_TRY(ruct_posix_lock(posix, !posix->readable, unused, unused + 1));
    return ruct_posix_unlock(posix, unused, unused + 1, RUCT_OK);
}

ruct_error ruct_file_set_atomicity(ruct_file *file, bool atomic)
{
    ruct_error error = atomic && !file->atomic ? try_locking(&file->posix) : RUCT_OK;
    RUCT_TRY(agree_on_value(file, RUCT_FILE_SET_ATOMICITY, error, "flag", atomic));
    file->atomic = atomic;
    return RUCT_OK;
}

static ruct_error check_new_size(const ruct_file *file, int64_t size)
{
    if (size < 0) {
        return ruct_fail(RUCT_ERR_ARG, "size is %" PRId64 ", which is negative", size);
    }
    RUCT_TRY(ruct_file_check_direction(file, true));
    return ruct_file_check_seekable(file);
}

/* The first agreement keeps the change after every rank's earlier accesses. */
static ruct_error resize(ruct_file *file, ruct_file_call call, int64_t size,
                         ruct_error (*change)(const ruct_posix_file *posix, int64_t size))
{
    RUCT_TRY(agree_on_value(file, call, check_new_size(file, size), "size", size));
    return ruct_file_agree(file, call, is_first(file) ? change(&file->posix, size) : RUCT_OK, NULL,
                           0);
}

ruct_error ruct_file_set_size(ruct_file *file, int64_t size)
{
    return resize(file, RUCT_FILE_SET_SIZE, size, ruct_posix_set_size);
}

ruct_error ruct_file_preallocate(ruct_file *file, int64_t size)
{
    return resize(file, RUCT_FILE_PREALLOCATE, size, ruct_posix_preallocate);
}

ruct_error ruct_file_sync(ruct_file *file)
{
    await_accesses(file);
    ruct_error error = RUCT_OK;
    if (!(file->mode & RUCT_AMODE(RDONLY))) {
        ruct_unlock(); /* A disk may take seconds. */
        error = ruct_posix_sync(&file->posix);
        ruct_lock();
    }
    ruct_fault_note(&file->unseen_failure, error);
    error = ruct_fault_result(&file->unseen_failure);
    file->unseen_failure.error = RUCT_OK;
    return ruct_file_agree(file, RUCT_FILE_SYNC, error, NULL, 0);
}

/* `position` is the pointer's, and is changed only if this succeeds. */
static ruct_error seek(const ruct_file *file, int64_t offset, ruct_whence whence, int64_t *position)
{
    int64_t from = whence == RUCT_SEEK_CUR ? *position : 0;
    if (whence == RUCT_SEEK_END) {
        int64_t size;
        RUCT_TRY(ruct_posix_get_size(&file->posix, &size));
        from = ruct_view_position_after(&file->view, size);
    }
    int64_t to;
    if (__builtin_mul_overflow(offset, file->view.etype_size, &to) ||
        __builtin_add_overflow(to, from, &to) || to < 0 || to > RUCT_OFFSET_MAX) {
        return ruct_fail(RUCT_ERR_ARG, "offset is %" PRId64 ", which would move the pointer %s",
                         offset, offset < 0 ? "before the start of the view" : "beyond any file");
    }
    *position = to;
    return RUCT_OK;
}

ruct_error ruct_file_seek(ruct_file *file, int64_t offset, ruct_whence whence)
{
    RUCT_TRY(ruct_file_check_seekable(file));
    return seek(file, offset, whence, &file->pointer);
}

static ruct_error move_shared_pointer(ruct_file *file, int64_t offset, ruct_whence whence)
{
    int64_t position;
    RUCT_TRY(ruct_counter_fetch_add(file->shared_pointer, 0, &position));
    RUCT_TRY(seek(file, offset, whence, &position));
    return ruct_counter_set(file->shared_pointer, position);
}

ruct_error ruct_file_seek_shared(ruct_file *file, int64_t offset, ruct_whence whence,
                                 ruct_error checked)
{
    ruct_error error = checked == RUCT_OK ? ruct_file_check_seekable(file) : checked;
    uint64_t both = ruct_hash_add(ruct_hash_add(RUCT_HASH_START, whence), (uint64_t)offset);
    RUCT_TRY(agree_on_value(file, RUCT_FILE_SEEK, error, "offset or whence", (int64_t)both));
    error = is_first(file) ? move_shared_pointer(file, offset, whence) : RUCT_OK;
    return ruct_file_agree(file, RUCT_FILE_SEEK, error, NULL, 0);
}

ruct_error ruct_file_take_ordered(ruct_file *file, int64_t size, ruct_error checked,
                                  int64_t *position)
{
    RUCT_TRY(ruct_file_agree(file, RUCT_FILE_ORDER, checked, &size, sizeof size));
    int64_t total = 0;
    for (int rank = 0; rank < file->comm->team.size; rank++) {
        *position = rank == file->comm->rank ? total : *position;
        total += ruct_agreement_number(&file->agreement, rank);
    }
    int64_t start = 0;
    ruct_error error =
        is_first(file) ? ruct_counter_fetch_add(file->shared_pointer, total, &start) : RUCT_OK;
    RUCT_TRY(ruct_file_agree(file, RUCT_FILE_ORDER, error, &start, sizeof start));
    *position += ruct_agreement_number(&file->agreement, 0);
    return RUCT_OK;
}
