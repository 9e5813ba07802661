#include "launcher/io/lines.h"

#include "launcher/io/event_loop.h"

#include <string.h>

ruct_error ruct_writer_add(ruct_writer *writer, const char *bytes, size_t length, int64_t now)
{
    size_t before = writer->waiting.length;
    RUCT_TRY(ruct_byte_queue_append(&writer->waiting, bytes, length));
    const char *newline = memrchr(bytes, '\n', length);
    if (newline != NULL || before == writer->whole) {
        writer->partial_since = now;
    }
    if (newline != NULL) {
        writer->whole = before + (size_t)(newline + 1 - bytes);
    }
    writer->last_input = now;
    return RUCT_OK;
}

/* Until when the unfinished line in the output keeps other writers out. */
static int64_t reserved_until(const ruct_lines *lines)
{
    const ruct_writer *owner = lines->open;
    return owner == NULL || (owner->ended && owner->waiting.length == 0) ? 0 : lines->lease_end;
}

/* When a writer's partial line should go out. */
static int64_t partial_line_due(const ruct_writer *writer)
{
    if (writer->ended || writer->waiting.length >= RUCT_LINES_BUFFER_MAX) {
        return 0;
    }
    return RUCT_MIN(writer->last_input + RUCT_LINES_IDLE_DELAY,
                    writer->partial_since + RUCT_LINES_MAX_DELAY);
}

static ruct_error emit(ruct_lines *lines, ruct_writer *writer, size_t length)
{
    if (lines->open != NULL && lines->open != writer) {
        RUCT_TRY(ruct_byte_queue_append(&lines->merged, "\n", 1));
        lines->open = NULL;
    }
    char tag[1024];
    size_t tag_length =
        writer->tag < 0 ? 0 : ruct_line_prefix_expand(&lines->prefix, writer->tag, tag, sizeof tag);
    writer->whole -= RUCT_MIN(length, writer->whole);
    while (length > 0) {
        const char *text = ruct_byte_queue_front(&writer->waiting);
        const char *newline = tag_length > 0 ? memchr(text, '\n', length) : NULL;
        size_t piece = newline != NULL ? (size_t)(newline + 1 - text) : length;
        RUCT_TRY(ruct_byte_queue_append(&lines->merged, tag, lines->open == NULL ? tag_length : 0));
        RUCT_TRY(ruct_byte_queue_append(&lines->merged, text, piece));
        lines->open = text[piece - 1] == '\n' ? NULL : writer;
        ruct_byte_queue_drop(&writer->waiting, piece);
        length -= piece;
    }
    return RUCT_OK;
}

static ruct_error give_turn(ruct_lines *lines, ruct_writer *writer, int64_t now)
{
    if (writer->waiting.length == 0 || (lines->open != writer && now < reserved_until(lines))) {
        return RUCT_OK;
    }
    if (writer->whole > 0) {
        RUCT_TRY(emit(lines, writer, writer->whole));
    }
    size_t part = writer->waiting.length;
    bool owns = lines->open == writer && now < lines->lease_end;
    if (part == 0 || (!owns && now < partial_line_due(writer))) {
        return RUCT_OK;
    }
    lines->since_renewal += part;
    if (!owns || lines->since_renewal >= RUCT_LINES_RENEWAL) {
        lines->lease_end = now + RUCT_LINES_LEASE;
        lines->since_renewal = 0;
    }
    return emit(lines, writer, part);
}

ruct_error ruct_lines_merge(ruct_lines *lines, int64_t now)
{
    /* Start with the writer of the unfinished line, so that the line ends whole if it can. Going on
     * from there, not from writer 0, makes writers of long lines take turns. */
    ruct_writer *end = lines->writers + lines->count;
    ruct_writer *writer = lines->open != NULL ? lines->open : lines->writers;
    for (int i = 0; i < lines->count; i++) {
        RUCT_TRY(give_turn(lines, writer, now));
        writer = writer + 1 < end ? writer + 1 : lines->writers;
    }
    return RUCT_OK;
}

int64_t ruct_lines_deadline(const ruct_lines *lines)
{
    int64_t deadline = RUCT_NO_DEADLINE;
    for (const ruct_writer *w = lines->writers; w < lines->writers + lines->count; w++) {
        if (w->waiting.length > 0) {
            int64_t due = w->whole > 0 ? 0 : partial_line_due(w);
            due = w == lines->open ? due : RUCT_MAX(due, reserved_until(lines));
            deadline = RUCT_MIN(deadline, due);
        }
    }
    return deadline;
}
