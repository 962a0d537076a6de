/* Partitions. */
#include "support/codelets.h"

#include <pthread.h>

enum {
    SIDE = 12
};

static rigel_handle whole, rows[2], columns[3], quarters[2];

/* `quarters` cut the second of the rows. */
static void cut_matrix(uint32_t *memory) {
    must(rigel_register_matrix(&whole, "m", memory, SIDE, SIDE, SIDE, sizeof *memory));
    must(rigel_partition(whole, rows, &(rigel_grid){.parts = {1, 2}}));
    must(rigel_partition(whole, columns,
                         &(rigel_grid){.parts = {3}, .lengths = {(size_t[]){1, 7, 4}}}));
    must(rigel_partition(rows[1], quarters, &(rigel_grid){.parts = {2}}));
    must(rigel_submit(&fill, .data = {RIGEL_W(whole)}, .arg = NUMBER(0)));
}

static void add_to(rigel_handle handle, uint32_t amount, int on) {
    must(rigel_submit(&add, .data = {RIGEL_RW(handle)}, .arg = RIGEL_VALUE(amount), .on = on));
}

static void expect_rounds(const uint32_t *matrix, uint32_t rounds) {
    for (uint32_t y = 0; y < SIDE; y++) {
        for (uint32_t x = 0; x < SIDE; x++) {
            uint32_t by_column = x < 1 ? 1 : x < 8 ? 2 : 3;
            uint32_t by_row = y < SIDE / 2 ? 10 : x < SIDE / 2 ? 20 : 30;
            assert_int_equal(matrix[y * SIDE + x], rounds * (by_column + by_row));
        }
    }
}

static void update_pieces(int turn) {
    static const int places[] = {RIGEL_ON_CPU, RIGEL_ON_DEVICE(0), RIGEL_ON_DEVICE(1)};
    const rigel_handle bands[] = {rows[0], quarters[0], quarters[1]};
    for (int i = 0; i < 3; i++)
        add_to(columns[i], 1 + (uint32_t)i, places[(turn + i) % 3]);
    for (int i = 0; i < 3; i++)
        add_to(bands[i], 10 + 10 * (uint32_t)i, places[(turn + 2 * i) % 3]);
}

/* D6 */
DEVICE_TEST(pieces_updated_on_mixed_workers_add_up_to_the_whole) {
    static uint32_t memory[SIDE * SIDE];
    start_devices(2, "1M", "RIGEL_NCPU=2");
    rigel_handle result = numbers("result", NULL, COUNT(memory));
    for (int has_buffer = 0; has_buffer < 2; has_buffer++) {
        cut_matrix(has_buffer ? memory : NULL);
        for (int round = 1; round <= 12; round++) {
            update_pieces(round);
            must(rigel_submit(&copy, .data = {RIGEL_R(whole), RIGEL_W(result)}, .on = round % 3));
            rigel_handle read = round % 2 ? whole : result;
            rigel_buffer buffer;
            must(rigel_acquire(read, RIGEL_READ, &buffer));
            expect_rounds(buffer.ptr, (uint32_t)round);
            must(rigel_release(read));
        }
        update_pieces(0);
        must(rigel_unregister(whole));
    }
    expect_rounds(memory, 13);
    must(rigel_shutdown());
}

DEVICE_TEST(pieces_stay_on_their_device_while_only_they_are_used) {
    start_devices(1, "1M", "RIGEL_NCPU=1");
    cut_matrix(NULL);
    must(rigel_wait_all());
    uint64_t before = device_facts(0).bytes_in;
    for (int i = 0; i < 60; i++)
        add_to(columns[i % 3], 1, RIGEL_ON_GPU);
    assert_int_equal(value_of(whole), 20);
    assert_in_range(device_facts(0).bytes_in - before, 0, sizeof(uint32_t) * SIDE * SIDE);
    assert_int_equal(device_facts(0).bytes_out, sizeof(uint32_t) * SIDE * SIDE);
    must(rigel_shutdown());
}

/* D8 */
DEVICE_TEST(a_task_may_read_overlapping_parts_and_write_only_separate_ones) {
    start_devices(1, "1M", "RIGEL_NCPU=1");
    cut_matrix(NULL);
    const rigel_handle overlapping[][2] = {
        {whole, rows[0]}, {whole, quarters[1]}, {rows[1], quarters[0]}, {quarters[0], columns[1]}};
    static const rigel_mode modes[] = {RIGEL_WRITE, RIGEL_READ_WRITE, RIGEL_COMMUTING_WRITE};
    for (size_t i = 0; i < 2 * COUNT(overlapping); i++) {
        rigel_handle a = overlapping[i / 2][i % 2], b = overlapping[i / 2][1 - i % 2];
        must(rigel_submit(&dawdle, .data = {RIGEL_R(a), RIGEL_R(b)}, .arg = MILLISECONDS(0),
                          .on = RIGEL_ON_GPU));
        for (size_t m = 0; m < COUNT(modes); m++) {
            must_fail(rigel_submit(&nothing, .data = {RIGEL_R(a), {b, modes[m]}}), RIGEL_EINVAL,
                      "data[1]", "overlap", "\"m");
            must_fail(rigel_submit(&nothing, .data = {{a, modes[m]}, RIGEL_R(b)}), RIGEL_EINVAL,
                      "data[1]", "overlap", "\"m");
        }
    }
    must(rigel_submit(&nothing, .data = {RIGEL_RW(quarters[0]), RIGEL_RW(columns[2])}));
    add_to(rows[0], 4, RIGEL_ON_GPU);
    must(rigel_submit(&copy, .data = {RIGEL_R(rows[0]), RIGEL_W(rows[1])}, .on = RIGEL_ON_GPU));
    must(rigel_submit(&copy, .data = {RIGEL_R(quarters[0]), RIGEL_W(quarters[1]), RIGEL_RW(rows[0]),
                                      RIGEL_R(quarters[1])}));
    assert_int_equal(value_of(whole), 4);
    must(rigel_shutdown());
}

