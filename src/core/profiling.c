#include "core/profiling.h"

#include "base/log.h"
#include "base/settings.h"
#include "bootstrap/bootstrap.h"
#include "core/trace_exchange.h"
#include "diag/profile.h"
#include "diag/status_page.h"
#include "diag/trace_file.h"
#include "msg/msg.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PLAN_KEY "trace"

enum {
    ROWS_PER_VALUE = RUCT_BOOTSTRAP_VALUE_MAX / sizeof(ruct_stats_row),
};

/* What rank 0 decides about the trace. */
static struct {
    bool launcher_writes;
    char path[PATH_MAX];
} plan;

/* What each rank puts at the end. Its rows follow, in values of their own. */
typedef struct {
    int64_t elapsed;
    uint64_t row_count;
    char host[72];
} summary;

static ruct_trace *trace;
static unsigned finishes; /* There are several if a session follows MPI_Finalize. */

ruct_error ruct_profiling_publish(void)
{
    if (!ruct_settings.trace || ruct_job.rank != 0) {
        return RUCT_OK;
    }
    char given[PATH_MAX];
    char folder[PATH_MAX];
    ruct_settings_trace_path(getenv("RUCT_TRACE"), given, sizeof given);
    plan.launcher_writes = ruct_page_is_watched();
    /* The program may change its folder later. */
    bool anchors = !plan.launcher_writes && given[0] != '/' && getcwd(folder, sizeof folder);
    int length = snprintf(plan.path, sizeof plan.path, "%s%s%s", anchors ? folder : "",
                          anchors ? "/" : "", given);
    if (length >= PATH_MAX - 1) {
        return ruct_fail(RUCT_ERR_SETTING, "RUCT_TRACE: the file's path is too long");
    }
    RUCT_TRY(plan.launcher_writes ? RUCT_OK : ruct_trace_file_prepare(plan.path));
    return ruct_bootstrap_put(PLAN_KEY, &plan, sizeof plan.launcher_writes + (size_t)length + 1);
}

ruct_error ruct_profiling_start(ruct_fence *fence)
{
    if (!ruct_settings.trace) {
        if (ruct_settings.stats) {
            ruct_profile_start(NULL);
        }
        return RUCT_OK;
    }
    size_t size;
    RUCT_TRY(ruct_bootstrap_get(0, PLAN_KEY, &plan, sizeof plan, &size));
    RUCT_TRY(ruct_page_map_trace(ruct_job.rank, ruct_job.size, plan.launcher_writes, &trace));
    ruct_trace_header header = {
        .job_size = ruct_job.size, .rank = ruct_job.rank, .host = ruct_job.host_of[ruct_job.rank]};
    snprintf(header.host_name, sizeof header.host_name, "%s", ruct_host_name());
    memcpy(header.path, plan.path, sizeof header.path);
    ruct_trace_begin(trace, &header);
    /* The fences keep this work out of the timeline, where it would make some ranks seem late. */
    RUCT_TRY(fence());
    ruct_trace_read_job_clock(NULL, &trace->header.readings[0]);
    ruct_profile_start(trace);
    return fence();
}

void ruct_profiling_begin_finalize(void)
{
    if (ruct_profiling()) {
        ruct_profile_enter(ruct_profile_finalize);
    }
}

typedef struct {
    char text[RUCT_BOOTSTRAP_KEY_MAX];
} key;

/* Part 0 is the summary. */
static key key_of(unsigned part)
{
    key k;
    snprintf(k.text, sizeof k.text, "stats.%u.%u", finishes, part);
    return k;
}

static ruct_error put_rows(const ruct_byte_queue *rows, summary *own)
{
    own->row_count = rows->length / sizeof(ruct_stats_row);
    for (size_t done = 0; done < own->row_count; done += ROWS_PER_VALUE) {
        RUCT_TRY(ruct_bootstrap_put(key_of((unsigned)(done / ROWS_PER_VALUE) + 1).text,
                                    ruct_byte_queue_front(rows) + done * sizeof(ruct_stats_row),
                                    RUCT_MIN(own->row_count - done, ROWS_PER_VALUE) *
                                        sizeof(ruct_stats_row)));
    }
    return RUCT_OK;
}

