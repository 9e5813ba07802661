/* Random epochs on a window, checked against a serial model.
 *
 * Every rank draws the same accesses for all origins, issues its own, and applies them all to the
 * model. In a round each target has one of four uses, whose outcome the standard fixes whatever the
 * timing. Elements stand for small whole numbers, so that every type gives exact results.
 */
#pragma once

#include "support/allreduce_cases.h"
#include "support/any_window.h"
#include "support/random.h"

enum {
    TRIAL_BYTES = 4 << 20,
    TRIAL_RANKS_MAX = 8,
    TRIAL_SPREAD = 3,   /* No layout of n elements spans more than so many times n. */
    TRIAL_ACCESSES = 4, /* Of one origin to one target in a round. */
};

typedef struct {
    MPI_Datatype type;
    int extent;
    MPI_Op op; /* MPI_SUM, or MPI_MAXLOC. */
    void (*store)(void *at, int value);
} trial_element;

#define TRIAL_STORE(name, type, ...)                                      \
    static void trial_store_##name(void *at, int value)                   \
    {                                                                     \
        memcpy(at, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})); \
    }
TRIAL_STORE(byte, uint8_t, (uint8_t)value)
TRIAL_STORE(int, int, value)
TRIAL_STORE(long, int64_t, value *INT64_C(0x100000001))
TRIAL_STORE(float, float, (float)value)
TRIAL_STORE(complex, double, value, 2 * value)

/* These have gaps, and packed sizes that divide no power of two. */
static void trial_store_short_int(void *at, int value)
{
    memcpy(at, &(short){(short)value}, sizeof(short));
    memcpy((char *)at + sizeof(int), &value, sizeof value);
}

static void trial_store_double_int(void *at, int value)
{
    memcpy(at, &(double){value}, sizeof(double));
    memcpy((char *)at + sizeof(double), &value, sizeof value);
}

typedef struct {
    MPI_Datatype type;
    int count;
    int anchor;  /* The element whose address is given. */
    int *places; /* Of its elements, in the order of the type map. */
} trial_layout;

typedef enum {
    TRIAL_PUT,
    TRIAL_GET,
    TRIAL_ACCUMULATE,
    TRIAL_FETCH,
    TRIAL_SWAP,
} trial_verb;

/* An origin's buffer, and what it must hold when the epoch has ended. */
typedef struct {
    char *memory;
    char *expected;
    size_t bytes;
} trial_buffer;

typedef struct {
    const case_memory *origin_memory;
    any_window window;
    random_source random;
    uint64_t seed;
    int round;
    int rank;
    int ranks;
    bool is_passive;
    trial_element element;
    int buffer_count;
    trial_buffer buffers[3 * TRIAL_ACCESSES * TRIAL_RANKS_MAX];
    int request_count;
    MPI_Request requests[TRIAL_ACCESSES * TRIAL_RANKS_MAX];
} window_trial;

static inline int trial_below(window_trial *t, int bound)
{
    return (int)random_below(&t->random, (uint64_t)bound);
}

/* From 1 to `most`, with every order of magnitude equally likely. */
static inline int trial_size(window_trial *t, int most)
{
    int magnitude = 1 << trial_below(t, 33 - __builtin_clz((unsigned)most));
    return 1 + trial_below(t, magnitude < most ? magnitude : most);
}

static inline int trial_value(int salt, int i)
{
    return (int)((unsigned)(salt + i) * 2654435761U >> 30);
}

static inline trial_layout trial_draw_layout(window_trial *t, int n, bool is_simple)
{
    MPI_Datatype element = t->element.type, part;
    MPI_Aint extent = t->element.extent;
    trial_layout layout = {element, n, 0, malloc((size_t)n * sizeof(int))};
    int shape = is_simple ? 0 : trial_below(t, 6), salt = trial_below(t, 1000);
    shape = shape == 5 && n % 2 != 0 ? 2 : shape;
    for (int i = 0; i < n; i++) {
        layout.places[i] = shape < 2    ? i
                           : shape == 2 ? 2 * i
                           : shape == 3 ? n - 1 - i
                           : shape == 4 ? 3 * ((i + salt) % n) + trial_value(salt, i) % 3
                                        : 3 * (i / 2) + 2 * (1 - i % 2);
    }
    if (shape < 2) {
        return layout;
    }
    if (shape == 2) {
        MPI_Type_create_resized(element, 0, 2 * extent, &layout.type);
    } else if (shape == 3) {
        MPI_Type_create_resized(element, 0, -extent, &layout.type);
        layout.anchor = n - 1;
    } else if (shape == 4) {
        MPI_Type_create_indexed_block(n, 1, layout.places, element, &layout.type);
        layout.count = 1;
    } else {
        MPI_Type_create_indexed_block(2, 1, (int[]){2, 0}, element, &part);
        MPI_Type_contiguous(n / 2, part, &layout.type);
        MPI_Type_free(&part);
        layout.count = 1;
    }
    MPI_Type_commit(&layout.type);
    return layout;
}

