/* The kernels for AVX2 and F16C. */
#define SET ruct_kernels_avx2
#include "reduce/set_template.h"
