/* Cutting data into pieces. */
#include <starpu.h>

#ifndef RIGEL_STARPU_DATA_FILTERS_H
#define RIGEL_STARPU_DATA_FILTERS_H

STARPU_RIGEL_BEGIN

struct starpu_data_filter;

/* Describes piece `id` of `count`, given the interface of the whole. */
typedef void starpu_rigel_filter(void *whole, void *piece, struct starpu_data_filter *filter,
                                 unsigned id, unsigned count);
typedef struct starpu_data_interface_ops *starpu_rigel_piece_ops(struct starpu_data_filter *filter,
                                                                 unsigned id);

struct starpu_data_filter {
    starpu_rigel_filter *filter_func;
    unsigned nchildren;
    unsigned (*get_nchildren)(struct starpu_data_filter *filter, starpu_data_handle_t whole);
    starpu_rigel_piece_ops *get_child_ops;
    unsigned filter_arg;
    void *filter_arg_ptr;
};

/* ---- One cut at a time. Unpartition waits, and gathers the data on that node, unless -1. ----- */

STARPU_RIGEL_SITED(void, starpu_data_partition, starpu_data_handle_t whole,
                   struct starpu_data_filter *filter);
#define starpu_data_partition(...) STARPU_RIGEL_CALL(starpu_data_partition, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_data_unpartition, starpu_data_handle_t whole, unsigned node);
#define starpu_data_unpartition(...) STARPU_RIGEL_CALL(starpu_data_unpartition, __VA_ARGS__)

/* Each filter cuts all the pieces that the one before it made. */
STARPU_RIGEL_SITED(void, starpu_data_map_filters, starpu_data_handle_t whole, unsigned count, ...);
#define starpu_data_map_filters(...) STARPU_RIGEL_CALL(starpu_data_map_filters, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_data_vmap_filters, starpu_data_handle_t whole, unsigned count,
                   va_list filters);
#define starpu_data_vmap_filters(...) STARPU_RIGEL_CALL(starpu_data_vmap_filters, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_data_map_filters_array, starpu_data_handle_t whole, int count,
                   struct starpu_data_filter *filters);
#define starpu_data_map_filters_array(...) \
    STARPU_RIGEL_CALL(starpu_data_map_filters_array, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_data_map_filters_parray, starpu_data_handle_t whole, int count,
                   struct starpu_data_filter **filters);
#define starpu_data_map_filters_parray(...) \
    STARPU_RIGEL_CALL(starpu_data_map_filters_parray, __VA_ARGS__)

int starpu_data_get_nb_children(starpu_data_handle_t whole);
starpu_data_handle_t starpu_data_get_child(starpu_data_handle_t whole, unsigned index);
starpu_data_handle_t starpu_data_get_sub_data(starpu_data_handle_t whole, unsigned depth, ...);
starpu_data_handle_t starpu_data_vget_sub_data(starpu_data_handle_t whole, unsigned depth,
                                               va_list indices);

/* ---- Planned cuts. Tasks use the whole and the pieces freely, and Rigel switches views. -------
 */

STARPU_RIGEL_SITED(void, starpu_data_partition_plan, starpu_data_handle_t whole,
                   struct starpu_data_filter *filter, starpu_data_handle_t *pieces);
#define starpu_data_partition_plan(...) STARPU_RIGEL_CALL(starpu_data_partition_plan, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_data_partition_clean, starpu_data_handle_t whole, unsigned count,
                   starpu_data_handle_t *pieces);
#define starpu_data_partition_clean(...) STARPU_RIGEL_CALL(starpu_data_partition_clean, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_data_partition_clean_node, starpu_data_handle_t whole,
                   unsigned count, starpu_data_handle_t *pieces, int node);
#define starpu_data_partition_clean_node(...) \
    STARPU_RIGEL_CALL(starpu_data_partition_clean_node, __VA_ARGS__)

/* So these only check their arguments, and start gathering where they name a node. */
void starpu_data_partition_submit(starpu_data_handle_t whole, unsigned count,
                                  starpu_data_handle_t *pieces);
