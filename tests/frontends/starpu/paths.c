/* The layer's less trodden paths, which no program can take in the same way on StarPU. */
#include "scene.h"

#include <starpu_rigel.h>

#define INT_AT(index) (*(int *)STARPU_VARIABLE_GET_PTR(buffers[index]))
#define BODY(name) static void name(void *buffers[], void *cl_arg STARPU_ATTRIBUTE_UNUSED)

static void start_on_devices(void) {
    OK(try_starpu("STARPU_NCPU=0 STARPU_NWORKER_PER_CUDA=2 RIGEL_SIM=sm_90:jitter=30us,sm_90",
                  NULL));
}

static int x, y;

BODY(add_on_the_host) {
    assert_ptr_equal(&INT_AT(0), &x);
    assert_ptr_not_equal(&INT_AT(1), &y);
    assert_int_equal(starpu_task_get_current_data_node(0), STARPU_MAIN_RAM);
    INT_AT(0) += INT_AT(1);
}

TEST(a_body_on_a_device_gets_an_operand_in_main_memory) {
    struct starpu_codelet cl = {.cpu_funcs = {add_on_the_host},
                                .nbuffers = 2,
                                .specific_nodes = 1,
                                .nodes = {STARPU_SPECIFIC_NODE_CPU, STARPU_SPECIFIC_NODE_LOCAL}};
    start_on_devices();
    y = 10;
    starpu_data_handle_t a = register_int(&x), b = register_int(&y);
    for (int i = 0; i < 5; i++) {
        OK(starpu_task_insert(&increment, STARPU_RW, a, 0));
        OK(starpu_task_insert(&cl, STARPU_RW, a, STARPU_R, b, 0));
    }
    starpu_data_unregister(a);
    starpu_shutdown();
    assert_int_equal(x, 55);
}

/* The first byte of the padding in a vector's interface, between `nx` and `elemsize`. */
static unsigned char *padding_of(void *vector) {
    return (unsigned char *)vector + offsetof(struct starpu_vector_interface, nx) +
           sizeof(uint32_t);
}

BODY(change_the_padding) {
    ++*padding_of(buffers[0]);
}

/* Other threads may be reading an interface, so the layer writes it only if a field has changed. */
TEST(padding_is_no_change_of_an_interface) {
    struct starpu_codelet cl = {.cpu_funcs = {change_the_padding}, .nbuffers = 1};
    starpu_data_handle_t vector;
    start_on_devices();
    starpu_vector_data_register(&vector, STARPU_MAIN_RAM, (uintptr_t)&x, 1, sizeof x);
    unsigned char *on_host = padding_of(starpu_data_get_interface_on_node(vector, STARPU_MAIN_RAM));
    *on_host = 1;
    OK(starpu_task_insert(&cl, STARPU_RW, vector, 0));
    OK(starpu_task_wait_for_all());
    assert_int_equal(*on_host, 1);

    *padding_of(starpu_data_get_interface_on_node(vector, 1)) = 2;
    assert_int_equal(*padding_of(starpu_data_get_interface_on_node(vector, 1)), 2);
    starpu_data_unregister(vector);
    starpu_shutdown();
}

BODY(clear) {
    INT_AT(0) = 0;
}

BODY(add) {
    INT_AT(0) += INT_AT(1);
}

BODY(add_through_scratch) {
    INT_AT(1) = 2;
    INT_AT(0) += INT_AT(1);
}

/* A copy of the built-in operations makes the data the program's own, so both are emulated. */
TEST(managed_data_is_reduced_and_is_scratch_space) {
    struct starpu_data_interface_ops ops = starpu_interface_variable_ops;
    struct starpu_codelet clear_cl = {.cpu_funcs = {clear}}, add_cl = {.cpu_funcs = {add}};
    struct starpu_codelet cl = {.cpu_funcs = {add_through_scratch}, .nbuffers = 2};
    struct starpu_variable_interface variable = {STARPU_VARIABLE_INTERFACE_ID, (uintptr_t)&x,
                                                 .elemsize = sizeof x};
    start_starpu("RIGEL_SIM=sm_90:jitter=30us");
    x = 1;
    starpu_data_handle_t sum, scratch, blank;
    starpu_data_register(&sum, STARPU_MAIN_RAM, &variable, &ops);
    starpu_data_register_same(&scratch, sum);
    starpu_data_register_same(&blank, sum);
    starpu_data_set_reduction_methods(sum, &add_cl, &clear_cl);
    starpu_data_set_reduction_methods(blank, &add_cl, &clear_cl);
    for (int i = 0; i < 100; i++)
        OK(starpu_task_insert(&cl, STARPU_REDUX, i % 2 ? sum : blank, STARPU_SCRATCH, scratch, 0));
    OK(starpu_data_acquire(blank, STARPU_R));
    assert_int_equal(*(int *)starpu_data_get_local_ptr(blank), 100);
    starpu_data_release(blank);
    starpu_data_unregister(sum);
    starpu_shutdown();
    assert_int_equal(x, 101);
}

