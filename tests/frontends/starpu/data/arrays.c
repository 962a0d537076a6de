/* Tensors and n-dimensional arrays, with gaps along none, some or all of their axes. */
#include "cells.h"

static const uint32_t lengths[] = {3, 2, 4, 2, 3, 2};

static void for_each_box(void (*test)(struct box box)) {
    start_starpu("RIGEL_SIM=sm_90,sm_90");
    for (unsigned gaps = 0; gaps < 16; gaps += 2)
        test(box_of(KIND(TENSOR), 4, lengths, gaps));
    for (size_t rank = 0; rank <= MOST_RANK; rank++)
        for (size_t i = 0; i < 4; i++)
            test(box_of(KIND(NDIM), rank, lengths, (unsigned[]){0, 1, 0x12, 0x3e}[i]));
    starpu_shutdown();
}

/* Checks the program's memory, and that its gaps were left alone. */
static void check_and_free(int *memory, struct box box, int marks) {
    for (size_t i = 0; i < cell_count(&box); i++)
        memory[cell_number(&box, i)] -= marks * MARK;
    for (size_t i = 0; i <= cell_number(&box, cell_count(&box) - 1); i++)
        assert_int_equal(memory[i], i);
    free(memory);
}

static void visit_each_node(struct box box) {
    int *memory = numbered(&box);
    starpu_data_handle_t handle = register_box(box, memory), homeless = register_box(box, NULL);
    insert_set(ON_DEVICE, homeless, box, 0);
    for (int step = 0; step < 4; step++) {
        insert_mark((unsigned)(step + 1) % 3, handle, box, step);
        insert_mark((unsigned)step % 3, homeless, box, step);
    }
    acquire_and_check(homeless, box, 4);
    starpu_data_unregister(homeless);
    starpu_data_unregister(handle);
    check_and_free(memory, box, 4);
}

TEST(arrays_travel_between_all_nodes) {
    for_each_box(visit_each_node);
}

static void copy_and_pack(struct box box) {
    int *memory = numbered(&box), *packed;
    starpu_data_handle_t handle = register_box(box, memory), copy;
    starpu_ssize_t bytes;
    starpu_data_register_same(&copy, handle);
    OK(starpu_data_cpy(copy, handle, false, NULL, NULL));
    insert_mark(ON_DEVICE, copy, box, 0);
    OK(starpu_data_acquire(copy, STARPU_R));
    OK(starpu_data_pack(copy, (void **)&packed, &bytes));
    starpu_data_release(copy);
    assert_int_equal(bytes, cell_count(&box) * sizeof(int));
    assert_int_equal(bytes, starpu_data_get_size(handle));
    for (size_t i = 0; i < cell_count(&box); i++)
        assert_int_equal(packed[i], cell_number(&box, i) + MARK);

    OK(starpu_data_acquire(handle, STARPU_W));
    OK(starpu_data_unpack(handle, packed, (size_t)bytes));
    starpu_data_release(handle);
    insert_mark(ON_DEVICE, handle, box, 1);
    OK(starpu_data_cpy(copy, handle, false, NULL, NULL));
    insert_mark(ON_DEVICE, copy, box, 2);
    OK(starpu_data_cpy(handle, copy, false, NULL, NULL));
    starpu_data_unregister(copy);
    starpu_data_unregister(handle);
    check_and_free(memory, box, 3);
}

TEST(arrays_are_copied_and_packed) {
    for_each_box(copy_and_pack);
}

static void hold_on_the_device(struct box box) {
    int *memory = numbered(&box);
    starpu_data_handle_t handle = register_box(box, memory);
    OK(starpu_data_acquire_on_node(handle, ON_DEVICE, STARPU_RW));
    void *interface = starpu_data_get_interface_on_node(handle, ON_DEVICE);
    check_cells(interface, &box, 0);
    set_cells(interface, &box, 1);
    starpu_data_release_on_node(handle, ON_DEVICE);
    insert_mark(ON_CPU, handle, box, 1);
    starpu_data_unregister(handle);
    check_and_free(memory, box, 2);
}

TEST(arrays_are_acquired_on_a_device) {
    for_each_box(hold_on_the_device);
}

