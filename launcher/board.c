#include "launcher/board.h"

#include "base/clock.h"
#include "base/process.h"
#include "base/socket.h"
#include "launcher/survey.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    /* A survey has a rank's first journals, and any other that its waits or its deed name. */
    FIRST_JOURNALS = 128,
    JOURNALS_MAX = FIRST_JOURNALS + RUCT_PAGE_WAITS + 2,
    KNOCKS_AT_ONCE = 64,
};

/* As much of a page as its rank has used. */
typedef struct ruct_board_window {
    const ruct_page *page;
    size_t length;
} window;

static int make_memory(size_t length)
{
    /* To pass this limit would raise SIGXFSZ, though the file is nearly all holes. */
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

void ruct_board_open(const char *tracker, int job_size, int count, ruct_board *board)
{
    char name[100];
    snprintf(name, sizeof name, "%s" RUCT_PAGE_SOCKET_SUFFIX, tracker + 1);
    *board = (ruct_board){.windows = calloc((size_t)count, sizeof(window)), .count = count};
    if (board->windows == NULL) {
        return;
    }
    board->memory = make_memory((size_t)job_size * RUCT_PAGE_STRIDE);
    if (board->memory < 0 || ruct_socket_bind(name, SOCK_STREAM, &board->door) != RUCT_OK) {
        board->door = -1;
        ruct_board_close(board);
    }
}

static void close_door(ruct_board *board)
{
    if (board->door >= 0) {
        close(board->door);
        board->door = -1;
    }
}

void ruct_board_close(ruct_board *board)
{
    if (board->windows == NULL) {
        return;
    }
    for (int place = 0; place < board->count; place++) {
        if (board->windows[place].page != NULL) {
            munmap((void *)board->windows[place].page, board->windows[place].length);
        }
    }
    if (board->memory >= 0) {
        close(board->memory);
    }
    close_door(board);
    free(board->windows);
    *board = (ruct_board){0};
}

int ruct_board_descriptor(const ruct_board *board)
{
    return board->windows != NULL ? board->door : -1;
}

static bool any_alarm_is_raised(const ruct_board *board)
{
    for (int place = 0; place < board->count; place++) {
        const ruct_page *page = board->windows[place].page;
        if (page != NULL && page->alarm != RUCT_ALARM_NONE) {
            return true;
        }
    }
    return false;
}

bool ruct_board_serve(ruct_board *board)
{
    ruct_error error = RUCT_OK;
    for (int i = 0; i < KNOCKS_AT_ONCE && error == RUCT_OK; i++) {
        int stream;
        error = ruct_socket_accept(board->door, &stream);
        if (error == RUCT_OK) {
            if (ruct_socket_peer_is_same_user(stream) &&
                ruct_socket_send_descriptor(stream, board->memory) != RUCT_OK) {
                shutdown(stream, SHUT_RDWR); /* That rank wanted nothing, or will do without. */
            }
            close(stream);
        }
    }
    if (error != RUCT_OK && error != RUCT_PENDING) {
        close_door(board); /* Those in the queue will do without, rather than wait for ever. */
    }
    return any_alarm_is_raised(board);
}

/* NULL if it cannot be mapped that far. Whatever was given before is then still good. */
static const ruct_page *page_of(ruct_board *board, int place, int rank, size_t journals)
{
    if (board->windows == NULL) {
        return NULL;
    }
    window *w = &board->windows[place];
    size_t length =
        ruct_round_up(sizeof(ruct_page) + journals * sizeof(ruct_journal), 64 * RUCT_KIB);
    if (length > w->length) {
        void *page = w->page != NULL ? mremap((void *)w->page, w->length, length, MREMAP_MAYMOVE)
                                     : mmap(NULL, length, PROT_READ, MAP_SHARED, board->memory,
                                            (off_t)((size_t)rank * RUCT_PAGE_STRIDE));
        if (page == MAP_FAILED) {
            return NULL;
        }
        *w = (window){page, length};
    }
    return w->page;
}

/* Gives their number. */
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

bool ruct_board_is_held_up(ruct_board *board, int place, int rank)
{
    const ruct_page *page = page_of(board, place, rank, 0);
    ruct_page_wait waits[RUCT_PAGE_WAITS + 1];
    return page != NULL &&
           (page->alarm != RUCT_ALARM_NONE || page->has_unfinished || read_waits(page, waits) > 0);
}

typedef struct {
    ruct_sighting sighting;
    ruct_page_wait waits[RUCT_PAGE_WAITS + 1];
    ruct_journal_view journals[JOURNALS_MAX];
} reading;

static void read_journal(const ruct_page *page, uint32_t context, reading *r)
{
    ruct_journal_view *view = &r->journals[r->sighting.journal_count];
    for (const ruct_journal_view *had = r->journals; had < view; had++) {
        if (had->context == context) {
            return;
        }
    }
    if (ruct_journal_copy(&page->journals[context], view) && view->cover.size > 1) {
        view->context = context;
        r->sighting.journal_count++;
    }
}

static void read_journals(const ruct_page *page, uint32_t count, reading *r)
{
    for (uint32_t context = 0; context < count && context < FIRST_JOURNALS; context++) {
        read_journal(page, context, r);
    }
    for (size_t i = 0; i < r->sighting.wait_count; i++) {
        if (r->waits[i].wait_reason.number != 0 && r->waits[i].wait_reason.context < count) {
            read_journal(page, r->waits[i].wait_reason.context, r);
        }
    }
    ruct_last_op last_op = ruct_last_op_unpack(r->sighting.last_op);
    if (last_op.verb == RUCT_LAST_OP_COLLECTIVE && (uint32_t)last_op.object < count) {
        read_journal(page, (uint32_t)last_op.object, r);
    }
}

static void read_page(ruct_board *board, int place, const ruct_page *page, reading *r)
{
    ruct_sighting *sighting = &r->sighting;
    sighting->has_page = true;
    sighting->pid = page->pid;
    sighting->alarm = (uint8_t)page->alarm;
    sighting->phase = (uint8_t)page->phase;
    sighting->last_op = page->last_op;
    sighting->compares = *(const unsigned char *)&page->compares != 0;
    memcpy(sighting->complaint, page->complaint, sizeof sighting->complaint);
    sighting->wait_count = read_waits(page, r->waits);

    uint32_t count = page->journal_count;
    count = RUCT_MIN(count, (uint32_t)RUCT_PAGE_JOURNALS);
    page = page_of(board, place, sighting->rank, count);
    if (page != NULL) {
        read_journals(page, count, r);
    }
}

ruct_error ruct_board_read(ruct_board *board, int place, int rank, pid_t pid, ruct_byte_queue *out)
{
    static reading r; /* Too large for the stack. */
    r.sighting = (ruct_sighting){.rank = rank, .pid = pid};
    const ruct_page *page = page_of(board, place, rank, 0);
    if (page != NULL && page->pid != 0) {
        read_page(board, place, page, &r);
    }
    ruct_process process = {0};
    /* In a container of its own, the rank's word for its process means nothing here. */
    if (ruct_process_read(r.sighting.pid, &process) || ruct_process_read(pid, &process)) {
        r.sighting.state = process.state;
    }
    if (process.state == 0 || process.state == 'Z') {
        r.sighting.wait_count = 0;
    }
    RUCT_TRY(ruct_byte_queue_append(out, &r.sighting, sizeof r.sighting));
    RUCT_TRY(ruct_byte_queue_append(out, r.waits, r.sighting.wait_count * sizeof r.waits[0]));
    return ruct_byte_queue_append(out, r.journals, r.sighting.journal_count * sizeof r.journals[0]);
}
