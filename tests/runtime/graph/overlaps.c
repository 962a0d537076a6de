/* Handles that overlap in memory. */
#include "support/codelets.h"

#include <rigel/ext.h>

static void add_on(rigel_handle handle, uint32_t amount, int on) {
    must(rigel_submit(&add, .data = {RIGEL_RW(handle)}, .arg = RIGEL_VALUE(amount), .on = on));
}

enum {
    SIDE = 10,
    TILES = 12
};

struct tile {
    rigel_handle handle, halves[2];
    size_t x, y, nx, ny;
};

struct scene {
    uint32_t matrix[SIDE][SIDE], model[SIDE][SIDE];
    struct tile tiles[TILES];
    uint64_t seed;
};

static void register_tile(struct scene *scene, struct tile *tile) {
    tile->nx = 2 + random_below(&scene->seed, SIDE - 1);
    tile->ny = 1 + random_below(&scene->seed, 4);
    tile->x = random_below(&scene->seed, SIDE - tile->nx + 1);
    tile->y = random_below(&scene->seed, SIDE - tile->ny + 1);
    must(rigel_register_matrix(&tile->handle, "tile", &scene->matrix[tile->y][tile->x], tile->nx,
                               tile->ny, SIDE, sizeof(uint32_t)));
    must(rigel_set_reduction(tile->handle, RIGEL_SUM, RIGEL_INT32));
    must(rigel_partition(tile->handle, tile->halves,
                         &(rigel_grid){.parts = {2}, .lengths = {(size_t[]){1, tile->nx - 1}}}));
}

static void model_write(struct scene *scene, struct tile area, uint32_t keep, uint32_t amount) {
    for (size_t y = area.y; y < area.y + area.ny; y++)
        for (size_t x = area.x; x < area.x + area.nx; x++)
            scene->model[y][x] = keep * scene->model[y][x] + amount;
}

static void compare(const struct scene *scene, const struct tile *area) {
    for (size_t y = area->y; y < area->y + area->ny; y++)
        assert_memory_equal(&scene->matrix[y][area->x], &scene->model[y][area->x],
                            area->nx * sizeof(uint32_t));
}

static void take_step(struct scene *scene) {
    static const int places[] = {RIGEL_ON_CPU, RIGEL_ON_DEVICE(0), RIGEL_ON_DEVICE(1)};
    struct tile *tile = &scene->tiles[random_below(&scene->seed, TILES)], half = *tile;
    uint32_t amount = (uint32_t)random_below(&scene->seed, 1000);
    int on = places[random_below(&scene->seed, COUNT(places))];
    size_t roll = random_below(&scene->seed, 12);
    if (roll < 6) {
        static const rigel_mode modes[] = {RIGEL_WRITE,     RIGEL_READ_WRITE,      RIGEL_READ_WRITE,
                                           RIGEL_REDUCTION, RIGEL_COMMUTING_WRITE, RIGEL_WRITE};
        if (roll == 5)
            must(rigel_discard(tile->handle));
        bool replaces = modes[roll] == RIGEL_WRITE;
        must(rigel_submit(replaces ? &fill : &add, .data = {{tile->handle, modes[roll]}},
                          .arg = RIGEL_VALUE(amount), .on = on));
        model_write(scene, *tile, !replaces, amount);
    } else if (roll < 8) {
        half.x++, half.nx--;
        add_on(tile->halves[1], amount, on);
        model_write(scene, half, 1, amount);
    } else if (roll == 8) {
        must(rigel_submit(&dawdle, .data = {RIGEL_R(tile->handle)}, .arg = MILLISECONDS(0),
                          .on = on));
    } else if (roll == 9) {
        must(rigel_acquire(tile->handle, RIGEL_READ, NULL));
        compare(scene, tile);
        must(rigel_release(tile->handle));
    } else {
        must(roll == 10 ? rigel_unregister_async(tile->handle) : rigel_unregister(tile->handle));
        if (roll == 11)
            compare(scene, tile);
        register_tile(scene, tile);
    }
}

DEVICE_TEST(random_tiles_that_overlap_give_the_sequential_answer) {
    static struct scene scene;
    start_devices(2, "16M", "RIGEL_NCPU=3");
    for (uint64_t seed = 1; seed <= (SANITIZED ? 4 : 16); seed++) {
        scene.seed = seed;
        for (size_t i = 0; i < TILES; i++)
            register_tile(&scene, &scene.tiles[i]);
        for (int step = 0; step < 200; step++)
            take_step(&scene);
        for (size_t i = 0; i < TILES; i++)
            must(rigel_unregister(scene.tiles[i].handle));
        assert_memory_equal(scene.matrix, scene.model, sizeof scene.model);
    }
    must(rigel_shutdown());
}

