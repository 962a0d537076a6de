/* Explicit messages and communicators. StarPU cannot send to the rank itself, so these need two. */
#include "program.h"

/* Now and then StarPU 1.3.10 fails an assertion of its own after MPI_Issend. */
#if !SINCE_1_4
#define starpu_mpi_issend_detached starpu_mpi_isend_detached
#define starpu_mpi_issend_prio starpu_mpi_isend_prio
#endif

PROGRAM(the_job_is_described) {
    int64_t *bound = NULL;
    int is_found = 0;
    SHOW(starpu_mpi_world_rank(), me);
    SHOW(starpu_mpi_world_size(), ranks);
    starpu_mpi_comm_get_attr(WORLD, STARPU_MPI_TAG_UB, &bound, &is_found);
    SHOW(is_found && *bound >= INT32_MAX, 1);
}

PROGRAM(a_token_goes_round_between_tasks) {
    int token = 0, calls = 0;
    starpu_data_handle_t handle = variable(&token);
    for (int lap = 0; last && lap < 2; lap++) {
        if (me || lap)
            OK(starpu_mpi_irecv_detached(handle, previous, 7, WORLD, count_call, &calls));
        OK(starpu_task_insert(&append_cl, STARPU_RW, handle, INT_VALUE(1), 0));
        if (lap == 0)
            OK(starpu_mpi_isend_detached_prio(handle, next, 7, 3, WORLD, NULL, NULL));
        else if (me != last)
            OK(starpu_mpi_issend_detached(handle, next, 7, WORLD, NULL, NULL));
    }
    starpu_data_unregister(handle);
    await_calls(&calls, last ? 1 + !!me : 0);
    SHOW_ON(last, token, ranks == 1 ? 0 : ranks == 2 ? 1111 : ranks == 3 ? 111111 : 11111111);
}

PROGRAM(requests_match_by_tag) {
    if (!last)
        return;
    int values[] = {10 + me, 20 + me}, has_ended = 0;
    starpu_data_handle_t out[] = {variable(&values[0]), variable(&values[1])};
    starpu_data_handle_t in[] = {variable(NULL), variable(NULL)};
    starpu_mpi_req requests[4];
    MPI_Status status;
    OK(starpu_mpi_isend(out[0], &requests[0], next, 1, WORLD));
    OK(starpu_mpi_issend_prio(out[1], &requests[1], next, 2, 1, WORLD));
    OK(starpu_mpi_irecv(in[1], &requests[2], previous, 2, WORLD));
    OK(starpu_mpi_irecv(in[0], &requests[3], previous, 1, WORLD));
    while (!has_ended) {
        starpu_mpi_test(&requests[2], &has_ended, MPI_STATUS_IGNORE); /* 1.3 may give -1 */
        usleep(100);
    }
    int waited = starpu_mpi_wait(&requests[3], &status); /* so may this, for an early message */
    OK(starpu_mpi_wait(&requests[0], MPI_STATUS_IGNORE));
    OK(starpu_mpi_wait(&requests[1], MPI_STATUS_IGNORE));
    if (SINCE_1_4)
        EQUAL(waited == 0 && status.MPI_SOURCE == previous && status.MPI_TAG == 1 && !requests[3],
              1);
    for (int i = 0; i < 2; i++) {
        SHOW(value_of(in[i]), 10 * (i + 1) + previous);
        starpu_data_unregister(in[i]);
        starpu_data_unregister(out[i]);
    }
}

PROGRAM(waiting_for_tasks_leaves_a_receive_pending) {
    if (!last)
        return;
    int value = me, calls = 0;
    starpu_data_handle_t out = variable(&value), in = variable(NULL);
    OK(starpu_mpi_irecv_detached(in, previous, 1, WORLD, count_call, &calls));
    OK(starpu_task_wait_for_all());
    OK(starpu_mpi_send(out, next, 1, WORLD));
    await_calls(&calls, 1);
    SHOW(value_of(in), previous);
    starpu_data_unregister(in);
    starpu_data_unregister(out);
}

