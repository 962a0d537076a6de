/* The program's calls for CSR, BCSR and COO matrices: registering, reading their fields, and
 * filters. They are managed handles, whose operations are in builtin_ops.c. Any thread may call
 * these; there is no state. */
#include "data/interface.h"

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

/* Narrows the matrix to part `id` of its rows. CSR uses this too, as BCSR with 1 by 1 blocks. */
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
