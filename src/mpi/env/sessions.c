/* Sessions and their process sets. All sessions share one core (runtime.h). */
#include "core/bsend.h"
#include "core/session.h"

#include "gpu/devices.h"
#include "mpi/comm/groups.h"
#include "mpi/common/objects.h"
#include "mpi/env/runtime.h"
#include "mpi/info/info.h"

#include <stdlib.h>
#include <strings.h>

static const struct {
    const char *name;
    const ruct_comm *comm; /* It has the same ranks. */
} psets[] = {{"mpi://WORLD", &ruct_comm_world}, {"mpi://SELF", &ruct_comm_self}};

static ruct_error check_session(MPI_Session handle, ruct_session **session)
{
    ruct_object *object;
    RUCT_TRY(ruct_check_session_object(handle, &object));
    *session = (ruct_session *)object;
    return RUCT_OK;
}

static ruct_error choose_thread_level(const ruct_info *hints, int *level)
{
    static const int levels[] = {MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED,
                                 MPI_THREAD_MULTIPLE};
    const char *wanted = ruct_info_get(hints, "thread_level");
    if (wanted == NULL) {
        *level = ruct_runtime_thread_level();
        return RUCT_OK;
    }
    for (size_t i = 0; i < RUCT_LENGTH(levels); i++) {
        if (strcmp(wanted, ruct_thread_level_name(levels[i])) == 0) {
            *level = levels[i];
            return RUCT_OK;
        }
    }
    return ruct_fail(RUCT_ERR_ARG,
                     "the hint thread_level is \"%s\", not a name such as \"MPI_THREAD_MULTIPLE\"",
                     wanted);
}

static void destroy(ruct_object *object)
{
    ruct_object_cleanup(object);
    free(object);
}

static ruct_error init(MPI_Info info, MPI_Errhandler errhandler, MPI_Session *session)
{
    const ruct_info *hints;
    ruct_errhandler *handler;
    int level;
    RUCT_REQUIRE_POINTER(session);
    *session = MPI_SESSION_NULL;
    RUCT_TRY(ruct_check_errhandler_for(RUCT_KIND_SESSION, errhandler, &handler));
    RUCT_TRY(ruct_check_hints(info, &hints));
    RUCT_TRY(choose_thread_level(hints, &level));

    ruct_session *made = calloc(1, sizeof *made);
    if (made == NULL) {
        return ruct_fail_no_memory("a session");
    }
    ruct_object_init(&made->object, handler, destroy);
    made->thread_level = level;
    ruct_error error = ruct_handle_add(RUCT_KIND_SESSION, made, &made->object.handle);
    if (error != RUCT_OK) {
        destroy(&made->object);
        return error;
    }
    error = ruct_runtime_retain(level, true);
    if (error != RUCT_OK) {
        ruct_object_close(&made->object);
        return error;
    }
    *session = RUCT_ABI_WRAP(MPI_Session, made->object.handle);
    return RUCT_OK;
}

int PMPI_Session_init(MPI_Info info, MPI_Errhandler errhandler, MPI_Session *session)
{
    ruct_runtime_guard();
    ruct_lock();
    return ruct_runtime_unguard(ruct_mpi_leave_with_handler(__func__, RUCT_KIND_SESSION, errhandler,
                                                            init(info, errhandler, session)));
}

static ruct_error finalize(MPI_Session *result)
{
    ruct_session *session;
    RUCT_TRY(ruct_check_pointer("session", result));
    RUCT_TRY(check_session(*result, &session));
    ruct_bsend_flush(&session->object);
    RUCT_TRY(ruct_runtime_release(&session->freed_requests));
    ruct_object_close(&session->object);
    *result = MPI_SESSION_NULL;
    return RUCT_OK;
}

int PMPI_Session_finalize(MPI_Session *session)
{
    if (ruct_forked_is_child() && session != NULL) {
        *session = MPI_SESSION_NULL;
        return MPI_SUCCESS;
    }
    MPI_Session handle = session != NULL ? *session : MPI_SESSION_NULL;
    return RUCT_SESSION_CALL(handle, finalize(session));
}

static ruct_error describe_session(ruct_info *info, const void *source)
{
    const ruct_session *session = source;
    RUCT_TRY(ruct_info_set(info, "thread_level", ruct_thread_level_name(session->thread_level)));
    return ruct_info_set(info, "mpi_memory_alloc_kinds", ruct_gpu_memory_kinds());
}

