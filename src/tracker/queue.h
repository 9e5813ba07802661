/* A queue of bytes that grows as needed. A zeroed one is empty; its owner clears it. */
#pragma once

#include "base/status.h"

typedef struct {
    char *memory;
    size_t capacity;
    size_t start;
    size_t length;
} ruct_queue;

/* The oldest byte. The queue must not be empty, and the next append may move it. */
static inline char *ruct_queue_front(const ruct_queue *queue)
{
    return queue->memory + queue->start;
}

RUCT_MUST_USE ruct_status ruct_queue_append(ruct_queue *queue, const void *bytes, size_t length);

/* Forgets the oldest bytes, which stay where they are until the next append. */
void ruct_queue_drop(ruct_queue *queue, size_t length);

/* Empties the queue and frees its memory. */
void ruct_queue_clear(ruct_queue *queue);
