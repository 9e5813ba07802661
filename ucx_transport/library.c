#include "ucx_transport/library.h"

#include "base/interfaces.h"
#include "base/log.h"
#include "base/settings.h"
#include "bootstrap/bootstrap.h"
#include "ucx_transport/defaults.h"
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
#include <sys/resource.h>
#include <unistd.h>

/* What a worker maps as it starts, with our defaults. */
#define ROOM_FOR_FRAGMENTS (10 * RUCT_MIB)

#define RDMA_CLASS "/sys/class/infiniband"

ruct_ucp_functions ruct_ucp;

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

/* A device's queues and buffers are locked in memory. Schedulers often pass on a login's low soft
 * limit, below a hard one that is ample. */
static void raise_lock_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_MEMLOCK, &limit);
    }
}

/* UCX shows its settings and resources only by printing them. Give either argument. The caller
 * frees the text, which is NULL if there is no memory. */
static char *printed(const ucp_config_t *config, ucp_context_h context)
{
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    if (stream == NULL) {
        return NULL;
    }
    if (config != NULL) {
        fputc('\n', stream);
        ruct_ucp.config_print(config, stream, NULL, UCS_CONFIG_PRINT_CONFIG);
    } else {
        ruct_ucp.context_print_info(context, stream);
    }
    fclose(stream);
    return text;
}

/* Such as "sysv/memory, rc_verbs/mlx5_0:1". The same holds for this text. UCX lists a resource as
 * "#  resource 1  :  md 1  dev 1  flags -- sysv/memory". */
static char *list_resources(ucp_context_h context)
{
    char *info = printed(NULL, context);
    char *list = info != NULL ? calloc(1, strlen(info) + 1) : NULL;
    char *end = list;
    for (char *rest = info, *line; list != NULL && (line = strsep(&rest, "\n")) != NULL;) {
        if (strstr(line, " resource ") != NULL) {
            end = stpcpy(stpcpy(end, end > list ? ", " : ""), strrchr(line, ' ') + 1);
        }
    }
    free(info);
    return list;
}

/* Left to itself, UCX would try interfaces that lead nowhere, and wait on them for minutes.
 * `expects_rdma` is for ports that we list, and that no setting of the user's may rule out. */
static ruct_error choose_devices(ucp_config_t *config, bool *expects_rdma)
{
    *expects_rdma = false;
    if (ruct_job.network.interfaces[0] == '\0' || getenv("UCX_NET_DEVICES") != NULL) {
        return RUCT_OK;
    }
    char *settings = printed(config, NULL);
    if (settings == NULL) {
        return ruct_fail_no_memory("UCX's settings");
    }
    bool any_transport = strstr(settings, "\nUCX_TLS=all\n") != NULL;
    char *line = strstr(settings, "\nUCX_NET_DEVICES=");
    char *value = line != NULL ? strchr(line, '=') + 1 : NULL;
    const char *iface = getenv(RUCT_ENV_IFACE);
    const ruct_ucx_devices devices = {
        .interfaces = ruct_job.network.interfaces,
        .interfaces_are_named = iface != NULL && iface[0] != '\0',
        .configured = value != NULL ? strsep(&value, "\n") : "all",
        .rdma_class = ruct_ucx_find_network() == RUCT_UCX_RDMA ? RDMA_CLASS : NULL,
    };
    ruct_error error = RUCT_OK;
    if (!ruct_ucx_keeps_configured_devices(&devices)) {
        char *list = ruct_ucx_list_devices(&devices);
        if (list == NULL || ruct_ucp.config_modify(config, "NET_DEVICES", list) != UCS_OK) {
            error = ruct_fail_no_memory("the list of network devices");
        }
        *expects_rdma = any_transport && list != NULL && strchr(list, ':') != NULL;
        ruct_ucx_excuse_missing_ports();
        free(list);
    }
    free(settings);
    return error;
}

bool ruct_ucx_has_rdma(ucp_context_h context)
{
    char *resources = ruct_ucx_find_network() == RUCT_UCX_RDMA ? list_resources(context) : NULL;
    bool has_port = resources != NULL && strchr(resources, ':') != NULL;
    free(resources);
    return has_port;
}

