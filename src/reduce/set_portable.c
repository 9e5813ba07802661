/* The kernels for any CPU. */
#define SET ruct_kernels_portable
#include "reduce/set_template.h"
