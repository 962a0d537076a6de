/* One description for every dense interface: an array with a length and a stride along each axis.
 * Filters and the built-in operations work on this, whatever the kind of the interface.
 *
 * Any thread may call these. They have no state. */
#ifndef RIGEL_STARPU_DATA_STRIDED_H
#define RIGEL_STARPU_DATA_STRIDED_H

#include "base/layer.h"

enum {
    MOST_AXES = 16
};

/* Lengths and strides count elements. The stride of an axis of length 1 may be anything. */
struct strided {
    uintptr_t ptr, dev_handle;
    size_t offset, elemsize;
    size_t rank;
    size_t lengths[MOST_AXES], strides[MOST_AXES];
};

/* The arrays of an n-dimensional interface. The layer keeps them right behind the struct. */
struct ndim_axes {
    uint32_t nn[MOST_AXES], ldn[MOST_AXES];
};

/* ---- Interfaces ------------------------------------------------------------------------------ */

struct strided strided_of(enum starpu_data_interface_id kind, const void *interface);

/* Fills in an interface of that kind, which must suit the array's rank. An n-dimensional one that
 * does not point to a struct ndim_axes behind itself gets its arrays from malloc. */
void strided_describe(const struct strided *array, enum starpu_data_interface_id kind,
                      void *interface);

/* Gives an interface only the array's address and strides. */
void strided_point(const struct strided *array, enum starpu_data_interface_id kind,
                   void *interface);

/* ---- Arrays ---------------------------------------------------------------------------------- */

struct strided strided_bytes_at(void *ptr, size_t count);

/* The same elements at `ptr`, without gaps. */
struct strided strided_packed(struct strided array, void *ptr);

/* The size of the elements alone, and the bytes from the first to the end of the last. */
size_t strided_size(const struct strided *array);
size_t strided_span(const struct strided *array);

bool strided_have_one_shape(const struct strided *one, const struct strided *other);

/* Ends the program if elements overlap, or if the array is too large to be described. */
void strided_check(call_site site, const struct strided *array);

/* Merges neighbouring axes that have no gap between them, until Rigel's three are left. The last
 * axes stay apart longest, since arrays are mostly cut along those. False if there are gaps along
 * more than two axes. */
bool strided_to_buffer(const struct strided *array, rigel_buffer *buffer);

/* The same for two arrays of one shape, with the axes of both merged in the same way. */
bool strided_to_buffers(const struct strided *one, rigel_buffer *of_one,
                        const struct strided *other, rigel_buffer *of_other);

/* Moves the array to another copy of the buffer that strided_to_buffer gives for it. */
void strided_follow(struct strided *array, const rigel_buffer *buffer);

#endif
