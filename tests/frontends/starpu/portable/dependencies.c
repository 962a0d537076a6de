/* Tags, declared dependencies, and doing without the implicit ones. */
#include "program.h"

static struct starpu_task *tagged(const char *text, starpu_tag_t tag) {
    struct starpu_task *task = note_task(text);
    task->use_tag = 1;
    task->tag_id = tag;
    return task;
}

PROGRAM(task_dependencies) {
    struct starpu_task *top = note_task("top"), *bottom = note_task("bottom");
    struct starpu_task *sides[] = {note_task("side"), note_task("side")};
    struct starpu_task *join = starpu_task_create();
    starpu_task_declare_deps(sides[0], 1, top);
    starpu_task_declare_deps_array(sides[1], 1, &top);
    starpu_task_declare_deps_array(join, 1, &sides[0]);
    starpu_task_declare_deps(join, 2, sides[1], top);
    starpu_task_declare_deps_array(join, 0, NULL);
    starpu_task_declare_deps(bottom, 1, join);
    bottom->detach = 0;
    top->destroy = 0;
    OK(starpu_task_submit(bottom));
    OK(starpu_task_submit(join));
    OK(starpu_task_submit(sides[0]));
    OK(starpu_task_submit(sides[1]));
    linger();
    CHECK(!starpu_task_finished(bottom));
    OK(starpu_task_submit(top));
    OK(starpu_task_wait(bottom));
    SHOW_NOTES("top side side bottom");

    OK(starpu_task_wait_for_all());
    struct starpu_task *both[] = {top, note_task("new")};
    OK(starpu_task_insert(&note_cl, STARPU_CL_ARGS_NFREE, "inserted", sizeof "inserted",
                          STARPU_TASK_DEPS_ARRAY, 2, both, 0));
    linger();
    OK(starpu_task_submit(both[1]));
    OK(starpu_task_wait_for_all());
    SHOW_NOTES("new inserted");
    starpu_task_destroy(top);
}

PROGRAM(graph_submitted_again) {
    const char *names[] = {"a", "b", "c"};
    struct starpu_task *tasks[3];
    for (int i = 0; i < 3; i++) {
        tasks[i] = note_task(names[i]);
        tasks[i]->destroy = 0;
        if (i > 0)
            starpu_task_declare_deps(tasks[i], 1, tasks[i - 1]);
    }
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 3; i++)
            OK(starpu_task_submit(tasks[i]));
        OK(starpu_task_wait_for_all());
    }
    SHOW_NOTES("a b c a b c a b c");
    for (int i = 0; i < 3; i++)
        starpu_task_destroy(tasks[i]);
}

PROGRAM(tag_dependencies) {
    starpu_tag_t first = 0, left = 1ULL << 40, right = UINT64_MAX, last = 7;
    starpu_tag_t sides[] = {left, right};
    starpu_tag_declare_deps(left, 1, first);
    starpu_tag_declare_deps(right, 1, first);
    starpu_tag_declare_deps_array(last, 2, sides);
    struct starpu_task *task = tagged("last", last);
    OK(starpu_task_submit(task));
    CHECK(starpu_tag_get_task(last) == task && !starpu_tag_get_task(99));
    OK(starpu_task_submit(tagged("side", left)));
    OK(starpu_task_insert(&note_cl, STARPU_TAG, right, STARPU_CL_ARGS_NFREE, "side", sizeof "side",
                          0));

    task = note_task("unused");
    task->tag_id = first;
    task->synchronous = 1;
    OK(starpu_task_submit(task));
    linger();
    OK(starpu_task_submit(tagged("first", first)));
    OK(starpu_tag_wait(last));
    SHOW_NOTES("unused first side side last");

    OK(starpu_tag_wait_array(2, sides));
    starpu_tag_declare_deps(8, 2, first, last);
    OK(starpu_task_submit(tagged("later", 8)));
    OK(starpu_task_wait_for_all());
    SHOW_NOTES("later");
    starpu_tag_t all[] = {first, left, right, last, 8};
    for (int i = 0; i < COUNT(all); i++)
        starpu_tag_remove(all[i]);
}

