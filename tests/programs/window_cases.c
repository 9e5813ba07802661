/* What must hold of windows beyond their results. A case runs on every flavour, and on 3 ranks or
 * more unless it says otherwise. */
#include "support/window_checks.h"

#include <dirent.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    WORDS = 1 << 16
};

static int64_t memory[WORDS];

static void on_every_flavour(void (*check)(any_window *w))
{
    for (window_flavour flavour = 0, count = window_flavours(); flavour < count; flavour++) {
        memset(memory, 0, sizeof memory);
        any_window w = window_open(flavour, memory, sizeof memory);
        check(&w);
        EXPECT(window_close(&w) == MPI_SUCCESS);
    }
}

static MPI_Aint word(const any_window *w, int target, int index)
{
    return w->start[target] + index * (MPI_Aint)sizeof(int64_t);
}

static int put(const any_window *w, int target, int index, const int64_t *value)
{
    return MPI_Put(value, 1, MPI_INT64_T, target, word(w, target, index), 1, MPI_INT64_T, w->win);
}

static int64_t get(const any_window *w, int target, int index)
{
    int64_t value;
    MPI_Get(&value, 1, MPI_INT64_T, target, word(w, target, index), 1, MPI_INT64_T, w->win);
    EXPECT(MPI_Win_flush_local(target, w->win) == MPI_SUCCESS);
    return value;
}

/* The value of one of this rank's words, once all ranks have ended their epochs. */
static int64_t settled(const any_window *w, int index)
{
    MPI_Barrier(WORLD);
    MPI_Win_sync(w->win);
    return ((int64_t *)w->own)[index];
}

/* Rank 0 stays outside MPI until all others have had its lock, for long enough that some sleep. */
static void serve_while_away(any_window *w)
{
    if (rank == 0) {
        for (int other = 1; other < ranks; other++) {
            await_file(marker(w, "done", other));
        }
    } else {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, w->win);
        int64_t count = get(w, 0, 0) + 1;
        nap(10);
        put(w, 0, 0, &count);
        MPI_Win_unlock(0, w->win);
        create(marker(w, "done", rank));
    }
    EXPECT(settled(w, 0) == (rank == 0 ? ranks - 1 : 0));
}

/* All but the last poll under the lock, which must not keep the last from getting it. */
static void take_turns(any_window *w)
{
    for (int64_t turn = -1; turn != ranks - 1 - rank;) {
        MPI_Win_lock(rank % 2 == 0 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, 0, 0, w->win);
        turn = get(w, 0, 0);
        MPI_Win_unlock(0, w->win);
    }
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, w->win);
    put(w, 0, 0, &(int64_t){ranks - rank});
    MPI_Win_flush(0, w->win);
    MPI_Win_unlock(0, w->win);
    EXPECT(settled(w, 0) == (rank == 0 ? ranks : 0));
}

/* Rank 0 changes two words of every rank under exclusive locks, and lock_all never sees half. */
static void exclude_lock_all(any_window *w)
{
    for (int64_t round = 1; round <= 20; round++) {
        int target = (int)round % ranks;
        if (rank == 0) {
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, w->win);
            put(w, target, 0, &round);
            MPI_Win_flush(target, w->win);
            put(w, target, 1, &round);
            MPI_Win_unlock(target, w->win);
        } else {
            MPI_Win_lock_all(0, w->win);
            EXPECT(get(w, target, 0) == get(w, target, 1));
            MPI_Win_unlock_all(w->win);
        }
    }
}

/* Long accumulates, short ones and swaps all add to the same words at once, and none is lost. */
static void count_together(any_window *w)
{
    enum {
        ROUNDS = 40
    };
    static int64_t ones[WORDS];
    for (int i = 0; i < WORDS; i++) {
        ones[i] = 1;
    }
    int64_t last = -1, seen, wanted;
    MPI_Win_lock_all(0, w->win);
    for (int round = 0; round < ROUNDS; round++) {
        int count = round % 4 == 0 ? WORDS : 1 << round % 13;
        MPI_Accumulate(ones, count, MPI_INT64_T, 0, word(w, 0, 0), count, MPI_INT64_T, MPI_SUM,
                       w->win);
        MPI_Fetch_and_op(ones, &seen, MPI_INT64_T, 0, word(w, 0, 0), MPI_SUM, w->win);
        MPI_Win_flush(0, w->win);
        EXPECT(seen > last);
        do {
            last = seen;
            wanted = last + 1;
            MPI_Compare_and_swap(&wanted, &last, &seen, MPI_INT64_T, 0, word(w, 0, 0), w->win);
            MPI_Win_flush(0, w->win);
        } while (seen != last);
    }
    MPI_Win_unlock_all(w->win);
    EXPECT(settled(w, 0) == (rank == 0 ? 3 * ROUNDS * ranks : 0));
    EXPECT(settled(w, WORDS - 1) == (rank == 0 ? ROUNDS / 4 * ranks : 0));
}

