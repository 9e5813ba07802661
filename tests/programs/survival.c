/* survival WORK ENDING SEED: one to three ranks are killed, each at a random moment, which may be
 * while the others recover. Every result is checked. scripts/soak.py runs this.
 *
 * WORK is stencil, farm, allreduce, window or file. At its first error a survivor
 *   finalize   goes straight to MPI_Finalize;
 *   save       first writes the file "checkpoint" with the other survivors, and reads it back;
 *   shrink     goes on with ULFM, until the survivors alone have done a whole batch of steps.
 * It then prints "survived", its rank, and how many ranks were to survive.
 */
#include "support/random.h"
#include "support/scenario.h"

#include <mpi-ext.h>

#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

enum {
    RANKS_MAX = 64,
    COUNT_MAX = 1 << 17,
    STEPS_PER_BATCH = 12,
    LATEST_DEATH_NS = 20 * 1000 * 1000,
    TASK_TAG = 1,
    STOP_TAG,
};

/* A batch of steps on one communicator. */
typedef struct {
    MPI_Comm comm;
    int rank;
    int size;
    unsigned number;
} batch;

static unsigned in[2][COUNT_MAX], out[COUNT_MAX];
static int longest;
static bool doomed[RANKS_MAX];
static int survivors;
static bool uses_ulfm;

/* False for an error that a death explains. Any other ends the rank. */
static bool went_well(int code)
{
    int class;
    MPI_Error_class(code, &class);
    EXPECT(class == MPI_SUCCESS ||
           (uses_ulfm ? class == MPIX_ERR_PROC_FAILED || class == MPIX_ERR_REVOKED
                      : class == MPI_ERR_PROC_ABORTED));
    return class == MPI_SUCCESS;
}

/* Steps differ in length, so that deaths meet every protocol. */
static int count_of(unsigned step)
{
    return step % 3 == 0 ? longest : 1 + (int)(step * 7 % 300);
}

static unsigned step_of(const batch *b, int index)
{
    return b->number * STEPS_PER_BATCH + (unsigned)index;
}

static void fill(unsigned *data, unsigned step, unsigned weight)
{
    for (int i = 0; i < count_of(step); i++) {
        data[i] = weight * (step + (unsigned)i);
    }
}

static void expect_data(const unsigned *data, unsigned step, unsigned weight)
{
    for (int i = 0; i < count_of(step); i++) {
        EXPECT(data[i] == weight * (step + (unsigned)i));
    }
}

static bool sum(const batch *b, unsigned step)
{
    fill(out, step, (unsigned)b->rank + 1);
    if (!went_well(MPI_Allreduce(out, in[0], count_of(step), MPI_UNSIGNED, MPI_SUM, b->comm))) {
        return false;
    }
    expect_data(in[0], step, (unsigned)(b->size * (b->size + 1) / 2));
    return true;
}

static bool allreduce(const batch *b)
{
    bool well = true;
    for (int i = 0; well && i < STEPS_PER_BATCH; i++) {
        well = sum(b, step_of(b, i));
    }
    return well;
}

static bool shift(const batch *b, unsigned step, int way)
{
    int to = (b->rank + b->size + way) % b->size;
    int from = (b->rank + b->size - way) % b->size;
    int count = count_of(step);
    if (!went_well(MPI_Sendrecv(out, count, MPI_UNSIGNED, to, way + 1, in[1], count, MPI_UNSIGNED,
                                from, way + 1, b->comm, MPI_STATUS_IGNORE))) {
        return false;
    }
    expect_data(in[1], step, (unsigned)from + 1);
    return true;
}

static bool stencil(const batch *b)
{
    bool well = true;
    for (int i = 0; well && i < STEPS_PER_BATCH; i++) {
        fill(out, step_of(b, i), (unsigned)b->rank + 1);
        well = shift(b, step_of(b, i), 1) && shift(b, step_of(b, i), -1);
    }
    return well && sum(b, 1);
}