PROGRAM(tags_start_over) {
    OK(starpu_task_submit(tagged("once", 1)));
    OK(starpu_tag_wait(1));
    for (starpu_tag_t follower = 2; follower <= 3; follower++) {
        OK(starpu_task_wait_for_all());
        if (follower == 2)
            starpu_tag_restart(1);
        else
            starpu_tag_remove(1);
        starpu_tag_declare_deps(follower, 1, (starpu_tag_t)1);
        OK(starpu_task_submit(tagged("follower", follower)));
        linger();
        OK(starpu_task_submit(tagged("again", 1)));
        OK(starpu_tag_wait(follower));
        OK(starpu_task_wait_for_all());
        starpu_tag_remove(follower);
    }
    SHOW_NOTES("once again follower again follower");
}

PROGRAM(tags_from_the_application) {
    starpu_tag_t gates[] = {10, 11};
    starpu_create_sync_task(20, 2, gates, NULL, NULL);
    starpu_tag_declare_deps(21, 1, (starpu_tag_t)20);
    OK(starpu_task_submit(tagged("task", 21)));
    starpu_tag_notify_from_apps(10);
    linger();
    note("notify");
    starpu_tag_notify_from_apps(11);
    OK(starpu_tag_wait(21));
    starpu_create_sync_task(22, 2, gates, note, "sync");
    OK(starpu_task_wait_for_all());
    SHOW_NOTES("notify task sync");

    for (starpu_tag_t follower = 31; follower <= 32; follower++) {
        starpu_tag_declare_deps(follower, 1, (starpu_tag_t)30);
        OK(starpu_task_submit(tagged("task", follower)));
        linger();
        note("pulse");
        starpu_tag_notify_restart_from_apps(30);
        OK(starpu_tag_wait(follower));
    }
    SHOW_NOTES("pulse task pulse task");
}

PROGRAM(a_task_that_waits_for_a_tag_can_be_given_more) {
    int x = 0;
    starpu_data_handle_t handle = variable(&x);
    starpu_data_set_sequential_consistency_flag(handle, 0);
    starpu_tag_declare_deps(3, 1, (starpu_tag_t)0);
    OK(starpu_task_insert(&append_cl, STARPU_RW, handle, INT_VALUE(3), STARPU_TAG, (starpu_tag_t)3,
                          0));
    SHOW(starpu_task_nsubmitted(), 1);
    for (starpu_tag_t tag = 0; tag < 2; tag++) {
        starpu_tag_declare_deps(3, 1, tag + 1);
        if (tag == 0)
            starpu_tag_notify_from_apps(0);
        else
            OK(starpu_task_insert(&append_cl, STARPU_RW, handle, INT_VALUE(1), STARPU_TAG, tag, 0));
        linger();
    }
    OK(starpu_tag_wait(1));
    OK(starpu_task_insert(&append_cl, STARPU_RW, handle, INT_VALUE(2), STARPU_TAG, (starpu_tag_t)2,
                          0));
    OK(starpu_task_wait_for_all());
    starpu_data_unregister(handle);
    SHOW(x, 123);
}

enum {
    SIDE = 6
};

BODY(add_neighbours) {
    int *cell = arg;
    *cell = cell[-1] + cell[-SIDE];
}

PROGRAM(tag_wavefront) {
    struct starpu_codelet cl = {.cpu_funcs = {add_neighbours}};
    int paths[SIDE * SIDE];
    for (starpu_tag_t cell = COUNT(paths); cell-- > 0;) {
        if (cell < SIDE || cell % SIDE == 0) {
            paths[cell] = 1;
            starpu_tag_notify_from_apps(cell);
            continue;
        }
        starpu_tag_declare_deps(cell, 2, cell - 1, cell - SIDE);
        OK(starpu_task_insert(&cl, STARPU_TAG, cell, STARPU_CL_ARGS_NFREE, &paths[cell],
                              sizeof(int), 0));
    }
    OK(starpu_tag_wait(SIDE * SIDE - 1));
    SHOW(paths[SIDE * SIDE - 1], 252);
    OK(starpu_task_wait_for_all());
}

