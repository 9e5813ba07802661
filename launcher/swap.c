/* There are two means. lib/ructmpi, first on LD_LIBRARY_PATH, disturbs nothing, but loses to a
 * DT_RPATH, an absolute path or a script that sets the variable. The auditor (swap/auditor.c) beats
 * them all, but a few programs cannot bear it.
 */
#include "launcher/swap.h"

#include "base/abi.h"
#include "base/binary.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef enum {
    FIRST,
    LAST
} position;

/* Adds to a list that colons part. Jobs may nest, and an auditor must not be named twice. */
static ruct_status add_to_list(const char *variable, position where, const char *item)
{
    const char *old = getenv(variable);
    old = old != NULL ? old : "";
    size_t length = strlen(item);
    if (where == FIRST && strncmp(old, item, length) == 0 && strchr(":", old[length]) != NULL) {
        return RUCT_OK;
    }
    char *list;
    if (asprintf(&list, "%s%s%s", where == FIRST ? item : old, *old != '\0' ? ":" : "",
                 where == FIRST ? old : item) < 0) {
        return ruct_fail_no_memory("a variable");
    }
    int failed = setenv(variable, list, 1);
    free(list);
    return failed ? ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot set %s", variable) : RUCT_OK;
}

/* Adds a file of our tree, if the loader can be told of it. */
static ruct_status add_path(const char *variable, position where, const char *file)
{
    char path[PATH_MAX + 32] = "";
    if (readlink("/proc/self/exe", path, PATH_MAX - 1) <= 0) {
        return RUCT_OK;
    }
    for (int level = 0; level < 2 && strrchr(path, '/') != NULL; level++) {
        *strrchr(path, '/') = '\0';
    }
    /* The loader would take a path with one of these in it for two. */
    if (strpbrk(path, ":;") != NULL) {
        return RUCT_OK;
    }
    snprintf(path + strlen(path), sizeof path - strlen(path), "/%s", file);
    return access(path, R_OK) == 0 ? add_to_list(variable, where, path) : RUCT_OK;
}

ruct_status ruct_swap_offer_library(void)
{
    return add_path("LD_LIBRARY_PATH", LAST, "lib");
}

typedef struct {
    bool for_us;     /* Linked with our standard library. */
    bool for_others; /* Linked for another ABI, so its libraries may name another MPI's. */
    bool fragile;
} command_traits;

static void note_library(const char *name, void *context)
{
    command_traits *traits = context;
    ruct_library library = ruct_abi_classify(name);
    if (library.abi == RUCT_ABI_STANDARD && library.kind == RUCT_LIBRARY_OURS) {
        traits->for_us = true;
    } else if (library.abi != RUCT_ABI_NONE) {
        traits->for_others = true;
    }
    /* With an auditor, glibc fixes the room for thread-local data before it has seen these. */
    traits->fragile |= strncmp(name, "libtsan.", 8) == 0 || strncmp(name, "liblsan.", 8) == 0;
}

/* Every word is looked at, since the program may follow env, time or gdb. */
static bool wants_auditor(char *const *argv)
{
    command_traits traits = {0};
    for (char *const *word = argv; *word != NULL; word++) {
        /* With any auditor, Valgrind reports a bad free in the loader. */
        traits.fragile |= strcmp(basename(*word), "valgrind") == 0;
        char *path = word == argv ? ruct_binary_find(*word) : NULL;
        if (path != NULL || access(*word, X_OK) == 0) {
            ruct_binary_visit(path != NULL ? path : *word, RUCT_BINARY_NEEDS, note_library,
                              &traits);
        }
        free(path);
    }
    return !traits.fragile && (traits.for_others || !traits.for_us);
}

ruct_status ruct_swap_apply(char *const *argv)
{
    RUCT_TRY(add_path("LD_LIBRARY_PATH", FIRST, "lib/ructmpi"));
    if (!wants_auditor(argv)) {
        return RUCT_OK;
    }
    /* Room for libraries such as jemalloc; see note_library. Every thread's stack pays for it. */
    RUCT_TRY(add_to_list("GLIBC_TUNABLES", FIRST, "glibc.rtld.optional_static_tls=8192"));
    return add_path("LD_AUDIT", FIRST, "lib/ructmpi/auditor.so");
}

ruct_status ruct_swap_forbid_others(void)
{
    /* MPICH fails to write to this descriptor, and Open MPI prints the name that it cannot find. */
    if (setenv("PMI_FD", "2147483647", 1) != 0 ||
        setenv("OMPI_MCA_pml", "none--this-job-of-ructrun-cannot-run-on-Open-MPI", 1) != 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot set a variable");
    }
    return RUCT_OK;
}
