/* The loader's auditor (LD_AUDIT): it answers a request for another MPI's library with ours for
 * that ABI. Unlike a search path, it beats DT_RPATH and absolute paths; unlike a preloaded library,
 * it loads only the ABI that is asked for, and nothing into a program that asks for none.
 *
 * It hooks no calls, so it costs nothing once the libraries are loaded.
 */
#include "base/abi.h"
#include "base/binary.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

/* The loader calls under its lock, and has used one answer before it asks again. */
static char answer[PATH_MAX];
static char folder[PATH_MAX - 64];
static ruct_abi in_use = RUCT_ABI_NONE;

static _Noreturn void refuse(const char *file, const char *why)
{
    dprintf(STDERR_FILENO, "ructmpi: %s %s\n", file, why);
    _exit(EXIT_FAILURE);
}

/* A missing function has a stub that fails when it is called. These variables can have no stub, and
 * the loader would say no more than "undefined symbol". */
static void refuse_variable(const char *name, void *file)
{
    if (ruct_abi_is_of_cxx(name)) {
        refuse(file, "uses MPI's C++ bindings (MPI::), which MPI 3 removed and ructmpi does not "
                     "have; call the C functions, or use the program's own MPI");
    }
}

static void check_user_of_bindings(const struct link_map *user)
{
    char path[PATH_MAX];
    if (realpath(user->l_name[0] != '\0' ? user->l_name : "/proc/self/exe", path) != NULL) {
        ruct_binary_visit(path, RUCT_BINARY_IMPORTS, refuse_variable, path);
    }
}

/* Programs that choose an ABI at run time, as mpi4py's wheels do, ask for a name with no version.
 */
static ruct_library classify_request(const char *name)
{
    ruct_library wanted = ruct_abi_classify(name);
    char path[PATH_MAX];
    if (wanted.abi == RUCT_ABI_NONE || strchr(name, '/') == NULL) {
        if (strcmp(name, "libmpi.so") == 0) {
            wanted.abi = in_use != RUCT_ABI_NONE ? in_use : RUCT_ABI_OPENMPI;
        } else if (strcmp(name, "libmpich.so") == 0) {
            wanted.abi = RUCT_ABI_MPICH;
        } else if (strcmp(name, "libmpi_abi.so") == 0) {
            wanted.abi = RUCT_ABI_STANDARD;
        }
    } else if (realpath(name, path) == NULL) {
        wanted.abi = RUCT_ABI_NONE; /* A program that tries several places must see it fail. */
    } else if (wanted.abi == RUCT_ABI_OTHER && ruct_abi_classify(path).abi != RUCT_ABI_NONE) {
        wanted = ruct_abi_classify(path);
    }
    return wanted;
}

EXPORT unsigned la_version(unsigned version)
{
#ifdef __aarch64__
    /* Under any auditor, glibc before 2.35 destroys register x8 in lazily bound calls. */
    if (version < 2) {
        return 0;
    }
#endif
    Dl_info self;
    if (dladdr(folder, &self) == 0 || strrchr(self.dli_fname, '/') == NULL) {
        return 0;
    }
    snprintf(folder, sizeof folder, "%s", self.dli_fname);
    for (int level = 0; level < 2 && strrchr(folder, '/') != NULL; level++) {
        *strrchr(folder, '/') = '\0';
    }
    /* What we use is the same in all versions, and on aarch64 a loader takes only its own. */
    return version;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): link.h declares it. */
EXPORT char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag)
{
    ruct_library wanted = flag == LA_SER_ORIG ? classify_request(name) : (ruct_library){0};
    if (wanted.abi == RUCT_ABI_NONE || wanted.abi == RUCT_ABI_OTHER ||
        wanted.kind == RUCT_LIBRARY_OURS) {
        return (char *)name;
    }
    if (wanted.kind == RUCT_LIBRARY_CXX) {
        check_user_of_bindings((const struct link_map *)*cookie);
    }
    snprintf(answer, sizeof answer, "%s/%s", folder,
             wanted.kind == RUCT_LIBRARY_FORTRAN ? ruct_abis[wanted.abi].fortran_library
                                                 : ruct_abis[wanted.abi].library);
    return answer;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): link.h declares it. */
EXPORT unsigned la_objopen(struct link_map *map, Lmid_t lmid, uintptr_t *cookie)
{
    (void)lmid, (void)cookie;
    ruct_library loaded = ruct_abi_classify(map->l_name);
    if (loaded.abi == RUCT_ABI_OTHER) {
        refuse(map->l_name, "is an MPI library whose ABI ructmpi does not have; rebuild the "
                            "program with ructcc, or start it with its own MPI's launcher");
    }
    if (in_use == RUCT_ABI_NONE) {
        in_use = loaded.abi;
    }
    return 0;
}
