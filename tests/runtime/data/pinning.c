/* Large pageable buffers, which Rigel pins only when it is asked to. */
#include "support/card.h"

#include <sys/mman.h>

enum {
    SIDE = 768,
    LENGTH = SIDE * SIDE,
    ROUNDS = 3
};

/* Adds 2 to each. */
static void go_there_and_back(const rigel_handle *handles, size_t count) {
    for (size_t i = 0; i < 2 * count; i++)
        must(rigel_submit(&add, .data = {RIGEL_RW(handles[i % count])}, .arg = NUMBER(1),
                          .on = i < count ? RIGEL_ON_GPU : RIGEL_ON_CPU));
}

static uint32_t *ramp(size_t length) {
    uint32_t *values = malloc(length * sizeof *values);
    for (size_t i = 0; i < length; i++)
        values[i] = (uint32_t)i;
    return values;
}

static void expect_ramp(const uint32_t *values, size_t length, uint32_t added) {
    for (size_t i = 0; i < length; i++)
        if (values[i] != i + added)
            fail_msg("element %zu is %u and not %zu", i, values[i], i + added);
}

DEVICE_TEST(a_buffer_is_pinned_only_while_the_program_asks_for_that) {
    start_devices(1, "64M", "");
    uint32_t *x = ramp(LENGTH);
    rigel_handle h = numbers("x", x, LENGTH);
    for (int stage = 0; stage < 4; stage++) {
        if (stage > 0)
            must(stage % 2 ? rigel_pin(x, LENGTH * sizeof *x) : rigel_unpin(x));
        for (int round = 0; round < ROUNDS; round++)
            go_there_and_back(&h, 1);
        must(rigel_wait_all());
        assert_int_equal(card_has_pinned(x), on_real_gpu && stage % 2);
    }
    must(rigel_shutdown());
    assert_false(card_has_pinned(x));
    expect_ramp(x, LENGTH, 4 * 2 * ROUNDS);
    must(rigel_unpin(x));
    free(x);
}

DEVICE_TEST(a_buffer_can_be_pinned_again_after_a_shutdown) {
    uint32_t *x = ramp(LENGTH);
    for (int round = 0; round < 2; round++) {
        start_devices(1, "64M", "");
        must(rigel_pin(x, LENGTH * sizeof *x));
        assert_int_equal(card_has_pinned(x), on_real_gpu);
        must(rigel_shutdown());
    }
    must(rigel_unpin(x));
    free(x);
}

DEVICE_TEST(pages_that_are_replaced_under_a_hold_reach_the_device) {
    size_t length = (size_t)10 * LENGTH, bytes = length * sizeof(uint32_t);
    uint32_t *x = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    start_devices(1, "64M", "");
    rigel_handle h = numbers("x", x, length);
    for (int round = 0; round < ROUNDS; round++)
        go_there_and_back(&h, 1);
    must(rigel_acquire(h, RIGEL_WRITE, NULL));
    madvise(x, bytes, MADV_DONTNEED);
    for (size_t i = 0; i < length; i++)
        x[i] = (uint32_t)i;
    must(rigel_release(h));
    go_there_and_back(&h, 1);
    must(rigel_shutdown());
    expect_ramp(x, length, 2);
    munmap(x, bytes);
}

DEVICE_TEST(neighbours_that_share_a_page_move_and_leave_in_any_order) {
    static const size_t lengths[] = {5, LENGTH + 1, LENGTH + 3, 3000, LENGTH + 7, 9};
    static const size_t leaving[] = {2, 0, 4, 1, 5, 3};
    size_t total = 0, starts[COUNT(lengths)];
    for (size_t i = 0; i < COUNT(lengths); total += lengths[i++])
        starts[i] = total;
    start_devices(2, "64M", "");
    uint32_t *x = ramp(total);
    rigel_handle handles[COUNT(lengths)];
    for (size_t i = 0; i < COUNT(lengths); i++)
        handles[i] = numbers("neighbour", x + starts[leaving[i]], lengths[leaving[i]]);
    go_there_and_back(handles, COUNT(handles));
    for (size_t i = 0; i < COUNT(handles); i++) {
        go_there_and_back(handles + i, COUNT(handles) - i);
        must(rigel_unregister(handles[i]));
    }
    for (size_t i = 0; i < COUNT(lengths); i++) {
        size_t start = starts[leaving[i]];
        expect_ramp(x + start, lengths[leaving[i]], (uint32_t)(start + 2 * (i + 2)));
        assert_false(card_has_pinned(x + start));
    }
    must(rigel_shutdown());
    free(x);
}

