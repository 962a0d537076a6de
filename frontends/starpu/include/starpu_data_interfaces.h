/* The layouts of data. A body's buffers[i] points to one of these structs. */
#include <starpu.h>

#ifndef RIGEL_STARPU_DATA_INTERFACES_H
#define RIGEL_STARPU_DATA_INTERFACES_H

STARPU_RIGEL_BEGIN

struct CUstream_st;
typedef struct CUstream_st *starpu_cudaStream_t;

/* ---- Interfaces of the program's own --------------------------------------------------------- */

typedef int starpu_rigel_copy(void *from, unsigned from_node, void *to, unsigned to_node);
typedef int starpu_rigel_stream_copy(void *from, unsigned from_node, void *to, unsigned to_node,
                                     starpu_cudaStream_t stream);

/* `any_to_any` is preferred. Data that has no method for a device stays on the CPUs. */
struct starpu_data_copy_methods {
    int (*can_copy)(void *from, unsigned from_node, void *to, unsigned to_node,
                    unsigned handling_node);
    starpu_rigel_copy *ram_to_ram;
    starpu_rigel_copy *ram_to_cuda;
    starpu_rigel_copy *ram_to_hip;
    starpu_rigel_copy *ram_to_opencl;
    starpu_rigel_copy *ram_to_mic;
    starpu_rigel_copy *cuda_to_ram;
    starpu_rigel_copy *cuda_to_cuda;
    starpu_rigel_copy *cuda_to_opencl;
    starpu_rigel_copy *hip_to_ram;
    starpu_rigel_copy *hip_to_hip;
    starpu_rigel_copy *opencl_to_ram;
    starpu_rigel_copy *opencl_to_cuda;
    starpu_rigel_copy *opencl_to_opencl;
    starpu_rigel_copy *mic_to_ram;
    starpu_rigel_copy *ram_to_mpi_ms;
    starpu_rigel_copy *mpi_ms_to_ram;
    starpu_rigel_copy *mpi_ms_to_mpi_ms;
    starpu_rigel_stream_copy *ram_to_cuda_async;
    starpu_rigel_stream_copy *cuda_to_ram_async;
    starpu_rigel_stream_copy *cuda_to_cuda_async;
    starpu_rigel_stream_copy *ram_to_opencl_async;
    starpu_rigel_stream_copy *opencl_to_ram_async;
    starpu_rigel_stream_copy *opencl_to_opencl_async;
    starpu_rigel_stream_copy *ram_to_mpi_ms_async;
    starpu_rigel_stream_copy *mpi_ms_to_ram_async;
    starpu_rigel_stream_copy *mpi_ms_to_mpi_ms_async;
    starpu_rigel_stream_copy *ram_to_mic_async;
    starpu_rigel_stream_copy *mic_to_ram_async;
    int (*any_to_any)(void *from, unsigned from_node, void *to, unsigned to_node, void *async_data);
};

enum starpu_data_interface_id {
    STARPU_UNKNOWN_INTERFACE_ID = -1,
    STARPU_MATRIX_INTERFACE_ID = 0,
    STARPU_BLOCK_INTERFACE_ID = 1,
    STARPU_VECTOR_INTERFACE_ID = 2,
    STARPU_CSR_INTERFACE_ID = 3,
    STARPU_BCSR_INTERFACE_ID = 4,
    STARPU_VARIABLE_INTERFACE_ID = 5,
    STARPU_VOID_INTERFACE_ID = 6,
    STARPU_COO_INTERFACE_ID = 8,
    STARPU_MAX_INTERFACE_ID = 9,
    STARPU_RIGEL_LAST_INTERFACE_ID = INT_MAX, /* lets C++ store the program's own numbers */
    /* StarPU's numbers for these two belong to the interfaces of programs already built. */
    STARPU_TENSOR_INTERFACE_ID = 7,
    STARPU_NDIM_INTERFACE_ID = -2
};

struct starpu_multiformat_data_interface_ops;

