/* Calls from other threads than the one that is in a barrier. See suite.c for what must happen. */
#include "program.h"

enum {
    BARRIERS = 100
};

static starpu_data_handle_t total, one;
static int insert_count, barrier_count;

/* The tasks concern this rank alone, so they need no order against the barriers. */
static void *insert_until_the_last_barrier(void *unused) {
    while (__atomic_load_n(&barrier_count, __ATOMIC_SEQ_CST) < BARRIERS) {
        insert_add(total, one);
        count_call(&insert_count);
        usleep(50);
    }
    return unused;
}

PROGRAM_IN(ONLY_IF_NAMED, a_thread_inserts_during_barriers) {
    int values[] = {0, 1};
    pthread_t thread;
    total = owned(me, 1, &values[0]);
    one = owned(me, 2, &values[1]);
    OK(pthread_create(&thread, NULL, insert_until_the_last_barrier, NULL));
    for (int i = 0; i < BARRIERS; i++) {
        await_calls(&insert_count, i + 1);
        OK(starpu_mpi_barrier(WORLD));
        count_call(&barrier_count);
    }
    OK(pthread_join(thread, NULL));
    starpu_data_unregister(total);
    starpu_data_unregister(one);
    EQUAL(values[0], insert_count);
}

static void keep_inserting(void *unused) {
    insert_until_the_last_barrier(unused);
}

MISTAKE(the_callback_of_a_message_inserts_during_a_barrier) {
    static int values[] = {0, 1, 0};
    total = owned(me, 1, &values[0]);
    one = owned(me, 2, &values[1]);
    if (me == 0) {
        OK(starpu_mpi_irecv_detached(variable(&values[2]), 1, 1, WORLD, keep_inserting, NULL));
        await_calls(&insert_count, 1);
    } else {
        OK(starpu_mpi_send(one, 0, 1, WORLD));
    }
    starpu_mpi_barrier(WORLD);
}