static bool work_for_master(const batch *b)
{
    for (;;) {
        unsigned task;
        MPI_Status status;
        if (!went_well(MPI_Recv(&task, 1, MPI_UNSIGNED, 0, MPI_ANY_TAG, b->comm, &status))) {
            return false;
        }
        if (status.MPI_TAG == STOP_TAG) {
            return true;
        }
        fill(out, task, 3);
        if (!went_well(MPI_Send(out, count_of(task), MPI_UNSIGNED, 0, TASK_TAG, b->comm))) {
            return false;
        }
    }
}

static bool lead_workers(const batch *b)
{
    unsigned tasks[RANKS_MAX];
    int given = 0;
    for (int greeted = 1, busy = 0; greeted < b->size || busy > 0;) {
        MPI_Status status = {.MPI_SOURCE = greeted};
        if (greeted < b->size) {
            greeted++;
        } else if (went_well(MPI_Recv(in[0], COUNT_MAX, MPI_UNSIGNED, MPI_ANY_SOURCE, TASK_TAG,
                                      b->comm, &status))) {
            expect_data(in[0], tasks[status.MPI_SOURCE], 3);
            busy--;
        } else {
            return false;
        }
        int worker = status.MPI_SOURCE;
        int tag = given < 2 * STEPS_PER_BATCH ? TASK_TAG : STOP_TAG;
        tasks[worker] = step_of(b, given++);
        busy += tag == TASK_TAG;
        if (!went_well(MPI_Send(&tasks[worker], 1, MPI_UNSIGNED, worker, tag, b->comm))) {
            return false;
        }
    }
    return true;
}

static bool farm(const batch *b)
{
    return b->rank == 0 ? lead_workers(b) : work_for_master(b);
}

/* A window or a file that has failed is left open. */
static bool window(const batch *b)
{
    MPI_Win win;
    unsigned *own = in[1];
    MPI_Aint bytes = COUNT_MAX * sizeof *own;
    if (!went_well(b->number % 2 == 0
                       ? MPI_Win_allocate(bytes, sizeof *own, MPI_INFO_NULL, b->comm, &own, &win)
                       : MPI_Win_create(own, bytes, sizeof *own, MPI_INFO_NULL, b->comm, &win))) {
        return false;
    }
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    unsigned step = 3 * b->number;
    int count = count_of(step);
    int next = (b->rank + 1) % b->size;
    fill(out, step, 1);
    bool well = went_well(MPI_Win_fence(0, win)) &&
                went_well(MPI_Put(out, count, MPI_UNSIGNED, next, 0, count, MPI_UNSIGNED, win)) &&
                went_well(MPI_Win_fence(MPI_MODE_NOSUCCEED, win)) &&
                went_well(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win)) &&
                went_well(MPI_Accumulate(out, count, MPI_UNSIGNED, 0, 0, count, MPI_UNSIGNED,
                                         MPI_SUM, win)) &&
                went_well(MPI_Win_unlock(0, win)) && went_well(MPI_Win_fence(0, win));
    if (well) {
        expect_data(own, step, b->rank == 0 ? (unsigned)b->size + 1 : 1);
    }
    return well && went_well(MPI_Win_free(&win));
}

/* The ranks' elements alternate, so the access goes through aggregators. */
static bool file(const batch *b)
{
    MPI_File data;
    MPI_Datatype spaced;
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR;
    if (!went_well(MPI_File_open(b->comm, "data", mode, MPI_INFO_NULL, &data))) {
        return false;
    }
    int count = count_of(b->number);
    MPI_Type_create_resized(MPI_UNSIGNED, 0, b->size * (MPI_Aint)sizeof *out, &spaced);
    MPI_Type_commit(&spaced);
    fill(out, b->number, (unsigned)b->rank + 1);
    bool well =
        went_well(MPI_File_set_view(data, b->rank * (MPI_Offset)sizeof *out, MPI_UNSIGNED, spaced,
                                    "native", MPI_INFO_NULL)) &&
        went_well(MPI_File_write_at_all(data, 0, out, count, MPI_UNSIGNED, MPI_STATUS_IGNORE)) &&
        went_well(MPI_File_read_at_all(data, 0, in[0], count, MPI_UNSIGNED, MPI_STATUS_IGNORE));
    if (well) {
        expect_data(in[0], b->number, (unsigned)b->rank + 1);
    }
    MPI_Type_free(&spaced);
    return well && went_well(MPI_File_close(&data));
}

