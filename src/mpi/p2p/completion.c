/* The Wait, Test and Request_get_status families.
 *
 * A turn of the wait loop may let other threads in, so a request is looked up by its handle each
 * time, and no pointer to it is kept across a turn.
 */
#include "core/ft/acknowledgement.h"
#include "core/p2p_request.h"
#include "mpi/p2p/generalized.h"
#include "msg/msg.h"
#include "progress/progress.h"

/* Such a receive (core/p2p.h) counts here as one that has failed, but is not retired. */
RUCT_INLINE bool is_interrupted(const ruct_request *request)
{
    return RUCT_UNLIKELY(request->state == RUCT_REQUEST_ACTIVE && ruct_deaths.count > 0) &&
           ruct_p2p_request_is_interrupted(request);
}

/* MPI_REQUEST_NULL counts as inactive. */
static ruct_request_state state_of(MPI_Request handle)
{
    const ruct_request *request = ruct_find_request(handle);
    return request == NULL           ? RUCT_REQUEST_INACTIVE
           : is_interrupted(request) ? RUCT_REQUEST_ENDED
                                     : request->state;
}

/* True for an interrupted request too, for which no flag may say that it is complete. */
static bool is_under_way(MPI_Request handle)
{
    const ruct_request *request = ruct_find_request(handle);
    return request != NULL && request->state == RUCT_REQUEST_ACTIVE;
}

/* The requests that a call waits for. */
typedef struct {
    const MPI_Request *handles;
    int count;
    bool any_will_do;
} awaited;

/* A long wait is described many times a second, so only this many of its requests are asked. */
#define PROSPECTS_MAX 256

/* A wait for all is futile if one request is, and a wait for any only if each is. */
static void merge_prospect(const ruct_request *request, bool any_will_do)
{
    ruct_wait_prospect earlier = ruct_stall_prospect;
    ruct_stall_prospect = (ruct_wait_prospect){0};
    if (request->kind->describe != NULL) {
        request->kind->describe(request, &(ruct_wait_reason){0});
    }
    ruct_wait_prospect own = ruct_stall_prospect;
    bool prefers_own =
        earlier.give_up == NULL || (!any_will_do && own.is_futile != earlier.is_futile
                                        ? own.is_futile
                                        : own.has_dead_member > earlier.has_dead_member);
    ruct_stall_prospect = prefers_own && own.give_up != NULL ? own : earlier;
    ruct_stall_prospect.is_local = earlier.is_local || own.is_local;
    if (any_will_do) {
        ruct_stall_prospect.is_futile = earlier.is_futile && own.is_futile;
        ruct_stall_prospect.threads_may_end = earlier.threads_may_end || own.threads_may_end;
    }
}

static void describe(const void *subject, ruct_wait_reason *wait_reason)
{
    const awaited *all = subject;
    int active = 0;
    for (int i = 0; i < all->count; i++) {
        const ruct_request *request = ruct_find_request(all->handles[i]);
        if (state_of(all->handles[i]) != RUCT_REQUEST_ACTIVE) {
            continue;
        }
        if (active++ >= PROSPECTS_MAX) {
            ruct_stall_prospect.is_futile &= !all->any_will_do;
        } else if (active > 1) {
            merge_prospect(request, all->any_will_do);
        } else if (request->kind->describe != NULL) {
            request->kind->describe(request, wait_reason);
        }
    }
    if (active > 1) {
        ruct_wait_reason_add(wait_reason, " (%s %d other request%s)",
                             all->any_will_do ? "or" : "and", active - 1, active > 2 ? "s" : "");
        wait_reason->peer = all->any_will_do ? RUCT_PAGE_ANY : wait_reason->peer;
    }
}

static void give_error(MPI_Status *status, int code)
{
    if (ruct_status_is_wanted(status)) {
        status->MPI_ERROR = code;
    }
}

static void give_empty(MPI_Status *status)
{
    ruct_give_status(status, &RUCT_EMPTY_STATUS);
    give_error(status, MPI_SUCCESS);
}

