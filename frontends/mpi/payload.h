/* The bytes of a message, where they lie in a handle's memory. Both ends see the same stream of
 * bytes, however each has laid it out. */
#ifndef RIGEL_MPI_PAYLOAD_H
#define RIGEL_MPI_PAYLOAD_H

#include "world.h"

struct payload {
    rigel_buffer buffer;        /* with a layout, `ptr` is the descriptor */
    const rigel_layout *layout; /* or NULL */
    const uint64_t *used;       /* bytes of each of its arrays */
};

/* Rows of equal width at equal distances. */
struct run {
    char *start;
    size_t width, rows, pitch;
};

struct payload payload_of_bytes(void *bytes, size_t count);
size_t payload_size(const struct payload *payload);

/* The longest run from `offset` that ends by `end`, which must lie beyond it. */
struct run payload_run(const struct payload *payload, size_t offset, size_t end);

/* Copy to and from dense memory. */
void payload_read(const struct payload *payload, char *to);
void payload_write(const struct payload *payload, char *from);

/* A hash of plain data. If that has more than `most` bytes, it covers evenly spaced samples of
 * about so many. */
uint32_t payload_fingerprint(const rigel_buffer *buffer, size_t most);

/* Custom data goes with a preface: the used bytes of each array, and then the descriptor. */
size_t metadata_size(const rigel_layout *layout);

/* Each returns false, with a reason, if the arrays do not hold what is claimed. The second gives
 * the descriptor its plain fields. */
bool metadata_make(const rigel_layout *layout, const void *descriptor, uint64_t *metadata,
                   struct text *reason);
bool metadata_apply(const rigel_layout *layout, void *descriptor, uint64_t *metadata,
                    struct text *reason);

#endif
