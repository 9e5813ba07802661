/* What a window keeps for each rank with which it has exchanged messages, and how they are sent.
 * rma/origin.h and rma/target.h are the two ends of the protocol. */
#pragma once

#include "rma/layout.h"
#include "rma/protocol.h"
#include "rma/request.h"
#include "rma/sink.h"
#include "rma/update.h"

/* A layout that has arrived. */
typedef struct {
    ruct_type type;
    ruct_layout *layout;
} ruct_received_type;

void ruct_received_type_free(ruct_received_type *type);

/* A message that still needs its data. It owns all that it points to, if that is not NULL. */
typedef struct ruct_rma_send {
    ruct_active_send active;
    struct ruct_win_link *link;
    TAILQ_ENTRY(ruct_rma_send) in_link;
    uint64_t number; /* Counts the link's sends and fetches. */
    ruct_rma_request *request;
    ruct_type *type;
    ruct_received_type *received_type;
    void *block;
    char copy[];
} ruct_rma_send;

/* A request that waits for DATA. */
typedef struct ruct_rma_fetch {
    ruct_sink sink;
    STAILQ_ENTRY(ruct_rma_fetch) in_link;
    uint64_t number;
    ruct_rma_request *request;
    bool is_copied;   /* By the target: it is a FETCH. */
    ruct_error error; /* Once it is a failure, the buffer is left alone. */
} ruct_rma_fetch;

typedef struct {
    int count;
    int one; /* A rank of the window, if there is any. */
} ruct_rma_lock_holders;

typedef struct ruct_win_link {
    ruct_win *win;
    int rank;
    SLIST_ENTRY(ruct_win_link) in_win;
    TAILQ_HEAD(, ruct_rma_send) sends;
    size_t send_count;
    uint64_t numbered;

    /* As the origin. Of the serials, acknowledged <= asked <= written. */
    uint32_t written;
    uint32_t asked;
    uint32_t acknowledged;
    STAILQ_HEAD(, ruct_rma_fetch) fetches;
    size_t fetch_count;
    size_t copies_due; /* The bytes that those with `is_copied` lack. */
    bool is_mid_fetch; /* A thread is between the pieces of a FETCH. */
    bool is_lost;      /* Nothing more will come from it. */
    ruct_error error;  /* For the next flush, or with `is_lost` for every one. */
    char *cause;
    ruct_error lock_result; /* RUCT_PENDING until it has answered a LOCK. */
    ruct_rma_lock_holders holders;
    unsigned posts; /* Its calls of MPI_Win_post that no MPI_Win_start has matched. */

    /* As the target. */
    ruct_rma_header serving; /* While `sink` has not had all of its message. */
    bool is_refused;
    ruct_rma_op op;
    ruct_sink sink;
    ruct_received_type *received_type;
    bool wants_lock;
    ruct_rma_lock_ticket ticket;
    TAILQ_ENTRY(ruct_win_link) in_lock_queue;
    unsigned completions; /* Its calls of MPI_Win_complete that this rank has not yet counted. */
} ruct_win_link;

/* Before any message for a window can come. */
void ruct_win_links_start(void);

/* Waits until no message needs the window's memory. */
void ruct_win_links_drain(ruct_win *win);
void ruct_win_links_destroy(ruct_win *win);

RUCT_COLD RUCT_MUST_USE ruct_error ruct_win_link_create(ruct_win *win, int rank,
                                                        ruct_win_link **link);

RUCT_MUST_USE static inline ruct_error ruct_win_link_get(ruct_win *win, int rank,
                                                         ruct_win_link **link)
{
    *link = win->targets[rank].link;
    return RUCT_LIKELY(*link != NULL) ? RUCT_OK : ruct_win_link_create(win, rank, link);
}

static inline int ruct_win_link_job_rank(const ruct_win_link *link)
{
    return ruct_win_member(link->win, link->rank)->job_rank;
}

/* Makes a send that owns nothing, with room for `copied` bytes. */
RUCT_MUST_USE ruct_error ruct_win_link_prepare(size_t copied, ruct_rma_send **send);

/* These fill in the header's first three fields. The first takes the send over. The second needs
 * none, and gives false if it has done nothing. */
void ruct_win_link_send(ruct_win_link *link, ruct_rma_header header, const ruct_data *data,
                        ruct_rma_send *send);
bool ruct_win_link_send_at_once(const ruct_win_link *link, ruct_rma_header header,
                                const ruct_data *data);
RUCT_MUST_USE ruct_error ruct_win_link_send_header(ruct_win_link *link, ruct_rma_header header);
void ruct_win_link_answer(const ruct_win_link *link, ruct_rma_header header);

/* Keeps this thread's latest failure for the next flush, unless an earlier one is waiting. */
void ruct_win_link_note_failure(ruct_win_link *link, ruct_error error);

/* Gives that failure, and records its cause for this thread. */
RUCT_COLD RUCT_MUST_USE ruct_error ruct_win_link_take_failure(ruct_win_link *link);

RUCT_COLD RUCT_MUST_USE ruct_error ruct_win_link_malformed(const ruct_win_link *link);