/* Rigel recycles device memory itself, so it calls none of the operations for StarPU's cache. */
struct starpu_data_interface_ops {
    void (*register_data_handle)(starpu_data_handle_t handle, int home_node, void *interface);
    void (*unregister_data_handle)(starpu_data_handle_t handle);
    starpu_ssize_t (*allocate_data_on_node)(void *interface, unsigned node);
    void (*free_data_on_node)(void *interface, unsigned node);
    void (*cache_data_on_node)(void *cached, void *interface, unsigned node);
    void (*reuse_data_on_node)(void *interface, const void *cached, unsigned node);
    void (*init)(void *interface);
    const struct starpu_data_copy_methods *copy_methods;
    void *(*handle_to_pointer)(starpu_data_handle_t handle, unsigned node);
    void *(*to_pointer)(void *interface, unsigned node);
    int (*pointer_is_inside)(void *interface, unsigned node, void *ptr);
    size_t (*get_size)(starpu_data_handle_t handle);
    size_t (*get_alloc_size)(starpu_data_handle_t handle);
    size_t (*get_max_size)(starpu_data_handle_t handle);
    uint32_t (*footprint)(starpu_data_handle_t handle);
    uint32_t (*alloc_footprint)(starpu_data_handle_t handle);
    int (*compare)(void *a, void *b);
    int (*alloc_compare)(void *a, void *b);
    void (*display)(starpu_data_handle_t handle, FILE *output);
    starpu_ssize_t (*describe)(void *interface, char *text, size_t room);
    enum starpu_data_interface_id interfaceid;
    size_t interface_size;
    char is_multiformat; /* must be 0 */
    char dontcache;
    struct starpu_multiformat_data_interface_ops *(*get_mf_ops)(void *interface);
    int (*pack_data)(starpu_data_handle_t handle, unsigned node, void **ptr, starpu_ssize_t *count);
    int (*peek_data)(starpu_data_handle_t handle, unsigned node, void *ptr, size_t count);
    int (*unpack_data)(starpu_data_handle_t handle, unsigned node, void *ptr, size_t count);
    const char *name;
};

/* With a `home_node` of -1, memory is allocated on first use. */
STARPU_RIGEL_SITED(void, starpu_data_register, starpu_data_handle_t *handle, int home_node,
                   void *interface, struct starpu_data_interface_ops *ops);
#define starpu_data_register(...) STARPU_RIGEL_CALL(starpu_data_register, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_data_register_same, starpu_data_handle_t *handle,
                   starpu_data_handle_t model);
#define starpu_data_register_same(...) STARPU_RIGEL_CALL(starpu_data_register_same, __VA_ARGS__)
int starpu_data_interface_get_next_id(void);
/* Gives the operations the next id, if theirs is STARPU_UNKNOWN_INTERFACE_ID. Registering does too.
 */
void starpu_data_register_ops(struct starpu_data_interface_ops *ops);

/* For allocate_data_on_node and free_data_on_node. 0 if there is no room. */
uintptr_t starpu_malloc_on_node(unsigned node, size_t bytes);
uintptr_t starpu_malloc_on_node_flags(unsigned node, size_t bytes, int flags);
void starpu_free_on_node(unsigned node, uintptr_t address, size_t bytes);
void starpu_free_on_node_flags(unsigned node, uintptr_t address, size_t bytes, int flags);
void starpu_malloc_on_node_set_default_flags(unsigned node, int flags);

/* For any_to_any. Sizes and pitches are bytes. The copy is complete when they return. */
int starpu_interface_copy(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                          size_t to_offset, unsigned to_node, size_t bytes, void *async_data);
int starpu_interface_copy2d(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                            size_t to_offset, unsigned to_node, size_t row_bytes, size_t rows,
                            size_t from_pitch, size_t to_pitch, void *async_data);
int starpu_interface_copy3d(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                            size_t to_offset, unsigned to_node, size_t row_bytes, size_t rows,
                            size_t from_pitch, size_t to_pitch, size_t planes,
                            size_t from_plane_pitch, size_t to_plane_pitch, void *async_data);
int starpu_interface_copy4d(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                            size_t to_offset, unsigned to_node, size_t row_bytes, size_t rows,
                            size_t from_pitch, size_t to_pitch, size_t planes,
                            size_t from_plane_pitch, size_t to_plane_pitch, size_t boxes,
                            size_t from_box_pitch, size_t to_box_pitch, void *async_data);
