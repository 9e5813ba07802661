#include "gpu/nccl.h"

#include "base/hash.h"
#include "base/log.h"
#include "base/thread.h"
#include "bootstrap/bootstrap.h"
#include "gpu/queue.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define LIBRARY "libnccl.so.2"
#define LACKING (-1)

/* Each may take hundreds of MiB of device memory, and a persistent collective has its own. */
#define COMMS_MAX 8

/* A member that has reset its device never calls ncclCommAbort, and the others' calls wait for it.
 */
#define LONGEST_ABORT_SECONDS 5

static struct {
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define MEMBER(result, symbol, parameters) result(*symbol) parameters;
    RUCT_NCCL_FUNCTIONS(MEMBER)
#undef MEMBER
} nccl;

typedef enum {
    JOINING,
    IDLE,
    LAUNCHING, /* A thread of NCCL's may yet put a kernel on the stream. */
    RUNNING,
    PARKED,  /* Idle, and nobody's. */
    CLOSING, /* `closer` has yet to be joined. */
    CLOSED,
    ABANDONED, /* NCCL cannot free it. The record stays, for `closer` and for leak checkers. */
} comm_state;

struct ruct_nccl_comm {
    ruct_nccl_comm *next;
    comm_state state;
    ruct_nccl_handle handle;
    uint64_t group;
    uint32_t key;
    ruct_gpu_context *context;
    ruct_cu_stream stream;
    pthread_t closer;
};

static ruct_nccl_comm *comms;

static int type_of(ruct_element element)
{
    switch (element) {
    case RUCT_ELEMENT_I8:
        return RUCT_ncclInt8;
    case RUCT_ELEMENT_U8:
        return RUCT_ncclUint8;
    case RUCT_ELEMENT_I32:
        return RUCT_ncclInt32;
    case RUCT_ELEMENT_U32:
        return RUCT_ncclUint32;
    case RUCT_ELEMENT_I64:
        return RUCT_ncclInt64;
    case RUCT_ELEMENT_U64:
        return RUCT_ncclUint64;
    case RUCT_ELEMENT_F16:
        return RUCT_ncclFloat16;
    case RUCT_ELEMENT_BF16:
        return RUCT_ncclBfloat16;
    case RUCT_ELEMENT_F32:
        return RUCT_ncclFloat32;
    case RUCT_ELEMENT_F64:
        return RUCT_ncclFloat64;
    default:
        return LACKING;
    }
}

static int op_of(ruct_op_id op)
{
    switch (op) {
    case RUCT_OP_SUM:
        return RUCT_ncclSum;
    case RUCT_OP_PROD:
        return RUCT_ncclProd;
    case RUCT_OP_MAX:
        return RUCT_ncclMax;
    case RUCT_OP_MIN:
        return RUCT_ncclMin;
    default:
        return LACKING;
    }
}

bool ruct_nccl_covers(ruct_element element, ruct_op_id op)
{
    /* NCCL compares reals with fmax and fmin, which drop a NaN. */
    bool compares_reals =
        (op == RUCT_OP_MAX || op == RUCT_OP_MIN) && type_of(element) >= RUCT_ncclFloat16;
    return type_of(element) != LACKING && op_of(op) != LACKING && !compares_reals;
}

