#include "core/attribute.h"

#include <stdlib.h>

enum {
    FIRST_BUCKET_BITS = 2
};

typedef struct ruct_attribute {
    struct ruct_attribute *older;
    struct ruct_attribute *newer;
    struct ruct_attribute *next_in_bucket;
    ruct_keyval *keyval;
    void *value;
    bool is_integer;
    bool deleting; /* Its delete callback is running, and only that one's caller may remove it. */
} ruct_attribute;

/* Each attribute is in a list by age, which orders the callbacks, and in a hash table by keyval.
 *
 * A delete callback may set its own keyval again, so an object can have two attributes with one
 * keyval. The newer one counts, and so each bucket is ordered newest first.
 */
typedef struct ruct_attribute_table {
    ruct_attribute *oldest;
    ruct_attribute *newest;
    size_t count;
    unsigned bucket_bits;
    ruct_attribute *buckets[];
} table;

ruct_error ruct_keyval_create(ruct_attribute_callbacks callbacks, ruct_keyval **keyval)
{
    ruct_keyval *made = malloc(sizeof *made);
    if (made == NULL) {
        return ruct_fail_no_memory("an attribute key");
    }
    *made = (ruct_keyval){.callbacks = callbacks, .references = 1};
    ruct_error error = ruct_handle_add(RUCT_KIND_KEYVAL, made, &made->handle);
    if (error != RUCT_OK) {
        free(made);
        return error;
    }
    *keyval = made;
    return RUCT_OK;
}

void ruct_keyval_release(ruct_keyval *keyval)
{
    if (--keyval->references == 0) {
        ruct_handle_remove(keyval->handle);
        free(keyval);
    }
}

/* Multiplicative hashing, since the handles on one object may be any number apart. */
static ruct_attribute **bucket_of(table *attributes, const ruct_keyval *keyval)
{
    uint64_t hash = keyval->handle * UINT64_C(0x9e3779b97f4a7c15);
    return &attributes->buckets[hash >> (64 - attributes->bucket_bits)];
}

static void add_to_bucket(table *attributes, ruct_attribute *attribute)
{
    ruct_attribute **bucket = bucket_of(attributes, attribute->keyval);
    attribute->next_in_bucket = *bucket;
    *bucket = attribute;
}

/* Keeps at least one bucket for each attribute. The table may move, but attributes never do. */
static ruct_error reserve_one(ruct_attribute_owner owner)
{
    table *old = *owner.table;
    if (old != NULL && old->count < (size_t)1 << old->bucket_bits) {
        return RUCT_OK;
    }
    unsigned bits = old != NULL ? old->bucket_bits + 1 : FIRST_BUCKET_BITS;
    table *grown = calloc(1, sizeof *grown + (sizeof(ruct_attribute *) << bits));
    if (grown == NULL) {
        return ruct_fail_no_memory("an attribute");
    }
    if (old != NULL) {
        *grown = *old;
    }
    grown->bucket_bits = bits;
    for (ruct_attribute *a = grown->oldest; a != NULL; a = a->newer) {
        add_to_bucket(grown, a);
    }
    free(old);
    *owner.table = grown;
    return RUCT_OK;
}

/* The newest attribute with this keyval, or NULL. */
static ruct_attribute *find(ruct_attribute_owner owner, const ruct_keyval *keyval,
                            bool skip_deleting)
{
    ruct_attribute *a = *owner.table != NULL ? *bucket_of(*owner.table, keyval) : NULL;
    while (a != NULL && (a->keyval != keyval || (skip_deleting && a->deleting))) {
        a = a->next_in_bucket;
    }
    return a;
}

static void remove_from(table *attributes, ruct_attribute *attribute)
{
    ruct_attribute **link = bucket_of(attributes, attribute->keyval);
    while (*link != attribute) {
        link = &(*link)->next_in_bucket;
    }
    *link = attribute->next_in_bucket;
    *(attribute->older != NULL ? &attribute->older->newer : &attributes->oldest) = attribute->newer;
    *(attribute->newer != NULL ? &attribute->newer->older : &attributes->newest) = attribute->older;
    attributes->count--;
    ruct_keyval_release(attribute->keyval);
    free(attribute);
}

/* The byte order is little-endian, so C may read a pointer to an integer as one to an int too. */
static void *value_of(ruct_attribute *attribute, bool as_integer)
{
    return attribute->is_integer && !as_integer ? (void *)&attribute->value : attribute->value;
}

bool ruct_attribute_get(ruct_attribute_owner owner, const ruct_keyval *keyval, void **value)
{
    ruct_attribute *attribute = find(owner, keyval, false);
    if (attribute != NULL) {
        *value = value_of(attribute, false);
    }
    return attribute != NULL;
}

intptr_t ruct_attribute_integer(ruct_attribute_owner owner, const ruct_keyval *keyval)
{
    const ruct_attribute *attribute = find(owner, keyval, false);
    return attribute != NULL ? (intptr_t)attribute->value : 0;
}

void ruct_attribute_make_integer(ruct_attribute_owner owner, const ruct_keyval *keyval)
{
    ruct_attribute *attribute = find(owner, keyval, false);
    if (attribute != NULL) {
        attribute->is_integer = true;
    }
}

