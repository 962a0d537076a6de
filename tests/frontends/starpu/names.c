/* The names that StarPU programs use most. If one goes, this file does not compile or link. */
#include "support/harness.h"

#include <starpu.h>
#include <starpu_cublas_v2.h>
#include <starpu_cusolver.h>

#include <dlfcn.h>

/* The address, which a macro of the same name leaves alone, and the name to probe for. */
#define F(name) \
    { (starpu_rigel_function *)starpu_##name, "starpu_" #name }
#define C(name) (long long)STARPU_##name
#define AT(type, field) offsetof(struct starpu_##type, field)

/* clang-format off */
static const struct {
    starpu_rigel_function *address;
    const char *name;
} functions[] = {
    F(block_data_register), F(block_get_local_ptr), F(bus_get_count), F(bus_get_dst),
    F(bus_get_profiling_info), F(bus_get_src), F(codelet_init), F(codelet_pack_args),
    F(codelet_unpack_args), F(codelet_unpack_args_and_copyleft), F(conf_init), F(conf_noworker),
    F(cpu_worker_get_count), F(create_sync_task), F(cublasLt_init), F(cublasLt_shutdown),
    F(cublas_get_local_handle), F(cublas_init), F(cublas_set_stream), F(cublas_shutdown),
    F(cuda_get_local_stream), F(cuda_worker_get_count), F(data_acquire), F(data_acquire_cb),
    F(data_acquire_on_node), F(data_acquire_on_node_cb), F(data_acquire_try), F(data_can_evict),
    F(data_cpy), F(data_cpy_priority), F(data_deinitialize), F(data_deinitialize_submit),
    F(data_dup_ro), F(data_evict_from_node), F(data_get_child), F(data_get_interface_on_node),
    F(data_get_local_ptr), F(data_get_nb_children), F(data_get_ooc_flag), F(data_get_sub_data),
    F(data_get_user_data), F(data_handle_to_pointer), F(data_idle_prefetch_on_node),
    F(data_interface_get_next_id), F(data_invalidate), F(data_invalidate_submit),
    F(data_map_filters), F(data_pack), F(data_partition), F(data_partition_clean),
    F(data_partition_clean_node), F(data_partition_plan),
    F(data_partition_readonly_downgrade_submit), F(data_partition_readonly_submit),
    F(data_partition_readwrite_upgrade_submit), F(data_partition_submit), F(data_prefetch_on_node),
    F(data_register), F(data_release), F(data_release_on_node), F(data_release_to),
    F(data_set_coordinates), F(data_set_name), F(data_set_ooc_flag), F(data_set_reduction_methods),
    F(data_set_reduction_methods_with_args), F(data_set_sequential_consistency_flag),
    F(data_set_user_data), F(data_set_wt_mask), F(data_test_if_allocated_on_node),
    F(data_unpartition), F(data_unpartition_readonly_submit), F(data_unpartition_submit),
    F(data_unregister), F(data_unregister_no_coherency), F(data_unregister_submit),
    F(data_wont_use), F(do_schedule), F(execute_on_each_worker), F(execute_on_each_worker_ex),
    F(filter_nparts_compute_chunk_size_and_offset), F(free), F(free_flags), F(free_noflag),
    F(free_on_node), F(free_on_node_flags), F(fxt_autostart_profiling), F(fxt_start_profiling),
    F(fxt_stop_profiling), F(getenv), F(getenv_number_default), F(hash_crc32c_be),
    F(hash_crc32c_be_n), F(hip_worker_get_count), F(init), F(initialize), F(insert_task),
    F(interface_copy), F(interface_copy2d), F(interface_data_copy), F(is_initialized),
    F(iteration_pop), F(iteration_push), F(malloc), F(malloc_flags), F(malloc_on_node),
    F(malloc_on_node_flags), F(malloc_on_node_set_default_flags), F(malloc_set_hooks),
    F(matrix_data_register), F(matrix_filter_block), F(matrix_filter_block_shadow),
    F(matrix_filter_vertical_block), F(matrix_filter_vertical_block_shadow), F(matrix_get_nx),
    F(matrix_get_ny), F(memory_get_used), F(memory_node_get_name), F(memory_nodes_get_count),
    F(memory_nodes_get_numa_count), F(memory_pin), F(memory_unpin), F(mpi_ms_worker_get_count),
    F(node_get_kind), F(opencl_worker_get_count), F(pause), F(profiling_bus_helper_display_summary),
    F(profiling_init), F(profiling_status_set), F(profiling_worker_get_info), F(resume),
    F(set_limit_max_submitted_tasks), F(set_limit_min_submitted_tasks), F(shutdown), F(sleep),
    F(tag_declare_deps), F(tag_declare_deps_array), F(tag_get_task), F(tag_notify_from_apps),
    F(tag_notify_restart_from_apps), F(tag_remove), F(tag_restart), F(tag_wait), F(tag_wait_array),
    F(task_build), F(task_clean), F(task_create), F(task_data_footprint), F(task_declare_deps),
    F(task_declare_deps_array), F(task_declare_end_deps), F(task_destroy), F(task_dup),
    F(task_end_dep_add), F(task_end_dep_release), F(task_get_current),
    F(task_get_current_data_node), F(task_init), F(task_insert), F(task_nsubmitted), F(task_submit),
    F(task_wait), F(task_wait_array), F(task_wait_for_all), F(timing_now),
    F(timing_timespec_delay_us), F(timing_timespec_to_us), F(topology_print), F(usleep),
    F(variable_data_register), F(variable_get_elemsize), F(variable_get_local_ptr),
    F(vector_data_register), F(vector_filter_block), F(vector_filter_block_shadow),
    F(vector_filter_divide_in_2), F(vector_filter_list), F(vector_filter_pick_variable),
    F(vector_filter_pick_variable_child_ops), F(vector_get_nx), F(void_data_register),
    F(worker_display_names), F(worker_get_bindid), F(worker_get_by_type), F(worker_get_count),
    F(worker_get_count_by_type), F(worker_get_devid), F(worker_get_hwloc_cpuset), F(worker_get_id),
    F(worker_get_id_check), F(worker_get_ids_by_type), F(worker_get_memory_node),
    F(worker_get_name), F(worker_get_type), F(worker_get_type_as_string),
};

static const size_t types[] = {
    sizeof(struct starpu_block_interface), sizeof(struct starpu_codelet),
    sizeof(struct starpu_conf), sizeof(starpu_cpu_func_t), sizeof(starpu_cuda_func_t),
    sizeof(enum starpu_data_access_mode), sizeof(struct starpu_data_copy_methods),
    sizeof(struct starpu_data_descr), sizeof(struct starpu_data_filter),
    sizeof(starpu_data_handle_t), sizeof(enum starpu_data_interface_id),
    sizeof(struct starpu_data_interface_ops), sizeof(struct starpu_matrix_interface),
    sizeof(struct starpu_perfmodel), sizeof(struct starpu_perfmodel_arch),
    sizeof(struct starpu_profiling_bus_info), sizeof(struct starpu_profiling_task_info),
    sizeof(struct starpu_profiling_worker_info), sizeof(starpu_pthread_t), sizeof(starpu_ssize_t),
    sizeof(starpu_tag_t), sizeof(struct starpu_task), sizeof(struct starpu_variable_interface),
    sizeof(struct starpu_vector_interface), sizeof(enum starpu_worker_archtype),
};

/* Each struct's fields are in the order that C++ designators must have. NEXT parts the structs. */
#define NEXT SIZE_MAX
static const size_t fields[] = {
    AT(block_interface, id), AT(block_interface, ptr), AT(block_interface, nx),
    AT(block_interface, ny), AT(block_interface, nz), AT(block_interface, ldy),
    AT(block_interface, ldz), AT(block_interface, elemsize), NEXT,
    AT(codelet, where), AT(codelet, can_execute), AT(codelet, cpu_func), AT(codelet, cuda_func),
    AT(codelet, cpu_funcs), AT(codelet, cuda_funcs), AT(codelet, cuda_flags),
    AT(codelet, hip_funcs), AT(codelet, hip_flags), AT(codelet, opencl_funcs),
    AT(codelet, opencl_flags), AT(codelet, cpu_funcs_name), AT(codelet, nbuffers),
    AT(codelet, modes), AT(codelet, dyn_modes), AT(codelet, specific_nodes), AT(codelet, nodes),
    AT(codelet, model), AT(codelet, energy_model), AT(codelet, name), AT(codelet, color),
    AT(codelet, callback_func), AT(codelet, flags), AT(codelet, checked), NEXT,
    AT(conf, magic), AT(conf, sched_policy_name), AT(conf, precedence_over_environment_variables),
    AT(conf, ncpus), AT(conf, ncuda), AT(conf, nopencl), AT(conf, nmpi_ms), AT(conf, ntcpip_ms),
    AT(conf, use_explicit_workers_bindid), AT(conf, workers_bindid), AT(conf, calibrate), NEXT,
    AT(data_copy_methods, any_to_any), NEXT,
    AT(data_descr, handle), AT(data_descr, mode), NEXT,
    AT(data_filter, filter_func), AT(data_filter, nchildren), AT(data_filter, get_child_ops),
    AT(data_filter, filter_arg), AT(data_filter, filter_arg_ptr), NEXT,
    AT(data_interface_ops, register_data_handle), AT(data_interface_ops, allocate_data_on_node),
    AT(data_interface_ops, free_data_on_node), AT(data_interface_ops, reuse_data_on_node),
    AT(data_interface_ops, init), AT(data_interface_ops, copy_methods),
    AT(data_interface_ops, to_pointer), AT(data_interface_ops, get_size),
    AT(data_interface_ops, get_alloc_size), AT(data_interface_ops, footprint),
    AT(data_interface_ops, alloc_footprint), AT(data_interface_ops, compare),
    AT(data_interface_ops, alloc_compare), AT(data_interface_ops, display),
    AT(data_interface_ops, describe), AT(data_interface_ops, interfaceid),
    AT(data_interface_ops, interface_size), AT(data_interface_ops, pack_data),
    AT(data_interface_ops, peek_data), AT(data_interface_ops, unpack_data),
    AT(data_interface_ops, name), NEXT,
    AT(matrix_interface, ptr), AT(matrix_interface, nx), AT(matrix_interface, ny),
    AT(matrix_interface, ld), NEXT,
    AT(perfmodel, type), AT(perfmodel, cost_function), AT(perfmodel, arch_cost_function),
    AT(perfmodel, size_base), AT(perfmodel, footprint), AT(perfmodel, symbol), NEXT,
    AT(perfmodel_arch, ndevices), AT(perfmodel_arch, devices), NEXT,
    AT(perfmodel_device, type), AT(perfmodel_device, ncores), NEXT,
    AT(profiling_bus_info, total_time), AT(profiling_bus_info, transferred_bytes), NEXT,
    AT(profiling_task_info, start_time), AT(profiling_task_info, end_time),
    AT(profiling_task_info, workerid), NEXT,
    AT(profiling_worker_info, total_time), AT(profiling_worker_info, executing_time),
    AT(profiling_worker_info, flops), NEXT,
    AT(task, name), AT(task, cl), AT(task, nbuffers), AT(task, dyn_handles), AT(task, dyn_modes),
    AT(task, handles), AT(task, modes), AT(task, cl_arg), AT(task, cl_arg_size),
    AT(task, callback_func), AT(task, callback_arg), AT(task, prologue_callback_func),
    AT(task, prologue_callback_arg), AT(task, prologue_callback_pop_func),
    AT(task, prologue_callback_pop_arg), AT(task, tag_id), AT(task, workerid),
    AT(task, profiling_info), NEXT,
    AT(variable_interface, ptr), AT(variable_interface, elemsize), NEXT,
    AT(vector_interface, id), AT(vector_interface, ptr), AT(vector_interface, dev_handle),
    AT(vector_interface, offset), AT(vector_interface, nx), AT(vector_interface, elemsize),
    AT(vector_interface, slice_base), AT(vector_interface, allocsize), NEXT,
};

static long long any_constant(void) {
    const long long constants[] = {
    C(BLOCK_INTERFACE_ID), C(CALLBACK), C(CALLBACK_ARG_NFREE), C(CALLBACK_WITH_ARG_NFREE),
    C(CL_ARGS), C(CL_ARGS_NFREE), C(CODELET_SIMGRID_EXECUTE), C(COMMON), C(COMMUTE), C(CPU),
    C(CPU_RAM), C(CPU_WORKER), C(CUDA), C(CUDA_ASYNC), C(CUDA_RAM), C(CUDA_WORKER), C(DATA_ARRAY),
    C(DATA_MODE_ARRAY), C(DEFAULT_PRIO), C(EXECUTE_ON_WORKER), C(EXECUTE_WHERE), C(FETCH), C(FLOPS),
    C(HANDLES_SEQUENTIAL_CONSISTENCY), C(HAVE_HWLOC), C(HAVE_SETENV), C(HAVE_UNSETENV), C(HIP),
    C(HIP_ASYNC), C(HIP_WORKER), C(HISTORY_BASED), C(MAIN_RAM), C(MAJOR_VERSION), C(MALLOC_COUNT),
    C(MALLOC_NORECLAIM), C(MALLOC_PINNED), C(MALLOC_SIMULATION_FOLDED), C(MAXIMPLEMENTATIONS),
    C(MAXNODES), C(MAX_PRIO), C(MINOR_VERSION), C(MIN_PRIO), C(NAME), C(NL_REGRESSION_BASED),
    C(NMAXBUFS), C(NMAXWORKERS), C(NONE), C(NOWHERE), C(OPENCL), C(OPENCL_ASYNC), C(OPENCL_RAM),
    C(OPENCL_WORKER), C(PER_ARCH), C(POSSIBLY_PARALLEL), C(PRIORITY), C(PROFILING_DISABLE),
    C(PROFILING_ENABLE), C(PROLOGUE_CALLBACK), C(PROLOGUE_CALLBACK_ARG_NFREE),
    C(PROLOGUE_CALLBACK_POP), C(PROLOGUE_CALLBACK_POP_ARG_NFREE), C(R), C(REDUX),
    C(REGRESSION_BASED), C(RW), C(SCRATCH), C(TAG), C(TAG_ONLY), C(TASK_COLOR), C(TASK_DEPS_ARRAY),
    C(TASK_END_DEPS_ARRAY), C(TASK_SYNCHRONOUS), C(UNKNOWN_INTERFACE_ID), C(USE_CPU), C(VALUE),
    C(VARIABLE_NBUFFERS), C(W),
    };
    long long bits = 0;
    for (size_t i = 0; i < COUNT(constants); i++)
        bits |= constants[i];
    return bits;
}

#if !( \
    defined(STARPU_ABORT) && defined(STARPU_ASSERT) && defined(STARPU_ASSERT_MSG) && \
    defined(STARPU_ATOMIC_ADD) && defined(STARPU_ATOMIC_OR) && \
    defined(STARPU_ATTRIBUTE_ALIGNED) && defined(STARPU_ATTRIBUTE_UNUSED) && \
    defined(STARPU_BLOCK_GET_LDY) && defined(STARPU_BLOCK_GET_LDZ) && \
    defined(STARPU_BLOCK_GET_NX) && defined(STARPU_BLOCK_GET_NY) && \
    defined(STARPU_BLOCK_GET_NZ) && defined(STARPU_BLOCK_GET_PTR) && \
    defined(STARPU_CHECK_RETURN_VALUE) && defined(STARPU_CUBLAS_REPORT_ERROR) && \
    defined(STARPU_CUDA_REPORT_ERROR) && defined(STARPU_MATRIX_GET_ELEMSIZE) && \
    defined(STARPU_MATRIX_GET_LD) && defined(STARPU_MATRIX_GET_NX) && \
    defined(STARPU_MATRIX_GET_NY) && defined(STARPU_MATRIX_GET_PTR) && defined(STARPU_MAX) && \
    defined(STARPU_MIN) && defined(STARPU_MULTIPLE_CPU_IMPLEMENTATIONS) && \
    defined(STARPU_PTHREAD_CREATE) && defined(STARPU_PTHREAD_JOIN) && \
    defined(STARPU_TASK_GET_MODE) && defined(STARPU_TASK_GET_NBUFFERS) && \
    defined(STARPU_TASK_INITIALIZER) && defined(STARPU_UNLIKELY) && \
    defined(STARPU_VARIABLE_GET_ELEMSIZE) && defined(STARPU_VARIABLE_GET_PTR) && \
    defined(STARPU_VECTOR_GET_ELEMSIZE) && defined(STARPU_VECTOR_GET_NX) && \
    defined(STARPU_VECTOR_GET_PTR) && defined(STARPU_VECTOR_GET_SLICE_BASE) && \
    defined(starpu_drand48) && defined(starpu_lrand48) && defined(starpu_srand48))