/* ---- Dependencies of a task's end ------------------------------------------------------------ */

static void release_end(void *task) {
    note("release");
    starpu_task_end_dep_release(task);
}

BODY(hand_over_to_a_child) {
    struct starpu_task *self = starpu_task_get_current();
    note("parent");
    starpu_task_end_dep_add(self, 1);
    OK(starpu_task_insert(&note_cl, STARPU_CL_ARGS_NFREE, "child", sizeof "child",
                          STARPU_CALLBACK_WITH_ARG_NFREE, release_end, self, 0));
}

static void submit_with_follower(struct starpu_task *task) {
    struct starpu_task *follower = note_task("follower");
    starpu_task_declare_deps(follower, 1, task);
    OK(starpu_task_submit(follower));
    OK(starpu_task_submit(task));
}

PROGRAM(end_dependencies_counted) {
    struct starpu_task *task = note_task("body");
    starpu_task_end_dep_add(task, 2);
    submit_with_follower(task);
    await_note("body");
    release_end(task);
    linger();
    release_end(task);
    OK(starpu_task_wait_for_all());
    SHOW_NOTES("body release release follower");

    struct starpu_codelet parent_cl = {.cpu_funcs = {hand_over_to_a_child}};
    submit_with_follower(starpu_task_build(&parent_cl, 0));
    OK(starpu_task_wait_for_all());
    SHOW_NOTES("parent child release follower");
}

PROGRAM(end_dependencies_on_tasks) {
    for (int by_keyword = 0; by_keyword < 2; by_keyword++) {
        struct starpu_task *other = note_task("other"), *task;
        if (by_keyword) {
            task = starpu_task_build(&note_cl, STARPU_CL_ARGS, strdup("body"), sizeof "body",
                                     STARPU_TASK_END_DEPS_ARRAY, 1, &other, 0);
        } else {
            task = note_task("body");
            starpu_task_declare_end_deps(task, 1, other);
        }
        submit_with_follower(task);
        await_note("body");
        linger();
        OK(starpu_task_submit(other));
        OK(starpu_task_wait_for_all());
        SHOW_NOTES("body other follower");
    }
}

/* ---- Sequential consistency ------------------------------------------------------------------ */

static struct starpu_task *append_task(starpu_data_handle_t handle, int digit) {
    return starpu_task_build(&append_cl, STARPU_RW, handle, INT_VALUE(digit), 0);
}

/* Were they ordered by their data, these two would wait for each other. */
static void submit_backwards(struct starpu_task *second, struct starpu_task *first) {
    starpu_task_declare_deps(second, 1, first);
    OK(starpu_task_submit(second));
    OK(starpu_task_submit(first));
    OK(starpu_task_wait_for_all());
}

PROGRAM(consistency_off_for_a_handle) {
    int x = 0, y = 0;
    starpu_data_handle_t handle = variable(&x);
    SHOW(starpu_data_get_sequential_consistency_flag(handle), 1);
    starpu_data_set_sequential_consistency_flag(handle, 0);
    SHOW(starpu_data_get_sequential_consistency_flag(handle), 0);
    submit_backwards(append_task(handle, 2), append_task(handle, 1));
    SHOW(value_of(handle), 12);

    /* Writers still take turns. */
    for (int i = 0; i < 4; i++)
        insert_append(handle, 7);
    OK(starpu_task_wait_for_all());
    starpu_data_set_sequential_consistency_flag(handle, 1);
    insert_append(handle, 3);
    insert_append(handle, 4);
    starpu_data_unregister(handle);
    SHOW(x, 12777734);

    starpu_data_set_default_sequential_consistency_flag(0);
    SHOW(starpu_data_get_default_sequential_consistency_flag(), 0);
    handle = variable(&y);
    submit_backwards(append_task(handle, 6), append_task(handle, 5));
    starpu_data_unregister(handle);
    SHOW(y, 56);
}

