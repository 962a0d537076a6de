/* Checkpoints across ranks, as docs/checkpoints.md describes them. */
#include "launch.h"

#include "support/shell.h"

#include <rigel/store.h>

enum {
    NX = 24,
    NY = 50
};

static int number_cells(const rigel_call *call) {
    const rigel_buffer *piece = call->data;
    for (size_t i = 0; i < length_of(piece); i++)
        *element_of(piece, i) = *(const uint32_t *)call->arg + (uint32_t)i;
    return 0;
}

/* Each cell is its own index, plus 1. */
static void write_on_ranks(const char *path) {
    static const rigel_codelet count_up = {.name = "count up", .cpu = number_cells};
    rigel_handle whole, strips[5];
    must(rigel_register_matrix(&whole, "u", NULL, NX, NY, 0, sizeof(uint32_t)));
    must(rigel_partition(whole, strips, &(rigel_grid){.parts = {1, COUNT(strips)}}));
    for (int i = 0; i < (int)COUNT(strips); i++)
        must(rigel_mpi_set_owner(strips[i], (i + 1) % ranks));
    for (uint32_t i = 0; i < COUNT(strips); i++)
        must(rigel_mpi_submit(&count_up, .data = {RIGEL_W(strips[i])},
                              .arg = NUMBER(1 + i * NX * NY / 5)));
    rigel_item item = {.handle = whole};
    must(rigel_mpi_gather(strips, COUNT(strips), 0));
    must(rigel_mpi_agree(me == 0 ? rigel_save(path, .items = &item, .count = 1) : RIGEL_OK));
    for (size_t i = 0; i < COUNT(strips); i++)
        must(rigel_mpi_submit(&add, .data = {RIGEL_RW(strips[i])}, .arg = NUMBER(5000)));
}

static void read_on_ranks(const char *path) {
    rigel_handle whole, tiles[6];
    rigel_checkpoint *checkpoint = NULL;
    must(rigel_register_matrix(&whole, "u", NULL, NX, NY, 0, sizeof(uint32_t)));
    rigel_item item = {.handle = whole};
    if (me == 0) {
        must(rigel_checkpoint_open(&checkpoint, path));
        must(rigel_restore(checkpoint, &item, 1));
        rigel_checkpoint_close(checkpoint);
    }
    must(rigel_partition(whole, tiles, &(rigel_grid){.parts = {3, 2}}));
    for (int i = 0; i < (int)COUNT(tiles); i++) {
        must(rigel_mpi_set_owner(tiles[i], 0));
        must(rigel_mpi_move(tiles[i], i % ranks));
    }
    for (size_t i = 0; i < COUNT(tiles); i++) {
        rigel_buffer tile;
        must(rigel_mpi_submit(&add, .data = {RIGEL_RW(tiles[i])}, .arg = NUMBER(2)));
        must(rigel_mpi_acquire(tiles[i], RIGEL_READ, &tile));
        size_t corner = i % 3 * tile.nx + i / 3 * tile.ny * NX;
        for (size_t k = 0; k < length_of(&tile); k++)
            assert_int_equal(*element_of(&tile, k), corner + k % tile.nx + k / tile.nx * NX + 3);
        must(rigel_release(tiles[i]));
    }
}

TEST(a_checkpoint_of_four_ranks_restores_on_one_and_on_three) {
    if (is_launched()) {
        begin_mpi(MPI_THREAD_MULTIPLE);
        start_ranks("", USUAL);
        (ranks == 4 ? write_on_ranks : read_on_ranks)(getenv("TEST_CHECKPOINT"));
        must(rigel_mpi_shutdown());
        end_mpi();
        return;
    }
    if (UNLESS_RACE_CHECKED(1) == 0)
        skip_test("too slow under a sanitizer");
    setenv("TEST_CHECKPOINT", format("%s/run.h5", enter_scratch_folder()), 1);
    const int counts[] = {4, 1, 3};
    for (size_t i = 0; i < COUNT(counts); i++) {
        int status;
        const char *output = launch(counts[i], &status);
        must_succeed(output, status);
        assert_int_equal(occurrences(output, "[       OK ]"), counts[i]);
    }
}
