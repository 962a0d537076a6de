/* Device memory under pressure. */
#include "support/card.h"

enum {
    TILE = 1024, /* elements */
    TILE_BYTES = TILE * sizeof(uint32_t),
    MIB = 1 << 20
};

DEVICE_TEST(d1_operands_that_can_never_fit_run_elsewhere_or_fail_with_both_sizes) {
    start_devices(1, "16K", "");
    rigel_handle a = numbers("a", NULL, 3 * (size_t)TILE), b = numbers("b", NULL, 3 * (size_t)TILE);
    must(rigel_submit(&fill, .data = {RIGEL_W(a)}, .arg = NUMBER(4), .on = RIGEL_ON_GPU));
    for (int i = 0; i < 10; i++)
        must(rigel_submit(&copy, .data = {RIGEL_R(a), RIGEL_W(b)}));
    assert_int_equal(value_of(b), 4);
    assert_int_equal(tasks_run_on(-1), 10);

    must(rigel_submit(&copy, .data = {RIGEL_R(a), RIGEL_W(b)}, .on = RIGEL_ON_GPU));
    must_fail(rigel_wait_all(), RIGEL_ENOMEM, "\"copy\"", "24 KiB", "16 KiB", device_facts(0).name);
    must_fail(rigel_unregister(b), RIGEL_ENOMEM, "24 KiB");
    must(rigel_submit(&add, .data = {RIGEL_RW(a)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    assert_int_equal(value_of(a), 5);
    must(rigel_shutdown());
}

TEST(d1_a_task_too_large_for_one_device_goes_to_the_larger) {
    static const char *const schedulers[] = {"eager", "auto"};
    for (size_t s = 0; s < COUNT(schedulers); s++) {
        start(format("RIGEL_SIM=sm_90:4K,sm_90:64K,sm_90:4K RIGEL_SCHED=%s", schedulers[s]));
        rigel_handle h = numbers("h", NULL, 2 * (size_t)TILE);
        for (uint32_t i = 1; i <= 20; i++)
            must(rigel_submit(&fill, .data = {RIGEL_W(h)}, .arg = NUMBER(i), .on = RIGEL_ON_GPU));
        assert_int_equal(value_of(h), 20);
        assert_int_equal(tasks_run_on(1), 20);
        must(rigel_shutdown());
    }
}

/* Random tasks of three tiles, with hints, against a sequential run. Tile i is `taper` * i short.
 */
static void mix_tiles(int devices, size_t cap, size_t taper, int task_count) {
    enum {
        TILES = 10
    };
    static uint32_t tiles[TILES][TILE], expected[TILES][TILE];
    rigel_handle handles[TILES];
    uint64_t seed = cap;
    start_devices(devices, format("%zuB", cap), "");
    for (size_t i = 0; i < TILES; i++)
        handles[i] = numbers("tile", tiles[i], TILE - taper * i);
    for (int t = 0; t < task_count; t++) {
        struct mix how = {(uint32_t)t,
                          {RIGEL_READ, RIGEL_READ, t % 5 ? RIGEL_READ_WRITE : RIGEL_WRITE}};
        rigel_task task = {RIGEL_TASK_FIELDS(&mix), .arg = RIGEL_VALUE(how), .on = RIGEL_ON_GPU,
                           .priority = (int)random_below(&seed, 3)};
        rigel_buffer model[3];
        for (size_t i = 0, at = random_below(&seed, TILES); i < 3; i++) {
            at = (at + 1 + random_below(&seed, 4)) % TILES;
            task.data[i] = (rigel_access){handles[at], how.modes[i]};
            model[i] = (rigel_buffer){expected[at], TILE - taper * at, 1, 1, TILE, TILE, 4};
        }
        must(rigel_submit_at(&task, __FILE__, __LINE__));
        mix_write(model, 3, &how, mix_digest(model, 3, &how, 0, 1), 0, 1);
        must(rigel_prefetch(handles[random_below(&seed, TILES)], t % devices));
        assert_in_range(device_facts(t % devices).memory_used, 0, cap);
    }
    must(rigel_shutdown());
    assert_memory_equal(tiles, expected, sizeof tiles);
}

DEVICE_TEST(d2_room_for_three_tiles_runs_hundreds_of_three_tile_tasks) {
    mix_tiles(1, 3 * (size_t)TILE_BYTES, 0, 400);
    mix_tiles(2, 3 * (size_t)TILE_BYTES, 0, 400);
}

DEVICE_TEST(any_cap_that_holds_one_task_gives_the_right_answer) {
    for (size_t halves = 6; halves <= 18; halves += 3)
        mix_tiles(1 + (int)(halves % 2), halves * TILE_BYTES / 2, 97, 120);
}

GPU_TEST(d3_another_allocator_takes_the_free_memory_exclusively) {
    enum {
        TILES = 12,
        LARGE_TILE = 16 * MIB, /* elements */
        HUGE_TILE = 256 * MIB,
        LEFT = 320 * MIB
    };
    start_devices(1, "4096G", "");
    size_t before = card_free_bytes();
    /* Kernels need memory to load, so they run once while there is some. */
    rigel_handle tiles[TILES], small = numbers("small", NULL, 1);
    assert_true(before > device_facts(0).memory / 2);
    assert_int_equal(device_facts(0).allocations, 0);
    must(rigel_submit(&fill, .data = {RIGEL_W(small)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    must(rigel_submit(&add, .data = {RIGEL_RW(small)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    assert_int_equal(value_of(small), 2);
    assert_true(card_free_bytes() + 256 * (size_t)MIB > before);

    void *taken = card_allocate(card_free_bytes() - LEFT);
    for (uint32_t i = 0; i < TILES; i++) {
        tiles[i] = numbers("tile", NULL, LARGE_TILE);
        must(
            rigel_submit(&fill, .data = {RIGEL_W(tiles[i])}, .arg = NUMBER(i), .on = RIGEL_ON_GPU));
    }
    for (int i = 0; i < 2 * TILES; i++)
        must(rigel_submit(&add, .data = {RIGEL_RW(tiles[i % TILES])}, .arg = NUMBER(100),
                          .on = RIGEL_ON_GPU));
    must(rigel_wait_all());
    assert_true(device_facts(0).bytes_in > 0);

    rigel_handle huge = numbers("huge", NULL, HUGE_TILE);
    must(rigel_submit(&fill, .data = {RIGEL_W(huge)}, .arg = NUMBER(7), .on = RIGEL_ON_GPU));
    must_fail(rigel_wait_all(), RIGEL_ENOMEM, "\"fill\"", "1 GiB", "could give only");
    assert_false(device_facts(0).lost);

    card_free(taken);
    rigel_buffer buffer;
    must(rigel_submit(&fill, .data = {RIGEL_W(huge)}, .arg = NUMBER(8), .on = RIGEL_ON_GPU));
    must(rigel_acquire(huge, RIGEL_READ, &buffer));
    assert_int_equal(*element_of(&buffer, HUGE_TILE - 1), 8);
    must(rigel_release(huge));
    for (uint32_t i = 0; i < TILES; i++)
        assert_int_equal(value_of(tiles[i]), i + 200);
    must(rigel_shutdown());
}

/* A refusal that has passed, whenever it comes, is no reason to fail a task or to lose data. */
TEST(d3_a_refused_allocation_is_met_by_eviction) {
    size_t survived = 0;
    capture_stderr();
    for (int operation = 1; operation <= 20; operation++) {
        start(format("RIGEL_SIM=sm_90:1M:fail=%d RIGEL_CUDA_STREAMS=1", operation));
        rigel_handle tiles[6];
        for (uint32_t i = 0; i < COUNT(tiles); i++) {
            tiles[i] = numbers("tile", NULL, TILE);
            rigel_submit(&fill, .data = {RIGEL_W(tiles[i])}, .arg = NUMBER(i), .on = RIGEL_ON_GPU);
            rigel_wait_all();
        }
        rigel_device_info facts = device_facts(0);
        bool evicted = !facts.lost && facts.bytes_out > 0;
        for (uint32_t i = 0; evicted && i < COUNT(tiles); i++)
            assert_int_equal(value_of(tiles[i]), i);
        survived += evicted;
        rigel_shutdown();
    }
    assert_true(survived > 0);
}

DEVICE_TEST(d5_a_temporary_costs_no_copy_or_allocation_in_the_steady_state) {
    enum {
        LENGTH = MIB / 2
    };
    static uint32_t memory[LENGTH];
    start_devices(1, "64M", "");
    rigel_handle temporaries[] = {numbers("own", NULL, LENGTH), numbers("given", memory, LENGTH)};
    rigel_handle result = numbers("result", NULL, 1);
    uint64_t allocations = 0;
    for (uint32_t i = 0; i < 20; i++) {
        rigel_handle temporary = temporaries[i % 2];
        must(rigel_submit(&fill, .data = {RIGEL_W(temporary)}, .arg = NUMBER(i),
                          .on = RIGEL_ON_GPU));
        must(rigel_submit(&fill, .data = {RIGEL_W(result), RIGEL_R(temporary)}, .arg = NUMBER(i),
                          .on = RIGEL_ON_GPU));
        must(rigel_discard(temporary));
        if (i == 3) {
            must(rigel_wait_all());
            allocations = device_facts(0).allocations;
        }
    }
    must(rigel_wait_all());
    rigel_device_info facts = device_facts(0);
    assert_int_equal(facts.allocations, allocations);
    assert_int_equal(facts.bytes_in, 0);
    assert_in_range(facts.bytes_out, 0, sizeof memory); /* one write-back on a guess */
    assert_false(card_has_pinned(memory));
    must(rigel_shutdown());
}

DEVICE_TEST(d5_a_new_handle_reuses_the_block_of_an_old_one) {
    start_devices(1, "1M", "");
    for (int i = 0; i < 50; i++) {
        rigel_handle h = numbers("temporary", NULL, TILE);
        must(rigel_submit(&fill, .data = {RIGEL_W(h)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
        must(rigel_unregister(h));
    }
    assert_int_equal(device_facts(0).allocations, 1);
    assert_int_equal(device_facts(0).bytes_out, 0);
    must(rigel_shutdown());
}

/* Evicting the least recently used would fetch every tile in every sweep; the best is a fifth. */
static void sweep(rigel_mode gate_mode) {
    enum {
        TILES = 40,
        ROOM = 32,
        SWEEPS = 10
    };
    static uint32_t memory[TILES][TILE];
    uint32_t gate_value = 0;
    rigel_handle tiles[TILES];
    start_devices(1, format("%zuB", ROOM * (size_t)TILE_BYTES + sizeof gate_value), "");
    for (size_t i = 0; i < TILES; i++)
        tiles[i] = numbers("tile", memory[i], TILE);
    rigel_handle gate = numbers("gate", &gate_value, 1);
    must(rigel_acquire(gate, RIGEL_READ_WRITE, NULL));
    for (int i = 0; i < TILES * SWEEPS; i++)
        must(rigel_submit(&dawdle, .data = {RIGEL_R(tiles[i % TILES]), {gate, gate_mode}},
                          .arg = MILLISECONDS(1), .on = RIGEL_ON_GPU));
    must(rigel_release(gate));
    must(rigel_wait_all());
    assert_in_range(device_facts(0).bytes_in / TILE_BYTES, TILES, TILES * SWEEPS * 2 / 3);
    must(rigel_shutdown());
}

DEVICE_TEST(eviction_keeps_what_a_chain_of_tasks_needs_next) {
    sweep(RIGEL_READ_WRITE);
}

DEVICE_TEST(eviction_keeps_what_independent_tasks_need_next) {
    sweep(RIGEL_READ);
}

DEVICE_TEST(a_large_operand_stays_while_thousands_of_small_ones_are_evicted) {
    enum {
        TILES = 3000
    };
    static rigel_handle tiles[TILES];
    const struct mix reads_nothing = {1, {0, RIGEL_WRITE}};
    start_devices(1, "8M", "RIGEL_NCPU=0");
    rigel_handle table = numbers("table", NULL, 4 * (size_t)MIB / sizeof(uint32_t));
    must(rigel_submit(&fill, .data = {RIGEL_W(table)}, .arg = NUMBER(1)));
    for (size_t i = 0; i < TILES; i++) {
        tiles[i] = numbers(NULL, NULL, TILE);
        must(rigel_submit(&mix, .data = {RIGEL_R(table), RIGEL_W(tiles[i])},
                          .arg = RIGEL_VALUE(reads_nothing)));
    }
    must(rigel_wait_all());
    for (size_t i = 0; i < TILES; i += 100) {
        rigel_buffer buffer;
        must(rigel_acquire(tiles[i], RIGEL_READ, &buffer));
        assert_int_equal(*element_of(&buffer, 7), scramble(1, 1, 7));
        must(rigel_release(tiles[i]));
    }
    must(rigel_shutdown());
}

/* The first task takes an allocation, a launch and a ticket; the fourth operation is refused. */
TEST(d3_a_refused_allocation_larger_than_all_that_is_resident_is_tried_again) {
    start("RIGEL_NCPU=0 RIGEL_SIM=sm_90:64K:fail=4");
    rigel_handle small = numbers("small", NULL, TILE),
                 large = numbers("large", NULL, 4 * (size_t)TILE);
    must(rigel_submit(&fill, .data = {RIGEL_W(small)}, .arg = NUMBER(1)));
    must(rigel_wait_all());
    must(rigel_submit(&fill, .data = {RIGEL_W(large)}, .arg = NUMBER(2)));
    must(rigel_wait_all());
    assert_int_equal(device_facts(0).bytes_out, TILE_BYTES);
    assert_int_equal(value_of(small) + value_of(large), 3);
    must(rigel_shutdown());
}

TEST(a_fault_is_noticed_while_a_task_waits_for_memory) {
    capture_stderr();
    start("RIGEL_NCPU=0 RIGEL_SIM=sm_90:4K:fault=1");
    rigel_event submitted; /* or the second could find the device lost already */
    must(rigel_event_create(&submitted, NULL));
    for (int i = 0; i < 2; i++)
        must(rigel_submit(&fill, .data = {RIGEL_W(numbers(NULL, NULL, TILE))}, .arg = NUMBER(1),
                          .after = &submitted, .after_count = 1));
    must(rigel_event_signal(submitted, RIGEL_OK));
    must_fail(rigel_wait_all(), RIGEL_EDEVICE, "a simulated fault");
    must(rigel_shutdown());
}