RUCT_COLD static ruct_error report_interruption(const ruct_request *request,
                                                ruct_mpi_failure *failure)
{
    ruct_error error = ruct_fail(RUCT_ERR_PROC_FAILED_PENDING,
                                 "rank %d of MPI_COMM_WORLD has died; this receive from any source "
                                 "stays pending, and goes on after MPIX_Comm_ack_failed",
                                 ruct_comm_find_unacknowledged(request->comm));
    return ruct_mpi_fail_on(&request->comm->object, error, failure);
}

/* For a request that is not active. */
RUCT_INLINE ruct_error report(const ruct_request *request, MPI_Status *status,
                              ruct_mpi_failure *failure)
{
    if (request == NULL || request->state == RUCT_REQUEST_INACTIVE) {
        give_empty(status);
        return RUCT_OK;
    }
    ruct_give_status(status, &request->status);
    if (RUCT_UNLIKELY(request->state == RUCT_REQUEST_ACTIVE)) {
        return report_interruption(request, failure);
    }
    ruct_p2p_profile_status(request->comm, &request->status);
    if (RUCT_UNLIKELY(request->error != RUCT_OK)) {
        return ruct_mpi_fail_on(ruct_request_owner(request), ruct_request_result(request), failure);
    }
    return RUCT_OK;
}

/* Reports a request that is not active, and retires it. Returns RUCT_OK or RUCT_ERR_DETAILED. */
RUCT_INLINE ruct_error complete(MPI_Request *handle, MPI_Status *status, ruct_mpi_failure *failure)
{
    ruct_request *request = ruct_find_request(*handle);
    if (request != NULL && RUCT_UNLIKELY(request->generalized)) {
        *handle = MPI_REQUEST_NULL;
        return ruct_generalized_retire(request, status, failure);
    }
    ruct_error result = report(request, status, failure);
    if (request != NULL && RUCT_LIKELY(request->state != RUCT_REQUEST_ACTIVE)) {
        if (!request->persistent) {
            *handle = MPI_REQUEST_NULL;
        }
        ruct_request_retire(request);
    }
    return result;
}

/* The same, but leaves the request as it is. */
static ruct_error inspect(MPI_Request handle, MPI_Status *status, ruct_mpi_failure *failure)
{
    const ruct_request *request = ruct_find_request(handle);
    return request != NULL && request->generalized
               ? ruct_generalized_query(request, status, failure)
               : report(request, status, failure);
}

/* What a call does about the requests that it looks at. */
typedef enum {
    WAIT,
    TEST,
    INSPECT, /* It writes to no handle, so a const array may be cast. */
} manner;

RUCT_INLINE ruct_error conclude(manner how, MPI_Request *handle, MPI_Status *status,
                                ruct_mpi_failure *failure)
{
    return how == INSPECT ? inspect(*handle, status, failure) : complete(handle, status, failure);
}

/* One request */

static ruct_error check_one(const MPI_Request *request)
{
    ruct_request *found;
    RUCT_REQUIRE_POINTER(request);
    return *request == MPI_REQUEST_NULL ? RUCT_OK : ruct_check_request(*request, &found);
}

static ruct_error wait_one(MPI_Request *handle, MPI_Status *status, ruct_mpi_failure *failure)
{
    ruct_msg_poll_if_due();
    RUCT_TRY(check_one(handle));
    awaited one = {handle, 1, false};
    for (ruct_wait wait = ruct_wait_begin_for(RUCT_WAIT_FOR_MESSAGE, describe, &one);
         state_of(*handle) == RUCT_REQUEST_ACTIVE;) {
        ruct_wait_turn(&wait);
    }
    return complete(handle, status, failure);
}

RUCT_FLATTEN int PMPI_Wait(MPI_Request *request, MPI_Status *status)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(MPI_COMM_NULL, &failure, wait_one(request, status, &failure));
}

