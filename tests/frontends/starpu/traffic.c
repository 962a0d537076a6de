/* Partitions and reductions take data through main memory only when the program asks for that. */
#include "scene.h"

#include <rigel/ext.h>

#define BODY(name) static void name(void *buffers[], void *cl_arg STARPU_ATTRIBUTE_UNUSED)
#define INT_AT(index) (*(int *)STARPU_VARIABLE_GET_PTR(buffers[index]))

enum {
    SIDE = 64,
    PIECES = 4,
    ROUNDS = 5,
    DEVICE_NODE = 1
};

static uint64_t bytes_from(int index) {
    rigel_device_info device;
    must(rigel_get_device(index, &device));
    return device.bytes_out;
}

static uint64_t bytes_into(int index) {
    rigel_device_info device;
    must(rigel_get_device(index, &device));
    return device.bytes_in;
}

/* ---- Partitions ------------------------------------------------------------------------------ */

static int cells[SIDE][SIDE];
static struct starpu_data_filter rows = {.filter_func = starpu_matrix_filter_vertical_block,
                                         .nchildren = PIECES};
static struct starpu_data_filter columns = {.filter_func = starpu_matrix_filter_block,
                                            .nchildren = PIECES};

BODY(add_one_to_cells) {
    int *first = (int *)STARPU_MATRIX_GET_PTR(buffers[0]);
    for (size_t y = 0; y < STARPU_MATRIX_GET_NY(buffers[0]); y++)
        for (size_t x = 0; x < STARPU_MATRIX_GET_NX(buffers[0]); x++)
            first[y * STARPU_MATRIX_GET_LD(buffers[0]) + x]++;
}

static void add_one_on(unsigned device, starpu_data_handle_t matrix) {
    static struct starpu_codelet cl = {.cpu_funcs = {add_one_to_cells}, .nbuffers = 1};
    OK(starpu_task_insert(&cl, STARPU_RW, matrix, STARPU_EXECUTE_ON_WORKER,
                          starpu_worker_get_by_type(STARPU_CUDA_WORKER, (int)device), 0));
}

/* There are CPU workers too, so a task of the layer's own could draw the data to them. */
static starpu_data_handle_t start_with_cells(void) {
    starpu_data_handle_t whole;
    start_starpu("RIGEL_SIM=sm_90,sm_90");
    starpu_matrix_data_register(&whole, STARPU_MAIN_RAM, (uintptr_t)cells, SIDE, SIDE, SIDE,
                                sizeof(int));
    return whole;
}

static void check_rows(int from, int to, int value) {
    for (int y = from; y < to; y++)
        for (int x = 0; x < SIDE; x++)
            assert_int_equal(cells[y][x], value);
}

static void end_with_one_trip(starpu_data_handle_t whole, int value) {
    OK(starpu_task_wait_for_all());
    assert_int_equal(bytes_into(0), sizeof cells);
    assert_int_equal(bytes_from(0), 0);
    starpu_data_unregister(whole);
    check_rows(0, SIDE, value);
    starpu_shutdown();
}

TEST(planned_partitions_switch_on_the_device) {
    starpu_data_handle_t whole = start_with_cells(), pieces[2][PIECES];
    starpu_data_partition_plan(whole, &rows, pieces[0]);
    starpu_data_partition_plan(whole, &columns, pieces[1]);
    for (int round = 0; round < 2 * ROUNDS; round++) {
        starpu_data_handle_t *plan = pieces[round % 2];
        starpu_data_partition_submit(whole, PIECES, plan);
        for (int i = 0; i < PIECES; i++)
            add_one_on(0, plan[i]);
        starpu_data_unpartition_submit(whole, PIECES, plan, round < ROUNDS ? -1 : DEVICE_NODE);
        add_one_on(0, whole);
    }
    starpu_data_partition_clean(whole, PIECES, pieces[0]);
    starpu_data_partition_clean_node(whole, PIECES, pieces[1], DEVICE_NODE);
    end_with_one_trip(whole, 4 * ROUNDS);
}

TEST(a_partition_that_is_gathered_on_a_device_stays_there) {
    starpu_data_handle_t whole = start_with_cells();
    for (int round = 0; round < ROUNDS; round++) {
        add_one_on(0, whole);
        starpu_data_partition(whole, round % 2 ? &rows : &columns);
        for (unsigned i = 0; i < PIECES; i++)
            add_one_on(0, starpu_data_get_child(whole, i));
        starpu_data_unpartition(whole, DEVICE_NODE);
        assert_true(starpu_data_is_on_node(whole, DEVICE_NODE));
    }
    end_with_one_trip(whole, 2 * ROUNDS);
}

TEST(pieces_on_two_devices_are_gathered_on_the_node_that_is_named) {
    starpu_data_handle_t whole = start_with_cells();
    for (unsigned node = 3; node-- > 0;) {
        starpu_data_partition(whole, &rows);
        for (unsigned i = 0; i < PIECES; i++)
            add_one_on(i % 2, starpu_data_get_child(whole, i));
        starpu_data_unpartition(whole, node);
        assert_true(starpu_data_is_on_node(whole, node));
        check_rows(0, SIDE, node == STARPU_MAIN_RAM ? 3 : 0);
    }
    starpu_data_unregister(whole);
    starpu_shutdown();
}

