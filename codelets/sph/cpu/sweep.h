/* Visits each particle of a block with its neighbours, a vector of them at a time.
 *
 * The file that includes this supplies what pairs.h needs, and LANES, lanes_load, lanes_load_some,
 * lanes_sum and lanes_greatest. It defines its struct sph_sweeps from the two sweeps at the end.
 */
#ifndef SPH_CPU_SWEEP_H
#define SPH_CPU_SWEEP_H

#include "gathered.h"
#include "sph/pairs.h"

#define FAR_AWAY 1e9F /* where the lanes beyond a row's end are put */

/* The runs of neighbours that one particle has among the fluid, or among the walls. */
struct runs {
    int count;
    struct sph_range at[(2 * SPH_REACH + 1) * (2 * SPH_REACH + 1) + 1];
};

/* How high the fluid and the walls around one column reach. Most walls are dry and most of the
 * fluid is far from a wall, and this spares them the search. */
struct surroundings {
    int32_t column;
    float tops[2];
};

LANES_FUNCTION void survey(const struct sph_model *model, const struct sph_neighbours *near,
                           int32_t column, struct surroundings *around) {
    const struct sph_grid *grid = &model->grid;
    if (around->column == column)
        return;
    *around = (struct surroundings){column, {-FAR_AWAY, -FAR_AWAY}};
    float margin =
        (SPH_REACH + 2.0F / SPH_SLICES_PER_H) * (float)model->h; /* a slice is unsorted */
    for (int dx = -SPH_REACH; dx <= SPH_REACH; dx++) {
        for (int dy = -grid->reach_y; dy <= grid->reach_y; dy++) {
            const int32_t *row =
                near->starts + (sph_first_key(grid, column + dx * grid->ny + dy) - near->first_key);
            for (int is_wall = 0; is_wall < 2; is_wall++, row += grid->slices) {
                float top =
                    row[grid->slices] > *row ? near->z[row[grid->slices] - 1] + margin : -FAR_AWAY;
                around->tops[is_wall] = top > around->tops[is_wall] ? top : around->tops[is_wall];
            }
        }
    }
}

LANES_FUNCTION void add_run(struct runs *runs, const struct sph_neighbours *near,
                            struct sph_range keys, int32_t shift) {
    struct sph_range run = {near->starts[keys.first + shift - near->first_key],
                            near->starts[keys.end + shift - near->first_key]};
    runs->at[runs->count] = run;
    runs->count += run.end > run.first;
}

/* `walls` may be NULL. */
LANES_FUNCTION void find_runs(const struct sph_grid *grid, const struct sph_neighbours *near,
                              struct sph_spot spot, struct runs *fluid, struct runs *walls) {
    for (int dx = -SPH_REACH; dx <= SPH_REACH; dx++) {
#pragma GCC unroll 5
        for (int dy = -SPH_REACH; dy <= SPH_REACH; dy++) {
            if (dy != 0 && !grid->reach_y)
                continue;
            struct sph_range keys = sph_keys_near(grid, spot, dx, dy);
            add_run(fluid, near, keys, 0);
            if (walls)
                add_run(walls, near, keys, grid->slices);
        }
    }
}

LANES_FUNCTION struct sph_others load_others(const struct sph_neighbours *near, int32_t first,
                                             int32_t end) {
    return (struct sph_others){lanes_load_some(near->x + first, end - first, FAR_AWAY),
                               lanes_load(near->y + first),
                               lanes_load(near->z + first),
                               lanes_load(near->vx + first),
                               lanes_load(near->vy + first),
                               lanes_load(near->vz + first),
                               lanes_load(near->excess + first),
                               lanes_load(near->pressure + first),
                               lanes_load(near->volume + first)};
}

/* Without vectors, skipping a stranger is cheaper than adding its zeros. */
LANES_FUNCTION bool is_stranger(const struct sph_model *model, const struct sph_body *self,
                                const struct sph_neighbours *near, int32_t other) {
    float dx = self->x - near->x[other], dy = self->y - near->y[other],
          dz = self->z - near->z[other];
    return LANES == 1 &&
           (dx * dx + dy * dy + dz * dz) * model->per_support * model->per_support >= 1;
}