static void expect_poison(rigel_handle handle) {
    must_fail(rigel_acquire(handle, RIGEL_READ, NULL), RIGEL_ETASK, "failing");
}

DEVICE_TEST(poison_passes_through_views_and_spares_siblings) {
    start_devices(1, "1M", "RIGEL_NCPU=1");
    cut_matrix(NULL);
    for (int on = RIGEL_ON_CPU; on <= RIGEL_ON_GPU; on++) {
        must(rigel_submit(&fill, .data = {RIGEL_W(rows[0])}, .arg = NUMBER(5), .on = on));
        must(rigel_submit(&fill, .data = {RIGEL_W(rows[1])}, .arg = NUMBER(5), .on = on));
        must(rigel_submit(&failing, .data = {RIGEL_RW(quarters[0])}, .on = on));
        expect_poison(rows[1]);
        expect_poison(whole);
        expect_poison(columns[0]);
        assert_int_equal(value_of(quarters[1]), 5);
        assert_int_equal(value_of(rows[0]), 5);
        must(rigel_submit(&fill, .data = {RIGEL_W(quarters[0])}, .arg = NUMBER(5), .on = on));
        assert_int_equal(value_of(columns[0]), 5);

        must(rigel_submit(&failing, .data = {RIGEL_RW(whole)}, .on = on));
        expect_poison(quarters[1]);
        for (size_t i = 0; i < COUNT(columns); i++) {
            expect_poison(whole);
            must(rigel_submit(&fill, .data = {RIGEL_W(columns[i])}, .arg = NUMBER(6), .on = on));
        }
        assert_int_equal(value_of(quarters[1]), 6);
    }
    must(rigel_submit(&failing, .data = {RIGEL_RW(quarters[0])}));
    must(rigel_unpartition(rows[0]));
    must_fail(rigel_unregister(whole), RIGEL_ETASK, "failing");
    must(rigel_shutdown());
}

DEVICE_TEST(a_whole_has_contents_once_all_its_pieces_do) {
    start_devices(1, "1M", "RIGEL_NCPU=1");
    cut_matrix(NULL);
    add_to(rows[0], 3, RIGEL_ON_GPU);
    must(rigel_discard(quarters[0]));
    must_fail(rigel_acquire(whole, RIGEL_READ, NULL), RIGEL_EINVAL, "\"m\"", "a part");
    must_fail(rigel_acquire(columns[0], RIGEL_READ, NULL), RIGEL_EINVAL, "a part");
    add_to(quarters[1], 3, RIGEL_ON_GPU);
    must(rigel_submit(&fill, .data = {RIGEL_W(quarters[0])}, .arg = NUMBER(3)));
    assert_int_equal(value_of(whole), 3);
    must(rigel_discard(whole));
    must_fail(rigel_acquire(quarters[1], RIGEL_READ, NULL), RIGEL_EINVAL, "\"m[1][1]\"");
    must(rigel_shutdown());
}

static void use_the_siblings_of_the_first_quarter(void) {
    uint32_t value = value_of(rows[0]);
    add_to(rows[0], 1, RIGEL_ON_GPU);
    add_to(quarters[1], 1, RIGEL_ON_CPU);
    must(rigel_submit(&add, .data = {RIGEL_COMMUTE(rows[0])}, .arg = NUMBER(1)));
    assert_int_equal(value_of(rows[0]), value + 2);
    must(rigel_wait_all());
}

DEVICE_TEST(holding_one_piece_never_blocks_a_sibling) {
    start_devices(1, "1M", "RIGEL_NCPU=1");
    cut_matrix(NULL);
    for (rigel_mode mode = RIGEL_READ; mode <= RIGEL_READ_WRITE; mode++) {
        must(rigel_submit(&fill, .data = {RIGEL_W(whole)}, .arg = NUMBER(0), .on = RIGEL_ON_GPU));
        must(rigel_acquire(quarters[0], mode, NULL));
        use_the_siblings_of_the_first_quarter();
        if (mode == RIGEL_READ) { /* nor a reader of anything */
            must(rigel_acquire(columns[1], RIGEL_READ, NULL));
            must(rigel_release(columns[1]));
            use_the_siblings_of_the_first_quarter();
        }
        must(rigel_release(quarters[0]));
    }
    must(rigel_shutdown());
}

