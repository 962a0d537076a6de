/* What copies add to the cost of a place, and how reuse of the data shares that out. Unless a test
 * says otherwise, a task takes 8 ms on the CPU and 4 ms on the device, and a copy 10 ms. */
#include "scene.h"

static const rigel_codelet *codelet;
static rigel_handle x;

static void open_with(double cpu_time, double gpu_time, double copy_time) {
    open_scene(1, 1, "");
    set_copy_time(copy_time);
    codelet = known(cpu_time, gpu_time, BLOCK);
    x = new_block();
}

static enum place place_access(rigel_mode mode) {
    return place_of(submit(codelet, .data = {{x, mode}}));
}

static void leave_only_on_the_device(void) {
    place_of(submit(codelet, .data = {RIGEL_W(x)}, .on = RIGEL_ON_GPU));
}

TEST(a_reader_goes_where_its_data_is_or_soon_will_be) {
    open_with(8, 4, 10);
    assert_int_equal(place_access(RIGEL_READ), CPU);

    open_with(4, 8, 10);
    leave_only_on_the_device();
    assert_int_equal(place_access(RIGEL_READ), GPU);

    open_with(8, 4, 10);
    pause_copies();
    must(rigel_prefetch(x, GPU));
    await_paused_copy();
    assert_int_equal(place_access(RIGEL_READ), GPU);
    close_scene();
}

TEST(a_read_pays_for_the_way_there_and_a_write_for_the_way_back) {
    const rigel_mode modes[] = {RIGEL_READ, RIGEL_WRITE, RIGEL_READ_WRITE};
    for (size_t i = 0; i < COUNT(modes); i++) {
        open_with(8, 4, 10);
        assert_int_equal(place_access(modes[i]), CPU);
        open_with(19, 4, 10);
        assert_int_equal(place_access(modes[i]), modes[i] == RIGEL_READ_WRITE ? CPU : GPU);
    }
    close_scene();
}

TEST(data_without_a_buffer_need_not_come_back) {
    open_with(8, 4, 10);
    x = temporary(BLOCK);
    place_of(submit(codelet, .data = {RIGEL_W(x)}, .on = RIGEL_ON_CPU));
    assert_int_equal(place_access(RIGEL_WRITE), GPU);
    close_scene();
}

TEST(data_that_is_away_already_pays_no_more_for_the_way_back) {
    open_scene(1, 2, "");
    set_copy_time(10);
    codelet = known(1000, 1, BLOCK);
    x = new_block();
    place_of(submit(codelet, .data = {RIGEL_W(x)}, .on = tied_to(GPU)));
    pause_workers();
    add_backlog(GPU, 15, 0);
    assert_int_equal(place_access(RIGEL_READ_WRITE), SECOND_GPU);
    close_scene();
}

/* ---- Reuse by tasks that are already submitted ----------------------------------------------- */

static rigel_event gate;

/* An update of `x` that is not placed before `place_after_gate`, and so can see its successors. */
static const struct job *submit_behind_gate(void) {
    must(rigel_event_create(&gate, "gate"));
    return submit(codelet, .data = {RIGEL_RW(x)}, .after = &gate, .after_count = 1);
}

static enum place place_after_gate(const struct job *job) {
    must(rigel_event_signal(gate, RIGEL_OK));
    return place_of(job);
}

static void submit_updates(int count, int on) {
    for (int i = 0; i < count; i++)
        submit(codelet, .data = {RIGEL_RW(x)}, .on = on);
}

static enum place place_before_updates(int count, int on) {
    const struct job *first = submit_behind_gate();
    submit_updates(count, on);
    return place_after_gate(first);
}

TEST(a_long_chain_shares_the_cost_of_moving_to_a_device) {
    open_with(8, 4, 10);
    assert_int_equal(place_before_updates(1, 0), CPU);
    open_with(8, 4, 10);
    assert_int_equal(place_before_updates(15, 0), GPU);
    open_with(8, 4, 10);
    assert_int_equal(place_before_updates(15, RIGEL_ON_CPU), CPU);
    open_with(8, 4, 200); /* 200 tasks would pay for this, but only 64 are counted */
    assert_int_equal(place_before_updates(200, 0), CPU);
    close_scene();
}

/* A single such task would go to the CPU. */
TEST(a_chain_of_tiny_tasks_shares_the_round_trip) {
    open_with(0.012, 0.006, 10);
    x = temporary(BLOCK);
    must(rigel_event_create(&gate, "gate"));
    const struct job *first =
        submit(codelet, .data = {RIGEL_W(x)}, .after = &gate, .after_count = 1);
    submit_updates(15, 0);
    assert_int_equal(place_after_gate(first), GPU);
    close_scene();
}

TEST(a_chain_is_found_among_successors_that_do_not_use_the_data) {
    for (int updates = 0; updates <= 15; updates += 15) {
        open_with(8, 4, 10);
        const struct job *first = submit_behind_gate(), *last = first;
        submit_updates(updates, 0);
        for (int i = 0; i < (updates ? 1 : 15); i++)
            last = submit(codelet, .after = &last->done, .after_count = 1);
        assert_int_equal(place_after_gate(first), updates ? GPU : CPU);
    }
    close_scene();
}

