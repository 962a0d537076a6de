/* Plain StarPU-MPI programs, one a feature, in one executable that is built once for each runtime.
 *
 *     programs START FOLDER [NAME]
 *
 * runs them all, or one, between a single init and shutdown. START is the way to init: "conf",
 * "serialized" or "late". Each program checks its own results on any number of ranks, and a rank
 * writes what it shows to FOLDER/RANK. Bodies may run in another memory than the registered one.
 */
#ifndef STARPU_MPI_TESTS_PROGRAM_H
#define STARPU_MPI_TESTS_PROGRAM_H

#include <starpu_mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SINCE_1_4 (STARPU_MAJOR_VERSION > 1 || STARPU_MINOR_VERSION >= 4)
#define WORLD MPI_COMM_WORLD

enum {
    MOST_RANKS = 8
};

/* `next` and `previous` make a ring. */
extern int me, ranks, last, next, previous;

enum turn {
    ANY_TURN,
    LAST_TURN,
    ONLY_IF_NAMED
};

void add_program(const char *name, void (*run)(void), enum turn turn);

#define PROGRAM_IN(turn, name)                                      \
    static void name(void);                                         \
    __attribute__((constructor)) static void program_##name(void) { \
        add_program(#name, name, turn);                             \
    }                                                               \
    static void name(void)
#define PROGRAM(name) PROGRAM_IN(ANY_TURN, name)
#define MISTAKE(name) PROGRAM_IN(ONLY_IF_NAMED, name)

/* The SHOW forms are for what both runtimes must agree on. */
#define EQUAL(got, wanted) equal((long)(got), (long)(wanted), #got, __FILE__, __LINE__)
#define OK(call) EQUAL(call, 0)
#define SHOW(got, wanted) show((long)(got), (long)(wanted), #got, __FILE__, __LINE__)
#define SHOW_ON(rank, got, wanted) (me == (rank) ? SHOW(got, wanted) : (void)0)

void equal(long got, long wanted, const char *what, const char *file, int line);
void show(long got, long wanted, const char *what, const char *file, int line);

#define BODY(name) \
    static void name(void *buffers[] STARPU_ATTRIBUTE_UNUSED, void *arg STARPU_ATTRIBUTE_UNUSED)
#define VARIABLE(index) (*(int *)STARPU_VARIABLE_GET_PTR(buffers[index]))
#define INT_VALUE(value) STARPU_VALUE, &(int){value}, sizeof(int)

/* NULL gives data with no home. */
starpu_data_handle_t variable(int *value);

/* Only the owner registers `value` as its home. */
starpu_data_handle_t owned(int owner, starpu_mpi_tag_t tag, int *value);

/* This rank's copy, and the owner's value on every rank. */
int value_of(starpu_data_handle_t handle);
int common_value(starpu_data_handle_t handle);

/* A callback that adds 1 to an int, and a wait for that. */
void count_call(void *counter);
void await_calls(const int *counter, int count);

size_t bytes_sent(void);

extern struct starpu_codelet set_cl;    /* W variable = value */
extern struct starpu_codelet append_cl; /* RW variable = 10 * variable + value */
extern struct starpu_codelet add_cl;    /* RW variable += R variable */
extern struct starpu_codelet where_cl;  /* the first, W, = the rank; any others are left alone */

void insert_add(starpu_data_handle_t to, starpu_data_handle_t from);
void insert_append(starpu_data_handle_t variable, int digit);

/* A vector of two ints, cut in two. Rank 0 owns it and its first half, and `rank` the second. */
starpu_data_handle_t halved(int *values, starpu_data_handle_t halves[2], int rank);

void insert_doubling(starpu_data_handle_t vector);
void insert_total(starpu_data_handle_t variable, starpu_data_handle_t vector);

/* Makes it a sum. */
void set_sum_methods(starpu_data_handle_t variable);

#ifdef __cplusplus
}
#endif

#endif
