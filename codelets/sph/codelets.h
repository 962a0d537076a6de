/* The operations of a step. Each has a CPU body and a CUDA body, and takes a struct sph_job.
 *
 * A block is a list sorted by key. Where a task takes "lists", they are in order of their keys, and
 * so is the result: the order of the particles never depends on where the blocks are cut. */
#ifndef SPH_CODELETS_H
#define SPH_CODELETS_H

#include "data.h"

#include <rigel.h>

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

/* ---- For the bodies ----------------------------------------------------------------------------
 */

rigel_body sph_extract_cpu, sph_collect_cpu, sph_press_walls_cpu, sph_forces_cpu, sph_integrate_cpu,
    sph_next_step_cpu, sph_count_cpu, sph_measure_cpu;

/* Where the lists begin among the operands. */
enum {
    SPH_COLLECT_LISTS = 2,
    SPH_WALLS_LISTS = 2,
    SPH_FORCES_LISTS = 4
};

/* The late status of a kernel whose output has no room. */
enum {
    SPH_OVERFLOW = 1
};

static inline const struct sph_list *sph_list_at(const rigel_call *call, size_t operand) {
    return (const struct sph_list *)call->data[operand].ptr;
}

static inline size_t sph_capacity_from(const rigel_call *call, size_t first_list) {
    size_t capacity = 0;
    for (size_t i = first_list; i < call->count; i++)
        capacity += (size_t)sph_list_at(call, i)->capacity;
    return capacity;
}

/* Scratch space that bodies carve up. */
struct sph_arena {
    char *next;
    size_t left;
};

enum {
    SPH_ARENA_ALIGNMENT = 256
};

/* Enough for any body that reads so many particles, and looks up so many keys. What is left over
 * goes to CUB. */
static inline size_t sph_scratch_bytes(size_t particles, size_t keys) {
    return particles * 9 * sizeof(float) + keys * (sizeof(int32_t) + 1) +
           256 * (size_t)SPH_ARENA_ALIGNMENT;
}

static inline struct sph_arena sph_arena_of(const rigel_buffer *scratch) {
    size_t skipped = -(uintptr_t)scratch->ptr % SPH_ARENA_ALIGNMENT;
    struct sph_arena arena = {(char *)scratch->ptr + skipped, scratch->nx - skipped};
    return arena;
}

/* NULL, from then on, if the space runs out. */
static inline void *sph_take(struct sph_arena *arena, size_t bytes) {
    bytes += -bytes % SPH_ARENA_ALIGNMENT;
    char *taken = bytes <= arena->left ? arena->next : NULL;
    arena->next = taken ? taken + bytes : NULL;
    arena->left = taken ? arena->left - bytes : 0;
    return taken;
}

static inline int sph_fail_for_scratch(void) {
    return rigel_fail("its scratch space is too small");
}

#ifdef __cplusplus
}
#endif

#endif
