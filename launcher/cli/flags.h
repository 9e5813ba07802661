/* ructrun's flags, and what each does to the options. Other spellings of them are in peers.h. */
#pragma once

#include "launcher/cli/options.h"

/* Whom a flag is for in a job of several programs. */
typedef enum {
    RUCT_SCOPE_JOB,
    RUCT_SCOPE_PROGRAM,
    RUCT_SCOPE_EITHER, /* The job, unless it is given for more than one program. */
} ruct_flag_scope;

enum {
    RUCT_FLAG_ADDS = 1,     /* Giving it again adds to it, and does not replace it. */
    RUCT_FLAG_ANY_MODE = 2, /* It has a meaning with --exec or --tracker-only. */
    RUCT_FLAG_INTERNAL = 4, /* Users reach it only through another spelling. */
    RUCT_FLAG_PLACES = 8,   /* It sets only a program's policy or its ranks for each host. */
    RUCT_FLAGS_MAX = 64,
};

/* Where a request was found. Later ones here win. Whatever is not RUCT_FROM_FLAG was meant for
 * another launcher, so a value that we cannot follow gets a warning, and the job goes on. */
typedef enum {
    RUCT_FROM_USER_FILE, /* Open MPI's mca-params.conf. */
    RUCT_FROM_ENVIRONMENT,
    RUCT_FROM_TUNE_FILE,
    RUCT_FROM_SETTING,
    RUCT_FROM_FLAG,
} ruct_request_origin;

typedef struct ruct_flag ruct_flag;

/* One use of a flag. Its strings last as long as the options. */
typedef struct {
    const ruct_flag *flag;
    char **values;        /* Ended by NULL. */
    const char *spelling; /* What the user typed for it, such as "-np". */
    const char *where;    /* "FILE, line N: ", or "". */
    int program;          /* Or RUCT_FOR_JOB. */
    ruct_request_origin origin;
    const ruct_flag *carrier; /* The -x, -env or -genv whose variable asks for this, or NULL. */
    unsigned topics;          /* For precedence.c. */
} ruct_request;

struct ruct_flag {
    const char *name;
    int values;
    ruct_flag_scope scope;
    unsigned traits;
    /* For a request for the job, `program` holds the defaults of all programs. */
    ruct_error (*apply)(const ruct_request *request, ruct_options *options, ruct_program *program);
    size_t field; /* For `apply`, if it serves several flags: an offset in the options. */
};

/* Ended by a NULL name. The first stands for a program, and its values are the program's argv. */
extern const ruct_flag ruct_flags[];
#define RUCT_FLAG_PROGRAM (&ruct_flags[0])

/* Returns NULL if there is none. */
const ruct_flag *ruct_flags_find(const char *name);

/* What the flag gives the variable values[0], or NULL if it sets none. */
const char *ruct_flags_value_set_by(const ruct_flag *flag, char *const *values);
