#pragma once

#include <rigel.h>

// y += a * x, for the operands x and y and the argument a.
extern "C" const rigel_cuda_body saxpy_cuda;
