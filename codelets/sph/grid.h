/* The cells by which particles are sorted, and the search for neighbours. For CPUs and GPUs alike.
 *
 * The tank is divided into upright columns, one smoothing length h wide, and those into slices a
 * quarter as high. A particle's key counts slices: up the fluid of a column, up its walls, then on
 * to the next column in y and at last in x. So the neighbours that a particle has in one column lie
 * side by side in memory, and a range of keys is a compact part of the tank.
 */
#ifndef SPH_GRID_H
#define SPH_GRID_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __CUDACC__
#define SPH_SHARED static __host__ __device__ __forceinline__
#else
#define SPH_SHARED static inline
#endif

enum {
    SPH_REACH = 2, /* columns within the kernel's support; as many empty ones ring the tank */
    SPH_SLICES_PER_H = 4,
    SPH_ESCAPED = INT32_MAX /* the key of a particle that has left the tank */
};

/* From the middle of the tank, where single precision goes furthest. y is 0 in 2-D. */
struct sph_place {
    double x, y, z;
};

struct sph_grid {
    struct sph_place low;  /* of the first column */
    struct sph_place edge; /* the outside of the walls is at plus and minus this, the top apart */
    double per_h;
    int32_t nx, ny, slices;
    int32_t reach_y; /* 0 in 2-D */
};

/* Columns, keys or particles, from `first` up to `end`. */
struct sph_range {
    int32_t first, end;
};

/* Where a place lies in the grid. */
struct sph_spot {
    int32_t column;
    float x, y; /* within the column, from 0 to 1 */
    float z;    /* in slices; spray above the tank counts as being in the last one */
};

SPH_SHARED bool sph_in_range(struct sph_range range, int32_t value) {
    return value >= range.first && value < range.end;
}

SPH_SHARED struct sph_spot sph_spot_of(const struct sph_grid *grid, struct sph_place place) {
    double x = (place.x - grid->low.x) * grid->per_h, y = (place.y - grid->low.y) * grid->per_h;
    double z = (place.z - grid->low.z) * (grid->per_h * SPH_SLICES_PER_H);
    int32_t whole_x = (int32_t)x, whole_y = (int32_t)y;
    struct sph_spot spot = {whole_x * grid->ny + whole_y, (float)(x - whole_x),
                            (float)(y - whole_y),
                            (float)(z < grid->slices - 0.5 ? z : grid->slices - 0.5)};
    return spot;
}

/* A row is the fluid of one column, or its walls. */
SPH_SHARED int32_t sph_first_key(const struct sph_grid *grid, int32_t column) {
    return 2 * column * grid->slices;
}

SPH_SHARED int32_t sph_row_of(const struct sph_grid *grid, int32_t key) {
    return key / grid->slices;
}

SPH_SHARED bool sph_is_wall(const struct sph_grid *grid, int32_t key) {
    return sph_row_of(grid, key) & 1;
}

SPH_SHARED int32_t sph_key_of(const struct sph_grid *grid, struct sph_place place, bool is_wall) {
    /* Written so that a NaN escapes too. */
    if (!(fabs(place.x) <= grid->edge.x && fabs(place.y) <= grid->edge.y &&
          place.z >= -grid->edge.z))
        return SPH_ESCAPED;
    struct sph_spot spot = sph_spot_of(grid, place);
    return sph_first_key(grid, spot.column) + is_wall * grid->slices + (int32_t)spot.z;
}

/* The squared distance from a spot to the column `offset` away along one axis, in h squared. */
SPH_SHARED float sph_gap(float within, int offset) {
    float gap = offset > 0 ? (float)offset - within : offset < 0 ? within - (float)(offset + 1) : 0;
    return gap * gap;
}

/* The keys of the fluid that may be in reach of a spot, in the column `dx`, `dy` away. Those of the
 * walls are `slices` higher. */
SPH_SHARED struct sph_range sph_keys_near(const struct sph_grid *grid, struct sph_spot spot, int dx,
                                          int dy) {
    float room = SPH_REACH * SPH_REACH - sph_gap(spot.x, dx) - sph_gap(spot.y, dy);
    float half = SPH_SLICES_PER_H * sqrtf(room > 0 ? room : 0);
    int32_t lowest = (int32_t)(spot.z - half), end = (int32_t)(spot.z + half) + 1;
    int32_t base = sph_first_key(grid, spot.column + dx * grid->ny + dy);
    struct sph_range keys = {base + (lowest > 0 ? lowest : 0),
                             base + (end < grid->slices ? end : grid->slices)};
    keys.end = room > 0 ? keys.end : keys.first;
    return keys;
}

#endif
