#include "launcher/crew.h"

#include "base/process.h"
#include "launcher/descendants.h"

#include <stdlib.h>
#include <unistd.h>

static ruct_error start_rank(ruct_crew *crew, ruct_output *output, int place)
{
    int streams[2];
    int rank = ruct_placement_rank(crew->spawner.placement, place);
    ruct_error error = ruct_output_connect(output, place, rank, streams);
    if (error == RUCT_OK) {
        error = ruct_spawner_start(&crew->spawner, place, streams, &crew->pids[place]);
    }
    for (size_t i = 0; i < RUCT_LENGTH(streams); i++) {
        if (streams[i] >= 0) {
            close(streams[i]);
        }
    }
    return error;
}

ruct_error ruct_crew_start(ruct_crew *crew, ruct_output *output)
{
    int count = crew->spawner.placement->size;
    RUCT_TRY(ruct_spawner_open(&crew->spawner));
    crew->pids = calloc((size_t)count, sizeof *crew->pids);
    if (crew->pids == NULL) {
        return ruct_fail_no_memory("the table of ranks");
    }
    ruct_board_open(crew->spawner.tracker, crew->spawner.placement->job_size, count, &crew->board);
    for (int place = 0; place < count; place++) {
        RUCT_TRY(start_rank(crew, output, place));
    }
    setpgid(0, 0);
    return RUCT_OK;
}

void ruct_crew_close(ruct_crew *crew)
{
    ruct_spawner_close(&crew->spawner);
    ruct_board_close(&crew->board);
    free(crew->pids);
}

static int count_ranks(const ruct_crew *crew)
{
    return crew->pids != NULL ? crew->spawner.placement->size : 0;
}

bool ruct_crew_look(ruct_crew *crew, ruct_byte_queue *pages)
{
    bool held_up = false;
    for (int place = 0; place < count_ranks(crew); place++) {
        int rank = ruct_placement_rank(crew->spawner.placement, place);
        held_up |= ruct_board_is_held_up(&crew->board, place, rank);
        if (pages != NULL &&
            ruct_board_read(&crew->board, place, rank, crew->pids[place], pages) != RUCT_OK) {
            pages = NULL; /* The report will say that the rest did not answer. */
        }
    }
    return held_up;
}

void ruct_crew_reap(ruct_crew *crew, ruct_exit_hook exited, void *context)
{
    int wait_status;
    pid_t pid;
    while ((pid = ruct_descendants_reap(&wait_status)) > 0) {
        for (int place = 0; place < count_ranks(crew); place++) {
            if (crew->pids[place] == pid) {
                crew->pids[place] = 0;
                exited(context, ruct_placement_rank(crew->spawner.placement, place), wait_status,
                       ruct_spawner_complaint(&crew->spawner, place));
            }
        }
    }
    crew->childless = pid < 0;
}

void ruct_crew_signal(const ruct_crew *crew, int signal, pid_t spared)
{
    if (count_ranks(crew) == 0 || crew->childless || ruct_descendants_signal(signal, spared)) {
        return;
    }
    for (int place = 0; place < count_ranks(crew); place++) {
        if (crew->pids[place] != 0 && getpgid(crew->pids[place]) != spared) {
            kill(crew->pids[place], signal);
        }
    }
}

/* A wrapper that is asleep after its program has gone has moved on to something else. */
bool ruct_crew_is_exiting(const ruct_crew *crew, int place, pid_t member)
{
    ruct_process process;
    return ruct_process_read(member, &process) || !ruct_process_read(crew->pids[place], &process) ||
           process.state != 'S';
}