/* Here the strides count elements. */
int starpu_interface_copynd(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                            size_t to_offset, unsigned to_node, size_t elemsize, size_t ndim,
                            uint32_t *nn, uint32_t *from_ldn, uint32_t *to_ldn, void *async_data);
/* Hints for StarPU's statistics. Rigel counts copies by itself. */
void starpu_interface_data_copy(unsigned from_node, unsigned to_node, size_t bytes);
void starpu_interface_start_driver_copy_async(unsigned from_node, unsigned to_node, double *start);
void starpu_interface_end_driver_copy_async(unsigned from_node, unsigned to_node, double start);

/* ---- Any handle. "Local" is the running task's node, or else main memory. ---------------------
 */

void *starpu_data_get_interface_on_node(starpu_data_handle_t handle, unsigned node);
struct starpu_data_interface_ops *starpu_data_get_interface_ops(starpu_data_handle_t handle);
enum starpu_data_interface_id starpu_data_get_interface_id(starpu_data_handle_t handle);
void *starpu_data_handle_to_pointer(starpu_data_handle_t handle, unsigned node);
void *starpu_data_get_local_ptr(starpu_data_handle_t handle);
int starpu_data_pointer_is_inside(starpu_data_handle_t handle, unsigned node, void *ptr);
/* The newest handle whose data starts there in main memory, or NULL. It searches all handles. */
starpu_data_handle_t starpu_data_lookup(const void *ptr);
int starpu_data_get_home_node(starpu_data_handle_t handle);
size_t starpu_data_get_size(starpu_data_handle_t handle);
size_t starpu_data_get_alloc_size(starpu_data_handle_t handle);

/* With a NULL `ptr`, pack only gives the size. Unpack frees the buffer, and peek leaves it. */
int starpu_data_pack(starpu_data_handle_t handle, void **ptr, starpu_ssize_t *count);
int starpu_data_pack_node(starpu_data_handle_t handle, unsigned node, void **ptr,
                          starpu_ssize_t *count);
int starpu_data_peek(starpu_data_handle_t handle, void *ptr, size_t count);
int starpu_data_peek_node(starpu_data_handle_t handle, unsigned node, void *ptr, size_t count);
int starpu_data_unpack(starpu_data_handle_t handle, void *ptr, size_t count);
int starpu_data_unpack_node(starpu_data_handle_t handle, unsigned node, void *ptr, size_t count);

/* ---- Variables ------------------------------------------------------------------------------- */

extern struct starpu_data_interface_ops starpu_interface_variable_ops;

struct starpu_variable_interface {
    enum starpu_data_interface_id id;
    uintptr_t ptr;
    uintptr_t dev_handle;
    size_t offset;
    size_t elemsize;
};

STARPU_RIGEL_SITED(void, starpu_variable_data_register, starpu_data_handle_t *handle, int home_node,
                   uintptr_t ptr, size_t size);
#define starpu_variable_data_register(...) \
    STARPU_RIGEL_CALL(starpu_variable_data_register, __VA_ARGS__)
size_t starpu_variable_get_elemsize(starpu_data_handle_t handle);
uintptr_t starpu_variable_get_local_ptr(starpu_data_handle_t handle);

#define STARPU_VARIABLE_GET_PTR(interface) (((struct starpu_variable_interface *)(interface))->ptr)
#define STARPU_VARIABLE_GET_DEV_HANDLE(interface) \
    (((struct starpu_variable_interface *)(interface))->dev_handle)
#define STARPU_VARIABLE_GET_OFFSET(interface) \
    (((struct starpu_variable_interface *)(interface))->offset)
#define STARPU_VARIABLE_GET_ELEMSIZE(interface) \
    (((struct starpu_variable_interface *)(interface))->elemsize)

/* ---- Vectors --------------------------------------------------------------------------------- */

extern struct starpu_data_interface_ops starpu_interface_vector_ops;

struct starpu_vector_interface {
    enum starpu_data_interface_id id;
    uintptr_t ptr;
    uintptr_t dev_handle;
    size_t offset;
    uint32_t nx;
    size_t elemsize;
    uint32_t slice_base;
    size_t allocsize;
};

STARPU_RIGEL_SITED(void, starpu_vector_data_register, starpu_data_handle_t *handle, int home_node,
                   uintptr_t ptr, uint32_t nx, size_t elemsize);