static ruct_error put_results(void)
{
    summary own = {0};
    snprintf(own.host, sizeof own.host, "%s", ruct_host_name());
    ruct_byte_queue rows = {0};
    ruct_error error = ruct_settings.stats ? ruct_profile_read(&rows, &own.elapsed) : RUCT_OK;
    error = error == RUCT_OK ? put_rows(&rows, &own) : error;
    ruct_byte_queue_clear(&rows);
    RUCT_TRY(error);
    return ruct_bootstrap_put(key_of(0).text, &own, sizeof own);
}

/* False for a rank that has died, or has left while it was idle. Only our own tracker lets a job go
 * on without one, so no other launcher is asked for a key that is missing. */
static bool get_summary(int rank, summary *theirs)
{
    size_t size;
    return ruct_bootstrap_get(rank, key_of(0).text, theirs, sizeof *theirs, &size) == RUCT_OK;
}

static bool is_present(int rank)
{
    summary ignored;
    return get_summary(rank, &ignored);
}

static ruct_error add_rank(ruct_stats *stats, int rank)
{
    summary theirs;
    if (!get_summary(rank, &theirs)) {
        return RUCT_OK;
    }
    RUCT_TRY(ruct_stats_add_rank(stats, rank, theirs.host, theirs.elapsed));
    for (size_t done = 0; done < theirs.row_count; done += ROWS_PER_VALUE) {
        ruct_stats_row rows[ROWS_PER_VALUE];
        size_t size;
        RUCT_TRY(ruct_bootstrap_get(rank, key_of((unsigned)(done / ROWS_PER_VALUE) + 1).text, rows,
                                    sizeof rows, &size));
        for (size_t i = 0; i < size / sizeof rows[0]; i++) {
            RUCT_TRY(ruct_stats_add_row(stats, &rows[i]));
        }
    }
    return RUCT_OK;
}

static ruct_error log_stats(ruct_stats *stats)
{
    for (int rank = 0; rank < ruct_job.size; rank++) {
        RUCT_TRY(add_rank(stats, rank));
    }
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    if (stream == NULL) {
        return ruct_fail_no_memory("the statistics");
    }
    ruct_stats_write(stats, stream);
    bool is_whole = fclose(stream) == 0;
    if (is_whole) {
        ruct_log("%s", text);
    }
    free(text);
    return is_whole ? RUCT_OK : ruct_fail_no_memory("the statistics");
}

/* The lowest rank that is left does it. */
static void report_stats(void)
{
    for (int rank = 0; rank < ruct_job.rank; rank++) {
        if (is_present(rank)) {
            return;
        }
    }
    ruct_stats stats = {.job_size = ruct_job.size};
    if (log_stats(&stats) != RUCT_OK) {
        ruct_log("RUCT_STATS: %s", ruct_error_message());
    }
    ruct_stats_clear(&stats);
}

static ruct_error finish_trace(ruct_fence *fence)
{
    ruct_trace_read_job_clock(is_present, &trace->header.readings[1]);
    if (!plan.launcher_writes) {
        ruct_trace_gather(is_present, trace);
    }
    RUCT_TRY(fence());
    ruct_msg_drop_unexpected();
    return RUCT_OK;
}

ruct_error ruct_profiling_finish(ruct_fence *fence)
{
    if (!ruct_profiling()) {
        return RUCT_OK;
    }
    ruct_profile_leave(ruct_profile_finalize);
    finishes++;
    RUCT_TRY(put_results());
    if (trace != NULL) {
        ruct_msg_keep_unexpected(); /* The program's messages have all been delivered. */
    }
    RUCT_TRY(fence());
    if (ruct_settings.stats) {
        report_stats();
    }
    return trace != NULL ? finish_trace(fence) : RUCT_OK;
}
