/* Numbers for Open MPI's handles: those of Fortran, and the keys of the bindings' tables. */
#include RUCT_ABI_HEADER

#define HANDLE(kind, name, object, number) (object),
static void *const predefined[] = {RUCT_OPENMPI_HANDLES(HANDLE) RUCT_OPENMPI_EXTRA_TYPES(HANDLE)};

#define DECLARE(object, number) RUCT_ABI_EXPORT extern char(object)[];
RUCT_OPENMPI_UNSUPPORTED_TYPES(DECLARE)

#define NUMBERED(kind, name, object, number) [RUCT_ABI_ROW_MPI_##kind][number] = (object),
#define NUMBERED_TYPE(object, number) NUMBERED(Datatype, , object, number)
/* clang-format off */
void *const ruct_fortran_handles[RUCT_ABI_ROWS][RUCT_ABI_NUMBERS] = {
    RUCT_OPENMPI_HANDLES(NUMBERED)
    RUCT_OPENMPI_EXTRA_TYPES(NUMBERED)
    RUCT_OPENMPI_UNSUPPORTED_TYPES(NUMBERED_TYPE)
};
/* clang-format on */

bool ruct_abi_is_predefined_type(uintptr_t handle)
{
#define MATCHES(object, number) || handle == (uintptr_t)(object)
    return false RUCT_OPENMPI_UNSUPPORTED_TYPES(MATCHES);
}

uint64_t ruct_abi_key_factor;

static bool keys_differ(void)
{
    bool taken[RUCT_ABI_KEYS] = {false};
    for (size_t i = 0; i < RUCT_LENGTH(predefined); i++) {
        bool *key = &taken[RUCT_ABI_KEY(predefined[i])];
        if (*key) {
            return false;
        }
        *key = true;
    }
    return true;
}

/* Tries multipliers until the hash has no collision. At worst, about one in twenty does that. */
void ruct_abi_choose_keys(void)
{
    while (!keys_differ()) {
        ruct_abi_key_factor += UINT64_C(0x9e3779b97f4a7c15);
    }
}
