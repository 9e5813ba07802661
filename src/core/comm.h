/* Communicators. One lives until the program has freed it and its last operation has ended. */
#pragma once

#include "coll/engine/team.h"
#include "core/cart.h"
#include "core/object.h"

#include <stddef.h>

typedef struct ruct_comm {
    ruct_team team; /* First, so that a collective needs no arithmetic to reach it. */
    ruct_object object;
    unsigned assertions; /* Info hints, as bits that the bindings define. */
    ruct_cart *cart;     /* NULL if it has no topology. */
} ruct_comm;

extern ruct_comm ruct_comm_world;
extern ruct_comm ruct_comm_self;

/* Set up and tear down those two. Neither call communicates. */
RUCT_MUST_USE ruct_error ruct_comm_start_predefined(void);
void ruct_comm_stop_predefined(void);

/* Gives a communicator with the parent's error handler and one reference, but as yet no team and
 * no handle. */
RUCT_MUST_USE ruct_error ruct_comm_allocate(const ruct_comm *parent, ruct_comm **comm);

/* For the last reference. It does not wait for the other ranks. */
RUCT_NOINLINE void ruct_comm_destroy(ruct_comm *comm);

/* The communicator that has this header. */
static inline ruct_comm *ruct_comm_of(ruct_object *object)
{
    return (ruct_comm *)(void *)((char *)object - offsetof(ruct_comm, object));
}

static inline void ruct_comm_retain(ruct_comm *comm)
{
    ruct_object_retain(&comm->object);
}

/* ruct_object_release without the indirect call, for the paths of messages and collectives. */
static inline void ruct_comm_release(ruct_comm *comm)
{
    if (RUCT_UNLIKELY(--comm->object.references == 0)) {
        ruct_comm_destroy(comm);
    }
}
