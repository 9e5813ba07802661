/* Every RUCT_ environment variable, in one table. A name, once released, stays. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

typedef enum {
    RUCT_ALLREDUCE_AUTO,
    RUCT_ALLREDUCE_SHM,
    RUCT_ALLREDUCE_SHM_TREE,
    RUCT_ALLREDUCE_RING,
    RUCT_ALLREDUCE_DOUBLING,
    RUCT_ALLREDUCE_GPU_RING,
    RUCT_ALLREDUCE_GPU_DIRECT,
    RUCT_ALLREDUCE_NCCL,
} ruct_allreduce_choice;

typedef enum {
    RUCT_GPU_LINK_AUTO,
    RUCT_GPU_LINK_UCX,
    RUCT_GPU_LINK_STAGED,
} ruct_gpu_link_choice;

typedef enum {
    RUCT_WAIT_AUTO,
    RUCT_WAIT_SPIN,
    RUCT_WAIT_SLEEP,
} ruct_wait_choice;

typedef enum {
    RUCT_PROGRESS_AUTO,
    RUCT_PROGRESS_OFF,
} ruct_progress_choice;

typedef enum {
    RUCT_ERRORS_ARE_FATAL,
    RUCT_ERRORS_ABORT,
    RUCT_ERRORS_RETURN,
} ruct_errhandler_choice;

typedef struct {
    int shm;
    int allreduce; /* ruct_allreduce_choice */
    int gpu_link;  /* ruct_gpu_link_choice */
    int gpu_sync;
    int reproducible;
    int check;
    int stats;         /* In a rank this and the next are rank 0's, once the job has met. */
    int trace;         /* Whether ruct_settings_trace_path has one. */
    int wait;          /* ruct_wait_choice */
    int progress;      /* ruct_progress_choice */
    int stall_seconds; /* 0 is never, here and in the next. */
    int timeout;
    int start_timeout;      /* Seconds; 0 is for ever. */
    int initial_errhandler; /* Only to check it; see ruct_settings_initial_errhandler. */
} ruct_settings_values;

/* Written by ruct_settings_load, and read-only once start-up has ended. */
extern ruct_settings_values ruct_settings;

typedef enum {
    RUCT_SETTING_SWITCH,
    RUCT_SETTING_CHOICE,
    RUCT_SETTING_SECONDS,
    RUCT_SETTING_FILE,
    RUCT_SETTING_LAUNCHER, /* Set by whoever starts the ranks, and read by src/bootstrap. */
} ruct_setting_kind;

typedef struct {
    const char *name;
    const char *fallback; /* The default, as a user would write it. */
    const char *help;
    const char *const *choices; /* Ends with NULL; a value is an index into it. */
    int *value;
    ruct_setting_kind kind;
    bool collective; /* It affects collective behaviour, so all ranks must have the same value. */
} ruct_setting;

const ruct_setting *ruct_settings_table(size_t *count);

/* Reads the environment. An empty variable counts as unset; a bad value is an error. */
RUCT_MUST_USE ruct_error ruct_settings_load(void);

/* Reads RUCT_INITIAL_ERRHANDLER, or else the variable that Open MPI's mpirun sets. It works without
 * ruct_settings_load, because it decides how a failure of that is handled. Unless NULL, `name`
 * receives the handler's name in the standard. */
ruct_errhandler_choice ruct_settings_initial_errhandler(const char **name);

/* Fails unless `text` names an initial error handler. `spelling` is the option's name, for the
 * message. */
RUCT_MUST_USE ruct_error ruct_settings_check_errhandler(const char *spelling, const char *text);

/* Copies the file's name from this value of RUCT_TRACE, which may be NULL. False if it has none. */
bool ruct_settings_trace_path(const char *text, char *path, size_t size);

/* Logs each RUCT_ variable that is not in the table, with the name that it resembles. */
void ruct_settings_warn_unknown(void);

/* Compares the collective settings with those of rank 0. */
RUCT_MUST_USE ruct_error ruct_settings_compare(const ruct_settings_values *of_rank_0);
