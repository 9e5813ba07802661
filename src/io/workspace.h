/* The buffers of an access. One block is kept between accesses while any file is open, since fresh
 * memory costs a page fault for each page. Only the pages that are used take memory. */
#pragma once

#include "base/error.h"

typedef struct {
    char *bytes; /* Aligned to a page. */
    size_t size;
} ruct_workspace;

RUCT_MUST_USE ruct_error ruct_workspace_take(size_t size, ruct_workspace *workspace);

/* Leaves it all zeros, and takes one that is. */
void ruct_workspace_give_back(ruct_workspace *workspace);

/* Each open file is a user. */
void ruct_workspace_add_user(void);
void ruct_workspace_remove_user(void);
