/* MPI_Comm_split_type: by host, or by the hardware that each rank's CPU affinity confines it to. */
#include "bootstrap/bootstrap.h"
#include "coll/engine/team_ops.h"
#include "core/comm_create.h"
#include "core/hardware.h"
#include "mpi/comm/create.h"
#include "mpi/comm/hints.h"
#include "mpi/info/info.h"

#include <stdlib.h>

#define RESOURCE_KEY "mpi_hw_resource_type"
#define CPU_SYSFS "/sys/devices/system/cpu"

/* The same on two ranks only if they are confined to the same instance at this level. */
static int64_t color_of(ruct_hw_type level)
{
    if (level == RUCT_HW_TYPES) {
        return RUCT_NO_COLOR;
    }
    ruct_cpus cpus;
    ruct_cpus_get_own(&cpus);
    int instance = ruct_hw_instance(level, &cpus, CPU_SYSFS);
    int64_t host = ruct_job.host_of[ruct_job.rank];
    return instance != RUCT_NO_INSTANCE ? (host * RUCT_HW_TYPES + level) << 32 | instance
                                        : RUCT_NO_COLOR;
}

/* A rank's color at each level of the hardware. All are RUCT_NO_COLOR if it has not asked
 * for the unguided split. */
typedef struct {
    int64_t colors[RUCT_HW_TYPES];
} rank_colors;

/* Finds the highest level that the ranks do not all share, or RUCT_HW_TYPES if there is none. Every
 * rank calls it, as one that gave MPI_UNDEFINED cannot know what the others gave. */
static ruct_error find_dividing_level(ruct_team *team, bool unguided, ruct_hw_type *dividing)
{
    rank_colors *all = malloc((size_t)team->size * sizeof *all);
    if (all == NULL) {
        return ruct_fail_no_memory("a communicator");
    }
    rank_colors own;
    for (ruct_hw_type level = 0; level < RUCT_HW_TYPES; level++) {
        own.colors[level] = unguided ? color_of(level) : RUCT_NO_COLOR;
    }
    ruct_error error = ruct_team_allgather(team, &own, sizeof own, all);
    *dividing = RUCT_HW_TYPES;
    for (int i = 0; error == RUCT_OK && i < team->size; i++) {
        bool asked = all[i].colors[RUCT_HW_HOST] != RUCT_NO_COLOR;
        for (ruct_hw_type level = 0; asked && level < *dividing; level++) {
            if (all[i].colors[level] != own.colors[level]) {
                *dividing = level;
            }
        }
    }
    free(all);
    return error;
}

/* OMPI_COMM_TYPE_HWTHREAD to _CLUSTER, which only Open MPI's ABI has. */
static bool is_open_mpis(int split_type)
{
#ifdef RUCT_ABI_IS_OPENMPI
    return split_type >= 1 && split_type <= 11;
#else
    (void)split_type;
    return false;
#endif
}

/* The last two hold every host. A rank that is not bound within one instance is left alone. */
static int64_t open_mpis_color(int split_type)
{
    static const ruct_hw_type levels[] = {RUCT_HW_THREAD,    RUCT_HW_CORE, RUCT_HW_L1,
                                          RUCT_HW_L2,        RUCT_HW_L3,   RUCT_HW_PACKAGE,
                                          RUCT_HW_NUMA_NODE, RUCT_HW_HOST, RUCT_HW_HOST};
    int64_t color = split_type <= (int)RUCT_LENGTH(levels) ? color_of(levels[split_type - 1]) : 0;
    return color != RUCT_NO_COLOR ? color : INT64_MAX - ruct_job.rank;
}

static ruct_error check_split_type(int split_type, const ruct_info *hints, ruct_hw_type *level)
{
    const char *resource = ruct_info_get(hints, RESOURCE_KEY);
    if (split_type == MPI_COMM_TYPE_SHARED) {
        *level = RUCT_HW_HOST;
    } else if (split_type == MPI_COMM_TYPE_HW_GUIDED ||
               split_type == MPI_COMM_TYPE_RESOURCE_GUIDED) {
        *level = resource != NULL ? ruct_hw_type_parse(resource) : RUCT_HW_TYPES;
    } else if (split_type == MPI_COMM_TYPE_HW_UNGUIDED || split_type == MPI_UNDEFINED ||
               is_open_mpis(split_type)) {
        *level = RUCT_HW_TYPES;
    } else {
        return ruct_fail(RUCT_ERR_ARG, "split_type is %d, which is no way to split", split_type);
    }
    return RUCT_OK;
}

/* The unguided split tells the program, in its own info, what it has split by. */
static ruct_error report_level(MPI_Info handle, ruct_hw_type level)
{
    ruct_info *info = ruct_handle_find(RUCT_KIND_INFO, RUCT_ABI_UNWRAP(handle));
    return info != NULL ? ruct_info_set(info, RESOURCE_KEY, ruct_hw_type_name(level)) : RUCT_OK;
}

static ruct_error split_by_type(MPI_Comm handle, int split_type, int key, MPI_Info info,
                                MPI_Comm *newcomm)
{
    ruct_comm *parent;
    const ruct_info *hints;
    ruct_hw_type level, dividing = RUCT_HW_TYPES;
    RUCT_TRY(ruct_check_comm(handle, &parent));
    RUCT_TRY(ruct_check_hints(info, &hints));
    RUCT_TRY(check_split_type(split_type, hints, &level));
    RUCT_TRY(ruct_check_new_comm("newcomm", newcomm));
    unsigned assertions = ruct_apply_hints(0, hints);
    bool unguided = split_type == MPI_COMM_TYPE_HW_UNGUIDED;

    ruct_comm *made = NULL;
    ruct_comm_retain(parent);
    ruct_error error = find_dividing_level(&parent->team, unguided, &dividing);
    if (error == RUCT_OK) {
        int64_t color = is_open_mpis(split_type) ? open_mpis_color(split_type)
                                                 : color_of(unguided ? dividing : level);
        error = ruct_comm_split(parent, color, key, &made);
    }
    ruct_comm_release(parent);
    if (made == NULL) {
        return error;
    }
    made->assertions = assertions;
    *newcomm = ruct_comm_handle(made);
    return unguided ? report_level(info, dividing) : RUCT_OK;
}

int PMPI_Comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm *newcomm)
{
    return RUCT_CALL(comm, split_by_type(comm, split_type, key, info, newcomm));
}

/* A key for each resource that the split above knows: whether this rank is confined to one. */
static ruct_error describe_hardware(ruct_info *info, const void *unused)
{
    (void)unused;
    for (ruct_hw_type level = 0; level < RUCT_HW_TYPES; level++) {
        RUCT_TRY(ruct_info_set(info, ruct_hw_type_name(level),
                               color_of(level) != RUCT_NO_COLOR ? "true" : "false"));
    }
    return RUCT_OK;
}

int PMPI_Get_hw_resource_info(MPI_Info *hw_info)
{
    return RUCT_CALL(MPI_COMM_NULL, ruct_output_info("hw_info", hw_info, describe_hardware, NULL));
}
