/* pairs.h for one neighbour at a time: on a GPU, and on a CPU without vectors. */
#ifndef SPH_ONE_LANE_H
#define SPH_ONE_LANE_H

#include "grid.h"

typedef float lanes;

#define LANES_ZERO 0.0F
#ifdef __CUDACC__
#define LANES_FUNCTION static __device__ __forceinline__
#define lanes_min fminf
#define lanes_max fmaxf

/* One instruction each, and good to an ulp or two. */
LANES_FUNCTION float lanes_sqrt(float x) {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

LANES_FUNCTION float lanes_reciprocal(float x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}
#else
#define LANES_FUNCTION static inline
#define lanes_sqrt sqrtf

LANES_FUNCTION float lanes_min(float a, float b) {
    return a < b ? a : b;
}

LANES_FUNCTION float lanes_max(float a, float b) {
    return a > b ? a : b;
}

LANES_FUNCTION float lanes_reciprocal(float x) {
    return 1 / x;
}
#endif

LANES_FUNCTION float lanes_where_positive(float test, float x) {
    return test > 0 ? x : 0;
}

#include "pairs.h"

enum {
    SPH_COLUMNS_NEAR = (2 * SPH_REACH + 1) * (2 * SPH_REACH + 1)
};

/* What a sorted list has in the `near`th column around a point adds to that point's sample. */
LANES_FUNCTION struct sph_sample sph_sample_column(const struct sph_model *model,
                                                   const struct sph_list *list,
                                                   struct sph_place point, int near) {
    const struct sph_grid *grid = &model->grid;
    int dx = near / (2 * SPH_REACH + 1) - SPH_REACH, dy = near % (2 * SPH_REACH + 1) - SPH_REACH;
    struct sph_range keys = sph_keys_near(grid, sph_spot_of(grid, point), dx, dy);
    struct sph_body self = {(float)point.x, (float)point.y, (float)point.z, 0, 0, 0, 0, 0, 0};
    struct sph_sample_lanes sums[2] = {{0, 0}, {0, 0}};
    bool may_have_some = dy * dy <= grid->reach_y * grid->reach_y && *list->count > 0 &&
                         keys.first <= list->labels[*list->count - 1].key &&
                         keys.end + grid->slices > list->labels[0].key;
    for (int is_wall = 0; may_have_some && is_wall < 2; is_wall++) {
        int32_t shift = is_wall * grid->slices;
        for (int32_t i = sph_find_key(list, keys.first + shift);
             i < *list->count && list->labels[i].key < keys.end + shift; i++) {
            struct sph_body b = sph_body_of(model, list, i);
            struct sph_others other = {b.x,  b.y,      b.z,        b.vx,    b.vy,
                                       b.vz, b.excess, b.pressure, b.volume};
            sph_add_sample(model, &self, &other, &sums[is_wall]);
        }
    }
    struct sph_sample sample = {(double)(model->kernel_scale * sums[0].weight),
                                (double)(model->kernel_scale * sums[1].weight),
                                (double)(model->kernel_scale * sums[0].pressure)};
    return sample;
}

#endif
