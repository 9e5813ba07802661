/* Windows of every flavour, their epochs, and each kind of access. */
#include "compat.h"

enum {
    ITEMS = 12,
    FLAVOURS = 3
};

static int next, previous;

typedef struct {
    MPI_Win handle;
    int *own;
    MPI_Aint at_next; /* The displacement of the next rank's first item. */
    MPI_Aint step;    /* From one item to the next. */
} window;

static window open_window(int flavour)
{
    window w = {.step = 1};
    MPI_Aint size = ITEMS * sizeof(int);
    if (flavour == 0) {
        MUST(LARGE(MPI_Win_allocate)(size, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &w.own,
                                     &w.handle));
        return w;
    }
    w.own = allocate(ITEMS, sizeof(int));
    if (flavour == 1) {
        MUST(LARGE(MPI_Win_create)(w.own, size, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD,
                                   &w.handle));
        return w;
    }
    MPI_Aint address;
    MUST(MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &w.handle));
    MUST(MPI_Win_attach(w.handle, w.own, size));
    MUST(MPI_Get_address(w.own, &address));
    MUST(MPI_Sendrecv(&address, 1, MPI_AINT, previous, 0, &w.at_next, 1, MPI_AINT, next, 0,
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    w.step = sizeof(int);
    return w;
}

static void close_window(window *w, int flavour)
{
    if (flavour == 2) {
        MUST(MPI_Win_detach(w->handle, w->own));
    }
    MUST(MPI_Win_free(&w->handle));
    CHECK(w->handle == MPI_WIN_NULL);
    if (flavour != 0) {
        free(w->own);
    }
}

static void show(const char *what, const int *items, int count)
{
    char text[256] = "";
    for (int i = 0; i < count; i++) {
        snprintf(text + strlen(text), sizeof text - strlen(text), " %d", items[i]);
    }
    say("%s:%s", what, text);
}

/* The arguments that name `count` ints of the next rank, from item `first` on. */
#define NEXT(w, first, count) next, (w)->at_next + (first) * (w)->step, (count), MPI_INT

static void with_fences(const window *w)
{
    int given[] = {world_rank, 20, 30, 40}, got[4] = {0};
    for (int i = 0; i < ITEMS; i++) {
        w->own[i] = 100 * world_rank + i;
    }
    MPI_Datatype every_other;
    MUST(MPI_Type_vector(2, 1, 2, MPI_INT, &every_other));
    MUST(MPI_Type_commit(&every_other));
    MUST(MPI_Win_fence(MPI_MODE_NOPRECEDE, w->handle));
    MUST(MPI_Put(given, 2, MPI_INT, next, w->at_next, 1, every_other, w->handle));
    MUST(LARGE(MPI_Put)(given, 1, every_other, NEXT(w, 4, 2), w->handle));
    MUST(MPI_Get(got, 1, every_other, NEXT(w, 6, 2), w->handle));
    MUST(LARGE(MPI_Get)(&got[1], 1, MPI_INT, NEXT(w, 8, 1), w->handle));
    MUST(MPI_Accumulate(given, 2, MPI_INT, NEXT(w, 9, 2), MPI_SUM, w->handle));
    MUST(LARGE(MPI_Accumulate)(&given[3], 1, MPI_INT, NEXT(w, 11, 1), MPI_REPLACE, w->handle));
    MUST(MPI_Put(given, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, w->handle));
    MUST(MPI_Type_free(&every_other));
    MUST(MPI_Win_fence(MPI_MODE_NOSUCCEED, w->handle));
    show("after a fence", w->own, ITEMS);
    show("got", got, LENGTH(got));
}

static MPI_Group group_of(MPI_Win win, int rank)
{
    MPI_Group all, one;
    MUST(MPI_Win_get_group(win, &all));
    MUST(MPI_Group_incl(all, 1, &rank, &one));
    MUST(MPI_Group_free(&all));
    return one;
}

static void with_groups(const window *w)
{
    MPI_Group origin = group_of(w->handle, previous), target = group_of(w->handle, next);
    for (int round = 0, ended = 0; round < 2; round++) {
        int given = 1000 * (round + 1) + world_rank;
        MUST(MPI_Win_post(origin, 0, w->handle));
        MUST(MPI_Win_start(target, 0, w->handle));
        MUST(MPI_Put(&given, 1, MPI_INT, NEXT(w, round, 1), w->handle));
        MUST(MPI_Win_complete(w->handle));
        if (round == 0) {
            MUST(MPI_Win_wait(w->handle));
        }
        while (round == 1 && !ended) {
            MUST(MPI_Win_test(w->handle, &ended));
        }
        show("after an exposure", w->own, 2);
    }
    MUST(MPI_Group_free(&origin));
    MUST(MPI_Group_free(&target));
}

static void with_locks(const window *w)
{
    MPI_Win win = w->handle;
    int given[] = {3, 5000}, got[6] = {0}, expected = 20;
    MUST(MPI_Barrier(MPI_COMM_WORLD));
    MUST(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, win));
    MUST(MPI_Get_accumulate(given, 2, MPI_INT, got, 2, MPI_INT, NEXT(w, 0, 2), MPI_MAX, win));
    MUST(LARGE(MPI_Get_accumulate)(NULL, 0, MPI_INT, &got[2], 1, MPI_INT, NEXT(w, 1, 1), MPI_NO_OP,
                                   win));
    MUST(MPI_Fetch_and_op(given, &got[3], MPI_INT, next, w->at_next + 3 * w->step, MPI_PROD, win));
    for (int i = 4; i < 6; i++) {
        MUST(MPI_Compare_and_swap(&given[i - 4], &expected, &got[i], MPI_INT, next,
                                  w->at_next + 2 * w->step, win));
        MUST(MPI_Win_flush(next, win));
    }
    MUST(MPI_Win_flush_local(next, win));
    MUST(MPI_Win_unlock(next, win));
    show("fetched", got, LENGTH(got));
    MUST(MPI_Barrier(MPI_COMM_WORLD));

    MPI_Request requests[8];
    MUST(MPI_Win_lock_all(0, win));
    MUST(MPI_Rput(given, 1, MPI_INT, NEXT(w, 4, 1), win, &requests[0]));
    MUST(LARGE(MPI_Rput)(given, 1, MPI_INT, NEXT(w, 5, 1), win, &requests[1]));
    MUST(MPI_Rget(&got[0], 1, MPI_INT, NEXT(w, 0, 1), win, &requests[2]));
    MUST(LARGE(MPI_Rget)(&got[1], 1, MPI_INT, NEXT(w, 1, 1), win, &requests[3]));
    MUST(MPI_Raccumulate(given, 1, MPI_INT, NEXT(w, 6, 1), MPI_BXOR, win, &requests[4]));
    MUST(LARGE(MPI_Raccumulate)(given, 1, MPI_INT, NEXT(w, 7, 1), MPI_MIN, win, &requests[5]));
    MUST(MPI_Rget_accumulate(given, 1, MPI_INT, &got[2], 1, MPI_INT, NEXT(w, 8, 1), MPI_SUM, win,
                             &requests[6]));
    MUST(LARGE(MPI_Rget_accumulate)(given, 1, MPI_INT, &got[3], 1, MPI_INT, NEXT(w, 8, 1), MPI_SUM,
                                    win, &requests[7]));
    MPI_Status statuses[LENGTH(requests)];
    MUST(MPI_Waitall(LENGTH(requests), requests, statuses));
    show("requested", got, 4);
    MUST(MPI_Win_flush_local_all(win));
    MUST(MPI_Win_flush_all(win));
    MUST(MPI_Barrier(MPI_COMM_WORLD));
    MUST(MPI_Win_sync(win));
    show("after the locks", w->own, ITEMS);
    MUST(MPI_Win_unlock_all(win));
    MUST(MPI_Barrier(MPI_COMM_WORLD));
}

