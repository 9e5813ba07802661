/* Opening and closing. Rank 0 opens first, and alone may create the file. The others then open what
 * is there, and check that it is the same file. */
#include "io/file.h"

#include "base/hash.h"
#include "bootstrap/bootstrap.h"
#include "core/comm_create.h"
#include "io/workspace.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Copying into the page cache is work for the CPU, which several ranks can share. On a cluster file
 * system each host is one client, however many ranks write. */
#define AGGREGATORS_IN_PAGE_CACHE 4

/* What rank 0 has opened. */
typedef struct {
    int64_t size;
    uint64_t path_hash;
    uint64_t origin;
    uint64_t inode;
    int64_t system;
} identity;

static void destroy(ruct_object *object)
{
    ruct_file *file = (ruct_file *)object;
    ruct_view_destroy(&file->view);
    if (file->comm != NULL) {
        ruct_object_close(&file->comm->object);
    }
    ruct_object_cleanup(object);
    free(file->full_path);
    free(file->aggregators);
    free(file->agreement.entries);
    free(file);
}

static int host_of(const ruct_team *team, int rank)
{
    return ruct_job.host_of[team->members[rank].job_rank];
}

static int compare_numbers(const void *left, const void *right)
{
    return (*(const int *)left > *(const int *)right) - (*(const int *)left < *(const int *)right);
}

/* Lists the first rank of each host, then the second of each, and so on. Gives the number of hosts
 * as the default for cb_nodes. */
static ruct_error order_aggregators(ruct_file *file, const ruct_team *team)
{
    int *seen = calloc((size_t)ruct_job.host_count, sizeof *seen);
    if (seen == NULL) {
        return ruct_fail_no_memory("a file");
    }
    /* A key is local rank:16 | rank:16, less a bias so that it fits in an int. */
    for (int rank = 0; rank < team->size; rank++) {
        int local_rank = seen[host_of(team, rank)]++;
        file->hints.aggregators += local_rank == 0;
        file->aggregators[rank] = (local_rank - 0x8000) * 0x10000 + rank;
    }
    free(seen);
    qsort(file->aggregators, (size_t)team->size, sizeof(int), compare_numbers);
    for (int i = 0; i < team->size; i++) {
        file->aggregators[i] &= 0xffff;
    }
    file->on_one_host = file->hints.aggregators == 1;
    return RUCT_OK;
}

static ruct_error find_full_path(ruct_file *file, const char *path)
{
    char *folder = path[0] == '/' ? strdup("") : getcwd(NULL, 0);
    bool joined = folder != NULL && asprintf(&file->full_path, "%s%s%s", folder,
                                             path[0] == '/' ? "" : "/", path) >= 0;
    free(folder);
    if (!joined) {
        file->full_path = NULL;
        return ruct_fail_errno(errno == ENOENT ? RUCT_ERR_NO_SUCH_FILE : RUCT_ERR_IO,
                               "cannot find the working folder for \"%s\"", path);
    }
    return RUCT_OK;
}

/* All that needs neither the other ranks nor the file system. */
static ruct_error prepare(ruct_file *file, const ruct_team *team, const char *name)
{
    ruct_type *byte = &ruct_predefined_types[RUCT_TYPE_BYTE];
    RUCT_TRY(ruct_object_set_name(&file->object, name, strlen(name)));
    RUCT_TRY(ruct_view_create(&(ruct_view_args){0, byte, byte, &ruct_datarep_native}, true,
                              &file->view));
    RUCT_TRY(order_aggregators(file, team));
    RUCT_TRY(find_full_path(file, ruct_posix_path(name)));
    return ruct_handle_add(RUCT_KIND_FILE, file, &file->object.handle);
}

static int direction_flags(unsigned mode)
{
    return mode & RUCT_AMODE(RDONLY) ? O_RDONLY : mode & RUCT_AMODE(WRONLY) ? O_WRONLY : O_RDWR;
}

static uint64_t hash_of_path(const ruct_file *file)
{
    return ruct_hash_text(RUCT_HASH_START, file->full_path);
}

