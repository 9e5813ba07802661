#include "io/aggregator.h"

#include "progress/progress.h"

static void empty_batch(ruct_aggregator *a)
{
    a->batch_is_closed = false;
    a->member_count = a->members_served = 0;
    a->rows_used = 0;
    a->bytes_used = 0;
}

void ruct_aggregator_begin(ruct_aggregator *aggregator, int64_t low, int64_t high)
{
    aggregator->block.low = aggregator->coverage.low = low;
    aggregator->block.high = aggregator->coverage.high = high;
    aggregator->loaded = (ruct_file_image){0};
    aggregator->end_of_file = RUCT_NO_OFFSET;
    aggregator->ranks_seen = 0;
    aggregator->awaits_rows = false;
    empty_batch(aggregator);
    if (aggregator->access->stream.writing) {
        ruct_coverage_clear(&aggregator->coverage);
    }
}

/* False if the transfer has failed. */
static bool check(ruct_aggregator *a, const ruct_transfer *transfer)
{
    ruct_fault_note(&a->access->fault, ruct_msg_result(transfer));
    return transfer->error == RUCT_OK;
}

static bool batch_has_room(const ruct_aggregator *a)
{
    return a->member_count < RUCT_BATCH_RANKS &&
           a->rows_used + RUCT_ROUND_ROWS <= RUCT_BATCH_ROWS &&
           a->bytes_used + RUCT_ROUND_BYTES <= RUCT_BATCH_BYTES;
}

/* False if no rank is left. Each aggregator starts with itself, so that they do not all wait for
 * the same rank. */
static bool ask_next_rank(ruct_aggregator *a)
{
    const ruct_file *file = a->access->file;
    int size = file->comm->team.size;
    while (a->ranks_seen < size) {
        int rank = (file->comm->rank + a->ranks_seen++) % size;
        if (ruct_offer_meets(ruct_offer_of(file, rank), a->block.low, a->block.high)) {
            ruct_batch_member *member = &a->members[a->member_count];
            member->rank = rank;
            member->rows = a->rows + a->rows_used;
            ruct_file_receive(
                file, rank, RUCT_TAG_ROWS,
                ruct_data_of_bytes(member->rows, RUCT_ROUND_ROWS * sizeof *member->rows),
                &member->transfer);
            return true;
        }
    }
    return false;
}

/* Adds the rank whose rows have come to the batch, unless it has none. */
static void admit(ruct_aggregator *a)
{
    ruct_batch_member *member = &a->members[a->member_count];
    if (!check(a, &member->transfer) || member->transfer.envelope.bytes == 0) {
        return;
    }
    member->row_count = member->transfer.envelope.bytes / sizeof *member->rows;
    member->data = a->data + a->bytes_used;
    member->bytes = 0;
    for (size_t i = 0; i < member->row_count; i++) {
        member->bytes += ruct_rows_bytes(&member->rows[i]);
    }
    a->member_count++;
    a->rows_used += member->row_count;
    a->bytes_used += member->bytes;
    if (a->access->stream.writing) {
        ruct_file_receive(a->access->file, member->rank, RUCT_TAG_DATA,
                          ruct_data_of_bytes(member->data, (size_t)member->bytes),
                          &member->transfer);
    }
}

/* False while it waits. */
static bool fill_batch(ruct_aggregator *a)
{
    while (a->awaits_rows || (batch_has_room(a) && ask_next_rank(a))) {
        a->awaits_rows = a->members[a->member_count].transfer.error == RUCT_PENDING;
        if (a->awaits_rows) {
            return false;
        }
        admit(a);
    }
    return true;
}

static ruct_error with_lock_on_nfs(ruct_aggregator *a, int64_t low, int64_t high,
                                   ruct_error (*work)(ruct_aggregator *a, int64_t low,
                                                      int64_t high))
{
    const ruct_posix_file *posix = &a->access->file->posix;
    if (low >= high || a->access->fault.error != RUCT_OK) {
        return RUCT_OK;
    }
    if (posix->system != RUCT_FS_NFS) {
        return work(a, low, high);
    }
    RUCT_TRY(ruct_posix_lock(posix, a->access->stream.writing, low, high));
    return ruct_posix_unlock(posix, low, high, work(a, low, high));
}

static char *in_block(const ruct_aggregator *a, int64_t offset)
{
    return a->block.bytes + (offset - a->block.low);
}

