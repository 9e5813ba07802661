/* Attribute callbacks that fail, or that call MPI. It prints a line for each event. */
#include <mpi.h>

#include <stdio.h>

static int keys[3];
static int failure; /* What the callbacks of keys[1] return. */

static const char *word_at(MPI_Comm comm, int key)
{
    const char *word;
    int found;
    MPI_Comm_get_attr(comm, key, &word, &found);
    return found ? word : "unset";
}

static int copy(MPI_Comm comm, int key, void *extra_state, void *value, void *copied, int *flag)
{
    (void)extra_state, (void)value;
    printf("copy %s\n", word_at(comm, key));
    *(const char **)copied = "duplicate";
    *flag = 1;
    return key == keys[1] ? failure : MPI_SUCCESS;
}

static int destroy(MPI_Comm comm, int key, void *value, void *extra_state)
{
    (void)value, (void)extra_state;
    printf("delete %s\n", word_at(comm, key));
    return key == keys[1] ? failure : MPI_SUCCESS;
}

/* Deletes its neighbours and itself, and frees its own key. */
static int destroy_all(MPI_Comm comm, int key, void *value, void *extra_state)
{
    (void)extra_state;
    printf("delete %s and all\n", (const char *)value);
    MPI_Comm_delete_attr(comm, keys[0]);
    MPI_Comm_delete_attr(comm, key);
    MPI_Comm_delete_attr(comm, keys[2]);
    return MPI_Comm_free_keyval(&key);
}

static void report(const char *call, int code)
{
    printf("%s: %s\n", call, code == MPI_SUCCESS ? "ok" : code == failure ? "its code" : "another");
}

static void set_three(MPI_Comm comm, int middle_key)
{
    MPI_Comm_set_attr(comm, keys[0], "a");
    MPI_Comm_set_attr(comm, middle_key, "b");
    MPI_Comm_set_attr(comm, keys[2], "c");
}

int main(int argc, char **argv)
{
    int level, own_class, greedy, *tag_ub, found;
    MPI_Comm comm, other;
    /* At this level, a callback that ran with the lock would hang in its first call. */
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Add_error_class(&own_class);
    for (int i = 0; i < 3; i++) {
        MPI_Comm_create_keyval(copy, destroy, &keys[i], NULL);
    }
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_get_attr(comm, MPI_TAG_UB, &tag_ub, &found);
    printf("largest tag %d\n", found ? *tag_ub : 0);

    set_three(comm, keys[1]);
    failure = own_class;
    report("dup", MPI_Comm_dup(comm, &other));
    printf("null %d\n", other == MPI_COMM_NULL);
    report("set", MPI_Comm_set_attr(comm, keys[1], "new"));
    report("free", MPI_Comm_free(&comm));
    failure = MPI_SUCCESS;
    report("free", MPI_Comm_free(&comm));

    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, destroy_all, &greedy, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    set_three(comm, greedy);
    MPI_Comm_set_attr(MPI_COMM_WORLD, greedy, "the world's");
    report("delete", MPI_Comm_delete_attr(comm, greedy));
    report("free", MPI_Comm_free(&comm));

    set_three(MPI_COMM_SELF, keys[1]);
    failure = own_class;
    report("finalize", MPI_Finalize());
    MPI_Finalized(&found);
    printf("finalized %d\n", found);
    return 0;
}
