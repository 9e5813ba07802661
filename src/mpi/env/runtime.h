/* The library's life, which the world model (MPI_Init) and any number of sessions share.
 *
 * The first of them starts the core, together with all other ranks. A rank can leave its job only
 * once, so the core must outlast every session that may yet come. If there has been a session, it
 * idles (core/init.h) whenever none is in force, and stops when the process exits. Otherwise it
 * stops in MPI_Finalize, or only pauses there if the executable imports MPI_Session_init. While it
 * idles or pauses, calls are refused as if it had stopped.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

/* `thread_level` is valid, and in the ABI's numbers. Call it inside RUCT_CALL_ANYTIME. */
RUCT_MUST_USE ruct_error ruct_runtime_retain(int thread_level, bool for_session);

/* `freed_requests` counts the caller's that are still under way (core/request.h). None is left when
 * this returns. */
RUCT_MUST_USE ruct_error ruct_runtime_release(const size_t *freed_requests);

/* The highest that has been asked for; MPI_THREAD_MULTIPLE before the first start. */
int ruct_runtime_thread_level(void);

/* Such as "MPI_THREAD_SINGLE". */
const char *ruct_thread_level_name(int level);

/* Threads may open sessions, and make the info objects for that, before the library's lock is in
 * use. So the calls that are allowed at any time also take turns by these. They nest. The second
 * returns `code`. */
void ruct_runtime_guard(void);
int ruct_runtime_unguard(int code);

/* For a forked child, in which the thread that held the guard may be gone. */
void ruct_runtime_reset_guard(void);
