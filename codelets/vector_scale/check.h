/* The check of its operands that the CPU body and the CUDA body share. */
#ifndef VECTOR_SCALE_CHECK_H
#define VECTOR_SCALE_CHECK_H

#include <rigel.h>

/* 0 if the task has the right shape; otherwise what the body should return. */
static inline int vector_scale_check(const rigel_call *call) {
    if (call->count != 1 || call->data[0].element_size != sizeof(float) ||
        call->data[0].ny * call->data[0].nz != 1)
        return rigel_fail("it takes one vector of floats");
    return call->arg_size == sizeof(float) ? 0 : rigel_fail("its argument must be one float");
}

#endif
