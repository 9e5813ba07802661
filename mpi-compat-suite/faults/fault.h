/* For a program that goes wrong on purpose: `PROGRAM CASE STAGE`. It uses only mpi.h.
 *
 * Every rank calls the case once, at that stage of an otherwise healthy life:
 *
 *     before    MPI_Init has not been called, and `rank` is the launcher's word for it
 *     start     no collective has been called yet
 *     middle    after 11 collectives on MPI_COMM_WORLD, and before more
 *     end       after those 11; nothing follows but MPI_Finalize
 *     after     MPI_Finalize has returned
 */
#pragma once

#include <mpi.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WORLD MPI_COMM_WORLD
#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))

// clang-format off
#define CASE(function) {#function, function}
// clang-format on

typedef struct {
    const char *name;
    void (*run)(void);
} fault_case;

static int rank, ranks;

static inline void nap(long milliseconds)
{
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000}, NULL);
}

static inline void healthy_collectives(int count)
{
    for (int i = 0; i < count; i++) {
        int sum = 1;
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    }
}

static inline int rank_before_init(void)
{
    const char *text = getenv("RUCT_RANK");
    text = text != NULL ? text : getenv("OMPI_COMM_WORLD_RANK");
    return text != NULL ? (int)strtol(text, NULL, 10) : 0;
}

static inline void run_at(const char *now, const char *stage, const fault_case *chosen)
{
    if (strcmp(now, stage) == 0) {
        chosen->run();
    }
}

static inline int fault_main(int argc, char **argv, int level, const fault_case *cases, int count)
{
    const fault_case *chosen = NULL;
    for (int i = 0; argc == 3 && i < count; i++) {
        chosen = strcmp(argv[1], cases[i].name) == 0 ? &cases[i] : chosen;
    }
    if (chosen == NULL) {
        fprintf(stderr, "usage: %s CASE STAGE\n", argv[0]);
        return 99;
    }
    const char *stage = argv[2];
    rank = rank_before_init();
    run_at("before", stage, chosen);
    MPI_Init_thread(&argc, &argv, level, &level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    run_at("start", stage, chosen);
    healthy_collectives(11);
    run_at("middle", stage, chosen);
    healthy_collectives(strcmp(stage, "end") == 0 ? 0 : 3);
    run_at("end", stage, chosen);
    MPI_Finalize();
    run_at("after", stage, chosen);
    return 0;
}
