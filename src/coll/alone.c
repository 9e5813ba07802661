/* A collective on a team of one: the input is the result. */
#include "coll/algorithms.h"

static ruct_status step(ruct_task *task)
{
    const ruct_call *call = &task->call;
    return ruct_data_copy(&call->receive, 0, &call->send, 0, call->bytes);
}

const ruct_algorithm ruct_alone = {.name = "alone", .step = step};
