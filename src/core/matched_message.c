#include "core/matched_message.h"

#include <stdlib.h>

ruct_error ruct_matched_message_create(const ruct_route *route, ruct_matched_message **matched)
{
    ruct_matched_message *made = malloc(sizeof *made);
    if (made == NULL) {
        return ruct_fail_no_memory("a message handle");
    }
    ruct_error error = ruct_handle_add(RUCT_KIND_MESSAGE, made, &made->handle);
    if (error != RUCT_OK) {
        free(made);
        return error;
    }
    made->route = *route;
    ruct_comm_retain(route->comm);
    *matched = made;
    return RUCT_OK;
}

void ruct_matched_message_destroy(ruct_matched_message *matched)
{
    ruct_handle_remove(matched->handle);
    ruct_comm_release(matched->route.comm);
    free(matched);
}

void ruct_matched_message_drop_all(void)
{
    for (uint32_t i = 0; i < ruct_handles.size; i++) {
        if (ruct_handles.slots[i].kind == RUCT_KIND_MESSAGE) {
            ruct_matched_message *matched = ruct_handles.slots[i].object;
            if (matched->route.claimed != NULL) {
                ruct_msg_drop(matched->route.claimed);
            }
            ruct_matched_message_destroy(matched);
        }
    }
}
