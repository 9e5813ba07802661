/* A stand-in for NCCL on the simulated driver: tests/cuda_sim/nccl/libnccl.so.2 in the build tree.
 * It has what Allreduce needs, and is as awkward as the real one in these ways:
 *
 *   - A nonblocking call is in progress for a while, and its kernel is queued only at the end.
 *   - A kernel spins until every rank's has run, or until its own rank aborts. No rank learns of
 *     another's failure or death.
 *   - ncclCommAbort waits until the host's other living members have called it. The context must
 *     last until it returns.
 *   - Ranks cannot share a GPU, and only a primary context serves.
 *
 * What would give other results than the host's, or risk a deadlock, ends the process. Ranks meet
 * in a file in TMPDIR. It reads these variables:
 *
 *   NCCL_SIM_VERSION  what ncclGetVersion gives
 *   NCCL_SIM_FAIL     the step that fails: id or join; or, in a second call, launch, kernel or hang
 *   NCCL_SIM_DIE      the same, but the process is killed there
 */
#include "control.h"
#include "gpu/nccl_api.h"
#include "support/serial.h"

#pragma GCC visibility push(default)
#include <nccl.h>
#pragma GCC visibility pop

#include <cuda.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define SAME_VALUE(name, value) _Static_assert((int)(name) == (value), #name);
RUCT_NCCL_CONSTANTS(SAME_VALUE)
_Static_assert(RUCT_NCCL_OLDEST == NCCL_VERSION(2, 27, 0), "the oldest version");
_Static_assert(sizeof(ruct_nccl_id) == sizeof(ncclUniqueId), "ncclUniqueId");
_Static_assert(offsetof(ruct_nccl_config, blocking) == offsetof(ncclConfig_t, blocking), "config");