/* Whether a writer of the second is kept behind a writer of the first. */
static bool are_ordered(rigel_handle first, rigel_handle second) {
    rigel_event go;
    must(rigel_event_create(&go, "go"));
    must(rigel_submit(&nothing, .data = {RIGEL_RW(first)}, .after = &go, .after_count = 1));
    bool is_behind = rigel_try_acquire(second, RIGEL_READ, NULL) == RIGEL_EBUSY;
    if (!is_behind)
        must(rigel_release(second));
    must(rigel_event_signal(go, RIGEL_OK));
    must(rigel_wait_all());
    return is_behind;
}

static rigel_handle random_block(uint64_t *seed, uint32_t *memory, bool *cells) {
    size_t nx = 1 + random_below(seed, 3), ny = 1 + random_below(seed, 4),
           nz = 1 + random_below(seed, 3);
    size_t ldy = 7 + random_below(seed, 4) / 3, ldz = ldy * 5 + random_below(seed, 4) / 3,
           first = random_below(seed, 100);
    for (size_t i = 0; i < nx * ny * nz; i++)
        cells[first + i % nx + i / nx % ny * ldy + i / nx / ny * ldz] = true;
    rigel_handle handle;
    must(rigel_register_block(&handle, "block", memory + first, nx, ny, nz, ldy, ldz,
                              sizeof *memory));
    return handle;
}

TEST(blocks_are_ordered_exactly_when_they_share_a_byte) {
    enum {
        BLOCKS = 12,
        CELLS = 256
    };
    static uint32_t memory[CELLS];
    size_t overlaps = 0;
    start("RIGEL_NCPU=1");
    for (uint64_t round = 1; round <= 30; round++) {
        bool cells[BLOCKS][CELLS] = {{false}};
        rigel_handle blocks[BLOCKS];
        uint64_t seed = round;
        for (size_t i = 0; i < BLOCKS; i++)
            blocks[i] = random_block(&seed, memory, cells[i]);
        for (size_t i = 1; i < BLOCKS; i++) {
            bool shares = false;
            for (size_t cell = 0; cell < CELLS; cell++)
                shares = shares || (cells[0][cell] && cells[i][cell]);
            assert_int_equal(are_ordered(blocks[0], blocks[i]), shares);
            overlaps += shares;
        }
        for (size_t i = 0; i < BLOCKS; i++)
            must(rigel_unregister(blocks[i]));
    }
    assert_in_range(overlaps, 30, 30 * (BLOCKS - 2));
    must(rigel_shutdown());
}

TEST(one_overlap_is_found_among_thousands_of_columns) {
    enum {
        COLUMNS = 3000
    };
    static uint32_t matrix[3][COLUMNS];
    static rigel_handle columns[COLUMNS];
    start("");
    for (size_t i = 0; i < COLUMNS; i++)
        must(rigel_register_matrix(&columns[i * 7 % COLUMNS], NULL, &matrix[0][i * 7 % COLUMNS], 1,
                                   3, COLUMNS, sizeof **matrix));
    rigel_handle cell = numbers("cell", &matrix[2][1234], 1), alias;
    must(rigel_register_alias(&alias, &(rigel_buffer){matrix, 4, 1, 1, 0, 0, sizeof **matrix}));
    assert_true(are_ordered(columns[1234], cell));
    assert_false(are_ordered(columns[1235], cell));
    assert_false(are_ordered(columns[0], columns[1]));
    assert_false(are_ordered(columns[0], alias));
    must(rigel_shutdown());
}

TEST(readers_of_the_same_memory_run_together) {
    uint32_t values[4] = {0};
    struct latch latch = {0};
    start("RIGEL_NCPU=2");
    rigel_handle a = numbers("a", values, 4), b = numbers("b", values, 4);
    add_on(a, 1, 0);
    must(rigel_submit(&blocker, .data = {RIGEL_R(a)}, .arg = POINTER(&latch)));
    must(rigel_submit(&blocker, .data = {RIGEL_R(b)}, .arg = POINTER(&latch)));
    await(latch.entered == 2);
    latch.open = true;
    must(rigel_shutdown());
}

