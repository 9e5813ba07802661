#include "mpi/rma/hints.h"

#include "gpu/devices.h"
#include "mpi/info/info.h"
#include "mpi/rma/arguments.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define GAPS_KEY "alloc_shared_noncontig"
#define ALIGNMENT_KEY "mpi_minimum_memory_alignment"
#define ORDERING_KEY "accumulate_ordering"
#define OPS_KEY "accumulate_ops"

static const char *const switch_keys[] = {"no_locks", "same_size", "same_disp_unit"};
static const char *const orders[] = {"rar", "raw", "war", "waw"};

static bool has_value(const ruct_info *info, const char *key, const char *value)
{
    const char *given = ruct_info_get(info, key);
    return given != NULL && strcmp(given, value) == 0;
}

static bool choose(const ruct_info *info, const char *key, const char *yes, const char *no,
                   bool before)
{
    return has_value(info, key, yes) || (before && !has_value(info, key, no));
}

static void apply_ordering(ruct_win_hints *hints, const char *value)
{
    const unsigned all = (1U << RUCT_LENGTH(orders)) - 1;
    unsigned unordered = all;
    for (unsigned bit = 0; bit < RUCT_LENGTH(orders); bit++) {
        unordered &= ~((unsigned)(strstr(value, orders[bit]) != NULL) << bit);
    }
    if (unordered != all || strcmp(value, "none") == 0) {
        hints->unordered = unordered;
    }
}

void ruct_win_hints_apply(ruct_win_hints *hints, const ruct_info *info, bool at_creation)
{
    for (unsigned bit = 0; bit < RUCT_LENGTH(switch_keys); bit++) {
        bool on = choose(info, switch_keys[bit], "true", "false", hints->switches >> bit & 1);
        hints->switches = (hints->switches & ~(1U << bit)) | (unsigned)on << bit;
    }
    hints->same_op = choose(info, OPS_KEY, "same_op", "same_op_no_op", hints->same_op);
    const char *ordering = ruct_info_get(info, ORDERING_KEY);
    if (ordering != NULL) {
        apply_ordering(hints, ordering);
    }
    if (at_creation) {
        const char *text = ruct_info_get(info, ALIGNMENT_KEY);
        size_t alignment = text != NULL ? strtoul(text, NULL, 10) : 0;
        hints->alignment =
            (alignment & (alignment - 1)) == 0 ? RUCT_MIN(alignment, (size_t)getpagesize()) : 0;
        hints->may_have_gaps = has_value(info, GAPS_KEY, "true");
    }
}

static ruct_error set_info(MPI_Win handle, MPI_Info info)
{
    ruct_win *win;
    const ruct_info *hints;
    RUCT_TRY(ruct_check_win(handle, &win));
    RUCT_TRY(ruct_check_hints(info, &hints));
    ruct_win_hints_apply(&((ruct_mpi_win *)win)->hints, hints, false);
    return RUCT_OK;
}

int PMPI_Win_set_info(MPI_Win win, MPI_Info info)
{
    return RUCT_WIN_CALL(win, set_info(win, info));
}

static ruct_error describe(ruct_info *info, const void *source)
{
    const ruct_win_hints *hints = source;
    for (unsigned bit = 0; bit < RUCT_LENGTH(switch_keys); bit++) {
        RUCT_TRY(
            ruct_info_set(info, switch_keys[bit], hints->switches >> bit & 1 ? "true" : "false"));
    }
    char ordering[sizeof ",rar,raw,war,waw"] = ",none";
    for (size_t bit = 0, length = 0; bit < RUCT_LENGTH(orders); bit++) {
        if (!(hints->unordered >> bit & 1)) {
            length +=
                (size_t)snprintf(ordering + length, sizeof ordering - length, ",%s", orders[bit]);
        }
    }
    RUCT_TRY(ruct_info_set(info, ORDERING_KEY, ordering + 1));
    RUCT_TRY(ruct_info_set(info, OPS_KEY, hints->same_op ? "same_op" : "same_op_no_op"));
    RUCT_TRY(ruct_info_set(info, "mpi_accumulate_granularity", "0"));
    RUCT_TRY(ruct_info_set(info, GAPS_KEY, hints->may_have_gaps ? "true" : "false"));
    if (hints->alignment > 0) {
        RUCT_TRY(ruct_info_set_number(info, ALIGNMENT_KEY, (long)hints->alignment));
    }
    return ruct_info_set(info, "mpi_memory_alloc_kinds", ruct_gpu_memory_kinds());
}

static ruct_error get_info(MPI_Win handle, MPI_Info *info_used)
{
    ruct_win *win;
    RUCT_TRY(ruct_check_win(handle, &win));
    return ruct_output_info("info_used", info_used, describe, &((ruct_mpi_win *)win)->hints);
}

int PMPI_Win_get_info(MPI_Win win, MPI_Info *info_used)
{
    return RUCT_WIN_CALL(win, get_info(win, info_used));
}
