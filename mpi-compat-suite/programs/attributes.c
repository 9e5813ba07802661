/* Attributes and their callbacks, and info objects. */
#include "compat.h"

#include <string.h>

static char words[][8] = {"first", "second", "third", "copy"};

static const char *word_at(MPI_Comm comm, int key)
{
    const char *word;
    int found;
    MUST(MPI_Comm_get_attr(comm, key, &word, &found));
    return found ? word : "unset";
}

static void show_predefined(void)
{
    int *value, found;
    MUST(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &value, &found));
    CHECK(found && *value >= 32767);
    MUST(MPI_Attr_get(MPI_COMM_WORLD, MPI_HOST, &value, &found));
    say("host: %d", found ? portable_rank(*value) : 99);
    MUST(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_IO, &value, &found));
    say("input and output: %d", found ? portable_rank(*value) : 99);
    MUST(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_WTIME_IS_GLOBAL, &value, &found));
    say("one clock: %d", found ? *value : 99);
    MUST(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &value, &found));
    say("application: %d", found ? *value : 99);

    int added;
    MUST(MPI_Add_error_class(&added));
    MUST(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &value, &found));
    CHECK(found && *value >= added);
}

static int copy_if_asked(MPI_Comm comm, int key, void *asked, void *value, void *copy, int *flag)
{
    CHECK(word_at(comm, key) == value);
    *(char **)copy = words[3];
    *flag = *(int *)asked;
    return MPI_SUCCESS;
}

static int say_deleted(MPI_Comm comm, int key, void *value, void *extra_state)
{
    (void)comm, (void)key, (void)extra_state;
    say("deleted: %s", (char *)value);
    return MPI_SUCCESS;
}

static void show_callbacks(void)
{
    int never, always, sometimes, asked = 1;
    MUST(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &never, NULL));
    MUST(MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &always, NULL));
    MUST(MPI_Comm_create_keyval(copy_if_asked, say_deleted, &sometimes, &asked));

    MPI_Comm comm, others[3];
    MUST(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
    MUST(MPI_Comm_set_attr(comm, never, words[0]));
    MUST(MPI_Comm_set_attr(comm, always, words[1]));
    MUST(MPI_Comm_set_attr(comm, sometimes, words[0]));
    MUST(MPI_Comm_set_attr(comm, sometimes, words[2]));
    MUST(MPI_Comm_dup(comm, &others[0]));
    asked = 0;
    MUST(MPI_Comm_dup_with_info(comm, MPI_INFO_NULL, &others[1]));
    MUST(MPI_Comm_split(comm, 0, 0, &others[2]));
    for (int i = 0; i < LENGTH(others); i++) {
        say("%s, %s, %s", word_at(others[i], never), word_at(others[i], always),
            word_at(others[i], sometimes));
        MUST(MPI_Comm_free(&others[i]));
    }
    MUST(MPI_Comm_delete_attr(comm, always));
    say("after deleting: %s", word_at(comm, always));

    MUST(MPI_Comm_free_keyval(&never));
    MUST(MPI_Comm_free_keyval(&always));
    MUST(MPI_Comm_free_keyval(&sometimes));
    CHECK(sometimes == MPI_KEYVAL_INVALID);
    say("the keys are freed");
    MUST(MPI_Comm_free(&comm));
}

