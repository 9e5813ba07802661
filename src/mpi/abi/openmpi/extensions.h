/* Open MPI's functions for going on after a death, which ructmpi does not support. */
#pragma once

/* clang-format off */
#define RUCT_OPENMPI_UNSUPPORTED_EXTENSIONS(X)                                                   \
    X(MPIX_Comm_ack_failed) X(MPIX_Comm_agree) X(MPIX_Comm_failure_ack) X(MPIX_Comm_get_failed)  \
    X(MPIX_Comm_failure_get_acked) X(MPIX_Comm_iagree) X(MPIX_Comm_is_revoked)                   \
    X(MPIX_Comm_revoke) X(MPIX_Comm_shrink)
/* clang-format on */
