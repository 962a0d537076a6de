/* What StarPU still guarantees without sequential consistency: ready tasks and acquires get a
 * handle in turn, and a writer has it alone. */
#include "program.h"

#include <stdatomic.h>

/* Both ints of a pair are equal, except while a writer is at work. */
static void append_to_pair(int *pair, int digit) {
    int value = 10 * pair[0] + digit;
    pair[0] = value;
    linger();
    pair[1] = value;
}

BODY(append_slowly) {
    append_to_pair(VECTOR(0), (int)(intptr_t)arg);
}

BODY(note_pair) {
    char text[32];
    int first = VECTOR(0)[0];
    linger();
    snprintf(text, sizeof text, "%d/%d", first, VECTOR(0)[1]);
    note(text);
}

static struct starpu_codelet write_cl = {.cpu_funcs = {append_slowly},
                                         .nbuffers = STARPU_VARIABLE_NBUFFERS};
static struct starpu_codelet read_cl = {
    .cpu_funcs = {note_pair}, .nbuffers = 1, .modes = {STARPU_R}};

static struct starpu_task *writer(starpu_data_handle_t pair, intptr_t digit) {
    struct starpu_task *task = starpu_task_build(&write_cl, STARPU_RW, pair, 0);
    task->cl_arg = (void *)digit;
    return task;
}

static struct starpu_task *reader(starpu_data_handle_t pair) {
    return starpu_task_build(&read_cl, STARPU_R, pair, 0);
}

static struct starpu_task *unordered(struct starpu_task *task) {
    task->sequential_consistency = 0;
    return task;
}

static starpu_data_handle_t loose_pair(int *pair) {
    starpu_data_handle_t handle = vector(pair, 2);
    starpu_data_set_sequential_consistency_flag(handle, 0);
    return handle;
}

static void finish(starpu_data_handle_t handle) {
    OK(starpu_task_wait_for_all());
    starpu_data_unregister(handle);
}

/* Gives the task that lets it go. */
static struct starpu_task *submit_blocked(struct starpu_task *task) {
    struct starpu_task *gate = starpu_task_create();
    starpu_task_declare_deps(task, 1, gate);
    OK(starpu_task_submit(task));
    return gate;
}

PROGRAM(ready_tasks_and_acquires_come_in_turn) {
    int pair[2] = {0};
    starpu_data_handle_t handle = loose_pair(pair);
    struct starpu_task *gate = submit_blocked(writer(handle, 5));
    OK(starpu_task_submit(writer(handle, 1)));
    OK(starpu_task_submit(reader(handle)));
    OK(starpu_task_submit(writer(handle, 2)));
    OK(starpu_data_acquire(handle, STARPU_RW));
    SHOW_INTS(pair, "12 12");
    OK(starpu_task_submit(reader(handle)));
    OK(starpu_task_submit(writer(handle, 4)));
    append_to_pair(pair, 3);
    starpu_data_release(handle);
    OK(starpu_data_acquire(handle, STARPU_RW));
    SHOW_INTS(pair, "1234 1234");
    starpu_data_release(handle);
    OK(starpu_task_submit(gate));
    finish(handle);
    SHOW_NOTES("1/1 123/123");
    SHOW_INTS(pair, "12345 12345");
}

PROGRAM(an_acquire_follows_a_task_that_also_has_ordered_data) {
    int pair[2] = {0}, x = 0;
    starpu_data_handle_t handle = loose_pair(pair), ordered = variable(&x);
    OK(starpu_task_insert(&write_cl, STARPU_RW, handle, STARPU_R, ordered, STARPU_CL_ARGS_NFREE,
                          (void *)1, (size_t)0, 0));
    OK(starpu_data_acquire(handle, STARPU_R));
    SHOW_INTS(pair, "1 1");
    starpu_data_release(handle);

    /* Now the task cannot run, and so it does not come first. */
    OK(starpu_data_acquire(ordered, STARPU_W));
    OK(starpu_task_insert(&write_cl, STARPU_RW, handle, STARPU_R, ordered, STARPU_CL_ARGS_NFREE,
                          (void *)3, (size_t)0, 0));
    OK(starpu_data_acquire(handle, STARPU_RW));
    append_to_pair(pair, 2);
    starpu_data_release(handle);
    starpu_data_release(ordered);
    finish(handle);
    finish(ordered);
    SHOW_INTS(pair, "123 123");
}

PROGRAM(a_task_that_becomes_ready_waits_for_an_acquire) {
    int pair[2] = {0};
    starpu_data_handle_t handle = loose_pair(pair);
    struct starpu_task *gate = submit_blocked(reader(handle));
    OK(starpu_data_acquire(handle, STARPU_RW));
    OK(starpu_task_submit(gate));
    append_to_pair(pair, 1);
    starpu_data_release(handle);
    OK(starpu_task_wait_for_all());
    SHOW_NOTES("1/1");

    gate = submit_blocked(writer(handle, 2));
    OK(starpu_data_acquire(handle, STARPU_R));
    OK(starpu_task_submit(gate));
    linger();
    SHOW_INTS(pair, "1 1");
    starpu_data_release(handle);
    finish(handle);
    SHOW_INTS(pair, "12 12");
}

