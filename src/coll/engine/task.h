/* A task is one collective call in progress, and an algorithm is a function that moves it on.
 *
 * The task belongs to its caller: a blocking call keeps it on the stack, and a nonblocking one in
 * its request. Either fills in `call` and nothing else, and hands it to the team's queue (queue.h).
 */
#pragma once

#include "coll/engine/plan.h"
#include "diag/status_page.h"
#include "msg/msg.h"

#include <stdalign.h>
#include <string.h>

typedef struct ruct_task ruct_task;

typedef struct {
    const char *name; /* As RUCT_STATS shows it. */
    /* Sets up the task's state; may be NULL. */
    ruct_error (*begin)(ruct_task *task);
    /* Does all that can be done without waiting, and gives RUCT_PENDING if more is left. It calls
     * ruct_progress_made, or something that does, whenever it gets further. */
    ruct_error (*step)(ruct_task *task);
    const ruct_plan *plan; /* For the executor, if that is what `step` is. */
    /* Abandons a pending task's transfers, and frees what the algorithm has allocated. `cause` is
     * from bootstrap/deaths.h. It may be NULL. */
    void (*abandon)(ruct_task *task, int cause);
} ruct_algorithm;

/* The executor's state for one lane of a plan. */
typedef struct {
    ruct_plan_position at;
    ruct_round round;
    ruct_transfer send;
    ruct_transfer receive;
    ruct_team *queued_on; /* As in the task. */
    bool ended;
} ruct_lane;

struct ruct_task {
    ruct_call call;
    ruct_error error;                /* RUCT_PENDING from ruct_coll_start until it ends. */
    void (*on_end)(ruct_task *task); /* Optional; set it while the task is pending. */

    const ruct_algorithm *algorithm;
    ruct_signature signature;
    uint64_t number;  /* In the team's journal. */
    uint64_t history; /* The team's, up to and including this call. */
    int64_t started;  /* If it is nonblocking, and is being profiled. */
    ruct_task *next;
    ruct_team *queued_on;          /* If it is nonblocking: whose queue holds it, or its whole. */
    struct ruct_gpu_mark *kernels; /* If it is nonblocking: what it waits for before it begins. */
    const ruct_algorithm *host_algorithm; /* If it is queued: ruct_coll_select_host's choice. */
    bool overlaps; /* For the queue: what ruct_coll_may_overlap said when the task began. */
    size_t moved;  /* For the queue too: ruct_call_own_bytes, if it overlaps. */

    void *allocated;       /* By ruct_task_scratch. */
    size_t allocated_size; /* If there is any. */
    alignas(16) char small_scratch[256];

    /* For algorithms on a shm team: the steps published, the bytes in each, and the state of
     * widening.h. All start at 0. */
    struct {
        size_t published;
        size_t chunk;
        size_t first_wide; /* The first chunk that is wide, or 0. */
        unsigned width;    /* Of those, in usual chunks. */
        bool wants_widening;
    } steps;
    /* One of these belongs to the running algorithm: `executor` to executor.h, `slices` to
     * allreduce/shm_slices.c, `pipeline` to shm_pipeline.h and slices.h, `phases` to phases.h,
     * `has_proposed` to gpu/setup.c, and `other` to one that allocates its own state. */
    union {
        struct {
            ruct_tag tag;
            unsigned idle_ticks_seen;
            unsigned lane_count;
            ruct_lane *lanes; /* Several lie in the scratch, so that a queued task stays small. */
            ruct_lane only_lane;
        } executor;
        struct {
            ruct_range pass; /* The part of the vector that is cut into `chunks`. */
            size_t chunks;
            size_t slice;
            size_t gap; /* Between the stripes of a payload; 0 if it is contiguous. */
            bool streaming;
        } slices;
        struct {
            size_t count;   /* Of steps in all. */
            size_t lag;     /* How many of them come after the last chunk's. */
            size_t payload; /* The most that a step takes for a usual chunk. */
            size_t offset;  /* For the algorithm's use. */
            char *scratch;
        } pipeline;
        struct {
            ruct_task *parts; /* The one in the foreground, and the one in the background. */
            bool running[2];
            size_t next;
            size_t count;
            size_t period;                  /* Of the background phases; 0 if there are none. */
            struct ruct_subteams *subteams; /* NULL unless the task has its own. */
            size_t piece;                   /* For the algorithm's use, like the scratch. */
            char *scratch;
        } phases;
        bool has_proposed;
        void *other;
    } state;
};