static ruct_error open_first(ruct_file *file, unsigned permissions, identity *opened)
{
    int flags = direction_flags(file->mode);
    if (file->mode & RUCT_AMODE(CREATE)) {
        flags |= file->mode & RUCT_AMODE(EXCL) ? O_CREAT | O_EXCL : O_CREAT;
    }
    ruct_posix_file *posix = &file->posix;
    RUCT_TRY(ruct_posix_open(file->object.name, flags, permissions, posix));
    *opened = (identity){0, hash_of_path(file), posix->origin, posix->inode, posix->system};
    return file->mode & RUCT_AMODE(APPEND) ? ruct_posix_get_size(posix, &opened->size) : RUCT_OK;
}

/* A network file system's device number depends on the mount, and some make up inode numbers on
 * each host, so there the path counts too. Copies on the hosts' own disks may stand for one file if
 * it is only read. */
static bool is_same_file(const ruct_file *file, const identity *first)
{
    const ruct_team *team = &file->comm->team;
    const ruct_posix_file *posix = &file->posix;
    bool same_host = host_of(team, team->rank) == host_of(team, 0);
    bool same_inode = posix->inode == first->inode;
    bool on_own_disks = posix->system == RUCT_FS_LOCAL && first->system == RUCT_FS_LOCAL;
    if (on_own_disks && (same_host || !(file->mode & RUCT_AMODE(RDONLY)))) {
        return same_inode && posix->origin == first->origin;
    }
    return same_inode || hash_of_path(file) == first->path_hash;
}

static ruct_error open_after_first(ruct_file *file, const identity *first)
{
    const char *name = file->object.name;
    int flags = direction_flags(file->mode);
    ruct_error error = ruct_posix_open(name, flags, 0, &file->posix);
    if (error == RUCT_ERR_NO_SUCH_FILE) {
        ruct_posix_refresh_folder(name);
        error = ruct_posix_open(name, flags, 0, &file->posix);
    }
    int first_rank = file->comm->team.members[0].job_rank;
    bool same_path = hash_of_path(file) == first->path_hash;
    if (error == RUCT_ERR_NO_SUCH_FILE && same_path) {
        return ruct_fail(error, "%s, though rank %d has opened it; do both see the same folder?",
                         ruct_error_message(), first_rank);
    }
    if (error == RUCT_ERR_NO_SUCH_FILE || (error == RUCT_OK && !is_same_file(file, first))) {
        return ruct_fail(RUCT_ERR_MISMATCH,
                         "ranks disagree: \"%s\" is not the file that rank %d has opened; %s",
                         file->posix.name, first_rank,
                         same_path ? "do both see the same folder?"
                                   : "for a file of its own, a rank passes MPI_COMM_SELF");
    }
    return error;
}

static ruct_error open_together(ruct_file *file, const ruct_info *info, ruct_error error)
{
    ruct_agreement *agreement = &file->agreement;
    int64_t mode = file->mode;
    RUCT_TRY(ruct_file_agree(file, RUCT_FILE_OPEN, error, &mode, sizeof mode));
    ruct_journal_name(agreement->team->journal, "the file \"%s\"", basename(file->object.name));
    RUCT_TRY(ruct_agreement_check_same(agreement, "amode"));

    bool is_first = file->comm->rank == 0;
    identity first = {0};
    error = is_first ? open_first(file, ruct_hints_permissions(info), &first) : RUCT_OK;
    RUCT_TRY(ruct_file_agree(file, RUCT_FILE_OPEN, error, &first, sizeof first));
    memcpy(&first, ruct_agreement_payload(agreement, 0), sizeof first);

    file->pointer = first.size;
    file->in_page_cache = file->on_one_host && first.system == RUCT_FS_LOCAL;
    if (file->in_page_cache) {
        file->hints.aggregators = RUCT_MIN(agreement->team->size, AGGREGATORS_IN_PAGE_CACHE);
    }
    RUCT_TRY(ruct_counter_create(file->comm, &file->shared_pointer));
    error = !is_first        ? open_after_first(file, &first)
            : first.size > 0 ? ruct_counter_set(file->shared_pointer, first.size)
                             : RUCT_OK;
    ruct_hints_update(&file->hints, info, agreement->team->size);
    RUCT_TRY(ruct_file_agree(file, RUCT_FILE_OPEN, error, &file->hints, sizeof file->hints));
    memcpy(&file->hints, ruct_agreement_payload(agreement, 0), sizeof file->hints);
    return RUCT_OK;
}

