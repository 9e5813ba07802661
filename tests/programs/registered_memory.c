/* What can go wrong when a network card reads and writes the program's pages: registered_memory
 * CASE..., on 2 ranks. UCX keeps a buffer registered after its message, by its address, and the
 * card goes on using the pages that were there. */
#include "support/scenario.h"

#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WORDS = 1 << 15, /* Far above the eager limit, and the size from which UCX registers. */
    BYTES = WORDS * sizeof(uint64_t),
    ROOM = 2 * BYTES, /* For a message in each direction. */
};

static uint64_t round_number;

static uint64_t word(int owner, size_t i)
{
    return round_number << 40 | (uint64_t)owner << 32 | i;
}

static void fill(uint64_t *buffer)
{
    for (size_t i = 0; i < WORDS; i++) {
        buffer[i] = word(rank, i);
    }
}

static void expect_from(int owner, const uint64_t *buffer)
{
    for (size_t i = 0; i < WORDS; i++) {
        EXPECT(buffer[i] == word(owner, i));
    }
}

/* No two exchanges carry the same words. */
static void exchange(uint64_t *buffer)
{
    round_number++;
    fill(buffer);
    MPI_Sendrecv(buffer, BYTES, MPI_BYTE, !rank, 0, buffer + WORDS, BYTES, MPI_BYTE, !rank, 0,
                 WORLD, MPI_STATUS_IGNORE);
    expect_from(!rank, buffer + WORDS);
}

static uint64_t *map(void *address, size_t size, int flags)
{
    void *made =
        mmap(address, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    EXPECT(made != MAP_FAILED);
    return made;
}

/* Each step leaves other pages at the same address. */
static void mapped_again(void)
{
    uint64_t *buffer = map(NULL, ROOM, 0);
    exchange(buffer);
    EXPECT(munmap(buffer, ROOM) == 0);
    EXPECT(map(buffer, ROOM, MAP_FIXED_NOREPLACE) == buffer);
    exchange(buffer);
    map(buffer, ROOM, MAP_FIXED);
    exchange(buffer);
    EXPECT(madvise(buffer, ROOM, MADV_DONTNEED) == 0);
    exchange(buffer);
    EXPECT(munmap(buffer, ROOM) == 0);
}

/* free gives pages back by calls inside libc: munmap for a block of its own, brk for the heap. */
static void freed(void)
{
    mallopt(M_TRIM_THRESHOLD, 0);
    for (int on_heap = 0; on_heap < 2; on_heap++) {
        mallopt(M_MMAP_THRESHOLD, on_heap ? ROOM + BYTES : BYTES);
        for (int turn = 0; turn < 3; turn++) {
            uint64_t *buffer = malloc(ROOM);
            exchange(buffer);
            free(buffer);
            malloc_trim(0);
        }
    }
}

/* The child must have the registered pages too. The parent's writes while it lives must not move
 * the parent to pages that the card does not know. */
static void forked(void)
{
    uint64_t *buffer = map(NULL, ROOM, 0);
    exchange(buffer);
    int parent_is_done[2];
    EXPECT(pipe(parent_is_done) == 0);
    pid_t child = fork();
    if (child == 0) {
        close(parent_is_done[1]);
        EXPECT(read(parent_is_done[0], &(char){0}, 1) == 0);
        expect_from(rank, buffer);
        expect_from(!rank, buffer + WORDS);
        _exit(0);
    }
    exchange(buffer);
    close(parent_is_done[0]);
    close(parent_is_done[1]);
    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    EXPECT(system("exit 0") == 0);
    exchange(buffer);
    EXPECT(munmap(buffer, ROOM) == 0);
}

/* A card is usually given the right to write, which these pages refuse. */
static void read_only(void)
{
    uint64_t *buffer = map(NULL, ROOM, 0);
    round_number++;
    fill(buffer);
    EXPECT(mprotect(buffer, BYTES, PROT_READ) == 0);
    for (int size = 512; size <= BYTES; size *= 2) {
        memset(buffer + WORDS, 0, BYTES);
        MPI_Sendrecv(buffer, size, MPI_BYTE, !rank, 0, buffer + WORDS, size, MPI_BYTE, !rank, 0,
                     WORLD, MPI_STATUS_IGNORE);
        EXPECT(buffer[WORDS + size / 8 - 1] == word(!rank, (size_t)size / 8 - 1));
    }
    expect_from(!rank, buffer + WORDS);
    EXPECT(munmap(buffer, ROOM) == 0);
}

/* Linux locks no page of a secret file for a device, just as newer kernels lock none of a shared
 * mapping on most file systems. */
static void unregistrable(void)
{
    int file = (int)syscall(SYS_memfd_secret, 0);
    EXPECT(file >= 0 && ftruncate(file, ROOM) == 0);
    uint64_t *buffer = mmap(NULL, ROOM, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    EXPECT(buffer != MAP_FAILED);
    exchange(buffer);
    EXPECT(munmap(buffer, ROOM) == 0 && close(file) == 0);
}

/* For a limit on locked memory that is high enough to start with. */
static void huge(void)
{
    size_t size = (size_t)96 << 20;
    char *buffer = (char *)map(NULL, size, 0);
    if (rank == 0) {
        buffer[size - 1] = 1;
        MPI_Send(buffer, (int)size, MPI_BYTE, 1, 0, WORLD);
    } else {
        MPI_Recv(buffer, (int)size, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    EXPECT(buffer[size - 1] == 1 && munmap(buffer, size) == 0);
}

int main(int argc, char **argv)
{
    static const scenario all[] = {SCENARIO(mapped_again), SCENARIO(freed),
                                   SCENARIO(forked),       SCENARIO(read_only),
                                   SCENARIO(huge),         SCENARIO(unregistrable)};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    EXPECT(ranks == 2);
    for (int i = 1; i < argc; i++) {
        scenario_find(argv[i], all, LENGTH(all))->run();
        if (rank == 0) {
            puts(argv[i]);
        }
    }
    return MPI_Finalize();
}
