#include "ucx_transport/worker.h"

#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "progress/progress.h"
#include "ucx_transport/copied.h"
#include "ucx_transport/one_way.h"

#include <stdlib.h>

#define ADDRESS_KEY "ucx"
#define OWN_CUDA_KEY "cuda"
#define ALL_CUDA_KEY "allcuda"

ruct_ucx_state ruct_ucx;

bool ruct_ucx_is_started(void)
{
    return ruct_ucx.worker != NULL;
}

void ruct_ucx_poll(void)
{
    if (ruct_ucp.worker_progress(ruct_ucx.worker) > 0) {
        ruct_progress_made();
    }
    if (ruct_deaths.survivable) {
        ruct_ucx_one_way_poll();
    }
}

bool ruct_ucx_arm(void)
{
    return ruct_ucx_has_events() && ruct_ucp.worker_arm(ruct_ucx.worker) == UCS_OK &&
           (ruct_ucx.sender == NULL || ruct_ucp.worker_arm(ruct_ucx.sender) == UCS_OK);
}

ruct_error ruct_ucx_check(ucs_status_t status, const char *action)
{
    return status == UCS_OK
               ? RUCT_OK
               : ruct_fail(RUCT_ERR_TRANSPORT, "UCX cannot %s: %s", action, ruct_ucx_cause(status));
}

static ruct_error put_address(void)
{
    ucp_address_t *address;
    size_t size;
    RUCT_TRY(ruct_ucx_check(ruct_ucp.worker_get_address(ruct_ucx.worker, &address, &size),
                            "give its address"));
    ruct_error error = ruct_bootstrap_put(ADDRESS_KEY, address, size);
    ruct_ucp.worker_release_address(ruct_ucx.worker, address);
    return error;
}

bool ruct_ucx_takes_device_memory(void)
{
    return ruct_ucx.knows_cuda && !ruct_deaths.survivable;
}

ruct_error ruct_ucx_start(void)
{
    if (ruct_ucx_is_started()) {
        return RUCT_OK;
    }
    ruct_ucx.endpoints = calloc((size_t)ruct_job.size, sizeof(ucp_ep_h));
    if (ruct_ucx.endpoints == NULL) {
        return ruct_fail_no_memory("endpoints");
    }
    RUCT_TRY(ruct_ucx_open(ruct_ucx.options.with_cuda, &ruct_ucx.context, &ruct_ucx.worker));
    ruct_ucx.has_rdma = ruct_ucx_has_rdma(ruct_ucx.context);
    ruct_ucx.may_avoid_copies = ruct_ucx_find_network() == RUCT_UCX_RDMA ||
                                getenv("UCX_TLS") != NULL || getenv("UCX_MODULES") != NULL;
    ruct_ucx.copies_packets = ruct_ucx.has_rdma && getenv("UCX_ZCOPY_THRESH") == NULL;
    RUCT_TRY(
        ruct_ucx_check(ruct_ucx_create_copied_buffer(&ruct_ucx.copied_buffer), "make a datatype"));
    RUCT_TRY(ruct_ucx_one_way_start());
    return put_address();
}

ruct_error ruct_ucx_publish(bool needed, ruct_ucx_options options)
{
    ruct_ucx.options = options;
    if (needed || options.with_cuda || ruct_ucx_user_names_cuda()) {
        RUCT_TRY(ruct_ucx_start());
        ruct_ucx.knows_cuda = ruct_ucx_knows_cuda(ruct_ucx.context);
    }
    return ruct_bootstrap_put(OWN_CUDA_KEY, &ruct_ucx.knows_cuda, sizeof(bool));
}

/* UCX finds no protocol between device memory and a rank that lacks its CUDA module, and then waits
 * for ever. A receive may not know its sender, so one such rank makes the whole job stage. */
static ruct_error require_cuda_of(int rank, const char *key)
{
    size_t size;
    return ruct_ucx.knows_cuda
               ? ruct_bootstrap_get(rank, key, &ruct_ucx.knows_cuda, sizeof(bool), &size)
               : RUCT_OK;
}

ruct_error ruct_ucx_exchange(void)
{
    if (ruct_job.rank != 0) {
        return RUCT_OK;
    }
    for (int rank = 1; rank < ruct_job.size; rank++) {
        RUCT_TRY(require_cuda_of(rank, OWN_CUDA_KEY));
    }
    return ruct_bootstrap_put(ALL_CUDA_KEY, &ruct_ucx.knows_cuda, sizeof(bool));
}

