/* The bindings of a window's group, name, keyvals and attributes. */
#include "mpi/common/attributes.h"
#include "mpi/comm/groups.h"
#include "mpi/rma/arguments.h"

static ruct_error get_group(MPI_Win handle, MPI_Group *group)
{
    ruct_win *win;
    ruct_group *made;
    RUCT_TRY(ruct_check_win(handle, &win));
    RUCT_REQUIRE_POINTER(group);
    RUCT_TRY(ruct_group_of_team(&win->comm->team, &made));
    return ruct_output_group(made, win->comm->session, group);
}

int PMPI_Win_get_group(MPI_Win win, MPI_Group *group)
{
    return RUCT_WIN_CALL(win, get_group(win, group));
}

static ruct_error set_name(MPI_Win handle, const char *win_name)
{
    ruct_win *win;
    RUCT_TRY(ruct_check_win(handle, &win));
    RUCT_REQUIRE_POINTER(win_name);
    RUCT_TRY(ruct_name_object(&win->object, win_name));
    if (*win->object.name != '\0') {
        ruct_journal_name(win->comm->team.journal, "window %s", win->object.name);
    }
    return RUCT_OK;
}

int PMPI_Win_set_name(MPI_Win win, const char *win_name)
{
    return RUCT_WIN_CALL(win, set_name(win, win_name));
}

static ruct_error get_name(MPI_Win handle, char *win_name, int *resultlen)
{
    const char *name = "MPI_WIN_NULL";
    if (handle != MPI_WIN_NULL) {
        ruct_win *win;
        RUCT_TRY(ruct_check_win(handle, &win));
        name = win->object.name != NULL ? win->object.name : "";
    }
    RUCT_REQUIRE_POINTER(win_name);
    return ruct_output_int("resultlen", resultlen,
                           ruct_output_string(win_name, MPI_MAX_OBJECT_NAME, name));
}

int PMPI_Win_get_name(MPI_Win win, char *win_name, int *resultlen)
{
    return RUCT_WIN_CALL(win, get_name(win, win_name, resultlen));
}

int PMPI_Win_create_keyval(MPI_Win_copy_attr_function *win_copy_attr_fn,
                           MPI_Win_delete_attr_function *win_delete_attr_fn, int *win_keyval,
                           void *extra_state)
{
    return RUCT_CALL(MPI_COMM_NULL, RUCT_CREATE_KEYVAL(WIN, win_copy_attr_fn, win_delete_attr_fn,
                                                       win_keyval, extra_state));
}

int PMPI_Win_free_keyval(int *win_keyval)
{
    return RUCT_CALL(MPI_COMM_NULL, ruct_free_keyval(RUCT_KIND_WIN, win_keyval));
}

static ruct_error replace(MPI_Win handle, int key, void *const *value, ruct_mpi_failure *failure)
{
    ruct_win *win;
    RUCT_TRY(ruct_check_win(handle, &win));
    ruct_object_retain(&win->object);
    ruct_error error =
        ruct_replace_attribute(RUCT_KIND_WIN, ruct_win_as_owner(win), key, value, failure);
    ruct_object_release(&win->object);
    return error;
}

int PMPI_Win_set_attr(MPI_Win win, int win_keyval, void *attribute_val)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_ON(RUCT_KIND_WIN, win, &failure,
                        replace(win, win_keyval, &attribute_val, &failure));
}

int PMPI_Win_delete_attr(MPI_Win win, int win_keyval)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_ON(RUCT_KIND_WIN, win, &failure, replace(win, win_keyval, NULL, &failure));
}

static bool find_predefined(const ruct_mpi_win *own, int key, const void **value)
{
    static const int model = MPI_WIN_UNIFIED;
    switch (key) {
    case MPI_WIN_BASE:
        *value = own->win.targets[own->win.rank].base;
        return true;
    case MPI_WIN_SIZE:
        *value = &own->size;
        return true;
    case MPI_WIN_DISP_UNIT:
        *value = &own->disp_unit;
        return true;
    case MPI_WIN_CREATE_FLAVOR:
        *value = &own->flavor;
        return true;
    case MPI_WIN_MODEL:
        *value = &model;
        return true;
    default:
        return false;
    }
}

static ruct_error get(MPI_Win handle, int key, void *attribute_val, int *flag)
{
    ruct_win *win;
    const void *value;
    RUCT_TRY(ruct_check_win(handle, &win));
    return ruct_get_attribute(RUCT_KIND_WIN, ruct_win_as_owner(win), key,
                              find_predefined((ruct_mpi_win *)win, key, &value) ? &value : NULL,
                              attribute_val, flag);
}

int PMPI_Win_get_attr(MPI_Win win, int win_keyval, void *attribute_val, int *flag)
{
    return RUCT_WIN_CALL(win, get(win, win_keyval, attribute_val, flag));
}
