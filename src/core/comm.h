/* Communicators. One lives until the program has freed it and its last operation has ended. */
#pragma once

#include "coll/engine/team.h"
#include "core/attribute.h"
#include "core/cart.h"
#include "core/errhandler.h"

#include <stdbool.h>

typedef struct ruct_comm {
    ruct_team team;
    size_t references; /* The program's handle, and each operation under way. */
    ruct_handle handle;
    ruct_errhandler *errhandler;
    bool errhandler_was_set;
    unsigned assertions; /* Hints, as bits that the bindings define. */
    char *name;          /* From malloc, or NULL if the program has set none. */
    ruct_cart *cart;     /* NULL if it has no topology. */
    ruct_attribute *attributes;
} ruct_comm;

extern ruct_comm ruct_comm_world;
extern ruct_comm ruct_comm_self;

/* Neither communicates. */
RUCT_MUST_USE ruct_error ruct_comm_start_predefined(void);
void ruct_comm_stop_predefined(void);

/* Ends the handle, and the reference that went with it. It does not wait for the other ranks. */
void ruct_comm_close(ruct_comm *comm);

/* For the last reference. It may run inside a poller, so it calls no callback of the program's. */
void ruct_comm_destroy(ruct_comm *comm);

static inline void ruct_comm_retain(ruct_comm *comm)
{
    comm->references++;
}

static inline void ruct_comm_release(ruct_comm *comm)
{
    if (RUCT_UNLIKELY(--comm->references == 0)) {
        ruct_comm_destroy(comm);
    }
}
