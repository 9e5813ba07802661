#include "diag/status_page.h"

#include "base/clock.h"
#include "base/settings.h"
#include "base/socket.h"
#include "tracker/protocol.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Well beyond what a launcher takes to hear from every host, and to wait for ranks that are late.
 */
#define LAUNCHER_TIMEOUT (5 * RUCT_SECOND)

enum {
    READ_ATTEMPTS = 100,
};

ruct_page *ruct_own_page;

static char socket_name[100];
static bool watched;
static uint64_t checksum;

static ruct_page *map(int fd, int flags, size_t offset)
{
    void *page = mmap(NULL, RUCT_PAGE_STRIDE, PROT_READ | PROT_WRITE, flags, fd, (off_t)offset);
    if (page == MAP_FAILED) {
        return NULL;
    }
    /* A core dump or a huge page would fill the holes. */
    madvise(page, RUCT_PAGE_STRIDE, MADV_DONTDUMP);
    madvise(page, RUCT_PAGE_STRIDE, MADV_NOHUGEPAGE);
    return page;
}

/* Gives the launcher's memfd, or -1. */
static int fetch(void)
{
    const char *tracker = getenv(RUCT_ENV_TRACKER);
    if (tracker == NULL || tracker[0] != '@') {
        return -1;
    }
    snprintf(socket_name, sizeof socket_name, "%s" RUCT_PAGE_SOCKET_SUFFIX, tracker + 1);
    int stream;
    int fd;
    if (ruct_socket_connect(socket_name, &stream) != RUCT_OK) {
        return -1;
    }
    bool got = ruct_socket_peer_is_same_user(stream) &&
               ruct_socket_receive_descriptor(stream, &fd) == RUCT_OK;
    close(stream);
    return got ? fd : -1;
}

/* A rank's child may be a job of its own, with the same environment. It must take no page. */
static ruct_page *take_from_launcher(int rank, int size)
{
    int fd = fetch();
    if (fd < 0) {
        return NULL;
    }
    struct stat file;
    bool fits = fstat(fd, &file) == 0 && (size_t)file.st_size == ruct_page_trace_offset(size, size);
    ruct_page *page = fits ? map(fd, MAP_SHARED, (size_t)rank * RUCT_PAGE_STRIDE) : NULL;
    close(fd);
    int32_t nobody = 0;
    if (page != NULL && !atomic_compare_exchange_strong(&page->pid, &nobody, getpid())) {
        munmap(page, RUCT_PAGE_STRIDE);
        return NULL;
    }
    return page;
}

ruct_error ruct_page_open(int rank, int size)
{
    ruct_page *page = take_from_launcher(rank, size);
    watched = page != NULL;
    page = watched ? page : map(-1, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, 0);
    if (page == NULL) {
        return ruct_fail_errno(RUCT_ERR_NO_MEM,
                               "cannot map %zu MiB for the status page (ulimit -v?)",
                               RUCT_PAGE_STRIDE / RUCT_MIB);
    }
    page->check_enabled = ruct_settings.check;
    ruct_own_page = page;
    return RUCT_OK;
}

bool ruct_page_is_watched(void)
{
    return watched;
}

ruct_error ruct_page_map_trace(int rank, int size, bool for_launcher, ruct_trace **trace)
{
    int fd = for_launcher && watched ? fetch() : -1;
    *trace = mmap(NULL, RUCT_TRACE_STRIDE, PROT_READ | PROT_WRITE,
                  fd >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, fd,
                  fd >= 0 ? (off_t)ruct_page_trace_offset(rank, size) : 0);
    ruct_error error = *trace != MAP_FAILED
                           ? RUCT_OK
                           : ruct_fail_errno(RUCT_ERR_NO_MEM, "cannot map %zu MiB for RUCT_TRACE",
                                             RUCT_TRACE_STRIDE / RUCT_MIB);
    if (fd >= 0) {
        close(fd);
    }
    return error;
}

/* A sequence lock: the releases here pair with the acquires in ruct_page_read_slot. */
void ruct_page_write_slot(ruct_page_slot *slot, const ruct_page_wait *wait)
{
    uint64_t version = atomic_load_explicit(&slot->version, memory_order_relaxed);
    atomic_store_explicit(&slot->version, version + 1, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
    slot->wait = *wait;
    atomic_store_explicit(&slot->version, version + 2, memory_order_release);
}

bool ruct_page_read_slot(const ruct_page_slot *slot, ruct_page_wait *wait)
{
    for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        uint64_t version = atomic_load_explicit(&slot->version, memory_order_acquire);
        *wait = slot->wait;
        atomic_thread_fence(memory_order_acquire);
        if (version % 2 == 0 &&
            version == atomic_load_explicit(&slot->version, memory_order_relaxed)) {
            return wait->serial != 0;
        }
    }
    return false;
}

ruct_journal *ruct_page_open_journal(unsigned context, uint64_t id, int rank, int size)
{
    ruct_journal *journal = &ruct_own_page->journals[context];
    ruct_journal_open(journal, id, rank, size);
    journal->last_op = ruct_last_op_make(RUCT_LAST_OP_COLLECTIVE, (int)context, 0);
    if (context >= ruct_own_page->journal_count) {
        ruct_own_page->journal_count = context + 1;
    }
    return journal;
}

static void close_journal(ruct_journal *journal, ruct_journal_state why)
{
    if (journal->id != 0 && journal->state == RUCT_JOURNAL_OPEN) {
        checksum += ruct_journal_close(journal, why);
    }
}

void ruct_page_free_journal(ruct_journal *journal)
{
    close_journal(journal, RUCT_JOURNAL_FREED);
}

uint64_t ruct_page_finalize(void)
{
    for (uint32_t i = 0; i < ruct_own_page->journal_count; i++) {
        close_journal(&ruct_own_page->journals[i], RUCT_JOURNAL_FINALIZED);
    }
    ruct_own_page->phase = RUCT_PHASE_FINALIZING;
    return checksum;
}

void ruct_page_raise_alarm(ruct_page_alarm alarm, const char *reason)
{
    if (!watched) {
        return;
    }
    fflush(stdout);
    fflush(stderr);
    snprintf(ruct_own_page->alarm_reason, sizeof ruct_own_page->alarm_reason, "%s", reason);
    /* Release, to pair with the launcher's load of the alarm, after which it reads the reason. */
    atomic_store_explicit(&ruct_own_page->alarm, alarm, memory_order_release);
    int stream;
    if (ruct_socket_connect(socket_name, &stream) != RUCT_OK) {
        return;
    }
    close(stream);
    for (int64_t deadline = ruct_clock_now() + LAUNCHER_TIMEOUT; ruct_clock_now() < deadline;) {
        poll(NULL, 0, ruct_clock_timeout(deadline));
    }
}
