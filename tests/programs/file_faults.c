/* Files, with this program's own functions in place of the system's, to count calls and to make
 * them fail. The cases need at least two ranks. */
#include "support/file_checks.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#define PATH "faults.data"

enum {
    ROW = 2,
    COUNT = 8 * ROW,
    SHORT = -1, /* In place of an errno: move only one byte. */
    DIE = -2,
};

#define CALLS(X) \
    X(open)      \
    X(fstat)     \
    X(fstatfs) X(pwrite) X(pread) X(fcntl) X(ftruncate) X(fallocate) X(fsync) X(close) X(unlink)
#define ID(name) CALL_##name,
typedef enum {
    CALLS(ID) CALL_KINDS
} call;

static int watched = -1; /* The descriptor of PATH. */
static long made[CALL_KINDS];
static size_t bytes_asked; /* Of pread. */
static struct {
    call in;
    long countdown; /* The fault strikes the call that takes this to 0. */
    int error;
    bool lasts; /* It strikes all later calls too. */
    bool struck;
} fault;

/* If set, writes are only checked: they must come from here plus their offset. */
static const char *pretended;
static size_t pretended_bytes;

static bool strikes(call in, bool concerns_file)
{
    if (!concerns_file) {
        return false;
    }
    made[in]++;
    if (in != fault.in || !(--fault.countdown == 0 || (fault.lasts && fault.struck))) {
        return false;
    }
    if (fault.error == DIE) {
        raise(SIGKILL);
    }
    fault.struck = true;
    errno = fault.error;
    return true;
}

static bool is_watched_path(const char *path)
{
    return strstr(path, PATH) != NULL;
}

#define STRIKES(name) strikes(CALL_##name, fd == watched && fd >= 0)

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names. */

int open(const char *path, int flags, ...)
{
    va_list more;
    va_start(more, flags);
    unsigned mode = flags & O_CREAT ? va_arg(more, unsigned) : 0;
    va_end(more);
    if (strikes(CALL_open, is_watched_path(path))) {
        return -1;
    }
    int fd = (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
    if (is_watched_path(path)) {
        watched = fd;
    }
    return fd;
}

int fstat(int fd, struct stat *status)
{
    return STRIKES(fstat) ? -1 : fstatat(fd, "", status, AT_EMPTY_PATH);
}

int fstatfs(int fd, struct statfs *volume)
{
    return STRIKES(fstatfs) ? -1 : (int)syscall(SYS_fstatfs, fd, volume);
}

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
    if (pretended != NULL && fd == watched) {
        EXPECT(bytes == pretended + offset && (size_t)offset == pretended_bytes);
        pretended_bytes += size;
        return (ssize_t)size;
    }
    bool struck = STRIKES(pwrite);
    return struck && fault.error != SHORT
               ? -1
               : syscall(SYS_pwrite64, fd, bytes, struck ? 1 : size, offset);
}

ssize_t pread(int fd, void *bytes, size_t size, off_t offset)
{
    bool struck = STRIKES(pread);
    bytes_asked += fd == watched ? size : 0;
    return struck && fault.error != SHORT
               ? -1
               : syscall(SYS_pread64, fd, bytes, struck ? 1 : size, offset);
}

int fcntl(int fd, int command, ...)
{
    va_list more;
    va_start(more, command);
    struct flock *argument = va_arg(more, struct flock *);
    va_end(more);
    /* A lock that was really kept would stop the other ranks for ever. */
    bool struck = STRIKES(fcntl);
    int result =
        struck && argument->l_type != F_UNLCK ? -1 : (int)syscall(SYS_fcntl, fd, command, argument);
    return struck ? -1 : result;
}

int ftruncate(int fd, off_t size)
{
    return STRIKES(ftruncate) ? -1 : (int)syscall(SYS_ftruncate, fd, size);
}

int fallocate(int fd, int mode, off_t offset, off_t size)
{
    return STRIKES(fallocate) ? -1 : (int)syscall(SYS_fallocate, fd, mode, offset, size);
}

/* The test need not wait for a disk. */
int fsync(int fd)
{
    return STRIKES(fsync) ? -1 : 0;
}

int close(int fd)
{
    int result = (int)syscall(SYS_close, fd);
    bool struck = STRIKES(close);
    if (fd == watched) {
        watched = -1;
    }
    return struck ? -1 : result;
}

