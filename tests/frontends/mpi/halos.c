/* Halos whose borders lie in the pieces of other ranks. */
#include "launch.h"

static uint32_t values[8];
static rigel_handle line, halves[2], halos[2];

/* Ones on every rank, and each owns a half. The front end has never seen the halos. */
static void deal_out(void) {
    for (size_t i = 0; i < COUNT(values); i++)
        values[i] = 1;
    line = numbers("line", values, COUNT(values));
    must(rigel_partition(line, halves, &(rigel_grid){.parts = {2}}));
    for (int rank = 0; rank < 2; rank++) {
        must(rigel_mpi_set_owner(halves[rank], rank));
        must(rigel_halo(&halos[rank], halves[rank], 1, 0, 0));
    }
}

static void add_to_both(void) {
    for (int rank = 0; rank < 2; rank++)
        must(rigel_mpi_submit(&add, .data = {RIGEL_RW(halves[rank])}, .arg = NUMBER(1)));
}

static void must_be_stale(rigel_handle halo) {
    must_fail(rigel_acquire(halo, RIGEL_READ, NULL), RIGEL_EINVAL, "a halo", "no current copy");
    must_fail(rigel_submit(&nothing, .data = {RIGEL_R(halo)}), RIGEL_EINVAL, "a halo",
              "no current copy");
}

MPI_TEST(a_halo_with_a_stale_border_is_refused, 2) {
    start_ranks("", USUAL);
    deal_out();
    must_be_stale(halos[me]);
    must_fail(rigel_mpi_set_owner(halos[0], 0), RIGEL_EINVAL, "a halo cannot have an owner");
    must_fail(rigel_mpi_submit(&nothing, .data = {RIGEL_RW(halos[0])}), RIGEL_EINVAL, "is a halo");
    must_fail(rigel_mpi_move(halos[0], 1), RIGEL_EINVAL, "is a halo");
    add_to_both();
    must(rigel_mpi_gather(halves, 2, RIGEL_MPI_EVERY_RANK));
    assert_int_equal(value_of(halos[me]), 2);
    add_to_both();
    must_be_stale(halos[me]);
    must(rigel_mpi_unregister(line));
    must(rigel_mpi_shutdown());
}

static void must_fetch(uint64_t cells, uint32_t value) {
    uint64_t before = traffic().bytes_received;
    for (int rank = 0; rank < 2; rank++)
        must(rigel_mpi_fetch(halos[rank], rank));
    assert_int_equal(value_of(halos[me]), value);
    must(rigel_mpi_wait_all());
    assert_int_equal(traffic().bytes_received - before, cells * sizeof(uint32_t));
}

MPI_TEST(a_border_travels_once_after_each_change, 2) {
    start_ranks("", USUAL);
    deal_out();
    must_fetch(1, 1);
    must_fetch(0, 1);
    assert_true(rigel_mpi_concerns(halves[1 - me]));
    must_fail(rigel_acquire(halves[1 - me], RIGEL_READ, NULL), RIGEL_EINVAL, "no current copy");
    rigel_handle wider;
    must(rigel_halo(&wider, halves[me], 2, 0, 0));
    must_be_stale(wider);
    add_to_both();
    must_be_stale(halos[me]);
    must_fetch(1, 2);

    must(write_here(halves[me], RIGEL_WRITE, 7)); /* the next collective call tells the other */
    must(rigel_mpi_wait_all());
    must_be_stale(halos[me]);
    must_fetch(1, 7);
    must(rigel_mpi_flush_all());
    must_fetch(1, 7);

    add_to_both();
    assert_int_equal(common_value(halos[0]), 8);
    for (int rank = 0; rank < 2; rank++) {
        must(rigel_set_reduction(halves[rank], RIGEL_SUM, RIGEL_INT32));
        must(rigel_mpi_submit_on(1 - rank, &add, .data = {RIGEL_REDUCE(halves[rank])},
                                 .arg = NUMBER(2)));
    }
    must_fetch(1 + 4, 10); /* with the partial result */
    must(rigel_mpi_unregister(line));
    must(rigel_mpi_shutdown());
}

