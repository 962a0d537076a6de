/* CUDA bodies as tutorials teach them. Each adds 1 to one number, slowly enough to lose the update
 * if it is out of order. habits_cuda.cu is built once with each kind of default stream. */
#ifndef RIGEL_TESTS_HABITS_H
#define RIGEL_TESTS_HABITS_H

#include <rigel.h>

struct habits {
    const rigel_cuda_body *on_the_stream, *without_a_stream, *with_thrust, *with_memcpy;
    void (*launch)(void *number); /* on the default stream */
};

extern const struct habits legacy_habits, per_thread_habits;

#endif
