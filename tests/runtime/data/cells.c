/* Views switch where the data is, halos bring only their borders, and only shared cells conflict.
 */
#include "support/codelets.h"

#include <rigel/ext.h>

enum {
    SIDE = 64, /* a row is 256 bytes */
    ROW = SIDE * sizeof(uint32_t),
    STRIPES = 4
};

static uint32_t memory[2][SIDE][SIDE];

struct grid {
    rigel_handle whole, stripes[STRIPES], tiles[4], halos[STRIPES];
};

static struct grid cut(uint32_t *cells, bool has_halos) {
    struct grid grid;
    must(rigel_register_matrix(&grid.whole, "m", cells, SIDE, SIDE, SIDE, sizeof *cells));
    must(rigel_partition(grid.whole, grid.stripes, &(rigel_grid){.parts = {1, STRIPES}}));
    must(rigel_partition(grid.whole, grid.tiles, &(rigel_grid){.parts = {2, 2}}));
    for (size_t i = 0; has_halos && i < STRIPES; i++)
        must(rigel_halo(&grid.halos[i], grid.stripes[i], 0, 1, 0));
    return grid;
}

static void add_to_each(const rigel_handle *handles, size_t count, int on) {
    for (size_t i = 0; i < count; i++)
        must(rigel_submit(&add, .data = {RIGEL_RW(handles[i])}, .arg = NUMBER(1), .on = on));
}

static uint64_t traffic(void) {
    uint64_t bytes = 0;
    must(rigel_wait_all());
    for (int i = 0; i < rigel_device_count(); i++)
        bytes += device_facts(i).bytes_in + device_facts(i).bytes_out;
    return bytes;
}

DEVICE_TEST(views_switch_on_the_device) {
    start_devices(1, "1M", "RIGEL_NCPU=1");
    struct grid grid = cut(**memory, false);
    for (int round = 0; round < 50; round++) {
        add_to_each(grid.stripes, STRIPES, RIGEL_ON_GPU);
        add_to_each(grid.tiles, 4, RIGEL_ON_GPU);
        add_to_each(&grid.whole, 1, RIGEL_ON_GPU);
    }
    must(rigel_unpartition(grid.tiles[0]));
    assert_int_equal(traffic(), sizeof *memory);
    assert_int_equal(value_of(grid.whole), 150);
    must(rigel_shutdown());
}

DEVICE_TEST(stripes_lie_in_their_whole_and_give_their_own_memory_back) {
    start_devices(1, "1M", "RIGEL_NCPU=1");
    struct grid grid = cut(**memory, false);
    for (int round = 0; round < 2; round++) {
        add_to_each(grid.stripes, STRIPES, RIGEL_ON_GPU);
        add_to_each(&grid.whole, 1, RIGEL_ON_GPU);
    }
    must(rigel_wait_all());
    rigel_replica_info whole, stripe;
    must(rigel_get_replica(grid.whole, 0, &whole));
    must(rigel_get_replica(grid.stripes[1], 0, &stripe));
    assert_true(stripe.valid);
    assert_ptr_equal(stripe.buffer.ptr, (char *)whole.buffer.ptr + sizeof *memory / STRIPES);
    assert_int_equal(device_facts(0).memory_used, sizeof *memory);
    must(rigel_shutdown());
}

DEVICE_TEST(a_discard_or_a_pure_write_of_a_whole_copies_nothing) {
    start_devices(1, "1M", "RIGEL_NCPU=1");
    struct grid grid = cut(**memory, false);
    for (int discards = 0; discards < 2; discards++) {
        for (size_t i = 0; i < 4; i++)
            must(rigel_submit(&fill, .data = {RIGEL_W(grid.tiles[i])}, .arg = NUMBER(1),
                              .on = RIGEL_ON_GPU));
        if (discards)
            must(rigel_discard(grid.whole));
        must(rigel_submit(&fill, .data = {RIGEL_W(grid.whole)}, .arg = NUMBER(2),
                          .on = RIGEL_ON_CPU));
        assert_int_equal(value_of(grid.whole), 2);
    }
    assert_int_equal(traffic(), 0);
    must(rigel_shutdown());
}

