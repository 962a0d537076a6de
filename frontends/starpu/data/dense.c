/* The program's calls for the dense built-in interfaces: registering, and reading their fields. Any
 * thread may call them; there is no state. */
#include "data/interface.h"
#include "data/registry.h"

void starpu_void_data_register_at(call_site site, starpu_data_handle_t *handle) {
    enum starpu_data_interface_id kind = STARPU_VOID_INTERFACE_ID;
    starpu_data_register_at(site, handle, STARPU_MAIN_RAM, &kind, &starpu_interface_void_ops);
}

void starpu_variable_data_register_at(call_site site, starpu_data_handle_t *handle, int home_node,
                                      uintptr_t ptr, size_t size) {
    struct starpu_variable_interface variable = {STARPU_VARIABLE_INTERFACE_ID, ptr, ptr, 0, size};
    starpu_data_register_at(site, handle, home_node, &variable, &starpu_interface_variable_ops);
}

void starpu_vector_data_register_allocsize_at(call_site site, starpu_data_handle_t *handle,
                                              int home_node, uintptr_t ptr, uint32_t nx,
                                              size_t elemsize, size_t allocsize) {
    struct starpu_vector_interface vector = {
        STARPU_VECTOR_INTERFACE_ID, ptr, ptr, 0, nx, elemsize, 0, allocsize};
    starpu_data_register_at(site, handle, home_node, &vector, &starpu_interface_vector_ops);
}

void starpu_vector_data_register_at(call_site site, starpu_data_handle_t *handle, int home_node,
                                    uintptr_t ptr, uint32_t nx, size_t elemsize) {
    starpu_vector_data_register_allocsize_at(site, handle, home_node, ptr, nx, elemsize,
                                             nx * elemsize);
}

void starpu_matrix_data_register_allocsize_at(call_site site, starpu_data_handle_t *handle,
                                              int home_node, uintptr_t ptr, uint32_t ld,
                                              uint32_t nx, uint32_t ny, size_t elemsize,
                                              size_t allocsize) {
    struct starpu_matrix_interface matrix = {
        STARPU_MATRIX_INTERFACE_ID, ptr,      ptr,      0, nx, ny,
        home_node < 0 ? nx : ld,    elemsize, allocsize};
    starpu_data_register_at(site, handle, home_node, &matrix, &starpu_interface_matrix_ops);
}

void starpu_matrix_data_register_at(call_site site, starpu_data_handle_t *handle, int home_node,
                                    uintptr_t ptr, uint32_t ld, uint32_t nx, uint32_t ny,
                                    size_t elemsize) {
    starpu_matrix_data_register_allocsize_at(site, handle, home_node, ptr, ld, nx, ny, elemsize,
                                             elemsize * nx * ny);
}

void starpu_block_data_register_at(call_site site, starpu_data_handle_t *handle, int home_node,
                                   uintptr_t ptr, uint32_t ldy, uint32_t ldz, uint32_t nx,
                                   uint32_t ny, uint32_t nz, size_t elemsize) {
    struct starpu_block_interface block = {
        STARPU_BLOCK_INTERFACE_ID, ptr, ptr, 0, nx, ny, nz, ldy, ldz, elemsize};
    starpu_data_register_at(site, handle, home_node, &block, &starpu_interface_block_ops);
}

void starpu_tensor_data_register_at(call_site site, starpu_data_handle_t *handle, int home_node,
                                    uintptr_t ptr, uint32_t ldy, uint32_t ldz, uint32_t ldt,
                                    uint32_t nx, uint32_t ny, uint32_t nz, uint32_t nt,
                                    size_t elemsize) {
    struct starpu_tensor_interface tensor = {
        STARPU_TENSOR_INTERFACE_ID, ptr, ptr, 0, nx, ny, nz, nt, ldy, ldz, ldt, elemsize};
    starpu_data_register_at(site, handle, home_node, &tensor, &starpu_interface_tensor_ops);
}

/* NOLINTBEGIN(readability-non-const-parameter): StarPU's signature */
void starpu_ndim_data_register_at(call_site site, starpu_data_handle_t *handle, int home_node,
                                  uintptr_t ptr, uint32_t *ldn, uint32_t *nn, size_t ndim,
                                  size_t elemsize) {
    uint32_t unused[MOST_AXES] = {0};
    struct starpu_ndim_interface array = {STARPU_NDIM_INTERFACE_ID,       ptr,  ptr,     0, 0, nn,
                                          home_node == -1 ? unused : ldn, ndim, elemsize};
    starpu_data_register_at(site, handle, home_node, &array, &starpu_interface_ndim_ops);
}
/* NOLINTEND(readability-non-const-parameter) */

/* ---- Accessors ------------------------------------------------------------------------------- */

/* Ends the program if the handle is of another kind. An interface of the program's own passes,
 * since it may extend a built-in one. */
