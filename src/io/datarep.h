/* Data representations: the form that a program's data takes in a file. Registered ones last as
 * long as the process. */
#pragma once

#include "datatype/type.h"

typedef enum {
    RUCT_DATAREP_NATIVE, /* "internal" is this too. */
    RUCT_DATAREP_EXTERNAL32,
    RUCT_DATAREP_REGISTERED,
} ruct_datarep_kind;

/* A call of a conversion function: for `count` basic elements, from number `position` on. */
typedef struct {
    void *buffer;
    ruct_type *type;
    int64_t count;
    int64_t position;
    void *in_file;
} ruct_conversion;

/* The program's functions, and the trampolines of the binding that they came through. Those are
 * entered with the library's lock, release it around the call, and give the program's code. */
typedef struct ruct_datarep_callbacks {
    void (*read)(void); /* Either conversion may be NULL, to leave the bytes as they are. */
    void (*write)(void);
    void (*extent)(void);
    void *state;
    int (*convert)(void (*function)(void), const ruct_conversion *conversion, void *state);
    int (*measure)(void (*function)(void), ruct_type *predefined, int64_t *extent, void *state);
} ruct_datarep_callbacks;

typedef struct ruct_datarep {
    const char *name;
    ruct_datarep_kind kind;
    ruct_datarep_callbacks callbacks;
    const struct ruct_datarep *next;
} ruct_datarep;

extern const ruct_datarep ruct_datarep_native;

RUCT_MUST_USE ruct_error ruct_datarep_register(const char *name, ruct_datarep_callbacks callbacks);
RUCT_MUST_USE ruct_error ruct_datarep_find(const char *name, const ruct_datarep **datarep);

/* Gives a reference to the layout that `type` has in such a file. May release the lock. */
RUCT_MUST_USE ruct_error ruct_datarep_layout(const ruct_datarep *datarep, ruct_type *type,
                                             ruct_type **layout);
