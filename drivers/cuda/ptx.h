/* Rigel's own kernels are PTX text that the driver compiles, so the library builds without nvcc. */
#ifndef RIGEL_DRIVERS_CUDA_PTX_H
#define RIGEL_DRIVERS_CUDA_PTX_H

#include "cuda/api.h"

#include <stdatomic.h>

#define PTX_HEADER ".version 6.0\n.target sm_50\n.address_size 64\n"

struct ptx_kernel {
    CUmodule module;
    _Atomic(CUfunction) function; /* NULL until it is loaded */
};

/* Loads the kernel called `name`, unless that is done. It may wait for running kernels. For any
 * thread that has entered the device. */
CUresult ptx_load(struct ptx_kernel *kernel, const char *text, const char *name);
void ptx_unload(struct ptx_kernel *kernel);

#endif
