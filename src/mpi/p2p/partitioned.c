/* Partitioned sends and receives. */
#include "core/partitioned.h"
#include "mpi/info/info.h"
#include "mpi/p2p/arguments.h"
#include "progress/progress.h"

static ruct_error init(ruct_direction direction, const void *buf, int partitions, MPI_Count count,
                       MPI_Datatype datatype, int rank, int tag, MPI_Comm comm, MPI_Info info,
                       MPI_Request *request)
{
    ruct_p2p_args message;
    RUCT_TRY(ruct_check_route(direction, rank, "tag", tag, comm, &message.route));
    if (message.route.rank == RUCT_ANY) {
        return ruct_fail(RUCT_ERR_RANK, "a partitioned receive cannot take MPI_ANY_SOURCE");
    }
    if (message.route.tag == RUCT_ANY) {
        return ruct_fail(RUCT_ERR_TAG, "a partitioned receive cannot take MPI_ANY_TAG");
    }
    RUCT_TRY(ruct_check_not_negative("partitions", partitions));
    MPI_Count total;
    if (count < 0 || __builtin_mul_overflow(count, partitions, &total)) {
        ruct_record_bad_count("count", count);
        return RUCT_ERR_COUNT;
    }
    RUCT_TRY(ruct_check_payload((ruct_buffer_names){"buf", "partitions times count", "datatype"},
                                buf, total, datatype, &message));
    const ruct_info *hints;
    RUCT_TRY(ruct_check_hints(info, &hints));
    RUCT_REQUIRE_POINTER(request);
    ruct_request *made;
    RUCT_TRY(direction == RUCT_TO ? ruct_partitioned_send(&message, partitions, &made)
                                  : ruct_partitioned_receive(&message, partitions, &made));
    *request = ruct_request_handle(made);
    return RUCT_OK;
}

int PMPI_Psend_init(const void *buf, int partitions, MPI_Count count, MPI_Datatype datatype,
                    int dest, int tag, MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return RUCT_CALL(
        comm, init(RUCT_TO, buf, partitions, count, datatype, dest, tag, comm, info, request));
}

int PMPI_Psend_init_c(const void *buf, int partitions, MPI_Count count, MPI_Datatype datatype,
                      int dest, int tag, MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return RUCT_CALL(
        comm, init(RUCT_TO, buf, partitions, count, datatype, dest, tag, comm, info, request));
}

int PMPI_Precv_init(void *buf, int partitions, MPI_Count count, MPI_Datatype datatype, int source,
                    int tag, MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return RUCT_CALL(
        comm, init(RUCT_FROM, buf, partitions, count, datatype, source, tag, comm, info, request));
}

int PMPI_Precv_init_c(void *buf, int partitions, MPI_Count count, MPI_Datatype datatype, int source,
                      int tag, MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return RUCT_CALL(
        comm, init(RUCT_FROM, buf, partitions, count, datatype, source, tag, comm, info, request));
}

static ruct_error raise_on_owner(const ruct_request *request, ruct_error error,
                                 ruct_mpi_failure *failure)
{
    return error == RUCT_OK ? RUCT_OK
                            : ruct_mpi_fail_on(ruct_request_owner(request), error, failure);
}

static ruct_error ready_range(int low, int high, MPI_Request handle, ruct_mpi_failure *failure)
{
    ruct_request *request;
    RUCT_TRY(ruct_check_request(handle, &request));
    int64_t count = (int64_t)high - low + 1;
    ruct_error error =
        count >= 0
            ? ruct_partitioned_ready(request, NULL, low, count)
            : ruct_fail(RUCT_ERR_ARG, "partition_low is %d, but partition_high is %d", low, high);
    return raise_on_owner(request, error, failure);
}

int PMPI_Pready(int partition, MPI_Request request)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(MPI_COMM_NULL, &failure,
                              ready_range(partition, partition, request, &failure));
}

int PMPI_Pready_range(int partition_low, int partition_high, MPI_Request request)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(MPI_COMM_NULL, &failure,
                              ready_range(partition_low, partition_high, request, &failure));
}

static ruct_error ready_checked_list(int length, const int *array_of_partitions,
                                     ruct_request *request)
{
    RUCT_TRY(ruct_check_not_negative("length", length));
    if (length > 0) {
        RUCT_REQUIRE_POINTER(array_of_partitions);
    }
    return ruct_partitioned_ready(request, array_of_partitions, 0, length);
}

static ruct_error ready_list(int length, const int *partitions, MPI_Request handle,
                             ruct_mpi_failure *failure)
{
    ruct_request *request;
    RUCT_TRY(ruct_check_request(handle, &request));
    return raise_on_owner(request, ready_checked_list(length, partitions, request), failure);
}

int PMPI_Pready_list(int length, const int array_of_partitions[], MPI_Request request)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(MPI_COMM_NULL, &failure,
                              ready_list(length, array_of_partitions, request, &failure));
}

/* A poll may let another thread free the request, so each look starts from the handle. */
static void describe(const void *handle, ruct_wait_reason *wait_reason)
{
    const ruct_request *request = ruct_find_request(*(const MPI_Request *)handle);
    if (request != NULL) {
        request->kind->describe(request, wait_reason);
    }
}

static ruct_error arrived(MPI_Request handle, int partition, int *flag, ruct_mpi_failure *failure)
{
    RUCT_REQUIRE_POINTER(flag);
    *flag = handle == MPI_REQUEST_NULL;
    for (int rounds = 0, polling = true; !*flag; polling = ruct_progress_poll_again(&rounds)) {
        ruct_request *request;
        RUCT_TRY(ruct_check_request(handle, &request));
        ruct_error error = ruct_partitioned_arrived(request, partition);
        if (error != RUCT_PENDING) {
            *flag = error == RUCT_OK;
            return raise_on_owner(request, error, failure);
        }
        if (!polling) {
            ruct_progress_idle(describe, &handle);
            break;
        }
    }
    return RUCT_OK;
}

int PMPI_Parrived(MPI_Request request, int partition, int *flag)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(MPI_COMM_NULL, &failure, arrived(request, partition, flag, &failure));
}
