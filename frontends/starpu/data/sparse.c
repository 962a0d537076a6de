/* CSR, BCSR and COO matrices. Each is three arrays, and is managed as a program's interface is. */
#include "data/interface.h"

enum {
    ARRAYS = 3
};

typedef enum starpu_data_interface_id sparse_kind;

struct arrays {
    void *fields[ARRAYS]; /* where the interface keeps each address */
    size_t bytes[ARRAYS];
    size_t total;
};

static struct arrays arrays_of(void *interface) {
    struct starpu_csr_interface *csr = interface;
    struct starpu_bcsr_interface *bcsr = interface;
    struct starpu_coo_interface *coo = interface;
    const size_t index = sizeof(uint32_t);
    struct arrays arrays;
    if (*(sparse_kind *)interface == STARPU_CSR_INTERFACE_ID)
        arrays =
            (struct arrays){{&csr->nzval, &csr->colind, &csr->rowptr},
                            {csr->elemsize * csr->nnz, index * csr->nnz, index * csr->nrow + index},
                            0};
    else if (*(sparse_kind *)interface == STARPU_BCSR_INTERFACE_ID)
        arrays = (struct arrays){{&bcsr->nzval, &bcsr->colind, &bcsr->rowptr},
                                 {bcsr->elemsize * bcsr->nnz * bcsr->r * bcsr->c, index * bcsr->nnz,
                                  index * bcsr->nrow + index},
                                 0};
    else
        arrays = (struct arrays){
            {&coo->values, &coo->columns, &coo->rows},
            {coo->elemsize * coo->n_values, index * coo->n_values, index * coo->n_values},
            0};
    arrays.total = arrays.bytes[0] + arrays.bytes[1] + arrays.bytes[2];
    return arrays;
}

static uintptr_t address_in(const void *field) {
    uintptr_t address;
    memcpy(&address, field, sizeof address);
    return address;
}

static void set_address(void *field, uintptr_t address) {
    memcpy(field, &address, sizeof address);
}

/* ---- Operations ------------------------------------------------------------------------------ */

static void register_everywhere(starpu_data_handle_t handle, int home_node, void *given) {
    for (unsigned node = 0; node < STARPU_MAXNODES; node++) {
        void *interface = memcpy(handle_slot(handle, node), given, handle->ops->interface_size);
        for (int i = 0; (int)node != home_node && i < ARRAYS; i++)
            set_address(arrays_of(interface).fields[i], 0);
    }
}

static void free_on(void *interface, unsigned node) {
    struct arrays arrays = arrays_of(interface);
    for (int i = 0; i < ARRAYS; i++) {
        starpu_free_on_node(node, address_in(arrays.fields[i]), arrays.bytes[i]);
        set_address(arrays.fields[i], 0);
    }
}

static starpu_ssize_t allocate_on(void *interface, unsigned node) {
    struct arrays arrays = arrays_of(interface);
    bool has_all = true;
    for (int i = 0; i < ARRAYS; i++) {
        set_address(arrays.fields[i], starpu_malloc_on_node(node, arrays.bytes[i]));
        has_all = has_all && address_in(arrays.fields[i]);
    }
    if (!has_all)
        free_on(interface, node);
    return has_all ? (starpu_ssize_t)arrays.total : -ENOMEM;
}

static int copy(void *from, unsigned from_node, void *to, unsigned to_node, void *async_data) {
    struct arrays source = arrays_of(from), target = arrays_of(to);
    int error = memcmp(source.bytes, target.bytes, sizeof source.bytes) ? -EINVAL : 0;
    for (int i = 0; !error && i < ARRAYS; i++)
        error = starpu_interface_copy(address_in(source.fields[i]), 0, from_node,
                                      address_in(target.fields[i]), 0, to_node, source.bytes[i],
                                      async_data);
    return error;
}

static size_t get_size(starpu_data_handle_t handle) {
    return arrays_of(handle_slot(handle, STARPU_MAIN_RAM)).total;
}

static uint32_t footprint(starpu_data_handle_t handle) {
    struct arrays arrays = arrays_of(handle_slot(handle, STARPU_MAIN_RAM));
    return starpu_hash_crc32c_be_n(arrays.bytes, sizeof arrays.bytes, 0);
}

static int transfer(struct arrays arrays, unsigned node, uintptr_t packed, bool packs) {
    int error = 0;
    for (int i = 0; !error && i < ARRAYS; packed += arrays.bytes[i++]) {
        uintptr_t array = address_in(arrays.fields[i]);
        error = starpu_interface_copy(packs ? array : packed, 0, node, packs ? packed : array, 0,
                                      node, arrays.bytes[i], NULL);
    }
    return error;
}

