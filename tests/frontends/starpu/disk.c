/* Disk nodes, and the limit on main memory. */
#include "scene.h"

#include <rigel.h>

enum {
    TILES = 24,
    TILE_BYTES = 1 << 20
};

static void fill(void *buffers[], void *cl_arg) {
    memset((void *)STARPU_VECTOR_GET_PTR(buffers[0]), (int)(intptr_t)cl_arg, TILE_BYTES);
}

static starpu_data_handle_t tiles[TILES];

static int fill_tiles(void) {
    static struct starpu_codelet cl = {.cpu_funcs = {fill}, .nbuffers = 1, .modes = {STARPU_W}};
    for (intptr_t i = 0; i < TILES; i++) {
        starpu_vector_data_register(&tiles[i], -1, 0, TILE_BYTES, 1);
        OK(starpu_task_insert(&cl, STARPU_W, tiles[i], STARPU_CL_ARGS_NFREE, (void *)i, (size_t)0,
                              0));
    }
    return starpu_task_wait_for_all();
}

static void check_tiles_and_stop(void) {
    rigel_host_info host;
    for (int i = 0; i < TILES; i++) {
        OK(starpu_data_acquire(tiles[i], STARPU_R));
        assert_int_equal(((char *)starpu_data_get_local_ptr(tiles[i]))[TILE_BYTES - 1], i);
        starpu_data_release(tiles[i]);
    }
    must(rigel_get_host(&host));
    assert_true(host.memory_peak <= 4 << 20 && host.bytes_read > 0);
    starpu_shutdown();
}

TEST(a_registered_disk_takes_what_exceeds_main_memory) {
    enter_scratch_folder();
    start_starpu("STARPU_LIMIT_CPU_MEM=4");
    capture_stderr();
    assert_int_equal(starpu_disk_register(&starpu_disk_unistd_ops, "no/such", -1), -ENOENT);
    assert_int_equal(starpu_disk_register(&starpu_disk_unistd_ops, ".", 100), -EINVAL);
    must_contain(captured(), "\"no/such\"", "STARPU_DISK_SIZE_MIN");
    int node = starpu_disk_register(&starpu_disk_unistd_ops, "swap", -1);
    assert_int_equal(starpu_node_get_kind((unsigned)node), STARPU_DISK_RAM);
    OK(fill_tiles());
    check_tiles_and_stop();
}

TEST(the_variables_give_a_disk_too) {
    enter_scratch_folder();
    capture_stderr();
    assert_int_equal(try_starpu("STARPU_DISK_SWAP=/dev/null/swap", NULL), -EINVAL);
    must_contain(captured(), "STARPU_DISK_SWAP");
    start_starpu("STARPU_LIMIT_CPU_MEM=4 STARPU_DISK_SWAP=. STARPU_DISK_SWAP_SIZE=32");
    assert_true(starpu_disk_swap_node > 0);
    OK(fill_tiles());
    check_tiles_and_stop();
}

static void overfill(void) {
    enter_scratch_folder();
    start_starpu("STARPU_LIMIT_CPU_MEM=4 STARPU_DISK_SWAP=. STARPU_DISK_SWAP_SIZE=16");
    exit(fill_tiles() != 0);
}

TEST(a_disk_keeps_to_its_size) {
    must_contain(must_die(overfill), "no room on the host", "may take only 16 MiB");
}
