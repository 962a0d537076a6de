/* The program's own access to registered data, and how registration ends. */
#include "program.h"

PROGRAM(acquire_and_release) {
    int x = 0, y = 0;
    starpu_data_handle_t handle = variable(&x), copy = variable(&y);
    insert_append(handle, 1);
    OK(starpu_data_acquire(handle, STARPU_RW));
    SHOW(x, 1);
    insert_append(handle, 3);
    linger();
    x = 10 * x + 2;
    starpu_data_release(handle);

    /* Readers share, with each other and with tasks. */
    OK(starpu_data_acquire(handle, STARPU_R));
    OK(starpu_data_acquire_on_node(handle, STARPU_MAIN_RAM, STARPU_R));
    insert_copy(copy, handle);
    SHOW(value_of(copy), 123);
    insert_append(handle, 4);
    starpu_data_release_on_node(handle, STARPU_MAIN_RAM);
    linger();
    SHOW(x, 123);
    starpu_data_release(handle);
    SHOW(value_of(handle), 1234);

    OK(starpu_data_acquire(handle, STARPU_W));
    x = 5;
    starpu_data_release(handle);
    insert_append(handle, 6);
    starpu_data_unregister(handle);
    starpu_data_unregister(copy);
    SHOW(x, 56);
}

static void append_nine(void *handle) {
    int *x = starpu_data_handle_to_pointer(handle, STARPU_MAIN_RAM);
    *x = 10 * *x + 9;
    starpu_data_release(handle);
}

PROGRAM(acquire_with_a_callback) {
    int x = 0;
    starpu_data_handle_t handle = variable(&x);
    OK(starpu_data_acquire_cb(handle, STARPU_RW, append_nine, handle));
    insert_append(handle, 1);
    OK(starpu_data_acquire_on_node_cb(handle, STARPU_MAIN_RAM, STARPU_RW, append_nine, handle));
    insert_append(handle, 2);
    OK(starpu_data_acquire_cb_sequential_consistency(handle, STARPU_RW, append_nine, handle, 1));
    insert_append(handle, 3);

    /* The hold outlasts a callback that does not release it. */
    OK(starpu_data_acquire_cb(handle, STARPU_R, note, "held"));
    insert_append(handle, 4);
    await_note("held");
    linger();
    SHOW(x, 919293);
    starpu_data_release(handle);
    OK(starpu_data_acquire_cb(handle, STARPU_RW, append_nine, handle));
    starpu_data_unregister(handle);
    SHOW(x, 91929349);
}

static void overtake(void *handle) {
    append_nine(handle);
    note("overtook");
}

PROGRAM(acquire_out_of_order) {
    int x = 0;
    starpu_data_handle_t handle = variable(&x);
    struct starpu_task *gate = starpu_task_create();
    OK(starpu_task_insert(&append_cl, STARPU_RW, handle, INT_VALUE(1), STARPU_TASK_DEPS_ARRAY, 1,
                          &gate, 0));
    OK(starpu_data_acquire_cb_sequential_consistency(handle, STARPU_RW, overtake, handle, 0));
    await_note("overtook");
    OK(starpu_task_submit(gate));
    starpu_data_unregister(handle);
    SHOW(x, 91);
}

PROGRAM(an_acquire_on_no_node_keeps_the_contents) {
    int x = 0;
    starpu_data_handle_t handle = variable(&x);
    insert_set(handle, 7);
    OK(starpu_data_acquire_on_node(handle, STARPU_ACQUIRE_NO_NODE, STARPU_W));
    starpu_data_release_on_node(handle, STARPU_ACQUIRE_NO_NODE);
    starpu_data_unregister(handle);
    SHOW(x, 7);
}

PROGRAM(acquire_try) {
    int x = 0;
    starpu_data_handle_t handle = variable(&x);
    struct starpu_task *gate = starpu_task_create();
    OK(starpu_task_insert(&append_cl, STARPU_RW, handle, INT_VALUE(1), STARPU_TASK_DEPS_ARRAY, 1,
                          &gate, 0));
    SHOW(starpu_data_acquire_try(handle, STARPU_R), -EAGAIN);
    SHOW(starpu_data_acquire_on_node_try(handle, STARPU_MAIN_RAM, STARPU_W), -EAGAIN);
    OK(starpu_task_submit(gate));
    while (starpu_data_acquire_try(handle, STARPU_RW) != 0)
        usleep(100);
    SHOW(x, 1);
    x = 2;
    starpu_data_release(handle);
    insert_append(handle, 3);
    starpu_data_unregister(handle);
    SHOW(x, 23);
}

