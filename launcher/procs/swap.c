/* The swap has two mechanisms. lib/ructmpi, first on LD_LIBRARY_PATH, has no side effects, but a
 * DT_RPATH, an absolute path or a script that sets the variable defeats it. The auditor (LD_AUDIT;
 * see swap/auditor.c) works in all those cases, but a few programs cannot run with one. */
#include "launcher/procs/swap.h"

#include "base/abi.h"
#include "base/binary.h"
#include "base/compiler.h"
#include "launcher/procs/environment.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SWAP_DIRECTORY "/lib/ructmpi"
#define AUDITOR SWAP_DIRECTORY "/auditor.so"
/* More static thread-local storage, for libraries such as jemalloc; see
 * names_auditor_intolerant_library. It is taken from every thread's stack. */
#define STATIC_TLS_TUNABLE "glibc.rtld.optional_static_tls=8192"

/* Variables that make another MPI fail to start. MPICH fails to write to this descriptor, and Open
 * MPI prints the name of the component that it cannot find. */
static const struct {
    const char *name;
    const char *value;
} blockers[] = {
    {"PMI_FD", "2147483647"},
    {"OMPI_MCA_pml", "none--this-job-of-ructrun-cannot-run-on-Open-MPI"},
};

/* Adds the path of a file in this installation to a list, if the file exists. */
static ruct_error add_path(const char *variable, ruct_env_position where, const char *file)
{
    char path[PATH_MAX + 32] = "";
    if (readlink("/proc/self/exe", path, PATH_MAX - 1) <= 0) {
        return RUCT_OK;
    }
    for (int level = 0; level < 2 && strrchr(path, '/') != NULL; level++) {
        *strrchr(path, '/') = '\0';
    }
    if (strpbrk(path, ":;") != NULL) {
        return ruct_fail(RUCT_ERR_SYSTEM,
                         "ructmpi is installed in %.256s, and the loader takes no path with : or ; "
                         "in it; move the installation",
                         path);
    }
    snprintf(path + strlen(path), sizeof path - strlen(path), "%s", file);
    return access(path, R_OK) == 0 ? ruct_env_list_add(variable, where, path) : RUCT_OK;
}

ruct_error ruct_swap_add_library_path(void)
{
    return add_path("LD_LIBRARY_PATH", RUCT_ENV_LAST, "/lib");
}

/* With an auditor, glibc sizes static thread-local storage before it has loaded the program's
 * libraries, and these need too much of it. */
static bool names_auditor_intolerant_library(const char *text)
{
    return text != NULL && (strstr(text, "libtsan.") != NULL || strstr(text, "liblsan.") != NULL);
}

typedef struct {
    bool for_us;     /* Linked with ructmpi's standard-ABI library. */
    bool for_others; /* Linked for another ABI, so it may need another MPI's libraries. */
    bool rejects_auditor;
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
    traits->rejects_auditor |= names_auditor_intolerant_library(name);
}

/* A program that cannot run with an auditor may follow env, time or gdb, so every word of the
 * command is checked. Only the first word can show that no auditor is needed, since a later program
 * that is linked with ructmpi may be just an argument. */
static bool wants_auditor(char *const *argv)
{
    command_traits traits = {.rejects_auditor =
                                 names_auditor_intolerant_library(getenv("LD_PRELOAD"))};
    bool needless = false;
    for (char *const *word = argv; *word != NULL; word++) {
        /* With any auditor, Valgrind reports a bad free in the loader. */
        traits.rejects_auditor |= strcmp(basename(*word), "valgrind") == 0;
        traits.rejects_auditor |=
            strncmp(*word, "LD_PRELOAD=", 11) == 0 && names_auditor_intolerant_library(*word);
        char *path = word == argv ? ruct_binary_find(*word) : NULL;
        if (path != NULL || access(*word, X_OK) == 0) {
            ruct_binary_visit(path != NULL ? path : *word, RUCT_BINARY_NEEDS, note_library,
                              &traits);
        }
        free(path);
        needless |= word == argv && traits.for_us && !traits.for_others;
    }
    return !traits.rejects_auditor && !needless;
}

/* Jobs can nest, even from different installations, and the inner job's swap replaces the outer's.
 */
static ruct_error remove_outer_swap(void)
{
    RUCT_TRY(ruct_env_list_remove("LD_LIBRARY_PATH", SWAP_DIRECTORY));
    RUCT_TRY(ruct_env_list_remove("GLIBC_TUNABLES", STATIC_TLS_TUNABLE));
    return ruct_env_list_remove("LD_AUDIT", AUDITOR);
}

ruct_error ruct_swap_apply(char *const *argv)
{
    RUCT_TRY(remove_outer_swap());
    RUCT_TRY(add_path("LD_LIBRARY_PATH", RUCT_ENV_FIRST, SWAP_DIRECTORY));
    if (!wants_auditor(argv)) {
        return RUCT_OK;
    }
    RUCT_TRY(ruct_env_list_add("GLIBC_TUNABLES", RUCT_ENV_FIRST, STATIC_TLS_TUNABLE));
    return add_path("LD_AUDIT", RUCT_ENV_FIRST, AUDITOR);
}

ruct_error ruct_swap_undo(void)
{
    for (size_t i = 0; i < RUCT_LENGTH(blockers); i++) {
        const char *value = getenv(blockers[i].name);
        if (value != NULL && strcmp(value, blockers[i].value) == 0) {
            unsetenv(blockers[i].name);
        }
    }
    return remove_outer_swap();
}

ruct_error ruct_swap_block_other_mpis(void)
{
    for (size_t i = 0; i < RUCT_LENGTH(blockers); i++) {
        RUCT_TRY(ruct_env_set(blockers[i].name, blockers[i].value));
    }
    return RUCT_OK;
}