DEVICE_TEST(tasks_use_one_handle_while_the_other_is_held) {
    uint32_t values[4] = {0};
    start_devices(1, "16M", "");
    rigel_handle whole = numbers("whole", values, 4), part, halves[2];
    must(rigel_partition(whole, halves, &(rigel_grid){.parts = {2}}));
    const rigel_access holds[] = {RIGEL_RW(whole), RIGEL_R(whole), RIGEL_RW(halves[1]),
                                  RIGEL_R(halves[1])};
    for (size_t i = 0; i < COUNT(holds); i++) {
        must(rigel_submit(&fill, .data = {RIGEL_W(whole)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
        must(rigel_acquire(holds[i].handle, holds[i].mode, NULL));
        part = numbers("part", &values[3], 1);
        for (uint32_t round = 1; round <= 3; round++) {
            add_on(part, 10, RIGEL_ON_GPU);
            must(rigel_wait_all());
            assert_int_equal(values[3], holds[i].mode == RIGEL_READ ? 1 + 10 * round : 11 * round);
            values[3] += holds[i].mode != RIGEL_READ;
        }
        must(rigel_try_acquire(part, RIGEL_READ, NULL));
        must(rigel_release(part));
        add_on(part, 100, RIGEL_ON_GPU);
        must(rigel_release(holds[i].handle));
        add_on(whole, 1000, RIGEL_ON_CPU);
        must(rigel_unregister(part));
        assert_int_equal(values[3], holds[i].mode == RIGEL_READ ? 1131 : 1134);
    }
    must(rigel_shutdown());
}

TEST(a_writer_waits_for_the_readers_beside_a_hold_on_the_other_handle) {
    uint32_t value = 5, seen = 0;
    rigel_event go;
    start("");
    rigel_handle a = numbers("a", &value, 1), b = numbers("b", &value, 1);
    must(rigel_event_create(&go, "go"));
    must(rigel_acquire(a, RIGEL_READ, NULL));
    must(rigel_submit(&copy, .data = {RIGEL_R(a), RIGEL_W(numbers("seen", &seen, 1))}, .after = &go,
                      .after_count = 1));
    add_on(b, 1, 0);
    assert_int_equal(rigel_try_acquire(b, RIGEL_READ, NULL), RIGEL_EBUSY);
    must(rigel_event_signal(go, RIGEL_OK));
    must(rigel_wait_all());
    assert_int_equal(seen, 5);
    add_on(a, 1, 0);
    must_fail(rigel_wait_all(), RIGEL_EDEADLOCK, "read hold on \"a\"");
    must(rigel_release(a));
    must(rigel_shutdown());
    assert_int_equal(value, 7);
}

DEVICE_TEST(a_task_whose_operands_overlap_runs_on_a_cpu_or_is_refused) {
    uint32_t values[3] = {1, 2, 3};
    start_devices(1, "16M", "RIGEL_SCHED=eager");
    rigel_handle low = numbers("low", values, 2), high = numbers("high", values + 1, 2);
    must_fail(rigel_submit(&copy, .data = {RIGEL_R(high), RIGEL_W(low)}, .on = RIGEL_ON_GPU),
              RIGEL_EINVAL, "\"low\" and \"high\" overlap in memory", "only a CPU body");
    for (int i = 0; i < 20; i++)
        must(rigel_submit(&copy, .data = {RIGEL_R(high), RIGEL_W(low)}));
    must(rigel_wait_all());
    assert_int_equal(tasks_run_on(0), 0);
    must(rigel_submit(&dawdle, .data = {RIGEL_R(high), RIGEL_R(low)}, .arg = MILLISECONDS(0),
                      .on = RIGEL_ON_GPU));
    must(rigel_shutdown());
    assert_int_equal(values[0], 3);
}

TEST(poison_reaches_a_handle_over_the_same_memory) {
    uint32_t values[2] = {0};
    start("");
    rigel_handle a = numbers("a", values, 2), b = numbers("b", values + 1, 1);
    must(rigel_submit(&failing, .data = {RIGEL_RW(a)}));
    must_fail(rigel_acquire(b, RIGEL_READ, NULL), RIGEL_ETASK, "failing");
    must(rigel_submit(&fill, .data = {RIGEL_W(b)}, .arg = NUMBER(4)));
    assert_int_equal(value_of(b), 4);
    must(rigel_submit(&fill, .data = {RIGEL_W(a)}, .arg = NUMBER(6)));
    assert_int_equal(value_of(b), 6);
    assert_int_equal(rigel_wait_all(), RIGEL_ETASK);
    must(rigel_shutdown());
}

TEST(poison_in_the_gap_of_a_view_reaches_a_handle_over_it) {
    uint32_t values[2] = {0};
    rigel_handle piece;
    start("");
    rigel_handle a = numbers("a", values, 2), b = numbers("b", values + 1, 1);
    rigel_part first = {.buffer = {values, 1, 1, 1, .element_size = sizeof *values}};
    must(rigel_partition_parts(a, &piece, &first, 1));
    must(rigel_submit(&failing, .data = {RIGEL_RW(a)}));
    must(rigel_submit(&fill, .data = {RIGEL_W(piece)}, .arg = NUMBER(4)));
    must_fail(rigel_acquire(b, RIGEL_READ, NULL), RIGEL_ETASK, "failing");
    assert_int_equal(value_of(piece), 4);
    assert_int_equal(rigel_wait_all(), RIGEL_ETASK);
    must_fail(rigel_shutdown(), RIGEL_ETASK, "poisoned");
}

DEVICE_TEST(buffers_on_a_device_that_overlap_stay_coherent) {
    uint32_t values[4] = {0}, *memory;
    rigel_handle all, last;
    start_devices(1, "16M", "");
    must(rigel_alloc_on_device((void **)&memory, 0, sizeof values));
    rigel_buffer here = {values, 4, 1, 1, 0, 0, sizeof *values}, there = here;
    there.ptr = memory;
    must(rigel_copy(&there, 0, &here, RIGEL_HOST));
    must(rigel_register_on_device(&all, "all", 0, &there));
    must(rigel_register_on_device(&last, "last", 0,
                                  &(rigel_buffer){memory + 3, 1, 1, 1, 0, 0, sizeof *values}));
    for (int i = 0; i < 8; i++) {
        add_on(all, 1, i & 1 ? RIGEL_ON_CPU : RIGEL_ON_GPU);
        add_on(last, 10, i & 2 ? RIGEL_ON_CPU : RIGEL_ON_GPU);
    }
    must_fail(rigel_submit(&mix, .data = {RIGEL_R(all), RIGEL_RW(last)}), RIGEL_EINVAL, "overlap");
    must(rigel_unregister(all));
    must(rigel_unregister(last));
    must(rigel_copy(&here, RIGEL_HOST, &there, 0));
    assert_memory_equal(values, ((uint32_t[]){8, 8, 8, 88}), sizeof values);
    must(rigel_free_on_device(memory, 0));
    must(rigel_shutdown());
}

TEST(an_array_of_a_custom_layout_is_ordered_with_a_handle_over_it) {
    uint32_t first[4] = {0}, second[4] = {0}, apart = 0;
    uint32_t *arrays[] = {first, second};
    const rigel_array parts[] = {{0, sizeof first}, {sizeof *arrays, sizeof second}};
    rigel_handle custom;
    start("");
    must(rigel_register_custom(
        &custom, "custom", arrays,
        &(rigel_layout){.descriptor_size = sizeof arrays, .arrays = parts, .array_count = 2}));
    assert_true(are_ordered(custom, numbers("inside", &second[3], 1)));
    assert_false(are_ordered(custom, numbers("apart", &apart, 1)));
    must(rigel_shutdown());
}

/* `whole` is cut in two, and `low` is another handle for the first half. */
struct cut_array {
    uint32_t values[4];
    rigel_handle whole, halves[2], low;
};

static void register_cut_array(struct cut_array *array) {
    *array = (struct cut_array){0};
    array->whole = numbers("whole", array->values, 4);
    must(rigel_partition(array->whole, array->halves, &(rigel_grid){.parts = {2}}));
    array->low = numbers("low", array->values, 2);
}

static int add_one_to_each(const rigel_call *call) {
    for (size_t i = 0; i < call->count; i++)
        for (size_t x = 0; x < call->data[i].nx; x++)
            ((uint32_t *)call->data[i].ptr)[x]++;
    return 0;
}

TEST(a_task_may_list_a_piece_and_a_handle_over_its_sibling) {
    static const rigel_codelet increment = {.name = "increment", .cpu = add_one_to_each};
    static const rigel_mode modes[] = {RIGEL_READ_WRITE, RIGEL_REDUCTION, RIGEL_COMMUTING_WRITE};
    struct cut_array array;
    start("RIGEL_SIM=sm_90");
    for (size_t i = 0; i < 2 * COUNT(modes); i++) {
        register_cut_array(&array);
        must(rigel_set_reduction(array.low, RIGEL_SUM, RIGEL_INT32));
        must(rigel_submit(&increment,
                          .data = {{array.low, modes[i / 2]}, RIGEL_RW(array.halves[1])},
                          .on = i % 2 ? RIGEL_ON_GPU : RIGEL_ON_CPU));
        add_on(array.whole, 10, RIGEL_ON_CPU);
        must(rigel_unregister(array.low));
        must(rigel_unregister(array.whole));
        assert_memory_equal(array.values, ((uint32_t[]){11, 11, 11, 11}), sizeof array.values);
    }
    register_cut_array(&array);
    must(rigel_set_reduction(array.low, RIGEL_SUM, RIGEL_INT32));
    must_fail(rigel_submit(&increment, .data = {RIGEL_REDUCE(array.low), RIGEL_RW(array.whole)}),
              RIGEL_EINVAL, "\"low\" and \"whole\" overlap");
    must(rigel_shutdown());
}

TEST(only_the_pieces_that_share_a_byte_are_ordered_or_poisoned) {
    struct cut_array array;
    rigel_event go;
    start("");
    register_cut_array(&array);
    assert_true(are_ordered(array.halves[0], array.low));
    assert_false(are_ordered(array.halves[1], array.low));

    must(rigel_event_create(&go, "go"));
    must(rigel_submit(&failing, .data = {RIGEL_R(array.low), RIGEL_RW(array.halves[1])},
                      .after = &go, .after_count = 1));
    assert_int_equal(rigel_try_acquire(array.halves[0], RIGEL_WRITE, NULL), RIGEL_EBUSY);
    must(rigel_event_signal(go, RIGEL_OK));
    assert_int_equal(rigel_wait_all(), RIGEL_ETASK);
    add_on(array.low, 1, 0);
    assert_int_equal(value_of(array.halves[0]), 1);
    must_fail(rigel_unregister(array.whole), RIGEL_ETASK, "failing");
    must(rigel_shutdown());
}

DEVICE_TEST(a_task_on_held_memory_has_brought_its_data_home_when_it_ends) {
    uint32_t values[4] = {0};
    start_devices(1, "16M", "");
    rigel_handle whole = numbers("whole", values, 4), part = numbers("part", values, 1);
    rigel_handle copied = numbers("copied", NULL, 1);
    must(rigel_acquire(whole, RIGEL_READ_WRITE, NULL));
    for (uint32_t round = 1; round <= 4; round++) {
        rigel_event done;
        values[0] += 10;
        must(rigel_submit(&add,
                          .data = {{part, round % 2 ? RIGEL_READ_WRITE : RIGEL_COMMUTING_WRITE}},
                          .arg = NUMBER(1), .on = RIGEL_ON_GPU, .done = &done));
        must(rigel_wait(done));
        assert_int_equal(values[0], 11 * round);
    }
    /* A copy that a reader has left on the device is stale once the hold has written. */
    for (int round = 0; round < 2; round++) {
        must(rigel_submit(&copy, .data = {RIGEL_R(part), RIGEL_W(copied)}, .on = RIGEL_ON_GPU));
        assert_int_equal(value_of(copied), round ? 5 : 44);
        if (round == 0) {
            values[0] = 5;
            must(rigel_release(whole));
        }
    }
    must(rigel_shutdown());
}

/* The allocator gives a new buffer the address of one that has been freed. */
DEVICE_TEST(a_discard_leaves_a_buffer_alone_that_only_ended_handles_have_shared) {
    uint32_t values[100] = {0};
    rigel_event gate;
    start_devices(1, "64M", "RIGEL_NCPU=1");
    rigel_handle earlier = numbers("earlier", values, COUNT(values));
    must(rigel_event_create(&gate, "gate"));
    must(rigel_submit(&nothing, .data = {RIGEL_R(earlier)}, .after = &gate, .after_count = 1));
    must(rigel_discard(earlier));
    must(rigel_unregister_async(earlier));
    rigel_handle later = numbers("later", values, COUNT(values));
    must(rigel_event_signal(gate, RIGEL_OK));
    add_on(later, 7, RIGEL_ON_GPU);
    must(rigel_discard(later));
    must(rigel_unregister(later));
    assert_int_equal(values[0], 0);
    must(rigel_shutdown());
}
