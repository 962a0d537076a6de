/* What each access mode orders. */
#include "program.h"

#include <stdatomic.h>

enum {
    CELLS = 6
};

static unsigned mix(unsigned target, unsigned source, int step) {
    return (target * 31 + source + step) % 1000003;
}

BODY(mix_in) {
    int step;
    starpu_codelet_unpack_args(arg, &step);
    int keeps = STARPU_TASK_GET_MODE(starpu_task_get_current(), 0) & STARPU_R;
    VARIABLE(0) = mix(keeps ? VARIABLE(0) : 0, VARIABLE(1), step);
}

PROGRAM(same_as_sequential) {
    struct starpu_codelet cl = {.cpu_funcs = {mix_in}, .nbuffers = STARPU_VARIABLE_NBUFFERS};
    int cells[CELLS], expected[CELLS];
    starpu_data_handle_t handles[CELLS];
    for (int i = 0; i < CELLS; i++) {
        cells[i] = expected[i] = i;
        handles[i] = variable(&cells[i]);
    }
    starpu_srand48(1);
    for (int step = 0; step < 400; step++) {
        long to = starpu_lrand48() % CELLS,
             from = (to + 1 + starpu_lrand48() % (CELLS - 1)) % CELLS;
        int keeps = starpu_lrand48() % 4 > 0;
        OK(starpu_task_insert(&cl, keeps ? STARPU_RW : STARPU_W, handles[to], STARPU_R,
                              handles[from], INT_VALUE(step), STARPU_PRIORITY, step % 7 - 3, 0));
        expected[to] = mix(keeps ? expected[to] : 0, expected[from], step);
        if (step % 50 == 0)
            EQUAL(value_of(handles[from]), expected[from]);
    }
    for (int i = 0; i < CELLS; i++) {
        starpu_data_unregister(handles[i]);
        SHOW(cells[i], expected[i]);
    }
    OK(starpu_task_wait_for_all());
}

BODY(check_address) {
    CHECK(&VARIABLE(0) == arg);
    VARIABLE(0)++;
}

PROGRAM_THAT(CPU_ONLY, bodies_use_the_programs_memory) {
    struct starpu_codelet cl = {.where = STARPU_CPU, .cpu_funcs = {check_address}, .nbuffers = 1};
    int x = 0;
    starpu_data_handle_t handle = variable(&x);
    for (int round = 1; round <= 3; round++) {
        x *= 10;
        OK(starpu_task_insert(&cl, STARPU_RW, handle, STARPU_CL_ARGS_NFREE, &x, sizeof x, 0));
        OK(starpu_task_wait_for_all());
    }
    SHOW(x, 111);
    starpu_data_unregister(handle);
}

BODY(use_main_memory) {
    EQUAL(starpu_task_get_current_data_node(0), STARPU_MAIN_RAM);
    EQUAL(starpu_task_get_current_data_node(1), starpu_worker_get_local_memory_node());
    CHECK(&VARIABLE(0) == arg);
    VARIABLE(1) += VARIABLE(0);
}

PROGRAM(specific_nodes) {
    struct starpu_codelet cl = {.cpu_funcs = {use_main_memory},
                                .nbuffers = 2,
                                .modes = {STARPU_R, STARPU_RW},
                                .specific_nodes = 1,
                                .nodes = {STARPU_MAIN_RAM, STARPU_SPECIFIC_NODE_LOCAL}};
    int x = 1, y = 100;
    starpu_data_handle_t handles[] = {variable(&x), variable(&y)};
    insert_append(handles[0], 2);
    OK(starpu_task_insert(&cl, STARPU_DATA_ARRAY, handles, 2, STARPU_CL_ARGS_NFREE, &x, sizeof x,
                          0));
    starpu_data_unregister(handles[0]);
    starpu_data_unregister(handles[1]);
    SHOW(y, 112);
    OK(starpu_task_wait_for_all());
}

/* ---- Reductions ------------------------------------------------------------------------------ */

BODY(set_zero) {
    VARIABLE(0) = 0;
}

BODY(add_second) {
    VARIABLE(0) += VARIABLE(1);
}

BODY(add_value) {
    int value;
    starpu_codelet_unpack_args(arg, &value);
    VARIABLE(0) += value;
}

static struct starpu_codelet zero_cl = {
    .cpu_funcs = {set_zero}, .nbuffers = 1, .modes = {STARPU_W}};
static struct starpu_codelet merge_cl = {
    .cpu_funcs = {add_second}, .nbuffers = 2, .modes = {STARPU_RW, STARPU_R}};