ruct_error ruct_nccl_load(void)
{
    static bool loaded;
    if (loaded) {
        return RUCT_OK;
    }
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    if (library == NULL) {
        return ruct_fail(RUCT_ERR_DEVICE, "%s; put NCCL's folder in LD_LIBRARY_PATH", dlerror());
    }
    bool complete = true;
    void *address;
#define RESOLVE(result, symbol, parameters)                         \
    address = dlsym(library, #symbol);                              \
    memcpy((void *)&nccl.symbol, (void *)&address, sizeof address); \
    complete &= address != NULL;
    RUCT_NCCL_FUNCTIONS(RESOLVE)
#undef RESOLVE
    int version = 0;
    loaded = complete && nccl.ncclGetVersion(&version) == RUCT_ncclSuccess &&
             version >= RUCT_NCCL_OLDEST;
    return loaded ? RUCT_OK : ruct_fail(RUCT_ERR_DEVICE, LIBRARY " is older than NCCL 2.27");
}

static ruct_error error_of(const char *what, unsigned result)
{
    if (result == RUCT_ncclSuccess || result == RUCT_ncclInProgress) {
        return RUCT_OK;
    }
    /* NCCL's last warning has the cause. It keeps one for the process, and ignores the handle. */
    const char *warning = nccl.ncclGetLastError(NULL);
    return ruct_fail(RUCT_ERR_DEVICE, "%s failed: %s%s%s", what, warning,
                     *warning != '\0' ? "; " : "", nccl.ncclGetErrorString(result));
}

#define NCCL(symbol, ...) error_of(#symbol, nccl.symbol(__VA_ARGS__))

ruct_error ruct_nccl_make_id(const ruct_gpu_context *context, ruct_nccl_id *id)
{
    RUCT_TRY(ruct_gpu_context_enter(context));
    ruct_error error = NCCL(ncclGetUniqueId, id);
    ruct_gpu_context_leave();
    return error;
}

static void free_closed(void)
{
    for (ruct_nccl_comm **link = &comms, *comm; (comm = *link) != NULL;) {
        if (comm->state == CLOSED ||
            (comm->state == CLOSING && pthread_tryjoin_np(comm->closer, NULL) == 0)) {
            *link = comm->next;
            free(comm);
        } else {
            link = &comm->next;
        }
    }
}

bool ruct_nccl_may_join(const ruct_gpu_context *context)
{
    int open = 0;
    for (const ruct_nccl_comm *comm = comms; comm != NULL; comm = comm->next) {
        open += comm->state < CLOSING && !comm->context->replaced;
    }
    return open < COMMS_MAX && ruct_gpu_context_is_primary(context);
}

static uint32_t key_of(const ruct_nccl_id *id)
{
    uint64_t hash = RUCT_HASH_START;
    for (size_t i = 0; i < sizeof *id; i++) {
        hash = ruct_hash_add(hash, ((const unsigned char *)id)[i]);
    }
    return (uint32_t)(hash ^ hash >> 32) | 1;
}

ruct_nccl_comm *ruct_nccl_find_parked(const ruct_gpu_context *context, uint64_t group,
                                      uint32_t *key)
{
    for (ruct_nccl_comm *comm = comms; comm != NULL; comm = comm->next) {
        if (comm->state == PARKED && comm->context == context && comm->group == group) {
            *key = comm->key;
            return comm;
        }
    }
    return NULL;
}

ruct_error ruct_nccl_join(ruct_gpu_context *context, const ruct_nccl_id *id, uint64_t group,
                          int rank, int size, ruct_nccl_comm **comm)
{
    free_closed();
    ruct_nccl_comm *made = *comm = malloc(sizeof *made);
    if (made == NULL) {
        return ruct_fail_no_memory("a communicator of NCCL's");
    }
    *made = (ruct_nccl_comm){
        .next = comms, .state = JOINING, .group = group, .key = key_of(id), .context = context};
    comms = made;

    ruct_nccl_config config = {sizeof config, RUCT_NCCL_MAGIC, RUCT_NCCL_CONFIG_VERSION,
                               .blocking = 0};
    RUCT_TRY(ruct_gpu_context_enter(context));
    ruct_error error = ruct_gpu_stream_create(&made->stream);
    if (error == RUCT_OK) {
        error = NCCL(ncclCommInitRankConfig, &made->handle, size, *id, rank, &config);
    }
    ruct_gpu_context_leave();
    return error;
}

ruct_error ruct_nccl_allreduce(ruct_nccl_comm *comm, const void *in, void *out, size_t count,
                               ruct_element element, ruct_op_id op)
{
    comm->state = LAUNCHING;
    RUCT_TRY(ruct_gpu_context_enter(comm->context));
    ruct_error error = NCCL(ncclAllReduce, in, out, count, (unsigned)type_of(element),
                            (unsigned)op_of(op), comm->handle, comm->stream);
    ruct_gpu_context_leave();
    return error;
}

/* A kernel whose network has failed spins on, so NCCL is asked as well as the stream. */
static ruct_error poll_in_context(ruct_nccl_comm *comm)
{
    unsigned result = RUCT_ncclSuccess;
    RUCT_TRY(NCCL(ncclCommGetAsyncError, comm->handle, &result));
    RUCT_TRY(error_of(comm->state == JOINING ? "ncclCommInitRankConfig" : "ncclAllReduce", result));
    if (result == RUCT_ncclInProgress) {
        return RUCT_PENDING;
    }
    if (comm->state != JOINING) {
        comm->state = RUNNING;
        ruct_cu_result ended = ruct_cuda.cuStreamQuery(comm->stream);
        if (ended == RUCT_CUDA_ERROR_NOT_READY) {
            return RUCT_PENDING;
        }
        RUCT_TRY(ruct_gpu_driver_error("NCCL's kernel", ended));
    }
    comm->state = IDLE;
    return RUCT_OK;
}

ruct_error ruct_nccl_poll(ruct_nccl_comm *comm)
{
    RUCT_TRY(ruct_gpu_context_enter(comm->context));
    ruct_error error = poll_in_context(comm);
    ruct_gpu_context_leave();
    return error;
}

const ruct_gpu_context *ruct_nccl_context(const ruct_nccl_comm *comm)
{
    return comm->context;
}

/* Also for a communicator that is well: ncclCommDestroy would wait for ever if a peer had died. */
static void *abort_comm(void *subject)
{
    const ruct_nccl_comm *comm = subject;
    if (ruct_gpu_context_enter(comm->context) == RUCT_OK) {
        nccl.ncclCommAbort(comm->handle);
        ruct_gpu_context_leave();
    }
    return NULL;
}

/* ncclCommAbort ends the kernels at once, but may not return until the host's other members have
 * called it too. They may never do so, hence the thread. During a launch they are all in the same
 * Allreduce, and only its return shows that no kernel can follow. */
static void begin_abort(ruct_nccl_comm *comm)
{
    comm_state before = comm->state;
    comm->state = ABANDONED;
    /* After a device reset, NCCL would free memory that is no longer its own. */
    if (comm->stream == NULL || !ruct_gpu_context_enter_if_alive(comm->context)) {
        return;
    }
    if (before != LAUNCHING && ruct_thread_start(&comm->closer, abort_comm, comm) == 0) {
        comm->state = CLOSING;
    } else if (before != PARKED) {
        abort_comm(comm);
        comm->state = CLOSED;
    }
    /* If these fail, the context has a fault that ended all its kernels. */
    ruct_cuda.cuStreamSynchronize(comm->stream);
    ruct_cuda.cuStreamDestroy_v2(comm->stream);
    ruct_gpu_context_leave();
}

static struct timespec abort_deadline(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += LONGEST_ABORT_SECONDS;
    return deadline;
}

/* False if the thread is still in NCCL. */
static bool await_abort(ruct_nccl_comm *comm, struct timespec deadline)
{
    if (comm->state != CLOSING) {
        return true;
    }
    if (pthread_timedjoin_np(comm->closer, NULL, &deadline) == 0) {
        comm->state = CLOSED;
        return true;
    }
    ruct_log_once(
        "rank %d on %s has stopped waiting for ncclCommAbort after %d s: another rank has "
        "not called it, perhaps since it has reset its GPU. NCCL still uses this rank's GPU, "
        "so do not reset that",
        ruct_job.rank, ruct_host_name(), LONGEST_ABORT_SECONDS);
    return false;
}

void ruct_nccl_abort(ruct_nccl_comm *comm)
{
    if (comm != NULL) {
        begin_abort(comm);
        await_abort(comm, abort_deadline());
    }
}

/* To abort it, this rank would have to wait for the others, which may be waiting for it in MPI; or
 * else return while NCCL works on a device that the program is free to reset. */
void ruct_nccl_close(ruct_nccl_comm *comm)
{
    if (comm != NULL && comm->state == IDLE) {
        comm->state = PARKED;
    } else {
        ruct_nccl_abort(comm);
    }
}

/* All aborts begin before any is awaited, since members may list their communicators differently.
 */
bool ruct_nccl_finalize(void)
{
    for (ruct_nccl_comm *comm = comms; comm != NULL; comm = comm->next) {
        if (comm->state < CLOSING) {
            begin_abort(comm);
        }
    }
    bool ended = true;
    struct timespec deadline = abort_deadline();
    for (ruct_nccl_comm *comm = comms; comm != NULL; comm = comm->next) {
        if (!await_abort(comm, deadline)) {
            pthread_detach(comm->closer);
            comm->state = ABANDONED;
            ended = false;
        }
    }
    free_closed();
    return ended;
}
