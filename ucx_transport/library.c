#include "ucx_transport/library.h"

#include "base/settings.h"
#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "ucx_transport/devices.h"
#include "ucx_transport/log_handler.h"
#include "ucx_transport/transport.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* What a worker maps as it starts, with the defaults below. */
#define ROOM_FOR_FRAGMENTS (10 * RUCT_MIB)

ruct_ucp_functions ruct_ucp;

enum {
    ONE_HOST = RUCT_UCX_ONE_HOST,
    SOCKETS = RUCT_UCX_SOCKETS,
    RDMA = RUCT_UCX_RDMA,
    ANYWHERE = ONE_HOST | SOCKETS | RDMA,
};

typedef enum {
    ALWAYS,
    WITHOUT_CUDA,
    WITH_CUDA,
    WITH_GRACE,
} occasion;

static const struct {
    const char *name;
    const char *value;
    unsigned where;
    occasion when;
    const char *unless_set; /* A user's variable with which this default would interfere. */
} defaults[] = {
    /* Leave the program's signals alone. */
    {"UCX_HANDLE_ERRORS", "none", ANYWHERE, ALWAYS, NULL},
    {"UCX_DEBUG_SIGNO", "0", ANYWHERE, ALWAYS, NULL},
    {"UCX_WARN_UNUSED_ENV_VARS", "n", ANYWHERE, ALWAYS, NULL},
    /* UCX would log on stdout, among the program's results. */
    {"UCX_LOG_FILE", "stderr", ANYWHERE, ALWAYS, NULL},
    /* Only RDMA's registration cache needs libc's mapping calls patched. */
    {"UCX_MEM_EVENTS", "no", ONE_HOST | SOCKETS, ALWAYS, NULL},
    /* No module is named "none". CUDA's would initialise CUDA in a program that never uses it. */
    {"UCX_MODULES", "none", ONE_HOST | SOCKETS, WITHOUT_CUDA, "UCX_TLS"},
    {"UCX_MODULES", "^cuda,gda,cma", RDMA, WITHOUT_CUDA, "UCX_TLS"},
    {"UCX_MODULES", "^cuda,gda", ANYWHERE, WITHOUT_CUDA, NULL}, /* If neither of those applies. */
    /* SysV needs no room in /dev/shm. CMA is slower than a copy, needs ptrace rights, and aborts
     * the receiver when a sender dies. TCP would listen on a port. */
    {"UCX_TLS", "self,sysv", ONE_HOST, WITHOUT_CUDA, NULL},
    {"UCX_TLS", "self,sysv,tcp", SOCKETS, WITHOUT_CUDA, NULL},
    /* Fragments of 32 KiB, plus a header, move large messages a quarter faster than those of 8.
     * From 64 KiB up, UCX 1.13 hangs. The other two keep the memory that they take small. */
    {"UCX_SYSV_SEG_SIZE", "32896", ANYWHERE, ALWAYS, "UCX_MM_SEG_SIZE"},
    {"UCX_SYSV_FIFO_SIZE", "64", ANYWHERE, ALWAYS, "UCX_MM_FIFO_SIZE"},
    {"UCX_SYSV_RX_BUFS_GROW", "256", ANYWHERE, ALWAYS, "UCX_MM_RX_BUFS_GROW"},
    /* A message that fits an element arrives a fifth sooner than through a fragment. */
    {"UCX_SYSV_FIFO_ELEM_SIZE", "1088", ANYWHERE, ALWAYS, "UCX_MM_FIFO_ELEM_SIZE"},
    /* RUCT_UCX_TCP_SEGMENT and the headers. */
    {"UCX_TCP_TX_SEG_SIZE", "257k", SOCKETS, ALWAYS, "UCX_TCP_RX_SEG_SIZE"},
    {"UCX_TCP_RX_SEG_SIZE", "257k", SOCKETS, ALWAYS, "UCX_TCP_TX_SEG_SIZE"},
    /* Transports are named by exclusion, because UCX warns of one that it lacks. Its cache of
     * memory types would go stale without memory events. */
    {"UCX_MODULES", "cuda", ONE_HOST | SOCKETS, WITH_CUDA, "UCX_TLS"},
    {"UCX_MODULES", "^gda,cma", RDMA, WITH_CUDA, "UCX_TLS"},
    {"UCX_TLS", "^posix,tcp", ONE_HOST, WITH_CUDA, NULL},
    {"UCX_TLS", "^posix", SOCKETS, WITH_CUDA, NULL},
    {"UCX_MEMTYPE_CACHE", "n", ONE_HOST | SOCKETS, WITH_CUDA, NULL},
    /* UCX would open a TCP lane to a peer on this host too, and 1.13 aborts if that peer dies while
     * it is being opened. */
    {"UCX_TCP_PUT_ENABLE", "n", SOCKETS | RDMA, WITH_GRACE, NULL},
};

typedef struct {
    bool applies[RUCT_LENGTH(defaults)];
} applied_defaults;

