/* What the submitted tasks decide about data: which output is written back early, and which copy
 * is evicted. */
#include "scene.h"

#include <rigel/ext.h>

static const rigel_codelet *codelet;
static rigel_event gate;

static void open_with(const char *variables) {
    open_scene(1, 1, variables);
    set_copy_time(1);
    codelet = known(1000, 1, BLOCK);
    gate = (rigel_event){0};
}

/* The task stays pending until `open_gate`. */
static void submit_for_later(const rigel_codelet *later, rigel_access access, int on) {
    if (!gate.serial)
        must(rigel_event_create(&gate, "gate"));
    submit(later, .data = {access}, .on = on, .after = &gate, .after_count = 1);
}

static void open_gate(void) {
    if (gate.serial)
        must(rigel_event_signal(gate, RIGEL_OK));
    gate = (rigel_event){0};
}

static rigel_replica_info replica_of(rigel_handle handle, int device) {
    rigel_replica_info info;
    must(rigel_get_replica(handle, device, &info));
    return info;
}

/* ---- Early write-backs ----------------------------------------------------------------------- */

/* A write-back starts before its task is done, and pins the device's copy until the host's is
 * valid. So looking at the two in this order cannot miss it. */
static bool is_written_back(const struct job *writer, rigel_handle handle) {
    resume(GPU);
    must(rigel_wait(writer->done));
    bool has_started = !replica_of(handle, GPU).evictable || replica_of(handle, RIGEL_HOST).valid;
    open_gate();
    assert_int_equal(place_of(writer), GPU);
    if (has_started)
        await(replica_of(handle, RIGEL_HOST).valid);
    return has_started;
}

/* Writes the handle on the device, while a task with the access `later` is pending. */
static bool write_before(rigel_handle handle, rigel_access later) {
    pause_workers();
    const struct job *writer = submit(codelet, .data = {RIGEL_W(handle)}, .on = RIGEL_ON_GPU);
    submit_for_later(codelet, later, RIGEL_ON_GPU);
    return is_written_back(writer, handle);
}

static bool write_beside_other_work(rigel_handle handle) {
    return write_before(handle, (rigel_access){0});
}

TEST(only_a_large_output_with_a_buffer_of_the_programs_is_written_back_early) {
    static uint32_t large[BLOCK / sizeof(uint32_t)], small[COUNT(large) - 1];
    open_with("");
    assert_true(write_beside_other_work(numbers("large", large, COUNT(large))));
    assert_false(write_beside_other_work(numbers("small", small, COUNT(small))));
    assert_false(write_beside_other_work(temporary(BLOCK)));
    close_scene();
}

TEST(an_output_whose_buffer_is_on_the_device_is_not_written_back) {
    rigel_buffer buffer = {NULL, BLOCK, 1, 1, 0, 0, 1};
    rigel_handle x;
    open_with("");
    must(rigel_alloc_on_device(&buffer.ptr, GPU, BLOCK));
    must(rigel_register_on_device(&x, "x", GPU, &buffer));
    place_of(submit(codelet, .data = {RIGEL_W(x)}, .on = RIGEL_ON_GPU));
    submit_for_later(codelet, (rigel_access){0}, 0);
    must(rigel_wait(submit(codelet, .data = {RIGEL_W(x)}, .on = RIGEL_ON_GPU)->done));
    open_gate();
    must(rigel_unregister(x));
    assert_int_equal(device_facts(GPU).bytes_out, 0);
    must(rigel_free_on_device(buffer.ptr, GPU));
    close_scene();
}

TEST(an_output_that_will_be_written_again_is_not_written_back) {
    const rigel_mode modes[] = {RIGEL_READ, RIGEL_WRITE, RIGEL_READ_WRITE, RIGEL_COMMUTING_WRITE};
    open_with("");
    for (size_t i = 0; i < COUNT(modes); i++) {
        rigel_handle x = new_block();
        assert_int_equal(write_before(x, (rigel_access){x, modes[i]}), modes[i] == RIGEL_READ);
    }
    close_scene();
}

TEST(an_output_that_will_be_read_waits_for_the_copies_to_the_device) {
    open_with("");
    for (int has_reader = 0; has_reader < 2; has_reader++) {
        rigel_handle x = new_block(), input = new_block();
        pause_workers();
        const struct job *writer = submit(codelet, .data = {RIGEL_W(x)}, .on = RIGEL_ON_GPU);
        await(writer->has_started);
        pause_copies();
        const struct job *other = submit(codelet, .data = {RIGEL_R(input)}, .on = RIGEL_ON_GPU);
        await_paused_copy();
        submit_for_later(codelet, (rigel_access){has_reader ? x : input, RIGEL_READ}, RIGEL_ON_GPU);
        resume(GPU);
        must(rigel_wait(writer->done));
        assert_int_equal(replica_of(x, GPU).evictable, has_reader);
        open_gate();
        assert_int_equal(place_of(other), GPU);
        await(replica_of(x, RIGEL_HOST).valid);
    }
    close_scene();
}