static void describe(MPI_Win win, const void *own)
{
    void *base;
    MPI_Aint *size;
    int *unit, *flavour, *model, found[5];
    MUST(MPI_Win_get_attr(win, MPI_WIN_BASE, &base, &found[0]));
    MUST(MPI_Win_get_attr(win, MPI_WIN_SIZE, &size, &found[1]));
    MUST(MPI_Win_get_attr(win, MPI_WIN_DISP_UNIT, &unit, &found[2]));
    MUST(MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, &flavour, &found[3]));
    MUST(MPI_Win_get_attr(win, MPI_WIN_MODEL, &model, &found[4]));
    CHECK(found[0] && found[1] && found[2] && found[3] && found[4] && *model == MPI_WIN_UNIFIED);
    say("%s, %ld bytes in units of %d, %s",
        *flavour == MPI_WIN_FLAVOR_ALLOCATE  ? "allocated"
        : *flavour == MPI_WIN_FLAVOR_CREATE  ? "created"
        : *flavour == MPI_WIN_FLAVOR_DYNAMIC ? "dynamic"
                                             : "shared",
        (long)*size, *unit,
        base == own          ? "at its base"
        : base == MPI_BOTTOM ? "at the bottom"
                             : "?");
}

static void share_memory(void)
{
    MPI_Comm host;
    MPI_Win win;
    int rank, size, unit, *own, *first, *other;
    MUST(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host));
    MUST(MPI_Comm_rank(host, &rank));
    MUST(MPI_Comm_size(host, &size));
    MUST(MPI_Win_allocate_shared(sizeof(int), sizeof(int), MPI_INFO_NULL, host, &own, &win));
    describe(win, own);
    MPI_Aint bytes;
    large_displacement large_unit;
    MUST(MPI_Win_shared_query(win, MPI_PROC_NULL, &bytes, &unit, &first));
    MUST(LARGE(MPI_Win_shared_query)(win, size - 1, &bytes, &large_unit, &other));
    CHECK(own == first + rank && other == first + size - 1 && bytes == unit && unit == large_unit);
    *own = world_rank;
    MUST(MPI_Win_fence(0, win));
    show("this host's ranks", first, size);
    MUST(MPI_Win_free(&win));
    MUST(LARGE(MPI_Win_allocate_shared)(0, 1, MPI_INFO_NULL, host, &own, &win));
    MUST(MPI_Win_free(&win));
    MUST(MPI_Comm_free(&host));
}

