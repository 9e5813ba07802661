/* What a way of starting a job provides. bootstrap.c picks one, checks the sizes of keys and
 * values, and makes a failure last; the calls otherwise mean what bootstrap.h says. */
#pragma once

#include "bootstrap/bootstrap.h"

/* Intel's mpiexec sets it. That offers PMI_FD too, but crashes when it hears PMI-2. */
#define RUCT_ENV_INTEL_MPIEXEC "I_MPI_HYDRA_UUID"

typedef struct {
    /* The rank that the environment gives this process, or -1 if it was not started this way.
     * It records no message, because it is called while one is being put together. */
    int (*detect)(void);
    /* Fills in ruct_job, and owns its host_of; if it leaves that NULL, the ranks work it out. With
     * *joined false, the rank belongs to another process, and this one is a job of its own. */
    ruct_error (*init)(bool *joined);
    ruct_error (*put)(const char *key, const void *value, size_t size);
    /* The value is lent until the next call. */
    ruct_error (*get)(int rank, const char *key, const void **value, size_t *size);
    ruct_error (*fence_start)(void);
    bool (*fence_ended)(void);
    ruct_error (*poll)(void);
    int (*descriptor)(void);
    ruct_error (*finalize)(void);

    /* These two are called from any thread, at any stage, and either may be NULL. */
    /* Tells the tracker of an abort. True if the launcher will show the reason. */
    bool (*report)(int code, const char *reason);
    /* Has the launcher kill every rank, this one too. The reason has been shown. */
    void (*kill_job)(int code);
} ruct_bootstrap_backend;

extern const ruct_bootstrap_backend ruct_bootstrap_tracker;
extern const ruct_bootstrap_backend ruct_bootstrap_pmi2;
extern const ruct_bootstrap_backend ruct_bootstrap_pmix;
extern const ruct_bootstrap_backend ruct_bootstrap_singleton;

/* Fails if a launcher that no back end serves has started this process as one of several. */
RUCT_MUST_USE ruct_error ruct_bootstrap_refuse_foreign_launcher(void);

/* The variable's value if that is a number from 0 up, and else `fallback`. */
int ruct_bootstrap_number(const char *variable, int fallback);

/* Checks a rank and a size that came from a launcher, and puts them in ruct_job. */
RUCT_MUST_USE ruct_error ruct_bootstrap_set_job(long rank, long size, long appnum);

/* A fence that blocks, for at most RUCT_START_TIMEOUT. */
RUCT_MUST_USE ruct_error ruct_bootstrap_exchange(void);