PROGRAM(consistency_off_for_a_task) {
    int x = 0, y = 0;
    starpu_data_handle_t handle = variable(&x), copy = variable(&y);
    struct starpu_task *first = append_task(handle, 1);
    first->sequential_consistency = 0;
    submit_backwards(append_task(handle, 2), first);
    submit_backwards(starpu_task_build(&append_cl, STARPU_RW, handle, INT_VALUE(4),
                                       STARPU_SEQUENTIAL_CONSISTENCY, 0, 0),
                     append_task(handle, 3));
    SHOW(value_of(handle), 1234);

    /* The copy overtakes the append to what it reads, but not the one to what it writes. */
    unsigned char ordered[] = {1, 0};
    insert_append(copy, 9);
    submit_backwards(append_task(handle, 5),
                     starpu_task_build(&copy_cl, STARPU_W, copy, STARPU_R, handle,
                                       STARPU_HANDLES_SEQUENTIAL_CONSISTENCY, ordered, 0));
    starpu_data_unregister(handle);
    starpu_data_unregister(copy);
    SHOW(x, 12345);
    SHOW(y, 1234);
}

static void append_slowly(int *value, int digit) {
    int old = *value;
    linger();
    *value = 10 * old + digit;
}

BODY(slow_child) {
    append_slowly(&VARIABLE(0), 2);
}

static struct starpu_codelet slow_child_cl = {
    .cpu_funcs = {slow_child}, .nbuffers = 1, .modes = {STARPU_RW}};

BODY(slow_parent) {
    struct starpu_task *self = starpu_task_get_current();
    for (int i = 0; i < 2; i++) {
        struct starpu_task *child = starpu_task_build(&slow_child_cl, STARPU_RW, self->handles[0],
                                                      STARPU_SEQUENTIAL_CONSISTENCY, 0, 0);
        starpu_task_declare_end_deps(self, 1, child);
        OK(starpu_task_submit(child));
    }
    append_slowly(&VARIABLE(0), 1);
}

/* They come while the program is in starpu_data_unregister, too. */
PROGRAM_THAT(CPU_ONLY, subtasks_without_consistency_still_exclude_each_other) {
    struct starpu_codelet parent = {
        .cpu_funcs = {slow_parent}, .nbuffers = 1, .modes = {STARPU_RW}};
    int x = 0;
    starpu_data_handle_t handle = variable(&x);
    OK(starpu_task_insert(&slow_child_cl, STARPU_RW, handle, 0));
    OK(starpu_task_insert(&parent, STARPU_RW, handle, 0));
    insert_append(handle, 3);
    starpu_data_unregister(handle);
    SHOW(x, 21223);
}

enum {
    LAPS = 3
};

static void stop_after_the_laps(void *laps) {
    if (++*(int *)laps == LAPS)
        starpu_task_get_current()->regenerate = 0;
}

PROGRAM(a_notified_tag_starts_a_cycle) {
    int laps[2] = {0};
    struct starpu_task *tasks[] = {note_task("tick"), note_task("tock")};
    for (int i = 0; i < 2; i++) {
        struct starpu_task *task = tasks[i];
        task->destroy = 0;
        task->use_tag = task->regenerate = 1;
        task->tag_id = 70 + i;
        task->callback_func = stop_after_the_laps;
        task->callback_arg = &laps[i];
        starpu_tag_declare_deps(task->tag_id, 1, (starpu_tag_t)(71 - i));
        OK(starpu_task_submit(task));
    }
    linger();
    note("notify");
    starpu_tag_notify_restart_from_apps(71);
    OK(starpu_task_wait_for_all());
    SHOW_NOTES("notify tick tock tick tock tick tock");
    starpu_task_destroy(tasks[0]);
    starpu_task_destroy(tasks[1]);
}

PROGRAM(workerorder_beats_submission_and_priority) {
    const char *const turns[] = {"3", "1", "5", "4", "2"};
    for (int i = 0; i < COUNT(turns); i++) {
        struct starpu_task *task = note_task(turns[i]);
        task->execute_on_a_specific_worker = 1;
        task->workerid = 1;
        task->workerorder = task->priority = *turns[i] - '0';
        OK(starpu_task_submit(task));
    }
    OK(starpu_task_wait_for_all());
    SHOW_NOTES("1 2 3 4 5");
}
