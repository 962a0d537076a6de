// C++ accepts designated initialisers only in the order of the fields.
#include "program.h"

#include <starpu_config.h>
#include <starpu_cublas.h>
#include <starpu_cuda.h>
#include <starpu_data.h>
#include <starpu_data_interfaces.h>
#include <starpu_helper.h>
#include <starpu_task.h>
#include <starpu_util.h>

namespace {

template <typename T> void scale(void *buffers[], void *arg) {
    auto *piece = static_cast<starpu_vector_interface *>(buffers[0]);
    T factor;
    starpu_codelet_unpack_args(arg, &factor);
    for (size_t i = 0; i < piece->nx; i++)
        reinterpret_cast<T *>(piece->ptr)[i] *= factor;
}

starpu_perfmodel model = {.type = STARPU_HISTORY_BASED,
                          .cost_function = nullptr,
                          .arch_cost_function = nullptr,
                          .size_base = nullptr,
                          .footprint = starpu_task_data_footprint,
                          .symbol = "designated"};

starpu_codelet scale_cl = {.where = 0,
                           .can_execute = [](unsigned, starpu_task *, unsigned) { return 1; },
                           .type = STARPU_SEQ,
                           .max_parallelism = 0,
                           .cpu_func = nullptr,
                           .cuda_func = nullptr,
                           .cpu_funcs = {scale<int>},
                           .cuda_funcs = {},
                           .cuda_flags = {STARPU_CUDA_ASYNC},
#if SINCE_1_4
                           .hip_funcs = {},
                           .hip_flags = {STARPU_HIP_ASYNC},
#endif
                           .opencl_funcs = {},
                           .opencl_flags = {STARPU_OPENCL_ASYNC},
                           .cpu_funcs_name = {"scale"},
                           .nbuffers = 1,
                           .modes = {STARPU_RW},
                           .dyn_modes = nullptr,
                           .specific_nodes = 0,
                           .nodes = {},
                           .dyn_nodes = nullptr,
                           .model = &model,
                           .energy_model = nullptr,
                           .name = "scale",
                           .color = 0x00ff00,
                           .callback_func = [](void *) { note(const_cast<char *>("scaled")); },
                           .flags = 0,
                           .checked = 0};

starpu_data_filter halves = {.filter_func = starpu_vector_filter_block,
                             .nchildren = 2,
                             .get_nchildren = nullptr,
                             .get_child_ops = nullptr,
                             .filter_arg = 0,
                             .filter_arg_ptr = nullptr};

} // namespace

PROGRAM(designated_initialisers) {
    int values[] = {1, 2, 3, 4};
    starpu_vector_interface layout = {.id = STARPU_VECTOR_INTERFACE_ID,
                                      .ptr = reinterpret_cast<uintptr_t>(values),
                                      .dev_handle = reinterpret_cast<uintptr_t>(values),
                                      .offset = 0,
                                      .nx = 4,
                                      .elemsize = sizeof(int),
                                      .slice_base = 0,
                                      .allocsize = sizeof values};
    starpu_data_handle_t whole;
    starpu_data_register(&whole, STARPU_MAIN_RAM, &layout, &starpu_interface_vector_ops);
    starpu_data_partition(whole, &halves);
    for (int factor = 2; factor <= 3; factor++) {
        starpu_data_descr piece = {.handle = starpu_data_get_child(whole, factor - 2),
                                   .mode = STARPU_RW};
        OK(starpu_task_insert(&scale_cl, STARPU_DATA_MODE_ARRAY, &piece, 1, STARPU_VALUE, &factor,
                              sizeof factor, 0));
    }
    OK(starpu_task_wait_for_all());
    starpu_data_unpartition(whole, STARPU_MAIN_RAM);
    starpu_data_unregister(whole);
    SHOW_INTS(values, "2 4 9 12");
    SHOW_NOTES("scaled scaled");
}