/* The whole and the other array do not fit together, so the stripe must leave the whole's block. */
DEVICE_TEST(a_piece_needs_no_room_for_its_whole) {
    start_devices(1, "20K", "RIGEL_NCPU=0");
    struct grid grid = cut(**memory, false);
    rigel_handle other = numbers("other", NULL, 3000);
    add_to_each(&grid.whole, 1, RIGEL_ON_GPU);
    must(rigel_submit(&copy, .data = {RIGEL_R(grid.stripes[2]), RIGEL_W(other)}));
    add_to_each(grid.stripes, STRIPES, RIGEL_ON_GPU);
    assert_int_equal(value_of(grid.whole), 2);
    must(rigel_shutdown());
}

TEST(pieces_of_two_views_conflict_only_where_they_overlap) {
    start("RIGEL_NCPU=2");
    struct grid grid = cut(**memory, true);
    must(rigel_acquire(grid.stripes[0], RIGEL_READ_WRITE, NULL));
    add_to_each(grid.tiles, 4, 0);
    assert_int_equal(value_of(grid.tiles[3]), 1);
    assert_int_equal(value_of(grid.halos[3]), 1);
    must_fail(rigel_try_acquire(grid.halos[2], RIGEL_READ, NULL), RIGEL_EBUSY, "in use");
    must_fail(rigel_acquire(grid.tiles[1], RIGEL_READ, NULL), RIGEL_EDEADLOCK, "\"m[0]\"");
    must(rigel_release(grid.stripes[0]));
    assert_int_equal(value_of(grid.whole), 1);
    must(rigel_shutdown());
}

/* A write to one stripe waits for a reader of the whole. A read of another must not. */
TEST(a_reader_does_not_wait_for_the_readers_that_a_sibling_waits_for) {
    rigel_event first, second;
    start("RIGEL_NCPU=2");
    struct grid grid = cut(**memory, false);
    must(rigel_event_create(&first, "first"));
    must(rigel_event_create(&second, "second"));
    must(rigel_submit(&add, .data = {RIGEL_RW(grid.whole)}, .arg = NUMBER(1), .after = &first,
                      .after_count = 1));
    must(rigel_submit(&nothing, .data = {RIGEL_R(grid.whole)}, .after = &second, .after_count = 1));
    add_to_each(grid.stripes, 1, 0);
    rigel_handle copied = numbers("copied", NULL, SIDE * SIDE / STRIPES);
    must(rigel_submit(&copy, .data = {RIGEL_R(grid.stripes[1]), RIGEL_W(copied)}));
    must(rigel_event_signal(first, RIGEL_OK));
    assert_int_equal(value_of(copied), 1);
    must(rigel_event_signal(second, RIGEL_OK));
    assert_int_equal(value_of(grid.stripes[0]), 2);
    must(rigel_shutdown());
}

static void step(const struct grid *from, const struct grid *to, uint32_t salt) {
    for (int i = 0; i < STRIPES; i++) {
        struct mix argument = {salt, {RIGEL_READ, RIGEL_WRITE}};
        int devices = rigel_device_count();
        must(rigel_submit(&mix, .data = {RIGEL_R(from->halos[i]), RIGEL_W(to->stripes[i])},
                          .arg = RIGEL_VALUE(argument),
                          .on = devices ? RIGEL_ON_DEVICE(i * devices / STRIPES) : 0));
    }
}