static void show_old_names(void)
{
    int key, found;
    const char *word;
    MPI_Comm comm;
    MUST(MPI_Keyval_create(MPI_DUP_FN, say_deleted, &key, NULL));
    MUST(MPI_Attr_put(MPI_COMM_WORLD, key, words[1]));
    MUST(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
    MUST(MPI_Attr_delete(MPI_COMM_WORLD, key));
    MUST(MPI_Attr_get(comm, key, &word, &found));
    say("by the old names: %s, %s", found ? word : "unset", word_at(MPI_COMM_WORLD, key));
    MUST(MPI_Keyval_free(&key));
    MUST(MPI_Comm_free(&comm));
}

/* As libraries do, which keep a private duplicate on the program's communicator. */
static int free_inner(MPI_Comm comm, int key, void *inner, void *extra_state)
{
    (void)comm, (void)key, (void)extra_state;
    int finalized, size = 1;
    MUST(MPI_Finalized(&finalized));
    MUST(MPI_Allreduce(MPI_IN_PLACE, &size, 1, MPI_INT, MPI_SUM, *(MPI_Comm *)inner));
    say("freeing a private communicator of %d; finalized %d", size, finalized);
    return MPI_Comm_free(inner);
}

static void leave_for_finalize(void)
{
    static MPI_Comm inner;
    int keys[3];
    MUST(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, say_deleted, &keys[0], NULL));
    MUST(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_inner, &keys[1], NULL));
    MUST(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, say_deleted, &keys[2], NULL));
    MUST(MPI_Comm_dup(MPI_COMM_WORLD, &inner));
    MUST(MPI_Comm_set_attr(MPI_COMM_SELF, keys[2], words[0]));
    MUST(MPI_Comm_set_attr(MPI_COMM_SELF, keys[1], &inner));
    MUST(MPI_Comm_set_attr(MPI_COMM_SELF, keys[0], words[1]));
    for (int i = 0; i < LENGTH(keys); i++) {
        MUST(MPI_Comm_free_keyval(&keys[i]));
    }
}

static void show_and_free_info(MPI_Info *info)
{
    int count;
    MUST(MPI_Info_get_nkeys(*info, &count));
    for (int i = 0; i < count; i++) {
        char key[MPI_MAX_INFO_KEY], value[MPI_MAX_INFO_VAL + 1], cut[4];
        int length, found;
        MUST(MPI_Info_get_nthkey(*info, i, key));
        MUST(MPI_Info_get_valuelen(*info, key, &length, &found));
        MUST(MPI_Info_get(*info, key, length, value, &found));
        MUST(MPI_Info_get(*info, key, LENGTH(cut) - 1, cut, &found));
        say("%d of %d: %s is \"%s\", %d long, or cut \"%s\"", i, count, key, value, length, cut);
    }
    MUST(MPI_Info_free(info));
    CHECK(*info == MPI_INFO_NULL);
}

static void show_info(void)
{
    MPI_Info info, copy;
    MUST(MPI_Info_create(&info));
    MUST(MPI_Info_set(info, "zebra", "striped"));
    MUST(MPI_Info_set(info, "ant", "small"));
    MUST(MPI_Info_set(info, "Ant", "ok"));
    MUST(MPI_Info_set(info, "zebra", "black and white"));
    MUST(MPI_Info_dup(info, &copy));
    MUST(MPI_Info_delete(info, "ant"));

    char value[16] = "untouched";
    int found;
    MUST(MPI_Info_get(info, "ant", LENGTH(value) - 1, value, &found));
    say("a deleted key: found %d, %s", found, value);
    show_and_free_info(&info);
    show_and_free_info(&copy);

    MUST(MPI_Info_get(MPI_INFO_ENV, "maxprocs", LENGTH(value) - 1, value, &found));
    say("maxprocs: %s", found ? value : "unset");
}

/* MPI 4 added the function, and lets info objects be used at any time. */
static void check_get_string(void)
{
#if MPI_VERSION >= 4
    MPI_Info info;
    char value[4] = "abc";
    int room = 0, found;
    MUST(MPI_Info_create(&info));
    MUST(MPI_Info_set(info, "key", "value"));
    MUST(MPI_Info_get_string(info, "key", &room, value, &found));
    CHECK(found && room == 6 && strcmp(value, "abc") == 0);
    room = LENGTH(value);
    MUST(MPI_Info_get_string(info, "other", &room, value, &found));
    CHECK(!found && room == LENGTH(value));
    MUST(MPI_Info_get_string(info, "key", &room, value, &found));
    CHECK(found && room == 6 && strcmp(value, "val") == 0);
    MUST(MPI_Info_free(&info));
#endif
}

int main(int argc, char **argv)
{
    check_get_string();
    compat_init(&argc, &argv);
    self_checked("MPI_Info_get_string, and info objects outside MPI_Init, which Open MPI lacks");
    show_predefined();
    show_callbacks();
    show_old_names();
    show_info();
    leave_for_finalize();
    MUST(MPI_Finalize());
    say("finalized");
    check_get_string();
    return 0;
}