#define starpu_vector_data_register(...) STARPU_RIGEL_CALL(starpu_vector_data_register, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_vector_data_register_allocsize, starpu_data_handle_t *handle,
                   int home_node, uintptr_t ptr, uint32_t nx, size_t elemsize, size_t allocsize);
#define starpu_vector_data_register_allocsize(...) \
    STARPU_RIGEL_CALL(starpu_vector_data_register_allocsize, __VA_ARGS__)
uint32_t starpu_vector_get_nx(starpu_data_handle_t handle);
size_t starpu_vector_get_elemsize(starpu_data_handle_t handle);
size_t starpu_vector_get_allocsize(starpu_data_handle_t handle);
uintptr_t starpu_vector_get_local_ptr(starpu_data_handle_t handle);

#define STARPU_VECTOR_GET_PTR(interface) (((struct starpu_vector_interface *)(interface))->ptr)
#define STARPU_VECTOR_GET_DEV_HANDLE(interface) \
    (((struct starpu_vector_interface *)(interface))->dev_handle)
#define STARPU_VECTOR_GET_OFFSET(interface) \
    (((struct starpu_vector_interface *)(interface))->offset)
#define STARPU_VECTOR_GET_NX(interface) (((struct starpu_vector_interface *)(interface))->nx)
#define STARPU_VECTOR_GET_ELEMSIZE(interface) \
    (((struct starpu_vector_interface *)(interface))->elemsize)
#define STARPU_VECTOR_GET_SLICE_BASE(interface) \
    (((struct starpu_vector_interface *)(interface))->slice_base)
#define STARPU_VECTOR_GET_ALLOCSIZE(interface) \
    (((struct starpu_vector_interface *)(interface))->allocsize)
#define STARPU_VECTOR_SET_NX(interface, value) ((void)(STARPU_VECTOR_GET_NX(interface) = (value)))

/* ---- Matrices, with x contiguous ------------------------------------------------------------- */

extern struct starpu_data_interface_ops starpu_interface_matrix_ops;

struct starpu_matrix_interface {
    enum starpu_data_interface_id id;
    uintptr_t ptr;
    uintptr_t dev_handle;
    size_t offset;
    uint32_t nx;
    uint32_t ny;
    uint32_t ld;
    size_t elemsize;
    size_t allocsize;
};

STARPU_RIGEL_SITED(void, starpu_matrix_data_register, starpu_data_handle_t *handle, int home_node,
                   uintptr_t ptr, uint32_t ld, uint32_t nx, uint32_t ny, size_t elemsize);
#define starpu_matrix_data_register(...) STARPU_RIGEL_CALL(starpu_matrix_data_register, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_matrix_data_register_allocsize, starpu_data_handle_t *handle,
                   int home_node, uintptr_t ptr, uint32_t ld, uint32_t nx, uint32_t ny,
                   size_t elemsize, size_t allocsize);
#define starpu_matrix_data_register_allocsize(...) \
    STARPU_RIGEL_CALL(starpu_matrix_data_register_allocsize, __VA_ARGS__)
uint32_t starpu_matrix_get_nx(starpu_data_handle_t handle);
uint32_t starpu_matrix_get_ny(starpu_data_handle_t handle);
uint32_t starpu_matrix_get_local_ld(starpu_data_handle_t handle);
size_t starpu_matrix_get_elemsize(starpu_data_handle_t handle);
size_t starpu_matrix_get_allocsize(starpu_data_handle_t handle);
uintptr_t starpu_matrix_get_local_ptr(starpu_data_handle_t handle);

#define STARPU_MATRIX_GET_PTR(interface) (((struct starpu_matrix_interface *)(interface))->ptr)
#define STARPU_MATRIX_GET_DEV_HANDLE(interface) \
    (((struct starpu_matrix_interface *)(interface))->dev_handle)
#define STARPU_MATRIX_GET_OFFSET(interface) \
    (((struct starpu_matrix_interface *)(interface))->offset)
#define STARPU_MATRIX_GET_NX(interface) (((struct starpu_matrix_interface *)(interface))->nx)
#define STARPU_MATRIX_GET_NY(interface) (((struct starpu_matrix_interface *)(interface))->ny)
#define STARPU_MATRIX_GET_LD(interface) (((struct starpu_matrix_interface *)(interface))->ld)
#define STARPU_MATRIX_GET_ELEMSIZE(interface) \
    (((struct starpu_matrix_interface *)(interface))->elemsize)