static ruct_error look(const MPI_Request *handle, int *flag, bool *concludes)
{
    RUCT_TRY(check_one(handle));
    RUCT_REQUIRE_POINTER(flag);
    if (state_of(*handle) == RUCT_REQUEST_ENDED) {
        ruct_msg_poll_if_due();
    }
    for (int rounds = 0;
         state_of(*handle) != RUCT_REQUEST_ENDED && ruct_progress_poll_again(&rounds);) {
    }
    *concludes = state_of(*handle) != RUCT_REQUEST_ACTIVE;
    *flag = *concludes && !is_under_way(*handle);
    if (!*concludes) {
        ruct_progress_idle(describe, &(awaited){handle, 1, false});
    }
    return RUCT_OK;
}

static ruct_error test_one(MPI_Request *handle, int *flag, MPI_Status *status,
                           ruct_mpi_failure *failure)
{
    bool concludes;
    RUCT_TRY(look(handle, flag, &concludes));
    return concludes ? complete(handle, status, failure) : RUCT_OK;
}

int PMPI_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(MPI_COMM_NULL, &failure, test_one(request, flag, status, &failure));
}

static ruct_error get_status(MPI_Request handle, int *flag, MPI_Status *status,
                             ruct_mpi_failure *failure)
{
    bool concludes;
    RUCT_TRY(look(&handle, flag, &concludes));
    return concludes ? inspect(handle, status, failure) : RUCT_OK;
}

int PMPI_Request_get_status(MPI_Request request, int *flag, MPI_Status *status)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(MPI_COMM_NULL, &failure, get_status(request, flag, status, &failure));
}

/* Arrays of requests */

typedef struct {
    int active;
    int ended;
    int interrupted; /* Of those. */
    int first_ended;
    int first_failed; /* Or -1, as is first_ended. */
} state_counts;

static ruct_error count_states(int count, const MPI_Request *handles, state_counts *found)
{
    RUCT_TRY(ruct_check_request_array(count, handles));
    state_counts sum = {.first_ended = -1, .first_failed = -1};
    for (int i = count - 1; i >= 0; i--) {
        if (handles[i] == MPI_REQUEST_NULL) {
            continue;
        }
        const ruct_request *request = ruct_find_request(handles[i]);
        if (request == NULL) {
            ruct_record_bad_request_at(handles, i);
            return RUCT_ERR_REQUEST;
        }
        bool interrupted = is_interrupted(request);
        if (request->state == RUCT_REQUEST_ENDED || interrupted) {
            sum.ended++;
            sum.interrupted += interrupted;
            sum.first_ended = i;
            sum.first_failed = interrupted || request->error != RUCT_OK ? i : sum.first_failed;
        } else {
            sum.active += request->state == RUCT_REQUEST_ACTIVE;
        }
    }
    *found = sum;
    return RUCT_OK;
}

static void await_any_end(const awaited *all)
{
    unsigned seen = ruct_requests_ended;
    for (ruct_wait wait = ruct_wait_begin_for(RUCT_WAIT_FOR_MESSAGE, describe, all);
         seen == ruct_requests_ended;) {
        ruct_wait_turn(&wait);
    }
}

static MPI_Status *status_at(MPI_Status *statuses, int index)
{
    return statuses != NULL && statuses != MPI_STATUSES_IGNORE ? &statuses[index]
                                                               : MPI_STATUS_IGNORE;
}

static void give_success(MPI_Status *statuses, int from, int to)
{
    for (int i = from; ruct_status_is_wanted(statuses) && i < to; i++) {
        statuses[i].MPI_ERROR = MPI_SUCCESS;
    }
}

/* Concludes what has ended, and reports the first failure. There are `count` statuses: for the
 * requests at `indices`, which have all ended, or without those for each request. */
