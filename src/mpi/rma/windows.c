/* The bindings that make and free windows, and that tell of or change their memory. */
#include "mpi/common/attributes.h"
#include "mpi/info/info.h"
#include "mpi/rma/arguments.h"
#include "rma/active.h"

#include <limits.h>

static ruct_error check_size(MPI_Aint size)
{
    return size >= 0 ? RUCT_OK
                     : ruct_fail(RUCT_ERR_SIZE, "size is %lld, which is negative", (long long)size);
}

/* For memory that the program provides. */
static ruct_error check_memory(void *base, MPI_Aint size, ruct_data *data)
{
    RUCT_TRY(check_size(size));
    *data = ruct_data_of_bytes(base, (size_t)size);
    return ruct_check_memory(data);
}

static ruct_error make(ruct_win_spec spec, MPI_Info info, MPI_Comm handle, MPI_Win *win,
                       ruct_win **made)
{
    static const int flavors[] = {[RUCT_WIN_CREATED] = MPI_WIN_FLAVOR_CREATE,
                                  [RUCT_WIN_ALLOCATED] = MPI_WIN_FLAVOR_ALLOCATE,
                                  [RUCT_WIN_SHARED] = MPI_WIN_FLAVOR_SHARED,
                                  [RUCT_WIN_DYNAMIC] = MPI_WIN_FLAVOR_DYNAMIC};
    ruct_comm *comm;
    const ruct_info *given;
    RUCT_TRY(ruct_check_intracomm(handle, &comm));
    RUCT_TRY(ruct_check_hints(info, &given));
    RUCT_REQUIRE_POINTER(win);
    RUCT_TRY(check_size(spec.size));
    if (spec.unit <= 0) {
        return ruct_fail(RUCT_ERR_DISP, "disp_unit is %lld, which is not positive",
                         (long long)spec.unit);
    }
    ruct_win_hints hints = {0};
    ruct_win_hints_apply(&hints, given, true);
    spec.alignment = hints.alignment;
    spec.may_have_gaps = hints.may_have_gaps;
    *win = MPI_WIN_NULL;
    RUCT_TRY(ruct_win_create(comm, &spec, sizeof(ruct_mpi_win), made));

    ruct_mpi_win *own = (ruct_mpi_win *)*made;
    own->size = spec.size;
    own->disp_unit = (int)RUCT_MIN(spec.unit, INT_MAX);
    own->flavor = flavors[spec.flavor];
    own->hints = hints;
    ruct_error error = ruct_handle_add(RUCT_KIND_WIN, own, &own->win.object.handle);
    if (error != RUCT_OK) {
        ruct_win_close(*made);
        ruct_object_release(&own->win.object);
        return error;
    }
    *win = RUCT_ABI_WRAP(MPI_Win, own->win.object.handle);
    return RUCT_OK;
}

static ruct_error create(void *base, MPI_Aint size, MPI_Aint disp_unit, MPI_Info info,
                         MPI_Comm comm, MPI_Win *win)
{
    ruct_win_spec spec = {.flavor = RUCT_WIN_CREATED, .size = size, .unit = disp_unit};
    ruct_win *made;
    RUCT_TRY(check_memory(base, size, &spec.created));
    return make(spec, info, comm, win, &made);
}

int PMPI_Win_create(void *base, MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm,
                    MPI_Win *win)
{
    return RUCT_CALL(comm, create(base, size, disp_unit, info, comm, win));
}

int PMPI_Win_create_c(void *base, MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm,
                      MPI_Win *win)
{
    return RUCT_CALL(comm, create(base, size, disp_unit, info, comm, win));
}

int PMPI_Win_create_dynamic(MPI_Info info, MPI_Comm comm, MPI_Win *win)
{
    ruct_win *made;
    return RUCT_CALL(
        comm, make((ruct_win_spec){.flavor = RUCT_WIN_DYNAMIC, .unit = 1}, info, comm, win, &made));
}

static ruct_error allocate(ruct_win_flavor flavor, MPI_Aint size, MPI_Aint disp_unit, MPI_Info info,
                           MPI_Comm comm, void *baseptr, MPI_Win *win)
{
    ruct_win *made;
    RUCT_REQUIRE_POINTER(baseptr);
    RUCT_TRY(make((ruct_win_spec){.flavor = flavor, .size = size, .unit = disp_unit}, info, comm,
                  win, &made));
    *(void **)baseptr = made->targets[made->rank].base;
    return RUCT_OK;
}

int PMPI_Win_allocate(MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, void *baseptr,
                      MPI_Win *win)
{
    return RUCT_CALL(comm, allocate(RUCT_WIN_ALLOCATED, size, disp_unit, info, comm, baseptr, win));
}

int PMPI_Win_allocate_c(MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm,
                        void *baseptr, MPI_Win *win)
{
    return RUCT_CALL(comm, allocate(RUCT_WIN_ALLOCATED, size, disp_unit, info, comm, baseptr, win));
}

int PMPI_Win_allocate_shared(MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm,
                             void *baseptr, MPI_Win *win)
{
    return RUCT_CALL(comm, allocate(RUCT_WIN_SHARED, size, disp_unit, info, comm, baseptr, win));
}

