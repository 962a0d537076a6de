/* The operations of a step. Each has a CPU body and a CUDA body, and takes a struct sph_job.
 *
 * A block is a list sorted by key. Where a task takes "lists", they are in order of their keys, and
 * so is the result: the order of the particles never depends on where the blocks are cut. */
#ifndef SPH_CODELETS_H
#define SPH_CODELETS_H

#include "bodies.h"

#ifdef __cplusplus
extern "C" {
#endif

/* R list, W list, SCRATCH. Copies the particles whose keys are outside `keys`, in their order. */
extern const rigel_codelet sph_extract;

/* W block, SCRATCH, R lists. Collects the particles whose keys are among `keys`, and sorts them. */
extern const rigel_codelet sph_collect;

/* RW block, SCRATCH, R lists: the halo, and the block itself in its place among them. `keys` are
 * those of the block and all its neighbours. Gives Adami's walls their pressure. */
extern const rigel_codelet sph_press_walls;

/* R block, W rates, REDUCE limits, SCRATCH, R lists: likewise. */
extern const rigel_codelet sph_forces;

/* R block, R rates, R clock, W list, REDUCE escaped (int32_t), R solids. The new list is out of
 * order. */
extern const rigel_codelet sph_integrate;

/* R limits, RW clock. */
extern const rigel_codelet sph_next_step;

/* R block, REDUCE census: an int32_t for each row. */
extern const rigel_codelet sph_count;

/* R block, R points (struct sph_place), REDUCE samples. Only points among `keys` are in reach. */
extern const rigel_codelet sph_measure;

#ifdef __cplusplus
}
#endif

#endif