static ruct_error conclude_many(manner how, int count, MPI_Request *handles, const int *indices,
                                MPI_Status *statuses, ruct_mpi_failure *failure)
{
    ruct_mpi_failure first = {0};
    int first_failed = -1;
    int coded_from = count; /* From here on, the statuses have their error codes. */
    bool twice = false;
    /* Backwards, so that the first failure is the one whose cause remains. */
    for (int i = count - 1; i >= 0; i--) {
        int index = indices != NULL ? indices[i] : i;
        ruct_request_state state = state_of(handles[index]);
        twice |= indices != NULL && state != RUCT_REQUEST_ENDED;
        int code = MPI_ERR_PENDING;
        if (RUCT_LIKELY(state != RUCT_REQUEST_ACTIVE)) {
            ruct_mpi_failure own;
            if (RUCT_LIKELY(conclude(how, &handles[index], status_at(statuses, i), &own) ==
                            RUCT_OK)) {
                continue;
            }
            if (first.object != NULL) {
                ruct_object_release(first.object);
            }
            first = own;
            first_failed = index;
            code = own.code;
        }
        give_success(statuses, i + 1, coded_from);
        give_error(status_at(statuses, i), code);
        coded_from = i;
    }
    if (RUCT_UNLIKELY(twice)) {
        *failure = (ruct_mpi_failure){first.object, MPI_ERR_REQUEST, MPI_ERR_REQUEST};
        return ruct_fail(RUCT_ERR_DETAILED, "a request is in array_of_requests twice");
    }
    /* The standard has the codes only after a failure, but Open MPI's and MPICH's MPI_Waitall
     * always give them, and programs read them. */
    if (first_failed >= 0 || (how == WAIT && indices == NULL)) {
        give_success(statuses, 0, coded_from);
    }
    if (RUCT_LIKELY(first_failed < 0)) {
        return RUCT_OK;
    }
    *failure = (ruct_mpi_failure){first.object, MPI_ERR_IN_STATUS, first.code};
    return ruct_fail(RUCT_ERR_DETAILED, "array_of_requests[%d]: %s", first_failed,
                     ruct_error_message());
}

/* A failure ends the wait, as it may be why the others never end. */
static ruct_error wait_all(int count, MPI_Request *handles, MPI_Status *statuses,
                           ruct_mpi_failure *failure)
{
    ruct_msg_poll_if_due();
    state_counts found;
    RUCT_TRY(count_states(count, handles, &found));
    awaited all = {handles, count, false};
    ruct_wait wait = ruct_wait_begin_for(RUCT_WAIT_FOR_MESSAGE, describe, &all);
    for (int next = 0; found.active > 0 && found.first_failed < 0;) {
        unsigned failures = ruct_requests_failed;
        while (next < count && failures == ruct_requests_failed) {
            if (state_of(handles[next]) == RUCT_REQUEST_ACTIVE) {
                ruct_wait_turn(&wait);
            } else {
                next++;
            }
        }
        /* Another thread's MPI_Cancel may have made a send active again. */
        if (RUCT_LIKELY(failures == ruct_requests_failed && !ruct_lock_is_mutex())) {
            break;
        }
        RUCT_TRY(count_states(count, handles, &found));
        next = next < count ? next : 0;
    }
    return conclude_many(WAIT, count, handles, NULL, statuses, failure);
}

RUCT_FLATTEN int PMPI_Waitall(int count, MPI_Request requests[], MPI_Status *statuses)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(MPI_COMM_NULL, &failure,
                              wait_all(count, requests, statuses, &failure));
}

static ruct_error test_all(manner how, int count, MPI_Request *handles, int *flag,
                           MPI_Status *statuses, ruct_mpi_failure *failure)
{
    state_counts found;
    RUCT_REQUIRE_POINTER(flag);
    for (int rounds = 0; ruct_progress_poll_again(&rounds) && ruct_progress_pending > 0;) {
    }
    RUCT_TRY(count_states(count, handles, &found));
    *flag = found.active + found.interrupted == 0;
    if (*flag || found.first_failed >= 0) {
        return conclude_many(how, count, handles, NULL, statuses, failure);
    }
    ruct_progress_idle(describe, &(awaited){handles, count, false});
    return RUCT_OK;
}

int PMPI_Testall(int count, MPI_Request requests[], int *flag, MPI_Status *statuses)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(MPI_COMM_NULL, &failure,
                              test_all(TEST, count, requests, flag, statuses, &failure));
}

int PMPI_Request_get_status_all(int count, const MPI_Request requests[], int *flag,
                                MPI_Status *statuses)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(
        MPI_COMM_NULL, &failure,
        test_all(INSPECT, count, (MPI_Request *)requests, flag, statuses, &failure));
}

