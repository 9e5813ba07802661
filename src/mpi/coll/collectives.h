/* What the bindings of collectives share.
 *
 * Each collective has one function that checks its arguments, describes the call and ends in
 * ruct_launch. Its blocking, nonblocking, persistent and large-count bindings differ only in the
 * mode and the width of the counts that they pass.
 */
#pragma once

#include "core/collective.h"
#include "mpi/info/info.h"
#include "mpi/p2p/requests.h"

typedef struct {
    enum {
        RUCT_MODE_BLOCKING,
        RUCT_MODE_NONBLOCKING,
        RUCT_MODE_PERSISTENT
    } kind;
    MPI_Request *request;
} ruct_mode;

#define RUCT_BLOCKING ((ruct_mode){RUCT_MODE_BLOCKING, NULL})
#define RUCT_NONBLOCKING(request) ((ruct_mode){RUCT_MODE_NONBLOCKING, (request)})
#define RUCT_PERSISTENT(request) ((ruct_mode){RUCT_MODE_PERSISTENT, (request)})

/* RUCT_CALL for a persistent collective, which checks its hints and follows none. */
#define RUCT_INIT_CALL(comm, info, work)                                              \
    RUCT_CALL((comm), ruct_check_hints((info), &(const ruct_info *){NULL}) == RUCT_OK \
                          ? (work)                                                    \
                          : RUCT_ERR_INFO)

RUCT_MUST_USE ruct_error ruct_launch_request(const ruct_call *call, ruct_operands operands,
                                             ruct_mode mode);

/* Runs the call to its end if the mode is blocking, and otherwise makes its request. */
RUCT_MUST_USE RUCT_INLINE ruct_error ruct_launch(ruct_task *task, ruct_operands operands,
                                                 ruct_mode mode)
{
    return mode.kind == RUCT_MODE_BLOCKING ? ruct_collective_run(task, operands)
                                           : ruct_launch_request(&task->call, operands, mode);
}

/* Begins the description of a call, whose buffers are empty until they are checked. */
RUCT_MUST_USE static inline ruct_error ruct_check_call(ruct_coll_kind kind, int root, MPI_Comm comm,
                                                       ruct_call *call, ruct_operands *operands)
{
    *operands = (ruct_operands){0};
    RUCT_TRY(ruct_check_comm(comm, &operands->comm));
    ruct_team *team = &operands->comm->team;
    if (RUCT_UNLIKELY(root < 0 || root >= team->size)) {
        return ruct_fail(RUCT_ERR_ROOT, "root is %d, but the communicator has ranks 0 to %d", root,
                         team->size - 1);
    }
    *call = (ruct_call){.team = team, .kind = kind, .root = root};
    return RUCT_OK;
}

/* The arguments that describe the send buffer, or the receive buffer, of a collective. */
typedef struct {
    ruct_buffer_names names;
    ruct_blocks_form form;
    const void *buffer;
    MPI_Count count;
    MPI_Datatype type;

    /* The rest is for the v and w forms. */
    bool wide; /* The arrays are of MPI_Count and MPI_Aint, not of int. */
    const void *counts;
    const void *displacements;
    const char *displacements_name;
    const MPI_Datatype *types; /* For Alltoallw. */
} ruct_buffer_args;

_Static_assert(sizeof(MPI_Count) == sizeof(int64_t) && sizeof(MPI_Aint) == sizeof(int64_t),
               "wide counts and displacements are read as 64 bits");

/* These make a ruct_buffer_args from a binding's parameters, whose names go into error messages:
 * ONE for a single block, EQUAL for a block of the same size for each rank, LISTED for the v forms
 * and TYPED for the w form. */
#define RUCT_ONE(buf, n, datatype) \
    (&(ruct_buffer_args){{#buf, #n, #datatype}, RUCT_BLOCKS_ONE, (buf), (n), .type = (datatype)})
#define RUCT_EQUAL(buf, n, datatype) \
    (&(ruct_buffer_args){{#buf, #n, #datatype}, RUCT_BLOCKS_EQUAL, (buf), (n), .type = (datatype)})
#define RUCT_LISTS(ns, places)                                                     \
    .wide = sizeof *(ns) > sizeof(int), .counts = (ns), .displacements = (places), \
    .displacements_name = #places
#define RUCT_LISTED(buf, ns, places, datatype)   \
    (&(ruct_buffer_args){{#buf, #ns, #datatype}, \
                         RUCT_BLOCKS_LISTED,     \
                         (buf),                  \
                         .type = (datatype),     \
                         RUCT_LISTS(ns, places)})
#define RUCT_TYPED(buf, ns, places, datatypes)    \
    (&(ruct_buffer_args){{#buf, #ns, #datatypes}, \
                         RUCT_BLOCKS_LISTED,      \
                         (buf),                   \
                         .types = (datatypes),    \
                         RUCT_LISTS(ns, places)})

/* Checks a buffer with one type, and gives that type, the view and the blocks. */
RUCT_MUST_USE ruct_error ruct_check_buffer_args(const ruct_buffer_args *args, int ranks,
                                                ruct_type **type, ruct_data *data,
                                                ruct_blocks *blocks);

/* The same for Alltoallw. It fills in one of `kinds` for each rank. */
RUCT_MUST_USE ruct_error ruct_check_alltoallw_args(const ruct_buffer_args *args, int ranks,
                                                   ruct_block_kind *kinds, ruct_blocks *blocks);

/* Checks each count of listed blocks whose types are known, and sets `longest`. */
RUCT_MUST_USE ruct_error ruct_check_counts(const char *name, int ranks, ruct_blocks *blocks);

/* Checks that the block which a rank sends itself fits. If `exactly`, it must fill its receive
 * block. */
RUCT_MUST_USE ruct_error ruct_check_own_block(const ruct_call *call, bool exactly);

/* Checks a neighbourhood collective, and runs it or makes its request. */
RUCT_MUST_USE ruct_error ruct_launch_neighbor(ruct_coll_kind kind, const ruct_buffer_args *send,
                                              const ruct_buffer_args *receive, MPI_Comm handle,
                                              ruct_mode mode);