#define ruct_nccl_id ncclUniqueId
#define ruct_nccl_config ncclConfig_t
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define SAME_SIGNATURE(result, symbol, parameters) \
    _Static_assert(__builtin_types_compatible_p(__typeof__(symbol), result parameters), #symbol);
/* NOLINTEND(bugprone-macro-parentheses) */
RUCT_NCCL_FUNCTIONS(SAME_SIGNATURE)

enum {
    MAX_RANKS = 16,
    CHUNK = 65536,
    POLLS_IN_PROGRESS = 3,
};

extern const cuda_sim_controls cuda_sim_control;

typedef struct {
    atomic_long joined;
    atomic_long calls;
    atomic_long posted; /* Chunks, in all calls. */
    atomic_long read;
    atomic_long aborted;
    CUuuid gpu;
    char host[256];
    char chunk[CHUNK];
} member;

struct ncclComm {
    member *members;
    int file; /* A living member holds a lock on the byte of its rank. */
    int rank;
    int size;
    bool blocking;
    ncclUniqueId id;
    unsigned long long context;
    ncclResult_t result;
    int polls;
    atomic_bool in_flight;

    const char *in;
    char *out;
    size_t bytes;
    size_t done;
    serial_element element;
    serial_op op;
    CUstream stream;
};

static const char *last_warning = "";
static atomic_int calls_in_flight;
static atomic_int living_comms;

static void require(bool holds, const char *otherwise)
{
    if (!holds) {
        fprintf(stderr, "nccl_sim: %s\n", otherwise);
        abort();
    }
}

static ncclResult_t refuse(ncclResult_t result, const char *warning)
{
    last_warning = warning;
    return result;
}

static bool variable_is(const char *name, const char *value)
{
    const char *actual = getenv(name);
    return actual != NULL && strcmp(actual, value) == 0;
}

static bool fails_at(const char *step)
{
    if (variable_is("NCCL_SIM_DIE", step)) {
        raise(SIGKILL);
    }
    return variable_is("NCCL_SIM_FAIL", step);
}

/* Whether every member's counter at this offset has reached `least`. */
static bool all_reach(ncclComm_t comm, size_t offset, long least)
{
    for (int rank = 0; rank < comm->size; rank++) {
        if (*(atomic_long *)((char *)&comm->members[rank] + offset) < least) {
            return false;
        }
    }
    return true;
}

ncclResult_t ncclGetVersion(int *version)
{
    const char *wanted = getenv("NCCL_SIM_VERSION");
    *version = wanted != NULL ? (int)strtol(wanted, NULL, 10) : NCCL_VERSION_CODE;
    return ncclSuccess;
}

const char *ncclGetErrorString(ncclResult_t result)
{
    return result == ncclInvalidUsage ? "invalid usage" : "system error";
}

const char *ncclGetLastError(ncclComm_t comm)
{
    (void)comm;
    return last_warning;
}

static int open_file(const ncclUniqueId *id, char path[PATH_MAX], int flags)
{
    const char *folder = getenv("TMPDIR");
    snprintf(path, PATH_MAX, "%s/%s", folder != NULL ? folder : "/tmp", id->internal);
    return open(path, O_RDWR | O_CLOEXEC | flags, 0600);
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *uniqueId)
{
    static int made;
    if (fails_at("id")) {
        return refuse(ncclSystemError, "no socket interface");
    }
    char path[PATH_MAX];
    *uniqueId = (ncclUniqueId){{0}};
    snprintf(uniqueId->internal, sizeof uniqueId->internal, "nccl_sim-%d-%d", getpid(), made++);
    int file = open_file(uniqueId, path, O_CREAT | O_EXCL);
    require(file >= 0 && ftruncate(file, MAX_RANKS * sizeof(member)) == 0, "cannot make a file");
    close(file);
    return ncclSuccess;
}

static struct flock lock_of(int rank)
{
    return (struct flock){.l_type = F_WRLCK, .l_start = rank, .l_len = 1};
}

static CUdevice primary_device(void)
{
    CUdevice device = 0;
    CUcontext current = NULL;
    CUcontext primary = NULL;
    require(cuCtxGetDevice(&device) == CUDA_SUCCESS && cuCtxGetCurrent(&current) == CUDA_SUCCESS &&
                cuDevicePrimaryCtxRetain(&primary, device) == CUDA_SUCCESS && primary == current,
            "the current context is not a primary one");
    cuDevicePrimaryCtxRelease(device);
    return device;
}

/* 0 if there is none, or it has been reset. */
static unsigned long long current_context(void)
{
    unsigned long long id = 0;
    return cuCtxGetId(NULL, &id) == CUDA_SUCCESS ? id : 0;
}

static ncclResult_t finish_joining(ncclComm_t comm)
{
    member *own = &comm->members[comm->rank];
    if (fails_at("join")) {
        return refuse(ncclSystemError, "no route to a peer");
    }
    own->joined = 1;
    if (!all_reach(comm, offsetof(member, joined), 1)) {
        return ncclInProgress;
    }
    if (comm->rank == 0) {
        char path[PATH_MAX];
        close(open_file(&comm->id, path, 0));
        unlink(path);
    }
    for (const member *other = comm->members; other < comm->members + comm->size; other++) {
        if (other != own && memcmp(&other->gpu, &own->gpu, sizeof own->gpu) == 0) {
            return refuse(ncclInvalidUsage, "two ranks share a GPU");
        }
    }
    return ncclSuccess;
}

static void end_flight(ncclComm_t comm)
{
    calls_in_flight--;
    comm->in_flight = false;
}

/* From the last rank to the first: the order is NCCL's own. */
static void reduce_chunk(ncclComm_t comm, size_t size)
{
    char *out = cuda_sim_control.bytes_at(comm->out + comm->done, size);
    memcpy(out, comm->members[comm->size - 1].chunk, size);
    for (int rank = comm->size - 2; rank >= 0; rank--) {
        for (size_t at = 0; at < size; at += serial_size(comm->element)) {
            serial_reduce(comm->op, comm->element, out + at, comm->members[rank].chunk + at);
        }
    }
}

static bool run_kernel(void *subject)
{
    ncclComm_t comm = subject;
    member *own = &comm->members[comm->rank];
    while (comm->done < comm->bytes && !own->aborted) {
        size_t size = comm->bytes - comm->done < CHUNK ? comm->bytes - comm->done : CHUNK;
        if (own->calls > 1 && comm->done > 0 && fails_at("kernel")) {
            comm->result = refuse(ncclRemoteError, "a connection was closed");
            return false;
        }
        if (own->calls > 1 && fails_at("hang")) {
            return false;
        }
        if (own->posted == own->read) {
            if (!all_reach(comm, offsetof(member, read), own->read)) {
                return false;
            }
            memcpy(own->chunk, cuda_sim_control.bytes_at(comm->in + comm->done, size), size);
            own->posted++;
        }
        if (!all_reach(comm, offsetof(member, posted), own->posted)) {
            return false;
        }
        reduce_chunk(comm, size);
        own->read++;
        comm->done += size;
    }
    end_flight(comm);
    return true;
}

/* The first call connects the ranks, and so waits for all of them. */
static ncclResult_t finish_launching(ncclComm_t comm)
{
    if (!all_reach(comm, offsetof(member, calls), 1)) {
        return ncclInProgress;
    }
    if (comm->members[comm->rank].calls > 1 && fails_at("launch")) {
        return refuse(ncclUnhandledCudaError, "out of memory");
    }
    comm->in_flight = true;
    cuda_sim_control.launch(comm->stream, run_kernel, comm);
    return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *asyncError)
{
    if (comm->result == ncclInProgress && ++comm->polls > POLLS_IN_PROGRESS) {
        comm->result = comm->in == NULL ? finish_joining(comm) : finish_launching(comm);
    }
    *asyncError = comm->result;
    return ncclSuccess;
}

static ncclResult_t begin_operation(ncclComm_t comm)
{
    ncclResult_t result = comm->result = ncclInProgress;
    comm->polls = 0;
    while (comm->blocking && result == ncclInProgress) {
        ncclCommGetAsyncError(comm, &result);
        usleep(10);
    }
    return result;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank,
                                    ncclConfig_t *config)
{
    const ncclConfig_t defaults = NCCL_CONFIG_INITIALIZER;
    require(config->magic == defaults.magic && config->size > offsetof(ncclConfig_t, blocking) &&
                config->version >= NCCL_VERSION(2, 14, 0),
            "the configuration is not valid");
    char path[PATH_MAX];
    int file = open_file(&commId, path, 0);
    struct flock lock = lock_of(rank);
    member *members =
        mmap(NULL, MAX_RANKS * sizeof(member), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    *comm = malloc(sizeof **comm);
    require(nranks <= MAX_RANKS && members != MAP_FAILED && *comm != NULL &&
                fcntl(file, F_OFD_SETLK, &lock) == 0,
            "cannot join");
    **comm = (struct ncclComm){.members = members,
                               .file = file,
                               .rank = rank,
                               .size = nranks,
                               .blocking = config->blocking != 0,
                               .id = commId,
                               .context = current_context()};
    cuDeviceGetUuid(&members[rank].gpu, primary_device());
    gethostname(members[rank].host, sizeof members[rank].host - 1);
    living_comms++;
    return begin_operation(*comm);
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank)
{
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    return ncclCommInitRankConfig(comm, nranks, commId, rank, &config);
}

ncclResult_t ncclAllReduce(const void *sendbuff, void *recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream)
{
    static const serial_element elements[] = {
        [ncclInt8] = SERIAL_SCALAR(SIGNED, 1),  [ncclUint8] = SERIAL_SCALAR(UNSIGNED, 1),
        [ncclInt32] = SERIAL_SCALAR(SIGNED, 4), [ncclUint32] = SERIAL_SCALAR(UNSIGNED, 4),
        [ncclInt64] = SERIAL_SCALAR(SIGNED, 8), [ncclUint64] = SERIAL_SCALAR(UNSIGNED, 8),
        [ncclFloat16] = SERIAL_SCALAR(IEEE, 2), [ncclFloat32] = SERIAL_SCALAR(IEEE, 4),
        [ncclFloat64] = SERIAL_SCALAR(IEEE, 8), [ncclBfloat16] = SERIAL_SCALAR(BFLOAT, 2),
    };
    static const serial_op ops[] = {[ncclSum] = SERIAL_SUM,
                                    [ncclProd] = SERIAL_PROD,
                                    [ncclMax] = SERIAL_MAX,
                                    [ncclMin] = SERIAL_MIN};
    require(datatype <= ncclBfloat16 && op <= ncclMin, "no such type or op");
    require(op <= ncclProd || !serial_is_real(elements[datatype].first), "NCCL would drop a NaN");
    require(comm->result == ncclSuccess, "the communicator is busy, or has failed");
    require(calls_in_flight++ == 0, "two calls at once may deadlock");
    require(current_context() == comm->context, "the communicator is of another context");
    comm->in = sendbuff;
    comm->out = recvbuff;
    comm->element = elements[datatype];
    comm->op = ops[op];
    comm->bytes = count * serial_size(comm->element);
    comm->done = 0;
    comm->stream = stream;
    comm->members[comm->rank].calls++;
    return begin_operation(comm);
}

static bool holds_up_abort(ncclComm_t comm, int rank)
{
    const member *other = &comm->members[rank];
    struct flock lock = lock_of(rank);
    return other->joined && !other->aborted &&
           strcmp(other->host, comm->members[comm->rank].host) == 0 &&
           fcntl(comm->file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

ncclResult_t ncclCommAbort(ncclComm_t comm)
{
    if (comm == NULL) {
        return ncclSuccess;
    }
    bool was_to_launch = comm->in != NULL && comm->done == 0 && !comm->in_flight;
    calls_in_flight -= was_to_launch && comm->result != ncclSuccess;
    comm->members[comm->rank].aborted = 1;
    for (int rank = 0; rank < comm->size; rank++) {
        while (holds_up_abort(comm, rank) || comm->in_flight) {
            usleep(1000);
        }
    }
    require(current_context() == comm->context, "the context did not outlast ncclCommAbort");
    munmap(comm->members, MAX_RANKS * sizeof(member));
    close(comm->file);
    free(comm);
    living_comms--;
    return ncclSuccess;
}

/* For tests, which find it with dlsym. */
__attribute__((visibility("default"))) int nccl_sim_communicators(void)
{
    return living_comms;
}
