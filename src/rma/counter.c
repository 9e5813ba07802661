#include "rma/counter.h"

#include "rma/access.h"
#include "rma/passive.h"

ruct_error ruct_counter_create(ruct_comm *comm, ruct_counter **counter)
{
    ruct_win_spec spec = {.flavor = RUCT_WIN_ALLOCATED,
                          .size = comm->team.rank == 0 ? sizeof(int64_t) : 0,
                          .unit = 1,
                          .is_lockless = true};
    RUCT_TRY(ruct_win_create(comm, &spec, sizeof(ruct_win), counter));
    return ruct_win_lock_all(*counter, true);
}

void ruct_counter_free(ruct_counter *counter)
{
    ruct_win_close(counter);
    ruct_object_release(&counter->object);
}

static ruct_error update(ruct_counter *counter, unsigned op_id, int64_t operand, int64_t *before)
{
    ruct_rma_op op;
    ruct_rma_op_bind(op_id, RUCT_TYPE_INT64_T, &op);
    ruct_target_buffer target = {.count = 1, .type = &ruct_predefined_types[RUCT_TYPE_INT64_T]};
    ruct_data origin = ruct_data_of_bytes(&operand, sizeof operand);
    ruct_data result = ruct_data_of_bytes(before, sizeof *before);
    RUCT_TRY(ruct_rma_accumulate(counter, target, op, &origin, &result, NULL));
    return ruct_win_flush(counter, 0, true);
}

ruct_error ruct_counter_fetch_add(ruct_counter *counter, int64_t amount, int64_t *before)
{
    return update(counter, RUCT_OP_SUM, amount, before);
}

ruct_error ruct_counter_set(ruct_counter *counter, int64_t value)
{
    int64_t before;
    return update(counter, RUCT_RMA_REPLACE, value, &before);
}
