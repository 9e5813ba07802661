#include "io/datarep.h"

#include "datatype/external32.h"
#include "datatype/recipe.h"

#include <inttypes.h>
#include <stdlib.h>

/* A conversion holds at least one element at a time in its buffer. */
#define ELEMENT_BYTES_MAX ((int64_t)(64 * RUCT_KIB))

const ruct_datarep ruct_datarep_native = {.name = "native", .kind = RUCT_DATAREP_NATIVE};
static const ruct_datarep internal = {
    .name = "internal", .kind = RUCT_DATAREP_NATIVE, .next = &ruct_datarep_native};
static const ruct_datarep external32 = {
    .name = "external32", .kind = RUCT_DATAREP_EXTERNAL32, .next = &internal};

static const ruct_datarep *latest = &external32;

/* Other MPIs take the built-in names in upper case too. */
static bool has_name(const ruct_datarep *datarep, const char *name)
{
    return (datarep->kind == RUCT_DATAREP_REGISTERED ? strcmp : strcasecmp)(datarep->name, name) ==
           0;
}

static const ruct_datarep *look_up(const char *name)
{
    const ruct_datarep *datarep = latest;
    while (datarep != NULL && !has_name(datarep, name)) {
        datarep = datarep->next;
    }
    return datarep;
}

ruct_error ruct_datarep_register(const char *name, ruct_datarep_callbacks callbacks)
{
    if (look_up(name) != NULL) {
        return ruct_fail(RUCT_ERR_DUP_DATAREP, "the representation \"%s\" exists already", name);
    }
    size_t size = strlen(name) + 1;
    ruct_datarep *made = malloc(sizeof *made + size);
    if (made == NULL) {
        return ruct_fail_no_memory("a data representation");
    }
    *made =
        (ruct_datarep){memcpy(made + 1, name, size), RUCT_DATAREP_REGISTERED, callbacks, latest};
    latest = made;
    return RUCT_OK;
}

ruct_error ruct_datarep_find(const char *name, const ruct_datarep **datarep)
{
    *datarep = look_up(name);
    if (*datarep == NULL) {
        return ruct_fail(RUCT_ERR_UNSUPPORTED_DATAREP,
                         "datarep is \"%s\", which is neither \"native\", \"internal\", "
                         "\"external32\" nor registered",
                         name);
    }
    return RUCT_OK;
}

static ruct_error measure(const ruct_datarep *datarep, ruct_type *predefined, int64_t *size)
{
    const ruct_datarep_callbacks *callbacks = &datarep->callbacks;
    int code = callbacks->measure(callbacks->extent, predefined, size, callbacks->state);
    if (code != 0 || *size < 1 || *size > ELEMENT_BYTES_MAX) {
        return ruct_fail(RUCT_ERR_CONVERSION,
                         "the extent function of \"%s\" returned %d and an extent of %" PRId64
                         " for %s",
                         datarep->name, code, *size, ruct_type_id_name(predefined->made_of));
    }
    return RUCT_OK;
}

/* The program may be asked only about the predefined types that it uses. A type that is too deep
 * for this is refused by ruct_type_with_sizes. */
static ruct_error measure_parts(const ruct_datarep *datarep, ruct_type *type, int depth,
                                int64_t *sizes)
{
    if (ruct_type_is_marker(type)) {
        return RUCT_OK;
    }
    if (type->predefined) {
        int64_t *size = &sizes[type->made_of];
        return *size == 0 ? measure(datarep, type, size) : RUCT_OK;
    }
    ruct_type **parts = type->recipe->types;
    for (size_t i = 0; i < type->recipe->type_count && depth < RUCT_LAYOUT_DEPTH_MAX; i++) {
        if (i == 0 || parts[i] != parts[i - 1]) {
            RUCT_TRY(measure_parts(datarep, parts[i], depth + 1, sizes));
        }
    }
    return RUCT_OK;
}

ruct_error ruct_datarep_layout(const ruct_datarep *datarep, ruct_type *type, ruct_type **layout)
{
    if (datarep->kind == RUCT_DATAREP_EXTERNAL32) {
        return ruct_external32_layout(type, layout);
    }
    ruct_type_retain(type);
    if (datarep->kind == RUCT_DATAREP_NATIVE) {
        *layout = type;
        return RUCT_OK;
    }
    int64_t sizes[RUCT_TYPE_IDS] = {0};
    ruct_error error = measure_parts(datarep, type, 0, sizes);
    if (error == RUCT_OK) {
        error = ruct_type_with_sizes(type, sizes, layout);
    }
    ruct_type_release(type);
    return error;
}
