/* Reads names out of a 64-bit ELF file, without loading it. The file may be damaged. */
#pragma once

#include <stdbool.h>

typedef enum {
    RUCT_BINARY_NEEDS,    /* The libraries that it names. */
    RUCT_BINARY_IMPORTS,  /* Undefined symbols, and variables, which may be copy relocations. */
    RUCT_BINARY_SECTIONS, /* The names of its sections. */
} ruct_binary_list;

/* `name` lasts only for the call. */
typedef void ruct_binary_visitor(const char *name, void *context);

/* Gives false, and visits nothing, unless the path is a readable ELF file of our class. */
bool ruct_binary_visit(const char *path, ruct_binary_list list, ruct_binary_visitor *visit,
                       void *context);

/* Gives a command's file as a shell would find it, or else in the working folder. The caller frees
 * it. NULL if there is none. */
char *ruct_binary_find(const char *command);
