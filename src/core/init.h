/* Starts and stops every layer, in order. Both are collective over the job. */
#pragma once

#include "base/status.h"

RUCT_MUST_USE ruct_status ruct_core_start(void);
RUCT_MUST_USE ruct_status ruct_core_stop(void);
