#include "shm/doorbell.h"

#include "base/socket.h"
#include "progress/lock.h"
#include "progress/progress.h"

#include <stdio.h>
#include <unistd.h>

enum {
    NAME_SIZE = 96
};

static char stem[64];

static void name_of(int rank, char name[NAME_SIZE])
{
    snprintf(name, NAME_SIZE, "%s.%d", stem, rank);
}

bool ruct_doorbell_arm(void)
{
    atomic_fetch_or(&ruct_arena.header->sleepers[ruct_arena.rank / 64],
                    UINT64_C(1) << ruct_arena.rank % 64);
    atomic_thread_fence(memory_order_seq_cst); /* The wait's next look comes after the bit. */
    return true;
}

static void drain(void);

static ruct_poller poller = {.arm = ruct_doorbell_arm, .on_readable = drain, .fd = -1};

static void drain(void)
{
    char byte;
    if (recv(poller.fd, &byte, 1, 0) >= 0) {
        ruct_lock_wake_sleepers(); /* The datagram may have been for another thread. */
    }
}

ruct_error ruct_doorbell_open(const char *name)
{
    char own[NAME_SIZE];
    snprintf(stem, sizeof stem, "%s", name);
    name_of(ruct_arena.rank, own);
    RUCT_TRY(ruct_socket_bind(own, SOCK_DGRAM, &poller.fd));
    ruct_progress_add(&poller);
    return RUCT_OK;
}

void ruct_doorbell_close(void)
{
    if (poller.fd >= 0) {
        ruct_progress_remove(&poller);
        close(poller.fd);
        poller.fd = -1;
    }
}

void ruct_doorbell_wake(size_t word, uint64_t ranks)
{
    /* Of several wakers, only the one that clears a bit sends. Sequentially consistent, as in
     * arming.
     */
    ranks &= atomic_fetch_and(&ruct_arena.header->sleepers[word], ~ranks);
    for (; ranks != 0; ranks &= ranks - 1) {
        char name[NAME_SIZE];
        struct sockaddr_un address;
        name_of((int)word * 64 + __builtin_ctzll(ranks), name);
        socklen_t length = ruct_socket_address(name, &address);
        /* If this fails, the sleeper has datagrams queued already, or wakes at its time-out. */
        sendto(poller.fd, "", 1, MSG_NOSIGNAL, (struct sockaddr *)&address, length);
    }
}

int ruct_doorbell_count_awake(void)
{
    if (poller.fd < 0) {
        return 0;
    }
    int awake = ruct_arena.size;
    for (int rank = 0; rank < ruct_arena.size; rank += 64) {
        /* Relaxed, as this is only an estimate. */
        awake -= __builtin_popcountll(
            atomic_load_explicit(&ruct_arena.header->sleepers[rank / 64], memory_order_relaxed));
    }
    return awake;
}
