/* Owners for wholes, pieces and handles that share memory. */
#include "launch.h"

static uint32_t values[8];
static rigel_handle whole, halves[2];

static void cut(rigel_handle handle, rigel_handle *pieces, size_t count) {
    must(rigel_partition_at(handle, pieces, SIZE_MAX, &(rigel_grid){.parts = {count}},
                            sizeof(rigel_grid), __FILE__, __LINE__));
}

/* Ones on every rank. Each owns a half, and adds 1 to that. */
static void deal_out(void) {
    for (size_t i = 0; i < COUNT(values); i++)
        values[i] = 1;
    cut(whole = numbers("whole", values, COUNT(values)), halves, 2);
    for (int rank = 0; rank < 2; rank++) {
        must(rigel_set_reduction(halves[rank], RIGEL_SUM, RIGEL_INT32));
        must(rigel_mpi_set_owner(halves[rank], rank));
        must(rigel_mpi_submit(&add, .data = {RIGEL_RW(halves[rank])}, .arg = NUMBER(1)));
    }
}

static void only_one_level_and_view_may_have_owners(void) {
    rigel_handle inner[2], innermost[2], thirds[3];
    deal_out();
    cut(halves[1], inner, 2);
    cut(whole, thirds, 3);
    must_fail(rigel_mpi_set_owner(whole, 0), RIGEL_EINVAL, "\"whole\" overlaps \"whole[");
    must_fail(rigel_mpi_set_owner(inner[0], 1), RIGEL_EINVAL, "overlaps \"whole[1]\"");
    must_fail(rigel_mpi_set_owner(thirds[0], 0), RIGEL_EINVAL, "the pieces of one view");
    assert_int_equal(rigel_mpi_owner(whole), RIGEL_MPI_NO_RANK);
    must(rigel_mpi_unregister(whole));

    cut(whole = owned_numbers("late", 0, NULL, 8), inner, 2); /* it had no memory before the cut */
    cut(inner[1], innermost, 2);
    must_fail(rigel_mpi_set_owner(innermost[0], 0), RIGEL_EINVAL, "overlaps \"late\"");
    must(rigel_mpi_unregister(whole));

    cut(whole = numbers("local", values, 8), inner, 2);
    must(rigel_mpi_set_owner(whole, RIGEL_MPI_EVERY_RANK));
    must(rigel_mpi_set_owner(inner[0], RIGEL_MPI_EVERY_RANK));
    must(rigel_mpi_submit(&fill, .data = {RIGEL_W(whole)}, .arg = NUMBER(3)));
    assert_int_equal(value_of(inner[0]), 3);
    must(rigel_mpi_unregister(whole));
}

static void a_whole_can_be_read_where_its_pieces_are(void) {
    rigel_handle inner[2], thirds[3];
    deal_out();
    cut(halves[me], inner, 2);
    cut(whole, thirds, 3);
    assert_int_equal(value_of(inner[1]), 2);
    must_fail(rigel_acquire(whole, RIGEL_READ, NULL), RIGEL_EINVAL, "no current copy");
    must_fail(rigel_acquire(thirds[1], RIGEL_READ, NULL), RIGEL_EINVAL, "no current copy");
    must(rigel_mpi_gather(halves, 2, 0));
    if (me == 0) {
        assert_int_equal(value_of(whole), 2);
        assert_int_equal(value_of(thirds[1]), 2);
    }
    must(rigel_unpartition(halves[0]));
    if (me == 1)
        must_fail(rigel_acquire(whole, RIGEL_READ, NULL), RIGEL_EINVAL, "no current copy");
    must(
        write_here(whole, RIGEL_WRITE, 5)); /* with the view gone, that is each rank's own affair */
    must(rigel_mpi_wait_all());
    assert_int_equal(value_of(whole), 5);
    must(rigel_mpi_unregister(whole));
}