ruct_error ruct_attribute_add(ruct_attribute_owner owner, ruct_keyval *keyval, void *value)
{
    RUCT_TRY(reserve_one(owner));
    ruct_attribute *attribute = malloc(sizeof *attribute);
    if (attribute == NULL) {
        return ruct_fail_no_memory("an attribute");
    }
    table *attributes = *owner.table;
    *attribute = (ruct_attribute){.older = attributes->newest, .keyval = keyval, .value = value};
    *(attribute->older != NULL ? &attribute->older->newer : &attributes->oldest) = attribute;
    attributes->newest = attribute;
    attributes->count++;
    add_to_bucket(attributes, attribute);
    ruct_keyval_retain(keyval);
    return RUCT_OK;
}

/* Returns the callback's code. The attribute can be read during the callback, and stays if that
 * fails. */
static int delete_one(ruct_attribute_owner owner, ruct_attribute *attribute)
{
    const ruct_keyval *keyval = attribute->keyval;
    int code = 0;
    if (keyval->callbacks.destroy != NULL) {
        attribute->deleting = true;
        code = keyval->callbacks.invoke_destroy(
            keyval, owner.handle, value_of(attribute, keyval->callbacks.take_integers));
        attribute->deleting = false;
    }
    if (code == 0) {
        remove_from(*owner.table, attribute);
    }
    return code;
}

/* The newest attribute that nobody is deleting, with this keyval unless it is NULL. */
static ruct_attribute *next_to_delete(ruct_attribute_owner owner, const ruct_keyval *keyval)
{
    if (keyval != NULL) {
        return find(owner, keyval, true);
    }
    /* This skips no more attributes than there are delete callbacks running. */
    ruct_attribute *attribute = *owner.table != NULL ? (*owner.table)->newest : NULL;
    while (attribute != NULL && attribute->deleting) {
        attribute = attribute->older;
    }
    return attribute;
}

int ruct_attributes_delete(ruct_attribute_owner owner, const ruct_keyval *keyval)
{
    for (ruct_attribute *attribute; (attribute = next_to_delete(owner, keyval)) != NULL;) {
        int code = delete_one(owner, attribute);
        if (code != 0) {
            return code;
        }
    }
    return 0;
}

int ruct_attributes_force_delete(ruct_attribute_owner owner)
{
    int first_code = 0;
    for (ruct_attribute *attribute; (attribute = next_to_delete(owner, NULL)) != NULL;) {
        int code = delete_one(owner, attribute);
        if (code != 0) {
            remove_from(*owner.table, attribute);
            first_code = first_code != 0 ? first_code : code;
        }
    }
    return first_code;
}

void ruct_attributes_drop(table **attributes)
{
    if (*attributes == NULL) {
        return;
    }
    for (ruct_attribute *a = (*attributes)->oldest, *next; a != NULL; a = next) {
        next = a->newer;
        ruct_keyval_release(a->keyval);
        free(a);
    }
    free(*attributes);
    *attributes = NULL;
}

static ruct_error copy_one(ruct_attribute_owner from, ruct_attribute_owner to, ruct_keyval *keyval,
                           int *code)
{
    ruct_attribute *attribute = find(from, keyval, false);
    if (attribute == NULL || attribute->deleting) {
        return RUCT_OK;
    }
    ruct_attribute original = *attribute; /* The callback may delete it. */
    void *given = value_of(attribute, keyval->callbacks.take_integers);
    void *value = given;
    bool keep;
    *code = keyval->callbacks.invoke_copy(keyval, from.handle, &value, &keep);
    if (*code != 0 || !keep) {
        return RUCT_OK;
    }
    /* A callback that hands back what it got, as MPI_COMM_DUP_FN does, makes a true copy. */
    RUCT_TRY(ruct_attribute_add(to, keyval, value == given ? original.value : value));
    (*to.table)->newest->is_integer =
        value == given ? original.is_integer : keyval->callbacks.take_integers;
    return RUCT_OK;
}

ruct_error ruct_attributes_copy(ruct_attribute_owner from, ruct_attribute_owner to, int *code)
{
    *code = 0;
    if (*from.table == NULL || (*from.table)->count == 0) {
        return RUCT_OK;
    }
    /* The keyvals to copy, the oldest first, in an array that no callback can reach. */
    ruct_keyval **keyvals = (ruct_keyval **)malloc((*from.table)->count * sizeof(ruct_keyval *));
    if (keyvals == NULL) {
        return ruct_fail_no_memory("an attribute");
    }
    size_t count = 0;
    for (ruct_attribute *a = (*from.table)->oldest; a != NULL; a = a->newer) {
        if (a->keyval->callbacks.copy != NULL && !a->deleting) {
            ruct_keyval_retain(a->keyval);
            keyvals[count++] = a->keyval;
        }
    }
    ruct_error error = RUCT_OK;
    for (size_t i = 0; i < count && error == RUCT_OK && *code == 0; i++) {
        error = copy_one(from, to, keyvals[i], code);
    }
    for (size_t i = 0; i < count; i++) {
        ruct_keyval_release(keyvals[i]);
    }
    free((void *)keyvals);
    if (error != RUCT_OK || *code != 0) {
        ruct_attributes_force_delete(to);
    }
    /* The cause is recorded again, since the delete callbacks may have met errors of their own. */
    return error == RUCT_OK ? RUCT_OK : ruct_fail_no_memory("an attribute");
}
