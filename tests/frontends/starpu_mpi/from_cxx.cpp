/* The header as C++, and the functions behind its macros. */
#include "program.h"

namespace {

template <typename... Arguments> int insert(starpu_codelet &cl, Arguments... arguments) {
    return starpu_mpi_task_insert(WORLD, &cl, arguments..., 0);
}

} // namespace

PROGRAM(calls_work_from_cxx_and_by_address) {
    int values[] = {1, 2}, calls = 0;
    starpu_data_handle_t a = owned(0, 1, &values[0]), b = owned(last, 2, &values[1]);
    auto *by_address = &starpu_mpi_task_insert;
    OK(insert(add_cl, STARPU_RW, a, STARPU_R, b));
    OK(by_address(WORLD, &add_cl, STARPU_RW, b, STARPU_R, a, 0));
    starpu_mpi_get_data_on_node_detached(
        WORLD, b, 0, [](void *counter) { count_call(counter); }, &calls);
    SHOW_ON(0, value_of(b), 5);
    await_calls(&calls, me == 0 && last);
    starpu_data_unregister(a);
    starpu_data_unregister(b);
}