static applied_defaults apply_defaults(ruct_ucx_network where, occasion when)
{
    applied_defaults applied;
    for (size_t i = 0; i < RUCT_LENGTH(defaults); i++) {
        applied.applies[i] = (defaults[i].where & where) &&
                             (defaults[i].when == ALWAYS || defaults[i].when == when ||
                              (defaults[i].when == WITH_GRACE && ruct_deaths.survivable)) &&
                             getenv(defaults[i].name) == NULL &&
                             (!defaults[i].unless_set || getenv(defaults[i].unless_set) == NULL);
    }
    for (size_t i = 0; i < RUCT_LENGTH(defaults); i++) {
        if (applied.applies[i]) {
            setenv(defaults[i].name, defaults[i].value, 0);
        }
    }
    return applied;
}

static void withdraw_defaults(const applied_defaults *applied)
{
    for (size_t i = 0; i < RUCT_LENGTH(defaults); i++) {
        if (applied->applies[i]) {
            unsetenv(defaults[i].name);
        }
    }
}

void ruct_ucx_guard_enter(ruct_ucx_guard *guard)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < RUCT_LENGTH(faults); i++) {
        sigdelset(&blocked, faults[i]);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &guard->signals);
    feholdexcept(&guard->floating_point);
}

void ruct_ucx_guard_leave(const ruct_ucx_guard *guard)
{
    fesetenv(&guard->floating_point);
    pthread_sigmask(SIG_SETMASK, &guard->signals, NULL);
}

static bool is_out_of_descriptors(void)
{
    int fd = open("/", O_PATH | O_CLOEXEC);
    if (fd >= 0) {
        close(fd);
    }
    return fd < 0 && errno == EMFILE;
}

const char *ruct_ucx_cause(ucs_status_t status)
{
    if (status == UCS_ERR_NO_MEMORY) {
        return "out of memory (check ulimit -v)";
    }
    /* UCX takes a peer on this host for dead if it cannot open its entry in /proc. */
    if (status == UCS_ERR_ENDPOINT_TIMEOUT && is_out_of_descriptors()) {
        return "too many open files (raise ulimit -n)";
    }
    return ruct_ucp.status_string(status);
}

static ruct_error load(void)
{
#define SYMBOL(name) {"ucp_" #name, (void **)&ruct_ucp.name},
    static const struct {
        const char *name;
        void **pointer;
    } symbols[] = {{"ucs_status_string", (void **)&ruct_ucp.status_string},
                   RUCT_UCP_FUNCTIONS(SYMBOL)};
#undef SYMBOL

    /* Never closed: UCX leaves thread-local destructors and exit handlers behind. */
    void *library = dlopen("libucp.so.0", RTLD_LAZY | RTLD_LOCAL);
    char why[256] = "";
    if (library == NULL) {
        snprintf(why, sizeof why, "%s", dlerror());
        /* A wheel's own copy comes second, since it has no modules for RDMA or CUDA. */
        library = dlopen("libructmpi_ucx.so", RTLD_LAZY | RTLD_LOCAL);
    }
    if (library == NULL) {
        return ruct_fail(RUCT_ERR_TRANSPORT, "cannot load UCX: %s; %s", why,
                         strstr(why, strerror(ENOENT)) != NULL ? "install libucx0"
                                                               : "check ulimit -n and ulimit -v");
    }
    ruct_ucx_install_log_handler(library);
    for (size_t i = 0; i < RUCT_LENGTH(symbols); i++) {
        *symbols[i].pointer = dlsym(library, symbols[i].name);
        if (*symbols[i].pointer == NULL) {
            return ruct_fail(RUCT_ERR_TRANSPORT, "this UCX is too old: it lacks %s",
                             symbols[i].name);
        }
    }
    return RUCT_OK;
}

static ruct_error refuse_start(ucs_status_t status)
{
    return ruct_fail(RUCT_ERR_TRANSPORT,
                     "UCX did not start: %s; check the UCX_ variables, ulimit -n and ulimit -v",
                     ruct_ucp.status_string(status));
}

/* If the stack of UCX's thread takes the last page that ulimit -v allows, libc ends the process
 * without naming the limit. */
static ruct_error check_room(void)
{
    size_t stack = 0;
    pthread_attr_t usual;
    if (pthread_getattr_default_np(&usual) == 0) {
        pthread_attr_getstacksize(&usual, &stack);
        pthread_attr_destroy(&usual);
    }
    size_t size = stack + ROOM_FOR_FRAGMENTS;
    void *room = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED) {
        return ruct_fail(RUCT_ERR_NO_MEM,
                         "UCX needs %zu MiB more address space; raise ulimit -v or lower ulimit -s",
                         size / RUCT_MIB);
    }
    munmap(room, size);
    return RUCT_OK;
}