/* This comes before the access has ended, which must have held the type. */
static inline void trial_free_layout(window_trial *t, trial_layout *layout)
{
    if (layout->type != t->element.type) {
        MPI_Type_free(&layout->type);
    }
    free(layout->places);
}

/* Gives the address to pass. The buffer holds `values` now if `is_filled`, and later in any case.
 */
static inline char *trial_make_buffer(window_trial *t, const trial_layout *layout, int n,
                                      const int *values, bool is_filled)
{
    size_t extent = (size_t)t->element.extent, bytes = TRIAL_SPREAD * (size_t)n * extent;
    trial_buffer *buffer = &t->buffers[t->buffer_count++];
    *buffer = (trial_buffer){t->origin_memory->allocate(bytes), malloc(bytes), bytes};
    t->origin_memory->put(buffer->memory, memset(buffer->expected, 0xa5, bytes), bytes);
    for (int i = 0; i < n; i++) {
        t->element.store(buffer->expected + (size_t)layout->places[i] * extent, values[i]);
    }
    if (is_filled) {
        t->origin_memory->put(buffer->memory, buffer->expected, bytes);
    }
    return buffer->memory + (size_t)layout->anchor * extent;
}

typedef struct {
    trial_verb verb;
    MPI_Op op;
    int target;
    int n;
    int first; /* Of the target's elements. */
    bool as_request;
    trial_layout origin, result, at;
    int *given, *before;
    int compared;
} trial_access;

static inline void trial_issue(window_trial *t, const trial_access *a)
{
    MPI_Win win = t->window.win;
    MPI_Request *request = a->as_request ? &t->requests[t->request_count++] : NULL;
    MPI_Aint at =
        t->window.start[a->target] + (MPI_Aint)(a->first + a->at.anchor) * t->element.extent;
    char *origin = trial_make_buffer(t, &a->origin, a->n, a->given, true);
    char *result = a->verb == TRIAL_GET || a->verb >= TRIAL_FETCH
                       ? trial_make_buffer(t, &a->result, a->n, a->before, false)
                       : NULL;
#define ORIGIN origin, a->origin.count, a->origin.type
#define RESULT result, a->result.count, a->result.type
#define TARGET a->target, at, a->at.count, a->at.type
#define ISSUE(plain, requested, ...) \
    (request != NULL ? requested(__VA_ARGS__, win, request) : plain(__VA_ARGS__, win))
    if (a->verb == TRIAL_PUT) {
        ISSUE(MPI_Put, MPI_Rput, ORIGIN, TARGET);
    } else if (a->verb == TRIAL_GET) {
        ISSUE(MPI_Get, MPI_Rget, RESULT, TARGET);
    } else if (a->verb == TRIAL_ACCUMULATE) {
        ISSUE(MPI_Accumulate, MPI_Raccumulate, ORIGIN, TARGET, a->op);
    } else if (a->verb == TRIAL_SWAP) {
        MPI_Compare_and_swap(origin, trial_make_buffer(t, &a->origin, 1, &a->compared, true),
                             result, t->element.type, a->target, at, win);
    } else if (a->n == 1 && request == NULL) {
        MPI_Fetch_and_op(origin + (ptrdiff_t)a->origin.places[0] * t->element.extent,
                         result + (ptrdiff_t)a->result.places[0] * t->element.extent,
                         t->element.type, a->target,
                         at + (MPI_Aint)a->at.places[0] * t->element.extent, a->op, win);
    } else {
        ISSUE(MPI_Get_accumulate, MPI_Rget_accumulate, ORIGIN, RESULT, TARGET, a->op);
    }
#undef ORIGIN
#undef RESULT
#undef TARGET
#undef ISSUE
}