/* More accesses than an origin queues, with no flush between them. */
static void flood(any_window *w)
{
    enum {
        COUNT = 3000
    };
    static const int64_t one = 1;
    int next = (rank + 1) % ranks;
    MPI_Win_fence(0, w->win);
    for (int i = 0; i < COUNT; i++) {
        MPI_Accumulate(&one, 1, MPI_INT64_T, next, word(w, next, i % 2), 1, MPI_INT64_T, MPI_SUM,
                       w->win);
    }
    MPI_Win_fence(0, w->win);
    EXPECT(settled(w, 1) == COUNT / 2);
}

/* Ranks 0 and 1 hold shared locks, and rank 1 wants rank 0's too, after rank 2 has asked for it
 * exclusively. Rank 0 keeps its own until then. */
static void pass_exclusive_request(any_window *w)
{
    if (rank < 2) {
        MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, w->win);
    }
    MPI_Barrier(WORLD);
    if (rank == 0) {
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
    } else if (rank == 1) {
        nap(20);
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, w->win);
        MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
        nap(10);
        EXPECT(get(w, 0, 0) == 0);
        MPI_Win_unlock(0, w->win);
    } else if (rank == 2) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, w->win);
        put(w, 0, 0, &(int64_t){1});
    }
    if (rank <= 2) {
        MPI_Win_unlock(rank % 2, w->win);
    }
    EXPECT(settled(w, 0) == (rank == 0));
}

static void fetch_more_than_is_added(any_window *w)
{
    const int64_t before[4] = {1, 2, 3, 4}, added[2] = {10, 20};
    int64_t got[4] = {0};
    int to = (rank + 1) % ranks;
    MPI_Win_lock(MPI_LOCK_SHARED, to, 0, w->win);
    MPI_Put(before, 4, MPI_INT64_T, to, word(w, to, 0), 4, MPI_INT64_T, w->win);
    MPI_Win_flush(to, w->win);
    MPI_Get_accumulate(added, 2, MPI_INT64_T, got, 4, MPI_INT64_T, to, word(w, to, 0), 4,
                       MPI_INT64_T, MPI_SUM, w->win);
    MPI_Win_unlock(to, w->win);
    EXPECT(memcmp(got, before, sizeof got) == 0);
    EXPECT(settled(w, 1) == 22 && settled(w, 2) == 3);
}

/* The standard counts such a type as predefined. */
static void use_atomics_on_an_f90_type(any_window *w)
{
    const int64_t five = 5, seven = 7;
    int64_t got[2];
    MPI_Datatype type;
    int to = (rank + 1) % ranks;
    MPI_Type_create_f90_integer(18, &type);
    MPI_Win_lock(MPI_LOCK_SHARED, to, 0, w->win);
    MPI_Fetch_and_op(&five, &got[0], type, to, word(w, to, 0), MPI_SUM, w->win);
    MPI_Compare_and_swap(&seven, &five, &got[1], type, to, word(w, to, 0), w->win);
    MPI_Win_unlock(to, w->win);
    EXPECT(got[0] == 0 && got[1] == 5 && settled(w, 0) == 7);
}

static int expect_last_access(MPI_Win win, int key, void *own, void *state)
{
    (void)key, (void)state;
    EXPECT(*(int64_t *)own == 7);
    if (own == memory) {
        MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
        REFUSED(MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win), RMA_SYNC, "MPI_Win_free has begun");
    }
    return MPI_SUCCESS;
}

/* The attribute's callback may free the program's memory, and read the library's. */
static void access_until_the_window_is_freed(any_window *w)
{
    const int64_t seven = 7;
    int key;
    if (rank == 0) {
        MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, expect_last_access, &key, NULL);
        MPI_Win_set_attr(w->win, key, w->own);
        MPI_Win_free_keyval(&key);
        if (w->flavour >= ALLOCATED) {
            *(int64_t *)w->own = seven;
        }
    } else if (rank == 1 && w->flavour < ALLOCATED) {
        nap(20);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, w->win);
        put(w, 0, 0, &seven);
        MPI_Win_unlock(0, w->win);
    }
}