static bool none_has_ended(const state_counts *found)
{
    return found->ended == 0 && found->active > 0;
}

/* Counts the states once some request has ended or none is active, or, unless `wait`, after a poll.
 */
static ruct_error seek(bool wait, int count, const MPI_Request *handles, state_counts *found)
{
    unsigned ended = ruct_requests_ended;
    for (int rounds = 0; ruct_progress_poll_again(&rounds) && ended == ruct_requests_ended;) {
    }
    RUCT_TRY(count_states(count, handles, found));
    while (wait && none_has_ended(found)) {
        await_any_end(&(awaited){handles, count, true});
        RUCT_TRY(count_states(count, handles, found));
    }
    if (none_has_ended(found)) {
        ruct_progress_idle(describe, &(awaited){handles, count, true});
    }
    return RUCT_OK;
}

static ruct_error complete_any(manner how, int count, MPI_Request *handles, int *index, int *flag,
                               MPI_Status *status, ruct_mpi_failure *failure)
{
    state_counts found;
    RUCT_REQUIRE_POINTER(index);
    RUCT_REQUIRE_POINTER(flag);
    RUCT_TRY(seek(how == WAIT, count, handles, &found));
    *flag = !none_has_ended(&found);
    if (found.ended > 0) {
        *index = found.first_ended;
        *flag = found.interrupted == 0 || !is_under_way(handles[*index]);
        return conclude(how, &handles[*index], status, failure);
    }
    *index = MPI_UNDEFINED;
    if (*flag) {
        give_empty(status);
    }
    return RUCT_OK;
}

int PMPI_Waitany(int count, MPI_Request requests[], int *which, MPI_Status *status)
{
    int flag;
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(MPI_COMM_NULL, &failure,
                              complete_any(WAIT, count, requests, which, &flag, status, &failure));
}

int PMPI_Testany(int count, MPI_Request requests[], int *which, int *flag, MPI_Status *status)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(MPI_COMM_NULL, &failure,
                              complete_any(TEST, count, requests, which, flag, status, &failure));
}

int PMPI_Request_get_status_any(int count, const MPI_Request requests[], int *which, int *flag,
                                MPI_Status *status)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(
        MPI_COMM_NULL, &failure,
        complete_any(INSPECT, count, (MPI_Request *)requests, which, flag, status, &failure));
}

static ruct_error complete_some(manner how, int count, MPI_Request *handles, int *outcount,
                                int *array_of_indices, MPI_Status *statuses,
                                ruct_mpi_failure *failure)
{
    state_counts found;
    RUCT_REQUIRE_POINTER(outcount);
    if (count > 0) {
        RUCT_REQUIRE_POINTER(array_of_indices);
    }
    RUCT_TRY(seek(how == WAIT, count, handles, &found));
    *outcount = found.ended + found.active > 0 ? found.ended : MPI_UNDEFINED;
    /* All are listed first, since more may end while the program is called back for one. */
    for (int i = found.first_ended, listed = 0; listed < found.ended; i++) {
        if (state_of(handles[i]) == RUCT_REQUEST_ENDED) {
            array_of_indices[listed++] = i;
        }
    }
    return conclude_many(how, found.ended, handles, array_of_indices, statuses, failure);
}

int PMPI_Waitsome(int incount, MPI_Request requests[], int *outcount, int indices[],
                  MPI_Status *statuses)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(
        MPI_COMM_NULL, &failure,
        complete_some(WAIT, incount, requests, outcount, indices, statuses, &failure));
}

int PMPI_Testsome(int incount, MPI_Request requests[], int *outcount, int indices[],
                  MPI_Status *statuses)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(
        MPI_COMM_NULL, &failure,
        complete_some(TEST, incount, requests, outcount, indices, statuses, &failure));
}

int PMPI_Request_get_status_some(int incount, const MPI_Request requests[], int *outcount,
                                 int indices[], MPI_Status *statuses)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(MPI_COMM_NULL, &failure,
                              complete_some(INSPECT, incount, (MPI_Request *)requests, outcount,
                                            indices, statuses, &failure));
}
