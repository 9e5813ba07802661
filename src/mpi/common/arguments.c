#include "mpi/common/arguments.h"

#define STANDARD(name) MPI_##name,
#define EXTENSION(name) MPIX_##name,
const MPI_Datatype ruct_type_handles[] = {RUCT_PREDEFINED_TYPES(STANDARD)
                                              RUCT_EXTENSION_TYPES(EXTENSION)};
const MPI_Op ruct_op_handles[] = {RUCT_REDUCING_OPS(STANDARD)};

#define ADDRESS(name) &ruct_predefined_types[RUCT_TYPE_##name],
ruct_type *const ruct_type_of_id[] = {RUCT_PREDEFINED_TYPES(ADDRESS) RUCT_EXTENSION_TYPES(ADDRESS)};

uint8_t ruct_type_of_key[RUCT_ABI_KEYS];
uint8_t ruct_op_of_key[RUCT_ABI_KEYS];

void ruct_index_predefined_handles(void)
{
    ruct_abi_choose_keys();
    for (size_t id = 0; id < RUCT_TYPE_IDS; id++) {
        ruct_type_of_key[RUCT_ABI_KEY(ruct_type_handles[id])] = (uint8_t)id;
    }
    for (size_t id = 0; id < RUCT_OP_IDS; id++) {
        ruct_op_of_key[RUCT_ABI_KEY(ruct_op_handles[id])] = (uint8_t)id;
    }
}

void ruct_record_bad_handle(const char *name, const char *kind, const char *null_name)
{
    if (null_name != NULL) {
        ruct_error_record(0, "%s is %s", name, null_name);
    } else {
        ruct_error_record(0, "%s is not a valid %s: it has been freed, or was never made", name,
                          kind);
    }
}

void ruct_record_bad_comm(MPI_Comm handle)
{
    if (ruct_handle_find(RUCT_KIND_PENDING_COMM, RUCT_ABI_UNWRAP(handle)) != NULL) {
        ruct_error_record(0, "comm is not ready; wait for the request of MPI_Comm_idup first");
        return;
    }
    ruct_record_bad_handle("comm", "communicator",
                           handle == MPI_COMM_NULL ? "MPI_COMM_NULL" : NULL);
    ruct_abi_diagnose_handle(RUCT_ERR_COMM, (uintptr_t)handle);
}

void ruct_record_bad_count(const char *name, MPI_Count count)
{
    ruct_error_record(0, "%s is %lld, which is %s", name, (long long)count,
                      count < 0 ? "negative" : "more than any memory holds");
}

int ruct_output_string(char *buffer, size_t capacity, const char *text)
{
    size_t length = strnlen(text, capacity - 1);
    memcpy(buffer, text, length);
    buffer[length] = '\0';
    return (int)length;
}
