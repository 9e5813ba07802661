#include "io/workspace.h"

#include <stdlib.h>

#define PAGE_BYTES (4 * RUCT_KIB)

static ruct_workspace spare;
static size_t users;

static void discard(ruct_workspace *workspace)
{
    free(workspace->bytes);
    *workspace = (ruct_workspace){0};
}

ruct_error ruct_workspace_take(size_t size, ruct_workspace *workspace)
{
    if (spare.size >= size) {
        *workspace = spare;
        spare = (ruct_workspace){0};
        return RUCT_OK;
    }
    discard(&spare);
    size = ruct_round_up(size, PAGE_BYTES);
    char *bytes = aligned_alloc(PAGE_BYTES, size);
    if (bytes == NULL) {
        return ruct_fail_no_memory("a file's buffers");
    }
    *workspace = (ruct_workspace){bytes, size};
    return RUCT_OK;
}

void ruct_workspace_give_back(ruct_workspace *workspace)
{
    if (workspace->size > spare.size) {
        ruct_workspace smaller = spare;
        spare = *workspace;
        *workspace = smaller;
    }
    discard(workspace);
}

void ruct_workspace_add_user(void)
{
    users++;
}

void ruct_workspace_remove_user(void)
{
    if (--users == 0) {
        discard(&spare);
    }
}