void starpu_data_partition_readonly_submit(starpu_data_handle_t whole, unsigned count,
                                           starpu_data_handle_t *pieces);
void starpu_data_partition_readwrite_upgrade_submit(starpu_data_handle_t whole, unsigned count,
                                                    starpu_data_handle_t *pieces);
void starpu_data_partition_readonly_downgrade_submit(starpu_data_handle_t whole, unsigned count,
                                                     starpu_data_handle_t *pieces);
void starpu_data_unpartition_submit(starpu_data_handle_t whole, unsigned count,
                                    starpu_data_handle_t *pieces, int node);
void starpu_data_unpartition_readonly_submit(starpu_data_handle_t whole, unsigned count,
                                             starpu_data_handle_t *pieces, int node);
/* The same; the switch keeps its place in the order whatever `consistent` says. */
void starpu_data_partition_submit_sequential_consistency(starpu_data_handle_t whole, unsigned count,
                                                         starpu_data_handle_t *pieces,
                                                         int consistent);
void starpu_data_unpartition_submit_sequential_consistency(starpu_data_handle_t whole,
                                                           unsigned count,
                                                           starpu_data_handle_t *pieces, int node,
                                                           int consistent);

/* ---- Filters. The first pieces take the remainder. --------------------------------------------
 */

/* A shadow filter makes pieces overlap by `filter_arg_ptr` elements on each side. A pick filter
 * takes one slice for each piece, from the index `filter_arg_ptr`, and needs its _child_ops. */

starpu_rigel_filter starpu_vector_filter_block;
starpu_rigel_filter starpu_vector_filter_block_shadow;
starpu_rigel_filter starpu_vector_filter_list;        /* filter_arg_ptr: uint32_t lengths */
starpu_rigel_filter starpu_vector_filter_list_long;   /* filter_arg_ptr: long lengths */
starpu_rigel_filter starpu_vector_filter_divide_in_2; /* filter_arg: the first length */
starpu_rigel_filter starpu_vector_filter_pick_variable;
starpu_rigel_piece_ops starpu_vector_filter_pick_variable_child_ops;

/* Plain filters cut x, vertical ones y, depth ones z, and time ones t. */
starpu_rigel_filter starpu_matrix_filter_block;
starpu_rigel_filter starpu_matrix_filter_block_shadow;
starpu_rigel_filter starpu_matrix_filter_vertical_block;
starpu_rigel_filter starpu_matrix_filter_vertical_block_shadow;
starpu_rigel_filter starpu_matrix_filter_pick_vector_y;
starpu_rigel_piece_ops starpu_matrix_filter_pick_vector_child_ops;
starpu_rigel_filter starpu_matrix_filter_pick_variable; /* filter_arg_ptr: uint32_t x and y */
starpu_rigel_piece_ops starpu_matrix_filter_pick_variable_child_ops;

starpu_rigel_filter starpu_block_filter_block;
starpu_rigel_filter starpu_block_filter_block_shadow;
starpu_rigel_filter starpu_block_filter_vertical_block;
starpu_rigel_filter starpu_block_filter_vertical_block_shadow;
starpu_rigel_filter starpu_block_filter_depth_block;
starpu_rigel_filter starpu_block_filter_depth_block_shadow;
starpu_rigel_filter starpu_block_filter_pick_matrix_y;
starpu_rigel_filter starpu_block_filter_pick_matrix_z;
starpu_rigel_piece_ops starpu_block_filter_pick_matrix_child_ops;
starpu_rigel_filter starpu_block_filter_pick_variable; /* filter_arg_ptr: uint32_t x, y and z */
starpu_rigel_piece_ops starpu_block_filter_pick_variable_child_ops;