static int say_deleted(MPI_Win win, int key, void *value, void *extra_state)
{
    CHECK(win != MPI_WIN_NULL && key != MPI_KEYVAL_INVALID && extra_state == &next);
    say("deleted: %s", (const char *)value);
    return MPI_SUCCESS;
}

static void say_raised(MPI_Win *win, int *code, ...)
{
    CHECK(*win != MPI_WIN_NULL);
    say("raised: %s", class_name(*code));
}

static void label(void)
{
    MPI_Win win;
    MPI_Info info;
    char text[MPI_MAX_OBJECT_NAME], *own, *value;
    int key, found, length;
    MUST(MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win));
    MUST(MPI_Win_set_name(win, "ledger"));
    MUST(MPI_Win_get_name(win, text, &length));
    say("name: %s (%d)", text, length);
    CHECK(MPI_Win_f2c(MPI_Win_c2f(win)) == win);
#if MPI_VERSION >= 5
    CHECK(MPI_Win_fromint(MPI_Win_toint(win)) == win);
#endif
    MUST(MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, say_deleted, &key, &next));
    MUST(MPI_Win_set_attr(win, key, "first"));
    MUST(MPI_Win_get_attr(win, key, &value, &found));
    say("attribute: %s", found ? value : "unset");
    MUST(MPI_Win_delete_attr(win, key));
    MUST(MPI_Win_set_attr(win, key, "last"));
    MUST(MPI_Win_free_keyval(&key));
    MUST(MPI_Win_free(&win));

    MUST(MPI_Win_create(text, sizeof text, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win));
    MUST(MPI_Info_create(&info));
    MUST(MPI_Info_set(info, "accumulate_ordering", "waw,rar"));
    MUST(MPI_Win_set_info(win, info));
    MUST(MPI_Info_free(&info));
    MUST(MPI_Win_get_info(win, &info));
    MUST(MPI_Info_get(info, "accumulate_ordering", sizeof text - 1, text, &found));
    CHECK(IS_PEER || (found && strcmp(text, "rar,waw") == 0));
    self_checked("the hints in use, which are each library's own");
    MUST(MPI_Info_free(&info));

    MPI_Errhandler handler, in_use;
    MUST(MPI_Win_create_errhandler(say_raised, &handler));
    MUST(MPI_Win_set_errhandler(win, handler));
    MUST(MPI_Win_get_errhandler(win, &in_use));
    CHECK(in_use == handler);
    MUST(MPI_Win_call_errhandler(win, MPI_ERR_OTHER));
    CHECK(MPI_Put(text, -1, MPI_CHAR, 0, 0, 1, MPI_CHAR, win) != MPI_SUCCESS);
    MUST(MPI_Errhandler_free(&in_use));
    MUST(MPI_Errhandler_free(&handler));
    MUST(MPI_Win_free(&win));
}

int main(int argc, char **argv)
{
    compat_init(&argc, &argv);
    next = (world_rank + 1) % world_size;
    previous = (world_rank + world_size - 1) % world_size;
    for (int flavour = 0; flavour < FLAVOURS; flavour++) {
        window w = open_window(flavour);
        describe(w.handle, w.own);
        with_fences(&w);
        with_groups(&w);
        with_locks(&w);
        close_window(&w, flavour);
    }
    share_memory();
    label();
    return MPI_Finalize();
}