static size_t count_ranks_on_this_host(void)
{
    size_t count = 0;
    for (int rank = 0; ruct_job.host_of != NULL && rank < ruct_job.size; rank++) {
        count += ruct_job.host_of[rank] == ruct_job.host_of[ruct_job.rank];
    }
    return RUCT_MAX(count, (size_t)1);
}

static ruct_error create_context(ucp_config_t *config, ucp_context_h *context)
{
    bool expects_rdma;
    RUCT_TRY(choose_devices(config, &expects_rdma));
    /* By the estimates, UCX leaves RC for DC or UD in a large job, and shares out a card. */
    const ucp_params_t wanted = {
        .field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS |
                      UCP_PARAM_FIELD_ESTIMATED_NUM_PPN,
        .features =
            UCP_FEATURE_AM | UCP_FEATURE_TAG | (ruct_ucx_has_events() ? UCP_FEATURE_WAKEUP : 0),
        .estimated_num_eps = (size_t)RUCT_MAX(ruct_job.size, 1),
        .estimated_num_ppn = count_ranks_on_this_host(),
    };
    ucs_status_t status =
        ruct_ucp.init_version(UCP_API_MAJOR, UCP_API_MINOR, &wanted, config, context);
    if (status != UCS_OK) {
        return refuse_start(status);
    }
    if (expects_rdma && !ruct_ucx_has_rdma(*context)) {
        ruct_log_once("a host has an active RDMA port that UCX cannot use, so its messages go over "
                      "TCP; install UCX's verbs module and ibverbs-providers and check ulimit -l, "
                      "or set UCX_TLS=tcp");
    }
    return RUCT_OK;
}

static ruct_error create(ucp_context_h *context, ucp_worker_h *worker)
{
    RUCT_TRY(load());
    RUCT_TRY(check_room());
    if (ruct_ucx_find_network() == RUCT_UCX_RDMA) {
        raise_lock_limit();
    }
    ucp_config_t *config;
    ucs_status_t status = ruct_ucp.config_read(NULL, NULL, &config);
    if (status != UCS_OK) {
        return refuse_start(status);
    }
    ruct_error error = create_context(config, context);
    ruct_ucp.config_release(config);
    RUCT_TRY(error);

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

ruct_ucx_network ruct_ucx_find_network(void)
{
    static ruct_ucx_network found;
    if (ruct_job.host_count <= 1) {
        return RUCT_UCX_ONE_HOST;
    }
    if (found == 0) {
        bool rdma = access("/dev/infiniband", F_OK) == 0 && ruct_ucx_allows_rdma(getenv("UCX_TLS"));
        found = rdma ? RUCT_UCX_RDMA : RUCT_UCX_SOCKETS;
    }
    return found;
}

bool ruct_ucx_has_events(void)
{
    static bool known, has_efa;
    if (!known && ruct_ucx_find_network() == RUCT_UCX_RDMA) {
        has_efa = ruct_ucx_finds_efa(RDMA_CLASS);
        known = true;
    }
    return !has_efa;
}

ruct_error ruct_ucx_open(bool with_cuda, ucp_context_h *context, ucp_worker_h *worker)
{
    RUCT_TRY(ruct_ucx_defaults_apply(with_cuda || ruct_ucx_user_names_cuda()));
    ruct_ucx_guard guard;
    ruct_ucx_guard_enter(&guard);
    ruct_error error = create(context, worker);
    ruct_ucx_guard_leave(&guard);
    ruct_ucx_defaults_withdraw();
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

ruct_error ruct_ucx_describe(FILE *out, bool with_cuda, bool *takes_device_memory)
{
    ucp_context_h context;
    ucp_worker_h worker;
    RUCT_TRY(ruct_ucx_open(with_cuda, &context, &worker));

    char *resources = list_resources(context);
    fprintf(out, "UCX %s: %s\n", ruct_ucp.get_version_string(), resources != NULL ? resources : "");
    *takes_device_memory = ruct_ucx_knows_cuda(context);

    free(resources);
    ruct_ucp.worker_destroy(worker);
    ruct_ucp.cleanup(context);
    return RUCT_OK;
}
