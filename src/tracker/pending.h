/* Pending registrations: workers that have registered without a rank (ructrun --tracker-only) and
 * wait to be assigned one. The list owns their registrations; the server owns their peers. */
#pragma once

#include "tracker/server.h"

typedef enum {
    RUCT_NUMBER_NEVER, /* Every worker must bring its rank. */
    RUCT_NUMBER_BY_HOST,
    RUCT_NUMBER_BY_TASK,
} ruct_numbering;

/* The parsed payload of a REGISTER frame. Its owner frees `host`, into whose allocation the other
 * fields point. */
typedef struct {
    char *host;
    const char *host_id; /* Equal for the processes of one host. */
    const char *task;
} ruct_registration;

typedef struct {
    ruct_peer *peer;
    ruct_registration registration;
} ruct_pending_worker;

/* A zeroed one is empty. */
typedef struct {
    ruct_pending_worker *workers;
    int count;
    ruct_numbering numbering;
} ruct_pending_list;

RUCT_MUST_USE ruct_error ruct_registration_parse(const ruct_frame *frame,
                                                 ruct_registration *registration);

RUCT_MUST_USE ruct_error ruct_pending_add(ruct_pending_list *pending, ruct_peer *peer,
                                          const ruct_frame *frame);

/* Removes the peer, if it is listed, so that another worker can replace it. */
void ruct_pending_remove(ruct_pending_list *pending, const ruct_peer *peer);

/* Sorts the workers into the order in which they get ranks. Digits compare as numbers: n2 is before
 * n10. */
void ruct_pending_sort(ruct_pending_list *pending);

void ruct_pending_clear(ruct_pending_list *pending);
