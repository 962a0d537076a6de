/* What each piece has, and what a wait leaves in the program's buffers. */
#include "support/codelets.h"

#include <rigel/ext.h>

static rigel_handle whole, halves[2], quarters[2];

/* `quarters` cut the first half. */
static void cut(uint32_t *values) {
    whole = numbers("x", values, 4);
    must(rigel_set_reduction(whole, RIGEL_SUM, RIGEL_INT32));
    must(rigel_partition(whole, halves, &(rigel_grid){.parts = {2}}));
    must(rigel_partition(halves[0], quarters, &(rigel_grid){.parts = {2}}));
}

TEST(a_discarded_piece_hides_no_poison_at_any_depth) {
    const rigel_handle *pieces[] = {&quarters[0], &quarters[1], &halves[1]};
    uint32_t values[4] = {0};
    start("");
    for (size_t bad = 0; bad < 3; bad++) {
        for (size_t way = 0; way < 4; way++) {
            cut(values);
            must(rigel_submit(&failing, .data = {RIGEL_RW(*pieces[bad])}));
            must(rigel_discard(*pieces[(bad + 1 + way % 2) % 3]));
            if (way >= 2)
                must(rigel_unpartition(halves[0]));
            must_fail(rigel_unregister(whole), RIGEL_ETASK, "failing");
        }
    }
    assert_int_equal(rigel_wait_all(), RIGEL_ETASK);
    must(rigel_shutdown());
}

DEVICE_TEST(a_good_piece_comes_home_beside_a_poisoned_or_discarded_one) {
    uint32_t values[4] = {0};
    start_devices(1, "16M", "");
    cut(values);
    must(rigel_submit(&failing, .data = {RIGEL_RW(quarters[0])}));
    must(rigel_discard(quarters[1]));
    must(rigel_submit(&fill, .data = {RIGEL_W(halves[1])}, .arg = NUMBER(9), .on = RIGEL_ON_GPU));
    must_fail(rigel_unregister(whole), RIGEL_ETASK, "failing");
    assert_int_equal(values[3], 9);
    assert_int_equal(rigel_wait_all(), RIGEL_ETASK);
    must(rigel_shutdown());
}

DEVICE_TEST(a_whole_can_be_read_once_its_gaps_are_filled) {
    uint32_t values[4] = {0};
    start_devices(1, "16M", "");
    cut(values);
    must(rigel_submit(&fill, .data = {RIGEL_W(whole)}, .arg = NUMBER(9), .on = RIGEL_ON_GPU));
    must(rigel_discard(quarters[1]));
    must(rigel_fill_gaps(quarters[1]));
    must_fail(rigel_acquire(quarters[1], RIGEL_READ, NULL), RIGEL_EINVAL, "not been written");
    must(rigel_fill_gaps(whole));
    must(rigel_acquire(whole, RIGEL_READ, NULL));
    assert_true(values[0] == 9 && values[2] == 9 && values[3] == 9);
    must(rigel_release(whole));
    must(rigel_shutdown());
}

TEST(discarding_the_poisoned_piece_clears_the_whole) {
    uint32_t values[4] = {0};
    start("");
    cut(values);
    must(rigel_submit(&failing, .data = {RIGEL_RW(quarters[0])}));
    must(rigel_discard(quarters[0]));
    must(rigel_unregister(whole));
    assert_int_equal(rigel_wait_all(), RIGEL_ETASK);
    must(rigel_shutdown());
}

TEST(poison_that_was_discarded_before_a_cut_is_not_reported) {
    uint32_t values[4] = {0};
    start("");
    whole = numbers("x", values, 4);
    must(rigel_submit(&failing, .data = {RIGEL_RW(whole)}));
    must(rigel_discard(whole));
    must_fail(rigel_wait_all(), RIGEL_ETASK, "failing");
    must(rigel_partition(whole, halves, &(rigel_grid){.parts = {2}}));
    must(rigel_submit(&fill, .data = {RIGEL_W(halves[1])}, .arg = NUMBER(7)));
    must(rigel_unregister(whole));
    assert_int_equal(values[3], 7);
    must(rigel_shutdown());
}