/* Each stripe depends on every cell of its halo. Gives the bytes that the later steps moved. */
static uint64_t run_stencil(uint32_t (*cells)[SIDE][SIDE], uint32_t steps) {
    memset(cells, 0, sizeof memory);
    struct grid grids[] = {cut(*cells[0], true), cut(*cells[1], true)};
    uint64_t before = 0;
    for (uint32_t i = 0; i < 2 + steps; i++) {
        before = i == 2 ? traffic() : before;
        step(&grids[i % 2], &grids[1 - i % 2], i);
    }
    uint64_t moved = traffic() - before;
    must(rigel_shutdown());
    return moved;
}

DEVICE_TEST(a_stencil_moves_only_the_borders_between_devices) {
    static uint32_t expected[2][SIDE][SIDE];
    for (int devices = 1; devices <= 2; devices++) {
        start_devices(devices, "1M", "RIGEL_NCPU=1");
        /* Two rows cross in a step, and count twice if they pass through the host. */
        assert_in_range(run_stencil(memory, 10), (devices - 1) * 10 * 2 * ROW,
                        (devices - 1) * 10 * 4 * ROW);
        start("RIGEL_NCPU=1");
        run_stencil(expected, 10);
        assert_memory_equal(memory, expected, sizeof memory);
    }
}

TEST(a_halo_reaches_as_far_as_its_whole) {
    rigel_handle halo;
    rigel_buffer buffer;
    start("RIGEL_NCPU=1");
    struct grid grid = cut(**memory, false);
    must(rigel_halo(&halo, grid.tiles[1], 2, SIZE_MAX, 5));
    must(rigel_acquire(halo, RIGEL_READ, &buffer));
    assert_ptr_equal(buffer.ptr, &memory[0][0][SIDE / 2 - 2]);
    assert_true(buffer.nx == SIDE / 2 + 2 && buffer.ny == SIDE && buffer.nz == 1 &&
                buffer.ldy == SIDE);
    must(rigel_release(halo));
    must(rigel_unpartition(grid.tiles[0]));
    must_fail(rigel_acquire(halo, RIGEL_READ, NULL), RIGEL_EINVAL, "unregistered");
    must(rigel_shutdown());
}

TEST(a_part_with_other_elements_than_its_whole_has_no_halo) {
    rigel_handle parts[2], halo;
    char *bytes = (char *)memory;
    start("RIGEL_NCPU=1");
    rigel_part odd[] = {{.buffer = {bytes, 6, 1, 1, .element_size = 1}},
                        {.buffer = {bytes + 6, 10, 1, 1, .element_size = 1}}};
    must(rigel_partition_parts(numbers("x", **memory, 4), parts, odd, 2));
    must_fail(rigel_halo(&halo, parts[0], 0, 0, 0), RIGEL_EINVAL, "no piece of a grid");
    must(rigel_shutdown());
}

/* The task's store is remembered from one task to the next, and must not be once it has gone. */
DEVICE_TEST(a_piece_follows_its_data_through_evictions_and_other_devices) {
    start_devices(2, "1M", "RIGEL_NCPU=1");
    struct grid grid = cut(**memory, false);
    for (int round = 0; round < 6; round++) {
        add_to_each(grid.tiles, 4, RIGEL_ON_DEVICE(0));
        add_to_each(grid.tiles, 4, RIGEL_ON_DEVICE(round % 2));
        assert_int_equal(value_of(grid.whole), 2 * round + 2);
        must(rigel_wait_all());
        must(rigel_evict(grid.tiles[round % 4], 0));
        must(rigel_submit(&add, .data = {RIGEL_RW(grid.stripes[round % 4])}, .arg = NUMBER(0),
                          .on = RIGEL_ON_DEVICE(0)));
    }
    must(rigel_shutdown());
}

