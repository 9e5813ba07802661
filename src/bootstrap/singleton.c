/* A job of one rank, which needs no launcher. */
#include "bootstrap/backend.h"

#include <stdlib.h>
#include <string.h>

typedef struct entry {
    struct entry *older;
    size_t size;
    char key[RUCT_BOOTSTRAP_KEY_MAX];
    char value[];
} entry;

static entry *newest;

static int detect(void)
{
    return 0;
}

static ruct_error init(bool *joined)
{
    static const int host_of[] = {0};
    ruct_job = (ruct_job_info){.size = 1, .host_count = 1, .host_of = host_of};
    *joined = true;
    return RUCT_OK;
}

static ruct_error put(const char *key, const void *value, size_t size)
{
    entry *added = malloc(sizeof *added + size);
    if (added == NULL) {
        return ruct_fail_no_memory("a published value");
    }
    added->older = newest;
    added->size = size;
    memcpy(added->key, key, strlen(key) + 1);
    if (size > 0) {
        memcpy(added->value, value, size);
    }
    newest = added;
    return RUCT_OK;
}

static ruct_error get(int rank, const char *key, const void **value, size_t *size)
{
    for (const entry *e = newest; e != NULL && rank == 0; e = e->older) {
        if (strcmp(e->key, key) == 0) {
            *value = e->value;
            *size = e->size;
            return RUCT_OK;
        }
    }
    return ruct_fail(RUCT_ERR_NO_SUCH_KEY, "rank %d has published no \"%s\"", rank, key);
}

static ruct_error nothing_to_do(void)
{
    return RUCT_OK;
}

static bool fence_ended(void)
{
    return true;
}

static int descriptor(void)
{
    return -1;
}

static ruct_error finalize(void)
{
    while (newest != NULL) {
        entry *older = newest->older;
        free(newest);
        newest = older;
    }
    return RUCT_OK;
}

const ruct_bootstrap_backend ruct_bootstrap_singleton = {
    .detect = detect,
    .init = init,
    .put = put,
    .get = get,
    .fence_start = nothing_to_do,
    .fence_ended = fence_ended,
    .poll = nothing_to_do,
    .descriptor = descriptor,
    .finalize = finalize,
};