#error "a macro is missing"
#endif
/* clang-format on */

#if defined(STARPU_USE_CUDA) || STARPU_MAJOR_VERSION != 1 || STARPU_MINOR_VERSION != 4
#error "without its flag this is StarPU 1.4 with no CUDA"
#endif

TEST(functions_are_exported_under_their_own_names) {
    for (size_t i = 0; i < COUNT(functions); i++)
        if (dlsym(RTLD_DEFAULT, functions[i].name) != (void *)functions[i].address)
            fail_msg("%s is not exported", functions[i].name);
    assert_ptr_equal(starpu_codelet_nop.model, &starpu_perfmodel_nop);
}

TEST(types_constants_and_fields_are_there) {
    for (size_t i = 0; i < COUNT(types); i++)
        assert_true(types[i] > 0);
    for (size_t i = 1; i < COUNT(fields); i++)
        assert_true(fields[i - 1] == NEXT || fields[i - 1] < fields[i]);
    assert_true(any_constant() != 0);

    struct starpu_task task = STARPU_TASK_INITIALIZER;
    assert_true(task.detach && task.sequential_consistency);
    assert_false(task.cl_arg_free || task.use_tag || task.synchronous || task.destroy ||
                 task.regenerate || task.execute_on_a_specific_worker);
}
