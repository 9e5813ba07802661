#include "diag/profile_rows.h"

#include <fnmatch.h>
#include <pthread.h>
#include <string.h>

ruct_profile_kind ruct_profile_kinds[RUCT_PROFILE_KINDS];

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static size_t kind_count;
static ruct_stats_row rows[RUCT_PROFILE_KINDS];
static size_t row_count;

/* Those that neither communicate nor wait. Programs make many, which would crowd the others out of
 * a trace. MPI_Finalize has several frames, so it is timed where it waits. */
static bool is_left_out(const char *name)
{
    // clang-format off
    static const char *const patterns[] = {
        "Abi_*", "Add_error_*", "Alloc_mem", "Attr_*", "Cart_coords", "Cart_get", "Cart_map",
        "Cart_rank", "Cart_shift", "Cartdim_get", "Comm_compare", "Comm_get_*", "Comm_group",
        "Comm_rank", "Comm_remote_*", "Comm_size", "Comm_test_inter", "Dims_create",
        "Dist_graph_neighbors*", "Error_*", "File_get_*", "Finalize", "Free_mem", "Get_address",
        "Get_[!a]*", "Graph_[!c]*", "Graphdims_get", "Group_*", "Info_*", "Is_thread_main", "Op_*",
        "Pack*", "Query_thread", "Reduce_local", "Remove_error_*", "Session_finalize",
        "Session_get_*", "Status_*", "Test_cancelled", "Topo_test", "Type_*", "Unpack*", "Win_get_*",
        "Win_shared_query", "*_attr", "*_set_name", "*[Ee]rrhandler*", "*[Kk]eyval*", "*_c2f",
        "*_f2c", "*_fromint", "*_toint", "Comm_ack_failed", "Comm_failure_*", "Comm_is_revoked",
    };
    // clang-format on
    for (size_t i = 0; i < RUCT_LENGTH(patterns); i++) {
        if (fnmatch(patterns[i], strchr(name, '_') + 1, 0) == 0) {
            return true;
        }
    }
    return false;
}

static ruct_stats_row *row_of(const char *call, const char *algorithm)
{
    ruct_stats_row *row = &rows[row_count];
    snprintf(row->call, sizeof row->call, "%s", call);
    snprintf(row->algorithm, sizeof row->algorithm, "%s", algorithm);
    ruct_stats_row *same = rows;
    while (strcmp(same->call, row->call) != 0 || strcmp(same->algorithm, row->algorithm) != 0) {
        same++;
    }
    row_count += same == row;
    return same;
}

/* A large-count form goes by the name of the usual one. */
static void fill_in(ruct_profile_kind *kind, const char *function, const char *algorithm,
                    ruct_trace *trace)
{
    char name[sizeof rows[0].call];
    bool is_binding = function[0] == 'P';
    snprintf(name, sizeof name, "%s", function + is_binding);
    char *suffix = strrchr(name, '_');
    if (suffix != NULL && strcmp(suffix, "_c") == 0) {
        *suffix = '\0';
    }
    kind->algorithm_name = algorithm;
    if (suffix == NULL || (is_binding && is_left_out(name))) {
        return;
    }
    kind->plain_row = row_of(name, RUCT_STATS_NO_ALGORITHM);
    kind->row = algorithm != NULL ? row_of(name, algorithm) : kind->plain_row;
    if (trace != NULL) {
        kind->call = ruct_trace_intern(trace, name, false);
        kind->algorithm = algorithm != NULL ? ruct_trace_intern(trace, algorithm, false) : 0;
    }
}

const ruct_profile_kind *ruct_profile_add_kind(const char *function, const char *algorithm,
                                               ruct_trace *trace)
{
    /* Half the slots are more than the library has functions and algorithms. */
    static const ruct_profile_kind beyond_the_table;
    pthread_mutex_lock(&mutex);
    bool is_found;
    ruct_profile_kind *kind = ruct_profile_slot_of(function, algorithm, &is_found);
    if (!is_found && kind_count < RUCT_PROFILE_KINDS / 2) {
        kind_count++;
        fill_in(kind, function, algorithm, trace);
        /* Release, to pair with ruct_profile_slot_of. */
        atomic_store_explicit(&kind->function, function, memory_order_release);
        is_found = true;
    }
    pthread_mutex_unlock(&mutex);
    return is_found ? kind : &beyond_the_table;
}

const ruct_stats_row *ruct_profile_rows(size_t *count)
{
    *count = row_count;
    return rows;
}
