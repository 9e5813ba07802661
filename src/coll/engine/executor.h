/* Runs a plan (plan.h) with messages. Its state lives in the task. */
#pragma once

#include "coll/engine/task.h"

RUCT_MUST_USE ruct_error ruct_executor_begin(ruct_task *task);
RUCT_MUST_USE ruct_error ruct_executor_step(ruct_task *task);
void ruct_executor_abandon(ruct_task *task, int cause);

/* A member for whose message, or receive, the pending task waits; or RUCT_NO_PEER. */
int ruct_executor_find_awaited(const ruct_task *task);

/* The initialiser of an algorithm that is a plan. */
#define RUCT_PLANNED(name, plan)                                                        \
    {                                                                                   \
        (name), ruct_executor_begin, ruct_executor_step, &(plan), ruct_executor_abandon \
    }
