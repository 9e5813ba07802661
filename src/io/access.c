#include "io/access.h"

#include "io/independent.h"
#include "io/two_phase.h"
#include "progress/helper.h"
#include "progress/progress.h"

#include <sys/queue.h>

/* A nonblocking call that is longer leaves all its work for later, so that it returns at once. */
#define AT_ONCE_BYTES ((int64_t)(256 * RUCT_KIB))

static ruct_error check_access(ruct_access *access, const ruct_access_args *args)
{
    const ruct_file *file = access->file;
    RUCT_TRY(ruct_file_check_direction(file, args->writing));
    RUCT_TRY(args->place != RUCT_AT_SHARED_POINTER ? ruct_file_check_seekable(file) : RUCT_OK);
    access->stream.buffer = args->buffer;
    access->stream.type = args->type;
    access->stream.data = args->data;
    access->stream.datarep = file->view.datarep;
    RUCT_TRY(ruct_stream_open(&access->stream));
    if (file->view.capacity == 0 && access->stream.size > 0) {
        if (args->writing) {
            return ruct_fail(RUCT_ERR_IO,
                             "the view of \"%s\" has an empty filetype, so nothing "
                             "can be written through it",
                             file->posix.name);
        }
        access->stream.size = 0;
    }
    return RUCT_OK;
}

/* A pointer moves by all that was asked for, even past the end of the file, as the standard says.
 */
static ruct_error take_position(ruct_file *file, const ruct_access_args *args, int64_t size,
                                int64_t *position)
{
    switch (args->place) {
    case RUCT_AT_OFFSET:
        return ruct_view_position(&file->view, args->offset, position);
    case RUCT_AT_POINTER:
        *position = file->pointer;
        file->pointer = RUCT_MIN(file->pointer + RUCT_MIN(size, RUCT_OFFSET_MAX), RUCT_OFFSET_MAX);
        return RUCT_OK;
    default:
        return size > 0 ? ruct_counter_fetch_add(file->shared_pointer, size, position) : RUCT_OK;
    }
}

static ruct_error locate(ruct_access *access, int64_t position)
{
    const ruct_view *view = &access->file->view;
    int64_t size = access->stream.size;
    access->cursor = ruct_cursor_at(view, position);
    if (size == 0) {
        return RUCT_OK;
    }
    if (size > view->capacity - position) {
        return ruct_fail(RUCT_ERR_ARG, "the access would go beyond any file");
    }
    access->footprint = ruct_view_footprint(view, position, size);
    access->mean_piece = size / access->footprint.pieces;
    return RUCT_OK;
}

/* The same on all ranks. */
static bool may_aggregate(const ruct_access *access)
{
    const ruct_file *file = access->file;
    const ruct_file_hints *hints = &file->hints;
    return access->collective && file->comm->team.size > 1 && !file->atomic &&
           (access->stream.writing ? hints->aggregate_writes : hints->aggregate_reads) !=
               RUCT_HINT_DISABLE;
}

/* Any failure goes into the access, which must be stepped to its end all the same. */
static void begin(ruct_access *access, ruct_file *file, const ruct_access_args *args,
                  ruct_error checked)
{
    memset(access, 0, offsetof(ruct_access, fault.cause));
    access->file = file;
    access->function = ruct_stall_call();
    access->collective = args->collective;
    access->stream.writing = args->writing;

    ruct_error error = checked == RUCT_OK ? check_access(access, args) : checked;
    int64_t position = 0;
    if (args->collective && args->place == RUCT_AT_SHARED_POINTER) {
        error = ruct_file_take_ordered(file, access->stream.size, error, &position);
        access->collective = error == RUCT_OK; /* Otherwise all have agreed on the outcome. */
    } else if (error == RUCT_OK) {
        error = take_position(file, args, access->stream.size, &position);
    }
    ruct_fault_note(&access->fault, error == RUCT_OK ? locate(access, position) : error);

    /* A rank that cannot use aggregators moves its data first, and then has nothing to offer. */
    access->stage = may_aggregate(access) && access->footprint.ascends ? RUCT_ACCESS_OFFERING
                                                                       : RUCT_ACCESS_ALONE;
    access->turn = access->collective ? file->collectives_started++ : 0;
    file->accesses++;
}

