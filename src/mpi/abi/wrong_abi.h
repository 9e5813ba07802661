/* Diagnoses a program that was compiled for one ABI and linked for another, or for two. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* For a handle that was refused with `error`. If it is a predefined one of another ABI, or one
 * that we lack, this replaces the recorded message. */
RUCT_COLD void ruct_abi_diagnose_handle(ruct_error error, uintptr_t handle);

/* The same for a level of thread support. */
RUCT_COLD void ruct_abi_diagnose_thread_level(int level);

/* Fails if the process holds a second MPI library, ours or another's. */
RUCT_MUST_USE ruct_error ruct_check_one_library(void);