TEST(a_halo_is_only_for_reading) {
    rigel_handle made[2];
    start("RIGEL_NCPU=1");
    struct grid grid = cut(**memory, true);
    must_fail(rigel_submit(&nothing, .data = {RIGEL_RW(grid.halos[1])}), RIGEL_EINVAL,
              "\"m[1]+halo\"", "only be read");
    must_fail(rigel_acquire(grid.halos[1], RIGEL_WRITE, NULL), RIGEL_EINVAL, "only be read");
    must_fail(rigel_discard(grid.halos[1]), RIGEL_EINVAL, "only be read");
    for (size_t i = 0; i < 3; i++)
        must_fail(
            rigel_submit(&nothing, .data = {RIGEL_R(grid.halos[1]), RIGEL_W(grid.stripes[i])}),
            RIGEL_EINVAL, "overlap", "second array");
    must(rigel_submit(&nothing, .data = {RIGEL_R(grid.halos[1]), RIGEL_W(grid.stripes[3])}));
    must_fail(rigel_halo(made, grid.whole, 1, 1, 0), RIGEL_EINVAL, "rigel_partition first");
    must_fail(rigel_halo(made, grid.halos[0], 1, 1, 0), RIGEL_EINVAL, "is a halo");
    must_fail(rigel_halo(NULL, grid.stripes[0], 1, 1, 0), RIGEL_EINVAL, "NULL");
    must_fail(rigel_partition(grid.halos[0], made, &(rigel_grid){.parts = {2}}), RIGEL_EINVAL,
              "is a halo");
    must(rigel_shutdown());
}

DEVICE_TEST(poison_reaches_only_the_halos_that_touch_it) {
    start_devices(1, "1M", "RIGEL_NCPU=1");
    struct grid grid = cut(**memory, true);
    must(rigel_submit(&failing, .data = {RIGEL_RW(grid.stripes[0])}, .on = RIGEL_ON_GPU));
    must_fail(rigel_acquire(grid.halos[1], RIGEL_READ, NULL), RIGEL_ETASK, "failing");
    assert_int_equal(value_of(grid.halos[2]), 0);
    assert_int_equal(value_of(grid.tiles[2]), 0);
    must(rigel_submit(&fill, .data = {RIGEL_W(grid.tiles[0])}, .arg = NUMBER(0),
                      .on = RIGEL_ON_GPU));
    must_fail(rigel_acquire(grid.halos[1], RIGEL_READ, NULL), RIGEL_ETASK, "failing");
    must(rigel_submit(&fill, .data = {RIGEL_W(grid.tiles[1])}, .arg = NUMBER(0)));
    assert_int_equal(value_of(grid.whole), 0);
    must_fail(rigel_wait_all(), RIGEL_ETASK, "failing");
    must(rigel_shutdown());
}

/* A CPU's write must reach the program's buffer each time, and must not outlive a write there. */
DEVICE_TEST(handles_over_one_device_buffer_see_what_the_cores_write) {
    start_devices(1, "1M", "RIGEL_NCPU=1");
    for (int is_cut = 0; is_cut < 2; is_cut++) {
        rigel_handle one, two, halves[2];
        rigel_buffer buffer = {.nx = 8, .element_size = sizeof(uint32_t)};
        must(rigel_alloc_on_device(&buffer.ptr, 0, 8 * sizeof(uint32_t)));
        must(rigel_register_on_device(&one, "one", 0, &buffer));
        if (is_cut)
            must(rigel_partition(one, halves, &(rigel_grid){.parts = {2}}));
        must(rigel_register_on_device(&two, "two", 0, &buffer));
        for (uint32_t start = 10; start <= 30; start += 10) {
            must(rigel_submit(&fill, .data = {RIGEL_W(two)}, .arg = NUMBER(start),
                              .on = RIGEL_ON_GPU));
            for (uint32_t round = 1; round <= 3; round++) {
                add_to_each(&one, 1, RIGEL_ON_CPU);
                if (round == 2) /* a write that has ended must not be forgotten either */
                    must(rigel_wait_all());
                assert_int_equal(value_of(two), start + round);
            }
        }
        must(rigel_unregister(one));
        must(rigel_unregister(two));
        must(rigel_free_on_device(buffer.ptr, 0));
    }
    must(rigel_shutdown());
}
