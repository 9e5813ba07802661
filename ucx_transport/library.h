/* UCX's library, loaded at run time.
 *
 * Linked in the usual way, UCX would catch signals and patch libc before main, and only variables
 * that are set before it loads can stop that.
 */
#pragma once

#include "base/error.h"

#include <fenv.h>
#include <signal.h>
#include <stdbool.h>
#include <ucp/api/ucp.h>

// clang-format off
#define RUCT_UCP_FUNCTIONS(X)                                                                     \
    X(get_version) X(get_version_string) X(init_version) X(cleanup)                               \
    X(config_read) X(config_print) X(config_modify) X(config_release)                             \
    X(context_print_info) X(context_query) X(dt_create_generic) X(dt_destroy)                     \
    X(worker_create) X(worker_destroy) X(worker_get_address) X(worker_release_address)            \
    X(worker_progress) X(worker_get_efd) X(worker_arm) X(worker_set_am_recv_handler)              \
    X(ep_create) X(ep_close_nbx) X(am_send_nbx) X(tag_send_nbx) X(tag_recv_nbx)                   \
    X(tag_probe_nb) X(tag_msg_recv_nbx)                                                           \
    X(request_check_status) X(request_cancel) X(request_free)
// clang-format on

typedef struct {
#define RUCT_UCP_POINTER(name) __typeof__(ucp_##name) *(name);
    RUCT_UCP_FUNCTIONS(RUCT_UCP_POINTER)
#undef RUCT_UCP_POINTER
    __typeof__(ucs_status_string) *status_string;
} ruct_ucp_functions;

extern ruct_ucp_functions ruct_ucp;

/* Words for a failure, with the limit that is its usual cause. */
const char *ruct_ucx_cause(ucs_status_t status);

/* What the program had in force before a call that sets UCX up. */
typedef struct {
    fenv_t floating_point;
    sigset_t signals;
} ruct_ucx_guard;

/* UCX divides by zero when it ranks transports, and the thread that it starts must take none of
 * the program's signals. So traps are held and signals blocked from enter to leave. */
void ruct_ucx_guard_enter(ruct_ucx_guard *guard);
void ruct_ucx_guard_leave(const ruct_ucx_guard *guard);

/* Loads UCX and makes a context and a worker, with our defaults wherever the user has set nothing.
 * The environment is left as it was. */
RUCT_MUST_USE ruct_error ruct_ucx_open(bool with_cuda, ucp_context_h *context,
                                       ucp_worker_h *worker);

/* True if device pointers may be passed to this context's workers. */
bool ruct_ucx_knows_cuda(ucp_context_h context);

/* True if the context has a transport on an RDMA port. */
bool ruct_ucx_has_rdma(ucp_context_h context);

/* True if UCX_TLS lists a CUDA transport. */
bool ruct_ucx_user_names_cuda(void);

/* As bits. Without a job, it is one host. */
typedef enum {
    RUCT_UCX_ONE_HOST = 1,
    RUCT_UCX_SOCKETS = 2, /* Several hosts, and this one has no RDMA device that it may use. */
    RUCT_UCX_RDMA = 4,
} ruct_ucx_network;

ruct_ucx_network ruct_ucx_find_network(void);

/* False if a device here can wake no sleeper. Asked for events, UCX would leave it for TCP. */
bool ruct_ucx_has_events(void);

/* The payload that one segment holds, with our defaults for TCP. */
#define RUCT_UCX_TCP_SEGMENT (256 * RUCT_KIB)