static struct starpu_codelet contribute_cl = {
    .cpu_funcs = {add_value}, .nbuffers = 1, .modes = {STARPU_REDUX}};

static void contribute_55(starpu_data_handle_t handle) {
    for (int i = 1; i <= 10; i++)
        OK(starpu_task_insert(&contribute_cl, STARPU_REDUX, handle, INT_VALUE(i), 0));
}

PROGRAM(redux) {
    int x = 1000, y = 0;
    starpu_data_handle_t handle = variable(&x), copy = variable(&y), homeless = variable(NULL);
    starpu_data_set_reduction_methods(handle, &merge_cl, &zero_cl);
    contribute_55(handle);
    SHOW(value_of(handle), 1055);
    contribute_55(handle);
    insert_copy(copy, handle);
    contribute_55(handle);
    insert_append(handle, 7);
    contribute_55(handle);
    starpu_data_unregister(handle);
    starpu_data_unregister(copy);
    SHOW(y, 1110);
    SHOW(x, 11657 + 55);

    starpu_data_set_reduction_methods(homeless, &merge_cl, &zero_cl);
    contribute_55(homeless);
    SHOW(value_of(homeless), 55);
    starpu_data_invalidate_submit(homeless);
    contribute_55(homeless);
    SHOW(value_of(homeless), 55);
    contribute_55(homeless);
    insert_set(homeless, 3);
    SHOW(value_of(homeless), 3);
    starpu_data_unregister(homeless);
}

BODY(set_one) {
    VARIABLE(0) = 1;
}

BODY(multiply) {
    VARIABLE(0) *= VARIABLE(1);
}

PROGRAM(redux_with_other_methods) {
    static struct starpu_codelet one_cl = {
        .cpu_funcs = {set_one}, .nbuffers = 1, .modes = {STARPU_W}};
    static struct starpu_codelet product_cl = {
        .cpu_funcs = {multiply}, .nbuffers = 2, .modes = {STARPU_RW, STARPU_R}};
    static struct starpu_codelet factor_cl = {
        .cpu_funcs = {multiply}, .nbuffers = 2, .modes = {STARPU_REDUX, STARPU_R}};
    int x = 0, two = 2;
    starpu_data_handle_t handle = variable(&x), factor = variable(&two);
    for (int round = 0; round < 2; round++) {
        starpu_data_set_reduction_methods(handle, &merge_cl, &zero_cl);
        contribute_55(handle);
        SHOW(value_of(handle), round ? 495 : 55);
        starpu_data_set_reduction_methods(handle, &product_cl, &one_cl);
        for (int i = 0; i < 3; i++)
            OK(starpu_task_insert(&factor_cl, STARPU_REDUX, handle, STARPU_R, factor, 0));
        SHOW(value_of(handle), round ? 3960 : 440);
    }
    starpu_data_unregister(handle);
    starpu_data_unregister(factor);
}

/* The vector holds a minimum and a maximum. */
BODY(empty_range) {
    VECTOR(0)[0] = INT32_MAX;
    VECTOR(0)[1] = INT32_MIN;
}

BODY(widen_range) {
    for (size_t i = 0; i < STARPU_VECTOR_GET_NX(buffers[1]); i++) {
        VECTOR(0)[0] = STARPU_MIN(VECTOR(0)[0], VECTOR(1)[i]);
        VECTOR(0)[1] = STARPU_MAX(VECTOR(0)[1], VECTOR(1)[i]);
    }
}

BODY(merge_ranges) {
    VECTOR(0)[0] = STARPU_MIN(VECTOR(0)[0], VECTOR(1)[0]);
    VECTOR(0)[1] = STARPU_MAX(VECTOR(0)[1], VECTOR(1)[1]);
}

PROGRAM(redux_of_a_vector) {
    /* Older programs give these two no modes. */
    struct starpu_codelet empty_cl = {.cpu_funcs = {empty_range}, .nbuffers = 1};
    struct starpu_codelet union_cl = {.cpu_funcs = {merge_ranges}, .nbuffers = 2};
    struct starpu_codelet widen_cl = {
        .cpu_funcs = {widen_range}, .nbuffers = 2, .modes = {STARPU_REDUX, STARPU_R}};
    int values[40], range[2] = {50, 50};
    for (int i = 0; i < COUNT(values); i++)
        values[i] = 20 + i * 17 % 40;
    starpu_data_handle_t input = vector(values, COUNT(values)), output = vector(range, 2);
    starpu_data_set_reduction_methods(output, &union_cl, &empty_cl);
    struct starpu_data_filter eighths = {.filter_func = starpu_vector_filter_block, .nchildren = 8};
    starpu_data_partition(input, &eighths);
    for (int i = 0; i < 8; i++)
        OK(starpu_task_insert(&widen_cl, STARPU_REDUX, output, STARPU_R,
                              starpu_data_get_child(input, i), 0));
    starpu_data_unpartition(input, STARPU_MAIN_RAM);
    starpu_data_unregister(input);
    starpu_data_unregister(output);
    SHOW_INTS(range, "20 59");
    OK(starpu_task_wait_for_all());
}