BODY(end_after_a_child) {
    (void)buffers;
    struct starpu_task *child =
        task_on(&increment, starpu_data_get_user_data(starpu_task_get_current()->handles[0]));
    starpu_task_declare_end_deps(starpu_task_get_current(), 1, child);
    child->use_tag = 1;
    child->tag_id = 1;
    OK(starpu_task_submit(child));
}

TEST(an_inserted_task_can_take_an_end_dependency) {
    start_starpu("");
    starpu_data_handle_t a = register_int(&x), b = register_int(&y);
    starpu_data_set_user_data(a, b);
    starpu_tag_declare_deps(1, 1, (starpu_tag_t)2);
    OK(starpu_task_insert(&(struct starpu_codelet){.cpu_funcs = {end_after_a_child},
                                                   .nbuffers = 1,
                                                   .modes = {STARPU_RW}},
                          STARPU_RW, a, 0));
    await(starpu_tag_get_task(1));
    sleep_ms(5);
    assert_int_equal(starpu_data_acquire_try(a, STARPU_R), -EAGAIN);
    starpu_tag_notify_from_apps(2);
    starpu_data_unregister(a);
    assert_int_equal(y, 1);
    starpu_shutdown();
}

static struct starpu_task ring[3];
static int laps;

static void go_round_again(void *arg) {
    (void)arg;
    if (++laps < 300)
        OK(starpu_task_submit(&ring[0]));
    else
        starpu_tag_notify_from_apps(9);
}

static void stop_at_the_last_lap(void *count) {
    if (++*(int *)count == 300)
        starpu_task_get_current()->regenerate = 0;
    if (starpu_task_get_current() == &ring[2])
        go_round_again(NULL);
}

/* Each lap's first task is resubmitted while its end, and the others' callbacks, may be pending. */
TEST(a_ring_of_regenerating_tasks_keeps_in_step) {
    static int counts[3];
    start_starpu("");
    starpu_data_handle_t a = register_int(&x);
    starpu_data_set_sequential_consistency_flag(a, 0);
    for (int i = 0; i < 3; i++) {
        starpu_task_init(&ring[i]);
        ring[i].cl = &increment;
        ring[i].handles[0] = a;
        ring[i].regenerate = i > 0;
        ring[i].callback_func = i ? stop_at_the_last_lap : NULL;
        ring[i].callback_arg = &counts[i];
        if (i)
            starpu_task_declare_deps(&ring[i], 1, &ring[i - 1]);
    }
    for (int i = 3; i-- > 0;)
        OK(starpu_task_submit(&ring[i]));
    OK(starpu_tag_wait(9));
    OK(starpu_task_wait_for_all());
    starpu_data_unregister(a);
    starpu_shutdown();
    for (int i = 0; i < 3; i++)
        starpu_task_clean(&ring[i]);
    assert_int_equal(x, 900);
}

BODY(shorten) {
    STARPU_VECTOR_SET_NX(buffers[0], STARPU_VECTOR_GET_NX(buffers[0]) - 1);
}

TEST(a_length_that_a_body_sets_on_a_device_is_kept) {
    int values[8] = {0};
    starpu_data_handle_t vector;
    struct starpu_codelet cl = {.cpu_funcs = {shorten}, .nbuffers = 1};
    start_on_devices();
    starpu_vector_data_register(&vector, STARPU_MAIN_RAM, (uintptr_t)values, 8, sizeof(int));
    for (int i = 0; i < 3; i++)
        OK(starpu_task_insert(&cl, STARPU_RW, vector, 0));
    OK(starpu_task_wait_for_all());
    assert_int_equal(starpu_vector_get_nx(vector), 5);
    starpu_shutdown();
}

static int triple(const rigel_call *call) {
    *(int *)call->data[0].ptr *= 3;
    return 0;
}

TEST(rigels_own_tasks_share_a_handle) {
    start_starpu("");
    starpu_data_handle_t a = register_int(&x);
    OK(starpu_task_insert(&increment, STARPU_RW, a, 0));
    must(rigel_submit(&(rigel_codelet){.cpu = triple}, .data = {RIGEL_RW(starpu_rigel_handle(a))}));
    OK(starpu_task_insert(&increment, STARPU_RW, a, 0));
    starpu_data_unregister(a);
    starpu_shutdown();
    assert_int_equal(x, 4);
}

