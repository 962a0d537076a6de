/* Maps the bytes of a message to where they lie in a handle's memory. Both ends see the same stream
 * of bytes, whatever strides each has.
 *
 * These functions keep no state. Any thread may call them while it has a hold on the memory. */
#ifndef RIGEL_MPI_PAYLOAD_H
#define RIGEL_MPI_PAYLOAD_H

#include "world.h"

struct payload {
    rigel_buffer buffer;        /* with a layout, `ptr` is the descriptor */
    const rigel_layout *layout; /* or NULL */
    const uint64_t *used;       /* with a layout, the bytes in use in each of its arrays */
};

/* Rows of equal width at equal distances. */
struct run {
    char *start;
    size_t width, rows, pitch;
};

size_t payload_size(const struct payload *payload);

/* The longest run from `offset` that ends by `end`, which must lie beyond it. */
struct run payload_run(const struct payload *payload, size_t offset, size_t end);

/* Copy to and from dense memory. */
void payload_read(const struct payload *payload, char *to);
void payload_write(const struct payload *payload, char *from);

/* A hash of plain data. If that has more than `most` bytes, it covers evenly spaced samples of
 * about so many. */
uint32_t payload_fingerprint(const rigel_buffer *buffer, size_t most);

/* Data with a layout travels with metadata: the bytes in use in each array, and then the
 * descriptor. */
size_t metadata_size(const rigel_layout *layout);

/* The first fills the metadata on the sender. The second copies it into the receiver's descriptor,
 * all but the pointers to the arrays. Each returns false, with a reason, if an array would exceed
 * its capacity. */
bool metadata_make(const rigel_layout *layout, const void *descriptor, uint64_t *metadata,
                   struct text *reason);
bool metadata_apply(const rigel_layout *layout, void *descriptor, uint64_t *metadata,
                    struct text *reason);

#endif
