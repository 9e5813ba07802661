/* A queue of bytes that grows as needed. A zeroed one is empty; its owner clears it. */
#pragma once

#include "base/error.h"

typedef struct {
    char *memory;
    size_t capacity;
    size_t start;
    size_t length;
} ruct_byte_queue;

/* The oldest byte. The queue must not be empty, and the next append may move it. */
static inline char *ruct_byte_queue_front(const ruct_byte_queue *queue)
{
    return queue->memory + queue->start;
}

RUCT_MUST_USE ruct_error ruct_byte_queue_append(ruct_byte_queue *queue, const void *bytes,
                                                size_t length);

/* Forgets the oldest bytes, which stay where they are until the next append. */
void ruct_byte_queue_drop(ruct_byte_queue *queue, size_t length);

/* Empties the queue and frees its memory. */
void ruct_byte_queue_clear(ruct_byte_queue *queue);