static inline int trial_apply(const trial_access *a, int before, int given)
{
    return a->verb == TRIAL_GET || a->op == MPI_NO_OP     ? before
           : a->verb == TRIAL_SWAP                        ? (before == a->compared ? given : before)
           : a->verb == TRIAL_PUT || a->op == MPI_REPLACE ? given
           : a->op == MPI_SUM                             ? before + given
                                                          : (before > given ? before : given);
}

/* Draws one access to a model of `length` elements, and issues it if it is this rank's. */
static inline void trial_access_model(window_trial *t, int origin, int target, trial_verb verb,
                                      MPI_Op op, int *model, int length)
{
    int most = length / TRIAL_SPREAD;
    trial_access a = {.verb = verb, .op = op, .target = target};
    a.n = verb == TRIAL_SWAP ? 1 : trial_below(t, 2) ? most : trial_size(t, most);
    a.first = trial_below(t, length - TRIAL_SPREAD * a.n + 1);
    a.as_request = trial_below(t, 2) && t->is_passive && verb != TRIAL_SWAP;
    a.compared = trial_below(t, 4);
    a.origin = trial_draw_layout(t, a.n, verb == TRIAL_SWAP);
    a.result = trial_draw_layout(t, a.n, verb == TRIAL_SWAP);
    a.at = trial_draw_layout(t, a.n, verb == TRIAL_SWAP);
    a.given = malloc((size_t)a.n * sizeof(int));
    a.before = malloc((size_t)a.n * sizeof(int));
    for (int i = 0, salt = trial_below(t, 1000); i < a.n; i++) {
        int *element = &model[a.first + a.at.places[i]];
        a.given[i] = trial_value(salt, i);
        a.before[i] = *element;
        *element = trial_apply(&a, *element, a.given[i]);
    }
    if (origin == t->rank) {
        trial_issue(t, &a);
    }
    trial_free_layout(t, &a.origin);
    trial_free_layout(t, &a.result);
    trial_free_layout(t, &a.at);
    free(a.given);
    free(a.before);
}

/* One rank puts; all get; all accumulate at once; or one mixes accumulates, which keep their order.
 */
static inline void trial_use_target(window_trial *t, int target, int *model, int length)
{
    int use = trial_below(t, 4), chosen = trial_below(t, t->ranks);
    bool can_swap = t->element.type == MPI_INT || t->element.type == MPI_INT64_T;
    MPI_Op ops[] = {t->element.op, MPI_REPLACE, MPI_NO_OP};
    if (use == 0) {
        trial_access_model(t, chosen, target, TRIAL_PUT, MPI_REPLACE, model, length);
    }
    for (int i = 0; (use == 1 || use == 2) && i < 2 * t->ranks; i++) {
        trial_access_model(t, i / 2, target, use == 1 ? TRIAL_GET : TRIAL_ACCUMULATE, ops[0], model,
                           length);
    }
    for (int i = 0; use == 3 && i < TRIAL_ACCESSES; i++) {
        trial_verb verb = (trial_verb)(TRIAL_ACCUMULATE + trial_below(t, 2 + can_swap));
        MPI_Op op = ops[trial_below(t, verb == TRIAL_FETCH ? 3 : 2)];
        trial_access_model(t, chosen, target, verb, op, model, length);
    }
}

