/* Numbers for Open MPI's handles: those of Fortran, and the keys of the bindings' tables. */
#include RUCT_ABI_HEADER

#include <string.h>

#define ROW(kind, name, object, number) {"MPI_" #kind, (object), (number)},
static const struct {
    const char *type;
    void *handle;
    int number;
} predefined[] = {RUCT_OPENMPI_HANDLES(ROW) RUCT_OPENMPI_EXTRA_TYPES(ROW)};

int ruct_abi_to_int(const void *handle)
{
    if (RUCT_ABI_UNWRAP(handle) != 0) {
        return (int)RUCT_ABI_UNWRAP(handle);
    }
    for (size_t i = 0; i < RUCT_LENGTH(predefined); i++) {
        if (predefined[i].handle == handle) {
            return predefined[i].number;
        }
    }
    return -1;
}

void *ruct_abi_from_int(const char *type, int number)
{
    if (number >= (int)RUCT_HANDLE_SLOTS) {
        return RUCT_ABI_WRAP(void *, (ruct_handle)number);
    }
    for (size_t i = 0; i < RUCT_LENGTH(predefined); i++) {
        if (predefined[i].number == number && strcmp(predefined[i].type, type) == 0) {
            return predefined[i].handle;
        }
    }
    return NULL;
}

#define DECLARE(object) RUCT_ABI_EXPORT extern char(object)[];
RUCT_OPENMPI_UNSUPPORTED_TYPES(DECLARE)

bool ruct_abi_is_predefined_type(uintptr_t handle)
{
#define MATCHES(object) || handle == (uintptr_t)(object)
    return false RUCT_OPENMPI_UNSUPPORTED_TYPES(MATCHES);
}

uint64_t ruct_abi_key_factor;

static bool keys_differ(void)
{
    bool taken[RUCT_ABI_KEYS] = {false};
    for (size_t i = 0; i < RUCT_LENGTH(predefined); i++) {
        bool *key = &taken[RUCT_ABI_KEY(predefined[i].handle)];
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
