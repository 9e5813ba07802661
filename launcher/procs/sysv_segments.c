#include "launcher/procs/sysv_segments.h"

#include "base/byte_queue.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/shm.h>
#include <time.h>
#include <unistd.h>

#define UCX_MODE 0660

static time_t start_time;
static ruct_byte_queue creators;

void ruct_sysv_segments_begin(void)
{
    start_time = time(NULL);
}

static bool is_noted(pid_t pid)
{
    for (size_t i = 0; i < creators.length / sizeof pid; i++) {
        if (((const pid_t *)(const void *)ruct_byte_queue_front(&creators))[i] == pid) {
            return true;
        }
    }
    return false;
}

void ruct_sysv_segments_note_creator(pid_t pid)
{
    if (ruct_byte_queue_append(&creators, &pid, sizeof pid) != RUCT_OK) {
        ruct_sysv_segments_remove_leaked(); /* That empties the list. */
    }
}

/* A segment with a key is never touched, since a program may mean to find it again. */
static bool is_leaked(const struct shmid_ds *segment)
{
    return segment->shm_perm.__key == IPC_PRIVATE && segment->shm_perm.mode == UCX_MODE &&
           segment->shm_perm.cuid == geteuid() && segment->shm_nattch == 0 &&
           segment->shm_ctime >= start_time && is_noted(segment->shm_cpid) &&
           kill(segment->shm_cpid, 0) != 0 && errno == ESRCH;
}

void ruct_sysv_segments_remove_leaked(void)
{
    struct shm_info totals;
    int last = creators.length > 0 ? shmctl(0, SHM_INFO, (void *)&totals) : -1;
    for (int index = 0; index <= last; index++) {
        struct shmid_ds segment;
        int id = shmctl(index, SHM_STAT, &segment);
        if (id >= 0 && is_leaked(&segment)) {
            shmctl(id, IPC_RMID, NULL);
        }
    }
    ruct_byte_queue_clear(&creators);
}
