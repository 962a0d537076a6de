/* Makes the particles, straight in the order of their keys. */
#include "lattice.h"
#include "physics.h"

#include <stdlib.h>

enum material {
    FLUID,
    WALL,
    EMPTY
};

enum {
    MOST_STACKS = 16 /* upright lines of the lattice in one column, since h is at most 3 dp */
};

/* The lines of the lattice that lie in one column of the grid. */
struct stacks {
    int count;
    int32_t i[MOST_STACKS], j[MOST_STACKS];
    int32_t height;
    unsigned char *materials; /* by stack, then upward from the floor's lowest layer */
};

static double coordinate(const struct sph_lattice *lattice, int axis, int32_t index) {
    return (index + 0.5 - lattice->size[axis] / 2.0) * lattice->dp;
}

static struct sph_place place_at(const struct sph_lattice *lattice, int32_t i, int32_t j,
                                 int32_t k) {
    return (struct sph_place){coordinate(lattice, 0, i), coordinate(lattice, 1, j),
                              coordinate(lattice, 2, k)};
}

static bool covers(const struct sph_lattice *lattice, const struct sph_cubes *box, int32_t i,
                   int32_t j, int32_t margin) {
    return i >= box->low[0] + margin && i < box->high[0] - margin &&
           (lattice->dimensions == 2 || (j >= box->low[1] + margin && j < box->high[1] - margin));
}

static void paint_boxes(const struct sph_lattice *lattice, const struct sph_cubes *boxes,
                        size_t count, int32_t margin, enum material material,
                        const struct stacks *stacks, int stack) {
    unsigned char *floor =
        stacks->materials + (size_t)stack * (size_t)stacks->height + lattice->layers;
    for (const struct sph_cubes *box = boxes; box < boxes + count; box++)
        if (covers(lattice, box, stacks->i[stack], stacks->j[stack], margin) &&
            box->high[2] - box->low[2] > 2 * margin)
            memset(floor + box->low[2] + margin, (int)material,
                   (size_t)(box->high[2] - box->low[2] - 2 * margin));
}

static void add_stack(const struct sph_lattice *lattice, int32_t i, int32_t j,
                      struct stacks *stacks) {
    int stack = stacks->count++;
    stacks->i[stack] = i;
    stacks->j[stack] = j;
    unsigned char *materials = memset(stacks->materials + (size_t)stack * (size_t)stacks->height,
                                      WALL, (size_t)stacks->height);
    if (i < 0 || i >= lattice->size[0] || j < 0 || j >= lattice->size[1])
        return;
    memset(materials + lattice->layers, EMPTY, (size_t)lattice->size[2]);
    paint_boxes(lattice, lattice->water, lattice->water_count, 0, FLUID, stacks, stack);
    paint_boxes(lattice, lattice->obstacles, lattice->obstacle_count, 0, WALL, stacks, stack);
    paint_boxes(lattice, lattice->obstacles, lattice->obstacle_count, lattice->layers, EMPTY,
                stacks, stack);
}

/* The indices along an axis that may lie in a column; sph_spot_of has the last word. */
static struct sph_range candidates(const struct sph_lattice *lattice, const struct sph_model *model,
                                   int axis, int32_t cell) {
    if (axis == 1 && lattice->dimensions == 2)
        return (struct sph_range){0, 1};
    double low = (axis == 0 ? model->grid.low.x : model->grid.low.y) + cell * model->h;
    double first = floor(low / lattice->dp + lattice->size[axis] / 2.0) - 1;
    return (struct sph_range){
        (int32_t)fmax(first, -lattice->layers),
        (int32_t)fmin(first + model->h / lattice->dp + 3, lattice->size[axis] + lattice->layers)};
}