#define STARPU_MATRIX_GET_ALLOCSIZE(interface) \
    (((struct starpu_matrix_interface *)(interface))->allocsize)
#define STARPU_MATRIX_SET_NX(interface, value) ((void)(STARPU_MATRIX_GET_NX(interface) = (value)))
#define STARPU_MATRIX_SET_NY(interface, value) ((void)(STARPU_MATRIX_GET_NY(interface) = (value)))
#define STARPU_MATRIX_SET_LD(interface, value) ((void)(STARPU_MATRIX_GET_LD(interface) = (value)))

/* ---- Blocks of three dimensions -------------------------------------------------------------- */

extern struct starpu_data_interface_ops starpu_interface_block_ops;

struct starpu_block_interface {
    enum starpu_data_interface_id id;
    uintptr_t ptr;
    uintptr_t dev_handle;
    size_t offset;
    uint32_t nx;
    uint32_t ny;
    uint32_t nz;
    uint32_t ldy;
    uint32_t ldz;
    size_t elemsize;
};

STARPU_RIGEL_SITED(void, starpu_block_data_register, starpu_data_handle_t *handle, int home_node,
                   uintptr_t ptr, uint32_t ldy, uint32_t ldz, uint32_t nx, uint32_t ny, uint32_t nz,
                   size_t elemsize);
#define starpu_block_data_register(...) STARPU_RIGEL_CALL(starpu_block_data_register, __VA_ARGS__)
uint32_t starpu_block_get_nx(starpu_data_handle_t handle);
uint32_t starpu_block_get_ny(starpu_data_handle_t handle);
uint32_t starpu_block_get_nz(starpu_data_handle_t handle);
uint32_t starpu_block_get_local_ldy(starpu_data_handle_t handle);
uint32_t starpu_block_get_local_ldz(starpu_data_handle_t handle);
size_t starpu_block_get_elemsize(starpu_data_handle_t handle);
uintptr_t starpu_block_get_local_ptr(starpu_data_handle_t handle);

#define STARPU_BLOCK_GET_PTR(interface) (((struct starpu_block_interface *)(interface))->ptr)
#define STARPU_BLOCK_GET_DEV_HANDLE(interface) \
    (((struct starpu_block_interface *)(interface))->dev_handle)
#define STARPU_BLOCK_GET_OFFSET(interface) (((struct starpu_block_interface *)(interface))->offset)
#define STARPU_BLOCK_GET_NX(interface) (((struct starpu_block_interface *)(interface))->nx)
#define STARPU_BLOCK_GET_NY(interface) (((struct starpu_block_interface *)(interface))->ny)
#define STARPU_BLOCK_GET_NZ(interface) (((struct starpu_block_interface *)(interface))->nz)
#define STARPU_BLOCK_GET_LDY(interface) (((struct starpu_block_interface *)(interface))->ldy)
#define STARPU_BLOCK_GET_LDZ(interface) (((struct starpu_block_interface *)(interface))->ldz)
#define STARPU_BLOCK_GET_ELEMSIZE(interface) \
    (((struct starpu_block_interface *)(interface))->elemsize)

/* ---- Tensors of four dimensions -------------------------------------------------------------- */

extern struct starpu_data_interface_ops starpu_interface_tensor_ops;

struct starpu_tensor_interface {
    enum starpu_data_interface_id id;
    uintptr_t ptr;
    uintptr_t dev_handle;
    size_t offset;
    uint32_t nx;
    uint32_t ny;
    uint32_t nz;
    uint32_t nt;
    uint32_t ldy;
    uint32_t ldz;
    uint32_t ldt;
    size_t elemsize;
};

STARPU_RIGEL_SITED(void, starpu_tensor_data_register, starpu_data_handle_t *handle, int home_node,
                   uintptr_t ptr, uint32_t ldy, uint32_t ldz, uint32_t ldt, uint32_t nx,
                   uint32_t ny, uint32_t nz, uint32_t nt, size_t elemsize);
