/* The data that a compiler expects in the object file of a module. Ours have none, and the peers'
 * are not loaded. generate/module_data.cmake writes the lists that use these macros. */
#pragma once

#include RUCT_ABI_HEADER

#include <string.h>

#define RUCT_F_EXPORT __attribute__((visibility("default")))

/* A predefined handle of mpi_f08. */
#define RUCT_F_HANDLE(symbol, number) RUCT_F_EXPORT const MPI_Fint symbol = (number);

/* gfortran's description of a derived type, which a program needs to put a handle in a CLASS(*). */
typedef struct {
    int hash;
    size_t size;
    const void *extends;
    const void *initial;
    void (*copy)(const void *from, void *to);
    void (*finalize)(void);
    void (*deallocate)(void);
} ruct_f_vtable;

/* `type` is the name of the module that defines it and its own; `module` holds the data. */
#define RUCT_F_TYPE(module, type, its_hash, bytes)                                 \
    RUCT_F_EXPORT char __##module##_MOD___def_init_##type[bytes];                  \
    RUCT_F_EXPORT void __##module##_MOD___copy_##type(const void *from, void *to); \
    void __##module##_MOD___copy_##type(const void *from, void *to)                \
    {                                                                              \
        memcpy(to, from, (bytes));                                                 \
    }                                                                              \
    RUCT_F_EXPORT ruct_f_vtable __##module##_MOD___vtab_##type = {                 \
        .hash = (its_hash),                                                        \
        .size = (bytes),                                                           \
        .initial = __##module##_MOD___def_init_##type,                             \
        .copy = __##module##_MOD___copy_##type};