int PMPI_Win_allocate_shared_c(MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm,
                               void *baseptr, MPI_Win *win)
{
    return RUCT_CALL(comm, allocate(RUCT_WIN_SHARED, size, disp_unit, info, comm, baseptr, win));
}

static ruct_error release(MPI_Win *win, ruct_mpi_failure *failure)
{
    ruct_win *freed;
    RUCT_REQUIRE_POINTER(win);
    RUCT_TRY(ruct_check_win(*win, &freed));
    ruct_error error = RUCT_OK;
    if (!freed->is_quiesced) { /* Otherwise a callback has failed, and the others may be gone. */
        RUCT_TRY(ruct_win_check_no_epoch(freed));
        /* A callback may read the library's memory, which any rank gives back after the barrier. It
         * may free the program's, which others access until then. */
        if (freed->flavor == RUCT_WIN_ALLOCATED || freed->flavor == RUCT_WIN_SHARED) {
            RUCT_TRY(ruct_delete_all_attributes(ruct_win_as_owner(freed), failure));
        }
        error = ruct_win_quiesce(freed);
    }
    RUCT_TRY(ruct_delete_all_attributes(ruct_win_as_owner(freed), failure));
    ruct_win_close(freed);
    error = error != RUCT_OK ? ruct_mpi_fail_on(&freed->object, error, failure) : RUCT_OK;
    ruct_object_close(&freed->object);
    *win = MPI_WIN_NULL;
    return error;
}

int PMPI_Win_free(MPI_Win *win)
{
    ruct_mpi_failure failure;
    MPI_Win handle = win != NULL ? *win : MPI_WIN_NULL;
    return RUCT_CALL_ON(RUCT_KIND_WIN, handle, &failure, release(win, &failure));
}

/* The lowest rank that has memory, or else 0. */
static int first_with_memory(const ruct_win *win)
{
    for (int rank = 0; rank < win->size; rank++) {
        if (win->targets[rank].size > 0) {
            return rank;
        }
    }
    return 0;
}

/* One of `unit` and `large_unit` is used. */
static ruct_error shared_query(MPI_Win handle, int rank, MPI_Aint *size, int *unit,
                               MPI_Aint *large_unit, void *baseptr)
{
    ruct_win *win;
    RUCT_TRY(ruct_check_win(handle, &win));
    RUCT_TRY(ruct_check_win_rank("rank", win, &rank));
    RUCT_REQUIRE_POINTER(size);
    RUCT_TRY(unit != NULL ? RUCT_OK : ruct_check_pointer("disp_unit", large_unit));
    RUCT_REQUIRE_POINTER(baseptr);
    if (win->flavor == RUCT_WIN_DYNAMIC) {
        return ruct_fail(RUCT_ERR_RMA_FLAVOR, "a dynamic window has no memory to share");
    }
    const ruct_target *target =
        &win->targets[rank != RUCT_PROC_NULL ? rank : first_with_memory(win)];
    if (unit == NULL) {
        *large_unit = target->unit;
    } else if (target->unit <= INT_MAX) {
        *unit = (int)target->unit;
    } else {
        return ruct_fail(RUCT_ERR_VALUE_TOO_LARGE,
                         "disp_unit does not fit in an int; use MPI_Win_shared_query_c");
    }
    *size = target->base != NULL ? target->size : 0;
    *(void **)baseptr = target->base;
    return RUCT_OK;
}

int PMPI_Win_shared_query(MPI_Win win, int rank, MPI_Aint *size, int *disp_unit, void *baseptr)
{
    return RUCT_WIN_CALL(win, shared_query(win, rank, size, disp_unit, NULL, baseptr));
}

int PMPI_Win_shared_query_c(MPI_Win win, int rank, MPI_Aint *size, MPI_Aint *disp_unit,
                            void *baseptr)
{
    return RUCT_WIN_CALL(win, shared_query(win, rank, size, NULL, disp_unit, baseptr));
}

static ruct_error check_dynamic(MPI_Win handle, ruct_win **win)
{
    RUCT_TRY(ruct_check_win(handle, win));
    return (*win)->flavor == RUCT_WIN_DYNAMIC
               ? RUCT_OK
               : ruct_fail(RUCT_ERR_RMA_FLAVOR, "win is not from MPI_Win_create_dynamic");
}

static ruct_error attach(MPI_Win handle, void *base, MPI_Aint size)
{
    ruct_win *win;
    ruct_data data;
    RUCT_TRY(check_dynamic(handle, &win));
    RUCT_TRY(check_memory(base, size, &data));
    return ruct_regions_attach(&win->regions, &data);
}

int PMPI_Win_attach(MPI_Win win, void *base, MPI_Aint size)
{
    return RUCT_WIN_CALL(win, attach(win, base, size));
}

static ruct_error detach(MPI_Win handle, const void *base)
{
    ruct_win *win;
    RUCT_TRY(check_dynamic(handle, &win));
    return ruct_regions_detach(&win->regions, base);
}

int PMPI_Win_detach(MPI_Win win, const void *base)
{
    return RUCT_WIN_CALL(win, detach(win, base));
}
