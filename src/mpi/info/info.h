/* Info objects as the arguments and results of other bindings. */
#pragma once

#include "core/info.h"
#include "mpi/common/binding.h"

/* For an argument that may be MPI_INFO_NULL, which gives NULL. */
RUCT_MUST_USE ruct_error ruct_check_hints(MPI_Info handle, const ruct_info **info);

/* Makes a new info, has `fill` fill it, and stores its handle in *result. */
RUCT_MUST_USE ruct_error ruct_output_info(const char *name, MPI_Info *result,
                                          ruct_error (*fill)(ruct_info *info, const void *source),
                                          const void *source);

/* Fills MPI_INFO_ENV, once the job has started. */
RUCT_MUST_USE ruct_error ruct_fill_info_env(int thread_level);
