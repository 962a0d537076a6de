/* Where StarPU 1.4 has this header. */
#include "../starpu_heteroprio.h"
