#include "launcher/procs/sysv_segments.h"

#include "base/byte_queue.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/shm.h>
#include <time.h>
#include <unistd.h>

#define UCX_MODE 0660

static time_t begun;
static ruct_byte_queue suspects;

void ruct_sysv_segments_begin(void)
{
    begun = time(NULL);
}

static bool is_suspect(pid_t pid)
{
    for (size_t i = 0; i < suspects.length / sizeof pid; i++) {
        if (((const pid_t *)(const void *)ruct_byte_queue_front(&suspects))[i] == pid) {
            return true;
        }
    }
    return false;
}

void ruct_sysv_segments_suspect(pid_t pid)
{
    if (ruct_byte_queue_append(&suspects, &pid, sizeof pid) != RUCT_OK) {
        ruct_sysv_segments_sweep(); /* Which makes room. */
    }
}

/* A segment with a key is one that a program means to find again. */
static bool is_stray(const struct shmid_ds *segment)
{
    return segment->shm_perm.__key == IPC_PRIVATE && segment->shm_perm.mode == UCX_MODE &&
           segment->shm_perm.cuid == geteuid() && segment->shm_nattch == 0 &&
           segment->shm_ctime >= begun && is_suspect(segment->shm_cpid) &&
           kill(segment->shm_cpid, 0) != 0 && errno == ESRCH;
}

void ruct_sysv_segments_sweep(void)
{
    struct shm_info totals;
    int last = suspects.length > 0 ? shmctl(0, SHM_INFO, (void *)&totals) : -1;
    for (int index = 0; index <= last; index++) {
        struct shmid_ds segment;
        int id = shmctl(index, SHM_STAT, &segment);
        if (id >= 0 && is_stray(&segment)) {
            shmctl(id, IPC_RMID, NULL);
        }
    }
    ruct_byte_queue_clear(&suspects);
}