static void epochs(void)
{
    on_every_flavour(fetch_more_than_is_added);
    on_every_flavour(use_atomics_on_an_f90_type);
    on_every_flavour(access_until_the_window_is_freed);
    on_every_flavour(serve_while_away);
    on_every_flavour(take_turns);
    on_every_flavour(exclude_lock_all);
    on_every_flavour(count_together);
    on_every_flavour(flood);
    on_every_flavour(pass_exclusive_request);
}

/* Rank 0 serves the others while it loops on a flush that has nothing to wait for. */
static void spin_on_flush(any_window *w)
{
    const int64_t one = 1;
    MPI_Win_lock_all(0, w->win);
    if (rank == 0) {
        put(w, 1, 0, &one);
        MPI_Win_flush(1, w->win);
        create(marker(w, "spinning", 0));
        while (((volatile int64_t *)w->own)[ranks - 1] == 0) {
            MPI_Win_flush(1, w->win);
        }
    } else if (rank == ranks - 1) {
        await_file(marker(w, "spinning", 0));
        put(w, 0, rank, &one);
    }
    MPI_Win_unlock_all(w->win);
}

/* For a job without helper threads. */
static void unaided(void)
{
    on_every_flavour(spin_on_flush);
}

static void misuse_epochs(any_window *w)
{
    MPI_Win win = w->win;
    MPI_Request request;
    MPI_Group self;
    int64_t zero = 0;
    int next = (rank + 1) % ranks, flag;
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    REFUSED(put(w, next, 0, &zero), RMA_SYNC, "no access epoch is open");
    REFUSED(MPI_Win_flush(next, win), RMA_SYNC, "no passive-target epoch");
    REFUSED(MPI_Win_flush_all(win), RMA_SYNC, "no passive-target epoch");
    REFUSED(MPI_Win_unlock(next, win), RMA_SYNC, "has not been locked");
    REFUSED(MPI_Win_unlock_all(win), RMA_SYNC, "no epoch of MPI_Win_lock_all");
    REFUSED(MPI_Win_complete(win), RMA_SYNC, "no epoch of MPI_Win_start");
    REFUSED(MPI_Win_wait(win), RMA_SYNC, "no epoch of MPI_Win_post");
    REFUSED(MPI_Win_test(win, &flag), RMA_SYNC, "no epoch of MPI_Win_post");
    REFUSED(MPI_Win_lock(-7, next, 0, win), LOCKTYPE, "lock_type is -7");
    REFUSED(MPI_Win_lock(MPI_LOCK_SHARED, ranks, 0, win), RANK, "the window has ranks 0 to");
    REFUSED(MPI_Win_fence(-1, win), ASSERT, "assert is -1");

    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win);
    REFUSED(put(w, rank, 0, &zero), RMA_SYNC, "has not been locked");
    REFUSED(MPI_Win_flush(rank, win), RMA_SYNC, "has not been locked");
    REFUSED(MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win), RMA_SYNC, "already");
    REFUSED(MPI_Win_lock_all(0, win), RMA_SYNC, "call MPI_Win_unlock first");
    REFUSED(MPI_Win_fence(0, win), RMA_SYNC, "call MPI_Win_unlock first");
    REFUSED(MPI_Win_free(&win), RMA_SYNC, "call MPI_Win_unlock first");
    MPI_Win_unlock(next, win);

    MPI_Comm_group(MPI_COMM_SELF, &self);
    MPI_Win_post(self, 0, win);
    MPI_Win_start(self, 0, win);
    REFUSED(put(w, next, 0, &zero), RMA_SYNC, "not in the group of MPI_Win_start");
    REFUSED(MPI_Win_post(self, 0, win), RMA_SYNC, "call MPI_Win_wait first");
    REFUSED(MPI_Win_start(self, 0, win), RMA_SYNC, "call MPI_Win_complete first");
    MPI_Win_complete(win);
    MPI_Win_wait(win);
    MPI_Group_free(&self);

    MPI_Win_fence(0, win);
    put(w, next, 0, &zero);
    REFUSED(MPI_Rget(&zero, 1, MPI_BYTE, next, w->start[next], 1, MPI_BYTE, win, &request),
            RMA_SYNC, "no passive-target epoch");
    REFUSED(MPI_Win_lock_all(0, win), RMA_SYNC, "since MPI_Win_fence");
    REFUSED(MPI_Win_fence(MPI_MODE_NOPRECEDE, win), RMA_SYNC, "since MPI_Win_fence");
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    REFUSED(put(w, next, 0, &zero), RMA_SYNC, "no access epoch is open");
}

