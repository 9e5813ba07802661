/* A ring of records in shared memory, with one writer and one reader, and no lock.
 *
 * A record is a header word and up to RUCT_RING_INLINE_MAX bytes, in whole cache lines. The reader
 * polls the header of the next record, so a short one costs a single transfer of a line. The writer
 * stores that word last: if it is killed at any point, the reader sees whole records only.
 *
 * Positions count lines for ever, RUCT_RING_LAP to a lap, of which the last two are the control
 * words and are skipped. A header holds its lap's parity, so one from the last lap is never taken
 * for new. Any other stale word, such as payload, is cleared before the reader can come to it.
 */
#pragma once

#include "base/compiler.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define RUCT_RING_LAP 128U
#define RUCT_RING_LINES (RUCT_RING_LAP - 2)
#define RUCT_RING_INLINE_MAX (RUCT_RING_LAP / 8 * RUCT_CACHE_LINE + RUCT_RING_FIRST_LINE)
#define RUCT_RING_FIRST_LINE (RUCT_CACHE_LINE - sizeof(uint64_t))
#define RUCT_RING_NO_BUFFER 0xffU
#define RUCT_RING_PADDING 0x3fU /* The kind of a record that only fills the rest of a lap. */

typedef struct {
    alignas(RUCT_CACHE_LINE) _Atomic uint64_t header;
    char bytes[RUCT_RING_FIRST_LINE];
} ruct_ring_line;

/* All zeros is an empty ring. */
typedef struct {
    ruct_ring_line lines[RUCT_RING_LINES];
    alignas(RUCT_CACHE_LINE) _Atomic uint32_t tail; /* The reader is done with all before it. */
    /* Hints that seldom change, and guard no data, so relaxed. */
    alignas(RUCT_CACHE_LINE) atomic_bool polled; /* The reader needs no bit in its mailbox. */
    atomic_bool writer_sleeps;                   /* Until the reader makes room. */
} ruct_ring;

typedef struct {
    unsigned kind;   /* The user's, below RUCT_RING_PADDING. */
    unsigned buffer; /* With one, the record is a single line, and `length` is what it holds. */
    size_t length;   /* Below 65,536. */
    uint32_t ack;    /* The writer's tail in the opposite ring, which saves its reader a look. */
} ruct_ring_header;

static inline unsigned ruct_ring_lines_for(size_t length)
{
    return (unsigned)ruct_divide_up(sizeof(uint64_t) + length, RUCT_CACHE_LINE);
}

static inline unsigned ruct_ring_lines_of(ruct_ring_header header)
{
    return header.buffer == RUCT_RING_NO_BUFFER ? ruct_ring_lines_for(header.length) : 1;
}

static inline uint32_t ruct_ring_next_lap(uint32_t position)
{
    return (position | (RUCT_RING_LAP - 1)) + 1;
}

static inline uint32_t ruct_ring_after(uint32_t position, unsigned lines)
{
    position += lines;
    return position % RUCT_RING_LAP == RUCT_RING_LINES ? ruct_ring_next_lap(position) : position;
}

/* Never 0. */
static inline unsigned ruct_ring_stamp(uint32_t position)
{
    return 1 + position / RUCT_RING_LAP % 2;
}

static inline ruct_ring_line *ruct_ring_line_at(ruct_ring *ring, uint32_t position)
{
    return &ring->lines[position % RUCT_RING_LAP];
}

/* A record's bytes, which run on into the following lines. */
static inline char *ruct_ring_bytes_at(ruct_ring *ring, uint32_t position)
{
    return (char *)ring + position % RUCT_RING_LAP * RUCT_CACHE_LINE + sizeof(uint64_t);
}

/* The writer */

typedef struct {
    ruct_ring *ring;
    uint32_t head;
    uint32_t tail;      /* The latest that it knows of. */
    unsigned stale_for; /* So many lines from `head` on may start with a word that is no header. */
} ruct_ring_writer;

static inline void ruct_ring_refresh(ruct_ring_writer *writer)
{
    /* Acquire, to pair with the release in ruct_ring_consume. */
    writer->tail = atomic_load_explicit(&writer->ring->tail, memory_order_acquire);
}

/* `ack` comes from a header, whose release and acquire order the reader's loads as well. */
static inline void ruct_ring_acknowledge(ruct_ring_writer *writer, uint32_t ack)
{
    if (ack - writer->tail <= writer->head - writer->tail) {
        writer->tail = ack;
    }
}

/* Where a record of `lines` would begin, since none wraps. */
static inline uint32_t ruct_ring_place(const ruct_ring_writer *writer, unsigned lines)
{
    return lines == 1 || RUCT_LIKELY(writer->head % RUCT_RING_LAP + lines <= RUCT_RING_LINES)
               ? writer->head
               : ruct_ring_next_lap(writer->head);
}

