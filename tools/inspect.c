#include "tools/inspect.h"

#include "base/abi.h"
#include "base/binary.h"
#include "mpi/abi/mpich/extensions.h"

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
    int column;          /* 0 until the file has had a line. */
    FILE *list;          /* Of those, which is printed after the verdict. */
    char *missing;       /* The first library that the loader does not find, other than MPI's. */
    bool has_cxx_header; /* The file being read was compiled with Open MPI's header for C++. */
    bool cxx;
} findings;

/* The libraries for Open MPI and MPICH have these too; see src/mpi/abi. */
static const char *const foreign[] = {
    "MPI_Address",
    "MPI_Errhandler_create",
    "MPI_Errhandler_get",
    "MPI_Errhandler_set",
    "MPI_Type_extent",
    "MPI_Type_hindexed",
    "MPI_Type_hvector",
    "MPI_Type_lb",
    "MPI_Type_struct",
    "MPI_Type_ub",
    "MPI_Status_c2f08",
    "MPI_Status_f082c",
    "MPI_Status_f082f",
    "MPI_Status_f2f08",
    "MPI_Session_set_info",
    "MPIX_Delete_error_class",
    "MPIX_Delete_error_code",
    "MPIX_Delete_error_string",
};

/* Stubs that their names do not give away. The first is not MPI_Grequest_start by another name. */
static const char *const odd_stubs[] = {"MPIX_Grequest_start", "OMPI_Affinity_str"};

/* That header makes every file import these, so they say nothing of what the program does. */
static const char *const from_cxx_header[] = {
    "MPI_Comm_accept",
    "MPI_Comm_connect",
    "MPI_Comm_spawn",
    "MPI_Comm_spawn_multiple",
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
    if (is_listed(name, odd_stubs, RUCT_LENGTH(odd_stubs))) {
        return true;
    }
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
           !is_listed(name, foreign, RUCT_LENGTH(foreign)) &&
           !(found->has_cxx_header &&
             is_listed(name, from_cxx_header, RUCT_LENGTH(from_cxx_header)));
}

/* A Fortran symbol is the function's name in lower case, with one of a few endings. */
static bool is_unsupported_in_fortran(const char *symbol)
{
#define NAME(function) #function,
    static const char *const stubs[] = {
#include "unsupported.inc"
        RUCT_MPICH_EXTENSIONS(NAME)};
    static const char *const endings[] = {"_", "__", "_f08_", "_f08ts_"};
    const char *name = symbol + (symbol[0] == 'p');
    for (size_t i = 0; starts_with(name, "mpi") && i < RUCT_LENGTH(stubs); i++) {
        size_t length = strlen(stubs[i]);
        if (strncasecmp(name, stubs[i], length) == 0 &&
            is_listed(name + length, endings, RUCT_LENGTH(endings))) {
            return true;
        }
    }
    return false;
}

static void note_cxx_header(const char *name, void *context)
{
    ((findings *)context)->has_cxx_header |= strcmp(name, "_ZN3MPI4CommC2Ev") == 0;
}

static void note_import(const char *name, void *context)
{
    findings *found = context;
    found->cxx |= ruct_abi_is_of_cxx(name);
    if (!is_unsupported(found, name) && !is_unsupported_in_fortran(name)) {
        return;
    }
    found->unsupported++;
    if (found->column == 0) {
        fprintf(found->list, "\n  %s:", found->file);
    }
    if (found->column == 0 || found->column + (int)strlen(name) >= LINE_WIDTH) {
        found->column = fprintf(found->list, "\n     ") - 1;
    }
    found->column += fprintf(found->list, " %s", name);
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
    found->has_cxx_header = false;
    return ruct_binary_visit(path, RUCT_BINARY_NEEDS, note_library, found) &&
           ruct_binary_visit(path, RUCT_BINARY_IMPORTS, note_cxx_header, found) &&
           ruct_binary_visit(path, RUCT_BINARY_IMPORTS, note_import, found);
}

static void note_missing(findings *found, const char *name)
{
    if (found->missing == NULL && ruct_abi_classify(name).abi == RUCT_ABI_NONE) {
        found->missing = strdup(name);
    }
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
            if (arrow != NULL && starts_with(file, "not found")) {
                *arrow = '\0';
                note_missing(found, line + strspn(line, "\t"));
            }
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

/* -lructmpi links the standard ABI's library too, but that for Open MPI takes every call. */
static bool needs(const findings *found, ruct_abi abi)
{
    return found->named[abi] != NULL &&
           (abi != RUCT_ABI_STANDARD || found->named[RUCT_ABI_OPENMPI] == NULL);
}

static void print_verdict(const findings *found)
{
    int abis = 0;
    for (ruct_abi abi = RUCT_ABI_STANDARD; abi < RUCT_ABI_OTHER; abi++) {
        abis += needs(found, abi);
    }
    if (found->named[RUCT_ABI_OTHER] != NULL) {
        printf("It will not run: it needs %s, whose ABI ructmpi does not have; rebuild it with "
               "ructcc.\n",
               found->named[RUCT_ABI_OTHER]);
    } else if (abis > 1) {
        printf("It will not run: a process can use only one ABI.\n");
    } else if (found->cxx) {
        printf("It will not run: it uses MPI's C++ bindings (MPI::).\n");
    } else if (found->missing != NULL) {
        printf("It will not run as it is: the loader does not find %s.\n", found->missing);
    } else if (abis == 0) {
        printf("It may run: it names no MPI library. It may load one later, or hold one that "
               "cannot be replaced.\n");
    } else if (found->unsupported > 0) {
        printf("It will run, unless it calls an unsupported function that is listed below.\n");
    } else {
        printf("It will run: it imports no unsupported function.\n");
    }
}

static void print_findings(const findings *found, const char *list)
{
    print_verdict(found);
    for (ruct_abi abi = RUCT_ABI_STANDARD; abi < RUCT_ABI_OTHER; abi++) {
        if (needs(found, abi)) {
            printf("It needs %s (%s), which ructmpi has.\n", ruct_abis[abi].title,
                   found->named[abi]);
        }
    }
    if (found->unsupported > 0) {
        printf("Unsupported functions that it imports; only a call to one fails:%s\n", list);
    }
}

ruct_error ruct_inspect(const char *command, const char *const *supported, size_t count)
{
    char *path = ruct_binary_find(command);
    if (path == NULL) {
        return ruct_fail(RUCT_ERR_ARG, "%.256s is no file here or on PATH", command);
    }
    char *list = NULL;
    size_t length;
    findings found = {
        .supported = supported, .count = count, .list = open_memstream(&list, &length)};
    if (found.list == NULL) {
        free(path);
        return ruct_fail_no_memory("a list of functions");
    }
    ruct_error error =
        read_file(&found, path)
            ? read_libraries(&found, path)
            : ruct_fail(RUCT_ERR_ARG,
                        "%.256s is not a readable 64-bit program or library; for a script, name "
                        "the program that it runs",
                        path);
    if (fclose(found.list) != 0 && error == RUCT_OK) {
        error = ruct_fail_no_memory("a list of functions");
    }
    if (error == RUCT_OK) {
        print_findings(&found, list);
    }
    free(list);
    free(found.missing);
    for (size_t i = 0; i < RUCT_LENGTH(found.named); i++) {
        free(found.named[i]);
    }
    free(path);
    return error;
}
