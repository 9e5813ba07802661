/* Attributes in great numbers: their values, and the order of their callbacks.
 *
 * Usage: many_attributes keyvals | communicators | set_while_deleting
 */
#include <mpi.h>

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    KEYVALS = 100000,
    COMMUNICATORS = 10000,
    ABSENT = -1,
};

#define EXPECT(condition) expect((condition), #condition, __LINE__)

static void expect(int holds, const char *condition, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d: %s does not hold\n", line, condition);
        exit(EXIT_FAILURE);
    }
}

/* The values that callbacks have been given, in order. */
static int seen[KEYVALS];
static int seen_count;

static int keys[KEYVALS];

static int note(void *value)
{
    EXPECT(seen_count < KEYVALS);
    seen[seen_count++] = (int)(intptr_t)value;
    return MPI_SUCCESS;
}

static int on_copy(MPI_Comm comm, int key, void *state, void *value, void *copy, int *keep)
{
    (void)comm, (void)key, (void)state;
    *(void **)copy = value;
    *keep = 1;
    return note(value);
}

static int on_delete(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)state;
    return note(value);
}

/* Expects that the callbacks since the last check saw first, first + step, and so on. */
static void expect_seen(int count, int first, int step)
{
    EXPECT(seen_count == count);
    for (int i = 0; i < count; i++) {
        EXPECT(seen[i] == first + i * step);
    }
    seen_count = 0;
}

static void set(MPI_Comm comm, int key, intptr_t value)
{
    MPI_Comm_set_attr(comm, key, (void *)value);
}

static intptr_t get(MPI_Comm comm, int key)
{
    void *value;
    int found;
    MPI_Comm_get_attr(comm, key, (void *)&value, &found);
    return found ? (intptr_t)value : ABSENT;
}

static void many_keyvals(void)
{
    MPI_Comm comm, copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int i = 0; i < KEYVALS; i++) {
        MPI_Comm_create_keyval(on_copy, on_delete, &keys[i], NULL);
        set(comm, keys[i], i);
    }
    MPI_Comm_dup(comm, &copy);
    expect_seen(KEYVALS, 0, 1);

    for (int i = 0; i < KEYVALS; i += 2) {
        MPI_Comm_delete_attr(comm, keys[i]);
    }
    expect_seen(KEYVALS / 2, 0, 2);

    /* A new value makes an attribute the newest, so this reverses the copy's order. */
    for (int i = KEYVALS - 1; i >= 0; i--) {
        set(copy, keys[i], KEYVALS + i);
    }
    expect_seen(KEYVALS, KEYVALS - 1, -1);

    for (int i = 0; i < KEYVALS; i++) {
        EXPECT(get(comm, keys[i]) == (i % 2 == 1 ? i : ABSENT));
        EXPECT(get(copy, keys[i]) == KEYVALS + i);
        MPI_Comm_free_keyval(&keys[i]);
    }
    MPI_Comm_free(&comm);
    expect_seen(KEYVALS / 2, KEYVALS - 1, -2);
    MPI_Comm_free(&copy);
    expect_seen(KEYVALS, KEYVALS, 1);
}

static void many_communicators(void)
{
    static MPI_Comm comms[COMMUNICATORS];
    int key;
    MPI_Comm_create_keyval(on_copy, on_delete, &key, NULL);
    for (int i = 0; i < COMMUNICATORS; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        set(comms[i], key, i);
    }
    for (int i = 0; i < COMMUNICATORS; i += 2) {
        MPI_Comm_delete_attr(comms[i], key);
    }
    expect_seen(COMMUNICATORS / 2, 0, 2);
    for (int i = 0; i < COMMUNICATORS; i++) {
        EXPECT(get(comms[i], key) == (i % 2 == 1 ? i : ABSENT));
    }
    MPI_Comm_free_keyval(&key);
    for (int i = 0; i < COMMUNICATORS; i++) {
        MPI_Comm_free(&comms[i]);
    }
    expect_seen(COMMUNICATORS / 2, 1, 2);
}

/* For the value 0, sets its own key to 1, and then so many others that the table must grow. */
static int set_many_on_delete(MPI_Comm comm, int key, void *value, void *state)
{
    (void)state;
    if (value != NULL) {
        return note(value);
    }
    set(comm, key, 1);
    for (int i = 2; i <= KEYVALS; i++) {
        int other;
        MPI_Comm_create_keyval(on_copy, on_delete, &other, NULL);
        set(comm, other, i);
        MPI_Comm_free_keyval(&other);
        EXPECT(get(comm, key) == 1);
    }
    return MPI_SUCCESS;
}

static void set_while_deleting(void)
{
    MPI_Comm comm;
    int key;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_create_keyval(on_copy, set_many_on_delete, &key, NULL);
    set(comm, key, 0);
    MPI_Comm_free(&comm);
    expect_seen(KEYVALS, KEYVALS, -1);
    MPI_Comm_free_keyval(&key);
}

int main(int argc, char **argv)
{
    EXPECT(argc == 2);
    MPI_Init(&argc, &argv);
    if (strcmp(argv[1], "keyvals") == 0) {
        many_keyvals();
    } else if (strcmp(argv[1], "communicators") == 0) {
        many_communicators();
    } else {
        EXPECT(strcmp(argv[1], "set_while_deleting") == 0);
        set_while_deleting();
    }
    MPI_Finalize();
    puts("ok");
    return EXIT_SUCCESS;
}
