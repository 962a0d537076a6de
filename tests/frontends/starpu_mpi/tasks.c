/* Inserted tasks: where they run, and what ranks may leave out. */
#include "program.h"

enum {
    CELLS = 12,
    SWEEPS = 4,
    MANY = 20,
    BLOCK = 100000
};

PROGRAM(a_task_runs_where_its_written_data_lives) {
    int values[] = {3, 4};
    starpu_data_handle_t a = owned(0, 1, &values[0]), b = owned(last, (int64_t)1 << 40, &values[1]);
    SHOW(starpu_mpi_data_get_rank(b), last);
    SHOW(starpu_mpi_data_get_tag(b), (int64_t)1 << 40);
    for (int i = 0; i < 3; i++) {
        insert_add(a, b);
        insert_add(b, a);
    }
    SHOW(common_value(b), 76);
    OK(starpu_mpi_task_insert(WORLD, &where_cl, STARPU_W, b, STARPU_R, a, 0));
    starpu_data_unregister(a);
    starpu_data_unregister(b);
    SHOW_ON(0, values[0], 47);
    SHOW_ON(last, values[1], last);
}

PROGRAM(the_program_may_choose_the_rank) {
    int values[] = {1, 0};
    starpu_data_handle_t a = owned(0, 1, &values[0]), b = variable(me == last ? &values[1] : NULL);
    starpu_data_set_rank(b, last);
    starpu_data_set_tag(b, 2);
    for (int rank = 0; rank < ranks; rank++)
        OK(starpu_mpi_task_insert(WORLD, &append_cl, STARPU_RW, a, INT_VALUE(rank),
                                  STARPU_EXECUTE_ON_NODE, rank, STARPU_PRIORITY, 1, 0));
    SHOW(common_value(a), ranks == 1 ? 10 : ranks == 2 ? 101 : ranks == 3 ? 1012 : 10123);
    OK(starpu_mpi_task_insert(WORLD, &where_cl, STARPU_W, a, STARPU_EXECUTE_ON_DATA, b, 0));
    SHOW(common_value(a), last);
    starpu_data_unregister(a);
    starpu_data_unregister(b);
}

static int first_owner(int rank, int size, struct starpu_data_descr *descrs, int count) {
    EQUAL(rank == me && size == ranks && count == 3, 1);
    return starpu_mpi_data_get_rank(descrs[0].handle);
}

PROGRAM(a_policy_decides_between_owners) {
    int values[3] = {0};
    starpu_data_handle_t a = owned(0, 1, &values[0]), b = owned(last, 2, &values[1]),
                         c = owned(last, 3, &values[2]);
    SHOW(starpu_mpi_node_selection_get_current_policy(), STARPU_MPI_NODE_SELECTION_MOST_R_DATA);
    OK(starpu_mpi_task_insert(WORLD, &where_cl, STARPU_W, a, STARPU_RW, b, STARPU_R, c, 0));
    SHOW(common_value(a), last);
    int policy = starpu_mpi_node_selection_register_policy(first_owner);
    OK(starpu_mpi_task_insert(WORLD, &where_cl, STARPU_W, a, STARPU_RW, b, STARPU_R, c,
                              STARPU_NODE_SELECTION_POLICY, policy, 0));
    SHOW(common_value(a), 0);
    OK(starpu_mpi_node_selection_set_current_policy(policy));
    OK(starpu_mpi_task_insert(WORLD, &where_cl, STARPU_W, b, STARPU_RW, a, STARPU_R, c, 0));
    SHOW(common_value(b), last);
    OK(starpu_mpi_node_selection_set_current_policy(STARPU_MPI_NODE_SELECTION_MOST_R_DATA));
    OK(starpu_mpi_node_selection_unregister_policy(policy));
    starpu_data_unregister(a);
    starpu_data_unregister(b);
    starpu_data_unregister(c);
}

static int owner_of(int cell) {
    return cell * ranks / CELLS;
}

/* Ranks register only what they need, in orders of their own, and skip the others' tasks. */
PROGRAM(ranks_prune_and_register_in_any_order) {
    int values[CELLS], wanted[CELLS];
    starpu_data_handle_t cells[CELLS] = {0};
    for (int i = 0; i < CELLS; i++) {
        int cell = me % 2 ? CELLS - 1 - i : i;
        values[cell] = wanted[cell] = cell;
        if (owner_of(cell) == me || owner_of(cell + 1) == me || (cell && owner_of(cell - 1) == me))
            cells[cell] = owned(owner_of(cell), 100 + cell, &values[cell]);
    }
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        for (int cell = 1; cell < CELLS; cell++) {
            wanted[cell] += wanted[cell - 1];
            if (cells[cell] && cells[cell - 1] &&
                (owner_of(cell) == me || owner_of(cell - 1) == me))
                insert_add(cells[cell], cells[cell - 1]);
        }
        starpu_mpi_cache_flush_all_data(WORLD);
    }
    for (int cell = 0; cell < CELLS; cell++) {
        if (cells[cell])
            starpu_data_unregister(cells[cell]);
        SHOW_ON(owner_of(cell), values[cell], wanted[cell]);
    }
}

PROGRAM(null_stands_for_data_of_other_ranks) {
    int values[] = {0, 5};
    starpu_data_handle_t temporary = me == 0 ? owned(0, -1, NULL) : NULL;
    starpu_data_handle_t sum = owned(0, 1, &values[0]), term = owned(last, 2, &values[1]);
    starpu_mpi_task_insert(WORLD, &set_cl, STARPU_W, temporary, INT_VALUE(30), 0);
    insert_add(sum, temporary);
    OK(starpu_mpi_task_insert(WORLD, &where_cl, STARPU_W, temporary ? temporary : sum, STARPU_R,
                              term, 0));
    insert_add(sum, term);
    SHOW(common_value(sum), 35);
    if (temporary)
        starpu_data_unregister_submit(temporary);
    starpu_data_unregister(sum);
    starpu_data_unregister(term);
}