/* ---- Commuting and scratch ------------------------------------------------------------------- */

BODY(append_alone) {
    static atomic_int inside;
    EQUAL(inside++, 0);
    usleep(100);
    append_cl.cpu_funcs[0](buffers, arg);
    inside--;
}

PROGRAM(commute) {
    struct starpu_codelet cl = {
        .cpu_funcs = {append_alone}, .nbuffers = 1, .modes = {STARPU_RW | STARPU_COMMUTE}};
    int x = 0;
    starpu_data_handle_t handle = variable(&x);
    struct starpu_task *gate = starpu_task_create();
    insert_append(handle, 1);
    OK(starpu_task_insert(&cl, STARPU_RW | STARPU_COMMUTE, handle, INT_VALUE(3),
                          STARPU_TASK_DEPS_ARRAY, 1, &gate, 0));
    struct starpu_task *overtakers[5];
    for (int i = 0; i < COUNT(overtakers); i++) {
        overtakers[i] = starpu_task_build(&cl, STARPU_RW | STARPU_COMMUTE, handle, INT_VALUE(2), 0);
        overtakers[i]->detach = 0;
        OK(starpu_task_submit(overtakers[i]));
    }
    insert_append(handle, 4);
    OK(starpu_task_wait_array(overtakers, COUNT(overtakers)));
    OK(starpu_task_submit(gate));
    starpu_data_unregister(handle);
    SHOW(x, 12222234);
    OK(starpu_task_wait_for_all());
}

BODY(transfer_one) {
    VARIABLE(0)--;
    VARIABLE(1) += 2;
}

PROGRAM(commute_on_two_handles) {
    enum starpu_data_access_mode mode = STARPU_RW | STARPU_COMMUTE;
    struct starpu_codelet cl = {.cpu_funcs = {transfer_one}, .nbuffers = 2, .modes = {mode, mode}};
    int accounts[4] = {0};
    starpu_data_handle_t handles[4];
    for (int i = 0; i < 4; i++)
        handles[i] = variable(&accounts[i]);
    for (int i = 0; i < 102; i++)
        OK(starpu_task_insert(&cl, mode, handles[i % 4], mode, handles[(i + 1) % 4], 0));
    for (int i = 0; i < 4; i++)
        starpu_data_unregister(handles[i]);
    SHOW_INTS(accounts, "24 26 27 25");
    OK(starpu_task_wait_for_all());
}

BODY(sum_through_scratch) {
    int value, length = STARPU_VECTOR_GET_NX(buffers[1]);
    starpu_codelet_unpack_args(arg, &value);
    for (int i = 0; i < length; i++)
        VECTOR(1)[i] = value;
    usleep(100);
    for (int i = 0; i < length; i++)
        VARIABLE(0) += VECTOR(1)[i];
}

PROGRAM(scratch) {
    struct starpu_codelet cl = {
        .cpu_funcs = {sum_through_scratch}, .nbuffers = 2, .modes = {STARPU_RW, STARPU_SCRATCH}};
    int sums[6] = {0};
    starpu_data_handle_t handles[6], workspace = vector(NULL, 100);
    for (int i = 0; i < 6; i++)
        handles[i] = variable(&sums[i]);
    OK(starpu_data_acquire(handles[0], STARPU_RW));
    for (int i = 0; i < 6; i++)
        OK(starpu_task_insert(&cl, STARPU_RW, handles[i], STARPU_SCRATCH, workspace,
                              INT_VALUE(i + 1), 0));
    /* The first task holds back none of the others. */
    for (int i = 1; i < 6; i++)
        starpu_data_unregister(handles[i]);
    SHOW_INTS(sums, "0 200 300 400 500 600");
    starpu_data_release(handles[0]);
    starpu_data_unregister(handles[0]);
    SHOW(sums[0], 100);
    OK(starpu_task_wait_for_all());
    starpu_data_unregister(workspace);
}
