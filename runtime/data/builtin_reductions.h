/* RIGEL_SUM, RIGEL_MIN and RIGEL_MAX on the host. drivers/cuda/reduce.c has the same for a GPU, and
 * the two give the same bits. No state. */
#ifndef RIGEL_DATA_BUILTIN_REDUCTIONS_H
#define RIGEL_DATA_BUILTIN_REDUCTIONS_H

#include "data/shape.h"

/* Describes a step into a dense buffer for a driver. It has no partial results yet. */
struct reduce builtin_step(struct builtin_reduction builtin, const rigel_buffer *into);

/* Sets every value of the buffer to the identity. */
void builtin_fill(const rigel_buffer *buffer, struct builtin_reduction builtin);

/* The function that combines two buffers of that type. Its `arg` is the rigel_operation. */
rigel_combine *builtin_combine(rigel_type type);

#endif