static void find_stacks(const struct sph_lattice *lattice, const struct sph_model *model,
                        int32_t column, struct stacks *stacks) {
    struct sph_range is = candidates(lattice, model, 0, column / model->grid.ny),
                     js = candidates(lattice, model, 1, column % model->grid.ny);
    stacks->count = 0;
    for (int32_t i = is.first; i < is.end; i++)
        for (int32_t j = js.first; j < js.end; j++)
            if (sph_spot_of(&model->grid, place_at(lattice, i, j, 0)).column == column)
                add_stack(lattice, i, j, stacks);
}

static bool open_stacks(const struct sph_lattice *lattice, struct stacks *stacks) {
    stacks->height = lattice->size[2] + lattice->layers;
    stacks->materials = malloc(MOST_STACKS * (size_t)stacks->height);
    return stacks->materials != NULL;
}

bool sph_lattice_count(const struct sph_lattice *lattice, const struct sph_model *model,
                       int32_t *census) {
    struct stacks stacks;
    if (!open_stacks(lattice, &stacks))
        return false;
    for (int32_t column = 0; column < model->grid.nx * model->grid.ny; column++) {
        find_stacks(lattice, model, column, &stacks);
        int32_t fluid = 0, walls = 0;
        for (int32_t at = 0; at < stacks.count * stacks.height; at++) {
            fluid += stacks.materials[at] == FLUID;
            walls += stacks.materials[at] == WALL;
        }
        census[2 * (size_t)column] += fluid;
        census[2 * (size_t)column + 1] += walls;
    }
    free(stacks.materials);
    return true;
}

static int32_t clamp(int32_t value, int32_t end) {
    return value < 0 ? 0 : value < end ? value : end - 1;
}

/* Below the surface of the water that a place is in. A wall of the tank takes the water beside it.
 */
static double depth_at(const struct sph_lattice *lattice, int32_t i, int32_t j, int32_t k) {
    int32_t start = clamp(k, lattice->size[2]), top = start;
    for (int32_t before = -1; top != before;) {
        before = top;
        for (const struct sph_cubes *box = lattice->water;
             box < lattice->water + lattice->water_count; box++)
            if (covers(lattice, box, clamp(i, lattice->size[0]), clamp(j, lattice->size[1]), 0) &&
                top >= box->low[2] && top < box->high[2])
                top = box->high[2];
    }
    return top > start ? (top - k - 0.5) * lattice->dp : 0;
}

static void add_row(const struct sph_lattice *lattice, const struct sph_model *model,
                    const struct stacks *stacks, enum material material, int32_t *next_id,
                    const struct sph_list *block) {
    for (int32_t level = 0; level < stacks->height; level++) {
        for (int stack = 0; stack < stacks->count; stack++) {
            if (stacks->materials[stack * stacks->height + level] != material)
                continue;
            int32_t i = stacks->i[stack], j = stacks->j[stack], k = level - lattice->layers,
                    at = (*block->count)++;
            struct sph_flow rest = {
                .excess = sph_excess_at(model, (float)(SPH_GRAVITY * depth_at(lattice, i, j, k)))};
            block->places[at] = place_at(lattice, i, j, k);
            block->motions[at] = (struct sph_motion){rest, rest};
            block->labels[at] = (struct sph_label){
                sph_key_of(&model->grid, block->places[at], material == WALL), (*next_id)++};
        }
    }
}

bool sph_lattice_fill(const struct sph_lattice *lattice, const struct sph_model *model,
                      struct sph_range columns, const int32_t first_ids[2],
                      const struct sph_list *block) {
    struct stacks stacks;
    if (!open_stacks(lattice, &stacks))
        return false;
    int32_t next_ids[2] = {first_ids[FLUID], first_ids[WALL]};
    *block->count = 0;
    for (int32_t column = columns.first; column < columns.end; column++) {
        find_stacks(lattice, model, column, &stacks);
        add_row(lattice, model, &stacks, FLUID, &next_ids[FLUID], block);
        add_row(lattice, model, &stacks, WALL, &next_ids[WALL], block);
    }
    free(stacks.materials);
    return true;
}