static ruct_error create(ucp_context_h *context, ucp_worker_h *worker)
{
    RUCT_TRY(load());
    RUCT_TRY(check_room());
    const ucp_params_t wanted = {
        .field_mask = UCP_PARAM_FIELD_FEATURES,
        .features = UCP_FEATURE_AM | UCP_FEATURE_TAG | UCP_FEATURE_WAKEUP,
    };
    ucs_status_t status =
        ruct_ucp.init_version(UCP_API_MAJOR, UCP_API_MINOR, &wanted, NULL, context);
    if (status != UCS_OK) {
        return refuse_start(status);
    }
    const ucp_worker_params_t serialised = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                            .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    status = ruct_ucp.worker_create(*context, &serialised, worker);
    if (status != UCS_OK) {
        ruct_ucp.cleanup(*context);
        return refuse_start(status);
    }
    return RUCT_OK;
}

bool ruct_ucx_user_names_cuda(void)
{
    const char *transports = getenv("UCX_TLS");
    return transports != NULL && transports[0] != '^' && strstr(transports, "cuda") != NULL;
}

/* Left to itself, UCX would try interfaces that lead nowhere, and wait on them for minutes. */
static ruct_error create_on_network(ucp_context_h *context, ucp_worker_h *worker)
{
    const ruct_network *found = &ruct_job.network;
    bool set_devices = found->interfaces[0] != '\0' && getenv("UCX_NET_DEVICES") == NULL;
    bool set_family = found->ipv6 && getenv("UCX_TCP_AF_PRIO") == NULL;
    if (set_devices) {
        char *devices = ruct_ucx_list_devices(found->interfaces, "/sys/class/infiniband");
        if (devices == NULL) {
            return ruct_fail_no_memory("the list of network devices");
        }
        setenv("UCX_NET_DEVICES", devices, 0);
        free(devices);
    }
    if (set_family) {
        setenv("UCX_TCP_AF_PRIO", "inet6", 0);
    }
    ruct_error error = create(context, worker);
    if (set_devices) {
        unsetenv("UCX_NET_DEVICES");
    }
    if (set_family) {
        unsetenv("UCX_TCP_AF_PRIO");
    }
    return error;
}

ruct_ucx_network ruct_ucx_find_network(void)
{
    static ruct_ucx_network found;
    if (ruct_job.host_count <= 1) {
        return RUCT_UCX_ONE_HOST;
    }
    if (found == 0) {
        found = access("/dev/infiniband", F_OK) == 0 ? RUCT_UCX_RDMA : RUCT_UCX_SOCKETS;
    }
    return found;
}

bool ruct_ucx_may_avoid_copies(void)
{
    return ruct_ucx_find_network() == RUCT_UCX_RDMA || getenv("UCX_TLS") != NULL ||
           getenv("UCX_MODULES") != NULL;
}

ruct_error ruct_ucx_open(bool with_cuda, ucp_context_h *context, ucp_worker_h *worker)
{
    ruct_ucx_guard guard;
    ruct_ucx_guard_enter(&guard);
    occasion when = with_cuda || ruct_ucx_user_names_cuda() ? WITH_CUDA : WITHOUT_CUDA;
    applied_defaults applied = apply_defaults(ruct_ucx_find_network(), when);
    ruct_error error = create_on_network(context, worker);
    withdraw_defaults(&applied);
    ruct_ucx_guard_leave(&guard);
    return error;
}

/* Before 1.19, UCX needs the buffer's CUDA context to be current in whichever thread polls. Only
 * the user can know that it will be. */
bool ruct_ucx_knows_cuda(ucp_context_h context)
{
    unsigned major, minor, release;
    ruct_ucp.get_version(&major, &minor, &release);
    bool trusted = ruct_settings.gpu_link == RUCT_GPU_LINK_AUTO
                       ? major > 1 || minor >= 19
                       : ruct_settings.gpu_link == RUCT_GPU_LINK_UCX;
    ucp_context_attr_t facts = {.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES};
    return trusted && ruct_ucp.context_query(context, &facts) == UCS_OK &&
           (facts.memory_types & UCS_BIT(UCS_MEMORY_TYPE_CUDA)) != 0;
}

/* UCX lists a resource as "#  resource 1  :  md 1  dev 1  flags -- sysv/memory". */
static void print_resources(FILE *out, char *info)
{
    const char *separator = "";
    for (char *rest = info, *line; (line = strsep(&rest, "\n")) != NULL;) {
        if (strstr(line, " resource ") != NULL) {
            fprintf(out, "%s%s", separator, strrchr(line, ' ') + 1);
            separator = ", ";
        }
    }
}

ruct_error ruct_ucx_describe(FILE *out, bool with_cuda, bool *takes_device_memory)
{
    ucp_context_h context;
    ucp_worker_h worker;
    RUCT_TRY(ruct_ucx_open(with_cuda, &context, &worker));

    char *info = NULL;
    size_t length;
    FILE *stream = open_memstream(&info, &length);
    if (stream != NULL) {
        ruct_ucp.context_print_info(context, stream);
        fclose(stream);
    }
    fprintf(out, "UCX %s: ", ruct_ucp.get_version_string());
    print_resources(out, info);
    fputc('\n', out);
    *takes_device_memory = ruct_ucx_knows_cuda(context);

    free(info);
    ruct_ucp.worker_destroy(worker);
    ruct_ucp.cleanup(context);
    return RUCT_OK;
}
