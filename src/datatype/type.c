/* A type's lifetime, its name, and counting the basic elements in its packed form. */
#include "datatype/type.h"
#include "datatype/recipe.h"

#include <stdlib.h>
#include <string.h>

/* Parts that lose their last reference wait in a list, since types may nest too deep to recurse. */
void ruct_type_destroy(ruct_type *type)
{
    type->next_to_free = NULL;
    while (type != NULL) {
        ruct_type *next = type->next_to_free;
        for (size_t i = 0; i < type->recipe->type_count; i++) {
            ruct_type *part = type->recipe->types[i];
            if (!part->predefined && --part->references == 0) {
                part->next_to_free = next;
                next = part;
            }
        }
        free(type->recipe);
        free(type->runs);
        free(type->name);
        free(type);
        type = next;
    }
}

const char *ruct_type_name(const ruct_type *type)
{
    if (type->name != NULL) {
        return type->name;
    }
    if (!type->predefined) {
        return "";
    }
    /* Two types have two names each, and the standard calls the other one the synonym. */
    return type->made_of == RUCT_TYPE_LONG_LONG         ? "MPI_LONG_LONG_INT"
           : type->made_of == RUCT_TYPE_C_FLOAT_COMPLEX ? "MPI_C_COMPLEX"
                                                        : ruct_type_id_name(type->made_of);
}

ruct_error ruct_type_set_name(ruct_type *type, const char *name, size_t length)
{
    char *copy = strndup(name, length);
    if (copy == NULL) {
        return ruct_fail_no_memory("a datatype's name");
    }
    free(type->name);
    type->name = copy;
    return RUCT_OK;
}

typedef enum {
    BYTES,
    ELEMENTS
} unit;

static int64_t measure(const ruct_type *type, unit in)
{
    return in == BYTES ? type->size : type->basic_elements;
}

/* The first member of a predefined pair. Every index is four bytes, but for that of two doubles. */
static int64_t measure_value(const ruct_type *pair, unit in)
{
    return in == ELEMENTS ? 1 : pair->size - (pair->element == RUCT_ELEMENT_PAIR_F64_F64 ? 8 : 4);
}

/* Converts the length of a prefix, shorter than one item, between bytes and basic elements; -1 if
 * it ends inside an element. The type signature of every constructor but struct is a repetition of
 * its one old type, so the walk descends into one type at each level. */
static int64_t convert_prefix(const ruct_type *type, int64_t amount, unit from, unit to)
{
    int64_t result = 0;
    while (amount > 0 && !type->predefined) {
        const ruct_recipe *recipe = type->recipe;
        size_t block = 0;
        for (; recipe->combiner == RUCT_COMBINER_STRUCT; block++) {
            int64_t length = recipe->numbers[1 + block];
            if (amount < length * measure(recipe->types[block], from)) {
                break;
            }
            amount -= length * measure(recipe->types[block], from);
            result += length * measure(recipe->types[block], to);
        }
        type = recipe->types[block];
        result += amount / measure(type, from) * measure(type, to);
        amount %= measure(type, from);
    }
    if (amount == 0) {
        return result;
    }
    bool half_a_pair = type->basic_elements == 2 && amount == measure_value(type, from);
    return half_a_pair ? result + measure_value(type, to) : -1;
}

static int64_t convert(const ruct_type *type, int64_t amount, unit from, unit to)
{
    if (type->size == 0) {
        return amount == 0 ? 0 : -1;
    }
    int64_t result;
    int64_t rest = convert_prefix(type, amount % measure(type, from), from, to);
    if (rest < 0 ||
        __builtin_mul_overflow(amount / measure(type, from), measure(type, to), &result) ||
        __builtin_add_overflow(result, rest, &result)) {
        return -1;
    }
    return result;
}

int64_t ruct_type_elements_in(const ruct_type *type, int64_t bytes)
{
    return convert(type, bytes, BYTES, ELEMENTS);
}

int64_t ruct_type_bytes_of(const ruct_type *type, int64_t elements)
{
    return convert(type, elements, ELEMENTS, BYTES);
}
