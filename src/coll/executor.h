/* Runs a plan over UCX. */
#pragma once

#include "coll/coll.h"

RUCT_MUST_USE ruct_status ruct_executor_begin(ruct_task *task);
RUCT_MUST_USE ruct_status ruct_executor_step(ruct_task *task);

/* The initialiser of an algorithm that is a plan. */
#define RUCT_PLANNED(name, plan)                                 \
    {                                                            \
        (name), ruct_executor_begin, ruct_executor_step, &(plan) \
    }