MPI_TEST(a_border_that_its_owner_changed_unannounced_fails_the_job, 2) {
    start_ranks("", USUAL);
    deal_out();
    must_fetch(1, 1);
    meet(); /* or rank 0 could hear of the failure while it still waits for the fetch */
    if (me == 1)
        must(write_here(halves[1], RIGEL_WRITE, 7));
    must_fail_the_job(rigel_mpi_submit(&nothing, .data = {RIGEL_R(halos[0])}), "rigel_mpi_flush");
}

MPI_TEST(a_border_brings_contents_and_poison, UNLESS_RACE_CHECKED(2)) {
    start_ranks("", USUAL);
    must(rigel_partition(line = numbers("line", NULL, 8), halves, &(rigel_grid){.parts = {2}}));
    for (int rank = 0; rank < 2; rank++) {
        must(rigel_halo(&halos[rank], halves[rank], 1, 0, 0));
        must_fail(rigel_mpi_fetch(halos[0], 0), RIGEL_EINVAL, "cells without an owner");
        must(rigel_mpi_set_owner(halves[rank], rank));
        must(rigel_mpi_submit(&fill, .data = {RIGEL_W(halves[rank])}, .arg = NUMBER(3)));
    }
    must_fetch(1, 3);
    must(rigel_mpi_submit(&failing, .data = {RIGEL_RW(halves[1])}));
    assert_int_not_equal(rigel_mpi_acquire(halos[0], RIGEL_READ, NULL), RIGEL_OK);
    assert_int_not_equal(rigel_mpi_wait_all(), RIGEL_OK);
    must(rigel_mpi_submit(&fill, .data = {RIGEL_W(halves[1])}, .arg = NUMBER(3)));
    must_fetch(me == 0, 3);
    must(rigel_mpi_unregister(line));
    must(rigel_mpi_shutdown());
}

MPI_TEST(a_halo_may_lie_in_another_view_or_in_an_owned_whole, UNLESS_RACE_CHECKED(2)) {
    rigel_handle quarters[4], halo;
    start_ranks("", USUAL);
    deal_out();
    must(rigel_partition(line, quarters, &(rigel_grid){.parts = {4}}));
    must(rigel_halo(&halo, quarters[1], 1, 0, 0));
    add_to_both();
    must_be_stale(halo);
    assert_int_equal(common_value(halo), 2);
    must(rigel_mpi_gather(halves, 2, 0));
    must(rigel_unpartition(halves[0]));
    must_fail(rigel_mpi_fetch(halo, 1), RIGEL_EINVAL, "cells without an owner");
    must(rigel_mpi_set_owner(line, 0));
    must(rigel_mpi_submit(&add, .data = {RIGEL_RW(line)}, .arg = NUMBER(1)));
    if (me == 1)
        must_be_stale(halo);
    assert_int_equal(common_value(halo), 3);
    must(rigel_mpi_unregister(line));
    must(rigel_mpi_shutdown());
}

MPI_TEST(a_halo_is_refused_once_its_neighbours_view_has_ended, UNLESS_RACE_CHECKED(2)) {
    rigel_handle quarters[2];
    start_ranks("", USUAL);
    must(rigel_partition(line = numbers("line", values, 8), halves, &(rigel_grid){.parts = {2}}));
    must(rigel_partition(halves[1], quarters, &(rigel_grid){.parts = {2}}));
    must(rigel_halo(&halos[0], halves[0], 1, 0, 0));
    must(rigel_mpi_set_owner(halves[0], 0));
    must(rigel_mpi_set_owner(quarters[0], 1));
    must(rigel_unpartition(quarters[0]));
    must_fail(rigel_mpi_fetch(halos[0], 0), RIGEL_EINVAL, "cells without an owner");
    must(rigel_mpi_shutdown());
}