static ruct_error get_info(MPI_Session handle, MPI_Info *info_used)
{
    ruct_session *session;
    RUCT_TRY(check_session(handle, &session));
    return ruct_output_info("info_used", info_used, describe_session, session);
}

int PMPI_Session_get_info(MPI_Session session, MPI_Info *info_used)
{
    return RUCT_SESSION_CALL(session, get_info(session, info_used));
}

static ruct_error check_query(MPI_Session handle, MPI_Info info)
{
    ruct_session *session;
    const ruct_info *hints;
    RUCT_TRY(check_session(handle, &session));
    return ruct_check_hints(info, &hints);
}

static ruct_error count_psets(MPI_Session session, MPI_Info info, int *npset_names)
{
    RUCT_TRY(check_query(session, info));
    return ruct_output_int("npset_names", npset_names, RUCT_LENGTH(psets));
}

int PMPI_Session_get_num_psets(MPI_Session session, MPI_Info info, int *npset_names)
{
    return RUCT_SESSION_CALL(session, count_psets(session, info, npset_names));
}

static ruct_error name_pset(MPI_Session session, MPI_Info info, int n, int *pset_len,
                            char *pset_name)
{
    RUCT_TRY(check_query(session, info));
    if (n < 0 || n >= (int)RUCT_LENGTH(psets)) {
        return ruct_fail(RUCT_ERR_ARG, "n is %d, but there are %zu process sets", n,
                         RUCT_LENGTH(psets));
    }
    RUCT_REQUIRE_POINTER(pset_len);
    RUCT_TRY(ruct_check_not_negative("pset_len", *pset_len));
    if (*pset_len > 0) {
        RUCT_REQUIRE_POINTER(pset_name);
        ruct_output_string(pset_name, (size_t)*pset_len, psets[n].name);
    }
    *pset_len = (int)strlen(psets[n].name) + 1;
    return RUCT_OK;
}

int PMPI_Session_get_nth_pset(MPI_Session session, MPI_Info info, int n, int *pset_len,
                              char *pset_name)
{
    return RUCT_SESSION_CALL(session, name_pset(session, info, n, pset_len, pset_name));
}

/* Programs also write "mpi://world", which MPICH accepts. */
static ruct_error check_pset(const char *pset_name, const ruct_team **team)
{
    RUCT_REQUIRE_POINTER(pset_name);
    for (size_t i = 0; i < RUCT_LENGTH(psets); i++) {
        if (strcasecmp(pset_name, psets[i].name) == 0) {
            *team = &psets[i].comm->team;
            return RUCT_OK;
        }
    }
    return ruct_fail(RUCT_ERR_ARG,
                     "pset_name is \"%.80s\", but the process sets are mpi://WORLD and mpi://SELF",
                     pset_name);
}

static ruct_error describe_pset(ruct_info *info, const void *team)
{
    return ruct_info_set_number(info, "mpi_size", ((const ruct_team *)team)->size);
}

static ruct_error get_pset_info(MPI_Session handle, const char *pset_name, MPI_Info *info)
{
    ruct_session *session;
    const ruct_team *team;
    RUCT_TRY(check_session(handle, &session));
    RUCT_TRY(check_pset(pset_name, &team));
    return ruct_output_info("info", info, describe_pset, team);
}

int PMPI_Session_get_pset_info(MPI_Session session, const char *pset_name, MPI_Info *info)
{
    return RUCT_SESSION_CALL(session, get_pset_info(session, pset_name, info));
}

static ruct_error group_from_pset(MPI_Session handle, const char *pset_name, MPI_Group *newgroup)
{
    ruct_session *session;
    const ruct_team *team;
    RUCT_TRY(check_session(handle, &session));
    RUCT_REQUIRE_POINTER(newgroup);
    *newgroup = MPI_GROUP_NULL;
    RUCT_TRY(check_pset(pset_name, &team));
    ruct_group *made;
    RUCT_TRY(ruct_group_of_team(team, &made));
    return ruct_output_group(made, session->object.handle, newgroup);
}

int PMPI_Group_from_session_pset(MPI_Session session, const char *pset_name, MPI_Group *newgroup)
{
    return RUCT_SESSION_CALL(session, group_from_pset(session, pset_name, newgroup));
}