/* The error of an access out of range: its own, or for a dynamic window that of the next flush. */
static int range_error(const any_window *w, int target, int issued)
{
    int flushed = MPI_Win_flush(target, w->win);
    EXPECT((w->flavour == DYNAMIC ? issued : flushed) == MPI_SUCCESS);
    return w->flavour == DYNAMIC ? flushed : issued;
}

static void misuse_accesses(any_window *w)
{
    static int64_t ones[WORDS + 1];
    MPI_Win win = w->win;
    MPI_Datatype backwards;
    MPI_Type_vector(2, 1, -1, MPI_INT64_T, &backwards);
    MPI_Type_commit(&backwards);
    memset(ones, 1, sizeof ones);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, win);
    for (int to = 0; to < ranks; to++) {
        MPI_Aint start = w->start[to], last = word(w, to, WORDS - 1);
        int64_t got[2] = {0};
#define OUT_OF_RANGE(call) REFUSED(range_error(w, to, (call)), RMA_RANGE, "bytes")
        OUT_OF_RANGE(MPI_Put(ones, 9, MPI_BYTE, to, last, 9, MPI_BYTE, win));
        OUT_OF_RANGE(MPI_Put(ones, 2, MPI_BYTE, to, start - 1, 2, MPI_BYTE, win));
        OUT_OF_RANGE(MPI_Put(ones, 2, MPI_INT64_T, to, start, 1, backwards, win));
        OUT_OF_RANGE(MPI_Get(got, 2, MPI_INT64_T, to, last, 2, MPI_INT64_T, win));
        OUT_OF_RANGE(MPI_Accumulate(ones, WORDS + 1, MPI_INT64_T, to, start, WORDS + 1, MPI_INT64_T,
                                    MPI_SUM, win));
        OUT_OF_RANGE(MPI_Fetch_and_op(ones, got, MPI_INT64_T, to, last + 1, MPI_SUM, win));
        OUT_OF_RANGE(MPI_Compare_and_swap(ones, got, &got[1], MPI_INT64_T, to, last + 1, win));
        EXPECT(get(w, to, 0) == 0 && get(w, to, WORDS - 1) == 0 && got[0] == 0 && got[1] == 0);
    }
    MPI_Aint start = w->start[0];
    REFUSED(MPI_Put(ones, 2, MPI_INT, 0, INTPTR_MAX, 2, MPI_INT, win), RMA_RANGE,
            "beyond any memory");
    REFUSED(MPI_Put(ones, 2, MPI_INT, 0, start, 1, MPI_INT, win), TRUNCATE,
            "the origin has 8 bytes");
    REFUSED(MPI_Get(ones, 1, MPI_INT, 0, start, 2, MPI_INT, win), TRUNCATE,
            "the target has 8 bytes");
    REFUSED(MPI_Accumulate(ones, 1, MPI_INT, 0, start, 1, MPI_FLOAT, MPI_SUM, win), TYPE,
            "MPI_INT, but");
    REFUSED(MPI_Accumulate(ones, 1, MPI_FLOAT, 0, start, 1, MPI_FLOAT, MPI_BOR, win), OP,
            "does not apply");
    REFUSED(MPI_Accumulate(ones, 1, MPI_INT, 0, start, 1, MPI_INT, MPI_NO_OP, win), OP,
            "MPI_NO_OP");
    EXPECT(MPI_Accumulate(ones, 0, MPI_BYTE, 0, start, 0, MPI_BYTE, MPI_SUM, win) == MPI_SUCCESS);
    REFUSED(MPI_Fetch_and_op(ones, &ones[2], backwards, 0, start, MPI_SUM, win), TYPE,
            "predefined");
    REFUSED(MPI_Compare_and_swap(ones, ones, &ones[1], MPI_DOUBLE, 0, start, win), TYPE,
            "only integers");
    if (w->flavour == DYNAMIC) {
        MPI_Request request;
        MPI_Rget(ones, 1, MPI_INT, 0, 8, 1, MPI_INT, win, &request);
        REFUSED(MPI_Wait(&request, MPI_STATUS_IGNORE), RMA_RANGE, "at address 0x8");
        REFUSED(MPI_Win_flush_all(win), RMA_RANGE, "at address 0x8");
        REFUSED(MPI_Win_detach(win, ones), BASE, "no memory is attached");
    } else {
        REFUSED(MPI_Win_attach(win, ones, 8), RMA_FLAVOR, "MPI_Win_create_dynamic");
    }
    EXPECT(MPI_Win_unlock_all(win) == MPI_SUCCESS);
    MPI_Type_free(&backwards);
}