DEVICE_TEST(a_busy_try_acquire_leaves_the_views_as_they_were) {
    start_devices(1, "1M", "RIGEL_NCPU=1");
    cut_matrix(NULL);
    must(rigel_acquire(quarters[0], RIGEL_READ_WRITE, NULL));
    for (rigel_mode mode = RIGEL_READ; mode <= RIGEL_READ_WRITE; mode++) {
        must_fail(rigel_try_acquire(whole, mode, NULL), RIGEL_EBUSY, "in use");
        must_fail(rigel_try_acquire(columns[0], mode, NULL), RIGEL_EBUSY, "in use");
        must_fail(rigel_try_acquire(rows[1], mode, NULL), RIGEL_EBUSY, "in use");
        use_the_siblings_of_the_first_quarter();
        must(rigel_try_acquire(quarters[1], RIGEL_READ_WRITE, NULL));
        must(rigel_release(quarters[1]));
    }
    must(rigel_release(quarters[0]));
    await(rigel_try_acquire(columns[0], RIGEL_WRITE, NULL) == RIGEL_OK);
    must(rigel_release(columns[0]));
    must(rigel_shutdown());
}

DEVICE_TEST(a_deadlock_through_views_names_the_piece_that_is_held) {
    start_devices(1, "1M", "RIGEL_NCPU=1");
    cut_matrix(NULL);
    must(rigel_acquire(quarters[0], RIGEL_READ_WRITE, NULL));
    must_fail(rigel_acquire(whole, RIGEL_READ, NULL), RIGEL_EDEADLOCK, "rigel_acquire(\"m\")",
              "hold on \"m[1][0]\"", "release it first");
    must_fail(rigel_acquire(columns[0], RIGEL_WRITE, NULL), RIGEL_EDEADLOCK, "\"m[1][0]\"");
    must_fail(rigel_unregister(whole), RIGEL_EDEADLOCK, "rigel_unregister(\"m\")", "\"m[1][0]\"");
    use_the_siblings_of_the_first_quarter(); /* those calls had no effect */
    must(rigel_submit(&fill, .data = {RIGEL_W(whole)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    must_fail(rigel_wait_all(), RIGEL_EDEADLOCK, "\"m[1][0]\"");
    must_fail(rigel_shutdown(), RIGEL_EDEADLOCK, "\"m[1][0]\"");
    must(rigel_release(quarters[0]));

    must(rigel_acquire(whole, RIGEL_READ, NULL));
    assert_int_equal(value_of(quarters[1]), 1);
    must_fail(rigel_acquire(quarters[1], RIGEL_WRITE, NULL), RIGEL_EDEADLOCK,
              "rigel_acquire(\"m[1][1]\")", "read hold on \"m\"");
    assert_int_equal(value_of(columns[1]), 1);
    must(rigel_release(whole));
    assert_int_equal(value_of(whole), 1);
    must(rigel_shutdown());
}

DEVICE_TEST(unpartition_waits_for_nothing_and_the_whole_keeps_the_data) {
    start_devices(1, "1M", "RIGEL_NCPU=1");
    cut_matrix(NULL);
    add_to(rows[0], 2, RIGEL_ON_GPU);
    must(rigel_acquire(quarters[0], RIGEL_READ, NULL));
    add_to(quarters[0], 2, RIGEL_ON_GPU);
    add_to(quarters[1], 2, RIGEL_ON_GPU);
    must(rigel_unpartition(rows[1]));
    must_fail(rigel_discard(quarters[1]), RIGEL_EINVAL, "being unregistered");
    must_fail(rigel_unpartition(rows[0]), RIGEL_EINVAL, "being unregistered");
    must(rigel_release(quarters[0]));
    assert_int_equal(value_of(columns[2]), 2);
    must(rigel_wait_all());
    must_fail(rigel_discard(quarters[1]), RIGEL_EINVAL, "stale");
    must(rigel_shutdown());
}

static void *unpartition(void *piece) {
    must(rigel_unpartition(*(rigel_handle *)piece));
    return NULL;
}

/* The inner view is large, so that ending it takes longer than ending the whole. */
TEST(a_whole_outlives_the_end_of_a_view_inside_a_stale_piece) {
    static rigel_handle cells[1 << 15];
    start("RIGEL_NCPU=1");
    for (int round = 0; round < 8; round++) {
        pthread_t other;
        whole = numbers(NULL, NULL, 2 * COUNT(cells));
        must(rigel_partition(whole, rows, &(rigel_grid){.parts = {2}}));
        must(rigel_partition(rows[0], cells, &(rigel_grid){.parts = {COUNT(cells)}}));
        assert_int_equal(pthread_create(&other, NULL, unpartition, cells), 0);
        await(rigel_set_type(cells[0], RIGEL_BYTE) == RIGEL_EINVAL && rigel_error_message());
        must(rigel_unregister(whole));
        must_fail(rigel_set_type(cells[COUNT(cells) - 1], RIGEL_BYTE), RIGEL_EINVAL, "stale");
        assert_int_equal(pthread_join(other, NULL), 0);
    }
    must(rigel_shutdown());
}
