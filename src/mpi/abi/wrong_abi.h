/* Tells a user whose program was compiled for one ABI, and linked for another, which and why. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* For a handle that was refused with `status`. If it is a predefined one of another ABI, or one
 * that we lack, this replaces the recorded message. */
RUCT_COLD void ruct_suspect_handle(ruct_error error, uintptr_t handle);

/* The same for a level of thread support. */
RUCT_COLD void ruct_suspect_thread_level(int level);

/* Fails if the process holds a second MPI library, ours or another's. */
RUCT_MUST_USE ruct_error ruct_check_one_library(void);
