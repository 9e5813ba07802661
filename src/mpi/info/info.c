/* Info objects. Their functions work before MPI_Init and after MPI_Finalize too. */
#include "mpi/info/info.h"

#include "mpi/common/arguments.h"

static ruct_error check_info(MPI_Info handle, ruct_info **info)
{
    *info = handle == MPI_INFO_ENV ? &ruct_info_environment
                                   : ruct_handle_find(RUCT_KIND_INFO, RUCT_ABI_UNWRAP(handle));
    return RUCT_CHECK_FOUND(*info, RUCT_ERR_INFO, "info", "info object", handle, MPI_INFO_NULL);
}

ruct_error ruct_check_hints(MPI_Info handle, const ruct_info **info)
{
    ruct_info *found = NULL;
    if (handle != MPI_INFO_NULL) {
        RUCT_TRY(check_info(handle, &found));
    }
    *info = found;
    return RUCT_OK;
}

ruct_error ruct_output_info(const char *name, MPI_Info *result,
                            ruct_error (*fill)(ruct_info *info, const void *source),
                            const void *source)
{
    RUCT_TRY(ruct_check_pointer(name, result));
    ruct_info *info;
    RUCT_TRY(ruct_info_create(NULL, &info));
    ruct_error error = fill(info, source);
    if (error != RUCT_OK) {
        ruct_info_destroy(info);
        return error;
    }
    *result = RUCT_ABI_WRAP(MPI_Info, info->handle);
    return RUCT_OK;
}

/* Programs read keys into MPI_MAX_INFO_KEY bytes, so the NUL must fit too. */
static ruct_error check_key(const char *key)
{
    if (key == NULL || *key == '\0') {
        return ruct_fail(RUCT_ERR_INFO_KEY, "key is %s", key == NULL ? "a null pointer" : "empty");
    }
    if (strnlen(key, MPI_MAX_INFO_KEY) == MPI_MAX_INFO_KEY) {
        return ruct_fail(RUCT_ERR_INFO_KEY, "key is longer than the limit of %d characters",
                         MPI_MAX_INFO_KEY - 1);
    }
    return RUCT_OK;
}

static ruct_error create(const ruct_info *original, const char *name, MPI_Info *result)
{
    RUCT_TRY(ruct_check_pointer(name, result));
    ruct_info *info;
    RUCT_TRY(ruct_info_create(original, &info));
    *result = RUCT_ABI_WRAP(MPI_Info, info->handle);
    return RUCT_OK;
}

int PMPI_Info_create(MPI_Info *info)
{
    return RUCT_CALL_ANYTIME(create(NULL, "info", info));
}

static ruct_error duplicate(MPI_Info handle, MPI_Info *newinfo)
{
    ruct_info *info;
    RUCT_TRY(check_info(handle, &info));
    return create(info, "newinfo", newinfo);
}

int PMPI_Info_dup(MPI_Info info, MPI_Info *newinfo)
{
    return RUCT_CALL_ANYTIME(duplicate(info, newinfo));
}

static ruct_error release(MPI_Info *handle)
{
    RUCT_TRY(ruct_check_pointer("info", handle));
    if (*handle == MPI_INFO_ENV) {
        return ruct_fail(RUCT_ERR_INFO, "info is MPI_INFO_ENV, which cannot be freed");
    }
    ruct_info *info;
    RUCT_TRY(check_info(*handle, &info));
    ruct_info_destroy(info);
    *handle = MPI_INFO_NULL;
    return RUCT_OK;
}

int PMPI_Info_free(MPI_Info *info)
{
    return RUCT_CALL_ANYTIME(release(info));
}

static ruct_error set(MPI_Info handle, const char *key, const char *value)
{
    ruct_info *info;
    RUCT_TRY(check_info(handle, &info));
    RUCT_TRY(check_key(key));
    if (value == NULL) {
        return ruct_fail(RUCT_ERR_INFO_VALUE, "value is a null pointer");
    }
    if (strnlen(value, MPI_MAX_INFO_VAL + 1) > MPI_MAX_INFO_VAL) {
        return ruct_fail(RUCT_ERR_INFO_VALUE, "value is longer than the limit of %d characters",
                         MPI_MAX_INFO_VAL);
    }
    return ruct_info_set(info, key, value);
}

