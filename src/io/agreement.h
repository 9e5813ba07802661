/* How a file's ranks come to the same outcome of a collective call.
 *
 * Each rank tells all others which call it is in, whether it has failed, and a few numbers. If any
 * has failed, the first such rank also tells them why, and all fail. No rank gets past an agreement
 * before all have entered it.
 */
#pragma once

#include "coll/engine/task.h"

/* X(NAME, what a rank that is in it does) */
/* clang-format off */
#define RUCT_FILE_CALLS(X)                                                                  \
    X(OPEN, "opens") X(CLOSE, "closes") X(READ, "reads") X(WRITE, "writes")                 \
    X(ORDER, "makes an ordered access to") X(SET_VIEW, "sets the view of") X(SYNC, "syncs") \
    X(SET_SIZE, "resizes") X(PREALLOCATE, "preallocates") X(SET_INFO, "sets the hints of")  \
    X(SET_ATOMICITY, "sets the atomicity of") X(SEEK, "seeks in")
/* clang-format on */

typedef enum {
#define RUCT_FILE_CALL_ID(name, words) RUCT_FILE_##name,
    RUCT_FILE_CALLS(RUCT_FILE_CALL_ID)
#undef RUCT_FILE_CALL_ID
} ruct_file_call;

/* A rank's first failure in a call, kept until it can be told. It starts as RUCT_OK. */
typedef struct {
    ruct_error error;
    char cause[RUCT_ERROR_MESSAGE_MAX];
} ruct_fault;

/* Keeps `error` and this thread's cause, unless it is RUCT_OK or there is a failure already. */
void ruct_fault_note(ruct_fault *fault, ruct_error error);

/* Gives that failure, with its cause recorded again for this thread. */
RUCT_MUST_USE static inline ruct_error ruct_fault_result(const ruct_fault *fault)
{
    return fault->error != RUCT_OK ? ruct_fail(fault->error, "%s", fault->cause) : RUCT_OK;
}

/* With the rest of an entry, this shares a cache line with a step's flag (shm/arena.h). */
#define RUCT_AGREEMENT_PAYLOAD 40

typedef struct {
    alignas(int64_t) char payload[RUCT_AGREEMENT_PAYLOAD];
    ruct_file_call call;
    ruct_error error;
} ruct_agreement_entry;

/* One runs at a time. */
typedef struct {
    ruct_team *team;
    ruct_agreement_entry *entries; /* By rank. */
    ruct_agreement_entry own;
    const ruct_fault *fault;
    int failed_rank; /* Once its cause is being broadcast, and otherwise -1. */
    char cause[RUCT_ERROR_MESSAGE_MAX];
    ruct_task task;
} ruct_agreement;

/* `function` is the MPI function's name, for reports. `fault` must last until the end. */
void ruct_agreement_start(ruct_agreement *agreement, ruct_file_call call, const char *function,
                          const ruct_fault *fault, const void *payload, size_t size);

/* RUCT_PENDING, or the outcome. The wait loop moves it on. */
RUCT_MUST_USE ruct_error ruct_agreement_test(ruct_agreement *agreement);

/* Both of those, and the wait. `error` is this rank's outcome, whose cause is the latest. */
RUCT_MUST_USE ruct_error ruct_agreement_run(ruct_agreement *agreement, ruct_file_call call,
                                            ruct_error error, const void *payload, size_t size);

/* Valid from the end of one agreement to the start of the next. */
static inline const void *ruct_agreement_payload(const ruct_agreement *agreement, int rank)
{
    return agreement->entries[rank].payload;
}

/* The same, for a payload that starts with a number. */
static inline int64_t ruct_agreement_number(const ruct_agreement *agreement, int rank)
{
    int64_t number;
    memcpy(&number, agreement->entries[rank].payload, sizeof number);
    return number;
}

/* Fails unless all ranks' payloads start with the same number, which came from the argument `name`.
 */
RUCT_MUST_USE ruct_error ruct_agreement_check_same(const ruct_agreement *agreement,
                                                   const char *name);

/* As a ruct_describer. */
RUCT_COLD void ruct_agreement_describe(const void *agreement, ruct_wait_reason *wait_reason);