static void *release_later(void *handle) {
    linger();
    append_nine(handle);
    return NULL;
}

BODY(release_argument) {
    append_nine(arg);
}

PROGRAM(released_by_another_thread) {
    int x = 0;
    starpu_data_handle_t handle = variable(&x);
    starpu_pthread_t thread;
    OK(starpu_data_acquire(handle, STARPU_RW));
    insert_append(handle, 1);
    STARPU_PTHREAD_CREATE(&thread, NULL, release_later, handle);
    OK(starpu_task_wait_for_all());
    STARPU_PTHREAD_JOIN(thread, NULL);

    OK(starpu_data_acquire(handle, STARPU_RW));
    insert_append(handle, 2);
    OK(starpu_task_insert(&note_cl, STARPU_CL_ARGS_NFREE, "", (size_t)1,
                          STARPU_CALLBACK_WITH_ARG_NFREE, append_nine, handle, 0));

    struct starpu_codelet release_cl = {.cpu_funcs = {release_argument}};
    OK(starpu_data_acquire(handle, STARPU_RW));
    OK(starpu_task_insert(&release_cl, STARPU_CL_ARGS_NFREE, handle, sizeof handle, 0));
    starpu_data_unregister(handle);
    SHOW(x, 91929);
    OK(starpu_task_wait_for_all());
}

PROGRAM(no_home_node) {
    int result = 0;
    starpu_data_handle_t out = variable(&result), values = vector(NULL, 100);
    SHOW(starpu_data_get_home_node(values), -1);
    SHOW(starpu_data_test_if_allocated_on_node(values, STARPU_MAIN_RAM), 0);
    OK(starpu_data_acquire(values, STARPU_W));
    count_up((int *)starpu_vector_get_local_ptr(values), 100);
    SHOW(starpu_data_test_if_allocated_on_node(values, STARPU_MAIN_RAM), 1);
    starpu_data_release(values);
    insert_add(values, 1);
    SHOW(sum_of(values), 5050);
    starpu_data_unregister(values);
    starpu_data_unregister(vector(NULL, 3));

    for (int digit = 1; digit <= 5; digit++) {
        starpu_data_handle_t temporary;
        starpu_data_register_same(&temporary, out);
        insert_copy(temporary, out);
        insert_append(temporary, digit);
        insert_copy(out, temporary);
        starpu_data_unregister_submit(temporary);
    }
    starpu_data_unregister(out);
    SHOW(result, 12345);
}

PROGRAM(ways_to_unregister) {
    int x = 1, y = 0;
    starpu_data_handle_t source = variable(&x), copy = variable(&y);
    OK(starpu_data_acquire(copy, STARPU_RW));
    insert_copy(copy, source);
    starpu_data_unregister_submit(source); /* must not wait */
    starpu_data_release(copy);
    SHOW(value_of(copy), 1);
    OK(starpu_task_wait_for_all());

    int z = 7;
    source = variable(&z);
    insert_append(source, 8);
    insert_copy(copy, source);
    starpu_data_unregister_no_coherency(source);
    starpu_data_unregister(copy);
    SHOW(y, 78);

    copy = variable(&y);
    insert_append(copy, 9);
    starpu_data_unregister(copy);
    SHOW(y, 789);
}

