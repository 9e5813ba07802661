#include "bootstrap/deaths.h"

#include "base/clock.h"
#include "bootstrap/bootstrap.h"

#include <poll.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

ruct_dead_ranks ruct_deaths;

static uint64_t dead[RUCT_JOB_SIZE_MAX / 64 + 1];
static int departed = RUCT_NONE_DEAD;
static bool departures_count;

void ruct_deaths_note(int rank)
{
    ruct_deaths.first = ruct_deaths.count == 0 ? rank : ruct_deaths.first;
    ruct_deaths.count += !ruct_deaths_include(rank);
    dead[rank / 64] |= UINT64_C(1) << rank % 64;
    ruct_deaths_note_event();
}

void ruct_deaths_note_event(void)
{
    ruct_deaths.events++;
    if (ruct_deaths.on_event != NULL) {
        ruct_deaths.on_event();
    }
}

void ruct_deaths_note_departure(int rank)
{
    departed = rank;
    ruct_deaths_count_departures(departures_count);
}

void ruct_deaths_count_departures(bool count)
{
    departures_count = count;
    if (count && departed != RUCT_NONE_DEAD) {
        ruct_deaths_note(departed);
    }
}

bool ruct_deaths_include(int rank)
{
    return (dead[rank / 64] >> rank % 64 & 1) != 0;
}

ruct_error ruct_deaths_check(int rank)
{
    return ruct_deaths_include(rank) ? ruct_deaths_blame(rank) : RUCT_OK;
}

void ruct_deaths_record(int cause)
{
    if (cause == RUCT_CAUSE_REVOKED) {
        ruct_error_record(0, "the communicator has been revoked");
        return;
    }
    const char *since =
        cause == RUCT_CAUSE_DEADLOCK    ? ", and the ranks that this call waits for have given up"
        : cause == RUCT_CAUSE_DIVERGED  ? ", and the survivors make different collective calls"
        : cause == RUCT_CAUSE_FINALIZED ? ", and the sender has called MPI_Finalize"
                                        : "";
    ruct_deaths.told = ruct_deaths.count;
    ruct_error_record(0, "rank %d of MPI_COMM_WORLD has died%s",
                      cause >= 0 ? cause : ruct_deaths.first, since);
}

static void poll_launcher(void)
{
    if (ruct_bootstrap_poll() != RUCT_OK) {
        ruct_bootstrap_abort(EXIT_FAILURE, ruct_error_message());
    }
}

void ruct_deaths_listen(void)
{
    static int64_t last_poll;
    if (ruct_clock_has_ticked(&last_poll)) {
        poll_launcher();
    }
}

void ruct_deaths_catch_up(void)
{
    char byte = 0;
    size_t size;
    if (ruct_deaths.survivable &&
        (ruct_bootstrap_put("echo", &byte, 1) != RUCT_OK ||
         ruct_bootstrap_get(ruct_job.rank, "echo", &byte, 1, &size) != RUCT_OK)) {
        ruct_bootstrap_abort(EXIT_FAILURE, ruct_error_message());
    }
}

void ruct_deaths_await_news(void)
{
    static int64_t deadline;
    struct pollfd launcher = {.fd = ruct_bootstrap_descriptor(), .events = POLLIN};
    deadline = deadline != 0 ? deadline : ruct_clock_now() + RUCT_SECONDS_TO_DIE * RUCT_SECOND;
    while (launcher.fd >= 0 && !ruct_deaths.survivable && ruct_clock_now() < deadline) {
        poll(&launcher, 1, ruct_clock_timeout(deadline));
        poll_launcher();
    }
}
