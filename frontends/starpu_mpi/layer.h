/* What all of librigel-starpumpi shares: the state of the job, and reports. Start here.
 *
 * The library implements StarPU-MPI on librigel-mpi, which keeps the copies coherent and moves the
 * messages, and on librigel-starpu, which submits the tasks. A task's path starts in insert.c. A
 * *peer* is a rank of Rigel's communicator, and a *rank* one of the communicator that the program
 * names. Most mistakes end the program, since StarPU programs seldom test what a call returns.
 *
 * Any thread may call the functions here. The order of the library's locks is in records.h. */
#ifndef RIGEL_STARPU_MPI_LAYER_H
#define RIGEL_STARPU_MPI_LAYER_H

#include "../common/memory.h"
#include "hooks.h"

#include <rigel/ext.h>
#include <rigel/mpi.h>
#include <starpu_mpi.h>
#include <starpu_rigel.h>

#include <stdatomic.h>

typedef void callback_function(void *arg);

_Static_assert(STARPU_MPI_PER_NODE == RIGEL_MPI_EVERY_RANK, "that owner carries over");

/* Init fills this, and then sets `is_up`. A thread that has seen `is_up`, as require_up does with
 * an acquire load, may read the other fields without a lock. Only the atomic ones change before
 * shutdown. */
extern struct job {
    atomic_bool is_up;
    MPI_Comm comm;
    int me, size;
    bool shares_mpi; /* the program may call MPI while messages are pending */
    atomic_bool keeps_copies;
    atomic_bool counts_bytes;
    atomic_int coop_sends;      /* only remembered */
    _Atomic size_t *bytes_sent; /* by peer */
} job;

/* Makes a call of Rigel's through AS, and ends the program if it fails. */
#define REQUIRE(site, ...) require(AS(site, __VA_ARGS__))

static inline void require_up(call_site site) {
    if (!atomic_load_explicit(&job.is_up, memory_order_acquire))
        die(site, "StarPU-MPI is not running: call starpu_mpi_init_conf or starpu_mpi_init first");
}

void count_bytes_sent(int peer, starpu_data_handle_t handle);

#endif
