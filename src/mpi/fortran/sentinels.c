#include "mpi/fortran/sentinels.h"

/* The linker warns of a common block that wants more alignment than its definition has. */
#define DEFINE(name, symbol, bytes) _Alignas(64) char ruct_f_##name[bytes];
RUCT_F_SENTINELS(DEFINE)
