/* The Fortran compiler's properties, as the standard ABI asks for them.
 *
 * Ours are fixed: those of gfortran (datatype/predefined.c). A layer of Fortran bindings may state
 * its own once, and is refused if they differ, since its data would be taken wrongly.
 */
#include "mpi/common/arguments.h"
#include "mpi/info/info.h"

static const struct {
    const char *key;
    const char *value;
} properties[] = {
#define SUPPORTED(type)                   \
    {                                     \
        "mpi_" #type "_supported", "true" \
    }
    {"mpi_logical_size", "4"}, {"mpi_integer_size", "4"},
    {"mpi_real_size", "4"},    {"mpi_double_precision_size", "8"},
    SUPPORTED(logical1),       SUPPORTED(logical2),
    SUPPORTED(logical4),       SUPPORTED(logical8),
    SUPPORTED(logical16),      SUPPORTED(integer1),
    SUPPORTED(integer2),       SUPPORTED(integer4),
    SUPPORTED(integer8),       SUPPORTED(integer16),
    SUPPORTED(real2),          SUPPORTED(real4),
    SUPPORTED(real8),          SUPPORTED(real16),
    SUPPORTED(complex4),       SUPPORTED(complex8),
    SUPPORTED(complex16),      SUPPORTED(complex32),
    SUPPORTED(double_complex),
};

static ruct_error describe(ruct_info *info, const void *unused)
{
    (void)unused;
    for (size_t i = 0; i < RUCT_LENGTH(properties); i++) {
        RUCT_TRY(ruct_info_set(info, properties[i].key, properties[i].value));
    }
    return RUCT_OK;
}

/* In another MPI's ABI, the optional types that a program has depend on the release that it was
 * compiled for. The standard's way to say that they are unknown is MPI_INFO_NULL. */
static ruct_error get_info(MPI_Info *info)
{
    RUCT_REQUIRE_POINTER(info);
    *info = MPI_INFO_NULL;
    return MPI_ABI_VERSION > 0 ? ruct_output_info("info", info, describe, NULL) : RUCT_OK;
}

int PMPI_Abi_get_fortran_info(MPI_Info *info)
{
    return RUCT_CALL_ANYTIME(get_info(info));
}

static ruct_error set_once(bool *was_set)
{
    if (*was_set) {
        return ruct_fail(RUCT_ERR_ABI, "only the first call may set this");
    }
    *was_set = true;
    return RUCT_OK;
}

/* Only sizes can disagree: a compiler that lacks an optional type never passes one. */
static ruct_error set_info(MPI_Info handle)
{
    static bool was_set;
    const ruct_info *info;
    RUCT_TRY(ruct_check_hints(handle, &info));
    for (size_t i = 0; i < RUCT_LENGTH(properties); i++) {
        const char *value = ruct_info_get(info, properties[i].key);
        if (value != NULL && strstr(properties[i].key, "_size") != NULL &&
            strcmp(value, properties[i].value) != 0) {
            return ruct_fail(RUCT_ERR_ABI, "%s is %.32s, but ructmpi supports only %s",
                             properties[i].key, value, properties[i].value);
        }
    }
    return set_once(&was_set);
}

int PMPI_Abi_set_fortran_info(MPI_Info info)
{
    return RUCT_CALL_ANYTIME(set_info(info));
}

/* In little-endian order, so that a LOGICAL of any size is a prefix. */
static const char truth[16] = {1}, falsehood[16];

static ruct_error check_booleans(int logical_size, const void *logical_true,
                                 const void *logical_false)
{
    if (logical_size < 1 || logical_size > (int)sizeof truth ||
        (logical_size & (logical_size - 1)) != 0) {
        return ruct_fail(RUCT_ERR_ARG, "logical_size is %d, not 1, 2, 4, 8 or 16", logical_size);
    }
    RUCT_REQUIRE_POINTER(logical_true);
    return ruct_check_pointer("logical_false", logical_false);
}

static ruct_error get_booleans(int size, void *logical_true, void *logical_false, int *is_set)
{
    RUCT_TRY(check_booleans(size, logical_true, logical_false));
    memcpy(logical_true, truth, (size_t)size);
    memcpy(logical_false, falsehood, (size_t)size);
    return ruct_output_int("is_set", is_set, 1);
}

int PMPI_Abi_get_fortran_booleans(int logical_size, void *logical_true, void *logical_false,
                                  int *is_set)
{
    return RUCT_CALL_ANYTIME(get_booleans(logical_size, logical_true, logical_false, is_set));
}

static ruct_error set_booleans(int size, const void *logical_true, const void *logical_false)
{
    static bool was_set[sizeof truth + 1];
    RUCT_TRY(check_booleans(size, logical_true, logical_false));
    if (memcmp(logical_true, truth, (size_t)size) != 0 ||
        memcmp(logical_false, falsehood, (size_t)size) != 0) {
        return ruct_fail(RUCT_ERR_ABI, "ructmpi supports only 1 for .TRUE. and 0 for .FALSE.");
    }
    return set_once(&was_set[size]);
}

int PMPI_Abi_set_fortran_booleans(int logical_size, void *logical_true, void *logical_false)
{
    return RUCT_CALL_ANYTIME(set_booleans(logical_size, logical_true, logical_false));
}