/* The two borders have one size, and lie in one handle. */
MPI_TEST(ranks_that_name_different_halos_of_one_shape_differ, UNLESS_RACE_CHECKED(2)) {
    start_ranks("RIGEL_LOG=off", USUAL);
    must(rigel_partition(line = numbers("line", values, 8), halves, &(rigel_grid){.parts = {2}}));
    must(rigel_halo(&halos[me], halves[me], 1, 0, 0));
    must(rigel_mpi_set_owner(line, 0));
    meet();
    must_fail_the_job(rigel_mpi_fetch(halos[me], 1), "submit different things");
}

static rigel_status refuse_if_locked(void *is_locked, rigel_use use, const rigel_access *access) {
    return *(bool *)is_locked && use == RIGEL_USE_HOLD && access->mode == RIGEL_READ
               ? rigel_refuse(RIGEL_ESTATE, "it is locked")
               : RIGEL_OK;
}

MPI_TEST(a_halo_of_data_with_its_own_access_check_is_checked_too, UNLESS_RACE_CHECKED(2)) {
    bool is_locked[2] = {false, false};
    start_ranks("", USUAL);
    must(rigel_partition(line = numbers("line", values, 8), halves, &(rigel_grid){.parts = {2}}));
    for (int rank = 0; rank < 2; rank++) {
        must(rigel_mpi_set_access_check(halves[rank], refuse_if_locked, &is_locked[rank]));
        must(rigel_mpi_set_owner(halves[rank], rank));
        must(rigel_halo(&halos[rank], halves[rank], 1, 0, 0));
    }
    assert_int_equal(value_of(halos[me]), 0); /* nothing has written it */
    add_to_both();
    must_be_stale(halos[me]);
    must(rigel_mpi_gather(halves, 2, RIGEL_MPI_EVERY_RANK));
    assert_int_equal(value_of(halos[me]), 1);
    is_locked[1 - me] = true;
    must_fail(rigel_acquire(halves[1 - me], RIGEL_READ, NULL), RIGEL_ESTATE, "it is locked");
    must_fail(rigel_acquire(halos[me], RIGEL_READ, NULL), RIGEL_ESTATE, "it is locked");
    is_locked[1 - me] = false;
    add_to_both();
    must_be_stale(halos[me]);

    rigel_handle quarters[4], halo; /* the checks of pieces that have ended are not asked */
    must(rigel_mpi_gather(halves, 2, RIGEL_MPI_EVERY_RANK));
    must(rigel_unpartition(halves[0]));
    is_locked[0] = is_locked[1] = true;
    must(rigel_partition(line, quarters, &(rigel_grid){.parts = {4}}));
    must(rigel_halo(&halo, quarters[1], 1, 0, 0));
    assert_int_equal(value_of(halo), 2);
    must(rigel_mpi_shutdown());
}

/* ---- A stencil ------------------------------------------------------------------------------- */

enum {
    SIDE = 48,
    PIECES = 16,
    STEPS = 6
};

/* Of a piece's first cell within its halo. */
struct offset {
    size_t x, y;
};

/* Each cell becomes a hash of the nine around it. */
static void blur(const rigel_buffer *from, const rigel_buffer *to, struct offset offset) {
    for (size_t i = 0; i < to->nx * to->ny; i++) {
        uint32_t sum = 0;
        for (size_t k = 0; k < 9; k++) { /* an index below 0 wraps around, and is left out */
            size_t x = i % to->nx + offset.x + k % 3 - 1, y = i / to->nx + offset.y + k / 3 - 1;
            if (x < from->nx && y < from->ny)
                sum += scramble(*element_of(from, y * from->nx + x), 0, k);
        }
        *element_of(to, i) = sum;
    }
}

static int blur_cpu(const rigel_call *call) {
    blur(&call->data[0], &call->data[1], *(const struct offset *)call->arg);
    return 0;
}

static const rigel_codelet blurring = {.name = "blur", .cpu = blur_cpu};

static bool prunes;