static void free_shared_pointer(ruct_file *file)
{
    if (file->shared_pointer != NULL) {
        ruct_counter_free(file->shared_pointer);
    }
}

/* Keeps the cause of `error`, whatever goes wrong in cleaning up. */
static ruct_error abandon(ruct_file *file, ruct_error error)
{
    ruct_fault fault = {RUCT_OK};
    ruct_fault_note(&fault, error);
    ruct_fault_note(&fault, ruct_posix_close(&file->posix));
    free_shared_pointer(file);
    if (file->object.handle != 0) {
        ruct_handle_remove(file->object.handle);
    }
    ruct_object_release(&file->object);
    return ruct_fault_result(&fault);
}

ruct_error ruct_file_open(ruct_comm *comm, const char *name, unsigned mode, const ruct_info *info,
                          ruct_errhandler *errhandler, ruct_error checked, ruct_file **file)
{
    ruct_fault fault = {RUCT_OK};
    ruct_fault_note(&fault, checked);
    ruct_file *made = calloc(1, sizeof *made);
    if (made == NULL) {
        return ruct_fail_no_memory("a file");
    }
    ruct_object_init(&made->object, errhandler, destroy);
    made->mode = mode;
    made->posix.fd = -1;
    made->hints.buffer_size = RUCT_CB_BUFFER_MAX;
    made->aggregators = calloc((size_t)comm->team.size, sizeof *made->aggregators);
    made->agreement.entries = calloc((size_t)comm->team.size, sizeof(ruct_agreement_entry));
    ruct_error error = made->aggregators != NULL && made->agreement.entries != NULL
                           ? ruct_comm_duplicate(comm, &made->comm)
                           : ruct_fail_no_memory("a file");
    if (error == RUCT_OK) {
        made->agreement.team = &made->comm->team;
        error =
            checked != RUCT_OK ? ruct_fault_result(&fault) : prepare(made, &made->comm->team, name);
        error = open_together(made, info, error);
    }
    if (error != RUCT_OK) {
        return abandon(made, error);
    }
    ruct_workspace_add_user();
    *file = made;
    return RUCT_OK;
}

/* After the first agreement nobody uses the shared pointer any more. The last agreement lets any
 * rank rely on the file's being complete, or gone. */
ruct_error ruct_file_close(ruct_file *file)
{
    ruct_fault fault = {RUCT_OK};
    ruct_error error = RUCT_OK;
    if (file->split != NULL) {
        ruct_request_free(file->split);
        file->split = NULL;
        error = ruct_fail(RUCT_ERR_IO, "a split collective on \"%s\" was begun and never ended",
                          file->posix.name);
    }
    error = ruct_file_agree(file, RUCT_FILE_CLOSE, error, NULL, 0);
    if (error == RUCT_ERR_MISMATCH) {
        return error;
    }
    ruct_fault_note(&fault, error);
    ruct_workspace_remove_user();
    free_shared_pointer(file);
    ruct_fault_note(&file->unseen_failure, ruct_posix_close(&file->posix));
    error = ruct_fault_result(&file->unseen_failure);
    ruct_fault_note(&fault, ruct_file_agree(file, RUCT_FILE_CLOSE, error, NULL, 0));
    if (file->mode & RUCT_AMODE(DELETE_ON_CLOSE)) {
        error = file->comm->rank == 0 ? ruct_posix_delete(file->full_path) : RUCT_OK;
        ruct_fault_note(&fault, ruct_file_agree(file, RUCT_FILE_CLOSE, error, NULL, 0));
    }
    return ruct_fault_result(&fault);
}
