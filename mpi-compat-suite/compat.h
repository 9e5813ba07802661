/* What the suite's programs share. They are built against several MPI libraries, and what they
 * `say` is compared, so nothing here depends on a library's handles, codes or timing.
 */
#pragma once

#include <mpi.h>

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* LARGE(MPI_Send) is MPI_Send_c in a library that has the large-count forms, and else MPI_Send.
 * The two types are those of the counts and displacements that such a call takes by address. */
#if MPI_VERSION >= 4
#define LARGE(function) function##_c
typedef MPI_Count large_count;
typedef MPI_Aint large_displacement;
#else
#define LARGE(function) function
typedef int large_count;
typedef int large_displacement;
#endif

/* Whether this is another library than ructmpi: see self_checked. The header cannot say, since an
 * object that was compiled for Open MPI runs on both. */
#define IS_PEER compat_is_peer()

static inline int compat_is_peer(void)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    return strncmp(version, "ructmpi", strlen("ructmpi")) != 0;
}

/* Ends the job, and fails the program, unless the condition holds. */
#define CHECK(condition) ((condition) ? (void)0 : compat_fail(__FILE__, __LINE__, #condition))
#define MUST(call) CHECK((call) == MPI_SUCCESS)

/* Set by compat_init. */
static int world_rank, world_size;
static FILE *compat_log;

__attribute__((noreturn)) static inline void compat_fail(const char *file, int line,
                                                         const char *condition)
{
    fprintf(stderr, "%s:%d: rank %d: this does not hold: %s\n", file, line, world_rank, condition);
    _Exit(99);
}

/* For a program that calls MPI_Init_thread itself. Launchers may tear or drop lines, so under the
 * runner the ranks append theirs to a file. */
static inline void compat_attach(void)
{
    MUST(MPI_Comm_rank(MPI_COMM_WORLD, &world_rank));
    MUST(MPI_Comm_size(MPI_COMM_WORLD, &world_size));
    const char *path = getenv("COMPAT_LOG");
    compat_log = path ? fopen(path, "a") : stdout;
    CHECK(compat_log && setvbuf(compat_log, NULL, _IOLBF, BUFSIZ) == 0);
}

static inline void compat_init(int *argc, char ***argv)
{
    MUST(MPI_Init(argc, argv));
    compat_attach();
}

/* Writes one line, which must be the same under every library. Order matters within a rank only. */
__attribute__((format(printf, 1, 2))) static inline void say(const char *format, ...)
{
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    CHECK(length >= 0 && length < LENGTH(line));
    fprintf(compat_log, "%d: %s\n", world_rank, line);
}

/* Says in the suite's report that the peer is no oracle for something, and why. */
static inline void self_checked(const char *what_and_why)
{
    if (world_rank == 0) {
        fprintf(compat_log, "note: %s\n", what_and_why);
    }
}

/* Stands for a buffer in what a program says (FNV-1a). Padding bytes count, so clear them. */
static inline unsigned digest(const void *data, size_t size)
{
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < size; i++) {
        hash = (hash ^ ((const unsigned char *)data)[i]) * 16777619U;
    }
    return hash;
}

/* Zeroed memory, never NULL. */
static inline void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size ? size : 1);
    CHECK(memory);
    return memory;
}

/* The name of an error code's class, such as "MPI_ERR_RANK". */
static inline const char *class_name(int code)
{
#define CLASS(name)                      \
    {                                    \
        MPI_ERR_##name, "MPI_ERR_" #name \
    }
    static const struct {
        int value;
        const char *name;
    } classes[] = {CLASS(ARG),        CLASS(BUFFER),     CLASS(COMM),     CLASS(COUNT),
                   CLASS(DIMS),       CLASS(GROUP),      CLASS(INFO),     CLASS(INFO_KEY),
                   CLASS(INFO_NOKEY), CLASS(INFO_VALUE), CLASS(INTERN),   CLASS(IN_STATUS),
                   CLASS(KEYVAL),     CLASS(NO_MEM),     CLASS(OP),       CLASS(OTHER),
                   CLASS(PENDING),    CLASS(RANK),       CLASS(REQUEST),  CLASS(ROOT),
                   CLASS(TAG),        CLASS(TOPOLOGY),   CLASS(TRUNCATE), CLASS(TYPE)};
#undef CLASS
    int value;
    MUST(MPI_Error_class(code, &value));
    for (int i = 0; i < LENGTH(classes); i++) {
        if (classes[i].value == value) {
            return classes[i].name;
        }
    }
    return value == MPI_SUCCESS ? "MPI_SUCCESS" : "another class";
}

/* A rank or a tag as `say` should print it: each library has its own special values. */
static inline int portable_rank(int rank)
{
    if (rank == MPI_ANY_SOURCE) {
        return -1;
    }
    return rank == MPI_PROC_NULL ? -2 : rank == MPI_UNDEFINED ? -3 : rank;
}

static inline int portable_tag(int tag)
{
    return tag == MPI_ANY_TAG ? -1 : tag;
}