static void end(ruct_access *access, ruct_error error, ruct_status *status)
{
    *status = RUCT_EMPTY_STATUS;
    status->bytes = error == RUCT_OK ? ruct_stream_count(&access->stream) : 0;
    ruct_stream_close(&access->stream);
    ruct_workspace_give_back(&access->workspace);
    access->file->collectives_ended += access->collective;
    access->file->accesses--;
    ruct_progress_made();
}

static void offer(ruct_access *access)
{
    if (!access->has_chosen && may_aggregate(access)) {
        ruct_fault_note(&access->fault, ruct_two_phase_prepare(access));
    }
    ruct_offer own = ruct_two_phase_offer(access);
    ruct_agreement_start(&access->file->agreement,
                         access->stream.writing ? RUCT_FILE_WRITE : RUCT_FILE_READ,
                         access->function, &access->fault, &own, sizeof own);
    access->stage = RUCT_ACCESS_AGREEING;
}

/* After an agreement that has found data left. */
static void go_on(ruct_access *access)
{
    if (!access->has_chosen && !ruct_two_phase_pays(access->file, access->stream.writing)) {
        access->two_phase = NULL;
        access->stage = RUCT_ACCESS_ALONE;
    } else {
        ruct_two_phase_begin_round(access);
        access->stage = RUCT_ACCESS_IN_ROUND;
    }
    access->has_chosen = true;
}

static bool has_its_turn(const ruct_access *access)
{
    return !access->collective || access->turn == access->file->collectives_ended;
}

/* RUCT_PENDING, or the outcome. */
static ruct_error step(ruct_access *access)
{
    if (!has_its_turn(access)) {
        return RUCT_PENDING;
    }
    for (;; ruct_progress_made()) {
        switch (access->stage) {
        case RUCT_ACCESS_ALONE:
            if (ruct_access_has_more(access)) {
                ruct_fault_note(&access->fault, ruct_independent_step(access));
                ruct_workspace_give_back(&access->workspace);
            }
            if (ruct_access_has_more(access)) {
                ruct_progress_made();
                return RUCT_PENDING;
            }
            if (!access->collective) {
                return ruct_fault_result(&access->fault);
            }
            access->stage = RUCT_ACCESS_OFFERING;
            break;
        case RUCT_ACCESS_OFFERING:
            offer(access);
            break;
        case RUCT_ACCESS_AGREEING:
            RUCT_TRY(ruct_agreement_test(&access->file->agreement));
            if (ruct_two_phase_is_over(access->file)) {
                return RUCT_OK;
            }
            go_on(access);
            break;
        case RUCT_ACCESS_IN_ROUND:
            if (!ruct_two_phase_step_round(access)) {
                return RUCT_PENDING;
            }
            access->stage = RUCT_ACCESS_OFFERING;
            break;
        }
    }
}

static void describe(const void *subject, ruct_wait_reason *wait_reason)
{
    const ruct_access *access = subject;
    const ruct_file *file = access->file;
    if (access->stage == RUCT_ACCESS_AGREEING) {
        ruct_wait_reason_add(wait_reason, " for ");
        ruct_task_describe(&file->agreement.task, wait_reason);
        return;
    }
    if (access->stage == RUCT_ACCESS_IN_ROUND) {
        ruct_team_offer_to_give_up(&file->comm->team);
        wait_reason->peer = file->comm->team.members[ruct_two_phase_awaited(access)].job_rank;
        ruct_wait_reason_add(wait_reason, " for rank %d", wait_reason->peer);
    }
    ruct_wait_reason_add(wait_reason, " in an access to \"%s\"", file->posix.name);
}

static void describe_blocking(const void *subject, ruct_wait_reason *wait_reason)
{
    const ruct_access *access = subject;
    if (access->stage == RUCT_ACCESS_AGREEING) {
        ruct_agreement_describe(&access->file->agreement, wait_reason);
    } else {
        describe(access, wait_reason);
    }
}

ruct_error ruct_access_run(ruct_file *file, const ruct_access_args *args, ruct_error checked,
                           ruct_status *status)
{
    ruct_access access;
    begin(&access, file, args, checked);
    access.may_unlock = true;
    ruct_error error;
    for (ruct_wait wait = ruct_wait_begin_for(RUCT_WAIT_FOR_MESSAGE, describe_blocking, &access);
         (error = step(&access)) == RUCT_PENDING;) {
        ruct_wait_turn(&wait);
    }
    end(&access, error, status);
    return error;
}

typedef struct access_request {
    ruct_request request;
    TAILQ_ENTRY(access_request) link;
    bool reported; /* Its failure was returned by the call that started it. */
    ruct_access access;
} access_request;