TEST(written_pieces_come_home_beside_an_invalidated_one) {
    starpu_data_handle_t whole = start_with_cells();
    starpu_data_partition(whole, &rows);
    for (unsigned i = 0; i < PIECES; i++)
        add_one_on(0, starpu_data_get_child(whole, i));
    starpu_data_invalidate_submit(starpu_data_get_child(whole, 0));
    starpu_data_unpartition(whole, STARPU_MAIN_RAM);
    check_rows(SIDE / PIECES, SIDE, 1);
    add_one_on(0, whole);
    starpu_data_unregister(whole);
    check_rows(SIDE / PIECES, SIDE, 2);
    starpu_shutdown();
}

/* ---- Reductions ------------------------------------------------------------------------------ */

static atomic_int steps_on_devices, steps_on_the_host;

static void count_step(void) {
    ++*(starpu_worker_get_local_memory_node() ? &steps_on_devices : &steps_on_the_host);
}

BODY(clear) {
    count_step();
    INT_AT(0) = 0;
}

BODY(merge) {
    count_step();
    INT_AT(0) += INT_AT(1);
}

BODY(add_one) {
    INT_AT(0)++;
}

static struct starpu_codelet clear_cl = {.cpu_funcs = {clear}, .nbuffers = 1};
static struct starpu_codelet merge_cl = {.cpu_funcs = {merge}, .nbuffers = 2};

/* Each round adds `count` by a reduction, and one more by a task that uses its result. */
static void reduce_on_the_device(int count, bool is_consistent) {
    static struct starpu_codelet cl = {.cpu_funcs = {add_one}, .nbuffers = 1};
    int sum = 0, worker = starpu_worker_get_by_type(STARPU_CUDA_WORKER, 0);
    starpu_data_handle_t handle = register_int(&sum);
    starpu_data_set_reduction_methods(handle, &merge_cl, &clear_cl);
    starpu_data_set_sequential_consistency_flag(handle, is_consistent);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < count; i++)
            OK(starpu_task_insert(&cl, STARPU_REDUX, handle, STARPU_EXECUTE_ON_WORKER, worker, 0));
        OK(starpu_task_insert(&increment, STARPU_RW, handle, STARPU_EXECUTE_ON_WORKER, worker, 0));
    }
    starpu_data_unregister(handle);
    assert_int_equal(sum, ROUNDS * (count + 1));
}

TEST(partial_results_start_and_merge_on_the_device) {
    OK(try_starpu("STARPU_NCPU=0 RIGEL_SIM=sm_90", NULL));
    reduce_on_the_device(8, true);
    assert_true(steps_on_devices > 0);
    assert_int_equal(steps_on_the_host, 0);
    assert_int_equal(bytes_into(0), sizeof(int));
    assert_int_equal(bytes_from(0), sizeof(int));
    reduce_on_the_device(8, false);
    starpu_shutdown();
}

TEST(partial_results_stay_on_the_device_beside_idle_cpus) {
    start_starpu("RIGEL_SIM=sm_90");
    reduce_on_the_device(8, true);
    assert_int_equal(steps_on_the_host, 0);
    assert_int_equal(bytes_into(0), sizeof(int));
    assert_int_equal(bytes_from(0), sizeof(int));
    starpu_shutdown();
}

TEST(reduction_codelets_for_cpus_run_without_cpu_workers) {
    OK(try_starpu("STARPU_NCPU=0 RIGEL_SIM=sm_90,sm_90 STARPU_PROFILING=1", NULL));
    clear_cl.where = merge_cl.where = STARPU_CPU;
    reduce_on_the_device(8, true);
    starpu_shutdown();
}

TEST(reduction_codelets_for_cpus_stay_off_the_device) {
    start_starpu("RIGEL_SIM=sm_90");
    clear_cl.where = merge_cl.where = STARPU_CPU;
    reduce_on_the_device(8, true);
    assert_true(steps_on_the_host > 0);
    assert_int_equal(steps_on_devices, 0);
    starpu_shutdown();
}

TEST(reduction_codelets_for_devices_stay_off_the_cpus) {
    start_starpu("RIGEL_SIM=sm_90");
    clear_cl.where = merge_cl.where = STARPU_CUDA;
    clear_cl.cuda_funcs[0] = clear;
    merge_cl.cuda_funcs[0] = merge;
    reduce_on_the_device(8, true);
    assert_true(steps_on_devices > 0);
    assert_int_equal(steps_on_the_host, 0);
    starpu_shutdown();
}

/* A device that waited for the end of the pause would start nothing else, and report a stall. */
TEST(a_pause_does_not_hold_back_a_merge) {
    static struct starpu_codelet cl = {.cpu_funcs = {add_one}, .nbuffers = 1};
    OK(try_starpu("STARPU_NCPU=0 RIGEL_SIM=sm_90", NULL));
    starpu_data_handle_t handle = register_int(NULL);
    starpu_data_set_reduction_methods(handle, &merge_cl, &clear_cl);
    for (int i = 0; i < 3; i++)
        OK(starpu_task_insert(&cl, STARPU_REDUX, handle, 0));
    OK(starpu_task_wait_for_all());
    starpu_pause();
    OK(starpu_data_acquire(handle, STARPU_R));
    assert_int_equal(*(int *)starpu_data_get_local_ptr(handle), 3);
    starpu_data_release(handle);
    starpu_resume();
    starpu_data_unregister(handle);
    starpu_shutdown();
}
