/* The kernels for AVX-512 F, BW, VL and DQ. */
#define SET ruct_kernels_avx512
#include "reduce/set_template.h"