PROGRAM(a_reader_joins_a_read_acquire_ahead_of_a_writer) {
    int pair[2] = {0};
    starpu_data_handle_t handle = loose_pair(pair);
    OK(starpu_data_acquire(handle, STARPU_R));
    OK(starpu_task_submit(writer(handle, 1)));
    OK(starpu_task_submit(reader(handle)));
    await_note("/");
    starpu_data_release(handle);
    finish(handle);
    SHOW_NOTES("0/0");
}

PROGRAM(a_try_passes_a_blocked_task) {
    int pair[2] = {0};
    starpu_data_handle_t handle = loose_pair(pair);
    struct starpu_task *gate = submit_blocked(writer(handle, 2));
    OK(starpu_data_acquire_try(handle, STARPU_RW));
    append_to_pair(pair, 1);
    starpu_data_release(handle);
    OK(starpu_task_submit(gate));
    finish(handle);
    SHOW_INTS(pair, "12 12");
}

PROGRAM(a_task_without_consistency_follows_a_ready_one) {
    int pair[2] = {0};
    starpu_data_handle_t handle = vector(pair, 2);
    OK(starpu_task_submit(writer(handle, 1)));
    OK(starpu_task_submit(unordered(writer(handle, 2))));
    OK(starpu_task_submit(reader(handle)));
    finish(handle);
    SHOW_NOTES("12/12");
}

BODY(announce_and_append) {
    note("started");
    append_to_pair(VECTOR(0), 1);
}

/* The blocked task could be waiting for it, so it must not simply take its place in the order. */
PROGRAM(a_task_without_consistency_waits_for_a_running_one) {
    struct starpu_codelet cl = {.cpu_funcs = {announce_and_append}, .nbuffers = 1};
    int pair[2] = {0};
    starpu_data_handle_t handle = vector(pair, 2);
    OK(starpu_task_insert(&cl, STARPU_RW, handle, 0));
    struct starpu_task *gate = submit_blocked(writer(handle, 3)),
                       *second = unordered(writer(handle, 2));
    await_note("started");
    starpu_task_declare_deps(gate, 1, second);
    OK(starpu_task_submit(second));
    OK(starpu_task_submit(gate));
    finish(handle);
    SHOW_INTS(pair, "123 123");
}

PROGRAM(a_task_without_consistency_waits_for_an_acquire) {
    int pair[2] = {0};
    starpu_data_handle_t handle = vector(pair, 2);
    OK(starpu_data_acquire(handle, STARPU_RW));
    OK(starpu_task_submit(unordered(writer(handle, 2))));
    append_to_pair(pair, 1);
    starpu_data_release(handle);
    OK(starpu_data_acquire(handle, STARPU_R));
    SHOW_INTS(pair, "12 12");
    starpu_data_release(handle);
    finish(handle);
}

static atomic_int readers_inside;

BODY(meet_the_other_reader) {
    for (readers_inside++; readers_inside < 2;)
        usleep(100);
}

PROGRAM_THAT(CPU_ONLY, readers_without_consistency_run_together) {
    struct starpu_codelet cl = {.cpu_funcs = {meet_the_other_reader}, .nbuffers = 1};
    int pair[2] = {0};
    starpu_data_handle_t handle = loose_pair(pair);
    OK(starpu_task_submit(writer(handle, 1)));
    OK(starpu_task_insert(&cl, STARPU_R, handle, 0));
    OK(starpu_task_insert(&cl, STARPU_R, handle, 0));
    finish(handle);
    SHOW(readers_inside, 2);
}

BODY(hand_on_both) {
    struct starpu_task *self = starpu_task_get_current();
    for (int digit = 2; digit <= 3; digit++) {
        for (int i = 0; i < 2; i++) {
            struct starpu_task *child = unordered(writer(self->handles[i ^ !arg], digit));
            starpu_task_declare_end_deps(self, 1, child);
            OK(starpu_task_submit(child));
        }
    }
    append_to_pair(VECTOR(0), 1);
    append_to_pair(VECTOR(1), 1);
}

PROGRAM(subtasks_come_in_turn_on_handles_in_either_order) {
    struct starpu_codelet cl = {
        .cpu_funcs = {hand_on_both}, .nbuffers = 2, .modes = {STARPU_RW, STARPU_RW}};
    int left[2] = {0}, right[2] = {0};
    starpu_data_handle_t handles[] = {vector(left, 2), vector(right, 2)};
    OK(starpu_task_insert(&cl, STARPU_DATA_ARRAY, handles, 2, 0));
    OK(starpu_task_insert(&cl, STARPU_DATA_ARRAY, handles, 2, STARPU_CL_ARGS_NFREE, "", (size_t)1,
                          0));
    finish(handles[0]);
    finish(handles[1]);
    SHOW_INTS(left, "123123 123123");
    SHOW_INTS(right, "123123 123123");
}