static data_record *of_kind(call_site site, data_record *handle, enum starpu_data_interface_id kind,
                            const char *name) {
    require_handle(site, handle);
    if (handle->ops->interfaceid != kind && is_built_in_dense(handle->ops))
        die(site, "the handle is no %s", name);
    return handle;
}

#define ACCESSOR(type, kind, KIND, name, source, field)                            \
    type starpu_##kind##_get_##name(starpu_data_handle_t handle) {                 \
        const struct starpu_##kind##_interface *interface =                        \
            source(of_kind(UNSITED, handle, STARPU_##KIND##_INTERFACE_ID, #kind)); \
        return interface->field;                                                   \
    }

static void *model_of(const data_record *handle) {
    return handle->host_slot_is_held ? handle_slot(handle, STARPU_MAIN_RAM)
                                     : handle->main_interface;
}

ACCESSOR(size_t, variable, VARIABLE, elemsize, model_of, elemsize)
ACCESSOR(uintptr_t, variable, VARIABLE, local_ptr, local_interface, ptr)
ACCESSOR(uint32_t, vector, VECTOR, nx, model_of, nx)
ACCESSOR(size_t, vector, VECTOR, elemsize, model_of, elemsize)
ACCESSOR(size_t, vector, VECTOR, allocsize, model_of, allocsize)
ACCESSOR(uintptr_t, vector, VECTOR, local_ptr, local_interface, ptr)
ACCESSOR(uint32_t, matrix, MATRIX, nx, model_of, nx)
ACCESSOR(uint32_t, matrix, MATRIX, ny, model_of, ny)
ACCESSOR(size_t, matrix, MATRIX, elemsize, model_of, elemsize)
ACCESSOR(size_t, matrix, MATRIX, allocsize, model_of, allocsize)
ACCESSOR(uint32_t, matrix, MATRIX, local_ld, local_interface, ld)
ACCESSOR(uintptr_t, matrix, MATRIX, local_ptr, local_interface, ptr)
ACCESSOR(uint32_t, block, BLOCK, nx, model_of, nx)
ACCESSOR(uint32_t, block, BLOCK, ny, model_of, ny)
ACCESSOR(uint32_t, block, BLOCK, nz, model_of, nz)
ACCESSOR(size_t, block, BLOCK, elemsize, model_of, elemsize)
ACCESSOR(uint32_t, block, BLOCK, local_ldy, local_interface, ldy)
ACCESSOR(uint32_t, block, BLOCK, local_ldz, local_interface, ldz)
ACCESSOR(uintptr_t, block, BLOCK, local_ptr, local_interface, ptr)
ACCESSOR(uint32_t, tensor, TENSOR, nx, model_of, nx)
ACCESSOR(uint32_t, tensor, TENSOR, ny, model_of, ny)
ACCESSOR(uint32_t, tensor, TENSOR, nz, model_of, nz)
ACCESSOR(uint32_t, tensor, TENSOR, nt, model_of, nt)
ACCESSOR(size_t, tensor, TENSOR, elemsize, model_of, elemsize)
ACCESSOR(uint32_t, tensor, TENSOR, local_ldy, local_interface, ldy)
ACCESSOR(uint32_t, tensor, TENSOR, local_ldz, local_interface, ldz)
ACCESSOR(uint32_t, tensor, TENSOR, local_ldt, local_interface, ldt)
ACCESSOR(uintptr_t, tensor, TENSOR, local_ptr, local_interface, ptr)

typedef uint32_t *per_dimension;

ACCESSOR(per_dimension, ndim, NDIM, nn, model_of, nn)
ACCESSOR(size_t, ndim, NDIM, ndim, model_of, ndim)
ACCESSOR(size_t, ndim, NDIM, elemsize, model_of, elemsize)
ACCESSOR(per_dimension, ndim, NDIM, local_ldn, local_interface, ldn)
ACCESSOR(uintptr_t, ndim, NDIM, local_ptr, local_interface, ptr)

static void require_dimension(call_site site, data_record *handle, size_t dimension) {
    size_t count =
        STARPU_NDIM_GET_NDIM(model_of(of_kind(site, handle, STARPU_NDIM_INTERFACE_ID, "ndim")));
    if (dimension >= count)
        die(site, "there is no dimension %zu among the %zu", dimension, count);
}

uint32_t starpu_ndim_get_ni(starpu_data_handle_t handle, size_t dimension) {
    require_dimension(UNSITED, handle, dimension);
    return starpu_ndim_get_nn(handle)[dimension];
}

uint32_t starpu_ndim_get_local_ldi(starpu_data_handle_t handle, size_t dimension) {
    require_dimension(UNSITED, handle, dimension);
    return starpu_ndim_get_local_ldn(handle)[dimension];
}