starpu_rigel_filter starpu_tensor_filter_block;
starpu_rigel_filter starpu_tensor_filter_block_shadow;
starpu_rigel_filter starpu_tensor_filter_vertical_block;
starpu_rigel_filter starpu_tensor_filter_vertical_block_shadow;
starpu_rigel_filter starpu_tensor_filter_depth_block;
starpu_rigel_filter starpu_tensor_filter_depth_block_shadow;
starpu_rigel_filter starpu_tensor_filter_time_block;
starpu_rigel_filter starpu_tensor_filter_time_block_shadow;
starpu_rigel_filter starpu_tensor_filter_pick_block_y;
starpu_rigel_filter starpu_tensor_filter_pick_block_z;
starpu_rigel_filter starpu_tensor_filter_pick_block_t;
starpu_rigel_piece_ops starpu_tensor_filter_pick_block_child_ops;
starpu_rigel_filter starpu_tensor_filter_pick_variable; /* filter_arg_ptr: uint32_t x, y, z and t */
starpu_rigel_piece_ops starpu_tensor_filter_pick_variable_child_ops;

/* These work along the dimension `filter_arg`. A to_ filter cuts as the block filter does, and
 * gives pieces of that kind. Only pick_ndim can pick along the first of several dimensions. */
starpu_rigel_filter starpu_ndim_filter_block;
starpu_rigel_filter starpu_ndim_filter_block_shadow;
starpu_rigel_filter starpu_ndim_filter_to_tensor;
starpu_rigel_piece_ops starpu_ndim_filter_to_tensor_child_ops;
starpu_rigel_filter starpu_ndim_filter_to_block;
starpu_rigel_piece_ops starpu_ndim_filter_to_block_child_ops;
starpu_rigel_filter starpu_ndim_filter_to_matrix;
starpu_rigel_piece_ops starpu_ndim_filter_to_matrix_child_ops;
starpu_rigel_filter starpu_ndim_filter_to_vector;
starpu_rigel_piece_ops starpu_ndim_filter_to_vector_child_ops;
starpu_rigel_filter starpu_ndim_filter_to_variable;
starpu_rigel_piece_ops starpu_ndim_filter_to_variable_child_ops;
starpu_rigel_filter starpu_ndim_filter_pick_ndim;
starpu_rigel_filter starpu_ndim_filter_5d_pick_tensor;
starpu_rigel_piece_ops starpu_ndim_filter_pick_tensor_child_ops;
starpu_rigel_filter starpu_ndim_filter_4d_pick_block;
starpu_rigel_piece_ops starpu_ndim_filter_pick_block_child_ops;
starpu_rigel_filter starpu_ndim_filter_3d_pick_matrix;
starpu_rigel_piece_ops starpu_ndim_filter_pick_matrix_child_ops;
starpu_rigel_filter starpu_ndim_filter_2d_pick_vector;
starpu_rigel_piece_ops starpu_ndim_filter_pick_vector_child_ops;
starpu_rigel_filter starpu_ndim_filter_1d_pick_variable;
starpu_rigel_piece_ops starpu_ndim_filter_pick_variable_child_ops;
starpu_rigel_filter
    starpu_ndim_filter_pick_variable; /* filter_arg_ptr: a uint32_t for each dimension */

/* The first two cut between rows. The third makes a matrix of each block, with the next two. */
starpu_rigel_filter starpu_csr_filter_vertical_block;
starpu_rigel_filter starpu_bcsr_filter_vertical_block;
starpu_rigel_filter starpu_bcsr_filter_canonical_block;
starpu_rigel_piece_ops starpu_bcsr_filter_canonical_block_child_ops;
unsigned starpu_bcsr_filter_canonical_block_get_nchildren(struct starpu_data_filter *filter,
                                                          starpu_data_handle_t whole);

/* The length of part `id` of `length` items, and where it starts in bytes. `offset` may be NULL. */
void starpu_filter_nparts_compute_chunk_size_and_offset(unsigned length, unsigned parts,
                                                        size_t elemsize, unsigned id,
                                                        unsigned stride, unsigned *chunk,
                                                        size_t *offset);

STARPU_RIGEL_END

#endif