#define starpu_tensor_data_register(...) STARPU_RIGEL_CALL(starpu_tensor_data_register, __VA_ARGS__)
uint32_t starpu_tensor_get_nx(starpu_data_handle_t handle);
uint32_t starpu_tensor_get_ny(starpu_data_handle_t handle);
uint32_t starpu_tensor_get_nz(starpu_data_handle_t handle);
uint32_t starpu_tensor_get_nt(starpu_data_handle_t handle);
uint32_t starpu_tensor_get_local_ldy(starpu_data_handle_t handle);
uint32_t starpu_tensor_get_local_ldz(starpu_data_handle_t handle);
uint32_t starpu_tensor_get_local_ldt(starpu_data_handle_t handle);
size_t starpu_tensor_get_elemsize(starpu_data_handle_t handle);
uintptr_t starpu_tensor_get_local_ptr(starpu_data_handle_t handle);

#define STARPU_TENSOR_GET_PTR(interface) (((struct starpu_tensor_interface *)(interface))->ptr)
#define STARPU_TENSOR_GET_DEV_HANDLE(interface) \
    (((struct starpu_tensor_interface *)(interface))->dev_handle)
#define STARPU_TENSOR_GET_OFFSET(interface) \
    (((struct starpu_tensor_interface *)(interface))->offset)
#define STARPU_TENSOR_GET_NX(interface) (((struct starpu_tensor_interface *)(interface))->nx)
#define STARPU_TENSOR_GET_NY(interface) (((struct starpu_tensor_interface *)(interface))->ny)
#define STARPU_TENSOR_GET_NZ(interface) (((struct starpu_tensor_interface *)(interface))->nz)
#define STARPU_TENSOR_GET_NT(interface) (((struct starpu_tensor_interface *)(interface))->nt)
#define STARPU_TENSOR_GET_LDY(interface) (((struct starpu_tensor_interface *)(interface))->ldy)
#define STARPU_TENSOR_GET_LDZ(interface) (((struct starpu_tensor_interface *)(interface))->ldz)
#define STARPU_TENSOR_GET_LDT(interface) (((struct starpu_tensor_interface *)(interface))->ldt)
#define STARPU_TENSOR_GET_ELEMSIZE(interface) \
    (((struct starpu_tensor_interface *)(interface))->elemsize)

/* ---- Arrays of 0 to 16 dimensions ------------------------------------------------------------ */

extern struct starpu_data_interface_ops starpu_interface_ndim_ops;

struct starpu_ndim_interface {
    enum starpu_data_interface_id id;
    uintptr_t ptr;
    uintptr_t dev_handle;
    size_t offset;
    size_t allocsize;
    uint32_t *nn;  /* the length of each dimension */
    uint32_t *ldn; /* its stride, in elements */
    size_t ndim;
    size_t elemsize;
};

/* `ldn` and `nn` are copied. Without a home, `ldn` may be NULL. */
STARPU_RIGEL_SITED(void, starpu_ndim_data_register, starpu_data_handle_t *handle, int home_node,
                   uintptr_t ptr, uint32_t *ldn, uint32_t *nn, size_t ndim, size_t elemsize);
#define starpu_ndim_data_register(...) STARPU_RIGEL_CALL(starpu_ndim_data_register, __VA_ARGS__)
uint32_t *starpu_ndim_get_nn(starpu_data_handle_t handle);
uint32_t starpu_ndim_get_ni(starpu_data_handle_t handle, size_t dimension);
uint32_t *starpu_ndim_get_local_ldn(starpu_data_handle_t handle);
uint32_t starpu_ndim_get_local_ldi(starpu_data_handle_t handle, size_t dimension);
size_t starpu_ndim_get_ndim(starpu_data_handle_t handle);
size_t starpu_ndim_get_elemsize(starpu_data_handle_t handle);
uintptr_t starpu_ndim_get_local_ptr(starpu_data_handle_t handle);

#define STARPU_NDIM_GET_PTR(interface) (((struct starpu_ndim_interface *)(interface))->ptr)
#define STARPU_NDIM_GET_DEV_HANDLE(interface) \
    (((struct starpu_ndim_interface *)(interface))->dev_handle)
