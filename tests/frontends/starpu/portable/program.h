/* Plain StarPU programs, one a feature, in one executable that is built once for each runtime.
 *
 *     programs --list      names the programs; "cpu-only" follows those that need CPU workers
 *     programs NAME        runs one: exit status 0, 77 if skipped, anything else if failed
 *
 * Each checks its own results, and prints only what is the same for any two or more workers. Unless
 * it is CPU-only, its bodies may run in another memory than the one that it registered.
 */
#ifndef STARPU_TESTS_PROGRAM_H
#define STARPU_TESTS_PROGRAM_H

#include <starpu.h>

/* Many programs still set cpu_func. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#ifdef __cplusplus
extern "C" {
#endif

#define SINCE_1_4 (STARPU_MAJOR_VERSION > 1 || STARPU_MINOR_VERSION >= 4)
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define ALL_WORKERS (STARPU_CPU | STARPU_CUDA)

enum {
    CPU_ONLY = 1,
    STARTS_ITSELF = 2 /* the others run between a starpu_init(NULL) and a starpu_shutdown() */
};

void add_program(const char *name, void (*run)(void), int traits);

#define PROGRAM_THAT(traits, name)                                  \
    static void name(void);                                         \
    __attribute__((constructor)) static void program_##name(void) { \
        add_program(#name, name, traits);                           \
    }                                                               \
    static void name(void)
#define PROGRAM(name) PROGRAM_THAT(0, name)

/* ---- Checking, from any thread. The SHOW forms also print, and are for the main one. --------- */

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __FILE__, __LINE__))
#define EQUAL(got, wanted) equal((long)(got), (long)(wanted), #got, __FILE__, __LINE__)
#define OK(call) equal(call, 0, #call, __FILE__, __LINE__)
#define SHOW(got, wanted) show((long)(got), (long)(wanted), #got, __FILE__, __LINE__)
#define SHOW_INTS(array, wanted) show_ints(array, COUNT(array), wanted, #array, __FILE__, __LINE__)
/* What was noted since the last time. */
#define SHOW_NOTES(wanted) show_notes(wanted, __FILE__, __LINE__)

__attribute__((noreturn)) void fail(const char *what, const char *file, int line);
__attribute__((noreturn)) void skip(const char *reason);
void equal(long got, long wanted, const char *what, const char *file, int line);
void show(long got, long wanted, const char *what, const char *file, int line);
void show_ints(const int *values, int count, const char *wanted, const char *what, const char *file,
               int line);
void show_notes(const char *wanted, const char *file, int line);

/* ---- Watching the order of things ------------------------------------------------------------ */

/* A callback that appends its argument, a string, to the notes. */
void note(void *text);
void await_note(const char *text);

/* Gives whatever could wrongly run now the time to do so. */
void linger(void);

/* ---- Data and codelets that most programs use. All data is made of ints. --------------------- */

#define BODY(name) \
    static void name(void *buffers[] STARPU_ATTRIBUTE_UNUSED, void *arg STARPU_ATTRIBUTE_UNUSED)
#define VARIABLE(index) (*(int *)STARPU_VARIABLE_GET_PTR(buffers[index]))
#define VECTOR(index) ((int *)STARPU_VECTOR_GET_PTR(buffers[index]))
#define INT_VALUE(value) STARPU_VALUE, &(int){value}, sizeof(int)

/* NULL gives data with no home. */
starpu_data_handle_t variable(int *value);
starpu_data_handle_t vector(int *values, int count);

/* Acquires a variable for a moment. */
int value_of(starpu_data_handle_t handle);

void count_up(int *values, int count);
int *new_int(int value);

extern struct starpu_codelet note_cl;   /* notes cl_arg */
extern struct starpu_codelet set_cl;    /* W variable = value */
extern struct starpu_codelet append_cl; /* RW variable = 10 * variable + value */
extern struct starpu_codelet copy_cl;   /* W variable = R variable */
extern struct starpu_codelet add_cl;    /* RW vector, matrix or block += value */
extern struct starpu_codelet sum_cl;    /* W variable = the sum of an R vector, matrix or block */

struct starpu_task *note_task(const char *text);
void insert_set(starpu_data_handle_t variable, int value);
void insert_append(starpu_data_handle_t variable, int digit);
void insert_copy(starpu_data_handle_t to, starpu_data_handle_t from);
void insert_add(starpu_data_handle_t array, int value);

/* Has a task add up the array, and waits for that. */
int sum_of(starpu_data_handle_t array);

#ifdef __cplusplus
}
#endif

#endif
