/* What the bodies of the codelets share. codelets.h says which operands each one takes. */
#ifndef SPH_BODIES_H
#define SPH_BODIES_H

#include "data.h"

#include <rigel.h>

#ifdef __cplusplus
extern "C" {
#endif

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