static int pack(starpu_data_handle_t handle, unsigned node, void **ptr, starpu_ssize_t *count) {
    struct arrays arrays = arrays_of(starpu_data_get_interface_on_node(handle, node));
    *count = (starpu_ssize_t)arrays.total;
    if (ptr && !(*ptr = (void *)starpu_malloc_on_node_flags(node, arrays.total, 0)))
        return -ENOMEM;
    return ptr ? transfer(arrays, node, (uintptr_t)*ptr, true) : 0;
}

static int peek(starpu_data_handle_t handle, unsigned node, void *ptr, size_t count) {
    struct arrays arrays = arrays_of(starpu_data_get_interface_on_node(handle, node));
    if (count != arrays.total)
        return refuse((call_site){.call = "starpu_data_unpack"}, EINVAL,
                      "the buffer has %zu bytes and the data has %zu", count, arrays.total);
    return transfer(arrays, node, (uintptr_t)ptr, false);
}

static int unpack(starpu_data_handle_t handle, unsigned node, void *ptr, size_t count) {
    int error = peek(handle, node, ptr, count);
    starpu_free_on_node_flags(node, (uintptr_t)ptr, count, 0);
    return error;
}

static const struct starpu_data_copy_methods copy_methods = {.any_to_any = copy};

#define OPERATIONS(kind, KIND)                                         \
    struct starpu_data_interface_ops starpu_interface_##kind##_ops = { \
        .register_data_handle = register_everywhere,                   \
        .allocate_data_on_node = allocate_on,                          \
        .free_data_on_node = free_on,                                  \
        .copy_methods = &copy_methods,                                 \
        .get_size = get_size,                                          \
        .footprint = footprint,                                        \
        .interfaceid = STARPU_##KIND##_INTERFACE_ID,                   \
        .interface_size = sizeof(struct starpu_##kind##_interface),    \
        .pack_data = pack,                                             \
        .peek_data = peek,                                             \
        .unpack_data = unpack,                                         \
        .name = "STARPU_" #KIND "_INTERFACE"}

OPERATIONS(csr, CSR);
OPERATIONS(bcsr, BCSR);
OPERATIONS(coo, COO);

/* ---- Registering, and accessors -------------------------------------------------------------- */

/* NOLINTBEGIN(readability-non-const-parameter): tasks write through these */
void starpu_csr_data_register_at(call_site site, starpu_data_handle_t *handle, int home_node,
                                 uint32_t nnz, uint32_t nrow, uintptr_t nzval, uint32_t *colind,
                                 uint32_t *rowptr, uint32_t firstentry, size_t elemsize) {
    struct starpu_csr_interface csr = {STARPU_CSR_INTERFACE_ID,
                                       nnz,
                                       nrow,
                                       nzval,
                                       colind,
                                       rowptr,
                                       colind,
                                       rowptr,
                                       firstentry,
                                       elemsize};
    starpu_data_register_at(site, handle, home_node, &csr, &starpu_interface_csr_ops);
}

void starpu_bcsr_data_register_at(call_site site, starpu_data_handle_t *handle, int home_node,
                                  uint32_t nnz, uint32_t nrow, uintptr_t nzval, uint32_t *colind,
                                  uint32_t *rowptr, uint32_t firstentry, uint32_t r, uint32_t c,
                                  size_t elemsize) {
    struct starpu_bcsr_interface bcsr = {STARPU_BCSR_INTERFACE_ID,
                                         nnz,
                                         nrow,
                                         nzval,
                                         colind,
                                         rowptr,
                                         colind,
                                         rowptr,
                                         firstentry,
                                         r,
                                         c,
                                         elemsize};
    starpu_data_register_at(site, handle, home_node, &bcsr, &starpu_interface_bcsr_ops);
}

void starpu_coo_data_register_at(call_site site, starpu_data_handle_t *handle, int home_node,
                                 uint32_t nx, uint32_t ny, uint32_t n_values, uint32_t *columns,
                                 uint32_t *rows, uintptr_t values, size_t elemsize) {
    struct starpu_coo_interface coo = {
        STARPU_COO_INTERFACE_ID, columns, rows, values, nx, ny, n_values, elemsize};
    starpu_data_register_at(site, handle, home_node, &coo, &starpu_interface_coo_ops);
}
/* NOLINTEND(readability-non-const-parameter) */

static void *interface_of(call_site site, data_record *handle,
                          const struct starpu_data_interface_ops *ops) {
    require_handle(site, handle);
    if (handle->ops->interfaceid != ops->interfaceid)
        die(site, "the handle has no %s", ops->name);
    return local_interface(handle);
}

typedef uint32_t *indices;

#define ACCESSOR(type, kind, name, field)                                  \
    type starpu_##kind##_get_##name(starpu_data_handle_t handle) {         \
        const struct starpu_##kind##_interface *interface =                \
            interface_of(UNSITED, handle, &starpu_interface_##kind##_ops); \
        return interface->field;                                           \
    }
#define ACCESSORS(kind)                              \
    ACCESSOR(uint32_t, kind, nnz, nnz)               \
    ACCESSOR(uint32_t, kind, nrow, nrow)             \
    ACCESSOR(uint32_t, kind, firstentry, firstentry) \
    ACCESSOR(size_t, kind, elemsize, elemsize)       \
    ACCESSOR(uintptr_t, kind, local_nzval, nzval)    \
    ACCESSOR(indices, kind, local_colind, colind)    \
    ACCESSOR(indices, kind, local_rowptr, rowptr)

ACCESSORS(csr)
ACCESSORS(bcsr)
ACCESSOR(uint32_t, bcsr, r, r)
ACCESSOR(uint32_t, bcsr, c, c)

/* ---- Filters --------------------------------------------------------------------------------- */

static uint32_t *advance(uint32_t *array, size_t count) {
    return array ? array + count : NULL;
}

/* Leaves one share of the rows. A CSR matrix is one of 1 by 1 blocks. */
static void keep_rows(struct starpu_bcsr_interface *matrix, unsigned id, unsigned count) {
    if (!matrix->ram_rowptr)
        die(UNSITED, "a sparse matrix can be cut only if it has its home in main memory");
    size_t first_row;
    starpu_filter_nparts_compute_chunk_size_and_offset(matrix->nrow, count, 1, id, 1, &matrix->nrow,
                                                       &first_row);
    const uint32_t *rows = matrix->ram_rowptr += first_row;
    size_t skipped = rows[0] - matrix->firstentry;
    matrix->nnz = rows[matrix->nrow] - rows[0];
    matrix->firstentry = rows[0];
    matrix->rowptr = advance(matrix->rowptr, first_row);
    matrix->colind = advance(matrix->colind, skipped);
    matrix->ram_colind = advance(matrix->ram_colind, skipped);
    matrix->nzval += matrix->nzval ? skipped * matrix->r * matrix->c * matrix->elemsize : 0;
}

void starpu_bcsr_filter_vertical_block(void *whole, void *piece, struct starpu_data_filter *filter,
                                       unsigned id, unsigned count) {
    (void)filter;
    keep_rows(memcpy(piece, whole, sizeof(struct starpu_bcsr_interface)), id, count);
}

void starpu_csr_filter_vertical_block(void *whole, void *piece, struct starpu_data_filter *filter,
                                      unsigned id, unsigned count) {
    const struct starpu_csr_interface *all = whole;
    struct starpu_bcsr_interface part = {
        all->id,         all->nnz,        all->nrow,       all->nzval, all->colind, all->rowptr,
        all->ram_colind, all->ram_rowptr, all->firstentry, 1,          1,           all->elemsize};
    (void)filter;
    keep_rows(&part, id, count);
    *(struct starpu_csr_interface *)piece = (struct starpu_csr_interface){
        part.id,     part.nnz,        part.nrow,       part.nzval,      part.colind,
        part.rowptr, part.ram_colind, part.ram_rowptr, part.firstentry, part.elemsize};
}

void starpu_bcsr_filter_canonical_block(void *whole, void *piece, struct starpu_data_filter *filter,
                                        unsigned id, unsigned count) {
    const struct starpu_bcsr_interface *all = whole;
    size_t bytes = all->elemsize * all->r * all->c;
    (void)filter;
    if (count > all->nnz)
        die(UNSITED, "there are %u blocks for the %u pieces", all->nnz, count);
    *(struct starpu_matrix_interface *)piece =
        (struct starpu_matrix_interface){STARPU_MATRIX_INTERFACE_ID,
                                         all->nzval + id * bytes,
                                         all->nzval,
                                         id * bytes,
                                         all->c,
                                         all->r,
                                         all->c,
                                         all->elemsize,
                                         bytes};
}

unsigned starpu_bcsr_filter_canonical_block_get_nchildren(struct starpu_data_filter *filter,
                                                          starpu_data_handle_t whole) {
    (void)filter;
    return starpu_bcsr_get_nnz(whole);
}

struct starpu_data_interface_ops *
starpu_bcsr_filter_canonical_block_child_ops(struct starpu_data_filter *filter, unsigned id) {
    (void)filter, (void)id;
    return &starpu_interface_matrix_ops;
}
