/* The environment, the clock, and tasks that the library makes. */
#include <starpu.h>

#ifndef RIGEL_STARPU_HELPER_H
#define RIGEL_STARPU_HELPER_H

STARPU_RIGEL_BEGIN

char *starpu_getenv(const char *name);

/* The first two give -1 for a variable that is not set. */
int starpu_get_env_number(const char *name);
int starpu_getenv_number(const char *name);
int starpu_get_env_number_default(const char *name, int otherwise);
int starpu_getenv_number_default(const char *name, int otherwise);
float starpu_get_env_float_default(const char *name, float otherwise);
float starpu_getenv_float_default(const char *name, float otherwise);

/* Microseconds since starpu_init. */
double starpu_timing_now(void);

/* These wait until each of those workers has called the function. */
STARPU_RIGEL_SITED(void, starpu_execute_on_each_worker, void (*function)(void *), void *arg,
                   uint32_t where);
#define starpu_execute_on_each_worker(...) \
    STARPU_RIGEL_CALL(starpu_execute_on_each_worker, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_execute_on_each_worker_ex, void (*function)(void *), void *arg,
                   uint32_t where, const char *name);
#define starpu_execute_on_each_worker_ex(...) \
    STARPU_RIGEL_CALL(starpu_execute_on_each_worker_ex, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_execute_on_specific_workers, void (*function)(void *), void *arg,
                   unsigned count, unsigned *workers, const char *name);
#define starpu_execute_on_specific_workers(...) \
    STARPU_RIGEL_CALL(starpu_execute_on_specific_workers, __VA_ARGS__)

STARPU_RIGEL_SITED(int, starpu_data_cpy, starpu_data_handle_t to, starpu_data_handle_t from,
                   int async, void (*callback)(void *), void *arg);
#define starpu_data_cpy(...) STARPU_RIGEL_CALL(starpu_data_cpy, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_data_cpy_priority, starpu_data_handle_t to,
                   starpu_data_handle_t from, int async, void (*callback)(void *), void *arg,
                   int priority);
#define starpu_data_cpy_priority(...) STARPU_RIGEL_CALL(starpu_data_cpy_priority, __VA_ARGS__)

/* Gives a copy of the data as it is at this point of the order. Calls with no write in between may
 * give the same handle, and each of them needs its own unregister. */
STARPU_RIGEL_SITED(int, starpu_data_dup_ro, starpu_data_handle_t *copy, starpu_data_handle_t from,
                   int async);
#define starpu_data_dup_ro(...) STARPU_RIGEL_CALL(starpu_data_dup_ro, __VA_ARGS__)

STARPU_RIGEL_END

#endif
