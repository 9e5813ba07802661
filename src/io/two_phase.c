#include "io/two_phase.h"

#include "bootstrap/deaths.h"

/* A block for the page cache should stay in the CPU's cache between its two copies. */
#define CACHED_BLOCK_BYTES ((int64_t)(512 * RUCT_KIB))

/* Longer pieces than these gain less from being joined than it costs to send them. On a cluster
 * file system, ranks that write within one stripe also contend for its lock. */
#define CACHED_PIECE_MAX ((int64_t)(16 * RUCT_KIB))
#define CLUSTER_PIECE_MAX ((int64_t)RUCT_MIB)

/* An aggregator reads the gaps too, which costs more than a call for each piece beyond these. */
#define CACHED_GAP_MAX ((int64_t)(4 * RUCT_KIB))
#define CLUSTER_GAP_MAX ((int64_t)(32 * RUCT_KIB))

/* About what a rank can copy from the page cache in the time of a round's messages. */
#define ROUND_COST_BYTES ((int64_t)(32 * RUCT_KIB))

#define PAGE_BYTES ((int64_t)(4 * RUCT_KIB))

/* Blocks cut runs, so an offer leaves room for more rows than it has runs. */
#define OFFERED_RUNS ((int64_t)RUCT_ROUND_ROWS * 3 / 4)

/* This rank's messages to or from one aggregator. */
typedef struct {
    int rank;
    int64_t bytes;
    ruct_transfer rows;
    ruct_transfer data; /* Unless there are no bytes. */
} share;

typedef struct ruct_two_phase {
    int64_t block_size;
    ruct_cursor scout; /* Ahead of the access's cursor by up to OFFERED_RUNS. */
    ruct_data chunk;   /* What has been offered. */
    ruct_file_rows *rows;
    int share_count;
    int shares_ended;
    bool aggregating;
    ruct_aggregator aggregator;
    share shares[];
} ruct_two_phase;

static int64_t block_size_of(const ruct_file *file)
{
    int64_t most = file->hints.buffer_size;
    int64_t stripe = file->hints.striping_unit;
    if (stripe > 0) {
        /* Short stripes are joined, to keep rounds few. */
        int64_t stripes = RUCT_MAX(RUCT_MIN(most, CACHED_BLOCK_BYTES) / stripe, 1);
        return RUCT_MIN(most, stripes * stripe);
    }
    if (file->in_page_cache) {
        return RUCT_MIN(most, CACHED_BLOCK_BYTES);
    }
    /* No more than the ranks can bring each aggregator in a round, or some would have no work. It
     * is a power of two, as stripes usually are. */
    unsigned ranks_each = (unsigned)(file->comm->team.size / file->hints.aggregators);
    int64_t brought = RUCT_ROUND_BYTES << (31 - __builtin_clz(ranks_each));
    return RUCT_MIN(most, brought);
}

ruct_error ruct_two_phase_prepare(ruct_access *access)
{
    const ruct_file *file = access->file;
    size_t block = (size_t)block_size_of(file);
    size_t sizes[] = {sizeof(ruct_two_phase) + (size_t)file->hints.aggregators * sizeof(share),
                      RUCT_ROUND_ROWS * sizeof(ruct_file_rows),
                      RUCT_BATCH_ROWS * sizeof(ruct_file_rows),
                      RUCT_BATCH_BYTES,
                      ruct_coverage_size(block),
                      block};
    size_t starts[RUCT_LENGTH(sizes) + 1] = {0};
    for (size_t i = 0; i < RUCT_LENGTH(sizes); i++) {
        starts[i + 1] = starts[i] + ruct_round_up(sizes[i], RUCT_CACHE_LINE);
    }
    ruct_workspace_give_back(&access->workspace);
    RUCT_TRY(ruct_workspace_take(starts[RUCT_LENGTH(sizes)], &access->workspace));

    char *bytes = access->workspace.bytes;
    ruct_two_phase *state = access->two_phase = (void *)bytes;
    state->block_size = (int64_t)block;
    state->scout = access->cursor;
    state->rows = (void *)(bytes + starts[1]);
    state->aggregator.access = access;
    state->aggregator.rows = (void *)(bytes + starts[2]);
    state->aggregator.data = bytes + starts[3];
    state->aggregator.coverage.words = (void *)(bytes + starts[4]);
    state->aggregator.block.bytes = bytes + starts[5];
    return RUCT_OK;
}

/* The bytes that fit in a round, of the `most` that come next. The scout only moves forwards, so
 * all rounds together walk the view once. */
static int64_t bytes_that_fit(ruct_access *access, int64_t most)
{
    ruct_cursor *scout = &access->two_phase->scout;
    const ruct_cursor *cursor = &access->cursor;
    ruct_file_rows rows;
    while (scout->runs - cursor->runs < OFFERED_RUNS &&
           ruct_cursor_take_rows(scout, cursor->position + most, RUCT_NO_OFFSET, &rows)) {
    }
    return RUCT_MIN(most, scout->position - cursor->position);
}

