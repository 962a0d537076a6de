/* An MPI test starts its own program again under mpirun, and each rank then runs the test's body.
 */
#ifndef RIGEL_TESTS_MPI_LAUNCH_H
#define RIGEL_TESTS_MPI_LAUNCH_H

#include "support/codelets.h"

#include <rigel/ext.h>
#include <rigel/mpi.h>

/* In MPI_COMM_WORLD, once the body runs. */
extern int me, ranks;

bool is_launched(void);

/* Runs a command on local ranks, or skips without mpirun. Gives stdout and stderr. */
const char *run_ranks(int count, const char *command, int *exit_status);

/* The same for this test. */
const char *launch(int count, int *exit_status);

void must_succeed(const char *output, int exit_status);

void begin_mpi(int level);
void end_mpi(void);
void run_as_ranks(int count, void (*body)(void));

#define ON_RANKS(kind, name, count)       \
    static void name##_body(void);        \
    kind(name) {                          \
        run_as_ranks(count, name##_body); \
    }                                     \
    static void name##_body(void)

/* The body runs between MPI_Init_thread and MPI_Finalize. A count of 0 skips it. */
#define MPI_TEST(name, count) ON_RANKS(TEST, name, count)
#define MPI_GPU_TEST(name, count) ON_RANKS(GPU_TEST, name, count)

/* A count of ranks for a test whose threads do nothing that other tests do not. */
#ifdef __SANITIZE_THREAD__
#define UNLESS_RACE_CHECKED(count) 0
#else
#define UNLESS_RACE_CHECKED(count) (count)
#endif

/* rigel_mpi_init with these variables, and no real GPU. */
void start_ranks(const char *assignments, rigel_mpi_config config);
#define USUAL ((rigel_mpi_config){0})

/* `count` numbers that only the owner has memory for, at `values`; that may be NULL. */
rigel_handle owned_numbers(const char *name, int owner, uint32_t *values, size_t count);

/* value_of on every rank. */
uint32_t common_value(rigel_handle handle);

/* For a mistake that only some ranks can see. The call may fail once this rank knows of it; every
 * rank must then fail at the next collective call, and at shutdown. */
#define must_fail_the_job(call, ...)                                \
    do {                                                            \
        rigel_status early = call;                                  \
        if (early)                                                  \
            must_fail(early, RIGEL_ESTATE, __VA_ARGS__);            \
        must_fail(rigel_mpi_wait_all(), RIGEL_ESTATE, __VA_ARGS__); \
        must_fail(rigel_mpi_shutdown(), RIGEL_ESTATE, __VA_ARGS__); \
    } while (0)

/* Sets every element under rigel_acquire, or returns why that was refused. */
rigel_status write_here(rigel_handle handle, rigel_mode mode, uint32_t value);

void set_all(const rigel_buffer *buffer, uint32_t value);

rigel_mpi_traffic traffic(void);

/* MPI_Barrier that leaves the cores to others. */
void meet(void);

#endif