int unlink(const char *path)
{
    return strikes(CALL_unlink, is_watched_path(path))
               ? -1
               : (int)syscall(SYS_unlinkat, AT_FDCWD, path, 0);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static void plan(int victim, call in, long countdown, int error, bool lasts)
{
    fault.in = in;
    fault.countdown = rank == victim || victim < 0 ? countdown : 0;
    fault.error = error;
    fault.lasts = lasts;
    fault.struck = false;
}

static bool any(bool own)
{
    MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_C_BOOL, MPI_LOR, WORLD);
    return own;
}

/* The class that the planned fault must give; MPI_SUCCESS if it must do no harm. */
static int class_wanted;

/* Checks the outcome of a call, and gives false once the fault has made one fail. */
static bool went_well(int code, bool collective)
{
    bool harms = class_wanted != MPI_SUCCESS;
    bool anywhere = any(fault.struck) && harms;
    if (collective ? anywhere : fault.struck && harms) {
        EXPECT(fails_with(code, class_wanted, PATH "\""));
        EXPECT(fails_with(code, class_wanted, strerror(fault.error)));
    } else {
        MUST(code);
    }
    return !anywhere;
}

#define ALL(call) went_well((call), true)
#define OWN(call) went_well((call), false)

static int write_later(MPI_File file, const int *values)
{
    MPI_Request request;
    int code = MPI_File_iwrite_all(file, values, COUNT, MPI_INT, &request);
    return code == MPI_SUCCESS ? MPI_Wait(&request, MPI_STATUS_IGNORE) : code;
}

static bool use(MPI_File file)
{
    int *values = numbers(4 * COUNT, ROW), *rest = values + COUNT, back[4 * COUNT] = {0};
    MPI_Status *none = MPI_STATUS_IGNORE;
    MPI_Offset size;
    set_hint(file, "romio_cb_read", "enable");
    set_hint(file, "cb_buffer_size", "40");
    set_hint(file, "cb_nodes", "2");
    bool well = ALL(MPI_File_preallocate(file, 16)) && ALL(MPI_File_set_size(file, 0)) &&
                ALL(interleave(file, 0, ROW)) &&
                ALL(MPI_File_write_all(file, values, COUNT, MPI_INT, none)) &&
                ALL(write_later(file, rest)) &&
                OWN(MPI_File_write(file, rest + COUNT, COUNT, MPI_INT, none)) &&
                ALL(MPI_File_set_atomicity(file, true)) &&
                ALL(MPI_File_write_all(file, rest + COUNT + COUNT, COUNT, MPI_INT, none)) &&
                ALL(MPI_File_set_atomicity(file, false)) && ALL(MPI_File_sync(file)) &&
                OWN(MPI_File_get_size(file, &size)) &&
                ALL(MPI_File_read_at_all(file, 0, back, COUNT, MPI_INT, none)) &&
                OWN(MPI_File_read_at(file, COUNT, back + COUNT, 3 * COUNT, MPI_INT, none));
    EXPECT(!well || (memcmp(back, values, sizeof back) == 0 && size == ranks * (long)sizeof back &&
                     holds_numbers(PATH, 4 * COUNT * ranks)));
    free(values);
    return well;
}

/* A file's whole life, up to the first failure. True if the fault has struck. */
static bool live(const char *name)
{
    MPI_File file;
    if (ALL(MPI_File_open(WORLD, name, NEW_FILE, MPI_INFO_NULL, &file))) {
        bool well = use(file);
        int code = MPI_File_close(&file);
        EXPECT(well ? (ALL(code), true) : code == MPI_SUCCESS);
    }
    EXPECT(file == MPI_FILE_NULL && watched < 0);
    return any(fault.struck);
}

/* Makes each call of one kind fail in turn, on the first rank and on the second. */
static void sweep(const char *name, call in, int error, int class)
{
    class_wanted = class;
    int lives = 0;
    for (int victim = 0; victim < 2; victim++) {
        for (long nth = 1; plan(victim, in, nth, error, false), live(name); nth++) {
            lives++;
        }
    }
    EXPECT(lives > 0);
}