TEST(small_helpers) {
    struct timespec a = {1, 900000000}, b = {0, 200000000}, sum, difference;
    starpu_timespec_add(&a, &b, &sum);
    starpu_timespec_sub(&sum, &a, &difference);
    assert_true(sum.tv_sec == 2 && sum.tv_nsec == 100000000);
    assert_true(starpu_timespec_cmp(&difference, &b, ==) && starpu_timespec_cmp(&b, &a, <));
    assert_int_equal(starpu_hash_crc32c_string("abc", 0), 0x72eb4694); /* as on StarPU */

    start_starpu("RIGEL_SIM=sm_90");
    char from[] = "abcdefghijklmnop", to[5] = "";
    OK(starpu_interface_copy4d((uintptr_t)from, 1, 0, (uintptr_t)to, 0, 0, 1, 2, 2, 1, 1, 0, 0, 2,
                               8, 2, NULL));
    assert_string_equal(to, "bdjl");

    struct starpu_task task = {.cl = &increment, .where = STARPU_CPU};
    assert_true(starpu_worker_can_execute_task(0, &task, 0));
    assert_false(starpu_worker_can_execute_task(0, &task, 1) ||
                 starpu_worker_can_execute_task(2, &task, 0));

    struct starpu_data_interface_ops ops = {.interfaceid = STARPU_UNKNOWN_INTERFACE_ID};
    starpu_data_register_ops(&ops);
    assert_true(ops.interfaceid >= STARPU_MAX_INTERFACE_ID);
    starpu_shutdown();
}

static char order[8];

BODY(sign) {
    (void)buffers;
    order[strlen(order)] = *(const char *)cl_arg;
}

TEST(after_a_pause_one_worker_goes_by_priority_and_then_by_age) {
    struct starpu_codelet cl = {.cpu_funcs = {sign}};
    OK(try_starpu("STARPU_NCPU=1", NULL));
    for (int round = 0; round < 200; round++) {
        memset(order, 0, sizeof order);
        starpu_pause();
        for (const char *name = "cdafeb"; *name; name++)
            OK(starpu_task_insert(&cl, STARPU_CL_ARGS_NFREE, name, (size_t)1, STARPU_PRIORITY,
                                  (*name < 'c') - (*name > 'e'), 0));
        starpu_resume();
        OK(starpu_task_wait_for_all());
        assert_string_equal(order, "abcdef");
    }
    starpu_shutdown();
}

BODY(count_to_ten) {
    struct starpu_task *self = starpu_task_get_current();
    sleep_ms(1);
    if (++INT_AT(0) < 10)
        OK(starpu_task_insert(self->cl, STARPU_RW, self->handles[0], 0));
}

TEST(unregister_waits_for_tasks_that_tasks_submit) {
    struct starpu_codelet cl = {.cpu_funcs = {count_to_ten}, .nbuffers = 1, .modes = {STARPU_RW}};
    start_starpu("RIGEL_SIM=sm_90");
    starpu_data_handle_t a = register_int(&x), homeless;
    OK(starpu_data_dup_ro(&homeless, a, true));
    OK(starpu_task_insert(&cl, STARPU_RW, a, 0));
    starpu_data_unregister(a);
    assert_int_equal(x, 10);
    capture_stderr();
    OK(starpu_task_insert(&cl, STARPU_RW, homeless, 0));
    starpu_data_unregister(homeless);
    starpu_shutdown();
    assert_string_equal(captured(), "");
}

TEST(a_sparse_matrix_packs_as_its_three_arrays) {
    uint32_t values[] = {7, 8, 9}, columns[] = {0, 2, 1}, rows[] = {0, 2, 3};
    const uint32_t expected[] = {7, 8, 9, 0, 2, 1, 0, 2, 3};
    uint32_t copy[3][3] = {{0}};
    starpu_data_handle_t from, to;
    start_starpu("");
    starpu_csr_data_register(&from, STARPU_MAIN_RAM, 3, 2, (uintptr_t)values, columns, rows, 0,
                             sizeof *values);
    starpu_csr_data_register(&to, STARPU_MAIN_RAM, 3, 2, (uintptr_t)copy[0], copy[1], copy[2], 0,
                             sizeof *values);
    void *packed;
    starpu_ssize_t bytes;
    OK(starpu_data_pack(from, &packed, &bytes));
    assert_int_equal(bytes, sizeof expected);
    assert_memory_equal(packed, expected, sizeof expected);
    OK(starpu_data_unpack(to, packed, (size_t)bytes));
    assert_memory_equal(copy, expected, sizeof expected);
    starpu_data_unregister(from);
    starpu_data_unregister(to);
    starpu_shutdown();
}
