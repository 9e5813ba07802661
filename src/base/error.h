/* The result of every internal call that can fail.
 *
 * Whoever finds a fault records its cause, once, with ruct_fail; callers pass the error up.
 * The message belongs to the calling thread and lasts until that thread's next failure.
 */
#pragma once

#include "base/compiler.h"

/* X(name, the MPI error class that a program sees) */
#define RUCT_ERRORS(X)                                                          \
    X(BUFFER, BUFFER)                                                           \
    X(COUNT, COUNT)                                                             \
    X(TYPE, TYPE)                                                               \
    X(TAG, TAG)                                                                 \
    X(COMM, COMM)                                                               \
    X(RANK, RANK)                                                               \
    X(REQUEST, REQUEST)                                                         \
    X(ROOT, ROOT)                                                               \
    X(GROUP, GROUP)                                                             \
    X(OP, OP)                                                                   \
    X(TOPOLOGY, TOPOLOGY)                                                       \
    X(DIMS, DIMS)                                                               \
    X(ARG, ARG)                                                                 \
    X(TRUNCATE, TRUNCATE)                                                       \
    X(OTHER, OTHER)                                                             \
    X(INTERN, INTERN)                                                           \
    X(INFO, INFO)                                                               \
    X(INFO_KEY, INFO_KEY)                                                       \
    X(INFO_NOKEY, INFO_NOKEY)                                                   \
    X(INFO_VALUE, INFO_VALUE)                                                   \
    X(KEYVAL, KEYVAL)                                                           \
    X(ABI, ABI)                                                                 \
    X(ERRHANDLER, ERRHANDLER)                                                   \
    X(NO_MEM, NO_MEM)                                                           \
    X(UNSUPPORTED, UNSUPPORTED_OPERATION)                                       \
    X(VALUE_TOO_LARGE, VALUE_TOO_LARGE)                                         \
    /* Only within a binding: its ruct_mpi_failure says what to raise. */       \
    X(DETAILED, INTERN)                                                         \
    X(MISMATCH, NOT_SAME)                                                       \
    X(SETTING, OTHER)                                                           \
    X(SYSTEM, OTHER)                                                            \
    X(TRANSPORT, OTHER)                                                         \
    X(DEVICE, OTHER)                                                            \
    /* A collective has failed, and has ended in the same way on every rank. */ \
    X(AGREED, OTHER)                                                            \
    /* Faults of the tracker's protocol. */                                     \
    X(ALREADY_REGISTERED, OTHER)                                                \
    X(WORLD_SIZE, OTHER)                                                        \
    X(NOT_REGISTERED, OTHER)                                                    \
    X(VERSION, OTHER)                                                           \
    X(TOKEN, OTHER)                                                             \
    X(MALFORMED_FRAME, OTHER)                                                   \
    X(NO_SUCH_KEY, OTHER)                                                       \
    X(PEER_LOST, PROC_ABORTED)                                                  \
    X(REVOKED, REVOKED)                                                         \
    X(TRACKER_UNREACHABLE, OTHER)                                               \
    X(START_TIMEOUT, OTHER)                                                     \
    /* Of ULFM's calls. */                                                      \
    X(PROC_FAILED, PROC_FAILED)                                                 \
    X(PROC_FAILED_PENDING, PROC_FAILED_PENDING)                                 \
    /* Of windows, files and sessions. */                                       \
    X(ACCESS, ACCESS)                                                           \
    X(AMODE, AMODE)                                                             \
    X(ASSERT, ASSERT)                                                           \
    X(BAD_FILE, BAD_FILE)                                                       \
    X(BASE, BASE)                                                               \
    X(CONVERSION, CONVERSION)                                                   \
    X(DISP, DISP)                                                               \
    X(DUP_DATAREP, DUP_DATAREP)                                                 \
    X(FILE, FILE)                                                               \
    X(FILE_EXISTS, FILE_EXISTS)                                                 \
    X(FILE_IN_USE, FILE_IN_USE)                                                 \
    X(IO, IO)                                                                   \
    X(LOCKTYPE, LOCKTYPE)                                                       \
    X(NO_SPACE, NO_SPACE)                                                       \
    X(NO_SUCH_FILE, NO_SUCH_FILE)                                               \
    X(QUOTA, QUOTA)                                                             \
    X(READ_ONLY, READ_ONLY)                                                     \
    X(RMA_ATTACH, RMA_ATTACH)                                                   \
    X(RMA_CONFLICT, RMA_CONFLICT)                                               \
    X(RMA_FLAVOR, RMA_FLAVOR)                                                   \
    X(RMA_RANGE, RMA_RANGE)                                                     \
    X(RMA_SHARED, RMA_SHARED)                                                   \
    X(RMA_SYNC, RMA_SYNC)                                                       \
    X(SESSION, SESSION)                                                         \
    X(SIZE, SIZE)                                                               \
    X(UNSUPPORTED_DATAREP, UNSUPPORTED_DATAREP)                                 \
    X(WIN, WIN)

typedef enum {
    RUCT_OK,
    RUCT_PENDING, /* Not a failure: the operation goes on, so ask again. */
#define RUCT_ERROR_VALUE(name, mpi_class) RUCT_ERR_##name,
    RUCT_ERRORS(RUCT_ERROR_VALUE)
#undef RUCT_ERROR_VALUE
} ruct_error;

#define RUCT_ERROR_MESSAGE_MAX 512

/* Returns from the calling function unless the call gives RUCT_OK. */
#define RUCT_TRY(call)                          \
    do {                                        \
        ruct_error tried_ = (call);             \
        if (RUCT_UNLIKELY(tried_ != RUCT_OK)) { \
            return tried_;                      \
        }                                       \
    } while (0)

/* Records the cause and gives `error`. The arguments may include the previous message.
 * These are macros so that compilers and analysers see which error comes back. */
#define ruct_fail(error, ...) (ruct_error_record(0, __VA_ARGS__), (error))
/* The same, with ": " and the words for errno appended. */
#define ruct_fail_errno(error, ...) (ruct_error_record(1, __VA_ARGS__), (error))
#define ruct_fail_no_memory(what) ruct_fail(RUCT_ERR_NO_MEM, "out of memory for %s", (what))

RUCT_COLD RUCT_PRINTF(2, 3) void ruct_error_record(int with_errno, const char *format, ...);

/* The cause of this thread's latest failure. */
const char *ruct_error_message(void);

/* Such as "RUCT_ERR_TOKEN". */
const char *ruct_error_name(ruct_error error);
