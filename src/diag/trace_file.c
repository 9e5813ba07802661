#include "diag/trace_file.h"

#include "diag/json.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Viewers take a process id of 0 for the kernel's, and want thread ids that no two processes share.
 * So rank 3 is process 100003, and its threads are 100003, 200003 and so on. */
#define ID_STEP 100000
#define THREAD_IDS 20000

typedef struct ruct_host_clock {
    ruct_clock_reading readings[2];
} host_clock;

/* One rank's trace. Its names and events may lie at any alignment. */
typedef struct {
    ruct_trace_header header;
    const char *names;
    const char *events;
    ruct_anchor first; /* These two are on the job's clock. */
    ruct_anchor last;
    FILE *out;
} track;

/* Sets errno if it returns false. To open a FIFO now would give its reader an end of file. */
static bool prepare(const char *path)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!exists && errno != ENOENT) {
        return false;
    }
    if (exists ? S_ISDIR(status.st_mode) : path[strlen(path) - 1] == '/') {
        errno = EISDIR;
        return false;
    }
    if (exists) {
        return (S_ISREG(status.st_mode) ? truncate(path, 0) : access(path, W_OK)) == 0;
    }
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    return access(dirname(copy), W_OK | X_OK) == 0;
}

ruct_error ruct_trace_file_prepare(const char *path)
{
    return prepare(path)
               ? RUCT_OK
               : ruct_fail_errno(RUCT_ERR_SETTING, "RUCT_TRACE: cannot write \"%.300s\"", path);
}

/* A write beyond `ulimit -f`, or to a pipe that nobody reads, raises a signal, which would kill a
 * rank 0 that has done its work. While it is blocked, the write only fails. */
static sigset_t block_signals(sigset_t *previous)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGXFSZ);
    sigaddset(&signals, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &signals, previous);
    return signals;
}

static void restore_signals(const sigset_t *blocked, const sigset_t *previous, bool has_failed)
{
    while (has_failed && sigtimedwait(blocked, NULL, &(struct timespec){0}) > 0) {
    }
    pthread_sigmask(SIG_SETMASK, previous, NULL);
}

/* Clocks drift apart, so between two readings the offset is interpolated. */
static int64_t on_job_clock(const host_clock *clock, int64_t local)
{
    const ruct_clock_reading *at = clock->readings;
    ruct_anchor first = {at[0].local, at[0].job - at[0].local};
    ruct_anchor last = {at[1].local, at[1].job - at[1].local};
    if (at[1].local == 0) {
        return local + first.time;
    }
    return local + ruct_ticks_to_time(RUCT_MIN(local, last.ticks), first, last);
}

static int64_t time_of(const track *t, int64_t ticks)
{
    int64_t time = ruct_ticks_to_time(ticks, t->first, t->last);
    return RUCT_MAX(time, 0);
}

/* The format's unit is the microsecond. */
static void write_time(const track *t, const char *key, int64_t nanoseconds)
{
    fprintf(t->out, ",\"%s\":%" PRId64 ".%03d", key, nanoseconds / RUCT_MICROSECOND,
            (int)(nanoseconds % RUCT_MICROSECOND));
}

static void write_name(const track *t, const char *key, uint16_t number)
{
    if (number != 0 && number < t->header.name_count) {
        fprintf(t->out, ",\"%s\":", key);
        ruct_json_write_string(t->out, t->names + number * sizeof(ruct_trace_name),
                               sizeof(ruct_trace_name));
    }
}

static void open_event(const track *t, const char *phase, unsigned thread)
{
    int process = ID_STEP + t->header.rank;
    fprintf(t->out, ",\n{\"ph\":\"%s\",\"pid\":%d,\"tid\":%d", phase, process,
            process + ID_STEP * (int)(thread % THREAD_IDS));
}

