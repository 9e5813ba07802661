/* Loads each library that it is given, as Python does, and prints what its function returns. */
#include <mpi.h>

#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    MPI_Init(NULL, NULL);
    for (int i = 1; i < argc; i++) {
        void *plugin = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
        if (plugin == NULL) {
            puts(dlerror());
            return 1;
        }
        printf("%d\n", ((int (*)(void))dlsym(plugin, "count_ranks"))());
    }
    return MPI_Finalize();
}
