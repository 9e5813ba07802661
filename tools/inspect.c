#include "tools/inspect.h"

#include "base/abi.h"
#include "base/binary.h"

#include <ctype.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LINE_WIDTH = 80
};

typedef struct {
    const char *const *supported;
    size_t count;
    const char *file;                /* The one being read. */
    char *named[RUCT_ABI_OTHER + 1]; /* The first library of each ABI. */
    int unsupported;
    int column; /* 0 until the file has had a line. */
    bool fortran;
    bool cxx;
} findings;

/* The libraries for Open MPI and MPICH have these too; see src/mpi/abi/removed.c. */
static const char *const removed[] = {
    "MPI_Address",     "MPI_Errhandler_create", "MPI_Errhandler_get", "MPI_Errhandler_set",
    "MPI_Type_extent", "MPI_Type_hindexed",     "MPI_Type_hvector",   "MPI_Type_lb",
    "MPI_Type_struct", "MPI_Type_ub",
};

static bool is_listed(const char *name, const char *const *list, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(name, list[i]) == 0) {
            return true;
        }
    }
    return false;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_unsupported(const findings *found, const char *symbol)
{
    const char *name = symbol + (symbol[0] == 'P');
    bool extension = starts_with(name, "MPIX_");
    const char *rest = name + strlen("MPI_") + extension;
    /* Variables are all capitals. */
    if ((!extension && !starts_with(name, "MPI_")) || !isupper(rest[0]) ||
        strpbrk(rest, "abcdefghijklmnopqrstuvwxyz") == NULL) {
        return false;
    }
    /* Open MPI 4 has as extensions what became standard later. */
    char standard[128];
    snprintf(standard, sizeof standard, "MPI_%s", rest);
    return !is_listed(name, found->supported, found->count) &&
           !is_listed(standard, found->supported, found->count) &&
           !is_listed(name, removed, RUCT_LENGTH(removed));
}

static void note_import(const char *name, void *context)
{
    findings *found = context;
    found->fortran |= starts_with(name, "mpi_comm_rank_") || starts_with(name, "mpi_init_");
    found->cxx |= strcmp(name, "_ZN3MPI10COMM_WORLDE") == 0;
    if (!is_unsupported(found, name)) {
        return;
    }
    if (found->unsupported++ == 0) {
        printf("Unsupported functions that it imports; only a call to one fails:");
    }
    if (found->column == 0) {
        printf("\n  %s:", found->file);
    }
    if (found->column == 0 || found->column + (int)strlen(name) >= LINE_WIDTH) {
        found->column = printf("\n     ") - 1;
    }
    found->column += printf(" %s", name);
}

static void note_library(const char *name, void *context)
{
    findings *found = context;
    ruct_abi abi = ruct_abi_classify(name).abi;
    if (found->named[abi] == NULL) {
        found->named[abi] = strdup(name);
    }
}

static bool read_file(findings *found, const char *path)
{
    found->file = path;
    found->column = 0;
    return ruct_binary_visit(path, RUCT_BINARY_NEEDS, note_library, found) &&
           ruct_binary_visit(path, RUCT_BINARY_IMPORTS, note_import, found);
}

/* Only the loader knows which files a program gets, so ldd is asked. */
static ruct_error read_libraries(findings *found, char *path)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot make a pipe");
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    pid_t child;
    int error =
        posix_spawnp(&child, "ldd", &actions, NULL, (char *[]){"ldd", "--", path, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    FILE *lines = error == 0 ? fdopen(ends[0], "r") : NULL;
    if (lines == NULL) {
        close(ends[0]);
        return ruct_fail(RUCT_ERR_SYSTEM, "cannot run ldd, which lists a program's libraries");
    }
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, lines) > 0) {
        char *arrow = strstr(line, " => ");
        char *file = arrow != NULL ? arrow + strlen(" => ") : line + strspn(line, "\t");
        char *end = strstr(file, " (0x");
        if (end == NULL) {
            continue;
        }
        *end = '\0';
        if (ruct_abi_classify(file).abi == RUCT_ABI_NONE) {
            read_file(found, file);
        }
    }
    free(line);
    fclose(lines);
    waitpid(child, NULL, 0);
    return RUCT_OK;
}

static void print_summary(const findings *found)
{
    int abis = 0;
    for (ruct_abi abi = RUCT_ABI_STANDARD; abi < RUCT_ABI_OTHER; abi++) {
        /* -lructmpi links the standard ABI's library too, but that for Open MPI takes every
         * call. */
        bool shadowed = abi == RUCT_ABI_STANDARD && found->named[RUCT_ABI_OPENMPI] != NULL;
        if (found->named[abi] != NULL && !shadowed) {
            printf("It needs %s (%s), which ructmpi has.\n", ruct_abis[abi].title,
                   found->named[abi]);
            abis++;
        }
    }
    if (found->named[RUCT_ABI_OTHER] != NULL) {
        printf("It needs %s, whose ABI ructmpi does not have; rebuild it with ructcc.\n",
               found->named[RUCT_ABI_OTHER]);
    } else if (abis == 0) {
        printf("It names no MPI library. It may load one later, or hold one that cannot be "
               "replaced.\n");
    } else if (abis > 1) {
        printf("It cannot run: a process can use only one ABI.\n");
    } else if (found->unsupported == 0) {
        printf("It imports no unsupported C function.\n");
    }
    if (found->fortran) {
        printf("It imports MPI's Fortran bindings, and runs only if it never calls them.\n");
    }
    if (found->cxx) {
        printf("It cannot run: it uses MPI's C++ bindings (MPI::).\n");
    }
}

ruct_error ruct_inspect(const char *command, const char *const *supported, size_t count)
{
    char *path = ruct_binary_find(command);
    if (path == NULL) {
        return ruct_fail(RUCT_ERR_ARG, "%.256s is no file here or on PATH", command);
    }
    findings found = {.supported = supported, .count = count};
    ruct_error error =
        read_file(&found, path)
            ? read_libraries(&found, path)
            : ruct_fail(RUCT_ERR_ARG,
                        "%.256s is not a readable 64-bit program or library; for a script, name "
                        "the program that it runs",
                        path);
    if (found.unsupported > 0) {
        printf("\n");
    }
    if (error == RUCT_OK) {
        print_summary(&found);
    }
    for (size_t i = 0; i < RUCT_LENGTH(found.named); i++) {
        free(found.named[i]);
    }
    free(path);
    return error;
}
