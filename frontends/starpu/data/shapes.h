/* Plain handles: translating between StarPU's dense interface structs and Rigel's buffers.
 *
 * Any thread runs this, without a lock. A handle's `main_interface` has its current lengths, which
 * only a task or a hold that writes the handle may change. */
#ifndef RIGEL_STARPU_DATA_SHAPES_H
#define RIGEL_STARPU_DATA_SHAPES_H

#include "../../common/buffers.h"
#include "data/handle.h"
#include "data/strided.h"

/* Room for any dense interface. They all start with the same fields, from `id` to `offset`. */
union shape {
    struct starpu_variable_interface variable;
    struct starpu_vector_interface vector;
    struct starpu_matrix_interface matrix;
    struct starpu_block_interface block;
    struct starpu_tensor_interface tensor;
    struct {
        struct starpu_ndim_interface ndim;
        struct ndim_axes axes;
    };
};

/* Whether Rigel can see such data only with some of its axes merged. */
static inline bool has_many_axes(enum starpu_data_interface_id kind) {
    return kind == STARPU_TENSOR_INTERFACE_ID || kind == STARPU_NDIM_INTERFACE_ID;
}

/* Whether a rigel_buffer can describe the elements of such an interface. */
bool shape_suits_rigel(enum starpu_data_interface_id kind, const void *interface);

/* ---- Storing an interface, of any kind. An n-dimensional one has its arrays behind it. ------- */

/* The `init` of the n-dimensional operations, and of those that a program derives from them. The
 * functions below know such interfaces by it. */
void shape_init_ndim(void *interface);

/* The bytes that an interface takes. */
size_t shape_room(const struct starpu_data_interface_ops *ops);

/* Moves the arrays of an n-dimensional interface into its room, if they are elsewhere. */
void shape_own_axes(const struct starpu_data_interface_ops *ops, void *interface);

/* Gives `to`. */
void *shape_copy(const struct starpu_data_interface_ops *ops, void *to, const void *from);

/* ---- Interfaces and buffers ------------------------------------------------------------------ */

/* The elements that an interface of that kind describes. It must suit Rigel. */
rigel_buffer shape_elements(enum starpu_data_interface_id kind, const void *interface);

/* The `allocsize` of a vector or a matrix; 0 for the other kinds, which have none. */
size_t shape_allocsize(enum starpu_data_interface_id kind, const void *interface);

/* Fills `shape` with the handle's interface for that buffer. */
void *shape_fill(const data_record *handle, const rigel_buffer *buffer, union shape *shape);

/* Copies `shape` into one of the handle's interfaces. It writes only if a field differs, since
 * other threads may be reading the interface. */
void shape_update(const data_record *handle, void *interface, const union shape *shape);

/* A writer may change the lengths in the interface that it was given for `buffer`. This copies them
 * to `main_interface`, and gives NULL. If other copies of the data could not follow the change, it
 * gives a phrase that says what changed instead. */
const char *shape_keep_changes(data_record *handle, const void *interface,
                               const rigel_buffer *buffer);

/* The end of a report about such a change. */
#define SHAPE_ADVICE "only an interface of the program's own may reallocate or swap its memory"

/* Checks an interface with many axes that is to be registered, and gives it in `*shape`: without
 * gaps, if it has no memory. */
void *shape_accept(call_site site, const data_record *handle, const void *interface,
                   union shape *shape);

void shape_register(call_site site, data_record *handle, const void *interface);

/* Gives Rigel's buffer for a piece whose host interface a filter has filled. */
rigel_buffer shape_of_piece(data_record *piece);

#endif
