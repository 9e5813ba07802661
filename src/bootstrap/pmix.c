/* The PMIx back end, for srun --mpi=pmix and Open MPI's mpirun. libpmix is loaded only under those.
 *
 * libpmix calls back on a thread of its own, where we only store a result and signal an eventfd.
 * Its macros call functions that differ between versions, so its structures are filled in by hand.
 */
#include "bootstrap/backend.h"

#include <stdlib.h>

#define OTHER_WAYS "start the program with ructrun or srun --mpi=pmi2"

static int detect(void)
{
    return getenv("PMIX_NAMESPACE") != NULL ? ruct_bootstrap_number("PMIX_RANK", -1) : -1;
}

#ifndef RUCT_HAVE_PMIX

static ruct_error refuse(bool *joined)
{
    *joined = false;
    return ruct_fail(RUCT_ERR_OTHER,
                     "a PMIx launcher started this process, but ructmpi was built without PMIx; "
                     "install libpmix-dev or pmix-devel and build it again, or " OTHER_WAYS);
}

const ruct_bootstrap_backend ruct_bootstrap_pmix = {.detect = detect, .init = refuse};

#else

#include "base/socket.h"

#include <dlfcn.h>
#include <pmix.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    GET_SECONDS = 120
};

#define FUNCTIONS(X) \
    X(Init)          \
    X(Finalize)      \
    X(Abort) X(Put) X(Commit) X(Get) X(Fence_nb) X(Error_string) X(Register_event_handler)

static struct {
#define POINTER(name) __typeof__(PMIx_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
    FUNCTIONS(POINTER)
#undef POINTER
} pmix;

static pmix_proc_t self;
/* Sequentially consistent: stored on connecting and finalizing, loaded by any thread that
 * aborts. */
static atomic_bool tried;
static atomic_bool connected;
static int event_fd = -1;
static bool in_fence;
static bool has_put; /* Since the last fence. */
static void *last_value;

/* Sequentially consistent. libpmix's thread stores them before it signals the eventfd, and
 * poll_server loads them after it has cleared the eventfd, so no wake-up is lost. */
static atomic_bool fenced;
static _Atomic pmix_status_t async_status;

static ruct_error check(pmix_status_t status, const char *action)
{
    return status == PMIX_SUCCESS
               ? RUCT_OK
               : ruct_fail(RUCT_ERR_OTHER, "PMIx cannot %s: %s", action, pmix.Error_string(status));
}

static pmix_info_t flag(const char *key)
{
    pmix_info_t info = {.value = {.type = PMIX_BOOL, .data.flag = true}};
    snprintf(info.key, sizeof info.key, "%s", key);
    return info;
}

static ruct_error load(void)
{
#define SYMBOL(name) {"PMIx_" #name, (void **)&pmix.name},
    static const struct {
        const char *name;
        void **pointer;
    } symbols[] = {FUNCTIONS(SYMBOL)};
#undef SYMBOL

    /* Global, as the plug-ins of older versions need; never closed, as it leaves exit handlers. */
    void *library = dlopen("libpmix.so.2", RTLD_LAZY | RTLD_GLOBAL);
    for (size_t i = 0; library != NULL && i < RUCT_LENGTH(symbols); i++) {
        *symbols[i].pointer = dlsym(library, symbols[i].name);
        library = *symbols[i].pointer != NULL ? library : NULL;
    }
    if (library == NULL) {
        return ruct_fail(RUCT_ERR_OTHER,
                         "a PMIx launcher started this process, but PMIx does not load: %.200s; "
                         "install libpmix2, put its folder in LD_LIBRARY_PATH, or " OTHER_WAYS,
                         dlerror());
    }
    return RUCT_OK;
}

/* The threads that libpmix starts inherit the mask, and so take none of the program's signals. */
static ruct_error connect_to_server(void)
{
    tried = true;
    RUCT_TRY(load());
    sigset_t all;
    sigset_t old;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &old);
    pmix_status_t status = pmix.Init(&self, NULL, 0);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    if (status != PMIX_SUCCESS) {
        return ruct_fail(RUCT_ERR_TRACKER_UNREACHABLE,
                         "cannot reach the launcher's PMIx server: %s; pass its PMIX_ variables "
                         "and its folder on to the program, or " OTHER_WAYS,
                         pmix.Error_string(status));
    }
    connected = true;
    return RUCT_OK;
}

static pmix_value_t *look_up(pmix_rank_t rank, const char *key, pmix_info_t how)
{
    pmix_proc_t owner = self;
    owner.rank = rank;
    pmix_value_t *value = NULL;
    return pmix.Get(&owner, key, &how, 1, &value) == PMIX_SUCCESS ? value : NULL;
}

static long look_up_number(pmix_rank_t rank, const char *key)
{
    pmix_value_t *value = look_up(rank, key, flag(PMIX_IMMEDIATE));
    long number = value != NULL && value->type == PMIX_UINT32 ? (long)value->data.uint32 : -1;
    free(value);
    return number;
}

