/* For a program or a library that uses both interfaces. */
#ifndef RIGEL_STARPU_RIGEL_H
#define RIGEL_STARPU_RIGEL_H

#include <rigel.h>
#include <starpu.h>

STARPU_RIGEL_BEGIN

/* The handle that stands for this one in Rigel's own calls. End it through StarPU's. */
rigel_handle starpu_rigel_handle(starpu_data_handle_t handle);

STARPU_RIGEL_END

#endif
