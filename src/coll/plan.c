#include "coll/plan.h"

#include <stdlib.h>

/* Fits L2 twice over, yet makes few calls to a GPU's driver. */
#define TILE (128 * RUCT_KIB)

/* Gives the bytes where they lie if they are plain, and otherwise packs them into `tile`. */
static ruct_status view(const ruct_span *span, size_t offset, size_t size, char *tile,
                        const char **bytes)
{
    if (ruct_data_is_plain(&span->data)) {
        *bytes = (const char *)ruct_span_bytes(span) + offset;
        return RUCT_OK;
    }
    *bytes = tile;
    return ruct_data_read(&span->data, span->offset + offset, size, tile);
}

static ruct_status reduce_tiles(const ruct_reduction *reduction, const ruct_round *round,
                                char *tiles, size_t tile)
{
    for (size_t offset = 0; offset < round->out.size; offset += tile) {
        size_t size = RUCT_MIN(tile, round->out.size - offset);
        const char *left;
        const char *right;
        RUCT_TRY(view(&round->left, offset, size, tiles, &left));
        RUCT_TRY(view(&round->right, offset, size, tiles + tile, &right));
        ruct_reduce(reduction, tiles, left, right, size / reduction->element_size);
        RUCT_TRY(ruct_data_write(&round->out.data, round->out.offset + offset, size, tiles));
    }
    return RUCT_OK;
}

static ruct_status reduce(const ruct_call *call, const ruct_round *round)
{
    const ruct_reduction *reduction = call->reduction;
    if (ruct_data_is_plain(&round->out.data) && ruct_data_is_plain(&round->left.data) &&
        ruct_data_is_plain(&round->right.data)) {
        ruct_reduce(reduction, ruct_span_bytes(&round->out), ruct_span_bytes(&round->left),
                    ruct_span_bytes(&round->right), round->out.size / reduction->element_size);
        return RUCT_OK;
    }
    size_t tile = ruct_call_whole_elements(call, RUCT_MIN(round->out.size, TILE));
    char *tiles = malloc(2 * tile);
    if (tiles == NULL) {
        return ruct_fail_no_memory("a reduction");
    }
    ruct_status status = reduce_tiles(reduction, round, tiles, tile);
    free(tiles);
    return status;
}

ruct_status ruct_round_finish(const ruct_call *call, const ruct_round *round)
{
    if (round->then == RUCT_THEN_NOTHING || round->out.size == 0) {
        return RUCT_OK;
    }
    if (round->then == RUCT_THEN_REDUCE) {
        return reduce(call, round);
    }
    return ruct_data_copy(&round->out.data, round->out.offset, &round->left.data,
                          round->left.offset, round->out.size);
}
