/* Tests of programs that must end with a report. */
#ifndef RIGEL_TESTS_SCENE_H
#define RIGEL_TESTS_SCENE_H

#include "support/shell.h"

#include <starpu.h>

/* Clears the STARPU_* variables, sets these and RIGEL_NCUDA=0, and gives starpu_init's result. */
int try_starpu(const char *assignments, struct starpu_conf *conf);
void start_starpu(const char *assignments);

/* One device beside the CPUs: simulated, or the real GPU. */
void start_starpu_with_device(const char *assignments);

/* Runs this test again in a new process, where the call goes on to `scene`. That must end the
 * process with the status 1, and a report that names each NAMED call. Gives the report. */
const char *must_die(void (*scene)(void));

#define NAMED(call) (announce(__FILE__, __LINE__), call)
void announce(const char *file, int line);

extern struct starpu_codelet increment; /* RW int */
extern struct starpu_codelet broken;    /* RW; it reports cuBLAS error 13 */

starpu_data_handle_t register_int(int *value);
int read_int(starpu_data_handle_t handle); /* by an acquire */
struct starpu_task *task_on(struct starpu_codelet *cl, starpu_data_handle_t handle);

#define OK(call) assert_int_equal(call, 0)

#endif
