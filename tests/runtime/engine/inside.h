/* What these tests need from inside the library, whose headers clash with cmocka's. */
#ifndef RIGEL_TESTS_INSIDE_H
#define RIGEL_TESTS_INSIDE_H

#include <rigel/cuda_body.h>

/* True from the fault on, even before the device is given up. */
bool has_faulted(int device);

/* Calls a body as the CUDA driver does. */
rigel_status launch_directly(const rigel_cuda_body *cuda, const rigel_call *call);

#endif
