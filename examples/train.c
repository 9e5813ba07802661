/* Data-parallel training of a linear model.
 *
 * Each rank holds its own share of the samples and a copy of the model. In every step it works out
 * the gradient on its share, and one MPI_Allreduce adds up the gradients of all ranks. The samples
 * come from known weights, so the program can tell whether it has learned them.
 *
 *     ructcc -O2 train.c -o train -lm && ructrun -n 8 ./train
 */
#include <mpi.h>

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FEATURES = 256,
    SAMPLES = 4096,
    STEPS = 50
};
static const double LEARNING_RATE = 2.0;
static const double TOLERANCE = 1e-6;

typedef struct {
    double features[FEATURES];
    double label;
} sample;

/* A number in [-1, 1) that looks random and depends only on `key`, so that the data set is the
 * same however many ranks share it. */
static double scatter(uint64_t key)
{
    key = (key + 1) * 0x9e3779b97f4a7c15U;
    key = (key ^ key >> 30) * 0xbf58476d1ce4e5b9U;
    key = (key ^ key >> 27) * 0x94d049bb133111ebU;
    return ldexp((double)(key >> 11), -52) - 1;
}

static double true_weight(int feature)
{
    return sin(feature);
}

static void make_sample(int number, sample *out)
{
    out->label = 0;
    for (int f = 0; f < FEATURES; f++) {
        out->features[f] = scatter((uint64_t)number * FEATURES + f);
        out->label += true_weight(f) * out->features[f];
    }
}

/* One step of gradient descent on all ranks' samples. Gives the mean squared error before it. */
static double train_step(const sample *samples, int count, double *weights)
{
    /* The loss rides behind the gradient, which saves a second call. */
    double sums[FEATURES + 1] = {0};
    for (int s = 0; s < count; s++) {
        double error = -samples[s].label;
        for (int f = 0; f < FEATURES; f++) {
            error += weights[f] * samples[s].features[f];
        }
        for (int f = 0; f < FEATURES; f++) {
            sums[f] += error * samples[s].features[f];
        }
        sums[FEATURES] += error * error;
    }

    MPI_Allreduce(MPI_IN_PLACE, sums, FEATURES + 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);

    for (int f = 0; f < FEATURES; f++) {
        weights[f] -= LEARNING_RATE * sums[f] / SAMPLES;
    }
    return sums[FEATURES] / SAMPLES;
}

/* True if every rank holds exactly the same model, and it is the one behind the samples. */
static bool model_is_right(const double *weights)
{
    double least[FEATURES], most[FEATURES];
    MPI_Allreduce(weights, least, FEATURES, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);
    MPI_Allreduce(weights, most, FEATURES, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);

    bool right = true;
    for (int f = 0; f < FEATURES; f++) {
        right = right && least[f] == most[f] && fabs(most[f] - true_weight(f)) < TOLERANCE;
    }
    return right;
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    /* The samples are dealt out like cards. */
    sample *samples = malloc((SAMPLES / size + 1) * sizeof *samples);
    if (!samples) {
        perror("train");
        return MPI_Abort(MPI_COMM_WORLD, 1);
    }
    int count = 0;
    for (int number = rank; number < SAMPLES; number += size) {
        make_sample(number, &samples[count++]);
    }

    double weights[FEATURES] = {0};
    for (int step = 0; step < STEPS; step++) {
        double loss = train_step(samples, count, weights);
        if (rank == 0 && step % 5 == 0) {
            printf("step %2d: loss %.2e\n", step, loss);
        }
    }

    bool right = model_is_right(weights);
    if (rank == 0 && right) {
        printf("Right: %d ranks learned the same %d weights, each within %g of the truth.\n", size,
               FEATURES, TOLERANCE);
    } else if (rank == 0) {
        printf("WRONG: the ranks' models differ from each other or from the truth.\n");
    }

    free(samples);
    MPI_Finalize();
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
