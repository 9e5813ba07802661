#include "tracker/lobby.h"

#include <stdlib.h>
#include <string.h>

ruct_error ruct_origin_read(const ruct_frame *frame, ruct_origin *origin)
{
    char *copy = calloc(1, frame->length + 3); /* A NUL for each field, since any may be absent. */
    if (copy == NULL) {
        return ruct_fail_no_memory("a host's name");
    }
    if (frame->length > 0) {
        memcpy(copy, frame->payload, frame->length);
    }
    const char *place = copy + strlen(copy) + 1;
    *origin = (ruct_origin){copy, *place != '\0' ? place : copy, place + strlen(place) + 1};
    return RUCT_OK;
}

static ruct_error check_task(const ruct_lobby *lobby, const char *task)
{
    if (*task == '\0') {
        return ruct_fail(RUCT_ERR_SETTING, "the tracker numbers workers by task, and this one has "
                                           "no " RUCT_ENV_TASK_ID " or " RUCT_ENV_RANK);
    }
    for (int i = 0; i < lobby->count; i++) {
        if (strcmp(lobby->guests[i].origin.task, task) == 0) {
            return ruct_fail(RUCT_ERR_ALREADY_REGISTERED,
                             "task \"%.64s\" registered twice: a worker on %.64s has it already",
                             task, lobby->guests[i].origin.host);
        }
    }
    return RUCT_OK;
}

ruct_error ruct_lobby_enter(ruct_lobby *lobby, ruct_peer *peer, const ruct_frame *frame)
{
    ruct_guest *guests = realloc(lobby->guests, ((size_t)lobby->count + 1) * sizeof *guests);
    if (guests == NULL) {
        return ruct_fail_no_memory("a worker");
    }
    lobby->guests = guests;
    ruct_origin origin;
    RUCT_TRY(ruct_origin_read(frame, &origin));
    ruct_error error =
        lobby->numbering == RUCT_NUMBER_BY_TASK ? check_task(lobby, origin.task) : RUCT_OK;
    if (error == RUCT_OK) {
        guests[lobby->count++] = (ruct_guest){peer, origin};
    } else {
        free(origin.host);
    }
    return error;
}

void ruct_lobby_leave(ruct_lobby *lobby, const ruct_peer *peer)
{
    for (int i = 0; i < lobby->count; i++) {
        if (lobby->guests[i].peer == peer) {
            free(lobby->guests[i].origin.host);
            lobby->guests[i] = lobby->guests[--lobby->count];
            return;
        }
    }
}

static int by_task(const void *left, const void *right)
{
    const ruct_guest *a = left;
    const ruct_guest *b = right;
    return strverscmp(a->origin.task, b->origin.task);
}

static int by_host(const void *left, const void *right)
{
    const ruct_guest *a = left;
    const ruct_guest *b = right;
    int order = strverscmp(a->origin.host, b->origin.host);
    order = order != 0 ? order : strcmp(a->origin.place, b->origin.place);
    return order != 0 ? order : by_task(a, b);
}

void ruct_lobby_sort(ruct_lobby *lobby)
{
    qsort(lobby->guests, (size_t)lobby->count, sizeof *lobby->guests,
          lobby->numbering == RUCT_NUMBER_BY_TASK ? by_task : by_host);
}

void ruct_lobby_clear(ruct_lobby *lobby)
{
    while (lobby->count > 0) {
        free(lobby->guests[--lobby->count].origin.host);
    }
    free(lobby->guests);
    lobby->guests = NULL;
}
