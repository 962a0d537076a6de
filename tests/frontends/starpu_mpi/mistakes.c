/* Programs for two ranks that Rigel must end with a report. See suite.c for the words. */
#include "program.h"

static int values[2];

MISTAKE(one_rank_skips_an_insert) {
    starpu_data_handle_t a = owned(0, 1, &values[0]), b = owned(1, 2, &values[1]);
    if (me == 0)
        OK(starpu_mpi_task_insert(WORLD, &add_cl, STARPU_RW, a, STARPU_R, b, 0));
    starpu_data_unregister(a);
    starpu_data_unregister(b);
}

MISTAKE(the_tags_differ) {
    starpu_data_handle_t a = owned(0, 1, &values[0]), b = owned(1, 20 + me, &values[1]);
    OK(starpu_mpi_task_insert(WORLD, &add_cl, STARPU_RW, a, STARPU_R, b, 0));
}

MISTAKE(a_handle_has_no_owner) {
    OK(starpu_mpi_task_insert(WORLD, &where_cl, STARPU_W, variable(NULL), 0));
}

MISTAKE(the_rank_does_not_exist) {
    OK(starpu_mpi_isend_detached(variable(values), 2, 1, WORLD, NULL, NULL));
}

MISTAKE(the_sizes_differ) {
    starpu_data_handle_t handle;
    starpu_vector_data_register(&handle, STARPU_MAIN_RAM, (uintptr_t)values, 1 + me, sizeof(int));
    OK(me ? starpu_mpi_send(handle, 0, 1, WORLD)
          : starpu_mpi_recv(handle, 1, 1, WORLD, MPI_STATUS_IGNORE));
}

MISTAKE(the_owner_has_no_value) {
    starpu_mpi_get_data_on_node(WORLD, owned(0, 1, NULL), 1);
}

MISTAKE(nobody_receives) {
    if (me == 0)
        OK(starpu_mpi_send(variable(values), 1, 77, WORLD));
}

MISTAKE(no_worker_can_run_the_task) {
    static struct starpu_codelet gpu_cl = {
        .where = STARPU_CUDA, .nbuffers = 1, .modes = {STARPU_W}};
    starpu_data_handle_t a = owned(0, 1, &values[0]);
    gpu_cl.cuda_funcs[0] = where_cl.cpu_funcs[0];
    EQUAL(starpu_mpi_task_insert(WORLD, &gpu_cl, STARPU_W, a, STARPU_EXECUTE_ON_NODE, 1, 0),
          me ? -ENODEV : 0);
    starpu_data_unregister(a);
}

MISTAKE(nobody_sends) {
    if (me == 1)
        OK(starpu_mpi_recv(variable(values), 0, 78, WORLD, MPI_STATUS_IGNORE));
    OK(starpu_mpi_shutdown());
}

MISTAKE(nobody_takes_a_synchronous_send) {
    if (me == 0)
        OK(starpu_mpi_issend_detached(variable(values), 1, 79, WORLD, NULL, NULL));
    OK(starpu_mpi_shutdown());
}

MISTAKE(the_owner_writes_with_no_flush) {
    starpu_data_handle_t a = owned(0, 1, &values[0]), b = owned(1, 2, &values[1]);
    insert_add(b, a);
    if (me == 0)
        OK(starpu_task_insert(&set_cl, STARPU_W, a, INT_VALUE(2), 0));
    insert_add(b, a);
    common_value(b);
}

static starpu_data_handle_t reduced_on_rank_1(void) {
    static struct starpu_codelet cl = {.nbuffers = 1, .modes = {STARPU_REDUX}};
    starpu_data_handle_t sum = owned(0, 1, &values[0]);
    cl.cpu_funcs[0] = where_cl.cpu_funcs[0];
    set_sum_methods(sum);
    OK(starpu_mpi_task_insert(WORLD, &cl, STARPU_REDUX, sum, STARPU_EXECUTE_ON_NODE, 1, 0));
    return sum;
}

MISTAKE(the_owner_reads_an_unmerged_sum) {
    value_of(reduced_on_rank_1());
}

MISTAKE(an_unmerged_sum_is_unregistered) {
    starpu_data_unregister(reduced_on_rank_1());
}

MISTAKE(a_whole_lacks_a_piece) {
    starpu_data_handle_t halves[2], whole = halved(values, halves, 1);
    insert_doubling(halves[1]);
    insert_doubling(whole);
}