static ruct_error read_range(ruct_aggregator *a, int64_t low, int64_t high)
{
    int64_t got;
    RUCT_TRY(ruct_posix_read(&a->access->file->posix, in_block(a, low), high - low, low, &got));
    if (low + got < high) {
        a->end_of_file = RUCT_MIN(a->end_of_file, low + got);
    }
    return RUCT_OK;
}

/* Reads what the batch spans, except what an earlier one has read. */
static ruct_error load(ruct_aggregator *a)
{
    int64_t low = a->block.high;
    int64_t high = a->block.low;
    for (int i = 0; i < a->member_count; i++) {
        const ruct_batch_member *member = &a->members[i];
        low = RUCT_MIN(low, member->rows[0].offset);
        high = RUCT_MAX(high, ruct_rows_end(&member->rows[member->row_count - 1]));
    }
    ruct_file_image had = a->loaded.high > 0 ? a->loaded : (ruct_file_image){NULL, low, low};
    a->loaded = (ruct_file_image){NULL, RUCT_MIN(low, had.low), RUCT_MAX(high, had.high)};
    RUCT_TRY(with_lock_on_nfs(a, low, had.low, read_range));
    return with_lock_on_nfs(a, had.high, high, read_range);
}

static void reply(ruct_aggregator *a)
{
    ruct_fault_note(&a->access->fault, load(a));
    ruct_file_image image = a->block;
    image.high = a->access->fault.error == RUCT_OK ? RUCT_MIN(image.high, a->end_of_file) : 0;
    /* Backwards, so that the others are at work while this rank, which comes first, serves itself.
     */
    for (int i = a->member_count - 1; i >= 0; i--) {
        ruct_batch_member *member = &a->members[i];
        int64_t bytes = 0;
        for (size_t k = 0; k < member->row_count; k++) {
            bytes += ruct_image_gather(&image, &member->rows[k], member->data + bytes);
        }
        ruct_file_send(a->access->file, member->rank, RUCT_TAG_DATA,
                       ruct_data_of_bytes(member->data, (size_t)bytes), &member->transfer);
    }
}

static void place(ruct_aggregator *a, const ruct_batch_member *member)
{
    const char *data = member->data;
    for (size_t i = 0; i < member->row_count; i++) {
        ruct_image_scatter(&a->block, &member->rows[i], data);
        ruct_coverage_add(&a->coverage, &member->rows[i]);
        data += ruct_rows_bytes(&member->rows[i]);
    }
}

/* False while it waits. */
static bool serve_batch(ruct_aggregator *a)
{
    for (; a->members_served < a->member_count; a->members_served++) {
        const ruct_batch_member *member = &a->members[a->members_served];
        if (member->transfer.error == RUCT_PENDING) {
            return false;
        }
        if (check(a, &member->transfer) && a->access->stream.writing) {
            place(a, member);
        }
    }
    return true;
}

static ruct_error write_covered(ruct_aggregator *a, int64_t low, int64_t high)
{
    while ((low = ruct_coverage_find(&a->coverage, low, true)) < high) {
        int64_t end = ruct_coverage_find(&a->coverage, low, false);
        RUCT_TRY(ruct_posix_write(&a->access->file->posix, in_block(a, low), end - low, low));
        low = end;
    }
    return RUCT_OK;
}

bool ruct_aggregator_step(ruct_aggregator *aggregator)
{
    ruct_access *access = aggregator->access;
    while (aggregator->batch_is_closed || aggregator->awaits_rows ||
           aggregator->ranks_seen < access->file->comm->team.size) {
        if (!aggregator->batch_is_closed) {
            if (!fill_batch(aggregator)) {
                return false;
            }
            aggregator->batch_is_closed = true;
            if (!access->stream.writing && aggregator->member_count > 0) {
                reply(aggregator);
            }
        }
        if (!serve_batch(aggregator)) {
            return false;
        }
        empty_batch(aggregator);
        ruct_progress_made();
    }
    if (access->stream.writing) {
        ruct_fault_note(&access->fault, with_lock_on_nfs(aggregator, aggregator->block.low,
                                                         aggregator->block.high, write_covered));
    }
    return true;
}

void ruct_aggregator_abandon(ruct_aggregator *aggregator, int cause)
{
    for (int i = 0; i < aggregator->member_count + aggregator->awaits_rows; i++) {
        ruct_msg_abandon(&aggregator->members[i].transfer, cause);
    }
}

int ruct_aggregator_awaited(const ruct_aggregator *aggregator)
{
    int member = aggregator->awaits_rows ? aggregator->member_count : aggregator->members_served;
    return aggregator->members[member].rank;
}
