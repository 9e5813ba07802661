/* The interface of a back end: one for each way in which a job can be started. bootstrap.c picks
 * one, checks the sizes of keys and values, and makes failures sticky. Otherwise the calls mean
 * what bootstrap.h says. */
#pragma once

#include "bootstrap/bootstrap.h"

/* Set by Intel's mpiexec, which also sets PMI_FD, but crashes if it is sent PMI-2. */
#define RUCT_ENV_INTEL_MPIEXEC "I_MPI_HYDRA_UUID"

typedef struct {
    /* The rank that the environment gives this process, or -1 if it was not started this way.
     * It records no message, because it is called while one is being put together. */
    int (*detect)(void);
    /* Fills in ruct_job, and owns its host_of; if it leaves that NULL, host_id.c computes it. Sets
     * *joined to false if another process has this rank; this one then runs as a singleton. */
    ruct_error (*init)(bool *joined);
    ruct_error (*put)(const char *key, const void *value, size_t size);
    /* The value is valid until the next call. */
    ruct_error (*get)(int rank, const char *key, const void **value, size_t *size);
    ruct_error (*fence_start)(void);
    bool (*fence_ended)(void);
    ruct_error (*poll)(void);
    int (*descriptor)(void);
    ruct_error (*set_idle)(bool idle); /* NULL if there is nobody to tell, or no way. */
    ruct_error (*begin_leaving)(void); /* The same. */
    /* NULL if the launcher never tells of deaths. */
    ruct_error (*report_blocked)(int urgency, uint32_t balance, bool is_stuck);
    ruct_error (*finalize)(void);

    /* These two are called from any thread, at any stage, and either may be NULL. */
    /* Tells the tracker of an abort. True if the launcher will show the reason. */
    bool (*report)(int code, const char *reason);
    /* Asks the launcher to kill every rank, this one too. The reason has already been printed. */
    void (*kill_job)(int code);
} ruct_bootstrap_backend;

extern const ruct_bootstrap_backend ruct_bootstrap_tracker;
extern const ruct_bootstrap_backend ruct_bootstrap_torch;
extern const ruct_bootstrap_backend ruct_bootstrap_pmi2;
extern const ruct_bootstrap_backend ruct_bootstrap_pmix;
extern const ruct_bootstrap_backend ruct_bootstrap_singleton;

/* Fails if a launcher that no back end serves has started this process as one of several. */
RUCT_MUST_USE ruct_error ruct_bootstrap_refuse_unsupported_launcher(void);

/* True if that launcher is another MPI's. Unlike srun, which scripts use to start PyTorch's jobs,
 * it leaves any RANK and WORLD_SIZE as an outer job set them. It records no message. */
bool ruct_bootstrap_unsupported_mpi_launcher(void);

/* The variable's value if that is a number from 0 up, and else `fallback`. */
int ruct_bootstrap_number(const char *variable, int fallback);

/* Checks a rank and a size that came from a launcher, and puts them in ruct_job. */
RUCT_MUST_USE ruct_error ruct_bootstrap_set_job(long rank, long size, long appnum);

/* A fence that blocks, for at most RUCT_START_TIMEOUT. */
RUCT_MUST_USE ruct_error ruct_bootstrap_exchange(void);
