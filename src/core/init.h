/* Starts and stops every layer, in order. Both are collective over the job. */
#pragma once

#include "base/error.h"

RUCT_MUST_USE ruct_error ruct_core_start(void);
RUCT_MUST_USE ruct_error ruct_core_stop(void);
