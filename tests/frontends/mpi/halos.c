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
