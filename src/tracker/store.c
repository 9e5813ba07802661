#include "tracker/store.h"

#include <stdlib.h>
#include <string.h>

struct ruct_store {
    ruct_store *next;
    size_t length;
    char bytes[]; /* As in a PUT: the key, a NUL and the value. */
};

static ruct_error check_key(const ruct_frame *frame)
{
    if (memchr(frame->payload, '\0', frame->length) == NULL) {
        return ruct_fail(RUCT_ERR_MALFORMED_FRAME, "malformed frame: its key has no end");
    }
    return RUCT_OK;
}

/* The link that points to the key's entry, or the list's final NULL. */
static ruct_store **find(ruct_store **link, const char *key)
{
    while (*link != NULL && strcmp((*link)->bytes, key) != 0) {
        link = &(*link)->next;
    }
    return link;
}

ruct_error ruct_store_put(ruct_store **store, const ruct_frame *put)
{
    RUCT_TRY(check_key(put));
    ruct_store **link = find(store, put->payload);
    ruct_store *added = malloc(sizeof *added + put->length);
    if (added == NULL) {
        return ruct_fail_no_memory("a value in the tracker");
    }
    added->next = *link == NULL ? NULL : (*link)->next;
    added->length = put->length;
    memcpy(added->bytes, put->payload, put->length);
    free(*link);
    *link = added;
    return RUCT_OK;
}

ruct_error ruct_store_get(ruct_store *store, const ruct_frame *get, ruct_frame *reply)
{
    RUCT_TRY(check_key(get));
    const ruct_store *found = *find(&store, get->payload);
    if (found == NULL) {
        *reply = ruct_frame_from_fault(ruct_fail(
            RUCT_ERR_NO_SUCH_KEY, "rank %d has published no \"%.64s\"", get->number, get->payload));
    } else {
        size_t key = strlen(found->bytes) + 1;
        *reply = (ruct_frame){
            .kind = RUCT_FRAME_VALUE, .payload = found->bytes + key, .length = found->length - key};
    }
    reply->rank = get->rank;
    return RUCT_OK;
}

void ruct_store_free(ruct_store *store)
{
    for (ruct_store *next; store != NULL; store = next) {
        next = store->next;
        free(store);
    }
}