ruct_offer ruct_two_phase_offer(ruct_access *access)
{
    if (!ruct_access_has_more(access)) {
        return (ruct_offer){0};
    }
    ruct_data *chunk = &access->two_phase->chunk;
    ruct_fault_note(&access->fault, ruct_stream_next(&access->stream, chunk));
    if (access->fault.error != RUCT_OK) {
        return (ruct_offer){0};
    }
    ruct_cursor *cursor = &access->cursor;
    int64_t left = ruct_stream_left(&access->stream);
    int64_t low = ruct_cursor_offset(cursor);
    int64_t size = bytes_that_fit(access, RUCT_MIN((int64_t)chunk->bytes, RUCT_ROUND_BYTES));
    chunk->bytes = (size_t)size;
    return (ruct_offer){
        .low = low,
        .high = access->footprint.high,
        .horizon =
            size < left ? ruct_view_offset(cursor->view, cursor->position + size) : RUCT_NO_OFFSET,
        .bytes = left,
        .pieces = access->footprint.pieces,
    };
}

/* All offers as one. Sums saturate, which only makes an estimate rougher. */
typedef struct {
    ruct_offer all;
    int64_t spans;
    int ranks;
    bool neighbours_overlap;
} summary;

static int64_t add(int64_t a, int64_t b)
{
    return RUCT_MIN(a + b, RUCT_OFFSET_MAX / 4);
}

static summary summarise(const ruct_file *file)
{
    summary s = {.all = {.low = RUCT_NO_OFFSET, .horizon = RUCT_NO_OFFSET}};
    const ruct_offer *previous = NULL;
    for (int rank = 0; rank < file->comm->team.size; rank++) {
        const ruct_offer *offer = ruct_offer_of(file, rank);
        if (offer->bytes > 0) {
            s.all.low = RUCT_MIN(s.all.low, offer->low);
            s.all.high = RUCT_MAX(s.all.high, offer->high);
            s.all.horizon = RUCT_MIN(s.all.horizon, offer->horizon);
            s.all.bytes = add(s.all.bytes, offer->bytes);
            s.all.pieces = add(s.all.pieces, offer->pieces);
            s.spans = add(s.spans, offer->high - offer->low);
            s.ranks++;
            s.neighbours_overlap |=
                previous != NULL && ruct_offer_meets(previous, offer->low, offer->high);
            previous = offer;
        }
    }
    return s;
}

bool ruct_two_phase_is_over(const ruct_file *file)
{
    for (int rank = 0; rank < file->comm->team.size; rank++) {
        if (ruct_offer_of(file, rank)->bytes > 0) {
            return false;
        }
    }
    return true;
}

bool ruct_two_phase_pays(const ruct_file *file, bool writing)
{
    if ((writing ? file->hints.aggregate_writes : file->hints.aggregate_reads) ==
        RUCT_HINT_ENABLE) {
        return true;
    }
    summary s = summarise(file);
    int64_t piece_max = file->in_page_cache ? CACHED_PIECE_MAX : CLUSTER_PIECE_MAX;
    if (s.ranks < 2 || s.all.bytes / RUCT_MAX(s.all.pieces, 1) > piece_max) {
        return false;
    }
    int64_t span = s.all.high - s.all.low;
    int64_t gap_max = file->in_page_cache ? CACHED_GAP_MAX : CLUSTER_GAP_MAX;
    if (!writing && (span - s.all.bytes) / RUCT_MAX(s.all.pieces, 1) > gap_max) {
        return false;
    }
    bool interleaved = s.neighbours_overlap || s.spans > span;
    if (!file->in_page_cache) {
        return interleaved || span <= (int64_t)file->hints.aggregators * block_size_of(file);
    }
    /* An aggregator copies each byte some three times, and a rank that sieves copies its span. */
    bool sieving_is_cheaper = !writing && file->hints.sieve_reads != RUCT_HINT_DISABLE &&
                              s.spans <= 3 * s.all.bytes + s.ranks * ROUND_COST_BYTES;
    return interleaved && !sieving_is_cheaper && s.all.pieces > 2 * (int64_t)s.ranks;
}

/* Starts this rank's messages for the block that ends at `high`. If the rows run out, the rest
 * waits for the next round. */
