/* The check of its operands that the CPU body and the CUDA body share. */
#ifndef VECTOR_SCALE_CHECK_H
#define VECTOR_SCALE_CHECK_H

#include <rigel.h>

/* 0 if the task has the right shape; otherwise what the body should return. */
static inline int vector_scale_check(const rigel_buffer *data, size_t count, size_t arg_size) {
    if (count != 1 || data[0].element_size != sizeof(float) || data[0].ny * data[0].nz != 1)
        return rigel_fail("it takes one vector of floats");
    return arg_size == sizeof(float) ? 0 : rigel_fail("its argument must be one float");
}

#endif
