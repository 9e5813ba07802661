#include "core/trace_exchange.h"

#include "base/log.h"
#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "core/comm.h"
#include "diag/trace_file.h"
#include "msg/msg.h"
#include "progress/progress.h"

#include <stdlib.h>

enum {
    ROUND_TRIPS = 32, /* The quickest counts. */
};

/* No job has a rank as high as this source. The user bits are 0 in the mismatch probe's tag, and
 * all set in that of MPI_Finalize's last message. */
static ruct_tag tag_from(int sender)
{
    return RUCT_TAG_COLLECTIVE | RUCT_TAG_SOURCE_BITS | (ruct_tag)(sender + 1);
}

static bool await(ruct_transfer *transfer, int peer)
{
    for (ruct_wait wait = ruct_wait_begin(RUCT_WAIT_FOR_MESSAGE);
         transfer->error == RUCT_PENDING;) {
        if (ruct_deaths_include(peer)) {
            ruct_msg_abandon(transfer, peer);
        } else {
            ruct_wait_turn(&wait);
        }
    }
    return transfer->error == RUCT_OK;
}

static bool send_to(int peer, const void *bytes, size_t size)
{
    ruct_transfer transfer;
    ruct_data data = ruct_data_of_bytes(bytes, size);
    ruct_msg_send(
        ruct_member_destination(&ruct_comm_world.team.members[peer], tag_from(ruct_job.rank)),
        &data, false, &transfer);
    return await(&transfer, peer);
}

static bool receive_from(int peer, void *bytes, size_t size)
{
    ruct_transfer transfer;
    ruct_data data = ruct_data_of_bytes(bytes, size);
    ruct_msg_receive(tag_from(peer), RUCT_MATCH_EXACT, &data, &transfer);
    return await(&transfer, peer);
}

static bool takes_part(ruct_presence *is_present, int rank)
{
    return !ruct_deaths_include(rank) && (is_present == NULL || is_present(rank));
}

static void tell_time(int peer, int64_t epoch)
{
    for (int i = 0; i < ROUND_TRIPS && receive_from(peer, NULL, 0); i++) {
        int64_t time = ruct_clock_now() - epoch;
        if (!send_to(peer, &time, sizeof time)) {
            return;
        }
    }
}

static void ask_time(ruct_clock_reading *reading)
{
    int64_t quickest = INT64_MAX;
    for (int i = 0; i < ROUND_TRIPS; i++) {
        int64_t asked = ruct_clock_now();
        int64_t time;
        if (!send_to(0, NULL, 0) || !receive_from(0, &time, sizeof time)) {
            return;
        }
        int64_t round_trip = ruct_clock_now() - asked;
        if (round_trip < quickest) {
            quickest = round_trip;
            *reading = (ruct_clock_reading){asked + round_trip / 2, time};
        }
    }
}

void ruct_trace_read_job_clock(ruct_presence *is_present, ruct_clock_reading *reading)
{
    static int64_t epoch;
    if (ruct_job.rank == 0) {
        int64_t now = ruct_clock_now();
        epoch = epoch != 0 ? epoch : now;
        *reading = (ruct_clock_reading){now, now - epoch};
    }
    /* Hosts are numbered by their lowest rank. */
    for (int rank = 1, host = 1; rank < ruct_job.size; rank++) {
        if (ruct_job.host_of[rank] != host) {
            continue;
        }
        host++;
        if (ruct_job.rank == 0 && takes_part(is_present, rank)) {
            tell_time(rank, epoch);
        } else if (ruct_job.rank == rank && takes_part(is_present, 0)) {
            ask_time(reading);
        }
    }
}

/* Without the memory for it, the message is still taken, so that its sender can go on. */
static void add_rank(ruct_trace_file *file, int rank)
{
    uint64_t length;
    if (!receive_from(rank, &length, sizeof length)) {
        return;
    }
    char *packed = malloc(length + 1);
    if (receive_from(rank, packed, packed != NULL ? length : 0) && packed != NULL) {
        ruct_trace_file_add(file, packed, length);
    }
    free(packed);
}

void ruct_trace_gather(ruct_presence *is_present, const ruct_trace *own)
{
    ruct_byte_queue packed = {0};
    uint64_t length = ruct_trace_pack(own, &packed) == RUCT_OK ? packed.length : 0;
    if (ruct_job.rank == 0) {
        ruct_trace_file file = {0};
        ruct_trace_file_add(&file, packed.memory, length);
        for (int rank = 1; rank < ruct_job.size; rank++) {
            if (takes_part(is_present, rank)) {
                add_rank(&file, rank);
            }
        }
        const char *outcome = ruct_trace_file_close(&file);
        ruct_log("%s", outcome != NULL ? outcome : "RUCT_TRACE: out of memory for the trace");
    } else if (takes_part(is_present, 0) && send_to(0, &length, sizeof length)) {
        send_to(0, packed.memory, length);
    }
    ruct_byte_queue_clear(&packed);
}
