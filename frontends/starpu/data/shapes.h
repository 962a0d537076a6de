/* The built-in interfaces, as Rigel's buffers. */
#ifndef RIGEL_STARPU_DATA_SHAPES_H
#define RIGEL_STARPU_DATA_SHAPES_H

#include "data/handle.h"

/* They all start as a variable does, up to `offset`. */
union shape {
    struct starpu_variable_interface variable;
    struct starpu_vector_interface vector;
    struct starpu_matrix_interface matrix;
    struct starpu_block_interface block;
};

/* The elements that an interface of that kind describes. */
rigel_buffer shape_elements(enum starpu_data_interface_id kind, const void *interface);

void shape_point(enum starpu_data_interface_id kind, void *interface, const rigel_buffer *buffer);

/* Fills `shape` with the handle's interface for that buffer. */
void *shape_fill(const data_record *handle, const rigel_buffer *buffer, union shape *shape);

/* Keeps the lengths that a writer has changed in the interface for that buffer. If other copies of
 * the data could not follow a change, gives a phrase for what changed; otherwise NULL. */
const char *shape_keep_changes(data_record *handle, const void *interface,
                               const rigel_buffer *buffer);

/* The end of a report about that. */
#define SHAPE_ADVICE "only an interface of the program's own may reallocate or swap its memory"

void shape_register(call_site site, data_record *handle, const void *interface);

/* For a piece whose host interface a filter has filled. */
rigel_buffer shape_of_piece(data_record *piece);

#endif