static void a_piece_may_be_filled_before_it_gets_an_owner(void) {
    cut(whole = numbers("whole", NULL, 8), halves, 2);
    for (int rank = 0; rank < 2; rank++) {
        must(write_here(halves[rank], RIGEL_WRITE, (uint32_t)me));
        must(rigel_mpi_set_owner(halves[rank], rank));
    }
    assert_int_equal(common_value(halves[1]), 1);
    must(rigel_mpi_unregister(whole));
}

static void reduce_into_the_other_half(void) {
    for (int rank = 0; rank < 2; rank++)
        must(rigel_mpi_submit_on(rank, &add, .data = {RIGEL_REDUCE(halves[1 - rank])},
                                 .arg = NUMBER(10)));
}

static void calls_on_the_whole_reach_the_pieces(void) {
    deal_out();
    reduce_into_the_other_half();
    must_fail(rigel_discard(whole), RIGEL_EINVAL, "rigel_mpi_discard");
    must(rigel_mpi_discard(whole));
    reduce_into_the_other_half();
    must_fail(rigel_unregister(whole), RIGEL_EINVAL, "rigel_mpi_unregister");
    must(rigel_mpi_unregister(whole));
    assert_int_equal(values[me ? 7 : 0], 10);
}

/* With `waits`, the pieces are gone before the next owners come, and new ones take their slots. */
static void owners_may_follow_each_other(bool gathers, bool waits) {
    rigel_handle quarters[4];
    deal_out();
    if (gathers)
        must(rigel_mpi_gather(halves, 2, RIGEL_MPI_EVERY_RANK));
    must(rigel_unpartition(halves[0]));
    if (waits)
        must(rigel_mpi_wait_all());
    cut(whole, quarters, 4);
    for (int i = 0; i < 4; i++)
        must(rigel_mpi_set_owner(quarters[i], i % 2));
    for (int i = me; i < 4; i += 2) {
        if (gathers || i / 2 == me)
            assert_int_equal(value_of(quarters[i]), 2);
        else
            must_fail(rigel_acquire(quarters[i], RIGEL_READ, NULL), RIGEL_EINVAL, "lacks a part");
    }
    for (int i = 0; i < 4; i++)
        must(rigel_mpi_submit(&fill, .data = {RIGEL_W(quarters[i])}, .arg = NUMBER(4)));
    must(rigel_mpi_gather(quarters, 4, 1));
    must(rigel_unpartition(quarters[0]));
    must(rigel_mpi_set_owner(whole, 1));
    assert_int_equal(common_value(whole), 4);
    must(rigel_mpi_unregister(whole));
}

static void handles_that_share_memory_can_only_be_read(void) {
    for (size_t i = 0; i < COUNT(values); i++)
        values[i] = 6;
    rigel_handle first = owned_numbers("first", 0, values, 5);
    rigel_handle second = owned_numbers("second", 0, values + 4, 4);
    assert_int_equal(common_value(first) + common_value(second), 12);
    if (me == 0)
        must_fail(write_here(first, RIGEL_WRITE, 7), RIGEL_EINVAL, "\"first\" and \"second\"");
    must(rigel_mpi_unregister(second));
    must(rigel_mpi_submit(&add, .data = {RIGEL_RW(first)}, .arg = NUMBER(1)));
    assert_int_equal(common_value(first), 7);
    must(rigel_mpi_unregister(first));
}

