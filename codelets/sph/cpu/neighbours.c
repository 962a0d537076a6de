/* The CPU bodies that need neighbours: they gather them, and sweep with the chosen instructions. */
#include "neighbours.h"

#include "sph/bodies.h"

const char *sph_isa_name(sph_isa isa) {
    return isa == SPH_AVX512 ? "avx512" : isa == SPH_AVX2 ? "avx2" : "portable";
}

#ifdef __x86_64__
#include <xmmintrin.h>

/* A neighbour at the very edge of the support gives terms below the normal range, which can cost a
 * hundred cycles each. Returns the mode to go back to. */
static unsigned flush_tiny_numbers(void) {
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | _MM_FLUSH_ZERO_ON);
    return mode;
}

#define restore_tiny_numbers _mm_setcsr

bool sph_isa_runs(sph_isa isa) {
    return isa == SPH_AVX512 ? __builtin_cpu_supports("avx512f")
           : isa == SPH_AVX2 ? __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")
                             : isa == SPH_PORTABLE;
}

static const struct sph_sweeps *sweeps_for(const struct sph_model *model) {
    return model->isa == SPH_AVX512 ? &sph_avx512_sweeps
           : model->isa == SPH_AVX2 ? &sph_avx2_sweeps
                                    : &sph_portable_sweeps;
}
#else
#define flush_tiny_numbers() 0U
#define restore_tiny_numbers(mode) (void)(mode)

bool sph_isa_runs(sph_isa isa) {
    return isa == SPH_PORTABLE;
}

static const struct sph_sweeps *sweeps_for(const struct sph_model *model) {
    (void)model;
    return &sph_portable_sweeps;
}
#endif

static struct sph_range part_among(const struct sph_list *list, struct sph_range keys) {
    return (struct sph_range){sph_find_key(list, keys.first), sph_find_key(list, keys.end)};
}

static bool make_room(struct sph_neighbours *near, struct sph_arena arena, size_t count,
                      struct sph_range keys) {
    float **arrays[] = {&near->x,  &near->y,      &near->z,        &near->vx,    &near->vy,
                        &near->vz, &near->excess, &near->pressure, &near->volume};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) {
        if (!(*arrays[i] = sph_take(&arena, (count + SPH_WIDEST_VECTOR) * sizeof(float))))
            return false;
        memset(*arrays[i] + count, 0, SPH_WIDEST_VECTOR * sizeof(float));
    }
    near->first_key = keys.first;
    near->starts = sph_take(&arena, (size_t)(keys.end - keys.first + 1) * sizeof(int32_t));
    return near->starts != NULL;
}

static void store(const struct sph_neighbours *near, int32_t at, struct sph_body body) {
    near->x[at] = body.x;
    near->y[at] = body.y;
    near->z[at] = body.z;
    near->vx[at] = body.vx;
    near->vy[at] = body.vy;
    near->vz[at] = body.vz;
    near->excess[at] = body.excess;
    near->pressure[at] = body.pressure;
    near->volume[at] = body.volume;
}

/* The scratch space comes just before the lists. */
static bool gather(const rigel_call *call, size_t first_list, struct sph_neighbours *near) {
    const struct sph_job job = *(const struct sph_job *)call->arg;
    size_t total = 0;
    for (size_t i = first_list; i < call->count; i++) {
        struct sph_range part = part_among(sph_list_at(call, i), job.keys);
        total += (size_t)(part.end - part.first);
    }
    if (!make_room(near, sph_arena_of(&call->data[first_list - 1]), total, job.keys))
        return false;

    int32_t count = 0, *next_start = near->starts;
    for (size_t i = first_list; i < call->count; i++) {
        const struct sph_list list = *sph_list_at(call, i);
        struct sph_range part = part_among(&list, job.keys);
        for (int32_t index = part.first; index < part.end; index++, count++) {
            store(near, count, sph_body_of(&job.model, &list, index));
            for (const int32_t *own = near->starts + (list.labels[index].key - job.keys.first);
                 next_start <= own;)
                *next_start++ = count;
        }
    }
    while (next_start <= near->starts + (job.keys.end - job.keys.first))
        *next_start++ = count;
    return true;
}

int sph_press_walls_cpu(const rigel_call *call) {
    const struct sph_job *job = call->arg;
    struct sph_neighbours near;
    if (!gather(call, SPH_WALLS_LISTS, &near))
        return sph_fail_for_scratch();
    unsigned mode = flush_tiny_numbers();
    sweeps_for(&job->model)->press_walls(&job->model, &near, sph_list_at(call, 0));
    restore_tiny_numbers(mode);
    return 0;
}

int sph_forces_cpu(const rigel_call *call) {
    const struct sph_job *job = call->arg;
    const struct sph_list *block = sph_list_at(call, 0);
    struct sph_rate *rates = call->data[1].ptr;
    struct sph_neighbours near;
    if (!gather(call, SPH_FORCES_LISTS, &near))
        return sph_fail_for_scratch();
    unsigned mode = flush_tiny_numbers();
    sweeps_for(&job->model)->forces(&job->model, &near, block, rates, call->data[2].ptr);
    restore_tiny_numbers(mode);
    memset(rates + *block->count, 0, (call->data[1].nx - (size_t)*block->count) * sizeof *rates);
    return 0;
}