LANES_FUNCTION void add_forces(const struct sph_model *model, const struct sph_neighbours *near,
                               const struct sph_body *self, const struct runs *runs, bool are_walls,
                               struct sph_force_lanes *sums) {
    for (const struct sph_range *run = runs->at; run < runs->at + runs->count; run++) {
        for (int32_t first = run->first; first < run->end; first += LANES) {
            if (is_stranger(model, self, near, first))
                continue;
            struct sph_others others = load_others(near, first, run->end);
            sph_add_force(model, self, &others, are_walls, sums);
        }
    }
}

LANES_FUNCTION struct sph_force force_on(const struct sph_model *model,
                                         const struct sph_neighbours *near,
                                         const struct sph_body *self, struct sph_spot spot,
                                         bool meets_walls) {
    struct runs fluid, walls;
    fluid.count = walls.count = 0;
    if (meets_walls)
        find_runs(&model->grid, near, spot, &fluid, &walls);
    else
        find_runs(&model->grid, near, spot, &fluid, NULL);
    struct sph_force_lanes sums = {LANES_ZERO, LANES_ZERO, LANES_ZERO,
                                   LANES_ZERO, LANES_ZERO, LANES_ZERO};
    add_forces(model, near, self, &fluid, false, &sums);
    add_forces(model, near, self, &walls, true, &sums);
    return (struct sph_force){lanes_sum(sums.ax),        lanes_sum(sums.ay),
                              lanes_sum(sums.az),        lanes_sum(sums.compression),
                              lanes_sum(sums.diffusion), lanes_greatest(sums.approach)};
}

LANES_SWEEP void sweep_forces(const struct sph_model *given, const struct sph_neighbours *gathered,
                              const struct sph_list *block, struct sph_rate *rates,
                              int64_t limits[SPH_LIMITS]) {
    const struct sph_model model = *given; /* copies, which no store can change */
    const struct sph_neighbours near = *gathered;
    struct surroundings around = {.column = -1};
    for (int32_t i = 0; i < *block->count; i++) {
        bool is_wall = sph_is_wall(&model.grid, block->labels[i].key);
        rates[i] = (struct sph_rate){0};
        if (is_wall && !model.has_dynamic_walls)
            continue;
        struct sph_spot spot = sph_spot_of(&model.grid, block->places[i]);
        survey(&model, &near, spot.column, &around);
        if (is_wall && (float)block->places[i].z > around.tops[0])
            continue;
        struct sph_body self = sph_body_of(&model, block, i);
        struct sph_force force =
            force_on(&model, &near, &self, spot, !is_wall && self.z <= around.tops[1]);
        rates[i] = sph_rate_of(&model, &self, is_wall, force);
        int64_t own[SPH_LIMITS];
        sph_limits_of(&self, rates[i], force.approach, block->labels[i].id, own);
        for (int limit = 0; !is_wall && limit < SPH_LIMITS; limit++)
            limits[limit] = own[limit] > limits[limit] ? own[limit] : limits[limit];
    }
}

LANES_SWEEP void sweep_walls(const struct sph_model *model, const struct sph_neighbours *near,
                             const struct sph_list *block) {
    struct surroundings around = {.column = -1};
    for (int32_t i = 0; i < *block->count; i++) {
        if (!sph_is_wall(&model->grid, block->labels[i].key))
            continue;
        struct sph_spot spot = sph_spot_of(&model->grid, block->places[i]);
        survey(model, near, spot.column, &around);
        block->motions[i].now.excess = 0;
        if ((float)block->places[i].z > around.tops[0])
            continue;
        struct sph_body self = sph_body_of(model, block, i);
        struct runs fluid;
        fluid.count = 0;
        find_runs(&model->grid, near, spot, &fluid, NULL);
        struct sph_sample_lanes sums = {LANES_ZERO, LANES_ZERO};
        for (const struct sph_range *run = fluid.at; run < fluid.at + fluid.count; run++) {
            for (int32_t first = run->first; first < run->end; first += LANES) {
                struct sph_others others = load_others(near, first, run->end);
                sph_add_sample(model, &self, &others, &sums);
            }
        }
        block->motions[i].now.excess =
            sph_wall_excess(model, lanes_sum(sums.weight), lanes_sum(sums.pressure));
    }
}

#endif