#if SINCE_1_4
PROGRAM(a_synchronous_send_waits_for_its_receive) {
    int value = me, has_ended;
    starpu_data_handle_t out = variable(&value), in = variable(NULL);
    starpu_mpi_req request;
    OK(starpu_mpi_issend(out, &request, next, 1, WORLD));
    OK(starpu_mpi_barrier(WORLD));
    OK(starpu_mpi_test(&request, &has_ended, MPI_STATUS_IGNORE));
    EQUAL(has_ended, 0);
    OK(starpu_mpi_barrier(WORLD));
    OK(starpu_mpi_recv(in, previous, 1, WORLD, MPI_STATUS_IGNORE));
    OK(starpu_mpi_wait(&request, MPI_STATUS_IGNORE));
    EQUAL(value_of(in), previous);
    starpu_data_unregister(in);
    starpu_data_unregister(out);
}
#endif

PROGRAM(sends_mix_with_inserts) {
    int values[] = {1, 2};
    starpu_data_handle_t a = owned(0, 1, &values[0]), b = owned(last, 2, &values[1]);
    insert_add(a, b);
    if (last && me == 0)
        OK(starpu_mpi_send_prio(a, last, 3, 0, WORLD));
    if (last && me == last)
        OK(starpu_mpi_recv(b, 0, 3, WORLD, MPI_STATUS_IGNORE));
    starpu_mpi_cache_flush(WORLD, b);
    insert_add(a, b);
    SHOW(common_value(a), last ? 6 : 5);
    starpu_data_unregister(a);
    starpu_data_unregister(b);
}

/* The reader is submitted first, and only a task tag orders it after the receive. */
PROGRAM(task_tags_order_data_without_consistency) {
    if (!last)
        return;
    int values[] = {me, -1, 100};
    starpu_data_handle_t out = variable(&values[0]), in = variable(&values[1]),
                         sum = variable(&values[2]);
    starpu_data_set_sequential_consistency_flag(in, 0);
    starpu_tag_declare_deps((starpu_tag_t)12, 1, (starpu_tag_t)11);
    OK(starpu_task_insert(&add_cl, STARPU_RW, sum, STARPU_R, in, STARPU_TAG, (starpu_tag_t)12, 0));
    OK(starpu_mpi_irecv_detached_unlock_tag(in, previous, 5, WORLD, 11));
    OK(starpu_mpi_isend_array_detached_unlock_tag(1, &out, &next, &(starpu_mpi_tag_t){5},
                                                  &(MPI_Comm){WORLD}, 13));
    OK(starpu_tag_wait(13));
    SHOW(value_of(sum), 100 + previous);
    OK(starpu_mpi_wait_for_all(WORLD));
    starpu_data_unregister(in);
    starpu_data_unregister(out);
    starpu_data_unregister(sum);
}

PROGRAM(shapes_travel_without_their_gaps) {
    if (!last)
        return;
    int wide[3][5], narrow[3][2] = {{0}};
    for (int i = 0; i < 15; i++)
        wide[i / 5][i % 5] = 100 * me + i;
    starpu_data_handle_t out[2], in[2];
    starpu_matrix_data_register(&out[0], STARPU_MAIN_RAM, (uintptr_t)wide, 5, 2, 3, sizeof(int));
    starpu_matrix_data_register(&in[0], STARPU_MAIN_RAM, (uintptr_t)narrow, 2, 2, 3, sizeof(int));
    starpu_void_data_register(&out[1]);
    starpu_void_data_register(&in[1]);
    for (int i = 0; i < 2; i++) {
        OK(starpu_mpi_isend_detached(out[i], next, i, WORLD, NULL, NULL));
        OK(starpu_mpi_recv(in[i], previous, i, WORLD, MPI_STATUS_IGNORE));
        starpu_data_unregister(in[i]);
        starpu_data_unregister(out[i]);
    }
    SHOW(narrow[2][1], 100 * previous + 11);
}

/* Each half numbers its ranks backwards. */
PROGRAM(a_communicator_has_ranks_of_its_own) {
    MPI_Comm half;
    int rank, size, value = -1;
    MPI_Comm_split(WORLD, me % 2, -me, &half);
    OK(starpu_mpi_comm_rank(half, &rank));
    OK(starpu_mpi_comm_size(half, &size));
    starpu_data_handle_t a = variable(rank ? NULL : &value);
    starpu_mpi_data_register_comm(a, 1, 0, half);
    OK(starpu_mpi_task_insert(half, &where_cl, STARPU_W, a, STARPU_EXECUTE_ON_NODE, size - 1, 0));
    starpu_data_unregister(a);
    starpu_mpi_barrier(half);
    SHOW(value, rank ? -1 : me % 2);
}
