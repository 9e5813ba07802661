/* Workers that have registered without a rank, and wait to be given one. */
#pragma once

#include "tracker/server.h"

typedef enum {
    RUCT_NUMBER_NEVER, /* Every worker must bring its rank. */
    RUCT_NUMBER_BY_HOST,
    RUCT_NUMBER_BY_TASK,
} ruct_numbering;

/* A REGISTER's payload. Whoever has it frees `host`, into which the others point. */
typedef struct {
    char *host;
    const char *place; /* Equal for the processes of one host. */
    const char *task;
} ruct_origin;

typedef struct {
    ruct_peer *peer;
    ruct_origin origin;
} ruct_guest;

/* A zeroed one is empty. */
typedef struct {
    ruct_guest *guests;
    int count;
    ruct_numbering numbering;
} ruct_lobby;

RUCT_MUST_USE ruct_error ruct_origin_read(const ruct_frame *frame, ruct_origin *origin);

RUCT_MUST_USE ruct_error ruct_lobby_enter(ruct_lobby *lobby, ruct_peer *peer,
                                          const ruct_frame *frame);

/* Forgets the peer, if it is there. Another worker may then take its place. */
void ruct_lobby_leave(ruct_lobby *lobby, const ruct_peer *peer);

/* Puts the guests in the order of their ranks. Digits compare as numbers: n2 is before n10. */
void ruct_lobby_sort(ruct_lobby *lobby);

void ruct_lobby_clear(ruct_lobby *lobby);
