#include "core/claim.h"

#include <stdlib.h>

ruct_status ruct_claim_create(const ruct_route *route, ruct_claim **claim)
{
    ruct_claim *made = malloc(sizeof *made);
    if (made == NULL) {
        return ruct_fail_no_memory("a message handle");
    }
    ruct_status status = ruct_handle_add(RUCT_KIND_MESSAGE, made, &made->handle);
    if (status != RUCT_OK) {
        free(made);
        return status;
    }
    made->route = *route;
    ruct_comm_retain(route->comm);
    *claim = made;
    return RUCT_OK;
}

void ruct_claim_destroy(ruct_claim *claim)
{
    ruct_handle_remove(claim->handle);
    ruct_comm_release(claim->route.comm);
    free(claim);
}

void ruct_claim_drop_all(void)
{
    for (uint32_t i = 0; i < ruct_handles.size; i++) {
        if (ruct_handles.slots[i].kind == RUCT_KIND_MESSAGE) {
            ruct_claim *claim = ruct_handles.slots[i].object;
            if (claim->route.claimed != NULL) {
                ruct_ucx_drop(claim->route.claimed);
            }
            ruct_claim_destroy(claim);
        }
    }
}
