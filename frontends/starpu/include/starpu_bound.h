/* A lower bound on the time of some tasks: the least in which the workers could share them, by
 * Rigel's timings. Dependencies, priorities and copies are left out. */
#include <starpu.h>

#ifndef RIGEL_STARPU_BOUND_H
#define RIGEL_STARPU_BOUND_H

STARPU_RIGEL_BEGIN

/* The bound is for the tasks that are submitted between these two. */
void starpu_bound_start(int dependencies, int priorities);
void starpu_bound_stop(void);

/* In milliseconds, or 0 if some kind of task has not been timed yet. The first result lets workers
 * split a task. The second, which needs `is_integer`, is also no less than the longest task. */
void starpu_bound_compute(double *bound, double *integer_bound, int is_integer);
void starpu_bound_print(FILE *output, int is_integer);

/* The linear program that has the bound as its solution, for lp_solve and in free MPS. */
void starpu_bound_print_lp(FILE *output);
void starpu_bound_print_mps(FILE *output);

STARPU_RIGEL_END

#endif
