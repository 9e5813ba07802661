#include "coll/engine/context.h"

#include "msg/msg.h"
#include "shm/team.h"

enum {
    WORDS = RUCT_CONTEXTS / 64,
};

/* The lowest free context is always taken, because only low ones have control blocks in shared
 * memory. One that is released while peers may still read its control block waits in a queue. */
static struct {
    uint64_t taken[WORDS];
    size_t first_open_word;
    uint16_t waiting[RUCT_CONTEXTS];
    uint16_t head;
    size_t waiting_count;
    uint32_t reserved;
} contexts;

void ruct_context_release(uint16_t context)
{
    if (ruct_shm_team_context_is_free(context)) {
        contexts.taken[context / 64] &= ~(UINT64_C(1) << context % 64);
        contexts.first_open_word = RUCT_MIN(contexts.first_open_word, (size_t)context / 64);
    } else {
        contexts.waiting[(contexts.head + contexts.waiting_count++) % RUCT_CONTEXTS] = context;
    }
}

static void review_waiting(size_t count)
{
    for (; count > 0; count--) {
        contexts.waiting_count--;
        ruct_context_release(contexts.waiting[contexts.head++ % RUCT_CONTEXTS]);
    }
    if (contexts.waiting_count == 0) {
        contexts.head = 0; /* Keeps the queue on its first page. */
    }
}

static bool find_open_word(size_t limit)
{
    while (contexts.first_open_word < limit &&
           contexts.taken[contexts.first_open_word] == UINT64_MAX) {
        contexts.first_open_word++;
    }
    return contexts.first_open_word < limit;
}

ruct_error ruct_context_reserve(uint16_t *context)
{
    /* Looking at two for each reservation drains the queue at a constant cost. */
    review_waiting(RUCT_MIN(contexts.waiting_count, (size_t)2));
    if (!find_open_word(RUCT_SHM_CONTEXTS / 64)) {
        review_waiting(contexts.waiting_count);
    }
    if (!find_open_word(WORDS)) {
        return ruct_fail(RUCT_ERR_OTHER,
                         "this rank has %d communicators, which is the limit; free some",
                         RUCT_CONTEXTS);
    }
    uint64_t *word = &contexts.taken[contexts.first_open_word];
    int bit = __builtin_ctzll(~*word);
    *word |= UINT64_C(1) << bit;
    *context = (uint16_t)(contexts.first_open_word * 64 + (size_t)bit);
    ruct_shm_team_prepare_context(*context);
    ruct_msg_open_context(*context, ++contexts.reserved);
    return RUCT_OK;
}

uint32_t ruct_context_epoch(void)
{
    return contexts.reserved;
}