static void write_arguments(const track *t, const ruct_trace_event *event)
{
    fprintf(t->out, ",\"args\":{\"bytes\":%" PRIu64, event->bytes);
    bool sends = event->destination != RUCT_TRACE_NONE;
    int peer = sends ? event->destination : event->source;
    if (peer >= 0) {
        fprintf(t->out, ",\"peer\":%d", peer);
    }
    if (sends && event->source >= 0) {
        fprintf(t->out, ",\"source\":%d", event->source);
    }
    if (event->tag >= 0) {
        fprintf(t->out, ",\"tag\":%d", event->tag);
    }
    if (event->communicator != 0) {
        write_name(t, "communicator", event->communicator);
        fprintf(t->out, ",\"id\":\"%" PRIx64 "\"", event->communicator_id);
    }
    write_name(t, "algorithm", event->algorithm);
    if (event->waited > 0) {
        write_time(t, "waiting_us", ruct_ticks_to_duration(event->waited, t->first, t->last));
    }
    if (event->repeats > 0) {
        fprintf(t->out, ",\"calls\":%" PRIu64, (uint64_t)event->repeats + 1);
    }
    fputs(event->end == 0 ? ",\"unfinished\":true}}" : "}}", t->out);
}

static int64_t end_of(const track *t, const ruct_trace_event *event)
{
    return event->end != 0 ? event->end : t->last.ticks;
}

static void write_call(const track *t, const ruct_trace_event *event)
{
    int64_t start = time_of(t, event->start);
    int64_t end = time_of(t, end_of(t, event));
    open_event(t, "X", event->thread);
    write_name(t, "name", event->call);
    write_time(t, "ts", start);
    write_time(t, "dur", RUCT_MAX(end - start, 0));
    write_arguments(t, event);
}

static void open_edge(const track *t, const char *phase, const ruct_trace_event *event,
                      uint32_t index, int64_t ticks)
{
    open_event(t, phase, 0);
    fprintf(t->out, ",\"cat\":\"nonblocking\",\"id2\":{\"local\":\"0x%" PRIx32 "\"}", index);
    write_name(t, "name", event->call);
    write_time(t, "ts", time_of(t, ticks));
}

/* These may overlap, which only the format's asynchronous events can. */
static void write_operation(const track *t, const ruct_trace_event *event, uint32_t index)
{
    open_edge(t, "b", event, index, event->start);
    write_arguments(t, event);
    open_edge(t, "e", event, index, end_of(t, event));
    fputc('}', t->out);
}

static void write_mark(const track *t, const char *text, int64_t ticks)
{
    open_event(t, "i", 0);
    write_time(t, "ts", time_of(t, ticks));
    fprintf(t->out, ",\"s\":\"t\",\"name\":\"%s\"}", text);
}

static void write_label(const track *t, const char *kind, unsigned thread, const char *text)
{
    open_event(t, "M", thread);
    fprintf(t->out, ",\"name\":\"%s\",\"args\":{\"name\":", kind);
    ruct_json_write_string(t->out, text, strlen(text));
    fputs("}}", t->out);
}

static void write_track(const track *t)
{
    const ruct_trace_header *header = &t->header;
    char text[128];
    snprintf(text, sizeof text, "rank %d on %.*s", header->rank, (int)sizeof header->host_name,
             header->host_name);
    write_label(t, "process_name", 0, text);
    unsigned threads = 1;
    int64_t oldest = header->first.ticks;
    for (uint32_t i = 0; i < header->event_count; i++) {
        ruct_trace_event event;
        memcpy(&event, t->events + i * sizeof event, sizeof event);
        oldest = i == 0 ? event.start : oldest;
        if (event.thread == RUCT_TRACE_NO_THREAD) {
            write_operation(t, &event, i);
        } else {
            write_call(t, &event);
            threads = RUCT_MAX(threads, event.thread + 1U);
        }
    }
    for (unsigned thread = 0; thread < threads; thread++) {
        snprintf(text, sizeof text, "thread %u", thread);
        write_label(t, "thread_name", thread, text);
    }
    if (header->dropped > 0) {
        snprintf(text, sizeof text, "%" PRIu64 " earlier events dropped", header->dropped);
        write_mark(t, text, oldest);
    }
    if (header->aborted_at != 0) {
        write_mark(t, "MPI_Abort", header->aborted_at);
    }
}

