#include "mpi/abi/wrong_abi.h"

#include "base/binary.h"

#include RUCT_ABI_HEADER

#include <limits.h>
#include <link.h>
#include <stdlib.h>

static const ruct_abi linked_for = RUCT_ABI;

/* The standard gives each kind of predefined handle a range. MPICH has the kind in four bits. */
static const struct {
    ruct_error error;
    uint32_t first, last;
    uint32_t mpich_kind;
} kinds[] = {
    {RUCT_ERR_COMM, 0x100, 0x102, 1},     {RUCT_ERR_GROUP, 0x108, 0x109, 2},
    {RUCT_ERR_TYPE, 0x200, 0x2ff, 3},     {RUCT_ERR_ERRHANDLER, 0x140, 0x143, 5},
    {RUCT_ERR_OP, 0x20, 0x3f, 6},         {RUCT_ERR_INFO, 0x130, 0x131, 7},
    {RUCT_ERR_REQUEST, 0x180, 0x180, 11},
};

static void record_mismatch(ruct_abi compiled_for)
{
    ruct_error_record(0,
                      "this program was compiled for %s, but linked for %s; link it with "
                      "ructcc --abi=%s, or compile all of it with ructcc",
                      ruct_abis[compiled_for].title, ruct_abis[linked_for].title,
                      ruct_abis[compiled_for].option);
}

/* A freed handle of the standard ABI can look like one of MPICH's. */
static bool was_ever_ours(ruct_handle handle)
{
    uint32_t slot = handle % RUCT_HANDLE_SLOTS;
    return handle >= RUCT_HANDLE_SLOTS && slot < ruct_handles.size &&
           handle <= ruct_handles.slots[slot].handle;
}

void ruct_abi_diagnose_handle(ruct_error error, uintptr_t handle)
{
    if (error == RUCT_ERR_TYPE && ruct_abi_is_predefined_type(handle)) {
        ruct_error_record(
            0, "ructmpi does not support this predefined datatype; if it is MPI_LB "
               "or MPI_UB, use MPI_Type_create_resized, or make it an entry of a struct; if it is "
               "a pair such as MPI_2COMPLEX, use MPI_Type_contiguous");
    }
    /* MPICH's handles have 32 bits, and the caller need not have cleared the rest. */
    uint32_t low = (uint32_t)handle;
    for (size_t i = 0; i < RUCT_LENGTH(kinds); i++) {
        if (kinds[i].error != error) {
            continue;
        }
        bool standard = handle >= kinds[i].first && handle <= kinds[i].last;
        bool mpich = (low & 0xbfff0000) == kinds[i].mpich_kind << 26 &&
                     !was_ever_ours(RUCT_ABI_UNWRAP(handle));
        if (standard && linked_for != RUCT_ABI_STANDARD) {
            record_mismatch(RUCT_ABI_STANDARD);
        } else if (mpich && linked_for != RUCT_ABI_MPICH) {
            record_mismatch(RUCT_ABI_MPICH);
        }
    }
}

void ruct_abi_diagnose_thread_level(int level)
{
    if (linked_for != RUCT_ABI_STANDARD && (level == 1024 || level == 2048 || level == 4096)) {
        record_mismatch(RUCT_ABI_STANDARD);
    } else if (linked_for == RUCT_ABI_STANDARD && level >= 1 && level <= 3) {
        /* Open MPI has the same levels, but its objects are recognised at link time. */
        record_mismatch(RUCT_ABI_MPICH);
    }
}

static void note_ours(const char *name, void *found)
{
    ruct_library needed = ruct_abi_classify(name);
    *(bool *)found |= needed.abi != RUCT_ABI_NONE && needed.kind == RUCT_LIBRARY_OURS;
}

/* In place of a link, a Python wheel has an empty library that needs ours. */
static bool forwards_to_ours(const char *path)
{
    bool found = false;
    ruct_binary_visit(path, RUCT_BINARY_NEEDS, note_ours, &found);
    return found;
}

static int find_second_mpi(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    ruct_library found = ruct_abi_classify(object->dlpi_name);
    /* lib/ructmpi has links to our libraries under the others' names. */
    char path[PATH_MAX];
    if (found.abi != RUCT_ABI_NONE && realpath(object->dlpi_name, path) != NULL &&
        ruct_abi_classify(path).abi != RUCT_ABI_NONE) {
        found = ruct_abi_classify(path);
    }
    if (found.abi != RUCT_ABI_NONE && found.kind == RUCT_LIBRARY_C &&
        !forwards_to_ours(object->dlpi_name)) {
        ruct_error_record(0,
                          "this process has loaded %.200s as well as ructmpi, and cannot run on "
                          "two MPI libraries; start it with ructrun or ructrun --exec",
                          object->dlpi_name);
        return 1;
    }
    /* -lructmpi puts the standard library behind that for Open MPI, where no call reaches it. */
    bool shadowed = found.abi == RUCT_ABI_STANDARD && linked_for == RUCT_ABI_OPENMPI;
    if (found.abi == RUCT_ABI_NONE || found.kind != RUCT_LIBRARY_OURS || found.abi == linked_for ||
        shadowed) {
        return 0;
    }
    ruct_error_record(0,
                      "this process has parts for %s and for %s, and cannot run on two MPI "
                      "libraries; build them for one, and link with ructcc --abi=%s",
                      ruct_abis[linked_for].title, ruct_abis[found.abi].title,
                      ruct_abis[found.abi].option);
    return 1;
}

ruct_error ruct_check_one_library(void)
{
    return dl_iterate_phdr(find_second_mpi, NULL) == 0 ? RUCT_OK : RUCT_ERR_OTHER;
}