#define STARPU_NDIM_GET_OFFSET(interface) (((struct starpu_ndim_interface *)(interface))->offset)
#define STARPU_NDIM_GET_NN(interface) (((struct starpu_ndim_interface *)(interface))->nn)
#define STARPU_NDIM_GET_LDN(interface) (((struct starpu_ndim_interface *)(interface))->ldn)
#define STARPU_NDIM_GET_NDIM(interface) (((struct starpu_ndim_interface *)(interface))->ndim)
#define STARPU_NDIM_GET_ELEMSIZE(interface) \
    (((struct starpu_ndim_interface *)(interface))->elemsize)

/* ---- Compressed sparse rows ------------------------------------------------------------------ */

extern struct starpu_data_interface_ops starpu_interface_csr_ops;

struct starpu_csr_interface {
    enum starpu_data_interface_id id;
    uint32_t nnz;
    uint32_t nrow;
    uintptr_t nzval;
    uint32_t *colind;
    uint32_t *rowptr;
    uint32_t *ram_colind; /* these two: in main memory */
    uint32_t *ram_rowptr;
    uint32_t firstentry;
    size_t elemsize;
};

STARPU_RIGEL_SITED(void, starpu_csr_data_register, starpu_data_handle_t *handle, int home_node,
                   uint32_t nnz, uint32_t nrow, uintptr_t nzval, uint32_t *colind, uint32_t *rowptr,
                   uint32_t firstentry, size_t elemsize);
#define starpu_csr_data_register(...) STARPU_RIGEL_CALL(starpu_csr_data_register, __VA_ARGS__)
uint32_t starpu_csr_get_nnz(starpu_data_handle_t handle);
uint32_t starpu_csr_get_nrow(starpu_data_handle_t handle);
uint32_t starpu_csr_get_firstentry(starpu_data_handle_t handle);
size_t starpu_csr_get_elemsize(starpu_data_handle_t handle);
uintptr_t starpu_csr_get_local_nzval(starpu_data_handle_t handle);
uint32_t *starpu_csr_get_local_colind(starpu_data_handle_t handle);
uint32_t *starpu_csr_get_local_rowptr(starpu_data_handle_t handle);

#define STARPU_CSR_GET_NNZ(interface) (((struct starpu_csr_interface *)(interface))->nnz)
#define STARPU_CSR_GET_NROW(interface) (((struct starpu_csr_interface *)(interface))->nrow)
#define STARPU_CSR_GET_NZVAL(interface) (((struct starpu_csr_interface *)(interface))->nzval)
#define STARPU_CSR_GET_COLIND(interface) (((struct starpu_csr_interface *)(interface))->colind)
#define STARPU_CSR_GET_ROWPTR(interface) (((struct starpu_csr_interface *)(interface))->rowptr)
#define STARPU_CSR_GET_RAM_COLIND(interface) \
    (((struct starpu_csr_interface *)(interface))->ram_colind)
#define STARPU_CSR_GET_RAM_ROWPTR(interface) \
    (((struct starpu_csr_interface *)(interface))->ram_rowptr)
#define STARPU_CSR_GET_FIRSTENTRY(interface) \
    (((struct starpu_csr_interface *)(interface))->firstentry)
#define STARPU_CSR_GET_ELEMSIZE(interface) (((struct starpu_csr_interface *)(interface))->elemsize)

/* ---- Compressed sparse rows of r by c blocks ------------------------------------------------- */

extern struct starpu_data_interface_ops starpu_interface_bcsr_ops;

struct starpu_bcsr_interface {
    enum starpu_data_interface_id id;
    uint32_t nnz;
    uint32_t nrow;
    uintptr_t nzval;
    uint32_t *colind;
    uint32_t *rowptr;
    uint32_t *ram_colind; /* these two: in main memory */
    uint32_t *ram_rowptr;
    uint32_t firstentry;
    uint32_t r;
    uint32_t c;
    size_t elemsize;
};

STARPU_RIGEL_SITED(void, starpu_bcsr_data_register, starpu_data_handle_t *handle, int home_node,
                   uint32_t nnz, uint32_t nrow, uintptr_t nzval, uint32_t *colind, uint32_t *rowptr,
                   uint32_t firstentry, uint32_t r, uint32_t c, size_t elemsize);
