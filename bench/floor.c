/* The physical floor of an on-node float Allreduce: N threads of ONE address space, so nothing is
 * staged. Each thread sums its slice of all inputs and writes that slice of all outputs; two
 * barriers frame the call. Up to 512 bytes, the payload rides behind the flag of one exchange.
 *
 *   cc -O3 -march=native -pthread -D_GNU_SOURCE floor.c -o floor && ./floor THREADS BYTES...
 *
 * Prints "floor BYTES MICROSECONDS". With more threads than cores, a waiting thread yields. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MAX_THREADS = 64,
    BATCHES = 5,
    LINE_FLOATS = 128,
    TILE = 1024
};

typedef struct {
    _Alignas(128) atomic_ulong step;
    float payload[LINE_FLOATS];
} line;

static line lines[2][MAX_THREADS];
static float *inputs[MAX_THREADS], *outputs[MAX_THREADS];
static int threads, crowded, cpus[CPU_SETSIZE], cpu_count;
static size_t count;
static long calls;
static double seconds[BATCHES];

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

static void barrier(int me, unsigned long step)
{
    atomic_store_explicit(&lines[step & 1][me].step, step, memory_order_release);
    for (int t = 0; t < threads; t++) {
        while (t != me &&
               atomic_load_explicit(&lines[step & 1][t].step, memory_order_acquire) < step) {
            if (crowded) {
                sched_yield();
            }
        }
    }
}

static void reduce_line(int me, unsigned long *step)
{
    line *row = lines[++*step & 1];
    memcpy(row[me].payload, inputs[me], count * sizeof(float));
    barrier(me, *step);
    float *restrict sum = outputs[me];
    memcpy(sum, inputs[me], count * sizeof(float));
    for (int t = 0; t < threads; t++) {
        for (size_t i = 0; t != me && i < count; i++) {
            sum[i] += row[t].payload[i];
        }
    }
}

static void reduce_slice(int me, unsigned long *step)
{
    barrier(me, ++*step);
    size_t end = count * (me + 1) / threads;
    for (size_t at = count * me / threads; at < end; at += TILE) {
        size_t n = end - at < TILE ? end - at : TILE;
        float *restrict sum = outputs[me] + at;
        for (size_t i = 0; i < n; i++) {
            sum[i] = inputs[0][at + i] + inputs[1][at + i];
        }
        for (int t = 2; t < threads; t++) {
            for (size_t i = 0; i < n; i++) {
                sum[i] += inputs[t][at + i];
            }
        }
        for (int t = 0; t < threads; t++) {
            if (t != me) {
                memcpy(outputs[t] + at, sum, n * sizeof(float));
            }
        }
    }
    barrier(me, ++*step);
}

static void *work(void *arg)
{
    int me = (int)(long)arg;
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpus[me % cpu_count], &set);
    sched_setaffinity(0, sizeof set, &set);
    unsigned long step = 0;
    for (size_t i = 0; i < count; i++) {
        inputs[me][i] = outputs[me][i] = (float)(i % 251);
    }
    for (int b = 0; b < BATCHES; b++) {
        barrier(me, ++step);
        double start = now();
        for (long c = 0; c < calls; c++) {
            (count <= LINE_FLOATS ? reduce_line : reduce_slice)(me, &step);
        }
        if (me == 0) {
            seconds[b] = (now() - start) / (double)calls;
        }
    }
    return NULL;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    threads = argc > 1 ? atoi(argv[1]) : 0;
    if (threads < 2 || threads > MAX_THREADS) {
        fprintf(stderr, "Usage: floor THREADS BYTES..., with 2 to %d threads\n", MAX_THREADS);
        return 2;
    }
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int c = 0; c < CPU_SETSIZE; c++) {
        if (CPU_ISSET(c, &allowed)) {
            cpus[cpu_count++] = c;
        }
    }
    crowded = threads > cpu_count;
    for (int a = 2; a < argc; a++) {
        size_t bytes = strtoull(argv[a], NULL, 10);
        count = bytes / sizeof(float);
        calls = 2 + (long)(4e8 / ((double)bytes + (crowded ? 40000 : 2000)) / threads);
        memset(lines, 0, sizeof lines);
        pthread_t ids[MAX_THREADS];
        for (long t = 0; t < threads; t++) {
            inputs[t] = malloc(bytes + 1);
            outputs[t] = malloc(bytes + 1);
            if (!inputs[t] || !outputs[t]) {
                perror("floor");
                return 1;
            }
        }
        for (long t = 0; t < threads; t++) {
            pthread_create(&ids[t], NULL, work, (void *)t);
        }
        for (long t = 0; t < threads; t++) {
            pthread_join(ids[t], NULL);
        }
        for (long t = 0; t < threads; t++) {
            free(inputs[t]);
            free(outputs[t]);
        }
        qsort(seconds, BATCHES, sizeof *seconds, ascending);
        printf("floor %zu %.4f\n", bytes, 1e6 * seconds[BATCHES / 2]);
    }
    return 0;
}