static void each_call_fails(void)
{
    for (call in = 0; in < CALL_KINDS; in++) {
        sweep(PATH, in, EIO, MPI_ERR_IO);
    }
    sweep("nfs:" PATH, CALL_fcntl, ENOLCK, MPI_ERR_IO);
}

static void interrupted_and_short_calls_do_no_harm(void)
{
    for (call in = 0; in < CALL_KINDS; in++) {
        sweep(PATH, in, EINTR, in == CALL_close ? MPI_ERR_IO : MPI_SUCCESS);
    }
    class_wanted = MPI_SUCCESS;
    plan(-1, CALL_pwrite, 1, SHORT, true);
    EXPECT(live(PATH));
    plan(-1, CALL_pread, 1, SHORT, true);
    EXPECT(live(PATH));
}

static void each_reason_has_its_class(void)
{
    static const struct {
        call in;
        int error, class;
    } reasons[] = {
        {CALL_pwrite, ENOSPC, MPI_ERR_NO_SPACE},   {CALL_pwrite, EDQUOT, MPI_ERR_QUOTA},
        {CALL_close, EDQUOT, MPI_ERR_QUOTA},       {CALL_fsync, ENOSPC, MPI_ERR_NO_SPACE},
        {CALL_open, EACCES, MPI_ERR_ACCESS},       {CALL_open, EROFS, MPI_ERR_READ_ONLY},
        {CALL_open, ETXTBSY, MPI_ERR_FILE_IN_USE}, {CALL_fcntl, ENOSYS, MPI_ERR_IO},
    };
    for (int i = 0; i < LENGTH(reasons); i++) {
        class_wanted = reasons[i].class;
        plan(1, reasons[i].in, 1, reasons[i].error, false);
        EXPECT(live(PATH));
    }
}

static void preallocation_needs_no_support(void)
{
    MPI_File file = open_file(PATH, NEW_FILE);
    int value = 7, back[2];
    MPI_Offset size;
    MUST(MPI_File_write_at_all(file, 0, &value, 1, MPI_INT, MPI_STATUS_IGNORE));
    plan(0, CALL_fallocate, 1, EOPNOTSUPP, false);
    MUST(MPI_File_preallocate(file, 1234567));
    MUST(MPI_File_get_size(file, &size));
    MUST(MPI_File_read_at(file, 0, back, 2, MPI_INT, MPI_STATUS_IGNORE));
    EXPECT(any(fault.struck) && size == 1234567 && back[0] == 7 && back[1] == 0);
    MUST(MPI_File_close(&file));
}

static long made_by_all(call in)
{
    long count = made[in];
    made[in] = 0;
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_LONG, MPI_SUM, WORLD);
    return count;
}

static void short_pieces_take_few_calls_and_no_locks(void)
{
    enum {
        MANY = 50000
    };
    int *values = numbers(MANY, 1);
    MPI_File file = open_file(PATH, NEW_FILE);
    made_by_all(CALL_fcntl);
    made_by_all(CALL_pwrite);
    made_by_all(CALL_pread);
    MUST(interleave(file, 0, 1));
    MUST(MPI_File_write_at_all(file, 0, values, MANY, MPI_INT, MPI_STATUS_IGNORE));
    MUST(MPI_File_read_at_all(file, 0, values, MANY, MPI_INT, MPI_STATUS_IGNORE));
    MUST(MPI_File_read_at(file, 0, values, MANY, MPI_INT, MPI_STATUS_IGNORE));
    EXPECT(made_by_all(CALL_pwrite) <= ranks && made_by_all(CALL_pread) < 40L * ranks);
    MUST(MPI_File_write_shared(file, values, 1, MPI_INT, MPI_STATUS_IGNORE));
    EXPECT(made_by_all(CALL_fcntl) == 0);

    set_hint(file, "cb_nodes", "1");
    set_hint(file, "striping_unit", "65536");
    made_by_all(CALL_pwrite);
    MUST(MPI_File_write_at_all(file, 0, values, MANY, MPI_INT, MPI_STATUS_IGNORE));
    EXPECT((made[CALL_pwrite] > 0) == (rank == 0));

    set_hint(file, "romio_cb_write", "disable");
    made_by_all(CALL_pwrite);
    MUST(MPI_File_write_at_all(file, 0, values, 100, MPI_INT, MPI_STATUS_IGNORE));
    EXPECT(made[CALL_pwrite] == 100);
    MUST(MPI_File_close(&file));
    free(values);
}