/* One access may span several regions of a dynamic window, as long as only its gaps lie between. */
static void span_regions(void)
{
    any_window w = window_open(DYNAMIC, memory, 2 * sizeof *memory);
    MPI_Datatype two;
    int next = (rank + 1) % ranks;
    memset(memory, 0, sizeof memory);
    MPI_Type_vector(2, 1, 4, MPI_INT64_T, &two);
    MPI_Type_commit(&two);
    MPI_Win_set_errhandler(w.win, MPI_ERRORS_RETURN);
    MPI_Win_attach(w.win, &memory[4], sizeof *memory);
    for (int first = 0; first < 2; first++) {
        int64_t given[] = {5, 6};
        MPI_Win_fence(0, w.win);
        MPI_Put(given, 2, MPI_INT64_T, next, word(&w, next, first), 1, two, w.win);
        int code = MPI_Win_fence(0, w.win);
        EXPECT(first == 0 ? code == MPI_SUCCESS : is_error(code, MPI_ERR_RMA_RANGE, "attached"));
    }
    EXPECT(memory[0] == 5 && memory[1] == 0 && memory[4] == 6 && memory[5] == 0);
    MPI_Type_free(&two);
    window_close(&w);
}

static long peak_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

/* Fetches of many pieces give the right data, and their target keeps no copy of it all. */
static void long_fetches(void)
{
    enum {
        COUNT = (6 << 20) + 3,
        SOME = COUNT / 8
    };
    int64_t *data = malloc(COUNT * sizeof *data);
    for (int i = 0; i < COUNT; i++) {
        data[i] = rank == 0 ? i : -1;
    }
    any_window w = window_open(DYNAMIC, data, COUNT * sizeof *data);
    MPI_Datatype evens;
    MPI_Type_vector(SOME, 1, 2, MPI_INT64_T, &evens);
    MPI_Type_commit(&evens);
    MPI_Win_set_errhandler(w.win, MPI_ERRORS_RETURN);
    long before = peak_kib();
    MPI_Win_fence(0, w.win);
    if (rank > 0) {
        MPI_Get_accumulate(NULL, 0, MPI_INT64_T, data, COUNT, MPI_INT64_T, 0, w.start[0], COUNT,
                           MPI_INT64_T, MPI_NO_OP, w.win);
    }
    EXPECT(MPI_Win_fence(0, w.win) == MPI_SUCCESS);
    long growth = peak_kib() - before;
#ifdef __SANITIZE_ADDRESS__
    growth = 0; /* It keeps what has been freed. */
#endif
    EXPECT(growth < COUNT * (long)sizeof *data / 1024);
    for (int i = 0; i < COUNT; i++) {
        EXPECT(data[i] == i);
    }

    MPI_Barrier(WORLD);
    if (rank == ranks - 1) {
        int64_t *old = &data[COUNT - SOME];
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, w.win);
        for (int reads = 0; reads < 2; reads++) {
            MPI_Op op = reads ? MPI_NO_OP : MPI_SUM;
            MPI_Get_accumulate(data, 1, evens, old, SOME, MPI_INT64_T, 0, word(&w, 0, COUNT - SOME),
                               1, evens, op, w.win);
            REFUSED(MPI_Win_flush(0, w.win), RMA_RANGE, "attached");
            MPI_Get_accumulate(data, 1, evens, old, SOME, MPI_INT64_T, 0, w.start[0], 1, evens, op,
                               w.win);
            EXPECT(MPI_Win_flush(0, w.win) == MPI_SUCCESS);
            for (int i = 0; i < SOME; i++) {
                EXPECT(old[i] == (reads ? 4 : 2) * (int64_t)i);
            }
        }
        MPI_Win_unlock(0, w.win);
    }
    EXPECT(settled(&w, COUNT - SOME) == COUNT - SOME || rank == ranks - 1);
    MPI_Type_free(&evens);
    window_close(&w);
    free(data);
}

