/* Requests: what a program holds of a nonblocking or persistent operation.
 *
 * A kind of operation makes a ruct_request the first member of its own struct:
 *
 *     RUCT_TRY(ruct_request_create(&my_kind, sizeof(my_operation), comm, &request));
 *     ...fill in the rest, then, unless it is persistent...
 *     RUCT_TRY(ruct_request_launch(request));
 *     *handle = ruct_request_handle(request);
 *
 * The request belongs to this module. It lives, and holds its communicator and types, until the
 * program has let go of it and the operation has ended.
 */
#pragma once

#include "core/comm.h"
#include "datatype/type.h"
#include "diag/status_page.h"

#include <sys/queue.h>

/* In place of a rank or a tag. The bindings translate these to and from their ABI's values. */
enum {
    RUCT_ANY = -1,
    RUCT_PROC_NULL = -2,
};

/* What goes into an MPI_Status. */
typedef struct {
    int source;
    int tag;
    size_t bytes;
    bool cancelled;
} ruct_status;

#define RUCT_EMPTY_STATUS ((ruct_status){.source = RUCT_ANY, .tag = RUCT_ANY})

typedef struct ruct_request ruct_request;

typedef struct {
    /* Begins the operation; MPI_Start calls it again and again. Either it fails, and nothing has
     * begun, or ruct_request_end is called once: before it returns, or later from a poller. */
    ruct_error (*start)(ruct_request *request);
    /* For a request that is active, or has ended. If this is NULL, MPI_Cancel is an error. */
    void (*cancel)(ruct_request *request);
    /* Releases what the kind holds, but not the request's memory. It may be NULL, and may run
     * inside a poller. */
    void (*destroy)(ruct_request *request);
    /* Adds what an active request waits for, for a report. It may be NULL. */
    void (*describe)(const ruct_request *request, ruct_wait_reason *wait_reason);
    /* The window or file on which its errors are raised, which the kind holds. NULL stands for the
     * request's communicator. */
    ruct_object *(*owner)(const ruct_request *request);
} ruct_request_kind;

/* Contiguous copies that an operation uses in place of the program's buffers, as it does for a
 * Fortran array section with gaps. The functions run with the lock, perhaps in the helper thread.
 */
typedef struct ruct_request_staging {
    void (*copy_in)(struct ruct_request_staging *staging);  /* Before each MPI_Start. */
    void (*copy_out)(struct ruct_request_staging *staging); /* At each end. */
    void (*destroy)(struct ruct_request_staging *staging);
} ruct_request_staging;

typedef enum {
    RUCT_REQUEST_INACTIVE,
    RUCT_REQUEST_ACTIVE,
    RUCT_REQUEST_ENDED, /* But the program has not been told yet. */
} ruct_request_state;

struct ruct_request {
    const ruct_request_kind *kind;
    ruct_comm *comm;
    ruct_type *types[2];
    ruct_handle handle; /* 0 once the program has freed it. */
    ruct_request_state state;
    bool pooled;
    bool persistent;  /* Completion leaves it inactive instead of freeing it. */
    bool generalized; /* The program ends it, and the bindings call it back. */
    ruct_error error;
    char *cause;        /* Of a failure, since any thread may be the one to complete it. */
    ruct_status status; /* Empty at each start; a kind may fill it in before the end. */
    ruct_request_staging *staging;        /* NULL if it uses the program's own buffers. */
    LIST_ENTRY(ruct_request) among_freed; /* While it is active after the program has freed it. */
};

/* These grow whenever a request ends, or fails, so a wait for many need not look at each turn. */
extern unsigned ruct_requests_ended;
extern unsigned ruct_requests_failed;

/* Requests up to this size, as those of messages are, come from a pool. */
#define RUCT_REQUEST_POOLED_SIZE (7 * RUCT_CACHE_LINE)

/* Makes an inactive request at the head of `size` bytes, of which the rest is not initialised. */
RUCT_MUST_USE ruct_error ruct_request_create(const ruct_request_kind *kind, size_t size,
                                             ruct_comm *comm, ruct_request **request);

/* For up to two types. A kind that has more releases them in `destroy`. */
static inline void ruct_request_hold(ruct_request *request, ruct_type *type)
{
    ruct_type_retain(type);
    request->types[request->types[0] != NULL] = type;
}

/* The object on which its errors are raised. */
static inline ruct_object *ruct_request_owner(const ruct_request *request)
{
    return request->kind->owner != NULL ? request->kind->owner(request) : &request->comm->object;
}

/* Hands `staging` over to a request that has just been made, and may have ended already. */
void ruct_request_stage(ruct_request *request, ruct_request_staging *staging);

/* For an inactive request, which stays so if this fails. */
RUCT_MUST_USE ruct_error ruct_request_start(ruct_request *request);

/* In its place, for a kind that goes on to begin the operation itself, and cannot fail to. */
void ruct_request_activate(ruct_request *request);

/* Every call that starts requests ends with this, so that a program which only starts them still
 * moves them on. May release the lock. */
void ruct_request_poll_after_start(void);

/* Starts a new request that is not persistent, and polls. If the start fails, frees it. */
RUCT_MUST_USE ruct_error ruct_request_launch(ruct_request *request);

/* Makes a request that has ended active again, until the next ruct_request_end. */
void ruct_request_resume(ruct_request *request);

/* The cause of a failure must be the one that this thread recorded last. This may destroy the
 * request and its communicator. */
void ruct_request_end(ruct_request *request, ruct_error error);

/* The status of a request that has ended, with its cause recorded for this thread. */
RUCT_MUST_USE ruct_error ruct_request_result(const ruct_request *request);

/* The program has been told of the end: frees the request, unless it is persistent. */
void ruct_request_retire(ruct_request *request);

/* An active request goes on, and is destroyed at its end. */
void ruct_request_free(ruct_request *request);

/* The same for MPI_Request_free, which also logs a failure that the program has not been told. */
void ruct_request_discard(ruct_request *request);

/* Such requests are counted in their communicator, and in its session or else here. A program that
 * ends any of those may then reuse the requests' buffers, so the call waits for the count. */
extern size_t ruct_world_freed_requests;
void ruct_await_freed_requests(const size_t *count);
