/* Placing a task whose times are known: its work against the wait for what is ahead of it. */
#include "scene.h"

enum {
    LONG = 200
};

struct choice {
    int cpus;
    double cpu_time, gpu_time;
    int cpu_backlog, gpu_backlog;
};

static enum place choose(struct choice choice) {
    open_scene(choice.cpus ? choice.cpus : 1, 1, "");
    const rigel_codelet *codelet = known(choice.cpu_time, choice.gpu_time, 0);
    pause_workers();
    add_backlog(CPU, choice.cpu_backlog, 0);
    add_backlog(GPU, choice.gpu_backlog, 0);
    enum place place = place_of(submit(codelet));
    close_scene();
    return place;
}

#define expect(place, ...) assert_int_equal(choose((struct choice){__VA_ARGS__}), place)

TEST(an_idle_machine_runs_a_task_where_it_is_faster) {
    expect(GPU, .cpu_time = 8, .gpu_time = 4);
    expect(CPU, .cpu_time = 4, .gpu_time = 8);
}

/* Without the handicap, a backlog of over 4 ms would send the task to the slower side. */
TEST(the_slower_side_must_win_by_a_quarter_of_its_time) {
    expect(GPU, .cpu_time = 8, .gpu_time = 4, .gpu_backlog = 5);
    expect(CPU, .cpu_time = 8, .gpu_time = 4, .gpu_backlog = 7);
    expect(CPU, .cpu_time = 4, .gpu_time = 8, .cpu_backlog = 5);
    expect(GPU, .cpu_time = 4, .gpu_time = 8, .cpu_backlog = 7);
}

TEST(a_far_slower_core_must_win_by_all_of_its_time) {
    expect(CPU, .cpus = 8, .cpu_time = 50, .gpu_time = 1, .gpu_backlog = 80);
    expect(GPU, .cpus = 8, .cpu_time = 80, .gpu_time = 1, .gpu_backlog = 140);
    expect(CPU, .cpus = 8, .cpu_time = 80, .gpu_time = 1, .gpu_backlog = 180);
}

TEST(cpus_that_would_add_under_a_twentieth_are_left_out) {
    expect(GPU, .cpu_time = 30, .gpu_time = 1, .gpu_backlog = LONG);
    expect(CPU, .cpu_time = 15, .gpu_time = 1, .gpu_backlog = LONG);
    expect(CPU, .cpus = 2, .cpu_time = 30, .gpu_time = 1, .gpu_backlog = LONG);
}

TEST(a_device_that_would_add_under_a_twentieth_is_left_out_unless_it_beats_a_core) {
    expect(CPU, .cpu_time = 1, .gpu_time = 30, .cpu_backlog = LONG);
    expect(GPU, .cpu_time = 1, .gpu_time = 15, .cpu_backlog = LONG);
    expect(CPU, .cpus = 2, .cpu_time = 1, .gpu_time = 15, .cpu_backlog = LONG);
    expect(GPU, .cpus = 32, .cpu_time = 10, .gpu_time = 8);
}

TEST(a_tiny_task_pays_for_its_launch_and_for_the_round_trip) {
    expect(CPU, .cpu_time = 0.05, .gpu_time = 0.001, .gpu_backlog = LONG);
    expect(CPU, .cpu_time = 0.012, .gpu_time = 0.006);
}

TEST(the_cpus_share_their_backlog_and_a_free_one_has_none) {
    expect(CPU, .cpus = 2, .cpu_time = 4, .gpu_time = 8, .cpu_backlog = 10);
    expect(GPU, .cpus = 2, .cpu_time = 4, .gpu_time = 8, .cpu_backlog = 14);

    open_scene(2, 1, "");
    const rigel_codelet *slow = known(LONG, LONG, 0), *codelet = known(4, 8, 0);
    pause_workers();
    submit(slow, .on = RIGEL_ON_CPU);
    assert_int_equal(place_of(submit(codelet)), CPU);
    close_scene();
}

TEST(every_kind_of_task_counts_in_the_backlog_until_it_ends) {
    const int ties[] = {RIGEL_ON_GPU, RIGEL_ON_DEVICE(0), RIGEL_ON_WORKER(1), 0};
    open_scene(1, 1, "");
    const rigel_codelet *slow = known(100 * LONG, LONG, 0), *codelet = known(8, 4, 0);
    for (size_t i = 0; i < COUNT(ties); i++) {
        pause_workers();
        submit(slow, .on = ties[i]);
        assert_int_equal(place_of(submit(codelet)), CPU);
        assert_int_equal(place_of(submit(codelet)), GPU);
    }
    close_scene();
}

