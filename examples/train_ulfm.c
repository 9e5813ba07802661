/* Data-parallel training that loses ranks, and still learns the right model.
 *
 * It trains the linear model of train.c. When a rank dies, the others shrink their communicator,
 * deal the samples out again, and go on from the latest step that any of them has finished. The
 * arguments are pairs: a rank that is to kill itself, and the step at which it does.
 *
 *     ructcc -O2 train_ulfm.c -o train_ulfm -lm && ructrun --with-ft ulfm -n 8 ./train_ulfm 3 10 0
 * 25
 */
#include <mpi.h>

#include <mpi-ext.h>

#include <math.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FEATURES = 64,
    SAMPLES = 1024,
    STEPS = 50
};
static const double LEARNING_RATE = 2.0;
static const double TOLERANCE = 1e-6;

/* Every rank has a copy, so any survivor's can take the place of a checkpoint. */
typedef struct {
    double weights[FEATURES];
    int steps_done;
} model;

static int fatal_step = -1;

/* This stands for reading the data set, any part of which any rank can load. Gives the label. */
static double load_sample(int number, double *features)
{
    uint64_t state = (uint64_t)number * 0x9e3779b97f4a7c15U;
    double label = 0;
    for (int f = 0; f < FEATURES; f++) {
        state = (state ^ state >> 29) * 6364136223846793005U + 1442695040888963407U;
        features[f] = ldexp((double)(state >> 11), -52) - 1;
        label += sin(f) * features[f];
    }
    return label;
}

/* A failed call leaves its output undefined, so the model changes only after a success. */
static bool train_step(MPI_Comm comm, model *m)
{
    int rank, size;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    double gradient[FEATURES] = {0};
    for (int number = rank; number < SAMPLES; number += size) {
        double features[FEATURES];
        double error = -load_sample(number, features);
        for (int f = 0; f < FEATURES; f++) {
            error += m->weights[f] * features[f];
        }
        for (int f = 0; f < FEATURES; f++) {
            gradient[f] += error * features[f];
        }
    }
    if (m->steps_done == fatal_step) {
        raise(SIGKILL);
    }
    if (MPI_Allreduce(MPI_IN_PLACE, gradient, FEATURES, MPI_DOUBLE, MPI_SUM, comm) != MPI_SUCCESS) {
        return false;
    }
    for (int f = 0; f < FEATURES; f++) {
        m->weights[f] -= LEARNING_RATE * gradient[f] / SAMPLES;
    }
    m->steps_done++;
    return true;
}

/* The Allreduce that a death cuts short may succeed on some ranks, which are then a step ahead. */
static bool catch_up(MPI_Comm comm, model *m)
{
    struct {
        int steps_done, rank;
    } furthest = {m->steps_done, 0};
    MPI_Comm_rank(comm, &furthest.rank);
    model latest = *m;
    if (MPI_Allreduce(MPI_IN_PLACE, &furthest, 1, MPI_2INT, MPI_MAXLOC, comm) != MPI_SUCCESS ||
        MPI_Bcast(&latest, sizeof latest, MPI_BYTE, furthest.rank, comm) != MPI_SUCCESS) {
        return false;
    }
    *m = latest;
    return true;
}

/* Gives the same answer on every survivor: whether all of them got to the end. */
static bool try_to_finish(MPI_Comm comm, model *m)
{
    int well = catch_up(comm, m);
    while (well && m->steps_done < STEPS) {
        well = train_step(comm, m);
    }
    if (!well) {
        MPIX_Comm_revoke(comm); /* Others may be waiting for this rank. */
    }
    return MPIX_Comm_agree(comm, &well) == MPI_SUCCESS && well;
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Comm comm;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 1; i + 1 < argc; i += 2) {
        if (strtol(argv[i], NULL, 10) == rank) {
            fatal_step = (int)strtol(argv[i + 1], NULL, 10);
        }
    }

    /* Unlike MPI_Comm_dup, this works even if a rank is already dead. The handler is inherited. */
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPIX_Comm_shrink(MPI_COMM_WORLD, &comm);
    model m = {0};
    while (!try_to_finish(comm, &m)) {
        MPI_Comm survivors;
        MPIX_Comm_shrink(comm, &survivors);
        MPI_Comm_free(&comm);
        comm = survivors;
    }

    bool right = true;
    for (int f = 0; f < FEATURES; f++) {
        right = right && fabs(m.weights[f] - sin(f)) < TOLERANCE;
    }
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    if (!right) {
        printf("WRONG: rank %d's model differs from the truth.\n", rank);
    } else if (rank == 0) {
        printf(
            "Right: the %d ranks that are left learned %d weights, each within %g of the truth.\n",
            size, FEATURES, TOLERANCE);
    }
    MPI_Comm_free(&comm);
    MPI_Finalize();
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
