#include "launcher/job/casualties.h"

#include "launcher/job/exit_cause.h"
#include "tracker/protocol.h"

#include <stdio.h>
#include <stdlib.h>

struct ruct_casualty {
    bool is_lost;
    bool has_exited;
    int wait_status;
};

ruct_error ruct_casualties_open(ruct_casualties *c)
{
    c->ranks = calloc(RUCT_TRACKER_RANKS_MAX, sizeof *c->ranks);
    return c->ranks != NULL ? RUCT_OK : ruct_fail_no_memory("watching the ranks");
}

void ruct_casualties_close(ruct_casualties *c)
{
    free(c->ranks);
}

static void report(ruct_casualties *c, const ruct_exit_cause *cause, int size)
{
    c->first_status = c->first_status != 0 ? c->first_status : cause->status;
    char line[sizeof cause->message + 64];
    int left = size - c->reported;
    snprintf(line, sizeof line, "ructrun: %s; %d of %d ranks %s left\n", cause->message, left, size,
             left == 1 ? "is" : "are");
    c->print(c->context, line);
}

static void report_if_known(ruct_casualties *c, int rank, int size)
{
    const struct ruct_casualty *casualty = &c->ranks[rank];
    if (!casualty->is_lost || !casualty->has_exited) {
        return;
    }
    ruct_exit_cause cause = {0};
    const char *host = ruct_layout_host_name(c->layout, rank);
    if (casualty->wait_status != 0) {
        ruct_exit_cause_set_wait_status(&cause, rank, host, casualty->wait_status);
    } else {
        ruct_exit_cause_set_rank(&cause, 1, rank, host, " exited without calling MPI_Finalize");
    }
    c->reported++;
    report(c, &cause, size);
}

void ruct_casualties_on_lost(ruct_casualties *c, int rank, int size)
{
    c->ranks[rank].is_lost = true;
    c->dead++;
    report_if_known(c, rank, size);
}

void ruct_casualties_on_exit(ruct_casualties *c, int rank, int wait_status, int size)
{
    if (!c->ranks[rank].has_exited) {
        c->ranks[rank].has_exited = true;
        c->ranks[rank].wait_status = wait_status;
        report_if_known(c, rank, size);
    }
}

void ruct_casualties_on_host_failed(ruct_casualties *c, int host, int exit_status,
                                    const char *cause, int size)
{
    for (int rank = 0; rank < size; rank++) {
        struct ruct_casualty *casualty = &c->ranks[rank];
        if (c->layout->host_of[rank] == host) {
            c->reported += casualty->is_lost && !casualty->has_exited;
            casualty->has_exited = true;
        }
    }
    ruct_exit_cause loss = {0};
    ruct_exit_cause_set(&loss, exit_status, "%s", cause);
    report(c, &loss, size);
}

bool ruct_casualties_include(const ruct_casualties *c, int rank)
{
    return c->ranks[rank].is_lost;
}