TEST(a_whole_is_as_empty_as_the_overlapping_parts_of_its_pieces) {
    uint32_t values[4] = {0};
    rigel_handle parts[2][2];
    start("");
    cut(values);
    for (size_t i = 0; i < 2; i++) {
        rigel_part part = {.buffer = {values + 2 * i, 2, 1, 1, .element_size = sizeof *values}};
        must(rigel_partition_parts(halves[i], parts[i], ((rigel_part[]){part, part}), 2));
        must(rigel_discard(parts[i][0]));
        must(rigel_discard(parts[i][1]));
        must_fail(rigel_acquire(whole, RIGEL_READ, NULL), RIGEL_EINVAL, "not been written");
    }
    must(rigel_submit(&add, .data = {RIGEL_REDUCE(whole)}, .arg = NUMBER(1)));
    assert_int_equal(value_of(whole), 1);
    must(rigel_shutdown());
}

TEST(a_reduction_into_a_partly_filled_whole_is_refused) {
    start("");
    cut(NULL);
    must(rigel_submit(&fill, .data = {RIGEL_W(quarters[1])}, .arg = NUMBER(100)));
    must_fail(rigel_submit(&add, .data = {RIGEL_REDUCE(whole)}, .arg = NUMBER(1)), RIGEL_EINVAL,
              "only some pieces of \"x\"");
    must(rigel_submit(&fill, .data = {RIGEL_W(quarters[0])}, .arg = NUMBER(100)));
    must(rigel_submit(&fill, .data = {RIGEL_W(halves[1])}, .arg = NUMBER(100)));
    must(rigel_submit(&add, .data = {RIGEL_REDUCE(whole)}, .arg = NUMBER(1)));
    assert_int_equal(value_of(whole), 101);

    must(rigel_discard(halves[0]));
    must(rigel_unpartition(halves[0]));
    must_fail(rigel_submit(&add, .data = {RIGEL_REDUCE(whole)}, .arg = NUMBER(1)), RIGEL_EINVAL,
              "only some pieces");
    must(rigel_discard(whole));
    must(rigel_submit(&add, .data = {RIGEL_REDUCE(whole)}, .arg = NUMBER(1)));
    assert_int_equal(value_of(whole), 1);
    must(rigel_shutdown());
}

TEST(a_piece_without_elements_needs_no_write) {
    rigel_handle pieces[2];
    start("");
    whole = numbers("x", NULL, 4);
    must(
        rigel_partition(whole, pieces, &(rigel_grid){.parts = {2}, .lengths = {(size_t[]){0, 4}}}));
    must(rigel_submit(&fill, .data = {RIGEL_W(pieces[1])}, .arg = NUMBER(3)));
    assert_int_equal(value_of(whole), 3);
    must(rigel_shutdown());
}

TEST(writing_a_part_does_not_heal_the_rest_of_the_whole) {
    uint32_t values[4] = {0};
    rigel_handle part;
    start("");
    whole = numbers("x", values, 4);
    must(rigel_partition_parts(
        whole, &part, (&(rigel_part){.buffer = {values, 1, 1, 1, 0, 0, sizeof *values}}), 1));
    must(rigel_submit(&failing, .data = {RIGEL_RW(whole)}));
    must(rigel_submit(&fill, .data = {RIGEL_W(part)}, .arg = NUMBER(3)));
    must_fail(rigel_unregister(whole), RIGEL_ETASK, "failing");
    assert_int_equal(rigel_wait_all(), RIGEL_ETASK);
    must(rigel_shutdown());
}

TEST(a_wait_for_all_leaves_sums_in_the_buffers) {
    uint32_t values[4] = {0}, held = 0;
    start("RIGEL_NCPU=3");
    cut(values);
    must(rigel_set_reduction(quarters[1], RIGEL_SUM, RIGEL_INT32));
    rigel_handle behind_hold = numbers("held", &held, 1);
    must(rigel_set_reduction(behind_hold, RIGEL_SUM, RIGEL_INT32));
    must(rigel_acquire(behind_hold, RIGEL_READ, NULL));
    must(rigel_submit(&add, .data = {RIGEL_REDUCE(behind_hold)}, .arg = NUMBER(7)));
    for (uint32_t round = 1; round <= 4; round++) {
        for (int i = 0; i < 100; i++)
            must(rigel_submit(&add, .data = {RIGEL_REDUCE(round % 2 ? whole : quarters[1])},
                              .arg = NUMBER(1)));
        must(rigel_wait_all());
        assert_int_equal(values[1], 100 * round);
    }
    assert_int_equal(held, 0);
    must(rigel_release(behind_hold));
    must(rigel_wait_all());
    assert_int_equal(held, 7);
    must(rigel_shutdown());
}
