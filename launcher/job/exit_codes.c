#include "launcher/job/exit_codes.h"

#include "launcher/procs/signals.h"
#include "tracker/protocol.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

struct ruct_exit_code {
    bool is_known;
    int wait_status;
};

ruct_error ruct_exit_codes_open(ruct_exit_codes *codes)
{
    codes->ranks = calloc(RUCT_TRACKER_RANKS_MAX, sizeof *codes->ranks);
    return codes->ranks != NULL ? RUCT_OK : ruct_fail_no_memory("the ranks' exit statuses");
}

void ruct_exit_codes_close(ruct_exit_codes *codes)
{
    free(codes->ranks);
}

void ruct_exit_codes_record(ruct_exit_codes *codes, int rank, int wait_status)
{
    if (codes->ranks != NULL) {
        codes->ranks[rank] = (struct ruct_exit_code){true, wait_status};
    }
}

static void print_run(int first, int last, struct ruct_exit_code code)
{
    char ranks[48];
    snprintf(ranks, sizeof ranks, first == last ? "rank %d" : "ranks %d-%d", first, last);
    if (!code.is_known) {
        fprintf(stderr, "ructrun: %s: no status, killed with the job or lost\n", ranks);
    } else if (WIFSIGNALED(code.wait_status)) {
        fprintf(stderr, "ructrun: %s: killed by %s\n", ranks,
                ruct_signal_name(WTERMSIG(code.wait_status)));
    } else {
        fprintf(stderr, "ructrun: %s: exit status %d\n", ranks, WEXITSTATUS(code.wait_status));
    }
}

void ruct_exit_codes_print(const ruct_exit_codes *codes, int size)
{
    for (int first = 0, rank = 0; codes->ranks != NULL && rank < size; rank++) {
        const struct ruct_exit_code *code = &codes->ranks[rank];
        if (rank + 1 == size || code[1].is_known != code->is_known ||
            code[1].wait_status != code->wait_status) {
            print_run(first, rank, *code);
            first = rank + 1;
        }
    }
}