static void bad_use(void)
{
    on_every_flavour(misuse_epochs);
    on_every_flavour(misuse_accesses);
    span_regions();

    MPI_Win win;
    void *base;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    REFUSED(MPI_Win_create(memory, -1, 1, MPI_INFO_NULL, WORLD, &win), SIZE, "size is -1");
    REFUSED(MPI_Win_allocate(8, 0, MPI_INFO_NULL, WORLD, &base, &win), DISP, "disp_unit is 0");
    MPI_Aint huge = rank == ranks - 1 ? (MPI_Aint)1 << 45 : 8;
    REFUSED(MPI_Win_allocate(huge, 1, MPI_INFO_NULL, WORLD, &base, &win), NO_MEM, "MiB free");
    REFUSED(MPI_Win_allocate(INTPTR_MAX, 1, MPI_INFO_NULL, WORLD, &base, &win), NO_MEM,
            "no host has");
    int code = MPI_Win_allocate_shared(huge, 1, MPI_INFO_NULL, WORLD, &base, &win);
    EXPECT(window_flavours() > SHARED ? is_error(code, MPI_ERR_NO_MEM, "MiB free")
                                      : is_error(code, MPI_ERR_RMA_SHARED, "several hosts"));
}

/* What the arena's file takes of the host's memory. */
static long arena_kib(void)
{
    char path[64], name[64];
    for (int fd = 0; fd < 256; fd++) {
        struct stat status;
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
        ssize_t length = readlink(path, name, sizeof name - 1);
        name[length > 0 ? length : 0] = '\0';
        if (strcmp(name, "/memfd:ructmpi (deleted)") == 0 && fstat(fd, &status) == 0) {
            return status.st_blocks / 2;
        }
    }
    return -1;
}

static int thread_count(void)
{
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    for (struct dirent *entry; tasks != NULL && (entry = readdir(tasks)) != NULL;) {
        count += entry->d_name[0] != '.';
    }
    EXPECT(tasks != NULL && closedir(tasks) == 0);
    return count;
}

/* On one host. */
static void shared_memory(void)
{
    enum {
        PART_KIB = 8 << 10,
        LIVE = 300
    };
    long before = arena_kib();
    int threads = thread_count();
    any_window w = window_open(SHARED, NULL, PART_KIB << 10);
    memset(w.own, 1, PART_KIB << 10);
    MPI_Barrier(WORLD);
    EXPECT(before >= 0 && arena_kib() >= (long)ranks * PART_KIB && thread_count() == threads);
    window_close(&w);
    MPI_Barrier(WORLD);
    EXPECT(arena_kib() < before + PART_KIB / 8);

    /* Windows that nobody has touched yet count against the host's memory too. */
    MPI_Win wins[LIVE];
    MPI_Aint quarter = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 4;
    void *base;
    int made = 0, code = MPI_SUCCESS;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    while (made < LIVE && (code = MPI_Win_allocate_shared(quarter / ranks, 1, MPI_INFO_NULL, WORLD,
                                                          &base, &wins[made])) == MPI_SUCCESS) {
        made++;
    }
    REFUSED(code, NO_MEM, "MiB free");
    while (made > 0) {
        MPI_Win_free(&wins[--made]);
    }

    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "1024");
    int *parts[LIVE];
    for (int i = 0; i < LIVE; i++) {
        MPI_Win_allocate(sizeof(int), 1, info, WORLD, &parts[i], &wins[i]);
        EXPECT((uintptr_t)parts[i] % 1024 == 0);
        *parts[i] = i;
    }
    for (int i = 0; i < LIVE; i++) {
        EXPECT(*parts[i] == i && MPI_Win_free(&wins[i]) == MPI_SUCCESS);
    }
    MPI_Info_free(&info);
}

int main(int argc, char **argv)
{
    static const scenario all[] = {SCENARIO(epochs), SCENARIO(unaided), SCENARIO(long_fetches),
                                   SCENARIO(bad_use), SCENARIO(shared_memory)};
    scenario_run(argc > 1 ? argv[1] : NULL, MPI_THREAD_SINGLE, all, LENGTH(all));
    return 0;
}