/* Enters a call in the journal when the program makes it, even if earlier ones delay its start.
 * Gives its number. */
RUCT_INLINE uint64_t ruct_team_record(const ruct_team *team, ruct_signature signature)
{
    uint64_t number = ruct_journal_add(team->journal, signature);
    ruct_page_set_last_op(team->journal->last_op);
    return number;
}

/* Has reports show the journal's RUCT_COLL_INTERNAL as the MPI function in progress. */
void ruct_team_name_internal_call(const ruct_team *team);

/* Adds a task's signature to the team's history when the task begins, and gives the new history. */
RUCT_INLINE uint64_t ruct_team_extend_history(ruct_team *team, ruct_signature signature)
{
    return team->queue.history = ruct_signature_chain(team->queue.history, signature);
}

/* Gives an algorithm to a task whose call, signature and history are set. */
RUCT_MUST_USE RUCT_INLINE ruct_error ruct_task_init(ruct_task *task,
                                                    const ruct_algorithm *algorithm)
{
    task->algorithm = algorithm;
    task->allocated = NULL;
    memset(&task->steps, 0, sizeof task->steps);
    return algorithm->begin != NULL ? algorithm->begin(task) : RUCT_OK;
}

/* A call of this rank on the team, as reports show it. */
static inline ruct_report_text ruct_team_format_call(const ruct_team *team,
                                                     ruct_signature signature)
{
    return ruct_signature_format(signature, team->journal->label.internal_call,
                                 ruct_type_id_describe);
}

/* That of the persistent request which the task, or its whole, belongs to (persistent.h); or 0. */
static inline uint64_t ruct_task_subsequence(const ruct_task *task)
{
    return task->call.nonblocking ? task->queued_on->queue.subsequence.number : 0;
}

/* How reports name a persistent request: this, and then its communicator. */
#define RUCT_PERSISTENT_PREFIX "a persistent request of "

/* Such as "collective 12 on MPI_COMM_WORLD". With `in_subsequence`, the number is not the
 * journal's, but counts the starts of a persistent request. */
ruct_report_text ruct_team_format_place(const ruct_team *team, uint64_t number,
                                        bool in_subsequence);

/* Adds the call and its communicator to what a wait is for. */
RUCT_COLD void ruct_task_describe(const ruct_task *task, ruct_wait_reason *wait_reason);

/* The rest is for algorithms. */

/* Picks the same algorithm on every rank that makes the same call; or, on a rank with device
 * buffers, gpu-direct, which joins the others' algorithm unless all have picked it. */
const ruct_algorithm *ruct_coll_select(const ruct_call *call);

/* Picks among the algorithms that run on the CPU, and stage any device data. */
const ruct_algorithm *ruct_coll_select_host(const ruct_call *call);

/* ruct_coll_select for a queued task, when it begins. Its host algorithm was picked at its start.
 * The choice of a GPU's has had to wait, as it may rest on what earlier calls have found. */
const ruct_algorithm *ruct_coll_select_queued(const ruct_task *task);

/* True if the algorithm that a nonblocking call would get uses only messages and the task's own
 * state, so that it can run beside other such calls on its team. */
bool ruct_coll_may_overlap(const ruct_call *call);

/* True if the blocking and the nonblocking form of a call, with this host algorithm, send different
 * messages. All others match each other, though the standard does not ask for that. */
bool ruct_coll_forms_differ(const ruct_call *call, const ruct_algorithm *algorithm);

/* For an algorithm that is made of others: begins a task whose `call` and `number` are set, outside
 * its team's queue; then steps it until it is no longer pending. */
RUCT_MUST_USE ruct_error ruct_task_begin(ruct_task *task, const ruct_algorithm *algorithm);
RUCT_MUST_USE ruct_error ruct_task_step(ruct_task *task);
void ruct_task_abandon(ruct_task *task, int cause);

/* Selects an algorithm for a phase of `whole` (phases.h), and begins it. Not every rank need run
 * the phase, so it takes the whole's signature and adds nothing to the team's history. */
RUCT_MUST_USE ruct_error ruct_task_begin_part(ruct_task *part, const ruct_task *whole);

/* Frees the task's scratch, so that it can ask for another size. */
void ruct_task_drop_scratch(ruct_task *task);

/* Memory that lasts until the task ends, aligned to 16. A task that asks again must ask for the
 * same size, and gets the same memory. */
RUCT_MUST_USE ruct_error ruct_task_scratch(ruct_task *task, size_t size, char **scratch);
