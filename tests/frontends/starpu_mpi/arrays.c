/* Tensors and n-dimensional arrays, which StarPU has since 1.4. */
#include "program.h"

#if SINCE_1_4

/* Both arrays are 2 by 2 by 2 by 2. */
BODY(add_array_to_tensor) {
    const struct starpu_tensor_interface *sum = buffers[0];
    const uint32_t *ld = STARPU_NDIM_GET_LDN(buffers[1]);
    for (size_t i = 0; i < 16; i++) {
        size_t x = i & 1, y = i >> 1 & 1, z = i >> 2 & 1, t = i >> 3;
        ((int *)sum->ptr)[x + y * sum->ldy + z * sum->ldz + t * sum->ldt] +=
            ((int *)STARPU_NDIM_GET_PTR(buffers[1]))[x + y * ld[1] + z * ld[2] + t * ld[3]];
    }
}

/* They lie in cubes of that side on rank 0, and have no home, and so no gaps, on the others. */
static void add_on_the_last_rank(uint32_t side) {
    static struct starpu_codelet cl = {.cpu_funcs = {add_array_to_tensor}, .nbuffers = 2};
    uint32_t nn[] = {2, 2, 2, 2}, ld[] = {1, side, side * side, side * side * side};
    int sums[81], terms[81], home = me ? -1 : STARPU_MAIN_RAM;
    for (int i = 0; i < 81; i++)
        terms[i] = 100 * (sums[i] = i);
    starpu_data_handle_t sum, term;
    starpu_tensor_data_register(&sum, home, me ? 0 : (uintptr_t)sums, ld[1], ld[2], ld[3], 2, 2, 2,
                                2, sizeof(int));
    starpu_ndim_data_register(&term, home, me ? 0 : (uintptr_t)terms, ld, nn, 4, sizeof(int));
    starpu_mpi_data_register(sum, 1, 0);
    starpu_mpi_data_register(term, 2, 0);
    OK(starpu_mpi_task_insert(WORLD, &cl, STARPU_RW, sum, STARPU_R, term, STARPU_EXECUTE_ON_NODE,
                              last, 0));
    starpu_data_unregister(sum);
    starpu_data_unregister(term);
    for (uint32_t i = 0; me == 0 && i < side * ld[3]; i++) {
        int is_inside =
            i % side < 2 && i / ld[1] % side < 2 && i / ld[2] % side < 2 && i / ld[3] < 2;
        EQUAL(sums[i], is_inside ? 101 * i : i);
    }
}

#endif

PROGRAM(arrays_travel_with_and_without_gaps) {
#if SINCE_1_4
    add_on_the_last_rank(2);
    add_on_the_last_rank(3);
#endif
}
