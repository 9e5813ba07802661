#include "tracker/pending.h"

#include <stdlib.h>
#include <string.h>

ruct_error ruct_registration_parse(const ruct_frame *frame, ruct_registration *registration)
{
    char *copy = calloc(1, frame->length + 3); /* A NUL for each field, since any may be absent. */
    if (copy == NULL) {
        return ruct_fail_no_memory("a host's name");
    }
    if (frame->length > 0) {
        memcpy(copy, frame->payload, frame->length);
    }
    const char *host_id = copy + strlen(copy) + 1;
    *registration =
        (ruct_registration){copy, *host_id != '\0' ? host_id : copy, host_id + strlen(host_id) + 1};
    return RUCT_OK;
}

static ruct_error check_task(const ruct_pending_list *pending, const char *task)
{
    if (*task == '\0') {
        return ruct_fail(RUCT_ERR_SETTING, "the tracker numbers workers by task, and this one has "
                                           "no " RUCT_ENV_TASK_ID " or " RUCT_ENV_RANK);
    }
    for (int i = 0; i < pending->count; i++) {
        if (strcmp(pending->workers[i].registration.task, task) == 0) {
            return ruct_fail(RUCT_ERR_ALREADY_REGISTERED,
                             "task \"%.64s\" registered twice: a worker on %.64s has it already",
                             task, pending->workers[i].registration.host);
        }
    }
    return RUCT_OK;
}

ruct_error ruct_pending_add(ruct_pending_list *pending, ruct_peer *peer, const ruct_frame *frame)
{
    ruct_pending_worker *workers =
        realloc(pending->workers, ((size_t)pending->count + 1) * sizeof *workers);
    if (workers == NULL) {
        return ruct_fail_no_memory("a worker");
    }
    pending->workers = workers;
    ruct_registration registration;
    RUCT_TRY(ruct_registration_parse(frame, &registration));
    ruct_error error = pending->numbering == RUCT_NUMBER_BY_TASK
                           ? check_task(pending, registration.task)
                           : RUCT_OK;
    if (error == RUCT_OK) {
        workers[pending->count++] = (ruct_pending_worker){peer, registration};
    } else {
        free(registration.host);
    }
    return error;
}

void ruct_pending_remove(ruct_pending_list *pending, const ruct_peer *peer)
{
    for (int i = 0; i < pending->count; i++) {
        if (pending->workers[i].peer == peer) {
            free(pending->workers[i].registration.host);
            pending->workers[i] = pending->workers[--pending->count];
            return;
        }
    }
}

static int by_task(const void *left, const void *right)
{
    const ruct_pending_worker *a = left;
    const ruct_pending_worker *b = right;
    return strverscmp(a->registration.task, b->registration.task);
}

static int by_host(const void *left, const void *right)
{
    const ruct_pending_worker *a = left;
    const ruct_pending_worker *b = right;
    int order = strverscmp(a->registration.host, b->registration.host);
    order = order != 0 ? order : strcmp(a->registration.host_id, b->registration.host_id);
    return order != 0 ? order : by_task(a, b);
}

void ruct_pending_sort(ruct_pending_list *pending)
{
    qsort(pending->workers, (size_t)pending->count, sizeof *pending->workers,
          pending->numbering == RUCT_NUMBER_BY_TASK ? by_task : by_host);
}

void ruct_pending_clear(ruct_pending_list *pending)
{
    while (pending->count > 0) {
        free(pending->workers[--pending->count].registration.host);
    }
    free(pending->workers);
    pending->workers = NULL;
}