PROGRAM(data_per_node_never_travels) {
    int value = 7;
    starpu_data_handle_t own = variable(NULL), a = owned(last, 1, &value);
    starpu_mpi_data_register(own, -1, STARPU_MPI_PER_NODE);
    OK(starpu_mpi_task_insert(WORLD, &where_cl, STARPU_W, own, 0));
    SHOW(value_of(own), me);
    insert_add(a, own);
    starpu_mpi_get_data_on_all_nodes_detached(WORLD, a);
    starpu_mpi_data_set_rank(a, STARPU_MPI_PER_NODE);
    insert_add(own, a);
    SHOW(value_of(own), me + 7 + last);
    starpu_data_unregister(own);
    starpu_data_unregister(a);
}

PROGRAM(a_task_may_be_built_and_then_submitted) {
    int values[] = {1, 2};
    starpu_data_handle_t a = owned(0, 1, &values[0]), b = owned(0, 2, &values[1]);
    struct starpu_task *task = starpu_mpi_task_build(WORLD, &add_cl, STARPU_RW, a, STARPU_R, b,
                                                     STARPU_EXECUTE_ON_NODE, last, 0);
    SHOW(task != NULL, me == last);
    if (task)
        OK(starpu_task_submit(task));
    OK(starpu_mpi_task_post_build(WORLD, &add_cl, STARPU_RW, a, STARPU_R, b, STARPU_EXECUTE_ON_NODE,
                                  last, 0));
    SHOW(common_value(a), 3);
    starpu_data_unregister(a);
    starpu_data_unregister(b);
}

BODY(total_body) {
    for (int i = 1; i < MANY; i++)
        VARIABLE(0) += VARIABLE(i);
}

static int hook_calls;

static void watch(struct starpu_task *task) {
    hook_calls += task->nbuffers == MANY + 1;
}

PROGRAM(arrays_scratch_callbacks_and_the_hook) {
    static struct starpu_codelet total_cl = {.cpu_funcs = {total_body},
                                             .nbuffers = STARPU_VARIABLE_NBUFFERS};
    int values[MANY], calls = 0;
    struct starpu_data_descr descrs[MANY];
    starpu_data_handle_t scratch = variable(NULL);
    for (int i = 0; i < MANY; i++) {
        values[i] = i;
        descrs[i] = (struct starpu_data_descr){owned((last + i) % ranks, i, &values[i]),
                                               i ? STARPU_R : STARPU_RW};
    }
    OK(starpu_mpi_pre_submit_hook_register(watch));
    OK(starpu_mpi_task_insert(WORLD, &total_cl, STARPU_NAME, "total", STARPU_FLOPS, 1.0,
                              STARPU_DATA_MODE_ARRAY, descrs, MANY, STARPU_SCRATCH, scratch,
                              STARPU_CALLBACK_WITH_ARG_NFREE, count_call, &calls, 0));
    OK(starpu_mpi_pre_submit_hook_unregister());
    OK(starpu_mpi_task_insert(WORLD, &add_cl, STARPU_DATA_ARRAY,
                              (starpu_data_handle_t[]){descrs[1].handle, descrs[0].handle}, 2, 0));
    SHOW(common_value(descrs[1].handle), 191);
    OK(starpu_task_wait_for_all());
    SHOW(calls, me == last);
    SHOW(hook_calls, me == last);
    for (int i = 0; i < MANY; i++)
        starpu_data_unregister(descrs[i].handle);
    starpu_data_unregister(scratch);
}

static void raise_all(int *values) {
    for (int i = 0; i < BLOCK; i++)
        values[i] = 2 * values[i] + me;
}

BODY(raise_on_cpu) {
    raise_all((int *)STARPU_VECTOR_GET_PTR(buffers[0]));
}

/* It needs no compiler for the GPU, and still finds and leaves the data there. */
BODY(raise_on_gpu) {
    static int values[BLOCK];
    uintptr_t there = STARPU_VECTOR_GET_PTR(buffers[0]), here = (uintptr_t)values;
    unsigned node = starpu_worker_get_memory_node(starpu_worker_get_id());
    OK(starpu_interface_copy(there, 0, node, here, 0, STARPU_MAIN_RAM, sizeof values, NULL));
    raise_all(values);
    OK(starpu_interface_copy(here, 0, STARPU_MAIN_RAM, there, 0, node, sizeof values, NULL));
}

PROGRAM(a_block_hops_between_workers) {
    static struct starpu_codelet raise_cl = {.cpu_funcs = {raise_on_cpu},
                                             .cuda_funcs = {raise_on_gpu},
                                             .nbuffers = 1,
                                             .modes = {STARPU_RW}};
    static int values[BLOCK];
    starpu_data_handle_t block;
    int offset = 0, wrong = 0;
    for (int i = 0; i < BLOCK; i++)
        values[i] = i;
    starpu_vector_data_register(&block, me ? -1 : STARPU_MAIN_RAM, me ? 0 : (uintptr_t)values,
                                BLOCK, sizeof *values);
    starpu_mpi_data_register(block, 1, 0);
    for (int hop = 0; hop < 8; hop++) {
        offset = 2 * offset + hop % ranks;
        OK(starpu_mpi_task_insert(WORLD, &raise_cl, STARPU_RW, block, STARPU_EXECUTE_ON_NODE,
                                  hop % ranks, 0));
    }
    starpu_data_unregister(block);
    for (int i = 0; i < BLOCK; i++)
        wrong += values[i] != 256 * i + offset;
    SHOW_ON(0, wrong, 0);
}