/* True if, with such a record, fewer than `limit` lines are in use. A limit of RUCT_RING_LAP is the
 * whole ring, and still keeps the line after the record free. */
RUCT_INLINE bool ruct_ring_has_room(ruct_ring_writer *writer, unsigned lines, unsigned limit)
{
    uint32_t end = ruct_ring_after(ruct_ring_place(writer, lines), lines);
    if (RUCT_UNLIKELY(end - writer->tail >= limit)) {
        ruct_ring_refresh(writer);
    }
    return end - writer->tail < limit;
}

static inline char *ruct_ring_outbox(const ruct_ring_writer *writer, unsigned lines)
{
    return ruct_ring_bytes_at(writer->ring, ruct_ring_place(writer, lines));
}

RUCT_INLINE void ruct_ring_store(ruct_ring *ring, uint32_t position, ruct_ring_header header)
{
    uint64_t word = (uint64_t)header.ack << 32 | header.length << 16 | header.buffer << 8 |
                    header.kind << 2 | ruct_ring_stamp(position);
    /* Release, to pair with the acquire in ruct_ring_peek. */
    atomic_store_explicit(&ruct_ring_line_at(ring, position)->header, word, memory_order_release);
}

/* For a record whose bytes are in the outbox. */
RUCT_INLINE void ruct_ring_publish(ruct_ring_writer *writer, ruct_ring_header header)
{
    unsigned lines = ruct_ring_lines_of(header);
    uint32_t head = writer->head;
    uint32_t place = ruct_ring_place(writer, lines);
    uint32_t end = ruct_ring_after(place, lines);
    if (writer->stale_for > 0) {
        /* Relaxed: the release below comes before the reader looks there. */
        atomic_store_explicit(&ruct_ring_line_at(writer->ring, end)->header, 0,
                              memory_order_relaxed);
        writer->stale_for--;
    }
    if (lines > 1) {
        writer->stale_for = RUCT_RING_LAP;
    }
    writer->head = end;
    ruct_ring_store(writer->ring, place, header);
    /* After the record, because the reader goes straight on to it. */
    if (RUCT_UNLIKELY(place != head)) {
        ruct_ring_store(writer->ring, head, (ruct_ring_header){.kind = RUCT_RING_PADDING});
    }
}

/* Begins to take from the reader the free lines that a next record like the last, of `lines`, will
 * need, so that a burst does not wait for them one by one. The two at the head are left alone: the
 * reader polls the first, and CPUs fetch lines in pairs. */
RUCT_INLINE void ruct_ring_prefetch(const ruct_ring_writer *writer, unsigned lines)
{
    for (unsigned i = 0; i < lines; i++) {
        uint32_t position = writer->head + 2 + i;
        if (position % RUCT_RING_LAP < RUCT_RING_LINES && position - writer->tail < RUCT_RING_LAP) {
            ruct_prefetch_to_write(ruct_ring_line_at(writer->ring, position));
        }
    }
}

/* The reader */

typedef struct {
    ruct_ring *ring;
    uint32_t tail;
} ruct_ring_reader;

static inline bool ruct_ring_has_record(const ruct_ring_reader *reader)
{
    /* Relaxed, as ruct_ring_peek reads it again. */
    uint64_t word = atomic_load_explicit(&ruct_ring_line_at(reader->ring, reader->tail)->header,
                                         memory_order_relaxed);
    return (word & 3) == ruct_ring_stamp(reader->tail);
}

/* The oldest record's bytes, or NULL if there is none. They last until it is consumed. */
RUCT_INLINE const char *ruct_ring_peek(ruct_ring_reader *reader, ruct_ring_header *header)
{
    for (;; reader->tail = ruct_ring_next_lap(reader->tail)) {
        /* Acquire, to pair with the release in ruct_ring_store. */
        uint64_t word = atomic_load_explicit(&ruct_ring_line_at(reader->ring, reader->tail)->header,
                                             memory_order_acquire);
        if ((word & 3) != ruct_ring_stamp(reader->tail)) {
            return NULL;
        }
        *header = (ruct_ring_header){.kind = word >> 2 & 0x3f,
                                     .buffer = word >> 8 & 0xff,
                                     .length = word >> 16 & 0xffff,
                                     .ack = (uint32_t)(word >> 32)};
        if (RUCT_LIKELY(header->kind != RUCT_RING_PADDING)) {
            return ruct_ring_bytes_at(reader->ring, reader->tail);
        }
    }
}

RUCT_INLINE void ruct_ring_consume(ruct_ring_reader *reader, ruct_ring_header header)
{
    reader->tail = ruct_ring_after(reader->tail, ruct_ring_lines_of(header));
    /* Release: the record, and its buffer, have been read. */
    atomic_store_explicit(&reader->ring->tail, reader->tail, memory_order_release);
}
