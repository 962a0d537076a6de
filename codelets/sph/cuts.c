#include "cuts.h"

#include <stddef.h>

/* Against a fluid particle: walls are mostly dry and only get copied, and empty cells only fill a
 * table. A particle in 2-D has far fewer neighbours, so these weigh more there. */
#define WALL_COST 0.1
#define CELL_COST 0.001
#define FLAT_FACTOR 3

static int32_t least(int32_t a, int32_t b) {
    return a < b ? a : b;
}

void sph_census_update(const struct sph_census *census, const int32_t *rows) {
    census->fluid_before[0] = census->walls_before[0] = 0;
    for (size_t column = 0; column < (size_t)census->columns; column++) {
        census->fluid_before[column + 1] = census->fluid_before[column] + rows[2 * column];
        census->walls_before[column + 1] = census->walls_before[column] + rows[2 * column + 1];
    }
}

/* How far apart the numbers of two columns can be, if they are `reach` apart in x and in y. */
static int32_t distance(const struct sph_grid *grid, int32_t reach) {
    return reach * grid->ny + (grid->reach_y ? reach : 0);
}

struct sph_range sph_widen(const struct sph_grid *grid, struct sph_range columns, int32_t reach) {
    int32_t margin = distance(grid, reach);
    return (struct sph_range){columns.first - least(margin, columns.first),
                              least(columns.end + margin, grid->nx * grid->ny)};
}

struct sph_range sph_narrow(const struct sph_grid *grid, struct sph_range columns, int32_t reach) {
    int32_t margin = distance(grid, reach);
    struct sph_range inner = {columns.first > 0 ? columns.first + margin : 0,
                              columns.end < grid->nx * grid->ny ? columns.end - margin
                                                                : columns.end};
    return inner.first < inner.end ? inner : (struct sph_range){0, 0};
}

static int32_t among(const int32_t *before, struct sph_range columns) {
    return before[columns.end] - before[columns.first];
}

double sph_cost_of(const struct sph_census *census, struct sph_range columns) {
    double cells = 2.0 * census->grid->slices * (columns.end - columns.first);
    double upkeep = WALL_COST * among(census->walls_before, columns) + CELL_COST * cells;
    return among(census->fluid_before, columns) +
           (census->grid->reach_y ? upkeep : FLAT_FACTOR * upkeep);
}

void sph_cut(const struct sph_census *census, struct sph_range *blocks, int count) {
    for (int32_t block = 0, first = 0; block < count; first = blocks[block++].end) {
        int32_t later = count - 1 - block, end = later ? first + 1 : census->columns;
        double share =
            sph_cost_of(census, (struct sph_range){first, census->columns}) / (later + 1);
        /* A column goes to the block that its middle falls in. */
        while (end < census->columns - later &&
               sph_cost_of(census, (struct sph_range){first, end}) +
                       sph_cost_of(census, (struct sph_range){end, end + 1}) / 2 <
                   share)
            end++;
        blocks[block] = (struct sph_range){first, end};
    }
}

struct sph_room sph_room_for(const struct sph_census *census, struct sph_range columns) {
    const struct sph_grid *grid = census->grid;
    int32_t particles = among(census->fluid_before, sph_widen(grid, columns, 1)) +
                        among(census->walls_before, columns);
    int32_t safe_inside = among(census->fluid_before, sph_narrow(grid, columns, SPH_REACH + 1)) +
                          among(census->walls_before, sph_narrow(grid, columns, SPH_REACH));
    return (struct sph_room){particles, particles - safe_inside};
}