static TAILQ_HEAD(, access_request) pending = TAILQ_HEAD_INITIALIZER(pending);

static void poll_requests(void);

static const ruct_poller poller = {.poll = poll_requests, .fd = -1};

static void end_request(access_request *r, ruct_error error)
{
    end(&r->access, error, &r->request.status);
    ruct_request_end(&r->request, r->reported ? RUCT_OK : error);
}

/* A conversion function runs without the lock, so it or another thread may poll meanwhile. Only
 * one poll walks the list, and nothing else removes from it.
 *
 * Of the accesses that move their own data only the oldest runs, so that they do not all fill their
 * buffers at once. It waits for no other rank, so the rest get their turn. */
static void poll_requests(void)
{
    static bool polling;
    if (polling || ruct_posix_holds_lock()) {
        return;
    }
    polling = true;
    bool one_is_moving = false;
    for (access_request *r = TAILQ_FIRST(&pending), *next; r != NULL; r = next) {
        bool must_wait = ruct_stream_calls_back(&r->access.stream) && ruct_helper_is_self();
        if (!must_wait && r->access.stage == RUCT_ACCESS_ALONE && has_its_turn(&r->access)) {
            must_wait = one_is_moving;
            one_is_moving = true;
        }
        ruct_error error = must_wait ? RUCT_PENDING : step(&r->access);
        next = TAILQ_NEXT(r, link);
        if (error != RUCT_PENDING) {
            TAILQ_REMOVE(&pending, r, link);
            end_request(r, error);
        }
    }
    if (TAILQ_EMPTY(&pending)) {
        ruct_progress_remove(&poller);
    }
    polling = false;
}

static void cancel(ruct_request *request)
{
    (void)request; /* A part may have reached the file, so the access runs to its end. */
}

static ruct_object *owner(const ruct_request *request)
{
    return &((const access_request *)request)->access.file->object;
}

static void destroy(ruct_request *request)
{
    const ruct_access *access = &((access_request *)request)->access;
    if (request->state == RUCT_REQUEST_ENDED && access->stream.writing) {
        ruct_fault_note(&access->file->unseen_failure, ruct_request_result(request));
    }
    ruct_object_release(owner(request));
}

static void describe_request(const ruct_request *request, ruct_wait_reason *wait_reason)
{
    describe(&((const access_request *)request)->access, wait_reason);
}

static const ruct_request_kind kind = {
    .cancel = cancel, .destroy = destroy, .describe = describe_request, .owner = owner};

static void launch(access_request *r)
{
    ruct_access *access = &r->access;
    ruct_request_activate(&r->request);
    bool at_once = !ruct_access_has_more(access) || access->stage == RUCT_ACCESS_OFFERING ||
                   access->stream.size <= AT_ONCE_BYTES;
    ruct_error error = at_once ? step(access) : RUCT_PENDING;
    if (error != RUCT_PENDING) {
        end_request(r, error);
        return;
    }
    if (TAILQ_EMPTY(&pending)) {
        ruct_progress_add(&poller);
    }
    TAILQ_INSERT_TAIL(&pending, r, link);
    ruct_helper_engage();
}

ruct_error ruct_access_start(ruct_file *file, const ruct_access_args *args, ruct_error checked,
                             ruct_request **request)
{
    ruct_error error = ruct_request_create(&kind, sizeof(access_request), file->comm, request);
    if (error != RUCT_OK) {
        ruct_status status;
        return ruct_access_run(file, args, error, &status);
    }
    access_request *r = (access_request *)*request;
    ruct_object_retain(&file->object);
    begin(&r->access, file, args, checked);
    r->reported = r->access.fault.error != RUCT_OK;
    launch(r);
    if (r->reported) {
        /* A collective one goes on unseen, to tell the other ranks. */
        error = ruct_fault_result(&r->access.fault);
        ruct_request_free(*request);
    }
    return error;
}

static void describe_split(const void *request, ruct_wait_reason *wait_reason)
{
    describe_request(request, wait_reason);
}

ruct_error ruct_access_finish(ruct_request *request, ruct_status *status)
{
    for (ruct_wait wait = ruct_wait_begin_for(RUCT_WAIT_FOR_MESSAGE, describe_split, request);
         request->state == RUCT_REQUEST_ACTIVE;) {
        ruct_wait_turn(&wait);
    }
    *status = request->status;
    ruct_error error = ruct_request_result(request);
    ruct_request_retire(request);
    return error;
}