DEVICE_TEST(the_pieces_of_a_pageable_matrix_move_rightly) {
    start_devices(2, "64M", "");
    uint32_t *x = ramp(LENGTH);
    rigel_handle whole, pieces[6];
    must(rigel_register_matrix(&whole, "matrix", x, SIDE, SIDE, SIDE, sizeof *x));
    must(rigel_partition(whole, pieces, &(rigel_grid){.parts = {3, 2}}));
    for (int round = 0; round < ROUNDS; round++)
        go_there_and_back(pieces, COUNT(pieces));
    must(rigel_unpartition(pieces[0]));
    must(rigel_wait_all());
    go_there_and_back(&whole, 1);
    must(rigel_unregister(whole));
    assert_false(card_has_pinned(x));
    expect_ramp(x, LENGTH, 2 * ROUNDS + 2);
    must(rigel_shutdown());
    free(x);
}

DEVICE_TEST(matrices_that_lie_in_each_others_gaps_move_rightly) {
    start_devices(1, "64M", "");
    uint32_t *x = ramp(LENGTH);
    rigel_handle halves[2];
    for (size_t i = 0; i < 2; i++)
        must(rigel_register_matrix(&halves[i], "half", x + i * SIDE / 2, SIDE / 2, SIDE, SIDE,
                                   sizeof *x));
    for (int round = 0; round < ROUNDS; round++)
        go_there_and_back(halves, 2);
    must(rigel_shutdown());
    expect_ramp(x, LENGTH, 2 * ROUNDS);
    free(x);
}

/* Registers `shape` over the ramp `x`, and sends it to the device and back. */
static void move_overlapping(uint32_t *x, size_t length, rigel_buffer shape) {
    rigel_handle h;
    must(rigel_register_matrix(&h, "overlapping", shape.ptr, shape.nx, shape.ny, shape.ldy,
                               sizeof *x));
    go_there_and_back(&h, 1);
    must(rigel_unregister(h));
    for (size_t i = 0; i < length_of(&shape); i++)
        *element_of(&shape, i) -= 2;
    expect_ramp(x, length, 2 * ROUNDS);
}

DEVICE_TEST(a_handle_that_overlaps_a_pinned_one_in_part_moves_rightly) {
    enum {
        TOTAL = 3 * LENGTH
    };
    static const size_t starts[] = {77, LENGTH + 77}, ends[] = {2 * LENGTH - 5, TOTAL};
    start_devices(1, "64M", "");
    uint32_t *x = ramp(TOTAL);
    must(rigel_pin(x + LENGTH, LENGTH * sizeof *x));
    rigel_handle middle = numbers("middle", x + LENGTH, LENGTH);
    for (int round = 0; round < ROUNDS; round++)
        go_there_and_back(&middle, 1);
    must(rigel_wait_all());
    assert_int_equal(card_has_pinned(x + LENGTH), on_real_gpu);
    for (size_t i = 0; i < LENGTH; i++) {
        x[i] += 2 * ROUNDS;
        x[TOTAL - 1 - i] += 2 * ROUNDS;
    }
    for (size_t i = 0; i < COUNT(starts) * COUNT(ends); i++) {
        size_t start = starts[i % 2], length = ends[i / 2] - start;
        move_overlapping(x, TOTAL, (rigel_buffer){x + start, length, 1, 1, .ldy = length});
        move_overlapping(x, TOTAL, (rigel_buffer){x + start, 1000, length / 1009, 1, .ldy = 1009});
    }
    must(rigel_shutdown());
    must(rigel_unpin(x + LENGTH));
    free(x);
}

DEVICE_TEST(memory_that_came_pinned_stays_pinned) {
    void *x;
    start_devices(1, "64M", "");
    must(rigel_alloc(&x, LENGTH * sizeof(uint32_t)));
    rigel_handle h = numbers("x", memset(x, 0, LENGTH * sizeof(uint32_t)), LENGTH);
    for (int round = 0; round < ROUNDS; round++)
        go_there_and_back(&h, 1);
    assert_int_equal(value_of(h), 2 * ROUNDS);
    must(rigel_unregister(h));
    assert_int_equal(card_has_pinned(x), on_real_gpu);
    must(rigel_free(x));
    must(rigel_shutdown());
}