PROGRAM(invalidate) {
    int x = 1, seen[2] = {0};
    starpu_data_handle_t copies[] = {variable(&seen[0]), variable(&seen[1])};
    starpu_data_handle_t handles[] = {variable(&x), variable(NULL)};
    for (int i = 0; i < 2; i++) {
        insert_set(handles[i], 2);
        insert_copy(copies[0], handles[i]);
        starpu_data_invalidate_submit(handles[i]);
        insert_set(handles[i], 3);
        insert_copy(copies[1], handles[i]);
        starpu_data_invalidate(handles[i]);
        SHOW(10 * value_of(copies[0]) + value_of(copies[1]), 23);

        OK(starpu_data_acquire(handles[i], STARPU_W));
        *(int *)starpu_data_get_local_ptr(handles[i]) = 4;
        starpu_data_release(handles[i]);
        insert_append(handles[i], 5);
        SHOW(value_of(handles[i]), 45);
        starpu_data_invalidate_submit(handles[i]);
        starpu_data_unregister(handles[i]);
    }
    starpu_data_unregister(copies[0]);
    starpu_data_unregister(copies[1]);
}

PROGRAM(data_cpy) {
    int from[4] = {1, 2, 3, 4}, to[4] = {0};
    starpu_data_handle_t source = vector(from, 4), middle = vector(NULL, 4), target = vector(to, 4);
    insert_add(source, 10);
    OK(starpu_data_cpy(middle, source, 1, note, "copied"));
    insert_add(source, 100);
    OK(starpu_data_cpy(target, middle, 0, NULL, NULL));
    OK(starpu_task_wait_for_all());
    SHOW_NOTES("copied");
    starpu_data_unregister(source);
    starpu_data_unregister(middle);
    starpu_data_unregister(target);
    SHOW_INTS(from, "111 112 113 114");
    SHOW_INTS(to, "11 12 13 14");

    int wide[8], narrow[6] = {0};
    count_up(wide, 8);
    starpu_matrix_data_register(&source, STARPU_MAIN_RAM, (uintptr_t)wide, 4, 2, 2, sizeof(int));
    starpu_matrix_data_register(&target, STARPU_MAIN_RAM, (uintptr_t)narrow, 3, 2, 2, sizeof(int));
    insert_add(source, 1);
    OK(starpu_data_cpy(target, source, 1, NULL, NULL));
    starpu_data_unregister(source);
    starpu_data_unregister(target);
    SHOW_INTS(narrow, "1 2 0 5 6 0");
}

PROGRAM(handle_properties) {
    int values[3] = {0}, coordinates[4] = {0};
    starpu_data_handle_t handle = vector(values, 3);
    starpu_data_set_name(handle, "a \"name\", with %s in it");
    starpu_data_set_coordinates(handle, 2, 4, 5);
    SHOW(starpu_data_get_coordinates_array(handle, 4, coordinates), 2);
    SHOW_INTS(coordinates, "4 5 0 0");
    CHECK(!starpu_data_get_user_data(handle));
    starpu_data_set_user_data(handle, coordinates);
    CHECK(starpu_data_get_user_data(handle) == coordinates);
    SHOW(starpu_data_get_ooc_flag(handle), 1);
    starpu_data_set_ooc_flag(handle, 0);
    SHOW(starpu_data_get_ooc_flag(handle), 0);
    SHOW(starpu_data_get_home_node(handle), STARPU_MAIN_RAM);
    SHOW(starpu_data_get_nb_children(handle), 0);
    insert_add(handle, 2);
    starpu_data_unregister(handle);
    SHOW_INTS(values, "2 2 2");
}

/* Programs free the buffer before the unregister, once they have read it. */
PROGRAM(unregister_leaves_a_buffer_that_was_read_without_consistency) {
    int x = 0;
    starpu_data_handle_t handle = variable(&x);
    starpu_data_set_sequential_consistency_flag(handle, 0);
    insert_set(handle, 5);
    OK(starpu_task_wait_for_all());
    SHOW(value_of(handle), 5);
    x = -1;
    starpu_data_unregister(handle);
    SHOW(x, -1);
}

PROGRAM(a_hold_without_consistency_is_no_task) {
    int x = 1;
    starpu_data_handle_t handle = variable(&x);
    starpu_data_set_sequential_consistency_flag(handle, 0);
    OK(starpu_data_acquire(handle, STARPU_RW));
    OK(starpu_task_submit(note_task("ran")));
    OK(starpu_task_wait_for_all());
    SHOW_NOTES("ran");
    SHOW(starpu_task_nsubmitted(), 0);
    starpu_data_release(handle);
    starpu_data_unregister(handle);
}
