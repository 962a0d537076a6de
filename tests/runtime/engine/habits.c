/* Ordinary CUDA habits, in bodies and in the program around them. */
#include "habits.h"

#include "support/card.h"

#include <rigel/cuda.h>
#include <rigel/ext.h>

#include <pthread.h>
#include <unistd.h>

static void alternate(const rigel_cuda_body *habit) {
    const rigel_codelet codelets[] = {{.name = "proper", .cuda = legacy_habits.on_the_stream},
                                      {.name = "habit", .cuda = habit}};
    uint32_t values[3] = {0};
    rigel_handle handles[COUNT(values)];
    for (size_t i = 0; i < COUNT(values); i++)
        handles[i] = numbers("value", &values[i], 1);
    for (size_t i = 0; i < 100 * COUNT(values); i++)
        must(rigel_submit(&codelets[i % 2], .data = {RIGEL_RW(handles[i % COUNT(values)])}));
    for (size_t i = 0; i < COUNT(values); i++) {
        must(rigel_unregister(handles[i]));
        assert_int_equal(values[i], 100);
    }
}

/* This file cannot see how the launcher was compiled. */
static int call_launcher(const rigel_call *call) {
    per_thread_habits.launch(call->data[0].ptr);
    return 0;
}

RIGEL_CUDA_LIBRARY_BODY(launcher_from_c, call_launcher);

GPU_TEST(bodies_that_use_either_default_stream_keep_their_order) {
    start_devices(1, "64M", "");
    for (int kind = 0; kind < 2; kind++) {
        const struct habits *habits = kind ? &per_thread_habits : &legacy_habits;
        alternate(habits->without_a_stream);
        alternate(habits->with_thrust);
        alternate(habits->with_memcpy);
    }
    alternate(&launcher_from_c);
    must(rigel_shutdown());
}

static rigel_recording record_pairs(rigel_handle x, const rigel_cuda_body *second) {
    rigel_recording recording;
    must(rigel_record_begin());
    for (int i = 0; i < 8; i++)
        must(rigel_submit(&(rigel_codelet){.cuda = i % 2 ? second : legacy_habits.on_the_stream,
                                           .capturable = true},
                          .data = {RIGEL_RW(x)}, .arg = RIGEL_VALUE(i)));
    must(rigel_record_end(&recording));
    return recording;
}

GPU_TEST(a_replay_runs_the_bodies_that_use_a_default_stream_each_time) {
    start_devices(1, "64M", "");
    for (int kind = 0; kind < 2; kind++) {
        uint32_t value = 0;
        rigel_handle x = numbers("x", &value, 1);
        rigel_recording recording =
            record_pairs(x, (kind ? &per_thread_habits : &legacy_habits)->without_a_stream);
        for (int i = 0; i < 5; i++)
            must(rigel_replay(recording));
        must(rigel_unregister(x));
        assert_int_equal(value, 40);
    }
    must(rigel_shutdown());
}

static void *synchronize_until(void *is_done) {
    uint32_t value = 0, *memory = card_allocate(sizeof value);
    while (!*(atomic_bool *)is_done) {
        assert_int_equal(cudaDeviceSynchronize(), cudaSuccess);
        card_copy(memory, &value, sizeof value);
    }
    card_free(memory);
    return NULL;
}

GPU_TEST(the_programs_calls_succeed_while_a_replay_is_captured) {
    uint32_t value = 0;
    atomic_bool is_done = false;
    pthread_t thread;
    start_devices(1, "64M", "");
    rigel_handle x = numbers("x", &value, 1);
    rigel_recording recording = record_pairs(x, legacy_habits.on_the_stream);
    pthread_create(&thread, NULL, synchronize_until, &is_done);
    for (int i = 0; i < 200; i++) {
        must(rigel_set_argument(recording, 0, i));
        must(rigel_replay(recording));
        assert_int_equal(cudaDeviceSynchronize(), cudaSuccess);
    }
    must(rigel_unregister(x));
    is_done = true;
    pthread_join(thread, NULL);
    assert_int_equal(value, 8 * 200);
    assert_int_equal(device_facts(0).graph_captures, 199);
    must(rigel_shutdown());
}

GPU_TEST(a_buffer_on_the_device_may_still_be_filling_when_it_is_registered) {
    start_devices(1, "64M", "");
    for (int kind = 0; kind < 2; kind++) {
        uint32_t zero = 0, *number = card_allocate(sizeof zero);
        rigel_handle x;
        card_copy(number, &zero, sizeof zero);
        for (int i = 0; i < 200; i++)
            (kind ? &per_thread_habits : &legacy_habits)->launch(number);
        must(rigel_register_on_device(&x, "x", 0,
                                      &(rigel_buffer){number, 1, .element_size = sizeof zero}));
        assert_int_equal(value_of(x), 200);
        must(rigel_unregister(x));
        card_free(number);
    }
    must(rigel_shutdown());
}

static void use_temporary(size_t bytes) {
    rigel_handle temporary = numbers("temporary", NULL, bytes / sizeof(uint32_t));
    must(rigel_submit(&dawdle, .data = {RIGEL_W(temporary)}, .arg = MILLISECONDS(0),
                      .on = RIGEL_ON_GPU));
    must(rigel_unregister(temporary));
}

GPU_TEST(memory_comes_back_after_an_unregister_and_a_loop_allocates_nothing_exclusively) {
    start_devices(1, "1000G", "");
    use_temporary(4);
    size_t free_bytes = card_free_bytes(), most = free_bytes / 4 * 3;
    use_temporary(most);
    assert_true(card_free_bytes() > free_bytes - free_bytes / 50);
    use_temporary(most);
    uint64_t allocations = device_facts(0).allocations;
    for (int i = 0; i < 10; i++)
        use_temporary(most);
    assert_int_equal(device_facts(0).allocations, allocations);
    card_free(card_allocate(free_bytes / 2));
    use_temporary(most);
    await(card_free_bytes() > free_bytes - free_bytes / 50);
    must(rigel_shutdown());
}

static uint32_t last_values[1 << 20];
static bool is_skipped = true;

static void shut_down_at_exit(void) {
    if (is_skipped)
        return;
    must(rigel_shutdown());
    assert_int_equal(last_values[COUNT(last_values) - 1], 7);
    _exit(0);
}

GPU_TEST(a_shutdown_in_an_exit_handler_brings_the_data_home) {
    rigel_handle halves[2];
    atexit(shut_down_at_exit); /* before CUDA starts, so that it runs after CUDA has ended */
    start_devices(1, "64M", "");
    is_skipped = false;
    rigel_handle x = numbers("x", last_values, COUNT(last_values));
    must(rigel_partition(x, halves, &(rigel_grid){.parts = {2}}));
    must(rigel_submit(&dawdle, .data = {RIGEL_RW(halves[1])}, .arg = MILLISECONDS(100),
                      .on = RIGEL_ON_GPU));
    must(rigel_submit(&add, .data = {RIGEL_RW(halves[1])}, .arg = NUMBER(7), .on = RIGEL_ON_GPU));
    exit(0);
}
