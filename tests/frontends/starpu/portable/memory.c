/* Allocation, and where data lies. */
#include "program.h"

#include <stdatomic.h>

enum {
    LENGTH = 1000,
    BYTES = LENGTH * sizeof(int)
};

static int sum_in(int *values) {
    count_up(values, LENGTH);
    starpu_data_handle_t handle = vector(values, LENGTH);
    insert_add(handle, 1);
    int sum = sum_of(handle);
    starpu_data_unregister(handle);
    EQUAL(values[LENGTH - 1], LENGTH);
    return sum;
}

PROGRAM(malloc_and_pinning) {
    int *values;
    OK(starpu_malloc((void **)&values, BYTES));
    SHOW(sum_in(values), 500500);
    OK(starpu_free(values));

    const int flags[] = {0, STARPU_MALLOC_PINNED | STARPU_MALLOC_COUNT,
                         STARPU_MALLOC_COUNT | STARPU_MALLOC_NORECLAIM,
                         STARPU_MALLOC_PINNED | STARPU_MALLOC_SIMULATION_FOLDED};
    starpu_malloc_set_align(256);
    for (int i = 0; i < COUNT(flags); i++) {
        OK(starpu_malloc_flags((void **)&values, BYTES, flags[i]));
        EQUAL((uintptr_t)values % 256, 0);
        SHOW(sum_in(values), 500500);
        OK(starpu_free_flags(values, BYTES, flags[i]));
    }

    static int own[LENGTH];
    OK(starpu_memory_pin(own, BYTES));
    SHOW(sum_in(own), 500500);
    OK(starpu_memory_unpin(own, BYTES));
}

static atomic_int hooked_blocks;

static int malloc_hook(unsigned node, void **memory, size_t bytes, int flags) {
    CHECK(node == STARPU_MAIN_RAM && flags == STARPU_MALLOC_PINNED);
    hooked_blocks++;
    *memory = malloc(bytes);
    return 0;
}

static int free_hook(unsigned node, void *memory, size_t bytes, int flags) {
    CHECK(node == STARPU_MAIN_RAM && flags == STARPU_MALLOC_PINNED && bytes == BYTES);
    hooked_blocks--;
    free(memory);
    return 0;
}

PROGRAM(malloc_hooks) {
    int *values;
    starpu_malloc_set_hooks(malloc_hook, free_hook);
    OK(starpu_malloc_flags((void **)&values, BYTES, STARPU_MALLOC_PINNED));
    SHOW(hooked_blocks, 1);
    SHOW(sum_in(values), 500500);
    OK(starpu_free_flags(values, BYTES, STARPU_MALLOC_PINNED));
    SHOW(hooked_blocks, 0);
}

static unsigned node_of_first_worker(void) {
    return starpu_worker_get_memory_node(0);
}

PROGRAM(memory_on_a_node) {
    const unsigned home = STARPU_MAIN_RAM, node = node_of_first_worker();
    const size_t cell = sizeof(int);
    int in[12], out[8] = {0};
    count_up(in, COUNT(in));
    starpu_malloc_on_node_set_default_flags(home, STARPU_MALLOC_PINNED | STARPU_MALLOC_COUNT);
    uintptr_t first = starpu_malloc_on_node(node, sizeof in);
    uintptr_t second = starpu_malloc_on_node_flags(node, sizeof in, 0);
    CHECK(first && second);
    OK(starpu_interface_copy((uintptr_t)in, 0, home, first, 0, node, sizeof in, NULL));
    OK(starpu_interface_copy(first, cell, node, second, 0, node, 11 * cell, NULL));
    OK(starpu_interface_copy2d(second, 0, node, (uintptr_t)out, cell, home, 2 * cell, 2, 5 * cell,
                               3 * cell, NULL));
    SHOW_INTS(out, "0 1 2 0 6 7 0 0");
    OK(starpu_interface_copy3d(first, 0, node, (uintptr_t)out, 0, home, 2 * cell, 2, 3 * cell,
                               2 * cell, 2, 6 * cell, 4 * cell, NULL));
    SHOW_INTS(out, "0 1 3 4 6 7 9 10");
    starpu_free_on_node(node, first, sizeof in);
    starpu_free_on_node_flags(node, second, sizeof in, 0);
}

static int valid_on(starpu_data_handle_t handle, unsigned node) {
    int allocated, valid, requested;
    starpu_data_query_status(handle, node, &allocated, &valid, &requested);
    CHECK(allocated || !valid);
    return valid != 0;
}

static void append_on_first_worker(starpu_data_handle_t handle, int digit) {
    OK(starpu_task_insert(&append_cl, STARPU_RW, handle, INT_VALUE(digit), STARPU_EXECUTE_ON_WORKER,
                          0, 0));
    OK(starpu_task_wait_for_all());
}

PROGRAM(prefetch_and_write_back) {
    const unsigned node = node_of_first_worker();
    int x = 1;
    starpu_data_handle_t handle = variable(&x);
    OK(starpu_data_prefetch_on_node(handle, node, 0));
    SHOW(valid_on(handle, node), 1);
    SHOW(starpu_data_test_if_allocated_on_node(handle, node), 1);

    /* Waiting brings nothing home. */
    append_on_first_worker(handle, 2);
    EQUAL(valid_on(handle, STARPU_MAIN_RAM), node == STARPU_MAIN_RAM);
    EQUAL(x, node == STARPU_MAIN_RAM ? 12 : 1);
    OK(starpu_data_fetch_on_node(handle, STARPU_MAIN_RAM, 0));
    SHOW(x, 12);

    for (int digit = 3; digit <= 5; digit++) {
        OK(starpu_data_prefetch_on_node(handle, node, 1));
        insert_append(handle, digit);
        OK(starpu_data_idle_prefetch_on_node(handle, STARPU_MAIN_RAM, 1));
        starpu_data_wont_use(handle);
    }
    SHOW(value_of(handle), 12345);
    /* In StarPU 1.3, unregistering races with a starpu_data_wont_use that is under way. */
    OK(starpu_task_wait_for_all());
    starpu_data_unregister(handle);
}

PROGRAM(write_through) {
    int x = 1;
    starpu_data_handle_t handle = variable(&x);
    starpu_data_set_wt_mask(handle, 1U << STARPU_MAIN_RAM);
    append_on_first_worker(handle, 2);
    /* The copy may still be on its way, but nothing else asks for it. */
    while (!valid_on(handle, STARPU_MAIN_RAM))
        usleep(100);
    SHOW(x, 12);
    starpu_data_unregister(handle);
}

PROGRAM(acquire_on_a_workers_node) {
    const unsigned node = node_of_first_worker();
    int x = 1, seen = 0;
    starpu_data_handle_t handle = variable(&x);
    insert_append(handle, 2);
    OK(starpu_data_acquire_on_node(handle, node, STARPU_RW));
    uintptr_t there = (uintptr_t)starpu_data_handle_to_pointer(handle, node);
    OK(starpu_interface_copy(there, 0, node, (uintptr_t)&seen, 0, STARPU_MAIN_RAM, sizeof x, NULL));
    SHOW(seen, 12);
    seen = 7;
    OK(starpu_interface_copy((uintptr_t)&seen, 0, STARPU_MAIN_RAM, there, 0, node, sizeof x, NULL));
    starpu_data_release_on_node(handle, node);
    insert_append(handle, 8);
    starpu_data_unregister(handle);
    SHOW(x, 78);
}
