/* Two registered ints for the tests of one file. */
#ifndef RIGEL_TESTS_TWO_INTS_H
#define RIGEL_TESTS_TWO_INTS_H

#include "scene.h"

static int x, y;
static starpu_data_handle_t a, b;

static inline void begin(const char *assignments) {
    start_starpu(assignments);
    a = register_int(&x);
    b = register_int(&y);
}

static inline void end(void) {
    starpu_data_unregister(a);
    starpu_data_unregister(b);
    starpu_shutdown();
}

#endif