int PMPI_Info_set(MPI_Info info, const char *key, const char *value)
{
    return RUCT_CALL_ANYTIME(set(info, key, value));
}

static ruct_error delete_key(MPI_Info handle, const char *key)
{
    ruct_info *info;
    RUCT_TRY(check_info(handle, &info));
    RUCT_TRY(check_key(key));
    return ruct_info_delete(info, key);
}

int PMPI_Info_delete(MPI_Info info, const char *key)
{
    return RUCT_CALL_ANYTIME(delete_key(info, key));
}

/* `found` is NULL, and `flag` false, if the key is not set. */
static ruct_error look_up(MPI_Info handle, const char *key, int *flag, const char **found)
{
    ruct_info *info;
    RUCT_TRY(check_info(handle, &info));
    RUCT_TRY(check_key(key));
    *found = ruct_info_get(info, key);
    return ruct_output_int("flag", flag, *found != NULL);
}

static ruct_error get(MPI_Info info, const char *key, int valuelen, char *value, int *flag)
{
    RUCT_TRY(ruct_check_not_negative("valuelen", valuelen));
    RUCT_REQUIRE_POINTER(value);
    const char *found;
    RUCT_TRY(look_up(info, key, flag, &found));
    if (found != NULL) {
        ruct_output_string(value, (size_t)valuelen + 1, found); /* valuelen leaves the NUL out. */
    }
    return RUCT_OK;
}

int PMPI_Info_get(MPI_Info info, const char *key, int valuelen, char *value, int *flag)
{
    return RUCT_CALL_ANYTIME(get(info, key, valuelen, value, flag));
}

static ruct_error get_string(MPI_Info info, const char *key, int *buflen, char *value, int *flag)
{
    RUCT_REQUIRE_POINTER(buflen);
    int capacity = *buflen;
    RUCT_TRY(ruct_check_not_negative("buflen", capacity));
    if (capacity > 0) {
        RUCT_REQUIRE_POINTER(value);
    }
    const char *found;
    RUCT_TRY(look_up(info, key, flag, &found));
    if (found != NULL) {
        if (capacity > 0) {
            ruct_output_string(value, (size_t)capacity, found);
        }
        *buflen = (int)strlen(found) + 1;
    }
    return RUCT_OK;
}

int PMPI_Info_get_string(MPI_Info info, const char *key, int *buflen, char *value, int *flag)
{
    return RUCT_CALL_ANYTIME(get_string(info, key, buflen, value, flag));
}

static ruct_error get_valuelen(MPI_Info info, const char *key, int *valuelen, int *flag)
{
    RUCT_REQUIRE_POINTER(valuelen);
    const char *found;
    RUCT_TRY(look_up(info, key, flag, &found));
    if (found != NULL) {
        *valuelen = (int)strlen(found);
    }
    return RUCT_OK;
}

int PMPI_Info_get_valuelen(MPI_Info info, const char *key, int *valuelen, int *flag)
{
    return RUCT_CALL_ANYTIME(get_valuelen(info, key, valuelen, flag));
}

static ruct_error get_nkeys(MPI_Info handle, int *nkeys)
{
    ruct_info *info;
    RUCT_TRY(check_info(handle, &info));
    return ruct_output_int("nkeys", nkeys, info->count);
}

int PMPI_Info_get_nkeys(MPI_Info info, int *nkeys)
{
    return RUCT_CALL_ANYTIME(get_nkeys(info, nkeys));
}

static ruct_error get_nthkey(MPI_Info handle, int n, char *key)
{
    ruct_info *info;
    RUCT_TRY(check_info(handle, &info));
    RUCT_REQUIRE_POINTER(key);
    if (n < 0 || n >= info->count) {
        return ruct_fail(RUCT_ERR_ARG, "n is %d, but info has %d keys", n, info->count);
    }
    ruct_output_string(key, MPI_MAX_INFO_KEY, info->entries[n].key);
    return RUCT_OK;
}

int PMPI_Info_get_nthkey(MPI_Info info, int n, char *key)
{
    return RUCT_CALL_ANYTIME(get_nthkey(info, n, key));
}
