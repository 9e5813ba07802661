/* For an MPI program that holds several cases, and runs the one that its argument names. */
#pragma once

#include <mpi.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WORLD MPI_COMM_WORLD
#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define EXPECT(condition) ((condition) ? (void)0 : scenario_fail(__LINE__, #condition))

#define SCENARIO(function)  \
    {                       \
#function, function \
    }

typedef struct {
    const char *name;
    void (*run)(void);
} scenario;

static int rank, ranks;

static inline _Noreturn void scenario_fail(int line, const char *condition)
{
    fprintf(stderr, "line %d, rank %d: this does not hold: %s\n", line, rank, condition);
    _Exit(99);
}

static inline void nap(long milliseconds)
{
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000}, NULL);
}

static inline const scenario *scenario_find(const char *name, const scenario *all, int count)
{
    int i = 0;
    while (i < count && (name == NULL || strcmp(name, all[i].name) != 0)) {
        i++;
    }
    EXPECT(i < count);
    return &all[i];
}

/* Runs the case between MPI_Init_thread and MPI_Finalize. */
static inline void scenario_run(const char *name, int level, const scenario *all, int count)
{
    int provided;
    MPI_Init_thread(NULL, NULL, level, &provided);
    EXPECT(provided == level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    scenario_find(name, all, count)->run();
    MPI_Finalize();
}

/* Says whether the operation was cancelled. */
static inline bool cancel_and_wait(MPI_Request *request)
{
    MPI_Status status;
    int cancelled;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    return cancelled;
}