TEST(the_last_pending_task_leaves_its_output_on_the_device) {
    open_with("");
    rigel_handle x = new_block();
    assert_false(is_written_back(submit(codelet, .data = {RIGEL_W(x)}), x));
    close_scene();
}

TEST(one_wasted_write_back_is_the_last_for_that_handle) {
    open_with("");
    rigel_handle x = new_block();
    assert_true(write_beside_other_work(x));
    must(rigel_acquire(x, RIGEL_READ, NULL));
    must(rigel_release(x));
    assert_true(write_beside_other_work(x));
    assert_false(write_beside_other_work(x));
    close_scene();
}

/* Such a loop is known by data that has been in use for a while, and a task that is ready when it
 * is submitted. */
TEST(a_loop_that_waits_after_each_pass_keeps_its_output_on_the_device) {
    open_with("");
    for (int is_ready = 0; is_ready < 2; is_ready++) {
        rigel_handle x = new_block();
        rigel_event go;
        for (int pass = 0; pass < 3; pass++)
            place_of(submit(codelet, .data = {RIGEL_RW(x)}));
        submit_for_later(codelet, (rigel_access){0}, 0);
        must(rigel_event_create(&go, "go"));
        const struct job *writer =
            is_ready ? submit(codelet, .data = {RIGEL_RW(x)})
                     : submit(codelet, .data = {RIGEL_RW(x)}, .after = &go, .after_count = 1);
        must(rigel_event_signal(go, RIGEL_OK));
        assert_int_equal(is_written_back(writer, x), !is_ready);
    }
    close_scene();
}

/* ---- Eviction -------------------------------------------------------------------------------- */

enum {
    A,
    B,
    C,
    BLOCKS
};

static rigel_handle blocks[BLOCKS];

/* Fills the device with the blocks, of which A is the least recently used. */
static void fill_device(rigel_mode mode_of_a) {
    open_with("RIGEL_SIM=sm_90:768K");
    for (int i = A; i < BLOCKS; i++) {
        blocks[i] = new_block();
        place_of(submit(codelet, .data = {{blocks[i], i == A ? mode_of_a : RIGEL_READ}},
                        .on = RIGEL_ON_GPU));
    }
}

static void read_later(int block) {
    submit_for_later(codelet, (rigel_access)RIGEL_R(blocks[block]), 0);
}

/* Brings a fourth block in, and gives the one that made room for it. */
static int victim(void) {
    pass_seconds(100); /* the pending tasks are scanned only now and then */
    must(rigel_wait(submit(codelet, .data = {RIGEL_R(new_block())}, .on = RIGEL_ON_GPU)->done));
    int gone = -1;
    for (int i = A; i < BLOCKS; i++) {
        if (!replica_of(blocks[i], GPU).valid) {
            assert_int_equal(gone, -1);
            gone = i;
        }
    }
    open_gate();
    close_scene();
    return gone;
}

TEST(with_nothing_pending_the_oldest_copy_that_needs_no_write_back_is_evicted) {
    fill_device(RIGEL_READ);
    assert_int_equal(victim(), A);

    fill_device(RIGEL_READ);
    place_of(submit(codelet, .data = {RIGEL_R(blocks[A])}, .on = RIGEL_ON_GPU));
    assert_int_equal(victim(), B);

    fill_device(RIGEL_WRITE);
    assert_int_equal(victim(), B);
}

TEST(an_outdated_copy_is_evicted_even_if_its_data_is_needed_next) {
    fill_device(RIGEL_READ);
    place_of(submit(codelet, .data = {RIGEL_W(blocks[B])}, .on = RIGEL_ON_CPU));
    read_later(B);
    read_later(A);
    read_later(C);
    assert_int_equal(victim(), B);
}

TEST(the_copy_whose_next_reader_is_farthest_away_is_evicted) {
    const char *const readers[] = {"AC", "ACB", "CAB", "ACBA", "CABCA"};
    for (size_t i = 0; i < COUNT(readers); i++) {
        fill_device(RIGEL_READ);
        for (const char *reader = readers[i]; *reader; reader++)
            read_later(*reader - 'A');
        assert_int_equal(victim(), B);
    }
}

TEST(a_pure_write_or_a_reader_on_the_host_is_no_reason_to_keep_a_copy) {
    for (int kind = 0; kind < 3; kind++) {
        fill_device(RIGEL_READ);
        rigel_codelet first = *codelet;
        first.min_capability = kind == 2 ? 1000 : 0;
        submit_for_later(&first, (rigel_access){blocks[B], kind ? RIGEL_READ : RIGEL_WRITE},
                         kind == 1 ? RIGEL_ON_CPU : 0);
        read_later(A);
        read_later(C);
        assert_int_equal(victim(), B);
    }
}