TEST(data_that_is_only_on_a_device_pays_in_full_to_leave) {
    open_with(4, 8, 10);
    leave_only_on_the_device();
    assert_int_equal(place_before_updates(15, 0), GPU);
    close_scene();
}

/* The first update is placed on the CPU at once, when nothing follows it yet. */
static enum place place_before_late_successors(void) {
    pause_workers();
    const struct job *running =
        submit(codelet, .data = {RIGEL_W(temporary(BLOCK))}, .on = RIGEL_ON_CPU, .priority = -1);
    await(running->has_started);
    const struct job *first = submit(codelet, .data = {RIGEL_RW(x)});
    submit_updates(15, 0);
    return place_of(first);
}

TEST(a_waiting_task_is_placed_again_if_successors_come_unless_it_is_brief) {
    open_with(8, 4, 10);
    assert_int_equal(place_before_late_successors(), GPU);
    open_with(0.08, 0.04, 0.1);
    assert_int_equal(place_before_late_successors(), CPU);
    close_scene();
}

/* ---- Reuse in the past ----------------------------------------------------------------------- */

static void use_on_the_cpu(int count, rigel_mode mode) {
    const rigel_codelet *likes_cpus = known(1, 1000, BLOCK);
    for (int i = 0; i < count; i++)
        assert_int_equal(place_of(submit(likes_cpus, .data = {{x, mode}})), CPU);
}

TEST(a_loop_that_waits_after_each_pass_moves_unless_the_program_looks_at_the_data) {
    for (int looks = 0; looks < 2; looks++) {
        open_with(8, 4, 10);
        for (int pass = 0; pass < 4; pass++) {
            place_access(RIGEL_READ_WRITE);
            if (looks) {
                must(rigel_acquire(x, RIGEL_READ, NULL));
                must(rigel_release(x));
            }
        }
        assert_int_equal(place_access(RIGEL_READ_WRITE), looks ? CPU : GPU);
    }
    close_scene();
}

TEST(past_use_does_not_count_if_the_next_use_is_on_the_host) {
    open_with(8, 4, 10);
    use_on_the_cpu(8, RIGEL_READ_WRITE);
    assert_int_equal(place_before_updates(1, RIGEL_ON_CPU), CPU);
    close_scene();
}

TEST(past_use_does_not_count_once_the_data_has_had_to_come_home) {
    open_with(8, 4, 10);
    use_on_the_cpu(8, RIGEL_READ_WRITE);
    leave_only_on_the_device();
    submit_updates(1, RIGEL_ON_CPU);
    must(rigel_wait_all());
    assert_int_equal(place_access(RIGEL_READ_WRITE), CPU);
    close_scene();
}

TEST(an_input_that_is_read_often_is_worth_a_copy) {
    open_with(8, 4, 10);
    use_on_the_cpu(8, RIGEL_READ);
    assert_int_equal(place_access(RIGEL_READ), GPU);
    open_with(8, 4, 200); /* 100 reads would pay for this, but only 32 are counted */
    use_on_the_cpu(100, RIGEL_READ);
    assert_int_equal(place_access(RIGEL_READ), CPU);
    close_scene();
}

/* ---- Copies that are queued ahead ------------------------------------------------------------ */

/* Sends the device a task of 1 ms that needs a copy. The task in question takes as long there. */
static const struct job *queue_a_copy(double cpu_time, rigel_mode mode, void (*pause)(void)) {
    open_with(cpu_time, 1, 10);
    const rigel_codelet *likes_devices = known(1000, 1, BLOCK);
    pause();
    return submit(likes_devices, .data = {{new_block(), mode}});
}

TEST(a_task_that_needs_a_copy_waits_for_the_copies_ahead_of_it) {
    queue_a_copy(14, RIGEL_READ, pause_copies);
    assert_int_equal(place_access(RIGEL_READ), CPU);
    queue_a_copy(20, RIGEL_READ, pause_copies);
    assert_int_equal(place_access(RIGEL_READ), GPU);
    queue_a_copy(20, RIGEL_READ_WRITE, pause_copies); /* whose way back counts too */
    assert_int_equal(place_access(RIGEL_READ), CPU);
    close_scene();
}

TEST(the_way_back_of_a_chain_is_not_among_the_copies_ahead) {
    open_with(20, 1, 10);
    pause_copies();
    submit_behind_gate();
    submit_updates(15, 0);
    must(rigel_event_signal(gate, RIGEL_OK));
    await_paused_copy();
    x = new_block();
    assert_int_equal(place_access(RIGEL_READ), GPU);
    close_scene();
}

TEST(copies_ahead_delay_no_task_once_they_have_arrived) {
    const struct job *ahead = queue_a_copy(14, RIGEL_READ, pause_workers);
    await(ahead->has_started);
    assert_int_equal(place_access(RIGEL_READ), GPU);
    close_scene();
}

TEST(copies_ahead_hardly_delay_a_chain_or_a_task_that_needs_none) {
    queue_a_copy(4, RIGEL_READ, pause_copies);
    assert_int_equal(place_before_updates(15, 0), GPU);
    queue_a_copy(4, RIGEL_READ, pause_copies);
    x = temporary(BLOCK);
    assert_int_equal(place_access(RIGEL_WRITE), GPU);
    close_scene();
}
