/* Finds code in the process that was built for the real StarPU. Its structs and constants differ
 * from the layer's, so it would corrupt memory. Any thread may ask, also before init. */
#ifndef RIGEL_STARPU_BASE_MIXING_H
#define RIGEL_STARPU_BASE_MIXING_H

#include "base/layer.h"

/* Ends the program with a report if there is such code. */
void refuse_mixing(call_site site);

#endif
