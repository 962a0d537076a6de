/* Placing tasks whose times are not known yet, and how those times are learnt. */
#include "scene.h"

enum {
    LONG = 200,
    MANY = 30,
    MIB = 1 << 20
};

static enum place place_output(const rigel_codelet *codelet, size_t bytes) {
    return place_of(submit(codelet, .data = {RIGEL_W(temporary(bytes))}));
}

TEST(a_new_codelet_is_tried_on_a_core_if_its_data_is_small_and_else_on_a_device) {
    open_scene(1, 1, "");
    assert_int_equal(place_output(unknown(1, 1), 1024), CPU);
    assert_int_equal(place_output(unknown(1, 1), MIB), GPU);
    close_scene();
}

TEST(a_device_is_tried_unless_a_core_is_faster_than_a_terabyte_a_second) {
    open_scene(1, 1, "");
    const rigel_codelet *fast = unknown(0.2, LONG), *faster = unknown(0.03, LONG);
    teach(fast, CPU, 64UL * MIB);
    teach(faster, CPU, 64UL * MIB);
    assert_int_equal(place_output(faster, 64UL * MIB), CPU);
    assert_int_equal(place_output(fast, 64UL * MIB), GPU);
    close_scene();
}

/* A matrix product of 1 MiB is about 0.7 ms on a core, and one pass over the data 0.2 ms. */
TEST(an_untried_core_is_taken_to_need_as_long_as_for_a_matrix_product) {
    open_scene(1, 1, "");
    const rigel_codelet *faster = unknown(0.1, 0.35), *slower = unknown(0.1, 2);
    teach(faster, GPU, MIB);
    teach(slower, GPU, MIB);
    assert_int_equal(place_output(faster, MIB), GPU);
    assert_int_equal(place_output(slower, MIB), CPU);
    close_scene();
}

/* As a matrix product this would be 40 ms, and all 64 cores would not be worth having. */
TEST(an_untried_core_is_taken_to_be_at_most_a_thousand_times_slower_than_a_device) {
    open_scene(64, 1, "");
    const rigel_codelet *codelet = unknown(1, 0.01);
    teach(codelet, GPU, 16UL * MIB);
    pause_workers();
    add_backlog(GPU, LONG, 0);
    assert_int_equal(place_output(codelet, 16UL * MIB), CPU);
    close_scene();
}

TEST(a_guess_never_leaves_the_other_side_out) {
    open_scene(1, 1, "");
    for (enum place untried = CPU; untried <= GPU; untried++) {
        enum place other = untried == CPU ? GPU : CPU;
        const rigel_codelet *codelet = unknown(10, 10);
        teach(codelet, other, 0);
        pause_workers();
        add_backlog(untried, LONG, 0);
        assert_int_equal(place_of(submit(codelet)), other);
    }
    close_scene();
}

TEST(a_slow_first_run_is_forgiven_on_a_device_but_not_on_a_core) {
    open_scene(1, 1, "");
    for (enum place side = CPU; side <= GPU; side++) {
        const rigel_codelet *codelet = unknown(8, 8);
        teach(codelet, side == CPU ? GPU : CPU, 0);
        set_time(codelet, side, LONG);
        assert_int_equal(place_of(submit(codelet)), side);
        set_time(codelet, side, 1);
        for (int i = 0; i < 3; i++)
            assert_int_equal(place_of(submit(codelet)), GPU);
    }
    close_scene();
}

TEST(one_slow_run_changes_nothing_and_many_do) {
    open_scene(1, 1, "");
    const rigel_codelet *codelet = known(8, 4, 0);
    set_time(codelet, GPU, LONG);
    assert_int_equal(place_of(submit(codelet)), GPU);
    assert_int_equal(place_of(submit(codelet)), GPU);
    for (int i = 0; i < 10; i++)
        place_of(submit(codelet));
    assert_int_equal(place_of(submit(codelet)), CPU);
    close_scene();
}

