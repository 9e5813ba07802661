#include "diag/signature.h"

#include <inttypes.h>
#include <stdio.h>

#define BIT(NAME) (1U << RUCT_COLL_##NAME)
#define REDUCING                                                                                  \
    (BIT(REDUCE) | BIT(ALLREDUCE) | BIT(REDUCE_SCATTER) | BIT(REDUCE_SCATTER_BLOCK) | BIT(SCAN) | \
     BIT(EXSCAN))
/* Their signatures hold a hash of the counts where others hold the root. */
#define HASHED_COUNTS (BIT(ALLGATHERV) | BIT(REDUCE_SCATTER))
#define NEIGHBORING                                                                \
    (BIT(NEIGHBOR_ALLGATHER) | BIT(NEIGHBOR_ALLGATHERV) | BIT(NEIGHBOR_ALLTOALL) | \
     BIT(NEIGHBOR_ALLTOALLV) | BIT(NEIGHBOR_ALLTOALLW))
/* Their signatures hold no size. */
#define UNSIZED                                                                     \
    (BIT(BARRIER) | BIT(WIN_FENCE) | BIT(WIN_FREE) | BIT(GATHERV) | BIT(SCATTERV) | \
     BIT(ALLTOALLV) | BIT(ALLTOALLW) | NEIGHBORING)

/* On an intercommunicator, these hold the size that each group sends. */
#define TWO_WAY (BIT(ALLGATHER) | BIT(ALLTOALL))

ruct_report_text ruct_signature_format(ruct_signature signature, const char *internal_call,
                                       ruct_type_describer *describe_type)
{
#define OP_NAME(name) "MPI_" #name,
    static const char *const op_names[] = {RUCT_REDUCING_OPS(OP_NAME)};
    ruct_signature_fields call = ruct_signature_unpack(signature);
    unsigned kind = 1U << call.kind;
    ruct_report_text result;
    char amount[72] = "";
    char root[48] = "";
    bool inter = signature.shape & RUCT_SIGNATURE_INTER;
    const char *form = signature.shape & RUCT_SIGNATURE_NONBLOCKING ? ", nonblocking" : "";

    if (call.kind >= RUCT_COLL_INTERNAL) {
        snprintf(result.text, sizeof result.text, "%s%s",
                 internal_call[0] != '\0' ? internal_call : ruct_coll_kind_name(call.kind), form);
        return result;
    }
    if (inter && signature.shape & RUCT_SIGNATURE_IDLE) {
        snprintf(result.text, sizeof result.text, "%s(root=MPI_PROC_NULL)",
                 ruct_coll_kind_name(call.kind));
        return result;
    }
    size_t type_size;
    const char *type_name = describe_type(call.type, &type_size);
    if ((kind & REDUCING) && call.op < RUCT_OP_IDS && type_name != NULL) {
        snprintf(amount, sizeof amount, "count=%" PRIu64 ", %s, %s", call.bytes / type_size,
                 type_name, op_names[call.op]);
    } else if (inter && (kind & TWO_WAY)) {
        snprintf(amount, sizeof amount, "%" PRIu64 " bytes one way, %" PRIu64 " the other",
                 signature.shape >> RUCT_SIGNATURE_TWO_WAY_BITS & RUCT_SIGNATURE_TWO_WAY_MASK,
                 signature.shape & RUCT_SIGNATURE_TWO_WAY_MASK);
    } else if (!(kind & UNSIZED) && !(inter && (kind & BIT(ALLGATHERV)))) {
        snprintf(amount, sizeof amount, "%" PRIu64 " bytes%s", call.bytes,
                 kind & REDUCING ? ", a user's op" : "");
    }
    if (ruct_coll_kind_is_rooted(call.kind)) {
        snprintf(root, sizeof root, "%sroot=%d%s", amount[0] != '\0' ? ", " : "", call.root,
                 inter ? " of MPI_COMM_WORLD" : "");
    } else if ((kind & HASHED_COUNTS) && !inter) {
        snprintf(root, sizeof root, ", recvcounts #%04x", (unsigned)call.root);
    }
    snprintf(result.text, sizeof result.text, "%s(%s%s)%s", ruct_coll_kind_name(call.kind), amount,
             root, form);
    return result;
}
