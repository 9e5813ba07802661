/* Making an intercommunicator of two intracommunicators whose leaders can reach each other. */
#pragma once

#include "core/comm.h"

/* What only the local leader knows. */
typedef struct {
    ruct_error error;     /* Of the check of these arguments, with its cause recorded. */
    ruct_comm *peer_comm; /* Any valid one where it does not matter. */
    int remote_leader;    /* A rank that peer_comm can send to. */
    int tag;
} ruct_bridge;

/* MPI_Intercomm_create. If the leader's `bridge` has an error, it fails on all of `local`. */
RUCT_MUST_USE ruct_error ruct_intercomm_create(ruct_comm *local, int local_leader,
                                               ruct_bridge bridge, ruct_comm **made);