/* Parts with any strides, against a map of the elements that have an owner. */
static void exactly_the_parts_that_overlap_are_refused(uint64_t seed) {
    enum {
        SIDE = 24,
        LENGTH = SIDE * SIDE * SIDE
    };
    static uint32_t memory[LENGTH], is_taken[LENGTH];
    memset(is_taken, 0, sizeof is_taken);
    whole = numbers("cube", memory, LENGTH);
    size_t admitted = 0, attempts = 400;
    for (size_t attempt = 0; attempt < attempts; attempt++) {
        size_t nx = 1 + random_below(&seed, 6), ny = 1 + random_below(&seed, 4);
        size_t nz = 1 + random_below(&seed, 3);
        size_t ldy = seed % 8 ? SIDE : nx + random_below(&seed, 9);
        size_t ldz = seed % 7 ? (size_t)SIDE * SIDE : ldy * ny + random_below(&seed, 9);
        size_t start = random_below(&seed, LENGTH - nz * ldz);
        rigel_part part = {{memory + start, nx, ny, nz, ldy, ldz, sizeof *memory}, NULL};
        rigel_buffer marks = part.buffer;
        marks.ptr = is_taken + start;
        bool overlaps = false;
        for (size_t i = 0; i < length_of(&marks); i++)
            overlaps |= *element_of(&marks, i) != 0;
        rigel_handle piece;
        must(rigel_partition_parts(whole, &piece, &part, 1));
        if (overlaps) {
            must_fail(rigel_mpi_set_owner(piece, 0), RIGEL_EINVAL, "overlaps");
        } else {
            must(rigel_mpi_set_owner(piece, 0));
            set_all(&marks, 1);
            admitted++;
        }
    }
    assert_in_range(admitted, attempts / 4, attempts * 3 / 4);
    must(rigel_mpi_unregister(whole));
}

/* ---- What only one rank can see -------------------------------------------------------------- */

static void begin(void) {
    start_ranks("RIGEL_LOG=off", USUAL);
}

static void a_write_to_shared_memory_fails_the_job(void) {
    begin();
    rigel_handle first = owned_numbers("first", 1, values, 5);
    owned_numbers("second", 1, values + 4, 4);
    meet();
    must_fail_the_job(rigel_mpi_submit_on(0, &nothing, .data = {RIGEL_W(first)}),
                      "overlap in the memory of rank 1");
}

static void a_copy_that_would_land_on_other_data_fails_the_job(void) {
    begin();
    rigel_handle handles[2];
    for (int rank = 0; rank < 2; rank++)
        must(rigel_mpi_set_owner(handles[rank] = numbers("tile", values, 8), rank));
    meet();
    must_fail_the_job(rigel_mpi_fetch(handles[0], 1), "overlap in the memory of rank 1");
}

static void a_write_to_a_dealt_out_whole_fails_the_job(void) {
    begin();
    deal_out();
    meet();
    if (me == 0)
        must(write_here(whole, RIGEL_WRITE, 7));
    must_fail_the_job(RIGEL_OK, "rank 0 has written the whole of \"whole[1]\"");
}

static void partial_results_that_end_with_their_view_fail_the_job(void) {
    begin();
    deal_out();
    reduce_into_the_other_half();
    must(rigel_unpartition(halves[0]));
    meet();
    must_fail_the_job(RIGEL_OK, "before rigel_unpartition");
}

static void an_owner_without_the_pieces_fails_the_job(void) {
    begin();
    deal_out();
    must(rigel_unpartition(halves[0]));
    must(rigel_mpi_set_owner(whole, 0));
    meet();
    must_fail_the_job(rigel_mpi_fetch(whole, 1), "rank 0 owns \"whole\"", "rigel_mpi_gather");
}

MPI_TEST(owners_of_wholes_pieces_and_shared_memory, UNLESS_RACE_CHECKED(2)) {
    begin();
    only_one_level_and_view_may_have_owners();
    a_whole_can_be_read_where_its_pieces_are();
    a_piece_may_be_filled_before_it_gets_an_owner();
    calls_on_the_whole_reach_the_pieces();
    for (int i = 0; i < 4; i++)
        owners_may_follow_each_other(i % 2, i / 2);
    handles_that_share_memory_can_only_be_read();
    for (uint64_t seed = 1; seed <= 3; seed++)
        exactly_the_parts_that_overlap_are_refused(seed);
    must(rigel_mpi_shutdown());

    a_write_to_shared_memory_fails_the_job();
    a_copy_that_would_land_on_other_data_fails_the_job();
    a_write_to_a_dealt_out_whole_fails_the_job();
    partial_results_that_end_with_their_view_fail_the_job();
    an_owner_without_the_pieces_fails_the_job();
}