static batch begin_batch(MPI_Comm comm, unsigned number)
{
    batch b = {.comm = comm, .number = number};
    MPI_Comm_rank(comm, &b.rank);
    MPI_Comm_size(comm, &b.size);
    return b;
}

static void save(void)
{
    int living[RANKS_MAX];
    int count = 0;
    for (int other = 0; other < ranks; other++) {
        living[count] = other;
        count += !doomed[other];
    }
    MPI_Group all, some;
    MPI_Comm comm;
    MPI_File file;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, count, living, &some);
    EXPECT(MPI_Comm_create_group(WORLD, some, 0, &comm) == MPI_SUCCESS);
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    EXPECT(MPI_File_open(comm, "checkpoint", mode, MPI_INFO_NULL, &file) == MPI_SUCCESS);
    EXPECT(MPI_File_write_ordered(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    EXPECT(MPI_Barrier(comm) == MPI_SUCCESS);
    EXPECT(MPI_File_read_at_all(file, 0, in[0], count, MPI_INT, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    EXPECT(memcmp(in[0], living, (size_t)count * sizeof(int)) == 0);
    EXPECT(MPI_File_close(&file) == MPI_SUCCESS);
    MPI_Comm_free(&comm);
    MPI_Group_free(&some);
    MPI_Group_free(&all);
}

static void go_on(bool (*work)(const batch *b))
{
    MPI_Comm comm = WORLD;
    for (unsigned number = 0;; number++) {
        batch b = begin_batch(comm, number);
        int well = work(&b);
        if (!well) {
            EXPECT(MPIX_Comm_revoke(comm) == MPI_SUCCESS);
        }
        bool is_whole = went_well(MPIX_Comm_agree(comm, &well)) && well;
        if (is_whole && b.size <= survivors) {
            break;
        }
        if (!is_whole) {
            EXPECT(MPIX_Comm_shrink(b.comm, &comm) == MPI_SUCCESS);
            MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
            EXPECT(b.comm == WORLD || MPI_Comm_free(&b.comm) == MPI_SUCCESS);
        }
    }
    MPI_Comm_free(&comm);
}

static void doom_some(random_source *source)
{
    int victims = 1 + (int)random_below(source, (uint64_t)(ranks > 4 ? 3 : ranks - 2));
    survivors = ranks - victims;
    while (victims > 0) {
        int victim = (int)random_below(source, (uint64_t)ranks);
        long delay = 1 + (long)random_below(source, LATEST_DEATH_NS);
        if (victim == rank && !doomed[victim]) {
            timer_t timer;
            struct sigevent kill = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
            EXPECT(timer_create(CLOCK_MONOTONIC, &kill, &timer) == 0);
            timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = delay}, NULL);
        }
        victims -= !doomed[victim];
        doomed[victim] = true;
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    EXPECT(argc == 4 && ranks > 2 && ranks <= RANKS_MAX);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    bool (*work)(const batch *) = strcmp(argv[1], "stencil") == 0  ? stencil
                                  : strcmp(argv[1], "farm") == 0   ? farm
                                  : strcmp(argv[1], "window") == 0 ? window
                                  : strcmp(argv[1], "file") == 0   ? file
                                                                   : allreduce;
    uses_ulfm = strcmp(argv[2], "shrink") == 0;
    random_source source = {strtoull(argv[3], NULL, 10)};
    longest = COUNT_MAX >> random_below(&source, 10);
    doom_some(&source);
    if (uses_ulfm) {
        go_on(work);
    } else {
        for (batch b = begin_batch(WORLD, 0); work(&b); b.number++) {
        }
    }
    while (doomed[rank]) {
        pause();
    }
    if (strcmp(argv[2], "save") == 0) {
        save();
    }
    EXPECT(MPI_Finalize() == MPI_SUCCESS);
    remove("data");
    printf("survived %d of %d\n", rank, survivors);
    return 0;
}