TEST(each_power_of_two_of_the_size_has_its_own_times) {
    open_scene(1, 1, "");
    const rigel_codelet *codelet = known(1, 4, 1024);
    set_time(codelet, CPU, 16);
    teach(codelet, CPU, 2048);
    teach(codelet, GPU, 2048);
    assert_int_equal(place_output(codelet, 2048), GPU);
    assert_int_equal(place_output(codelet, 1024), CPU);
    close_scene();
}

TEST(within_a_power_of_two_a_time_grows_with_the_size) {
    open_scene(1, 1, "");
    const rigel_codelet *codelet = unknown(4, 6);
    teach(codelet, CPU, 1024);
    teach(codelet, GPU, 2040);
    assert_int_equal(place_output(codelet, 2040), GPU);
    close_scene();
}

/* ---- Tasks that are held until a trial has ended --------------------------------------------- */

static const struct job *submit_many(const rigel_codelet *codelet) {
    const struct job *last = NULL;
    for (int i = 0; i < MANY; i++)
        last = submit(codelet);
    return last;
}

/* A device runs two trials at once, and starts a third when the first has ended. */
TEST(only_as_many_tasks_go_on_a_guess_as_can_run_at_once) {
    open_scene(3, 1, "");
    for (enum place slow = CPU; slow <= GPU; slow++) {
        const rigel_codelet *codelet = unknown(1, 1);
        set_time(codelet, slow, 100 * LONG);
        teach(codelet, slow == CPU ? GPU : CPU, 0);
        pause_workers();
        submit_many(codelet);
        assert_int_equal(count_runs(codelet, slow), 3);
    }
    close_scene();
}

TEST(tasks_that_are_held_for_a_device_make_the_cpus_worth_a_try) {
    open_scene(1, 1, "");
    const rigel_codelet *codelet = unknown(1, 1);
    pause_workers();
    for (int i = 0; i < 2 * MANY; i++)
        submit(codelet, .data = {RIGEL_W(temporary(BLOCK))});
    resume(CPU);
    await(tasks_run_on(-1) > 3); /* the scene began with three */
    close_scene();
}

/* Leaves a trial waiting on the paused CPU. The backlog there makes the device the better place
 * for tasks of a lower priority. */
static const struct job *start_trial_on_a_busy_cpu(const rigel_codelet **codelet) {
    open_scene(1, 1, "");
    const rigel_codelet *slow = known(100 * LONG, 1, 0);
    *codelet = unknown(0.1, 10);
    teach(*codelet, GPU, 0);
    pause_workers();
    const struct job *running = submit(slow, .on = RIGEL_ON_CPU);
    await(running->has_started);
    return submit(*codelet, .priority = 1);
}

TEST(a_device_gets_only_what_keeps_it_busy_while_the_cpus_are_tried) {
    const rigel_codelet *codelet;
    const struct job *trial = start_trial_on_a_busy_cpu(&codelet);
    submit_many(codelet);
    resume(CPU);
    must(rigel_wait(trial->done));
    assert_int_equal(count_runs(codelet, GPU), 4);
    close_scene();
}

TEST(a_device_that_runs_dry_does_not_wait_for_a_trial_on_the_cpus) {
    const rigel_codelet *codelet;
    start_trial_on_a_busy_cpu(&codelet);
    const struct job *last = submit_many(codelet);
    resume(GPU);
    must(rigel_wait(last->done));
    assert_int_equal(last->place, GPU);
    close_scene();
}

/* Rigel discards a time of 0, so this one is never learnt. */
TEST(tasks_stop_waiting_for_a_time_that_never_comes) {
    open_scene(1, 1, "");
    const rigel_codelet *codelet = unknown(LONG, 0);
    teach(codelet, CPU, 0);
    for (int i = 0; i < MANY; i++)
        assert_int_equal(place_of(submit(codelet)), GPU);
    uint64_t before = tasks_run_on(GPU);
    pause_workers();
    submit_many(codelet);
    await(tasks_run_on(GPU) == before + MANY);
    close_scene();
}
