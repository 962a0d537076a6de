/* Which places are open to a task at all: by its size, by refusals, and under the checks. */
#include "scene.h"

#include <rigel/cuda_body.h>
#include <rigel/ext.h>

TEST(a_refusal_at_submit_gives_each_workers_reason) {
    start("RIGEL_NCPU=0 RIGEL_SIM=sm_70,sm_90");
    rigel_codelet modern = nothing;
    modern.min_capability = 80;
    must_fail(rigel_submit(&modern, .on = RIGEL_ON_DEVICE(0)), RIGEL_ENOWORKER,
              "CPUs: there is no CPU worker", "sim0", "sim1: ruled out by the task's .on");
    assert_null(strstr(rigel_error_message(), "sim0: ruled out"));
    must(rigel_shutdown());
}

/* If the small device were tried, it would refuse, and the task would then go to the CPU. */
TEST(a_device_that_is_too_small_is_passed_over_for_a_larger_one) {
    for (int is_eager = 0; is_eager < 2; is_eager++) {
        open_scene(1, 2,
                   format("RIGEL_SIM=sm_90:1K,sm_90 RIGEL_SCHED=%s", is_eager ? "eager" : "auto"));
        const rigel_codelet *codelet = unknown(100, 1);
        teach(codelet, CPU, BLOCK);
        assert_int_equal(place_of(submit(codelet, .data = {RIGEL_W(temporary(BLOCK))})),
                         SECOND_GPU);
    }
    close_scene();
}

TEST(the_programs_own_device_memory_needs_no_room) {
    rigel_buffer buffer = {NULL, BLOCK, 1, 1, 0, 0, 1};
    rigel_handle x;
    open_scene(1, 1, "RIGEL_SIM=sm_90:1K");
    const rigel_codelet *codelet = unknown(100, 1);
    teach(codelet, CPU, BLOCK);
    must(rigel_alloc_on_device(&buffer.ptr, GPU, BLOCK));
    must(rigel_register_on_device(&x, "x", GPU, &buffer));
    assert_int_equal(place_of(submit(codelet, .data = {RIGEL_RW(x)})), GPU);
    must(rigel_unregister(x));
    must(rigel_free_on_device(buffer.ptr, GPU));
    close_scene();
}

/* The first operation of a device is the allocation, and the second device may not run the task. */
TEST(after_a_refusal_the_next_device_that_may_run_the_task_is_tried) {
    rigel_codelet modern = nothing;
    modern.min_capability = 80;
    start("RIGEL_NCPU=0 RIGEL_SIM=sm_90:fail=1,sm_70,sm_90,sm_90");
    must(rigel_submit(&modern, .data = {RIGEL_W(temporary(4))}));
    must(rigel_wait_all());
    assert_int_equal(tasks_run_on(2), 1);
    must(rigel_shutdown());

    start("RIGEL_NCPU=0 RIGEL_SIM=sm_90:fail=1,sm_70,sm_90:fail=1");
    must(rigel_submit(&modern, .data = {RIGEL_W(temporary(4))}));
    must_fail(rigel_wait_all(), RIGEL_ENOMEM, "has no room", "sim2");
    must(rigel_shutdown());
}

static int no_error(void) {
    return 0;
}

static const char *error_text(int error) {
    return format("error %d", error);
}

TEST(the_cross_check_sends_a_task_to_the_device_even_if_a_core_suits_it) {
    const rigel_cuda_body cuda = {
        .size = sizeof cuda, .body = nothing.cpu, .take_error = no_error, .error_text = error_text};
    const rigel_codelet codelet = {.cpu = nothing.cpu, .cuda = &cuda};
    for (int checks = 0; checks < 2; checks++) {
        start(format("RIGEL_SIM=sm_90 RIGEL_SCHED=auto RIGEL_CHECK=%s", checks ? "cross" : "none"));
        must(rigel_submit(&codelet));
        must(rigel_wait_all());
        assert_int_equal(tasks_run_on(GPU), checks);
        must(rigel_shutdown());
    }
}
