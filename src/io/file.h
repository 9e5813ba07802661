/* An open file, and the collective calls that move no data.
 *
 * A file has a communicator of its own, so its messages meet nobody else's. A collective function
 * here first waits for the file's accesses, and fails on all ranks or on none. Its `checked` is
 * what came of checking this rank's arguments: if that is a failure, the others are not looked at,
 * and the rank still takes part, so that its peers learn of it.
 */
#pragma once

#include "core/request.h"
#include "io/agreement.h"
#include "io/hints.h"
#include "io/posix.h"
#include "io/view.h"
#include "rma/counter.h"

/* X(name): the bits of an access mode, as MPI_MODE_<name>. */
#define RUCT_FILE_MODES(X) \
    X(RDONLY)              \
    X(WRONLY) X(RDWR) X(CREATE) X(EXCL) X(DELETE_ON_CLOSE) X(UNIQUE_OPEN) X(SEQUENTIAL) X(APPEND)

enum {
#define RUCT_AMODE_INDEX(name) RUCT_AMODE_INDEX_##name,
    RUCT_FILE_MODES(RUCT_AMODE_INDEX)
#undef RUCT_AMODE_INDEX
};

#define RUCT_AMODE(name) (1U << RUCT_AMODE_INDEX_##name)

typedef enum {
    RUCT_SEEK_SET,
    RUCT_SEEK_CUR,
    RUCT_SEEK_END,
} ruct_whence;

typedef struct ruct_file {
    ruct_object object; /* Its name is the one that the program opened. */
    ruct_comm *comm;
    unsigned mode;
    bool atomic;
    ruct_posix_file posix;
    char *full_path; /* The working folder may have changed by the time that it is deleted. */

    ruct_view view;
    int64_t pointer; /* This and the next are positions in the view. */
    ruct_counter *shared_pointer;

    ruct_file_hints hints;
    int *aggregators; /* All ranks, in the order in which they are chosen as such. */
    bool on_one_host;
    bool in_page_cache; /* It lies on a disk of the one host. */

    ruct_agreement agreement;
    size_t accesses; /* Those under way. */
    /* Collective accesses run one at a time, in the order in which they were started. */
    uint64_t collectives_started;
    uint64_t collectives_ended;
    ruct_request *split; /* Of a split collective that has been begun. */
    /* Of a write whose request the program has freed. The next sync or close gives it. */
    ruct_fault unseen_failure;
} ruct_file;

/* Gives a file with a handle. */
RUCT_MUST_USE ruct_error ruct_file_open(ruct_comm *comm, const char *name, unsigned mode,
                                        const ruct_info *info, ruct_errhandler *errhandler,
                                        ruct_error checked, ruct_file **file);

/* The file is closed even if this fails, and the caller then calls ruct_object_close. Only after
 * RUCT_ERR_MISMATCH does it stay open, since the other ranks are not closing it. */
RUCT_MUST_USE ruct_error ruct_file_close(ruct_file *file);

/* What the others start with: waits for the file's accesses, and then for ruct_agreement_run. */
RUCT_MUST_USE ruct_error ruct_file_agree(ruct_file *file, ruct_file_call call, ruct_error error,
                                         const void *payload, size_t size);

/* These fail if the file's mode forbids reading or writing, or any access but in sequence. */
RUCT_MUST_USE ruct_error ruct_file_check_direction(const ruct_file *file, bool writing);
RUCT_MUST_USE ruct_error ruct_file_check_seekable(const ruct_file *file);

/* As a displacement: where the shared pointer stands. */
#define RUCT_DISPLACEMENT_CURRENT INT64_MIN

RUCT_MUST_USE ruct_error ruct_file_set_view(ruct_file *file, const ruct_view_args *args,
                                            const ruct_info *info, ruct_error checked);
RUCT_MUST_USE ruct_error ruct_file_set_hints(ruct_file *file, const ruct_info *info,
                                             ruct_error checked);
RUCT_MUST_USE ruct_error ruct_file_set_atomicity(ruct_file *file, bool atomic);
RUCT_MUST_USE ruct_error ruct_file_set_size(ruct_file *file, int64_t size);
RUCT_MUST_USE ruct_error ruct_file_preallocate(ruct_file *file, int64_t size);
RUCT_MUST_USE ruct_error ruct_file_sync(ruct_file *file);

/* The first is not collective. `offset` counts etypes. */
RUCT_MUST_USE ruct_error ruct_file_seek(ruct_file *file, int64_t offset, ruct_whence whence);
RUCT_MUST_USE ruct_error ruct_file_seek_shared(ruct_file *file, int64_t offset, ruct_whence whence,
                                               ruct_error checked);

/* Collective: moves the shared pointer past `size` bytes of each rank, in their order, and gives
 * the position of this rank's. */
RUCT_MUST_USE ruct_error ruct_file_take_ordered(ruct_file *file, int64_t size, ruct_error checked,
                                                int64_t *position);
