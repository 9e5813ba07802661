/* The atomic fields of a page are read here with plain (seq_cst) loads, which pair with the stores
 * of its rank in diag/status_page.c. */
#include "launcher/diagnose/monitor.h"

#include "base/clock.h"
#include "base/process.h"
#include "base/socket.h"
#include "launcher/diagnose/snapshot.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    /* A snapshot has a rank's first journals, and any other that a wait or its last operation
     * refers to. */
    FIRST_JOURNALS = 128,
    JOURNALS_MAX = FIRST_JOURNALS + RUCT_PAGE_WAITS + 2,
    ACCEPTS_AT_ONCE = 64,
};

/* A page grows as its rank makes communicators, and only the part in use is mapped. */
typedef struct ruct_page_mapping {
    const ruct_page *page;
    size_t length;
} mapping;

static int make_memory(size_t length)
{
    /* Exceeding RLIMIT_FSIZE would raise SIGXFSZ, even though the file is sparse. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < length) {
        return -1;
    }
    int fd = ruct_descriptor_lift(memfd_create("ructmpi-status", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (fd >= 0 &&
        (ftruncate(fd, (off_t)length) != 0 || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) != 0)) {
        close(fd);
        return -1;
    }
    return fd;
}

void ruct_monitor_open(const char *tracker, int job_size, int count, ruct_monitor *monitor)
{
    char name[100];
    snprintf(name, sizeof name, "%s" RUCT_PAGE_SOCKET_SUFFIX, tracker + 1);
    *monitor = (ruct_monitor){.mappings = calloc((size_t)count, sizeof(mapping)), .count = count};
    if (monitor->mappings == NULL) {
        return;
    }
    monitor->memory = make_memory(ruct_page_trace_offset(job_size, job_size));
    if (monitor->memory < 0 || ruct_socket_bind(name, SOCK_STREAM, &monitor->listener) != RUCT_OK) {
        monitor->listener = -1;
        ruct_monitor_close(monitor);
    }
}

static void close_listener(ruct_monitor *monitor)
{
    if (monitor->listener >= 0) {
        close(monitor->listener);
        monitor->listener = -1;
    }
}

void ruct_monitor_close(ruct_monitor *monitor)
{
    if (monitor->mappings == NULL) {
        return;
    }
    for (int local_rank = 0; local_rank < monitor->count; local_rank++) {
        if (monitor->mappings[local_rank].page != NULL) {
            munmap((void *)monitor->mappings[local_rank].page,
                   monitor->mappings[local_rank].length);
        }
    }
    if (monitor->memory >= 0) {
        close(monitor->memory);
    }
    close_listener(monitor);
    free(monitor->mappings);
    *monitor = (ruct_monitor){0};
}

int ruct_monitor_descriptor(const ruct_monitor *monitor)
{
    return monitor->mappings != NULL ? monitor->listener : -1;
}

static bool any_alarm_is_raised(const ruct_monitor *monitor)
{
    for (int local_rank = 0; local_rank < monitor->count; local_rank++) {
        const ruct_page *page = monitor->mappings[local_rank].page;
        if (page != NULL && page->alarm != RUCT_ALARM_NONE) {
            return true;
        }
    }
    return false;
}

bool ruct_monitor_serve(ruct_monitor *monitor)
{
    ruct_error error = RUCT_OK;
    for (int i = 0; i < ACCEPTS_AT_ONCE && error == RUCT_OK; i++) {
        int stream;
        error = ruct_socket_accept(monitor->listener, &stream);
        if (error == RUCT_OK) {
            if (ruct_socket_peer_is_same_user(stream) &&
                ruct_socket_send_descriptor(stream, monitor->memory) != RUCT_OK) {
                shutdown(stream, SHUT_RDWR); /* It only raised an alarm, or will do without. */
            }
            close(stream);
        }
    }
    if (error != RUCT_OK && error != RUCT_PENDING) {
        close_listener(monitor); /* So that queued ranks stop waiting for a page. */
    }
    return any_alarm_is_raised(monitor);
}

/* Maps the page far enough to cover `journals`. That may move it. On failure this returns NULL, and
 * the earlier mapping stays valid. */
static const ruct_page *page_of(ruct_monitor *monitor, int local_rank, int rank, size_t journals)
{
    if (monitor->mappings == NULL) {
        return NULL;
    }
    mapping *w = &monitor->mappings[local_rank];
    size_t length =
        ruct_round_up(sizeof(ruct_page) + journals * sizeof(ruct_journal), 64 * RUCT_KIB);
    if (length > w->length) {
        void *page = w->page != NULL ? mremap((void *)w->page, w->length, length, MREMAP_MAYMOVE)
                                     : mmap(NULL, length, PROT_READ, MAP_SHARED, monitor->memory,
                                            (off_t)((size_t)rank * RUCT_PAGE_STRIDE));
        if (page == MAP_FAILED) {
            return NULL;
        }
        *w = (mapping){page, length};
    }
    return w->page;
}