static void on_server_lost(size_t handler, pmix_status_t status, const pmix_proc_t *source,
                           pmix_info_t info[], size_t info_count, pmix_info_t results[],
                           size_t result_count, pmix_event_notification_cbfunc_fn_t done,
                           void *context)
{
    (void)handler, (void)source, (void)info, (void)info_count, (void)results, (void)result_count;
    async_status = status;
    eventfd_write(event_fd, 1);
    if (done != NULL) {
        done(PMIX_EVENT_ACTION_COMPLETE, NULL, 0, NULL, NULL, context);
    }
}

static void on_registered(pmix_status_t status, size_t handler, void *context)
{
    (void)status, (void)handler, (void)context;
}

static ruct_error init(bool *joined)
{
#ifdef PMIX_ERR_LOST_CONNECTION
    static pmix_status_t lost = PMIX_ERR_LOST_CONNECTION;
#else
    static pmix_status_t lost = PMIX_ERR_LOST_CONNECTION_TO_SERVER;
#endif
    event_fd = ruct_descriptor_lift(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (event_fd < 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot make an eventfd");
    }
    RUCT_TRY(connect_to_server());
    pmix.Register_event_handler(&lost, 1, NULL, 0, on_server_lost, on_registered, NULL);
    *joined = true;
    return ruct_bootstrap_set_job(self.rank, look_up_number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE),
                                  look_up_number(self.rank, PMIX_APPNUM));
}

static void name_key(const char *key, pmix_key_t name)
{
    snprintf(name, sizeof(pmix_key_t), "ructmpi.%s", key);
}

static ruct_error put(const char *key, const void *value, size_t size)
{
    pmix_key_t name;
    name_key(key, name);
    pmix_value_t bytes = {.type = PMIX_BYTE_OBJECT, .data.bo = {(char *)value, size}};
    has_put = true;
    return check(pmix.Put(PMIX_GLOBAL, name, &bytes), "publish a value");
}

static ruct_error get(int rank, const char *key, const void **value, size_t *size)
{
    pmix_key_t name;
    name_key(key, name);
    /* A server of another version may have to ask the owner's, and would wait for ever for a key
     * that nobody puts. */
    pmix_info_t timeout = {.key = PMIX_TIMEOUT,
                           .value = {.type = PMIX_INT, .data.integer = GET_SECONDS}};
    pmix_value_t *found = look_up((pmix_rank_t)rank, name, timeout);
    if (found == NULL || found->type != PMIX_BYTE_OBJECT) {
        free(found);
        return ruct_fail(RUCT_ERR_NO_SUCH_KEY, "rank %d has published no \"%s\"", rank, key);
    }
    free(last_value);
    *value = last_value = found->data.bo.bytes;
    *size = found->data.bo.size;
    free(found);
    return RUCT_OK;
}

static void on_fenced(pmix_status_t status, void *context)
{
    (void)context;
    if (status != PMIX_SUCCESS) {
        async_status = status;
    }
    fenced = true;
    eventfd_write(event_fd, 1);
}

static ruct_error fence_start(void)
{
    static pmix_info_t collect; /* libpmix may read it until the fence ends. */
    collect = flag(PMIX_COLLECT_DATA);
    if (has_put) {
        RUCT_TRY(check(pmix.Commit(), "publish values"));
        has_put = false;
    }
    pmix_status_t status = pmix.Fence_nb(NULL, 0, &collect, 1, on_fenced, NULL);
    in_fence = status != PMIX_OPERATION_SUCCEEDED;
    return in_fence ? check(status, "begin a fence") : RUCT_OK;
}

static bool fence_ended(void)
{
    return !in_fence;
}

static ruct_error poll_server(void)
{
    eventfd_t signals;
    eventfd_read(event_fd, &signals);
    bool ended = atomic_exchange(&fenced, false);
    if (async_status != PMIX_SUCCESS) {
        return ruct_fail(RUCT_ERR_PEER_LOST, "the job has lost a rank or its launcher (PMIx: %s)",
                         pmix.Error_string(async_status));
    }
    in_fence = in_fence && !ended;
    return RUCT_OK;
}

static int descriptor(void)
{
    return event_fd;
}

static ruct_error finalize(void)
{
    connected = false;
    ruct_error error = check(pmix.Finalize(NULL, 0), "leave the job");
    close(event_fd);
    event_fd = -1;
    free(last_value);
    last_value = NULL;
    return error;
}

static void kill_job(int code)
{
    if ((tried ? connected : connect_to_server() == RUCT_OK) && async_status == PMIX_SUCCESS) {
        pmix.Abort(code, "a rank has aborted", NULL, 0);
    }
}

const ruct_bootstrap_backend ruct_bootstrap_pmix = {
    .detect = detect,
    .init = init,
    .put = put,
    .get = get,
    .fence_start = fence_start,
    .fence_ended = fence_ended,
    .poll = poll_server,
    .descriptor = descriptor,
    .finalize = finalize,
    .kill_job = kill_job,
};

#endif