static bool unpack(const char *packed, size_t length, track *t)
{
    const ruct_trace_header *header = &t->header;
    if (length < sizeof *header) {
        return false;
    }
    memcpy(&t->header, packed, sizeof *header);
    size_t names = header->name_count * sizeof(ruct_trace_name);
    if (length != sizeof *header + names + header->event_count * sizeof(ruct_trace_event)) {
        return false;
    }
    t->names = packed + sizeof *header;
    t->events = t->names + names;
    return header->rank >= 0 && header->rank < header->job_size && header->job_size < ID_STEP &&
           header->host >= 0 && header->host < header->job_size;
}

static void create(ruct_trace_file *file, const ruct_trace_header *header)
{
    file->job_size = header->job_size;
    snprintf(file->path, sizeof file->path, "%.*s", PATH_MAX - 1, header->path);
    file->clocks = calloc((size_t)file->job_size, sizeof *file->clocks);
    file->stream = file->clocks != NULL ? fopen(file->path, "we") : NULL;
    if (file->stream == NULL) {
        file->error = errno;
        return;
    }
    /* Every other event can then begin with a comma. */
    fputs("{\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"version\","
          "\"args\":{\"name\":\"ructmpi " RUCT_VERSION "\"}}",
          file->stream);
}

void ruct_trace_file_add(ruct_trace_file *file, const char *packed, size_t length)
{
    track t;
    const ruct_trace_header *header = &t.header;
    if (!unpack(packed, length, &t)) {
        return;
    }
    if (file->job_size == 0) {
        create(file, header);
    }
    if (file->stream == NULL || file->error != 0 || header->job_size != file->job_size) {
        return;
    }
    host_clock *clock = &file->clocks[header->host];
    if (header->readings[0].local != 0) {
        memcpy(clock->readings, header->readings, sizeof clock->readings);
    } else if (clock->readings[0].local == 0) {
        clock->readings[0].local = header->first.time; /* The job failed as it started. */
    }
    t.first = (ruct_anchor){header->first.ticks, on_job_clock(clock, header->first.time)};
    t.last = (ruct_anchor){header->last.ticks, on_job_clock(clock, header->last.time)};
    t.out = file->stream;
    sigset_t previous;
    sigset_t blocked = block_signals(&previous);
    write_track(&t);
    file->error = fflush(file->stream) != 0 || ferror(file->stream) ? errno : 0;
    restore_signals(&blocked, &previous, file->error != 0);
    file->ranks++;
    file->events += header->event_count;
    file->dropped += header->dropped;
}

const char *ruct_trace_file_close(ruct_trace_file *file)
{
    static char line[600];
    if (file->job_size == 0) {
        return NULL;
    }
    int missing = file->job_size - file->ranks;
    if (file->stream != NULL) {
        sigset_t previous;
        sigset_t blocked = block_signals(&previous);
        fprintf(file->stream,
                "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"ranks\":%d,\"missing_ranks\":%d,"
                "\"dropped_events\":%" PRIu64 "}}\n",
                file->job_size, missing, file->dropped);
        file->error = fclose(file->stream) != 0 && file->error == 0 ? errno : file->error;
        restore_signals(&blocked, &previous, file->error != 0);
    }
    char dropped[64] = "";
    char lacking[64] = "";
    if (file->dropped > 0) {
        snprintf(dropped, sizeof dropped, "; %" PRIu64 " earlier events were dropped",
                 file->dropped);
    }
    if (missing > 0) {
        snprintf(lacking, sizeof lacking, "; %d of %d ranks left no trace", missing,
                 file->job_size);
    }
    if (file->error != 0) {
        snprintf(line, sizeof line, "RUCT_TRACE: cannot write \"%.300s\": %s", file->path,
                 strerror(file->error));
    } else {
        snprintf(line, sizeof line, "wrote a trace of %" PRIu64 " events to %.300s%s%s",
                 file->events, file->path, dropped, lacking);
    }
    free(file->clocks);
    *file = (ruct_trace_file){0};
    return line;
}