BODY(add_mark_through_scratch) {
    int *sum, *scratch;
    struct box of_sum = box_in(buffers[0], &sum), of_scratch = box_in(buffers[1], &scratch);
    for (size_t i = 0; i < cell_count(&of_scratch); i++)
        scratch[cell_number(&of_scratch, i)] = MARK;
    for (size_t i = 0; i < cell_count(&of_sum); i++)
        sum[cell_number(&of_sum, i)] += scratch[cell_number(&of_scratch, i)];
}

static void reduce_with_scratch(struct box box) {
    static struct starpu_codelet cl = {.cpu_funcs = {add_mark_through_scratch}, .nbuffers = 2};
    int *memory = numbered(&box), *untouched = numbered(&box);
    starpu_data_handle_t sum = register_box(box, memory), scratch = register_box(box, untouched);
    set_sum_methods(sum);
    for (unsigned i = 0; i < 6; i++)
        OK(starpu_task_insert(&cl, STARPU_REDUX, sum, STARPU_SCRATCH, scratch,
                              STARPU_EXECUTE_ON_WORKER, worker_on(i % 3), 0));
    starpu_data_unregister(sum);
    starpu_data_unregister(scratch);
    check_and_free(memory, box, 6);
    check_and_free(untouched, box, 0);
}

TEST(arrays_are_reduced_and_serve_as_scratch_space) {
    for_each_box(reduce_with_scratch);
}

static void register_on_the_device(struct box box) {
    int *memory = numbered(&box);
    size_t bytes = (cell_number(&box, cell_count(&box) - 1) + 1) * sizeof(int);
    uintptr_t home = starpu_malloc_on_node(ON_DEVICE, bytes);
    starpu_data_handle_t handle;
    OK(starpu_interface_copynd((uintptr_t)memory, 0, STARPU_MAIN_RAM, home, 0, ON_DEVICE,
                               sizeof(int), box.rank, box.nn, box.ldn, box.ldn, NULL));
    starpu_ndim_data_register(&handle, ON_DEVICE, home, box.ldn, box.nn, box.rank, sizeof(int));
    insert_mark(ON_CPU, handle, box, 0);
    insert_mark(ON_DEVICE, handle, box, 1);
    starpu_data_unregister(handle);
    OK(starpu_interface_copynd(home, 0, ON_DEVICE, (uintptr_t)memory, 0, STARPU_MAIN_RAM,
                               sizeof(int), box.rank, box.nn, box.ldn, box.ldn, NULL));
    starpu_free_on_node(ON_DEVICE, home, bytes);
    check_and_free(memory, box, 2);
}

TEST(an_array_has_its_home_on_a_device) {
    start_starpu("RIGEL_SIM=sm_90");
    register_on_the_device(box_of(KIND(NDIM), 5, lengths, 0));
    register_on_the_device(box_of(KIND(NDIM), 5, lengths, 0xa));
    starpu_shutdown();
}

