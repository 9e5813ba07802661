#include "mpi/coll/collectives.h"

ruct_error ruct_launch_request(const ruct_call *call, ruct_operands operands, ruct_mode mode)
{
    if (mode.request == NULL) {
        free(operands.kinds);
        return ruct_check_pointer("request", mode.request);
    }
    ruct_request *request;
    RUCT_TRY(mode.kind == RUCT_MODE_PERSISTENT
                 ? ruct_collective_init_persistent(call, operands, &request)
                 : ruct_collective_start(call, operands, &request));
    *mode.request = ruct_request_handle(request);
    return RUCT_OK;
}

RUCT_COLD static ruct_error fail_for_rank(ruct_error error, int index)
{
    return ruct_fail(error, "for rank %d, %s", index, ruct_error_message());
}

ruct_error ruct_check_counts(const char *name, int ranks, ruct_blocks *blocks)
{
    RUCT_TRY(ruct_check_pointer(name, blocks->counts));
    blocks->count = ranks;
    blocks->longest = 0;
    for (int i = 0; i < ranks; i++) {
        ruct_error error = ruct_check_count(name, ruct_blocks_entry(blocks, blocks->counts, i),
                                            ruct_blocks_kind(blocks, i)->type);
        if (error != RUCT_OK) {
            return fail_for_rank(error, i);
        }
        blocks->longest = RUCT_MAX(blocks->longest, ruct_blocks_size(blocks, i));
    }
    return RUCT_OK;
}

/* Checks a listed block as a buffer, and finds out which memory it lies in. */
static ruct_error check_block(const ruct_buffer_args *args, const ruct_blocks *blocks, int index,
                              ruct_block_kind *kind)
{
    const void *address =
        args->buffer == MPI_IN_PLACE ? args->buffer : ruct_blocks_address(blocks, index);
    ruct_data view;
    RUCT_TRY(ruct_check_queued_buffer(
        args->names, address, ruct_blocks_entry(blocks, args->counts, index), kind->type, &view));
    kind->memory = view.memory;
    return RUCT_OK;
}

static ruct_error begin_lists(const ruct_buffer_args *args, ruct_blocks *blocks)
{
    *blocks = (ruct_blocks){.form = RUCT_BLOCKS_LISTED,
                            .wide = args->wide,
                            .buffer = args->buffer,
                            .counts = args->counts,
                            .displacements = args->displacements};
    RUCT_TRY(ruct_check_pointer(args->names.count, args->counts));
    return ruct_check_pointer(args->displacements_name, args->displacements);
}

static ruct_error check_listed(const ruct_buffer_args *args, int ranks, ruct_type *type,
                               ruct_blocks *blocks)
{
    RUCT_TRY(begin_lists(args, blocks));
    blocks->kind.type = type;
    RUCT_TRY(ruct_check_counts(args->names.count, ranks, blocks));
    /* One buffer lies in one kind of memory, so it is enough to classify one block that has bytes.
     */
    int first = 0;
    while (first < ranks - 1 && ruct_blocks_size(blocks, first) == 0) {
        first++;
    }
    return check_block(args, blocks, first, &blocks->kind);
}

ruct_error ruct_check_buffer_args(const ruct_buffer_args *args, int ranks, ruct_type **type,
                                  ruct_data *data, ruct_blocks *blocks)
{
    RUCT_TRY(ruct_check_type(args->names.type, args->type, type));
    if (args->form == RUCT_BLOCKS_LISTED) {
        return check_listed(args, ranks, *type, blocks);
    }
    RUCT_TRY(ruct_check_count(args->names.count, args->count, *type));
    MPI_Count count = (*type)->size > 0 ? args->count : 0;
    blocks->form = args->form;
    blocks->longest = (size_t)(count * (*type)->size);
    if (args->form == RUCT_BLOCKS_EQUAL && __builtin_mul_overflow(count, ranks, &count)) {
        count = INT64_MAX;
    }
    return ruct_check_queued_buffer(args->names, args->buffer, count, *type, data);
}

ruct_error ruct_check_alltoallw_args(const ruct_buffer_args *args, int ranks,
                                     ruct_block_kind *kinds, ruct_blocks *blocks)
{
    RUCT_TRY(begin_lists(args, blocks));
    RUCT_TRY(ruct_check_pointer(args->names.type, (const void *)args->types));
    blocks->kinds = kinds;
    for (int i = 0; i < ranks; i++) {
        /* Programs leave the types of empty blocks null. */
        kinds[i] = (ruct_block_kind){.type = &ruct_predefined_types[RUCT_TYPE_BYTE]};
        if (ruct_blocks_entry(blocks, args->counts, i) == 0) {
            continue;
        }
        ruct_error error = ruct_check_type(args->names.type, args->types[i], &kinds[i].type);
        if (error == RUCT_OK) {
            error = check_block(args, blocks, i, &kinds[i]);
        }
        if (error != RUCT_OK) {
            return fail_for_rank(error, i);
        }
    }
    return ruct_check_counts(args->names.count, ranks, blocks);
}

ruct_error ruct_check_own_block(const ruct_call *call, bool exactly)
{
    size_t sent = ruct_call_send_block(call, call->team->rank).size;
    size_t room = ruct_call_receive_block(call, call->team->rank).size;
    if (sent > room || (exactly && sent < room)) {
        return ruct_fail(sent > room ? RUCT_ERR_TRUNCATE : RUCT_ERR_COUNT,
                         "the counts and types say that this rank sends itself %zu bytes, but "
                         "receives %zu from itself",
                         sent, room);
    }
    return RUCT_OK;
}