ruct_error ruct_ucx_finish_start(void)
{
    return require_cuda_of(0, ALL_CUDA_KEY);
}

/* UCX also fails the endpoint's sends, which is how the layer above hears of it. */
static void on_endpoint_failure(void *context, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)context, (void)endpoint, (void)status;
}

static ucs_status_t create_endpoint(const char *address, bool handles_deaths, ucp_ep_h *endpoint)
{
    ucp_ep_params_t wanted = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                              .address = (const ucp_address_t *)address};
    if (handles_deaths) {
        wanted.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
        wanted.err_mode = UCP_ERR_HANDLING_MODE_PEER;
        wanted.err_handler.cb = on_endpoint_failure;
    }
    ruct_ucx_guard guard;
    ruct_ucx_guard_enter(&guard);
    ucp_worker_h worker = ruct_ucx.sender != NULL ? ruct_ucx.sender : ruct_ucx.worker;
    ucs_status_t status = ruct_ucp.ep_create(worker, &wanted, endpoint);
    ruct_ucx_guard_leave(&guard);
    return status;
}

ruct_error ruct_ucx_connect(int peer)
{
    static char address[RUCT_BOOTSTRAP_VALUE_MAX];
    size_t size;
    RUCT_TRY(ruct_bootstrap_get(peer, ADDRESS_KEY, address, sizeof address, &size));
    RUCT_TRY(ruct_deaths_check(peer)); /* That news may have come with the address. */

    /* Unless it is told to handle deaths, UCX may fail an assertion at one. But it then does
     * without its shared memory, which may be all that the user's UCX_TLS allows. */
    ucs_status_t status =
        create_endpoint(address, ruct_deaths.survivable, &ruct_ucx.endpoints[peer]);
    if (status == UCS_ERR_UNREACHABLE && ruct_deaths.survivable &&
        ruct_job.host_of[peer] == ruct_job.host_of[ruct_job.rank]) {
        status = create_endpoint(address, false, &ruct_ucx.endpoints[peer]);
    }
    if (status != UCS_OK) {
        ruct_ucx.endpoints[peer] = NULL;
        RUCT_TRY(ruct_bootstrap_await_news());
        return ruct_fail(RUCT_ERR_TRANSPORT, "UCX cannot reach rank %d: %s", peer,
                         ruct_ucx_cause(status));
    }
    return RUCT_OK;
}

static void await(ucs_status_ptr_t request)
{
    if (!UCS_PTR_IS_PTR(request)) {
        return;
    }
    for (ruct_wait wait = ruct_wait_begin(RUCT_WAIT_FOR_MESSAGE);
         ruct_ucp.request_check_status(request) == UCS_INPROGRESS && ruct_deaths.count == 0;) {
        ruct_wait_turn(&wait);
    }
    ruct_ucp.request_free(request);
}

void ruct_ucx_disconnect(void)
{
    if (!ruct_ucx_is_started() || ruct_deaths.count > 0) {
        return;
    }
    /* All close at once; each endpoint's place holds its request meanwhile. */
    const ucp_request_param_t flush = {0};
    for (int peer = 0; peer < ruct_job.size; peer++) {
        if (ruct_ucx.endpoints[peer] != NULL) {
            ruct_ucx.endpoints[peer] = ruct_ucp.ep_close_nbx(ruct_ucx.endpoints[peer], &flush);
        }
    }
    for (int peer = 0; peer < ruct_job.size; peer++) {
        await(ruct_ucx.endpoints[peer]);
        ruct_ucx.endpoints[peer] = NULL;
    }
}

void ruct_ucx_stop(bool cuda_is_intact)
{
    if (!ruct_ucx_is_started() || (ruct_ucx.knows_cuda && !cuda_is_intact) ||
        ruct_deaths.count > 0) {
        return;
    }
    ruct_ucx_one_way_stop();
    ruct_ucp.worker_destroy(ruct_ucx.worker);
    ruct_ucp.cleanup(ruct_ucx.context);
    ruct_ucp.dt_destroy(ruct_ucx.copied_buffer);
    free(ruct_ucx.endpoints);
    ruct_ucx = (ruct_ucx_state){0};
}