static inline void trial_require_bytes(const window_trial *t, const case_memory *memory,
                                       const char *what, const void *buffer, const char *expected,
                                       size_t bytes)
{
    char *found = malloc(bytes);
    memory->get(found, buffer, bytes);
    if (memcmp(found, expected, bytes) != 0) {
        fprintf(stderr, "seed %llu, flavour %d, round %d: rank %d's %s differs from the model\n",
                (unsigned long long)t->seed, t->window.flavour, t->round, t->rank, what);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    free(found);
}

static inline void trial_store_model(const window_trial *t, const int *model, int length,
                                     char *image)
{
    for (int i = 0; i < length; i++) {
        t->element.store(image + (size_t)i * (size_t)t->element.extent, model[i]);
    }
}

typedef enum {
    TRIAL_FENCE,
    TRIAL_GROUPS,
    TRIAL_LOCK_EACH,
    TRIAL_LOCK_ALL,
    TRIAL_EPOCHS,
} trial_epoch;

static inline void trial_run_epoch(window_trial *t, trial_epoch epoch, int *models, int length)
{
    MPI_Win win = t->window.win;
    MPI_Group all;
    MPI_Win_get_group(win, &all);
    if (epoch == TRIAL_FENCE) {
        MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
    } else if (epoch == TRIAL_GROUPS) {
        MPI_Win_post(all, 0, win);
        MPI_Win_start(all, 0, win);
    } else {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (epoch == TRIAL_LOCK_ALL) {
        MPI_Win_lock_all(trial_below(t, 2) ? MPI_MODE_NOCHECK : 0, win);
    }
    for (int target = 0; target < t->ranks; target++) {
        bool exclusive = (trial_below(t, 3) + t->rank) % 3 == 0;
        if (epoch == TRIAL_LOCK_EACH) {
            MPI_Win_lock(exclusive ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, target, 0, win);
        }
        trial_use_target(t, target, models + (size_t)target * (size_t)length, length);
        if (epoch == TRIAL_LOCK_EACH) {
            MPI_Win_unlock(target, win);
        }
    }
    MPI_Waitall(t->request_count, t->requests, MPI_STATUSES_IGNORE);
    if (epoch == TRIAL_FENCE) {
        MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    } else if (epoch == TRIAL_GROUPS) {
        MPI_Win_complete(win);
        MPI_Win_wait(win);
    } else if (epoch == TRIAL_LOCK_ALL) {
        MPI_Win_unlock_all(win);
    }
    MPI_Group_free(&all);
}

static inline void trial_run_round(window_trial *t, const case_memory *window_memory)
{
    const trial_element elements[] = {
        {MPI_UINT8_T, 1, MPI_SUM, trial_store_byte},
        {MPI_INT, 4, MPI_SUM, trial_store_int},
        {MPI_INT64_T, 8, MPI_SUM, trial_store_long},
        {MPI_FLOAT, 4, MPI_SUM, trial_store_float},
        {MPI_C_DOUBLE_COMPLEX, 16, MPI_SUM, trial_store_complex},
        {MPI_SHORT_INT, 8, MPI_MAXLOC, trial_store_short_int},
        {MPI_DOUBLE_INT, 16, MPI_MAXLOC, trial_store_double_int},
    };
    t->element = elements[trial_below(t, sizeof elements / sizeof *elements)];
    /* The same number of elements for every type, since those are what takes the time. */
    int length = TRIAL_SPREAD * trial_size(t, TRIAL_BYTES / 16 / TRIAL_SPREAD);
    size_t bytes = (size_t)length * (size_t)t->element.extent;
    int *models = malloc((size_t)t->ranks * (size_t)length * sizeof *models);
    for (int i = 0; i < t->ranks * length; i++) {
        models[i] = trial_value(t->round, i);
    }
    const int *own = models + (size_t)t->rank * (size_t)length;
    char *image = memset(malloc(bytes), 0x5a, bytes);
    trial_store_model(t, own, length, image);
    window_memory->put(t->window.own, image, bytes);
    MPI_Win_sync(t->window.win);

    trial_epoch epoch = (trial_epoch)trial_below(t, TRIAL_EPOCHS);
    t->is_passive = epoch >= TRIAL_LOCK_EACH;
    t->buffer_count = t->request_count = 0;
    trial_run_epoch(t, epoch, models, length);
    for (const trial_buffer *b = t->buffers; b < t->buffers + t->buffer_count; b++) {
        trial_require_bytes(t, t->origin_memory, "buffer", b->memory, b->expected, b->bytes);
        t->origin_memory->release(b->memory);
        free(b->expected);
    }
    if (t->is_passive) {
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_sync(t->window.win);
    }
    trial_store_model(t, own, length, image);
    trial_require_bytes(t, window_memory, "window", t->window.own, image, bytes);
    free(image);
    free(models);
}

/* `window_memory` must be the host's for a flavour that the library allocates. */
static inline void window_trial_run(window_flavour flavour, const case_memory *window_memory,
                                    const case_memory *origin_memory, uint64_t seed, int rounds)
{
    window_trial t = {.origin_memory = origin_memory, .seed = seed, .random = {seed * 4 + flavour}};
    MPI_Comm_rank(MPI_COMM_WORLD, &t.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &t.ranks);
    if (t.ranks > TRIAL_RANKS_MAX) {
        abort();
    }
    void *memory = window_memory->allocate(TRIAL_BYTES);
    t.window = window_open(flavour, memory, TRIAL_BYTES);
    for (; t.round < rounds; t.round++) {
        trial_run_round(&t, window_memory);
    }
    window_close(&t.window);
    window_memory->release(memory);
}