static void start_share(ruct_access *access, int rank, int64_t high, int64_t first,
                        size_t *rows_used)
{
    ruct_two_phase *state = access->two_phase;
    ruct_cursor *cursor = &access->cursor;
    ruct_file_rows *rows = state->rows + *rows_used;
    int64_t start = cursor->position;
    size_t count = 0;
    while (*rows_used + count < RUCT_ROUND_ROWS &&
           ruct_cursor_take_rows(cursor, first + (int64_t)state->chunk.bytes, high, &rows[count])) {
        count++;
    }
    *rows_used += count;

    share *own = &state->shares[state->share_count++];
    own->rank = rank;
    own->bytes = cursor->position - start;
    ruct_data data = ruct_data_part(&state->chunk, (size_t)(start - first), (size_t)own->bytes);
    if (own->bytes > 0 && !access->stream.writing) {
        ruct_file_receive(access->file, rank, RUCT_TAG_DATA, data, &own->data);
    }
    ruct_file_send(access->file, rank, RUCT_TAG_ROWS,
                   ruct_data_of_bytes(rows, count * sizeof *rows), &own->rows);
    if (own->bytes > 0 && access->stream.writing) {
        ruct_file_send(access->file, rank, RUCT_TAG_DATA, data, &own->data);
    }
}

/* A round that a horizon cuts short ends at a block's end if it can, and else at a page's. */
static int64_t end_of_round(const ruct_offer *all, int64_t block_size, int aggregators)
{
    int64_t end = RUCT_MIN((all->low / block_size + aggregators) * block_size, all->high);
    if (all->horizon >= end) {
        return end;
    }
    int64_t by_block = all->horizon - all->horizon % block_size;
    int64_t by_page = all->horizon - all->horizon % PAGE_BYTES;
    return by_block > all->low ? by_block : by_page > all->low ? by_page : all->horizon;
}

void ruct_two_phase_begin_round(ruct_access *access)
{
    const ruct_file *file = access->file;
    ruct_two_phase *state = access->two_phase;
    const ruct_offer *own = ruct_offer_of(file, file->comm->rank);
    ruct_offer all = summarise(file).all;
    int64_t end = end_of_round(&all, state->block_size, file->hints.aggregators);
    int64_t first = access->cursor.position;
    size_t rows_used = 0;

    state->share_count = state->shares_ended = 0;
    state->aggregating = false;
    for (int64_t low = all.low, high; low < end; low = high) {
        int64_t block = low / state->block_size;
        int aggregator = file->aggregators[block % file->hints.aggregators];
        high = RUCT_MIN((block + 1) * state->block_size, end);
        if (ruct_offer_meets(own, low, high)) {
            start_share(access, aggregator, high, first, &rows_used);
        }
        if (aggregator == file->comm->rank) {
            state->aggregating = true;
            ruct_aggregator_begin(&state->aggregator, low, high);
        }
    }
}

RUCT_COLD static void abandon_round(ruct_access *access, int cause)
{
    ruct_two_phase *state = access->two_phase;
    if (state->aggregating) {
        ruct_aggregator_abandon(&state->aggregator, cause);
    }
    for (int i = 0; i < state->share_count; i++) {
        ruct_msg_abandon(&state->shares[i].rows, cause);
        if (state->shares[i].bytes > 0) {
            ruct_msg_abandon(&state->shares[i].data, cause);
        }
    }
    ruct_fault_note(&access->fault, ruct_deaths_blame(cause));
}

static bool is_pending(const share *own)
{
    return own->rows.error == RUCT_PENDING || (own->bytes > 0 && own->data.error == RUCT_PENDING);
}

static ruct_error count_shares(ruct_access *access)
{
    const ruct_two_phase *state = access->two_phase;
    int64_t moved = 0;
    bool end_of_file = false;
    for (int i = 0; i < state->share_count && !end_of_file; i++) {
        const share *own = &state->shares[i];
        RUCT_TRY(ruct_msg_result(&own->rows));
        if (own->bytes > 0) {
            RUCT_TRY(ruct_msg_result(&own->data));
            int64_t got = access->stream.writing ? own->bytes : (int64_t)own->data.envelope.bytes;
            moved += got;
            end_of_file = got < own->bytes;
        }
    }
    return moved > 0 || end_of_file ? ruct_stream_advance(&access->stream, moved, end_of_file)
                                    : RUCT_OK;
}

bool ruct_two_phase_step_round(ruct_access *access)
{
    ruct_two_phase *state = access->two_phase;
    int cause = ruct_team_failure(&access->file->comm->team);
    if (cause != RUCT_NONE_DEAD) {
        abandon_round(access, cause);
        return true;
    }
    if (state->aggregating && !ruct_aggregator_step(&state->aggregator)) {
        return false;
    }
    state->aggregating = false;
    for (; state->shares_ended < state->share_count; state->shares_ended++) {
        if (is_pending(&state->shares[state->shares_ended])) {
            return false;
        }
    }
    ruct_fault_note(&access->fault, count_shares(access));
    return true;
}

int ruct_two_phase_awaited(const ruct_access *access)
{
    const ruct_two_phase *state = access->two_phase;
    return state->aggregating ? ruct_aggregator_awaited(&state->aggregator)
                              : state->shares[state->shares_ended].rank;
}