struct field {
    uint32_t cells[SIDE * SIDE], expected[SIDE * SIDE];
    rigel_handle whole, pieces[PIECES], halos[PIECES];
};

/* No two neighbours along a row or a column have one owner. */
static int owner_of(size_t piece, size_t columns) {
    return (int)(piece % columns + piece / columns) % ranks;
}

static void make_field(struct field *field, size_t columns) {
    size_t rows = PIECES / columns;
    for (size_t i = 0; i < COUNT(field->cells); i++) {
        size_t piece = i / SIDE / (SIDE / rows) * columns + i % SIDE / (SIDE / columns);
        field->expected[i] = scramble(1, 0, i);
        field->cells[i] = owner_of(piece, columns) == me ? field->expected[i] : 0;
    }
    must(rigel_register_matrix(&field->whole, "field", field->cells, SIDE, SIDE, SIDE,
                               sizeof(uint32_t)));
    must(rigel_partition(field->whole, field->pieces, &(rigel_grid){.parts = {columns, rows}}));
    for (size_t i = 0; i < PIECES; i++) {
        must(rigel_halo(&field->halos[i], field->pieces[i], 1, 1, 0));
        must(rigel_mpi_set_owner(field->pieces[i], owner_of(i, columns)));
    }
}

static size_t bytes_in(rigel_handle handle) {
    rigel_handle_info info;
    must(rigel_get_handle(handle, &info));
    return info.shape.nx * info.shape.ny * info.shape.element_size;
}

static void submit_step(struct field *from, struct field *to, size_t columns) {
    for (size_t i = 0; i < PIECES; i++) {
        struct offset offset = {i % columns > 0, i / columns > 0};
        if (prunes && !rigel_mpi_concerns(from->halos[i]) && !rigel_mpi_concerns(to->pieces[i]))
            continue;
        must(rigel_mpi_submit(&blurring, .data = {RIGEL_R(from->halos[i]), RIGEL_W(to->pieces[i])},
                              .arg = {&offset, sizeof offset}));
    }
    rigel_buffer old = {from->expected, SIDE, SIDE, 1, SIDE, (size_t)SIDE * SIDE, sizeof(uint32_t)},
                 next = old;
    next.ptr = to->expected;
    blur(&old, &next, (struct offset){0});
}

static void run_stencil(size_t columns) {
    static struct field fields[2];
    make_field(&fields[0], columns);
    make_field(&fields[1], columns);
    size_t border_bytes = 0;
    for (size_t i = 0; i < PIECES; i++)
        if (owner_of(i, columns) == me)
            border_bytes += bytes_in(fields[0].halos[i]) - bytes_in(fields[0].pieces[i]);
    uint64_t before = traffic().bytes_received;
    for (int step = 0; step < STEPS; step++)
        submit_step(&fields[step % 2], &fields[1 - step % 2], columns);
    must(rigel_mpi_wait_all());
    assert_in_range(traffic().bytes_received - before, 1, STEPS * border_bytes);

    struct field *last = &fields[STEPS % 2];
    must(rigel_mpi_gather(last->pieces, PIECES, RIGEL_MPI_EVERY_RANK));
    must(rigel_mpi_unregister(fields[0].whole));
    must(rigel_mpi_unregister(fields[1].whole));
    assert_memory_equal(last->cells, last->expected, sizeof last->cells);
}

static void run_stencils(void) {
    start_ranks("", (rigel_mpi_config){.prunes = prunes});
    run_stencil(1);
    run_stencil(4);
    run_stencil(PIECES);
    must(rigel_mpi_shutdown());
}

MPI_TEST(a_stencil_on_two_ranks_moves_only_its_borders, 2) {
    run_stencils();
}

MPI_TEST(ranks_that_prune_still_send_their_borders, UNLESS_RACE_CHECKED(4)) {
    prunes = true;
    run_stencils();
}

MPI_TEST(a_stencil_on_four_ranks_moves_only_its_borders, UNLESS_RACE_CHECKED(4)) {
    run_stencils();
}