static void a_sparse_read_skips_its_gaps(void)
{
    int values[20];
    MPI_Datatype column;
    MPI_Type_vector(LENGTH(values), 1, 16384, MPI_INT, &column);
    MPI_Type_commit(&column);
    MPI_File file = open_file(PATH, NEW_FILE);
    MUST(MPI_File_set_size(file, 2 << 20));
    MUST(MPI_File_set_view(file, 4LL * rank, MPI_INT, column, "native", MPI_INFO_NULL));
    bytes_asked = 0;
    MUST(MPI_File_read_all(file, values, LENGTH(values), MPI_INT, MPI_STATUS_IGNORE));
    EXPECT(bytes_asked == sizeof values);
    MUST(MPI_File_close(&file));
    MPI_Type_free(&column);
}

static void counts_go_beyond_4_gib(void)
{
    size_t size = (size_t)5 << 30;
    char *buffer = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    EXPECT(buffer != MAP_FAILED);
    MPI_File file = open_file(PATH, NEW_FILE);
    MPI_Status status;
    MPI_Count count = rank == 1 ? (MPI_Count)size : 0, moved;
    MPI_Offset position;
    pretended = buffer;
    MUST(MPI_File_write_all_c(file, buffer, count, MPI_BYTE, &status));
    pretended = NULL;
    MPI_Get_count_c(&status, MPI_BYTE, &moved);
    MUST(MPI_File_get_position(file, &position));
    EXPECT(moved == count && position == count && pretended_bytes == (size_t)count);
    MUST(MPI_File_close(&file));
    munmap(buffer, size);
}

/* The short write fails within its call, and the long one after its request has been freed. */
static void freed_writes_fail(void)
{
    static int values[1 << 18];
    MPI_File file = open_file(PATH, NEW_FILE);
    for (int round = 0; round < 3; round++) {
        MPI_Request request;
        plan(1, CALL_pwrite, 1, ENOSPC, false);
        MUST(MPI_File_iwrite_at(file, 0, values, round == 1 ? LENGTH(values) : 1, MPI_INT,
                                &request));
        MUST(MPI_Request_free(&request));
        int code = round < 2 ? MPI_File_sync(file) : MPI_File_close(&file);
        EXPECT(fails_with(code, MPI_ERR_NO_SPACE, PATH));
        EXPECT(round == 2 || MPI_File_sync(file) == MPI_SUCCESS);
    }
}

static void all_faults(void)
{
    each_call_fails();
    interrupted_and_short_calls_do_no_harm();
    each_reason_has_its_class();
    preallocation_needs_no_support();
    short_pieces_take_few_calls_and_no_locks();
    a_sparse_read_skips_its_gaps();
    counts_go_beyond_4_gib();
}

/* For a job under --grace. An aggregator dies while the others wait for its reply. */
static void death_in_a_round(void)
{
    int *values = numbers(COUNT, ROW);
    MPI_File file = open_file(PATH, MPI_MODE_CREATE | MPI_MODE_RDWR);
    set_hint(file, "romio_cb_read", "enable");
    set_hint(file, "cb_buffer_size", "40");
    set_hint(file, "cb_nodes", "2");
    MUST(interleave(file, 0, ROW));
    MUST(MPI_File_write_all(file, values, COUNT, MPI_INT, MPI_STATUS_IGNORE));
    plan(1, CALL_pread, 2, DIE, false);
    EXPECT(fails_with(MPI_File_read_at_all(file, 0, values, COUNT, MPI_INT, MPI_STATUS_IGNORE),
                      MPI_ERR_PROC_ABORTED, "rank 1"));
    MUST(MPI_File_read_at(file, 0, values, COUNT, MPI_INT, MPI_STATUS_IGNORE));
    EXPECT(fails_with(MPI_File_close(&file), MPI_ERR_PROC_ABORTED, "rank 1"));
    free(values);
    puts("saved");
}

int main(int argc, char **argv)
{
    static const scenario all[] = {SCENARIO(all_faults), SCENARIO(freed_writes_fail),
                                   SCENARIO(death_in_a_round)};
    scenario_run(argc > 1 ? argv[1] : NULL, MPI_THREAD_SINGLE, all, LENGTH(all));
    return 0;
}