/* Returns the number of waits. A loop of MPI_Test counts as one while the rank is still polling. */
static uint16_t read_waits(const ruct_page *page, ruct_page_wait waits[RUCT_PAGE_WAITS + 1])
{
    uint16_t count = 0;
    for (size_t i = 0; i < RUCT_PAGE_WAITS; i++) {
        count += ruct_page_read_slot(&page->waits[i], &waits[count]);
    }
    return count + (ruct_page_read_slot(&page->polling, &waits[count]) &&
                    waits[count].last_op == page->last_op &&
                    waits[count].polls_until > ruct_clock_now() &&
                    page->phase == RUCT_PHASE_RUNNING);
}

bool ruct_monitor_is_blocked(ruct_monitor *monitor, int local_rank, int rank)
{
    const ruct_page *page = page_of(monitor, local_rank, rank, 0);
    ruct_page_wait waits[RUCT_PAGE_WAITS + 1];
    return page != NULL && (page->alarm != RUCT_ALARM_NONE || page->has_pending_collectives ||
                            read_waits(page, waits) > 0);
}

typedef struct {
    ruct_rank_state state;
    ruct_page_wait waits[RUCT_PAGE_WAITS + 1];
    ruct_journal_view journals[JOURNALS_MAX];
} rank_record;

static void read_journal(const ruct_page *page, uint32_t context, rank_record *r)
{
    ruct_journal_view *view = &r->journals[r->state.journal_count];
    for (const ruct_journal_view *had = r->journals; had < view; had++) {
        if (had->context == context) {
            return;
        }
    }
    if (ruct_journal_copy(&page->journals[context], view) && view->label.size > 1) {
        view->context = context;
        r->state.journal_count++;
    }
}

static void read_journals(const ruct_page *page, uint32_t count, rank_record *r)
{
    for (uint32_t context = 0; context < count && context < FIRST_JOURNALS; context++) {
        read_journal(page, context, r);
    }
    for (size_t i = 0; i < r->state.wait_count; i++) {
        if (r->waits[i].wait_reason.number != 0 && r->waits[i].wait_reason.context < count) {
            read_journal(page, r->waits[i].wait_reason.context, r);
        }
    }
    ruct_last_op last_op = ruct_last_op_unpack(r->state.last_op);
    if (last_op.verb == RUCT_LAST_OP_COLLECTIVE && (uint32_t)last_op.object < count) {
        read_journal(page, (uint32_t)last_op.object, r);
    }
}

static void read_page(ruct_monitor *monitor, int local_rank, const ruct_page *page, rank_record *r)
{
    ruct_rank_state *state = &r->state;
    state->has_page = true;
    state->pid = page->pid;
    state->alarm = (uint8_t)page->alarm;
    state->phase = (uint8_t)page->phase;
    state->last_op = page->last_op;
    state->check_enabled = *(const unsigned char *)&page->check_enabled != 0;
    memcpy(state->alarm_reason, page->alarm_reason, sizeof state->alarm_reason);
    state->wait_count = read_waits(page, r->waits);

    uint32_t count = page->journal_count;
    count = RUCT_MIN(count, (uint32_t)RUCT_PAGE_JOURNALS);
    page = page_of(monitor, local_rank, state->rank, count);
    if (page != NULL) {
        read_journals(page, count, r);
    }
}

ruct_error ruct_monitor_read(ruct_monitor *monitor, int local_rank, int rank, pid_t pid,
                             ruct_byte_queue *out)
{
    static rank_record r; /* Too large for the stack. */
    r.state = (ruct_rank_state){.rank = rank, .pid = pid};
    const ruct_page *page = page_of(monitor, local_rank, rank, 0);
    if (page != NULL && page->pid != 0) {
        read_page(monitor, local_rank, page, &r);
    }
    ruct_process process = {0};
    /* A rank in a PID namespace of its own reports a pid that means nothing here. */
    if (ruct_process_read(r.state.pid, &process) || ruct_process_read(pid, &process)) {
        r.state.process_state = process.state;
    }
    if (process.state == 0 || process.state == 'Z') {
        r.state.wait_count = 0;
    }
    RUCT_TRY(ruct_byte_queue_append(out, &r.state, sizeof r.state));
    RUCT_TRY(ruct_byte_queue_append(out, r.waits, r.state.wait_count * sizeof r.waits[0]));
    return ruct_byte_queue_append(out, r.journals, r.state.journal_count * sizeof r.journals[0]);
}