TEST(tasks_that_only_cpus_can_run_delay_all_but_a_higher_priority) {
    for (int priority = 0; priority < 2; priority++) {
        open_scene(1, 1, "");
        const rigel_codelet *codelet = known(4, 8, 0);
        rigel_codelet cpu_only = *unknown(LONG, 0);
        cpu_only.min_capability = 1000;
        teach(&cpu_only, CPU, 0);
        pause_workers();
        const struct job *running = submit(&cpu_only);
        await(running->has_started);
        submit(&cpu_only);
        assert_int_equal(place_of(submit(codelet, .priority = priority)), priority ? CPU : GPU);
    }
    close_scene();
}

/* The task suits `side`, which has 10 ms of each of two priorities. It goes elsewhere rather than
 * wait there for over 6 ms. */
static bool stays(enum place side, int first, int second, int priority) {
    open_scene(1, 1, "");
    const rigel_codelet *codelet = side == CPU ? known(4, 8, 0) : known(8, 4, 0);
    pause_workers();
    add_backlog(side, 10, first);
    add_backlog(side, 10, second);
    return place_of(submit(codelet, .priority = priority)) == side;
}

TEST(a_task_waits_only_for_the_backlog_that_its_priority_does_not_overtake) {
    for (enum place side = CPU; side <= GPU; side++) {
        assert_false(stays(side, 5, 5, 5));
        assert_true(stays(side, -5, -5, -4));
        assert_false(stays(side, 0, 9, 2));
        assert_true(stays(side, 0, 9, 8));
        assert_true(stays(side, 9, 0, 8));
    }
    close_scene();
}

TEST(of_two_devices_the_one_that_ends_first_is_chosen) {
    open_scene(1, 2, "");
    const rigel_codelet *codelet = known(LONG, 8, 0);
    set_time(codelet, SECOND_GPU, 4);
    for (int i = 0; i < 4; i++)
        teach(codelet, SECOND_GPU, 0);
    for (int backlog = 0; backlog <= 6; backlog += 3) {
        pause_workers();
        add_backlog(SECOND_GPU, backlog, 0);
        assert_int_equal(place_of(submit(codelet)), backlog < 4 ? SECOND_GPU : GPU);
    }
    close_scene();
}

/* A device task releases its successors when it is issued, so the reader is placed while its
 * writer is still running. Only the backlog behind the writer can be escaped. */
static enum place place_reader(int devices, int tasks_behind) {
    open_scene(1, devices, "");
    const rigel_codelet *slow = known(LONG, LONG, 4), *reader = unknown(8, 4);
    set_time(reader, SECOND_GPU, 6);
    for (int place = CPU; place < devices; place++)
        teach(reader, (enum place)place, 4);
    rigel_handle x = temporary(4);
    pause_workers();
    const struct job *writer = submit(slow, .data = {RIGEL_W(x)}, .on = tied_to(GPU));
    await(writer->has_started);
    for (int i = 0; i < tasks_behind; i++)
        submit(slow, .data = {RIGEL_W(temporary(4))}, .on = tied_to(GPU));
    return place_of(submit(reader, .data = {RIGEL_R(x)}));
}

TEST(going_elsewhere_does_not_escape_the_wait_for_an_operand) {
    assert_int_equal(place_reader(1, 0), GPU);
    assert_int_equal(place_reader(2, 0), GPU);
    assert_int_equal(place_reader(1, 1), CPU);
    close_scene();
}

TEST(eager_placement_gives_each_worker_as_many_tasks_whatever_they_cost) {
    open_scene(3, 2, "RIGEL_SCHED=eager RIGEL_CUDA_STREAMS=2");
    const rigel_codelet *codelet = known(1, LONG, 0);
    assert_int_equal(place_of(submit(codelet)), GPU); /* a tie goes to the first device */
    codelet = known(1, LONG, 0);
    pause_workers();
    for (int i = 0; i < 4 * rigel_worker_count(); i++)
        submit(codelet);
    assert_int_equal(count_runs(codelet, CPU), 4 * 3);
    assert_int_equal(count_runs(codelet, GPU), 4 * 2);
    assert_int_equal(count_runs(codelet, SECOND_GPU), 4 * 2);
    close_scene();
}