#define starpu_bcsr_data_register(...) STARPU_RIGEL_CALL(starpu_bcsr_data_register, __VA_ARGS__)
uint32_t starpu_bcsr_get_nnz(starpu_data_handle_t handle);
uint32_t starpu_bcsr_get_nrow(starpu_data_handle_t handle);
uint32_t starpu_bcsr_get_firstentry(starpu_data_handle_t handle);
uint32_t starpu_bcsr_get_r(starpu_data_handle_t handle);
uint32_t starpu_bcsr_get_c(starpu_data_handle_t handle);
size_t starpu_bcsr_get_elemsize(starpu_data_handle_t handle);
uintptr_t starpu_bcsr_get_local_nzval(starpu_data_handle_t handle);
uint32_t *starpu_bcsr_get_local_colind(starpu_data_handle_t handle);
uint32_t *starpu_bcsr_get_local_rowptr(starpu_data_handle_t handle);

#define STARPU_BCSR_GET_NNZ(interface) (((struct starpu_bcsr_interface *)(interface))->nnz)
#define STARPU_BCSR_GET_NROW(interface) (((struct starpu_bcsr_interface *)(interface))->nrow)
#define STARPU_BCSR_GET_NZVAL(interface) (((struct starpu_bcsr_interface *)(interface))->nzval)
#define STARPU_BCSR_GET_COLIND(interface) (((struct starpu_bcsr_interface *)(interface))->colind)
#define STARPU_BCSR_GET_ROWPTR(interface) (((struct starpu_bcsr_interface *)(interface))->rowptr)
#define STARPU_BCSR_GET_RAM_COLIND(interface) \
    (((struct starpu_bcsr_interface *)(interface))->ram_colind)
#define STARPU_BCSR_GET_RAM_ROWPTR(interface) \
    (((struct starpu_bcsr_interface *)(interface))->ram_rowptr)
#define STARPU_BCSR_GET_FIRSTENTRY(interface) \
    (((struct starpu_bcsr_interface *)(interface))->firstentry)
#define STARPU_BCSR_GET_R(interface) (((struct starpu_bcsr_interface *)(interface))->r)
#define STARPU_BCSR_GET_C(interface) (((struct starpu_bcsr_interface *)(interface))->c)
#define STARPU_BCSR_GET_ELEMSIZE(interface) \
    (((struct starpu_bcsr_interface *)(interface))->elemsize)

/* ---- Lists of coordinates -------------------------------------------------------------------- */

extern struct starpu_data_interface_ops starpu_interface_coo_ops;

struct starpu_coo_interface {
    enum starpu_data_interface_id id;
    uint32_t *columns;
    uint32_t *rows;
    uintptr_t values;
    uint32_t nx;
    uint32_t ny;
    uint32_t n_values;
    size_t elemsize;
};

STARPU_RIGEL_SITED(void, starpu_coo_data_register, starpu_data_handle_t *handle, int home_node,
                   uint32_t nx, uint32_t ny, uint32_t n_values, uint32_t *columns, uint32_t *rows,
                   uintptr_t values, size_t elemsize);
#define starpu_coo_data_register(...) STARPU_RIGEL_CALL(starpu_coo_data_register, __VA_ARGS__)

#define STARPU_COO_GET_COLUMNS(interface) (((struct starpu_coo_interface *)(interface))->columns)
#define STARPU_COO_GET_ROWS(interface) (((struct starpu_coo_interface *)(interface))->rows)
#define STARPU_COO_GET_VALUES(interface) (((struct starpu_coo_interface *)(interface))->values)
#define STARPU_COO_GET_NX(interface) (((struct starpu_coo_interface *)(interface))->nx)
#define STARPU_COO_GET_NY(interface) (((struct starpu_coo_interface *)(interface))->ny)
#define STARPU_COO_GET_NVALUES(interface) (((struct starpu_coo_interface *)(interface))->n_values)
#define STARPU_COO_GET_ELEMSIZE(interface) (((struct starpu_coo_interface *)(interface))->elemsize)

/* ---- Handles that only order tasks ----------------------------------------------------------- */

extern struct starpu_data_interface_ops starpu_interface_void_ops;

STARPU_RIGEL_SITED(void, starpu_void_data_register, starpu_data_handle_t *handle);
#define starpu_void_data_register(...) STARPU_RIGEL_CALL(starpu_void_data_register, __VA_ARGS__)

STARPU_RIGEL_END

#endif
