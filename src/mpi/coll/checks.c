#include "mpi/coll/collectives.h"

ruct_error ruct_launch_request(const ruct_call *call, ruct_operands operands, ruct_mode mode)
{
    if (mode.request == NULL) {
        free(operands.kinds);
        return ruct_check_pointer("request", mode.request);
    }
    ruct_request *request;
    RUCT_TRY(mode.kind == RUCT_MODE_PERSISTENT ? ruct_collective_prepare(call, operands, &request)
                                               : ruct_collective_start(call, operands, &request));
    *mode.request = ruct_request_handle(request);
    return RUCT_OK;
}

RUCT_COLD static ruct_error blame_entry(ruct_error error, int index)
{
    return ruct_fail(error, "for rank %d, %s", index, ruct_error_message());
}

ruct_error ruct_check_counts(const char *name, int ranks, ruct_blocks *blocks)
{
    RUCT_TRY(ruct_check_pointer(name, blocks->counts));
    blocks->longest = 0;
    for (int i = 0; i < ranks; i++) {
        ruct_error error = ruct_check_count(name, ruct_blocks_entry(blocks, blocks->counts, i),
                                            ruct_blocks_kind(blocks, i)->type);
        if (error != RUCT_OK) {
            return blame_entry(error, i);
        }
        blocks->longest = RUCT_MAX(blocks->longest, ruct_blocks_size(blocks, i));
    }
    return RUCT_OK;
}

/* Checks a listed block as a buffer, and finds out which memory it lies in. */
static ruct_error check_block(const ruct_side *side, const ruct_blocks *blocks, int index,
                              ruct_block_kind *kind)
{
    const void *address =
        side->buffer == MPI_IN_PLACE ? side->buffer : ruct_blocks_address(blocks, index);
    ruct_data view;
    RUCT_TRY(ruct_check_buffer(side->names, address, ruct_blocks_entry(blocks, side->counts, index),
                               kind->type, &view));
    kind->memory = view.memory;
    return RUCT_OK;
}

static ruct_error begin_lists(const ruct_side *side, ruct_blocks *blocks)
{
    *blocks = (ruct_blocks){.form = RUCT_BLOCKS_LISTED,
                            .wide = side->wide,
                            .buffer = side->buffer,
                            .counts = side->counts,
                            .displacements = side->displacements};
    RUCT_TRY(ruct_check_pointer(side->names.count, side->counts));
    return ruct_check_pointer(side->displacements_name, side->displacements);
}

static ruct_error check_listed(const ruct_side *side, int ranks, ruct_type *type,
                               ruct_blocks *blocks)
{
    RUCT_TRY(begin_lists(side, blocks));
    blocks->kind.type = type;
    RUCT_TRY(ruct_check_counts(side->names.count, ranks, blocks));
    /* One buffer lies in one kind of memory, so any block that has bytes speaks for all. */
    int first = 0;
    while (first < ranks - 1 && ruct_blocks_size(blocks, first) == 0) {
        first++;
    }
    return check_block(side, blocks, first, &blocks->kind);
}

ruct_error ruct_check_side(const ruct_side *side, int ranks, ruct_type **type, ruct_data *data,
                           ruct_blocks *blocks)
{
    RUCT_TRY(ruct_check_type(side->names.type, side->type, type));
    if (side->form == RUCT_BLOCKS_LISTED) {
        return check_listed(side, ranks, *type, blocks);
    }
    RUCT_TRY(ruct_check_count(side->names.count, side->count, *type));
    MPI_Count count = (*type)->size > 0 ? side->count : 0;
    blocks->form = side->form;
    blocks->longest = (size_t)(count * (*type)->size);
    if (side->form == RUCT_BLOCKS_EQUAL && __builtin_mul_overflow(count, ranks, &count)) {
        count = INT64_MAX;
    }
    return ruct_check_buffer(side->names, side->buffer, count, *type, data);
}

ruct_error ruct_check_typed_side(const ruct_side *side, int ranks, ruct_block_kind *kinds,
                                 ruct_blocks *blocks)
{
    RUCT_TRY(begin_lists(side, blocks));
    RUCT_TRY(ruct_check_pointer(side->names.type, (const void *)side->types));
    blocks->kinds = kinds;
    for (int i = 0; i < ranks; i++) {
        /* Programs leave the types of empty blocks null. */
        kinds[i] = (ruct_block_kind){.type = &ruct_predefined_types[RUCT_TYPE_BYTE]};
        if (ruct_blocks_entry(blocks, side->counts, i) == 0) {
            continue;
        }
        ruct_error error = ruct_check_type(side->names.type, side->types[i], &kinds[i].type);
        if (error == RUCT_OK) {
            error = check_block(side, blocks, i, &kinds[i]);
        }
        if (error != RUCT_OK) {
            return blame_entry(error, i);
        }
    }
    return ruct_check_counts(side->names.count, ranks, blocks);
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
