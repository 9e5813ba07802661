#include "ucx_transport/defaults.h"

#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "ucx_transport/library.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
    WITH_IPV6,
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
    /* A sender that is killed amid a fragment jams the queue of UCX's shared memory for good. The
     * first row for a variable wins. */
    {"UCX_TLS", "self,tcp", ONE_HOST | SOCKETS, WITH_GRACE, NULL},
    {"UCX_NET_DEVICES", "lo", ONE_HOST, WITH_GRACE, "UCX_TLS"},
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
    /* RUCT_UCX_TCP_SEGMENT and the headers. Every host needs the same, whatever its devices, since
     * UCX lets a longer segment overflow the receiver's buffer. */
    {"UCX_TCP_TX_SEG_SIZE", "257k", SOCKETS | RDMA, ALWAYS, "UCX_TCP_RX_SEG_SIZE"},
    {"UCX_TCP_RX_SEG_SIZE", "257k", SOCKETS | RDMA, ALWAYS, "UCX_TCP_TX_SEG_SIZE"},
    {"UCX_TCP_AF_PRIO", "inet6", SOCKETS | RDMA, WITH_IPV6, NULL},
    /* Transports are named by exclusion, because UCX warns of one that it lacks. */
    {"UCX_MODULES", "cuda", ONE_HOST | SOCKETS, WITH_CUDA, "UCX_TLS"},
    {"UCX_MODULES", "^gda,cma", RDMA, WITH_CUDA, "UCX_TLS"},
    {"UCX_TLS", "^posix,tcp", ONE_HOST, WITH_CUDA, NULL},
    {"UCX_TLS", "^posix", SOCKETS, WITH_CUDA, NULL},
    /* That cache takes all memory for the host's unless it saw it allocated. It sees nothing
     * without memory events, and never a mapping of another process's device memory. */
    {"UCX_MEMTYPE_CACHE", "n", ANYWHERE, WITH_CUDA, NULL},
    /* UCX would open a TCP lane to a peer on this host too, and 1.13 aborts if that peer dies while
     * it is being opened. */
    {"UCX_TCP_PUT_ENABLE", "n", SOCKETS | RDMA, WITH_GRACE, NULL},
    /* Either would start a handshake: see one_way.h. */
    {"UCX_RESOLVE_REMOTE_EP_ID", "n", ONE_HOST | SOCKETS, WITH_GRACE, NULL},
    {"UCX_RNDV_THRESH", "inf", ONE_HOST | SOCKETS, WITH_GRACE, NULL},
    /* UCX frees an endpoint whose peer dies while it connects in the blocking way, and then uses
     * it. A connection to a lost host would also block for minutes. */
    {"UCX_TCP_CONN_NB", "y", ANYWHERE, WITH_GRACE, NULL},
    /* Over TCP, 1.13 completes a zero-copy send twice if its receiver dies. */
    {"UCX_ZCOPY_THRESH", "inf", ONE_HOST | SOCKETS, WITH_GRACE, NULL},
};

/* A copy of the environment, with defaults after it. It is never freed, since another thread's
 * getenv may still be reading it. */
typedef struct overlay {
    struct overlay *older;
    char **original;
    size_t original_count;
    char added[RUCT_LENGTH(defaults)][64]; /* Empty where the default does not apply. */
    char *entries[];
} overlay;

static overlay *latest;

static bool applies(size_t row, bool with_cuda)
{
    const bool holds[] = {[ALWAYS] = true,
                          [WITHOUT_CUDA] = !with_cuda,
                          [WITH_CUDA] = with_cuda,
                          [WITH_GRACE] = ruct_deaths.survivable,
                          [WITH_IPV6] = ruct_job.network.ipv6};
    return (defaults[row].where & ruct_ucx_find_network()) && holds[defaults[row].when] &&
           getenv(defaults[row].name) == NULL &&
           (defaults[row].unless_set == NULL || getenv(defaults[row].unless_set) == NULL);
}

static bool is_added(const overlay *made, const char *name)
{
    for (size_t row = 0; row < RUCT_LENGTH(defaults); row++) {
        if (made->added[row][0] != '\0' && strcmp(defaults[row].name, name) == 0) {
            return true;
        }
    }
    return false;
}

ruct_error ruct_ucx_defaults_apply(bool with_cuda)
{
    size_t count = 0;
    while (environ != NULL && environ[count] != NULL) {
        count++;
    }
    overlay *made = calloc(1, sizeof *made + (count + RUCT_LENGTH(defaults) + 1) * sizeof(char *));
    if (made == NULL) {
        return ruct_fail_no_memory("UCX's settings");
    }
    made->older = latest;
    made->original = environ;
    made->original_count = count;
    for (size_t i = 0; i < count; i++) {
        made->entries[i] = environ[i];
    }
    for (size_t row = 0; row < RUCT_LENGTH(defaults); row++) {
        if (applies(row, with_cuda) && !is_added(made, defaults[row].name)) {
            snprintf(made->added[row], sizeof made->added[row], "%s=%s", defaults[row].name,
                     defaults[row].value);
            made->entries[count++] = made->added[row];
        }
    }
    latest = made;
    /* Pairs with getenv's load of the pointer, on which its other loads depend. */
    __atomic_store_n(&environ, made->entries, __ATOMIC_RELEASE);
    return RUCT_OK;
}

/* False also if the variable has been set since. */
static bool is_in_force(const overlay *made, size_t row)
{
    const char *name = defaults[row].name;
    return made->added[row][0] != '\0' && getenv(name) == made->added[row] + strlen(name) + 1;
}

/* UCX, a driver or another thread may have called setenv meanwhile, which can also free the
 * original. */
static bool is_unchanged(const overlay *made)
{
    bool same = environ == made->entries;
    for (size_t row = 0; same && row < RUCT_LENGTH(defaults); row++) {
        same = made->added[row][0] == '\0' || is_in_force(made, row);
    }
    for (size_t i = 0; same && i < made->original_count; i++) {
        same = made->entries[i] == made->original[i];
    }
    return same;
}

void ruct_ucx_defaults_withdraw(void)
{
    if (is_unchanged(latest)) {
        __atomic_store_n(&environ, latest->original, __ATOMIC_RELAXED);
        return;
    }
    for (size_t row = 0; row < RUCT_LENGTH(defaults); row++) {
        if (is_in_force(latest, row)) {
            unsetenv(defaults[row].name);
        }
    }
}
