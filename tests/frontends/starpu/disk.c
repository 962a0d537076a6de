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

/* ---- An interface of the program's own ------------------------------------------------------- */

/* The way to its values leads through a table that it allocates, and they follow a mark that is
 * written only then. */
struct sheet {
    char **table;
    size_t first, count; /* of the values */
};

static char *values_of(const struct sheet *sheet) {
    assert_int_equal(**sheet->table, '!');
    return *sheet->table + 1 + sheet->first;
}

static void register_sheet(starpu_data_handle_t handle, int home, void *given) {
    (void)home;
    for (unsigned node = 0; node < STARPU_MAXNODES; node++)
        *(struct sheet *)starpu_data_get_interface_on_node(handle, node) = *(struct sheet *)given;
}

static starpu_ssize_t allocate_sheet(void *interface, unsigned node) {
    struct sheet *sheet = interface;
    sheet->table = (char **)starpu_malloc_on_node(node, sizeof *sheet->table);
    *sheet->table = (char *)starpu_malloc_on_node(node, 1 + sheet->count);
    **sheet->table = '!';
    sheet->first = 0;
    return (starpu_ssize_t)sheet->count;
}

static void free_sheet(void *interface, unsigned node) {
    const struct sheet *sheet = interface;
    starpu_free_on_node(node, (uintptr_t)*sheet->table, 1 + sheet->count);
    starpu_free_on_node(node, (uintptr_t)sheet->table, sizeof *sheet->table);
}

static int copy_sheet(void *source, unsigned from, void *target, unsigned to, void *async) {
    return starpu_interface_copy((uintptr_t)values_of(source), 0, from,
                                 (uintptr_t)values_of(target), 0, to,
                                 ((struct sheet *)source)->count, async);
}

static struct sheet *sheet_of(starpu_data_handle_t handle) {
    return starpu_data_get_interface_on_node(handle, STARPU_MAIN_RAM);
}

static size_t size_of_sheet(starpu_data_handle_t handle) {
    return sheet_of(handle)->count;
}

static void register_sheets(size_t bytes) {
    static const struct starpu_data_copy_methods copies = {.any_to_any = copy_sheet};
    static struct starpu_data_interface_ops ops = {.register_data_handle = register_sheet,
                                                   .allocate_data_on_node = allocate_sheet,
                                                   .free_data_on_node = free_sheet,
                                                   .copy_methods = &copies,
                                                   .get_size = size_of_sheet,
                                                   .interfaceid = STARPU_UNKNOWN_INTERFACE_ID,
                                                   .interface_size = sizeof(struct sheet)};
    for (int i = 0; i < TILES; i++)
        starpu_data_register(&tiles[i], -1, &(struct sheet){.count = bytes}, &ops);
}

static void set_sheet(void *buffers[], void *cl_arg) {
    memset(values_of(buffers[0]), (int)(intptr_t)cl_arg, ((struct sheet *)buffers[0])->count);
}

static void add_to_sheet(void *buffers[], void *cl_arg) {
    char *values = values_of(buffers[0]);
    for (size_t i = 0; i < ((struct sheet *)buffers[0])->count; i += 512)
        values[i] = (char)(values[i] + (intptr_t)cl_arg);
}

/* The workers take turns, so that the data moves. */
static void use_sheet(starpu_data_handle_t handle, enum starpu_data_access_mode mode,
                      intptr_t value) {
    static struct starpu_codelet set = {.cpu_funcs = {set_sheet}, .nbuffers = 1},
                                 add = {.cpu_funcs = {add_to_sheet}, .nbuffers = 1};
    static unsigned turn;
    OK(starpu_task_insert(mode == STARPU_W ? &set : &add, mode, handle, STARPU_CL_ARGS_NFREE,
                          (void *)value, (size_t)0, STARPU_EXECUTE_ON_WORKER,
                          turn++ / 5 % starpu_worker_get_count(), 0));
}

static void check_sheet(starpu_data_handle_t handle, int first_half, int second_half) {
    OK(starpu_data_acquire(handle, STARPU_R));
    assert_int_equal(values_of(sheet_of(handle))[0], first_half);
    assert_int_equal(values_of(sheet_of(handle))[sheet_of(handle)->count / 2], second_half);
    starpu_data_release(handle);
}

static void use_all_sheets(enum starpu_data_access_mode mode) {
    for (int i = 0; i < TILES; i++)
        use_sheet(tiles[i], mode, i);
}

TEST(an_interface_of_the_programs_own_is_spilled) {
    enter_scratch_folder();
    start_starpu("STARPU_LIMIT_CPU_MEM=4 STARPU_DISK_SWAP=. STARPU_NCPU=2 RIGEL_SIM=sm_90:4M");
    register_sheets(TILE_BYTES);
    for (int round = 0; round < 2; round++) {
        use_all_sheets(STARPU_W);
        use_all_sheets(STARPU_RW);
        for (int i = 0; i < TILES; i++) {
            check_sheet(tiles[i], 2 * i, 2 * i);
            starpu_data_invalidate_submit(tiles[i]);
        }
    }
    rigel_host_info host;
    must(rigel_get_host(&host));
    assert_true(host.memory_peak <= 4 << 20 && host.bytes_read > 0);
    assert_true(starpu_memory_get_used(STARPU_MAIN_RAM) < 5 << 20);
    for (int i = 0; i < TILES; i++)
        starpu_data_unregister(tiles[i]);
    assert_int_equal(starpu_memory_get_used(STARPU_MAIN_RAM), 0);
    starpu_shutdown();
}

/* It reads the whole's memory, as a filter of a sparse matrix does. */
static void halve_sheet(void *parent, void *child, struct starpu_data_filter *filter,
                        unsigned index, unsigned parts) {
    const struct sheet *whole = parent;
    (void)filter;
    if (whole->table)
        values_of(whole);
    *(struct sheet *)child =
        (struct sheet){whole->table, index * whole->count / parts, whole->count / parts};
}

TEST(such_data_can_be_cut_while_it_is_on_the_disk_or_has_no_memory) {
    enter_scratch_folder();
    start_starpu("STARPU_LIMIT_CPU_MEM=4 STARPU_DISK_SWAP=. STARPU_NCPU=2");
    register_sheets(TILE_BYTES);
    struct starpu_data_filter filter = {.filter_func = halve_sheet, .nchildren = 2};
    starpu_data_handle_t halves[TILES][2];
    for (int i = 0; i < TILES; i += 2)
        use_sheet(tiles[i], STARPU_W, i);
    OK(starpu_task_wait_for_all());
    for (int i = 0; i < TILES; i++) {
        starpu_data_partition_plan(tiles[i], &filter, halves[i]);
        if (i % 2)
            use_sheet(tiles[i], STARPU_W, i);
    }
    for (int i = 0; i < TILES; i++)
        use_sheet(halves[i][1], STARPU_RW, 1);
    for (int i = 0; i < TILES; i++) {
        check_sheet(tiles[i], i, i + 1);
        starpu_data_partition_clean(tiles[i], 2, halves[i]);
        starpu_data_unregister(tiles[i]);
    }
    starpu_shutdown();
}
