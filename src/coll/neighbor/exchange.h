/* A neighbourhood collective in progress: one message along each of this rank's edges.
 *
 * Cost: that of the messages. All begin when the exchange does, so it takes no turn in the team's
 * queue, and waits for no rank but its neighbours. Messages between two ranks match in their order,
 * which keeps apart both repeated edges and the starts of a persistent request.
 *
 * An exchange belongs to its caller, who keeps it, its team and its data in place until it has
 * ended. It fails as a task does (queue.h).
 */
#pragma once

#include "coll/engine/team.h"
#include "diag/status_page.h"
#include "msg/transfer.h"

typedef struct ruct_exchange ruct_exchange;

typedef struct {
    ruct_data data;
    int peer; /* In the team. */

    ruct_exchange *exchange;
    ruct_transfer transfer;
} ruct_edge;

struct ruct_exchange {
    /* The caller fills in these, and the data and the peer of each edge. */
    ruct_team *team;
    ruct_coll_kind kind;
    int receives; /* The first so many edges; the rest are sends. */
    int count;
    ruct_edge *edges;
    /* And this before each start: the program's kernels that must end first (gpu/marks.h), or NULL.
     * The exchange takes the mark over. */
    struct ruct_gpu_mark *kernels;

    ruct_error error; /* Once it has ended. */
    void (*on_end)(ruct_exchange *exchange);
    bool persistent;
    int pending;     /* Transfers. */
    uint64_t number; /* In the team's journal, or among the starts of a persistent one. */
    ruct_tag tag;
    int64_t started; /* If it is nonblocking, and is being profiled; otherwise 0. */
    LIST_ENTRY(ruct_exchange)
    link; /* While it waits for kernels, and then in a job that survives deaths. */
};

/* Runs a blocking one to its end. */
RUCT_MUST_USE ruct_error ruct_exchange_run(ruct_exchange *exchange);

/* Enters the call in the team's journal, without waiting for any rank. The exchange is then started
 * once. */
void ruct_exchange_prepare(ruct_exchange *exchange, void (*on_end)(ruct_exchange *exchange));

/* The same, for one that is started any number of times. It takes a subsequence, which may make it
 * wait (team_ops.h), and which the caller releases if this succeeds. */
RUCT_MUST_USE ruct_error ruct_exchange_prepare_persistent(ruct_exchange *exchange,
                                                          ruct_subsequence *subsequence,
                                                          void (*on_end)(ruct_exchange *exchange));

/* `on_end` runs before this returns, or later in a poller. It may free the exchange. */
void ruct_exchange_start(ruct_exchange *exchange);

/* Adds the call, its communicator and a neighbour that is late to what a wait is for. */
RUCT_COLD void ruct_exchange_describe(const ruct_exchange *exchange, ruct_wait_reason *wait_reason);

/* Abandons the exchanges of teams that have failed. */
void ruct_exchanges_review(void);
