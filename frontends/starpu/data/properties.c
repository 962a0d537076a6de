/* What a program sets on a handle or asks about it, wherever its data is. Any thread may call
 * these. They take no lock: the program orders its own calls on one handle. */
#include "data/handle.h"

struct starpu_data_interface_ops *starpu_data_get_interface_ops(starpu_data_handle_t handle) {
    require_handle(UNSITED, handle);
    return handle->ops;
}

enum starpu_data_interface_id starpu_data_get_interface_id(starpu_data_handle_t handle) {
    require_handle(UNSITED, handle);
    return handle->ops->interfaceid;
}

int starpu_data_get_home_node(starpu_data_handle_t handle) {
    require_handle(UNSITED, handle);
    return handle->home_node;
}

size_t starpu_data_get_size(starpu_data_handle_t handle) {
    require_handle(UNSITED, handle);
    return handle->ops->get_size ? handle->ops->get_size(handle) : 0;
}

size_t starpu_data_get_alloc_size(starpu_data_handle_t handle) {
    require_handle(UNSITED, handle);
    return handle->ops->get_alloc_size ? handle->ops->get_alloc_size(handle)
                                       : starpu_data_get_size(handle);
}

void starpu_data_set_name(starpu_data_handle_t handle, const char *name) {
    require_handle(UNSITED, handle);
    require(rigel_set_name(handle->rigel, name));
}

void starpu_data_set_coordinates_array(starpu_data_handle_t handle, unsigned dimensions,
                                       const int coordinates[]) {
    require_handle(UNSITED, handle);
    handle->coordinate_count = STARPU_MIN(dimensions, MOST_COORDINATES);
    for (unsigned i = 0; i < handle->coordinate_count; i++)
        handle->coordinates[i] = coordinates[i];
}

void starpu_data_set_coordinates(starpu_data_handle_t handle, unsigned dimensions, ...) {
    int coordinates[MOST_COORDINATES] = {0};
    va_list list;
    va_start(list, dimensions);
    for (unsigned i = 0; i < STARPU_MIN(dimensions, MOST_COORDINATES); i++)
        coordinates[i] = va_arg(list, int);
    va_end(list);
    starpu_data_set_coordinates_array(handle, dimensions, coordinates);
}

unsigned starpu_data_get_coordinates_array(starpu_data_handle_t handle, unsigned dimensions,
                                           int coordinates[]) {
    require_handle(UNSITED, handle);
    unsigned count = STARPU_MIN(dimensions, handle->coordinate_count);
    for (unsigned i = 0; i < count; i++)
        coordinates[i] = handle->coordinates[i];
    return count;
}

void starpu_data_set_user_data(starpu_data_handle_t handle, void *user_data) {
    require_handle(UNSITED, handle);
    handle->user_data = user_data;
}

void *starpu_data_get_user_data(starpu_data_handle_t handle) {
    require_handle(UNSITED, handle);
    return handle->user_data;
}

void starpu_data_set_ooc_flag(starpu_data_handle_t handle, unsigned flag) {
    require_handle(UNSITED, handle);
    handle->is_out_of_core = flag;
}

unsigned starpu_data_get_ooc_flag(starpu_data_handle_t handle) {
    require_handle(UNSITED, handle);
    return handle->is_out_of_core;
}

void starpu_data_set_sequential_consistency_flag(starpu_data_handle_t handle, unsigned flag) {
    require_handle(UNSITED, handle);
    handle_set_flag(handle, IS_LOOSE, !flag);
    for (unsigned i = 0; i < handle->child_count; i++)
        starpu_data_set_sequential_consistency_flag(handle->children[i], flag);
}

unsigned starpu_data_get_sequential_consistency_flag(starpu_data_handle_t handle) {
    require_handle(UNSITED, handle);
    return !(handle_flags(handle) & IS_LOOSE);
}

void starpu_data_set_wt_mask(starpu_data_handle_t handle, uint32_t mask) {
    require_handle(UNSITED, handle);
    handle->write_through_mask = mask;
    handle_set_flag(handle, WRITES_THROUGH, mask && layer.devices);
    for (unsigned i = 0; i < handle->child_count; i++)
        starpu_data_set_wt_mask(handle->children[i], mask);
}

void starpu_data_set_reduction_methods_with_args(starpu_data_handle_t handle,
                                                 struct starpu_codelet *merge, void *merge_arg,
                                                 struct starpu_codelet *init, void *init_arg) {
    require_handle(UNSITED, handle);
    handle->merge_cl = merge;
    handle->merge_arg = merge_arg;
    handle->init_cl = init;
    handle->init_arg = init_arg;
    handle->methods_unload = 0;
    for (unsigned i = 0; i < handle->child_count; i++)
        starpu_data_set_reduction_methods_with_args(handle->children[i], merge, merge_arg, init,
                                                    init_arg);
}

void starpu_data_set_reduction_methods(starpu_data_handle_t handle, struct starpu_codelet *merge,
                                       struct starpu_codelet *init) {
    starpu_data_set_reduction_methods_with_args(handle, merge, NULL, init, NULL);
}