TEST(arrays_describe_themselves) {
    start_starpu("");
    struct box box = box_of(KIND(TENSOR), 4, lengths, 0xe);
    int *memory = numbered(&box);
    starpu_data_handle_t tensor = register_box(box, memory);
    uint32_t fields[] = {starpu_tensor_get_nx(tensor),        starpu_tensor_get_ny(tensor),
                         starpu_tensor_get_nz(tensor),        starpu_tensor_get_nt(tensor),
                         starpu_tensor_get_local_ldy(tensor), starpu_tensor_get_local_ldz(tensor),
                         starpu_tensor_get_local_ldt(tensor)};
    assert_memory_equal(fields, ((uint32_t[]){3, 2, 4, 2, 4, 9, 37}), sizeof fields);
    assert_int_equal(starpu_tensor_get_elemsize(tensor), sizeof(int));
    assert_ptr_equal(starpu_tensor_get_local_ptr(tensor), memory);
    assert_true(starpu_data_pointer_is_inside(tensor, STARPU_MAIN_RAM, &memory[70]));
    assert_false(starpu_data_pointer_is_inside(tensor, STARPU_MAIN_RAM, &memory[71]));

    starpu_data_handle_t one = register_box(box_of(KIND(NDIM), 5, lengths, 2), NULL), same,
                         other = register_box(box_of(KIND(NDIM), 5, lengths + 1, 0), NULL);
    starpu_ndim_data_register(&same, -1, 0, NULL, starpu_ndim_get_nn(one), 5, sizeof(int));
    assert_int_equal(starpu_ndim_get_ndim(same), 5);
    assert_int_equal(starpu_ndim_get_ni(same, 2), 4);
    assert_int_equal(starpu_ndim_get_local_ldi(same, 3), 24);
    assert_int_equal(starpu_ndim_get_local_ldn(one)[1], 3);
    assert_int_equal(starpu_ndim_get_elemsize(one), sizeof(int));
    assert_int_equal(starpu_ndim_get_local_ptr(one), 0);
    const struct starpu_data_interface_ops *ops = starpu_data_get_interface_ops(one);
    assert_int_equal(ops->footprint(one), ops->footprint(same));
    assert_int_not_equal(ops->footprint(one), ops->footprint(other));
    char text[64];
    ops->describe(starpu_data_get_interface_on_node(one, STARPU_MAIN_RAM), text, sizeof text);
    assert_string_equal(text, "3x2x4x2x3 of 4 bytes");
    capture_stderr();
    assert_int_equal(starpu_data_cpy(one, other, false, NULL, NULL), -EINVAL);
    must_contain(captured(), "differ in interface or shape");
    starpu_shutdown();
    free(memory);
}

TEST(an_empty_array_passes_through_tasks) {
    start_starpu("RIGEL_SIM=sm_90");
    struct box box = box_of(KIND(NDIM), 5, (uint32_t[]){2, 3, 0, 2, 2}, 0x1e);
    starpu_data_handle_t handle = register_box(box, NULL);
    insert_mark(ON_DEVICE, handle, box, 0);
    acquire_and_check(handle, box, 1);
    starpu_data_unregister(handle);
    starpu_shutdown();
}

/* ---- Mistakes -------------------------------------------------------------------------------- */

static int some_ints[64];
static starpu_data_handle_t mistaken;

static void overlap_planes(void) {
    start_starpu("");
    NAMED(starpu_tensor_data_register(&mistaken, 0, (uintptr_t)some_ints, 2, 3, 8, 2, 2, 2, 2, 4));
}

TEST(strides_that_overlap_are_refused) {
    must_contain(must_die(overlap_planes), "the stride of dimension 2 is 3", "take 4 elements");
}

static void give_many_dimensions(void) {
    uint32_t nn[17] = {0};
    start_starpu("");
    NAMED(starpu_ndim_data_register(&mistaken, -1, 0, NULL, nn, COUNT(nn), 1));
}

TEST(too_many_dimensions_are_refused) {
    must_contain(must_die(give_many_dimensions), "17 dimensions", "at most 16");
}

static void give_no_strides(void) {
    uint32_t nn = 2;
    start_starpu("");
    NAMED(starpu_ndim_data_register(&mistaken, 0, (uintptr_t)some_ints, NULL, &nn, 1, 1));
}

TEST(an_array_with_a_home_needs_strides) {
    must_contain(must_die(give_no_strides), "(ldn) are NULL");
}

static void ask_past_the_last_dimension(void) {
    start_starpu("");
    starpu_ndim_get_ni(register_box(box_of(KIND(NDIM), 2, lengths, 0), NULL), 2);
}

TEST(a_dimension_that_is_not_there_is_reported) {
    must_contain(must_die(ask_past_the_last_dimension), "no dimension 2 among the 2");
}

BODY(shorten) {
    STARPU_NDIM_GET_NN(buffers[0])[1]--;
}

static void shorten_in_a_task(void) {
    struct starpu_codelet cl = {.cpu_funcs = {shorten}, .nbuffers = 1};
    start_starpu("");
    OK(starpu_task_insert(&cl, STARPU_W, register_box(box_of(KIND(NDIM), 4, lengths, 0), NULL), 0));
    starpu_task_wait_for_all();
}

TEST(a_change_of_an_arrays_lengths_is_reported) {
    must_contain(must_die(shorten_in_a_task), "changed the lengths or strides");
}
