/* Checks of the arguments of sends, receives and probes. */
#pragma once

#include "core/p2p_request.h"
#include "mpi/p2p/requests.h"

/* In the standard's words, which differ for the two halves of an MPI_Sendrecv. */
typedef struct {
    ruct_buffer_names data;
    const char *tag;
} ruct_p2p_names;

#define RUCT_PLAIN_NAMES ((ruct_p2p_names){{"buf", "count", "datatype"}, "tag"})

typedef enum {
    RUCT_TO,
    RUCT_FROM,
} ruct_direction;

/* Every int from 0 up is a tag, since MPI_TAG_UB is INT_MAX. */
RUCT_MUST_USE RUCT_INLINE ruct_error ruct_check_route(ruct_direction direction, int rank,
                                                      const char *tag_name, int tag,
                                                      MPI_Comm handle, ruct_route *route)
{
    ruct_comm *comm;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    *route = (ruct_route){.comm = comm, .rank = rank, .tag = tag};
    if (rank == MPI_PROC_NULL) {
        route->rank = RUCT_PROC_NULL;
    } else if (direction == RUCT_FROM && rank == MPI_ANY_SOURCE) {
        route->rank = RUCT_ANY;
    } else if (RUCT_UNLIKELY(rank < 0 || rank >= comm->peer_count)) {
        return ruct_fail(RUCT_ERR_RANK, "%s is %d, but the %s's ranks are 0 to %d",
                         direction == RUCT_TO ? "dest" : "source", rank,
                         ruct_comm_is_inter(comm) ? "remote group" : "communicator",
                         comm->peer_count - 1);
    }
    if (direction == RUCT_FROM && tag == MPI_ANY_TAG) {
        route->tag = RUCT_ANY;
    } else if (RUCT_UNLIKELY(tag == MPI_ANY_TAG)) {
        return ruct_fail(RUCT_ERR_TAG, "%s is MPI_ANY_TAG, which only a receive may use", tag_name);
    } else if (RUCT_UNLIKELY(tag < 0)) {
        return ruct_fail(RUCT_ERR_TAG, "%s is %d, which is negative", tag_name, tag);
    }
    return RUCT_OK;
}

/* For a message whose route is known. A rank at the edge of a grid often has no buffer for the
 * neighbour that it lacks, so the one for MPI_PROC_NULL is not looked at. */
RUCT_MUST_USE RUCT_INLINE ruct_error ruct_check_payload(ruct_buffer_names names, const void *buffer,
                                                        MPI_Count count, MPI_Datatype datatype,
                                                        ruct_p2p_args *message)
{
    /* Other libraries let an empty message go without a type. */
    bool typeless = count == 0 && datatype == MPI_DATATYPE_NULL;
    RUCT_TRY(ruct_check_type(names.type, typeless ? MPI_BYTE : datatype, &message->type));
    if (RUCT_UNLIKELY(message->route.rank == RUCT_PROC_NULL)) {
        message->data = ruct_data_of_bytes(NULL, 0);
        return ruct_check_count(names.count, count, message->type);
    }
    return ruct_check_queued_buffer(names, buffer, count, message->type, &message->data);
}

RUCT_MUST_USE RUCT_INLINE ruct_error ruct_check_p2p_args(ruct_p2p_names names,
                                                         ruct_direction direction,
                                                         const void *buffer, MPI_Count count,
                                                         MPI_Datatype datatype, int rank, int tag,
                                                         MPI_Comm comm, ruct_p2p_args *message)
{
    RUCT_TRY(ruct_check_route(direction, rank, names.tag, tag, comm, &message->route));
    return ruct_check_payload(names.data, buffer, count, datatype, message);
}
