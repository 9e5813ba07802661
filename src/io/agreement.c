#include "io/agreement.h"

#include "bootstrap/deaths.h"
#include "progress/progress.h"

#include <assert.h>
#include <stdio.h>

void ruct_fault_note(ruct_fault *fault, ruct_error error)
{
    if (RUCT_UNLIKELY(error != RUCT_OK) && fault->error == RUCT_OK) {
        fault->error = error;
        snprintf(fault->cause, sizeof fault->cause, "%s", ruct_error_message());
    }
}

void ruct_agreement_start(ruct_agreement *agreement, ruct_file_call call, const char *function,
                          const ruct_fault *fault, const void *payload, size_t size)
{
    assert(size <= RUCT_AGREEMENT_PAYLOAD);
    ruct_journal_label *label = &agreement->team->journal->label;
    size_t length = strnlen(function, sizeof label->internal_call - 1);
    memcpy(label->internal_call, function, length);
    label->internal_call[length] = '\0';

    agreement->own = (ruct_agreement_entry){.call = call, .error = fault->error};
    ruct_copy(agreement->own.payload, payload, size);
    agreement->fault = fault;
    agreement->failed_rank = -1;
    agreement->task.call = ruct_call_allgather(
        agreement->team, RUCT_COLL_INTERNAL,
        ruct_data_of_bytes(&agreement->own, sizeof agreement->own), agreement->entries);
    ruct_coll_start(&agreement->task);
}

static int job_rank(const ruct_agreement *agreement, int rank)
{
    return agreement->team->members[rank].job_rank;
}

static ruct_error check_calls(const ruct_agreement *agreement)
{
#define WORDS(name, words) words,
    static const char *const words[] = {RUCT_FILE_CALLS(WORDS)};
    const ruct_agreement_entry *entries = agreement->entries;
    for (int rank = 1; rank < agreement->team->size; rank++) {
        if (RUCT_UNLIKELY(entries[rank].call != entries[0].call)) {
            return ruct_fail(RUCT_ERR_MISMATCH, "ranks disagree: rank %d %s %s, but rank %d %s it",
                             job_rank(agreement, 0), words[entries[0].call],
                             agreement->team->journal->label.name, job_rank(agreement, rank),
                             words[entries[rank].call]);
        }
    }
    return RUCT_OK;
}

RUCT_COLD static void broadcast_cause(ruct_agreement *agreement, int root)
{
    agreement->failed_rank = root;
    if (root == agreement->team->rank) {
        snprintf(agreement->cause, sizeof agreement->cause, "%s", agreement->fault->cause);
    }
    agreement->task.call =
        (ruct_call){.team = agreement->team,
                    .kind = RUCT_COLL_BCAST,
                    .root = root,
                    .bytes = sizeof agreement->cause,
                    .receive = ruct_data_of_bytes(agreement->cause, sizeof agreement->cause)};
    ruct_coll_start(&agreement->task);
}

RUCT_COLD static ruct_error explain(const ruct_agreement *agreement)
{
    RUCT_TRY(ruct_fault_result(agreement->fault));
    /* Any other failure of the task has ended the job. */
    if (agreement->task.error != RUCT_OK) {
        return ruct_deaths_blame(ruct_team_failure(agreement->team));
    }
    return ruct_fail(agreement->entries[agreement->failed_rank].error, "on rank %d: %s",
                     job_rank(agreement, agreement->failed_rank), agreement->cause);
}

ruct_error ruct_agreement_test(ruct_agreement *agreement)
{
    if (agreement->task.error == RUCT_OK && agreement->failed_rank < 0) {
        RUCT_TRY(check_calls(agreement));
        int rank = 0;
        while (rank < agreement->team->size && agreement->entries[rank].error == RUCT_OK) {
            rank++;
        }
        if (RUCT_LIKELY(rank == agreement->team->size)) {
            return RUCT_OK;
        }
        broadcast_cause(agreement, rank);
    }
    return agreement->task.error == RUCT_PENDING ? RUCT_PENDING : explain(agreement);
}

void ruct_agreement_describe(const void *agreement, ruct_wait_reason *wait_reason)
{
    wait_reason->text[0] = '\0';
    ruct_task_describe(&((const ruct_agreement *)agreement)->task, wait_reason);
}

ruct_error ruct_agreement_run(ruct_agreement *agreement, ruct_file_call call, ruct_error error,
                              const void *payload, size_t size)
{
    ruct_fault fault = {RUCT_OK};
    ruct_fault_note(&fault, error);
    ruct_agreement_start(agreement, call, ruct_stall_call(), &fault, payload, size);
    for (ruct_wait wait =
             ruct_wait_begin_for(RUCT_WAIT_FOR_MESSAGE, ruct_agreement_describe, agreement);
         (error = ruct_agreement_test(agreement)) == RUCT_PENDING;) {
        ruct_wait_turn(&wait);
    }
    agreement->fault = NULL;
    return error;
}

ruct_error ruct_agreement_check_same(const ruct_agreement *agreement, const char *name)
{
    for (int rank = 1; rank < agreement->team->size; rank++) {
        if (ruct_agreement_number(agreement, rank) != ruct_agreement_number(agreement, 0)) {
            return ruct_fail(RUCT_ERR_MISMATCH,
                             "ranks disagree: ranks %d and %d differ in %s for %s",
                             job_rank(agreement, 0), job_rank(agreement, rank), name,
                             agreement->team->journal->label.name);
        }
    }
    return RUCT_OK;
}
